// Finds keys by their rank, in time that is linear whatever their order and however many tie.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "src/kernels/sort/ordered.h"

namespace lanefold::order {

// Finds, for each rank, the key that a sort would put there and the key after it. For the last
// rank, both are the last key. `scratch` has room for `count` keys, and for a single rank it may be
// `keys`.
template <class K>
void SelectPairs(const K* keys, size_t count, std::span<const size_t> ranks, K* scratch,
                 Pair<K>* pairs);

// Picks a place within stretch number `index`, where the stretches are `step` long. The pick is
// scrambled, so that it cannot follow a period in the data.
constexpr uint64_t SamplePlace(uint64_t index, uint64_t step) {
  return index * step + ((index + 1) * (index + 7) * 0x9e3779b97f4a7c15 >> 33) % step;
}

// Two keys between which a rank very likely lies, after Floyd and Rivest. One pass, which may come
// in parts, counts the keys up to each and keeps only those strictly between, so ties cost nothing.
template <class K>
class Bracket {
 public:
  Bracket() = default;
  // Sets the bounds around `rank` of a sample, at `doubt` times the usual margin. With enough doubt
  // they take in every key.
  Bracket(const K* sample, size_t count, size_t rank, double doubt, K* scratch);

  // `kept` has the kept() keys so far, and room for `count` more.
  void Sift(const K* keys, size_t count, K* kept);
  size_t kept() const { return kept_; }

  // As SelectPairs on all that was sifted, or nothing if the bracket missed. It spoils `kept`.
  std::optional<Pair<K>> Find(uint64_t rank, K* kept) const;

 private:
  Pair<K> bounds_ = {};
  uint64_t total_ = 0;
  uint64_t below_ = 0;      // Less than the low bound.
  uint64_t above_low_ = 0;  // Greater than it.
  uint64_t above_high_ = 0;
  size_t kept_ = 0;
};

}  // namespace lanefold::order
