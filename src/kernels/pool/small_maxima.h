// The maxima of small windows of float32, with all the taps unrolled. A loop over so few would cost
// half as much again as reading them.
#pragma once

#include <cstddef>
#include <span>

#include "src/kernels/pool/walk.h"

namespace lanefold::pooling {

// Each tap takes a register for its address.
inline constexpr size_t kMaxSmallWindow = 9;
inline constexpr size_t kSmallWindowStep = 16;

// The run has at least a step of channels. `taps` has the bytes from a window's first tap to each
// of its taps.
void FindSmallMaxima(const Run& run, std::span<const size_t> taps, const float* input,
                     float* output);

}  // namespace lanefold::pooling
