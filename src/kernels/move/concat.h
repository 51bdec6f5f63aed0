// Along any axis, a concatenation is matrices with the same number of rows, side by side. All the
// tensors of a command are of one type, and of their shapes only the sizes count.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

struct ConcatCommand {
  TensorList<Input<>> inputs;
  size_t rows;
  Output<> output;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

struct SplitCommand {
  Input<> input;
  size_t rows;
  TensorList<Output<>> outputs;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
