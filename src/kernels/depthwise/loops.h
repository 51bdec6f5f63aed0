// The loops that multiply and add. The loops for a tile take packed operands, in which each pixel
// or tap is one block of channels. Nearly every address is then a constant offset, and borders need
// no special case. The loops for a line or for pixels read the tensors in place. All steps count
// floats.
#pragma once

#include <cstddef>

#include "src/base/inner_loop.h"
#include "src/base/simd.h"

namespace lanefold::depthwise {

// The channels that are packed together: one cache line.
inline constexpr size_t kBlock = 16;

// An undilated window over a patch of pixels that holds every tap of every output.
struct PackedTile {
  const float* patch;
  size_t pitch;  // The floats in a row of the patch.
  size_t rows;
  size_t columns;
  size_t tap_rows;
  size_t tap_columns;
  size_t row_stride;
  size_t column_stride;
  size_t channels;  // In use, of each block.
};

// The bias and the rectifier, which are applied to sums just before they are stored.
struct Finish {
  const float* bias = nullptr;  // In whole vectors, from the call's first channel on. None is -0.
  bool rectifies = false;
  F32x4 ceiling{};

  // Finishes `sums`, of which number i holds the four channels from channel + i × gap on.
  template <size_t kCount>
  LANEFOLD_INLINE void Apply(F32x4 (&sums)[kCount], size_t channel, size_t gap = 0) const {
    if (bias != nullptr) {
      for (size_t i = 0; i < kCount; ++i) sums[i] = sums[i] + Load(bias + channel + i * gap);
    } else {
      for (F32x4& sum : sums) sum = DropSignOfZero(sum);
    }
    // No sum is -0 now, which lets a plain maximum stand for Relu.
    if (rectifies) {
      for (F32x4& sum : sums) sum = Min(Max(sum, F32x4{}), ceiling);
    }
  }
};

// Where a tile's outputs go.
struct Destination {
  float* data;
  size_t row_step;
  size_t column_step;

  float* At(size_t row, size_t column) const {
    return data + row * row_step + column * column_step;
  }
};

inline constexpr size_t kMinLineChannels = 8;
// Fewer channels do not repay the set-up of a single output that is read in place.
inline constexpr size_t kManyChannels = 2 * kBlock;

// A line is a series of neighbouring outputs in one row whose windows meet no padding. Its operands
// are read in place.
struct Line {
  const float* pixels;
  size_t pixel_row_step;
  size_t pixel_step;
  const float* weights;
  ptrdiff_t weight_row_step;
  ptrdiff_t weight_step;
  size_t tap_rows;
  size_t tap_columns;
  size_t stride;
  size_t outputs;  // At least four.
  size_t channels;
  float* output;
  size_t output_step;
};

// Points at the first channel of one tap's pixel and weights. The pixel is null in the padding.
struct Tap {
  const float* pixel;
  const float* weights;
};

// Neighbouring outputs whose windows, of any shape, meet the padding alike. Their operands are read
// in place.
struct Pixels {
  const Tap* taps;  // Those of the first output, at least one.
  const Tap* taps_end;
  size_t channels;  // At least four.
  size_t outputs;
  size_t pixel_step;
  float* output;
  size_t output_step;
};

struct Loops {
  // Adds each output's products in the row-major order of the taps.
  void (*convolve)(const PackedTile& tile, const float* weights, const Finish& finish,
                   const Destination& destination);

  // Computes the same sums as `convolve`, for a line.
  void (*convolve_line)(const Line& line, const Finish& finish);

  // Computes the same sums again, an output at a time.
  void (*convolve_pixels)(const Pixels& pixels, const Finish& finish);

  // Adds to each tap's block of `totals` its products with `dy`, which has a block for each output.
  // The rows of `totals` lie `totals_pitch` apart.
  void (*correlate)(const PackedTile& tile, const float* dy, double* totals, size_t totals_pitch);
};

// This build's own Loops::correlate.
void Correlate(const PackedTile& tile, const float* dy, double* totals, size_t totals_pitch);

Loops GetLoops();

}  // namespace lanefold::depthwise
