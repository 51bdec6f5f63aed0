// Vectors run through the flat tensor, so that they are full however few the channels are.
#include "src/kernels/pool/lrn.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/exp.h"
#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"
#include "src/kernels/elementwise/power.h"

namespace lanefold {
namespace {

constexpr size_t kTaskElements = 2048;

// Loads a vector from position `from` of an array of `size`, with zeros for what lies outside it.
template <class T>
LANEFOLD_INLINE Vec<T> LoadClipped(const T* values, size_t size, size_t from) {
  constexpr size_t kLanes = Vec<T>::kLanes;
  if (from < size && from + kLanes <= size) return Load(values + from);
  T lanes[kLanes];
  for (size_t i = 0; i < kLanes; ++i) lanes[i] = from + i < size ? values[from + i] : 0;
  return Load(lanes);
}

LANEFOLD_INLINE F64x4 WidenMask(I32x4 mask) {
  return {{wasm_i32x4_shuffle(mask.raw, mask.raw, 0, 0, 1, 1)},
          {wasm_i32x4_shuffle(mask.raw, mask.raw, 2, 2, 3, 3)}};
}

struct Neighbourhood {
  size_t size;
  size_t channels;
  size_t radius;

  Neighbourhood(const LrnParameters& parameters, size_t size, size_t channels)
      : size(size), channels(channels), radius(std::min(parameters.radius, channels - 1)) {}

  // For each of the four elements from `at` on, adds up a term of each of its neighbours.
  // `terms(from, outside)` gives those of four elements in a row, with zeros where the mask is set.
  template <class Terms>
  LANEFOLD_INLINE F64x4 Sum(size_t at, Terms terms) const {
    const I32x4 count = Splat(static_cast<int32_t>(channels));
    const I32x4 one = Pinned(1);
    const I32x4 last = count - one;
    // Each lane's channel is first counted back from the end of the pixel, so that it cannot
    // overflow.
    I32x4 channel = Splat(static_cast<int32_t>(at % channels)) - count + LaneNumbers();
    for (size_t lane = 1; lane < 4; ++lane) channel = channel - AndNot(count, channel >> 31);
    channel = channel + count - Splat(static_cast<int32_t>(radius));
    F64x4 sum = {};
    // A position before the array wraps around.
    for (size_t from = at - radius; from != at + radius + 1; ++from, channel = channel + one) {
      const I32x4 outside = (channel | (last - channel)) >> 31;
      sum = sum + terms(from, outside);
    }
    return sum;
  }

  LANEFOLD_INLINE F64x4 SumOfSquares(const float* values, size_t at) const {
    return Sum(at, [values, size = size](size_t from, I32x4 outside) LANEFOLD_INLINE_LAMBDA {
      const F64x4 x = ToDouble(AndNot(LoadClipped(values, size, from), BitCast<F32x4>(outside)));
      return x * x;
    });
  }

  LANEFOLD_INLINE F64x4 SumOfValues(const double* values, size_t at) const {
    return Sum(at, [values, size = size](size_t from, I32x4 outside) LANEFOLD_INLINE_LAMBDA {
      return AndNot(F64x4{LoadClipped(values, size, from), LoadClipped(values, size, from + 2)},
                    WidenMask(outside));
    });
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

LANEFOLD_INLINE F64x4 Norm(const LrnParameters& parameters, F64x4 squares) {
  return Filled<F64x4>(parameters.bias) + Filled<F64x4>(parameters.alpha) * squares;
}

[[gnu::noinline]] F32x4 Power(F32x4 base, F32x4 exponent) {
  return elementwise::PowOp()(base, exponent);
}

// norm^-beta, in float32.
LANEFOLD_INLINE F32x4 NarrowScale(float beta, F32x4 norm) {
  // Nearly every model has one of these two exponents.
  if (beta == 0.5f) return Splat(1.0f) / Sqrt(norm);
  if (beta == 0.75f) return Splat(1.0f) / (Sqrt(norm) * Sqrt(Sqrt(norm)));
  const F32x4 exponent = Splat(-beta);
  const F32x4 scale = elementwise::Exp(exponent * elementwise::Log(norm));
  // A negative norm has no logarithm, but may still have a whole power.
  const F32x4 failed = scale != scale;
  return AnyBitSet(failed) ? Select(failed, Power(norm, exponent), scale) : scale;
}

// Replaces the `narrow` scales of the lanes in `far` with ones worked out in float64. A norm that
// is zero or not finite is the same in float32, and keeps its scale.
[[gnu::noinline]] F64x4 WideScale(float beta, F64x4 norm, F32x4 narrow, I32x4 far) {
  const auto zero = Filled<F64x4>(0);
  // The limit keeps the scale finite, so that it leaves an input of zero at zero.
  const auto limit = Filled<F64x4>(600);
  const F64x4 magnitude = Exp(Max(Min(Filled<F64x4>(-beta) * Log(Abs(norm)), limit), -limit));
  const F32x4 unit = ToFloat(Select(norm < zero, Filled<F64x4>(-1), Filled<F64x4>(1)));
  const F64x4 sign = ToDouble(Power(unit, Splat(-beta)));
  const F64x4 has_logarithm = (norm != zero) & (norm - norm == zero);
  return Select(WidenMask(far) & has_logarithm, magnitude * sign, ToDouble(narrow));
}

// norm^-beta. It is worked out in float32 where both it and the norm are within 2^±40.
LANEFOLD_INLINE F64x4 Scale(float beta, F64x4 norm) {
  const F32x4 rounded = ToFloat(norm);
  const F32x4 scale = NarrowScale(beta, rounded);
  const F32x4 least = Min(Abs(rounded), Abs(scale));
  const F32x4 most = Max(Abs(rounded), Abs(scale));
  const F32x4 far = (least < Splat(0x1p-40f)) | (most > Splat(0x1p40f));
  return AnyBitSet(far) ? WideScale(beta, norm, scale, BitCast<I32x4>(far)) : ToDouble(scale);
}

}  // namespace

bool LrnCommand::Check() const { return input.rank() > 0 && output.size == input.size; }

void LrnCommand::Run(const Context& context) const {
  const Neighbourhood near(parameters, input.size, input.shape.back());
  const float* const x = input.data();
  float* const y = output.data();
  near.ForEachVector(context.pool, [&](size_t at, size_t lanes) {
    const F64x4 scale = Scale(parameters.beta, Norm(parameters, near.SumOfSquares(x, at)));
    StoreUpTo(y + at, ToFloat(ToDouble(LoadUpTo(x + at, lanes)) * scale), lanes);
  });
}

bool LrnGradientCommand::Check() const {
  return input.rank() > 0 && output_gradient.size == input.size &&
         input_gradient.size == input.size;
}

uint64_t LrnGradientCommand::ScratchBytes(size_t /*threads*/) const {
  return (uint64_t{input.size} + 3) / 4 * sizeof(F64x4);
}

// With direct = dy × norm^-beta, the gradient is direct - 2 alpha beta x × the sum over the
// neighbours of direct × x / norm. The terms of that sum leave float32's range long before the
// gradient does, so they are kept in float64.
void LrnGradientCommand::Run(const Context& context) const {
  const Neighbourhood near(parameters, input.size, input.shape.back());
  const float* const x = input.data();
  const float* const dy = output_gradient.data();
  float* const dx = input_gradient.data();
  auto* const terms = static_cast<double*>(context.scratch.data);
  const auto norm_at = [&](size_t at) LANEFOLD_INLINE_LAMBDA {
    return Norm(parameters, near.SumOfSquares(x, at));
  };
  const auto direct_at = [&](size_t at, size_t lanes, F64x4 norm) LANEFOLD_INLINE_LAMBDA {
    return ToDouble(LoadUpTo(dy + at, lanes)) * Scale(parameters.beta, norm);
  };
  near.ForEachVector(context.pool, [&](size_t at, size_t lanes) {
    const F64x4 norm = norm_at(at);
    const F64x4 direct = direct_at(at, lanes, norm);
    StoreUpTo(dx + at, ToFloat(direct), lanes);
    const F64x4 term = direct * (ToDouble(LoadUpTo(x + at, lanes)) / norm);
    Store(terms + at, term.low);
    Store(terms + at + 2, term.high);
  });
  const auto factor = Filled<F64x4>(2 * parameters.alpha * parameters.beta);
  near.ForEachVector(context.pool, [&](size_t at, size_t lanes) {
    const F32x4 stored = LoadUpTo(dx + at, lanes);
    F64x4 direct = ToDouble(stored);
    // The direct part may have overflowed float32 even though the difference does not.
    if (const F32x4 lost = Abs(stored) == Splat(elementwise::kInfinity); AnyBitSet(lost)) {
      direct = Select(WidenMask(BitCast<I32x4>(lost)), direct_at(at, lanes, norm_at(at)), direct);
    }
    const F64x4 through_norms =
        factor * ToDouble(LoadUpTo(x + at, lanes)) * near.SumOfValues(terms, at);
    StoreUpTo(dx + at, ToFloat(direct - through_norms), lanes);
  });
}

}  // namespace lanefold
