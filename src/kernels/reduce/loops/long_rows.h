// The loop that runs along one output's rows, and leaves a share of them in each lane.
#pragma once

#include <algorithm>

#include "src/base/inner_loop.h"
#include "src/kernels/reduce/loops/common.h"

namespace lanefold::reduce {

// Folds the `run` elements at `at`, at least a vector of them, into `total`: a share to each lane.
template <class F>
LANEFOLD_INLINE WideOf<F> TakeLongRow(WideOf<F> total, const std::byte* at, size_t run,
                                      int32_t position, Site<typename F::V> site) {
  constexpr int32_t kLanes = F::V::kLanes;
  const auto term = [&](int32_t element) LANEFOLD_INLINE_LAMBDA -> Term<F> {
    const auto values = F::In::Read(at + element * ptrdiff_t{sizeof(typename F::In::Element)});
    return {values, {site.center, Splat(position) + Splat(element), site.parameter}};
  };
  const auto advance = [&](int32_t elements) LANEFOLD_INLINE_LAMBDA {
    at = Opaque(at + elements * sizeof(typename F::In::Element));
    position += elements;
  };

  // There are several states, so that the additions of one need not wait for another's. Starting
  // them afresh now and then helps in the same way, even where rounding does not call for it. A
  // coarse fold has no trees, and so needs more.
  constexpr int32_t kStates = F::kCoarse ? 4 : 2;
  const auto take_share = [&](StateOf<F> state, int32_t first) LANEFOLD_INLINE_LAMBDA {
    if constexpr (kStates == 4) return Take<F>(state, term(first), term(first + kLanes));
    return Take<F>(state, term(first), term(first + kLanes), term(first + 2 * kLanes),
                   term(first + 3 * kLanes));
  };
  size_t steps_left = run / (8 * kLanes);
  run %= 8 * kLanes;
  LANEFOLD_NO_UNROLL
  while (steps_left > 0) {
    const int32_t first = position;
    auto states = Identities<F, kStates>();
    constexpr size_t kMaxSteps = F::kCoarse           ? kStretch / (8 * kLanes)
                                 : kHasShortBlocks<F> ? kMaxRoundings - 2
                                                      : 32;
    size_t steps = std::min(steps_left, kMaxSteps);
    steps_left -= steps;
    LANEFOLD_NO_UNROLL
    do {
      LANEFOLD_UNROLL
      for (int32_t i = 0; i < kStates; ++i)
        states[i] = take_share(states[i], 8 / kStates * kLanes * i);
      advance(8 * kLanes);
    } while (--steps != 0);
    if constexpr (kStates == 4)
      states = {Join<F>(states[0], states[2]), Join<F>(states[1], states[3])};
    total = F::Merge(total, WidenAt<F>(Join<F>(states[0], states[1]), first));
  }
  if (run == 0) return total;

  // The last vector ends with the row, and so may begin before `position`.
  const int32_t first = std::max(position - kLanes, 0);
  StateOf<F> state = F::Identity();
  LANEFOLD_NO_UNROLL
  for (; run >= kLanes; run -= kLanes) {
    state = Take<F>(state, term(0));
    advance(kLanes);
  }
  if (run != 0) {
    const Term<F> tail = term(static_cast<int32_t>(run) - kLanes);
    if constexpr (F::kSelects) {
      state = Take<F>(state, tail);
    } else {
      state = F::Append(state, KeepTail(run, Map<F>(tail), F::Identity()));
    }
  }
  return F::Merge(total, WidenAt<F>(state, first));
}

template <class F>
void LongRows(const Block& block, size_t output, void* share) {
  using V = typename F::V;
  Site<V> site = {{}, {}, block.destination.parameter};
  if constexpr (F::kCentered) {
    using Real = typename F::In::Real;
    site.center = Filled<V>(static_cast<const Real*>(block.destination.centers)[output]);
  }
  const std::byte* at = block.input + block.starts[output];
  WideOf<F> total = F::Widen(F::Identity());
  const Row* row = block.rows.data();
  do {
    total = TakeLongRow<F>(total, at + row->offset, block.run, row->position, site);
  } while (++row != block.rows.data() + block.rows.size());
  *static_cast<WideOf<F>*>(share) = F::Shift(total, LaneNumbers());
}

}  // namespace lanefold::reduce
