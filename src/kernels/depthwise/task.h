// One thread's share of a depthwise convolution, or of the gradient of its input.
#pragma once

#include "src/kernels/depthwise/packing.h"
#include "src/kernels/matmul/epilogue.h"

namespace lanefold::depthwise {

inline constexpr size_t kTaskChannels = 1024;

struct Job {
  Tiling tiling;
  size_t batch;
  Grid source;
  Grid filter;
  float* output;
  size_t output_height;
  size_t output_width;
  size_t output_channels;
  // In the convolution, `repeat` is the multiplier: that many output channels read each source
  // channel. In the gradient, `terms` is: that many source channels add to each output channel. The
  // other of the two is 1.
  size_t repeat;
  size_t terms;
  SplitEpilogue epilogue;
  const Loops& loops;
  // Whether the operands are read in place, not packed. That needs one term, and a `repeat` of at
  // most kTaskChannels, or of at most kBlock if the filter is taken in pieces.
  bool in_place = false;
  // Whether each task first brings its part of the source into cache.
  bool reads_ahead = false;

  size_t source_size() const { return batch * source.size(); }
};

// Computes one tile of the output in some pictures, for at most kTaskChannels channels. In place,
// those must be all that some channels of the source make.
void RunTask(const Job& job, const Strand& rows, const Strand& columns, Range channels,
             Range pictures);

}  // namespace lanefold::depthwise
