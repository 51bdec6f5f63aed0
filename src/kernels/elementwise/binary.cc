#include "src/kernels/elementwise/binary.h"

#include "src/kernels/elementwise/division.h"
#include "src/kernels/elementwise/lookup.h"
#include "src/kernels/elementwise/loop.h"
#include "src/kernels/elementwise/power.h"
#include "src/kernels/elementwise/trigonometry.h"
#include "src/kernels/elementwise/unary.h"

namespace lanefold::elementwise {
namespace {

struct AddOp {
  auto operator()(auto a, auto b) const { return a + b; }
};
struct SubtractOp {
  auto operator()(auto a, auto b) const { return a - b; }
};
struct MultiplyOp {
  auto operator()(auto a, auto b) const { return a * b; }
};
struct DivideOp {
  F32x4 operator()(F32x4 a, F32x4 b) const { return a / b; }
};
struct SquaredDifferenceOp {
  auto operator()(auto a, auto b) const { return (a - b) * (a - b); }
};
struct PreluOp {
  F32x4 operator()(F32x4 x, F32x4 slope) const { return Select(x < Splat(0.0f), x * slope, x); }
};
struct ReluGradOp {
  F32x4 operator()(F32x4 dy, F32x4 x) const {
    return dy * ((Splat(1.0f) & (x > Splat(0.0f))) | (x != x));
  }
};
struct EluGradOp {
  F32x4 operator()(F32x4 dy, F32x4 y) const { return dy * (Min(y, Splat(0.0f)) + Splat(1.0f)); }
};
struct BitwiseAndOp {
  I32x4 operator()(I32x4 a, I32x4 b) const { return a & b; }
};

struct Atan2Op {
  static constexpr uint8_t kCost = 32;
  F32x4 operator()(F32x4 y, F32x4 x) const { return Atan2(y, x); }
};
// In float64, where no square is out of range. An infinity wins over a NaN.
struct HypotOp {
  static constexpr uint8_t kCost = 26;
  F32x4 operator()(F32x4 a, F32x4 b) const {
    const F32x4 infinity = Splat(kInfinity);
    const F32x4 length = ToFloat(Sqrt(ToDouble(a) * ToDouble(a) + ToDouble(b) * ToDouble(b)));
    return Select((Abs(a) == infinity) | (Abs(b) == infinity), infinity, length);
  }
};

// Min keeps its first argument on a tie or a NaN, so joining both orders gives NaN if there is one,
// and -0 before 0.
struct MinimumOp {
  F32x4 operator()(F32x4 a, F32x4 b) const { return Min(a, b) | Min(b, a); }
  I32x4 operator()(I32x4 a, I32x4 b) const { return Min(a, b); }
};
struct MaximumOp {
  // The same, but a sign that only one order has is cleared.
  F32x4 operator()(F32x4 a, F32x4 b) const {
    return (Max(a, b) | Max(b, a)) ^ SignBit(Max(a, b) ^ Max(b, a));
  }
  I32x4 operator()(I32x4 a, I32x4 b) const { return Max(a, b); }
};

struct EqualOp {
  auto operator()(auto a, auto b) const { return a == b; }
};
struct NotEqualOp {
  auto operator()(auto a, auto b) const { return a != b; }
};
struct LessOp {
  auto operator()(auto a, auto b) const { return a < b; }
};
struct LessEqualOp {
  auto operator()(auto a, auto b) const { return a <= b; }
};

U8x16 IsTrue(U8x16 x) { return ~(x == Splat(Bool{0})); }

struct LogicalAndOp {
  U8x16 operator()(U8x16 a, U8x16 b) const { return IsTrue(Min(a, b)); }
};
struct LogicalOrOp {
  U8x16 operator()(U8x16 a, U8x16 b) const { return IsTrue(a | b); }
};
struct LogicalXorOp {
  U8x16 operator()(U8x16 a, U8x16 b) const { return IsTrue(a) ^ IsTrue(b); }
};

// Floats pass through it as their bits.
struct SelectOp {
  I32x4 operator()(I32x4 condition, I32x4 a, I32x4 b) const {
    return Select(condition == Splat(0), b, a);
  }
  U8x16 operator()(U8x16 condition, U8x16 a, U8x16 b) const {
    return IsTrue(Select(IsTrue(condition), a, b));
  }
};

template <class Op, class FloatResult = float, class IntResult = int32_t>
const MapKernel& Numeric(DType dtype) {
  return dtype == DType::kInt32 ? kKernel<Op, IntResult, int32_t, int32_t>
                                : kKernel<Op, FloatResult, float, float>;
}

const MapKernel& KernelFor(BinaryOp op, DType dtype) {
  using enum BinaryOp;
  // clang-format off
  switch (op) {
    case kAdd: return Numeric<AddOp>(dtype);
    case kSubtract: return Numeric<SubtractOp>(dtype);
    case kMultiply: return Numeric<MultiplyOp>(dtype);
    case kMod: return Numeric<ModOp>(dtype);
    case kMaximum: return Numeric<MaximumOp>(dtype);
    case kMinimum: return Numeric<MinimumOp>(dtype);
    case kSquaredDifference: return Numeric<SquaredDifferenceOp>(dtype);
    case kPow: return dtype == DType::kInt32 ? kKernel<PowOp, int32_t, int32_t, int32_t>
                                             : kKernel<PiecewiseOp<PowOp, PowOp::kCost>, float, float, float>;
    case kFloorDivide: return Numeric<FloorDivideOp>(dtype);
    case kDivide: return kKernel<DivideOp, float, float, float>;
    case kPrelu: return kKernel<PreluOp, float, float, float>;
    case kAtan2: return kKernel<Atan2Op, float, float, float>;
    case kHypot: return kKernel<HypotOp, float, float, float>;
    case kReluGrad: return kKernel<ReluGradOp, float, float, float>;
    case kEluGrad: return kKernel<EluGradOp, float, float, float>;
    case kBitwiseAnd: return kKernel<BitwiseAndOp, int32_t, int32_t, int32_t>;
    case kEqual: return Numeric<EqualOp, Bool, Bool>(dtype);
    case kNotEqual: return Numeric<NotEqualOp, Bool, Bool>(dtype);
    case kLess: case kGreater: return Numeric<LessOp, Bool, Bool>(dtype);
    case kLessEqual: case kGreaterEqual: return Numeric<LessEqualOp, Bool, Bool>(dtype);
    case kLogicalAnd: return kKernel<LogicalAndOp, Bool, Bool, Bool>;
    case kLogicalOr: return kKernel<LogicalOrOp, Bool, Bool, Bool>;
    case kLogicalXor: return kKernel<LogicalXorOp, Bool, Bool, Bool>;
  }
  // clang-format on
  __builtin_unreachable();
}

}  // namespace

MapFunction BinaryFunction(BinaryOp op, DType dtype) { return {&KernelFor(op, dtype)}; }

bool IsMirrored(BinaryOp op) { return op == BinaryOp::kGreater || op == BinaryOp::kGreaterEqual; }

std::optional<MapFunction> QuickPower(float exponent) {
  if (exponent == 2) return UnaryFunction({UnaryOp::kSquare});
  if (exponent == 0.5f) return MapFunction{&kKernel<HalfPowOp, float, float>};
  if (exponent >= -WholePowOp::kMaxExponent && exponent <= WholePowOp::kMaxExponent &&
      exponent == static_cast<float>(static_cast<int32_t>(exponent))) {
    return MapFunction{&kKernel<WholePowOp, float, float>, {exponent}};
  }
  return std::nullopt;
}

MapFunction SelectFunction(DType dtype) {
  return {dtype == DType::kBool ? &kKernel<SelectOp, Bool, Bool, Bool, Bool>
                                : &kKernel<SelectOp, int32_t, Bool, int32_t, int32_t>};
}

}  // namespace lanefold::elementwise

namespace lanefold {

std::optional<DType> ResultType(BinaryOp op, DType dtype) {
  const elementwise::MapKernel& kernel = elementwise::KernelFor(op, dtype);
  if (kernel.input_types[0] != dtype) return std::nullopt;
  return kernel.output_type;
}

bool BinaryCommand::Check() const {
  return a.dtype == b.dtype && ResultType(op, a.dtype) == output.dtype &&
         IsBroadcastOf({&a, &b}, output);
}

void BinaryCommand::Run(const Context& context) const {
  using namespace elementwise;
  if (op == BinaryOp::kPow && a.dtype == DType::kFloat32 && b.size == 1) {
    if (const auto quick = QuickPower(*static_cast<const float*>(b.data()))) {
      return MapDense(*quick->kernel, a.data(), output.data(), a.size, quick->parameters,
                      context.pool);
    }
  }
  const bool mirrored = IsMirrored(op);
  const BroadcastOperand first = OperandOf(mirrored ? b : a);
  const BroadcastOperand second = OperandOf(mirrored ? a : b);
  Map(KernelFor(op, a.dtype), {&first, &second}, output.data(), {}, context.pool);
}

bool SelectCommand::Check() const {
  return if_true.dtype == output.dtype && if_false.dtype == output.dtype &&
         IsBroadcastOf({&condition, &if_true, &if_false}, output);
}

void SelectCommand::Run(const Context& context) const {
  const BroadcastOperand inputs[] = {OperandOf(condition), OperandOf(if_true), OperandOf(if_false)};
  elementwise::Map(*elementwise::SelectFunction(output.dtype).kernel,
                   {&inputs[0], &inputs[1], &inputs[2]}, output.data(), {}, context.pool);
}

}  // namespace lanefold
