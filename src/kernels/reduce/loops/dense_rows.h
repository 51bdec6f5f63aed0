// The loops over short rows that lie end to end, one an output. They need no table, and have a copy
// for each size of row, so that there is no loop inside a unit.
#pragma once

#include <array>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"
#include "src/kernels/reduce/loops/common.h"
#include "src/kernels/reduce/loops/four_rows.h"

namespace lanefold::reduce {

template <class F>
LANEFOLD_INLINE FourRows<F> RowsEndToEnd(const std::byte* at, size_t run) {
  const size_t bytes = run * sizeof(typename F::In::Element);
  return {at, {0, bytes, 2 * bytes, 3 * bytes}, Site<typename F::V>{}};
}

// Calls fold(rows) with each unit's FourRows, and gives the result to the sink.
template <class F, class Sink>
LANEFOLD_INLINE Doubts ForEachDenseUnit(const Block& block, size_t run, const auto& fold) {
  Sink sink(block);
  const std::byte* at = block.input;
  const size_t outputs = block.starts.size();
  LANEFOLD_NO_UNROLL
  for (size_t first = 0; first != outputs; first += 4, at = Opaque(at + run * kVectorBytes<F>)) {
    sink.Put(first / 4, first, fold(RowsEndToEnd<F>(at, run)));
  }
  return sink.doubts();
}

// `kRun` is the block's run, or zero for any.
template <class F, class Sink, size_t kRun>
Doubts DenseRowsByLane(const Block& block) {
  const size_t run = kRun != 0 ? kRun : block.run;
  return ForEachDenseUnit<F, Sink>(block, run, [&](FourRows<F> rows) LANEFOLD_INLINE_LAMBDA {
    const auto vector = [&](size_t i) { return F::In::Read(rows.at + i * kVectorBytes<F>); };
    if constexpr (kRun == 2) {
      return StateOfTerms<F>(rows.At(Evens(vector(0), vector(1)), 0),
                             rows.At(Odds(vector(0), vector(1)), 1));
    } else if constexpr (kRun == 3) {
      const auto [x, y, z] = SplitTriples(vector(0), vector(1), vector(2));
      return StateOfTerms<F>(rows.At(x, 0), rows.At(y, 1), rows.At(z, 2));
    } else if constexpr (F::kHasPositions && kRun != 0) {
      return rows.StateByLane(std::make_integer_sequence<int32_t, kRun>());
    } else {
      return rows.TakeByLane(F::Identity(), run);
    }
  });
}

// `kRun` is as above. Knowing that the rows are whole vectors spares a sum the mask of their tails.
template <class F, class Sink, size_t kVectors, size_t kRun>
Doubts DenseRowsByVector(const Block& block) {
  const size_t run = kRun != 0 ? kRun : block.run;
  const auto tail = TailMask<typename F::V>(run);
  return ForEachDenseUnit<F, Sink>(block, run, [&](const auto& rows) LANEFOLD_INLINE_LAMBDA {
    return FromIdentity<F>(JoinStates<F>(rows.template Trees<kVectors>(run, tail)));
  });
}

// For a run up to F::kMaxDenseRun.
template <class F, class Sink>
Doubts DenseRows(const Block& block) {
  static constexpr auto kByRun = []<size_t... kI>(std::index_sequence<kI...>) {
    constexpr auto kLoopFor = []<size_t kRun>() -> InnerLoop {
      if constexpr (kRun <= (F::kHasPositions ? 10 : 5)) {
        return DenseRowsByLane<F, Sink, kRun>;
      } else if constexpr (F::kHasPositions) {
        return DenseRowsByLane<F, Sink, 0>;
      } else {
        return DenseRowsByVector < F, Sink, DivideRoundingUp(kRun, 4),
               kRun % 4 == 0 && kRun <= 16 ? kRun : 0 > ;
      }
    };
    return std::array{kLoopFor.template operator()<kI + 2>()...};
  }(std::make_index_sequence<F::kMaxDenseRun - 1>());
  return kByRun[block.run - 2](block);
}

}  // namespace lanefold::reduce
