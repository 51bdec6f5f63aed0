#pragma once

#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// The product of int32 matrices, which wraps. The tensors are as those of MatMulCommand.
struct IntegerMatMulCommand {
  Input<int32_t> a;
  Input<int32_t> b;
  bool transpose_a;
  Output<int32_t> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
