// The output is cut into tiles. A tile resizes each input row that it needs along the row, once,
// and mixes two of those into an output row.
#include "src/kernels/image/resize.h"

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"
#include "src/kernels/move/gather.h"

namespace lanefold {
namespace {

using image::Ruler;
using image::Tap;

// Two rows of a tile and its taps stay in the first-level cache.
constexpr size_t kTileRowFloats = 2048;
constexpr size_t kTileColumns = 512;
constexpr size_t kTileFloats = 32 << 10;

// A tile has all the channels of its pixels, or else one column: so its rows are contiguous.
struct Tile {
  size_t image;
  Range rows;
  Range columns;
  Range channels;
};

// Cuts an output into tiles, and numbers them.
class Tiling {
 public:
  explicit Tiling(const ImageShape& shape) : shape_(shape) {
    const size_t channels = std::min(shape.channels, kTileRowFloats);
    const size_t columns = std::min({shape.width, kTileColumns, kTileRowFloats / channels});
    layers_ = DivideRoundingUp(shape.channels, channels);
    strips_ = DivideRoundingUp(shape.width, columns);
    bands_ = DivideRoundingUp(shape.height, kTileFloats / (columns * channels));
  }

  size_t count() const { return shape_.batch * bands_ * strips_ * layers_; }
  uint64_t cost() const { return uint64_t{12} * shape_.batch * shape_.ImageSize(); }

  Tile operator[](size_t index) const {
    const auto take = [&](size_t extent, size_t parts) {
      return EvenPart(extent, parts, std::exchange(index, index / parts) % parts);
    };
    const Range channels = take(shape_.channels, layers_);
    const Range columns = take(shape_.width, strips_);
    const Range rows = take(shape_.height, bands_);
    return {index, rows, columns, channels};
  }

  // Where a tile's first row starts.
  size_t OffsetOf(const Tile& tile) const {
    return tile.image * shape_.ImageSize() + tile.rows.first * shape_.RowSize() +
           tile.columns.first * shape_.channels + tile.channels.first;
  }

 private:
  ImageShape shape_;
  size_t layers_;
  size_t strips_;
  size_t bands_;
};

// A tile's columns. Their taps count elements from the start of an input row.
struct Strip {
  Tap taps[kTileColumns];
  size_t columns;
  size_t channels;
};

// Resizes one input row along its length. It writes whole vectors, and so up to three floats past
// the end. Unless `kCareful`, it may also read that far past the last pixel.
template <class T, bool kCareful>
void MixColumns(const void* row, const Strip& strip, float* to) {
  const size_t channels = strip.channels;
  const auto mix = [row, channels](const Tap& tap, size_t channel) LANEFOLD_INLINE_LAMBDA {
    const auto load = [&](int32_t offset) LANEFOLD_INLINE_LAMBDA {
      const float* from = static_cast<const float*>(row) + offset + channel;
      const F32x4 bits = kCareful ? LoadUpTo(from, channels - channel) : Load(from);
      return std::is_same_v<T, float> ? bits : ToFloat(BitCast<I32x4>(bits));
    };
    const F32x4 weight = LoadSplat(&tap.weight);
    return kCareful ? image::Mix(load(tap.low), load(tap.high), weight)
                    : image::HastyMix(load(tap.low), load(tap.high), weight);
  };
  const Tap* const end = strip.taps + strip.columns;
  if (!kCareful && channels <= 4) {
    for (const Tap* tap = strip.taps; tap != end; ++tap, to += channels) Store(to, mix(*tap, 0));
    return;
  }
  for (const Tap* next = strip.taps; next != end; ++next, to += channels) {
    const Tap tap = *next;
    LANEFOLD_NO_UNROLL
    for (size_t channel = 0; channel < channels; channel += 4) {
      Store(to + channel, mix(tap, channel));
    }
  }
}

// Mixes two resized rows into a row of the output, and returns whether every result is known to be
// finite.
template <bool kCareful>
bool MixRows(const float* upper, const float* lower, float weight, size_t count, float* to) {
  const F32x4 weights = Splat(weight);
  F32x4 total = Splat(0.0f);
  size_t i = 0;
  if constexpr (!kCareful) {
    for (; i + 8 <= count; i += 8) {
      const F32x4 first = image::HastyMix(Load(upper + i), Load(lower + i), weights);
      const F32x4 second = image::HastyMix(Load(upper + i + 4), Load(lower + i + 4), weights);
      Store(to + i, first);
      Store(to + i + 4, second);
      total = total + (first + second);
    }
  }
  for (; i < count; i += 4) {
    const size_t left = count - i;
    const F32x4 mixed = image::Mix(LoadUpTo(upper + i, left), LoadUpTo(lower + i, left), weights);
    StoreUpTo(to + i, mixed, left);
    total = total + mixed;
  }
  return !AnyBitSet(total * Splat(0.0f) != Splat(0.0f));
}

// One image of the input, float32 or int32, and where it is sampled.
struct Source {
  const float* pixels;
  size_t readable;  // The number of elements from there to the end of the tensor.
  size_t row_size;
  DType dtype;
  Ruler rows;
  Ruler columns;
};

// Computes a tile, and returns whether every result is known to be finite. If not, the tile must be
// computed again with the careful loops.
bool MixTile(const Source& source, const Strip& strip, Range rows, bool careful, float* output,
             size_t output_row_size) {
  float buffers[2][kTileRowFloats + 4];
  struct Held {
    float* values;
    int32_t row;
  } upper = {buffers[0], -1}, lower = {buffers[1], -1};
  const auto hold = [&](Held& held, int32_t row) {
    if (std::exchange(held.row, row) == row) return;
    const size_t start = static_cast<size_t>(row) * source.row_size;
    const bool overruns = strip.channels % 4 != 0 && start + source.row_size + 3 > source.readable;
    constexpr void (*kLoops[2][2])(const void*, const Strip&, float*) = {
        {MixColumns<float, false>, MixColumns<float, true>},
        {MixColumns<int32_t, false>, MixColumns<int32_t, true>}};
    kLoops[source.dtype == DType::kInt32][careful || overruns](source.pixels + start, strip,
                                                               held.values);
  };
  const auto mix_rows = careful ? MixRows<true> : MixRows<false>;
  for (size_t y = 0; y < rows.size; ++y, output += output_row_size) {
    const Tap tap = source.rows.TapOf(rows.first + y);
    if (tap.low == lower.row || tap.high == upper.row) {
      if (tap.low != upper.row) std::swap(upper, lower);
    }
    hold(upper, tap.low);
    if (tap.high != tap.low) hold(lower, tap.high);
    const float* second = tap.high != tap.low ? lower.values : upper.values;
    const size_t count = strip.columns * strip.channels;
    if (!mix_rows(upper.values, second, tap.weight, count, output) && !careful) return false;
  }
  return true;
}

void Interpolate(const Source& source, const ImageShape& shape, const Tile& tile, float* output) {
  Strip strip;
  strip.columns = tile.columns.size;
  strip.channels = tile.channels.size;
  const auto offset_of = [&](int32_t column) {
    return static_cast<int32_t>(static_cast<size_t>(column) * shape.channels + tile.channels.first);
  };
  for (size_t x = 0; x < strip.columns; ++x) {
    const Tap tap = source.columns.TapOf(tile.columns.first + x);
    strip.taps[x] = {offset_of(tap.low), offset_of(tap.high), tap.weight};
  }
  for (const bool careful : {false, true}) {
    if (MixTile(source, strip, tile.rows, careful, output, shape.RowSize())) return;
  }
}

// Copies the nearest pixel to each sample of a tile, whatever the type. `output` is where the tile
// starts.
void Pick(const uint8_t* pixels, const ResizeProblem& problem, const Ruler& rows,
          const Ruler& columns, const Tile& tile, size_t element_size, uint8_t* output) {
  int32_t picks[kTileColumns];
  for (size_t x = 0; x < tile.columns.size; ++x) {
    picks[x] = columns.TapOf(tile.columns.first + x).low;
  }
  const size_t pixel_bytes = problem.input.channels * element_size;
  const size_t row_bytes = problem.output.width * pixel_bytes;
  const size_t bytes = tile.columns.size * tile.channels.size * element_size;
  const GatherLayout layout = {1, 1, problem.input.width, tile.columns.size, pixel_bytes};
  int32_t previous = -1;
  for (size_t y = 0; y < tile.rows.size; ++y, output += row_bytes) {
    const int32_t row = rows.TapOf(tile.rows.first + y).low;
    const uint8_t* from = pixels + static_cast<size_t>(row) * problem.input.width * pixel_bytes;
    if (std::exchange(previous, row) == row) {
      std::memcpy(output, output - row_bytes, bytes);
    } else if (tile.columns.size == 1) {
      from += static_cast<size_t>(picks[0]) * pixel_bytes + tile.channels.first * element_size;
      std::memcpy(output, from, bytes);
    } else {
      Gather(from, picks, layout, output, nullptr);
    }
  }
}

Source SourceOf(const ImageShape& shape, DType dtype, const void* input, size_t image,
                const Ruler& rows, const Ruler& columns) {
  return {static_cast<const float*>(input) + image * shape.ImageSize(),
          (shape.batch - image) * shape.ImageSize(),
          shape.RowSize(),
          dtype,
          rows,
          columns};
}

// Returns the samples of `range` that lie inside the image, which are always consecutive.
Range InsideOf(const Ruler& ruler, Range range) {
  while (range.size > 0 && !ruler.IsInside(range.first + range.size - 1)) --range.size;
  for (; range.size > 0 && !ruler.IsInside(range.first); --range.size) ++range.first;
  return range;
}

}  // namespace

bool ResizeCommand::Check() const {
  const bool types_fit = interpolation == Interpolation::kNearest
                             ? input.dtype == output.dtype
                             : input.dtype != DType::kBool && output.dtype == DType::kFloat32;
  return types_fit && image::CanSampleEach(input, output);
}

void ResizeCommand::Run(const Context& context) const {
  const ResizeProblem problem = {ImageShape::Of(input), ImageShape::Of(output), interpolation};
  const ImageShape& from = problem.input;
  const ImageShape& to = problem.output;
  const Ruler rows = Ruler::ForResize(from.height, to.height, interpolation, alignment);
  const Ruler columns = Ruler::ForResize(from.width, to.width, interpolation, alignment);
  const Tiling tiling(to);
  ParallelFor(context.pool, tiling.count(), tiling.cost(), [&](size_t task) {
    const Tile tile = tiling[task];
    if (interpolation == Interpolation::kBilinear) {
      return Interpolate(SourceOf(from, input.dtype, input.data(), tile.image, rows, columns), to,
                         tile, static_cast<float*>(output.data()) + tiling.OffsetOf(tile));
    }
    const size_t bytes = input.element_size();
    Pick(static_cast<const uint8_t*>(input.data()) + tile.image * from.ImageSize() * bytes, problem,
         rows, columns, tile, bytes,
         static_cast<uint8_t*>(output.data()) + tiling.OffsetOf(tile) * bytes);
  });
}

bool CropAndResizeCommand::Check() const {
  return image::CanSample(input, output) && input.dtype != DType::kBool &&
         box_images.size == output.shape[0] && boxes.size == uint64_t{4} * box_images.size;
}

Status CropAndResizeCommand::Run(const Context& context) const {
  const size_t batch = input.shape[0];
  if (const auto outside = FindIndexOutside({box_images.data(), box_images.size}, batch)) {
    return {"the box index {} is not in [0, {}]", {*outside, static_cast<int64_t>(batch) - 1}};
  }
  if (output.size == 0) return {};
  const ImageShape from = ImageShape::Of(input);
  const ImageShape to = ImageShape::Of(output);
  const Tiling tiling(to);
  ParallelFor(context.pool, tiling.count(), tiling.cost(), [&](size_t task) {
    const Tile tile = tiling[task];
    const float* box = boxes.data() + 4 * tile.image;
    const Source source = SourceOf(
        from, input.dtype, input.data(), static_cast<size_t>(box_images.data()[tile.image]),
        Ruler::ForCrop(from.height, to.height, interpolation, box[0], box[2]),
        Ruler::ForCrop(from.width, to.width, interpolation, box[1], box[3]));
    const Tile inside = {tile.image, InsideOf(source.rows, tile.rows),
                         InsideOf(source.columns, tile.columns), tile.channels};
    if (inside.rows.size < tile.rows.size || inside.columns.size < tile.columns.size) {
      float* const first = output.data() + tiling.OffsetOf(tile);
      for (size_t y = 0; y < tile.rows.size; ++y) {
        std::fill_n(first + y * to.RowSize(), tile.columns.size * tile.channels.size, fill);
      }
    }
    if (inside.rows.size == 0 || inside.columns.size == 0) return;
    Interpolate(source, to, inside, output.data() + tiling.OffsetOf(inside));
  });
  return {};
}

}  // namespace lanefold
