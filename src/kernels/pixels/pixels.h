// Converts between a canvas's pixels and tensors. A pixel is one int32, whose bytes in memory are
// red, green, blue and alpha.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Gives each of a pixel's first `channels` bytes an int32 of its own.
struct UnpackPixelsCommand {
  size_t channels;
  Input<int32_t> pixels;
  Output<int32_t> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// Makes a pixel of each `channels` values, where a single one is a grey. An int32 must be in
// [0, 255]. A float must be in [0, 1], and its exact product with 255 is rounded half up; NaN
// gives zero.
struct PackPixelsCommand {
  size_t channels;
  size_t alpha;  // For pixels of fewer than four channels.
  Input<> input;
  Output<int32_t> pixels;

  bool Check() const;
  Status Run(const Context& context) const;
};

}  // namespace lanefold
