#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Draws outcomes from each row of [rows, outcomes] into [rows, draws], all independently. A row
// that is no distribution is an error.
struct MultinomialCommand {
  bool are_logits;  // Or else they are probabilities, which need not add up to 1.
  double seed;      // All of its bits count.
  Input<float> chances;
  Output<int32_t> drawn;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  Status Run(const Context& context) const;
};

}  // namespace lanefold
