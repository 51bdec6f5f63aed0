// Powers, with the special values of IEEE 754. Floats are raised in float64, because the
// exponent multiplies any error in the base's logarithm.
#pragma once

#include <numbers>

#include "src/base/f64x4.h"
#include "src/kernels/elementwise/functions.h"
#include "src/kernels/elementwise/map.h"

namespace lanefold::elementwise {

struct PowOp {
  static constexpr uint8_t kCost = 128;

  // Wraps. A negative power is truncated: to zero, unless the base is ±1.
  I32x4 operator()(I32x4 base, I32x4 exponent) const {
    const I32x4 one = Splat(1);
    const I32x4 is_negative = exponent >> 31;
    I32x4 result = AndNot(one, is_negative & (Abs(base) != one));
    for (I32x4 bits = Select(is_negative, exponent & one, exponent); AnyBitSet(bits);
         bits = bits >> 1) {
      result = result * Select((bits & one) == one, base, one);
      base = base * base;
    }
    return result;
  }

  F32x4 operator()(F32x4 base, F32x4 exponent) const { return Piecewise<PowOp>(base, exponent); }

  static F32x4 NeedsFormula(F32x4 base, F32x4 exponent) {
    const auto is_ordinary = [](F32x4 x) {
      return (x != Splat(0.0f)) & (Abs(x) < Splat(kInfinity));
    };
    return AndNot(is_ordinary(base) & is_ordinary(exponent), IsComplex(base, exponent));
  }

  static F32x4 Formula(F32x4 base, F32x4 exponent) {
    const LogParts parts = SplitPositive(Abs(base));
    const F64x4 mantissa = ToDouble(parts.mantissa);
    const F64x4 log = ToDouble(parts.exponent) + F64x4{Log2(mantissa.low), Log2(mantissa.high)};
    const F64x4 product = log * ToDouble(exponent);
    return ToFloat(F64x4{Exp2(product.low), Exp2(product.high)}) | Sign(base, exponent);
  }

  // The result is NaN; or 1, even beside a NaN; or 0 or ∞, by the sign of its logarithm.
  static F32x4 Rest(F32x4 base, F32x4 exponent) {
    const F32x4 zero = Splat(0.0f);
    const F32x4 one = Splat(1.0f);
    const F32x4 is_nan = (base != base) | (exponent != exponent) |
                         (IsComplex(base, exponent) & (base > Splat(-kInfinity)));
    const F32x4 power = AndNot(Splat(kInfinity), (Abs(base) < one) ^ (exponent < zero)) | is_nan;
    const F32x4 is_unit = (exponent == zero) | (base == one) | AndNot(base == -one, is_nan);
    return Select(is_unit, one, power | Sign(base, exponent));
  }

  static F32x4 IsComplex(F32x4 base, F32x4 exponent) {
    return (base < Splat(0.0f)) & (Floor(exponent) != exponent);
  }

  // The base's sign bit, if the exponent is odd. An infinite one counts as even.
  static F32x4 Sign(F32x4 base, F32x4 exponent) {
    const F32x4 half = Max(Abs(exponent), Splat(0.5f)) * Splat(0.5f);
    return SignBit(base) & (half - Floor(half) == Splat(0.5f));
  }

  // To 34 bits on [√½, √2), by the series in base/exp.cc.
  static F64x2 Log2(F64x2 x) {
    constexpr double kScale = 2 * std::numbers::log2e;
    const F64x2 s = (x - Splat(1.0)) / (x + Splat(1.0));
    return s *
           Polynomial(s * s, kScale / 11, kScale / 9, kScale / 7, kScale / 5, kScale / 3, kScale);
  }

  // To 27 bits, over a range that is wider than float32's.
  static F64x2 Exp2(F64x2 x) {
    x = Clamp(x, Splat(-200.0), Splat(200.0));
    const F64x2 rounder = Splat(0x1.8p52 + 1023);
    const F64x2 shifted = x + rounder;
    const F64x2 r = (x - (shifted - rounder)) * Splat(std::numbers::ln2);
    return Polynomial(r, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0) *
           F64x2{wasm_i64x2_shl(shifted.raw, 52)};
  }
};

// One whole exponent for all elements, by repeated squaring.
struct WholePowOp {
  static constexpr uint8_t kCost = 32;
  // About where PowOp becomes as fast.
  static constexpr float kMaxExponent = 64;

  explicit WholePowOp(const Parameters& p)
      : is_negative(p.first < 0),
        bits(static_cast<uint32_t>(is_negative ? -p.first : p.first)),
        least(BitCast<F32x4>(Splat(bits < 4 ? 0 : static_cast<int32_t>(127 - 400 / bits) << 23))) {}

  F32x4 operator()(F32x4 x) const {
    const auto one = Filled<F64x4>(1);
    F64x4 base = ToDouble(Max(Abs(x), least) | SignBit(x));
    F64x4 power = (bits & 1) != 0 ? base : one;
    for (uint32_t left = bits >> 1; left != 0; left >>= 1) {
      base = base * base;
      if ((left & 1) != 0) power = power * base;
    }
    return ToFloat(is_negative ? one / power : power);
  }

  bool is_negative;
  uint32_t bits;
  // The power of any base under this is out of float32's range, and might be denormal in float64.
  F32x4 least;
};

// The exponent 0.5: a square root, except at -0 and -∞.
struct HalfPowOp {
  static constexpr uint8_t kCost = 4;
  F32x4 operator()(F32x4 x) const { return Abs(Sqrt(Select(x == Splat(-kInfinity), -x, x))); }
};

}  // namespace lanefold::elementwise
