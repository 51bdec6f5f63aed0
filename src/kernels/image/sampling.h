// What the image kernels share: where a sample lies among the pixels, and how two pixels are mixed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "src/base/simd.h"
#include "src/base/tensor.h"

namespace lanefold {

// The extents of a batch of images, whose channels are innermost.
struct ImageShape {
  size_t batch;
  size_t height;
  size_t width;
  size_t channels;

  static ImageShape Of(const Tensor& images) {
    return {images.shape[0], images.shape[1], images.shape[2], images.shape[3]};
  }

  size_t RowSize() const { return width * channels; }
  size_t ImageSize() const { return height * RowSize(); }
};

enum class Interpolation : uint8_t { kNearest, kBilinear };

// The two shapes have the same channels.
struct ResizeProblem {
  ImageShape input;
  ImageShape output;
  Interpolation interpolation;
};

namespace image {

// Whether both tensors are images with the same channels, and the input has pixels to read.
inline bool CanSample(const Tensor& input, const Tensor& output) {
  return input.rank() == 4 && output.rank() == 4 && input.shape[3] == output.shape[3] &&
         (input.size > 0 || output.size == 0);
}

// The same, where each image of the output is made from the input's image of that number.
inline bool CanSampleEach(const Tensor& input, const Tensor& output) {
  return CanSample(input, output) && input.shape[0] == output.shape[0];
}

// A position this near a pixel is on it: the rest is the rounding of float64.
inline constexpr double kSlack = 0x1p-32;

inline double Floor(double x) { return wasm_f64x2_extract_lane(wasm_f64x2_floor(Splat(x).raw), 0); }

// The two pixels around a position on one axis, and the share of the second, in (0, 1). On a pixel
// both are that one, so that no value is ever multiplied by zero: it may be infinite.
struct Tap {
  int32_t low;
  int32_t high;
  float weight;
};

// `position` is within the range of int32.
inline Tap TapAt(double position, Interpolation interpolation) {
  const bool is_nearest = interpolation == Interpolation::kNearest;
  const double floor = Floor(position + (is_nearest ? 0.5 : kSlack));
  const auto low = static_cast<int32_t>(floor);
  const double fraction = position - floor;
  if (is_nearest || fraction <= kSlack) return {low, low, 0.5f};
  return {low, low + 1, std::min(static_cast<float>(fraction), 1 - 0x1p-24f)};
}

// Equal values give that value exactly. The result is not finite if `a - b` is not.
LANEFOLD_INLINE F32x4 HastyMix(F32x4 a, F32x4 b, F32x4 weight) { return a - (a - b) * weight; }

// The same bits wherever those are finite, and right for infinities and the largest floats too.
LANEFOLD_INLINE F32x4 Mix(F32x4 a, F32x4 b, F32x4 weight) {
  const F32x4 hasty = HastyMix(a, b, weight);
  const F32x4 is_finite = Abs(hasty) <= Splat(std::numeric_limits<float>::max());
  return Select(is_finite, hasty, a * (Splat(1.0f) - weight) + b * weight);
}

}  // namespace image
}  // namespace lanefold
