#include "src/kernels/image/ruler.h"

#include <algorithm>

namespace lanefold::image {

Ruler Ruler::ForResize(size_t pixels, size_t samples, Interpolation interpolation,
                       Alignment alignment) {
  const size_t ends = alignment == Alignment::kCorners && samples > 1 ? 1 : 0;
  const double shift = alignment == Alignment::kHalfPixel ? 0.5 : 0;
  const bool is_nearest = interpolation == Interpolation::kNearest;
  return {
      .interpolation = interpolation,
      .last_pixel = static_cast<double>(pixels - 1),
      .shift = shift,
      .step = static_cast<double>(pixels - ends) / static_cast<double>(samples - ends),
      .origin = is_nearest ? 0 : -shift,
      .rounds_down = is_nearest && alignment != Alignment::kCorners,
  };
}

Ruler Ruler::ForCrop(size_t pixels, size_t samples, Interpolation interpolation, double first,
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

Tap Ruler::TapOf(size_t sample) const {
  // With the arguments in this order, std::max turns a NaN position into 0.
  const double position = std::min(last_pixel, std::max(0.0, Position(sample)));
  return TapAt(rounds_down ? Floor(position) : position, interpolation);
}

}  // namespace lanefold::image
