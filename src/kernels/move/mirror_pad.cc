#include "src/kernels/move/mirror_pad.h"

#include <cstdint>

#include "src/kernels/move/strided_copy.h"

namespace lanefold {

bool MirrorPadCommand::Check() const {
  if (before.size() != input.rank() || output.rank() != input.rank()) return false;
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    const auto extent = static_cast<int64_t>(input.shape[axis]);
    const auto front = static_cast<int64_t>(before[axis]);
    const int64_t back = static_cast<int64_t>(output.shape[axis]) - extent - front;
    const int64_t widest = repeats_edge ? extent : extent - 1;
    if (back < 0 || back > widest || front > widest) return false;
  }
  return input.dtype == output.dtype;
}

// Copies the input into place, and then mirrors the output into its own margins, innermost axis
// first: so each margin is made of whole padded slices.
void MirrorPadCommand::Run(const Context& context) const {
  const size_t element_size = input.element_size();
  const Shape& shape = input.shape;
  const Shape from_strides = Strides(shape);
  const Shape strides = Strides(output.shape);
  auto* corner = static_cast<uint8_t*>(output.data());
  LoopNest<2> inside;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    corner += before[axis] * strides[axis] * element_size;
    inside.Append({shape[axis], {from_strides[axis], strides[axis]}});
  }
  CopyStrided(input.data(), corner, inside, element_size, context.pool);

  const size_t skipped = repeats_edge ? 0 : 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const size_t step = strides[axis] * element_size;
    const size_t begin = before[axis];
    const size_t end = begin + shape[axis];
    corner -= begin * step;
    // Fills `count` positions from `first` on, reading backwards from `source`.
    const auto mirror = [&](size_t source, size_t first, size_t count) {
      if (count == 0) return;
      LoopNest<2> loops;
      for (size_t outer = 0; outer < axis; ++outer) {
        loops.Append({shape[outer], {strides[outer], strides[outer]}});
      }
      loops.Append({count, {0 - strides[axis], strides[axis]}});
      loops.Append({strides[axis], {1, 1}});
      CopyStrided(corner + source * step, corner + first * step, loops, element_size, context.pool);
    };
    mirror(2 * begin + skipped - 1, 0, begin);
    mirror(end - 1 - skipped, end, output.shape[axis] - end);
  }
}

}  // namespace lanefold
