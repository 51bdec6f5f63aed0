// How the output of a resize or a crop is cut into tasks.
#pragma once

#include <cstddef>
#include <span>

#include "src/base/function_ref.h"
#include "src/base/thread_pool.h"
#include "src/kernels/image/ruler.h"
#include "src/kernels/image/sampling.h"

namespace lanefold::image {

using Taps = std::span<const Tap>;

inline constexpr size_t kTileRowFloats = 2048;
inline constexpr size_t kTileSide = 512;
inline constexpr size_t kTileFloats = 32 << 10;

// The same part of each of some images. It has all the channels of its pixels, or else one column:
// so its rows are contiguous.
struct Tile {
  Range images;
  Range rows;
  Range columns;
  Range channels;

  // Where its first row starts.
  size_t OffsetIn(const ImageShape& shape) const {
    return images.first * shape.ImageSize() + rows.first * shape.RowSize() +
           columns.first * shape.channels + channels.first;
  }
};

// A tile's rows have up to `row_floats`, which is from kTileRowFloats to kTileFloats.
void ForEachTile(const ImageShape& shape, size_t row_floats, ThreadPool* pool,
                 FunctionRef<void(const Tile&)> visit);

}  // namespace lanefold::image
