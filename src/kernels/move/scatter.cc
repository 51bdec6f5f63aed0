#include "src/kernels/move/scatter.h"

#include <algorithm>
#include <span>

#include "src/kernels/move/cell.h"
#include "src/kernels/move/gather.h"
#include "src/kernels/move/strided_copy.h"

namespace lanefold {
namespace {

template <class Cell>
void ScatterCells(const uint8_t* from, size_t step, std::span<const int32_t> rows, size_t bytes,
                  uint8_t* to) {
  LANEFOLD_NO_UNROLL
  for (const int32_t row : rows) {
    Cell::Copy(from, to + static_cast<size_t>(row) * bytes, bytes);
    from += step;
  }
}

}  // namespace

bool FlattenCoordinatesCommand::Check() const {
  return CheckedCount(extents) && coordinates.size == uint64_t{rows.size} * extents.size();
}

Status FlattenCoordinatesCommand::Run(const Context& /*context*/) const {
  const int32_t* const given = coordinates.data();
  const std::span positions(rows.data(), rows.size);
  const size_t rank = extents.size();
  std::ranges::fill(positions, 0);
  for (size_t axis = 0; axis < rank; ++axis) {
    const auto extent = static_cast<uint32_t>(extents[axis]);
    size_t at = axis;
    for (int32_t& row : positions) {
      const auto index = static_cast<uint32_t>(given[at]);
      if (index >= extent) {
        return {"the index value {} is not in [0, {}] on axis {}",
                {given[at], int64_t{extent} - 1, static_cast<int64_t>(axis)}};
      }
      row = static_cast<int32_t>(static_cast<uint32_t>(row) * extent + index);
      at += rank;
    }
  }
  return {};
}

bool ScatterCommand::Check() const {
  if (output.rank() != 2 || base.dtype != output.dtype || updates.dtype != output.dtype) {
    return false;
  }
  const size_t width = output.shape[1];
  return (base.size == 1 || base.size == output.size) &&
         (updates.size == width || updates.size == uint64_t{rows.size} * width);
}

Status ScatterCommand::Run(const Context& context) const {
  const size_t height = output.shape[0];
  const size_t width = output.shape[1];
  if (const auto outside = FindIndexOutside({rows.data(), rows.size}, height)) {
    return {"the index value {} is not in [0, {}]", {*outside, static_cast<int64_t>(height) - 1}};
  }
  if (output.size == 0) return {};
  LoopNest<2> whole;
  whole.Append({output.size, {base.size == 1 ? size_t{0} : size_t{1}, 1}});
  CopyStrided(base.data(), output.data(), whole, output.element_size(), context.pool);
  const size_t row_bytes = width * output.element_size();
  const auto scatter =
      move::ForCellSize(row_bytes, []<class Cell>(Cell) { return &ScatterCells<Cell>; });
  scatter(static_cast<const uint8_t*>(updates.data()), updates.size == width ? 0 : row_bytes,
          {rows.data(), rows.size}, row_bytes, static_cast<uint8_t*>(output.data()));
  return {};
}

}  // namespace lanefold
