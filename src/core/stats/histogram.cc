// A value's *slot* is the number of thresholds that it reaches: 0 below the bins, and one more than
// there are bins above them. Arithmetic guesses the slot, but the edges alone decide it.
#include "src/core/stats/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "src/core/reducers/whole.h"
#include "src/core/result_type.h"
#include "src/kernels/sort/ordered.h"

namespace lanefold::core {
namespace {

constexpr size_t kBlock = 64;
// Neighbours count in different tables, so that a run of equal values does not wait on itself.
constexpr size_t kTables = 4;
constexpr size_t kMostBinsForFloat32 = 1 << 12;

// The next float in the direction of `step`, which is 1 or -1. Beyond an infinity lies NaN.
template <class K, class T>
T Neighbour(T x, K step) {
  if (x == 0) return static_cast<T>(step) * std::numeric_limits<T>::denorm_min();
  return std::bit_cast<T>(static_cast<K>(std::bit_cast<K>(x) + (x > 0 ? step : -step)));
}

template <class K>
class Slots {
 public:
  using T = order::FloatOf<K>;

  // `thresholds` has room for bins + 2.
  Slots(const double* edges, size_t bins, T* thresholds) : thresholds_(thresholds), bins_(bins) {
    for (size_t i = 0; i <= bins; ++i) {
      const auto near = static_cast<T>(edges[i]);
      const bool is_inside = i < bins ? near >= edges[i] : near > edges[i];
      thresholds[i] = is_inside ? near : Neighbour(near, K{1});
    }
    thresholds[bins + 1] = std::numeric_limits<T>::quiet_NaN();

    // Adding a power of two leaves the slot, and a fraction, in the low bits of a float.
    const auto whole_bits = static_cast<uint32_t>(std::bit_width(bins + 2));
    fraction_bits_ = std::numeric_limits<T>::digits - 1 - whole_bits;
    const auto magic = static_cast<double>(uint64_t{1} << whole_bits);
    const double scale = static_cast<double>(bins) / (edges[bins] - edges[0]);
    origin_ = static_cast<T>(edges[0]);
    scale_ = static_cast<T>(scale);
    offset_ = static_cast<T>(magic + 1 + (origin_ - edges[0]) * scale);
    least_ = static_cast<T>(magic + 0.5);
    most_ = static_cast<T>(magic + 1.5 + static_cast<double>(bins));
    magic_bits_ = std::bit_cast<K>(static_cast<T>(magic));

    // Guesses never fall as values rise, so if they hold on both sides of each edge, they all do.
    can_guess_ = scale_ > 0 && scale_ < std::numeric_limits<T>::infinity();
    for (size_t i = 0; i <= bins && can_guess_; ++i) {
      const auto at = GuessOne(thresholds[i]);
      const auto before = GuessOne(Neighbour(thresholds[i], K{-1}));
      can_guess_ = at.high > static_cast<K>(i) && before.low <= static_cast<K>(i);
    }
  }

  // For kBlock values. NaN gets slot 0.
  void Find(const T* values, K* slots) const {
    if (!can_guess_) return Search(values, slots);
    const Slots own = *this;
    Vec<K> doubt = Splat(K{0});
#pragma GCC unroll 4
    for (size_t i = 0; i < kBlock; i += Vec<K>::kLanes) {
      const auto [low, high] = own.Guess(Load(values + i));
      doubt = doubt | (low ^ high);
      Store(slots + i, low >> own.fraction_bits_);
    }
    if (!AnyBitSet(doubt >> fraction_bits_)) return;
#pragma GCC unroll 4
    for (size_t i = 0; i < kBlock; ++i) slots[i] += values[i] >= own.thresholds_[slots[i]] ? 1 : 0;
  }

 private:
  // Bounds on the slot, with their fractions. They are less than 1 apart.
  LANEFOLD_INLINE order::Pair<Vec<K>> Guess(Vec<T> x) const {
    constexpr K kMargin = 4;
    const Vec<T> place = (x - Splat(origin_)) * Splat(scale_) + Splat(offset_);
    const auto bits = BitCast<Vec<K>>(Min(Splat(most_), Max(Splat(least_), place)));
    return {bits - Splat(magic_bits_ + kMargin), bits - Splat(magic_bits_ - kMargin)};
  }

  order::Pair<K> GuessOne(T x) const {
    const auto [low, high] = Guess(Splat(x));
    const auto first = [](K a, K) { return a; };
    return {order::FoldLanes(low, first) >> fraction_bits_,
            order::FoldLanes(high, first) >> fraction_bits_};
  }

  // Bisects for all the values in step, so that none waits for its own last comparison.
  void Search(const T* values, K* slots) const {
    std::fill_n(slots, kBlock, 0);
    for (size_t left = bins_ + 2; left > 1; left -= left / 2) {
      const auto half = static_cast<K>(left / 2);
      const T* probes = thresholds_ + half - 1;
      for (size_t i = 0; i < kBlock; ++i) slots[i] += half & -K{values[i] >= probes[slots[i]]};
    }
  }

  const T* thresholds_;
  size_t bins_;
  uint32_t fraction_bits_;
  T origin_, scale_, offset_, least_, most_;
  K magic_bits_;
  bool can_guess_;
};

// `tallies` is [slots, kTables], of counts, or of float64 sums if there are weights.
template <class K, class T>
[[gnu::noinline]] void Tally(const Slots<K>& finder, const T* values, const double* weights,
                             size_t count, void* tallies) {
  K slots[kBlock];
  auto* counts = static_cast<uint64_t*>(tallies);
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t some = std::min(kBlock, count - first);
    if (some == kBlock) {
      finder.Find(values + first, slots);
    } else {
      T last[kBlock];
      for (size_t i = 0; i < kBlock; ++i)
        last[i] = i < some ? values[first + i] : static_cast<T>(NAN);
      finder.Find(last, slots);
    }
    if (weights == nullptr) {
      LANEFOLD_UNROLL
      for (size_t i = 0; i < kBlock; ++i) ++(counts + i % kTables)[slots[i] * kTables];
    } else {
      for (size_t i = 0; i < some; ++i) {
        static_cast<double*>(tallies)[slots[i] * kTables + i % kTables] += weights[first + i];
      }
    }
  }
}

// Turns the nearest doubles to 64-bit integers into doubles that fall in the same bins as they do.
// Rounding down keeps every comparison with an edge, except that the last edge belongs to its bin.
void RoundDown(const Elements& elements, double last_edge, double* values) {
  const auto* words = static_cast<const uint64_t*>(elements.values);
  for (size_t i = 0; i < elements.count; ++i) {
    if (!(std::abs(values[i]) >= 0x1p53)) continue;
    const double excess = Distance(words[i], elements.dtype, values[i]);
    if (excess < 0) values[i] = Neighbour(values[i], int64_t{-1});
    if (excess != 0 && values[i] == last_edge) values[i] = std::nan("");
  }
}

template <class K>
std::string Run(const Input& input, const View* weight_view, const View& edge_view,
                const Output& output) {
  using T = order::FloatOf<K>;
  const auto bins = static_cast<size_t>(edge_view.shape[0] - 1);
  const uint64_t elements = CountAcross(input.values.shape, {});
  const auto size =
      static_cast<size_t>(std::min<uint64_t>(elements, kPieceBytes / 2 / sizeof(double)));
  const Input weight_input = {weight_view != nullptr ? *weight_view : View{}};
  const size_t weighed = weight_view != nullptr ? size : 0;
  const size_t cells = (bins + 2) * kTables;
  InputReader reader(input);
  InputReader weight_reader(weight_input);
  Buffer edges, thresholds, tallies, values, weights;
  std::string problem = FirstProblem(
      {reader.Reserve(size), weight_reader.Reserve(weighed), values.Reserve(size * sizeof(T)),
       weights.Reserve(weighed * sizeof(double)), edges.Reserve((bins + 1) * sizeof(double)),
       thresholds.Reserve((bins + 2) * sizeof(T)), tallies.Reserve(uint64_t{cells} * 8)});
  if (problem.empty()) problem = CopyInput({edge_view}, {DType::kFloat64, edges.data()});
  if (!problem.empty()) return problem;
  std::memset(tallies.data(), 0, cells * 8);

  if (elements > 0) {
    const Slots<K> slots(edges.data<double>(), bins, thresholds.data<T>());
    const Tiling tiling(input.values.shape, {}, size, 1);
    for (uint64_t tile = 0; tile < tiling.tiles(); ++tile) {
      const Piece piece = tiling.At(tile, 0);
      const Elements given = reader.Read(piece);
      const void* x = given.As(kDTypeOf<T>, values.data(), std::nan(""));
      if (IsInt64(given.dtype)) RoundDown(given, edges.data<double>()[bins], values.data<double>());
      const void* w =
          weighed > 0 ? weight_reader.Read(piece).As(DType::kFloat64, weights.data(), 0) : nullptr;
      Tally(slots, static_cast<const T*>(x), static_cast<const double*>(w), Count(piece.shape),
            tallies.data());
    }
  }
  double* totals = edges.data<double>();
  std::fill_n(totals, bins, 0);
  for (size_t cell = kTables; cell < cells - kTables; ++cell) {
    totals[cell / kTables - 1] += weighed > 0 ? tallies.data<double>()[cell]
                                              : static_cast<double>(tallies.data<uint64_t>()[cell]);
  }
  output.Write(0, bins, DType::kFloat64, totals);
  return "";
}

}  // namespace

std::string RunHistogram(const Input& input, const View* weights, const View& edges,
                         const Output& counts) {
  const bool is_narrow = FloatThatHolds(input.values.dtype) == DType::kFloat32 &&
                         edges.shape[0] <= kMostBinsForFloat32 + 1;
  return (is_narrow ? Run<int32_t> : Run<int64_t>)(input, weights, edges, counts);
}

}  // namespace lanefold::core
