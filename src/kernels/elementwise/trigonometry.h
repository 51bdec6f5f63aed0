// The circular and hyperbolic functions and their inverses, on the terms of functions.h.
#pragma once

#include <numbers>

#include "src/base/f64x4.h"
#include "src/base/quad.h"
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

struct Tan {
  static F32x4 NeedsFormula(F32x4 x) { return IsWithin(Abs(x), kCubeVanishes, kInfinity); }
  static F32x4 Formula(F32x4 x) {
    const QuarterTurns angle = ToQuarterTurns(Abs(x));
    // Lambert's continued fraction, to 33 bits within an eighth of a turn. An odd count inverts it.
    const auto fraction = [](F64x2 r, I32x4 is_odd) LANEFOLD_INLINE_LAMBDA {
      const F64x2 above = Polynomial(r * r, 21.0, -1260.0, 10395.0) * r;
      const F64x2 below = Polynomial(r * r, -1.0, 210.0, -4725.0, 10395.0);
      const F64x2 swap = (above ^ below) & BitCast<F64x2>(is_odd);
      return (above ^ swap) / (below ^ swap);
    };
    const I32x4 is_odd = angle.count << 31 >> 31;
    const F32x4 ratio =
        ToFloat(F64x4{fraction(angle.rest.low, ShuffleQuads<0, 0, 1, 1>(is_odd, is_odd)),
                      fraction(angle.rest.high, ShuffleQuads<2, 2, 3, 3>(is_odd, is_odd))});
    return ratio ^ BitCast<F32x4>(angle.count << 31) ^ SignBit(x);
  }
  static F32x4 Rest(F32x4 x) { return x | (Abs(x) == Splat(kInfinity)); }
};

inline constexpr float kHalfPi = 0x1.921fb6p0f;

// quarters × π/2 - angle, for 1 or 2 quarters. π/2 is in two parts, as its float is 0.4 ULP off.
LANEFOLD_INLINE F32x4 Complement(float quarters, F32x4 angle) {
  return Splat(quarters * kHalfPi) - (angle + Splat(quarters * 0x1.777a5cp-25f));
}

// For x in [0, 1], by a Chebyshev fit.
LANEFOLD_INLINE F32x4 NearAtan(F32x4 x) {
  const F32x4 fit =
      Polynomial(x * x, -0x1.38de56p-9f, 0x1.ba9f66p-7f, -0x1.25dc12p-5f, 0x1.0001c6p-4f,
                 -0x1.6295f8p-4f, 0x1.c3f168p-4f, -0x1.246cd2p-3f, 0x1.99983cp-3f, -0x1.555554p-2f);
  return fit * (x * x) * x + x;
}

struct Atan {
  static F32x4 NeedsFormula(F32x4 x) { return IsWithin(Abs(x), kCubeVanishes, 0x1p26f); }
  static F32x4 Formula(F32x4 x) {
    const F32x4 one = Splat(1.0f);
    const F32x4 angle = NearAtan(Min(Abs(x), one) / Max(Abs(x), one));
    return Select(Abs(x) > one, Complement(1, angle), angle) | SignBit(x);
  }
  static F32x4 Rest(F32x4 x) { return Clamp(x, Splat(-kHalfPi), Splat(kHalfPi)); }
};

LANEFOLD_INLINE F32x4 Atan2(F32x4 y, F32x4 x) {
  const F32x4 rise = Abs(y);
  const F32x4 run = Abs(x);
  // Two zeros lie along the axis, and two infinities on the diagonal.
  const F32x4 diagonal = Splat(1.0f) & (rise != Splat(0.0f));
  const F32x4 low = Min(rise, run);
  const F32x4 high = Max(run, rise);
  // Float64 gives the same quotient, and meets no denormal.
  const bool is_extreme = AnyBitSet(~((low >= Splat(0x1p-60f)) & (high <= Splat(0x1p60f))));
  const F32x4 ratio = is_extreme ? ToFloat(ToDouble(low) / ToDouble(high)) : low / high;
  const F32x4 slope = Select(rise == run, diagonal, ratio);
  // A tiny slope is its own angle, and no angle is greater than its slope.
  const F32x4 near = Min(NearAtan(Max(slope, Splat(kCubeVanishes / 2))), slope);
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

// What asin and atanh share. They are odd, and NaN beyond ±1.
struct OddUpToOne {
  static F32x4 NeedsFormula(F32x4 x) { return IsWithin(Abs(x), kCubeVanishes, 1); }
  static F32x4 RestGiven(float at_one, F32x4 x) {
    const F32x4 one = Splat(1.0f);
    return Max(Abs(x), Splat(at_one) & (Abs(x) == one)) | (Abs(x) > one) | SignBit(x);
  }
};

struct Asin : OddUpToOne {
  static F32x4 Formula(F32x4 x) {
    const F32x4 is_far = Abs(x) > Splat(0.5f);
    const F32x4 near = NearAsin(x, is_far);
    return Select(is_far, Complement(1, near + near), near) | SignBit(x);
  }
  static F32x4 Rest(F32x4 x) { return RestGiven(kHalfPi, x); }
};

struct Acos {
  static F32x4 NeedsFormula(F32x4 x) { return IsWithin(Abs(x), kSquareVanishes, 1); }
  static F32x4 Formula(F32x4 x) {
    const F32x4 is_far = Abs(x) > Splat(0.5f);
    const F32x4 near = NearAsin(x, is_far);
    const F32x4 far = Select(x < Splat(0.0f), Complement(2, near + near), near + near);
    return Select(is_far, far, Complement(1, near | SignBit(x)));
  }
  static F32x4 Rest(F32x4 x) {
    const F32x4 one = Splat(1.0f);
    return (one - x) * Splat(kHalfPi) | (Abs(x) > one);
  }
};

// These two work on a quarter of e^|x|, which is in range wherever their results are.
struct Sinh {
  static F32x4 IsLinear(F32x4 x) { return Abs(x) < Splat(kCubeVanishes); }
  static F32x4 Exponent(F32x4 x) { return AndNot(Min(Abs(x), Splat(kExpOverflows)), IsLinear(x)); }
  static F32x4 Finish(F32x4 x, ReducedExp e) {
    const F32x4 m = HalvedExpm1<2>(e);
    return (m + m + m / (m + Splat(0.25f)) * Splat(0.5f)) | (x & (IsLinear(x) | Splat(-0.0f)));
  }
};

struct Cosh {
  static F32x4 Exponent(F32x4 x) { return Nudged(Min(Abs(x), Splat(kExpOverflows))); }
  static F32x4 Finish(F32x4 /*x*/, ReducedExp e) {
    const F32x4 quarter = ShiftedExp(e, Splat(-2));
    return quarter + quarter + Splat(0.125f) / Min(quarter, Splat(0x1p60f));
  }
};

// Returns ln(1 + excess), except for a huge x. There it returns ln 2x, which asinh and acosh both
// equal long before x² overflows.
LANEFOLD_INLINE F32x4 Log1pOrLogOfTwice(F32x4 excess, F32x4 x) {
  const F32x4 is_huge = x > Splat(0x1p26f);
  return Log1p::Formula(Select(is_huge, x, excess)) + (is_huge & Splat(std::numbers::ln2_v<float>));
}

struct Asinh {
  static F32x4 NeedsFormula(F32x4 x) { return IsWithin(Abs(x), kCubeVanishes, kInfinity); }
  static F32x4 Formula(F32x4 x) {
    const F32x4 one = Splat(1.0f);
    return Log1pOrLogOfTwice(Abs(x) + x * x / (Sqrt(x * x + one) + one), Abs(x)) | SignBit(x);
  }
  static F32x4 Rest(F32x4 x) { return x; }
};

struct Acosh {
  static F32x4 NeedsFormula(F32x4 x) { return (x > Splat(1.0f)) & (x < Splat(kInfinity)); }
  static F32x4 Formula(F32x4 x) {
    const F32x4 t = x - Splat(1.0f);
    return Log1pOrLogOfTwice(t + Sqrt(t * t + (t + t)), x);
  }
  static F32x4 Rest(F32x4 x) { return (x - Splat(1.0f)) | (x < Splat(1.0f)); }
};

struct Atanh : OddUpToOne {
  static F32x4 Formula(F32x4 x) {
    const F32x4 a = Abs(x);
    return Log1p::Formula((a + a) / (Splat(1.0f) - a)) * Splat(0.5f) | SignBit(x);
  }
  static F32x4 Rest(F32x4 x) { return RestGiven(kInfinity, x); }
};

}  // namespace lanefold::elementwise
