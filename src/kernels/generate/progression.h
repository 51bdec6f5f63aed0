// The arithmetic progressions behind `range` and `linspace`.
#pragma once

#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Term i is (first + i × step) / divisor, in float64, so that no error builds up.
struct ProgressionCommand {
  double first;
  double step;
  double divisor;
  Output<float> output;

  static bool Check() { return true; }
  void Run(const Context& context) const;
};

// Term i is first + i × step, and wraps.
struct IntegerProgressionCommand {
  int32_t first;
  int32_t step;
  Output<int32_t> output;

  static bool Check() { return true; }
  void Run(const Context& context) const;
};

}  // namespace lanefold
