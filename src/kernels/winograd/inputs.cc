#include "src/kernels/winograd/inputs.h"

#include <algorithm>
#include <limits>

#include "src/base/inner_loop.h"
#include "src/kernels/winograd/filter.h"

namespace lanefold::winograd {
namespace {

// No pixel of a tile may exceed this many times the eight lesser pixels of any window together.
constexpr float kProportion = 2;
// However many channels share a pixel's sum, one value stands out of it as it would among this
// many.
constexpr float kSpikeChannels = 24;
// Within these, the transforms neither overflow nor round as denormals do.
constexpr float kLeastPeak = 0x1p-90f;
constexpr float kMostPeak = 0x1p100f;

constexpr float kZeros[kMaxChannels] = {};

// The sum of each vector's lanes.
LANEFOLD_INLINE F32x4 Totals(const F32x4 (&v)[4]) {
  const F32x4 low = Evens(v[0], v[1]) + Odds(v[0], v[1]);
  const F32x4 high = Evens(v[2], v[3]) + Odds(v[2], v[3]);
  return Evens(low, high) + Odds(low, high);
}

// The greatest of each vector's lanes.
LANEFOLD_INLINE F32x4 Tops(const F32x4 (&v)[4]) {
  const F32x4 low = Max(Evens(v[0], v[1]), Odds(v[0], v[1]));
  const F32x4 high = Max(Evens(v[2], v[3]), Odds(v[2], v[3]));
  return Max(Evens(low, high), Odds(low, high));
}

}  // namespace

Inputs::Inputs(const conv::Windows& windows, const Area& area, size_t side, const float* gains)
    : side_(side), height_(area.lines.size), width_(area.pixels.size) {
  const WindowAxis height = windows.window.height;
  const WindowAxis width = windows.window.width;
  const size_t channels = windows.channels;
  // Peak reads six pixels from the start of each tile.
  const size_t count = RoundUp(RoundUp(width_, side) - side + 6, 4);
  const size_t read = width_ + 2;
  LANEFOLD_NO_UNROLL
  for (size_t y = 0; y < side + 2; ++y) {
    const size_t row = height.Position(area.lines.first, y);
    const size_t extent = y < height_ + 2 && row < height.extent ? width.extent : 0;
    const size_t line = (area.image * height.extent + row) * width.extent;
    const float* const input = windows.input;
    const size_t first = width.Position(area.pixels.first, 0);
    LANEFOLD_NO_UNROLL
    for (size_t x = 0; x < count; ++x) {
      const bool is_inside = x < read && first + x < extent;
      pixels_[y][x] = is_inside ? input + (line + first + x) * channels : kZeros;
    }
    Measure(y, count, channels, gains);
  }
}

[[gnu::noinline]] void Inputs::Measure(size_t line, size_t count, size_t channels,
                                       const float* gains) {
  const F32x4 sign = Pinned(-0.0f);
  const F32x4 magnitude_bits = ~sign;
  const F32x4 top_scale = Splat(static_cast<float>(channels) / kSpikeChannels);
  LANEFOLD_NO_UNROLL
  for (size_t x = 0; x < count; x += 4) {
    const float* pixels[4];
    for (size_t i = 0; i < 4; ++i) pixels[i] = pixels_[line][x + i];
    F32x4 plain[4] = {};
    F32x4 weighted[4] = {};
    F32x4 tops[4] = {};
    size_t c = 0;
    const auto add = [&](size_t lanes) LANEFOLD_INLINE_LAMBDA {
      const F32x4 gain = Load(gains + c);
      LANEFOLD_UNROLL
      for (size_t i = 0; i < 4; ++i) {
        const F32x4 magnitude = LoadUpTo(pixels[i] + c, lanes) & magnitude_bits;
        plain[i] = plain[i] + magnitude;
        tops[i] = Max(tops[i], magnitude);
        weighted[i] = weighted[i] + magnitude * gain;
      }
    };
    LANEFOLD_NO_UNROLL
    for (; c + 4 <= channels; c += 4) add(4);
    if (c < channels) add(channels - c);
    // Max keeps a NaN in its first operand.
    Store(plain_[line] + x, Max(Totals(plain), Tops(tops) * top_scale));
    Store(weighted_[line] + x, Totals(weighted));
  }
}

// Each lane is one column of windows. An infinity or a NaN makes the rest of its windows NaN.
[[gnu::noinline]] float Inputs::Peak(const Sizes& sizes, size_t x) const {
  const auto columns = static_cast<int32_t>(std::min(side_, width_ - x));
  const F32x4 is_output = BitCast<F32x4>(LaneNumbers() < Splat(columns));
  F32x4 sums[3] = {};
  F32x4 peaks[3] = {};
  F32x4 peak = {};
  F32x4 is_nan = {};
  F32x4 least_rest = Splat(std::numeric_limits<float>::infinity());
  LANEFOLD_NO_UNROLL
  for (size_t y = 0; y < height_ + 2; ++y) {
    const float* const line = Opaque(sizes[y] + x);
    sums[0] = sums[1];
    sums[1] = sums[2];
    sums[2] = Load(line) + Load(line + 1) + Load(line + 2);
    peaks[0] = peaks[1];
    peaks[1] = peaks[2];
    peaks[2] = Max(Max(Load(line), Load(line + 1)), Load(line + 2));
    if (y < 2) continue;
    const F32x4 greatest = Max(Max(peaks[0], peaks[1]), peaks[2]);
    const F32x4 rest = sums[0] + sums[1] + sums[2] - greatest;
    peak = Max(peak, greatest);
    least_rest = Min(least_rest, rest);
    is_nan = is_nan | (rest != rest);
  }
  const float most = Greatest(peak & is_output);
  const F32x4 is_outweighed = least_rest * Splat(kProportion) < Splat(most);
  return AnyBitSet((is_nan | is_outweighed) & is_output) ? std::numeric_limits<float>::quiet_NaN()
                                                         : most;
}

bool Inputs::IsDoubtful(size_t x) const {
  const auto is_in_range = [](float peak) { return peak >= kLeastPeak && peak <= kMostPeak; };
  const float plain = Peak(plain_, x);
  return plain != 0 && !(is_in_range(plain) && is_in_range(Peak(weighted_, x)));
}

}  // namespace lanefold::winograd
