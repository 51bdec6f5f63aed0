// The products of short rows of float32 that lie end to end. Up to twelve factors need no separate
// exponent. The product of each six stays within float64's range, and if the whole leaves it, the
// float32 result is zero or infinite anyway.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "src/kernels/reduce/loops/dense_rows.h"

namespace lanefold::reduce {

// Returns a × b, or a zero of the same sign if both are tiny. The true product could then be a
// denormal, which is slow to compute.
LANEFOLD_INLINE F64x4 TimesUnlessTiny(F64x4 a, F64x4 b) {
  const F64x4 sign = Doubles(kHoistedMinusZero);
  const F64x4 size = AndNot(b, sign);
  return a * AndNot(b, size & (AndNot(a, sign) + size < Doubles(kHoistedTwoToTheMinus100)));
}

template <class F, size_t kRun>
Doubts ShortProducts(const Block& shared_block) {
  const Block block = shared_block;  // A copy, which stores to the outputs cannot alias.
  const std::byte* at = block.input;
  auto* outputs = static_cast<float*>(block.destination.outputs);
  LANEFOLD_NO_UNROLL
  for (const float* end = outputs + block.starts.size(); outputs != end; outputs += 4) {
    const FourRows<F> rows = RowsEndToEnd<F>(at, kRun);
    F64x4 product = rows.template Factors<std::min(kRun, F::kMaxTree)>(0).first;
    if constexpr (kRun > F::kMaxTree) {
      Settle(product.low);
      Settle(product.high);
      product =
          TimesUnlessTiny(product, rows.template Factors<kRun - F::kMaxTree>(F::kMaxTree).first);
    }
    Write(outputs, product);
    at += kRun * kVectorBytes<F>;
  }
  return 0;
}

template <class F, class Sink>
Doubts DenseProducts(const Block& block) {
  static constexpr auto kByRun = []<size_t... kI>(std::index_sequence<kI...>) {
    return std::array{ShortProducts<F, kI + 2>...};
  }(std::make_index_sequence<2 * F::kMaxTree - 1>());
  return block.run <= 2 * F::kMaxTree ? kByRun[block.run - 2](block)
                                      : DenseRowsByLane<F, Sink, 0>(block);
}

}  // namespace lanefold::reduce
