// The loops that transpose four short rows, so that a lane has a row.
#pragma once

#include <algorithm>

#include "src/base/quad.h"
#include "src/kernels/reduce/loops/common.h"
#include "src/kernels/reduce/loops/four_rows.h"

namespace lanefold::reduce {

// If a sum's row is too long for one state, it goes to the sink piece by piece. It must then be
// alone in its block, and the sink must be a merging one.
template <class F, class Sink>
Doubts RowsByLane(const Block& shared_block) {
  const Block block = shared_block;  // A copy, which the sink's stores cannot alias.
  Sink sink(block);
  ForEachUnit<F>(block, [&](size_t unit, FourRows<F> rows) LANEFOLD_INLINE_LAMBDA {
    constexpr size_t kPiece = kHasShortBlocks<F> && Sink::kMerges ? 4 * kMaxRowSteps : SIZE_MAX;
    size_t left = block.run;
    do {
      const size_t run = std::min(left, kPiece);
      StateOf<F> state = F::Identity();
      const Row* row = block.rows.data();
      do {
        state = rows.From(*row).TakeByLane(state, run);
      } while (++row != block.rows.data() + block.rows.size());
      sink.Put(unit, 4 * unit, state);
      rows.Advance(static_cast<int32_t>(run));
      left -= run;
    } while (left != 0);
  });
  return sink.doubts();
}

// The next two are for the shortest runs, as alternating axes give them. Their rows are folded as
// they lie, and turned into lanes only once.

template <class F, class Sink>
Doubts RowsOfTwo(const Block& shared_block) {
  const Block block = shared_block;
  const Row* end = block.rows.data() + block.rows.size();
  Sink sink(block);
  ForEachUnit<F>(block, [&](size_t unit, const FourRows<F>& rows) LANEFOLD_INLINE_LAMBDA {
    const auto half = [&](size_t i, Row row) LANEFOLD_INLINE_LAMBDA {
      const FourRows<F> pairs = rows.From(row);
      return rows.At(F::In::ReadPairs(pairs.Address(2 * i), pairs.Address(2 * i + 1)), 0);
    };
    const Row* row = block.rows.data();
    StateOf<F> halves[2];
    for (size_t i = 0; i < 2; ++i) {
      const Term<F> terms[] = {half(i, row[0]), half(i, row[1])};
      halves[i] = Tree<F, 2>(terms);
    }
    LANEFOLD_NO_UNROLL
    for (row += 2; row != end; ++row) {
      for (size_t i = 0; i < 2; ++i) halves[i] = Take<F>(halves[i], half(i, *row));
    }
    const auto state = F::Combine(Evens(halves[0], halves[1]), Odds(halves[0], halves[1]));
    sink.Put(unit, 4 * unit, FromIdentity<F>(state));
  });
  return sink.doubts();
}

// A vector holds a row and one other element, which is ignored. That is the element before the row,
// except for an output's first row, which may have none before it.
template <class F, class Sink>
Doubts RowsOfThree(const Block& shared_block) {
  const Block block = shared_block;
  const Row* end = block.rows.data() + block.rows.size();
  Sink sink(block);
  ForEachUnit<F>(block, [&](size_t unit, const FourRows<F>& rows) LANEFOLD_INLINE_LAMBDA {
    const auto read = [&](size_t i, Row row, ptrdiff_t element) LANEFOLD_INLINE_LAMBDA {
      return F::In::Read(rows.From(row).Address(i, element));
    };
    const Row* row = block.rows.data();
    StateOf<F> states[4];
    for (size_t i = 0; i < 4; ++i) {
      const auto first = read(i, row[0], 0);
      const Term<F> terms[] = {rows.At(ShuffleQuads<0, 0, 1, 2>(first, first), 0),
                               rows.At(read(i, row[1], -1), 0)};
      states[i] = Tree<F, 2>(terms);
    }
    LANEFOLD_NO_UNROLL
    for (row += 2; row != end; ++row) {
      for (size_t i = 0; i < 4; ++i) states[i] = Take<F>(states[i], rows.At(read(i, *row, -1), 0));
    }
    const StateOf<F> evens[] = {Evens(states[0], states[1]), Evens(states[2], states[3])};
    const StateOf<F> odds[] = {Odds(states[0], states[1]), Odds(states[2], states[3])};
    const auto outer = F::Combine(Evens(odds[0], odds[1]), Odds(odds[0], odds[1]));
    sink.Put(unit, 4 * unit, FromIdentity<F>(F::Combine(outer, Odds(evens[0], evens[1]))));
  });
  return sink.doubts();
}

// An index needs neither of those loops: in TF.js it has one axis, and so one row for each output.
template <class F, class Sink>
Doubts TunedRowsByLane(const Block& block) {
  if constexpr (!F::kHasPositions) {
    if (block.run == 2 && block.rows.size() > 1) return RowsOfTwo<F, Sink>(block);
    if (block.run == 3 && block.rows.size() > 1) return RowsOfThree<F, Sink>(block);
  }
  return RowsByLane<F, Sink>(block);
}

}  // namespace lanefold::reduce
