#include "src/kernels/pool/small_maxima.h"

#include <array>
#include <limits>
#include <utility>

#include "src/base/inner_loop.h"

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
  // The compiler would turn each comparison into its complement, at two more instructions.
  return best | AndNot(nan, F32x4{Opaque(are_numbers.raw)});
}

template <size_t kTaps>
void Maxima(const Grid& grid, const size_t* taps, const float* input, float* output) {
  const auto [channel, lanes, outer, inner, excess] = grid;
  size_t offsets[kTaps] = {};
  for (size_t i = 1; i < kTaps; ++i) offsets[i] = taps[i] / sizeof(float);
  const F32x4 nan = Pinned(std::numeric_limits<float>::quiet_NaN());
  LANEFOLD_NO_UNROLL
  for (size_t line = 0; line < outer.count; ++line) {
    const float* first = input + channel + line * outer.stride;
    float* to = output + channel + line * outer.output_stride;
    LANEFOLD_NO_UNROLL
    for (size_t left = inner.count;;) {
      const float* from[kTaps];
      for (size_t i = 0; i < kTaps; ++i) from[i] = Opaque(first + offsets[i]);
      LANEFOLD_UNROLL
      for (size_t lane = 0; lane < 16; lane += 4) Store(to + lane, GreatestOrNan(from, lane, nan));
      if (--left == 0) break;
      const size_t back = left == 1 ? excess : 0;
      first = Opaque(first + (inner.stride - back));
      to = Opaque(to + (inner.output_stride - back));
    }
  }
}

}  // namespace

void FindSmallMaxima(const Grid& grid, Taps taps, const float* input, float* output) {
  static constexpr auto kByTaps = []<size_t... kI>(std::index_sequence<kI...>) {
    return std::array{Maxima<kI + 1>...};
  }(std::make_index_sequence<kMaxSmallWindow>());
  kByTaps[taps.size() - 1](grid, taps.data(), input, output);
}

}  // namespace lanefold::pooling
