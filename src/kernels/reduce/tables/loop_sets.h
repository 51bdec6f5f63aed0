// The sets of inner loops that a kernel can have, from the fewest that cover every shape to all.
#pragma once

#include <type_traits>

#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/loops/accumulators.h"
#include "src/kernels/reduce/loops/bands.h"
#include "src/kernels/reduce/loops/columns.h"
#include "src/kernels/reduce/loops/dense_rows.h"
#include "src/kernels/reduce/loops/locate_rows.h"
#include "src/kernels/reduce/loops/long_rows.h"
#include "src/kernels/reduce/loops/rows_by_lane.h"
#include "src/kernels/reduce/loops/rows_by_vector.h"
#include "src/kernels/reduce/loops/sinks.h"
#include "src/kernels/reduce/loops/stack_rows.h"
#include "src/kernels/reduce/loops/write_sums.h"
#include "src/kernels/reduce/ops/rescue.h"

namespace lanefold::reduce {

// The fewest merging loops that cover every shape.
template <class F, size_t kUnits = 2>
inline constexpr InnerLoops kFewestLoops = [] {
  InnerLoops loops = {.columns = Columns<F, Merging<F>, Spacing::kAnywhere, kUnits>,
                      .long_rows = LongRows<F>};
  if constexpr (F::V::kLanes == 4) loops.rows_by_lane = RowsByLane<F, Merging<F>>;
  return loops;
}();

// The kernel that folds by `F`, ends by `Ending` and writes `Out`s, with the fewest loops. `kOther`
// is its `center` if the fold is centered, and else its `for_short_rows`.
template <class F, class Ending, class Out = typename F::In::Real,
          const ReduceKernel* kOther = nullptr>
inline constexpr ReduceKernel kKernel = [] {
  ReduceKernel kernel = {
      .input_type = kDTypeOf<typename F::In::Element>,
      .output_type = kDTypeOf<Out>,
      .lanes = F::V::kLanes,
      .accumulator_bytes = sizeof(WideOf<F>),
      .has_short_blocks = kHasShortBlocks<F>,
      .is_coarse = F::kCoarse,
      .max_run_by_lane = F::kMaxRunByLane,
      .max_dense_run = F::kMaxDenseRun,
      .merging = kFewestLoops<F>,
      .writing = {},
      .safe_range = kSafeRange<F, Ending>,
      .merge_shares = MergeShares<F>,
      .clear = Clear<F>,
      .merge_parts = MergeParts<F>,
      .merge = Merge<F>,
      .finish = Finish<F, Ending, Out>,
      .center = F::kCentered ? kOther : nullptr,
      .for_short_rows = F::kCentered ? nullptr : kOther,
  };
  static_assert(sizeof(WideOf<F>) <= kMaxAccumulatorBytes);
  if constexpr (NeedsRescue<F>) kernel.rescuing = kFewestLoops<Rescue<F>, /*kUnits=*/1>;
  if constexpr (kHoldsSums<WideOf<F>> && !F::kSelects) {
    using Sum = std::conditional_t<F::kMultiplies, void, Total<typename F::V>>;
    kernel.write_sums = WriteSums<Sum, WideOf<F>>;
  }
  return kernel;
}();

// A kKernel with the loops for adjacent and for wide columns added.
template <class F, class Ending, class Out = typename F::In::Real,
          const ReduceKernel* kOther = nullptr>
inline constexpr ReduceKernel kQuickKernel = [] {
  ReduceKernel kernel = kKernel<F, Ending, Out, kOther>;
  // Four states of several parts would not stay in registers, and so gain nothing.
  if constexpr (IsPair<StateOf<F>>) {
    kernel.merging.adjacent_columns = kernel.merging.columns;
  } else {
    kernel.merging.adjacent_columns = Columns<F, Merging<F>, Spacing::kAdjacent>;
  }
  kernel.merging.wide_columns = WideColumns<F, Merging<F>>;
  return kernel;
}();

// For the common ops of int32: a kTunedKernel without its variants for windows and column pairs.
template <class F, class Out, class Sink = Writing<F, AsIs, Out>>
inline constexpr ReduceKernel kIntegerKernel = [] {
  ReduceKernel kernel = kQuickKernel<F, AsIs, Out>;
  kernel.merging.rows_by_vector = RowsByVector<F, Merging<F>>;
  kernel.writing = {.columns = Columns<F, Sink, Spacing::kAnywhere, 2>,
                    .adjacent_columns = TunedColumns<F, Sink, Spacing::kAdjacent>,
                    .wide_columns = WideColumns<F, Sink>,
                    .rows_by_lane = RowsByLane<F, Sink>,
                    .rows_by_vector = RowsByVector<F, Sink>,
                    .dense_rows = DenseRows<F, Sink>};
  kernel.merging.stack_rows = kernel.writing.stack_rows = StackRows<F>;
  return kernel;
}();

template <class F, class Sink>
inline constexpr InnerLoops kEveryLoop = {
    .columns = Columns<F, Sink, Spacing::kAnywhere>,
    .adjacent_columns = Columns<F, Sink, Spacing::kAdjacent>,
    .wide_columns = WideColumns<F, Sink>,
    .column_pairs = Columns<F, Sink, Spacing::kPairs>,
    .rows_by_lane = TunedRowsByLane<F, Sink>,
    .rows_by_vector =
        [] {
          if constexpr (F::kHasPositions) {
            return LocateAlongRows<F, Sink>;
          } else {
            return RowsByVector<F, Sink>;
          }
        }(),
};

// A kernel with every loop. That takes several times the bytes, so it is for the ops that are used
// most.
template <class F, class Ending, class Out = typename F::In::Real,
          const ReduceKernel* kCoarse = nullptr>
inline constexpr ReduceKernel kTunedKernel = [] {
  static_assert(!F::kCentered && F::V::kLanes == 4);
  ReduceKernel kernel = kKernel<F, Ending, Out>;
  kernel.merging = kEveryLoop<F, Merging<F>>;
  kernel.merging.long_rows = LongRows<F>;
  // A rescue follows the schedule that was made for these loops.
  if constexpr (NeedsRescue<F>) {
    using R = Rescue<F>;
    kernel.rescuing.adjacent_columns = kernel.rescuing.columns;
    kernel.rescuing.wide_columns = WideColumns<R, Merging<R>>;
    kernel.rescuing.column_pairs = Columns<R, Merging<R>, Spacing::kPairs>;
  }
  kernel.writing = kEveryLoop<F, Writing<F, Ending, Out>>;
  kernel.writing.columns = TunedColumns<F, Writing<F, Ending, Out>, Spacing::kAnywhere>;
  kernel.writing.adjacent_columns = TunedColumns<F, Writing<F, Ending, Out>, Spacing::kAdjacent>;
  kernel.writing.column_pairs = TunedColumns<F, Writing<F, Ending, Out>, Spacing::kPairs>;
  kernel.writing.dense_rows = DenseRows<F, Writing<F, Ending, Out>>;
  if constexpr (!F::kSquares && !F::kHasPositions) {
    kernel.merging.stack_rows = kernel.writing.stack_rows = StackRows<F>;
    kernel.writing.stack_pairs = StackPairs<F, Writing<F, Ending, Out>>;
  }
  kernel.coarse = kCoarse;
  return kernel;
}();

// `kBase` with some writing loops added. Without them, a short reduction spends a third of its time
// on accumulators.
template <const ReduceKernel& kBase, const InnerLoops& kLoops>
inline constexpr ReduceKernel kWriting = [] {
  ReduceKernel kernel = kBase;
  kernel.writing = kLoops;
  kernel.merging.stack_rows = kLoops.stack_rows;
  return kernel;
}();

}  // namespace lanefold::reduce
