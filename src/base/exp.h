// These stand in for libm's exp and log, whose results differ between platforms.
#pragma once

#include "src/base/f64x4.h"
#include "src/base/simd.h"

namespace lanefold {

// Returns x, computed here and no later. A processor overlaps several vectors' long chains only if
// their halves alternate in the code, and the compiler would lay out each chain whole.
LANEFOLD_INLINE F32x4 ComputedHere(F32x4 x) {
#ifdef __wasm__
  asm volatile("" : "+r"(x.raw));
#endif
  return x;
}

// x as n ln 2 + r, with n the integer nearest to x / ln 2.
struct ReducedExp {
  I32x4 biased_n;  // n + 127 in the low 22 bits.
  F32x4 r;

  // 2^(n + shift), for a sum in [-126, 127]. At -127 it is zero.
  F32x4 Power(I32x4 shift = Splat(0)) const { return BitCast<F32x4>((biased_n + shift) << 23); }
};

LANEFOLD_INLINE ReducedExp ReduceExp(F32x4 x) {
  // Adding 1.5 × 2^23 rounds to an integer n, and leaves n + 127 in the low bits of the sum.
  const F32x4 rounder = Splat(0x1.8p23f + 127);
  const F32x4 shifted = x * Splat(0x1.715476p0f) + rounder;
  const F32x4 n = shifted - rounder;
  // ln 2 is in two parts, so that the first product is exact.
  return {BitCast<I32x4>(shifted), x - n * Splat(0x1.62e4p-1f) - n * Splat(0x1.7f7d1cp-20f)};
}

// A minimax fit of e^r - 1 on |r| ≤ ln 2 / 2. In powers of r², as latency bounds the callers.
LANEFOLD_INLINE F32x4 ExpFraction(F32x4 r) {
  const F32x4 r2 = r * r;
  const F32x4 high =
      Splat(0x1.6a234ep-10f) * r2 + (Splat(0x1.123a6cp-7f) * r + Splat(0x1.5558f4p-5f));
  const F32x4 low = Splat(0x1.555490p-3f) * r + Splat(0x1.fffffcp-2f);
  return (high * r2 + low) * r2 + r;
}

// The d for which e^r = 1 + 2r / d, on |r| ≤ ln 2 / 2. It is r coth(r/2) - r, and the first term is
// within 2^-28 of a quadratic in r².
struct ExpDivisor {
  LANEFOLD_INLINE F32x4 operator()(F32x4 r) const {
    const F32x4 r2 = r * r;
    return (r2 * quartic + quadratic) * r2 - r + two;
  }

  static constexpr float kQuartic = -0x1.6a8646p-9f;
  static constexpr float kQuadratic = 0x1.555512p-3f;
  F32x4 quartic = Splat(kQuartic);
  F32x4 quadratic = Splat(kQuadratic);
  F32x4 two = Splat(2.0f);
};

// e^x for x ≤ 0, within 2 ULP: the case of logSumExp, which subtracts a maximum first. Results
// below 2^-126.5 are flushed to zero, since denormals can stall. NaN gives NaN.
LANEFOLD_INLINE F32x4 ExpOfNonPositive(F32x4 x) {
  const ReducedExp e = ReduceExp(Max(x, Splat(-88.0f)));
  return ((e.r + e.r) / ExpDivisor()(e.r) + Splat(1.0f)) * e.Power();
}

// Over the whole float64 range, special values included, within 2 ULP.
F64x2 Exp(F64x2 x);
F64x2 Log(F64x2 x);

inline F64x4 Exp(F64x4 x) { return {Exp(x.low), Exp(x.high)}; }
inline F64x4 Log(F64x4 x) { return {Log(x.low), Log(x.high)}; }
inline double Exp(double x) { return wasm_f64x2_extract_lane(Exp(Splat(x)).raw, 0); }
inline double Log(double x) { return wasm_f64x2_extract_lane(Log(Splat(x)).raw, 0); }

}  // namespace lanefold
