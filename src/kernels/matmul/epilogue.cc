#include "src/kernels/matmul/epilogue.h"

#include "src/base/inner_loop.h"
#include "src/kernels/elementwise/unary.h"

namespace lanefold {
namespace {

bool IsSloped(Activation activation) {
  return activation == Activation::kLeakyRelu || activation == Activation::kPrelu;
}

bool IsRectifier(Activation activation) {
  return activation == Activation::kRelu || activation == Activation::kRelu6;
}

// Applies every step but Elu and Sigmoid to `lanes` neighbouring channels of all the rows, so that
// the parameters of those channels stay in registers.
LANEFOLD_INLINE void ApplyDown(const Epilogue& epilogue, float* output, size_t at, size_t rows,
                               size_t row_stride, size_t channel, size_t lanes) {
  const auto parameter = [&](const float* array, float otherwise) LANEFOLD_INLINE_LAMBDA {
    return array != nullptr ? LoadUpTo(array + channel, lanes) : Splat(otherwise);
  };
  const F32x4 bias = parameter(epilogue.bias, -0.0f);
  const F32x4 mean = parameter(epilogue.mean, 0);
  const F32x4 factor = parameter(epilogue.factor, 0);
  const F32x4 offset = parameter(epilogue.offset, 0);
  const F32x4 slope = parameter(
      epilogue.activation == Activation::kPrelu ? epilogue.slopes : nullptr, epilogue.slope);
  const Rectifier rectifier = Rectifier::For(epilogue.activation);
  const F32x4 floor = Splat(rectifier.floor);
  const F32x4 ceiling = Splat(rectifier.ceiling);
  const F32x4 zero = Pinned(0.0f);
  const bool normalizes = epilogue.mean != nullptr;
  const bool sloped = IsSloped(epilogue.activation);
  const float* const residual = epilogue.residual;
  LANEFOLD_NO_UNROLL
  for (; rows > 0; --rows, at += row_stride) {
    F32x4 x = LoadUpTo(output + at, lanes) + bias;
    if (normalizes) x = (x - mean) * factor + offset;
    if (residual != nullptr) x = x + LoadUpTo(residual + at, lanes);
    x = sloped ? Select(x < zero, x * slope, x) : Rectify(x, floor, ceiling);
    StoreUpTo(output + at, x, lanes);
  }
}

}  // namespace

SplitEpilogue::SplitEpilogue(const Epilogue& whole) : bias(whole.bias), rest(whole) {
  rest.bias = nullptr;
  if (whole.mean == nullptr && whole.residual == nullptr && IsRectifier(whole.activation)) {
    rectifier = Rectifier::For(whole.activation);
    rest.activation = Activation::kLinear;
  }
}

void ApplyEpilogue(const Epilogue& epilogue, float* output, size_t start, size_t rows,
                   size_t row_stride, Range channels) {
  const Activation activation = epilogue.activation;
  if (epilogue.bias != nullptr || epilogue.mean != nullptr || epilogue.residual != nullptr ||
      IsRectifier(activation) || IsSloped(activation)) {
    const size_t end = channels.first + channels.size;
    size_t channel = channels.first;
    for (; channel + 4 <= end; channel += 4) {
      ApplyDown(epilogue, output, start + channel, rows, row_stride, channel, 4);
    }
    if (channel < end) {
      ApplyDown(epilogue, output, start + channel, rows, row_stride, channel, end - channel);
    }
  }
  if (activation != Activation::kElu && activation != Activation::kSigmoid) return;

  const Unary unary = {activation == Activation::kElu ? UnaryOp::kElu : UnaryOp::kSigmoid};
  const size_t joined = channels.size == row_stride ? rows : 1;
  for (size_t row = 0; row < rows; row += joined) {
    float* const run = output + start + row * row_stride + channels.first;
    ApplyUnary(unary, run, run, joined * channels.size, nullptr);
  }
}

}  // namespace lanefold
