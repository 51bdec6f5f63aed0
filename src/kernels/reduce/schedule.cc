#include "src/kernels/reduce/schedule.h"

#include <algorithm>
#include <numeric>

#include "src/base/arithmetic.h"

namespace lanefold::reduce {
namespace {

// Short rows go four at a time, to share the cost of starting a row and of joining its lanes. Past
// these lengths that cost no longer counts, and a row is faster alone.
constexpr size_t kMaxRunByLane = 128;
constexpr size_t kMaxRunByVector = 2047;
// Longer rows are cut to about this, so that no call is long and threads have work to share.
constexpr size_t kRowPiece = 1 << 14;
// A row's last vector is partly wasted. In a row of this many vectors, the waste is too small to be
// worth widening the row.
constexpr size_t kMinRowVectors = 16;
// Each column of a wide row is a *part* of an output, and is merged into it at the end. That costs
// several times as much as a load, so widening pays only if every part gets this many elements.
constexpr size_t kMinRowsPerPart = 32;

void MergeAxes(const Shape& shape, AxisSet axes, Schedule& schedule) {
  Shape positions = shape;
  for (size_t axis = shape.size(), position = 1; axis-- > 0;) {
    positions[axis] = axes.Has(axis) ? position : 0;
    if (axes.Has(axis)) position *= shape[axis];
  }
  const Shape strides = Strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    schedule.merged.Append({shape[axis], {strides[axis], positions[axis]}});
  }
  schedule.kept.push_back({1, {0}});
  for (const Loop<2>& loop : schedule.merged) {
    if (loop.strides[kPosition] != 0) {
      schedule.reduced.push_back(loop);
    } else {
      schedule.kept.push_back({loop.extent, {loop.strides[kInput]}});
    }
  }
}

// The one pass that the innermost axis suggests.
Pass PlainPass(const Schedule& schedule) {
  const ReduceKernel& kernel = *schedule.kernel;
  Pass pass = {.loop = LoopClass::kColumns, .rows = schedule.reduced, .run = 1};
  if (pass.rows.empty() || pass.rows.back().strides[kInput] != 1) return pass;
  pass.run = pass.rows.back().extent;
  pass.rows.pop_back();
  const bool has_choice = kernel.merging.rows_by_vector != nullptr;
  pass.by_lane = pass.rows.empty() ? GoesByLane(kernel, pass.run)
                                   : !has_choice || pass.run <= kernel.max_run_by_lane;
  // The loops over four rows need four outputs, or they repeat one to fill their lanes. They also
  // take only four elements a vector, so a kernel of 16 lanes is better off with long rows.
  size_t max_run = 4 * kMaxRowSteps;
  if (schedule.kept.Steps() >= 4 && kernel.lanes == 4) {
    max_run = has_choice ? kMaxRunByVector : std::max(kMaxRunByLane, kernel.max_run_by_lane);
    // For an index, four rows side by side share one vector of positions. That is faster than the
    // exact loop over long rows at any length, so rows count as short until they are long enough
    // for the coarse kernel.
    if (kernel.coarse != nullptr) max_run = kMinBlocksForCoarse * kStretch - 1;
  }
  const ReduceKernel* for_bytes = kernel.for_short_rows;
  if (for_bytes != nullptr && for_bytes->writing.rows_by_lane != nullptr && pass.rows.empty())
    max_run = kMaxRunByVector;
  pass.loop = pass.run <= max_run ? LoopClass::kShortRows : LoopClass::kLongRows;
  return pass;
}

void CutLongRows(Schedule& schedule) {
  Pass& pass = schedule.passes[0];
  if (pass.run < 2 * kRowPiece) return;
  // The remainder takes a whole piece with it, so that it is a long row too.
  const size_t pieces = pass.run / kRowPiece - 1;
  Pass rest = pass;
  rest.offset = rest.position = pieces * kRowPiece;
  rest.run -= rest.offset;
  pass.rows.Append({pieces, {kRowPiece, kRowPiece}});
  pass.run = kRowPiece;
  schedule.passes.push_back(rest);
}

// How many steps of `loop` to view as one wide row, or zero if that would not pay. `rows` counts
// the steps of this loop and those outside it.
size_t StepsPerWideRow(const Loop<2>& loop, size_t rows, const ReduceKernel& kernel) {
  const size_t lanes = kernel.lanes;
  // Doubling stops at a page, beyond which the accumulators would leave the first-level cache.
  const size_t widest = std::min(kMaxWideRow, kPageBytes / SizeOf(kernel.input_type));
  const size_t width = loop.strides[kInput];
  const size_t fewest = lanes / std::gcd(lanes, width);  // To fill whole vectors.
  if (width > kMaxWideRow / fewest || fewest > loop.extent || rows / fewest < kMinRowsPerPart)
    return 0;

  size_t steps = fewest;
  for (size_t doubled = 2 * steps; doubled * width <= widest; doubled *= 2) {
    const bool leaves_little = loop.extent % doubled == 0 || loop.extent >= 8 * doubled;
    // Until a row fills a group of units, lanes sit idle, so doubling it gains much. After that it
    // gains less, and each part must get twice as many rows to repay it.
    const bool fills_a_group = steps * width >= kStartsPerGroup * lanes;
    if (!leaves_little || rows / doubled < (fills_a_group ? 2 : 1) * kMinRowsPerPart) break;
    steps = doubled;
  }
  const bool is_good_as_it_is =
      loop.strides[kPosition] == 1 && (steps == 1 || width >= kMinRowVectors * lanes);
  return is_good_as_it_is && steps == fewest ? 0 : steps;
}

// Replaces a pass over narrow columns or short rows by one over wide rows, if there are enough
// rows.
void WidenRows(Schedule& schedule) {
  if (schedule.passes[0].rows.Steps() < kMinRowsPerPart) return;
  const Pass plain = schedule.passes[0];
  const size_t lanes = schedule.kernel->lanes;
  size_t level = 0;
  size_t steps = 0;
  size_t rows = plain.rows.Steps();
  for (size_t i = plain.rows.size(); i-- > 0;) {
    // Taking in a further loop makes the row wider, but leaves more parts to merge. Once the row is
    // wide enough, that is done only while each part still gets very many elements.
    if (schedule.wide_row >= kMinRowVectors * lanes && rows < 8 * kMinRowsPerPart) break;
    if (const size_t found = StepsPerWideRow(plain.rows[i], rows, *schedule.kernel); found != 0) {
      level = i;
      steps = found;
      schedule.wide_row = steps * plain.rows[i].strides[kInput];
    }
    rows /= plain.rows[i].extent;
  }
  if (steps == 0) return;

  const auto [extent, strides] = plain.rows[level];
  Pass& wide = schedule.passes[0];
  wide = {.loop = LoopClass::kNarrowColumns, .rows = {}, .run = 1};
  for (size_t i = 0; i < level; ++i) wide.rows.Append(plain.rows[i]);
  wide.rows.Append({extent / steps, {steps * strides[kInput], steps * strides[kPosition]}});
  schedule.parts.Append({steps, strides});
  for (size_t i = level + 1; i < schedule.reduced.size(); ++i)
    schedule.parts.Append(schedule.reduced[i]);

  // Parts are merged a vector at a time, by folding the row in half, for as long as each half is
  // whole steps and whole units. A half of a single unit is not worth the call.
  for (size_t half = steps / 2, whole = steps; whole % 2 == 0; whole = half, half /= 2) {
    if (half * strides[kInput] % lanes != 0 || half * strides[kInput] == lanes) break;
    ++schedule.halvings;
  }

  if (extent % steps == 0) return;
  Pass rest = plain;
  rest.rows[level].extent = extent % steps;
  rest.offset = (extent - extent % steps) * strides[kInput];
  rest.position = (extent - extent % steps) * strides[kPosition];
  schedule.passes.push_back(rest);
}

// Whether columns are better not widened: either they are wide already, or they are so short that
// merging parts would cost more than it saves.
bool DoWellAsTheyAre(const Schedule& schedule) {
  const size_t short_enough =
      schedule.kernel->has_short_blocks ? 2 * kMaxColumnRows : kMaxBlockRows;
  return schedule.columns >= kMaxWideRow / 2 ||
         (schedule.reduced.size() == 1 && schedule.reduced.Steps() <= short_enough);
}

// For short rows, several an output: widens them, stacks them (loops/stack_rows.h) or leaves them.
void ArrangeShortRows(Schedule& schedule) {
  Pass& pass = schedule.passes[0];
  const ReduceKernel& kernel = *schedule.kernel;
  const size_t size = SizeOf(kernel.input_type);
  // Stacking pays if the neighbouring outputs' rows fill three steps of its loop. For bytes one
  // step is enough, and stacking beats widening too, since the other loops put only four bytes in a
  // vector.
  const bool can_stack = kernel.merging.stack_rows != nullptr &&
                         pass.run * size <= kMaxStackedRun * sizeof(float) &&
                         schedule.kept.back().extent * pass.run >= (size == 1 ? 1 : 3) * kStackStep;
  const bool fills_one_block =
      !kernel.has_short_blocks && pass.run >= 8 && pass.rows.Steps() < kMaxBlockRows;
  if (pass.run < 4 * kMinRowVectors && !fills_one_block && !(can_stack && size == 1))
    WidenRows(schedule);
  pass.is_stacked = can_stack && pass.loop == LoopClass::kShortRows;
}

bool HasManyBlocks(const Schedule& schedule, size_t block_span) {
  return schedule.reduced.size() == 1 && schedule.loop() != LoopClass::kShortRows &&
         schedule.reduced.Steps() >= kMinBlocksForCoarse * block_span;
}

}  // namespace

size_t Schedule::UnitsFor(size_t outputs) const {
  if (outputs_per_start != kernel->lanes || outputs < columns)
    return DivideRoundingUp(outputs, kernel->lanes);
  return outputs / columns * DivideRoundingUp(columns, kernel->lanes);
}

size_t Schedule::BlockSpan() const {
  const Pass& pass = passes[0];
  if (pass.loop == LoopClass::kLongRows) return kStretch;
  return pass.rows_per_block * parts.Steps();
}

Schedule PlanSchedule(const ReduceKernel& kernel, const Shape& shape, AxisSet axes) {
  Schedule schedule;
  schedule.kernel = &kernel;
  MergeAxes(shape, axes, schedule);
  schedule.passes.push_back(PlainPass(schedule));

  switch (schedule.loop()) {
    case LoopClass::kLongRows:
      CutLongRows(schedule);
      break;
    case LoopClass::kShortRows:
      if (kernel.for_short_rows != nullptr) schedule.kernel = kernel.for_short_rows;
      if (!schedule.passes[0].rows.empty()) ArrangeShortRows(schedule);
      break;
    default:
      schedule.columns = schedule.kept.back().extent;
      schedule.outputs_per_start =
          schedule.columns == 2 && kernel.merging.column_pairs != nullptr ? 2 : kernel.lanes;
      if (!DoWellAsTheyAre(schedule)) WidenRows(schedule);
  }
  if (kernel.coarse != nullptr && HasManyBlocks(schedule, kMaxCoarseRows)) {
    const Schedule coarse = PlanSchedule(*kernel.coarse, shape, axes);
    if (HasManyBlocks(coarse, coarse.BlockSpan())) {
      // Assigning, where it could return `coarse`, lets the usual case return without a copy.
      schedule = coarse;
      return schedule;
    }
  }
  CutIntoBlocks(schedule);
  CutIntoTiles(schedule);
  CutIntoChunks(schedule);
  return schedule;
}

}  // namespace lanefold::reduce
