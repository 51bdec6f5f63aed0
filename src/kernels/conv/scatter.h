// The input's gradient as its definition has it: each pixel of the output's gradient, times the
// filter, is added to its window. That takes no more products than the convolution did, whereas
// gathering is mostly padding where the windows are large and few. It also fills its vectors with
// taps where the input has few channels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "src/base/tensor.h"
#include "src/kernels/conv/conv.h"

namespace lanefold::conv {

// Returns about how many nanoseconds one image takes, to weigh against another method. It is
// infinite for a shape that the functions below do not take. The input must not be empty.
float ScatterTime(const ConvShape& shape);

// Gathering multiplies zeros from beyond the output's gradient, which a weight that is not finite
// would turn into NaN. Such a filter is scattered however long that takes.
bool MustScatter(const ConvShape& shape, std::span<const float> filter);

uint64_t ScatterScratchBytes(const ConvShape& shape);

void ScatterGradient(const ConvShape& shape, const float* output_gradient, const float* filter,
                     float* input_gradient, const Context& context);

}  // namespace lanefold::conv
