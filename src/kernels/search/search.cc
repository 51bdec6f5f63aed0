#include "src/kernels/search/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <span>

#include "src/base/arithmetic.h"
#include "src/base/scramble.h"
#include "src/base/simd.h"
#include "src/kernels/elementwise/fill.h"
#include "src/kernels/segment/totals.h"

namespace lanefold {
namespace {

// This many searches take each step together, so that their loads overlap.
constexpr size_t kSearchesAtOnce = 64;
// Totals are cleared this many at a time, which are still in the cache when they are counted.
constexpr size_t kBinsAtOnce = 8 << 10;
// Up to here float32 counts exactly.
constexpr size_t kLargestExactCount = 1 << 24;

// Returns an integer that orders as the value does. Both zeros have one key, and NaN is above every
// number.
int64_t KeyOf(double value) {
  const auto bits = std::bit_cast<int64_t>(value);
  const int64_t sign = bits >> 63;
  return value != value ? INT64_MAX - 1 : ((bits & INT64_MAX) ^ sign) - sign;
}

double ValueAt(const void* values, DType dtype, size_t i) {
  if (dtype == DType::kFloat32) return static_cast<const float*>(values)[i];
  if (dtype == DType::kInt32) return static_cast<const int32_t*>(values)[i];
  return static_cast<const uint8_t*>(values)[i] != 0 ? 1 : 0;
}

// Moves each place from the start of a row of `length` past the items that are at most its bound,
// by a bisection without branches. Throughout, each is at most `left` before the answer.
template <class T>
void Bisect(const void* items, size_t length, std::span<const double> bounds, int32_t* places) {
  for (size_t left = length; left > 0; left /= 2) {
    const auto half = static_cast<int32_t>((left + 1) / 2);
    const T* const middles = static_cast<const T*>(items) + half - 1;
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < bounds.size(); ++i) {
      places[i] += half & -int32_t{middles[places[i]] <= bounds[i]};
    }
  }
}

// Returns a bound between `value` and the next lower float32 or int32. NaN has infinity below it,
// and minus infinity nothing: its bound is NaN.
double BoundBelow(double value) {
  if (value != value) return std::numeric_limits<double>::infinity();
  if (value > 0x1p200) return 0x1p200;
  return value - (std::abs(value) * 0x1p-40 + 0x1p-200) + 0 * value;
}

// Calls `add(place, i)` for each number i of some rows that has a bin, unless one is negative.
// Places count from the first of those rows' bins.
template <class Add>
LANEFOLD_INLINE Status ForEachNumber(const CountBinsCommand& command, Range rows, Add add) {
  const size_t length = command.numbers.shape[1];
  const size_t bins = command.totals.shape[1];
  const int32_t* const numbers = command.numbers.data();
  size_t i = rows.first * length;
  for (size_t left = rows.size, start = 0; left > 0; --left, start += bins) {
    LANEFOLD_NO_UNROLL
    for (const size_t end = i + length; i < end; ++i) {
      const size_t bin = static_cast<uint32_t>(numbers[i]);
      if (bin < bins) [[likely]] {
        add(start + bin, i);
      } else if (numbers[i] < 0) {
        return {"x must be non-negative, but holds {}", {numbers[i]}};
      }
    }
  }
  return {};
}

bool NeedsFloat64(const CountBinsCommand& command) {
  return command.totals.dtype == DType::kFloat32 && !command.presence_only && command.weights;
}

// With few numbers, most of a table would only be cleared and rounded.
bool NeedsTable(const CountBinsCommand& command) {
  return NeedsFloat64(command) && command.numbers.shape[1] >= command.totals.shape[1] / 3;
}

size_t RowsAtOnce(const CountBinsCommand& command) {
  return std::min(command.totals.shape[0], 1 + kBinsAtOnce / (command.totals.shape[1] + 1));
}

[[gnu::noinline]] Status CountRows(const CountBinsCommand& command, Range rows, void* scratch) {
  const size_t size = rows.size * command.totals.shape[1];
  float* const floats =
      static_cast<float*>(command.totals.data()) + rows.first * command.totals.shape[1];
  auto* const integers = reinterpret_cast<uint32_t*>(floats);
  const auto* const weights = static_cast<const float*>(command.weights.data());
  if (NeedsTable(command)) {
    auto* const table = static_cast<double*>(scratch);
    FillConstant(DType::kFloat64, 0, table, size, nullptr);
    const Status status = ForEachNumber(
        command, rows, [=](size_t place, size_t i) { table[place] += Widened(weights[i]); });
    RoundTotals(table, size, floats);
    return status;
  }
  FillConstant(command.totals.dtype, 0, floats, size, nullptr);
  if (NeedsFloat64(command)) {
    SparseTotals totals(floats, scratch);
    const Status status = ForEachNumber(
        command, rows, [&](size_t place, size_t i) { totals.Add(place, weights[i]); });
    totals.Finish();
    return status;
  }
  const bool is_float = command.totals.dtype == DType::kFloat32;
  if (command.presence_only) {
    const uint32_t one = is_float ? std::bit_cast<uint32_t>(1.0f) : 1;
    return ForEachNumber(command, rows, [=](size_t place, size_t) {
      std::memcpy(floats + place, &one, sizeof one);
    });
  }
  if (is_float && command.numbers.shape[1] <= kLargestExactCount) {
    return ForEachNumber(command, rows, [=](size_t place, size_t) { ++floats[place]; });
  }
  const auto* const terms = static_cast<const uint32_t*>(command.weights.data());
  const Status status = ForEachNumber(command, rows, [=](size_t place, size_t i) {
    integers[place] += terms != nullptr ? terms[i] : 1;
  });
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; is_float && i < size; ++i) {
    integers[i] = std::bit_cast<uint32_t>(static_cast<float>(integers[i]));
  }
  return status;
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
  const size_t length = sorted.shape[1];
  const size_t queries = values.shape[1];
  const auto bisect = sorted.dtype == DType::kFloat32 ? Bisect<float> : Bisect<int32_t>;
  const uint64_t steps = uint64_t{values.size} * std::bit_width(length);
  const auto tasks = static_cast<size_t>(std::min<uint64_t>(values.size, steps / (16 << 10) + 1));
  ParallelFor(context.pool, tasks, 16 * steps, [&](size_t task) {
    const Range part = EvenPart(values.size, tasks, task);
    size_t start = part.first / queries * length;
    size_t query = part.first % queries;
    const size_t end = part.first + part.size;
    const void* const wanted = values.data();
    const DType dtype = values.dtype;
    const bool is_after = after_equals;
    const size_t row_queries = queries;
    for (size_t first = part.first; first < end; first += kSearchesAtOnce) {
      const size_t count = std::min(kSearchesAtOnce, end - first);
      int32_t* const places = positions.data() + first;
      double bounds[kSearchesAtOnce];
      int32_t starts[kSearchesAtOnce];
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < count; ++i) {
        const double value = ValueAt(wanted, dtype, first + i);
        bounds[i] = is_after ? value : BoundBelow(value);
        places[i] = static_cast<int32_t>(start);
        // No item is at most NaN, but its place is after them all.
        starts[i] = static_cast<int32_t>(is_after && value != value ? start - length : start);
        if (++query < row_queries) continue;
        query = 0;
        start += length;
      }
      bisect(sorted.data(), length, {bounds, count}, places);
      for (size_t i = 0; i < count; ++i) places[i] -= starts[i];
    }
  });
}

bool CountBinsCommand::Check() const {
  return AreEquallyTall(numbers, totals) && totals.dtype != DType::kBool &&
         (!weights || (weights.size == numbers.size && weights.dtype == totals.dtype));
}

uint64_t CountBinsCommand::ScratchBytes(size_t /*threads*/) const {
  if (!NeedsFloat64(*this)) return 0;
  const uint64_t rows = RowsAtOnce(*this);
  return NeedsTable(*this) ? rows * totals.shape[1] * sizeof(double)
                           : rows * numbers.shape[1] * sizeof(SparseTotals::Waiting);
}

Status CountBinsCommand::Run(const Context& context) const {
  if (numbers.size == 0 && totals.size == 0) return {};
  const size_t rows = totals.shape[0];
  const size_t band = RowsAtOnce(*this);
  for (size_t row = 0; row < rows; row += band) {
    const Status status = CountRows(*this, {row, std::min(band, rows - row)}, context.scratch.data);
    if (!status.ok()) return status;
  }
  return {};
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
    return KeyOf(ValueAt(values, dtype, (outer * slices + slice) * inners + inner));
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
