// Short rows go four at a time, one to a lane. A longer row is sorted whole if much of it is
// wanted. Otherwise it is screened: one pass finds a bar that at least k values clear, a second
// collects the few that do, and only those are sorted.
#include "src/kernels/sort/topk.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "src/base/arithmetic.h"
#include "src/base/simd.h"
#include "src/kernels/sort/ordered.h"
#include "src/kernels/sort/sort.h"

namespace lanefold {
namespace {

// Short rows get their keys a batch at a time, so that the vectors are full.
constexpr size_t kKeysPerBatch = 1024;
// The screening pass takes this many values at a step.
constexpr size_t kStep = 16;
// Long passes are cut into calls of this many values, between which V8 can optimise them.
constexpr size_t kValuesPerCall = 1 << 16;

template <class T>
constexpr T kLeast = std::numeric_limits<T>::has_infinity ? -std::numeric_limits<T>::infinity()
                                                          : std::numeric_limits<T>::min();

// The keys of an order::Coding whose zeros tie and whose NaN is last. Most lists here are so short
// that a call of its Encode would add a fifth to their time.
I32x4 KeysOf(I32x4 x) { return x; }
I32x4 KeysOf(F32x4 x) {
  const I32x4 last = Splat(order::kLastKey<int32_t>);
  return Select(
      BitCast<I32x4>(x != x), last,
      order::Unfold(BitCast<I32x4>(x + Splat(0.0f)), last));  // NOLINT(misc-redundant-expression)
}
template <class T>
int32_t KeyOf(T x) {
  return wasm_i32x4_extract_lane(KeysOf(Splat(x)).raw, 0);
}

template <class T>
void WriteKeys(const T* values, size_t count, int32_t* keys) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) Store(keys + i, KeysOf(Load(values + i)));
  for (; i < count; ++i) keys[i] = KeyOf(values[i]);
}

// The greatest value below `x`, which must not be the least of its type, nor NaN.
int32_t JustBelow(int32_t x) { return x - 1; }
float JustBelow(float x) {
  if (x == 0) return -std::numeric_limits<float>::denorm_min();
  return std::bit_cast<float>(std::bit_cast<int32_t>(x) + (x > 0 ? -1 : 1));
}

bool HasShortRows(const TopKProblem& p) {
  return p.k <= kMostKeysPerLane && (p.length <= 32 || (p.length <= 128 && p.length * p.k <= 512));
}

bool Screens(const TopKProblem& p) { return !HasShortRows(p) && p.k <= p.length / 4; }

// How many groups FindBar uses. More of them raise the bar, but their maxima have to be sorted too.
// An odd number of vectors keeps them out of step with data whose period is a power of two.
size_t GroupCount(const TopKProblem& p) {
  return RoundUp(std::max(p.k + p.k / 2, std::min<size_t>(p.length / 32, 16)), 4) | 4;
}

// The most keys that are held at once. On shuffled data about 1.7 k values clear the bar.
size_t Capacity(const TopKProblem& p) {
  return Screens(p) ? 3 * p.k + 4 * kStep : std::max(p.length, kKeysPerBatch);
}

// One thread's part of the scratch.
struct Workspace {
  static uint64_t Words(const TopKProblem& p) {
    const uint64_t capacity = Capacity(p);
    const uint64_t cache_line = 16;  // Keeps the threads apart.
    return capacity + kKeyPadding + SortScratchWords(capacity) + (Screens(p) ? capacity : 0) +
           cache_line;
  }

  Workspace(const TopKProblem& p, int32_t* words)
      : capacity(Capacity(p)),
        keys(words),
        sorting(keys + capacity + kKeyPadding),
        positions(sorting + SortScratchWords(capacity)) {}

  size_t capacity;
  int32_t* keys;
  int32_t* sorting;
  int32_t* positions;  // Where each key came from; only if rows are screened.
};

// Raises the maxima of `groups` interleaved groups by the values, ignoring the last count % 4. Each
// vector of maxima is rotated by one lane at every step. Otherwise, if every fourth value were
// great, they would all fall to a quarter of the groups, and the bar would be low. A NaN may hide
// other values from a maximum, which lowers the bar but cannot make the result wrong.
template <class T>
[[gnu::noinline]] void RaiseMaxima(const T* values, size_t count, size_t groups, T* maxima) {
  for (; count >= 4 * groups; count -= 4 * groups, values += 4 * groups) {
    for (size_t i = 0; i < groups; i += 4) {
      const T* at = values + i;
      const Vec<T> greatest =
          Max(Max(Load(at), Load(at + groups)), Max(Load(at + 2 * groups), Load(at + 3 * groups)));
      const v128_t old = Load(maxima + i).raw;
      Store(maxima + i, Max(Vec<T>{wasm_i32x4_shuffle(old, old, 1, 2, 3, 0)}, greatest));
    }
  }
  for (size_t i = 0; count >= 4; count -= 4, values += 4, i = i + 4 == groups ? 0 : i + 4) {
    Store(maxima + i, Max(Load(maxima + i), Load(values)));
  }
}

// Returns the bar, a value that at least k of the row reach: the k-th greatest of the groups'
// maxima. The groups are interleaved so that neighbours fall to different ones, and a sorted row
// then gets the highest bar possible.
template <class T>
T FindBar(const TopKProblem& p, const T* row, const Workspace& work) {
  const size_t groups = GroupCount(p);
  T* maxima = reinterpret_cast<T*>(work.positions);
  for (size_t i = 0; i < groups; i += 4) Store(maxima + i, Splat(kLeast<T>));
  const size_t per_call = p.length <= kValuesPerCall ? p.length : RoundUp(kValuesPerCall, groups);
  for (size_t i = 0; i < p.length; i += per_call) {
    RaiseMaxima(row + i, std::min(per_call, p.length - i), groups, maxima);
  }
  WriteKeys(maxima, groups, work.keys);
  T bar;
  std::memcpy(&bar, maxima + SortKeys(work.keys, groups, work.sorting)[p.k - 1], sizeof bar);
  return bar;
}

// Bit i is set if values[i] is above the bar, or NaN.
template <class T>
LANEFOLD_INLINE uint32_t Screen(const T* values, Vec<T> bar) {
  const auto fail = [&](size_t i) {
    return wasm_i16x8_narrow_i32x4((Load(values + i) <= bar).raw,
                                   (Load(values + i + 4) <= bar).raw);
  };
  return wasm_i8x16_bitmask(wasm_i8x16_narrow_i16x8(fail(0), fail(8))) ^ 0xffff;
}

// Appends the positions in [next, end) of values above the bar, until a step might not fit.
// Returns how far it came. The row has at least kStep values before `end`.
template <class T>
[[gnu::noinline]] size_t Collect(const T* row, size_t next, size_t end, T bar,
                                 const Workspace& work, size_t& held) {
  const Vec<T> bars = Splat(bar);
  int32_t* to = work.positions + held;
  const int32_t* const full = work.positions + work.capacity - kStep;
  const auto append = [&](uint32_t passed) {
    for (; passed != 0; passed &= passed - 1) {
      *to++ = static_cast<int32_t>(next) + std::countr_zero(passed);
    }
  };
  for (; next + kStep <= end && to <= full; next += kStep) append(Screen(row + next, bars));
  if (next < end && to <= full) {
    append(Screen(row + end - kStep, bars) >> (next + kStep - end));
    next = end;
  }
  held = static_cast<size_t>(to - work.positions);
  return next;
}

// Writes the best k of the positions held to `best`, in order.
template <class T>
void KeepBest(const T* row, size_t held, size_t k, const Workspace& work, int32_t* best) {
  for (size_t i = 0; i < held; ++i) work.keys[i] = KeyOf(row[work.positions[i]]);
  const Positions order = SortKeys(work.keys, held, work.sorting);
  for (size_t i = 0; i < k; ++i) best[i] = work.positions[order[i]];
}

template <class T>
[[gnu::noinline]] void ScreenRow(const TopKProblem& p, const T* row, const Workspace& work,
                                 int32_t* best) {
  T bar = FindBar(p, row, work);
  size_t held = 0;
  if (bar == kLeast<T>) {
    // The bar cannot be lowered to let in the values that equal it. But if any of those are among
    // the best k, they are among the row's first k values, so those are held from the start.
    for (; held < p.k; ++held) work.positions[held] = static_cast<int32_t>(held);
  } else {
    bar = JustBelow(bar);
  }
  for (size_t next = held; next < p.length;) {
    if (held + kStep > work.capacity) {
      // Too many values have cleared the bar, through ties or bad luck. Only the best k are kept,
      // and from now on a value has to beat the last of them.
      KeepBest(row, held, p.k, work, best);
      std::copy_n(best, p.k, work.positions);
      held = p.k;
      bar = row[best[p.k - 1]];
      if (bar != bar) return;  // NOLINT(misc-redundant-expression): nothing beats NaN.
    }
    next = Collect(row, next, std::min(p.length, next + kValuesPerCall), bar, work, held);
  }
  KeepBest(row, held, p.k, work, best);
}

// Some consecutive rows, with their outputs.
template <class T>
struct Rows {
  size_t count;
  const T* input;
  T* values;  // May be null, unless they are bools.
  int32_t* indices;
};

template <class T>
LANEFOLD_INLINE void WriteRow(const TopKProblem& p, const Rows<T>& rows, size_t r,
                              Positions order) {
  const T* row = rows.input + r * p.length;
  int32_t* indices = rows.indices + r * p.k;
  if (rows.values == nullptr) {
    for (size_t i = 0, k = p.k; i < k; ++i) indices[i] = order[i];
    return;
  }
  T* values = rows.values + r * p.k;
  for (size_t i = 0, k = p.k; i < k; ++i) {
    const int32_t position = order[i];
    values[i] = row[position];
    indices[i] = position;
  }
}

template <class T>
[[gnu::noinline]] void RunBatch(const TopKProblem& p, const Rows<T>& rows, int32_t* scratch) {
  const Workspace work(p, scratch);
  if (Screens(p)) {
    for (size_t r = 0; r < rows.count; ++r) {
      ScreenRow(p, rows.input + r * p.length, work, rows.indices + r * p.k);
      WriteRow(p, rows, r, {rows.indices + r * p.k});
    }
    return;
  }
  WriteKeys(rows.input, rows.count * p.length, work.keys);
  if (HasShortRows(p)) {
    for (size_t r = 0; r < rows.count; r += 4) {
      const size_t lanes = std::min<size_t>(4, rows.count - r);
      SortLanes(work.keys + r * p.length, lanes, p.length, p.k, work.sorting);
      for (size_t lane = 0; lane < lanes; ++lane)
        WriteRow(p, rows, r + lane, {work.sorting + lane, 4});
    }
  } else {
    for (size_t r = 0; r < rows.count; ++r) {
      WriteRow(p, rows, r, SortKeys(work.keys + r * p.length, p.length, work.sorting));
    }
  }
}

// Bools need no sort: the trues come first, and then the falses.
[[gnu::noinline]] void RunBatch(const TopKProblem& p, const Rows<uint8_t>& rows, int32_t*) {
  for (size_t r = 0; r < rows.count; ++r) {
    const uint8_t* row = rows.input + r * p.length;
    size_t found = 0;
    for (const bool wanted : {true, false}) {
      for (size_t i = 0; i < p.length && found < p.k; ++i) {
        rows.indices[r * p.k + found] = static_cast<int32_t>(i);
        rows.values[r * p.k + found] = wanted ? 1 : 0;
        found += (row[i] != 0) == wanted ? 1 : 0;
      }
    }
  }
}

template <class T>
void Run(const TopKProblem& p, const void* input, void* values, int32_t* indices,
         std::span<int32_t> scratch, ThreadPool* pool) {
  // Each task needs a workspace, so there is one task for each thread. No result depends on how the
  // rows are shared out.
  const auto words = static_cast<size_t>(TopKScratchWords(p, 1));
  const size_t tasks = words == 0 ? 1 : scratch.size() / words;
  const size_t rows_per_task = DivideRoundingUp(p.rows, tasks);
  const size_t rows_per_batch = std::max<size_t>(1, kKeysPerBatch / p.length / 4 * 4);
  const uint64_t cost = uint64_t{p.rows} * (8 * uint64_t{p.length} + 256 * uint64_t{p.k});
  ParallelFor(pool, tasks, cost, [&](size_t task) {
    const size_t end = std::min(p.rows, (task + 1) * rows_per_task);
    for (size_t r = task * rows_per_task; r < end; r += rows_per_batch) {
      const Rows<T> batch = {
          std::min(rows_per_batch, end - r), static_cast<const T*>(input) + r * p.length,
          values == nullptr ? nullptr : static_cast<T*>(values) + r * p.k, indices + r * p.k};
      RunBatch(p, batch, scratch.data() + task * words);
    }
  });
}

TopKProblem ProblemOf(const TopKCommand& command) {
  const Shape& shape = command.input.shape;
  return {command.input.dtype, shape[0], shape[1], command.values.shape[1]};
}

}  // namespace

uint64_t TopKScratchWords(const TopKProblem& problem, size_t threads) {
  if (problem.dtype == DType::kBool || problem.k == 0) return 0;
  return Workspace::Words(problem) * std::min(threads, problem.rows);
}

void TopK(const TopKProblem& problem, const void* input, void* values, int32_t* indices,
          std::span<int32_t> scratch, ThreadPool* pool) {
  if (problem.rows == 0 || problem.k == 0) return;
  const auto run = problem.dtype == DType::kFloat32 ? Run<float>
                   : problem.dtype == DType::kInt32 ? Run<int32_t>
                                                    : Run<uint8_t>;
  run(problem, input, values, indices, scratch, pool);
}

void TopKOfKeys(const TopKProblem& problem, const int32_t* keys, int32_t* indices,
                std::span<int32_t> scratch, ThreadPool* pool) {
  if (problem.rows > 0 && problem.k > 0)
    Run<int32_t>(problem, keys, nullptr, indices, scratch, pool);
}

bool TopKCommand::Check() const {
  return input.rank() == 2 && values.rank() == 2 && values.shape == indices.shape &&
         values.dtype == input.dtype && values.shape[0] == input.shape[0] &&
         values.shape[1] <= input.shape[1];
}

uint64_t TopKCommand::ScratchBytes(size_t threads) const {
  return TopKScratchWords(ProblemOf(*this), threads) * sizeof(int32_t);
}

void TopKCommand::Run(const Context& context) const {
  const auto [scratch, bytes] = context.scratch;
  TopK(ProblemOf(*this), input.data(), values.data(), indices.data(),
       {static_cast<int32_t*>(scratch), bytes / sizeof(int32_t)}, context.pool);
}

}  // namespace lanefold
