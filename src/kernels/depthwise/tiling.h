// Cuts a depthwise convolution, or the gradient of its input, into small undilated convolutions.
//
// The outputs of a dilated window fall into classes that each read an evenly spaced part of the
// input, as an undilated window would. So do the inputs of a strided window, for the gradient, and
// each class of those meets only some of the taps. Such a class, along one axis, is a strand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/base/arithmetic.h"
#include "src/base/window.h"

namespace lanefold::depthwise {

// These are the limits of a tile, except that one which is read in place and in one piece may have
// any number of outputs. Those on taps and outputs also bound the lengths of float32 chains.
inline constexpr size_t kMaxTaps = 256;
inline constexpr size_t kMaxOutputs = 256;
inline constexpr size_t kMaxPatchPixels = 4 * kMaxTaps;

// Evenly spaced positions along an axis. The arithmetic wraps around, so `step` may hold a negative
// number.
struct Progression {
  size_t first;
  size_t step;
  size_t count;

  size_t operator[](size_t index) const { return first + index * step; }
  size_t last() const { return (*this)[count - 1]; }
  Progression Part(size_t from, size_t limit) const {
    return {(*this)[from], step, from < count ? std::min(limit, count - from) : 0};
  }
};

// A strand, or a part of one. Its output j and tap u meet at place j × stride + u of a patch, and
// place i holds what the source has at origin + i × spacing, or zero outside [0, extent).
struct Strand {
  Progression outputs;
  Progression taps;
  size_t stride;
  int64_t origin;
  size_t spacing;
  size_t extent;

  // Returns the number of places in the patch. The strand must have outputs and taps.
  size_t span() const { return (outputs.count - 1) * stride + taps.count; }

  // The places that are not padding.
  Range Inside() const;
  // The positions that those hold.
  Progression InSource() const;
  // Its window, over those places.
  WindowAxis OverPatch() const;
  // A position before the source wraps around.
  size_t SourceOf(size_t place) const { return static_cast<size_t>(origin) + place * spacing; }

  Strand WithOutputs(size_t from, size_t limit) const;
  Strand WithTaps(size_t from, size_t limit) const;
};

enum class Direction : uint8_t { kForward, kBackward };

// One axis, in tiles. Going backward, the source is dy and the outputs are the window's inputs.
class AxisTiles {
 public:
  AxisTiles(const WindowAxis& axis, Direction direction);

  size_t count() const { return strands_ * DivideRoundingUp(outputs_, tile_outputs_); }
  // Returns the strand of one tile, which may have no outputs or no taps.
  Strand operator[](size_t index) const;

  // A tile with more taps than this is done in pieces.
  size_t piece_taps() const { return piece_taps_; }
  size_t tile_outputs() const { return tile_outputs_; }
  size_t stride() const { return stride_; }
  size_t strand_outputs() const { return outputs_; }
  size_t strand_span() const { return SpanOf(outputs_); }

 private:
  friend struct Tiling;

  Strand Forward(size_t strand) const;
  Strand Backward(size_t strand) const;
  // Takes the largest tiles within both limits, and evens them out in multiples of `unit`.
  void Fit(size_t places, size_t outputs, size_t unit);
  size_t SpanOf(size_t outputs) const { return (outputs - 1) * stride_ + piece_taps_; }
  size_t span() const { return SpanOf(tile_outputs_); }

  WindowAxis axis_;
  Direction direction_;
  size_t common_;  // The greatest divisor of the stride and the dilation.
  size_t strands_;
  size_t stride_;
  size_t outputs_;  // Of the longest strand.
  size_t piece_taps_;
  size_t tile_outputs_ = 1;
};

// The tiles of both axes. Each axis must have outputs in the given direction. How the filter is cut
// into pieces does not depend on the picture's size, and so neither does the order of additions.
struct Tiling {
  AxisTiles rows;
  AxisTiles columns;

  Tiling(const WindowAxis& height, const WindowAxis& width, Direction direction);

  // Recuts the tiles for operands that are read in place, into long rows with about `outputs`
  // outputs in a tile.
  void CutIntoLongRows(size_t outputs);

  size_t count() const { return rows.count() * columns.count(); }
  size_t tile_outputs() const { return rows.tile_outputs() * columns.tile_outputs(); }
};

}  // namespace lanefold::depthwise
