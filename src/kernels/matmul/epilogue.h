// What a matmul or a convolution does to its sums before they leave the cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "src/base/arithmetic.h"
#include "src/base/simd.h"
#include "src/base/tensor.h"

namespace lanefold {

enum class Activation : uint8_t { kLinear, kRelu, kRelu6, kElu, kLeakyRelu, kSigmoid, kPrelu };

// The steps, in the order of the fields. A null pointer leaves one out. Each gives the bits of the
// separate op, for NaN and -0 too. An array has a float for each channel, unless it says otherwise.
struct Epilogue {
  const float* bias = nullptr;
  // Batch norm: (x - mean) × factor + offset. All three or none.
  const float* mean = nullptr;
  const float* factor = nullptr;
  const float* offset = nullptr;
  // Added. It has the shape of the whole output, and does not overlap it.
  const float* residual = nullptr;
  Activation activation = Activation::kLinear;
  float slope = 0;                // Of kLeakyRelu.
  const float* slopes = nullptr;  // Of kPrelu.
};

// Relu, Relu6 or nothing, as the same three instructions.
struct Rectifier {
  float floor = std::numeric_limits<float>::quiet_NaN();  // At or below it, a value becomes 0.
  float ceiling = std::numeric_limits<float>::infinity();

  // Nothing, for any other activation.
  static Rectifier For(Activation activation) {
    if (activation == Activation::kRelu6) return {0, 6};
    return activation == Activation::kRelu ? Rectifier{.floor = 0} : Rectifier{};
  }
};

LANEFOLD_INLINE F32x4 Rectify(F32x4 x, F32x4 floor, F32x4 ceiling) {
  return Min(AndNot(x, x <= floor), ceiling);
}

// An epilogue as an inner loop sees it. The loop adds `bias`, if any, and rectifies while its sums
// are in registers. Whoever called it then applies `rest` to what it stored.
struct SplitEpilogue {
  const float* bias;
  Rectifier rectifier;
  Epilogue rest;

  explicit SplitEpilogue(const Epilogue& whole);
};

// Applies `epilogue` in place to some channels of `rows` pixels. The first pixel starts `start`
// floats into the whole `output`, at its channel 0, and the pixels lie `row_stride` floats apart.
// The block should fit the first-level cache. It returns at once if there is nothing to do.
void ApplyEpilogue(const Epilogue& epilogue, float* output, size_t start, size_t rows,
                   size_t row_stride, Range channels);

// An Epilogue as part of a command. The channels are the output's last axis. Of the tensors' shapes
// only the sizes matter, and none of them may be the output.
struct EpilogueFields {
  Optional<Input<float>> bias;
  Optional<Input<float>> mean;
  Optional<Input<float>> factor;
  Optional<Input<float>> offset;
  Optional<Input<float>> residual;
  Activation activation;
  float slope;
  Optional<Input<float>> slopes;

  // `output` has at least one axis.
  bool Check(const Tensor& output) const {
    const size_t channels = output.shape.back();
    const auto fits = [&](const auto& array) { return !array || array.size == channels; };
    return fits(bias) && fits(mean) && fits(factor) && fits(offset) && fits(slopes) &&
           !mean == !factor && !mean == !offset && (!residual || residual.size == output.size) &&
           (activation != Activation::kPrelu || slopes);
  }

  Epilogue Bind() const {
    return {bias.data(),     mean.data(), factor.data(), offset.data(),
            residual.data(), activation,  slope,         slopes.data()};
  }
};

}  // namespace lanefold
