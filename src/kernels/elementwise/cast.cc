#include "src/kernels/elementwise/cast.h"

#include "src/kernels/elementwise/functions.h"
#include "src/kernels/elementwise/lookup.h"
#include "src/kernels/elementwise/loop.h"

namespace lanefold::elementwise {
namespace {

struct IntToFloatOp {
  F32x4 operator()(I32x4 x) const { return ToFloat(x); }
};
struct BoolToIntOp {
  I32x4 operator()(I32x4 x) const { return Min(x, Splat(1)); }
};
struct BoolToFloatOp {
  F32x4 operator()(I32x4 x) const { return ToFloat(BoolToIntOp()(x)); }
};
struct ToBoolOp {
  template <class T>
  Vec<T> operator()(Vec<T> x) const {
    return x != Splat(T{0});
  }
};
struct FloatToIntOp {
  I32x4 operator()(F32x4 x) const {
    if (AnyBitSet(Abs(x) >= Splat(0x1p31f))) [[unlikely]] {
      // Exact steps to the remainder modulo 2^32, in [-2^31, 2^31). Infinity becomes NaN, then
      // zero.
      x = x - RoundToEven(x * Splat(0x1p-32f)) * Splat(0x1p32f);
      x = Select(x == Splat(0x1p31f), -x, x);
    }
    return {wasm_i32x4_trunc_sat_f32x4(x.raw)};
  }
};

const MapKernel& KernelFor(DType from, DType to) {
  if (to == DType::kBool) {
    return from == DType::kInt32 ? kKernel<ToBoolOp, Bool, int32_t>
                                 : kKernel<ToBoolOp, Bool, float>;
  }
  if (from == DType::kBool) {
    return to == DType::kInt32 ? kKernel<BoolToIntOp, int32_t, Bool>
                               : kKernel<BoolToFloatOp, float, Bool>;
  }
  return to == DType::kInt32 ? kKernel<FloatToIntOp, int32_t, float>
                             : kKernel<IntToFloatOp, float, int32_t>;
}

}  // namespace

MapFunction CastFunction(DType from, DType to) { return {&KernelFor(from, to)}; }

}  // namespace lanefold::elementwise

namespace lanefold {

bool CastCommand::Check() const { return input.dtype != output.dtype && input.size == output.size; }

void CastCommand::Run(const Context& context) const {
  elementwise::MapDense(elementwise::KernelFor(input.dtype, output.dtype), input.data(),
                        output.data(), output.size, {}, context.pool);
}

}  // namespace lanefold
