#include "src/kernels/move/strided_copy.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/kernels/move/block.h"

namespace lanefold {
namespace move {
namespace {

constexpr size_t kTaskBytes = 256 << 10;
// This takes the place of a loop's index where the nest has too few loops to fill a block.
constexpr size_t kNone = SIZE_MAX;

// Which loops of the nest make up a block, and the extents of a whole one.
struct Blocking {
  size_t planes = kNone;
  size_t rows = kNone;
  size_t columns = kNone;
  CopyBlock block;
};

size_t SourceDistance(const Loop<2>& loop) {
  return std::min(loop.strides[kFrom], 0 - loop.strides[kFrom]);
}

// The columns are the destination's innermost loop. If the source has another, it becomes the rows
// and the block is about square, so that both sides use the whole of each cache line they touch.
Blocking ChooseBlocking(const LoopNest<2>& loops, size_t cell) {
  Blocking blocking;
  const size_t depth = loops.size();
  bool crosses = false;
  if (depth > 0) blocking.columns = depth - 1;
  if (depth > 1) {
    blocking.rows = depth - 2;
    size_t nearest = SourceDistance(loops.back());
    for (size_t level = 0; level + 1 < depth; ++level) {
      const size_t distance = SourceDistance(loops[level]);
      if (distance == 0 || distance >= nearest) continue;
      nearest = distance;
      blocking.rows = level;
      crosses = true;
    }
  }
  if (depth > 2) blocking.planes = blocking.rows == depth - 2 ? depth - 3 : depth - 2;

  const auto take = [&](size_t level, size_t limit) -> Loop<2> {
    if (level == kNone) return {1, {}};
    return {std::min(loops[level].extent, limit), loops[level].strides};
  };
  const bool dense = take(blocking.columns, 1).strides == std::array{cell, cell};
  const size_t cells = (dense ? kTaskBytes : kBlockBytes) / cell;
  size_t side = 1;
  while (crosses && 4 * side * side <= cells) side *= 2;
  CopyBlock& block = blocking.block;
  block.cell = cell;
  block.columns = take(blocking.columns, cells / take(blocking.rows, side).extent);
  block.rows = take(blocking.rows, cells / block.columns.extent);
  block.planes = take(blocking.planes, cells / block.columns.extent / block.rows.extent);
  return blocking;
}

void CopyBlocks(const uint8_t* from, uint8_t* to, const LoopNest<2>& loops, size_t cell,
                ThreadPool* pool) {
  const Blocking blocking = ChooseBlocking(loops, cell);
  const CopyBlock& whole = blocking.block;
  const BlockCopier copy = ChooseCopier(whole);
  const size_t block_cells = whole.planes.extent * whole.rows.extent * whole.columns.extent;
  if (block_cells == loops.Steps()) return copy(from, to, whole);

  // The walk over the blocks. Beside the two addresses it counts the position along each of the
  // block's own loops, which tells where a block is cut short.
  const size_t levels[] = {blocking.planes, blocking.rows, blocking.columns};
  constexpr Loop<2> CopyBlock::* kParts[] = {&CopyBlock::planes, &CopyBlock::rows,
                                             &CopyBlock::columns};
  LoopNest<5> grid;
  for (size_t level = 0; level < loops.size(); ++level) {
    Loop<5> loop = {};
    size_t step = 1;
    for (size_t part = 0; part < 3; ++part) {
      if (levels[part] == level) loop.strides[2 + part] = step = (whole.*kParts[part]).extent;
    }
    loop.extent = DivideRoundingUp(loops[level].extent, step);
    for (const size_t side : {kFrom, kTo}) loop.strides[side] = loops[level].strides[side] * step;
    if (loop.extent > 1) grid.push_back(loop);
  }

  const size_t blocks = grid.Steps();
  const size_t per_task = kTaskBytes / (block_cells * cell);
  const uint64_t cost = uint64_t{2} * loops.Steps() * cell;
  ParallelFor(pool, DivideRoundingUp(blocks, per_task), cost, [&](size_t task) {
    Odometer<5> at(grid, task * per_task);
    CopyBlock block = whole;
    for (size_t left = std::min(per_task, blocks - task * per_task); left > 0; --left) {
      for (size_t part = 0; part < 3; ++part) {
        if (levels[part] == kNone) continue;
        (block.*kParts[part]).extent = std::min((whole.*kParts[part]).extent,
                                                loops[levels[part]].extent - at.offset(2 + part));
      }
      copy(Displace(from, at.offset(kFrom)), Displace(to, at.offset(kTo)), block);
      at.Advance();
    }
  });
}

}  // namespace
}  // namespace move

void CopyStrided(const void* from, void* to, const LoopNest<2>& loops, size_t element_size,
                 ThreadPool* pool) {
  LoopNest<2> in_bytes = loops;
  for (Loop<2>& loop : in_bytes) {
    for (size_t& stride : loop.strides) stride *= element_size;
  }
  // A run that is dense on both sides becomes the cell, unless it needs cutting into blocks.
  size_t cell = element_size;
  if (!loops.empty() && loops.back().strides == std::array<size_t, 2>{1, 1} &&
      loops.back().extent <= move::kBlockBytes / element_size) {
    cell *= loops.back().extent;
    in_bytes.pop_back();
  }
  move::CopyBlocks(static_cast<const uint8_t*>(from), static_cast<uint8_t*>(to), in_bytes, cell,
                   pool);
}

}  // namespace lanefold
