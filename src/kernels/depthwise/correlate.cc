// The loop of the filter's gradient. Like loops.cc, it is also built into the module for fma.
#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"
#include "src/kernels/depthwise/loops.h"

namespace lanefold::depthwise {
namespace {

// Adds up the products of `kTaps` neighbouring taps. `corner` is the pixel under the first of them
// for the first output.
template <size_t kTaps, size_t kVectors>
[[gnu::noinline]] void CorrelateTaps(const PackedTile& tile, const float* corner, const float* dy,
                                     double* totals) {
  const size_t step = tile.column_stride * kBlock;
  F32x4 sums[kTaps][kVectors] = {};
  LANEFOLD_NO_UNROLL
  for (size_t row = 0; row < tile.rows; ++row) {
    const float* x = corner + row * tile.row_stride * tile.pitch;
    const float* const end = dy + tile.columns * kBlock;
    LANEFOLD_NO_UNROLL
    do {
      x = Opaque(x);
      dy = Opaque(dy);
      for (size_t tap = 0; tap < kTaps; ++tap) {
        for (size_t i = 0; i < kVectors; ++i) {
          sums[tap][i] =
              MultiplyAdd(Load(x + tap * kBlock + 4 * i), Load(dy + 4 * i), sums[tap][i]);
        }
      }
      x += step;
      dy += kBlock;
    } while (dy != end);
  }
  for (size_t tap = 0; tap < kTaps; ++tap) {
    for (size_t i = 0; i < kVectors; ++i) {
      double* const to = totals + tap * kBlock + 4 * i;
      const F64x4 sum = ToDouble(sums[tap][i]);
      Store(to, Load(to) + sum.low);
      Store(to + 2, Load(to + 2) + sum.high);
    }
  }
}

template <size_t kTaps>
void CorrelateBlock(const PackedTile& tile, const float* corner, const float* dy, double* totals) {
  size_t i = 0;
  for (; i + 4 < tile.channels; i += 8)
    CorrelateTaps<kTaps, 2>(tile, corner + i, dy + i, totals + i);
  if (i < tile.channels) CorrelateTaps<kTaps, 1>(tile, corner + i, dy + i, totals + i);
}

}  // namespace

void Correlate(const PackedTile& tile, const float* dy, double* totals, size_t totals_pitch) {
  for (size_t row = 0; row < tile.tap_rows; ++row) {
    for (size_t column = 0; column < tile.tap_columns; column += 3) {
      const float* const corner = tile.patch + row * tile.pitch + column * kBlock;
      double* const to = totals + row * totals_pitch + column * kBlock;
      const size_t left = tile.tap_columns - column;
      if (left >= 3) {
        CorrelateBlock<3>(tile, corner, dy, to);
      } else if (left == 2) {
        CorrelateBlock<2>(tile, corner, dy, to);
      } else {
        CorrelateBlock<1>(tile, corner, dy, to);
      }
    }
  }
}

}  // namespace lanefold::depthwise
