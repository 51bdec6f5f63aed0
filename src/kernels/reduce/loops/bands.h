// The loop for wide columns. It sweeps across the tile once for every band of rows: that reads a
// few long streams, which is what memory is fastest at, and has no loop inside the sweep.
#pragma once

#include <utility>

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
  const std::byte* at = block.input + block.starts[0] + block.rows[first_row].offset;
  const auto term = [&](int32_t row) LANEFOLD_INLINE_LAMBDA -> Term<F> {
    const Site<typename F::V> site = {
        {}, Splat(position + row * step), block.destination.parameter};
    return {F::In::Read(at + row * stride), site};
  };
  const auto take = [&]<int32_t... kRow>(StateOf<F> state, std::integer_sequence<int32_t, kRow...>)
                        LANEFOLD_INLINE_LAMBDA { return Take<F>(state, term(kRow)...); };
  LANEFOLD_NO_UNROLL
  for (size_t unit = 0; unit < block.starts.size(); ++unit, at += kVectorBytes<F>) {
    visit(unit, [&](StateOf<F> state) LANEFOLD_INLINE_LAMBDA {
      return take(state, std::make_integer_sequence<int32_t, kRows>());
    });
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
  // The rows that fill no band come first. That way their sum is rounded at most once more than a
  // band's.
  const size_t end = block.rows.size() - F::kRowsPerBand;
  size_t row = end % 2 != 0 ? 1 : end % F::kRowsPerBand != 0 ? 2 : F::kRowsPerBand;
  if (row == 1) Sweep<F, 1>(block, 0, start);
  if (row == 2) Sweep<F, 2>(block, 0, start);
  if (row == F::kRowsPerBand) Sweep<F, F::kRowsPerBand>(block, 0, start);
  for (; (end - row) % F::kRowsPerBand != 0; row += 2) Sweep<F, 2>(block, row, go_on);
  for (; row != end; row += F::kRowsPerBand) Sweep<F, F::kRowsPerBand>(block, row, go_on);
}

template <class F, class Sink>
Doubts WideColumns(const Block& shared_block) {
  static_assert(!F::kCentered);
  StateOf<F> states[kMaxTileUnits];
  TakeLeadingBands<F>(shared_block, states);
  const Block block = shared_block;
  Sink sink(block);
  const size_t first_output = sink.FirstOutput(0);
  Sweep<F, F::kRowsPerBand>(block, block.rows.size() - F::kRowsPerBand,
                            [&](size_t unit, const auto& take) LANEFOLD_INLINE_LAMBDA {
                              sink.Put(unit, first_output + unit * F::V::kLanes,
                                       take(states[unit]));
                            });
  return sink.doubts();
}

}  // namespace lanefold::reduce
