#include "src/kernels/fft/products.h"

#include "src/base/f64x4.h"
#include "src/kernels/elementwise/loop.h"
#include "src/kernels/fft/complex.h"

namespace lanefold {
namespace {

// One part of a product or a quotient: ac ± bd, perhaps over c² + d².
struct PartOp {
  static constexpr uint8_t kCost = 32;

  explicit PartOp(const elementwise::Parameters& p)
      : sign(Filled<F64x4>(p.first)), divides(p.second != 0) {}

  F32x4 operator()(F32x4 a, F32x4 b, F32x4 c, F32x4 d) const {
    const F64x4 sum = ToDouble(a) * ToDouble(c) + ToDouble(b) * ToDouble(d) * sign;
    return ToFloat(divides ? sum / (ToDouble(c) * ToDouble(c) + ToDouble(d) * ToDouble(d)) : sum);
  }

  F64x4 sign;
  bool divides;
};

}  // namespace

bool ComplexProductCommand::Check() const {
  return a.real.shape == a.imag.shape && b.real.shape == b.imag.shape &&
         output.real.shape == output.imag.shape && IsBroadcastOf({&a.real, &b.real}, output.real);
}

void ComplexProductCommand::Run(const Context& context) const {
  const Complex<BroadcastOperand> x = {OperandOf(a.real), OperandOf(a.imag)};
  const Complex<BroadcastOperand> y = {OperandOf(b.real), OperandOf(b.imag)};
  const auto& kernel = elementwise::kKernel<PartOp, float, float, float, float, float>;
  const double sign = divides ? 1 : -1;
  const double flag = divides ? 1 : 0;
  Map(kernel, {&x.real, &x.imag, &y.real, &y.imag}, output.real.data(), {sign, flag}, context.pool);
  Map(kernel, {&x.imag, &x.real, &y.real, &y.imag}, output.imag.data(), {-sign, flag},
      context.pool);
}

}  // namespace lanefold
