// Convolutions over up to three spatial axes, and their gradients, as products on the matmul core.
// They share its error bound. Each output's order of additions depends on the shapes of the filter
// and the output, and on strides and dilations; padding is zeros that are multiplied like any
// input.
//
// The input is [batch, extents…, in_channels], the filter [taps…, in_channels, out_channels] and
// the output [batch, outputs…, out_channels]. All three are of rank 4, or all of rank 5.
//
// A `tile_side` of 2 or 4 asks for Winograd's method instead, which has a bound of its own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"
#include "src/base/window.h"
#include "src/kernels/matmul/epilogue.h"

namespace lanefold {

struct ConvCommand {
  Input<float> input;
  Input<float> filter;
  // The filter, from PackWeightsCommand, or for larger tiles from TransformFilterCommand.
  Optional<Input<float>> packed;
  WindowFields window;
  EpilogueFields epilogue;
  Output<float> output;
  size_t tile_side = 1;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

// This is also known as the transposed convolution.
struct ConvInputGradientCommand {
  Input<float> output_gradient;
  Input<float> filter;
  WindowFields window;
  Output<float> input_gradient;
  size_t tile_side = 1;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

struct ConvFilterGradientCommand {
  Input<float> input;
  Input<float> output_gradient;
  WindowFields window;
  Output<float> filter_gradient;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

// Drops the innermost axes that have one position and one tap, as those of a sequence do. The loops
// run along the width, which is then an axis that has a length.
Window WithoutIdleAxes(Window window);

// The sizes of a convolution, whichever of its three tensors is being computed.
struct ConvShape {
  size_t batch;
  Window window;
  size_t in_channels;
  size_t out_channels;
  size_t groups = 1;  // Or `in_channels`, for a depthwise gradient. Only scatter.h reads it.

  // Whether the tensors are those of one convolution. `Of` needs tensors that are.
  static bool Fits(const Tensor& input, const Tensor& filter, const WindowFields& window,
                   const Tensor& output);
  static ConvShape Of(const Tensor& input, const Tensor& filter, const WindowFields& window,
                      const Tensor& output);

  // The most products that an element of each result adds up, for matmul::ScratchBytes.
  size_t OutputDepth() const { return window.taps() * in_channels; }
  size_t InputGradientDepth() const;
  size_t FilterGradientDepth() const { return batch * window.output_pixels(); }
};

}  // namespace lanefold
