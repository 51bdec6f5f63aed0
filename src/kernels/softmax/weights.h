// A line's softmax is its weights over their sum, where a weight is e^x times any one constant.
//
// The usual constant is e^-max, which costs a pass to find and a rounding to apply. float32 has the
// range to do without it if the maximum is moderate, as that of logits nearly always is. Then this
// one loop, which is most of the work, need not know where lines begin and end.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/base/exp.h"
#include "src/base/magnitudes.h"
#include "src/base/quad.h"
#include "src/kernels/softmax/passes.h"

namespace lanefold::softmax {

// About 2^24 e^x; zero below -105, and constant above `highest`. NaN gives NaN. An x that is not
// zero must not be tiny, or its powers would be denormals, which processors multiply slowly.
//
// x is n L + r, where L is ln 2 cut short so that r is exact. e^L is then not 2 but 2 (1 - 24 u),
// with u = 2^-24, and one integer product makes its powers: each step adds one to an exponent and
// takes 24 from a fraction. Their ratios are off by 0.04 u a step.
class Float32Weight {
  static constexpr float kStep = 0x1.62e4p-1f;
  static constexpr int kStepsBelowZero = 152;
  static constexpr int32_t kBitsPerStep = (1 << 23) - 24;
  // The unit in the last place of 2. Adding about 2 rounds to whole steps of it, and leaves their
  // number in the low bits. The bits of 2 itself are a multiple of 2^29, and so vanish from the
  // integer product.
  static constexpr float kUnit = 0x1p-22f;

 public:
  static constexpr double kOfZero = std::bit_cast<float>(kStepsBelowZero * kBitsPerStep) / 2;

  struct Started {
    F32x4 r;
    F32x4 power;
  };

  explicit Float32Weight(float highest) : highest_(Pinned(highest)) {}

  // The two halves of a long chain. A processor overlaps more vectors if it meets several starts,
  // and then their ends.
  LANEFOLD_INLINE Started Start(F32x4 x) const {
    x = Min(Max(x, lowest_), highest_);
    const F32x4 rounded = x * to_steps_ + rounder_;
    return {ComputedHere(x - (rounded - rounder_) * from_steps_),
            BitCast<F32x4>(BitCast<I32x4>(rounded) * bits_per_step_)};
  }
  LANEFOLD_INLINE F32x4 Finish(Started x) const { return (x.r / divisor_(x.r) + half_) * x.power; }

 private:
  const F32x4 highest_;
  const F32x4 lowest_ = Pinned(-kStepsBelowZero * kStep);
  const F32x4 to_steps_ = Pinned(kUnit / kStep);
  const F32x4 from_steps_ = Pinned(kStep / kUnit);
  const F32x4 rounder_ = Pinned(2 + kStepsBelowZero * kUnit);
  const I32x4 bits_per_step_ = Pinned(kBitsPerStep);
  const ExpDivisor divisor_ = {Pinned(ExpDivisor::kQuartic), Pinned(ExpDivisor::kQuadratic),
                               Pinned(2.0f)};
  const F32x4 half_ = Pinned(0.5f);
};

// Its counterpart, e^x. Start does all the work.
struct Float64Weight {
  static constexpr double kOfZero = 1;
  struct Started {
    F64x4 power;
  };

  explicit Float64Weight(float /*highest*/) {}
  static Started Start(F64x4 x) { return {Exp(x)}; }
  static F64x4 Finish(Started x) { return x.power; }
};

template <class T>
using Weight = std::conditional_t<sizeof(T) == 8, Float64Weight, Float32Weight>;

// An exponent this near zero weighs what zero does, and is not tiny.
inline constexpr float kNearlyZero = -0x1p-35f;

// The terms of the logarithm's sum: the weight of x - max, but zero and a count in `ties` where x
// is the maximum.
template <class T>
class Terms {
 public:
  using Started = typename Weight<T>::Started;

  LANEFOLD_INLINE Started Start(Quad<T> x, Quad<T> max, I32x4& ties) const {
    const Quad<T> difference = x - max;
    Started term = weight_.Start(difference);
    const Quad<T> is_tie = difference == Filled<Quad<T>>(0);
    ties = ties - ToIntMask(is_tie);
    term.power = AndNot(term.power, is_tie);
    return term;
  }

  LANEFOLD_INLINE Quad<T> Sum(const Started* terms, size_t count) const {
    auto sum = count % 2 != 0 ? weight_.Finish(terms[count - 1]) : Filled<Quad<T>>(0);
    LANEFOLD_NO_UNROLL
    for (size_t pairs = count / 2; pairs > 0; --pairs, terms += 2) {
      sum = sum + (weight_.Finish(terms[0]) + weight_.Finish(terms[1]));
    }
    return sum;
  }

 private:
  const Weight<T> weight_{kNearlyZero};
};

// A line whose maximum is in this range needs no shift: its greatest weight is over 1, so none that
// matters is flushed to zero, and under 2^82, so the inverse of their sum is not a denormal.
inline constexpr float kLeastModerate = -16;
inline constexpr float kGreatestModerate = 40;

// Whether `count` weights with this sum may be those of a line that needs a shift. One whose sum is
// NaN does not: it comes out as NaN either way.
inline F64x4 MayNeedShift(F64x4 sum, size_t count) {
  return (sum < Filled<F64x4>(2.0 * static_cast<double>(count))) | (Filled<F64x4>(0x1p81) < sum);
}

// Guesses from the first few elements whether they can all be weighed without a shift. There must
// be at least four.
inline bool LooksModerate(const float* input, size_t count) {
  constexpr size_t kSample = 128;
  F32x4 max = Load(input);
  LANEFOLD_NO_UNROLL
  for (size_t i = 4; i + 4 <= std::min(count, kSample); i += 4) max = Max(max, Load(input + i));
  const auto greatest = FoldQuad<float>(kMax, max);
  return greatest >= kLeastModerate && greatest <= kGreatestModerate;
}
inline bool LooksModerate(const double* /*input*/, size_t /*count*/) { return false; }

// Stores the weights of exponent(x) for at least four elements, which may be their own output.
LANEFOLD_INLINE void WeighBy(const auto& exponent, const float* input, float* output,
                             size_t count) {
  // This many vectors spill some registers, but with fewer the processor waits for their long
  // chains.
  constexpr size_t kAtOnce = 8;
  const Float32Weight weight(48);
  float* const last = output + count - 4;
  const F32x4 last_input = Load(input + count - 4);
  for (; count >= 4 * kAtOnce; count -= 4 * kAtOnce, input += 4 * kAtOnce, output += 4 * kAtOnce) {
    const auto group = Group<float, kAtOnce>::At(input);
    Float32Weight::Started started[kAtOnce];
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kAtOnce; ++i) started[i] = weight.Start(exponent(group.vectors[i]));
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kAtOnce; ++i) Store(output + 4 * i, weight.Finish(started[i]));
  }
  const auto weigh = [&](F32x4 x) LANEFOLD_INLINE_LAMBDA {
    return weight.Finish(weight.Start(exponent(x)));
  };
  LANEFOLD_NO_UNROLL
  for (; output < last; input += 4, output += 4) Store(output, weigh(Load(input)));
  if (count != 0) Store(last, weigh(last_input));
}

// Weighs x - shift. A shift that is not zero is large, so no difference is tiny.
[[gnu::noinline]] inline void WeighShifted(const float* input, float* output, size_t count,
                                           float shift) {
  const F32x4 lowering = Splat(shift == 0 ? kNearlyZero : shift);
  WeighBy([&](F32x4 x) { return x - lowering; }, input, output, count);
}

[[gnu::noinline]] inline void Weigh(const float* input, float* output, size_t count) {
  if (HoldsTiny({input, std::min<size_t>(count, 32)}, 0x1p-56))
    return WeighShifted(input, output, count, 0);
  WeighBy([](F32x4 x) { return x; }, input, output, count);
}

// float64 lines are always shifted.
inline void Weigh(const double* input, double* output, size_t count) {
  const F64x2 last_input = Load(input + count - 2);
  for (size_t i = 0; i + 2 < count; i += 2) Store(output + i, Exp(Load(input + i)));
  Store(output + count - 2, Exp(last_input));
}

}  // namespace lanefold::softmax
