// These stand in for libm's exp and log, whose results differ between platforms.
#pragma once

#include "src/base/f64x4.h"
#include "src/base/simd.h"

namespace lanefold {

// e^x as 2^n (1 + fraction), with n the integer nearest to x / ln 2.
struct ExpParts {
  I32x4 biased_n;  // n + 127 in the low 22 bits.
  F32x4 fraction;

  // For n in [-126, 127].
  F32x4 TwoToTheN() const { return BitCast<F32x4>(biased_n << 23); }
};

// x as n ln 2 + r, with n the integer nearest to x / ln 2.
struct ReducedExp {
  I32x4 biased_n;
  F32x4 r;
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

LANEFOLD_INLINE ExpParts SplitExp(F32x4 x) {
  const ReducedExp reduced = ReduceExp(x);
  return {reduced.biased_n, ExpFraction(reduced.r)};
}

// ExpOfNonPositive in two halves. A processor overlaps more vectors if each half has its own loop.
struct PendingExp {
  F32x4 r;
  F32x4 scale;

  LANEFOLD_INLINE static PendingExp Start(F32x4 x) {
    // At -88, n is -127, and the bits made for 2^n are those of zero.
    const ReducedExp reduced = ReduceExp(Max(x, Splat(-88.0f)));
    return {reduced.r, BitCast<F32x4>(reduced.biased_n << 23)};
  }
  LANEFOLD_INLINE F32x4 Finish() const { return (ExpFraction(r) + Splat(1.0f)) * scale; }
};

// e^x for x ≤ 0, within 2 ULP: the case of softmax and logSumExp, which subtract a maximum first.
// Results below 2^-126.5 are flushed to zero, since denormals can stall. NaN gives NaN.
LANEFOLD_INLINE F32x4 ExpOfNonPositive(F32x4 x) { return PendingExp::Start(x).Finish(); }

// Over the whole float64 range, special values included, within 2 ULP.
F64x2 Exp(F64x2 x);
F64x2 Log(F64x2 x);

inline F64x4 Exp(F64x4 x) { return {Exp(x.low), Exp(x.high)}; }
inline F64x4 Log(F64x4 x) { return {Log(x.low), Log(x.high)}; }
inline double Exp(double x) { return wasm_f64x2_extract_lane(Exp(Splat(x)).raw, 0); }
inline double Log(double x) { return wasm_f64x2_extract_lane(Log(Splat(x)).raw, 0); }

}  // namespace lanefold
