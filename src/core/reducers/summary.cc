#include "src/core/reducers/summary.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "src/base/exp.h"
#include "src/kernels/reduce/ops/powers.h"

namespace lanefold::core {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Method MethodFor(const ReduceOpRow& row) {
  switch (row.merge) {
    case MergeRule::kAdd:
      return Method::kSum;
    case MergeRule::kMultiply:
      return Method::kProduct;
    case MergeRule::kLeast:
    case MergeRule::kGreatest:
      return row.is_index() ? Method::kIndex : Method::kExtreme;
    case MergeRule::kMoments:
      return Method::kMoments;
    case MergeRule::kExponentials:
    case MergeRule::kPowers:
      return Method::kScaledSum;
  }
  __builtin_unreachable();
}

}  // namespace

double TakeLastStep(LastStep step, const Wide& whole, const Wide& count) {
  switch (step) {
    case LastStep::kNothing:
      return whole.ToDouble();
    case LastStep::kDivide:
      return (whole / count).ToDouble();
    case LastStep::kRoot:
      return whole.SquareRoot();
    case LastStep::kLogarithm:
      return whole.Logarithm();
  }
  __builtin_unreachable();
}

Summarizer::Summarizer(ReduceOp op, double parameter)
    : row_(RowOf(op)), parameter_(parameter), method_(MethodFor(row_)) {}

bool Summarizer::Beats(double challenger, double holder) const {
  const bool seeks_greatest = row_.merge != MergeRule::kLeast;
  if (std::isnan(challenger)) return !skips_nan();
  if (std::isnan(holder)) return skips_nan();
  if (challenger != holder) return (challenger > holder) == seeks_greatest;
  if (method_ == Method::kIndex) return row_.takes_last;
  return std::signbit(challenger) != seeks_greatest;  // -0 is below 0.
}

Summary Summarizer::MergeScaled(const Summary& a, const Summary& b) const {
  const auto& [high, low] = Beats(b.value, a.value) ? std::tie(b, a) : std::tie(a, b);
  const double log_ratio = row_.merge == MergeRule::kExponentials
                               ? low.value - high.value
                               : reduce::LogOfRatio(low.value, high.value) * parameter_;
  // Otherwise one part outweighs the other without limit, and its total may be NaN.
  const Wide total =
      std::isfinite(log_ratio) ? high.total + low.total * Wide(Exp(log_ratio)) : high.total;
  return {.count = a.count + b.count, .value = high.value, .total = total};
}

Summary Summarizer::MergeOthers(Summary a, Summary b) const {
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  const double count = a.count + b.count;
  switch (method_) {
    case Method::kExtreme:
    case Method::kIndex:
      if (!Beats(b.value, a.value)) return {count, a.value, a.index};
      return {count, b.value, b.index};
    case Method::kProduct:
      return {.count = count, .total = a.total * b.total};
    case Method::kScaledSum:
      return MergeScaled(a, b);
    case Method::kSum:
    case Method::kMoments:
      break;  // Merge has these inline.
  }
  __builtin_unreachable();
}

double Summarizer::Result(const Summary& summary) const {
  const auto& [count, value, index, total, spread] = summary;
  switch (method_) {
    case Method::kExtreme:
      if (count > 0) return value;
      if (row_.result == ResultRule::kTruth) return row_.merge == MergeRule::kLeast ? 1 : 0;
      if (row_.merge == MergeRule::kLeast) return kInfinity;
      return row_.term == TermRule::kMagnitude ? 0 : -kInfinity;
    case Method::kIndex:
      return count > 0 ? index : -1;
    case Method::kMoments:
      return TakeLastStep(row_.last_step, spread / Wide(std::max(count - parameter_, 0.0)), {});
    case Method::kScaledSum:
      if (count == 0) return row_.merge == MergeRule::kExponentials ? -kInfinity : 0;
      if (!std::isfinite(value)) return value;
      if (row_.merge == MergeRule::kExponentials) return value + total.Logarithm();
      return value == 0 ? 0 : reduce::TimesExp(value, total.Logarithm() / parameter_);
    case Method::kProduct:
      return count > 0 ? total.ToDouble() : 1;
    case Method::kSum:
      return TakeLastStep(row_.last_step, total, Wide(count));
  }
  __builtin_unreachable();
}

}  // namespace lanefold::core
