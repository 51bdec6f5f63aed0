#pragma once

#include "src/kernels/depthwise/packing.h"

namespace lanefold::depthwise {

// Some channels of one tile, in some pictures of a batch.
struct Tile {
  Grid source;  // The first of the pictures.
  size_t pictures;
  Grid filter;
  Strand rows;
  Strand columns;
  Range channels;  // Of the output.
  size_t multiplier;
};

// Convolves a tile of at most kMaxTaps taps without packing it. It leaves the padding out, which
// changes no bit if the weights are finite.
void ConvolveInPlace(const Tile& tile, const Finish& finish, const Destination& destination,
                     const Loops& loops);

}  // namespace lanefold::depthwise
