#include "src/kernels/sort/select.h"

#include <algorithm>
#include <array>
#include <bit>

namespace lanefold::order {
namespace {

constexpr size_t kMostToRank = 24;
constexpr int kMostDigitBits = 11;
// From here, a bracket or two cost less than counting digits.
constexpr size_t kLeastToBracket = 4096;
constexpr size_t kMostBrackets = 2;

// For each set of four 32-bit lanes, the swizzle that brings them to the front.
constexpr auto kPackings = [] {
  std::array<std::array<uint8_t, 16>, 16> table = {};
  for (size_t set = 0; set < 16; ++set) {
    for (size_t byte = 0, used = 0; byte < 16; ++byte) {
      if ((set >> byte / 4 & 1) != 0) table[set][used++] = static_cast<uint8_t>(byte);
    }
  }
  return table;
}();

// Stores a whole vector that begins with the chosen lanes, and returns where those end.
template <class K>
LANEFOLD_INLINE K* Append(K* to, Vec<K> keys, Vec<K> chosen) {
  const uint32_t set = wasm_i32x4_bitmask(chosen.raw);
  Store(to, Vec<K>{wasm_i8x16_swizzle(keys.raw, Load(kPackings[set].data()).raw)});
  return reinterpret_cast<K*>(reinterpret_cast<char*>(to) +
                              4 * static_cast<size_t>(std::popcount(set)));
}

// Copies the keys within `range`, perhaps in place.
template <class K>
void Keep(const K* keys, size_t count, Pair<K> range, K* to) {
  ForEachStretch(count, [&](size_t first, size_t some) {
    const auto [low, high] = range;
    const K* at = keys + first;
    const K* const end = at + some;
    K* next = to;
#pragma GCC unroll 2
    for (size_t left = some / Vec<K>::kLanes; left > 0; --left, at += Vec<K>::kLanes) {
      const Vec<K> v = Load(at);
      next = Append(next, v, ~((v < Splat(low)) | (Splat(high) < v)));
    }
    for (; at != end; ++at) {
      if (low <= *at && *at <= high) *next++ = *at;
    }
    to = next;
  });
}

// Returns the greatest key up to `bound`, and the least beyond it.
template <class K>
Pair<K> Astride(const K* keys, size_t count, K bound) {
  Pair<K> found = {kFirstKey<K>, kLastKey<K>};
  for (size_t i = 0; i < count; ++i) {
    const K beyond = keys[i] > bound ? -1 : 0;
    found.low = std::max<K>(found.low, (keys[i] & ~beyond) | (kFirstKey<K> & beyond));
    found.high = std::min<K>(found.high, (keys[i] & beyond) | (kLastKey<K> & ~beyond));
  }
  return found;
}

// Compares all pairs of keys. The key of a rank is the greatest that has at most that many keys
// below it.
template <class K>
Pair<K> RankFew(const K* keys, size_t count, size_t rank) {
  constexpr size_t kLanes = Vec<K>::kLanes;
  K padded[kMostToRank + kLanes];
  for (size_t i = 0; i < count + kLanes; ++i) padded[i] = keys[i < count ? i : 0];
  const Vec<K> none = Splat(kFirstKey<K>);
  const Vec<K> ranks = Splat(static_cast<K>(rank));
  Pair<Vec<K>> best = {none, none};
  for (size_t first = 0; first < count; first += kLanes) {
    const Vec<K> own = Load(padded + first);
    Vec<K> below = Splat(K{0});
#pragma GCC unroll 1
    for (size_t i = 0; i < count; ++i) below = below - (Splat(keys[i]) < own);
    best.low = Max(best.low, Select(ranks < below, none, own));
    best.high = Max(best.high, Select(ranks + Splat(K{1}) < below, none, own));
  }
  const auto greater = [](K a, K b) { return std::max(a, b); };
  return {FoldLanes(best.low, greater), FoldLanes(best.high, greater)};
}

// Counts the leading digit of each key's distance from the least, and goes on among the keys that
// have the digit of the rank. Each round settles at least four bits.
template <class K>
void SelectByDigits(const K* keys, size_t count, std::span<const size_t> ranks, K* scratch,
                    Pair<K>* pairs) {
  if (count <= kMostToRank) {
    for (const size_t rank : ranks) *pairs++ = RankFew(keys, count, rank);
    return;
  }
  using Distance = std::make_unsigned_t<K>;
  const Pair<K> range = Extremes(keys, count);
  const Distance span = Above(range.high, range.low);
  if (span == 0) {
    std::fill_n(pairs, ranks.size(), range);
    return;
  }
  const int bits = std::min(kMostDigitBits, static_cast<int>(std::bit_width(count)) - 1);
  const int shift = std::max(static_cast<int>(std::bit_width(span)) - bits, 0);
  uint32_t table[1 << kMostDigitBits];
  std::fill_n(table, static_cast<size_t>(span >> shift) + 1, 0);
  ForEachStretch(count, [&](size_t first, size_t some) {
    const K base = range.low;
    const int dropped = shift;
    uint32_t* const counts = table;
#pragma GCC unroll 4
    for (const K *at = keys + first, *end = at + some; at != end; ++at) {
      ++counts[Above(*at, base) >> dropped];
    }
  });

  const auto key_at = [&](Distance distance) {
    return static_cast<K>(static_cast<Distance>(range.low) + std::min(distance, span));
  };
  for (size_t rank : ranks) {
    const bool is_last = rank + 1 == count;
    Distance digit = 0;
    for (; rank >= table[digit]; ++digit) rank -= table[digit];
    const Pair<K> bucket = {key_at(digit << shift), key_at(((digit + 1) << shift) - 1)};
    if (is_last) {
      *pairs = {range.high, range.high};
    } else if (rank + 1 == table[digit]) {
      *pairs = Astride(keys, count, bucket.high);
    } else if (shift == 0) {
      *pairs = bucket;
    } else {
      Keep(keys, count, bucket, scratch);
      SelectByDigits<K>(scratch, table[digit], {&rank, 1}, scratch, pairs);
    }
    ++pairs;
  }
}

template <class K>
std::optional<Pair<K>> SelectByBracket(const K* keys, size_t count, size_t rank, K* scratch) {
  const size_t step = size_t{1} << (std::bit_width(count) / 3);
  const size_t sampled = count / step;
  for (size_t i = 0; i < sampled; ++i) scratch[i] = keys[SamplePlace(i, step)];
  Bracket<K> bracket(scratch, sampled, std::min(rank / step, sampled - 1), 1, scratch + sampled);
  ForEachStretch(count,
                 [&](size_t first, size_t some) { bracket.Sift(keys + first, some, scratch); });
  return bracket.Find(rank, scratch);
}

}  // namespace

template <class K>
void SelectPairs(const K* keys, size_t count, std::span<const size_t> ranks, K* scratch,
                 Pair<K>* pairs) {
  if (count >= kLeastToBracket && ranks.size() <= kMostBrackets && keys != scratch) {
    for (; !ranks.empty(); ranks = ranks.subspan(1)) {
      const auto pair = SelectByBracket(keys, count, ranks[0], scratch);
      if (!pair) break;
      *pairs++ = *pair;
    }
  }
  if (!ranks.empty()) SelectByDigits(keys, count, ranks, scratch, pairs);
}

template <class K>
Bracket<K>::Bracket(const K* sample, size_t count, size_t rank, double doubt, K* scratch) {
  // The number of sampled keys below the wanted one has a binomial distribution, so a margin of
  // three standard deviations seldom falls short.
  const auto size = static_cast<double>(count);
  const auto middle = static_cast<double>(rank);
  const F64x2 deviation = Sqrt(Splat(middle * (size - middle) / size));
  const double reach = doubt * (3 * wasm_f64x2_extract_lane(deviation.raw, 0) + 3);
  const auto margin = static_cast<size_t>(std::min(reach, size));
  const bool has_low = margin <= rank;
  const bool has_high = rank + margin < count;
  const size_t ranks[] = {has_low ? rank - margin : rank, has_high ? rank + margin : rank};
  Pair<K> found[2];
  SelectByDigits<K>(sample, count, ranks, scratch, found);
  bounds_ = {has_low ? found[0].low : kFirstKey<K>, has_high ? found[1].low : kLastKey<K>};
}

template <class K>
[[gnu::noinline]] void Bracket<K>::Sift(const K* keys, size_t count, K* kept) {
  const Vec<K> low = Splat(bounds_.low);
  const Vec<K> high = Splat(bounds_.high);
  Vec<K> below = Splat(K{0});
  Vec<K> above_low = below;
  Vec<K> above_high = below;
  K* next = kept + kept_;
  size_t i = 0;
#pragma GCC unroll 2
  for (; i + Vec<K>::kLanes <= count; i += Vec<K>::kLanes) {
    const Vec<K> v = Load(keys + i);
    below = below - (v < low);
    above_low = above_low - (low < v);
    above_high = above_high - (high < v);
    next = Append(next, v, (low < v) & (v < high));
  }
  for (; i < count; ++i) {
    below_ += keys[i] < bounds_.low ? 1 : 0;
    above_low_ += keys[i] > bounds_.low ? 1 : 0;
    above_high_ += keys[i] > bounds_.high ? 1 : 0;
    if (bounds_.low < keys[i] && keys[i] < bounds_.high) *next++ = keys[i];
  }
  total_ += count;
  below_ += SumOfLanes(below);
  above_low_ += SumOfLanes(above_low);
  above_high_ += SumOfLanes(above_high);
  kept_ = static_cast<size_t>(next - kept);
}

template <class K>
std::optional<Pair<K>> Bracket<K>::Find(uint64_t rank, K* kept) const {
  const uint64_t next = std::min(rank + 1, total_ - 1);
  if (rank < below_ || next >= total_ - above_high_) return std::nullopt;
  const uint64_t first = total_ - above_low_;  // The rank of the least key that was kept.
  const uint64_t end = first + kept_;
  Pair<K> inside = {};
  if (kept_ > 0 && next >= first && rank < end) {
    const auto place = static_cast<size_t>(std::max(rank, first) - first);
    SelectByDigits<K>(kept, kept_, {&place, 1}, kept, &inside);
  }
  const auto key_at = [&](uint64_t wanted) {
    if (wanted < first) return bounds_.low;
    if (wanted >= end) return bounds_.high;
    return wanted == std::max(rank, first) ? inside.low : inside.high;
  };
  return Pair<K>{key_at(rank), key_at(next)};
}

template void SelectPairs(const int32_t*, size_t, std::span<const size_t>, int32_t*,
                          Pair<int32_t>*);
template void SelectPairs(const int64_t*, size_t, std::span<const size_t>, int64_t*,
                          Pair<int64_t>*);
template class Bracket<int32_t>;
template class Bracket<int64_t>;

}  // namespace lanefold::order
