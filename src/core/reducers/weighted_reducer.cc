// Sums, means and spreads in which each element counts as often as its weight says. A portion is
// measured in float64, and any output for which that loses range or digits is measured again in
// wide numbers.
#include <algorithm>
#include <cmath>
#include <optional>

#include "src/base/simd.h"
#include "src/core/buffer.h"
#include "src/core/elements.h"
#include "src/core/reducers/reducer.h"
#include "src/core/reducers/summary.h"
#include "src/core/reducers/whole.h"
#include "src/core/result_type.h"
#include "src/kernels/reduce/lookup.h"
#include "src/kernels/reduce/reduce.h"

namespace lanefold::core {
namespace {

constexpr DType kFloat64 = DType::kFloat64;

// The fields are those of a Summary, but `count` is the total weight, which may exceed a float64.
struct Weighed {
  Wide count = {};
  Wide total = {};
  Wide spread = {};
};

Wide LoadWide(const Elements& elements, size_t i) {
  if (!IsInt64(elements.dtype)) return Wide(LoadElement(elements.dtype, elements.values, i));
  const auto [high, low] = Split(static_cast<const uint64_t*>(elements.values)[i], elements.dtype);
  return Wide(high) + Wide(low);
}

// Calls visit(position in the portion) for each element of an output that is present.
template <class Visit>
void ForEachPresent(const Portion& portion, size_t output, const Visit& visit) {
  const LoopNest<1> kept = LoopsAlong(portion.shape, {~portion.axes.bits});
  const size_t start = Odometer(kept, output).offset();
  const LoopNest<1> reduced = LoopsAlong(portion.shape, portion.axes);
  const uint8_t* present = portion.elements.present;
  Odometer along(reduced);
  for (size_t left = reduced.Steps(); left > 0; --left, along.Advance()) {
    if (present == nullptr || present[start + along.offset()] != 0) visit(start + along.offset());
  }
}

// Tells which outputs of a portion have an extreme value or weight.
class Extremes {
 public:
  explicit Extremes(const Portion& portion) : portion_(portion) {}

  bool AreIn(size_t output) {
    // Zeros and NaN are far more common than extremes, and one quick search clears all outputs.
    if (!has_any_) has_any_ = HasAny(portion_.elements) || HasAny(portion_.weights);
    bool found = false;
    if (*has_any_) {
      ForEachPresent(portion_, output, [&](size_t i) {
        found = found || IsExtreme(portion_.elements, i) || IsExtreme(portion_.weights, i);
      });
    }
    return found;
  }

 private:
  // No product of three magnitudes between these overflows or underflows.
  static constexpr double kLeast = 0x1p-200;
  static constexpr double kGreatest = 0x1p200;

  static bool IsExtreme(const Elements& elements, size_t i) {
    if (elements.dtype != kFloat64) return false;
    const double x = std::abs(static_cast<const double*>(elements.values)[i]);
    return x < kLeast ? x != 0 : x > kGreatest && std::isfinite(x);
  }
  // It counts infinities too, which only costs a closer look.
  static bool HasAny(const Elements& elements) {
    if (elements.dtype != kFloat64) return false;
    const auto* values = static_cast<const double*>(elements.values);
    const F64x2 zero = Pinned(0.0), least = Pinned(kLeast), greatest = Pinned(kGreatest);
    auto found = greatest < least;
    for (size_t i = 0; i + 2 <= elements.count; i += 2) {
      const F64x2 x = Abs(Load(values + i));
      found = found | ((zero < x) & (x < least)) | (greatest < x);
    }
    return AnyBitSet(found) || IsExtreme(elements, elements.count - 1);
  }

  const Portion& portion_;
  std::optional<bool> has_any_;
};

class WeightedReducer final : public Reducer {
 public:
  explicit WeightedReducer(const ReducerSpec& spec)
      : row_(RowOf(spec.op.value_or(ReduceOp::kSum))),
        correction_(spec.parameter),
        is_spread_(row_.merge == MergeRule::kMoments) {}

  std::string Reserve(size_t elements, size_t outputs, size_t slots) override {
    return FirstProblem({scratch_.Reserve(slots, 3 * elements * sizeof(double)),
                         sums_.Reserve(slots, 4 * outputs * sizeof(double)),
                         measured_.Reserve(slots, outputs * sizeof(Weighed)),
                         merged_.Reserve(outputs * sizeof(Weighed))});
  }

  void Measure(size_t slot, const Portion& portion) override;

  void Start(size_t outputs) override {
    outputs_ = outputs;
    is_first_ = true;
    std::fill_n(merged_.data<Weighed>(), outputs, Weighed{});
  }

  void Include(size_t slot, const Portion& /*portion*/) override {
    is_refused_ = is_refused_ || has_negative_weight_[slot];
    auto* const merged = merged_.data<Weighed>();
    const auto* measured = measured_.at<Weighed>(slot);
    for (size_t i = 0; i < outputs_ && !is_refused_; ++i)
      merged[i] = is_first_ ? measured[i] : Merge(merged[i], measured[i]);
    is_first_ = false;
  }

  std::string Finish(const Output& output, uint64_t position) override {
    if (is_refused_) return "the weights of a variance must not be negative";
    constexpr size_t kAtOnce = 512;
    double results[kAtOnce];
    for (size_t done = 0; done < outputs_; done += kAtOnce) {
      const size_t some = std::min(kAtOnce, outputs_ - done);
      for (size_t i = 0; i < some; ++i) results[i] = Result(merged_.data<Weighed>()[done + i]);
      output.Write(position + done, some, kFloat64, results);
    }
    return "";
  }

 private:
  Weighed Merge(const Weighed& a, const Weighed& b) const {
    if (!is_spread_) return {.count = a.count + b.count, .total = a.total + b.total};
    return (a.count - b.count).high() >= 0 ? MergeMoments(a, b) : MergeMoments(b, a);
  }

  double Result(const Weighed& all) const {
    if (!is_spread_) return TakeLastStep(row_.last_step, all.total, all.count);
    const Wide divisor = all.count - Wide(correction_);
    return TakeLastStep(row_.last_step, all.spread / (divisor.high() < 0 ? Wide() : divisor), {});
  }

  Weighed MeasureWide(const Portion& portion, size_t output) const {
    Weighed all;
    ForEachPresent(portion, output, [&](size_t i) {
      const Wide x = LoadWide(portion.elements, i);
      const Wide weight = LoadWide(portion.weights, i);
      // The spread of one element is 0, or NaN if the element is not finite.
      all = Merge(all, {weight, is_spread_ ? x : x * weight, Wide(x.high() * 0)});
    });
    return all;
  }

  const ReduceOpRow& row_;
  double correction_;
  bool is_spread_;
  bool has_negative_weight_[kMaxSlots] = {};
  bool is_refused_ = false;
  bool is_first_ = true;  // No portion of the tile has been included.
  size_t outputs_ = 0;
  SlotBuffer scratch_, sums_, measured_;
  Buffer merged_;
};

void WeightedReducer::Measure(size_t slot, const Portion& portion) {
  const size_t count = portion.elements.count;
  const size_t outputs = CountAcross(portion.shape, portion.axes);
  auto* const terms = scratch_.at<double>(slot);
  double* const deviations = terms + count;
  const auto* xs = static_cast<const double*>(portion.elements.As(kFloat64, deviations, 0));
  const auto* weights =
      static_cast<const double*>(portion.weights.As(kFloat64, deviations + count, 0));
  auto* const counts = sums_.at<double>(slot);
  double* const totals = counts + outputs;
  double* const drifts = totals + outputs;
  double* const squares = drifts + outputs;
  auto* const measured = measured_.at<Weighed>(slot);
  const auto sum = [&](const double* values, double* sums) {
    Reduce(*FindAnyKernel(ReduceOp::kSum, kFloat64),
           {ReduceOp::kSum, kFloat64, portion.shape, portion.axes}, {values, sums}, nullptr);
  };
  const auto sum_products = [&](const double* a, const double* b, double* sums) {
    size_t i = 0;
    for (; i + 2 <= count; i += 2) Store(terms + i, Load(a + i) * Load(b + i));
    if (i < count) terms[i] = a[i] * b[i];
    sum(terms, sums);
  };
  // A sum above this bound has lost no digit to the underflow of its terms.
  const auto is_in_range = [&](const double* sums, size_t i) {
    return std::isfinite(counts[i]) && std::isfinite(sums[i]) && std::abs(sums[i]) >= 0x1p-600;
  };

  Extremes extremes(portion);
  sum(weights, counts);
  sum_products(xs, weights, totals);
  if (!is_spread_) {
    for (size_t i = 0; i < outputs; ++i) {
      measured[i] = !is_in_range(totals, i) && extremes.AreIn(i)
                        ? MeasureWide(portion, i)
                        : Weighed{.count = Wide(counts[i]), .total = Wide(totals[i])};
    }
    return;
  }

  has_negative_weight_[slot] =
      std::any_of(weights, weights + count, [](double weight) { return weight < 0; });
  if (has_negative_weight_[slot]) return;
  double* const centers = totals;
  for (size_t i = 0; i < outputs; ++i) centers[i] = counts[i] == 0 ? 0 : totals[i] / counts[i];
  const auto sum_deviations = [&] {
    Broadcast(centers, portion, terms);
    if (IsInt64(portion.elements.dtype)) {
      const auto* words = static_cast<const uint64_t*>(portion.elements.values);
      for (size_t i = 0; i < count; ++i)
        deviations[i] = Distance(words[i], portion.elements.dtype, terms[i]);
    } else {
      size_t i = 0;
      for (; i + 2 <= count; i += 2) Store(deviations + i, Load(xs + i) - Load(terms + i));
      if (i < count) deviations[i] = xs[i] - terms[i];
    }
    sum_products(deviations, weights, drifts);
    sum_products(terms, deviations, squares);
  };
  // The drift is the rounding error of a center. Where it outweighs the spread, as it does for
  // constant values, taking it out afterwards would cancel the spread's digits.
  const auto drift = [&](size_t i) { return counts[i] == 0 ? 0 : drifts[i] / counts[i]; };
  const auto spread = [&](size_t i) { return squares[i] - drifts[i] * drift(i); };
  const auto cancels = [&](size_t i) { return spread(i) < squares[i] / 4; };
  sum_deviations();
  bool has_moved = false;
  for (size_t i = 0; i < outputs; ++i) {
    if (!cancels(i)) continue;
    centers[i] += drift(i);
    has_moved = true;
  }
  if (has_moved) {
    xs = static_cast<const double*>(portion.elements.As(kFloat64, deviations, 0));
    sum_deviations();
  }
  for (size_t i = 0; i < outputs; ++i) {
    measured[i] =
        cancels(i) || (!is_in_range(squares, i) && extremes.AreIn(i))
            ? MeasureWide(portion, i)
            : Weighed{Wide(counts[i]), Wide(centers[i]) + Wide(drift(i)), Wide(spread(i))};
  }
}

}  // namespace

std::unique_ptr<Reducer> MakeWeightedReducer(const ReducerSpec& spec) {
  return std::make_unique<WeightedReducer>(spec);
}

}  // namespace lanefold::core
