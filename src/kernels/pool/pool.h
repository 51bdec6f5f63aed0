// Pooling in up to three dimensions. Padding takes no part: a window that holds nothing else has
// the mean 0, and the maximum -∞, or 0 in int32.
//
// The input and the output have the channels last, and are both of rank 4 or both of rank 5. `taps`
// has a count for each spatial axis.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"
#include "src/base/window.h"

namespace lanefold {

enum class PoolOp : uint8_t { kMax, kMean };

// Pools float32 or int32. NaN spreads, and an integer mean is the exact one, truncated.
struct PoolCommand {
  PoolOp op;
  Input<> input;
  Shape taps;
  WindowFields window;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// Each output's gradient is shared among the inputs that it is the mean of.
struct MeanPoolGradientCommand {
  Input<float> output_gradient;
  Shape taps;
  WindowFields window;
  Output<float> input_gradient;

  bool Check() const;
  void Run(const Context& context) const;
};

// The sizes of a pooling op or of its gradient.
struct PoolShape {
  size_t batch;
  size_t channels;
  Window window;

  // Whether pooling `input` gives `output`. `Of` needs tensors for which it does.
  static bool Fits(const Tensor& input, const Shape& taps, const WindowFields& window,
                   const Tensor& output);
  static PoolShape Of(const Tensor& input, const Shape& taps, const WindowFields& window,
                      const Tensor& output);
};

}  // namespace lanefold
