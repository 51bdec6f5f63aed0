// Digits are those of a key's distance from the least, so a narrow range takes few passes. Items
// that fit the cache and have few digits go least significant digit first. Any others are split by
// their most significant bits, and each part is sorted by itself.
#include "src/kernels/sort/radix.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <iterator>
#include <tuple>
#include <utility>

#include "src/kernels/sort/ordered.h"

namespace lanefold::order {
namespace {

constexpr size_t kMostToInsert = 24;
constexpr size_t kCacheBytes = 256 << 10;
constexpr int kMostDigitBits = 11;
// Beyond the cache each part is a stream of writes, and too many of those miss the TLB.
constexpr size_t kEvenParts = 512;
constexpr size_t kLeastEvenPart = 4096;
constexpr int kFineDigitBits = 14;

constexpr int kMostPasses = 3;

int32_t KeyIn(int32_t key) { return key; }
int64_t KeyIn(int64_t key) { return key; }
template <class K>
K KeyIn(const PlacedKey<K>& item) {
  return item.key;
}

template <class K>
Pair<K> RangeOf(const K* keys, size_t count) {
  return Extremes(keys, count);
}
template <class K>
Pair<K> RangeOf(const PlacedKey<K>* items, size_t count) {
  Pair<K> range = {items[0].key, items[0].key};
  for (size_t i = 1; i < count; ++i) {
    range = {std::min(range.low, items[i].key), std::max(range.high, items[i].key)};
  }
  return range;
}

template <class Item>
void InsertionSort(Item* items, size_t count) {
  for (size_t i = 1; i < count; ++i) {
    const Item item = items[i];
    size_t place = i;
    for (; place > 0 && KeyIn(item) < KeyIn(items[place - 1]); --place) {
      items[place] = items[place - 1];
    }
    items[place] = item;
  }
}

// How many items have each value of a digit, or where the next such item goes.
using Counts = uint32_t[1 << kMostDigitBits];

// Counts digits of `bits` bits in one pass: the one at bit `shift`, or the kDigits lowest.
template <int kDigits, class Item, class K, class Table>
void CountDigits(const Item* items, size_t count, K base, int shift, int bits, Table* counts) {
  const uint32_t mask = (uint32_t{1} << bits) - 1;
  for (int i = 0; i < kDigits; ++i) std::fill_n(counts[i], mask + 1, 0);
  ForEachStretch(count, [=](size_t first, size_t some) {
    // No store can change these copies, so they stay in registers.
    const auto [own_base, own_shift, own_bits, own_mask, tables] =
        std::tuple(base, shift, bits, mask, counts);
#pragma GCC unroll 4
    for (const Item *at = items + first, *end = at + some; at != end; ++at) {
      auto digits = Above(KeyIn(*at), own_base) >> (kDigits == 1 ? own_shift : 0);
      for (int i = 0; i < kDigits; ++i, digits >>= own_bits)
        ++tables[i][static_cast<uint32_t>(digits) & own_mask];
    }
  });
}

// Moves each item to the place that `places` has for its part, and advances that place.
template <class Item, class PartOf>
void Scatter(const Item* from, size_t count, Item* to, uint32_t* places, const PartOf& part_of) {
  ForEachStretch(count, [=](size_t first, size_t some) {
    const auto part = part_of;
    uint32_t* const next = places;
    Item* const sorted = to;
#pragma GCC unroll 4
    for (const Item *at = from + first, *end = at + some; at != end; ++at) {
      const Item item = *at;
      sorted[next[part(item)]++] = item;
    }
  });
}

// One stable pass, which turns the digit's counts into where the items of each value end.
template <class Item, class K>
void Distribute(const Item* from, size_t count, K base, int shift, int bits, Item* to,
                uint32_t* counts) {
  const uint32_t mask = (uint32_t{1} << bits) - 1;
  uint32_t total = 0;
#pragma GCC unroll 4
  for (size_t digit = 0; digit <= mask; ++digit) total += std::exchange(counts[digit], total);
  Scatter(from, count, to, counts, [=](const Item& item) {
    return static_cast<uint32_t>(Above(KeyIn(item), base) >> shift) & mask;
  });
}

// Not inlined, so that its counts are not on the stack at every level of a split.
template <class Item, class K>
[[gnu::noinline]] Item* SortFromLeastDigit(Item* items, size_t count, K base, int bits, int passes,
                                           Item* spare) {
  Counts counts[kMostPasses];
  if (passes == 1) CountDigits<1>(items, count, base, 0, bits, counts);
  if (passes == 2) CountDigits<2>(items, count, base, 0, bits, counts);
  if (passes == 3) CountDigits<3>(items, count, base, 0, bits, counts);
  for (int pass = 0; pass < passes; ++pass) {
    // A digit that all the items share sorts nothing. Whole numbers held as floats have such
    // digits.
    const auto first_digit = Above(KeyIn(*items), base) >> (pass * bits) & ((1U << bits) - 1);
    if (counts[pass][first_digit] == count) continue;
    Distribute(items, count, base, pass * bits, bits, spare, counts[pass]);
    std::swap(items, spare);
  }
  return items;
}

// Splits items into parts that are likely to fit the cache, and writes where those end. Keys crowd
// into a few values of a leading digit, as floats do into a few exponents. So this counts a fine
// digit, the bits from `shift` up, and a part has as many of its values as make up an even share.
template <class Item, class K>
[[gnu::noinline]] void SplitEvenly(const Item* from, size_t count, K base, int shift, Item* to,
                                   uint32_t* ends) {
  // Any two neighbouring parts have more than a share.
  static_assert(2 * kEvenParts + 2 <= std::size(Counts{}));
  const size_t share = std::max(count / kEvenParts + 1, kLeastEvenPart);
  uint32_t table[1 << kFineDigitBits];
  CountDigits<1>(from, count, base, shift, kFineDigitBits, &table);
  uint32_t part = 0;
  uint32_t total = 0;
  ends[0] = 0;
  for (uint32_t& entry : table) {
    if (entry > 0 && total + entry - ends[part] > share) ends[++part] = total;
    total += std::exchange(entry, part);
  }
  Scatter(from, count, to, ends, [=, parts = +table](const Item& item) {
    return parts[Above(KeyIn(item), base) >> shift];
  });
}

}  // namespace

template <class Item>
Item* RadixSort(Item* items, size_t count, Item* spare) {
  if (count <= kMostToInsert) {
    InsertionSort(items, count);
    return items;
  }
  const auto is_before = [](const Item& a, const Item& b) { return KeyIn(a) < KeyIn(b); };
  if (std::is_sorted(items, items + count, is_before)) return items;

  const auto [low, high] = RangeOf(items, count);
  const auto bits = static_cast<int>(std::bit_width(Above(high, low)));
  const int widest = std::min(kMostDigitBits, static_cast<int>(std::bit_width(count)));
  const int passes = (bits + widest - 1) / widest;
  const bool fits_cache = count <= kCacheBytes / sizeof(Item);
  if (passes == 1 || (passes <= kMostPasses && fits_cache)) {
    return SortFromLeastDigit(items, count, low, (bits + passes - 1) / passes, passes, spare);
  }

  Counts ends;
  if (fits_cache) {
    CountDigits<1>(items, count, low, bits - widest, widest, &ends);
    Distribute(items, count, low, bits - widest, widest, spare, ends);
  } else {
    SplitEvenly(items, count, low, std::max(bits - kFineDigitBits, 0), spare, ends);
  }
  // Neighbouring small parts share one insertion sort, which saves a mispredicted branch on each.
  size_t done = 0;
  for (size_t digit = 0, first = 0; first < count; first = ends[digit++]) {
    const size_t size = ends[digit] - first;
    if (size <= kMostToInsert) continue;
    InsertionSort(spare + done, first - done);
    if (RadixSort(spare + first, size, items + first) != spare + first) {
      std::memcpy(spare + first, items + first, size * sizeof(Item));
    }
    done = first + size;
  }
  InsertionSort(spare + done, count - done);
  return spare;
}

template int32_t* RadixSort(int32_t*, size_t, int32_t*);
template int64_t* RadixSort(int64_t*, size_t, int64_t*);
template PlacedKey<int32_t>* RadixSort(PlacedKey<int32_t>*, size_t, PlacedKey<int32_t>*);
template Placed* RadixSort(Placed*, size_t, Placed*);

}  // namespace lanefold::order
