#include "src/kernels/elementwise/unary.h"

#include <algorithm>

#include "src/kernels/elementwise/erf.h"
#include "src/kernels/elementwise/functions.h"
#include "src/kernels/elementwise/lookup.h"
#include "src/kernels/elementwise/loop.h"
#include "src/kernels/elementwise/trigonometry.h"

namespace lanefold::elementwise {
namespace {

struct AbsOp {
  auto operator()(auto x) const { return Abs(x); }
};
struct NegOp {
  auto operator()(auto x) const { return -x; }
};
struct SquareOp {
  auto operator()(auto x) const { return x * x; }
};
struct RoundOp {
  F32x4 operator()(F32x4 x) const { return RoundToEven(x); }
  I32x4 operator()(I32x4 x) const { return x; }
};

// Unlike a clip, it turns -0 into 0.
struct ReluOp {
  template <class T>
  Vec<T> operator()(Vec<T> x) const {
    return AndNot(x, x <= Splat(T{0}));
  }
};
struct Relu6Op {
  template <class T>
  Vec<T> operator()(Vec<T> x) const {
    return Min(ReluOp()(x), Splat(T{6}));
  }
};

template <class T>
struct ClipOp {
  explicit ClipOp(const Parameters& bounds)
      : low(Bound(bounds.first)), high(Bound(bounds.second)) {}
  Vec<T> operator()(Vec<T> x) const { return Clamp(x, low, high); }

  static Vec<T> Bound(double bound) {
    if constexpr (std::is_integral_v<T>) bound = std::clamp<double>(bound, INT32_MIN, INT32_MAX);
    return Splat(static_cast<T>(bound));
  }
  Vec<T> low;
  Vec<T> high;
};

struct LeakyReluOp {
  explicit LeakyReluOp(const Parameters& p) : slope(Splat(static_cast<float>(p.first))) {}
  F32x4 operator()(F32x4 x) const { return Select(x < Splat(0.0f), x * slope, x); }
  F32x4 slope;
};
struct StepOp {
  explicit StepOp(const Parameters& p) : low(Splat(static_cast<float>(p.first))) {}
  F32x4 operator()(F32x4 x) const { return Select(x > Splat(0.0f), Splat(1.0f), low) | (x != x); }
  F32x4 low;
};
struct SignOp {
  F32x4 operator()(F32x4 x) const { return (SignBit(x) | Splat(1.0f)) & (Abs(x) > Splat(0.0f)); }
};

F32x4 Rsqrt(F32x4 x) { return Splat(1.0f) / Sqrt(x); }
F32x4 Reciprocal(F32x4 x) { return Splat(1.0f) / x; }
F32x4 Elu(F32x4 x) {
  return Select(x < Splat(0.0f), PlainExpm1(Max(x, Splat(-kPlainExpReach))), x);
}
F32x4 Selu(F32x4 x) {
  return Elu(x) * Select(x < Splat(0.0f), Splat(1.7580993408f), Splat(1.0507009874f));
}
F32x4 IsNan(F32x4 x) { return x != x; }
F32x4 IsInf(F32x4 x) { return Abs(x) == Splat(kInfinity); }
F32x4 IsFinite(F32x4 x) { return Abs(x) < Splat(kInfinity); }

// An op that is only a function of floats.
template <F32x4 (*kFunction)(F32x4), uint8_t kExtraCost>
struct FunctionOp {
  static constexpr uint8_t kCost = kExtraCost;
  F32x4 operator()(F32x4 x) const { return kFunction(x); }
};

// A function of e^x, with a shorter form that holds within ±kPlainExpReach.
template <F32x4 (*kPlain)(F32x4), F32x4 (*kWide)(F32x4)>
struct ExponentialOp {
  static constexpr uint8_t kCost = 16;
  using Usual = FunctionOp<kPlain, kCost>;
  using General = FunctionOp<kWide, kCost>;
  static F32x4 IsUnusual(F32x4 x) { return (x | Splat(-0.0f)) < Splat(-kPlainExpReach); }
};

// Logits are often far out, where the result is 0 or 1. Only a narrow band needs the wide form.
F32x4 SaturatingSigmoid(F32x4 x) {
  const F32x4 reach = Splat(kPlainExpReach);
  return AndNot(PlainSigmoid(Clamp(x, -reach, reach)), x < -reach);
}
struct FarSigmoidOp {
  using Usual = FunctionOp<SaturatingSigmoid, 16>;
  using General = FunctionOp<WideSigmoid, 16>;
  static F32x4 IsUnusual(F32x4 x) {
    return (x < Splat(-kPlainExpReach)) & (x >= Splat(kExpVanishes));
  }
};
struct SigmoidOp : ExponentialOp<PlainSigmoid, WideSigmoid> {
  using General = FarSigmoidOp;
};

struct ErfOp {
  static constexpr uint8_t kCost = 24;
  using Usual = FunctionOp<PlainErf, kMaxUnrolledCost + 1>;
  using General = FunctionOp<WideErf, kMaxUnrolledCost + 1>;
  static I32x4 IsUnusual(F32x4 x) { return IsTinyForErf(x); }
};

struct LogicalNotOp {
  U8x16 operator()(U8x16 x) const { return x == Splat(Bool{0}); }
};

template <F32x4 (*kFunction)(F32x4), uint8_t kCost = 0>
constexpr const MapKernel& kFunctionKernel = kKernel<FunctionOp<kFunction, kCost>, float, float>;

template <F32x4 (*kFunction)(F32x4)>
constexpr const MapKernel& kPredicateKernel = kKernel<FunctionOp<kFunction, 0>, Bool, float>;

template <class FloatOp, class IntOp = FloatOp>
const MapKernel& Numeric(DType dtype) {
  return dtype == DType::kInt32 ? kKernel<IntOp, int32_t, int32_t> : kKernel<FloatOp, float, float>;
}

const MapKernel& KernelFor(UnaryOp op, DType dtype) {
  using enum UnaryOp;
  // clang-format off
  switch (op) {
    case kAbs: return Numeric<AbsOp>(dtype);
    case kNeg: return Numeric<NegOp>(dtype);
    case kSquare: return Numeric<SquareOp>(dtype);
    case kRelu: return Numeric<ReluOp>(dtype);
    case kRelu6: return Numeric<Relu6Op>(dtype);
    case kClip: return Numeric<ClipOp<float>, ClipOp<int32_t>>(dtype);
    case kRound: return Numeric<RoundOp>(dtype);
    case kSqrt: return kFunctionKernel<Sqrt, 4>;
    case kRsqrt: return kFunctionKernel<Rsqrt, 8>;
    case kReciprocal: return kFunctionKernel<Reciprocal, 4>;
    case kExp: return kKernel<ExponentialOp<PlainExp, WideExp>, float, float>;
    case kExpm1: return kFunctionKernel<Expm1, 16>;
    case kLog: return kFunctionKernel<Log, 24>;
    case kLog1p: return kFunctionKernel<Log1p, 32>;
    case kTanh: return kFunctionKernel<Tanh, 24>;
    case kSigmoid: return kKernel<SigmoidOp, float, float>;
    case kSoftplus: return kFunctionKernel<Softplus, 48>;
    case kErf: return kKernel<ErfOp, float, float>;
    case kElu: return kFunctionKernel<Elu, 16>;
    case kLeakyRelu: return kKernel<LeakyReluOp, float, float>;
    case kStep: return kKernel<StepOp, float, float>;
    case kSign: return kKernel<SignOp, float, float>;
    case kFloor: return kFunctionKernel<Floor>;
    case kCeil: return kFunctionKernel<Ceil>;
    case kSelu: return kFunctionKernel<Selu, 26>;
    case kSin: return kFunctionKernel<Sin, 40>;
    case kCos: return kFunctionKernel<Cos, 40>;
    case kTan: return kFunctionKernel<Tan, 48>;
    case kAsin: return kFunctionKernel<Asin, 26>;
    case kAcos: return kFunctionKernel<Acos, 26>;
    case kAtan: return kFunctionKernel<Atan, 26>;
    case kSinh: return kFunctionKernel<Sinh, 26>;
    case kCosh: return kFunctionKernel<Cosh, 26>;
    case kAsinh: return kFunctionKernel<Asinh, 48>;
    case kAcosh: return kFunctionKernel<Acosh, 48>;
    case kAtanh: return kFunctionKernel<Atanh, 40>;
    case kIsNan: return kPredicateKernel<IsNan>;
    case kIsInf: return kPredicateKernel<IsInf>;
    case kIsFinite: return kPredicateKernel<IsFinite>;
    case kLogicalNot: return kKernel<LogicalNotOp, Bool, Bool>;
  }
  // clang-format on
  __builtin_unreachable();
}

}  // namespace

MapFunction UnaryFunction(const Unary& unary) {
  return {&KernelFor(unary.op, unary.dtype), {unary.first, unary.second}};
}

}  // namespace lanefold::elementwise

namespace lanefold {

std::optional<DType> ResultType(UnaryOp op, DType dtype) {
  const elementwise::MapKernel& kernel = elementwise::KernelFor(op, dtype);
  if (kernel.input_types[0] != dtype) return std::nullopt;
  return kernel.output_type;
}

void ApplyUnary(const Unary& unary, const void* input, void* output, size_t count,
                ThreadPool* pool) {
  const auto [kernel, parameters] = elementwise::UnaryFunction(unary);
  elementwise::MapDense(*kernel, input, output, count, parameters, pool);
}

bool UnaryCommand::Check() const {
  return input.size == output.size && ResultType(op, input.dtype) == output.dtype;
}

void UnaryCommand::Run(const Context& context) const {
  ApplyUnary({op, input.dtype, first, second}, input.data(), output.data(), output.size,
             context.pool);
}

}  // namespace lanefold
