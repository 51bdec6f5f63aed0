// The steps between the passes: what each line is shifted by, and then scaled or lowered by. They
// work on the slots of the first `lines` lines, rounded up to a whole vector.
#pragma once

#include <cstddef>

#include "src/base/exp.h"
#include "src/base/quad.h"
#include "src/kernels/softmax/passes.h"
#include "src/kernels/softmax/weights.h"

namespace lanefold::softmax {

// ln(1 + x) for finite x ≥ 0, accurate however small x is. NaN gives NaN.
LANEFOLD_INLINE F32x4 LogOfOnePlus(F32x4 x) {
  // 1 + x = (1 + f) 2^n with 1 + f in [√½, √2). Taking f from x, not from 1 + x, keeps its low
  // bits.
  constexpr int32_t kBitsOfRootHalf = 0x3f3504f3;
  const F32x4 one = Splat(1.0f);
  const I32x4 n = (BitCast<I32x4>(one + x) - Splat(kBitsOfRootHalf)) >> 23;
  const auto scale = BitCast<F32x4>(BitCast<I32x4>(one) - (n << 23));
  const F32x4 f = x * scale + (scale - one);
  // The series of Log in exp.cc, cut short for float32. It adds nothing to a tiny f, whose powers
  // would be slow denormals.
  const F32x4 bent = f & (Abs(f) > Splat(0x1p-25f));
  const F32x4 s = bent / (f + Splat(2.0f));
  const F32x4 z = s * s;
  const F32x4 series =
      z * (Splat(2.0f / 3) + z * (Splat(2.0f / 5) + z * (Splat(2.0f / 7) + z * Splat(2.0f / 9))));
  return ToFloat(n) * Splat(0x1.62e43p-1f) + (f - s * (bent - series));
}

LANEFOLD_INLINE F64x4 LogOfOnePlus(F64x4 x) {
  const F64x4 one = Filled<F64x4>(1);
  const F64x4 rounded = one + x;
  return Log(rounded) + (x - (rounded - one)) / rounded;
}

template <class T>
LANEFOLD_INLINE Quad<T> RoundTo(F64x4 x) {
  if constexpr (sizeof(T) == 8) {
    return x;
  } else {
    return ToFloat(x);
  }
}

template <class T>
[[gnu::noinline]] void FindLogNorms(size_t lines, LineStats<T>& stats) {
  for (size_t slot = 0; slot < lines; slot += 4) {
    const F64x4 rest = LoadQuad(stats.sum + slot) * Filled<F64x4>(1 / Weight<T>::kOfZero) +
                       ToDouble(Load(stats.ties + slot) - Splat(1));
    StoreQuad(stats.norm + slot, LogOfOnePlus(RoundTo<T>(rest)));
  }
}

// Splits 1 / sum into a power of two and the rest. Unlike a plain inverse, that scales a weight
// that is all or half of its sum to exactly 1 or 1/2, as a slow division would.
template <class T>
[[gnu::noinline]] void FindScales(size_t lines, LineStats<T>& stats) {
  const auto one = Filled<Quad<T>>(1);
  for (size_t slot = 0; slot < lines; slot += 4) {
    const Quad<T> sum = RoundTo<T>(LoadQuad(stats.sum + slot));
    auto power = Filled<Quad<T>>(0);  // A float64 line is shifted, so its greatest weight is 1.
    if constexpr (sizeof(T) == 4) {
      power = BitCast<F32x4>(Splat(0x7e800000) - (BitCast<I32x4>(sum) & Splat(0x7f800000)));
    }
    StoreQuad(stats.norm + slot, power);
    StoreQuad(stats.norm_rest + slot, (one - sum * power) / sum);
  }
}

// Whether the sums of unshifted weights, of `length` each, show that no line needed a shift.
template <class T>
bool SumsAreModerate(size_t lines, size_t length, const LineStats<T>& stats) {
  I32x4 doubts = Splat(0);
  for (size_t slot = 0; slot < lines; slot += 4) {
    doubts = doubts | ToIntMask(MayNeedShift(LoadQuad(stats.sum + slot), length));
  }
  return !AnyBitSet(doubts);
}

// Turns the maxima into shifts for Lowering, and returns whether any of them is finite and not
// zero. A line's shift depends on that line alone, and so do the bits of its results.
template <class T>
bool FindShifts(size_t lines, LineStats<T>& stats) {
  using V = Quad<T>;
  I32x4 shifted = Splat(0);
  for (size_t slot = 0; slot < lines; slot += 4) {
    V shift = LoadQuad(stats.max + slot);
    if constexpr (sizeof(T) == 4) {
      shift = AndNot(shift, (Splat(kLeastModerate) <= shift) & (shift <= Splat(kGreatestModerate)));
    }
    const V size = Abs(shift);
    shifted = shifted | ToIntMask((Filled<V>(0) < size) & (size < Filled<V>(-kLowest<T>)));
    StoreQuad(stats.max + slot, shift);
    StoreQuad(stats.norm + slot, Filled<V>(0));
  }
  return AnyBitSet(shifted);
}

// After FindShifts: makes the sum NaN where the maximum is not finite, shifted or not.
template <class T>
void SpoilInfiniteLines(size_t lines, LineStats<T>& stats) {
  for (size_t slot = 0; slot < lines; slot += 4) {
    const Quad<T> shift = LoadQuad(stats.max + slot);
    const F64x4 zero_or_nan = ToDouble(shift - shift);  // NOLINT(misc-redundant-expression)
    StoreQuad(stats.sum + slot, LoadQuad(stats.sum + slot) + zero_or_nan);
  }
}

}  // namespace lanefold::softmax
