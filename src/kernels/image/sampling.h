// What the image kernels share: where a sample lies among the pixels, and how two pixels are mixed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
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

// Finds the taps of two positions at once. It holds its constants, for use in a loop.
class TapFinder {
 public:
  // With `rounds_down`, the nearest pixel is the one that a position lies in. A tap counts
  // `spacing` for each pixel.
  explicit TapFinder(Interpolation interpolation, bool rounds_down = false, size_t spacing = 1)
      : bias_(Splat(interpolation == Interpolation::kBilinear ? kSlack
                    : rounds_down                             ? 0
                                                              : 0.5)),
        least_fraction_(Splat(interpolation == Interpolation::kBilinear ? kSlack : 1)),
        spacing_(Splat(static_cast<int32_t>(spacing))) {}

  // Writes the taps of two positions, which are within the range of int32.
  LANEFOLD_INLINE void operator()(F64x2 positions, Tap* taps) const {
    const F64x2 floor = {wasm_f64x2_floor((positions + bias_).raw)};
    const F64x2 fraction = positions - floor;
    const v128_t whole = (floor + to_low_word_).raw;
    const I32x4 pixels = I32x4{wasm_i32x4_shuffle(whole, whole, 0, 0, 2, 2)} * spacing_ +
                         (BitCast<I32x4>(fraction > least_fraction_) & high_spacing_);
    const F32x4 weights = Min(most_, Max(least_, {wasm_f32x4_demote_f64x2_zero(fraction.raw)}));
    const int64_t pairs[] = {wasm_i64x2_extract_lane(pixels.raw, 0),
                             wasm_i64x2_extract_lane(pixels.raw, 1)};
    for (size_t i = 0; i < 2; ++i) std::memcpy(taps + i, pairs + i, sizeof pairs[i]);
    taps[0].weight = wasm_f32x4_extract_lane(weights.raw, 0);
    taps[1].weight = wasm_f32x4_extract_lane(weights.raw, 1);
  }

 private:
  F64x2 bias_;
  F64x2 least_fraction_;
  I32x4 spacing_;
  I32x4 high_spacing_ = spacing_ & I32x4{wasm_i32x4_make(0, -1, 0, -1)};
  F64x2 to_low_word_ = Pinned(0x1.8p52);  // Adding it leaves an integer in the low 32 bits.
  F32x4 least_ = Pinned(static_cast<float>(kSlack));
  F32x4 most_ = Pinned(1 - 0x1p-24f);
};

// Equal values give that value exactly. The result is not finite if `a - b` is not.
LANEFOLD_INLINE F32x4 HastyMix(F32x4 a, F32x4 b, F32x4 weight) { return a - (a - b) * weight; }

// The same bits wherever those are finite, and right for infinities and the largest floats too.
LANEFOLD_INLINE F32x4 Mix(F32x4 a, F32x4 b, F32x4 weight) {
  const F32x4 hasty = HastyMix(a, b, weight);
  const F32x4 is_finite = Abs(hasty) <= Splat(std::numeric_limits<float>::max());
  return Select(is_finite, hasty, a * (Splat(1.0f) - weight) + b * weight);
}

// What was loaded from an image of float32 or int32, as floats.
LANEFOLD_INLINE F32x4 AsFloats(F32x4 bits, bool is_int32) {
  return is_int32 ? ToFloat(BitCast<I32x4>(bits)) : bits;
}

}  // namespace image
}  // namespace lanefold
