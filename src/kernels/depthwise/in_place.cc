#include "src/kernels/depthwise/in_place.h"

namespace lanefold::depthwise {

void ConvolveInPlace(const Grid& source, const Grid& filter, const Strand& rows,
                     const Strand& columns, Range channels, const Finish& finish,
                     const Destination& destination, const Loops& loops) {
  const size_t height = rows.taps.count;
  const size_t width = columns.taps.count;
  Tap taps[kMaxTaps];
  for (size_t i = 0; i < height; ++i) {
    LANEFOLD_NO_UNROLL
    for (size_t j = 0; j < width; ++j) {
      taps[i * width + j].weights = filter.At(rows.taps[i], columns.taps[j]) + channels.first;
    }
  }
  const auto aim_taps = [&](size_t row, size_t column) {
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < height; ++i) {
      const size_t y = rows.SourceOf(row * rows.stride + i);
      LANEFOLD_NO_UNROLL
      for (size_t j = 0; j < width; ++j) {
        const size_t x = columns.SourceOf(column * columns.stride + j);
        const bool inside = y < source.height && x < source.width;
        taps[i * width + j].pixel = inside ? source.At(y, x) + channels.first : nullptr;
      }
    }
  };

  const Range full_columns = columns.outputs.count > 2 ? columns.Interior() : Range{0, 0};
  // A line reads several windows side by side. With many channels that pays only in the loops for a
  // width of 3, and not if the windows lie whole pages apart, and so compete for the same sets of
  // the cache.
  const bool is_tuned =
      width == 3 && columns.stride <= 2 && source.channels * columns.stride % 1024 != 0;
  const bool has_lines = full_columns.size >= 4 && (is_tuned || channels.size < kManyChannels);
  const Range line_rows = has_lines ? rows.Interior() : Range{0, 0};
  // If four does not divide a line, its last step repeats some outputs. With many channels that
  // costs as much as three single pixels, so one or two outputs that are left over are done singly.
  const size_t left_over = channels.size >= 4 * kBlock ? full_columns.size % 4 : 0;
  Line line = {
      .pixels = nullptr,
      .pixel_row_step = rows.spacing * source.width * source.channels,
      .pixel_step = columns.spacing * source.channels,
      .weights = taps[0].weights,
      .weight_row_step = static_cast<ptrdiff_t>(rows.taps.step * filter.width * filter.channels),
      .weight_step = static_cast<ptrdiff_t>(columns.taps.step * filter.channels),
      .tap_rows = height,
      .tap_columns = width,
      .stride = columns.stride,
      .outputs = full_columns.size - (left_over < 3 ? left_over : 0),
      .channels = channels.size,
      .output = nullptr,
      .output_step = destination.column_step,
  };

  for (size_t row = 0; row < rows.outputs.count; ++row) {
    for (size_t column = 0; column < columns.outputs.count;) {
      aim_taps(row, column);
      float* const output = destination.At(row, column);
      if (column == full_columns.first && row - line_rows.first < line_rows.size) {
        line.pixels = taps[0].pixel;
        line.output = output;
        loops.convolve_line(line, finish);
        column += line.outputs;
      } else {
        const size_t place = column - full_columns.first;
        const size_t count = place < full_columns.size ? full_columns.size - place : 1;
        loops.convolve_pixels({taps, taps + height * width, channels.size, count,
                               columns.stride * line.pixel_step, output, destination.column_step},
                              finish);
        column += count;
      }
    }
  }
}

}  // namespace lanefold::depthwise
