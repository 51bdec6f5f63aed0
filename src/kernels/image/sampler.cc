#include "src/kernels/image/sampler.h"

#include "src/base/inner_loop.h"

namespace lanefold::image {

template <Interpolation kInterpolation>
[[gnu::noinline]] void Sampler::Sample() const {
  const ImageShape shape = ImageShape::Of(images_);
  const auto* const pixels = static_cast<const float*>(images_.buffer->data);
  const bool is_int32 = images_.dtype == DType::kInt32;
  const F32x4 fill = fill_;
  const TapFinder find_taps(kInterpolation);
  const F64x2 before = Pinned(-1.0);
  const F64x2 extents = PairOf(static_cast<double>(shape.width), static_cast<double>(shape.height));
  float* to = output_;
  for (size_t i = 0; i < count_; ++i, to += shape.channels) {
    // Any position that is not within a pixel of the image, NaN too, reads as one just before it.
    const F64x2 position = positions_[i];
    Tap taps[2];
    find_taps(Select(position < extents, Max(before, position), before), taps);
    const Tap x = taps[0];
    const Tap y = taps[1];
    const float* const image = pixels + image_of_[i] * shape.ImageSize();
    LANEFOLD_NO_UNROLL
    for (size_t channel = 0; channel < shape.channels; channel += 4) {
      const size_t lanes = shape.channels - channel;
      const auto at = [&](int32_t signed_row, int32_t signed_column) LANEFOLD_INLINE_LAMBDA {
        const auto row = static_cast<size_t>(signed_row);
        const auto column = static_cast<size_t>(signed_column);
        if (row >= shape.height || column >= shape.width) return fill;
        const float* const pixel = image + (row * shape.width + column) * shape.channels;
        return AsFloats(LoadUpTo(pixel + channel, lanes), is_int32);
      };
      F32x4 value = at(y.low, x.low);
      if constexpr (kInterpolation == Interpolation::kBilinear) {
        const F32x4 corners[] = {value, at(y.low, x.high), at(y.high, x.low), at(y.high, x.high)};
        const F32x4 across = Splat(x.weight);
        const F32x4 down = Splat(y.weight);
        const auto mix_by = [&](auto mix) LANEFOLD_INLINE_LAMBDA {
          return mix(mix(corners[0], corners[1], across), mix(corners[2], corners[3], across),
                     down);
        };
        value = mix_by(HastyMix);
        if (AnyBitSet(value - value)) value = mix_by(Mix);
      }
      StoreUpTo(to + channel, value, lanes);
    }
  }
}

void Sampler::Flush() {
  interpolation_ == Interpolation::kNearest ? Sample<Interpolation::kNearest>()
                                            : Sample<Interpolation::kBilinear>();
  output_ += count_ * images_.shape[3];
  count_ = 0;
}

}  // namespace lanefold::image
