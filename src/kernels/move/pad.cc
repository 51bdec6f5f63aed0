#include "src/kernels/move/pad.h"

#include <algorithm>
#include <cstdint>

#include "src/base/arithmetic.h"
#include "src/kernels/move/strided_copy.h"

namespace lanefold {
namespace {

// A larger output leaves the cache between passes, and a shorter stripe ends before a prefetcher
// has followed it.
constexpr size_t kCachedElements = 1 << 19;
constexpr size_t kLongStripe = 4096;

// A tensor of the shape `space`, padded and cut into blocks as SpaceToBatchCommand says.
struct BlockGrid {
  const Shape& space;
  const Shape& before;
  const Shape& block;
  const Shape& grid;
};

// The part of one phase that is not padding: a box in the grid, and a strided view of the tensor.
struct Box {
  Shape begin;
  Shape sizes;
  size_t space_offset = 0;
  size_t grid_offset = 0;
  LoopNest<2> loops;  // Valid unless the box is empty.
};

enum class Direction : uint8_t { kToBatch, kToSpace };

Box FindBox(const BlockGrid& layout, size_t phase, Direction direction) {
  const Shape space_strides = Strides(layout.space);
  const Shape grid_strides = Strides(layout.grid);
  const Shape phase_strides = Strides(layout.block);
  Box box;
  for (size_t axis = 0; axis < layout.space.size(); ++axis) {
    const size_t block = layout.block[axis];
    const size_t within = phase / phase_strides[axis] % block;
    const auto blocks_below = [&](size_t position) {
      return DivideRoundingUp(position - std::min(position, within), block);
    };
    const size_t begin = blocks_below(layout.before[axis]);
    const size_t size = blocks_below(layout.before[axis] + layout.space[axis]) - begin;
    box.begin.push_back(begin);
    box.sizes.push_back(size);
    box.space_offset += (begin * block + within - layout.before[axis]) * space_strides[axis];
    box.grid_offset += begin * grid_strides[axis];

    Loop<2> loop = {size, {block * space_strides[axis], grid_strides[axis]}};
    if (direction == Direction::kToSpace) std::swap(loop.strides[0], loop.strides[1]);
    box.loops.Append(loop);
  }
  return box;
}

// Fills what lies outside the box: along each axis, the two slabs that earlier axes have left.
void FillMargins(const Shape& grid, const Box& box, const void* padding, size_t element_size,
                 uint8_t* output, ThreadPool* pool) {
  const Shape strides = Strides(grid);
  LoopNest<2> inside;
  // Beyond the cache, one sweep over everything is faster than several that each skip much.
  const size_t size = Count(grid);
  const bool is_striped = box.loops.size() > 1 && box.loops.back().extent < kLongStripe;
  if (is_striped && size > kCachedElements && Count(box.sizes) < size - size / 4) {
    inside.Append({size, {0, 1}});
    return CopyStrided(padding, output, inside, element_size, pool);
  }
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    const size_t stride = strides[axis];
    const size_t begin = box.begin[axis];
    const size_t end = begin + box.sizes[axis];
    const auto fill = [&](size_t first, size_t last) {
      if (first == last) return;
      LoopNest<2> slab = inside;
      slab.Append({(last - first) * stride, {0, 1}});
      CopyStrided(padding, output + first * stride * element_size, slab, element_size, pool);
    };
    fill(0, begin);
    fill(end, grid[axis]);
    if (begin == end) return;
    inside.Append({end - begin, {0, stride}});
    output += begin * stride * element_size;
  }
}

void WritePhases(const Input<>& input, const BlockGrid& layout, int32_t padding_bits,
                 const Output<>& output, ThreadPool* pool) {
  const size_t element_size = input.element_size();
  const auto* from = static_cast<const uint8_t*>(input.data());
  auto* to = static_cast<uint8_t*>(output.data());
  const size_t phase_bytes = Count(layout.grid) * element_size;
  for (size_t phase = 0; phase < Count(layout.block); ++phase, to += phase_bytes) {
    const Box box = FindBox(layout, phase, Direction::kToBatch);
    FillMargins(layout.grid, box, &padding_bits, element_size, to, pool);
    if (Count(box.sizes) == 0) continue;
    CopyStrided(from + box.space_offset * element_size, to + box.grid_offset * element_size,
                box.loops, element_size, pool);
  }
}

bool FitsGrid(const Tensor& space, const Shape& before, const Shape& block, const Shape& grid,
              const Tensor& phases) {
  const size_t rank = space.rank();
  if (before.size() != rank || block.size() != rank || grid.size() != rank) return false;
  for (size_t axis = 0; axis < rank; ++axis) {
    const uint64_t padded = uint64_t{block[axis]} * grid[axis];
    if (uint64_t{before[axis]} + space.shape[axis] > padded) return false;
  }
  return space.dtype == phases.dtype && HoldsProduct(phases, block, grid);
}

}  // namespace

bool PadCommand::Check() const {
  if (before.size() != input.rank() || output.rank() != input.rank()) return false;
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (uint64_t{before[axis]} + input.shape[axis] > output.shape[axis]) return false;
  }
  return input.dtype == output.dtype;
}

// With blocks of one element there is a single phase, which is the padded tensor.
void PadCommand::Run(const Context& context) const {
  Shape block;
  for (size_t axis = 0; axis < input.rank(); ++axis) block.push_back(1);
  WritePhases(input, {input.shape, before, block, output.shape}, padding_bits, output,
              context.pool);
}

bool SpaceToBatchCommand::Check() const { return FitsGrid(input, before, block, grid, output); }

void SpaceToBatchCommand::Run(const Context& context) const {
  WritePhases(input, {input.shape, before, block, grid}, 0, output, context.pool);
}

bool BatchToSpaceCommand::Check() const { return FitsGrid(output, before, block, grid, input); }

void BatchToSpaceCommand::Run(const Context& context) const {
  const BlockGrid layout = {output.shape, before, block, grid};
  const size_t element_size = input.element_size();
  const auto* from = static_cast<const uint8_t*>(input.data());
  auto* to = static_cast<uint8_t*>(output.data());
  const size_t phase_bytes = Count(layout.grid) * element_size;
  for (size_t phase = 0; phase < Count(layout.block); ++phase, from += phase_bytes) {
    const Box box = FindBox(layout, phase, Direction::kToSpace);
    if (Count(box.sizes) == 0) continue;
    CopyStrided(from + box.grid_offset * element_size, to + box.space_offset * element_size,
                box.loops, element_size, context.pool);
  }
}

}  // namespace lanefold
