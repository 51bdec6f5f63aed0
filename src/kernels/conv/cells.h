// Convolutions with few channels or short lines, where finding and padding each window would take
// longer than multiplying it.
//
// A cell is a box of outputs, through the batch too, whose windows have the same taps inside the
// input. One list of terms serves all of them, and leaves the padding out.
#pragma once

#include <cstddef>

#include "src/base/thread_pool.h"
#include "src/kernels/conv/conv.h"

namespace lanefold::conv {

// Returns about how many pixels a cell has.
size_t PixelsPerCell(const ConvShape& shape);

// Adds each output's products in order, in the chains of a strip, and so gives a strip's bits. It
// returns false and does nothing if a weight is not finite, since the padding would then count, or
// if the input is empty or the depth needs segments.
bool ConvolveByCells(const ConvShape& shape, const float* input, const float* filter,
                     const Epilogue& epilogue, float* output, ThreadPool* pool);

}  // namespace lanefold::conv
