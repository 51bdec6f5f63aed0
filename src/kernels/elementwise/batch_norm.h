#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// (x - mean) × scale / √(variance + epsilon) + offset. The other inputs broadcast to the shape of
// `x`. A missing scale stands for 1, and a missing offset for 0.
struct BatchNormCommand {
  Input<float> x;
  Input<float> mean;
  Input<float> variance;
  Optional<Input<float>> scale;
  Optional<Input<float>> offset;
  double epsilon;
  Output<float> output;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
