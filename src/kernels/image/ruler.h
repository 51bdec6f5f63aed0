// Evenly spaced samples along one axis of an image.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/base/arithmetic.h"
#include "src/kernels/image/sampling.h"

namespace lanefold {

// What a resize keeps in place: the first pixel, the first and the last, or the image's edges.
enum class Alignment : uint8_t { kFirstPixel, kCorners, kHalfPixel };

namespace image {

// Sample i lies at (i + shift) × step + origin. That is TF.js's own arithmetic, which decides the
// nearest pixel where two are equally near.
struct Ruler {
  Interpolation interpolation;
  double last_pixel;
  double shift;
  double step;
  double origin;
  bool rounds_down;  // The nearest pixel is the one that the position lies in.

  static Ruler ForResize(size_t pixels, size_t samples, Interpolation interpolation,
                         Alignment alignment);
  // From `first` to `last`, on a scale that has the first pixel at 0 and the last at 1.
  static Ruler ForCrop(size_t pixels, size_t samples, Interpolation interpolation, double first,
                       double last) {
    const auto last_pixel = static_cast<double>(pixels - 1);
    return {
        .interpolation = interpolation,
        .last_pixel = last_pixel,
        .shift = 0,
        .step = samples > 1 ? (last - first) * last_pixel / static_cast<double>(samples - 1) : 0,
        .origin = (samples > 1 ? first : 0.5 * (first + last)) * last_pixel,
        .rounds_down = false,
    };
  }

  bool IsInside(size_t sample) const {
    const double position = Position(sample);
    return position >= -kSlack && position <= last_pixel + kSlack;
  }

  // Where a Sampler is to read a sample: inside the image, or else where there is only its fill.
  double Spot(size_t sample) const {
    return IsInside(sample) ? std::clamp(Position(sample), 0.0, last_pixel) : -1;
  }

  // Writes the samples' taps, which count `spacing` for each pixel, and one more if their number is
  // odd. A sample outside the image takes the pixel at the edge.
  void FindTaps(Range samples, size_t spacing, Tap* taps) const;

 private:
  double Position(size_t sample) const {
    return (static_cast<double>(sample) + shift) * step + origin;
  }
};

}  // namespace image
}  // namespace lanefold
