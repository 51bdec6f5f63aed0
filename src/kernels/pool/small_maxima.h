// The maxima of small windows of any floats, with all the taps unrolled. That leaves room to spread
// NaN in the time that a loop over the taps would take.
#pragma once

#include <cstddef>

#include "src/kernels/pool/grid.h"

namespace lanefold::pooling {

// Each tap takes a register for its address.
inline constexpr size_t kMaxSmallWindow = 9;

// The grid's pieces have 16 lanes. The pointers are those of its run's first pixel.
void FindSmallMaxima(const Grid& grid, Taps taps, const float* input, float* output);

}  // namespace lanefold::pooling
