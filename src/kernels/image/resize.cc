#include "src/kernels/image/resize.h"

#include <algorithm>
#include <cstring>

#include "src/base/arithmetic.h"
#include "src/kernels/image/bilinear.h"
#include "src/kernels/image/sampler.h"
#include "src/kernels/image/tiles.h"
#include "src/kernels/move/gather.h"

namespace lanefold {
namespace {

using namespace image;

// A row that is only copied repays a gather of its own from this many pixels or bytes on.
constexpr size_t kLongRowPixels = 32;
constexpr size_t kLongRowBytes = 1024;
constexpr size_t kMaxPicks = 4096;
// A crop of up to this many vectors does not repay the set-up of a tile.
constexpr size_t kTinyCropVectors = 16;

// Copies the nearest pixel to each sample of a tile, whatever the type. One gather takes several
// short rows, and all of the tile's images if it takes them whole.
void Pick(const uint8_t* input, const ImageShape& from, const Ruler& rows, const Ruler& columns,
          const Tile& tile, const ImageShape& to, size_t element_size, uint8_t* output) {
  Tap taps[2][kTileSide];
  rows.FindTaps(tile.rows, from.width, taps[0]);
  columns.FindTaps(tile.columns, 1, taps[1]);
  const size_t width = tile.columns.size;
  const size_t pixels = from.height * from.width;
  const size_t pixel_bytes = from.channels * element_size;
  const size_t row_bytes = to.width * pixel_bytes;
  const size_t bytes = width * tile.channels.size * element_size;
  const bool is_short = bytes == row_bytes && width < kLongRowPixels && bytes < kLongRowBytes;
  const size_t band = is_short ? kMaxPicks / width : 1;
  const bool takes_whole = bytes == row_bytes && tile.rows.size == to.height && to.height <= band;
  const size_t together = takes_whole ? tile.images.size : 1;
  input += tile.images.first * pixels * pixel_bytes + tile.channels.first * element_size;
  output += tile.OffsetIn(to) * element_size;
  int32_t picks[kMaxPicks];
  for (size_t y = 0; y < tile.rows.size; y += band) {
    const size_t height = std::min(band, tile.rows.size - y);
    const int32_t top = taps[0][y].low;
    if (y == 0 || is_short) {
      int32_t* next = picks;
      for (const Tap& row : Taps(taps[0] + y, height)) {
        LANEFOLD_NO_UNROLL
        for (const Tap& column : Taps(taps[1], width)) *next++ = row.low - top + column.low;
      }
    }
    for (size_t image = 0; image < tile.images.size; image += together) {
      const uint8_t* const row = input + (image * pixels + static_cast<size_t>(top)) * pixel_bytes;
      uint8_t* const at = output + (image * to.height + y) * row_bytes;
      if (!is_short && y > 0 && taps[0][y - 1].low == top) {
        std::memcpy(at, at - row_bytes, bytes);
      } else if (tile.channels.size < from.channels) {
        std::memcpy(at, row + static_cast<size_t>(picks[0]) * pixel_bytes, bytes);
      } else {
        Gather(row, picks, {1, together, pixels, height * width, pixel_bytes}, at, nullptr);
      }
    }
  }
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
  ImageShape from = ImageShape::Of(input);
  ImageShape to = ImageShape::Of(output);
  // If the width stays, a row is as good as one pixel, and an image as one long row.
  if (from.width == to.width) {
    from = {from.batch, 1, from.height, from.RowSize()};
    to = {to.batch, 1, to.height, to.RowSize()};
  }
  const Ruler rows = Ruler::ForResize(from.height, to.height, interpolation, alignment);
  const Ruler columns = Ruler::ForResize(from.width, to.width, interpolation, alignment);
  const bool is_bilinear = interpolation == Interpolation::kBilinear;
  const bool is_wide = is_bilinear && MixesInOnePass(input, rows, to);
  ForEachTile(to, is_wide ? kTileFloats : kTileRowFloats, context.pool, [&](const Tile& tile) {
    if (is_bilinear) {
      return Interpolate(input, from, tile.images.first, rows, columns, tile, to,
                         static_cast<float*>(output.data()));
    }
    Pick(static_cast<const uint8_t*>(input.data()), from, rows, columns, tile, to,
         input.element_size(), static_cast<uint8_t*>(output.data()));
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
  const bool is_tiny = to.height * to.width * DivideRoundingUp(to.channels, 4) <= kTinyCropVectors;
  ForEachTile(to, kTileRowFloats, context.pool, [&](const Tile& tile) {
    image::Sampler sampler(input, interpolation, Splat(fill), output.data() + tile.OffsetIn(to));
    for (size_t i = tile.images.first; i < tile.images.first + tile.images.size; ++i) {
      const float* box = boxes.data() + 4 * i;
      const Ruler rows = Ruler::ForCrop(from.height, to.height, interpolation, box[0], box[2]);
      const Ruler columns = Ruler::ForCrop(from.width, to.width, interpolation, box[1], box[3]);
      const auto image = static_cast<size_t>(box_images.data()[i]);
      if (is_tiny) {
        for (size_t y = 0; y < to.height; ++y) {
          const double row = rows.Spot(y);
          LANEFOLD_NO_UNROLL
          for (size_t x = 0; x < to.width; ++x)
            sampler.Add(image, image::PairOf(columns.Spot(x), row));
        }
        continue;
      }
      Tile part = {{i, 1}, tile.rows, tile.columns, tile.channels};
      float* const first = output.data() + part.OffsetIn(to);
      part.rows = InsideOf(rows, tile.rows);
      part.columns = InsideOf(columns, tile.columns);
      if (part.rows.size < tile.rows.size || part.columns.size < tile.columns.size) {
        for (size_t y = 0; y < tile.rows.size; ++y) {
          std::fill_n(first + y * to.RowSize(), tile.columns.size * tile.channels.size, fill);
        }
      }
      if (part.rows.size == 0 || part.columns.size == 0) continue;
      Interpolate(input, from, image, rows, columns, part, to, output.data());
    }
    sampler.Flush();
  });
  return {};
}

}  // namespace lanefold
