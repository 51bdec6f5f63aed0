#include "src/reduce/tile_layout.h"

#include <algorithm>

namespace lanefold::reduce {
namespace {

// Calls visit(output, offset) for the first `outputs` outputs, `step` apart within the innermost
// kept loop, with the offset in the input of each one's first element. Where it can, the last step
// of that loop is made shorter, so that a unit overlaps its neighbour and has no surplus lanes.
template <class Visit>
void ForEachOutput(const LoopNest<1>& kept, size_t outputs, size_t step, const Visit& visit) {
  LoopNest<1> outer = kept;
  outer.pop_back();
  const size_t stride = kept.back().strides[0];
  Odometer<1> run(outer);
  for (size_t first = 0; first < outputs; first += kept.back().extent, run.Advance()) {
    const size_t length = std::min(kept.back().extent, outputs - first);
    const size_t last = length >= step ? length - step : 0;
    for (size_t i = 0; i < length; i += step) {
      visit(first + std::min(i, last), run.offset() + std::min(i, last) * stride);
    }
  }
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

void LayOutParts(const Schedule& schedule, TileLayout& layout) {
  const size_t outputs = layout.outputs;
  const size_t lanes = schedule.kernel->lanes;
  const size_t element_size = SizeOf(schedule.kernel->input_type);

  // The tile's wide rows lie end to end in the accumulators.
  FixedVector<uint32_t, kMaxTileUnits * kMaxLanes> first_lane_of;
  size_t row_start = 0;
  size_t rows = 0;
  size_t next_row_output = 0;
  ForEachOutput(schedule.kept, outputs, 1, [&](size_t output, size_t offset) {
    if (output == next_row_output) {
      next_row_output += schedule.OutputsPerWideRow();
      row_start = offset;
      ++rows;
      for (size_t i = 0; i < schedule.wide_row; i += lanes) {
        layout.wide_starts.offsets.push_back((offset + i) * element_size);
      }
    }
    first_lane_of.push_back(
        static_cast<uint32_t>((rows - 1) * schedule.wide_row + offset - row_start));
  });
  layout.wide_starts.adjacent = CountEvenGroups(layout.wide_starts.offsets, lanes * element_size);
  MakeUpToGroups(layout.wide_starts.offsets);

  for (const uint32_t first : layout.first_outputs) {
    for (size_t lane = 0; lane < lanes; ++lane) {
      layout.first_lanes.push_back(first_lane_of[std::min(first + lane, outputs - 1)]);
    }
  }

  Odometer<2> part(schedule.parts);
  for (size_t left = schedule.parts.Steps() >> schedule.halvings; left > 0;
       --left, part.Advance()) {
    layout.part_offsets.push_back(static_cast<uint32_t>(part.offset(kInput)));
  }
}

}  // namespace

void TileLayout::Build(const Schedule& schedule, size_t steps) {
  const size_t lanes = schedule.kernel->lanes;
  const size_t element_size = SizeOf(schedule.kernel->input_type);
  const bool by_unit = schedule.outputs_per_start == lanes;
  outputs = steps * schedule.outputs_per_step;
  ForEachOutput(schedule.kept, outputs, schedule.outputs_per_start,
                [&](size_t output, size_t offset) {
                  starts.offsets.push_back(offset * element_size);
                  if (by_unit || (output & (lanes - 1)) == 0)
                    first_outputs.push_back(static_cast<uint32_t>(output));
                });
  units = first_outputs.size();
  if (schedule.loop() == LoopClass::kNarrowColumns) LayOutParts(schedule, *this);

  if (by_unit) {
    starts.adjacent = std::min(CountEvenGroups(starts.offsets, lanes * element_size),
                               CountEvenGroups(first_outputs, lanes));
  }
  overruns = first_outputs.back() + lanes > outputs ||
             (!by_unit && starts.offsets.size() % kStartsPerGroup != 0);
  if (schedule.loop() != LoopClass::kLongRows) MakeUpToGroups(starts.offsets);
  MakeUpToGroups(first_outputs);
}

TileLayouts::TileLayouts(const Schedule& schedule) {
  full.Build(schedule, schedule.tile_steps);
  const size_t rest = schedule.kept[schedule.split].extent % schedule.tile_steps;
  if (rest != 0) partial.Build(schedule, rest);
}

}  // namespace lanefold::reduce
