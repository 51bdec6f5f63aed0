// Copies one block of channels into the order that loops.h wants.
#pragma once

#include <cstddef>

#include "src/kernels/depthwise/loops.h"
#include "src/kernels/depthwise/tiling.h"

namespace lanefold::depthwise {

// A picture or a filter.
struct Grid {
  const float* data;
  size_t height;
  size_t width;
  size_t channels;

  size_t size() const { return height * width * channels; }
  // Returns picture number `index` of the batch that starts with this one.
  Grid Picture(size_t index) const { return {data + index * size(), height, width, channels}; }
  size_t OffsetOf(size_t row, size_t column) const { return (row * width + column) * channels; }
  const float* At(size_t row, size_t column) const { return data + OffsetOf(row, column); }
};

// Lane i of a block takes the channel first + (skip + i) / repeat × step, for `count` lanes.
struct Lanes {
  size_t first;
  size_t count;
  size_t step = 1;
  size_t repeat = 1;
  size_t skip = 0;

  // Returns the input channels that the given output channels are made from.
  static Lanes Behind(Range outputs, size_t multiplier) {
    if (multiplier == 1) return {outputs.first, outputs.size};
    return {outputs.first / multiplier, outputs.size, 1, multiplier, outputs.first % multiplier};
  }
};

// Packs some of a grid's pixels into rows `pitch` floats apart. The last vector is written whole.
void Pack(const Grid& grid, const Progression& rows, const Progression& columns, const Lanes& lanes,
          float* to, size_t pitch);

// The pixels under a tile, padding included.
class Patch {
 public:
  // Writes the padding, which then serves every block of the `channels`.
  Patch(const Strand& rows, const Strand& columns, size_t channels);

  // Copies one block of channels into the patch. The result stays valid until the next call.
  const PackedTile& Fill(const Grid& source, Lanes lanes);

 private:
  PackedTile tile_;
  Progression rows_;  // In the source.
  Progression columns_;
  float* inside_;
  alignas(64) float values_[kMaxPatchPixels * kBlock];
};

}  // namespace lanefold::depthwise
