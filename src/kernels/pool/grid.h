// How the float32 loops of pooling see a run.
#pragma once

#include <cstddef>
#include <span>

namespace lanefold::pooling {

// The bytes from a window's first tap to each of its taps.
using Taps = std::span<const size_t>;

// Evenly spaced pieces of a run.
struct Line {
  size_t count;
  size_t stride;
  size_t output_stride;
};

// Pieces of `lanes` channels each, from `channel` on.
struct Grid {
  size_t channel;
  size_t lanes;
  Line outer;
  Line inner;
  // How far the inner line's last step begins before its place, so as to end with the channels.
  size_t excess = 0;
};

}  // namespace lanefold::pooling
