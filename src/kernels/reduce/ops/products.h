#pragma once

#include <cstdint>
#include <type_traits>

#include "src/base/quad.h"
#include "src/kernels/reduce/ops/fold.h"

namespace lanefold::reduce {

// Π x as a float64 fraction and a power of two. The fraction is brought back near 1 after every few
// factors, so nothing overflows or underflows: it is zero, infinite or NaN only if a factor is.
template <class In>
struct Product : Fold<Product<In>, In> {
  using V = typename In::Vector;
  using State = Pair<F64x4, I32x4>;
  // Only the exponent of a block is sure to fit an int32.
  using Wide = Pair<F64x4, F64x4>;
  static constexpr bool kHasShortBlocks = false;
  static constexpr bool kMultiplies = true;
  // Rows of 4-byte elements go by lane until they are very long, because a long row takes three
  // more steps to join its lanes, and up to eight for its tail.
  static constexpr size_t kMaxRunByLane = sizeof(typename In::Element) == 4 ? 2047 : 3;
  // So many factors of a narrower type, and a fraction near 1, stay within float64's range.
  static constexpr size_t kMaxTree = 6;

  static State Identity() { return {Doubles(1), Splat(0)}; }
  LANEFOLD_INLINE static State Map(V x, Site<V> /*site*/) {
    const State factor = {ToDouble(x), Splat(0)};
    return std::is_same_v<typename In::Element, double> ? Normalized(factor) : factor;
  }
  LANEFOLD_INLINE static State Combine(State a, State b) {
    return {a.first * b.first, a.second + b.second};
  }
  LANEFOLD_INLINE static State Append(State running, State later) {
    return Normalized(Combine(running, later));
  }
  LANEFOLD_INLINE static Wide Widen(State state) { return {state.first, ToDouble(state.second)}; }
  LANEFOLD_INLINE static Wide Merge(Wide a, Wide b) {
    const Wide merged = Widen(Normalized({a.first * b.first, Splat(0)}));
    return {merged.first, merged.second + (a.second + b.second)};
  }

 private:
  // Multiplies a normal fraction by the power of two that brings it into [1, 16). That scale is
  // made by inverting the fraction's exponent bits. Its last two bits are fixed, so the scale is
  // never zero or infinite, and a zero, an infinity or a NaN stays what it is.
  LANEFOLD_INLINE static State Normalized(State state) {
    const F64x4 scale = {ScaleFor(state.first.low), ScaleFor(state.first.high)};
    const I32x4 tops = Odds(BitCast<I32x4>(scale.low), BitCast<I32x4>(scale.high));
    return {state.first * scale, state.second + (Splat(kHoisted1023) - (tops >> 20))};
  }
  LANEFOLD_INLINE static F64x2 ScaleFor(F64x2 fraction) {
    return (fraction & Splat(kHoistedTwoToThe1021)) ^ Splat(kHoistedTwoToThe1023);
  }
};

// Π x, modulo 2^32.
template <class In>
struct WrappingProduct : Fold<WrappingProduct<In>, In> {
  static constexpr bool kHasShortBlocks = false;
  static I32x4 Identity() { return Splat(1); }
  LANEFOLD_INLINE static I32x4 Map(I32x4 x, Site<I32x4> /*site*/) { return x; }
  LANEFOLD_INLINE static I32x4 Combine(I32x4 a, I32x4 b) { return a * b; }
};

// For results of type `Real`.
template <class Real>
struct AsProduct {
  static F64x4 Apply(Pair<F64x4, F64x4> product, const Totals& /*totals*/) {
    const auto [fraction, exponent] = product;
    const F64x4 most = Clamped(exponent);
    if constexpr (sizeof(Real) == 4) return fraction * TwoToThe(most);
    // A float64 result may need a power of two that is itself out of range.
    return fraction * TwoToThe(most) * TwoToThe(Clamped(exponent - most));
  }
  static F64x4 ApplyToState(Pair<F64x4, I32x4> product, const Totals& /*totals*/)
    requires(sizeof(Real) == 4)
  {
    const I32x4 high = (Min(Max(product.second, Splat(-900)), Splat(900)) + Splat(1023)) << 20;
    return product.first * F64x4{BitCast<F64x2>(ShuffleQuads<0, 4, 1, 5>(Splat(0), high)),
                                 BitCast<F64x2>(ShuffleQuads<2, 6, 3, 7>(Splat(0), high))};
  }

 private:
  static F64x4 Clamped(F64x4 n) { return Min(Max(n, Doubles(-900)), Doubles(900)); }
  static F64x4 TwoToThe(F64x4 n) {
    // The addition leaves the biased exponent in the low bits.
    const F64x4 biased = n + Doubles(0x1.8p52 + 1023);
    return {{wasm_i64x2_shl(biased.low.raw, 52)}, {wasm_i64x2_shl(biased.high.raw, 52)}};
  }
};

}  // namespace lanefold::reduce
