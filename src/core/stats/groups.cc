// Each op folds the pieces of its input into a table of cells.
#include "src/core/stats/groups.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "src/core/reducers/whole.h"
#include "src/core/result_type.h"
#include "src/core/stats/group_walk.h"
#include "src/kernels/sort/ordered.h"

namespace lanefold::core {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The sum and the count of each cell, side by side so that one addition updates both.
class Totals {
 public:
  // Terms that have all of float64's digits need the rounding errors kept.
  std::string Reserve(size_t cells, bool keeps_errors) {
    return FirstProblem({pairs_.ReserveZeros((cells + 1) * uint64_t{16}),
                         errors_.ReserveZeros(keeps_errors ? (cells + 1) * uint64_t{8} : 0)});
  }

  [[gnu::noinline]] void Add(const int32_t* cells, const double* terms, size_t count) {
    auto* const pairs = pairs_.data<double>();
    auto* const errors = errors_.data<double>();
    const F64x2 ones = Pinned(1.0);
    const auto add = [=](int32_t cell, F64x2 pair) {
      Store(pairs + 2 * cell, Load(pairs + 2 * cell) + pair);
    };
    size_t i = 0;
    if (errors == nullptr) {
#pragma GCC unroll 4
      for (; i + 2 <= count; i += 2) {
        const F64x2 two = Load(terms + i);
        add(cells[i], Evens(two, ones));
        add(cells[i + 1], Odds(two, ones));
      }
    }
    for (; i < count; ++i) {
      const double before = pairs[2 * cells[i]];
      const double taken = (before + terms[i]) - before;
      if (errors != nullptr) {
        errors[cells[i]] += (before - ((before + terms[i]) - taken)) + (terms[i] - taken);
      }
      add(cells[i], Evens(Splat(terms[i]), ones));
    }
  }

  double count(size_t cell) const { return pairs_.data<double>()[2 * cell + 1]; }
  double sum(size_t cell) const {
    const double sum = pairs_.data<double>()[2 * cell];
    return errors_.data() != nullptr && std::isfinite(sum) ? sum + errors_.data<double>()[cell]
                                                           : sum;
  }

 private:
  Buffer pairs_, errors_;
};

// Returns the form of the job's op that keeps NaN. A count runs as a sum.
ReduceOp PlainOp(const GroupJob& job) {
  return job.op ? RowOf(*job.op).keeping_nan.value_or(*job.op) : ReduceOp::kSum;
}

// What must be done to the values of a cell, for its sums to keep within float64's range and
// digits.
enum class Scale : uint8_t { kOne, kDown, kUp, kShifted };

// Fills the results of the cells that have the scale `pass`, and gives another scale to those that
// need it. Until its pass, a shifted cell of 64-bit integers keeps in `results` the pivot that its
// values are measured from.
std::string RunMoments(const GroupJob& job, DType dtype, GroupWalk& walk, Scale pass,
                       double* results, Scale* scales) {
  using enum ReduceOp;
  const double scale = pass == Scale::kDown ? 0x1p-600 : pass == Scale::kUp ? 0x1p600 : 1;
  const auto cells = static_cast<size_t>(walk.cells());
  const ReduceOp op = PlainOp(job);
  const bool is_spread = op == kVariance || op == kStd;
  const DType type = pass == Scale::kShifted ? dtype : DType::kFloat64;
  const auto scaled = [&](const int32_t* at, const void* values, size_t count) {
    if (pass == Scale::kShifted) {
      auto* const distances = walk.scratch<double>();
      for (size_t i = 0; i < count; ++i)
        distances[i] = Distance(static_cast<const uint64_t*>(values)[i], dtype, results[at[i]]);
      return static_cast<const double*>(distances);
    }
    const auto* given = static_cast<const double*>(values);
    if (scale == 1) return given;
    std::transform(given, given + count, walk.scratch<double>(),
                   [=](double x) { return x * scale; });
    return static_cast<const double*>(walk.scratch<double>());
  };

  Totals totals, deviations, squares;
  Buffer means;
  std::string problem = totals.Reserve(cells, job.op && FloatThatHolds(dtype) == DType::kFloat64);
  if (!problem.empty()) return problem;
  problem = walk.Run(type, [&](const int32_t* at, const void* values, size_t count) {
    totals.Add(at, scaled(at, values, count), count);
  });
  if (problem.empty() && is_spread) {
    problem =
        FirstProblem({deviations.Reserve(cells, false), means.Reserve((cells + 1) * uint64_t{8}),
                      squares.Reserve(cells, RealType(dtype) == DType::kFloat64)});
    if (!problem.empty()) return problem;
    auto* const mean = means.data<double>();
    for (size_t cell = 0; cell <= cells; ++cell) mean[cell] = totals.sum(cell) / totals.count(cell);
    problem = walk.Run(type, [&](const int32_t* at, const void* values, size_t count) {
      const double* given = scaled(at, values, count);
      auto* const terms = walk.scratch<double>();
      for (size_t i = 0; i < count; ++i) terms[i] = given[i] - mean[at[i]];
      deviations.Add(at, terms, count);
      for (size_t i = 0; i < count; ++i) terms[i] *= terms[i];
      squares.Add(at, terms, count);
    });
  }
  if (!problem.empty()) return problem;

  for (size_t cell = 0; cell < cells; ++cell) {
    if (scales[cell] != pass) continue;
    const double count = totals.count(cell);
    double result = !job.op ? count : op == kSum ? totals.sum(cell) : totals.sum(cell) / count;
    if (is_spread) {
      // The deviations add up to the rounding error of the mean, which this takes out.
      const double drift = deviations.sum(cell);
      const double variance = std::max(squares.sum(cell) - drift * (drift / count), 0.0) /
                              std::max(count - job.correction, 0.0);
      result =
          op == kStd ? wasm_f64x2_extract_lane(Sqrt(Splat(variance)).raw, 0) : variance / scale;
    }
    results[cell] = result / scale;
    if (pass == Scale::kOne && is_spread && IsInt64(dtype) &&
        PivotFor(totals.sum(cell) / count) != 0) {
      scales[cell] = Scale::kShifted;
      results[cell] = totals.sum(cell) / count;
    }
    if (pass != Scale::kOne || dtype != DType::kFloat64 || !job.op || count == 0) continue;
    if (!std::isfinite(is_spread ? squares.sum(cell) : totals.sum(cell))) {
      scales[cell] = Scale::kDown;
    } else if (is_spread && squares.sum(cell) < 0x1p-900 && std::abs(totals.sum(cell)) < 0x1p-300) {
      scales[cell] = Scale::kUp;
    }
  }
  return "";
}

// Sums and means of 64-bit integers.
std::string RunWholeSums(bool is_mean, DType words, GroupWalk& walk, void* results) {
  struct Cell {
    Int128 sum;
    uint64_t count;
  };
  Buffer table;
  std::string problem = table.ReserveZeros((walk.cells() + 1) * sizeof(Cell));
  if (!problem.empty()) return problem;
  problem = walk.Run(words, [&](const int32_t* at, const void* values, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      Cell& cell = table.data<Cell>()[at[i]];
      cell.sum += FromWord(static_cast<const uint64_t*>(values)[i], words == DType::kInt64);
      ++cell.count;
    }
  });
  for (size_t i = 0; i < walk.cells() && problem.empty(); ++i) {
    const auto [sum, count] = table.data<Cell>()[i];
    if (is_mean) {
      static_cast<double*>(results)[i] = static_cast<double>(sum) / static_cast<double>(count);
    } else {
      static_cast<uint64_t*>(results)[i] = static_cast<uint64_t>(sum);
      if (!Whole{sum}.Fits(words)) problem = DoesNotFit(words);
    }
  }
  return problem;
}

// The extreme of no values, as the bits of a float64 or of a word.
int64_t Identity(DType dtype, bool is_max) {
  if (IsFloat(dtype)) return std::bit_cast<int64_t>(is_max ? -kInfinity : kInfinity);
  return VisitDType(dtype, [=]<class T>(DTypeRow<T>) -> int64_t {
    using Limits = std::numeric_limits<std::conditional_t<std::is_integral_v<T>, T, bool>>;
    return static_cast<int64_t>(is_max ? Limits::min() : Limits::max());
  });
}

// Keeps the least key of each cell. `results` must have room for the spare cell too.
std::string RunExtremes(bool is_max, bool skips_nan, DType dtype, DType type, GroupWalk& walk,
                        int64_t* results) {
  constexpr int64_t kFirst = order::kFirstKey<int64_t>;
  const order::Coding<int64_t> coding = {
      IsFloat(type), (type == DType::kUint64 ? kFirst : 0) ^ (is_max ? -1 : 0), kFirst};
  int64_t start = Identity(dtype, is_max);
  coding.Encode(&start, 1, &start);
  // The last key stands for NaN too.
  if (skips_nan && coding.is_float) start = order::kLastKey<int64_t>;
  const auto cells = static_cast<size_t>(walk.cells());
  std::fill_n(results, cells + 1, start);
  std::string problem = walk.Run(type, [&](const int32_t* at, const void* values, size_t count) {
    auto* const keys = walk.scratch<int64_t>();
    coding.Encode(values, count, keys);
    for (size_t i = 0; i < count; ++i) results[at[i]] = std::min(results[at[i]], keys[i]);
  });
  coding.Decode(results, cells);
  return problem;
}

}  // namespace

std::string RunGroups(const GroupJob& job, const Input& input, const Input& ids,
                      const Output& output) {
  using enum ReduceOp;
  const DType dtype = input.values.dtype;
  const ReduceOp op = PlainOp(job);
  const bool skips_nan = job.op && op != *job.op;
  GroupWalk walk(input, ids, job.groups, skips_nan);
  Buffer results;
  std::string problem = results.Reserve((walk.cells() + 1) * 8);
  if (!problem.empty()) return problem;

  DType type = DType::kFloat64;
  if (op == kMin || op == kMax) {
    if (!IsFloat(dtype)) type = WordsFor(dtype);
    problem = RunExtremes(op == kMax, skips_nan, dtype, type, walk, results.data<int64_t>());
  } else if (job.op && IsInt64(dtype) && (op == kSum || op == kMean)) {
    if (op == kSum) type = dtype;
    problem = RunWholeSums(op == kMean, dtype, walk, results.data());
  } else {
    Buffer table;
    problem = table.ReserveZeros(walk.cells());
    results.data<double>()[walk.cells()] = 0;
    for (const Scale pass : {Scale::kOne, Scale::kDown, Scale::kUp, Scale::kShifted}) {
      if (!problem.empty()) break;
      const std::span scales(table.data<Scale>(), static_cast<size_t>(walk.cells()));
      if (std::ranges::none_of(scales, [=](Scale scale) { return scale == pass; })) continue;
      problem = RunMoments(job, dtype, walk, pass, results.data<double>(), scales.data());
    }
  }
  if (problem.empty()) output.Write(0, static_cast<size_t>(walk.cells()), type, results.data());
  return problem;
}

}  // namespace lanefold::core
