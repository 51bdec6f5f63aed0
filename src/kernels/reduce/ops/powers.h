// The two steps of a power norm in which a float64 could leave its range on the way to a result
// within it. That matters for small orders: a ratio of 10^-330 underflows, but its power 0.01 is
// 0.0005.
#pragma once

#include "src/base/exp.h"

namespace lanefold::reduce {

// log(part / whole), for a part that is no larger.
inline F64x2 LogOfRatio(F64x2 part, F64x2 whole) {
  const F64x2 ratio = Min(part / whole, Splat(1.0));
  const F64x2 underflows = (ratio < Splat(0x1p-1022)) & (part > Splat(0.0));
  if (!AnyBitSet(underflows)) return Log(ratio);
  return Select(underflows, Log(part) - Log(whole), Log(ratio));
}

// Returns x e^exponent, even if the exponential alone would overflow.
inline F64x2 TimesExp(F64x2 x, F64x2 exponent) {
  const F64x2 overflows = exponent > Splat(700.0);
  if (!AnyBitSet(overflows)) return x * Exp(exponent);
  const F64x2 root = Exp(exponent * Splat(0.25));
  return Select(overflows, x * root * root * root * root, x * Exp(exponent));
}

inline F64x4 LogOfRatio(F64x4 part, F64x4 whole) {
  return {LogOfRatio(part.low, whole.low), LogOfRatio(part.high, whole.high)};
}
inline F64x4 TimesExp(F64x4 x, F64x4 exponent) {
  return {TimesExp(x.low, exponent.low), TimesExp(x.high, exponent.high)};
}
inline double LogOfRatio(double part, double whole) {
  return wasm_f64x2_extract_lane(LogOfRatio(Splat(part), Splat(whole)).raw, 0);
}
inline double TimesExp(double x, double exponent) {
  return wasm_f64x2_extract_lane(TimesExp(Splat(x), Splat(exponent)).raw, 0);
}

}  // namespace lanefold::reduce
