// A line's softmax is its weights over their sum, where a weight is e^x times any one constant.
//
// The usual constant is e^-max, which costs a pass to find and a rounding to apply. float32 has the
// range to do without it if the maximum is moderate, as that of logits nearly always is. Then this
// one loop, which is most of the work, need not know where lines begin and end.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/base/exp.h"
#include "src/base/magnitudes.h"
#include "src/base/quad.h"
#include "src/kernels/softmax/passes.h"

namespace lanefold::softmax {

// About 2^24 e^x; zero below -105, and constant above 48. NaN gives NaN.
//
// x is n L + r, where L is ln 2 cut short so that r is exact. e^L is then not 2 but 2 (1 - 24 u),
// with u = 2^-24, and one integer product makes its powers: each step adds one to an exponent and
// takes 24 from a fraction. Their ratios are off by 0.04 u a step.
class Float32Weight {
 public:
  LANEFOLD_INLINE F32x4 operator()(F32x4 x) const {
    x = Min(Max(x, lowest_), highest_);
    const F32x4 rounded = x * to_steps_ + rounder_;
    const F32x4 r = x - (rounded - rounder_) * from_steps_;
    const auto power = BitCast<F32x4>(BitCast<I32x4>(rounded) * bits_per_step_);
    // e^r / 2 = 1/2 + r / (r coth(r/2) - r), and r coth(r/2) is within 2^-28 of a quadratic in r².
    const F32x4 r2 = r * r;
    return (r / ((r2 * quartic_ + quadratic_) * r2 - r + two_) + half_) * power;
  }

 private:
  static constexpr float kStep = 0x1.62e4p-1f;
  static constexpr int kStepsBelowZero = 152;
  // The unit in the last place of 2. Adding about 2 rounds to whole steps of it, and leaves their
  // number in the low bits. The bits of 2 itself are a multiple of 2^29, and so vanish from the
  // integer product.
  static constexpr float kUnit = 0x1p-22f;

  const F32x4 lowest_ = Pinned(-kStepsBelowZero * kStep);
  const F32x4 highest_ = Pinned(48.0f);
  const F32x4 to_steps_ = Pinned(kUnit / kStep);
  const F32x4 from_steps_ = Pinned(kStep / kUnit);
  const F32x4 rounder_ = Pinned(2 + kStepsBelowZero * kUnit);
  const I32x4 bits_per_step_ = Pinned(int32_t{(1 << 23) - 24});
  const F32x4 quartic_ = Pinned(-0x1.6a8646p-9f);
  const F32x4 quadratic_ = Pinned(0x1.555512p-3f);
  const F32x4 two_ = Pinned(2.0f);
  const F32x4 half_ = Pinned(0.5f);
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

// Stores weigh(x) for at least four elements, which may be their own output.
LANEFOLD_INLINE void WeighBy(const auto& weigh, const float* input, float* output, size_t count) {
  // This many vectors spill some registers, but with fewer the processor waits for their long
  // chains.
  constexpr size_t kAtOnce = 8;
  float* const last = output + count - 4;
  const F32x4 last_input = Load(input + count - 4);
  for (; count >= 4 * kAtOnce; count -= 4 * kAtOnce, input += 4 * kAtOnce, output += 4 * kAtOnce) {
    Group<float, kAtOnce>::At(input).Mapped(weigh).StoreTo(output);
  }
  LANEFOLD_NO_UNROLL
  for (; output < last; input += 4, output += 4) Store(output, weigh(Load(input)));
  if (count != 0) Store(last, weigh(last_input));
}

// Weighs x - shift. A difference so small that it weighs the same as zero is made zero, because its
// powers would be denormals, which processors multiply slowly.
[[gnu::noinline]] inline void WeighShifted(const float* input, float* output, size_t count,
                                           float shift) {
  const Float32Weight weight;
  const I32x4 top_of_exponent = Pinned(int32_t{0x70000000});
  const I32x4 least = Pinned(int32_t{0x30000000});  // 2^-31.
  const auto weigh = [&](F32x4 x) LANEFOLD_INLINE_LAMBDA {
    x = x - Splat(shift);
    return weight(AndNot(x, BitCast<F32x4>((BitCast<I32x4>(x) & top_of_exponent) < least)));
  };
  WeighBy(weigh, input, output, count);
}

[[gnu::noinline]] inline void Weigh(const float* input, float* output, size_t count) {
  if (HoldsTiny({input, std::min<size_t>(count, 32)}, 0x1p-56))
    return WeighShifted(input, output, count, 0);
  WeighBy(Float32Weight(), input, output, count);
}

// float64 lines are always shifted.
inline void Weigh(const double* input, double* output, size_t count) {
  const F64x2 last_input = Load(input + count - 2);
  for (size_t i = 0; i + 2 < count; i += 2) Store(output + i, Exp(Load(input + i)));
  Store(output + count - 2, Exp(last_input));
}

}  // namespace lanefold::softmax
