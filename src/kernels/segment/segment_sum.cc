// Several loops, which add in the same order. Gathering lists the rows of each segment and then
// sums one segment at a time, in registers. Scattering streams narrow rows into a table of totals.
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
#include "src/base/inner_loop.h"
#include "src/base/simd.h"
#include "src/kernels/move/gather.h"
#include "src/kernels/segment/totals.h"

namespace lanefold {
namespace {

// A narrower row is less than a cache line, and gathering would fetch that line again for each
// segment that has a row in it.
constexpr size_t kLeastWidthToGather = 16;
constexpr size_t kTileColumns = 1024;
// A sweep over wide rows takes this many at once, which is as many streams as a prefetcher follows.
constexpr size_t kLeastRowsPerSweep = 8;
// A segment of narrow rows repays a sweep's set-up from this many on.
constexpr size_t kLeastRowsToSweep = 8;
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

F32x4 Finish(F64x4 totals, size_t divisor) {
  if (divisor > 1) totals = totals / Filled<F64x4>(static_cast<double>(divisor));
  return ToFloat(totals);
}
I32x4 Finish(I32x4 totals, size_t /*divisor*/) { return totals; }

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
    for (size_t v = 0; v < kVectors; ++v)
      Store(s.output + column + 4 * v, Finish(totals[v], s.divisor));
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
[[gnu::noinline]] void Sum(const Segment<T>& s) {
  // An int32 mean needs 64-bit totals, which the vectors lack.
  if (s.columns < 4 || (std::is_integral_v<T> && s.divisor > 1)) return SumWithoutVectors(s);
  Totals<T> tile[kTileColumns / 4];
  const size_t step = std::max(kLeastRowsPerSweep, kTileColumns / s.columns);
  for (size_t first = 0; first < s.rows.size(); first += step) {
    Sweep(s, first, std::min(first + step, s.rows.size()), tile);
  }
}

// The same sums as `Sum`, with no set-up.
template <class T>
LANEFOLD_INLINE void SumFew(const Segment<T>& s) {
  LANEFOLD_NO_UNROLL
  for (size_t column = 0; column < s.columns; column += 4) {
    const size_t lanes = s.columns - column;
    auto totals = Filled<Totals<T>>(0);
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < s.rows.size(); ++i) {
      const F32x4 bits = LoadUpTo(reinterpret_cast<const float*>(s.Row(i) + column), lanes);
      totals = totals + Widen(BitCast<Vec<T>>(bits));
    }
    StoreUpTo(reinterpret_cast<float*>(s.output + column),
              BitCast<F32x4>(Finish(totals, s.divisor)), lanes);
  }
}

// Rows in the order of their segments: row rows[i] belongs to segment ids[i].
struct Listing {
  std::span<const int32_t> ids;
  const int32_t* rows;
};

// Sums some columns of the listed segments.
template <class T>
[[gnu::noinline]] void SumListed(const SegmentProblem& p, const SegmentBuffers& buffers,
                                 Listing listing, Range columns, SegmentResult result) {
  const size_t width = p.width;
  const T* const input = static_cast<const T*>(buffers.input) + columns.first;
  T* const output = static_cast<T*>(buffers.output) + columns.first;
  const bool is_mean = result == SegmentResult::kMean;
  const bool is_narrow = columns.size <= kLeastWidthToGather && !(std::is_integral_v<T> && is_mean);
  const auto [ids, rows] = listing;
  for (size_t first = 0, end = 1; first < ids.size(); first = end++) {
    const int32_t id = ids[first];
    while (end < ids.size() && ids[end] == id) ++end;
    const size_t count = end - first;
    const auto segment = [&]() LANEFOLD_INLINE_LAMBDA {
      return Segment<T>{input,
                        width,
                        {rows + first, count},
                        columns.size,
                        is_mean ? count : 1,
                        output + static_cast<size_t>(id) * width};
    };
    is_narrow&& count < kLeastRowsToSweep ? SumFew(segment()) : Sum(segment());
  }
}

void Gather(const SegmentProblem& p, const SegmentBuffers& buffers, Listing listing,
            SegmentResult result, ThreadPool* pool) {
  const uint64_t elements = (uint64_t{p.count} + p.segments) * p.width;
  const size_t tiles = DivideRoundingUp(p.width, kTileColumns);
  const auto segments_per_task = static_cast<size_t>(std::clamp<uint64_t>(
      uint64_t{kElementsPerTask} * tiles * p.segments / elements, 1, p.segments));
  const size_t tasks = DivideRoundingUp(p.segments, segments_per_task) * tiles;
  const auto sum = p.dtype == DType::kFloat32 ? SumListed<float> : SumListed<int32_t>;
  ParallelFor(pool, tasks, elements * sizeof(float), [&](size_t task) {
    const size_t column = task % tiles * kTileColumns;
    const size_t columns = std::min(kTileColumns, p.width - column);
    const size_t first = task / tiles * segments_per_task;
    const size_t count = std::min(segments_per_task, p.segments - first);
    const auto find = [&](size_t segment) {
      return std::ranges::lower_bound(listing.ids, static_cast<int32_t>(segment));
    };
    const std::span ids(find(first), find(first + count));
    size_t filled = ids.empty() ? 0 : 1;
    for (size_t i = 1; i < ids.size(); ++i) filled += ids[i] != ids[i - 1] ? 1 : 0;
    const size_t runs = filled == count ? 0 : tiles == 1 ? 1 : count;
    for (size_t run = 0; run < runs; ++run) {
      std::memset(static_cast<float*>(buffers.output) + (first + run) * p.width + column, 0,
                  count / runs * columns * sizeof(float));
    }
    sum(p, buffers, {ids, listing.rows + (ids.data() - listing.ids.data())}, {column, columns},
        result);
  });
}

// A counting sort of the rows by segment.
[[gnu::noinline]] Listing ListRows(const SegmentProblem& p, const SegmentBuffers& buffers) {
  const std::span ids(buffers.ids, p.count);
  const size_t segments = p.segments;
  auto* const starts = static_cast<int32_t*>(buffers.scratch);
  int32_t* const sorted_ids = starts + segments;
  int32_t* const rows = sorted_ids + ids.size();
  std::memset(starts, 0, segments * sizeof(int32_t));
  LANEFOLD_NO_UNROLL
  for (const int32_t id : ids) {
    if (static_cast<uint32_t>(id) < segments) ++starts[id];
  }
  int32_t listed = 0;
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < segments; ++i) listed += std::exchange(starts[i], listed);
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < ids.size(); ++i) {
    const int32_t id = ids[i];
    if (static_cast<uint32_t>(id) >= segments) continue;
    sorted_ids[starts[id]] = id;
    rows[starts[id]++] = static_cast<int32_t>(i);
  }
  return {{sorted_ids, static_cast<size_t>(listed)}, rows};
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
  std::memset(table, 0, size * sizeof *table);
  const auto scatter = p.width == 1 ? ScatterRows<T, 1> : ScatterRows<T, 0>;
  const size_t rows_per_call = kElementsPerTask / p.width;
  for (size_t first = 0; first < p.count; first += rows_per_call) {
    scatter(p, static_cast<const T*>(buffers.input) + first * p.width,
            {buffers.ids + first, std::min(rows_per_call, p.count - first)}, table);
  }
  T* output = static_cast<T*>(buffers.output);
  if constexpr (std::is_same_v<T, float>) {
    RoundTotals(table, size, output);
  } else {
    for (size_t i = 0; i < size; ++i) output[i] = static_cast<T>(table[i]);
  }
}

// Scatters single floats, too few to repay clearing and rounding the whole table.
void ScatterFew(const SegmentProblem& p, const SegmentBuffers& buffers) {
  const size_t segments = p.segments;
  const auto* input = static_cast<const float*>(buffers.input);
  auto* const output = static_cast<float*>(buffers.output);
  std::memset(output, 0, segments * sizeof(float));
  SparseTotals totals(output, buffers.scratch);
  LANEFOLD_NO_UNROLL
  for (const int32_t signed_id : std::span(buffers.ids, p.count)) {
    const size_t id = static_cast<uint32_t>(signed_id);
    if (id < segments) totals.Add(id, *input);
    ++input;
  }
  totals.Finish();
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
    for (size_t column = 0; column < width; column += kTileColumns) {
      Sum(Segment<T>{input + column,
                     width,
                     {rows, count},
                     std::min(kTileColumns, width - column),
                     1,
                     to + column});
    }
  }
}

enum class Method : uint8_t { kGather, kScatter, kScatterFew, kChain };

// With fewer rows than segments, most of a table or of a list would only be cleared and copied.
Method MethodFor(const SegmentProblem& p) {
  if (p.count >= p.segments / 2) {
    return p.width < kLeastWidthToGather ? Method::kScatter : Method::kGather;
  }
  return p.width == 1 && p.dtype == DType::kFloat32 ? Method::kScatterFew : Method::kChain;
}

bool HasNoOutput(const SegmentProblem& p) { return p.segments == 0 || p.width == 0; }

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
  if (count == 0) return {};
  if (ids[count - 1] < 0) return {"segment ids must be >= 0"};
  // With no early exit, this loop vectorises.
  int32_t faults = ids[0] < 0 || ids[count - 1] >= segments ? 1 : 0;
  for (size_t i = 1; i < count; ++i) faults |= ids[i - 1] > ids[i] ? 1 : 0;
  if (faults == 0 && !FindIndexOutside({rows, count}, static_cast<size_t>(row_count))) return {};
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
  const Method method = MethodFor(problem);
  if (method == Method::kScatterFew) return uint64_t{problem.count} * sizeof(SparseTotals::Waiting);
  if (method == Method::kScatter) {
    return uint64_t{problem.segments} * problem.width * sizeof(double);
  }
  const size_t starts = method == Method::kGather ? problem.segments : 0;
  return (uint64_t{2} * problem.count + starts) * sizeof(int32_t);
}

void UnsortedSegmentSumCommand::Run(const Context& context) const {
  const SegmentProblem problem = ProblemOf(ids, output);
  const SegmentBuffers buffers = {input.data(), ids.data(), output.data(), context.scratch.data};
  const bool is_float = problem.dtype == DType::kFloat32;
  switch (MethodFor(problem)) {
    case Method::kGather:
      return Gather(problem, buffers, ListRows(problem, buffers), SegmentResult::kSum,
                    context.pool);
    case Method::kScatter:
      return (is_float ? Scatter<float> : Scatter<int32_t>)(problem, buffers);
    case Method::kScatterFew:
      return ScatterFew(problem, buffers);
    case Method::kChain:
      return (is_float ? Chain<float> : Chain<int32_t>)(problem, buffers);
  }
}

bool SparseSegmentReduceCommand::Check() const {
  return HaveLikeRows(input, output) && ids.size == rows.size;
}

Status SparseSegmentReduceCommand::Run(const Context& context) const {
  const SegmentProblem problem = ProblemOf(ids, output);
  const SegmentBuffers buffers = {input.data(), ids.data(), output.data(), context.scratch.data};
  const Status status =
      CheckSparseSegments(ids.data(), rows.data(), ids.size, static_cast<int64_t>(output.shape[0]),
                          static_cast<int64_t>(input.shape[0]));
  if (!status.ok() || HasNoOutput(problem)) return status;
  Gather(problem, buffers, {{ids.data(), ids.size}, rows.data()},
         mean ? SegmentResult::kMean : SegmentResult::kSum, context.pool);
  return {};
}

}  // namespace lanefold
