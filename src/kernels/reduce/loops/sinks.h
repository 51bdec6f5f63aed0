// Where an inner loop puts the state of each unit, and how it notices what it must report as
// Doubts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/loops/common.h"
#include "src/kernels/reduce/ops/rescue.h"

namespace lanefold::reduce {

// Notices whether any total or state is NaN, infinite or huge, by adding them all up and testing
// that one sum. Many large ones may raise a false alarm.
template <class F>
class TotalsWatch {
 public:
  LANEFOLD_INLINE void Note(auto total) {
    if constexpr (NeedsRescue<F>) Add(total);
  }
  Doubts doubts() const {
    const bool has_doubts =
        AnyBitSet(~(Abs(probe_) < Splat(kHugeTotal))) || AnyBitSet(~IsFinite(narrow_probe_));
    return NeedsRescue<F> && has_doubts ? kNotFinite : 0;
  }

 private:
  template <class Part>
  LANEFOLD_INLINE void Add(Part part) {
    if constexpr (IsPair<Part>) {
      Add(part.first);
      Add(part.second);
    } else if constexpr (std::is_same_v<Part, F32x4>) {
      narrow_probe_ = narrow_probe_ + part;
    } else if constexpr (std::is_same_v<Part, F64x4>) {
      // Only totals of float64 can be huge, and must not hide that by cancelling.
      if constexpr (std::is_same_v<typename F::V, F64x4>) part = Abs(part);
      probe_ = probe_ + (part.low + part.high);
    }
  }

  F64x2 probe_ = Splat(0.0);
  F32x4 narrow_probe_ = Splat(0.0f);
};

// Applies the ending to states or accumulators, writes the results, and notes any doubts about
// them.
template <class F, class Ending, class Out>
class Results {
 public:
  LANEFOLD_INLINE void End(Out* to, WideOf<F> wide, const Totals& totals) {
    if constexpr (requires { Ending::Unbeaten(wide); })
      not_finite_ = not_finite_ | Ending::Unbeaten(wide);
    Put(to, Ending::Apply(wide, totals));
  }
  template <class Result>
  LANEFOLD_INLINE void Put(Out* to, Result result) {
    if constexpr (NeedsRescue<F> && sizeof(Result) > 4 * sizeof(Out)) {
      Put(to, ToFloat(result));
    } else {
      Write(to, result);
      if constexpr (NeedsRescue<F>) Note(result);
    }
  }
  Doubts doubts() const {
    return (AnyBitSet(not_finite_) ? kNotFinite : 0) | (AnyBitSet(small_) ? kSmall : 0);
  }

 private:
  template <class Result>
  LANEFOLD_INLINE void Note(Result result) {
    if constexpr (sizeof(Out) == 4) {
      not_finite_ =
          not_finite_ | BitCast<I32x4>(result - result);  // NOLINT(misc-redundant-expression)
    } else {
      not_finite_ = not_finite_ | ~ToIntMask(IsFinite(result));
    }
    constexpr auto kLeast = static_cast<Out>(kSafeRange<F, Ending>.least_output);
    if constexpr (kLeast != 0) small_ = small_ | ToIntMask(result < Filled<Result>(kLeast));
  }

  I32x4 not_finite_ = Splat(0);
  I32x4 small_ = Splat(0);
};

// The sink of ReduceKernel::merging.
template <class F>
class Merging {
 public:
  explicit Merging(const Block& block)
      : totals_(static_cast<WideOf<F>*>(block.accumulators)), position_(block.rows[0].position) {}

  static constexpr bool kMerges = true;
  static size_t FirstOutput(size_t /*unit*/) { return 0; }
  LANEFOLD_INLINE void Put(size_t unit, size_t /*first_output*/, StateOf<F> state) {
    const WideOf<F> total = Merge(unit, WidenAt<F>(state, position_));
    // A total of float32 stays finite as long as its states do, and those are cheaper to watch.
    if constexpr (std::is_same_v<typename F::V, F32x4>) {
      watch_.Note(state);
    } else {
      watch_.Note(total);
    }
  }
  LANEFOLD_INLINE void PutWide(size_t unit, size_t /*first_output*/, WideOf<F> wide) {
    watch_.Note(Merge(unit, wide));
  }
  Doubts doubts() const { return watch_.doubts(); }

 private:
  LANEFOLD_INLINE WideOf<F> Merge(size_t unit, WideOf<F> wide) {
    return totals_[unit] = F::Merge(totals_[unit], wide);
  }

  WideOf<F>* totals_;
  int32_t position_;
  TotalsWatch<F> watch_;
};

// The sink of ReduceKernel::writing, for endings that do not read the center.
template <class F, class Ending, class Out>
class Writing {
 public:
  explicit Writing(const Block& block)
      : outputs_(static_cast<Out*>(block.destination.outputs)),
        first_outputs_(block.destination.first_outputs),
        totals_{.center = {},
                .count = block.destination.count,
                .parameter = block.destination.parameter} {}

  static constexpr bool kMerges = false;
  size_t FirstOutput(size_t unit) const { return first_outputs_[unit]; }
  LANEFOLD_INLINE void Put(size_t unit, size_t first_output, StateOf<F> state) {
    if constexpr (requires { Ending::ApplyToState(state, totals_); }) {
      results_.Put(outputs_ + first_output, Ending::ApplyToState(state, totals_));
    } else {
      PutWide(unit, first_output, F::Widen(state));
    }
  }
  LANEFOLD_INLINE void PutWide(size_t /*unit*/, size_t first_output, WideOf<F> wide) {
    results_.End(outputs_ + first_output, wide, totals_);
  }
  Doubts doubts() const { return results_.doubts(); }

 private:
  Out* outputs_;
  const uint32_t* first_outputs_;
  Totals totals_;
  Results<F, Ending, Out> results_;
};

}  // namespace lanefold::reduce
