#include "src/core/stats/numbering.h"

#include <algorithm>
#include <bit>

#include "src/kernels/sort/ordered.h"

namespace lanefold::core {
namespace {

constexpr size_t kPieceSize = 1 << 12;
constexpr size_t kMostValues = 1 << 24;

// A hash table of words, with linear probing.
class Numbering {
 public:
  size_t size() const { return size_; }

  // Makes room for `more` new words, at which the table would be half full.
  std::string Reserve(size_t more) {
    const size_t room = std::bit_ceil(size_ + more);
    if (room <= room_) return "";
    room_ = room;
    slots_ = {};
    std::string problem =
        FirstProblem({words_.Reserve((room + 1) * uint64_t{sizeof(int64_t)}),
                      slots_.ReserveZeros(2 * uint64_t{room} * sizeof(uint32_t))});
    if (!problem.empty()) return problem;
    const Table table = Open();
    for (uint32_t place = 1; place <= size_; ++place) table.SlotOf(table.words[place]) = place;
    return "";
  }

  // `present` may be null.
  [[gnu::noinline]] void Add(const int64_t* words, const uint8_t* present, size_t count,
                             int32_t* ids) {
    const Table table = Open();
    for (size_t i = 0; i < count; ++i) {
      ids[i] = kMissingId;
      if (present != nullptr && present[i] == 0) continue;
      uint32_t& slot = table.SlotOf(words[i]);
      if (slot == 0) {
        slot = ++size_;
        table.words[slot] = words[i];
      }
      ids[i] = static_cast<int32_t>(slot - 1);
    }
  }

 private:
  // A slot has a place among the words, which begin at 1, or else 0.
  struct Table {
    uint32_t* slots;
    int64_t* words;
    size_t mask;
    int shift;

    // The slot that has `word`, or the empty one where it belongs.
    uint32_t& SlotOf(int64_t word) const {
      // One product alone would crowd some evenly spaced values, such as times, into a few slots.
      constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
      const auto mix = [](uint64_t bits) { return (bits ^ bits >> 32) * kGolden; };
      auto at = static_cast<size_t>(mix(mix(static_cast<uint64_t>(word))) >> shift);
      while (slots[at] != 0 && words[slots[at]] != word) at = (at + 1) & mask;
      return slots[at];
    }
  };

  Table Open() const {
    return {slots_.data<uint32_t>(), words_.data<int64_t>(), 2 * room_ - 1,
            64 - static_cast<int>(std::bit_width(room_))};
  }

  Buffer slots_, words_;
  size_t room_ = 0;
  uint32_t size_ = 0;
};

}  // namespace

std::string NumberValues(const Input& input, const Output& ids) {
  const uint64_t length = input.values.shape[0];
  const auto size = static_cast<size_t>(std::min<uint64_t>(length, kPieceSize));
  const order::Coding<int64_t> coding = {.is_float = IsFloat(input.values.dtype),
                                         .zeros_tie = true};
  InputReader reader(input);
  Numbering numbering;
  Buffer words, found;
  std::string problem = FirstProblem({reader.Reserve(size), words.Reserve(size * sizeof(int64_t)),
                                      found.Reserve(size * sizeof(int32_t))});
  for (uint64_t first = 0; first < length && problem.empty(); first += size) {
    const auto count = static_cast<size_t>(std::min<uint64_t>(size, length - first));
    problem = numbering.Reserve(count);
    if (!problem.empty()) break;
    const Elements piece = reader.Read({{count}, {first}, first});
    coding.Encode(piece.As(coding.is_float ? DType::kFloat64 : DType::kInt64, words.data(), 0),
                  count, words.data<int64_t>());
    numbering.Add(words.data<int64_t>(), piece.present, count, found.data<int32_t>());
    if (numbering.size() > kMostValues)
      return "there are more than " + std::to_string(kMostValues) + " distinct keys";
    ids.Write(first, count, DType::kInt32, found.data());
  }
  return problem;
}

}  // namespace lanefold::core
