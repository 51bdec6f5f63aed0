// Runs a kernel on each portion, and gathers what it leaves in a summary for each output.
#include <algorithm>
#include <cmath>
#include <limits>

#include "src/core/buffer.h"
#include "src/core/elements.h"
#include "src/core/reducers/integer_sums.h"
#include "src/core/reducers/partials.h"
#include "src/core/reducers/reducer.h"
#include "src/core/reducers/whole.h"
#include "src/core/result_type.h"
#include "src/kernels/reduce/lookup.h"
#include "src/kernels/reduce/reduce.h"

namespace lanefold::core {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Returns a value that makes no difference to the op, and so can stand in for a missing element.
double FillerFor(const ReduceOpRow& row) {
  if (row.skips_nan()) return kNan;
  switch (row.merge) {
    case MergeRule::kAdd:
    case MergeRule::kPowers:
      return 0;
    case MergeRule::kMultiply:
      return 1;
    case MergeRule::kLeast:
      return kInfinity;
    case MergeRule::kGreatest:
      return row.result == ResultRule::kElement ? -kInfinity : 0;
    case MergeRule::kExponentials:
      return -kInfinity;
    case MergeRule::kMoments:
      return kNan;
  }
  __builtin_unreachable();
}

// No value leaves a spread unchanged. So a masked spread takes the kernel that skips NaN, and a NaN
// that was present then shows as a count that is too low.
ReduceOp KernelOp(const ReducerSpec& spec) {
  const ReduceOp op = spec.op.value_or(ReduceOp::kSum);
  if (!spec.is_masked || RowOf(op).merge != MergeRule::kMoments) return op;
  return RowOf(op).last_step == LastStep::kRoot ? ReduceOp::kNanStd : ReduceOp::kNanVariance;
}

class SummaryReducer final : public StorableReducer {
 public:
  explicit SummaryReducer(const ReducerSpec& spec)
      : spec_(spec),
        op_(KernelOp(spec)),
        kernel_(*FindAnyKernel(op_, WorkingType(spec))),
        summarizer_(op_, spec.parameter),
        partials_(summarizer_, spec.output, spec.is_masked),
        may_shift_(IsInt64(spec.input) && summarizer_.method() == Method::kMoments) {}

  std::string Reserve(size_t elements, size_t outputs, size_t slots) override {
    const bool converts = spec_.is_masked || spec_.input != kernel_.input_type;
    return FirstProblem(
        {partials_.Reserve(outputs),
         scratch_.Reserve(slots, converts ? elements * SizeOf(kernel_.input_type) : 0),
         pivots_.Reserve(slots, may_shift_ ? outputs * sizeof(double) : 0),
         results_.Reserve(slots, outputs * sizeof(double)),
         totals_.Reserve(slots, outputs * sizeof(double)),
         sums_.Reserve(slots, summarizer_.takes_sums() ? outputs * sizeof(Sums) : 0)});
  }
  void Measure(size_t slot, const Portion& portion) override;
  void Start(size_t outputs) override { partials_.Start(outputs); }
  void Include(size_t slot, const Portion& portion) override;
  std::string Finish(const Output& output, uint64_t position) override {
    partials_.Finish(output, position);
    return "";
  }

  size_t numbers_per_output() const override { return partials_.numbers_per_output(); }
  void Store(double* numbers) const override { partials_.Store(numbers); }
  bool IsValid(const double* numbers, double count) const override {
    return partials_.IsValid(numbers, count);
  }
  void Merge(const double* numbers, double count) override { partials_.Merge(numbers, count); }

 private:
  struct Measured {
    const void* values;  // As the kernel saw them; null if none ran.
    bool is_shifted;     // Whether the kernel saw each value less the pivot of its output.
  };

  // Given the means of 64-bit integers, replaces their rounded values in the slot by their
  // distances from a pivot. Returns false, and does not, if the rounded values are as good.
  bool Shift(size_t slot, const Portion& portion);

  // This runs for every output of every portion.
  LANEFOLD_INLINE Summary SummaryOf(size_t slot, size_t output, double count) const;

  ReducerSpec spec_;
  ReduceOp op_;
  const ReduceKernel& kernel_;
  Summarizer summarizer_;
  Partials partials_;
  bool may_shift_;

  Measured measured_[kMaxSlots] = {};
  SlotBuffer scratch_;
  SlotBuffer results_;  // The kernel's results, or the centers that its sums are about.
  SlotBuffer pivots_;
  SlotBuffer sums_;
  SlotBuffer totals_;  // After a kernel has run on a masked portion, how many were present.
};

void SummaryReducer::Measure(size_t slot, const Portion& portion) {
  const auto& [shape, axes, elements, weights] = portion;
  Measured& measured = measured_[slot] = {};
  Sums* sums = summarizer_.takes_sums() ? sums_.at<Sums>(slot) : nullptr;
  double* totals = totals_.at<double>(slot);
  if (sums != nullptr && !spec_.is_masked && CanSumIntegers(op_, spec_.input, shape, axes)) {
    SumIntegers(op_, spec_.input, elements.values, shape, axes, totals);
    const auto count = static_cast<double>(CountAlong(shape, axes));
    for (size_t i = CountAcross(shape, axes); i-- > 0;) sums[i] = {totals[i], 0, count, 0};
  } else {
    const DType type = kernel_.input_type;
    measured.values = elements.As(type, scratch_.at(slot), FillerFor(RowOf(op_)));
    const Reduction reduction = {op_, type, shape, axes, spec_.parameter};
    const auto run = [&] {
      Reduce(kernel_, reduction,
             {.input = measured.values, .output = results_.at(slot), .sums = sums}, nullptr);
    };
    run();
    measured.is_shifted = may_shift_ && Shift(slot, portion);
    if (measured.is_shifted) run();
    if (spec_.is_masked) CountPresent(elements.present, shape, axes, totals);
  }
}

bool SummaryReducer::Shift(size_t slot, const Portion& portion) {
  const Elements& elements = portion.elements;
  const size_t outputs = CountAcross(portion.shape, portion.axes);
  auto* const pivots = pivots_.at<double>(slot);
  std::transform(results_.at<double>(slot), results_.at<double>(slot) + outputs, pivots, PivotFor);
  if (std::all_of(pivots, pivots + outputs, [](double pivot) { return pivot == 0; })) return false;
  const auto* words = static_cast<const uint64_t*>(elements.values);
  auto* const values = scratch_.at<double>(slot);
  Broadcast(pivots, portion, values);
  for (size_t i = 0; i < elements.count; ++i) {
    const bool is_missing = elements.present != nullptr && elements.present[i] == 0;
    values[i] = is_missing ? kNan : Distance(words[i], elements.dtype, values[i]);
  }
  return true;
}

Summary SummaryReducer::SummaryOf(size_t slot, size_t output, double count) const {
  const bool has_result = !summarizer_.takes_sums() || kernel_.center != nullptr;
  const double result =
      has_result ? LoadElement(kernel_.output_type, results_.at(slot), output) : 0;
  if (!summarizer_.takes_sums()) return {.count = count, .value = result};
  const Sums& sums = sums_.at<Sums>(slot)[output];
  if (summarizer_.method() != Method::kMoments) {
    return {.count = sums.count, .value = result, .total = Wide::Of(sums.terms, 0, sums.exponent)};
  }
  if (sums.count == 0) return {.spread = Wide(sums.squares)};
  const double drift = sums.terms / sums.count;
  const double spread = std::max(sums.squares - sums.terms * drift, 0.0);
  return {.count = sums.count,
          .total = Wide(result) + Wide::Of(drift, 0, sums.exponent),
          .spread = Wide::Of(spread, 0, 2 * sums.exponent)};
}

void SummaryReducer::Include(size_t slot, const Portion& portion) {
  const auto [values, is_shifted] = measured_[slot];
  const LoopNest<1> kept = LoopsAlong(portion.shape, {~portion.axes.bits});
  const LoopNest<1> reduced = LoopsAlong(portion.shape, portion.axes);
  const auto count = static_cast<double>(reduced.Steps());
  const double* present = values != nullptr && spec_.is_masked ? totals_.at<double>(slot) : nullptr;
  const size_t outputs = kept.Steps();
  for (size_t output = 0; output < outputs; ++output) {
    Summary summary = SummaryOf(slot, output, count);
    if (is_shifted) summary.total = summary.total + Wide(pivots_.at<double>(slot)[output]);
    if (summarizer_.method() == Method::kIndex) {
      const size_t start = Odometer(kept, output).offset();
      auto index = static_cast<size_t>(summary.value);
      Odometer along(reduced, index);
      // Where all are NaN the kernel names the first, which may stand for a missing element.
      if (present != nullptr && present[output] > 0) {
        for (; portion.elements.present[start + along.offset()] == 0; ++index) along.Advance();
      }
      summary.index = partials_.count() + static_cast<double>(index);
      summary.value = LoadElement(kernel_.input_type, values, start + along.offset());
    }
    if (present != nullptr) {
      if (op_ != spec_.op && summary.count < present[output]) summary.spread = Wide(kNan);
      if (!summarizer_.counts_numbers()) summary.count = present[output];
    }
    partials_.Include(output, summary);
  }
  partials_.Advance(count);
}

}  // namespace

std::unique_ptr<StorableReducer> MakeSummaryReducer(const ReducerSpec& spec) {
  return std::make_unique<SummaryReducer>(spec);
}

}  // namespace lanefold::core
