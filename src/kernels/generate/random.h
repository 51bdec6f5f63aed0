#pragma once

#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// What `first` and `second` mean to each is given beside it.
enum class Distribution : uint8_t {
  kUniform,  // From `first` up to, but not including, `second`.
  kNormal,   // Of mean `first` and standard deviation `second`.
  kDropout,  // Zero with probability `first`, and otherwise `second`.
};

// Fills `output` with independent draws, each of which follows from the seed and its place alone.
// The seed is a tensor so that a recorded command can be given a new one.
struct RandomCommand {
  Distribution distribution;
  float first;
  float second;
  Input<int32_t> seed;
  Output<float> output;

  bool Check() const { return seed.size == 2; }
  void Run(const Context& context) const;
};

}  // namespace lanefold
