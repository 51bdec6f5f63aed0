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

LANEFOLD_INLINE F32x4 PlainExp(F32x4 x) {
  const ExpParts parts = SplitExp(x);
  return (parts.fraction + Splat(1.0f)) * parts.TwoToTheN();
}

LANEFOLD_INLINE F32x4 WideExp(F32x4 x) {
  // Lanes that would underflow to zero, such as masked logits, skip it: some processors stall
  // there.
  const F32x4 vanishes = x < Splat(kExpVanishes);
  const ExpParts parts = SplitExp(Min(AndNot(x, vanishes), Splat(89.0f)));
  // 2^n in two factors, as it may itself be out of range when the result is not.
  const I32x4 both = parts.biased_n + Splat(127);
  const I32x4 half = both >> 1;
  const F32x4 scaled = (parts.fraction + Splat(1.0f)) * BitCast<F32x4>(half << 23);
  return AndNot(scaled * BitCast<F32x4>((both - half) << 23), vanishes);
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

LANEFOLD_INLINE F32x4 Tanh(F32x4 x) {
  const F32x4 m = PlainExpm1(Min(Abs(x), Splat(10.0f)) * Splat(2.0f));
  return m / (m + Splat(2.0f)) | SignBit(x);
}

LANEFOLD_INLINE F32x4 PlainSigmoid(F32x4 x) {
  return Splat(1.0f) / (PlainExp(x ^ Splat(-0.0f)) + Splat(1.0f));
}

LANEFOLD_INLINE F32x4 Sigmoid(F32x4 x) {
  const F32x4 one = Splat(1.0f);
  if (AnyBitSet(Abs(x) > Splat(kPlainExpReach))) [[unlikely]] {
    // Far to the left e^-x overflows, and the result is e^x.
    const F32x4 is_tiny = x < Splat(-kPlainExpReach);
    const F32x4 e = WideExp(Select(is_tiny, x, Max(-x, Splat(-kPlainExpReach))));
    return Select(is_tiny, e, one / (e + one));
  }
  return PlainSigmoid(x);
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

// Minimax fits of erf(x) / x - 1 on [0, 1], and of ln erfc(x) on [1, 4], beyond which erf is 1.
LANEFOLD_INLINE F32x4 Erf(F32x4 x) {
  const F32x4 one = Splat(1.0f);
  const F32x4 a = Min(Abs(x), Splat(4.0f));
  const F32x4 near = Polynomial(a * a, 0x1.4771fcp-14f, -0x1.a3515ep-11f, 0x1.53f224p-8f,
                                -0x1.b7f71ap-6f, 0x1.ce2ce6p-4f, -0x1.81273ep-2f, 0x1.06eba8p-3f);
  const F32x4 far = Polynomial(a - one, -0x1.2f4b5p-10f, 0x1.286e1ep-7f, -0x1.50421ep-5f,
                               -0x1.afba48p-1f, -0x1.51c97p+1f, -0x1.d97fcp+0f);
  return Select(a < one, near * a + a, one - PlainExp(far)) | SignBit(x);
}

}  // namespace lanefold::elementwise
