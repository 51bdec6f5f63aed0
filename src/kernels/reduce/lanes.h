// Moving lanes about, for any accumulator: a vector, or pairs of them nested to any depth.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/base/f64x4.h"
#include "src/base/quad.h"
#include "src/base/simd.h"

namespace lanefold::reduce {

// Two vectors whose lanes go together, such as values and their positions.
template <class A, class B>
struct Pair {
  static constexpr size_t kLanes = A::kLanes;
  A first;
  B second;
};

template <class V>
concept IsPair = requires(V v) { v.first; };

template <class A, class B>
LANEFOLD_INLINE Pair<A, B> Evens(Pair<A, B> a, Pair<A, B> b) {
  return {Evens(a.first, b.first), Evens(a.second, b.second)};
}
template <class A, class B>
LANEFOLD_INLINE Pair<A, B> Odds(Pair<A, B> a, Pair<A, B> b) {
  return {Odds(a.first, b.first), Odds(a.second, b.second)};
}

// Has the engine compute `v` before it goes on. V8 would put that off until after every later load,
// and run out of registers; a store is the one thing that it keeps in order with those.
template <class V>
LANEFOLD_INLINE void Settle([[maybe_unused]] V v) {
#ifdef __wasm__
  if constexpr (IsPair<V>) {
    Settle(v.first);
    Settle(v.second);
  } else {
    [[maybe_unused]] volatile v128_t stored = v.raw;
  }
#endif
}

// Splits four interleaved triples into a vector of each: x y z x, y z x y and z x y z become four
// x, four y and four z. Each of these shuffles is one instruction on x86.
template <class T>
LANEFOLD_INLINE std::array<Vec<T>, 3> SplitTriples(Vec<T> a, Vec<T> b, Vec<T> c) {
  const v128_t yzyz = wasm_i32x4_shuffle(a.raw, b.raw, 1, 2, 4, 5);
  const v128_t xyxy = wasm_i32x4_shuffle(b.raw, c.raw, 2, 3, 5, 6);
  return {{{wasm_i32x4_shuffle(a.raw, xyxy, 0, 3, 4, 6)},
           {wasm_i32x4_shuffle(yzyz, xyxy, 0, 2, 5, 7)},
           {wasm_i32x4_shuffle(yzyz, c.raw, 1, 3, 4, 7)}}};
}

// Takes as many vectors as one has lanes. Lane i of the result is the join of all the lanes of
// vectors[i].
template <auto kJoin, class V, size_t kCount = V::kLanes>
LANEFOLD_INLINE V JoinLanes(const V* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    const V a = JoinLanes<kJoin, V, kCount / 2>(vectors);
    const V b = JoinLanes<kJoin, V, kCount / 2>(vectors + kCount / 2);
    return kJoin(Evens(a, b), Odds(a, b));
  }
}

// The sixteen lanes of four masks, as a byte each.
template <class T>
  requires(sizeof(T) == 4)
LANEFOLD_INLINE U8x16 NarrowMasks(Vec<T> a, Vec<T> b, Vec<T> c, Vec<T> d) {
  return {wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(a.raw, b.raw),
                                  wasm_i16x8_narrow_i32x4(c.raw, d.raw))};
}

// The vector whose lane i is lane(i).
template <class V, class F>
LANEFOLD_INLINE V FromLanes(const F& lane) {
  if constexpr (std::is_same_v<V, F32x4>) {
    return {wasm_f32x4_make(lane(0), lane(1), lane(2), lane(3))};
  } else if constexpr (std::is_same_v<V, I32x4>) {
    return {wasm_i32x4_make(lane(0), lane(1), lane(2), lane(3))};
  } else if constexpr (std::is_same_v<V, F64x4>) {
    return {{wasm_f64x2_make(lane(0), lane(1))}, {wasm_f64x2_make(lane(2), lane(3))}};
  } else {
    typename V::Lane lanes[V::kLanes];
    for (size_t i = 0; i < V::kLanes; ++i) lanes[i] = lane(i);
    return Load(lanes);
  }
}

// Picks lanes out of an array of accumulators `kStride` bytes apart, numbering all their lanes in a
// row: lane i of the result is number first_lanes[i] + offset.
template <class V, size_t kStride = sizeof(V)>
LANEFOLD_INLINE V PickLanes(const std::byte* array, const uint32_t* first_lanes, uint32_t offset) {
  if constexpr (IsPair<V>) {
    using A = decltype(V::first);
    return {PickLanes<A, kStride>(array, first_lanes, offset),
            PickLanes<decltype(V::second), kStride>(array + sizeof(A), first_lanes, offset)};
  } else {
    return FromLanes<V>([&](size_t i) {
      const size_t number = first_lanes[i] + offset;
      typename V::Lane lane;
      std::memcpy(&lane, array + number / V::kLanes * kStride + number % V::kLanes * sizeof lane,
                  sizeof lane);
      return lane;
    });
  }
}

// `v` is the last vector of a row of `run` elements, and overlaps the one before. This replaces the
// lanes that overlap by those of `rest`.
template <class V>
LANEFOLD_INLINE V KeepTail(size_t run, V v, V rest) {
  if constexpr (IsPair<V>) {
    return {KeepTail(run, v.first, rest.first), KeepTail(run, v.second, rest.second)};
  } else {
    const V mask = TailMask<V>(run);
    return (v & mask) | AndNot(rest, mask);  // Unlike Select, simplifies where `rest` is zero.
  }
}

}  // namespace lanefold::reduce
