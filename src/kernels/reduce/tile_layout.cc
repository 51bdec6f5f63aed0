#include "src/kernels/reduce/tile_layout.h"

#include <algorithm>

#include "src/base/arithmetic.h"

namespace lanefold::reduce {
namespace {

// Calls visit(first, count, offset) for each run of the innermost kept loop within the first
// `outputs` outputs, with the offset in the input of the run's first element.
template <class Visit>
void ForEachRun(const LoopNest<1>& kept, size_t outputs, const Visit& visit) {
  LoopNest<1> outer = kept;
  outer.pop_back();
  Odometer<1> run(outer);
  for (size_t first = 0; first < outputs; first += kept.back().extent, run.Advance()) {
    visit(first, std::min(kept.back().extent, outputs - first), run.offset());
  }
}

// Appends first + i × scale for every `step`th i under `count`. Where it can, it makes the last
// step shorter, so that a unit overlaps its neighbour and has no surplus lanes.
template <class T, size_t kCapacity>
void AppendSteps(FixedVector<T, kCapacity>& table, size_t first, size_t scale, size_t count,
                 size_t step) {
  const size_t steps = DivideRoundingUp(count, step);
  T* entries = table.grow(steps);
  for (size_t i = 0; i < steps; ++i) entries[i] = static_cast<T>(first + i * step * scale);
  if (count > step) entries[steps - 1] = static_cast<T>(first + (count - step) * scale);
}

template <class Table>
void MakeUpToGroups(Table& table) {
  while (table.size() % kStartsPerGroup != 0) table.push_back(table.back());
}

// How many entries, from the first on, are in whole groups whose entries are `step` apart.
template <class Table>
size_t CountEvenGroups(const Table& table, size_t step) {
  size_t i = 0;
  while (i < table.size() && (i % kStartsPerGroup == 0 || table[i] == table[i - 1] + step)) ++i;
  return i - i % kStartsPerGroup;
}

bool IsWorthSpreading(const Schedule& schedule, size_t outputs) {
  const Pass& pass = schedule.passes[0];
  const size_t row_bytes = pass.run * SizeOf(schedule.kernel->input_type);
  const bool is_tuned =
      !pass.by_lane || (pass.rows.empty() && pass.run <= schedule.kernel->max_run_by_lane);
  return pass.loop == LoopClass::kShortRows && is_tuned && outputs % 4 == 0 &&
         pass.run > schedule.kernel->max_dense_run && outputs / 4 * row_bytes >= 2 * kPageBytes &&
         outputs > 4;
}

void Spread(Starts& starts) {
  size_t in_order[kMaxTileRows];
  std::copy(starts.offsets.begin(), starts.offsets.end(), in_order);
  const size_t quarter = starts.offsets.size() / 4;
  for (size_t unit = 0; unit < quarter; ++unit) {
    for (size_t lane = 0; lane < 4; ++lane)
      starts.offsets[4 * unit + lane] = in_order[lane * quarter + unit];
  }
}

void LayOutParts(const Schedule& schedule, TileLayout& layout) {
  const size_t outputs = layout.outputs;
  const size_t lanes = schedule.kernel->lanes;
  const size_t element_size = SizeOf(schedule.kernel->input_type);

  // The tile's wide rows lie end to end in the accumulators.
  FixedVector<uint32_t, kMaxTileUnits * kMaxLanes> first_lane_of;
  size_t row_start = 0;
  size_t rows = 0;
  size_t next_row_output = 0;
  const size_t stride = schedule.kept.back().strides[0];
  ForEachRun(schedule.kept, outputs, [&](size_t first, size_t count, size_t offset) {
    for (size_t output = first; output < first + count; ++output, offset += stride) {
      if (output == next_row_output) {
        next_row_output += schedule.OutputsPerWideRow();
        row_start = offset;
        ++rows;
        AppendSteps(layout.wide_starts.offsets, offset * element_size, element_size,
                    schedule.wide_row, lanes);
      }
      first_lane_of.push_back(
          static_cast<uint32_t>((rows - 1) * schedule.wide_row + offset - row_start));
    }
  });
  layout.wide_starts.adjacent = CountEvenGroups(layout.wide_starts.offsets, lanes * element_size);
  MakeUpToGroups(layout.wide_starts.offsets);

  for (const uint32_t first : layout.first_outputs) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      layout.first_lanes.push_back(first_lane_of[std::min(first + lane, outputs - 1)]);
    }
  }

  Odometer<2> part(schedule.parts);
  for (size_t left = schedule.parts.Steps(); left > 0; --left, part.Advance()) {
    layout.part_offsets.push_back(static_cast<uint32_t>(part.offset(kInput)));
  }
}

}  // namespace

void TileLayout::Build(const Schedule& schedule, size_t steps, bool may_spread) {
  const size_t lanes = schedule.kernel->lanes;
  const size_t element_size = SizeOf(schedule.kernel->input_type);
  const bool by_unit = schedule.outputs_per_start == lanes;
  outputs = steps * schedule.outputs_per_step;
  const size_t stride = schedule.kept.back().strides[0] * element_size;
  ForEachRun(schedule.kept, outputs, [&](size_t first, size_t count, size_t offset) {
    AppendSteps(starts.offsets, offset * element_size, stride, count, schedule.outputs_per_start);
    if (by_unit) AppendSteps(first_outputs, first, 1, count, lanes);
  });
  if (!by_unit) AppendSteps(first_outputs, 0, 1, RoundUp(outputs, lanes), lanes);
  units = first_outputs.size();
  is_spread = may_spread && IsWorthSpreading(schedule, outputs);
  if (is_spread) Spread(starts);
  if (schedule.loop() == LoopClass::kNarrowColumns) LayOutParts(schedule, *this);

  if (by_unit) {
    starts.adjacent = std::min(CountEvenGroups(starts.offsets, lanes * element_size),
                               CountEvenGroups(first_outputs, lanes));
  }
  overruns = first_outputs.back() + lanes > outputs ||
             (!by_unit && starts.offsets.size() % kStartsPerGroup != 0);
  MakeUpToGroups(starts.offsets);
  MakeUpToGroups(first_outputs);
}

TileLayouts::TileLayouts(const Schedule& schedule, bool may_spread) {
  full.Build(schedule, schedule.tile_steps, may_spread);
  const size_t rest = schedule.kept[schedule.split].extent % schedule.tile_steps;
  if (rest != 0) partial.Build(schedule, rest, may_spread);
}

}  // namespace lanefold::reduce
