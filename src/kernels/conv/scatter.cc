#include "src/kernels/conv/scatter.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"
#include "src/base/magnitudes.h"
#include "src/kernels/conv/patches.h"
#include "src/kernels/matmul/matmul.h"

namespace lanefold::conv {
namespace {

using namespace matmul;

// The products of up to kStripRows pixels are made in blocks of this many floats.
constexpr size_t kBlockFloats = 8192;
// Small images share a task until it has this many pixels of the output.
constexpr size_t kTaskPixels = 512;

// The output's channels that add to one channel of the input.
size_t DepthOf(const ConvShape& shape) { return shape.out_channels / shape.groups; }

// Whether more sums may meet in one element than the error bound allows in float32.
bool NeedsFloat64(const ConvShape& shape) {
  size_t sums = DivideRoundingUp(DepthOf(shape), kChain);
  for (const WindowAxis* axis : {&shape.window.depth, &shape.window.height, &shape.window.width}) {
    sums *= std::min({axis->outputs, axis->taps, DivideRoundingUp(axis->span(), axis->stride)});
  }
  return sums > 64;
}

// Writes what MatMul would for a dense filter: the products of `rows` pixels with some `columns` of
// the taps × channels.
void MultiplyDepthwise(const ConvShape& shape, const float* pixels, size_t rows,
                       const float* filter, Range columns, float* to) {
  const size_t depth = DepthOf(shape);
  const size_t first_channel = columns.first % shape.in_channels;
  for (; rows > 0; --rows, pixels += shape.out_channels) {
    const float* weights = filter + columns.first * depth;
    for (size_t left = columns.size, channel = first_channel; left > 0; channel = 0) {
      size_t count = std::min(left, shape.in_channels - channel);
      left -= count;
      const float* from = pixels + channel * depth;
      for (; depth == 1 && count >= 4; count -= 4, from += 4, weights += 4, to += 4) {
        Store(to, Load(from) * Load(weights));
      }
      for (; count > 0; --count) {
        double sum = 0;
        for (size_t i = 0; i < depth; ++i) sum += *from++ * *weights++;
        *to++ = static_cast<float>(sum);
      }
    }
  }
}

LANEFOLD_INLINE void Add(const float* from, size_t count, float* to) {
  LANEFOLD_NO_UNROLL
  for (; count >= 4; count -= 4, from += 4, to += 4) Store(to, Load(to) + Load(from));
  LANEFOLD_NO_UNROLL
  for (; count > 0; --count) *to++ += *from++;
}

LANEFOLD_INLINE void Add(const float* from, size_t count, double* to) {
  LANEFOLD_NO_UNROLL
  for (; count >= 4; count -= 4, from += 4, to += 4) {
    const F64x4 terms = ToDouble(Load(from));
    Store(to, Load(to) + terms.low);
    Store(to + 2, Load(to + 2) + terms.high);
  }
  LANEFOLD_NO_UNROLL
  for (; count > 0; --count) *to++ += *from++;
}

// Adds a block of products to `wide`, or to `sums` if that is null.
[[gnu::noinline]] void AddToWindows(const ConvShape& shape, Range pixels, Range columns,
                                    const float* block, float* sums, double* wide) {
  const auto [depth, height, width] = shape.window;
  const size_t channels = shape.in_channels;
  const size_t line_size = width.extent * channels;
  const size_t step = width.stride * channels;
  const Stretches stretches = CutIntoLines(shape.window, pixels);
  for (const Run& run : CutIntoRuns(shape.window, channels, width.dilation == 1, columns)) {
    const size_t length = run.length;
    for (const Stretch& stretch : stretches) {
      const size_t plane = depth.Position(stretch.z, run.z);
      const size_t row = height.Position(stretch.y, run.y);
      if (plane >= depth.extent || row >= height.extent) continue;
      const size_t line =
          ((stretch.image * depth.extent + plane) * height.extent + row) * line_size;
      const float* from = block + stretch.done * columns.size;
      size_t position = width.Position(stretch.x, run.x);
      size_t at = position * channels + run.skipped;
      for (size_t left = stretch.count; left > 0; --left) {
        if (position + run.taps - 1 < width.extent + run.taps - 1) {
          const size_t before = at < line_size ? 0 : 0 - at;
          const size_t count = std::min(length - before, line_size - (at + before));
          const size_t first = line + at + before;
          wide != nullptr ? Add(from + before, count, wide + first)
                          : Add(from + before, count, sums + first);
        }
        from += columns.size;
        position += width.stride;
        at += step;
      }
    }
    block += length;
  }
}

}  // namespace

float ScatterTime(const ConvShape& shape) {
  const Window& window = shape.window;
  const auto depth = static_cast<float>(DepthOf(shape));
  if (depth == 0 || depth > kSegment * kBlockFloats || window.output_pixels() == 0)
    return std::numeric_limits<float>::infinity();
  const auto taps = static_cast<float>(window.taps());
  const auto channels = static_cast<float>(shape.in_channels);
  const float runs =
      window.width.dilation == 1 ? taps / static_cast<float>(window.width.taps) : taps;
  const float product = shape.groups == 1 ? 0.03f * depth : 0.6f * (depth - 1);
  const float pixel = 2.5f * runs + (product + 0.2f) * (taps * channels + 3);
  return pixel * static_cast<float>(window.output_pixels()) +
         0.1f * channels * static_cast<float>(window.input_pixels());
}

bool MustScatter(const ConvShape& shape, std::span<const float> filter) {
  return std::isfinite(ScatterTime(shape)) && HoldsNonFinite(filter);
}

uint64_t ScatterScratchBytes(const ConvShape& shape) {
  if (!NeedsFloat64(shape)) return 0;
  return uint64_t{shape.batch} * shape.window.input_pixels() * shape.in_channels * sizeof(double);
}

void ScatterGradient(const ConvShape& shape, const float* output_gradient, const float* filter,
                     float* input_gradient, const Context& context) {
  const size_t image_pixels = shape.window.output_pixels();
  const size_t image_size = shape.window.input_pixels() * shape.in_channels;
  const size_t width = shape.window.taps() * shape.in_channels;
  const size_t depth = DepthOf(shape);
  auto* const wide = NeedsFloat64(shape) ? static_cast<double*>(context.scratch.data) : nullptr;
  // A deep product needs a copy of its block for each segment, and so has smaller blocks.
  const size_t room = kBlockFloats / DivideRoundingUp(depth, kSegment);
  const size_t tasks = DivideRoundingUp(shape.batch, 1 + kTaskPixels / (image_pixels + 1));
  const uint64_t cost = uint64_t{shape.FilterGradientDepth()} * width * (depth + 4);
  ParallelFor(context.pool, tasks, cost, [&](size_t task) {
    const Range images = EvenPart(shape.batch, tasks, task);
    const size_t first = images.first * image_size;
    const size_t size = images.size * image_size;
    if (wide != nullptr) {
      std::memset(wide + first, 0, size * sizeof(double));
    } else {
      std::memset(input_gradient + first, 0, size * sizeof(float));
    }
    float segments[kBlockFloats];
    const Machine machine = {GetLoops(), segments, nullptr};
    const size_t most_columns = std::min({width, kChain, room});
    const size_t most_rows = std::min(kStripRows, room / most_columns);
    const size_t end = (images.first + images.size) * image_pixels;
    for (size_t pixel = images.first * image_pixels; pixel < end; pixel += most_rows) {
      const size_t rows = std::min(most_rows, end - pixel);
      const float* const pixels = output_gradient + pixel * shape.out_channels;
      for (size_t column = 0; column < width; column += most_columns) {
        const Range columns = {column, std::min(most_columns, width - column)};
        float block[kBlockFloats];
        if (shape.groups == 1) {
          MatMul({{}, {}, rows, columns.size, depth, false, true}, pixels, filter + column * depth,
                 nullptr, {}, block, machine);
        } else {
          MultiplyDepthwise(shape, pixels, rows, filter, columns, block);
        }
        AddToWindows(shape, {pixel, rows}, columns, block, input_gradient, wide);
      }
    }
    for (size_t i = first; wide != nullptr && i < first + size; ++i) {
      input_gradient[i] = static_cast<float>(wide[i]);
    }
  });
}

}  // namespace lanefold::conv
