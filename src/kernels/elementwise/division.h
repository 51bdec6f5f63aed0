// Floored division and its remainder. Wasm has no vector division of integers, but float64 holds
// any float32 or int32, and the floor of a quotient of two int32s comes out exact.
#pragma once

#include "src/base/f64x4.h"
#include "src/kernels/elementwise/functions.h"

namespace lanefold::elementwise {

inline F64x4 Floor(F64x4 x) { return {Floor(x.low), Floor(x.high)}; }

// Returns the low 32 bits of each whole number in the low half of its lane, or zero if the number
// is not finite.
LANEFOLD_INLINE I32x4 WrapToInt32(F64x2 whole) {
  const F64x2 wrapped = whole - Floor(whole * Splat(0x1p-32)) * Splat(0x1p32);
  return BitCast<I32x4>(AndNot(wrapped + Splat(0x1p52), wrapped != wrapped));
}

// The floor is that of the float64 quotient. In float32 a quotient just below a whole number could
// round up to it, and would then disagree with the remainder.
struct FloorDivideOp {
  static constexpr uint8_t kCost = 32;

  I32x4 operator()(I32x4 a, I32x4 b) const {
    const F64x4 whole = Floor(ToDouble(a) / ToDouble(b));
    return Evens(WrapToInt32(whole.low), WrapToInt32(whole.high));
  }

  F32x4 operator()(F32x4 a, F32x4 b) const { return ToFloat(Floor(ToDouble(a) / ToDouble(b))); }
};

// The remainder has the sign of the divisor.
struct ModOp {
  static constexpr uint8_t kCost = 48;

  I32x4 operator()(I32x4 a, I32x4 b) const {
    return AndNot(a - FloorDivideOp()(a, b) * b, b == Splat(0));
  }

  F32x4 operator()(F32x4 a, F32x4 b) const {
    const F32x4 divisor = Abs(b);
    const F32x4 rest = Select(Abs(a) < divisor, Abs(a), Remainder(Abs(a), divisor));
    const auto signs_differ = BitCast<F32x4>(BitCast<I32x4>(a ^ b) >> 31);
    return Select(signs_differ & (rest != Splat(0.0f)), divisor - rest, rest) | SignBit(b);
  }

  // This is long division. Each digit has so few bits that its product with a float32 is exact in
  // float64, and so the remainder is exact too.
  static F32x4 Remainder(F32x4 a, F32x4 b) {
    constexpr float kBase = 0x1p26f;
    F64x4 rest = ToDouble(a);
    // No finite quotient of floats reaches 2^286, and any other gives NaN at once.
    const F32x4 is_finite = (b > Splat(0.0f)) & (a < Splat(kInfinity));
    double place = AnyBitSet(is_finite & (a >= b * Splat(kBase))) ? 0x1p260 : 1;
    do {
      const F64x4 divisor = ToDouble(b) * Filled<F64x4>(place);
      rest = rest - Floor(rest / divisor) * divisor;
      place *= 1 / kBase;
    } while (place >= 1);
    return ToFloat(rest);
  }
};

}  // namespace lanefold::elementwise
