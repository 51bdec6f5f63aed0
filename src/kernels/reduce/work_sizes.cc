// The second half of planning: once the passes are chosen, how much a block, a tile and a chunk
// hold.
#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/read_ahead.h"
#include "src/kernels/reduce/schedule.h"

namespace lanefold::reduce {
namespace {

// A processor's prefetcher follows a limited number of *streams*: runs of rising addresses. Rows at
// least this far apart are a stream each.
constexpr size_t kStreamBytes = 1024;
// A block of up to this many such rows is read all at once. More rows go a band or a batch at a
// time.
constexpr size_t kMaxStreams = kBatchRows + kBatchRows / 2;

// So many elements fit any second-level cache, with room to spare.
constexpr size_t kElementsInCache = 1 << 15;

// An inner loop is called once for each block of a tile. With fewer units in the tile than this,
// the call costs as much as the work.
constexpr size_t kMinTileUnits = 16;
// The most elements that one call of a loop over rows takes. V8 optimises a function only between
// calls, so a longer one would run unoptimised for a long time.
constexpr size_t kRowElementsPerCall = 1 << 17;

// With this many tiles, threads stay evenly busy by taking whole ones. With fewer, each tile's rows
// are cut into chunks for them.
constexpr size_t kEnoughTiles = 16;
constexpr size_t kElementsPerChunk = 1 << 19;
constexpr size_t kMaxChunks = 64;

bool IsBeyondCaches(const Schedule& schedule) {
  return schedule.merged.Steps() >= kBytesBeyondCaches / SizeOf(schedule.kernel->input_type);
}

// Whether a pass has its rows so far apart that each is a stream of its own.
bool IsStreamed(const Pass& pass, const ReduceKernel& kernel) {
  return !pass.rows.empty() &&
         pass.rows.back().strides[kInput] * SizeOf(kernel.input_type) >= kStreamBytes;
}

// Whether to sweep the columns in bands (loops/bands.h). That loop takes one run of neighbouring
// columns a tile, so the run must be the whole row: a part of it would make the tiles too small.
bool SuitsBands(const Schedule& schedule) {
  const Pass& pass = schedule.passes[0];
  return schedule.kernel->merging.wide_columns != nullptr && pass.run == 1 &&
         IsStreamed(pass, *schedule.kernel) && pass.rows.size() == 1 &&
         pass.rows.Steps() > kMaxStreams &&
         pass.rows[0].strides[kInput] == std::max(schedule.columns, schedule.wide_row);
}

// For blocks that rounding does not limit: about 2048 elements of each output. That repays the cost
// of starting and ending a block, and leaves room in a call for many outputs.
size_t RowsToFillACall(const Pass& pass, size_t most) {
  return std::clamp<size_t>(2048 / pass.run, 1, most);
}

// As many rows as a sum can take within kMaxRoundings; zero if one row is too many.
size_t MaxRowsPerBlock(const Pass& pass, const ReduceKernel& kernel) {
  if (pass.loop == LoopClass::kLongRows) return RowsToFillACall(pass, 8);
  if (pass.loop == LoopClass::kShortRows) {
    if (kernel.coarse != nullptr && !pass.by_lane) return 1;  // An index.
    if (kernel.has_short_blocks && pass.is_stacked) return kMaxStackedRows;
    const size_t vectors = DivideRoundingUp(pass.run, 4);
    if (kernel.has_short_blocks && pass.by_lane) return kMaxRowSteps / vectors;
    // The tree over a row rounds `vectors` - 1 times, and each further row adds one rounding.
    if (kernel.has_short_blocks && vectors <= kMaxTreeVectors)
      return kMaxVectorRowSteps + 2 - vectors;
    const bool has_many_streams = IsStreamed(pass, kernel) && pass.rows.Steps() > kMaxStreams;
    return RowsToFillACall(pass, has_many_streams ? kBatchRows : kMaxBlockRows);
  }
  if (pass.is_banded || !IsStreamed(pass, kernel)) {
    if (kernel.has_short_blocks)
      return pass.is_banded ? kMaxChainedTrees * kBandRows : kMaxColumnRows;
    if (!kernel.is_coarse) return kMaxBlockRows;
    return std::clamp(pass.rows.Steps() / kMinBlocksForCoarse, 2 * kBatchRows, kMaxCoarseRows);
  }
  // Each row of the block is a stream, and a prefetcher follows about 16. If the stride is close to
  // a multiple of 1 KiB, the rows also compete for the same sets of the cache, which hold 8 lines
  // each. A reduction only a few rows over the limit is still one block: a second one would cost
  // more, in loading and storing every accumulator again.
  const size_t stride = pass.rows.back().strides[kInput] * SizeOf(kernel.input_type);
  const bool share_a_set = (stride + 32) % 1024 <= 64;
  const size_t streams = share_a_set ? kBatchRows : 2 * kBatchRows;
  return pass.rows.Steps() <= streams + (kMaxStreams - kBatchRows) ? pass.rows.Steps() : streams;
}

bool CanWrite(const Pass& pass, const ReduceKernel& kernel) {
  if (pass.loop == LoopClass::kShortRows) return kernel.writing.rows_by_lane != nullptr;
  const InnerLoop loop = pass.is_banded ? kernel.writing.wide_columns : kernel.writing.columns;
  return pass.loop == LoopClass::kColumns && loop != nullptr;
}

// Where tiles split the rows, each row of a band is a new stream, and main memory is slow to start
// one. But the accumulators of a wider tile no longer fit the first-level cache.
size_t MaxUnitsInBands(const Schedule& schedule) {
  const ReduceKernel& kernel = *schedule.kernel;
  const bool has_room =
      2 * kernel.accumulator_bytes <= kMaxAccumulatorBytes && kernel.output_type != DType::kFloat64;
  const bool splits_rows = schedule.columns > kMaxTileUnits * kernel.lanes;
  return splits_rows && has_room && IsBeyondCaches(schedule) ? kMaxBandedUnits : kMaxTileUnits;
}

size_t MaxTileOutputs(const Schedule& schedule) {
  const size_t lanes = schedule.kernel->lanes;
  size_t outputs = kMaxTileRows;
  if (schedule.outputs_per_start == lanes) {
    const size_t whole_runs = kMaxTileUnits / DivideRoundingUp(schedule.columns, lanes);
    outputs = whole_runs != 0 ? whole_runs * schedule.columns : kMaxTileUnits * lanes;
  }
  const Pass& pass = schedule.passes[0];
  if (pass.is_banded) {
    if (schedule.loop() == LoopClass::kNarrowColumns) return schedule.OutputsPerWideRow();
    return std::min(MaxUnitsInBands(schedule) * lanes, schedule.columns);
  }
  if (pass.loop != LoopClass::kLongRows && pass.rows.Steps() > pass.rows_per_block) {
    // A *slab* is the stretch of input that the outermost reduced loop spans. Each block reads a
    // few rows from every slab of the tile, and the next block reads on from there, often in the
    // same cache lines. So a tile gets only as many slabs as stay in cache together.
    const size_t slab = schedule.reduced[0].extent * schedule.reduced[0].strides[kInput];
    const size_t slab_outputs = slab / schedule.reduced.Steps();
    const size_t slabs =
        std::max(kElementsInCache / slab, DivideRoundingUp(kMinTileUnits * lanes, slab_outputs));
    outputs = std::min(outputs, slabs * slab_outputs);
  }
  if (schedule.loop() == LoopClass::kNarrowColumns) {
    return std::min(outputs,
                    kMaxTileUnits * lanes / schedule.wide_row * schedule.OutputsPerWideRow());
  }
  if (pass.run == 1) return outputs;
  if (pass.is_stacked)
    outputs = std::min(outputs, kMaxStackBytes / SizeOf(schedule.kernel->input_type) / pass.run);
  const size_t per_output = pass.run * pass.rows_per_block;
  return std::clamp(kRowElementsPerCall / per_output / lanes * lanes, lanes, outputs);
}

// Whether to read each tile through once, in order, before the loops hop about in it. Hops defeat
// the prefetcher, but the extra pass pays only if the tile would otherwise come from main memory.
bool SuitsReadingAhead(const Schedule& schedule) {
  const Pass& pass = schedule.passes[0];
  if (pass.loop == LoopClass::kLongRows || pass.rows.Steps() < 4) return false;
  const size_t size = SizeOf(schedule.kernel->input_type);
  if (pass.is_banded && pass.rows[0].strides[kInput] * size >= kPageBytes / 2) return false;
  const size_t step_elements = schedule.outputs_per_step * schedule.reduced.Steps();
  return IsBeyondCaches(schedule) && schedule.kept[schedule.split].strides[0] == step_elements &&
         schedule.tile_steps * step_elements <= kMaxBytesAhead / size;
}

}  // namespace

void CutIntoBlocks(Schedule& schedule) {
  const ReduceKernel& kernel = *schedule.kernel;
  Pass& first = schedule.passes[0];
  first.is_banded = SuitsBands(schedule);
  // Twice the units take half the rows, so that a block still fits the window of a fed input.
  const bool is_wide = first.is_banded && MaxUnitsInBands(schedule) > kMaxTileUnits;
  const auto max_rows = [&](const Pass& pass) {
    return std::min(MaxRowsPerBlock(pass, kernel), kMaxBlockRows / (is_wide ? 2 : 1));
  };
  schedule.is_one_block = CanWrite(first, kernel) && first.rows.Steps() <= max_rows(first);
  for (Pass& pass : schedule.passes) {
    const size_t rows = pass.rows.Steps();
    const size_t step = pass.is_banded ? kBandRows : pass.run == 1 ? kBatchRows : 1;
    size_t most = std::max<size_t>(max_rows(pass), 1);
    if (rows > most) most -= most % step;
    const size_t even = DivideRoundingUp(rows, DivideRoundingUp(rows, most));
    pass.rows_per_block = std::min(RoundUp(even, step), most);
  }
}

void CutIntoTiles(Schedule& schedule) {
  const LoopNest<1>& kept = schedule.kept;
  const size_t most = MaxTileOutputs(schedule);
  size_t split = kept.size() - 1;
  size_t whole = 1;
  while (split > 0 && kept[split].extent <= most / whole) whole *= kept[split--].extent;

  // The loop that is split gets tiles of about equal size, rounded up to whole groups of units.
  const size_t extent = kept[split].extent;
  const size_t even_steps = DivideRoundingUp(extent, DivideRoundingUp(extent, most / whole));
  schedule.split = split;
  schedule.outputs_per_step = whole;
  schedule.tile_steps = std::min(
      {RoundUp(even_steps, kStartsPerGroup * schedule.kernel->lanes), most / whole, extent});
  schedule.tiles = kept.Steps() / (extent * whole) * DivideRoundingUp(extent, schedule.tile_steps);
  schedule.reads_ahead = SuitsReadingAhead(schedule);
}

void CutIntoChunks(Schedule& schedule) {
  const size_t outputs = schedule.tile_steps * schedule.outputs_per_step;
  const size_t wanted = outputs * schedule.reduced.Steps() / kElementsPerChunk;
  if (wanted < 2 || schedule.tiles >= kEnoughTiles) return;
  const size_t bytes = schedule.UnitsFor(outputs) * schedule.kernel->accumulator_bytes;
  schedule.chunks = std::min({wanted, kMaxChunks, kChunkScratchBytes / bytes});
}

}  // namespace lanefold::reduce
