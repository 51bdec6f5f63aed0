// Products are added in the result's type for a short run, and the runs in float64. The order
// depends on the vectors' length alone, so equal vectors score alike wherever they lie.
#include "src/core/stats/inner.h"

#include <algorithm>
#include <cmath>

#include "src/base/f64x4.h"

namespace lanefold::core {
namespace {

constexpr size_t kMostDepth = 1 << 13;    // Longer vectors pass through in parts.
constexpr size_t kMostVectors = 1 << 12;  // Of one operand at a time.
constexpr size_t kMostPairs = 1 << 16;
constexpr size_t kRun = 512;
constexpr size_t kRowsAtOnce = 4;
constexpr size_t kRowsPerTask = 32;

F64x2 Widened(F64x2 v) { return v; }
F64x2 Widened(F32x4 v) { return ToDouble(v).low + ToDouble(v).high; }

// Adds to totals[r * step] the product of row r with `other`, or if kSquares with itself.
template <bool kSquares, class T>
[[gnu::noinline]] void AddProducts(const T* rows, size_t count, size_t depth, const T* other,
                                   double* totals, size_t step) {
  constexpr size_t kLanes = Vec<T>::kLanes;
  for (size_t first = 0; first < count; first += kRowsAtOnce) {
    const T* row[kRowsAtOnce];
    F64x2 wide[kRowsAtOnce];
    LANEFOLD_UNROLL
    for (size_t r = 0; r < kRowsAtOnce; ++r) {
      row[r] = rows + std::min(first + r, count - 1) * depth;
      wide[r] = Splat(0.0);
    }
    size_t i = 0;
    while (i + 2 * kLanes <= depth) {
      Vec<T> sums[kRowsAtOnce][2] = {};
      for (const size_t end = std::min(depth, i + kRun); i + 2 * kLanes <= end; i += 2 * kLanes) {
        LANEFOLD_UNROLL
        for (size_t j = 0; j < 2 * kRowsAtOnce; ++j) {
          const size_t at = i + j % 2 * kLanes;
          const Vec<T> x = Load(row[j / 2] + at);
          sums[j / 2][j % 2] = sums[j / 2][j % 2] + x * (kSquares ? x : Load(other + at));
        }
      }
      LANEFOLD_UNROLL
      for (size_t r = 0; r < kRowsAtOnce; ++r) wide[r] = wide[r] + Widened(sums[r][0] + sums[r][1]);
    }
    LANEFOLD_UNROLL
    for (size_t r = 0; r < kRowsAtOnce; ++r) {
      if (first + r == count) break;
      double total =
          wasm_f64x2_extract_lane(wide[r].raw, 0) + wasm_f64x2_extract_lane(wide[r].raw, 1);
#pragma GCC unroll 1
      for (size_t j = i; j < depth; ++j)
        total += double{row[r][j]} * (kSquares ? row[r] : other)[j];
      totals[(first + r) * step] += total;
    }
  }
}

// The vectors of one input, a tile at a time.
class Operand {
 public:
  Operand(const Input& input, size_t most, size_t depth)
      : reader_(input), tiling_(Leading(input), {}, most, 1), depth_(depth) {}

  static Extents Leading(const Input& input) {
    return {input.values.shape.begin(), input.values.shape.end() - 1};
  }

  std::string Reserve() {
    const uint64_t size = uint64_t{most()} * depth_;
    return FirstProblem({reader_.Reserve(size), converted_.Reserve(size * sizeof(double)),
                         numbers_.Reserve(2 * most() * sizeof(double))});
  }
  size_t most() const { return Count(tiling_.At(0, 0).shape); }
  uint64_t tiles() const { return tiling_.tiles(); }

  void Open(uint64_t tile) {
    tile_ = tiling_.At(tile, 0);
    count = Count(tile_.shape);
    first = tile_.first;
    squares = numbers_.data<double>();
    loaded_ = nullptr;
  }

  // Elements [start, start + depth) of each vector of the tile.
  template <class T>
  const T* Read(uint64_t start, size_t depth) {
    if (loaded_ == nullptr || loaded_start_ != start || loaded_type_ != kDTypeOf<T>) {
      Piece piece = tile_;
      piece.shape.push_back(depth);
      piece.start.push_back(start);
      loaded_ = reader_.Read(piece).As(kDTypeOf<T>, converted_.data(), std::nan(""));
      loaded_start_ = start;
      loaded_type_ = kDTypeOf<T>;
    }
    return static_cast<const T*>(loaded_);
  }

  // Chooses for each vector a power of two that brings the sum of its squares within range.
  void ChooseScales() {
    for (size_t i = 0; i < count; ++i) {
      squares[count + i] = squares[i] > 0x1p900 ? 0x1p-600 : squares[i] < 0x1p-900 ? 0x1p600 : 1;
    }
  }
  const double* ReadScaled(uint64_t start, size_t depth) {
    const auto* values = Read<double>(start, depth);
    auto* scaled = converted_.data<double>();
    for (size_t i = 0; i < count * depth; ++i) scaled[i] = values[i] * squares[count + i / depth];
    loaded_ = nullptr;
    return scaled;
  }

  size_t count = 0;
  uint64_t first = 0;
  double* squares = nullptr;  // The sum of squares of each vector, and then the scale of each.

 private:
  InputReader reader_;
  Tiling tiling_;
  size_t depth_;
  Piece tile_;
  Buffer converted_, numbers_;
  const void* loaded_ = nullptr;
  uint64_t loaded_start_ = 0;
  DType loaded_type_ = DType::kFloat32;
};

double Root(double x) { return wasm_f64x2_extract_lane(Sqrt(Splat(x)).raw, 0); }

struct Tiles {
  bool is_cosine;
  uint64_t length;
  Operand& a;
  Operand& b;
  ThreadPool* pool;

  // Writes [a.count, b.count], with NaN for each result that overflow or underflow puts in doubt.
  // Returns whether there is any. With `scales` there is no doubt.
  template <class T>
  bool Score(double* scores, bool scales = false) const {
    std::fill_n(scores, a.count * b.count, 0);
    std::fill_n(a.squares, a.count, 0);
    std::fill_n(b.squares, b.count, 0);
    for (uint64_t start = 0; start < length; start += kMostDepth) {
      const auto depth = static_cast<size_t>(std::min<uint64_t>(kMostDepth, length - start));
      const auto read = [&](Operand& operand) {
        if constexpr (sizeof(T) == 8) {
          if (scales) return operand.ReadScaled(start, depth);
        }
        return operand.Read<T>(start, depth);
      };
      Add(read(a), read(b), depth, scores);
    }
    if (!is_cosine)
      return !std::all_of(scores, scores + a.count * b.count,
                          [](double x) { return std::isfinite(x); });

    constexpr double kLeast = sizeof(T) == 4 ? 0x1p-80 : 0x1p-900;
    bool has_doubt = false;
    const auto length_of = [&](double squares) {
      const bool is_safe = scales || (squares >= kLeast && squares <= 1 / kLeast);
      has_doubt = has_doubt || !is_safe;
      return is_safe ? Root(squares) : std::nan("");
    };
    for (size_t i = 0; i < a.count; ++i) {
      const double own = length_of(a.squares[i]);
      for (size_t j = 0; j < b.count; ++j, ++scores) {
        const double lengths = own * length_of(b.squares[j]);
        *scores = lengths == 0 ? 0 : std::clamp(*scores / lengths, -1.0, 1.0);
      }
    }
    return has_doubt;
  }

  // The operand with more vectors gives the rows.
  template <class T>
  void Add(const T* x, const T* y, size_t depth, double* scores) const {
    const bool by_a = a.count > b.count;
    const Operand& many = by_a ? a : b;
    const Operand& few = by_a ? b : a;
    const size_t row_step = by_a ? b.count : 1;
    const size_t other_step = by_a ? 1 : b.count;
    if (!by_a) std::swap(x, y);
    if (is_cosine) AddProducts<true>(y, few.count, depth, y, few.squares, 1);
    const uint64_t cost = uint64_t{many.count} * few.count * depth * sizeof(T) / 2;
    ParallelFor(pool, DivideRoundingUp(many.count, kRowsPerTask), cost, [&](size_t task) {
      const size_t first = task * kRowsPerTask;
      const size_t count = std::min(kRowsPerTask, many.count - first);
      const T* rows = x + first * depth;
      if (is_cosine) AddProducts<true>(rows, count, depth, rows, many.squares + first, 1);
      for (size_t i = 0; i < few.count; ++i) {
        AddProducts<false>(rows, count, depth, y + i * depth,
                           scores + first * row_step + i * other_step, row_step);
      }
    });
  }

  // Redoes the results that are in doubt: in float64, and then if need be with each vector scaled.
  void ScoreSafely(DType type, double* scores, double* second) const {
    const auto replace = [&] {
      for (size_t i = 0; i < a.count * b.count; ++i) {
        if (!std::isfinite(scores[i])) scores[i] = second[i];
      }
    };
    bool has_doubt = type == DType::kFloat32 ? Score<float>(scores) : Score<double>(scores);
    if (has_doubt && type == DType::kFloat32) {
      has_doubt = Score<double>(second);
      replace();
    }
    if (!has_doubt || !is_cosine) return;
    a.ChooseScales();
    b.ChooseScales();
    Score<double>(second, true);
    replace();
  }
};

}  // namespace

std::string RunInner(bool is_cosine, const Input& a, const Input& b, const Output& output,
                     ThreadPool* pool) {
  const uint64_t length = a.values.shape.back();
  const uint64_t columns = CountAcross(Operand::Leading(b), {});
  const auto depth = static_cast<size_t>(std::min<uint64_t>(length, kMostDepth));
  const size_t most = std::min(kPieceBytes / SizeOf(output.dtype) / depth, kMostVectors);
  Operand right(b, most, depth);
  Operand left(a, std::min(most, kMostPairs / right.most()), depth);
  const size_t pairs = left.most() * right.most();
  Buffer scores;
  std::string problem =
      FirstProblem({left.Reserve(), right.Reserve(), scores.Reserve(2 * pairs * sizeof(double))});
  if (!problem.empty()) return problem;

  const Tiles tiles = {is_cosine, length, left, right, pool};
  auto* const found = scores.data<double>();
  for (uint64_t i = 0; i < left.tiles(); ++i) {
    left.Open(i);
    for (uint64_t j = 0; j < right.tiles(); ++j) {
      if (i == 0 || right.tiles() > 1) right.Open(j);
      tiles.ScoreSafely(output.dtype, found, found + pairs);
      const size_t run = right.tiles() == 1 ? left.count * right.count : right.count;
      for (size_t row = 0; row * run < left.count * right.count; ++row) {
        output.Write((left.first + row) * columns + right.first, run, DType::kFloat64,
                     found + row * run);
      }
    }
  }
  return "";
}

}  // namespace lanefold::core
