// The multiply-add loops of Winograd's method, and the layouts that they share.
#pragma once

#include <cstddef>

#include "src/kernels/matmul/epilogue.h"

namespace lanefold::winograd {

// F(4×4) evaluates its polynomials at 0, ±kNear, ±kFar and infinity. These round several times less
// than the usual 1 and 2, and float32 holds their powers exactly. F(2×2) uses 0, ±1 and infinity.
inline constexpr float kNear = 0.625f;
inline constexpr float kFar = 1.5f;

// Channels go in groups that fill a cache line.
inline constexpr size_t kGroup = 16;
// The most products in one float32 chain.
inline constexpr size_t kChain = 64;
// The most tiles that meet the weights together.
inline constexpr size_t kBlockTiles = 48;
// The pitch of a table of pixels, which has room for the inputs of so many tiles side by side.
inline constexpr size_t kTablePitch = 4 * kBlockTiles + 4;

// A tile of `side` × `side` outputs is transformed to this many points.
constexpr size_t Points(size_t side) { return (side + 2) * (side + 2); }

// The floats in one group of a transformed tile, which is [point][kGroup]. Here and below, a spare
// line keeps neighbours out of each other's cache sets.
constexpr size_t GroupFloats(size_t side) { return (Points(side) + 1) * kGroup; }

// The floats in one point's weights for a chain, which are [depth][kGroup].
constexpr size_t PointFloats(size_t depth) { return (depth + 1) * kGroup; }

// At each point, the product of some tiles and one chain of one group of columns.
struct Products {
  size_t side;
  size_t tiles;
  size_t depth;
  size_t columns;
  const float* inputs;  // The chain's first group, in the first tile.
  size_t tile_floats;   // From one tile of `inputs` to the next.
  const float* weights;
  float* sums;  // One group for each tile.
  bool accumulates;
};

// The part of a tile that lies within the output.
struct Place {
  float* first;  // At channel 0.
  size_t height;
  size_t width;
};

// One group of columns of some tiles, on its way to the output.
struct Results {
  size_t tiles;
  float* sums;  // They are overwritten.
  const Place* places;
  Range columns;
  size_t pixel_floats;
  size_t line_floats;
  const float* bias;  // It may be null.
  Rectifier rectifier;
};

struct Transforms {
  // `pixels` is the tile's corner in a table. This writes a group for every kGroup channels.
  void (*input)(const float* const* pixels, size_t channels, float* tile);
  void (*output)(const Results&);
};

struct Loops {
  Transforms of_two;
  Transforms of_four;
  void (*multiply)(const Products&);
};

// Like matmul's, these have no data and call nothing, so that they can be built again for `fma`.
Loops GetLoops();

}  // namespace lanefold::winograd
