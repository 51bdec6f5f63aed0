// The loop for wide columns. It sweeps across the tile once for every band of rows: that reads a
// few long streams, which is what memory is fastest at, and has no loop inside the sweep.
#pragma once

#include <utility>

#include "src/base/inner_loop.h"
#include "src/kernels/reduce/loops/common.h"

namespace lanefold::reduce {

// Calls visit(unit, take) for each unit, where take(state) folds in `kRows` rows from `first_row`
// on.
template <class F, size_t kRows>
LANEFOLD_INLINE void Sweep(const Block& block, size_t first_row, const auto& visit) {
  // The rows are reached by a stride, because a table of them would take more registers than there
  // are.
  const size_t stride = block.rows[first_row + 1].offset - block.rows[first_row].offset;
  const int32_t position = block.rows[first_row].position;
  const int32_t step = block.rows[1].position - block.rows[0].position;
  const std::byte* rows[kRows];
  const auto term = [&](int32_t row, size_t i) LANEFOLD_INLINE_LAMBDA -> Term<F> {
    const Site<typename F::V> site = {
        {}, Splat(position + row * step), block.destination.parameter};
    return {F::In::Read(rows[row] + i * kVectorBytes<F>), site};
  };
  const auto take =
      [&]<int32_t... kRow>(StateOf<F> state, size_t i, std::integer_sequence<int32_t, kRow...>)
          LANEFOLD_INLINE_LAMBDA {
            state = Take<F>(state, term(kRow, i)...);
            // With no store among a product's loads, V8 folds each into its conversion.
            if constexpr (F::kMultiplies) Settle(state.second);
            return state;
          };

  // Two units share their rows' addresses. That counts only for the folds that do little else.
  constexpr bool kIsLight = !F::kHasPositions && sizeof(StateOf<F>) <= (F::kSelects ? 32 : 16);
  constexpr size_t kUnits = kRows == kBandRows && kIsLight ? 2 : 1;
  const std::byte* at = block.input + block.starts[0] + block.rows[first_row].offset;
  LANEFOLD_NO_UNROLL
  for (size_t unit = 0; unit < block.starts.size(); unit += kUnits) {
    for (size_t row = 0; row < kRows; ++row)
      rows[row] = Opaque(row == 0 ? at : rows[row - 1] + stride);
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kUnits; ++i) {
      visit(unit + i, [&](StateOf<F> state) LANEFOLD_INLINE_LAMBDA {
        return take(state, i, std::make_integer_sequence<int32_t, kRows>());
      });
    }
    at += kUnits * kVectorBytes<F>;
  }
}

// Folds all the rows but the last band's into `states`.
template <class F>
[[gnu::noinline]] void TakeLeadingBands(const Block& shared_block, StateOf<F>* states) {
  const Block block = shared_block;  // A copy, which stores to the states cannot alias.
  const auto start = [&](size_t unit, const auto& take)
                         LANEFOLD_INLINE_LAMBDA { states[unit] = take(F::Identity()); };
  const auto go_on = [&](size_t unit, const auto& take)
                         LANEFOLD_INLINE_LAMBDA { states[unit] = take(states[unit]); };
  // The rows that fill no band come first. That way their sum is rounded no more often than a
  // band's.
  const size_t end = block.rows.size() - kBandRows;
  size_t row = end % 2 != 0 ? 1 : end % kBandRows != 0 ? 2 : kBandRows;
  if (row == 1) Sweep<F, 1>(block, 0, start);
  if (row == 2) Sweep<F, 2>(block, 0, start);
  if (row == kBandRows) Sweep<F, kBandRows>(block, 0, start);
  for (; (end - row) % kBandRows != 0; row += 2) Sweep<F, 2>(block, row, go_on);
  for (; row != end; row += kBandRows) Sweep<F, kBandRows>(block, row, go_on);
}

template <class F, class Sink>
Doubts WideColumns(const Block& shared_block) {
  static_assert(!F::kCentered);
  StateOf<F> states[kMaxBandedUnits];
  TakeLeadingBands<F>(shared_block, states);
  const Block block = shared_block;
  Sink sink(block);
  const size_t first_output = sink.FirstOutput(0);
  Sweep<F, kBandRows>(block, block.rows.size() - kBandRows,
                      [&](size_t unit, const auto& take) LANEFOLD_INLINE_LAMBDA {
                        sink.Put(unit, first_output + unit * F::V::kLanes, take(states[unit]));
                      });
  return sink.doubts();
}

}  // namespace lanefold::reduce
