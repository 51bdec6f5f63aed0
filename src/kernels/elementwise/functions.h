// Elementary functions of float32 vectors, over the whole range: denormals, infinities and NaN
// included. docs/kernels.md gives their errors. A lane's result never depends on its neighbours,
// though the branches for rare inputs do.
//
// Processors stall on a product that has a denormal factor or result. So no formula here is given
// an argument whose powers would underflow.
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

// A piecewise function is a struct of three: Formula(x), for the lanes of NeedsFormula(x), and
// Rest(x) for the others, which are tiny, saturated or outside the domain. A formula must not stall
// on zero.
template <class Function>
LANEFOLD_INLINE F32x4 Piecewise(auto... x) {
  const F32x4 needs_formula = Function::NeedsFormula(x...);
  const F32x4 result = Function::Formula(x...);
  if (!AnyBitSet(~needs_formula)) return result;
  return Select(needs_formula, result, Function::Rest(x...));
}

// The lanes in [low, high).
LANEFOLD_INLINE F32x4 IsWithin(F32x4 x, float low, float high) {
  return (x >= Splat(low)) & (x < Splat(high));
}

// Below these magnitudes x + x²/2, and x + x³/3, round to x.
inline constexpr float kSquareVanishes = 0x1p-25f;
inline constexpr float kCubeVanishes = 0x1p-12f;

// Within ± this, e^x and its power of two are normal numbers.
inline constexpr float kPlainExpReach = 87;
// Below this, e^x rounds to zero.
inline constexpr float kExpVanishes = -104;
// Below this, e^x is denormal.
inline constexpr float kExpUnderflows = -0x1.5d589ep6f;
// Beyond ± this, the lesser of e^x and 1 is lost in a sum with the greater.
inline constexpr float kExpSaturates = 20;
// Above this, even e^x / 2 overflows.
inline constexpr float kExpOverflows = 89.5f;

// This is x for use beside terms near 1, but never so small that its square underflows.
LANEFOLD_INLINE F32x4 Nudged(F32x4 x) { return x + Splat(0x1p-35f); }

// Scales the lanes of `is_tiny`, which are in [0, 1], by 2^-126. A sum rounds them as that product
// would, and does not stall.
LANEFOLD_INLINE F32x4 ScaledDown(F32x4 x, F32x4 is_tiny) {
  const F32x4 one = is_tiny & Splat(1.0f);
  return BitCast<F32x4>(BitCast<I32x4>(x + one) - BitCast<I32x4>(one));
}

// e^x × 2^shift, and (e^x - 1) × 2^-kHalvings. Their powers of two must be normal numbers.
LANEFOLD_INLINE F32x4 ShiftedExp(ReducedExp x, I32x4 shift) {
  return (ExpFraction(x.r) + Splat(1.0f)) * x.Power(shift);
}
template <int kHalvings>
LANEFOLD_INLINE F32x4 HalvedExpm1(ReducedExp x) {
  const F32x4 power = x.Power(Splat(-kHalvings));
  return ExpFraction(x.r) * power + (power - Splat(1.0f / (1 << kHalvings)));
}

// A function of one exponential is a struct of two halves, so that a loop can alternate them:
// Exponent(x), and Finish(x, e), where e is that exponent, reduced.
template <class Function>
LANEFOLD_INLINE F32x4 Evaluate(F32x4 x) {
  return Function::Finish(x, ReduceExp(Function::Exponent(x)));
}

LANEFOLD_INLINE F32x4 IsBeyondPlainExp(F32x4 x) { return Abs(x) > Splat(kPlainExpReach); }

struct PlainExp {
  static F32x4 Exponent(F32x4 x) { return Nudged(x); }
  static F32x4 Finish(F32x4 /*x*/, ReducedExp e) { return ShiftedExp(e, Splat(0)); }
};

struct WideExp {
  static F32x4 Exponent(F32x4 x) {
    return Nudged(Clamp(x, Splat(kExpVanishes), Splat(kExpOverflows - 0.5f)));
  }
  static F32x4 Finish(F32x4 x, ReducedExp e) {
    const F32x4 is_tiny = x < Splat(kExpUnderflows);
    // A positive x gives half of its result first, as 2^n may be out of range when that is not.
    const F32x4 is_halved = x > Splat(0.0f);
    const F32x4 y =
        ShiftedExp(e, BitCast<I32x4>(is_halved) | (BitCast<I32x4>(is_tiny) & Splat(126)));
    return ScaledDown(y + (y & is_halved), is_tiny);
  }
};

LANEFOLD_INLINE F32x4 Exp(F32x4 x) {
  if (AnyBitSet(IsBeyondPlainExp(x))) [[unlikely]] {
    return Evaluate<WideExp>(x);
  }
  return Evaluate<PlainExp>(x);
}

struct Expm1 {
  static F32x4 IsLinear(F32x4 x) { return Abs(x) < Splat(kSquareVanishes); }
  static F32x4 Exponent(F32x4 x) {
    return AndNot(Clamp(x, Splat(-kExpSaturates), Splat(kExpOverflows - 0.5f)), IsLinear(x));
  }
  static F32x4 Finish(F32x4 x, ReducedExp e) {
    const F32x4 half = HalvedExpm1<1>(e);
    return (half + half) | (x & IsLinear(x));
  }
};

// e^x - 1 is never under x, so the greater of the two is right wherever the exponent was cut off.
struct Elu {
  static F32x4 Exponent(F32x4 x) {
    return Clamp(x, Splat(-kExpSaturates), Splat(-kSquareVanishes));
  }
  static F32x4 Finish(F32x4 x, ReducedExp e) { return Max(x, HalvedExpm1<0>(e)); }
};

struct Tanh {
  static F32x4 Exponent(F32x4 x) {
    const F32x4 a = Clamp(Abs(x), Splat(kCubeVanishes / 2), Splat(kExpSaturates / 2));
    return a + a;
  }
  static F32x4 Finish(F32x4 x, ReducedExp e) {
    const F32x4 m = HalvedExpm1<0>(e);
    return Min(m / (m + Splat(2.0f)), Abs(x)) | SignBit(x);
  }
};

// 1 / (1 + e^-x). The exponential is a ratio, so one division serves both.
struct PlainSigmoid {
  static F32x4 Exponent(F32x4 x) { return Nudged(x ^ Splat(-0.0f)); }
  static F32x4 Finish(F32x4 /*x*/, ReducedExp e) {
    const F32x4 divisor = ExpDivisor()(e.r);
    return divisor / ((e.r + e.r + divisor) * e.Power() + divisor);
  }
};

struct WideSigmoid {
  static F32x4 Exponent(F32x4 x) {
    return PlainSigmoid::Exponent(Clamp(x, Splat(kExpVanishes), Splat(kExpSaturates)));
  }
  static F32x4 Finish(F32x4 x, ReducedExp e) {
    // Far to the left e^-x would overflow, and the 1 is nothing beside it.
    const F32x4 is_tiny = x < Splat(kExpUnderflows);
    const F32x4 power = e.Power(BitCast<I32x4>(is_tiny) & Splat(-126));
    const F32x4 divisor = ExpDivisor()(e.r);
    return ScaledDown(divisor / ((e.r + e.r + divisor) * power + AndNot(divisor, is_tiny)),
                      is_tiny);
  }
};

// A positive finite number as mantissa × 2^exponent, with the mantissa in [√½, √2).
struct LogParts {
  F32x4 mantissa;
  F32x4 exponent;
};

LANEFOLD_INLINE LogParts SplitNormal(F32x4 x) {
  const I32x4 exponent = (BitCast<I32x4>(x) - BitCast<I32x4>(Splat(0x1.6a09e6p-1f))) >> 23;
  return {BitCast<F32x4>(BitCast<I32x4>(x) - (exponent << 23)), ToFloat(exponent)};
}

// The bits of a denormal count units of 2^-149.
LANEFOLD_INLINE LogParts SplitPositive(F32x4 x) {
  const F32x4 is_denormal = x < Splat(0x1p-126f);
  const LogParts parts = SplitNormal(Select(is_denormal, ToFloat(BitCast<I32x4>(x)), x));
  return {parts.mantissa, parts.exponent - (is_denormal & Splat(149.0f))};
}

// f - ln(1 + f), by the given terms of the series of the float64 Log in base/exp.cc.
LANEFOLD_INLINE F32x4 LogShortfall(F32x4 f, auto... terms) {
  const F32x4 s = f / (f + Splat(2.0f));
  return s * (f - Polynomial(s * s, terms...) * (s * s));
}

LANEFOLD_INLINE F32x4 Log(LogParts x) {
  const F32x4 f = x.mantissa - Splat(1.0f);
  const F32x4 small =
      LogShortfall(f, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3) - x.exponent * Splat(0x1.7f7d1cp-20f);
  return x.exponent * Splat(0x1.62e4p-1f) + (f - small);
}

// A logarithm where it needs no formula: -∞ at its pole, NaN below that, and otherwise x.
LANEFOLD_INLINE F32x4 LimitOfLog(F32x4 x, float pole) {
  return Select(x == Splat(pole), Splat(-kInfinity), x) | (x < Splat(pole));
}

struct Logarithm {
  static F32x4 NeedsFormula(F32x4 x) { return IsWithin(x, 0x1p-126f, kInfinity); }
  static F32x4 Formula(F32x4 x) { return Log(SplitNormal(x)); }
  static F32x4 Rest(F32x4 x) {
    const F32x4 is_denormal = IsWithin(x, 0x1p-149f, 0x1p-126f);
    if (!AnyBitSet(is_denormal)) return LimitOfLog(x, 0);
    return Select(is_denormal, Log(SplitPositive(x)), LimitOfLog(x, 0));
  }
};

LANEFOLD_INLINE F32x4 Log(F32x4 x) { return Piecewise<Logarithm>(x); }

struct Log1p {
  static F32x4 NeedsFormula(F32x4 x) {
    return IsWithin(Abs(x), kSquareVanishes, kInfinity) & (x > Splat(-1.0f));
  }
  // The second term is what the rounding of the sum lost.
  static F32x4 Formula(F32x4 x) {
    const F32x4 sum = x + Splat(1.0f);
    return Logarithm::Formula(sum) + (x - (sum - Splat(1.0f))) / sum;
  }
  static F32x4 Rest(F32x4 x) { return LimitOfLog(x, -1); }
};

// max(x, 0) + ln(1 + e^-|x|).
struct Softplus {
  static F32x4 Exponent(F32x4 x) {
    return Nudged(Clamp(x, Splat(kExpVanishes), Splat(kExpSaturates)) | Splat(-0.0f));
  }
  static F32x4 Finish(F32x4 x, ReducedExp reduced) {
    const F32x4 is_tiny = x < Splat(kExpUnderflows);
    const F32x4 e = ScaledDown(ShiftedExp(reduced, BitCast<I32x4>(is_tiny) & Splat(126)), is_tiny);
    const F32x4 shortfall = LogShortfall(e & (x > Splat(-kExpSaturates)), 2.0f / 13, 2.0f / 11,
                                         2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3);
    return Max(x, Splat(0.0f)) + (e - shortfall);
  }
};

}  // namespace lanefold::elementwise
