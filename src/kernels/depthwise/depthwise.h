// Depthwise convolution and its gradients, in float32. At most 256 products are added in a float32
// chain, and at most 64 such sums in float32.
// The rest is added in float64.
//
// Pictures are [batch, height, width, channels] and the filter is [taps, taps, channels,
// multiplier]. Output channel c × multiplier + q is made from input channel c.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"
#include "src/base/window.h"
#include "src/kernels/matmul/epilogue.h"

namespace lanefold {

// Padding is multiplied like any other input, and the shapes of the filter and the output fix the
// order of the sums. So the bits are those for an input that was padded with zeros beforehand.
struct DepthwiseCommand {
  Input<float> input;
  Input<float> filter;
  WindowFields window;
  EpilogueFields epilogue;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

struct DepthwiseInputGradientCommand {
  Input<float> output_gradient;
  Input<float> filter;
  WindowFields window;
  Output<float> input_gradient;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

struct DepthwiseFilterGradientCommand {
  Input<float> input;
  Input<float> output_gradient;
  WindowFields window;
  Output<float> filter_gradient;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

// The sizes of a convolution, whichever of its three tensors is being computed.
struct DepthwiseShape {
  size_t batch;
  size_t channels;
  size_t multiplier;
  WindowAxis height;
  WindowAxis width;

  // Whether the tensors are those of one convolution. `Of` needs tensors that are.
  static bool Fits(const Tensor& input, const Tensor& filter, const WindowFields& window,
                   const Tensor& output);
  static DepthwiseShape Of(const Tensor& input, const Tensor& filter, const WindowFields& window,
                           const Tensor& output);

  size_t output_channels() const { return channels * multiplier; }
  size_t taps() const { return height.taps * width.taps; }
};

}  // namespace lanefold
