// The ops that pick an element, or its position.
#pragma once

#include <array>
#include <type_traits>

#include "src/kernels/reduce/ops/fold.h"

namespace lanefold::reduce {

// Least and Greatest are the two directions of a search. `Pick` keeps `a` on a tie, and if either
// is NaN. `a` matches `b` if it beats it or ties with it.

struct Least {
  template <class In>
  static constexpr auto kWorst = In::kHighest;
  template <class V>
  LANEFOLD_INLINE static V Pick(V a, V b) {
    return Min(a, b);
  }
  template <class V>
  LANEFOLD_INLINE static V Beats(V a, V b) {
    return a < b;
  }
  template <class V>
  LANEFOLD_INLINE static V Matches(V a, V b) {
    return a <= b;
  }
};

struct Greatest {
  template <class In>
  static constexpr auto kWorst = In::kLowest;
  template <class V>
  LANEFOLD_INLINE static V Pick(V a, V b) {
    return Max(a, b);
  }
  template <class V>
  LANEFOLD_INLINE static V Beats(V a, V b) {
    return b < a;
  }
  template <class V>
  LANEFOLD_INLINE static V Matches(V a, V b) {
    return b <= a;
  }
};

// The least or greatest Key(x), skipping NaN: a state is never NaN, so Pick drops those that come.
template <class In, class Order, class Key = Itself>
struct BestNumber : Fold<BestNumber<In, Order, Key>, In> {
  using V = typename In::Vector;
  static constexpr bool kSelects = true;

  static V Identity() {
    const bool starts_at_zero = std::is_same_v<Order, Greatest> && std::is_same_v<Key, Magnitude>;
    return Filled<V>(starts_at_zero ? 0 : Order::template kWorst<In>);
  }
  LANEFOLD_INLINE static V Take(V best, V x, Site<V> /*site*/)
    requires In::kMayBeNan
  {
    return Order::Pick(best, Key::Of(x));
  }
  LANEFOLD_INLINE static V Map(V x, Site<V> /*site*/)
    requires(!In::kMayBeNan)
  {
    return Key::Of(x);
  }
  LANEFOLD_INLINE static V Combine(V a, V b) { return Order::Pick(a, b); }
};

// The least or greatest Key(x), or NaN if there is one. f32x4.max would do that in eight
// instructions on x86. Here the state has a mask of the lanes that have met only numbers, which
// takes one comparison for every two elements.
template <class In, class Order, class Key = Itself>
struct BestOrNan : Fold<BestOrNan<In, Order, Key>, In> {
  using V = typename In::Vector;
  using State = Pair<V, V>;
  static constexpr bool kSelects = true;

  static State Identity() { return {BestNumber<In, Order, Key>::Identity(), ~Filled<V>(0)}; }
  LANEFOLD_INLINE static State Map(V x, Site<V> /*site*/) { return {Key::Of(x), IsNumber(x)}; }
  LANEFOLD_INLINE static State MapTwo(V x, V y) {
    const V best = Order::Pick(Key::Of(x), Key::Of(y));
    return {best, Order::Matches(best, Key::Of(y))};
  }
  LANEFOLD_INLINE static State Combine(State a, State b) {
    return {Order::Pick(a.first, b.first), a.second & b.second};
  }
  // Narrowing makes the lanes of each mask the bytes of one lane, which spares six shuffles.
  LANEFOLD_INLINE static State JoinLanes(const std::array<State, 4>& s)
    requires std::is_same_v<V, F32x4>
  {
    const V bests[] = {s[0].first, s[1].first, s[2].first, s[3].first};
    const U8x16 masks = NarrowMasks(s[0].second, s[1].second, s[2].second, s[3].second);
    return {reduce::JoinLanes<Order::template Pick<V>>(bests),
            BitCast<V>(BitCast<I32x4>(masks) == Splat(-1))};
  }
  LANEFOLD_INLINE static V Widen(State state) { return state.first | ~state.second; }
  LANEFOLD_INLINE static V Merge(V a, V b) { return Order::Pick(a, b) | IsNan(b); }
};

// The least and the greatest number. Where there is none, the first is above the second, and that
// tells a line of NaN from one of infinities.
template <class In>
struct Bounds : Fold<Bounds<In>, In> {
  using V = typename In::Vector;
  using State = Pair<V, V>;
  static constexpr bool kSelects = true;

  static State Identity() { return {Filled<V>(In::kHighest), Filled<V>(In::kLowest)}; }
  LANEFOLD_INLINE static State Take(State bounds, V x, Site<V> /*site*/) {
    return Combine(bounds, {x, x});
  }
  LANEFOLD_INLINE static State Combine(State a, State b) {
    return {Min(a.first, b.first), Max(a.second, b.second)};
  }
};

// The ending of nanMin and nanMax: one of the Bounds, or NaN if there were elements but no number.
template <class Order>
struct AsBound {
  template <class V>
  static V Apply(Pair<V, V> bounds, const Totals& totals) {
    const V bound = std::is_same_v<Order, Least> ? bounds.first : bounds.second;
    return totals.count == 0 ? bound : bound | (bounds.second < bounds.first);
  }
};

// The ending of all and any, over the least or greatest byte.
struct AsTruth {
  static U8x16 Apply(U8x16 best, const Totals& /*totals*/) { return Min(best, Splat(uint8_t{1})); }
};

template <class In, class Order, class Key = Itself>
using Best =
    std::conditional_t<In::kMayBeNan, BestOrNan<In, Order, Key>, BestNumber<In, Order, Key>>;

// Compares numbers that are either copies or unequal. Processors have more units to compare
// integers than floats.
template <class V>
LANEFOLD_INLINE I32x4 IsCopy(V a, V b) {
  if constexpr (std::is_same_v<V, F32x4>) {
    return BitCast<I32x4>(a) == BitCast<I32x4>(b);
  } else {
    return ToIntMask(a == b);
  }
}

// The least or greatest number and its position: the first of ties, or the last.
template <class In, class Order, bool kTakesLast = false>
struct Position : Fold<Position<In, Order, kTakesLast>, In> {
  using V = typename In::Vector;
  using State = Pair<V, I32x4>;
  using WithoutPositions = BestNumber<In, Order>;
  static constexpr bool kSelects = true;
  static constexpr bool kHasPositions = true;
  // Rows up to this long go by lane, because going by vector ends with a search of each row.
  static constexpr size_t kMaxRunByLane = 27;
  static constexpr size_t kMaxDenseRun = kMaxRunByLane;

  LANEFOLD_INLINE static V Worst() {
    if constexpr (std::is_same_v<V, F32x4>)
      return Splat(std::is_same_v<Order, Least> ? kHoistedInfinity : kHoistedMinusInfinity);
    return WithoutPositions::Identity();
  }
  // When the last of ties wins, any number replaces the identity, even the worst. So the position
  // -1 means that there has been no number so far.
  static State Identity() { return {Worst(), Splat(kTakesLast ? -1 : 0)}; }
  LANEFOLD_INLINE static State Take(State best, V x, Site<V> site) {
    // Asking whether the best has changed, not whether `x` beats it, frees x's register at once.
    const V next = Order::Pick(best.first, x);
    const I32x4 position = kTakesLast ? site.position | ~ToIntMask(Order::Matches(x, best.first))
                                      : site.position & ToIntMask(Order::Beats(next, best.first));
    // A later position is a greater one, so Max can do a select's work in fewer instructions.
    return {next, Max(best.second, position)};
  }
  // The state of several vectors, which lie `step` apart and end at `position`. It keeps the best
  // so far after each. That stays the same from the step of the overall best on, so counting the
  // repeats gives that step, with less work than a Take for each vector.
  template <class... Vectors>
    requires(!kTakesLast)
  LANEFOLD_INLINE static State MapSteps(I32x4 position, I32x4 step, Vectors... xs) {
    V last = Worst();
    const V running[] = {(last = Order::Pick(last, xs))...};
    // A true comparison is -1, so this counts back from the last step.
    I32x4 steps = Splat(0);
    LANEFOLD_UNROLL
    for (size_t i = 0; i + 1 < sizeof...(xs); ++i) steps = steps + IsCopy(last, running[i]);
    return {last, position + steps * step};
  }
  // For the result of MapSteps, whose positions all come after those of `best`.
  LANEFOLD_INLINE static State Append(State best, State later) {
    const I32x4 wins = ToIntMask(Order::Beats(later.first, best.first));
    return {Order::Pick(best.first, later.first), Max(best.second, later.second & wins)};
  }
  LANEFOLD_INLINE static State Merge(State a, State b) {
    // The position of the side that loses becomes -1. That is the least signed number and the
    // greatest unsigned one, so neither Max nor the unsigned minimum picks it.
    const I32x4 of_a = a.second | ToIntMask(Order::Beats(b.first, a.first));
    const I32x4 of_b = b.second | ToIntMask(Order::Beats(a.first, b.first));
    return {Order::Pick(a.first, b.first),
            kTakesLast ? Max(of_a, of_b) : I32x4{wasm_u32x4_min(of_a.raw, of_b.raw)}};
  }
  LANEFOLD_INLINE static State Shift(State state, I32x4 distance) {
    if constexpr (kTakesLast) distance = AndNot(distance, state.second >> 31);
    return {state.first, state.second + distance};
  }

  struct AsIndex {
    static I32x4 Apply(State best, const Totals& /*totals*/) {
      return kTakesLast ? Max(best.second, Splat(0)) : best.second;
    }
    // Where nothing has beaten the identity the index is 0, which is wrong if that element is NaN
    // and a later one is the worst infinity.
    static I32x4 Unbeaten(State best)
      requires(In::kMayBeNan && !kTakesLast)
    {
      return ToIntMask(best.first == Worst());
    }
  };
};

// The least or greatest number, and the position of the first block that has it: one instruction a
// vector, where Position takes four.
template <class In, class Order>
struct BlockPosition : BestNumber<In, Order> {
  using V = typename In::Vector;
  using Exact = Position<In, Order>;
  using Wide = typename Exact::State;
  static constexpr bool kCoarse = true;

  LANEFOLD_INLINE static Wide Widen(V best) { return {best, Splat(0)}; }
  LANEFOLD_INLINE static Wide Merge(Wide a, Wide b) { return Exact::Merge(a, b); }
  LANEFOLD_INLINE static Wide Shift(Wide wide, I32x4 distance) {
    return Exact::Shift(wide, distance);
  }
};

}  // namespace lanefold::reduce
