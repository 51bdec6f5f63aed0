// The input is read once. Each piece of rows is centred on its own means, its columns are
// multiplied, and the pieces are merged as those of a variance are.
//
// Where values are missing, each pair of columns has rows, and so means, of its own. The products
// need no mask, since a missing deviation is 0, and the other sums are corrected for the rows that
// the pair lacks. If that would cancel, the pair's rows of that piece are centred on their own.
#include "src/core/stats/covariance.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "src/core/reducers/summary.h"
#include "src/core/stats/deviations.h"
#include "src/core/stats/line_reader.h"
#include "src/core/stats/products.h"

namespace lanefold::core {
namespace {

constexpr size_t kMostColumns = 128;  // Of one operand at a time.
constexpr size_t kMostRows = Deviations::kMostRows;

// Some of the rows of a piece, a bit for each.
struct RowSet {
  static constexpr size_t kWords = DivideRoundingUp(kMostRows, 64);
  uint64_t words[kWords];

  static RowSet PresentIn(const Elements& elements) {
    RowSet set = {};
    const uint8_t* const present = elements.present;
    size_t i = 0;
    for (; i + 16 <= elements.count; i += 16) {
      const uint64_t bits = present == nullptr
                                ? 0xffff
                                : wasm_i8x16_bitmask((Load(present + i) == Splat(uint8_t{1})).raw);
      set.words[i / 64] |= bits << i % 64;
    }
    for (; i < elements.count; ++i)
      set.words[i / 64] |= uint64_t{present == nullptr || present[i] != 0} << i % 64;
    return set;
  }

  size_t CountShared(const RowSet& other) const {
    int count = 0;
    for (size_t i = 0; i < kWords; ++i) count += std::popcount(words[i] & other.words[i]);
    return static_cast<size_t>(count);
  }

  // Lists those of its rows that `other` has, or else those that it lacks.
  std::span<const uint16_t> List(const RowSet& other, bool lacks, uint16_t* rows) const {
    size_t count = 0;
    for (size_t i = 0; i < kWords; ++i) {
      uint64_t word = words[i] & (lacks ? ~other.words[i] : other.words[i]);
      for (; word != 0; word &= word - 1)
        rows[count++] = static_cast<uint16_t>(64 * i + static_cast<size_t>(std::countr_zero(word)));
    }
    return {rows, count};
  }
};

// Of one column over the rows of a pair so far, as MergeMoments wants them.
struct Moments {
  double count = 0;
  Wide total = {};  // The mean.
  Wide spread = {};
};

// What a piece adds to a pair on account of one of its columns.
struct Step {
  double count;
  double sum;  // Of the deviations.
  Wide unit;
  Wide distance;  // From the mean of the earlier rows to that of the piece's.
  double weight;  // Of the product of two distances.
};

// Adds a × b × factor, with one check of the range. The factor is within 2^±200, or else too small
// to matter.
[[gnu::noinline, gnu::flatten]] void AddProduct(Wide& total, const Wide& a, const Wide& b,
                                                double factor) {
  total = total + Wide::Of(a.high() * b.high() * factor, 0, a.exponent() + b.exponent());
}

// Merges into `moments` the rows that `sums` are of.
[[gnu::noinline, gnu::flatten]] Step Absorb(Moments& moments, const Deviations& piece,
                                            const DeviationSums& sums) {
  Moments more = {sums.count, piece.center};
  AddProduct(more.total, piece.unit, Wide(1), sums.sum / sums.count);
  AddProduct(more.spread, piece.unit, piece.unit, sums.Spread());
  const Step step = {sums.count, sums.sum, piece.unit, more.total - moments.total,
                     moments.count * sums.count / (moments.count + sums.count)};
  const bool is_larger = moments.count >= more.count;
  moments = MergeMoments(is_larger ? moments : more, is_larger ? more : moments);
  return step;
}

// `product` is that of the two columns' deviations.
void AddToPair(Wide& total, double product, const Step& x, const Step& y) {
  AddProduct(total, x.unit, y.unit, product - x.sum * y.sum / x.count);
  AddProduct(total, x.distance, y.distance, x.weight);
}

[[gnu::flatten]] double ResultOf(const CovarianceJob& job, const Wide& total, const Moments& x,
                                 const Moments& y) {
  if (!job.is_correlation)
    return (total / Wide(std::max(x.count - job.correction, 0.0))).ToDouble();
  // The root comes last, as the spreads may lie beyond the range of float64.
  const Wide spreads = x.spread * y.spread;
  const double square = (total * total / spreads).ToDouble();
  if (IsZero(spreads)) return std::nan("");
  return std::copysign(square > 1 ? 1 : std::sqrt(square), total.high());
}

// The piece in hand of one column.
struct Column {
  Elements elements;
  Deviations deviations;
  // For a job with no gaps.
  Step step;
  // For one with gaps: the rows that it has, and a list of those or of the others, if they are
  // fewer.
  RowSet present;
  std::span<const uint16_t> listed;
  bool lists_gaps;
};

// The sums of x's deviations over the `count` rows that it shares with y. There are none if too few
// of their digits would be left in the spread.
std::optional<DeviationSums> SharedSums(const Column& x, const Column& y, size_t count) {
  const DeviationSums& whole = x.deviations.sums;
  const auto shared = static_cast<double>(count);
  if (whole.count == shared || whole.squares == 0) return {{shared, whole.sum, whole.squares}};
  const DeviationSums listed = x.deviations.SumsOver(y.listed);
  const DeviationSums sums =
      y.lists_gaps ? DeviationSums{shared, whole.sum - listed.sum, whole.squares - listed.squares}
                   : DeviationSums{shared, listed.sum, listed.squares};
  // Products of deviations that are this small may have underflowed.
  const double least = x.deviations.type == DType::kFloat32 ? 0x1p-80 : 0x1p-160;
  if (sums.Spread() >= std::max((y.lists_gaps ? whole : listed).squares / 4, least)) return sums;
  return std::nullopt;
}

// The deviations of some rows of a column from their own mean.
Deviations DeviationsOver(const Column& column, std::span<const uint16_t> rows, void* room) {
  alignas(16) std::byte chosen[kMostRows * sizeof(double)];
  const auto choose = [&](size_t size) LANEFOLD_INLINE_LAMBDA {
    const auto* const from = static_cast<const std::byte*>(column.elements.values);
    for (size_t i = 0; i < rows.size(); ++i)
      std::memcpy(chosen + i * size, from + rows[i] * size, size);
  };
  const size_t size = SizeOf(column.elements.dtype);
  size == 8 ? choose(8) : size == 4 ? choose(4) : size == 2 ? choose(2) : choose(1);
  return Deviations::Of({column.elements.dtype, rows.size(), chosen, nullptr}, rows.size(),
                        column.deviations.type, room);
}

// Adds a piece to the sums of a pair that may have gaps.
void AddSharedRows(const Column& x, const Column& y, double product, Moments* moments,
                   Wide& total) {
  const size_t count = x.present.CountShared(y.present);
  if (count == 0 || std::isnan(total.high())) return;
  const auto add = [&](const Deviations& u, DeviationSums u_sums, const Deviations& v,
                       DeviationSums v_sums) {
    AddToPair(total, product, Absorb(moments[0], u, u_sums), Absorb(moments[1], v, v_sums));
  };
  const auto x_sums = SharedSums(x, y, count);
  const auto y_sums = SharedSums(y, x, count);
  if (x_sums && y_sums) return add(x.deviations, *x_sums, y.deviations, *y_sums);

  uint16_t list[kMostRows];
  alignas(16) std::byte room[2][kMostRows * sizeof(double)];
  const std::span<const uint16_t> rows = x.present.List(y.present, false, list);
  const Deviations u = DeviationsOver(x, rows, room[0]);
  const Deviations v = DeviationsOver(y, rows, room[1]);
  product = 0;
  AddDots({u.type, u.values, 1, count, 0}, v.values, &product);
  add(u, u.sums, v, v.sums);
}

// The columns of one input, a tile at a time.
class Table : public VectorReader {
 public:
  Table(const Input& input, size_t most, size_t depth, DType type, bool has_gaps)
      : VectorReader(input, most, depth),
        type_(type),
        has_gaps_(has_gaps),
        stride_(RoundUp(depth, Deviations::kPadding)) {}

  std::string ReserveAll() {
    return FirstProblem({Reserve(), columns_.Reserve(most() * sizeof(Column)),
                         values_.Reserve(most() * stride_ * SizeOf(type_)),
                         lists_.Reserve(has_gaps_ ? most() * stride_ * sizeof(uint16_t) : 0)});
  }

  Column& operator[](size_t i) const { return columns_.data<Column>()[i]; }

  // Reads the piece from row `start` on, and returns its deviations.
  Vectors Load(uint64_t start, ThreadPool* pool) {
    const Elements all = Read(start);
    const size_t rows = all.count / count();
    ParallelFor(pool, count(), uint64_t{4} * all.count * SizeOf(type_), [&](size_t i) {
      Column& column = (*this)[i];
      column.elements = Slice(all, i * rows, rows);
      if (has_gaps_) column.present = RowSet::PresentIn(column.elements);
      column.deviations = Deviations::Of(
          column.elements, has_gaps_ ? column.present.CountShared(column.present) : rows, type_,
          values_.data() + i * stride_ * SizeOf(type_));
    });
    return {type_, values_.data(), count(), rows, stride_};
  }

  void AbsorbInto(Moments* moments) const {
    for (size_t i = 0; i < count(); ++i) {
      Column& column = (*this)[i];
      column.step = Absorb(moments[i], column.deviations, column.deviations.sums);
    }
  }

  void AddPresentRows(RowSet& rows) const {
    for (size_t i = 0; i < count(); ++i) {
      for (size_t w = 0; w < RowSet::kWords; ++w) rows.words[w] |= (*this)[i].present.words[w];
    }
  }

  // Only `rows` matter, as no column has any other.
  void ListRows(const RowSet& rows) const {
    const auto all = static_cast<double>(rows.CountShared(rows));
    for (size_t i = 0; i < count(); ++i) {
      Column& column = (*this)[i];
      column.lists_gaps = 2 * column.deviations.sums.count >= all;
      column.listed =
          rows.List(column.present, column.lists_gaps, lists_.data<uint16_t>() + i * stride_);
    }
  }

 private:
  DType type_;
  bool has_gaps_;
  size_t stride_;
  Buffer columns_, values_, lists_;
};

// A tile of the result. If `a` and `b` are one object, only the pairs up to the diagonal are kept.
struct Tile {
  Table& a;
  Table& b;
  bool has_gaps;
  double* products;
  Wide* totals;      // For each pair, the sum of products of distances from its two means.
  Moments* moments;  // Two for each pair if there are gaps, and else one for each column.

  size_t PairsInRow(size_t i) const { return &a == &b ? i + 1 : b.count(); }
  Moments* MomentsOfB() const { return &a == &b ? moments : moments + a.count(); }

  void Clear() const {
    const size_t pairs = a.count() * b.count();
    std::fill_n(totals, pairs, Wide());
    std::fill_n(moments, has_gaps ? 2 * pairs : a.count() + b.count(), Moments());
  }

  void AddPiece(uint64_t start, ProductMethod method, ThreadPool* pool) const {
    const size_t pairs = a.count() * b.count();
    const Vectors x = a.Load(start, pool);
    const Vectors y = &a == &b ? x : b.Load(start, pool);
    std::fill_n(products, pairs, 0);
    AddProducts(method, x, &a == &b ? x : y, products, pool);
    if (has_gaps) {
      RowSet rows = {};
      a.AddPresentRows(rows);
      b.AddPresentRows(rows);
      a.ListRows(rows);
      if (&a != &b) b.ListRows(rows);
    } else {
      a.AbsorbInto(moments);
      if (&a != &b) b.AbsorbInto(MomentsOfB());
    }
    ParallelFor(pool, a.count(), uint64_t{pairs} * (has_gaps ? 4096 : 256), [&](size_t i) {
      for (size_t j = 0, pair = i * b.count(); j < PairsInRow(i); ++j, ++pair) {
        if (has_gaps) {
          AddSharedRows(a[i], b[j], products[pair], moments + 2 * pair, totals[pair]);
        } else {
          AddToPair(totals[pair], products[pair], a[i].step, b[j].step);
        }
      }
    });
  }

  // Writes the results, and their transpose. On the diagonal, the two share one array.
  void Finish(const CovarianceJob& job, double* results, double* transpose) const {
    for (size_t i = 0; i < a.count(); ++i) {
      for (size_t j = 0, pair = i * b.count(); j < PairsInRow(i); ++j, ++pair) {
        const Moments& x = has_gaps ? moments[2 * pair] : moments[i];
        const Moments& y = has_gaps ? moments[2 * pair + 1] : MomentsOfB()[j];
        const bool is_variance = &a == &b && i == j;
        results[pair] = transpose[j * a.count() + i] =
            ResultOf(job, is_variance ? x.spread : totals[pair], x, y);
      }
    }
  }
};

}  // namespace

std::string RunCovariance(const CovarianceJob& job, const Input& a, const Input* b,
                          const Output& output, ThreadPool* pool) {
  const Input& other = b == nullptr ? a : *b;
  const DType type = output.dtype;
  const uint64_t rows = a.values.shape.back();
  const uint64_t height = Table::CountVectors(a);
  const uint64_t width = Table::CountVectors(other);
  const bool has_gaps = !a.masks.empty() || !other.masks.empty();
  const auto most = static_cast<size_t>(std::min<uint64_t>(std::max(height, width), kMostColumns));
  // Merging a piece costs as much as a few hundred products for each pair.
  const size_t room = kMostRows * 256 / SizeOf(type) / most;
  const auto depth = static_cast<size_t>(std::min<uint64_t>(rows, std::min(room, kMostRows)));
  Table left(a, most, depth, type, has_gaps);
  Table right(other, most, depth, type, has_gaps);
  const size_t pairs = left.most() * right.most();
  const size_t moments = 2 * (has_gaps ? pairs : most);
  Buffer sums;
  std::string problem = FirstProblem(
      {left.ReserveAll(), b == nullptr && left.tiles() == 1 ? "" : right.ReserveAll(),
       sums.Reserve(pairs * (2 * sizeof(double) + sizeof(Wide)) + moments * sizeof(Moments))});
  if (!problem.empty()) return problem;

  const ProductMethod method = MethodFor(type, height, width, b == nullptr);
  auto* const results = sums.data<double>();
  auto* const totals = reinterpret_cast<Wide*>(results + 2 * pairs);
  for (uint64_t i = 0; i < left.tiles(); ++i) {
    left.Open(i);
    for (uint64_t j = 0; j < (b == nullptr ? i + 1 : right.tiles()); ++j) {
      right.Open(j);
      const bool is_diagonal = b == nullptr && i == j;
      const Tile tile = {left,     is_diagonal ? left : right,
                         has_gaps, results,
                         totals,   reinterpret_cast<Moments*>(totals + pairs)};
      tile.Clear();
      for (uint64_t start = 0; start < rows; start += depth) tile.AddPiece(start, method, pool);
      tile.Finish(job, results, is_diagonal ? results : results + pairs);
      WriteTile(output, width, left, right, results);
      if (b == nullptr && i != j) WriteTile(output, width, right, left, results + pairs);
    }
  }
  return "";
}

}  // namespace lanefold::core
