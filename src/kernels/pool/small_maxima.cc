#include "src/kernels/pool/small_maxima.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace lanefold::pooling {
namespace {

// Max keeps only the NaN of its first argument, but one comparison tells whether either of a pair
// was NaN.
template <size_t kTaps>
LANEFOLD_INLINE F32x4 GreatestOrNan(const float* const (&taps)[kTaps], size_t lane, F32x4 nan) {
  F32x4 best = Load(taps[0] + lane);
  F32x4 are_numbers = ~F32x4{};
  for (size_t i = kTaps % 2; i < kTaps; i += 2) {
    const F32x4 second = Load(taps[i + 1] + lane);
    const F32x4 greater = Max(i == 0 ? best : Load(taps[i] + lane), second);
    are_numbers = are_numbers & (second <= greater);
    best = i == 0 ? greater : Max(best, greater);
  }
  return best | AndNot(nan, Opaque(are_numbers));
}

// A pixel's last step may overlap the one before.
template <size_t kTaps>
void Maxima(const Run run, const size_t* taps, const float* input, float* output) {
  size_t offsets[kTaps] = {};
  for (size_t i = 1; i < kTaps; ++i) offsets[i] = taps[i] / sizeof(float);
  const F32x4 nan = Pinned(std::numeric_limits<float>::quiet_NaN());
  const size_t last = run.channels - kSmallWindowStep;
  LANEFOLD_NO_UNROLL
  for (size_t left = run.pixels; left > 0;
       --left, input += run.stride, output += run.output_stride) {
    LANEFOLD_NO_UNROLL
    for (size_t channel = 0;; channel = std::min(channel + kSmallWindowStep, last)) {
      const float* const first = Opaque(input + channel);
      const float* from[kTaps];
      for (size_t i = 0; i < kTaps; ++i) from[i] = Opaque(first + offsets[i]);
      float* const to = Opaque(output + channel);
      LANEFOLD_UNROLL
      for (size_t lane = 0; lane < kSmallWindowStep; lane += 4)
        Store(to + lane, GreatestOrNan(from, lane, nan));
      if (channel == last) break;
    }
  }
}

}  // namespace

void FindSmallMaxima(const Run& run, std::span<const size_t> taps, const float* input,
                     float* output) {
  static constexpr auto kByTaps = []<size_t... kI>(std::index_sequence<kI...>) {
    return std::array{Maxima<kI + 1>...};
  }(std::make_index_sequence<kMaxSmallWindow>());
  kByTaps[taps.size() - 1](run, taps.data(), input + run.input, output + run.output);
}

}  // namespace lanefold::pooling
