#include "src/kernels/quantized/loops.h"

#include <utility>

#include "src/base/inner_loop.h"
#include "src/kernels/matmul/packing.h"

namespace lanefold::int16 {
namespace {

// Stores the sums of a whole panel's width at `to`.
LANEFOLD_INLINE void FinishWide(F32x4 (&sums)[4], const Target& target, float* to) {
  if (target.accumulates) {
    for (size_t j = 0; j < 4; ++j) sums[j] = sums[j] + Load(to + 4 * j);
  }
  for (size_t j = 0; j < 4; ++j) sums[j] = sums[j] + Load(target.bias + 4 * j);
  if (target.rectifies) {
    const F32x4 floor = LoadSplat(&target.rectifier.floor);
    const F32x4 ceiling = LoadSplat(&target.rectifier.ceiling);
    for (F32x4& sum : sums) sum = Rectify(sum, floor, ceiling);
  }
  for (size_t j = 0; j < 4; ++j) Store(to + 4 * j, sums[j]);
}

// The last panel of a matrix may be narrower, and goes through a buffer.
LANEFOLD_INLINE void Finish(F32x4 (&sums)[4], const Target& target, size_t row) {
  float* const output = target.output + row * target.row_stride;
  float buffer[kPanelColumns];
  const bool is_narrow = target.columns < kPanelColumns;
  if (is_narrow) [[unlikely]] {
    LANEFOLD_NO_UNROLL
    for (size_t j = 0; j < kPanelColumns; j += 4) {
      Store(buffer + j,
            j < target.columns ? LoadUpTo(output + j, target.columns - j) : Splat(0.0f));
    }
  }
  FinishWide(sums, target, is_narrow ? buffer : output);
  if (is_narrow) [[unlikely]] {
    LANEFOLD_NO_UNROLL
    for (size_t j = 0; j < target.columns; j += 4) {
      StoreUpTo(output + j, Load(buffer + j), target.columns - j);
    }
  }
}

// V8 starts each stretch between two branches with all of its loads. So exits that are never taken
// stand between the halves of each step, to keep it from spilling.
template <size_t kRows>
LANEFOLD_INLINE void AddProducts(I32x4 (&sums)[kRows][4], const Row* rows, const float* panel,
                                 size_t plane_stride, size_t left) {
  constexpr size_t kSums = 4 * kRows;
  constexpr size_t kSteps = kOctet / 2;
  const auto* values = reinterpret_cast<const std::byte*>(rows->values);
  const float* planes[4];
  for (size_t j = 0; j < 4; ++j) planes[j] = Opaque(panel + j * plane_stride + 4);
  const auto add = [&]<size_t kIndex>() LANEFOLD_INLINE_LAMBDA {
    constexpr size_t kStep = kIndex / kSums;
    constexpr size_t kRow = kIndex % kRows;
    constexpr size_t kPlane = kIndex % kSums / kRows;
    const v128_t pair = wasm_v128_load32_splat(values + kRow * sizeof(Row) + 4 * kStep);
    I32x4& sum = sums[kRow][kPlane];
    sum = sum + I32x4{wasm_i32x4_dot_i16x8(pair, Load(planes[kPlane] + 4 * kStep).raw)};
    if (kIndex + 1 == kSteps * kSums) return left != 1;
    return kIndex % 4 != 3 || left != SIZE_MAX - kIndex;
  };
  const auto round = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) LANEFOLD_INLINE_LAMBDA {
    return (add.template operator()<kIndex>() && ...);
  };
  LANEFOLD_NO_UNROLL
  while (round(std::make_index_sequence<kSteps * kSums>())) {
    --left;
    values = Opaque(values + 4 * kSteps);
    for (const float*& plane : planes) plane = Opaque(plane + 4 * kSteps);
  }
}

template <size_t kRows>
[[gnu::noinline]] uint8_t* MultiplyBlocks(const Row* rows, size_t row, size_t end,
                                          const float* panel, size_t plane_stride, size_t octets,
                                          const Target& target, uint8_t* doubts) {
  LANEFOLD_NO_UNROLL
  for (; row < end; row += kRows) {
    I32x4 integers[kRows][4] = {};
    AddProducts(integers, rows + row, panel, plane_stride, octets);
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      const I32x4(&whole)[4] = integers[i];
      const I32x4 peak = Max(Max(Abs(whole[0]), Abs(whole[1])), Max(Abs(whole[2]), Abs(whole[3])));
      if (!AnyBitSet(peak > Splat(rows[row + i].doubtful))) [[unlikely]] {
        *doubts++ = static_cast<uint8_t>(row + i);
        continue;
      }
      const F32x4 step = LoadSplat(&rows[row + i].step);
      F32x4 sums[4];
      for (size_t j = 0; j < 4; ++j) {
        sums[j] = ToFloat(whole[j]) * step * Load(panel + j * plane_stride);
      }
      Finish(sums, target, row + i);
    }
  }
  return doubts;
}

}  // namespace

size_t MultiplyIntegers(const Row* rows, size_t count, const float* panel, size_t plane_stride,
                        size_t octets, const Target& target, uint8_t* doubts) {
  const size_t even = count / 2 * 2;
  uint8_t* end = MultiplyBlocks<2>(rows, 0, even, panel, plane_stride, octets, target, doubts);
  if (even < count) {
    end = MultiplyBlocks<1>(rows, even, count, panel, plane_stride, octets, target, end);
  }
  return static_cast<size_t>(end - doubts);
}

void MultiplyFloats(const float* values, size_t row, const float* floats, size_t depth,
                    const Target& target) {
  const size_t width = matmul::PanelWidth(target.columns);
  F32x4 sums[4] = {};
  LANEFOLD_NO_UNROLL
  for (size_t k = 0; k < depth; ++k, floats += width) {
    const F32x4 value = LoadSplat(values + k);
    for (size_t j = 0; j < 4; ++j) {
      sums[j] = sums[j] + value * Load(floats + (4 * j < width ? 4 * j : 0));
    }
  }
  Finish(sums, target, row);
}

}  // namespace lanefold::int16
