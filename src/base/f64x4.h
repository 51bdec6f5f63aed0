// Four float64 lanes in two vectors: what a float32 or int32 vector widens to.
#pragma once

#include "src/base/simd.h"

namespace lanefold {

struct F64x4 {
  using Lane = double;
  static constexpr size_t kLanes = 4;
  F64x2 low;
  F64x2 high;
};

inline F64x4 operator+(F64x4 a, F64x4 b) { return {a.low + b.low, a.high + b.high}; }
inline F64x4 operator-(F64x4 a, F64x4 b) { return {a.low - b.low, a.high - b.high}; }
inline F64x4 operator*(F64x4 a, F64x4 b) { return {a.low * b.low, a.high * b.high}; }
inline F64x4 operator/(F64x4 a, F64x4 b) { return {a.low / b.low, a.high / b.high}; }
inline F64x4 operator&(F64x4 a, F64x4 b) { return {a.low & b.low, a.high & b.high}; }
inline F64x4 operator|(F64x4 a, F64x4 b) { return {a.low | b.low, a.high | b.high}; }
inline F64x4 operator==(F64x4 a, F64x4 b) { return {a.low == b.low, a.high == b.high}; }
inline F64x4 operator!=(F64x4 a, F64x4 b) { return {a.low != b.low, a.high != b.high}; }
inline F64x4 operator<(F64x4 a, F64x4 b) { return {a.low < b.low, a.high < b.high}; }
inline F64x4 operator<=(F64x4 a, F64x4 b) { return {a.low <= b.low, a.high <= b.high}; }
inline F64x4 operator-(F64x4 v) { return {-v.low, -v.high}; }
inline F64x4 operator~(F64x4 v) { return {~v.low, ~v.high}; }
inline F64x4 Min(F64x4 a, F64x4 b) { return {Min(a.low, b.low), Min(a.high, b.high)}; }
inline F64x4 Max(F64x4 a, F64x4 b) { return {Max(a.low, b.low), Max(a.high, b.high)}; }
inline F64x4 Abs(F64x4 v) { return {Abs(v.low), Abs(v.high)}; }
inline F64x4 Sqrt(F64x4 v) { return {Sqrt(v.low), Sqrt(v.high)}; }
inline F64x4 AndNot(F64x4 v, F64x4 mask) {
  return {AndNot(v.low, mask.low), AndNot(v.high, mask.high)};
}
inline F64x4 Select(F64x4 mask, F64x4 if_set, F64x4 if_clear) {
  return {Select(mask.low, if_set.low, if_clear.low),
          Select(mask.high, if_set.high, if_clear.high)};
}
inline F64x4 Evens(F64x4 a, F64x4 b) { return {Evens(a.low, a.high), Evens(b.low, b.high)}; }
inline F64x4 Odds(F64x4 a, F64x4 b) { return {Odds(a.low, a.high), Odds(b.low, b.high)}; }

LANEFOLD_INLINE void Transpose4x4(F64x4& a, F64x4& b, F64x4& c, F64x4& d) {
  const F64x4 rows[] = {a, b, c, d};
  a = {Evens(rows[0].low, rows[1].low), Evens(rows[2].low, rows[3].low)};
  b = {Odds(rows[0].low, rows[1].low), Odds(rows[2].low, rows[3].low)};
  c = {Evens(rows[0].high, rows[1].high), Evens(rows[2].high, rows[3].high)};
  d = {Odds(rows[0].high, rows[1].high), Odds(rows[2].high, rows[3].high)};
}

inline F64x4 ToDouble(F64x4 v) { return v; }
inline F64x4 ToDouble(F32x4 v) {
  return {{wasm_f64x2_promote_low_f32x4(v.raw)},
          {wasm_f64x2_promote_low_f32x4(wasm_i64x2_shuffle(v.raw, v.raw, 1, 1))}};
}
inline F64x4 ToDouble(I32x4 v) {
  return {{wasm_f64x2_convert_low_i32x4(v.raw)},
          {wasm_f64x2_convert_low_i32x4(wasm_i64x2_shuffle(v.raw, v.raw, 1, 1))}};
}
inline F32x4 ToFloat(F64x4 v) {
  return {wasm_i64x2_shuffle(wasm_f32x4_demote_f64x2_zero(v.low.raw),
                             wasm_f32x4_demote_f64x2_zero(v.high.raw), 0, 2)};
}

// A mask of four lanes, as 32-bit lanes.
inline I32x4 ToIntMask(F64x4 mask) {
  return Evens(BitCast<I32x4>(mask.low), BitCast<I32x4>(mask.high));
}
template <class T>
  requires(sizeof(T) == 4)
inline I32x4 ToIntMask(Vec<T> mask) {
  return BitCast<I32x4>(mask);
}

// A vector of any type, F64x4 included, with `x` in every lane.
template <class V>
inline V Filled(typename V::Lane x) {
  if constexpr (sizeof(V) == sizeof(F64x4)) {
    return {Splat(x), Splat(x)};
  } else {
    return Splat(x);
  }
}

}  // namespace lanefold
