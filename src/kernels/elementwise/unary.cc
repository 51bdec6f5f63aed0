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
  // This avoids f32x4.neg, for which V8 builds the mask anew at every use.
  F32x4 operator()(F32x4 x) const { return x ^ Splat(-0.0f); }
  I32x4 operator()(I32x4 x) const { return -x; }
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
F32x4 IsNan(F32x4 x) { return x != x; }
F32x4 IsInf(F32x4 x) { return Abs(x) == Splat(kInfinity); }
F32x4 IsFinite(F32x4 x) { return Abs(x) < Splat(kInfinity); }

// An op that is only a function of floats.
template <F32x4 (*kFunction)(F32x4), uint8_t kExtraCost>
struct FunctionOp {
  static constexpr uint8_t kCost = kExtraCost;
  F32x4 operator()(F32x4 x) const { return kFunction(x); }
};

// A function of one exponential; see Evaluate.
template <class Function>
struct ExponentialOp : Function {
  static constexpr uint8_t kCost = 16;
  static ReducedExp Start(F32x4 x) {
    const ReducedExp e = ReduceExp(Function::Exponent(x));
    return {e.biased_n, ComputedHere(e.r)};
  }
};

// The same, with a shorter form that holds within ±kPlainExpReach.
template <class Plain, class Wide>
struct TwoFormOp {
  using Usual = ExponentialOp<Plain>;
  using General = ExponentialOp<Wide>;
  static constexpr uint8_t kCost = Usual::kCost;
  static F32x4 IsUnusual(F32x4 x) { return IsBeyondPlainExp(x); }
};

struct SeluOp {
  static F32x4 Scaled(F32x4 x) { return x * Splat(kScale); }
  struct Curved : Elu {
    static F32x4 Finish(F32x4 x, ReducedExp e) {
      return Elu::Finish(x, e) * Max(Splat(kScale), Splat(kNegativeScale) & IsUnusual(x));
    }
  };

  static constexpr float kScale = 1.0507009874f;
  static constexpr float kNegativeScale = 1.7580993408f;
  using Usual = FunctionOp<Scaled, 0>;
  using General = ExponentialOp<Curved>;
  static constexpr uint8_t kCost = General::kCost;
  static F32x4 IsUnusual(F32x4 x) { return x < Splat(0.0f); }
};

struct SoftplusOp {
  using Usual = ReluOp;
  using General = ExponentialOp<Softplus>;
  static constexpr uint8_t kCost = 40;
  static F32x4 IsUnusual(F32x4 x) { return x < Splat(kExpSaturates); }
};

struct LogicalNotOp {
  U8x16 operator()(U8x16 x) const { return x == Splat(Bool{0}); }
};

template <F32x4 (*kFunction)(F32x4), uint8_t kCost = 0>
constexpr const MapKernel& kFunctionKernel = kKernel<FunctionOp<kFunction, kCost>, float, float>;

template <class Function, uint8_t kCost>
constexpr const MapKernel& kPiecewiseKernel = kKernel<PiecewiseOp<Function, kCost>, float, float>;

template <class Function>
constexpr const MapKernel& kExponentialKernel = kKernel<ExponentialOp<Function>, float, float>;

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
    case kExp: return kKernel<TwoFormOp<PlainExp, WideExp>, float, float>;
    case kExpm1: return kExponentialKernel<Expm1>;
    case kLog: return kPiecewiseKernel<Logarithm, 24>;
    case kLog1p: return kPiecewiseKernel<Log1p, 32>;
    case kTanh: return kExponentialKernel<Tanh>;
    case kSigmoid: return kKernel<TwoFormOp<PlainSigmoid, WideSigmoid>, float, float>;
    case kSoftplus: return kKernel<SoftplusOp, float, float>;
    case kErf: return kPiecewiseKernel<Erf, 24>;
    case kElu: return kExponentialKernel<Elu>;
    case kLeakyRelu: return kKernel<LeakyReluOp, float, float>;
    case kStep: return kKernel<StepOp, float, float>;
    case kSign: return kKernel<SignOp, float, float>;
    case kFloor: return kFunctionKernel<Floor>;
    case kCeil: return kFunctionKernel<Ceil>;
    case kSelu: return kKernel<SeluOp, float, float>;
    case kSin: return kFunctionKernel<Sin, 40>;
    case kCos: return kFunctionKernel<Cos, 40>;
    case kTan: return kPiecewiseKernel<Tan, 48>;
    case kAsin: return kPiecewiseKernel<Asin, 26>;
    case kAcos: return kPiecewiseKernel<Acos, 26>;
    case kAtan: return kPiecewiseKernel<Atan, 26>;
    case kSinh: return kExponentialKernel<Sinh>;
    case kCosh: return kExponentialKernel<Cosh>;
    case kAsinh: return kPiecewiseKernel<Asinh, 48>;
    case kAcosh: return kPiecewiseKernel<Acosh, 48>;
    case kAtanh: return kPiecewiseKernel<Atanh, 40>;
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
