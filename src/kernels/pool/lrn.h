// Local response normalisation: x × (bias + alpha × the sum of nearby channels' squares)^-beta. The
// channels are the input's last axis. Nothing overflows or underflows on the way to a result.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

struct LrnParameters {
  size_t radius;  // The channels on either side that count as near.
  double bias;
  double alpha;
  float beta;
};

struct LrnCommand {
  Input<float> input;
  LrnParameters parameters;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

struct LrnGradientCommand {
  Input<float> input;
  Input<float> output_gradient;
  LrnParameters parameters;
  Output<float> input_gradient;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
