#include "src/kernels/sort/sort.h"

#include <algorithm>

#include "src/base/quad.h"
#include "src/kernels/sort/ordered.h"
#include "src/kernels/sort/radix.h"

namespace lanefold {
namespace {

// Up to here, comparing all pairs without a branch is quicker than setting up a radix sort.
constexpr size_t kMostKeysToRank = 128;

// A key's place is the number of keys that go before it. A true comparison is -1.
[[gnu::noinline]] void RankSort(const int32_t* keys, size_t count, int32_t* order) {
  const I32x4 lane = LaneNumbers();
  for (size_t first = 0; first < count; first += 4) {
    const I32x4 own = Load(keys + first);
    const size_t end = std::min(first + 4, count);
    // A key's place starts as its position. It falls by one for each earlier key that is less, and
    // rises by one for each later key that is greater.
    I32x4 place = lane + Splat(static_cast<int32_t>(first));
    for (size_t i = 0; i < first; i += 4) {
      place = place + ((Splat(keys[i]) < own) + (Splat(keys[i + 1]) < own)) +
              ((Splat(keys[i + 2]) < own) + (Splat(keys[i + 3]) < own));
    }
    I32x4 other_lane = Splat(0);
    for (size_t i = first; i < end; ++i, other_lane = other_lane + Splat(1)) {
      const I32x4 other = Splat(keys[i]);
      place = place + ((other < own) & (other_lane < lane)) - ((own < other) & (lane < other_lane));
    }
    size_t i = end;
    for (; i + 4 <= count; i += 4) {
      place = place - ((own < Splat(keys[i])) + (own < Splat(keys[i + 1]))) -
              ((own < Splat(keys[i + 2])) + (own < Splat(keys[i + 3])));
    }
    for (; i < count; ++i) place = place - (own < Splat(keys[i]));

    int32_t places[4];
    Store(places, place);
    for (size_t j = first; j < end; ++j) order[places[j - first]] = static_cast<int32_t>(j);
  }
}

// Pairs each key with its position. The keys are inverted, since the radix sort puts the least
// first.
Positions SortByDigits(const int32_t* keys, size_t count, int32_t* scratch) {
  order::ForEachStretch(count, [keys, scratch](size_t first, size_t some) {
    const int32_t* const from = keys;
    int32_t* const to = scratch;
    I32x4 positions = LaneNumbers() + Splat(static_cast<int32_t>(first));
    for (size_t i = first; i < first + some; i += 4, positions = positions + Splat(4)) {
      const I32x4 inverted = ~Load(from + i);
      Store(to + 2 * i, ShuffleQuads<0, 4, 1, 5>(inverted, positions));
      Store(to + 2 * i + 4, ShuffleQuads<2, 6, 3, 7>(inverted, positions));
    }
  });
  auto* items = reinterpret_cast<order::PlacedKey<int32_t>*>(scratch);
  return {reinterpret_cast<int32_t*>(order::RadixSort(items, count, items + count)) + 1, 2};
}

// Evenly spaced keys in order are a radix sort's worst case: its buckets fill in step, and collide
// in the cache. This finds the order of a monotone list, and soon gives up on any other.
bool OrderIfMonotone(const int32_t* keys, size_t count, int32_t* order) {
  if (keys[0] >= keys[count - 1]) {
    for (size_t i = 1; i < count; ++i) {
      if (keys[i - 1] < keys[i]) return false;
    }
    for (size_t i = 0; i < count; ++i) order[i] = static_cast<int32_t>(i);
    return true;
  }
  for (size_t end = count; end > 0;) {
    size_t first_tie = end - 1;
    while (first_tie > 0 && keys[first_tie - 1] == keys[first_tie]) --first_tie;
    if (first_tie > 0 && keys[first_tie - 1] > keys[first_tie]) return false;
    for (size_t i = first_tie; i < end; ++i) *order++ = static_cast<int32_t>(i);
    end = first_tie;
  }
  return true;
}

}  // namespace

Positions SortKeys(const int32_t* keys, size_t count, int32_t* scratch) {
  if (count <= kMostKeysToRank) {
    RankSort(keys, count, scratch);
    return {scratch};
  }
  if (OrderIfMonotone(keys, count, scratch)) return {scratch};
  return SortByDigits(keys, count, scratch);
}

// This is an insertion sort without branches. From the place where a new key belongs, each key
// displaces the next.
void SortLanes(const int32_t* keys, size_t rows, size_t length, size_t k, int32_t* order) {
  const int32_t* row[4];
  for (size_t lane = 0; lane < 4; ++lane) row[lane] = keys + std::min(lane, rows - 1) * length;
  I32x4 best[kMostKeysPerLane];
  for (size_t i = 0; i < length; ++i) {
    const I32x4 key = {wasm_i32x4_make(row[0][i], row[1][i], row[2][i], row[3][i])};
    I32x4 displaced = key;
    I32x4 position = Splat(static_cast<int32_t>(i));
    for (size_t place = 0; place < std::min(i, k); ++place) {
      const I32x4 holder = best[place];
      const I32x4 held_position = Load(order + 4 * place);
      const I32x4 swap = (held_position ^ position) & (holder < key);
      best[place] = Max(holder, displaced);
      displaced = Min(holder, displaced);
      Store(order + 4 * place, held_position ^ swap);
      position = position ^ swap;
    }
    if (i < k) {
      best[i] = displaced;
      Store(order + 4 * i, position);
    }
  }
}

}  // namespace lanefold
