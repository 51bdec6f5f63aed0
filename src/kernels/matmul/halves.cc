#include "src/kernels/matmul/halves.h"

#include <algorithm>

#include "src/base/inner_loop.h"
#include "src/kernels/matmul/packing.h"

namespace lanefold {
namespace matmul {
namespace {

// So many weights are looked at, or narrowed, in one call.
constexpr size_t kStretch = 4096;

[[gnu::noinline]] bool AreHalves(const float* weights, size_t count) {
  const F32x4 lost_bits = BitCast<F32x4>(Pinned(0x1fff));
  const F32x4 zero = Pinned(0.0f);
  const F32x4 least = Pinned(0x1p-24f);
  const F32x4 limit = Pinned(128.0f);
  F32x4 faults = zero;
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += 4) {
    const F32x4 x = Abs(LoadUpTo(weights + i, count - i));
    faults = faults | (x & lost_bits) | (x & (x < least)) | ~(x < limit);
  }
  return !AnyBitSet(faults);
}

// Narrows `count` weights, a multiple of 8.
void Narrow(const float* weights, size_t count, float* halves) {
  const auto high = [](const float* from) {
    const v128_t bits = (Load(from) * Splat(1 / kHalfScale)).raw;
    return wasm_v128_or(wasm_i32x4_shl(bits, 3), wasm_v128_and(bits, wasm_i32x4_splat(INT32_MIN)));
  };
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += 8) {
    const v128_t pairs = wasm_v128_or(wasm_u32x4_shr(high(weights + i), 16), high(weights + i + 4));
    Store(halves + i / 2, F32x4{pairs});
  }
}

}  // namespace

bool SuitsHalves(const float* row, size_t count) {
  F32x4 faults = Splat(0.0f);
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += 4) {
    faults = faults | ~(Abs(LoadUpTo(row + i, count - i)) < Splat(0x1p26f));
  }
  return !AnyBitSet(faults);
}

void WidenHalves(const float* halves, size_t count, float* weights) {
  const HalfReader read;
  const F32x4 scale = Pinned(kHalfScale);
  LANEFOLD_NO_UNROLL
  for (; count > 0; count -= 16, halves = Opaque(halves + 8), weights = Opaque(weights + 16)) {
    for (size_t j = 0; j < 8; j += 4) {
      const F32x4 first = read.First(halves + j);
      const F32x4 second = read.Second(halves + j);
      Store(weights + 2 * j, first * scale);
      Store(weights + 2 * j + 4, second * scale);
    }
  }
}

}  // namespace matmul

bool PackMatrixCommand::Fits(const Tensor& weights, bool transposed, size_t floats) {
  if (weights.rank() == 0 || weights.size == 0) return false;
  if (!transposed) return floats == weights.size + 1;
  return weights.shape.back() % 8 == 0 && floats == weights.size / 2 + 1;
}

void PackMatrixCommand::Run(const Context& context) const {
  using namespace matmul;
  const float* const source = weights.data();
  float* const packed = output.data();
  const size_t size = weights.size;
  bool are_halves = true;
  for (size_t at = 0; are_halves && at < size; at += kStretch) {
    are_halves = AreHalves(source + at, std::min(kStretch, size - at));
  }
  packed[output.size - 1] = are_halves ? 1 : 0;

  const size_t columns = weights.shape.back();
  const size_t depth = size / columns;
  if (!transposed && !are_halves) return PackPanels(source, depth, columns, packed, context.pool);
  if (!transposed) {
    ForEachPanelRow(depth, columns, context.pool, [&](size_t from, size_t to, size_t count) {
      if (count == kPanelColumns) Narrow(source + from, count, packed + to / 2);
    });
  } else if (are_halves) {
    ParallelFor(context.pool, DivideRoundingUp(size, kStretch), uint64_t{6} * size, [&](size_t i) {
      const size_t at = i * kStretch;
      Narrow(source + at, std::min(kStretch, size - at), packed + at / 2);
    });
  }
}

}  // namespace lanefold
