#pragma once

#include <cstddef>
#include <cstdint>

namespace lanefold::order {

// A key, and where it came from.
template <class K>
struct PlacedKey {
  K key;
  int32_t position;
};
using Placed = PlacedKey<int64_t>;

// Sorts keys or placed keys by rising key: stably, and in linear time whatever the keys.
// `spare` has room for as many. Returns whichever of the two then holds them.
template <class Item>
Item* RadixSort(Item* items, size_t count, Item* spare);

}  // namespace lanefold::order
