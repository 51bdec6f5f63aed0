// What a sum of floats needs for input so large or so small that its lanes leave their range: the
// limits within which that cannot happen, and a fold to redo it by.
#pragma once

#include <limits>
#include <type_traits>

#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/ops/fold.h"

namespace lanefold::reduce {

template <class F>
using InFloat64 = typename F::template Over<Source<typename F::In::Element, F64x4>>;

template <class F>
concept NeedsRescue = F::In::kMayBeNan && !std::is_void_v<InFloat64<F>>;

constexpr double PowerOfTwo(int exponent) {
  double power = 1;
  for (; exponent > 0; --exponent) power *= 2;
  for (; exponent < 0; ++exponent) power /= 2;
  return power;
}

template <class F, class Ending>
inline constexpr SafeRange kSafeRange = [] {
  if constexpr (NeedsRescue<F>) {
    using Limits = std::numeric_limits<typename F::In::Element>;
    // No sum of terms under 2^kHugeTerm overflows. A float32 state has under 2^7 terms; a float64
    // one has more, because it is merged with others before it is checked.
    constexpr int kHugeTerm = Limits::max_exponent - (sizeof(typename F::V) == 16 ? 8 : 24);
    if (!F::kSquares) return SafeRange{.huge_element = PowerOfTwo(kHugeTerm)};

    // A square that underflows is off by less than a unit in the last place of the least normal
    // number. A variance is the mean of such squares, and a sum has up to 2^31 of them.
    constexpr int kLeastSum = Limits::min_exponent + 31;
    constexpr int kLeast = F::kCentered ? Limits::min_exponent + 5 : kLeastSum;
    constexpr bool kTakesRoot = requires { Ending::kTakesRoot; };
    // The limits on elements leave margins, because a deviation from the mean can be twice the
    // largest element, or as small as the last place of the smallest.
    return SafeRange{.huge_element = PowerOfTwo(kHugeTerm / 2 - 4),
                     .tiny_element = PowerOfTwo(Limits::min_exponent / 2 + Limits::digits + 6),
                     .least_output = PowerOfTwo(kTakesRoot ? kLeast / 2 : kLeast),
                     .least_sum = PowerOfTwo(kLeastSum)};
  } else {
    return SafeRange{};
  }
}();

// `F` in float64 lanes, with accumulators of the same type as its own. No sum or square of float32
// leaves their range. float64 elements are first multiplied by the parameter, a power of two.
template <class F>
struct Rescue : Fold<Rescue<F>, typename F::In> {
  using V = typename F::V;
  using Inner = InFloat64<F>;
  using State = decltype(Inner::Identity());
  using Wide = decltype(F::Widen(F::Identity()));
  static constexpr bool kCentered = F::kCentered;
  static constexpr bool kScales = std::is_same_v<V, F64x4>;
  static constexpr bool kHasShortBlocks = kScales;
  static constexpr size_t kMaxTree = 4;

  static State Identity() { return Inner::Identity(); }
  LANEFOLD_INLINE static State Map(V x, Site<V> site) {
    const F64x4 scale = Doubles(site.parameter);
    const auto lanes = [&](V v) { return kScales ? ToDouble(v) * scale : ToDouble(v); };
    return Inner::Map(lanes(x), {lanes(site.center), site.position, site.parameter});
  }
  LANEFOLD_INLINE static State Combine(State a, State b) { return Inner::Combine(a, b); }
  LANEFOLD_INLINE static Wide Widen(State state) {
    if constexpr (kScales) {
      return Inner::Widen(state);
    } else {
      return state;
    }
  }
  LANEFOLD_INLINE static Wide Merge(Wide a, Wide b) { return F::Merge(a, b); }
};

}  // namespace lanefold::reduce
