// The pixels under some tiles that lie side by side, and whether Winograd's method suits each tile.
#pragma once

#include <cstddef>

#include "src/base/arithmetic.h"
#include "src/kernels/conv/patches.h"
#include "src/kernels/winograd/loops.h"

namespace lanefold::winograd {

// Some outputs of one picture.
struct Area {
  size_t image;
  Range lines;
  Range pixels;  // Of each line.
};

class Inputs {
 public:
  // `area` is one tile high, and at most kBlockTiles wide. `gains` are those of the survey.
  Inputs(const conv::Windows& windows, const Area& area, size_t side, const float* gains);

  // The corner of the tile that starts `x` pixels into the area, for Transforms::input. Padding is
  // zeros, and so is every pixel that no output of the area reads.
  const float* const* Corner(size_t x) const { return pixels_[0] + x; }

  // The transforms spread the rounding of every pixel over the whole tile. So a tile is doubtful if
  // one of its pixels is far larger than the rest of some window, or is not finite, or if its scale
  // is near either end of float32's range. Only values decide, so padding counts as zeros do.
  bool IsDoubtful(size_t x) const;

 private:
  static constexpr size_t kLines = 6;
  using Sizes = float[kLines][kTablePitch];

  void Measure(size_t line, size_t count, size_t channels, const float* gains);
  // Returns the tile's largest pixel, or NaN if that is out of proportion.
  float Peak(const Sizes& sizes, size_t x) const;

  size_t side_;
  size_t height_;
  size_t width_;
  const float* pixels_[kLines][kTablePitch];
  // The sum of each pixel's magnitudes, and the same with each channel times its gain. The first
  // would miss a spike in a channel of small values and large weights, and the second one beside
  // it.
  Sizes plain_;
  Sizes weighted_;
};

}  // namespace lanefold::winograd
