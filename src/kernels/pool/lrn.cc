// Vectors run through the flat tensor, so that they are full however few the channels are.
#include "src/kernels/pool/lrn.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"
#include "src/kernels/elementwise/power.h"

namespace lanefold {
namespace {

constexpr size_t kTaskElements = 2048;

struct Neighbourhood {
  size_t size;
  size_t channels;
  size_t radius;

  Neighbourhood(const LrnParameters& parameters, size_t size, size_t channels)
      : size(size), channels(channels), radius(std::min(parameters.radius, channels - 1)) {}

  // For the four elements from `at` on: the sums of their neighbours, or of those squared.
  [[gnu::noinline]] F64x4 Sum(const float* values, size_t at, bool squared) const {
    const I32x4 count = Splat(static_cast<int32_t>(channels));
    const I32x4 one = Pinned(1);
    const I32x4 last = count - one;
    // Counted back from the pixel's end, so that nothing overflows.
    I32x4 channel = Splat(static_cast<int32_t>(at % channels)) - count + LaneNumbers();
    for (size_t lane = 1; lane < 4; ++lane) channel = channel - AndNot(count, channel >> 31);
    channel = channel + count - Splat(static_cast<int32_t>(radius));
    F64x4 sum = {};
    // A position before the array wraps around.
    for (size_t from = at - radius; from != at + radius + 1; ++from, channel = channel + one) {
      const I32x4 outside = (channel | (last - channel)) >> 31;
      const F64x4 x = ToDouble(AndNot(Read(values, from), BitCast<F32x4>(outside)));
      sum = sum + (squared ? x * x : x);
    }
    return sum;
  }

  F32x4 Read(const float* values, size_t from) const {
    if (from < size && from + 4 <= size) return Load(values + from);
    float lanes[4];
    for (size_t i = 0; i < 4; ++i) lanes[i] = from + i < size ? values[from + i] : 0;
    return Load(lanes);
  }

  // Calls `visit(at, lanes)` for each vector.
  template <class Visit>
  void ForEachVector(ThreadPool* pool, Visit visit) const {
    const uint64_t cost = uint64_t{size} * (64 + 16 * uint64_t{radius});
    ParallelFor(pool, DivideRoundingUp(size, kTaskElements), cost, [&](size_t task) {
      const size_t end = std::min(size, (task + 1) * kTaskElements);
      for (size_t at = task * kTaskElements; at < end; at += 4) visit(at, end - at);
    });
  }
};

F32x4 Norm(const LrnParameters& parameters, F64x4 squares) {
  return ToFloat(Filled<F64x4>(parameters.bias) + Filled<F64x4>(parameters.alpha) * squares);
}

[[gnu::noinline]] F32x4 Scale(const LrnParameters& parameters, F32x4 norm) {
  // The exponents of nearly every model.
  if (parameters.beta == 0.5f) return Splat(1.0f) / Sqrt(norm);
  if (parameters.beta == 0.75f) return Splat(1.0f) / (Sqrt(norm) * Sqrt(Sqrt(norm)));
  // A norm is seldom far from 1, so float32 will do for its logarithm, where it has one.
  const F32x4 exponent = Splat(-parameters.beta);
  const F32x4 scale = elementwise::Exp(exponent * elementwise::Log(norm));
  const F32x4 failed = scale != scale;
  return AnyBitSet(failed) ? Select(failed, elementwise::PowOp()(norm, exponent), scale) : scale;
}

}  // namespace

bool LrnCommand::Check() const { return input.rank() > 0 && output.size == input.size; }

void LrnCommand::Run(const Context& context) const {
  const Neighbourhood near(parameters, input.size, input.shape.back());
  near.ForEachVector(context.pool, [&](size_t at, size_t lanes) {
    const F32x4 norm = Norm(parameters, near.Sum(input.data(), at, true));
    StoreUpTo(output.data() + at, LoadUpTo(input.data() + at, lanes) * Scale(parameters, norm),
              lanes);
  });
}

bool LrnGradientCommand::Check() const {
  return input.rank() > 0 && output.size == input.size && output_gradient.size == input.size &&
         input_gradient.size == input.size;
}

uint64_t LrnGradientCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{input.size} * sizeof(float);
}

// dx = dy × norm^-beta - 2 alpha beta x × the sum over the neighbours of dy × output / norm.
void LrnGradientCommand::Run(const Context& context) const {
  const Neighbourhood near(parameters, input.size, input.shape.back());
  const float* const dy = output_gradient.data();
  float* const dx = input_gradient.data();
  auto* const scratch = static_cast<float*>(context.scratch.data);
  near.ForEachVector(context.pool, [&](size_t at, size_t lanes) {
    const F32x4 norm = Norm(parameters, near.Sum(input.data(), at, true));
    const F32x4 gradient = LoadUpTo(dy + at, lanes);
    StoreUpTo(dx + at, gradient * Scale(parameters, norm), lanes);
    StoreUpTo(scratch + at, gradient * (LoadUpTo(output.data() + at, lanes) / norm), lanes);
  });
  const auto factor = Filled<F64x4>(2 * parameters.alpha * parameters.beta);
  near.ForEachVector(context.pool, [&](size_t at, size_t lanes) {
    const F64x4 through_norms =
        factor * ToDouble(LoadUpTo(input.data() + at, lanes)) * near.Sum(scratch, at, false);
    StoreUpTo(dx + at, ToFloat(ToDouble(LoadUpTo(dx + at, lanes)) - through_norms), lanes);
  });
}

}  // namespace lanefold
