// Non-max suppression: takes the box of the highest score, drops those that overlap it, and
// repeats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Overlap is intersection over union, as a float32, and 0 for a box of no area.
struct Suppression {
  float iou_threshold;    // A box is dropped if it overlaps a chosen one by more than this.
  float score_threshold;  // And if its score is not above this.
  float sigma;  // If positive, each lesser overlap scales a score by exp(-overlap² / (2 sigma)).
};

// Chooses at most as many boxes as `indices` has room for, the best first, and fills the rest with
// zeros. Of equal scores, the lower index wins.
struct SuppressCommand {
  Suppression rule;
  Input<float> boxes;  // Two opposite corners for each, as y, x, y, x.
  Input<float> scores;
  Output<int32_t> indices;
  Output<float> chosen_scores;
  Output<int32_t> count;  // One number: how many boxes were chosen.

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
