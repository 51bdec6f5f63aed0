#pragma once

#include "src/base/tensor.h"

namespace lanefold {

// Converts between two different types, as JavaScript's typed arrays do: a float becomes an int32
// by truncating and wrapping, and zero if it is not finite. Whatever is not zero becomes true, and
// true becomes 1. The shapes only have to be of one size.
struct CastCommand {
  Input<> input;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
