// Typed 128-bit vectors over the wasm SIMD intrinsics, so that a loop can be written once for every
// element type. Natively SIMDe maps the same intrinsics to SSE and NEON, with the same results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#else
#define SIMDE_WASM_SIMD128_ENABLE_NATIVE_ALIASES
#include <simde/wasm/simd128.h>
#endif

// For the pieces of an inner loop, whose vectors must stay in registers. Under a sanitizer they
// never do, and the copies would take minutes to compile.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LANEFOLD_INLINE inline
#define LANEFOLD_INLINE_LAMBDA
#else
#define LANEFOLD_INLINE [[gnu::always_inline]] inline
#define LANEFOLD_INLINE_LAMBDA __attribute__((always_inline))
#endif
// LANEFOLD_UNROLL is for a loop over an array that must live in registers. LANEFOLD_NO_UNROLL is
// for a loop that unrolling would make larger and no faster.
#ifdef __clang__
#define LANEFOLD_UNROLL _Pragma("unroll")
#define LANEFOLD_NO_UNROLL _Pragma("nounroll")
#else
#define LANEFOLD_UNROLL
#define LANEFOLD_NO_UNROLL
#endif

namespace lanefold {

// A comparison gives a vector of its operands' type, each lane all ones or all zeros: a mask.
template <class T>
struct Vec {
  using Lane = T;
  static constexpr size_t kLanes = 16 / sizeof(T);
  v128_t raw;
};

using F32x4 = Vec<float>;
using F64x2 = Vec<double>;
using I32x4 = Vec<int32_t>;
using U8x16 = Vec<uint8_t>;

// Memory. No address need be aligned.

template <class T>
inline Vec<T> Load(const T* from) {
  return {wasm_v128_load(from)};
}
template <class T>
inline void Store(T* to, Vec<T> v) {
  wasm_v128_store(to, v.raw);
}

// For the end of an array: touches only the first `count` lanes, and loads zeros into the rest.
template <class T>
inline Vec<T> LoadFirst(const T* from, size_t count) {
  T lanes[Vec<T>::kLanes] = {};
  for (size_t i = 0; i < Vec<T>::kLanes; ++i) {
    if (i < count) lanes[i] = from[i];
  }
  return Load(lanes);
}
template <class T>
inline void StoreFirst(T* to, Vec<T> v, size_t count) {
  T lanes[Vec<T>::kLanes];
  Store(lanes, v);
  for (size_t i = 0; i < Vec<T>::kLanes; ++i) {
    if (i < count) to[i] = lanes[i];
  }
}

inline F32x4 Splat(float x) { return {wasm_f32x4_splat(x)}; }
inline F64x2 Splat(double x) { return {wasm_f64x2_splat(x)}; }
inline I32x4 Splat(int32_t x) { return {wasm_i32x4_splat(x)}; }
inline U8x16 Splat(uint8_t x) { return {wasm_u8x16_splat(x)}; }

// Splat(x) for a long loop. V8 may build a literal anew at each use, in three instructions, but it
// leaves a load where it stands.
template <class T>
inline Vec<T> Pinned(T x) {
  const volatile T stored = x;
  return Splat(stored);
}

inline I32x4 LaneNumbers() { return {wasm_i32x4_make(0, 1, 2, 3)}; }

// Bits.

template <class To, class T>
inline To BitCast(Vec<T> v) {
  return {v.raw};
}
template <class T>
inline Vec<T> operator&(Vec<T> a, Vec<T> b) {
  return {wasm_v128_and(a.raw, b.raw)};
}
template <class T>
inline Vec<T> operator|(Vec<T> a, Vec<T> b) {
  return {wasm_v128_or(a.raw, b.raw)};
}
template <class T>
inline Vec<T> operator^(Vec<T> a, Vec<T> b) {
  return {wasm_v128_xor(a.raw, b.raw)};
}
template <class T>
inline Vec<T> operator~(Vec<T> v) {
  return {wasm_v128_not(v.raw)};
}
template <class T>
inline Vec<T> AndNot(Vec<T> v, Vec<T> mask) {
  return {wasm_v128_andnot(v.raw, mask.raw)};
}
// This takes three instructions on x86, so a hot loop should use & and | where they will do.
template <class T>
inline Vec<T> Select(Vec<T> mask, Vec<T> if_set, Vec<T> if_clear) {
  return {wasm_v128_bitselect(if_set.raw, if_clear.raw, mask.raw)};
}
template <class T>
inline bool AnyBitSet(Vec<T> v) {
  return wasm_v128_any_true(v.raw);
}

// Floats. Min and Max are the one-instruction kind: on a tie or a NaN they return `a`.

inline F32x4 operator+(F32x4 a, F32x4 b) { return {wasm_f32x4_add(a.raw, b.raw)}; }
inline F32x4 operator-(F32x4 a, F32x4 b) { return {wasm_f32x4_sub(a.raw, b.raw)}; }
inline F32x4 operator*(F32x4 a, F32x4 b) { return {wasm_f32x4_mul(a.raw, b.raw)}; }
inline F32x4 operator/(F32x4 a, F32x4 b) { return {wasm_f32x4_div(a.raw, b.raw)}; }
inline F32x4 operator-(F32x4 v) { return {wasm_f32x4_neg(v.raw)}; }
inline F32x4 operator==(F32x4 a, F32x4 b) { return {wasm_f32x4_eq(a.raw, b.raw)}; }
inline F32x4 operator!=(F32x4 a, F32x4 b) { return {wasm_f32x4_ne(a.raw, b.raw)}; }
inline F32x4 operator<(F32x4 a, F32x4 b) { return {wasm_f32x4_lt(a.raw, b.raw)}; }
inline F32x4 operator<=(F32x4 a, F32x4 b) { return {wasm_f32x4_le(a.raw, b.raw)}; }
inline F32x4 Min(F32x4 a, F32x4 b) { return {wasm_f32x4_pmin(a.raw, b.raw)}; }
inline F32x4 Max(F32x4 a, F32x4 b) { return {wasm_f32x4_pmax(a.raw, b.raw)}; }
// This avoids f32x4.abs, for which V8 builds the mask anew at every use.
inline F32x4 Abs(F32x4 v) { return {wasm_v128_and(v.raw, wasm_i32x4_splat(INT32_MAX))}; }
inline F32x4 Sqrt(F32x4 v) { return {wasm_f32x4_sqrt(v.raw)}; }

inline F64x2 operator+(F64x2 a, F64x2 b) { return {wasm_f64x2_add(a.raw, b.raw)}; }
inline F64x2 operator-(F64x2 a, F64x2 b) { return {wasm_f64x2_sub(a.raw, b.raw)}; }
inline F64x2 operator*(F64x2 a, F64x2 b) { return {wasm_f64x2_mul(a.raw, b.raw)}; }
inline F64x2 operator/(F64x2 a, F64x2 b) { return {wasm_f64x2_div(a.raw, b.raw)}; }
inline F64x2 operator-(F64x2 v) { return {wasm_f64x2_neg(v.raw)}; }
inline F64x2 operator==(F64x2 a, F64x2 b) { return {wasm_f64x2_eq(a.raw, b.raw)}; }
inline F64x2 operator!=(F64x2 a, F64x2 b) { return {wasm_f64x2_ne(a.raw, b.raw)}; }
inline F64x2 operator<(F64x2 a, F64x2 b) { return {wasm_f64x2_lt(a.raw, b.raw)}; }
inline F64x2 operator<=(F64x2 a, F64x2 b) { return {wasm_f64x2_le(a.raw, b.raw)}; }
inline F64x2 Min(F64x2 a, F64x2 b) { return {wasm_f64x2_pmin(a.raw, b.raw)}; }
inline F64x2 Max(F64x2 a, F64x2 b) { return {wasm_f64x2_pmax(a.raw, b.raw)}; }
inline F64x2 Abs(F64x2 v) { return {wasm_f64x2_abs(v.raw)}; }
inline F64x2 Sqrt(F64x2 v) { return {wasm_f64x2_sqrt(v.raw)}; }

// Integers. Arithmetic wraps.

inline I32x4 operator+(I32x4 a, I32x4 b) { return {wasm_i32x4_add(a.raw, b.raw)}; }
inline I32x4 operator-(I32x4 a, I32x4 b) { return {wasm_i32x4_sub(a.raw, b.raw)}; }
inline I32x4 operator*(I32x4 a, I32x4 b) { return {wasm_i32x4_mul(a.raw, b.raw)}; }
inline I32x4 operator-(I32x4 v) { return Splat(0) - v; }
inline I32x4 operator<<(I32x4 v, uint32_t bits) { return {wasm_i32x4_shl(v.raw, bits)}; }
inline I32x4 operator>>(I32x4 v, uint32_t bits) { return {wasm_i32x4_shr(v.raw, bits)}; }
inline I32x4 operator==(I32x4 a, I32x4 b) { return {wasm_i32x4_eq(a.raw, b.raw)}; }
inline I32x4 operator!=(I32x4 a, I32x4 b) { return {wasm_i32x4_ne(a.raw, b.raw)}; }
inline I32x4 operator<(I32x4 a, I32x4 b) { return {wasm_i32x4_lt(a.raw, b.raw)}; }
inline I32x4 operator<=(I32x4 a, I32x4 b) { return {wasm_i32x4_le(a.raw, b.raw)}; }
inline I32x4 Min(I32x4 a, I32x4 b) { return {wasm_i32x4_min(a.raw, b.raw)}; }
inline I32x4 Max(I32x4 a, I32x4 b) { return {wasm_i32x4_max(a.raw, b.raw)}; }
inline I32x4 Abs(I32x4 v) { return {wasm_i32x4_abs(v.raw)}; }

inline U8x16 operator==(U8x16 a, U8x16 b) { return {wasm_i8x16_eq(a.raw, b.raw)}; }
inline U8x16 Min(U8x16 a, U8x16 b) { return {wasm_u8x16_min(a.raw, b.raw)}; }
inline U8x16 Max(U8x16 a, U8x16 b) { return {wasm_u8x16_max(a.raw, b.raw)}; }

template <class T>
inline Vec<T> operator>(Vec<T> a, Vec<T> b) {
  return b < a;
}
template <class T>
inline Vec<T> operator>=(Vec<T> a, Vec<T> b) {
  return b <= a;
}

// Conversions.

inline F32x4 ToFloat(I32x4 v) { return {wasm_f32x4_convert_i32x4(v.raw)}; }

// Four bytes, one to a lane.
inline I32x4 LoadBytes(const uint8_t* from) {
  return {wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)))};
}
// The reverse, for lanes in [0, 255].
inline void StoreBytes(uint8_t* to, I32x4 v) {
  const v128_t halves = wasm_i16x8_narrow_i32x4(v.raw, v.raw);
  const int32_t bytes = wasm_i32x4_extract_lane(wasm_u8x16_narrow_i16x8(halves, halves), 0);
  std::memcpy(to, &bytes, sizeof bytes);
}

// Shuffles. Of the lanes of `a` followed by those of `b`: the even ones, and the odd ones.

template <class T>
inline Vec<T> Evens(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 8) {
    return {wasm_i64x2_shuffle(a.raw, b.raw, 0, 2)};
  } else if constexpr (sizeof(T) == 4) {
    return {wasm_i32x4_shuffle(a.raw, b.raw, 0, 2, 4, 6)};
  } else {
    return {wasm_i8x16_shuffle(a.raw, b.raw, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28,
                               30)};
  }
}
template <class T>
inline Vec<T> Odds(Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 8) {
    return {wasm_i64x2_shuffle(a.raw, b.raw, 1, 3)};
  } else if constexpr (sizeof(T) == 4) {
    return {wasm_i32x4_shuffle(a.raw, b.raw, 1, 3, 5, 7)};
  } else {
    return {wasm_i8x16_shuffle(a.raw, b.raw, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29,
                               31)};
  }
}

// Transposes the 4×4 matrix whose rows are a, b, c and d.
template <class T>
  requires(sizeof(T) == 4)
LANEFOLD_INLINE void Transpose4x4(Vec<T>& a, Vec<T>& b, Vec<T>& c, Vec<T>& d) {
  const v128_t ab_low = wasm_i32x4_shuffle(a.raw, b.raw, 0, 4, 1, 5);
  const v128_t ab_high = wasm_i32x4_shuffle(a.raw, b.raw, 2, 6, 3, 7);
  const v128_t cd_low = wasm_i32x4_shuffle(c.raw, d.raw, 0, 4, 1, 5);
  const v128_t cd_high = wasm_i32x4_shuffle(c.raw, d.raw, 2, 6, 3, 7);
  a = {wasm_i64x2_shuffle(ab_low, cd_low, 0, 2)};
  b = {wasm_i64x2_shuffle(ab_low, cd_low, 1, 3)};
  c = {wasm_i64x2_shuffle(ab_high, cd_high, 0, 2)};
  d = {wasm_i64x2_shuffle(ab_high, cd_high, 1, 3)};
}

}  // namespace lanefold
