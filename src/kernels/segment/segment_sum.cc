// Three loops, which add in the same order. Gathering lists the rows of each segment and then sums
// one segment at a time, in registers. Scattering streams narrow rows into a table of totals.
// Chaining clears the output, and visits only the few segments that have rows.
#include "src/kernels/segment/segment_sum.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/base/f64x4.h"
#include "src/base/simd.h"

namespace lanefold {
namespace {

// A narrower row is less than a cache line, and gathering would fetch that line again for each
// segment that has a row in it.
constexpr size_t kLeastWidthToGather = 16;
constexpr size_t kTileColumns = 1024;
// A sweep over wide rows takes this many at once, which is as many streams as a prefetcher follows.
constexpr size_t kLeastRowsPerSweep = 8;
constexpr size_t kElementsPerTask = 1 << 16;

struct SegmentBuffers {
  const void* input;
  const int32_t* ids;  // The segment of each of the `count` rows.
  void* output;
  void* scratch;
};

template <class T>
using Total = std::conditional_t<std::is_same_v<T, float>, double, int64_t>;

F64x4 Widen(F32x4 v) { return ToDouble(v); }
I32x4 Widen(I32x4 v) { return v; }
template <class T>
using Totals = decltype(Widen(Vec<T>{}));

// The rows of one segment, cut to the columns of one tile.
template <class T>
struct Segment {
  const T* input;
  size_t stride;
  std::span<const int32_t> rows;
  size_t columns;
  size_t divisor;
  T* output;

  const T* Row(size_t i) const { return input + static_cast<size_t>(rows[i]) * stride; }
};

void Finish(F64x4 totals, size_t divisor, float* to) {
  if (divisor > 1) totals = totals / Filled<F64x4>(static_cast<double>(divisor));
  Store(to, ToFloat(totals));
}
void Finish(I32x4 totals, size_t /*divisor*/, int32_t* to) { Store(to, totals); }

// Adds rows [first, end) to kVectors vectors of totals, which wait in `carried` between sweeps.
template <size_t kVectors, class T>
LANEFOLD_INLINE void SweepStrip(const Segment<T>& s, size_t first, size_t end, size_t column,
                                Totals<T>* carried) {
  Totals<T> totals[kVectors];
  for (size_t v = 0; v < kVectors; ++v) {
    totals[v] = first == 0 ? Filled<Totals<T>>(0) : carried[v];
  }
  for (size_t i = first; i < end; ++i) {
    const T* from = s.Row(i) + column;
    for (size_t v = 0; v < kVectors; ++v) totals[v] = totals[v] + Widen(Load(from + 4 * v));
  }
  if (end < s.rows.size()) {
    for (size_t v = 0; v < kVectors; ++v) carried[v] = totals[v];
  } else {
    for (size_t v = 0; v < kVectors; ++v) Finish(totals[v], s.divisor, s.output + column + 4 * v);
  }
}

template <class T>
[[gnu::noinline]] void Sweep(const Segment<T>& segment, size_t first, size_t end, Totals<T>* tile) {
  const Segment<T> s = segment;  // A copy that the stores cannot alias.
  size_t column = 0;
  for (; column + 16 <= s.columns; column += 16) {
    SweepStrip<4>(s, first, end, column, tile + column / 4);
  }
  if (column + 8 <= s.columns) {
    SweepStrip<2>(s, first, end, column, tile + column / 4);
    column += 8;
  }
  // The last vector may overlap the one before; it has totals of its own.
  for (; column < s.columns; column += 4) {
    SweepStrip<1>(s, first, end, std::min(column, s.columns - 4), tile + column / 4);
  }
}

// Sums three columns at a time. Past the last column, it repeats that one.
template <class T>
[[gnu::noinline]] void SumWithoutVectors(const Segment<T>& s) {
  for (size_t first = 0; first < s.columns; first += 3) {
    const size_t columns[] = {first, std::min(first + 1, s.columns - 1),
                              std::min(first + 2, s.columns - 1)};
    Total<T> totals[3] = {};
    for (size_t i = 0; i < s.rows.size(); ++i) {
      for (size_t j = 0; j < 3; ++j) totals[j] += s.Row(i)[columns[j]];
    }
    for (size_t j = 0; j < 3; ++j) {
      if (s.divisor > 1) totals[j] /= static_cast<Total<T>>(s.divisor);
      s.output[columns[j]] = static_cast<T>(totals[j]);
    }
  }
}

template <class T>
void Sum(const Segment<T>& s) {
  // An int32 mean needs 64-bit totals, which the vectors lack.
  if (s.columns < 4 || (std::is_integral_v<T> && s.divisor > 1)) return SumWithoutVectors(s);
  Totals<T> tile[kTileColumns / 4];
  const size_t step = std::max(kLeastRowsPerSweep, kTileColumns / s.columns);
  for (size_t first = 0; first < s.rows.size(); first += step) {
    Sweep(s, first, std::min(first + step, s.rows.size()), tile);
  }
}

// Segment i is made of rows[starts[i]] … rows[starts[i + 1] - 1].
template <class T>
void Gather(const SegmentProblem& p, const SegmentBuffers& buffers, const uint32_t* starts,
            const int32_t* rows, SegmentResult result, ThreadPool* pool) {
  const uint64_t elements = (uint64_t{p.count} + p.segments) * p.width;
  const size_t tiles = DivideRoundingUp(p.width, kTileColumns);
  const auto segments_per_task = static_cast<size_t>(std::clamp<uint64_t>(
      uint64_t{kElementsPerTask} * tiles * p.segments / elements, 1, p.segments));
  const size_t tasks = DivideRoundingUp(p.segments, segments_per_task) * tiles;
  ParallelFor(pool, tasks, elements * sizeof(T), [&](size_t task) {
    const size_t column = task % tiles * kTileColumns;
    const size_t columns = std::min(kTileColumns, p.width - column);
    const size_t first = task / tiles * segments_per_task;
    const size_t end = std::min(first + segments_per_task, p.segments);
    for (size_t i = first; i < end; ++i) {
      const size_t count = starts[i + 1] - starts[i];
      T* output = static_cast<T*>(buffers.output) + i * p.width + column;
      if (count == 0) {
        std::fill_n(output, columns, T{0});
      } else {
        Sum(Segment<T>{static_cast<const T*>(buffers.input) + column,
                       p.width,
                       {rows + starts[i], count},
                       columns,
                       result == SegmentResult::kMean ? count : 1,
                       output});
      }
    }
  });
}

// A counting sort of the rows by segment. `starts` has segments + 2 entries.
[[gnu::noinline]] void ListRows(const SegmentProblem& p, const int32_t* ids, uint32_t* starts,
                                int32_t* rows) {
  const size_t count = p.count;
  const size_t segments = p.segments;
  std::fill_n(starts, segments + 2, 0);
  for (size_t i = 0; i < count; ++i) {
    const size_t id = static_cast<uint32_t>(ids[i]);
    if (id < segments) ++starts[id + 2];
  }
  for (size_t i = 2; i <= segments; ++i) starts[i] += starts[i - 1];
  // starts[id + 1] advances from the start of its segment to that of the next.
  for (size_t i = 0; i < count; ++i) {
    const size_t id = static_cast<uint32_t>(ids[i]);
    if (id < segments) rows[starts[id + 1]++] = static_cast<int32_t>(i);
  }
}

// kWidth is the width if that is fixed, and else zero.
template <class T, size_t kWidth>
[[gnu::noinline]] void ScatterRows(const SegmentProblem& p, const T* input,
                                   std::span<const int32_t> ids, Total<T>* table) {
  const size_t width = kWidth != 0 ? kWidth : p.width;
  const size_t segments = p.segments;
  for (const int32_t signed_id : ids) {
    const size_t id = static_cast<uint32_t>(signed_id);
    if (id < segments) {
      Total<T>* totals = table + id * width;
      size_t column = 0;
      if constexpr (std::is_same_v<T, float>) {
        for (; column + 4 <= width; column += 4) {
          const F64x4 values = ToDouble(Load(input + column));
          Store(totals + column, Load(totals + column) + values.low);
          Store(totals + column + 2, Load(totals + column + 2) + values.high);
        }
      }
      for (; column < width; ++column) totals[column] += input[column];
    }
    input += width;
  }
}

template <class T>
void Scatter(const SegmentProblem& p, const SegmentBuffers& buffers) {
  auto* table = static_cast<Total<T>*>(buffers.scratch);
  const size_t size = p.segments * p.width;
  std::fill_n(table, size, Total<T>{0});
  const auto scatter = p.width == 1 ? ScatterRows<T, 1> : ScatterRows<T, 0>;
  const size_t rows_per_call = kElementsPerTask / p.width;
  for (size_t first = 0; first < p.count; first += rows_per_call) {
    scatter(p, static_cast<const T*>(buffers.input) + first * p.width,
            {buffers.ids + first, std::min(rows_per_call, p.count - first)}, table);
  }
  T* output = static_cast<T*>(buffers.output);
  for (size_t i = 0; i < size; ++i) output[i] = static_cast<T>(table[i]);
}

// Links each row to the next of its segment, with the first word of the segment's output as the
// head of the chain. A link counts rows from 1, so that a cleared word ends a chain.
template <class T>
void Chain(const SegmentProblem& p, const SegmentBuffers& buffers) {
  constexpr int32_t kTaken = -1;
  const size_t width = p.width;
  const auto* input = static_cast<const T*>(buffers.input);
  auto* const output = static_cast<T*>(buffers.output);
  auto* const links = static_cast<int32_t*>(buffers.scratch);
  int32_t* const rows = links + p.count;
  std::memset(output, 0, p.segments * width * sizeof(T));
  for (size_t i = p.count; i-- > 0;) {
    const size_t id = static_cast<uint32_t>(buffers.ids[i]);
    const T link = std::bit_cast<T>(static_cast<int32_t>(i + 1));
    links[i] =
        id < p.segments ? std::bit_cast<int32_t>(std::exchange(output[id * width], link)) : kTaken;
  }
  for (size_t i = 0; i < p.count; ++i) {
    if (links[i] == kTaken) continue;
    T* const to = output + static_cast<size_t>(buffers.ids[i]) * width;
    if (links[i] == 0) {
      LANEFOLD_NO_UNROLL
      for (size_t column = 0; column < width; ++column) to[column] = 0 + input[i * width + column];
      continue;
    }
    size_t count = 0;
    for (auto link = static_cast<int32_t>(i + 1); link != 0; ++count) {
      rows[count] = link - 1;
      link = std::exchange(links[link - 1], kTaken);
    }
    Sum(Segment<T>{input, width, {rows, count}, width, 1, to});
  }
}

// With fewer rows than segments, most of a table would only be cleared and copied.
bool Scatters(const SegmentProblem& p) {
  return p.width < kLeastWidthToGather && p.count >= p.segments / 2;
}

bool Chains(const SegmentProblem& p) { return p.width < kLeastWidthToGather && !Scatters(p); }

bool HasNoOutput(const SegmentProblem& p) { return p.segments == 0 || p.width == 0; }

auto GatherFor(DType dtype) { return dtype == DType::kFloat32 ? Gather<float> : Gather<int32_t>; }

bool HaveLikeRows(const Tensor& input, const Tensor& output) {
  return input.rank() == 2 && output.rank() == 2 && input.shape[1] == output.shape[1] &&
         input.dtype == output.dtype && input.dtype != DType::kBool;
}

SegmentProblem ProblemOf(const Tensor& ids, const Tensor& output) {
  return {output.dtype, ids.size, output.shape[1], output.shape[0]};
}

// The faults that TF.js looks for, in its order. Programs may match its phrases, so these keep
// them.
Status CheckSparseSegments(const int32_t* ids, const int32_t* rows, size_t count, int64_t segments,
                           int64_t row_count) {
  if (count > 0 && ids[count - 1] < 0) return {"segment ids must be >= 0"};
  for (size_t i = 0; i < count; ++i) {
    if (i + 1 < count && ids[i] > ids[i + 1]) return {"segment ids are not increasing"};
    if (ids[i] < 0 || ids[i] >= segments) {
      return {
          "Segment id {} out of range [0, {}), possibly because segmentIds input is not sorted.",
          {ids[i], segments}};
    }
    if (rows[i] < 0 || rows[i] >= row_count) {
      return {"Bad: indices[{}] == {} out of range [0, {})",
              {static_cast<int64_t>(i), rows[i], row_count}};
    }
  }
  return {};
}

}  // namespace

bool UnsortedSegmentSumCommand::Check() const {
  return HaveLikeRows(input, output) && ids.size == input.shape[0];
}

uint64_t UnsortedSegmentSumCommand::ScratchBytes(size_t /*threads*/) const {
  const SegmentProblem problem = ProblemOf(ids, output);
  if (HasNoOutput(problem)) return 0;
  if (Scatters(problem)) return uint64_t{problem.segments} * problem.width * sizeof(double);
  if (Chains(problem)) return uint64_t{2} * problem.count * sizeof(int32_t);
  return (uint64_t{problem.segments} + 2 + problem.count) * sizeof(int32_t);
}

void UnsortedSegmentSumCommand::Run(const Context& context) const {
  const SegmentProblem problem = ProblemOf(ids, output);
  const SegmentBuffers buffers = {input.data(), ids.data(), output.data(), context.scratch.data};
  if (Scatters(problem)) {
    return (problem.dtype == DType::kFloat32 ? Scatter<float> : Scatter<int32_t>)(problem, buffers);
  }
  if (Chains(problem)) {
    return (problem.dtype == DType::kFloat32 ? Chain<float> : Chain<int32_t>)(problem, buffers);
  }
  auto* starts = static_cast<uint32_t*>(buffers.scratch);
  int32_t* rows = static_cast<int32_t*>(buffers.scratch) + problem.segments + 2;
  ListRows(problem, buffers.ids, starts, rows);
  GatherFor(problem.dtype)(problem, buffers, starts, rows, SegmentResult::kSum, context.pool);
}

bool SparseSegmentReduceCommand::Check() const {
  return HaveLikeRows(input, output) && ids.size == rows.size;
}

uint64_t SparseSegmentReduceCommand::ScratchBytes(size_t /*threads*/) const {
  const SegmentProblem problem = ProblemOf(ids, output);
  return HasNoOutput(problem) ? 0 : (uint64_t{problem.segments} + 1) * sizeof(uint32_t);
}

Status SparseSegmentReduceCommand::Run(const Context& context) const {
  const SegmentProblem problem = ProblemOf(ids, output);
  const SegmentBuffers buffers = {input.data(), ids.data(), output.data(), context.scratch.data};
  const Status status =
      CheckSparseSegments(ids.data(), rows.data(), ids.size, static_cast<int64_t>(output.shape[0]),
                          static_cast<int64_t>(input.shape[0]));
  if (!status.ok() || HasNoOutput(problem)) return status;
  // Each row marks the end of its segment so far; an empty segment ends where the one before does.
  auto* starts = static_cast<uint32_t*>(buffers.scratch);
  const size_t count = problem.count;
  const size_t segments = problem.segments;
  std::fill_n(starts, segments + 1, 0);
  for (size_t i = 0; i < count; ++i) starts[buffers.ids[i] + 1] = static_cast<uint32_t>(i + 1);
  for (size_t i = 0; i < segments; ++i) starts[i + 1] = std::max(starts[i], starts[i + 1]);
  GatherFor(problem.dtype)(problem, buffers, starts, rows.data(),
                           mean ? SegmentResult::kMean : SegmentResult::kSum, context.pool);
  return {};
}

}  // namespace lanefold
