#include "src/kernels/matmul/tiling.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace lanefold::matmul {
namespace {

// Small tiles share a task until it has about this many multiplications.
constexpr uint64_t kTaskWork = 1 << 18;
// With fewer tasks than this for each thread, some would idle at the end.
constexpr size_t kTasksPerThread = 8;
// A tile of fewer rows would not repay fetching its weights.
constexpr size_t kLeastRows = 32;

// One axis of the grid of tiles.
struct Cuts {
  size_t extent;
  size_t size;
  size_t count = DivideRoundingUp(extent, size);

  // `index` numbers the tiles with a digit for each axis. This returns the range that the last
  // digit stands for, and leaves the other digits in `index`.
  Range Take(size_t& index) const {
    if (count == 1) return {0, extent};
    const size_t first = std::exchange(index, index / count) % count * size;
    return {first, std::min(size, extent - first)};
  }
};

Cuts CutEvenly(size_t extent, size_t limit, size_t unit) {
  return {extent, EvenSize(extent, limit, unit)};
}

Cuts CutIntoSegments(size_t depth) { return CutEvenly(depth, kSegment, 1); }

// Adds up the segments' products, if any, and applies the epilogue.
void JoinSegments(const Job& job, const float* partials, size_t segments) {
  for (size_t i = 0; i < job.output_size; ++i) {
    double sum = 0;
    LANEFOLD_NO_UNROLL
    for (size_t segment = 0; segment < segments; ++segment) {
      sum += partials[segment * job.output_size + i];
    }
    job.output[i] = static_cast<float>(sum);
  }
  ApplyEpilogue(job.epilogue, job.output, 0, job.output_size / job.columns, job.columns,
                {0, job.columns});
}

}  // namespace

uint64_t ScratchBytes(size_t outputs, size_t depth) {
  if (depth <= kSegment) return 0;
  return uint64_t{outputs} * DivideRoundingUp(depth, kSegment) * sizeof(float);
}

size_t EvenSize(size_t count, size_t limit, size_t unit) {
  if (count <= limit) return count;
  return std::min(limit, RoundUp(DivideRoundingUp(count, DivideRoundingUp(count, limit)), unit));
}

Range ChainAt(size_t depth, size_t k) {
  const auto piece = [k](Range whole, size_t size) {
    const size_t before = (k - whole.first) / size * size;
    return Range{whole.first + before, std::min(size, whole.size - before)};
  };
  const Range segment = piece({0, depth}, CutIntoSegments(depth).size);
  return piece(segment, ChainSize(segment.size, kChain));
}

void ForEachPart(const Job& job, TileLimits limits, const Machine& machine, const void* multiply,
                 void (*invoke)(const void*, const Part&)) {
  if (job.depth == 0) return JoinSegments(job, nullptr, 0);

  const Cuts depth = CutIntoSegments(job.depth);
  Cuts rows = CutEvenly(job.rows, limits.rows, 4);
  Cuts columns = CutEvenly(job.columns, limits.columns, kPanelColumns);
  const auto tile_work = [&] { return uint64_t{rows.size} * columns.size * depth.size; };
  const auto tiles_per_product = [&] { return depth.count * rows.count * columns.count; };
  const size_t threads = CountThreads(machine.pool);
  while (threads > 1 && tile_work() > kTaskWork &&
         job.products * tiles_per_product() < kTasksPerThread * threads) {
    if (rows.size > kLeastRows && (rows.size >= columns.size || columns.size <= kPanelColumns)) {
      rows = {job.rows, RoundUp(DivideRoundingUp(rows.size, 2), 4)};
    } else if (columns.size > kPanelColumns) {
      columns = {job.columns, RoundUp(DivideRoundingUp(columns.size, 2), kPanelColumns)};
    } else {
      break;
    }
  }

  // Several whole products may share a part, which spares tiny ones most of the cost of a call.
  const size_t shared = std::max<size_t>(1, static_cast<size_t>(kTaskWork / tile_work()));
  const bool whole = tiles_per_product() == 1;
  const Cuts products = {job.products, whole ? shared : 1};
  const Cuts tasks = {products.count * tiles_per_product(), whole ? 1 : shared};

  const Epilogue nothing;
  const bool segmented = depth.count > 1;
  // A multiplication takes about as long as reading a byte, and the operands must be read too.
  const uint64_t cost = uint64_t{job.output_size} * (job.depth + 4) +
                        uint64_t{4} * job.products * (job.rows + job.columns) * job.depth;
  ParallelFor(machine.pool, tasks.count, cost, [&](size_t task) {
    const Range tiles = tasks.Take(task);
    for (size_t tile = tiles.first; tile < tiles.first + tiles.size; ++tile) {
      size_t index = tile;
      const Range some_columns = columns.Take(index);
      const Range some_rows = rows.Take(index);
      const Range segment = depth.Take(index);
      float* const output =
          segmented ? machine.scratch + segment.first / depth.size * job.output_size : job.output;
      invoke(multiply, {products.Take(index), some_rows, some_columns, segment, output,
                        segmented ? nothing : job.epilogue});
    }
  });
  if (segmented) JoinSegments(job, machine.scratch, depth.count);
}

}  // namespace lanefold::matmul
