// A few distinct values share one hash table. Many would miss the cache at each probe, so batches
// of them are sorted into parts by their hashes, and each part is looked up in a table of its own.
#include "src/core/stats/numbering.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "src/kernels/sort/ordered.h"

namespace lanefold::core {
namespace {

constexpr size_t kPieceSize = 1 << 12;
constexpr size_t kMostValues = 1 << 24;
constexpr size_t kMostInOneTable = 1 << 15;
constexpr size_t kParts = 128;
// A batch brings each table into the cache once, so it needs several elements for each value.
constexpr size_t kBatchPerValue = 8;
constexpr size_t kLongestBatch = 1 << 23;

// No two words have the same hash, so it can stand for the word. One product alone would crowd some
// evenly spaced values, such as times, into a few slots.
LANEFOLD_INLINE uint64_t Hash(uint64_t word) {
  constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
  word = (word ^ word >> 32) * kGolden;
  return (word ^ word >> 32) * kGolden;
}

LANEFOLD_INLINE size_t PartOf(uint64_t hash) { return static_cast<size_t>(hash >> 24) % kParts; }

// Numbers hashes in order of first appearance, with linear probing.
class Table {
 public:
  size_t size() const { return size_; }
  const uint64_t* hashes() const { return hashes_.data<uint64_t>() + 1; }

  // `ids` may begin where the hashes do.
  std::string Add(const uint64_t* hashes, size_t count, int32_t* ids) {
    for (size_t done = 0; done < count; done += kPieceSize) {
      const size_t some = std::min(kPieceSize, count - done);
      if (std::string problem = Reserve(some); !problem.empty()) return problem;
      Find(hashes + done, some, ids + done);
    }
    return "";
  }

 private:
  // A slot has a place among the hashes, which begin at 1, or else 0.
  struct Slots {
    uint32_t* slots;
    uint64_t* hashes;
    size_t mask;
    int shift;

    // The slot that has `hash`, or the empty one where it belongs.
    LANEFOLD_INLINE uint32_t& Of(uint64_t hash) const {
      auto at = static_cast<size_t>(hash >> shift);
      while (slots[at] != 0 && hashes[slots[at]] != hash) at = (at + 1) & mask;
      return slots[at];
    }
  };

  Slots Open() const {
    return {slots_.data<uint32_t>(), hashes_.data<uint64_t>(), 2 * room_ - 1,
            64 - static_cast<int>(std::bit_width(room_))};
  }

  // Makes room for `more` new hashes, at which the table would be half full.
  std::string Reserve(size_t more) {
    const size_t room = std::bit_ceil(size_ + more);
    if (room <= room_) return "";
    room_ = room;
    slots_ = {};
    std::string problem =
        FirstProblem({hashes_.Reserve((room + 1) * uint64_t{sizeof(uint64_t)}),
                      slots_.ReserveZeros(2 * uint64_t{room} * sizeof(uint32_t))});
    if (!problem.empty()) return problem;
    const Slots slots = Open();
    for (uint32_t place = 1; place <= size_; ++place) slots.Of(slots.hashes[place]) = place;
    return "";
  }

  [[gnu::noinline]] void Find(const uint64_t* hashes, size_t count, int32_t* ids) {
    const Slots slots = Open();
    for (size_t i = 0; i < count; ++i) {
      uint32_t& slot = slots.Of(hashes[i]);
      if (slot == 0) {
        slot = ++size_;
        slots.hashes[slot] = hashes[i];
      }
      const auto id = static_cast<int32_t>(slot - 1);
      std::memcpy(ids + i, &id, sizeof(id));
    }
  }

  Buffer slots_, hashes_;
  size_t room_ = 0;
  uint32_t size_ = 0;
};

// The same, for many.
class PartedTable {
 public:
  size_t size() const { return size_; }

  std::string Add(const uint64_t* hashes, size_t count, int32_t* ids) {
    std::string problem = sorted_.Reserve(count * sizeof(uint64_t));
    if (!problem.empty()) return problem;
    size_t counts[kParts] = {};
    for (size_t i = 0; i < count; ++i) ++counts[PartOf(hashes[i])];
    uint64_t* ends[kParts];
    uint64_t* start = sorted_.data<uint64_t>();
    for (size_t i = 0; i < kParts; ++i) ends[i] = std::exchange(start, start + counts[i]);
    for (size_t i = 0; i < count; ++i) *ends[PartOf(hashes[i])]++ = hashes[i];

    for (size_t i = 0; i < kParts; ++i) {
      Part& part = parts_[i];
      part.found = reinterpret_cast<int32_t*>(ends[i] - counts[i]);
      part.known = static_cast<int32_t>(part.table.size());
      problem = part.table.Add(ends[i] - counts[i], counts[i], part.found);
      if (problem.empty()) problem = part.ids.Reserve(part.table.size() * sizeof(int32_t));
      if (!problem.empty()) return problem;
    }
    Merge({hashes, count}, ids);
    return "";
  }

 private:
  struct Part {
    Table table;
    Buffer ids;      // For each of the table's own ids, the one among all parts.
    int32_t known;   // How many of those have been given.
    int32_t* found;  // The table's own id of each element that is still to be merged.
  };

  // Each part has kept the order of its elements, so their ids can be taken in turn.
  [[gnu::noinline]] void Merge(std::span<const uint64_t> hashes, int32_t* ids) {
    for (const uint64_t hash : hashes) {
      Part& part = parts_[PartOf(hash)];
      const int32_t own = *part.found++;
      if (own == part.known) part.ids.data<int32_t>()[part.known++] = static_cast<int32_t>(size_++);
      *ids++ = part.ids.data<int32_t>()[own];
    }
  }

  Part parts_[kParts];
  Buffer sorted_;
  size_t size_ = 0;
};

// Hashes the words that are present, which it moves to the front. Returns how many there are.
[[gnu::noinline]] size_t HashPresent(uint64_t* words, const uint8_t* present, size_t count) {
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    words[kept] = Hash(words[i]);
    kept += present == nullptr ? 1 : present[i];
  }
  return kept;
}

// Moves the ids of the `kept` elements that are present back to their places.
void SpreadIds(int32_t* ids, size_t kept, const uint8_t* present, size_t count) {
  while (kept < count--) {
    kept -= present[count];
    ids[count] = ids[kept] | (present[count] - 1);
  }
  static_assert(kMissingId == -1);
}

}  // namespace

std::string NumberValues(const Input& input, const Output& ids) {
  const uint64_t length = input.values.shape[0];
  const order::Coding<int64_t> coding = {.is_float = IsFloat(input.values.dtype),
                                         .zeros_tie = true};
  InputReader reader(input);
  Table few;
  std::optional<PartedTable> many;
  Buffer hashes, present, found;
  std::string problem = reader.Reserve(std::min<uint64_t>(length, kPieceSize));
  for (uint64_t first = 0, count = 0; first < length && problem.empty(); first += count) {
    count = std::min<uint64_t>(
        length - first, many ? std::min(kBatchPerValue * many->size(), kLongestBatch) : kPieceSize);
    problem = FirstProblem({hashes.Reserve(count * sizeof(uint64_t)), present.Reserve(count),
                            found.Reserve(count * sizeof(int32_t))});
    if (!problem.empty()) break;
    size_t kept = 0;
    for (size_t done = 0; done < count; done += kPieceSize) {
      const size_t some = std::min(kPieceSize, static_cast<size_t>(count) - done);
      const Elements piece = reader.Read({{some}, {first + done}, first + done});
      auto* const words = hashes.data<int64_t>() + kept;
      coding.Encode(piece.As(coding.is_float ? DType::kFloat64 : DType::kInt64, words, 0), some,
                    words);
      kept += HashPresent(hashes.data<uint64_t>() + kept, piece.present, some);
      if (piece.present != nullptr) std::copy_n(piece.present, some, present.data() + done);
    }
    problem = many ? many->Add(hashes.data<uint64_t>(), kept, found.data<int32_t>())
                   : few.Add(hashes.data<uint64_t>(), kept, found.data<int32_t>());
    if (!problem.empty()) break;
    if (many && many->size() > kMostValues)
      return "there are more than " + std::to_string(kMostValues) + " distinct keys";
    SpreadIds(found.data<int32_t>(), kept, present.data(), static_cast<size_t>(count));
    ids.Write(first, static_cast<size_t>(count), DType::kInt32, found.data());
    if (many || few.size() <= kMostInOneTable) continue;
    many.emplace();
    problem = found.Reserve(few.size() * sizeof(int32_t));
    if (problem.empty()) problem = many->Add(few.hashes(), few.size(), found.data<int32_t>());
  }
  return problem;
}

}  // namespace lanefold::core
