// Values as signed integers of the same width that compare as the values do. Selection and sorting
// then need one loop for each width, `K`: int32_t or int64_t.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "src/base/i64x2.h"

namespace lanefold::order {

template <class K>
using FloatOf = std::conditional_t<sizeof(K) == 4, float, double>;
template <class K>
inline constexpr K kFirstKey = std::numeric_limits<K>::min();
template <class K>
inline constexpr K kLastKey = std::numeric_limits<K>::max();

template <class K>
struct Pair {
  K low;
  K high;
};

// How far `key` lies above `base`, which may be more than a K holds.
template <class K>
constexpr auto Above(K key, K base) {
  return static_cast<std::make_unsigned_t<K>>(key) - static_cast<std::make_unsigned_t<K>>(base);
}

// Inverts the magnitude of a negative float, which puts floats in order. It is its own inverse.
template <class K>
LANEFOLD_INLINE Vec<K> Unfold(Vec<K> bits, Vec<K> magnitude) {
  return bits ^ ((bits < Splat(K{0})) & magnitude);
}

template <class K>
struct Coding {
  bool is_float;
  K flip = 0;  // The bits to invert: all to reverse the order, the highest for unsigned values.
  K nan = kLastKey<K>;     // The key of every NaN: the first or the last.
  bool zeros_tie = false;  // Otherwise -0 comes before 0.

  // Returns how many of the values are NaN. It may work in place.
  size_t Encode(const void* values, size_t count, K* keys) const;
  // In place.
  void Decode(K* keys, size_t count) const;

  double ValueOf(K key) const {
    key ^= flip;
    if (!is_float) return static_cast<double>(key);
    return std::bit_cast<FloatOf<K>>(key ^ (key >> (8 * sizeof(K) - 1) & kLastKey<K>));
  }
};

// The least and the greatest of at least one key.
template <class K>
Pair<K> Extremes(const K* keys, size_t count);

template <class K, class Function>
K FoldLanes(Vec<K> v, const Function& function) {
  K lanes[Vec<K>::kLanes];
  Store(lanes, v);
  K result = lanes[0];
  for (size_t i = 1; i < Vec<K>::kLanes; ++i) result = function(result, lanes[i]);
  return result;
}

template <class K>
size_t SumOfLanes(Vec<K> v) {
  return static_cast<size_t>(FoldLanes(v, [](K a, K b) { return a + b; }));
}

// Calls visit(first, count) for short stretches, between which V8 can switch to optimised code.
template <class Visit>
[[gnu::noinline]] void VisitStretch(size_t first, size_t count, const Visit& visit) {
  visit(first, count);
}
template <class Visit>
void ForEachStretch(size_t count, const Visit& visit) {
  constexpr size_t kStretch = 1 << 14;
  for (size_t i = 0; i < count; i += kStretch) {
    VisitStretch(i, count - i < kStretch ? count - i : kStretch, visit);
  }
}

}  // namespace lanefold::order
