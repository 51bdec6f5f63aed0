#include "src/core/stats/sketch.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "src/core/stats/line_reader.h"
#include "src/kernels/sort/radix.h"

namespace lanefold::core {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr int kDroppedBits = 46;
// Subnormal numbers are first raised by 64 octaves, of 64 bins each.
constexpr int32_t kRaisedBins = 64 * 64;
constexpr int32_t kInfiniteBin = 2047 * 64 + kRaisedBins + 1;
constexpr int32_t kNanBin = kInfiniteBin + 1;

int32_t BinOf(double x) {
  if (x == 0 || std::isnan(x)) return x == 0 ? 0 : kNanBin;
  const double magnitude = std::fabs(x);
  const bool is_tiny = magnitude < 0x1p-1000;
  const auto bits = std::bit_cast<uint64_t>(is_tiny ? magnitude * 0x1p64 : magnitude);
  const auto rounded =
      static_cast<int32_t>((bits + (uint64_t{1} << (kDroppedBits - 1))) >> kDroppedBits);
  const int32_t bin = magnitude == kInfinity ? kInfiniteBin : rounded + (is_tiny ? 0 : kRaisedBins);
  return x < 0 ? -bin : bin;
}

double ValueOf(double bin) {
  const auto size = static_cast<uint64_t>(std::fabs(bin));
  const bool is_tiny = size < 2 * kRaisedBins;
  const auto value = std::bit_cast<double>((is_tiny ? size : size - kRaisedBins) << kDroppedBits);
  const double magnitude = size == kInfiniteBin ? kInfinity
                           : is_tiny ? value * 0x1p-64
                                     : std::min(value, std::numeric_limits<double>::max());
  return bin < 0 ? -magnitude : magnitude;
}

struct Tally {
  double bin;
  double count;
};

// The start of a column, as it is stored among a sketch's numbers. The column's tallies follow it,
// by rising bin.
struct Column {
  double least;  // Of the values that are not NaN.
  double greatest;
  double size;

  const Tally* begin() const { return reinterpret_cast<const Tally*>(this + 1); }
  const Tally* end() const { return begin() + static_cast<size_t>(size); }
  const Column* next() const { return reinterpret_cast<const Column*>(end()); }
};
constexpr size_t kHeader = sizeof(Column) / sizeof(double);

struct Loaded {
  std::string Load(const View& view) {
    length = static_cast<size_t>(view.shape[0]);
    const std::string problem = numbers.Reserve(view.shape[0] * sizeof(double));
    return problem.empty() ? CopyInput({view}, {DType::kFloat64, numbers.data()}) : problem;
  }
  const Column* begin() const { return numbers.data<Column>(); }
  const Column* end() const {
    return reinterpret_cast<const Column*>(numbers.data<double>() + length);
  }

  Buffer numbers;
  size_t length = 0;
};

// Returns where the sum ends.
double* Merge(const Column& a, const Column& b, double* to) {
  double* next = to + kHeader;
  for (const Tally *x = a.begin(), *y = b.begin(); x != a.end() || y != b.end(); next += 2) {
    const bool takes_x = y == b.end() || (x != a.end() && x->bin <= y->bin);
    const bool takes_y = x == a.end() || (y != b.end() && y->bin <= x->bin);
    next[0] = takes_x ? x->bin : y->bin;
    next[1] = (takes_x ? x++->count : 0) + (takes_y ? y++->count : 0);
  }
  // Adding 0 turns -0 into 0, or the order of merging could show.
  to[0] = std::min(a.least, b.least) + 0.0;
  to[1] = std::max(a.greatest, b.greatest) + 0.0;
  to[2] = static_cast<double>(next - to - kHeader) / 2;
  return next;
}

// `bins` has room for twice `count`, and `to` for a tally each.
void Summarize(const double* values, size_t count, int32_t* bins, double* to) {
  Column column = {kInfinity, -kInfinity, 0};
  for (size_t i = 0; i < count; ++i) {
    bins[i] = BinOf(values[i]);
    column = {std::min(column.least, values[i]), std::max(column.greatest, values[i]), 0};
  }
  const int32_t* sorted = order::RadixSort(bins, count, bins + count);
  size_t size = 0;
  for (size_t first = 0, end = 0; first < count; first = end, ++size) {
    while (end < count && sorted[end] == sorted[first]) ++end;
    to[kHeader + 2 * size] = sorted[first];
    to[kHeader + 2 * size + 1] = static_cast<double>(end - first);
  }
  to[0] = column.least;
  to[1] = column.greatest;
  to[2] = static_cast<double>(size);
}

bool IsWhole(double x, double least, double most) {
  return x >= least && x <= most && x == static_cast<double>(static_cast<int64_t>(x));
}

// `room` is how many numbers there are from `column` on.
bool IsSound(const Column* column, size_t room, double rows) {
  if (room < kHeader || !IsWhole(column->size, 0, static_cast<double>(room - kHeader) / 2))
    return false;
  double last = -kNanBin;
  const Tally* last_number = nullptr;
  for (const Tally& tally : *column) {
    if (!IsWhole(tally.bin, last + 1, kNanBin) || !IsWhole(tally.count, 1, rows)) return false;
    last = tally.bin;
    rows -= tally.count;
    if (tally.bin != kNanBin) last_number = &tally;
  }
  if (rows != 0) return false;
  if (last_number == nullptr) return column->least == kInfinity && column->greatest == -kInfinity;
  return column->least <= column->greatest && BinOf(column->least) == column->begin()->bin &&
         BinOf(column->greatest) == last_number->bin;
}

// Writes the sketch that starts at numbers[1], after putting its length in numbers[0].
void WriteSketch(double* numbers, const double* end, const Output& output) {
  numbers[0] = static_cast<double>(end - numbers - 1);
  output.Write(0, static_cast<size_t>(end - numbers), DType::kFloat64, numbers);
}

double QuantileOf(const Column& column, const order::Quantiles& quantiles, size_t i) {
  double all = 0;
  double nans = 0;
  for (const Tally& tally : column) {
    all += tally.count;
    if (tally.bin == kNanBin) nans = tally.count;
  }
  const uint64_t counted =
      quantiles.Counted(static_cast<uint64_t>(all), static_cast<uint64_t>(nans), 0);
  if (counted == 0) return std::nan("");
  const auto value_at = [&](uint64_t rank) {
    if (rank == 0 || rank + 1 >= counted) return rank == 0 ? column.least : column.greatest;
    const Tally* tally = column.begin();
    for (auto left = static_cast<double>(rank); left >= tally->count; ++tally) left -= tally->count;
    return std::clamp(ValueOf(tally->bin), column.least, column.greatest);
  };
  const auto [rank, fraction] = quantiles.Locate(i, counted);
  return order::Interpolate(value_at(rank), value_at(rank + 1), fraction);
}

}  // namespace

std::string AddToSketch(const View& sketch, const View& rows, const Output& sum) {
  const auto count = static_cast<size_t>(rows.shape[0]);
  const Input input = {rows};
  LineReader reader(input, AxisSet{1}, Gathered::kBack, LinesAtOnce(rows, AxisSet{1}));
  Loaded old;
  Buffer merged, values, bins, fresh;
  std::string problem = FirstProblem(
      {old.Load(sketch), reader.Reserve(), values.Reserve(count * sizeof(double)),
       merged.Reserve((1 + sketch.shape[0] + 2 * CountAcross(rows.shape, {})) * sizeof(double)),
       bins.Reserve(2 * count * sizeof(int32_t)),
       fresh.Reserve(sizeof(Column) + count * sizeof(Tally))});
  if (!problem.empty()) return problem;
  const Column* column = old.begin();
  double* next = merged.data<double>() + 1;
  for (uint64_t tile = 0; tile < reader.tiles(); ++tile) {
    const Elements lines = reader.Read(tile);
    for (size_t first = 0; first < lines.count; first += count, column = column->next()) {
      const void* line = Slice(lines, first, count).As(DType::kFloat64, values.data(), 0);
      Summarize(static_cast<const double*>(line), count, bins.data<int32_t>(),
                fresh.data<double>());
      next = Merge(*column, *fresh.data<Column>(), next);
    }
  }
  WriteSketch(merged.data<double>(), next, sum);
  return "";
}

std::string MergeSketches(const View& sketch, const View& other, double rows, const Output& sum) {
  Loaded ours, theirs;
  Buffer merged;
  std::string problem =
      FirstProblem({ours.Load(sketch), theirs.Load(other),
                    merged.Reserve((1 + sketch.shape[0] + other.shape[0]) * sizeof(double))});
  if (!problem.empty()) return problem;
  const Column* their = theirs.begin();
  double* next = merged.data<double>() + 1;
  size_t room = theirs.length;
  size_t index = 0;
  for (const Column* our = ours.begin(); our != ours.end(); our = our->next(), ++index) {
    if (!IsSound(their, room, rows)) return "column " + std::to_string(index) + " is corrupt";
    next = Merge(*our, *their, next);
    room -= kHeader + 2 * static_cast<size_t>(their->size);
    their = their->next();
  }
  if (room > 0) return "columns has " + std::to_string(room) + " numbers too many";
  WriteSketch(merged.data<double>(), next, sum);
  return "";
}

std::string ReadSketch(const order::Quantiles& quantiles, const View& sketch, size_t width,
                       const Output& output) {
  Loaded loaded;
  Buffer results;
  std::string problem =
      FirstProblem({loaded.Load(sketch), results.Reserve(uint64_t{width} * sizeof(double))});
  for (size_t i = 0; i < quantiles.q.size() && problem.empty(); ++i) {
    const Column* column = loaded.begin();
    for (size_t c = 0; c < width; ++c, column = column->next()) {
      results.data<double>()[c] = QuantileOf(*column, quantiles, i);
    }
    output.Write(uint64_t{i} * width, width, DType::kFloat64, results.data());
  }
  return problem;
}

}  // namespace lanefold::core
