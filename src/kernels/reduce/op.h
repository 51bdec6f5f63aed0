// The table of reductions. docs/commands.md says how to add one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "src/base/dtype.h"

namespace lanefold {

enum class ReduceOp : uint8_t {
  kSum,
  kMean,
  kProd,
  kMin,
  kMax,
  kAll,
  kAny,
  kSumAbs,
  kSumSquare,
  kArgMin,
  kArgMax,
  kMinAbs,
  kMaxAbs,
  kEuclideanNorm,
  kPowerNorm,  // (Σ |x|^p)^(1/p), where the parameter p is finite and positive.
  kVariance,   // Σ (x - mean)² / (n - c), where the parameter c is the correction.
  kStd,
  kLogSumExp,
  kNanSum,
  kNanMean,
  kNanMin,
  kNanMax,
  kNanVariance,
  kNanStd,
  kLogSum,
  kLastArgMin,  // The last of ties.
  kLastArgMax,
};

// How the type of a result follows from the input's.
enum class ResultRule : uint8_t {
  kTotal,    // A whole number if the elements are, but it may be larger than any of them.
  kReal,     // A fraction.
  kElement,  // One of the elements.
  kTruth,
  kIndex,
};

// How the results of two parts of an input become the result of both.
enum class MergeRule : uint8_t {
  kAdd,
  kMultiply,
  kLeast,
  kGreatest,
  kMoments,       // Means, and the sums of squared distances from them.
  kExponentials,  // Sums of exponentials, each relative to that of its part's maximum.
  kPowers,        // Sums of powers, each relative to that of its part's largest magnitude.
};

// What is taken of each element.
enum class TermRule : uint8_t { kItself, kMagnitude, kSquare };

// What is done to the merged whole: nothing, a division by the count, a square root or a logarithm.
enum class LastStep : uint8_t { kNothing, kDivide, kRoot, kLogarithm };

struct ReduceOpRow {
  std::string_view name;
  ResultRule result;
  MergeRule merge;
  TermRule term = TermRule::kItself;
  LastStep last_step = LastStep::kNothing;
  // What an op of two passes computes in its first.
  std::optional<ReduceOp> first_pass = std::nullopt;
  // For an op that is another with NaN left out, that other. They agree on integers.
  std::optional<ReduceOp> keeping_nan = std::nullopt;
  // Whether an index is that of the last of ties, not the first.
  bool takes_last = false;
  bool in_tfjs = true;  // Whether the TF.js backend has it.

  constexpr bool is_index() const { return result == ResultRule::kIndex; }
  constexpr bool skips_nan() const { return keeping_nan.has_value() || is_index(); }
};

// Past the last op, the row has no name.
constexpr ReduceOpRow DescribeReduceOp(ReduceOp op) {
  using enum ReduceOp;
  using enum ResultRule;
  using enum MergeRule;
  using enum TermRule;
  using enum LastStep;
  const auto skipping_nan = [](std::string_view name, ReduceOp plain) {
    ReduceOpRow row = DescribeReduceOp(plain);
    row.name = name;
    if (row.first_pass) row.first_pass = kNanMean;
    row.keeping_nan = plain;
    return row;
  };
  // clang-format off
  switch (op) {
    case kSum:           return {.name = "sum", .result = kTotal, .merge = kAdd};
    case kMean:          return {.name = "mean", .result = kReal, .merge = kAdd,
                                 .last_step = kDivide};
    case kProd:          return {.name = "prod", .result = kTotal, .merge = kMultiply};
    case kMin:           return {.name = "min", .result = kElement, .merge = kLeast};
    case kMax:           return {.name = "max", .result = kElement, .merge = kGreatest};
    case kAll:           return {.name = "all", .result = kTruth, .merge = kLeast};
    case kAny:           return {.name = "any", .result = kTruth, .merge = kGreatest};
    case kSumAbs:        return {.name = "sumAbs", .result = kTotal, .merge = kAdd,
                                 .term = kMagnitude};
    case kSumSquare:     return {.name = "sumSquare", .result = kTotal, .merge = kAdd,
                                 .term = kSquare};
    case kArgMin:        return {.name = "argmin", .result = kIndex, .merge = kLeast};
    case kArgMax:        return {.name = "argmax", .result = kIndex, .merge = kGreatest};
    case kMinAbs:        return {.name = "minAbs", .result = kTotal, .merge = kLeast,
                                 .term = kMagnitude};
    case kMaxAbs:        return {.name = "maxAbs", .result = kTotal, .merge = kGreatest,
                                 .term = kMagnitude};
    case kEuclideanNorm: return {.name = "euclideanNorm", .result = kReal, .merge = kAdd,
                                 .term = kSquare, .last_step = kRoot};
    case kPowerNorm:     return {.name = "powerNorm", .result = kReal, .merge = kPowers,
                                 .first_pass = kMaxAbs};
    case kVariance:      return {.name = "variance", .result = kReal, .merge = kMoments,
                                 .first_pass = kMean};
    case kStd:           return {.name = "std", .result = kReal, .merge = kMoments,
                                 .last_step = kRoot, .first_pass = kMean};
    case kLogSumExp:     return {.name = "logSumExp", .result = kReal, .merge = kExponentials,
                                 .first_pass = kMax};
    case kNanSum:        return skipping_nan("nanSum", kSum);
    case kNanMean:       return skipping_nan("nanMean", kMean);
    case kNanMin:        return skipping_nan("nanMin", kMin);
    case kNanMax:        return skipping_nan("nanMax", kMax);
    case kNanVariance:   return skipping_nan("nanVariance", kVariance);
    case kNanStd:        return skipping_nan("nanStd", kStd);
    case kLogSum:        return {.name = "logSum", .result = kReal, .merge = kAdd,
                                 .last_step = kLogarithm, .in_tfjs = false};
    case kLastArgMin:    return {.name = "lastArgmin", .result = kIndex, .merge = kLeast,
                                 .takes_last = true, .in_tfjs = false};
    case kLastArgMax:    return {.name = "lastArgmax", .result = kIndex, .merge = kGreatest,
                                 .takes_last = true, .in_tfjs = false};
  }
  // clang-format on
  return {};
}

inline constexpr size_t kReduceOpCount = [] {
  size_t count = 0;
  while (!DescribeReduceOp(static_cast<ReduceOp>(count)).name.empty()) ++count;
  return count;
}();

inline constexpr auto kReduceOpRows = [] {
  std::array<ReduceOpRow, kReduceOpCount> rows = {};
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = DescribeReduceOp(static_cast<ReduceOp>(i));
  return rows;
}();

constexpr const ReduceOpRow& RowOf(ReduceOp op) { return kReduceOpRows[static_cast<size_t>(op)]; }
constexpr std::string_view NameOf(ReduceOp op) { return RowOf(op).name; }

// What the kernel for `op` writes, given a type that the loops read. TF.js's types get
// float32, except that its own sum and product of integers wrap. The others get float64.
constexpr DType KernelOutputType(ReduceOp op, DType input) {
  switch (RowOf(op).result) {
    case ResultRule::kTotal:
      if ((op == ReduceOp::kSum || op == ReduceOp::kProd) && IsTfjsType(input) && !IsFloat(input))
        return DType::kInt32;
      [[fallthrough]];
    case ResultRule::kReal:
      return IsTfjsType(input) ? DType::kFloat32 : DType::kFloat64;
    case ResultRule::kElement:
      return input;
    case ResultRule::kTruth:
      return DType::kBool;
    case ResultRule::kIndex:
      return DType::kInt32;
  }
  __builtin_unreachable();
}

// Returns KernelOutputType, or nothing if the TF.js backend lacks the op or the type.
constexpr std::optional<DType> TfjsOutputType(ReduceOp op, DType input) {
  if (!RowOf(op).in_tfjs || !IsTfjsType(input)) return std::nullopt;
  return KernelOutputType(op, input);
}

}  // namespace lanefold
