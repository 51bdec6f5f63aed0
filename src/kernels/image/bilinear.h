// Bilinear interpolation of one tile. That is cut into bands of rows. A band resizes each input row
// that it needs along the row, once, and then mixes pairs of those. One loop serves for both
// passes.
#pragma once

#include <cstddef>

#include "src/base/tensor.h"
#include "src/kernels/image/tiles.h"

namespace lanefold::image {

// Whether Interpolate takes no bands, unless some value is not finite. It is then fastest on tiles
// with long rows.
bool MixesInOnePass(const Tensor& input, const Ruler& rows, const ImageShape& to);

// Computes a tile from the images of `input` that start at `image`.
void Interpolate(const Tensor& input, const ImageShape& from, size_t image, const Ruler& rows,
                 const Ruler& columns, const Tile& tile, const ImageShape& to, float* output);

}  // namespace lanefold::image
