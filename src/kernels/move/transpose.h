#pragma once

#include <cstddef>

#include "src/base/shape.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

// Copies a tensor of `shape` with its axes permuted. Elements are 1, 4 or 8 bytes each, and the two
// buffers do not overlap.
void Transpose(const void* input, const Shape& shape, const Permutation& permutation,
               size_t element_size, void* output, ThreadPool* pool);

// The output is of the input's type, and may have any shape of the same size.
struct TransposeCommand {
  Input<> input;
  Permutation permutation;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
