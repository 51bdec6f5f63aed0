#include "src/kernels/sort/ordered.h"

#include <algorithm>
#include <cstring>

namespace lanefold::order {
namespace {

// The lanes beyond the end are given zeros.
template <class K, class Function>
LANEFOLD_INLINE void Map(const K* from, size_t count, K* to, const Function& function) {
  constexpr size_t kLanes = Vec<K>::kLanes;
  size_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes) Store(to + i, function(Load(from + i)));
  if (i == count) return;
  K rest[kLanes] = {};
  for (size_t j = 0; i + j < count; ++j) std::memcpy(rest + j, from + i + j, sizeof(K));
  Store(rest, function(Load(rest)));
  for (size_t j = 0; i + j < count; ++j) std::memcpy(to + i + j, rest + j, sizeof(K));
}

}  // namespace

template <class K>
size_t Coding<K>::Encode(const void* values, size_t count, K* keys) const {
  using Float = FloatOf<K>;
  size_t nans = 0;
  ForEachStretch(count, [&](size_t first, size_t some) {
    const K* from = static_cast<const K*>(values) + first;
    const Vec<K> flips = Splat(flip);
    if (!is_float) return Map(from, some, keys + first, [&](Vec<K> v) { return v ^ flips; });
    const Vec<Float> zero = Splat(zeros_tie ? Float{0} : -Float{0});
    const Vec<K> magnitude = Pinned(kLastKey<K>);
    // A NaN first becomes all ones, and then the key that it should have.
    const Vec<K> to_nan = Splat(static_cast<K>(~nan));
    Vec<K> found = Splat(K{0});
    Map(from, some, keys + first, [&](Vec<K> v) LANEFOLD_INLINE_LAMBDA {
      const Vec<Float> x = BitCast<Vec<Float>>(v) + zero;
      const auto is_nan = BitCast<Vec<K>>(x != x);
      found = found - is_nan;
      return ((Unfold(BitCast<Vec<K>>(x), magnitude) ^ flips) | is_nan) ^ (is_nan & to_nan);
    });
    nans += SumOfLanes(found);
  });
  return nans;
}

template <class K>
void Coding<K>::Decode(K* keys, size_t count) const {
  ForEachStretch(count, [&](size_t first, size_t some) {
    const Vec<K> flips = Splat(flip);
    const Vec<K> magnitude = Splat(is_float ? kLastKey<K> : K{0});
    Map(keys + first, some, keys + first, [&](Vec<K> v) { return Unfold(v ^ flips, magnitude); });
  });
}

template <class K>
Pair<K> Extremes(const K* keys, size_t count) {
  constexpr size_t kLanes = Vec<K>::kLanes;
  Vec<K> low = Splat(keys[0]);
  Vec<K> high = low;
  size_t i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    const K* at = keys + i;
    const Vec<K> a = Load(at), b = Load(at + kLanes);
    const Vec<K> c = Load(at + 2 * kLanes), d = Load(at + 3 * kLanes);
    low = Min(low, Min(Min(a, b), Min(c, d)));
    high = Max(high, Max(Max(a, b), Max(c, d)));
  }
  Pair<K> found = {FoldLanes(low, [](K a, K b) { return std::min(a, b); }),
                   FoldLanes(high, [](K a, K b) { return std::max(a, b); })};
#pragma GCC unroll 1
  for (; i < count; ++i) found = {std::min(found.low, keys[i]), std::max(found.high, keys[i])};
  return found;
}

template struct Coding<int32_t>;
template struct Coding<int64_t>;
template Pair<int32_t> Extremes(const int32_t*, size_t);
template Pair<int64_t> Extremes(const int64_t*, size_t);

}  // namespace lanefold::order
