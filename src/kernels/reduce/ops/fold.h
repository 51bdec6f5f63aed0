// An op is a *fold*, which gathers elements, and an *ending*, which turns what was gathered into an
// output. Ops that differ only at the end, such as sum and mean, share a fold and its loops.
//
// A fold works on vectors, with every lane on its own:
//
//   In                       The Source that it reads.
//   State Identity()
//   State Map(vector, site)  The state of one element, and
//   State Combine(a, b)      of a few.
//   Wide Widen(state)
//   Wide Merge(wide, wide)   For any number of elements, in any order.
//
// A fold that gains nothing by trees has Take(state, vector, site) in place of Map, and gets the
// vectors in order. To save work, a fold may add MapTwo to Map, MapSteps to Take, or
// JoinLanes to Combine; see extremes.h.
//
// A fold whose floats can overflow or underflow on the way to a result that does not says so by
// `Over<Source>`, the same fold over other lanes. It then gets loops to rescue it; see rescue.h.
//
// An ending is `Apply(wide, totals)`. It may add `ApplyToState`, to spare a short float32 reduction
// the trip through float64.
#pragma once

#include "src/base/f64x4.h"
#include "src/base/simd.h"
#include "src/kernels/reduce/formats.h"
#include "src/kernels/reduce/hoisted.h"
#include "src/kernels/reduce/kernel.h"

namespace lanefold::reduce {

// What a fold may know of a vector besides its values. What it does not use costs nothing.
template <class V>
struct Site {
  V center;  // Only if the fold is `kCentered`.
  I32x4 position;
  double parameter;
};

// What an ending may know besides the accumulator.
struct Totals {
  F64x4 center;  // Only if the fold is `kCentered`.
  double count;
  double parameter;
};

// The defaults, for a fold `Self` to inherit.
template <class Self, class Input>
struct Fold {
  using In = Input;
  using V = typename In::Vector;
  static constexpr bool kCentered = false;
  static constexpr bool kHasPositions = false;
  // Whether it picks among the elements, so that taking one twice makes no difference.
  static constexpr bool kSelects = false;
  // These three become the fields of ReduceKernel that have the same names.
  static constexpr bool kHasShortBlocks = true;
  static constexpr size_t kMaxRunByLane = 3;
  static constexpr size_t kMaxDenseRun = 32;
  // Whether it wants each widened state shifted to the position of its block.
  static constexpr bool kCoarse = false;

  static constexpr size_t kMaxTree = 8;
  static constexpr bool kSquares = false;
  static constexpr bool kMultiplies = false;
  template <class Other>
  using Over = void;

  // Combines a running state with that of at most `kMaxTree` more elements.
  template <class State>
  LANEFOLD_INLINE static State Append(State running, State later) {
    return Self::Combine(running, later);
  }
  template <class State>
  LANEFOLD_INLINE static State Widen(State state) {
    return state;
  }
  template <class Wide>
  LANEFOLD_INLINE static Wide Merge(Wide a, Wide b) {
    return Self::Combine(a, b);
  }
  // Adds `distance` to the positions that the accumulator holds, if it holds any.
  template <class Wide>
  LANEFOLD_INLINE static Wide Shift(Wide wide, I32x4 /*distance*/) {
    return wide;
  }
};

// Maps that several folds take.

struct Itself {
  template <class V>
  LANEFOLD_INLINE static V Of(V x) {
    return x;
  }
};

struct Magnitude {
  template <class V>
  LANEFOLD_INLINE static V Of(V x) {
    return Abs(x);
  }
};

template <class V>
LANEFOLD_INLINE V IsNan(V x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class V>
LANEFOLD_INLINE V IsNumber(V x) {
  return x == x;  // NOLINT(misc-redundant-expression)
}

template <class V>
LANEFOLD_INLINE V IsFinite(V x) {
  return IsNumber(x - x);  // NOLINT(misc-redundant-expression)
}

// The ending for a result that is the accumulator itself.
struct AsIs {
  static auto Apply(auto wide, const Totals& /*totals*/) { return wide; }
};

inline F64x4 Doubles(double x) { return Filled<F64x4>(x); }

}  // namespace lanefold::reduce
