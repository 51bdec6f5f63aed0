#pragma once

#include <cstdint>
#include <optional>

#include "src/base/dtype.h"
#include "src/base/tensor.h"

namespace lanefold {

// docs/kernels.md has the exact semantics.
enum class BinaryOp : uint8_t {
  // float32 or int32, to the same.
  kAdd,
  kSubtract,
  kMultiply,
  kMod,
  kMaximum,
  kMinimum,
  kSquaredDifference,
  kPow,
  kFloorDivide,
  // float32 to float32.
  kDivide,
  kPrelu,  // a, times b where it is negative.
  kAtan2,
  kHypot,
  kReluGrad,  // a, times the slope of a Relu whose input was b.
  kEluGrad,   // a, times the slope of an Elu whose result was b.
  // int32 to int32.
  kBitwiseAnd,
  // float32 or int32, to bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  // bool to bool.
  kLogicalAnd,
  kLogicalOr,
  kLogicalXor,
};

// What `op` gives for operands of `dtype`, or nothing if it does not take those.
std::optional<DType> ResultType(BinaryOp op, DType dtype);

// The inputs are of one type, and broadcast. The output may be an input of its own shape and type.
struct BinaryCommand {
  BinaryOp op;
  Input<> a;
  Input<> b;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// Takes from `if_true` where `condition` holds, and elsewhere from `if_false`. All three broadcast.
struct SelectCommand {
  Input<uint8_t> condition;
  Input<> if_true;
  Input<> if_false;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
