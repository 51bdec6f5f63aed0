// Tensors made of constants. Each is given as the bits of one element: of a float32, of an int32,
// or 0 or 1 for a bool.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/dtype.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

void FillConstant(DType dtype, int32_t bits, void* output, size_t count, ThreadPool* pool);

struct FillCommand {
  int32_t bits;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// The output is [indices, depth]. An index outside [0, depth) turns no element of its row on.
struct OneHotCommand {
  Input<int32_t> indices;
  int32_t on_bits;
  int32_t off_bits;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
