// The loops that run along four rows side by side, and join the lanes of each at the end. They are
// for runs of at least 4, and for min, max and sums without a center.
#pragma once

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/kernels/reduce/loops/common.h"
#include "src/kernels/reduce/loops/four_rows.h"

namespace lanefold::reduce {

// For rows of `kVectors` vectors, the last of which may overlap the one before: there is no loop
// along a row.
template <class F, class Sink, size_t kVectors>
Doubts RowsOfVectors(const Block& shared_block) {
  const Block block = shared_block;  // A copy, which the sink's stores cannot alias.
  const auto tail = TailMask<typename F::V>(block.run);
  const Row first = block.rows[0];
  const Row* end = block.rows.data() + block.rows.size();
  Sink sink(block);
  ForEachUnit<F>(block, [&](size_t unit, const FourRows<F>& rows) LANEFOLD_INLINE_LAMBDA {
    auto states = rows.From(first).template Trees<kVectors>(block.run, tail);
    LANEFOLD_NO_UNROLL
    for (const Row* row = block.rows.data() + 1; row != end; ++row) {
      const auto more = rows.From(*row).template Trees<kVectors>(block.run, tail);
      for (size_t i = 0; i < 4; ++i) states[i] = F::Append(states[i], more[i]);
    }
    sink.Put(unit, 4 * unit, FromIdentity<F>(JoinStates<F>(states)));
  });
  return sink.doubts();
}

// For min and max, whose rows have more than kMaxTreeVectors vectors.
template <class F, class Sink>
Doubts SelectAlongRows(const Block& shared_block) {
  const Block block = shared_block;
  const auto rest = static_cast<int32_t>((block.run - 1) % 8 + 1);
  Sink sink(block);
  ForEachUnit<F>(block, [&](size_t unit, const FourRows<F>& outputs) LANEFOLD_INLINE_LAMBDA {
    auto states = Identities<F, 4>();
    for (const Row row : block.rows) {
      FourRows<F> rows = outputs.From(row);
      rows.TakePairs(states, (block.run - 1) / 8);
      rows.TakeVectors(states, rest - 8, rest - 4);
    }
    sink.Put(unit, 4 * unit, JoinStates<F>(states));
  });
  return sink.doubts();
}

// Sums the first `octets` trees of eight vectors in each row, at least one. It joins the lanes only
// at the end, which leaves more roundings for the rows themselves.
template <class F>
[[gnu::noinline]] WideOf<F> SumOfOctets(const FourRows<F>& shared_rows, size_t octets) {
  FourRows<F> rows = shared_rows;
  WideOf<F> totals[4];
  for (WideOf<F>& total : totals) total = F::Widen(F::Identity());
  LANEFOLD_NO_UNROLL
  do {
    size_t steps = kHasShortBlocks<F> ? std::min(octets, kMaxChainedTrees) : octets;
    octets -= steps;
    auto states = Identities<F, 4>();
    LANEFOLD_NO_UNROLL
    do {
      rows.TakeVectors(states, 0, 4, 8, 12, 16, 20, 24, 28);
      rows.Advance(32);
    } while (--steps != 0);
    for (size_t row = 0; row < 4; ++row) totals[row] = F::Merge(totals[row], F::Widen(states[row]));
  } while (octets != 0);
  return JoinLanes<JoinWide<F>>(totals);
}

// For a sum whose rows have more than kMaxTreeVectors vectors. Each piece of a row is added to a
// wide total before it has been rounded too often.
template <class F, class Sink>
Doubts SumAlongRows(const Block& shared_block) {
  const Block block = shared_block;
  // What the octets leave is either nothing, or again more than kMaxTreeVectors vectors.
  constexpr size_t kMinRunForOctets = 224;
  const size_t octets = block.run < kMinRunForOctets ? 0
                        : block.run % 32 == 0        ? block.run / 32
                                                     : (block.run - 4 * kMaxTreeVectors - 1) / 32;
  const size_t run = block.run - 32 * octets;
  const auto tail = TailMask<typename F::V>(run);
  const size_t vectors = DivideRoundingUp(run, 4);
  Sink sink(block);
  ForEachUnit<F>(block, [&](size_t unit, const FourRows<F>& outputs) LANEFOLD_INLINE_LAMBDA {
    WideOf<F> total = F::Widen(F::Identity());
    for (const Row row : block.rows) {
      FourRows<F> rows = outputs.From(row);
      if (octets != 0) total = F::Merge(total, SumOfOctets<F>(FourRows<F>(rows), octets));
      if (run == 0) continue;
      rows.Advance(static_cast<int32_t>(32 * octets));
      // The first step takes the row's last vector with its first one or two, so that whole pairs
      // are left.
      auto states =
          vectors % 2 != 0 ? rows.template Trees<3>(run, tail) : rows.template Trees<2>(run, tail);
      rows.Advance(vectors % 2 != 0 ? 8 : 4);
      size_t left = vectors / 2 - 1;
      for (size_t room = kMaxVectorRowSteps - 1 - vectors % 2;; room = kMaxVectorRowSteps) {
        const size_t pairs = kHasShortBlocks<F> ? std::min(left, room) : left;
        rows.TakePairs(states, pairs);
        total = F::Merge(total, F::Widen(JoinStates<F>(states)));
        left -= pairs;
        if (left == 0) break;
        states = Identities<F, 4>();
      }
    }
    sink.PutWide(unit, 4 * unit, total);
  });
  return sink.doubts();
}

template <class F, class Sink>
Doubts RowsByVector(const Block& block) {
  static constexpr InnerLoop kByVectors[kMaxTreeVectors] = {
      RowsOfVectors<F, Sink, 1>, RowsOfVectors<F, Sink, 2>, RowsOfVectors<F, Sink, 3>};
  if (block.run <= 4 * kMaxTreeVectors) return kByVectors[(block.run - 1) / 4](block);
  if constexpr (F::kSelects) {
    return SelectAlongRows<F, Sink>(block);
  } else {
    return SumAlongRows<F, Sink>(block);
  }
}

}  // namespace lanefold::reduce
