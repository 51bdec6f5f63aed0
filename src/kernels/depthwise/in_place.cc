#include "src/kernels/depthwise/in_place.h"

#include <utility>

#include "src/base/loop_nest.h"

namespace lanefold::depthwise {
namespace {

constexpr size_t kMaxPlaces = 16 * kPlacesAtOnce;

// One side of a cell: neighbouring outputs along an axis, and the taps that all have inside.
struct Side {
  Range outputs;
  Range taps;

  static Side From(const WindowAxis& window, size_t output) {
    const Range taps = window.TapsInside(output);
    return {{output, window.EndOfOutputsWith(taps) - output}, taps};
  }

  // Where the first output's first tap is in the source.
  size_t CornerIn(const Strand& strand) const {
    return strand.SourceOf(outputs.first * strand.stride + taps.first);
  }
};

[[gnu::noinline]] void ConvolveSides(const Tile& tile, Side down, Side across, const Finish& finish,
                                     const Destination& destination, const Loops& loops) {
  const auto& [source, pictures, filter, rows, columns, channels, multiplier] = tile;
  const size_t row_step = source.OffsetOf(rows.spacing, 0);
  const size_t column_step = source.OffsetOf(0, columns.spacing);
  Tap taps[kMaxTaps];
  Tap* tap = taps;
  for (size_t i = 0; i < down.taps.size; ++i) {
    for (size_t j = 0; j < across.taps.size; ++j) {
      *tap++ = {i * row_step + j * column_step,
                filter.At(rows.taps[down.taps.first + i], columns.taps[across.taps.first + j]) +
                    channels.first};
    }
  }
  const Cell cell = {taps, tap, channels.size, multiplier};
  // A window that has no tap inside has no corner there either.
  const size_t has_taps = tap != taps ? 1 : 0;
  const size_t corner = has_taps * (source.OffsetOf(down.CornerIn(rows), across.CornerIn(columns)) +
                                    channels.first / multiplier);
  float* const output = destination.At(down.outputs.first, across.outputs.first);

  // These step through the source and the output.
  Loop<2> outer = {pictures, {has_taps * source.size(), destination.picture_step}};
  Loop<2> middle = {down.outputs.size, {has_taps * rows.stride * row_step, destination.row_step}};
  Loop<2> inner = {across.outputs.size,
                   {has_taps * columns.stride * column_step, destination.column_step}};
  // The longest goes innermost, if a row is too short for a step.
  if (inner.extent < 4) {
    if (inner.extent < middle.extent) std::swap(inner, middle);
    if (inner.extent < 4 && inner.extent < outer.extent) std::swap(inner, outer);
  }

  Line line = {};
  if (has_taps != 0 && multiplier == 1 && across.outputs.size >= 4 &&
      SuitsLines(across.taps.size, columns.stride, channels.size, column_step)) {
    line = {
        .pixel_row_step = row_step,
        .pixel_step = column_step,
        .weights = taps[0].weights,
        .weight_row_step = static_cast<ptrdiff_t>(filter.OffsetOf(rows.taps.step, 0)),
        .weight_step = static_cast<ptrdiff_t>(filter.OffsetOf(0, columns.taps.step)),
        .tap_rows = down.taps.size,
        .stride = columns.stride,
        // If four does not divide a line, its last step repeats some outputs.
        .outputs = inner.extent % 4 == 3 ? inner.extent : inner.extent - inner.extent % 4,
        .channels = channels.size,
        .output_step = destination.column_step,
    };
  }

  Place places[kMaxPlaces];
  size_t count = 0;
  for (size_t i = 0; i < outer.extent; ++i) {
    for (size_t j = 0; j < middle.extent; ++j) {
      const Place first = {source.data + (corner + i * outer.strides[0] + j * middle.strides[0]),
                           output + i * outer.strides[1] + j * middle.strides[1]};
      if (line.outputs != 0) loops.convolve_line(line, finish, first);
      for (size_t k = line.outputs; k < inner.extent;) {
        for (const size_t end = std::min(inner.extent, k + (kMaxPlaces - count)); k < end; ++k) {
          places[count++] = {first.corner + k * inner.strides[0],
                             first.output + k * inner.strides[1]};
        }
        if (count == kMaxPlaces) loops.convolve_cell(cell, finish, places, std::exchange(count, 0));
      }
    }
  }
  if (count == 0) return;
  for (size_t i = count; i % kPlacesAtOnce != 0; ++i) places[i] = places[count - 1];
  loops.convolve_cell(cell, finish, places, count);
}

}  // namespace

void ConvolveInPlace(const Tile& tile, const Finish& finish, const Destination& destination,
                     const Loops& loops) {
  const WindowAxis rows = tile.rows.OverPatch();
  const WindowAxis columns = tile.columns.OverPatch();
  for (size_t row = 0; row < rows.outputs;) {
    const Side down = Side::From(rows, row);
    for (size_t column = 0; column < columns.outputs;) {
      const Side across = Side::From(columns, column);
      ConvolveSides(tile, down, across, finish, destination, loops);
      column += across.outputs.size;
    }
    row += down.outputs.size;
  }
}

}  // namespace lanefold::depthwise
