// What the inner loops share. They are written once for every fold `F`, and for either sink.
//
// V8 neither folds a load into its use nor moves work ahead of a later load, so these loops are
// bound by the count of instructions, and spill if a step loads more than about eight vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/lanes.h"
#include "src/kernels/reduce/ops/fold.h"

namespace lanefold::reduce {

template <class F>
using StateOf = decltype(F::Identity());
template <class F>
using WideOf = decltype(F::Widen(F::Identity()));
template <class F>
inline constexpr size_t kVectorBytes = F::V::kLanes * sizeof(typename F::In::Element);

template <class F>
inline constexpr bool kHasShortBlocks = F::kHasShortBlocks && !F::kSelects;

template <class F, size_t kCount>
LANEFOLD_INLINE std::array<StateOf<F>, kCount> Identities() {
  std::array<StateOf<F>, kCount> states;
  for (StateOf<F>& state : states) state = F::Identity();
  return states;
}

// A vector of elements, and where it is.
template <class F>
struct Term {
  typename F::V values;
  Site<typename F::V> site;
};

template <class F>
LANEFOLD_INLINE StateOf<F> Map(Term<F> term) {
  return F::Map(term.values, term.site);
}

template <class F, size_t kCount>
LANEFOLD_INLINE StateOf<F> Tree(const Term<F>* terms) {
  if constexpr (kCount == 1) {
    return Map<F>(terms[0]);
  } else if constexpr (kCount == 2 && requires { F::MapTwo(terms->values, terms->values); }) {
    return F::MapTwo(terms[0].values, terms[1].values);
  } else {
    constexpr size_t kLeft = (kCount + 1) / 2;
    return F::Combine(Tree<F, kLeft>(terms), Tree<F, kCount - kLeft>(terms + kLeft));
  }
}

template <class F>
concept MapsSteps = requires(I32x4 p, typename F::V x) { F::MapSteps(p, p, x, x); };

template <class F, class... Terms>
LANEFOLD_INLINE StateOf<F> MapSteps(Terms... terms) {
  const I32x4 positions[] = {terms.site.position...};
  return F::MapSteps(positions[sizeof...(terms) - 1], positions[1] - positions[0], terms.values...);
}

// Folds up to eight terms into `state`: as a tree, so as to round little. If the fold has
// positions, theirs must rise in even steps.
template <class F, class... Terms>
LANEFOLD_INLINE StateOf<F> Take(StateOf<F> state, Terms... terms) {
  constexpr size_t kCount = sizeof...(terms);
  const Term<F> all[] = {terms...};
  if constexpr (kCount > 3 && MapsSteps<F>) {
    return F::Append(state, MapSteps<F>(terms...));
  } else if constexpr (requires(Term<F> t) { F::Take(state, t.values, t.site); }) {
    ((state = F::Take(state, terms.values, terms.site)), ...);
    return state;
  } else {
    constexpr size_t kFirst = std::min(kCount, F::kMaxTree);
    state = F::Append(state, Tree<F, kFirst>(all));
    if constexpr (kFirst < kCount) state = F::Append(state, Tree<F, kCount - kFirst>(all + kFirst));
    return state;
  }
}

// A state that began with a term, not with the identity, may be a sum of -0. This makes it 0, as
// the other loops give.
template <class F>
LANEFOLD_INLINE StateOf<F> FromIdentity(StateOf<F> state) {
  if constexpr (!F::kSelects) state = F::Append(F::Identity(), state);
  return state;
}

// The state of these terms alone, which are at least two.
template <class F, class... Terms>
LANEFOLD_INLINE StateOf<F> StateOfTerms(Terms... terms) {
  if constexpr (MapsSteps<F>) {
    return MapSteps<F>(terms...);
  } else if constexpr (F::kSelects && requires(Term<F> t) { F::Map(t.values, t.site); }) {
    const Term<F> all[] = {terms...};
    return Tree<F, sizeof...(terms)>(all);
  } else {
    return Take<F>(F::Identity(), terms...);
  }
}

// Joins states whose elements are in no particular order.
template <class F>
LANEFOLD_INLINE StateOf<F> Join(StateOf<F> a, StateOf<F> b) {
  if constexpr (std::is_same_v<StateOf<F>, WideOf<F>>) {
    return F::Merge(a, b);
  } else {
    return F::Combine(a, b);
  }
}

template <class F>
LANEFOLD_INLINE WideOf<F> JoinWide(WideOf<F> a, WideOf<F> b) {
  return F::Merge(a, b);
}

// Lane i of the result is the join of the lanes of states[i].
template <class F>
LANEFOLD_INLINE StateOf<F> JoinStates(const std::array<StateOf<F>, 4>& states) {
  if constexpr (requires { F::JoinLanes(states); }) {
    return F::JoinLanes(states);
  } else {
    return JoinLanes<Join<F>>(states.data());
  }
}

// Widens a state. A coarse fold also notes `position`, which must be at or before that of the
// state's first element.
template <class F>
LANEFOLD_INLINE WideOf<F> WidenAt(StateOf<F> state, int32_t position) {
  if constexpr (F::kCoarse) return F::Shift(F::Widen(state), Splat(position));
  return F::Widen(state);
}

template <class F, class V = typename F::V>
LANEFOLD_INLINE V CentersOfUnit(const Destination& destination, size_t unit) {
  if constexpr (F::kCentered) {
    using Real = typename F::In::Real;
    return Source<Real, V>::Read(static_cast<const std::byte*>(destination.centers) +
                                 unit * 4 * sizeof(Real));
  }
  return V{};
}

}  // namespace lanefold::reduce
