// The ops of a scan, and the ways to keep four running totals.
//
// A loop calls Next for at most kStepsPerSegment steps and then EndSegment. It adds up the Growth
// of each segment before ending it, and fails unless that stays under kMaxGrowth.
//
// Every output is the total that the next one builds on, rounded. That is why a sum never moves
// against the sign of a term, nor at all for a zero: sampling from a cumulative distribution needs
// both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/base/quad.h"
#include "src/kernels/scan/driver.h"

namespace lanefold::scans {

struct Sum {
  static constexpr double kIdentity = 0;
  static constexpr double kStart = -0.0;  // Unlike 0, it leaves a leading -0 as it is.
  template <class V>
  static V Combine(V a, V b) {
    return a + b;
  }
};

struct Product {
  static constexpr double kIdentity = 1;
  static constexpr double kStart = 1;
  template <class V>
  static V Combine(V a, V b) {
    return a * b;
  }
};

// Every step in float64, or in wrapping int32.
template <class TheOp, class T>
class WideTotals {
 public:
  using Op = TheOp;
  using Element = T;
  using Total = std::conditional_t<std::is_integral_v<T>, int32_t, double>;
  using Term = Quad<Total>;
  using ForWideColumns = WideTotals;

  WideTotals() = default;
  explicit WideTotals(Quad<Total> totals) : totals_(totals) {}

  // Between segments, the totals can be stored in the room of four `Total`s, and read back.
  LANEFOLD_INLINE static WideTotals Resume(const Total* from) { return WideTotals(LoadQuad(from)); }
  LANEFOLD_INLINE void Suspend(Total* to) const { StoreQuad(to, totals_); }

  LANEFOLD_INLINE static Term ToTerm(Quad<T> x) {
    if constexpr (std::is_same_v<T, float>) {
      return ToDouble(x);
    } else {
      return x;
    }
  }

  LANEFOLD_INLINE Quad<T> Next(Term term) {
    totals_ = Op::Combine(totals_, term);
    if constexpr (std::is_same_v<T, float>) {
      return ToFloat(totals_);
    } else {
      return totals_;
    }
  }
  // Gives each lane the total of another lane. The two must have had equal totals when the segment
  // began.
  template <int... kLanes>
  LANEFOLD_INLINE void Shuffle() {
    totals_ = ShuffleQuads<kLanes...>(totals_, totals_);
  }
  static F32x4 Growth() { return Splat(-0.0f); }
  // Flushes a denormal product to zero. Factors over a half would round it back to itself for good,
  // and each such step is slow.
  LANEFOLD_INLINE void EndSegment() {
    if constexpr (std::is_same_v<Op, Product> && std::is_same_v<Total, double>)
      FlushIf(Abs(totals_), 0x1p-1022);
  }
  // Does that ahead of a segment's last term, in place of EndSegment. Eight float32 denormals have
  // a denormal product, and a short row cannot make up for the time that this takes.
  LANEFOLD_INLINE void EndSegmentAhead(Term term)
    requires(std::is_same_v<Op, Product> && std::is_same_v<T, float>)
  {
    FlushIf(Abs(totals_ * (term * Filled<F64x4>(0x1p200))), 0x1p-822);
  }
  Quad<Total> totals() const { return totals_; }

 private:
  // Leaves only the sign of each total whose `size` is under `bound`.
  LANEFOLD_INLINE void FlushIf(F64x4 size, double bound) {
    totals_ = AndNot(totals_, Abs(totals_) & (size < Filled<F64x4>(bound)));
  }

  Quad<Total> totals_ = Filled<Quad<Total>>(static_cast<Total>(Op::kStart));
};

// Returns by how much `sum`, the rounded a + b, exceeds the exact one, or if kNegated falls short
// of it. This is Knuth's method, in the form whose correction leaves a total of -0 as it is.
//
// The error of an infinite sum comes out as NaN, and is replaced by zero so that it does not spoil
// the total. The test is on a part of it that is NaN whenever the whole is. That is ready sooner,
// which matters because the next segment waits for the result.
template <bool kNegated = false>
LANEFOLD_INLINE F32x4 Excess(F32x4 a, F32x4 b, F32x4 sum) {
  const F32x4 taken = sum - a;
  const F32x4 kept = sum - taken;
  const F32x4 excess = (kept - a) + (taken - b);
  return (kNegated ? -excess : excess) & (kept == kept);  // NOLINT(misc-redundant-expression)
}

// Keeps a float32 total and its rounding error, which is found once a segment. That needs no
// conversion to float64. A segment is one chain, so a step takes two additions: wide columns would
// be bound by a third.
class ChainedSums {
 public:
  ChainedSums() = default;

  LANEFOLD_INLINE static ChainedSums Resume(const double* from) {
    return {BitCast<F32x4>(Load(from)), BitCast<F32x4>(Load(from + 2))};
  }
  LANEFOLD_INLINE void Suspend(double* to) const {
    StoreQuad(to, F64x4{BitCast<F64x2>(start_), BitCast<F64x2>(excess_)});
  }

  // The branch folds away where a loop is unrolled.
  LANEFOLD_INLINE F32x4 Next(F32x4 term) {
    added_ = is_first_ ? term - excess_ : added_ + term;
    is_first_ = false;
    return start_ + added_;
  }
  // A chain that overflows stays infinite or NaN to its end.
  LANEFOLD_INLINE F32x4 Growth() const { return Abs(added_); }
  LANEFOLD_INLINE void EndSegment() {
    const F32x4 sum = start_ + added_;
    *this = {sum, Excess(start_, added_, sum)};
  }

 private:
  ChainedSums(F32x4 start, F32x4 excess) : start_(start), excess_(excess) {}

  F32x4 start_ = Splat(-0.0f);  // The last output before this segment.
  F32x4 excess_ = Splat(0.0f);
  F32x4 added_ = Splat(0.0f);  // The segment's terms, less the excess.
  bool is_first_ = true;
};

// The same, with each segment summed in two halves. Four equal terms add up exactly, and so
// constant data does not drift. The halves also need not wait for the segment before.
class SegmentedSums {
 public:
  using Op = Sum;
  using Element = float;
  using Total = double;
  using Term = F32x4;
  using ForWideColumns = ChainedSums;

  SegmentedSums() = default;
  explicit SegmentedSums(F64x4 totals)
      : start_(ToFloat(totals)), rest_(-ToFloat(ToDouble(start_) - totals)) {
    rest_ = rest_ & (rest_ == rest_);  // NOLINT(misc-redundant-expression)
  }

  LANEFOLD_INLINE static SegmentedSums Resume(const double* from) {
    return {BitCast<F32x4>(Load(from)), BitCast<F32x4>(Load(from + 2))};
  }
  LANEFOLD_INLINE void Suspend(double* to) const {
    StoreQuad(to, F64x4{BitCast<F64x2>(start_), BitCast<F64x2>(rest_)});
  }

  static Term ToTerm(F32x4 x) { return x; }

  // The branch folds away where a loop is unrolled.
  LANEFOLD_INLINE F32x4 Next(Term term) {
    if (steps_++ == kStepsPerSegment / 2) {
      rest_ = rest_ + half_;
      half_ = Splat(-0.0f);
    }
    half_ = half_ + term;
    return start_ + (rest_ + half_);
  }
  template <int... kLanes>
  LANEFOLD_INLINE void Shuffle() {
    half_ = ShuffleQuads<kLanes...>(half_, half_);
  }
  // A half that overflows stays infinite or NaN to its end.
  LANEFOLD_INLINE F32x4 Growth() const { return Abs(rest_) + Abs(half_); }
  LANEFOLD_INLINE void EndSegment() {
    const F32x4 added = rest_ + half_;
    const F32x4 sum = start_ + added;
    *this = {sum, Excess<true>(start_, added, sum)};
  }
  LANEFOLD_INLINE F64x4 totals() const { return ToDouble(start_) + ToDouble(rest_); }

 private:
  SegmentedSums(F32x4 start, F32x4 rest) : start_(start), rest_(rest) {}

  // The totals are the sum of these three.
  F32x4 start_ = Splat(-0.0f);  // The last output before this segment.
  F32x4 rest_ = Splat(-0.0f);   // Its rounding error, to which the first half is added.
  F32x4 half_ = Splat(-0.0f);
  size_t steps_ = 0;
};

}  // namespace lanefold::scans
