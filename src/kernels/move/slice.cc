#include "src/kernels/move/slice.h"

#include <cstdint>

#include "src/kernels/move/strided_copy.h"

namespace lanefold {

bool SliceCommand::Check() const {
  const size_t rank = input.rank();
  if (begin.size() != rank || steps.size() != rank || sizes.size() != rank) return false;
  for (size_t axis = 0; axis < rank; ++axis) {
    const auto first = static_cast<int64_t>(begin[axis]);
    const int64_t last = first + (static_cast<int64_t>(sizes[axis]) - 1) * steps[axis];
    const auto extent = static_cast<int64_t>(input.shape[axis]);
    if (first >= extent || last < 0 || last >= extent) return false;
  }
  return input.dtype == output.dtype && CheckedCount(sizes) == output.size;
}

void SliceCommand::Run(const Context& context) const {
  const Shape& shape = input.shape;
  const size_t element_size = input.element_size();
  const Shape from_strides = Strides(shape);
  const Shape to_strides = Strides(sizes);
  LoopNest<2> loops;
  size_t first = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    first += begin[axis] * from_strides[axis];
    // A negative step wraps around, which CopyStrided allows.
    const auto step = static_cast<size_t>(steps[axis]);
    loops.Append({sizes[axis], {step * from_strides[axis], to_strides[axis]}});
  }
  CopyStrided(static_cast<const uint8_t*>(input.data()) + first * element_size, output.data(),
              loops, element_size, context.pool);
}

bool TileCommand::Check() const {
  return repeats.size() == input.rank() && input.dtype == output.dtype &&
         HoldsProduct(output, input.shape, repeats);
}

void TileCommand::Run(const Context& context) const {
  const Shape& shape = input.shape;
  const Shape from_strides = Strides(shape);
  size_t to_stride = output.size;
  LoopNest<2> loops;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    to_stride /= repeats[axis];
    loops.Append({repeats[axis], {0, to_stride}});
    to_stride /= shape[axis];
    loops.Append({shape[axis], {from_strides[axis], to_stride}});
  }
  CopyStrided(input.data(), output.data(), loops, input.element_size(), context.pool);
}

}  // namespace lanefold
