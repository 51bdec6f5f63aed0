// Four lanes of float32, int32 or float64, for loops that treat all three alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "src/base/f64x4.h"
#include "src/base/simd.h"

namespace lanefold {

template <class T>
using Quad = std::conditional_t<sizeof(T) == 8, F64x4, Vec<T>>;

template <class T>
LANEFOLD_INLINE Quad<T> LoadQuad(const T* from) {
  if constexpr (sizeof(T) == 8) {
    return {Load(from), Load(from + 2)};
  } else {
    return Load(from);
  }
}

template <class T>
LANEFOLD_INLINE void StoreQuad(T* to, Quad<T> v) {
  if constexpr (sizeof(T) == 8) {
    Store(to, v.low);
    Store(to + 2, v.high);
  } else {
    Store(to, v);
  }
}

// The same, for lanes that lie `stride` elements apart.
template <class T>
LANEFOLD_INLINE Quad<T> GatherQuad(const T* from, size_t stride) {
  const T lanes[4] = {from[0], from[stride], from[2 * stride], from[3 * stride]};
  return LoadQuad(lanes);
}

template <class T>
LANEFOLD_INLINE void ScatterQuad(T* to, size_t stride, Quad<T> v) {
  T lanes[4];
  StoreQuad(lanes, v);
  for (size_t lane = 0; lane < 4; ++lane) to[lane * stride] = lanes[lane];
}

// For a row of `run` elements: the lanes of its last vector that are not in the one before.
template <class V>
LANEFOLD_INLINE V TailMask(size_t run) {
  static constexpr int64_t kZerosThenOnes[8] = {0, 0, 0, 0, -1, -1, -1, -1};
  const std::byte* ones = reinterpret_cast<const std::byte*>(kZerosThenOnes + 4);
  V mask;
  std::memcpy(&mask, ones - (0 - run) % V::kLanes * sizeof(typename V::Lane), sizeof mask);
  return mask;
}

// Picks lanes by number: 0 to 3 are those of `a`, and 4 to 7 those of `b`.
template <int k0, int k1, int k2, int k3, class T>
LANEFOLD_INLINE Vec<T> ShuffleQuads(Vec<T> a, Vec<T> b) {
  return {wasm_i32x4_shuffle(a.raw, b.raw, k0, k1, k2, k3)};
}
template <int k0, int k1, int k2, int k3>
LANEFOLD_INLINE F64x4 ShuffleQuads(F64x4 a, F64x4 b) {
  const F64x2 pairs[] = {a.low, a.high, b.low, b.high};
  return {{wasm_i64x2_shuffle(pairs[k0 / 2].raw, pairs[k1 / 2].raw, k0 % 2, 2 + k1 % 2)},
          {wasm_i64x2_shuffle(pairs[k2 / 2].raw, pairs[k3 / 2].raw, k2 % 2, 2 + k3 % 2)}};
}

// The four lanes combined into one, by a `combine` that takes vectors.
template <class T, class Combine>
LANEFOLD_INLINE T FoldQuad(Combine combine, Quad<T> v) {
  Vec<T> folded;
  if constexpr (sizeof(T) == 8) {
    folded = combine(v.low, v.high);
  } else {
    folded = combine(v, Vec<T>{wasm_i32x4_shuffle(v.raw, v.raw, 1, 0, 3, 2)});
  }
  T lanes[Vec<T>::kLanes];
  Store(lanes, combine(folded, Vec<T>{wasm_i32x4_shuffle(folded.raw, folded.raw, 2, 3, 0, 1)}));
  return lanes[0];
}

// A 4×4 block of a matrix, held as its columns.
template <class T>
struct QuadColumns {
  Quad<T> columns[4];

  // From rows that lie `stride` elements apart.
  LANEFOLD_INLINE static QuadColumns LoadRows(const T* from, size_t stride) {
    QuadColumns block;
    for (size_t row = 0; row < 4; ++row) block.columns[row] = LoadQuad(from + row * stride);
    block.Transpose();
    return block;
  }

  LANEFOLD_INLINE void StoreColumns(T* to, size_t stride) const {
    for (size_t i = 0; i < 4; ++i) StoreQuad(to + i * stride, columns[i]);
  }

  LANEFOLD_INLINE void StoreRows(T* to, size_t stride) const {
    QuadColumns rows = *this;
    rows.Transpose();
    rows.StoreColumns(to, stride);
  }

 private:
  LANEFOLD_INLINE void Transpose() { Transpose4x4(columns[0], columns[1], columns[2], columns[3]); }
};

}  // namespace lanefold
