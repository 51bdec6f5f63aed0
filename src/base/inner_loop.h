// What the inner loops of several families share: the multiply-add, and loads and stores at the
// ragged end of a row. These stay in registers. LoadFirst in simd.h goes through memory, which
// stalls a loop that needs it for every row.
#pragma once

#include <cstddef>

#include "src/base/simd.h"

namespace lanefold {

LANEFOLD_INLINE F32x4 LoadSplat(const float* from) { return {wasm_v128_load32_splat(from)}; }

// The step of every inner loop of matmul and the convolutions. Only the module that is loaded for
// `fma` is built with relaxed SIMD.
#ifdef __wasm_relaxed_simd__
inline constexpr bool kHasFma = true;
LANEFOLD_INLINE F32x4 MultiplyAdd(F32x4 a, F32x4 b, F32x4 sum) {
  return {wasm_f32x4_relaxed_madd(a.raw, b.raw, sum.raw)};
}
#else
inline constexpr bool kHasFma = false;
LANEFOLD_INLINE F32x4 MultiplyAdd(F32x4 a, F32x4 b, F32x4 sum) { return sum + a * b; }
#endif

// Turns a sum of -0 into 0. Only fma makes one, from a product that underflows, and whether it
// stays depends on the zero products that follow, which one loop skips and another does not.
LANEFOLD_INLINE F32x4 DropSignOfZero(F32x4 sum) { return kHasFma ? sum + Splat(0.0f) : sum; }

// The same value, with its history hidden. The compiler would otherwise rewrite a loop's addresses
// as sums that may wrap, and such a sum cannot be the constant offset of a wasm load.
template <class T>
LANEFOLD_INLINE T Opaque(T value) {
#ifdef __wasm__
  asm("" : "+r"(value));
#endif
  return value;
}

#ifdef __wasm__
using UnalignedVector [[gnu::aligned(1), gnu::may_alias]] = v128_t;
#endif
// Load and Store, which the compiler keeps in the order that they are written. It may otherwise go
// through a cache line backwards, and a prefetcher follows rising addresses.
LANEFOLD_INLINE F32x4 LoadInOrder(const float* from) {
#ifdef __wasm__
  return {*reinterpret_cast<const volatile UnalignedVector*>(from)};
#else
  return Load(from);
#endif
}
LANEFOLD_INLINE void StoreInOrder(float* to, F32x4 v) {
#ifdef __wasm__
  *reinterpret_cast<volatile UnalignedVector*>(to) = v.raw;
#else
  Store(to, v);
#endif
}

// Reads `count` floats, or four if there are more, and leaves zeros in the other lanes.
LANEFOLD_INLINE F32x4 LoadUpTo(const float* from, size_t count) {
  if (count >= 4) return Load(from);
  if (count == 1) return {wasm_v128_load32_zero(from)};
  const v128_t pair = wasm_v128_load64_zero(from);
  return {count == 2 ? pair : wasm_f32x4_replace_lane(pair, 2, from[2])};
}

// Writes `count` floats, or four if there are more. Neither function takes a count of zero.
LANEFOLD_INLINE void StoreUpTo(float* to, F32x4 v, size_t count) {
  if (count >= 4) return Store(to, v);
  to[0] = wasm_f32x4_extract_lane(v.raw, 0);
  if (count > 1) to[1] = wasm_f32x4_extract_lane(v.raw, 1);
  if (count > 2) to[2] = wasm_f32x4_extract_lane(v.raw, 2);
}

}  // namespace lanefold
