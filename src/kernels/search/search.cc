#include "src/kernels/search/search.h"

#include <algorithm>
#include <bit>
#include <span>

#include "src/base/arithmetic.h"
#include "src/base/scramble.h"
#include "src/base/simd.h"

namespace lanefold {
namespace {

// This many searches take each step together, so that their loads overlap.
constexpr size_t kSearchesAtOnce = 64;

// Returns an integer that orders as the value does. Both zeros have one key, and NaN is above every
// number.
int64_t KeyOf(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  const int64_t sign = bits >> 63;
  return value != value ? INT64_MAX - 1 : ((bits & INT64_MAX) ^ sign) - sign;
}

int64_t KeyAt(const void* values, DType dtype, size_t i) {
  if (dtype == DType::kFloat32) return KeyOf(static_cast<const float*>(values)[i]);
  if (dtype == DType::kInt32) return KeyOf(static_cast<const int32_t*>(values)[i]);
  return KeyOf(static_cast<const uint8_t*>(values)[i] != 0 ? 1 : 0);
}

// Counts the items below each key, by a bisection without branches. Throughout, each count is at
// most `left` below the answer.
template <class T>
void Bisect(const void* items, Range row, std::span<const int64_t> keys, int32_t* counts) {
  std::fill_n(counts, keys.size(), 0);
  for (size_t left = row.size; left > 0; left /= 2) {
    const auto half = static_cast<int32_t>((left + 1) / 2);
    const T* const middles = static_cast<const T*>(items) + row.first + half - 1;
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < keys.size(); ++i) {
      counts[i] += half & -int32_t{KeyOf(middles[counts[i]]) < keys[i]};
    }
  }
}

template <class T, class Total>
Status CountRows(const CountBinsCommand& command, Total* totals) {
  const size_t length = command.numbers.shape[1];
  const size_t bins = command.totals.shape[1];
  const bool presence_only = command.presence_only;
  const int32_t* const numbers = command.numbers.data();
  const auto* const weights = static_cast<const T*>(command.weights.data());
  auto* output = static_cast<T*>(command.totals.data());
  for (size_t row = 0; row < command.totals.shape[0]; ++row, output += bins) {
    std::fill_n(totals, bins, 0);
    for (size_t i = row * length; i < (row + 1) * length; ++i) {
      if (numbers[i] < 0) return {"x must be non-negative, but holds {}", {numbers[i]}};
      if (static_cast<size_t>(numbers[i]) >= bins) continue;
      Total& total = totals[numbers[i]];
      total = presence_only ? 1 : total + (weights ? static_cast<Total>(weights[i]) : 1);
    }
    for (size_t bin = 0; bin < bins; ++bin) output[bin] = static_cast<T>(totals[bin]);
  }
  return {};
}

// Returns the number of slots in the hash table, which is never more than half full.
uint64_t TableSize(size_t slices) { return std::bit_ceil(uint64_t{2} * slices); }

bool AreEquallyTall(const Tensor& a, const Tensor& b) {
  return a.rank() == 2 && b.rank() == 2 && a.shape[0] == b.shape[0];
}

}  // namespace

bool SearchSortedCommand::Check() const {
  return AreEquallyTall(sorted, values) && values.size == positions.size &&
         sorted.dtype != DType::kBool;
}

void SearchSortedCommand::Run(const Context& context) const {
  const size_t rows = sorted.shape[0];
  const size_t length = sorted.shape[1];
  const size_t queries = values.shape[1];
  const auto bisect = sorted.dtype == DType::kFloat32 ? Bisect<float> : Bisect<int32_t>;
  const size_t groups = DivideRoundingUp(queries, kSearchesAtOnce);
  const uint64_t steps = uint64_t{rows} * queries * std::bit_width(length);
  const size_t count = rows * groups;
  const auto tasks = static_cast<size_t>(std::min<uint64_t>(count, steps / (16 << 10) + 1));
  ParallelFor(context.pool, tasks, 16 * steps, [&](size_t task) {
    const Range part = EvenPart(count, tasks, task);
    for (size_t i = part.first; i < part.first + part.size; ++i) {
      const size_t row = i / groups;
      const Range group = EvenPart(queries, groups, i % groups);
      const size_t first = row * queries + group.first;
      int64_t keys[kSearchesAtOnce];
      for (size_t k = 0; k < group.size; ++k) {
        keys[k] = KeyAt(values.data(), values.dtype, first + k) + (after_equals ? 1 : 0);
      }
      bisect(sorted.data(), {row * length, length}, {keys, group.size}, positions.data() + first);
    }
  });
}

bool CountBinsCommand::Check() const {
  return AreEquallyTall(numbers, totals) && totals.dtype != DType::kBool &&
         (!weights || (weights.size == numbers.size && weights.dtype == totals.dtype));
}

uint64_t CountBinsCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{totals.shape[1]} * sizeof(double);
}

Status CountBinsCommand::Run(const Context& context) const {
  if (numbers.size == 0 && totals.size == 0) return {};
  void* const scratch = context.scratch.data;
  return totals.dtype == DType::kFloat32
             ? CountRows<float>(*this, static_cast<double*>(scratch))
             : CountRows<int32_t>(*this, static_cast<uint32_t*>(scratch));
}

bool FindDistinctCommand::Check() const {
  return input.rank() == 3 && ids.size == input.shape[1] && firsts.size == ids.size &&
         count.size == 1;
}

uint64_t FindDistinctCommand::ScratchBytes(size_t /*threads*/) const {
  return TableSize(ids.size) * sizeof(int32_t);
}

void FindDistinctCommand::Run(const Context& context) const {
  const size_t outers = input.size == 0 ? 0 : input.shape[0];
  const size_t slices = input.shape[1];
  const size_t inners = input.shape[2];
  const void* const values = input.data();
  const DType dtype = input.dtype;
  int32_t* const first_slices = firsts.data();
  const auto key_at = [&](size_t outer, size_t slice, size_t inner) {
    return KeyAt(values, dtype, (outer * slices + slice) * inners + inner);
  };
  const auto all_places = [&](auto holds) {
    for (size_t outer = 0; outer < outers; ++outer) {
      for (size_t inner = 0; inner < inners; ++inner) {
        if (!holds(outer, inner)) return false;
      }
    }
    return true;
  };

  // An open hash table of ids, with -1 in the free slots.
  const std::span table(static_cast<int32_t*>(context.scratch.data),
                        static_cast<size_t>(TableSize(slices)));
  std::ranges::fill(table, -1);
  int32_t found = 0;
  for (size_t slice = 0; slice < slices; ++slice) {
    uint64_t hash = 0;
    all_places([&](size_t outer, size_t inner) {
      hash = Scramble(hash + static_cast<uint64_t>(key_at(outer, slice, inner)));
      return true;
    });
    for (auto slot = static_cast<size_t>(hash);; ++slot) {
      int32_t& id = table[slot & (table.size() - 1)];
      if (id < 0) {
        first_slices[found] = static_cast<int32_t>(slice);
        id = found++;
      } else if (!all_places([&](size_t outer, size_t inner) {
                   const auto other = static_cast<size_t>(first_slices[id]);
                   return key_at(outer, slice, inner) == key_at(outer, other, inner);
                 })) {
        continue;
      }
      ids.data()[slice] = id;
      break;
    }
  }
  std::fill(first_slices + found, first_slices + slices, 0);
  *count.data() = found;
}

}  // namespace lanefold
