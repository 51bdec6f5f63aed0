// Sampling at any positions, one pixel at a time.
#pragma once

#include <cstddef>

#include "src/base/simd.h"
#include "src/base/tensor.h"
#include "src/kernels/image/sampling.h"

namespace lanefold::image {

// Writes consecutive pixels of an output, from images of float32 or int32 that have `fill` all
// around them. It collects the positions, so that neither a row nor an image has any set-up.
class Sampler {
 public:
  Sampler(const Tensor& images, Interpolation interpolation, F32x4 fill, float* output)
      : images_(images), interpolation_(interpolation), fill_(fill), output_(output) {}

  // The position is x and then y, and may be anything.
  LANEFOLD_INLINE void Add(size_t image, F64x2 position) {
    image_of_[count_] = image;
    positions_[count_] = position;
    if (++count_ == kCapacity) Flush();
  }

  // Writes the pixels that are still waiting.
  void Flush();

 private:
  static constexpr size_t kCapacity = 256;

  template <Interpolation kInterpolation>
  void Sample() const;

  const Tensor& images_;
  Interpolation interpolation_;
  F32x4 fill_;
  float* output_;
  size_t count_ = 0;
  size_t image_of_[kCapacity];
  F64x2 positions_[kCapacity];
};

inline F64x2 PairOf(double x, double y) { return {wasm_f64x2_make(x, y)}; }

}  // namespace lanefold::image
