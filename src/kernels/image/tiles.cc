#include "src/kernels/image/tiles.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/simd.h"

namespace lanefold::image {

void ForEachTile(const ImageShape& shape, size_t row_floats, ThreadPool* pool,
                 FunctionRef<void(const Tile&)> visit) {
  const size_t channels = std::min(shape.channels, kTileRowFloats);
  const size_t columns =
      channels < shape.channels ? 1 : std::min({shape.width, kTileSide, row_floats / channels});
  const size_t rows = std::min({shape.height, kTileSide, kTileFloats / (columns * channels)});
  const size_t sides[] = {channels, columns, rows, kTileFloats / (rows * columns * channels)};
  const size_t extents[] = {shape.channels, shape.width, shape.height, shape.batch};
  size_t parts[4];
  size_t count = 1;
  for (size_t i = 0; i < 4; ++i) count *= parts[i] = DivideRoundingUp(extents[i], sides[i]);
  ParallelFor(pool, count, uint64_t{12} * shape.batch * shape.ImageSize(), [&](size_t task) {
    Range ranges[4];
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < 4; task /= parts[i++]) {
      ranges[i] = EvenPart(extents[i], parts[i], task % parts[i]);
    }
    visit({ranges[3], ranges[2], ranges[1], ranges[0]});
  });
}

}  // namespace lanefold::image
