// Elementary functions of float32 vectors, over the whole range: denormals, infinities and NaN
// included. docs/kernels.md gives their errors. A lane's result never depends on its neighbours,
// though the branches for rare inputs do.
#pragma once

#include <limits>

#include "src/base/exp.h"
#include "src/base/simd.h"

namespace lanefold::elementwise {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

inline F32x4 Floor(F32x4 x) { return {wasm_f32x4_floor(x.raw)}; }
inline F64x2 Floor(F64x2 x) { return {wasm_f64x2_floor(x.raw)}; }
inline F32x4 Ceil(F32x4 x) { return {wasm_f32x4_ceil(x.raw)}; }
inline F32x4 RoundToEven(F32x4 x) { return {wasm_f32x4_nearest(x.raw)}; }
inline F32x4 SignBit(F32x4 x) { return x & Splat(-0.0f); }

// NaN stays NaN.
template <class T>
inline Vec<T> Clamp(Vec<T> x, Vec<T> low, Vec<T> high) {
  return Min(Max(x, low), high);
}

// The coefficients start with that of the highest power.
template <class T, class... Rest>
LANEFOLD_INLINE Vec<T> Polynomial(Vec<T> x, T leading, Rest... rest) {
  Vec<T> sum = Splat(leading);
  ((sum = sum * x + Splat(T{rest})), ...);
  return sum;
}

// Within ± this, e^x and its power of two are normal numbers.
inline constexpr float kPlainExpReach = 87;
// Below this, e^x rounds to zero.
inline constexpr float kExpVanishes = -104;
// Below this, e^x is denormal.
inline constexpr float kExpUnderflows = -0x1.5d589ep6f;

// Processors stall on a product that is denormal. This is x for use beside terms near 1, but never
// so small that its square underflows.
LANEFOLD_INLINE F32x4 Nudged(F32x4 x) { return x + Splat(0x1p-35f); }

// e^x × 2^shift, which must be a normal number, as must its power of two.
LANEFOLD_INLINE F32x4 ShiftedExp(F32x4 x, I32x4 shift) {
  ExpParts parts = SplitExp(Nudged(x));
  parts.biased_n = parts.biased_n + shift;
  return (parts.fraction + Splat(1.0f)) * parts.TwoToTheN();
}

LANEFOLD_INLINE F32x4 PlainExp(F32x4 x) { return ShiftedExp(x, Splat(0)); }

// Scales the lanes of `is_tiny`, which are in [0, 1], by 2^-126. A sum rounds them as that product
// would, and does not stall.
LANEFOLD_INLINE F32x4 ScaledDown(F32x4 x, F32x4 is_tiny) {
  const F32x4 one = is_tiny & Splat(1.0f);
  return BitCast<F32x4>(BitCast<I32x4>(x + one) - BitCast<I32x4>(one));
}

LANEFOLD_INLINE F32x4 WideExp(F32x4 x) {
  const F32x4 is_tiny = x < Splat(kExpUnderflows);
  // A positive x gives half of its result first, as 2^n may be out of range when that is not.
  const F32x4 is_halved = x > Splat(0.0f);
  const I32x4 shift = BitCast<I32x4>(is_halved) | (BitCast<I32x4>(is_tiny) & Splat(126));
  const F32x4 e = ShiftedExp(Clamp(x, Splat(kExpVanishes), Splat(89.0f)), shift);
  return ScaledDown(e + (e & is_halved), is_tiny);
}

LANEFOLD_INLINE F32x4 Exp(F32x4 x) {
  if (AnyBitSet(Abs(x) > Splat(kPlainExpReach))) [[unlikely]] {
    return WideExp(x);
  }
  return PlainExp(x);
}

// e^x - 1 within ±kPlainExpReach, but for the sign of zero.
LANEFOLD_INLINE F32x4 PlainExpm1(F32x4 x) {
  const ExpParts parts = SplitExp(x);
  return parts.fraction * parts.TwoToTheN() + (parts.TwoToTheN() - Splat(1.0f));
}

LANEFOLD_INLINE F32x4 Expm1(F32x4 x) {
  const F32x4 result = PlainExpm1(Max(x, Splat(-kPlainExpReach))) | SignBit(x);
  const F32x4 is_huge = x > Splat(kPlainExpReach);
  if (AnyBitSet(is_huge)) [[unlikely]] {
    return Select(is_huge, WideExp(x), result);
  }
  return result;
}

// Below 2^-13 tanh(x) rounds to x, and the formula is spared squares that would underflow.
LANEFOLD_INLINE F32x4 Tanh(F32x4 x) {
  const F32x4 a = Clamp(Abs(x), Splat(0x1p-13f), Splat(10.0f));
  const F32x4 m = PlainExpm1(a + a);
  return Min(m / (m + Splat(2.0f)), Abs(x)) | SignBit(x);
}

LANEFOLD_INLINE F32x4 PlainSigmoid(F32x4 x) {
  return Splat(1.0f) / (PlainExp(x ^ Splat(-0.0f)) + Splat(1.0f));
}

LANEFOLD_INLINE F32x4 WideSigmoid(F32x4 x) {
  // Far to the left e^-x overflows, and the result is e^x.
  const F32x4 is_tiny = x < Splat(kExpUnderflows);
  const F32x4 bounded = Clamp(x, Splat(kExpVanishes), Splat(kPlainExpReach));
  const F32x4 e =
      ShiftedExp(bounded ^ AndNot(Splat(-0.0f), is_tiny), BitCast<I32x4>(is_tiny) & Splat(126));
  return ScaledDown(Select(is_tiny, e, Splat(1.0f) / (e + Splat(1.0f))), is_tiny);
}

// A positive finite number as mantissa × 2^exponent, with the mantissa in [√½, √2).
struct LogParts {
  F32x4 mantissa;
  F32x4 exponent;
};

LANEFOLD_INLINE LogParts SplitNormal(F32x4 x) {
  const I32x4 exponent = (BitCast<I32x4>(x) - BitCast<I32x4>(Splat(0x1.6a09e6p-1f))) >> 23;
  return {BitCast<F32x4>(BitCast<I32x4>(x) - (exponent << 23)), ToFloat(exponent)};
}

LANEFOLD_INLINE LogParts SplitPositive(F32x4 x) {
  const F32x4 is_denormal = x < Splat(0x1p-126f);
  const LogParts parts = SplitNormal(Select(is_denormal, x * Splat(0x1p24f), x));
  return {parts.mantissa, parts.exponent - (is_denormal & Splat(24.0f))};
}

// By the series of the float64 Log in base/exp.cc, of which four terms do here.
LANEFOLD_INLINE F32x4 Log(LogParts x) {
  const F32x4 f = x.mantissa - Splat(1.0f);
  const F32x4 s = f / (f + Splat(2.0f));
  const F32x4 series = Polynomial(s * s, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3) * (s * s);
  const F32x4 small = s * (f - series) - x.exponent * Splat(0x1.7f7d1cp-20f);
  return x.exponent * Splat(0x1.62e4p-1f) + (f - small);
}

LANEFOLD_INLINE F32x4 Log(F32x4 x) {
  const F32x4 is_finite = x < Splat(kInfinity);
  if (AnyBitSet(~(is_finite & (x >= Splat(0x1p-126f))))) [[unlikely]] {
    const F32x4 special = Select(x == Splat(0.0f), Splat(-kInfinity), Sqrt(x));  // NaN or infinity.
    return Select(is_finite & (x > Splat(0.0f)), Log(SplitPositive(x)), special);
  }
  return Log(SplitNormal(x));
}

// Returns the amount by which ln(sum) falls short of ln(1 + x), where `sum` is 1 + x rounded.
LANEFOLD_INLINE F32x4 Log1pCorrection(F32x4 x, F32x4 sum) {
  return (x - (sum - Splat(1.0f))) / sum;
}

LANEFOLD_INLINE F32x4 Log1p(F32x4 x) {
  const F32x4 sum = x + Splat(1.0f);
  const F32x4 correction = Log1pCorrection(x, sum);
  return (Log(sum) + AndNot(correction, correction != correction)) | SignBit(x);
}

LANEFOLD_INLINE F32x4 Softplus(F32x4 x) {
  const F32x4 e = Exp(x | Splat(-0.0f));
  const F32x4 sum = e + Splat(1.0f);
  return Max(x, Splat(0.0f)) + (Log(SplitNormal(sum)) + Log1pCorrection(e, sum));
}

}  // namespace lanefold::elementwise
