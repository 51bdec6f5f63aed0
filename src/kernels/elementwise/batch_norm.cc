#include "src/kernels/elementwise/batch_norm.h"

#include "src/kernels/elementwise/lookup.h"
#include "src/kernels/elementwise/loop.h"

namespace lanefold {
namespace {

struct FactorOp {
  static constexpr uint8_t kCost = 8;
  explicit FactorOp(const elementwise::Parameters& p)
      : epsilon(Splat(static_cast<float>(p.first))) {}
  F32x4 operator()(F32x4 variance, F32x4 scale) const { return scale / Sqrt(variance + epsilon); }
  F32x4 epsilon;
};

// Folding the mean into the offset would save a subtraction, and lose data far from zero.
struct NormalizeOp {
  F32x4 operator()(F32x4 x, F32x4 mean, F32x4 factor, F32x4 offset) const {
    return (x - mean) * factor + offset;
  }
};

}  // namespace

elementwise::MapFunction elementwise::NormFactorFunction(double epsilon) {
  return {&kKernel<FactorOp, float, float, float>, {epsilon}};
}

elementwise::MapFunction elementwise::NormalizeFunction() {
  return {&kKernel<NormalizeOp, float, float, float, float, float>};
}

bool BatchNormCommand::Check() const {
  return x.shape == output.shape && IsBroadcastOf({&x, &mean, &variance, &scale, &offset}, output);
}

uint64_t BatchNormCommand::ScratchBytes(size_t /*threads*/) const {
  // If there is a factor for each output, the output itself holds them in the meantime.
  const size_t factors = Count(Broadcast(variance.shape, scale.shape));
  return factors == output.size ? 0 : uint64_t{factors} * sizeof(float);
}

void BatchNormCommand::Run(const Context& context) const {
  using namespace elementwise;
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;
  const BroadcastOperand scales = {scale ? scale.data() : &kOne, scale.shape};
  const BroadcastOperand offsets = {offset ? offset.data() : &kZero, offset.shape};
  const BroadcastOperand variances = OperandOf(variance);
  void* const factor_data = ScratchBytes(1) == 0 ? output.data() : context.scratch.data;
  const auto [kernel, parameters] = NormFactorFunction(epsilon);
  Map(*kernel, {&variances, &scales}, factor_data, parameters, context.pool);

  const BroadcastOperand values = OperandOf(x);
  const BroadcastOperand means = OperandOf(mean);
  const BroadcastOperand factors = {factor_data, BroadcastShape({&variances, &scales})};
  Map(*NormalizeFunction().kernel, {&values, &means, &factors, &offsets}, output.data(), {},
      context.pool);
}

}  // namespace lanefold
