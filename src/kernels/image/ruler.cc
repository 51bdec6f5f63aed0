#include "src/kernels/image/ruler.h"

#include "src/base/inner_loop.h"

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

void Ruler::FindTaps(Range samples, size_t spacing, Tap* taps) const {
  const TapFinder find_taps(interpolation, rounds_down, spacing);
  const F64x2 steps = Splat(step);
  const F64x2 origins = Splat(origin);
  const F64x2 last = Splat(last_pixel);
  const F64x2 two = Pinned(2.0);
  F64x2 next = Splat(static_cast<double>(samples.first) + shift) + F64x2{wasm_f64x2_make(0, 1)};
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < samples.size; i += 2, next = next + two) {
    // With the arguments in this order, Max turns a NaN position into 0.
    find_taps(Min(last, Max(F64x2{}, next * steps + origins)), Opaque(taps + i));
  }
}

}  // namespace lanefold::image
