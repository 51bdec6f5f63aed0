#include "src/kernels/image/bilinear.h"

#include <algorithm>
#include <span>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"

namespace lanefold::image {
namespace {

// A band has room for eight rows of kTileRowFloats.
constexpr size_t kBandFloats = 16 << 10;

// Resizes some lines of pixels, all by the same taps. Offsets and steps count elements.
struct Pass {
  const float* input;  // Or int32.
  size_t readable;     // From there on.
  bool is_int32;
  std::span<const int32_t> lines;  // Where each starts.
  Taps taps;
  size_t channels;
  float* output;
  size_t pixel_step;
  size_t line_step;
};

// Calls `visit(low, high, weight, to)` for each pixel of a pass.
template <class Visit>
LANEFOLD_INLINE void ForEachPixel(const Pass pass, Visit visit) {
  float* line_output = pass.output;
  LANEFOLD_NO_UNROLL
  for (const int32_t line : pass.lines) {
    const float* const from = pass.input + line;
    float* to = line_output;
    LANEFOLD_NO_UNROLL
    for (const Tap& tap : pass.taps) {
      visit(from + tap.low, from + tap.high, LoadSplat(&tap.weight), to);
      to += pass.pixel_step;
    }
    line_output += pass.line_step;
  }
}

[[gnu::noinline]] void MixCarefully(const Pass& pass) {
  ForEachPixel(pass, [&](const float* low, const float* high, F32x4 weight, float* to) {
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < pass.channels; i += 4) {
      const size_t lanes = pass.channels - i;
      const auto load = [&](const float* from) {
        return AsFloats(LoadUpTo(from + i, lanes), pass.is_int32);
      };
      StoreUpTo(to + i, Mix(load(low), load(high), weight), lanes);
    }
  });
}

// With fewer than four channels, it reads and writes whole vectors all the same.
template <bool kIsInt32>
[[gnu::noinline]] void MixHastily(const Pass& pass) {
  const size_t channels = pass.channels;
  F32x4 total = {};
  const auto mix = [&]<size_t kVectors>(const float* low, const float* high, F32x4 weight,
                                        float* to) LANEFOLD_INLINE_LAMBDA {
    F32x4 mixed[kVectors];
    for (size_t i = 0; i < kVectors; ++i) {
      mixed[i] = HastyMix(AsFloats(Load(low + 4 * i), kIsInt32),
                          AsFloats(Load(high + 4 * i), kIsInt32), weight);
      Store(to + 4 * i, mixed[i]);
    }
    if constexpr (kVectors == 4) mixed[0] = (mixed[0] + mixed[1]) + (mixed[2] + mixed[3]);
    if constexpr (!kIsInt32) total = total + mixed[0];
  };
  if (channels <= 4) {
    ForEachPixel(
        pass, [&](auto... pixel) LANEFOLD_INLINE_LAMBDA { mix.template operator()<1>(pixel...); });
  } else {
    ForEachPixel(pass, [&](const float* low, const float* high, F32x4 weight,
                           float* to) LANEFOLD_INLINE_LAMBDA {
      size_t i = 0;
      LANEFOLD_NO_UNROLL
      for (; i + 16 <= channels; i += 16) {
        mix.template operator()<4>(Opaque(low + i), Opaque(high + i), weight, Opaque(to + i));
      }
      if (i == channels) return;
      LANEFOLD_NO_UNROLL
      for (; i + 4 < channels; i += 4)
        mix.template operator()<1>(low + i, high + i, weight, to + i);
      // The last vector may overlap the one before.
      i = channels - 4;
      mix.template operator()<1>(low + i, high + i, weight, to + i);
    });
  }
  if (AnyBitSet(total - total)) MixCarefully(pass);
}

// Runs a pass. With `has_slack`, its output is dense, and may be overrun by three floats.
[[gnu::noinline]] void RunPass(const Pass& pass, bool has_slack) {
  const auto mix_hastily = pass.is_int32 ? MixHastily<true> : MixHastily<false>;
  const size_t channels = pass.channels;
  if (channels >= 4) return mix_hastily(pass);
  if (pass.pixel_step != channels) return MixCarefully(pass);
  // A pixel needs care if its vector would read past the input, or spill on what is not written
  // later. In a flipped crop, the first column and the first pair of lines are the last in memory.
  const Taps taps = pass.taps;
  const auto overruns = [&](size_t line, size_t tap) {
    const int32_t row = std::max({pass.lines[0], pass.lines[line > 0 ? 1 : 0], pass.lines[line]});
    const int32_t column = std::max(taps[0].high, taps[tap].high);
    return static_cast<size_t>(row) + static_cast<size_t>(column) + 4 > pass.readable;
  };
  const size_t spilling = has_slack ? 0 : 3 / channels;
  const size_t lines = pass.lines.size();
  size_t line = pass.line_step == taps.size() * channels ? lines : 0;
  while (line > 0 &&
         (overruns(line - 1, taps.size() - 1) || (lines - line) * taps.size() < spilling)) {
    --line;
  }
  Pass part = pass;
  part.lines = pass.lines.first(line);
  mix_hastily(part);
  for (; line < lines; ++line) {
    size_t count = taps.size() - std::min(taps.size(), spilling);
    while (count > 0 && overruns(line, count - 1)) --count;
    part.lines = pass.lines.subspan(line, 1);
    part.output = pass.output + line * pass.line_step;
    part.taps = taps.first(count);
    mix_hastily(part);
    part.output += count * channels;
    part.taps = taps.subspan(count);
    MixCarefully(part);
  }
}

// Does both passes at once, for floats of at least four channels. Returns whether all is finite,
// and so has the bits that the two would give.
[[gnu::noinline]] bool MixBothWays(const float* image, Taps rows, Taps columns, size_t channels,
                                   float* output, size_t row_step) {
  // What is not finite makes a NaN of these. Mixing leaves the multipliers idler than the adders.
  F32x4 zeros[3] = {};
  for (const Tap& row : rows) {
    const F32x4 down = LoadSplat(&row.weight);
    const ptrdiff_t below = row.high - row.low;
    float* to = std::exchange(output, output + row_step);
    for (const Tap& column : columns) {
      const F32x4 across = LoadSplat(&column.weight);
      const float* const left = image + row.low + column.low;
      const float* const right = image + row.low + column.high;
      const auto mix = [&]<size_t kVectors>(size_t first) LANEFOLD_INLINE_LAMBDA {
        const float* const corners[] = {Opaque(left + first), Opaque(right + first),
                                        Opaque(left + below + first),
                                        Opaque(right + below + first)};
        float* const at = Opaque(to + first);
        for (size_t i = 0; i < kVectors; ++i) {
          const auto corner = [&](size_t k) { return LoadInOrder(corners[k] + 4 * i); };
          const F32x4 mixed = HastyMix(HastyMix(corner(0), corner(1), across),
                                       HastyMix(corner(2), corner(3), across), down);
          StoreInOrder(at + 4 * i, mixed);
          F32x4& zero = zeros[kVectors == 1 ? 2 : i];
          zero = zero * mixed;
        }
      };
      size_t i = 0;
      LANEFOLD_NO_UNROLL
      for (; i + 8 <= channels; i += 8) mix.template operator()<2>(i);
      // The last step may overlap the one before.
      if (channels - i > 4) mix.template operator()<1>(i);
      if (i != channels) mix.template operator()<1>(channels - 4);
      to += channels;
    }
  }
  // Adding 0 clears the sign that negative values leave.
  return !AnyBitSet(F32x4{} + zeros[0] + zeros[1] + zeros[2]);
}

// Some consecutive rows of the output, and the rows of the input that they need.
struct Band {
  size_t row_size;
  size_t max_lines;
  bool mixes_rows;  // If not, each row is made from a line of its own.
  bool is_flipped;
  size_t row_count = 0;
  size_t line_count = 0;
  Tap rows[kTileSide];  // Among the lines, once those are resized and packed.
  int32_t lines[kTileSide];

  bool IsFull() const { return line_count + 2 > max_lines || row_count == kTileSide; }

  // Takes rows of the image at `offset` until it is full, and returns how many.
  size_t Take(Taps taps, int32_t offset) {
    taps = taps.first(std::min(taps.size(), (mixes_rows ? kTileSide : max_lines) - row_count));
    if (!mixes_rows) {
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < taps.size(); ++i) lines[row_count + i] = offset + taps[i].low;
      line_count = row_count += taps.size();
      return taps.size();
    }
    const auto size = static_cast<int32_t>(row_size);
    size_t count = line_count;
    Tap* next = rows + row_count;
    // Rows rise, so a line that is listed already is one of the last two.
    int32_t last = -1;
    for (const Tap tap : taps) {
      if (count + 2 > max_lines) break;
      lines[count] = offset + tap.low;
      count += tap.low > last ? 1 : 0;
      lines[count] = offset + tap.high;
      count += tap.high > std::max(last, tap.low) ? 1 : 0;
      last = is_flipped ? -1 : tap.high;
      const int32_t high = static_cast<int32_t>(count - 1) * size;
      *next++ = {tap.low == tap.high ? high : high - size, high, tap.weight};
    }
    line_count = count;
    const size_t taken = static_cast<size_t>(next - rows) - row_count;
    row_count += taken;
    return taken;
  }
};

}  // namespace

// Bands gain little where a picture shrinks. And while they resize lines, memory stands idle, which
// costs a large output more than it saves in arithmetic.
bool MixesInOnePass(const Tensor& input, const Ruler& rows, const ImageShape& to) {
  const bool is_large = to.batch * to.ImageSize() > (1 << 20) && to.height > 1;
  const double shrinking = to.channels > 4 ? 1.1 : 1.5;
  const double least_step =
      is_large ? std::max(0.25, 4.0 / static_cast<double>(to.channels)) : shrinking;
  return input.dtype == DType::kFloat32 && to.channels >= 4 && rows.step >= least_step;
}

void Interpolate(const Tensor& input, const ImageShape& from, size_t image, const Ruler& rows,
                 const Ruler& columns, const Tile& tile, const ImageShape& to, float* output) {
  Tap taps[2][kTileSide];
  rows.FindTaps(tile.rows, from.RowSize(), taps[0]);
  columns.FindTaps(tile.columns, from.channels, taps[1]);
  const Taps row_taps(taps[0], tile.rows.size);
  const size_t start = image * from.ImageSize() + tile.channels.first;
  const float* const pixels = static_cast<const float*>(input.buffer->data) + start;
  bool is_done = MixesInOnePass(input, rows, to);
  for (size_t i = 0; is_done && i < tile.images.size; ++i) {
    is_done = MixBothWays(pixels + i * from.ImageSize(), row_taps, {taps[1], tile.columns.size},
                          tile.channels.size, output + tile.OffsetIn(to) + i * to.ImageSize(),
                          to.RowSize());
  }
  if (is_done) return;

  // Rows that are too long for a band are taken in parts.
  if (const size_t most = kTileRowFloats / tile.channels.size; tile.columns.size > most) {
    const size_t parts = DivideRoundingUp(tile.columns.size, most);
    for (size_t i = 0; i < parts; ++i) {
      Tile part = tile;
      part.columns = EvenPart(tile.columns.size, parts, i);
      part.columns.first += tile.columns.first;
      Interpolate(input, from, image, rows, columns, part, to, output);
    }
    return;
  }

  output += tile.OffsetIn(to);
  Band band;
  band.row_size = tile.columns.size * tile.channels.size;
  band.mixes_rows = std::ranges::any_of(row_taps, [](Tap tap) { return tap.low != tap.high; });
  // Where no line serves two rows, nothing is lost by bands that fit the first-level cache.
  band.max_lines =
      std::min(kTileSide, (rows.step >= 2 ? 2 * kTileRowFloats : kBandFloats) / band.row_size);
  band.is_flipped = rows.step < 0;

  float resized[kBandFloats + 3];
  const auto write_band = [&](float* at) {
    RunPass({.input = pixels,
             .readable = input.size - start,
             .is_int32 = input.dtype == DType::kInt32,
             .lines = {band.lines, band.line_count},
             .taps = {taps[1], tile.columns.size},
             .channels = tile.channels.size,
             .output = band.mixes_rows ? resized : at,
             .pixel_step = tile.channels.size,
             .line_step = band.mixes_rows ? band.row_size : to.RowSize()},
            band.mixes_rows);
    if (!band.mixes_rows) return;
    // The resized rows are now the pixels of one line.
    static constexpr int32_t kOneLine[] = {0};
    RunPass({.input = resized,
             .readable = std::size(resized),
             .is_int32 = false,
             .lines = kOneLine,
             .taps = {band.rows, band.row_count},
             .channels = band.row_size,
             .output = at,
             .pixel_step = to.RowSize(),
             .line_step = 0},
            false);
  };

  // A band goes on into the next image if that comes next in the output.
  const size_t skipped_rows = to.height - tile.rows.size;
  for (size_t i = 0; i < tile.images.size; ++i, output += skipped_rows * to.RowSize()) {
    for (Taps left = row_taps; !left.empty();) {
      left = left.subspan(band.Take(left, static_cast<int32_t>(i * from.ImageSize())));
      if (!band.IsFull() && skipped_rows == 0 && i + 1 < tile.images.size) continue;
      write_band(output);
      output += band.row_count * to.RowSize();
      band.row_count = band.line_count = 0;
    }
  }
}

}  // namespace lanefold::image
