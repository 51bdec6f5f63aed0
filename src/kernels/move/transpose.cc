#include "src/kernels/move/transpose.h"

#include "src/kernels/move/strided_copy.h"

namespace lanefold {

void Transpose(const void* input, const Shape& shape, const Permutation& permutation,
               size_t element_size, void* output, ThreadPool* pool) {
  size_t stride = Count(shape);
  if (stride == 0) return;
  const Shape strides = Strides(shape);
  LoopNest<2> loops;
  for (const size_t axis : permutation) {
    stride /= shape[axis];
    loops.Append({shape[axis], {strides[axis], stride}});
  }
  CopyStrided(input, output, loops, element_size, pool);
}

bool TransposeCommand::Check() const {
  AxisSet seen;
  for (const size_t axis : permutation) {
    if (axis >= input.rank() || seen.Has(axis)) return false;
    seen.Add(axis);
  }
  return permutation.size() == input.rank() && input.dtype == output.dtype &&
         input.size == output.size;
}

void TransposeCommand::Run(const Context& context) const {
  Transpose(input.data(), input.shape, permutation, input.element_size(), output.data(),
            context.pool);
}

}  // namespace lanefold
