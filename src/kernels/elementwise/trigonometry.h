// The circular and hyperbolic functions and their inverses, on the terms of functions.h.
#pragma once

#include <numbers>

#include "src/base/f64x4.h"
#include "src/kernels/elementwise/functions.h"
#include "src/kernels/elementwise/quarter_turns.h"

namespace lanefold::elementwise {

// Taylor's series, to 32 bits within an eighth of a turn.
LANEFOLD_INLINE F64x2 NearSine(F64x2 x) {
  return Polynomial(x * x, -1.0 / 39916800, 1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1.0) *
         x;
}
LANEFOLD_INLINE F64x2 NearCosine(F64x2 x) {
  return Polynomial(x * x, -1.0 / 3628800, 1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1.0);
}
LANEFOLD_INLINE F64x4 NearSine(F64x4 x) { return {NearSine(x.low), NearSine(x.high)}; }
LANEFOLD_INLINE F64x4 NearCosine(F64x4 x) { return {NearCosine(x.low), NearCosine(x.high)}; }

LANEFOLD_INLINE F32x4 Sine(const QuarterTurns& angle) {
  const auto is_odd = BitCast<F32x4>(angle.count << 31 >> 31);
  const F32x4 value =
      Select(is_odd, ToFloat(NearCosine(angle.rest)), ToFloat(NearSine(angle.rest)));
  return value ^ SignBit(BitCast<F32x4>(angle.count << 30));
}

LANEFOLD_INLINE F32x4 Sin(F32x4 x) { return Sine(ToQuarterTurns(Abs(x))) ^ SignBit(x); }

LANEFOLD_INLINE F32x4 Cos(F32x4 x) {
  const QuarterTurns angle = ToQuarterTurns(Abs(x));
  return Sine({angle.count + Splat(1), angle.rest});
}

LANEFOLD_INLINE F32x4 Tan(F32x4 x) {
  const QuarterTurns angle = ToQuarterTurns(Abs(x));
  const F64x4 sine = NearSine(angle.rest);
  const F64x4 cosine = NearCosine(angle.rest);
  const F64x4 is_even = ToDouble(angle.count & Splat(1)) == Filled<F64x4>(0);
  const F32x4 ratio = ToFloat(Select(is_even, sine, cosine) / Select(is_even, cosine, sine));
  return ratio ^ BitCast<F32x4>(angle.count << 31) ^ SignBit(x);
}

// quarters × π/2 - angle, for 1 or 2 quarters. π/2 is in two parts, as its float is 0.4 ULP off.
LANEFOLD_INLINE F32x4 Complement(float quarters, F32x4 angle) {
  return Splat(quarters * 0x1.921fb6p0f) - (angle + Splat(quarters * 0x1.777a5cp-25f));
}

// For x in [0, 1], by a Chebyshev fit.
LANEFOLD_INLINE F32x4 NearAtan(F32x4 x) {
  const F32x4 fit =
      Polynomial(x * x, -0x1.38de56p-9f, 0x1.ba9f66p-7f, -0x1.25dc12p-5f, 0x1.0001c6p-4f,
                 -0x1.6295f8p-4f, 0x1.c3f168p-4f, -0x1.246cd2p-3f, 0x1.99983cp-3f, -0x1.555554p-2f);
  return fit * (x * x) * x + x;
}

LANEFOLD_INLINE F32x4 Atan(F32x4 x) {
  const F32x4 one = Splat(1.0f);
  const F32x4 angle = NearAtan(Min(Abs(x), one) / Max(Abs(x), one));
  return Select(Abs(x) > one, Complement(1, angle), angle) | SignBit(x);
}

LANEFOLD_INLINE F32x4 Atan2(F32x4 y, F32x4 x) {
  const F32x4 rise = Abs(y);
  const F32x4 run = Abs(x);
  // Two zeros lie along the axis, and two infinities on the diagonal.
  const F32x4 diagonal = Splat(1.0f) & (rise != Splat(0.0f));
  const F32x4 near = NearAtan(Select(rise == run, diagonal, Min(rise, run) / Max(run, rise)));
  const F32x4 acute = Select(rise > run, Complement(1, near), near);
  const auto is_left = BitCast<F32x4>(BitCast<I32x4>(x) >> 31);
  return Select(is_left, Complement(2, acute), acute) | SignBit(y);
}

// Up to ½ this is asin |x|, by a Chebyshev fit. Beyond, it is half of acos |x|, by the same fit.
LANEFOLD_INLINE F32x4 NearAsin(F32x4 x, F32x4 is_far) {
  const F32x4 square = Select(is_far, (Splat(1.0f) - Abs(x)) * Splat(0.5f), x * x);
  const F32x4 root = Select(is_far, Sqrt(square), Abs(x));
  const F32x4 fit = Polynomial(square, 0x1.13fed4p-5f, 0x1.18f91ep-6f, 0x1.fd8da2p-6f,
                               0x1.6d5bbap-5f, 0x1.33343p-4f, 0x1.555554p-3f);
  return fit * square * root + root;
}

LANEFOLD_INLINE F32x4 Asin(F32x4 x) {
  const F32x4 is_far = Abs(x) > Splat(0.5f);
  const F32x4 near = NearAsin(x, is_far);
  return Select(is_far, Complement(1, near + near), near) | SignBit(x);
}

LANEFOLD_INLINE F32x4 Acos(F32x4 x) {
  const F32x4 is_far = Abs(x) > Splat(0.5f);
  const F32x4 near = NearAsin(x, is_far);
  const F32x4 far = Select(x < Splat(0.0f), Complement(2, near + near), near + near);
  return Select(is_far, far, Complement(1, near | SignBit(x)));
}

// Returns `plain`, except in lanes whose magnitude is beyond PlainExp's reach. There sinh and cosh
// both equal e^magnitude / 2.
LANEFOLD_INLINE F32x4 OrHalfExp(F32x4 plain, F32x4 magnitude) {
  const F32x4 is_huge = magnitude > Splat(kPlainExpReach);
  if (AnyBitSet(is_huge)) [[unlikely]] {
    // e^magnitude overflows before its half does. The factor is e^2 / 2.
    return Select(is_huge, WideExp(magnitude - Splat(2.0f)) * Splat(3.6945280495f), plain);
  }
  return plain;
}

LANEFOLD_INLINE F32x4 Sinh(F32x4 x) {
  const F32x4 m = PlainExpm1(Abs(x));
  return OrHalfExp((m + m / (m + Splat(1.0f))) * Splat(0.5f), Abs(x)) | SignBit(x);
}

LANEFOLD_INLINE F32x4 Cosh(F32x4 x) {
  const F32x4 e = PlainExp(Abs(x));
  return OrHalfExp((e + Splat(1.0f) / e) * Splat(0.5f), Abs(x));
}

// Returns ln(1 + excess), except for a huge x. There it returns ln 2x, which asinh and acosh both
// equal long before x² overflows.
LANEFOLD_INLINE F32x4 Log1pOrLogOfTwice(F32x4 excess, F32x4 x) {
  const F32x4 is_huge = x > Splat(0x1p26f);
  return Log1p(Select(is_huge, x, excess)) + (is_huge & Splat(std::numbers::ln2_v<float>));
}

LANEFOLD_INLINE F32x4 Asinh(F32x4 x) {
  const F32x4 one = Splat(1.0f);
  return Log1pOrLogOfTwice(Abs(x) + x * x / (Sqrt(x * x + one) + one), Abs(x)) | SignBit(x);
}

LANEFOLD_INLINE F32x4 Acosh(F32x4 x) {
  const F32x4 t = x - Splat(1.0f);
  return Log1pOrLogOfTwice(t + Sqrt(t * t + (t + t)), x) | (t < Splat(0.0f));
}

LANEFOLD_INLINE F32x4 Atanh(F32x4 x) {
  const F32x4 a = Abs(x);
  return Log1p((a + a) / (Splat(1.0f) - a)) * Splat(0.5f) | SignBit(x);
}

}  // namespace lanefold::elementwise
