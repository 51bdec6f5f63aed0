// The kernels whose output is one strided view of their input. The output is of the input's type,
// and may have any shape of the right size.
#pragma once

#include "src/base/tensor.h"

namespace lanefold {

// Takes `sizes[axis]` positions along each axis, from `begin[axis]` on and `steps[axis]` apart.
struct SliceCommand {
  Input<> input;
  Shape begin;
  Ints steps;
  Shape sizes;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// Repeats the whole tensor `repeats[axis]` times along each axis.
struct TileCommand {
  Input<> input;
  Shape repeats;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
