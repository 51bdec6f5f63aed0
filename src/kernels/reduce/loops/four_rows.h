// The ways to fold a unit's four rows together, and so share what a row costs to begin and end.
#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "src/kernels/reduce/loops/common.h"

namespace lanefold::reduce {

template <class F>
struct FourRows {
  using In = typename F::In;
  using V = typename F::V;
  using State = StateOf<F>;
  using States = std::array<State, 4>;
  static constexpr size_t kElementBytes = sizeof(typename In::Element);

  const std::byte* at;
  std::array<size_t, 4> starts;
  Site<V> site;

  // Moves to another row of the same four outputs.
  LANEFOLD_INLINE FourRows From(Row row) const {
    return {at + row.offset, starts, {site.center, Splat(row.position), site.parameter}};
  }
  LANEFOLD_INLINE void Advance(int32_t elements) {
    at += elements * kElementBytes;
    site.position = site.position + Splat(elements);
  }
  LANEFOLD_INLINE const std::byte* Address(size_t row, ptrdiff_t element = 0) const {
    return at + starts[row] + element * ptrdiff_t{kElementBytes};
  }
  LANEFOLD_INLINE Term<F> At(V values, int32_t element) const {
    return {values, {site.center, site.position + Splat(element), site.parameter}};
  }

  // Transposes the rows, four elements at a time, so that each has one lane of `state`.
  LANEFOLD_INLINE State TakeByLane(State state, size_t run) {
    if constexpr (F::kMultiplies && std::is_same_v<typename In::Element, float>)
      return TakeFactors(state, run);
    // The loop keeps the position of a step's last element, which is the one that MapSteps uses.
    site.position = site.position + Splat(3);
    LANEFOLD_NO_UNROLL
    for (; run >= 4; run -= 4) {
      V a = In::Read(Address(0));
      V b = In::Read(Address(1));
      V c = In::Read(Address(2));
      V d = In::Read(Address(3));
      Transpose4x4(a, b, c, d);
      state = Take<F>(state, At(a, -3), At(b, -2), At(c, -1), At(d, 0));
      at += 4 * kElementBytes;
      site.position = site.position + Splat(kHoisted4);
    }
    if (run == 0) return state;
    site.position = site.position - Splat(3);
    // A sum adds the last one to three elements among themselves first, so that they cost the
    // running state only one rounding.
    State rest = kHasShortBlocks<F> ? F::Identity() : state;
    if (run >= 2) {
      const V ab = In::ReadPairs(Address(0), Address(1));
      const V cd = In::ReadPairs(Address(2), Address(3));
      rest = Take<F>(rest, At(Evens(ab, cd), 0), At(Odds(ab, cd), 1));
    }
    if (run != 2) rest = Take<F>(rest, SinglesAt(static_cast<int32_t>(run) - 1));
    if constexpr (kHasShortBlocks<F>) {
      return F::Append(state, rest);
    } else {
      return rest;
    }
  }

  // The state that TakeByLane would give, with no loop. The rows have at least four elements.
  template <int32_t... kElement>
  LANEFOLD_INLINE State StateByLane(std::integer_sequence<int32_t, kElement...> elements) const {
    V lanes[elements.size()];
    LANEFOLD_UNROLL
    for (size_t next = 0; next < elements.size(); next += 4) {
      const size_t first = std::min(next, elements.size() - 4);
      V square[4];
      for (size_t row = 0; row < 4; ++row)
        square[row] = In::Read(Address(row, static_cast<ptrdiff_t>(first)));
      Transpose4x4(square[0], square[1], square[2], square[3]);
      for (size_t i = next - first; i < 4; ++i) lanes[first + i] = square[i];
    }
    return StateOfTerms<F>(At(lanes[kElement], kElement)...);
  }

  // For a product of float32 in float64 lanes: returns the state of `kCount` elements of each row
  // from `first` on. Pairs of elements are multiplied as they lie, and only their products are
  // transposed.
  template <size_t kCount>
  LANEFOLD_INLINE State Factors(ptrdiff_t first) const {
    if constexpr (kCount == 1) {
      return Odds(PairsAt(0, first - 1), PairsAt(2, first - 1));
    } else if constexpr (kCount % 2 != 0) {
      return F::Combine(Factors<kCount - 1>(first), Factors<1>(first + ptrdiff_t{kCount} - 1));
    } else {
      State ab = PairsAt(0, first);
      State cd = PairsAt(2, first);
      for (ptrdiff_t i = 2; i < ptrdiff_t{kCount}; i += 2) {
        ab = F::Combine(ab, PairsAt(0, first + i));
        cd = F::Combine(cd, PairsAt(2, first + i));
      }
      return F::Combine(Evens(ab, cd), Odds(ab, cd));
    }
  }

  // The methods below give each row a state of its own. They are for folds without a center.

  LANEFOLD_INLINE void TakeVectors(States& states, auto... elements) const {
    LANEFOLD_UNROLL
    for (size_t row = 0; row < 4; ++row) {
      states[row] = Take<F>(states[row], VectorAt(row, elements)...);
      if constexpr (IsPair<State>) {
        if (row < 2) Settle(states[row].second);
      } else if constexpr (sizeof...(elements) > 2) {
        if (row < 3) Settle(states[row]);
      }
    }
  }

  // The states of each row's first `kVectors` - 1 vectors and its last, which ends at `run`.
  // `tail` is TailMask<V>(run).
  template <size_t kVectors>
  LANEFOLD_INLINE States Trees(size_t run, V tail) const {
    States states;
    LANEFOLD_UNROLL
    for (size_t row = 0; row < 4; ++row) {
      Term<F> terms[kVectors];
      for (size_t i = 0; i + 1 < kVectors; ++i)
        terms[i] = VectorAt(row, static_cast<int32_t>(4 * i));
      Term<F>& last = terms[kVectors - 1];
      last = VectorAt(row, kVectors == 1 ? 0 : static_cast<int32_t>(run) - 4);
      // The last vector overlaps the one before. A selection may see an element twice, but a sum
      // must have zeros in its place.
      if constexpr (!F::kSelects && kVectors > 1) last.values = last.values & tail;
      states[row] = Tree<F, kVectors>(terms);
      if (kVectors > kMaxTreeVectors && row < 3) Settle(states[row]);
    }
    return states;
  }

  // Takes the next `pairs` pairs of vectors, at least one.
  LANEFOLD_INLINE void TakePairs(States& states, size_t pairs) {
    const std::byte* end = at + pairs * 8 * kElementBytes;
    LANEFOLD_NO_UNROLL
    do {
      TakeVectors(states, 0, 4);
      Advance(8);
    } while (at != end);
  }

 private:
  LANEFOLD_INLINE Term<F> VectorAt(size_t row, int32_t element) const {
    return At(In::Read(Address(row, element)), element);
  }

  // Two elements of `row`, and two of the next row.
  LANEFOLD_INLINE State PairsAt(size_t row, ptrdiff_t element) const {
    return Map<F>(At(In::ReadPairs(Address(row, element), Address(row + 1, element)), 0));
  }

  // A product normalises its state at each step, which costs as much as several multiplications. So
  // a step takes as many factors as cannot overflow.
  LANEFOLD_INLINE State TakeFactors(State state, size_t run) {
    LANEFOLD_NO_UNROLL
    for (; run >= F::kMaxTree; run -= F::kMaxTree, Advance(F::kMaxTree))
      state = F::Append(state, Factors<F::kMaxTree>(0));
    if (run == 0) return state;
    State rest = run % 2 != 0 ? Factors<1>(static_cast<ptrdiff_t>(run) - 1) : F::Identity();
    if (run >= 2) rest = F::Combine(rest, run >= 4 ? Factors<4>(0) : Factors<2>(0));
    return F::Append(state, rest);
  }

  LANEFOLD_INLINE Term<F> SinglesAt(int32_t i) const {
    return At(In::ReadSingles(Address(0, i), Address(1, i), Address(2, i), Address(3, i)), i);
  }
};

// Calls visit(unit, rows) for each unit, with the rows at its starts.
template <class F>
LANEFOLD_INLINE void ForEachUnit(const Block& block, const auto& visit) {
  const size_t* starts = block.starts.data();
  const size_t* end = starts + block.starts.size();
  LANEFOLD_NO_UNROLL
  for (size_t unit = 0; starts != end; starts += 4, ++unit) {
    const Site<typename F::V> site = {CentersOfUnit<F>(block.destination, unit), Splat(0),
                                      block.destination.parameter};
    visit(unit, FourRows<F>{block.input, {starts[0], starts[1], starts[2], starts[3]}, site});
  }
}

}  // namespace lanefold::reduce
