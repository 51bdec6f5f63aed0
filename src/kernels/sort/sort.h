#pragma once

#include <cstddef>
#include <cstdint>

namespace lanefold {

// SortKeys may read this many words past the last key. What they hold does not matter.
inline constexpr size_t kKeyPadding = 3;

constexpr uint64_t SortScratchWords(uint64_t count) { return 4 * count; }

// A list of positions, which lie `step` words apart.
struct Positions {
  const int32_t* first;
  size_t step = 1;

  int32_t operator[](size_t i) const { return first[i * step]; }
};

// The positions of the keys from the greatest to the least, the earlier of equal keys first. The
// result lies in `scratch`. The time is linear in `count`, whatever the keys.
Positions SortKeys(const int32_t* keys, size_t count, int32_t* scratch);

inline constexpr size_t kMostKeysPerLane = 32;

// The first k ≤ kMostKeysPerLane places of that order for 1 to 4 consecutive rows of keys at once,
// in time length × k. Place i of row r goes to order[4 * i + r].
void SortLanes(const int32_t* keys, size_t rows, size_t length, size_t k, int32_t* order);

}  // namespace lanefold
