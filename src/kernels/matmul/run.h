// The innermost loop of the blocked matrix product. lanefold/core also runs it in float64.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "src/base/inner_loop.h"
#include "src/kernels/matmul/loops.h"

namespace lanefold {

LANEFOLD_INLINE F64x2 LoadSplat(const double* from) { return {wasm_v128_load64_splat(from)}; }
LANEFOLD_INLINE F64x2 MultiplyAdd(F64x2 a, F64x2 b, F64x2 sum) { return sum + a * b; }

namespace matmul {

// Adds the products of one run of each row to `sums`, in rounds of `kSteps` steps along k.
// The weights are [left][kVectors] vectors.
//
// V8 starts each stretch between two branches with all of its loads. So the exit after each step
// keeps it from spilling, and one in the middle of the step, which is never taken, spreads the
// loads among the arithmetic. That is worth a fifteenth of the speed.
template <size_t kSteps, bool kFetches, class T, size_t kRows, size_t kVectors>
LANEFOLD_INLINE void AddRun(Vec<T> (&sums)[kRows][kVectors], const T* const* starts,
                            const T* weights, size_t left, Ahead& ahead) {
  constexpr size_t kLanes = Vec<T>::kLanes;
  constexpr size_t kSums = kRows * kVectors;
  constexpr size_t kShortSide = std::min(kRows, kVectors);
  constexpr size_t kMiddle = kSums / kShortSide / 2 * kShortSide;
  const T* rows[kRows];
  for (size_t i = 0; i < kRows; ++i) rows[i] = starts[i];
  // Adds the round's product number `kIndex`, and says whether to go on.
  const auto add = [&]<size_t kIndex>() LANEFOLD_INLINE_LAMBDA {
    constexpr size_t kStep = kIndex / kSums;
    constexpr size_t kSum = kIndex % kSums;
    constexpr size_t kRow = kRows > kVectors ? kSum / kShortSide : kSum % kShortSide;
    constexpr size_t kVector = kRows > kVectors ? kSum % kShortSide : kSum / kShortSide;
    Vec<T>& sum = sums[kRow][kVector];
    sum = MultiplyAdd(LoadSplat(rows[kRow] + kStep),
                      Load(weights + kLanes * (kStep * kVectors + kVector)), sum);
    if (kShortSide > 1 && kSum + 1 == kMiddle) return left != SIZE_MAX - kStep;
    return kSum + 1 < kSums || left != kStep + 1;
  };
  // The round is unrolled by a template, because Clang would move the exits if it unrolled a loop.
  const auto round = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) LANEFOLD_INLINE_LAMBDA {
    if constexpr (kFetches) {
      [[maybe_unused]] const char byte = *ahead.next;
      ahead.next += ahead.step;
    }
    return (add.template operator()<kIndex>() && ...);
  };
  LANEFOLD_NO_UNROLL
  while (round(std::make_index_sequence<kSteps * kSums>())) {
    left -= kSteps;
    weights += kSteps * kLanes * kVectors;
    for (size_t i = 0; i < kRows; ++i) rows[i] += kSteps;
  }
}

}  // namespace matmul
}  // namespace lanefold
