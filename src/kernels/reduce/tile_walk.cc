// How a tile feeds its rows to the inner loops.
#include <algorithm>
#include <cstring>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/kernels/reduce/small_copies.h"
#include "src/kernels/reduce/tile.h"

namespace lanefold::reduce {
namespace {

// Fills `rows` with those of `pass` from number `first` on.
void ListRows(const Pass& pass, size_t element_size, size_t first, std::span<Row> rows) {
  const auto row_at = [&, start = pass.offset, base = pass.position](size_t offset,
                                                                     size_t position) {
    return Row{(start + offset) * element_size, static_cast<int32_t>(base + position)};
  };
  if (pass.rows.size() == 1) {
    const auto [input_stride, position_stride] = pass.rows[0].strides;
    for (size_t i = 0; i < rows.size(); ++i)
      rows[i] = row_at((first + i) * input_stride, (first + i) * position_stride);
    return;
  }
  Odometer<2> walk(pass.rows, first);
  for (Row& row : rows) {
    row = row_at(walk.offset(kInput), walk.offset(kPosition));
    walk.Advance();
  }
}

// The same for a pass in bands, whose `count` rows from number `first` on are taken in another
// order: after those that fill no band, each band has a row from each of as many parts of the rest.
// So each stream goes on where it left off in the band before. `done` rows have been listed
// already.
void ListInterleavedRows(const Pass& pass, size_t element_size, size_t first, size_t count,
                         size_t done, std::span<Row> rows) {
  const size_t odd = count % kBandRows;
  const size_t stride = pass.rows[0].strides[kInput] * element_size;
  const size_t part = count / kBandRows * stride;
  size_t offset = pass.offset * element_size + first * stride;
  Row* row = rows.data();
  // Only the first block has rows beyond whole bands.
  if (done == 0) {
    for (size_t i = 0; i < odd; ++i) *row++ = {offset + i * stride, 0};
  }
  offset += (odd + done / kBandRows) * stride;
  for (; row != rows.data() + rows.size(); offset += stride) {
    for (size_t i = 0; i < kBandRows; ++i) *row++ = {offset + i * part, 0};
  }
}

}  // namespace

// Merges one chunk of every pass into the block's accumulators.
Doubts Tile::AccumulateBy(const InnerLoops& loops, size_t chunk, const Block& block) const {
  Doubts doubts = 0;
  for (const Pass& pass : schedule_.passes) {
    doubts |= pass.loop == LoopClass::kNarrowColumns
                  ? WalkWideRows(pass, chunk, loops, block)
                  : Walk(pass, chunk, loops, layout_->starts, block);
  }
  return doubts;
}

// Gives one of `loops` the rows of `pass` that fall to `chunk`, a block at a time.
Doubts Tile::Walk(const Pass& pass, size_t chunk, const InnerLoops& loops, const Starts& starts,
                  Block block) const {
  const size_t element_size = SizeOf(kernel_.input_type);
  const auto [first, total] = EvenPart(pass.rows.Steps(), schedule_.chunks, chunk);
  const InnerLoop row_loop =
      pass.loop != LoopClass::kShortRows
          ? nullptr
          : ChooseRowLoop(kernel_, loops, pass.run, pass.rows.empty() && !layout_->overruns,
                          pass.by_lane);

  Row rows[kMaxBlockRows];
  block.run = pass.run;
  const bool is_wide = pass.loop == LoopClass::kNarrowColumns;
  const size_t units = is_wide ? starts.offsets.size() : layout_->units;
  size_t non_finite_totals = 0;
  Doubts doubts = 0;
  // An index needs its rows in order.
  const bool interleaves = pass.is_banded && !RowOf(reduction_.op).is_index();
  for (size_t done = 0, count = 0; done < total; done += count) {
    if (interleaves) {
      // The short block comes first, since it has the rows that fill no band.
      count = (total - done - 1) % pass.rows_per_block + 1;
      ListInterleavedRows(pass, element_size, first, total, done, {rows, count});
    } else {
      count = std::min(total - done, pass.rows_per_block);
      ListRows(pass, element_size, first + done, {rows, count});
    }
    block.starts = starts.offsets;
    block.rows = {rows, count};
    const size_t safe = pass.run == 1 ? CountSafeStarts(block) : 0;
    const size_t readable =
        window_ == nullptr ? bytes_left_ : window_->Fetch(origin_, kernel_.lanes, block);
    Doubts noticed = 0;
    if (pass.is_stacked && loops.stack_rows != nullptr && count > 1) {
      noticed = RunStacked(loops, block);
    } else if (row_loop != nullptr) {
      noticed = row_loop(block);
    } else if (pass.loop == LoopClass::kLongRows || pass.loop == LoopClass::kShortRows) {
      noticed = RunLongRows(loops, block);
    } else if (pass.loop == LoopClass::kColumns && schedule_.outputs_per_start == 2) {
      noticed = loops.column_pairs(block);
    } else {
      noticed = RunColumns(pass, loops, starts, block, safe, readable);
    }
    // This is asked now, while the block is still in cache.
    if ((noticed & kNotFinite) != 0 && (doubts & kOverflow) == 0 &&
        MayHaveOverflowed(block, readable, units, non_finite_totals)) {
      noticed |= kOverflow;
    }
    doubts |= noticed;
  }
  return doubts;
}

// Not inlined, so that other loops do not run with its buffers on the stack.
[[gnu::noinline]] Doubts Tile::RunStacked(const InnerLoops& loops, Block block) const {
  // The margin before the rows is for a step of stacking that begins before them. The one after
  // holds zeros that make up the last group.
  constexpr size_t kMargin = kStartsPerGroup * kMaxStackedRun * sizeof(float);
  alignas(64) std::byte buffer[kMargin + kMaxStackBytes + kMargin];
  std::byte* stacked = buffer + kMargin;
  const size_t outputs = layout_->outputs;
  const size_t row_bytes = block.run * SizeOf(kernel_.input_type);
  block.starts = block.starts.first(outputs);
  const size_t stretch = std::min(outputs, schedule_.kept.back().extent);
  if (block.run == 2 && 2 * stretch >= kStackStep && loops.stack_pairs != nullptr)
    return loops.stack_pairs(block, stretch);
  loops.stack_rows(block, stretch, stacked);
  std::memset(stacked + outputs * row_bytes, 0, kMargin);

  size_t starts[kMaxTileRows];
  const Row row = {0, 0};
  block.input = stacked;
  block.starts = {starts, layout_->starts.offsets.size()};
  block.rows = {&row, 1};
  const InnerLoop loop = ChooseRowLoop(kernel_, loops, block.run, /*are_end_to_end=*/true,
                                       schedule_.passes[0].by_lane);
  if (loop != loops.dense_rows) {
    for (size_t i = 0; i < block.starts.size(); ++i) starts[i] = i * row_bytes;
  }
  return loop(block);
}

Doubts Tile::RunLongRows(const InnerLoops& loops, const Block& block) const {
  const size_t lanes = kernel_.lanes;
  const size_t bytes = kernel_.accumulator_bytes;
  alignas(16) std::byte shares[kMaxLanes * kMaxAccumulatorBytes];
  auto* accumulator = static_cast<std::byte*>(block.accumulators);
  Doubts doubts = 0;
  for (size_t first = 0; first < layout_->outputs; first += lanes, accumulator += bytes) {
    const size_t outputs = std::min(lanes, layout_->outputs - first);
    for (size_t i = 0; i < outputs; ++i) loops.long_rows(block, first + i, shares + i * bytes);
    if (outputs < lanes) kernel_.clear(shares + outputs * bytes, lanes - outputs);
    doubts |= kernel_.merge_shares(shares, accumulator);
  }
  return doubts;
}

// Not inlined, so that other loops do not run with its parts on the stack.
[[gnu::noinline]] Doubts Tile::WalkWideRows(const Pass& pass, size_t chunk, const InnerLoops& loops,
                                            Block block) const {
  Accumulators parts;
  kernel_.clear(&parts, layout_->wide_starts.offsets.size());
  void* accumulators = std::exchange(block.accumulators, &parts);

  alignas(16) std::byte centers[sizeof centers_];
  if (kernel_.center != nullptr) {
    const size_t size = SizeOf(kernel_.output_type);
    std::memset(centers, 0, 4 * layout_->wide_starts.offsets.size() * size);  // For the repeats.
    for (size_t lane = 0; lane < layout_->first_lanes.size(); ++lane) {
      if (layout_->first_outputs[lane / 4] + lane % 4 >= layout_->outputs) continue;
      for (const uint32_t offset : layout_->part_offsets) {
        CopyCenter(centers_, lane, centers, layout_->first_lanes[lane] + offset, size);
      }
    }
    block.destination.centers = centers;
  }

  const Doubts doubts = Walk(pass, chunk, loops, layout_->wide_starts, block);
  const size_t units_per_row = schedule_.wide_row / kernel_.lanes;
  const size_t unit_bytes = kernel_.accumulator_bytes;
  for (size_t row = 0; row < layout_->outputs / schedule_.OutputsPerWideRow(); ++row) {
    std::byte* first = parts.bytes + row * units_per_row * unit_bytes;
    for (size_t i = 1; i <= schedule_.halvings; ++i) {
      kernel_.merge(first + (units_per_row >> i) * unit_bytes,
                    static_cast<int32_t>(schedule_.parts.Steps() >> i), first, units_per_row >> i);
    }
  }
  const std::span<const uint32_t> offsets = layout_->part_offsets;
  kernel_.merge_parts(
      {&parts, layout_->first_lanes, offsets.first(offsets.size() >> schedule_.halvings)},
      accumulators);
  return doubts;
}

// The part of a block over columns that has `count` units from `first` on.
Block Tile::SomeUnits(Block block, size_t first, size_t count) const {
  block.starts = block.starts.subspan(first, count);
  if (block.accumulators != nullptr) {
    block.accumulators =
        static_cast<std::byte*>(block.accumulators) + first * kernel_.accumulator_bytes;
  }
  block.destination.first_outputs += first;
  block.destination.centers = static_cast<const std::byte*>(block.destination.centers) +
                              first * 4 * SizeOf(kernel_.output_type);
  return block;
}

// The column loops load whole vectors, surplus lanes and all. This counts the starts, in whole
// groups, for which those lie within the tensor.
size_t Tile::CountSafeStarts(const Block& block) const {
  const size_t vector_bytes = kernel_.lanes * SizeOf(kernel_.input_type);
  const size_t bytes_left = bytes_left_ - block.rows.back().offset;
  size_t safe = block.starts.size();
  while (safe > 0 && bytes_left - block.starts[safe - 1] < vector_bytes) safe -= kStartsPerGroup;
  return safe;
}

// The first `safe` starts are read in place, and the groups after them from a padded copy. The
// block's input has `readable` bytes.
Doubts Tile::RunColumns(const Pass& pass, const InnerLoops& loops, const Starts& starts,
                        const Block& block, size_t safe, size_t readable) const {
  const size_t adjacent = loops.adjacent_columns == nullptr ? 0 : std::min(starts.adjacent, safe);

  const bool in_bands = pass.is_banded && block.rows.size() > kBandRows;
  const InnerLoop adjacent_loop = in_bands ? loops.wide_columns : loops.adjacent_columns;
  Doubts doubts = adjacent == 0 ? 0 : adjacent_loop(SomeUnits(block, 0, adjacent));
  if (safe != adjacent) doubts |= loops.columns(SomeUnits(block, adjacent, safe - adjacent));
  for (size_t unit = safe; unit < block.starts.size(); unit += kStartsPerGroup)
    doubts |= RunPaddedColumns(loops.columns, SomeUnits(block, unit, kStartsPerGroup), readable);
  return doubts;
}

Doubts Tile::RunPaddedColumns(InnerLoop loop, Block block, size_t readable) const {
  const size_t vector_bytes = kernel_.lanes * SizeOf(kernel_.input_type);
  alignas(16) std::byte padded[kMaxBlockRows * kStartsPerGroup * kMaxUnitBytes];
  std::memset(padded, 0, block.rows.size() * kStartsPerGroup * vector_bytes);
  size_t starts[kStartsPerGroup];
  Row rows[kMaxBlockRows];
  for (size_t i = 0; i < block.rows.size(); ++i) {
    rows[i] = {i * kStartsPerGroup * vector_bytes, block.rows[i].position};
    for (size_t unit = 0; unit < kStartsPerGroup; ++unit) {
      starts[unit] = unit * vector_bytes;
      const size_t offset = block.starts[unit] + block.rows[i].offset;
      CopyFewBytes(block.input + offset, std::min(vector_bytes, readable - offset),
                   padded + rows[i].offset + starts[unit]);
    }
  }
  block.input = padded;
  block.starts = starts;
  block.rows = {rows, block.rows.size()};
  return loop(block);
}

}  // namespace lanefold::reduce
