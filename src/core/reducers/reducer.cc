#include "src/core/reducers/reducer.h"

#include <algorithm>

#include "src/core/buffer.h"
#include "src/core/elements.h"
#include "src/core/reducers/integer_sums.h"
#include "src/core/result_type.h"
#include "src/kernels/move/strided_copy.h"
#include "src/kernels/reduce/lookup.h"
#include "src/kernels/reduce/reduce.h"

namespace lanefold::core {
namespace {

// For tiles of one portion, with nothing missing: the kernel's results are the answer.
class DirectReducer final : public Reducer {
 public:
  explicit DirectReducer(const ReducerSpec& spec, ReduceOp op)
      : op_(op),
        parameter_(spec.parameter),
        input_(spec.input),
        kernel_(*FindAnyKernel(op, WorkingType(spec))) {}

  std::string Reserve(size_t elements, size_t outputs, size_t slots) override {
    const DType type = kernel_.input_type;
    return FirstProblem({converted_.Reserve(slots, type == input_ ? 0 : elements * SizeOf(type)),
                         results_.Reserve(slots, outputs * SizeOf(kernel_.output_type))});
  }
  void Measure(size_t slot, const Portion& portion) override {
    const DType type = kernel_.input_type;
    Reduce(kernel_, {op_, type, portion.shape, portion.axes, parameter_},
           {portion.elements.As(type, converted_.at(slot), 0), results_.at(slot)}, nullptr);
  }
  void Start(size_t outputs) override { outputs_ = outputs; }
  void Include(size_t slot, const Portion& /*portion*/) override { slot_ = slot; }
  std::string Finish(const Output& output, uint64_t position) override {
    output.Write(position, outputs_, kernel_.output_type, results_.at(slot_));
    return "";
  }

 private:
  ReduceOp op_;
  double parameter_;
  DType input_;
  const ReduceKernel& kernel_;
  SlotBuffer converted_;
  SlotBuffer results_;
  size_t outputs_ = 0;
  size_t slot_ = 0;
};

class Counter final : public Reducer {
 public:
  std::string Reserve(size_t /*elements*/, size_t outputs, size_t slots) override {
    return FirstProblem({totals_.Reserve(outputs * sizeof(double)),
                         counts_.Reserve(slots, outputs * sizeof(double))});
  }
  void Measure(size_t slot, const Portion& portion) override {
    CountPresent(portion.elements.present, portion.shape, portion.axes, counts_.at<double>(slot));
  }
  void Start(size_t outputs) override {
    outputs_ = outputs;
    std::fill_n(totals_.data<double>(), outputs, 0.0);
  }
  void Include(size_t slot, const Portion& /*portion*/) override {
    for (size_t i = 0; i < outputs_; ++i) totals_.data<double>()[i] += counts_.at<double>(slot)[i];
  }
  std::string Finish(const Output& output, uint64_t position) override {
    output.Write(position, outputs_, DType::kFloat64, totals_.data());
    return "";
  }

 private:
  Buffer totals_;
  SlotBuffer counts_;
  size_t outputs_ = 0;
};

// Whether a float64 would lose digits of the result.
bool NeedsIntegers(const ReducerSpec& spec, const ReduceOpRow& row) {
  if (IsFloat(spec.input)) return false;
  switch (row.result) {
    case ResultRule::kTotal:
      return !IsFloat(spec.output);
    case ResultRule::kReal:
      return row.last_step == LastStep::kDivide && (IsInt64(spec.input) || !IsFloat(spec.output));
    case ResultRule::kElement:
    case ResultRule::kIndex:
      return IsInt64(spec.input);
    case ResultRule::kTruth:
      return false;
  }
  __builtin_unreachable();
}

}  // namespace

void Broadcast(const double* outputs, const Portion& portion, double* elements) {
  LoopNest<2> loops;
  size_t from = CountAcross(portion.shape, portion.axes);
  size_t to = portion.elements.count;
  for (size_t axis = 0; axis < portion.shape.size(); ++axis) {
    const size_t extent = portion.shape[axis];
    const bool is_kept = !portion.axes.Has(axis);
    if (is_kept) from /= extent;
    to /= extent;
    loops.Append({extent, {is_kept ? from : 0, to}});
  }
  CopyStrided(outputs, elements, loops, sizeof(double), nullptr);
}

DType WorkingType(const ReducerSpec& spec) {
  if (spec.is_weighted) return DType::kFloat64;
  // Only floats have a value to spare for each op's missing elements.
  if (IsFloat(spec.input) || spec.is_masked) return RealType(spec.input);
  const auto [lowest, highest] = BoundsOf(spec.input);
  if (lowest >= 0 && highest <= UINT8_MAX) return DType::kUint8;
  const ResultRule rule = RowOf(spec.op.value_or(ReduceOp::kSum)).result;
  const bool selects = rule != ResultRule::kTotal && rule != ResultRule::kReal;
  return selects && highest <= INT32_MAX ? DType::kInt32 : DType::kFloat64;
}

std::unique_ptr<StorableReducer> MakeStorableReducer(const ReducerSpec& spec) {
  return spec.op && NeedsIntegers(spec, RowOf(*spec.op)) ? MakeExactReducer(spec)
                                                         : MakeSummaryReducer(spec);
}

std::unique_ptr<Reducer> MakeReducer(const ReducerSpec& spec, const Shape* whole, AxisSet axes) {
  if (!spec.op) return std::make_unique<Counter>();
  if (spec.is_weighted) return MakeWeightedReducer(spec);
  const bool may_shift = IsInt64(spec.input) && RowOf(*spec.op).merge == MergeRule::kMoments;
  const bool is_direct = whole != nullptr && !spec.is_masked && !may_shift &&
                         !NeedsIntegers(spec, RowOf(*spec.op)) &&
                         !CanSumIntegers(*spec.op, spec.input, *whole, axes);
  if (is_direct) return std::make_unique<DirectReducer>(spec, *spec.op);
  return MakeStorableReducer(spec);
}

}  // namespace lanefold::core
