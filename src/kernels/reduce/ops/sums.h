// The ops that add: short trees in the input's precision, then a wider running total.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "src/base/exp.h"
#include "src/base/magnitudes.h"
#include "src/kernels/reduce/ops/fold.h"
#include "src/kernels/reduce/ops/powers.h"

namespace lanefold::reduce {

// A running total of `V`s. Float32 and bytes go up to float64; float64, to a sum and its rounding
// error.
using Compensated = Pair<F64x4, F64x4>;
template <class V>
using Total = std::conditional_t<std::is_same_v<V, F64x4>, Compensated, F64x4>;

inline F64x4 ToTotal(F32x4 v) { return ToDouble(v); }
inline F64x4 ToTotal(I32x4 v) { return ToDouble(v); }
inline Compensated ToTotal(F64x4 v) { return {v, Doubles(0)}; }
inline F64x4 ValueOf(F64x4 total) { return total; }
// The rounding error of an infinite sum comes out as NaN, and is left out.
inline F64x4 ValueOf(Compensated total) {
  return total.first + (total.second & IsFinite(total.first));
}

LANEFOLD_INLINE Compensated operator+(Compensated a, Compensated b) {
  const F64x4 sum = a.first + b.first;
  const F64x4 taken = sum - a.first;
  return {sum, (a.first - (sum - taken)) + (b.first - taken) + (a.second + b.second)};
}

struct Square {
  template <class V>
  LANEFOLD_INLINE static V Of(V x) {
    return x * x;
  }
};

struct NanAsZero {
  template <class V>
  LANEFOLD_INLINE static V Of(V x) {
    return AndNot(x, IsNan(x));
  }
};

// Σ Term(x), without wrapping.
template <class In, class Term = Itself>
struct Sum : Fold<Sum<In, Term>, In> {
  using V = typename In::Vector;
  static constexpr bool kSquares = std::is_same_v<Term, Square>;
  // A sum of magnitudes only grows, so it overflows only if its result does.
  template <class Other>
  using Over = std::conditional_t<std::is_same_v<Term, Magnitude>, void, Sum<Other, Term>>;

  static V Identity() { return Filled<V>(0); }
  LANEFOLD_INLINE static V Map(V x, Site<V> /*site*/) { return Term::Of(x); }
  LANEFOLD_INLINE static V Combine(V a, V b) { return a + b; }
  LANEFOLD_INLINE static Total<V> Widen(V sum) { return ToTotal(sum); }
  LANEFOLD_INLINE static Total<V> Merge(Total<V> a, Total<V> b) { return a + b; }
};

// Σ Term(x), modulo 2^32.
template <class In, class Term = Itself>
struct WrappingSum : Fold<WrappingSum<In, Term>, In> {
  static constexpr bool kHasShortBlocks = false;
  static I32x4 Identity() { return Splat(0); }
  LANEFOLD_INLINE static I32x4 Map(I32x4 x, Site<I32x4> /*site*/) { return Term::Of(x); }
  LANEFOLD_INLINE static I32x4 Combine(I32x4 a, I32x4 b) { return a + b; }
};

// The base of sums whose terms lie between 0 and 1, and so need no rescue.
template <class In>
struct SumOfFractions : Sum<In> {
  static constexpr bool kCentered = true;
  template <class Other>
  using Over = void;
};

// Σ e^(x - center), where the center is the maximum.
template <class In>
struct SumOfExps : SumOfFractions<In> {
  using V = typename In::Vector;
  LANEFOLD_INLINE static V Map(V x, Site<V> site) {
    if constexpr (std::is_same_v<V, F32x4>) {
      return ExpOfNonPositive(AwayFromZero(x - site.center));
    } else {
      return Exp(x - site.center);
    }
  }
};

// Σ (|x| / center)^p, where the center is the largest magnitude.
template <class In>
struct SumOfPowers : SumOfFractions<In> {
  [[gnu::noinline]] static F64x4 Map(F64x4 x, Site<F64x4> site) {
    const double order = site.parameter;
    if (order > 16 || order != std::floor(order))
      return Exp(LogOfRatio(Abs(x), site.center) * Doubles(order));
    // An int32 may exceed its center, which has been rounded to float32.
    const F64x4 ratio = Min(Abs(x) / site.center, Doubles(1));
    F64x4 power = ratio;
    for (auto factors = static_cast<int>(order); factors > 1; --factors) power = power * ratio;
    return power;
  }
};

// Two folds over the same elements.
template <class A, class B>
struct Both : Fold<Both<A, B>, typename A::In> {
  using V = typename A::V;
  using State = Pair<decltype(A::Identity()), decltype(B::Identity())>;
  using Wide = Pair<decltype(A::Widen(A::Identity())), decltype(B::Widen(B::Identity()))>;
  static constexpr bool kCentered = A::kCentered || B::kCentered;
  static constexpr bool kSquares = A::kSquares || B::kSquares;
  template <class Other>
  using Over = Both<typename A::template Over<Other>, typename B::template Over<Other>>;

  static State Identity() { return {A::Identity(), B::Identity()}; }
  LANEFOLD_INLINE static State Map(V x, Site<V> site) { return {A::Map(x, site), B::Map(x, site)}; }
  LANEFOLD_INLINE static State Combine(State a, State b) {
    return {A::Combine(a.first, b.first), B::Combine(a.second, b.second)};
  }
  LANEFOLD_INLINE static Wide Widen(State s) { return {A::Widen(s.first), B::Widen(s.second)}; }
  LANEFOLD_INLINE static Wide Merge(Wide a, Wide b) {
    return {A::Merge(a.first, b.first), B::Merge(a.second, b.second)};
  }
};

// How many elements are not NaN.
template <class In>
struct CountOfNumbers : Fold<CountOfNumbers<In>, In> {
  using V = typename In::Vector;
  template <class Other>
  using Over = CountOfNumbers<Other>;

  static I32x4 Identity() { return Splat(0); }
  LANEFOLD_INLINE static I32x4 Map(V x, Site<V> /*site*/) {
    return AndNot(Splat(1), ToIntMask(IsNan(x)));
  }
  LANEFOLD_INLINE static I32x4 Combine(I32x4 a, I32x4 b) { return a + b; }
};

// Σ d and Σ d², where d is x less the center, a rounded mean. The first corrects for that rounding.
template <class In, bool kSkipsNan = false>
struct Deviations : Both<Sum<In>, Sum<In, Square>> {
  using V = typename In::Vector;
  static constexpr bool kCentered = true;
  template <class Other>
  using Over = Deviations<Other, kSkipsNan>;

  LANEFOLD_INLINE static Pair<V, V> Map(V x, Site<V> site) {
    V deviation = x - site.center;
    if constexpr (kSkipsNan) deviation = AndNot(deviation, IsNan(x));
    return {deviation, deviation * deviation};
  }
};

// The endings.

struct AsSum {
  static F64x4 Apply(auto total, const Totals& /*totals*/) { return ValueOf(total); }
  static F32x4 ApplyToState(F32x4 sum, const Totals& /*totals*/) { return sum; }
};

struct AsMean {
  static F64x4 Apply(auto total, const Totals& totals) {
    return ValueOf(total) / Doubles(totals.count);
  }
  static F32x4 ApplyToState(F32x4 sum, const Totals& totals) {
    return sum / Splat(static_cast<float>(totals.count));
  }
};

// For a float32 result, in which the rounding of a float64 reciprocal is lost.
struct AsNarrowMean : AsMean {
  static F64x4 Apply(F64x4 total, const Totals& totals) {
    return total * Doubles(1 / totals.count);
  }
};

template <class V>
struct AsVariance {
  static F64x4 Apply(Pair<Total<V>, Total<V>> deviations, const Totals& totals) {
    return Of(deviations, Doubles(totals.count), totals.parameter);
  }
  static F64x4 Apply(Pair<Pair<Total<V>, Total<V>>, I32x4> counted, const Totals& totals) {
    return Of(counted.first, ToDouble(counted.second), totals.parameter);
  }

  // float32 is enough here. The subtraction cancels only if the deviations are a few units in the
  // last place of the mean, and then both products are exact.
  static F32x4 ApplyToState(Pair<F32x4, F32x4> deviations, const Totals& totals) {
    const auto [drift, squares] = deviations;
    const F32x4 about_the_mean = squares * Splat(static_cast<float>(totals.count)) - drift * drift;
    const auto divisor =
        static_cast<float>(totals.count * std::max(totals.count - totals.parameter, 0.0));
    return Max(about_the_mean, Splat(0.0f)) / Splat(divisor);
  }

 private:
  static F64x4 Of(Pair<Total<V>, Total<V>> deviations, F64x4 count, double correction) {
    const F64x4 drift = ValueOf(deviations.first);
    const F64x4 squares = ValueOf(deviations.second);
    // This is the sum of squares about the true mean, times the count, so that there is only one
    // division.
    const F64x4 about_the_mean = squares * count - drift * drift;
    return Max(about_the_mean, Doubles(0)) / (count * Max(count - Doubles(correction), Doubles(0)));
  }
};

struct AsMeanOfNumbers {
  static F64x4 Apply(auto counted, const Totals& /*totals*/) {
    return ValueOf(counted.first) / ToDouble(counted.second);
  }
};

template <class Ending>
struct RootOf {
  static constexpr bool kTakesRoot = true;
  static F64x4 Apply(auto wide, const Totals& totals) { return Sqrt(Ending::Apply(wide, totals)); }
  static F32x4 ApplyToState(auto state, const Totals& totals) {
    return Sqrt(Ending::ApplyToState(state, totals));
  }
};

using AsNorm = RootOf<AsSum>;

struct AsLogSum {
  static F64x4 Apply(auto total, const Totals& /*totals*/) { return Log(ValueOf(total)); }
};

// In the next two endings, a center that is not finite is itself the answer. So is a norm's center
// of zero.

struct AsLogSumExp {
  static F64x4 Apply(auto total, const Totals& totals) {
    return totals.center + (Log(ValueOf(total)) & IsFinite(totals.center));
  }
};

struct AsPowerNorm {
  static F64x4 Apply(auto total, const Totals& totals) {
    const F64x4 is_usable =
        totals.center / totals.center == Doubles(1);  // NOLINT(misc-redundant-expression)
    return TimesExp(totals.center, (Log(ValueOf(total)) / Doubles(totals.parameter)) & is_usable);
  }
};

}  // namespace lanefold::reduce
