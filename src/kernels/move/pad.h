// Padding, and the two kernels that move space into the batch and back for a dilated convolution.
// Each list has one number for each axis, and the output is of the input's type.
#pragma once

#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Puts `before` elements in front of the input along each axis. The output's shape says how many
// go behind it.
struct PadCommand {
  Input<> input;
  Shape before;
  int32_t padding_bits;  // Its low bytes are the element to pad with.
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// Pads the input with zeros, and cuts it into `grid` blocks of the shape `block`. A phase is a
// position within a block: taking it from every block gives a tensor of the shape `grid`. The
// output is those tensors, one after another, and may have any shape of the right size.
struct SpaceToBatchCommand {
  Input<> input;
  Shape before;
  Shape block;
  Shape grid;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// The inverse, which drops the padding. Here the output's shape counts, and the input's does not.
struct BatchToSpaceCommand {
  Input<> input;
  Shape before;
  Shape block;
  Shape grid;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
