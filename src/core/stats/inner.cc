#include "src/core/stats/inner.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/base/magnitudes.h"
#include "src/core/stats/products.h"

namespace lanefold::core {
namespace {

// Longer vectors pass through in parts. Blocks gain from having many vectors in hand, and dots from
// long runs.
constexpr size_t kMostDotDepth = 1 << 13;
constexpr size_t kMostBlockDepth = 1 << 9;
constexpr size_t kMostVectors = 1 << 12;  // Of one operand at a time.
constexpr size_t kMostPairs = 1 << 16;
constexpr size_t kVectorsPerTask = 32;

bool HoldsNonzero(const Vectors& one) {
  if (one.type == DType::kFloat32)
    return HoldsTiny(std::span(static_cast<const float*>(one.data), one.depth), 1);
  return HoldsTiny(std::span(static_cast<const double*>(one.data), one.depth), 1);
}

// The vectors of one input as floats, with what a cosine needs of each.
class Operand : public VectorReader {
 public:
  using VectorReader::VectorReader;

  std::string ReserveAll() {
    return FirstProblem({Reserve(), converted_.Reserve(uint64_t{most()} * depth() * sizeof(double)),
                         numbers_.Reserve(3 * most() * sizeof(double))});
  }

  // Scaled vectors are float64.
  Vectors Load(DType type, uint64_t start, bool is_scaled) {
    if (loaded_.data == nullptr || start != loaded_start_ || first() != loaded_first_ ||
        type != loaded_.type) {
      const Elements elements = Read(start);
      const size_t depth = elements.count / count();
      loaded_ = {type, elements.As(type, converted_.data(), std::nan("")), count(), depth, depth};
      loaded_start_ = start;
      loaded_first_ = first();
    }
    Vectors vectors = loaded_;
    if (!is_scaled) return vectors;
    auto* scaled = converted_.data<double>();
    for (size_t i = 0; i < count() * vectors.depth; ++i)
      scaled[i] = static_cast<const double*>(vectors.data)[i] * scales()[i / vectors.depth];
    vectors.data = scaled;
    loaded_.data = nullptr;
    return vectors;
  }

  void ClearSquares() const { std::fill_n(squares(), count(), 0); }

  // A sum stays zero only for a vector of zeros, and not because its squares underflow.
  void AddSquares(const Vectors& vectors, ThreadPool* pool) const {
    const uint64_t cost = uint64_t{vectors.count} * vectors.depth * SizeOf(vectors.type);
    ParallelFor(pool, DivideRoundingUp(count(), kVectorsPerTask), cost, [&](size_t task) {
      const size_t first = task * kVectorsPerTask;
      const size_t size = std::min(kVectorsPerTask, count() - first);
      AddDots(vectors.Part(first, size), nullptr, squares() + first);
      for (size_t i = first; i < first + size; ++i) {
        if (squares()[i] == 0 && HoldsNonzero(vectors.Part(i, 1)))
          squares()[i] = std::numeric_limits<double>::min();
      }
    });
  }

  // Finds the lengths, with NaN for each whose square is not between `least` and its inverse.
  // Returns whether there is any such. A vector of zeros, or one that holds NaN, is in no doubt.
  bool FindLengths(double least) const {
    bool has_doubt = false;
    for (size_t i = 0; i < count(); ++i) {
      const double square = squares()[i];
      const bool is_doubtful = (square > 0 && square < least) || square > 1 / least;
      has_doubt = has_doubt || is_doubtful;
      lengths()[i] = is_doubtful ? std::nan("") : std::sqrt(square);
    }
    return has_doubt;
  }
  double* lengths() const { return squares() + most(); }

  // Chooses for each vector a power of two that brings the sum of its squares within range.
  void ChooseScales() const {
    for (size_t i = 0; i < count(); ++i)
      scales()[i] = squares()[i] > 0x1p900 ? 0x1p-600 : squares()[i] < 0x1p-900 ? 0x1p600 : 1;
  }

 private:
  double* squares() const { return numbers_.data<double>(); }
  double* scales() const { return squares() + 2 * most(); }

  Buffer converted_, numbers_;
  Vectors loaded_ = {};
  uint64_t loaded_start_ = 0;
  uint64_t loaded_first_ = 0;
};

struct Tiles {
  bool is_cosine;
  ProductMethod method;
  uint64_t length;
  Operand& a;
  Operand& b;
  ThreadPool* pool;

  // Writes [a.count(), b.count()], with a result that is not finite wherever overflow or underflow
  // puts it in doubt. Returns whether there is any.
  bool Score(DType type, double* scores, bool is_scaled = false) const {
    const size_t pairs = a.count() * b.count();
    std::fill_n(scores, pairs, 0);
    a.ClearSquares();
    b.ClearSquares();
    for (uint64_t start = 0; start < length; start += a.depth()) {
      const Vectors x = a.Load(type, start, is_scaled);
      const Vectors y = b.Load(type, start, is_scaled);
      AddProducts(method, x, y, scores, pool);
      if (!is_cosine) continue;
      a.AddSquares(x, pool);
      b.AddSquares(y, pool);
    }
    if (!is_cosine) return HoldsNonFinite(std::span<const double>(scores, pairs));

    const double least = is_scaled ? 0 : type == DType::kFloat32 ? 0x1p-80 : 0x1p-900;
    const bool doubts_a = a.FindLengths(least);
    const bool doubts_b = b.FindLengths(least);
    for (const double own : std::span(a.lengths(), a.count())) {
      for (const double other : std::span(b.lengths(), b.count())) {
        const double lengths = own * other;
        const double cosine = lengths == 0 ? 0 : *scores / lengths;
        *scores++ = std::abs(cosine) > 1 ? std::copysign(1.0, cosine) : cosine;
      }
    }
    return doubts_a || doubts_b;
  }

  // Redoes the results that are in doubt: in float64, and then if need be with each vector scaled.
  void ScoreSafely(DType type, double* scores, double* second) const {
    const auto redo = [&](bool is_scaled) {
      const bool has_doubt = Score(DType::kFloat64, second, is_scaled);
      for (size_t i = 0; i < a.count() * b.count(); ++i) {
        if (!std::isfinite(scores[i])) scores[i] = second[i];
      }
      return has_doubt;
    };
    if (!Score(type, scores) || (type == DType::kFloat32 && !redo(false)) || !is_cosine) return;
    a.ChooseScales();
    b.ChooseScales();
    redo(true);
  }
};

}  // namespace

std::string RunInner(bool is_cosine, const Input& a, const Input& b, const Output& output,
                     ThreadPool* pool) {
  const uint64_t length = a.values.shape.back();
  const uint64_t columns = Operand::CountVectors(b);
  const ProductMethod method = MethodFor(output.dtype, Operand::CountVectors(a), columns, false);
  const bool in_blocks = method == ProductMethod::kBlocks;
  const auto depth =
      static_cast<size_t>(std::min<uint64_t>(length, in_blocks ? kMostBlockDepth : kMostDotDepth));
  const size_t most = std::min(kPieceBytes / SizeOf(output.dtype) / depth, kMostVectors);
  // A panel is packed for each tile, so the other operand must keep enough rows to repay that.
  Operand right(b, in_blocks ? std::min(most, kMostPairs / 64) : most, depth);
  Operand left(a, std::min(most, kMostPairs / right.most()), depth);
  const size_t pairs = left.most() * right.most();
  Buffer scores;
  std::string problem = FirstProblem(
      {left.ReserveAll(), right.ReserveAll(), scores.Reserve(2 * pairs * sizeof(double))});
  if (!problem.empty()) return problem;

  const Tiles tiles = {is_cosine, method, length, left, right, pool};
  auto* const found = scores.data<double>();
  for (uint64_t i = 0; i < left.tiles(); ++i) {
    left.Open(i);
    for (uint64_t j = 0; j < right.tiles(); ++j) {
      right.Open(j);
      tiles.ScoreSafely(output.dtype, found, found + pairs);
      WriteTile(output, columns, left, right, found);
    }
  }
  return "";
}

}  // namespace lanefold::core
