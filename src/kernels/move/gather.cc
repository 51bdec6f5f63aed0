#include "src/kernels/move/gather.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/kernels/move/cell.h"

namespace lanefold {
namespace {

constexpr size_t kTaskBytes = 64 << 10;

// Writes the output's slices [first, first + count).
template <class Cell>
void GatherSlices(const uint8_t* input, const int32_t* indices, const GatherLayout layout,
                  size_t first, size_t count, uint8_t* output) {
  const size_t bytes = layout.slice_bytes;
  const size_t first_row = first / layout.picks;
  size_t pick = first % layout.picks;
  size_t row = first_row % layout.rows;
  input += first_row * layout.extent * bytes;
  indices += first_row / layout.rows * layout.picks;
  output += first * bytes;
  while (count > 0) {
    const size_t run = std::min(count, layout.picks - pick);
#pragma GCC unroll 1
    for (const int32_t index : std::span(indices + pick, run)) {
      Cell::Copy(input + static_cast<size_t>(index) * bytes, output, bytes);
      output += bytes;
    }
    count -= run;
    pick = 0;
    input += layout.extent * bytes;
    if (++row < layout.rows) continue;
    row = 0;
    indices += layout.picks;
  }
}

}  // namespace

std::optional<int32_t> FindIndexOutside(std::span<const int32_t> indices, size_t extent) {
  // Unsigned, a negative index is a huge one. With no early exit, this loop vectorises.
  uint32_t highest = 0;
  for (const int32_t index : indices) highest = std::max(highest, static_cast<uint32_t>(index));
  if (highest < extent) return std::nullopt;
  for (const int32_t index : indices) {
    if (static_cast<uint32_t>(index) >= extent) return index;
  }
  return std::nullopt;
}

void Gather(const void* input, const int32_t* indices, const GatherLayout& layout, void* output,
            ThreadPool* pool) {
  const auto gather =
      move::ForCellSize(layout.slice_bytes, []<class Cell>(Cell) { return &GatherSlices<Cell>; });
  const size_t slices = layout.batches * layout.rows * layout.picks;
  const size_t per_task = DivideRoundingUp(kTaskBytes, layout.slice_bytes);
  const uint64_t cost = uint64_t{2} * slices * layout.slice_bytes;
  ParallelFor(pool, DivideRoundingUp(slices, per_task), cost, [&](size_t task) {
    const size_t first = task * per_task;
    gather(static_cast<const uint8_t*>(input), indices, layout, first,
           std::min(per_task, slices - first), static_cast<uint8_t*>(output));
  });
}

bool GatherCommand::Check() const {
  if (input.rank() != 4 || indices.rank() != 2) return false;
  const Shape& from = input.shape;
  return indices.shape[0] == from[0] && input.dtype == output.dtype &&
         CheckedCount({from[0], from[1], indices.shape[1], from[3]}) == output.size;
}

Status GatherCommand::Run(const Context& context) const {
  const Shape& from = input.shape;
  if (const auto outside = FindIndexOutside({indices.data(), indices.size}, from[2])) {
    return {"the index value {} is not in [0, {}]", {*outside, static_cast<int64_t>(from[2]) - 1}};
  }
  if (output.size == 0) return {};
  const GatherLayout layout = {from[0], from[1], from[2], indices.shape[1],
                               from[3] * input.element_size()};
  Gather(input.data(), indices.data(), layout, output.data(), context.pool);
  return {};
}

}  // namespace lanefold
