#include "src/reduce/tables/rows.h"
#include "src/reduce/tables/tables.h"

namespace lanefold::reduce {
namespace {

using In = Source<float, F32x4>;

template <class Order, class Coarse = BlockPosition<In, Order>, class Exact = Position<In, Order>>
constexpr const ReduceKernel* kTunedIndex =
    &kTunedKernel<Exact, typename Exact::AsIndex, int32_t,
                  &kQuickKernel<Coarse, typename Coarse::AsIndex, int32_t>>;

}  // namespace

const ReduceKernel* Float32Kernel(ReduceOp op) {
  using enum ReduceOp;
  constexpr const ReduceKernel* kMaxima = &kTunedKernel<Best<In, Greatest>, AsIs<>>;
  switch (op) {
    case kSum:
      return &kTunedKernel<Sum<In>, AsSum>;
    case kSumAbs:
      return &kTunedKernel<Sum<In, Magnitude>, AsSum>;
    case kSumSquare:
      return &kTunedKernel<Sum<In, Square>, AsSumOfSquares<F32x4>>;
    case kMin:
      return &kTunedKernel<Best<In, Least>, AsIs<>>;
    case kMax:
      return kMaxima;
    case kArgMin:
      return kTunedIndex<Least>;
    case kArgMax:
      return kTunedIndex<Greatest>;
    default:
      if (const ReduceKernel* kernel = FloatKernel<In>(op)) return kernel;
      return CommonKernel<In, In, &kTunedKernel<Sum<In>, AsMean>, kMaxima,
                          &kTunedKernel<Sum<In, Square>, AsNorm<F32x4>>>(op);
  }
}

}  // namespace lanefold::reduce
