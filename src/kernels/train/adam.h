#pragma once

#include "src/base/tensor.h"

namespace lanefold {

// One step of Adam, by the operations of TF.js's AdamOptimizer in their order, and so with their
// bits. Every number is a tensor of one element, so that a recorded command can be given others.
struct AdamCommand {
  // A running mean keeps `beta` of itself, takes `share` of the news, and is divided by
  // `correction` when it is used.
  struct Moment {
    Input<float> beta;
    Input<float> share;
    Input<float> correction;
    Input<float> before;
    Output<float> after;
  };

  Input<float> gradient;
  Moment first;
  Moment second;
  Input<float> epsilon;
  Input<float> rate;  // Minus the learning rate.
  Input<float> weights;
  Output<float> new_weights;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
