// Takes the multiples of π/2 out of an angle, however large, keeping over 30 bits of what is left.
#pragma once

#include <numbers>

#include "src/base/f64x4.h"
#include "src/kernels/elementwise/functions.h"

namespace lanefold::elementwise {

// count × π/2 + rest, with the rest within about ±π/4. Only the low two bits of `count` are kept.
struct QuarterTurns {
  I32x4 count;
  F64x4 rest;
};

// Below this, a count times 25 bits of π/2 is exact in float64.
inline constexpr float kHugeAngle = 0x1p28f;

// Redoes the lanes of `turns` in which `x` is finite and at least kHugeAngle.
void RedoHugeAngles(F32x4 x, QuarterTurns& turns);

// `x` is not negative. An infinity or a NaN leaves a rest of NaN.
LANEFOLD_INLINE QuarterTurns ToQuarterTurns(F32x4 x) {
  const auto constant = Filled<F64x4>;
  const F64x4 wide = ToDouble(x);
  // Adding this rounds to an integer, and leaves it in the low bits of the sum.
  const F64x4 rounder = constant(0x1.8p52);
  const F64x4 shifted = wide * constant(2 * std::numbers::inv_pi) + rounder;
  const F64x4 count = shifted - rounder;
  const QuarterTurns turns = {Evens(BitCast<I32x4>(shifted.low), BitCast<I32x4>(shifted.high)),
                              wide - count * constant(0x1.921fb5p0) -
                                  count * constant(0x4.442d18p-28) -
                                  count * constant(0x4.69898cc517p-56)};
  if (AnyBitSet(IsWithin(x, kHugeAngle, kInfinity))) [[unlikely]] {
    QuarterTurns redone = turns;  // A copy, so that only this branch keeps it in memory.
    RedoHugeAngles(x, redone);
    return redone;
  }
  return turns;
}

}  // namespace lanefold::elementwise
