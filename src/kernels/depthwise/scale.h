// The depthwise convolution whose filter has one tap, and so only scales its channels.
#pragma once

#include <span>

#include "src/kernels/depthwise/depthwise.h"

namespace lanefold::depthwise {

// Whether each output is just the input in its place, times its channel's weight.
bool OnlyScales(const DepthwiseShape& shape);

void Scale(std::span<const float> input, std::span<const float> filter,
           const SplitEpilogue& epilogue, float* output, ThreadPool* pool);

}  // namespace lanefold::depthwise
