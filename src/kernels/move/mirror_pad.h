#pragma once

#include "src/base/tensor.h"

namespace lanefold {

// Pads the input with its own mirror image. `before` has the margin in front of each axis, and the
// output's shape gives those behind. No margin is wider than what there is to mirror.
struct MirrorPadCommand {
  Input<> input;
  Shape before;
  bool repeats_edge;  // Whether a b c becomes b a | a b c, and not c b | a b c.
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
