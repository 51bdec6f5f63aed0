#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "src/base/dtype.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

// docs/kernels.md has the exact semantics.
enum class UnaryOp : uint8_t {
  // float32 or int32, to the same.
  kAbs,
  kNeg,
  kSquare,
  kRelu,
  kRelu6,
  kClip,  // To [first, second].
  kRound,
  // float32 to float32.
  kSqrt,
  kRsqrt,
  kReciprocal,
  kExp,
  kExpm1,
  kLog,
  kLog1p,
  kTanh,
  kSigmoid,
  kSoftplus,
  kErf,
  kElu,
  kLeakyRelu,  // With slope `first` below zero.
  kStep,       // With value `first` at and below zero.
  kSign,
  kFloor,
  kCeil,
  kSelu,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  // float32 to bool.
  kIsNan,
  kIsInf,
  kIsFinite,
  // bool to bool.
  kLogicalNot,
};

// What `op` gives for operands of `dtype`, or nothing if it does not take those.
std::optional<DType> ResultType(UnaryOp op, DType dtype);

struct Unary {
  UnaryOp op;
  DType dtype = DType::kFloat32;  // Of the input.
  double first = 0;
  double second = 0;
};

// `output` may be `input` if their types are the same. Inside a task, pass no pool.
void ApplyUnary(const Unary& unary, const void* input, void* output, size_t count,
                ThreadPool* pool);

// The shapes only have to be of one size. The output may be the input.
struct UnaryCommand {
  UnaryOp op;
  Input<> input;
  double first;
  double second;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
