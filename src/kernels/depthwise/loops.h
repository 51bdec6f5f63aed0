// The loops that multiply and add. The loops for a tile take packed operands, in which each pixel
// or tap is one block of channels. Nearly every address is then a constant offset, and borders need
// no special case. The loops for a line or a cell read the tensors in place. All steps count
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

// Whether the loops for a tile load only once the pixels that neighbouring windows share.
constexpr bool IsTuned(size_t tap_columns, size_t stride) {
  return (tap_columns == 3 || tap_columns == 5) && stride <= 2;
}

// The bias and the rectifier, which are applied to sums just before they are stored.
struct Finish {
  const float* bias = nullptr;  // In whole vectors, from the call's first channel on. None is -0.
  bool rectifies = false;
  F32x4 ceiling{};

  Finish From(size_t channel) const {
    return {bias != nullptr ? bias + channel : nullptr, rectifies, ceiling};
  }

  // Finishes `sums`, in which each output has `kVectors` vectors of channels, from `channel` on.
  template <size_t kVectors = 1, size_t kCount>
  LANEFOLD_INLINE void Apply(F32x4 (&sums)[kCount], size_t channel) const {
    if (bias != nullptr) {
      const float* const first = Opaque(bias + channel);
      for (size_t i = 0; i < kCount; ++i) sums[i] = sums[i] + Load(first + i % kVectors * 4);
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
  size_t picture_step;
  size_t row_step;
  size_t column_step;

  Destination From(size_t picture, size_t channel) const {
    return {data + picture * picture_step + channel, picture_step, row_step, column_step};
  }
  float* At(size_t row, size_t column) const {
    return data + row * row_step + column * column_step;
  }
};

inline constexpr size_t kLineTaps = 3;
// With fewer channels, a line's set-up for each step outweighs its arithmetic.
inline constexpr size_t kMinLineChannels = 8;

// Whether windows can be taken in lines. A line reads some thirty pixels side by side, a part of a
// cache line at a time, so windows that lie a multiple of 2 KiB apart would compete for too few
// sets of the cache.
constexpr bool SuitsLines(size_t tap_columns, size_t stride, size_t channels, size_t pixel_step) {
  return tap_columns == kLineTaps && stride <= 2 && channels >= kMinLineChannels &&
         stride * pixel_step % 512 != 0;
}

// A line is a series of neighbouring outputs in one row. Its operands are read in place.
struct Line {
  size_t pixel_row_step;
  size_t pixel_step;
  const float* weights;
  ptrdiff_t weight_row_step;
  ptrdiff_t weight_step;
  size_t tap_rows;
  size_t stride;
  size_t outputs;  // At least four.
  size_t channels;
  size_t output_step;
};

struct Tap {
  size_t offset;  // Of its pixel, from the window's corner.
  const float* weights;
};

// A cell is a set of outputs whose windows, of any shape, have the same taps inside the source. Its
// operands are read in place.
struct Cell {
  const Tap* taps;
  const Tap* taps_end;
  size_t channels;  // Of the output: a multiple of the multiplier.
  size_t multiplier;
};

// One output and its window. Like the weights, these point at the first channel of a line or cell.
struct Place {
  const float* corner;
  float* output;
};

// A list of places is made up to a multiple of this, by repeating the last.
inline constexpr size_t kPlacesAtOnce = 4;

struct Loops {
  // Adds each output's products in the row-major order of the taps.
  void (*convolve)(const PackedTile& tile, const float* weights, const Finish& finish,
                   const Destination& destination);

  // Computes the same sums as `convolve`, for a line.
  void (*convolve_line)(const Line& line, const Finish& finish, const Place& first);

  // Computes the same sums again, for `count` outputs of a cell.
  void (*convolve_cell)(const Cell& cell, const Finish& finish, const Place* places, size_t count);

  // Adds to each tap's block of `totals` its products with `dy`, which has a block for each output.
  // The rows of `totals` lie `totals_pitch` apart.
  void (*correlate)(const PackedTile& tile, const float* dy, double* totals, size_t totals_pitch);
};

// This build's own Loops::convolve_cell and Loops::correlate.
void ConvolveCell(const Cell& cell, const Finish& finish, const Place* places, size_t count);
void Correlate(const PackedTile& tile, const float* dy, double* totals, size_t totals_pitch);

Loops GetLoops();

}  // namespace lanefold::depthwise
