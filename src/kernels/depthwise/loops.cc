// The forward loops. They have no static data, so that they can also be built into the module for
// fma.
#include "src/kernels/depthwise/loops.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "src/base/inner_loop.h"
#include "src/base/read_ahead.h"

namespace lanefold::depthwise {
namespace {

// These loops read a struct through Opaque wherever the compiler would otherwise load its fields
// early, run out of registers, and spill them.

// As a template argument, this means that the value is read from the tile at run time.
constexpr size_t kAny = 0;

// Adds one row of the filter to `kPixels` outputs that lie `step` apart. If its width is known, the
// weights and the pixels that the outputs share are loaded once.
template <size_t kWidth, size_t kPixels>
LANEFOLD_INLINE void AddRow(const float* x, const float* w, size_t width, size_t step,
                            F32x4 (&sums)[kPixels]) {
  constexpr size_t kTaps = kWidth == kAny ? 1 : kWidth;
  LANEFOLD_NO_UNROLL
  do {
    x = Opaque(x);
    w = Opaque(w);
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kPixels; ++i) {
      LANEFOLD_UNROLL
      for (size_t tap = 0; tap < kTaps * kBlock; tap += kBlock) {
        sums[i] = MultiplyAdd(Load(x + i * step + tap), Load(w + tap), sums[i]);
      }
    }
    x += kBlock;
    w += kBlock;
  } while (kWidth == kAny && --width > 0);
}

// Reads the vectors of a grid, row by row. `Step` is a constant for a grid that is packed.
template <class Step>
struct Walk {
  const float* row;
  ptrdiff_t row_step;
  Step step;
  const float* at = nullptr;

  // The columns of a row must be read in order.
  LANEFOLD_INLINE F32x4 Read(size_t column) {
    if (column == 0) {
      at = Opaque(row);
    } else if constexpr (std::is_integral_v<Step>) {
      at = Opaque(at + step);
    } else {
      at += step;
    }
    return Load(at);
  }
};
using PackedWalk = Walk<std::integral_constant<ptrdiff_t, kBlock>>;

// Adds `rows` rows of the filter to more than four outputs, whose pixels do not fit the registers
// beside them. So each pixel is used up before the next is loaded. Exits that are never taken keep
// V8 from moving all the loads to the front.
template <size_t kWidth, size_t kStride, size_t kPixels, class Step>
LANEFOLD_INLINE void AddRowsInTurn(Walk<Step> x, Walk<Step> w, size_t rows,
                                   F32x4 (&sums)[kPixels]) {
  constexpr size_t kSpan = (kPixels - 1) * kStride + kWidth;
  constexpr size_t kLoadsAtOnce = 14 - kPixels - kWidth;
  F32x4 weights[kWidth];
  // Adds the products of one pixel, and says whether to go on.
  const auto add = [&]<size_t kPlace>() LANEFOLD_INLINE_LAMBDA {
    if constexpr (kPlace < kWidth) weights[kPlace] = w.Read(kPlace);
    const F32x4 pixel = x.Read(kPlace);
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kPixels; ++i) {
      const size_t tap = kPlace - i * kStride;
      if (tap < kWidth) sums[i] = MultiplyAdd(pixel, weights[tap], sums[i]);
    }
    if (kPlace + 1 == kSpan) return --rows != 0;
    return (kPlace + 1) % kLoadsAtOnce != 0 || rows != SIZE_MAX - 2 * kPlace;
  };
  const auto row = [&]<size_t... kPlace>(std::index_sequence<kPlace...>) LANEFOLD_INLINE_LAMBDA {
    return (add.template operator()<kPlace>() && ...);
  };
  LANEFOLD_NO_UNROLL
  while (row(std::make_index_sequence<kSpan>())) {
    x.row += x.row_step;
    w.row += w.row_step;
  }
}

// Convolves `groups` groups of `kPixels` outputs in every row, starting at column `first`.
template <size_t kWidth, size_t kStride, size_t kPixels>
[[gnu::noinline]] void ConvolveColumns(const PackedTile& tile, const float* weights,
                                       const Finish& finish, const Destination& destination,
                                       size_t first, size_t groups) {
  const size_t width = kWidth == kAny ? tile.tap_columns : kWidth;
  const size_t step = (kStride == kAny ? tile.column_stride : kStride) * kBlock;
  const float* const end = weights + tile.tap_rows * width * kBlock;
  const size_t pitch = tile.pitch;
  const size_t channels = tile.channels;
  const size_t column_step = destination.column_step;

  LANEFOLD_NO_UNROLL
  for (size_t row = 0; row < tile.rows; ++row) {
    const float* corner = tile.patch + row * tile.row_stride * pitch + first * step;
    float* pixel = destination.At(row, first);
    LANEFOLD_NO_UNROLL
    for (size_t left = groups; left > 0; --left) {
      size_t channel = 0;
      LANEFOLD_NO_UNROLL
      do {
        F32x4 sums[kPixels] = {};
        const float* x = corner + channel;
        const float* w = weights + channel;
        if constexpr (kPixels > 4) {
          AddRowsInTurn<kWidth, kStride>(PackedWalk{x, static_cast<ptrdiff_t>(pitch), {}},
                                         PackedWalk{w, kWidth * kBlock, {}}, tile.tap_rows, sums);
        } else {
          LANEFOLD_NO_UNROLL
          do {
            AddRow<kWidth>(x, w, width, step, sums);
            x += pitch;
            w += width * kBlock;
          } while (w < end);
        }

        Opaque(&finish)->Apply(sums, channel);
        float* const to = pixel + channel;
        if (channel + 4 <= channels) [[likely]] {
          for (size_t i = 0; i < kPixels; ++i) Store(to + i * column_step, sums[i]);
        } else {
          for (size_t i = 0; i < kPixels; ++i) {
            StoreUpTo(to + i * column_step, sums[i], channels % 4);
          }
        }
        channel += 4;
      } while (channel < channels);
      corner += kPixels * step;
      pixel += kPixels * column_step;
    }
  }
}

template <size_t kWidth, size_t kStride>
void ConvolveAs(const PackedTile& tile, const float* weights, const Finish& finish,
                const Destination& to) {
  size_t first = 0;
  if constexpr (kWidth != kAny) {
    // Four sums leave the multipliers waiting for their own results. Of seven and eight, this takes
    // the one that leaves fewer columns over.
    if (tile.columns % 7 < tile.columns % 8) {
      ConvolveColumns<kWidth, kStride, 7>(tile, weights, finish, to, 0, tile.columns / 7);
      first = tile.columns / 7 * 7;
    } else if (tile.columns >= 8) {
      ConvolveColumns<kWidth, kStride, 8>(tile, weights, finish, to, 0, tile.columns / 8);
      first = tile.columns / 8 * 8;
    }
  }
  const size_t left = (tile.columns - first) % 4;
  const size_t done = tile.columns - left;
  if (done > first)
    ConvolveColumns<kWidth, kStride, 4>(tile, weights, finish, to, first, (done - first) / 4);
  if (left == 3) {
    ConvolveColumns<kWidth, kStride, 3>(tile, weights, finish, to, done, 1);
  } else if (left == 2) {
    ConvolveColumns<kWidth, kStride, 2>(tile, weights, finish, to, done, 1);
  } else if (left == 1) {
    ConvolveColumns<kWidth, kStride, 1>(tile, weights, finish, to, done, 1);
  }
}

void Convolve(const PackedTile& tile, const float* weights, const Finish& finish,
              const Destination& to) {
  const size_t width = tile.tap_columns;
  if (tile.column_stride == 1) {
    if (width == 3) return ConvolveAs<3, 1>(tile, weights, finish, to);
    if (width == 5) return ConvolveAs<5, 1>(tile, weights, finish, to);
    return ConvolveAs<kAny, 1>(tile, weights, finish, to);
  }
  if (tile.column_stride == 2) {
    if (width == 3) return ConvolveAs<3, 2>(tile, weights, finish, to);
    if (width == 5) return ConvolveAs<5, 2>(tile, weights, finish, to);
  }
  ConvolveAs<kAny, kAny>(tile, weights, finish, to);
}

// Loads vectors that lie `step` floats apart. Each address is computed from the one before, because
// a table of them would not fit V8's registers.
template <size_t kCount, class Step>
LANEFOLD_INLINE void LoadEvery(const float* from, Step step, F32x4 (&vectors)[kCount]) {
  LANEFOLD_UNROLL
  for (size_t i = 0; i < kCount; ++i) {
    from = Opaque(i > 0 ? from + step : from);
    vectors[i] = Load(from);
  }
}

// Adds the windows of four neighbouring outputs to `sums`, for one vector of channels. `corner` is
// the first pixel of the first window.
template <size_t kStride>
LANEFOLD_INLINE void AddWindows(const Line& line, const float* corner, const float* weights,
                                F32x4 (&sums)[4]) {
  size_t rows = line.tap_rows;
  LANEFOLD_NO_UNROLL
  while (true) {
    F32x4 w[kLineTaps];
    F32x4 x[3 * kStride + kLineTaps];
    LoadEvery(weights, line.weight_step, w);
    LoadEvery(corner, line.pixel_step, x);
    for (size_t i = 0; i < 4; ++i) {
      for (size_t tap = 0; tap < kLineTaps; ++tap)
        sums[i] = MultiplyAdd(x[i * kStride + tap], w[tap], sums[i]);
    }
    if (--rows == 0) return;
    corner += line.pixel_row_step;
    weights += line.weight_row_step;
  }
}

// Convolves the outputs [from, end) of a line, `kPixels` at a time, going through all of their
// channels. If too few outputs or channels are left for the last step, it overlaps the one before.
//
// This reads about a dozen short streams, which hardware prefetchers cannot follow. So the loop
// also touches, a cache line at a time, the next outputs and the pixels that they will need.
template <size_t kStride, size_t kPixels>
[[gnu::noinline]] void ConvolveOutputs(const Line& line, const Finish& finish, const Place& start,
                                       size_t from, size_t end) {
  const size_t output_pitch = line.stride * line.pixel_step;
  const size_t last_row = (line.tap_rows - 1) * line.pixel_row_step;
  const size_t row_before = line.tap_rows > 1 ? line.pixel_row_step : 0;
  LANEFOLD_NO_UNROLL
  for (size_t done = from; done < end; done += kPixels) {
    const size_t first = std::min(done, line.outputs - kPixels);
    const float* const corner = start.corner + first * output_pitch;
    float* const output = start.output + first * line.output_step;

    const size_t next = std::min(done + kPixels, line.outputs - kPixels);
    const float* const next_pixels = start.corner + last_row + next * output_pitch +
                                     (kStride == 1 ? (kLineTaps - 1) * line.pixel_step : 0);
    // The outputs are touched only if they are dense, because another thread may be writing between
    // them.
    const float* const next_output =
        line.output_step == line.channels ? start.output + next * line.channels : next_pixels;

    size_t lanes_done = 0;
    LANEFOLD_NO_UNROLL
    do {
      const Line& fresh = *Opaque(&line);
      const size_t channel = std::min(lanes_done, fresh.channels - 4);
      for (size_t row = 0; row < kStride; ++row) {
        const float* const at =
            Opaque(next_pixels - row * row_before + kPixels * kStride * channel);
        for (size_t i = 0; i < kStride * kPixels / 4; ++i) Touch(at + i * kBlock);
      }
      for (size_t i = 0; i < kPixels / 4; ++i) Touch(next_output + kPixels * channel + i * kBlock);
      F32x4 sums[kPixels] = {};
      if constexpr (kPixels > 4) {
        using Rows = Walk<ptrdiff_t>;
        AddRowsInTurn<kLineTaps, kStride>(
            Rows{corner + channel, static_cast<ptrdiff_t>(fresh.pixel_row_step),
                 static_cast<ptrdiff_t>(fresh.pixel_step)},
            Rows{fresh.weights + channel, fresh.weight_row_step, fresh.weight_step}, fresh.tap_rows,
            sums);
      } else {
        AddWindows<kStride>(fresh, corner + channel, fresh.weights + channel, sums);
      }
      Opaque(&finish)->Apply(sums, channel);
      const size_t output_step = fresh.output_step;
      float* to = output + channel;
      for (size_t i = 0; i < kPixels; ++i, to += output_step) Store(to = Opaque(to), sums[i]);
      lanes_done += 4;
    } while (lanes_done < line.channels);
  }
}

// Convolves a line, mostly eight outputs at a time.
template <size_t kStride>
void ConvolveLineAs(const Line& line, const Finish& finish, const Place& start) {
  const size_t left = line.outputs % 8;
  const size_t wide = left > 4 && line.outputs > 8 ? line.outputs : line.outputs - left;
  ConvolveOutputs<kStride, 8>(line, finish, start, 0, wide);
  ConvolveOutputs<kStride, 4>(line, finish, start, wide, line.outputs);
}

void ConvolveLine(const Line& line, const Finish& finish, const Place& start) {
  line.stride == 1 ? ConvolveLineAs<1>(line, finish, start)
                   : ConvolveLineAs<2>(line, finish, start);
}

}  // namespace

Loops GetLoops() { return {Convolve, ConvolveLine, ConvolveCell, Correlate}; }

}  // namespace lanefold::depthwise
