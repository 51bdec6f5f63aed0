#include "src/kernels/winograd/filter.h"

#include <algorithm>
#include <array>

#include "src/base/inner_loop.h"
#include "src/kernels/matmul/packing.h"

namespace lanefold {
namespace winograd {
namespace {

constexpr size_t kTaps = 9;
// Outside these, the transform of a column's weights could overflow, or round as denormals do.
constexpr float kLeastWeight = 0x1p-110f;
constexpr float kMostWeight = 0x1p100f;
// A tap that is this much lighter than another is as good as masked out.
constexpr float kTapRatio = 32;
// A column with fewer weights than this that are not zero may meet only zeros in an ordinary tile.
constexpr float kLeastCount = 100;

static_assert(kGroup == matmul::kPanelColumns);

// The transform along one axis, in the order of the points of loops.cc.
template <size_t kSide>
struct Axis {
  static constexpr float kA2 = kNear * kNear;
  static constexpr float kB2 = kFar * kFar;
  F32x4 half = Pinned(0.5f), zero_scale = Pinned(1 / (kA2 * kB2));
  F32x4 a = Pinned(kNear), a2 = Pinned(kA2), near_scale = Pinned(1 / (2 * kA2 * (kA2 - kB2)));
  F32x4 b = Pinned(kFar), b2 = Pinned(kB2), far_scale = Pinned(1 / (2 * kB2 * (kB2 - kA2)));

  LANEFOLD_INLINE std::array<F32x4, kSide + 2> operator()(F32x4 g0, F32x4 g1, F32x4 g2) const {
    if constexpr (kSide == 2) {
      return {g0, (g0 + g2 + g1) * half, (g0 + g2 - g1) * half, g2};
    } else {
      const F32x4 near_even = g0 + a2 * g2;
      const F32x4 far_even = g0 + b2 * g2;
      return {g0 * zero_scale,
              (near_even + a * g1) * near_scale,
              (near_even - a * g1) * near_scale,
              (far_even + b * g1) * far_scale,
              (far_even - b * g1) * far_scale,
              g2};
    }
  }
};

// The panels of one chain, for each tap. Their rows are `width` floats.
struct Taps {
  const float* panels[kTaps];
  size_t width;
  // The spare line keeps the taps out of each other's cache sets.
  alignas(64) float buffers[kTaps][(kChain + 1) * kGroup];

  Taps(const Filter& filter, Range columns, Range chain) : width(matmul::PanelWidth(columns.size)) {
    for (size_t tap = 0; tap < kTaps; ++tap) {
      panels[tap] =
          filter.panels(columns, {tap * filter.channels + chain.first, chain.size}, buffers[tap]);
    }
  }
};

template <size_t kSide>
[[gnu::noinline]] void Transform(const Taps& taps, size_t depth, float* weights) {
  constexpr size_t kSpan = kSide + 2;
  const Axis<kSide> axis;
  const size_t point_floats = PointFloats(depth);
  for (size_t k = 0; k < depth; ++k) {
    F32x4 halfway[kSpan][3][kGroup / 4];
    LANEFOLD_NO_UNROLL
    for (size_t x = 0; x < 3; ++x) {
      LANEFOLD_NO_UNROLL
      for (size_t j = 0; j < kGroup; j += 4) {
        // The columns past the last repeat some others. Their sums are never read.
        const size_t at = k * taps.width + std::min(j, taps.width - 4);
        const auto points = axis(Load(taps.panels[x] + at), Load(taps.panels[3 + x] + at),
                                 Load(taps.panels[6 + x] + at));
        LANEFOLD_UNROLL
        for (size_t y = 0; y < kSpan; ++y) halfway[y][x][j / 4] = points[y];
      }
    }
    LANEFOLD_NO_UNROLL
    for (size_t y = 0; y < kSpan; ++y) {
      float* const line = weights + y * kSpan * point_floats + k * kGroup;
      LANEFOLD_NO_UNROLL
      for (size_t j = 0; j < kGroup / 4; ++j) {
        const auto points = axis(halfway[y][0][j], halfway[y][1][j], halfway[y][2][j]);
        LANEFOLD_UNROLL
        for (size_t x = 0; x < kSpan; ++x) Store(line + x * point_floats + 4 * j, points[x]);
      }
    }
  }
}

// The magnitudes of one group of columns.
struct Magnitudes {
  float peaks[kGroup] = {};
  float counts[kGroup] = {};  // Of the weights that are not zero.
  float sums[kTaps][kGroup] = {};

  // `gains` has four partial maxima for each of the chain's channels.
  [[gnu::noinline]] void Add(const Taps& taps, size_t depth, F32x4* gains) {
    LANEFOLD_NO_UNROLL
    for (size_t tap = 0; tap < kTaps; ++tap) {
      LANEFOLD_NO_UNROLL
      for (size_t j = 0; j < taps.width; j += 4) {
        F32x4 peak = Load(peaks + j);
        F32x4 count = Load(counts + j);
        F32x4 sum = Load(sums[tap] + j);
        const float* from = taps.panels[tap] + j;
        LANEFOLD_NO_UNROLL
        for (size_t k = 0; k < depth; ++k, from += taps.width) {
          const F32x4 magnitude = Abs(Load(from));
          peak = Max(peak, magnitude);
          count = count + (Splat(1.0f) & (magnitude != Splat(0.0f)));
          sum = sum + magnitude;
          gains[k] = Max(gains[k], magnitude);
        }
        Store(peaks + j, peak);
        Store(counts + j, count);
        Store(sums[tap] + j, sum);
      }
    }
  }
};

}  // namespace

// The transform spreads each weight's rounding over all nine taps. That shows if one weight
// outweighs the rest of its column and meets a zero, or if a tap should contribute nothing.
void Survey(const Filter& filter, float* survey) {
  const size_t channels = filter.channels;
  F32x4 gains[kMaxChannels];
  std::fill_n(gains, channels, Splat(0.0f));
  float tap_shares[kTaps] = {};
  bool suits = true;
  ForEachPiece({0, filter.columns}, kGroup, [&](Range columns) {
    Magnitudes magnitudes;
    ForEachPiece({0, channels}, kChain, [&](Range chain) {
      magnitudes.Add(Taps(filter, columns, chain), chain.size, gains + chain.first);
    });
    LANEFOLD_NO_UNROLL
    for (size_t j = 0; j < columns.size; ++j) {
      float sum = 0;
      for (const auto& sums : magnitudes.sums) sum += sums[j];
      if (sum == 0) continue;
      const float peak = magnitudes.peaks[j];
      suits &= peak >= kLeastWeight && sum <= kMostWeight && 2 * peak <= sum;
      suits &= magnitudes.counts[j] >= std::min(kLeastCount, 6 * static_cast<float>(channels));
      for (size_t tap = 0; tap < kTaps; ++tap) tap_shares[tap] += magnitudes.sums[tap][j] / sum;
    }
  });
  std::fill_n(survey, SurveyFloats(channels), 0.0f);
  if (!suits || std::ranges::max(tap_shares) > kTapRatio * std::ranges::min(tap_shares)) return;
  survey[0] = 1;
  LANEFOLD_NO_UNROLL
  for (size_t c = 0; c < channels; ++c) survey[kGains + c] = Greatest(gains[c]);
}

void TransformChain(const Filter& filter, size_t side, Range columns, Range chain, float* weights) {
  const Taps taps(filter, columns, chain);
  side == 2 ? Transform<2>(taps, chain.size, weights) : Transform<4>(taps, chain.size, weights);
}

}  // namespace winograd

bool TransformFilterCommand::Check() const {
  return winograd::Takes(tile_side, channels, columns) &&
         filter.size >= winograd::kTaps * channels * columns &&
         output.size >= winograd::TransformedFloats(tile_side, channels, columns);
}

void TransformFilterCommand::Run(const Context& context) const {
  using namespace winograd;
  const size_t width = columns;
  const size_t depth = kTaps * channels;
  const matmul::Weights panels = {matmul::Lines::Of(filter.data(), width, depth, true), depth,
                                  nullptr};
  const Filter source = {channels, width, panels};
  Survey(source, output.data());
  ParallelFor(context.pool, DivideRoundingUp(width, kGroup), uint64_t{16} * output.size,
              [&](size_t group) {
                const Range some = {group * kGroup, std::min(kGroup, width - group * kGroup)};
                ForEachPiece({0, channels}, kChain, [&](Range chain) {
                  float* const weights =
                      output.data() + ChainOffset(tile_side, channels, some.first, chain.first);
                  TransformChain(source, tile_side, some, chain, weights);
                  for (size_t point = 1; point <= Points(tile_side); ++point) {
                    std::fill_n(weights + point * PointFloats(chain.size) - kGroup, kGroup, 0.0f);
                  }
                });
              });
}

}  // namespace lanefold
