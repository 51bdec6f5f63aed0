#include "src/base/magnitudes.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "src/base/simd.h"

namespace lanefold {
namespace {

// Gathers `take(state, at)` over the values, two vectors at a time, until `found(state)`. Taking a
// value twice, or taking a zero, must make no difference.
template <class T>
LANEFOLD_INLINE bool Search(std::span<const T> values, v128_t state, const auto& take,
                            const auto& found) {
  constexpr size_t kPair = 2 * Vec<T>::kLanes;
  constexpr size_t kStep = 4 * kPair;
  constexpr size_t kStepsBetweenChecks = 32;
  T padded[kPair] = {};
  if (values.size() < kPair) {
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < values.size(); ++i) padded[i] = values[i];
    values = padded;
  }
  const T* at = values.data();
  const T* last = at + values.size() - kPair;
  for (size_t steps = values.size() / kStep; steps > 0;) {
    const size_t now = std::min(steps, kStepsBetweenChecks);
    steps -= now;
    v128_t other = state;
    LANEFOLD_NO_UNROLL
    for (const T* end = at + now * kStep; at != end; at += kStep) {
      state = take(take(state, at), at + 2 * kPair);
      other = take(take(other, at + kPair), at + 3 * kPair);
    }
    if (found(state) || found(other)) return true;
  }
  LANEFOLD_NO_UNROLL
  for (; at < last; at += kPair) state = take(state, at);
  return found(take(state, last));
}

// Whether `test`, which gives a mask, holds for any lane.
template <class T>
LANEFOLD_INLINE bool AnyLane(std::span<const T> values, const auto& test) {
  const auto take = [&](v128_t hits, const T* at) LANEFOLD_INLINE_LAMBDA {
    return wasm_v128_or(hits, (test(Load(at)) | test(Load(at + Vec<T>::kLanes))).raw);
  };
  return Search(values, Splat(0).raw, take, [](v128_t hits) { return wasm_v128_any_true(hits); });
}

template <class T>
bool AnyNan(std::span<const T> values) {
  return AnyLane(values, [](Vec<T> x) { return x != x; });  // NOLINT(misc-redundant-expression)
}

template <class T>
bool AnyInfinity(std::span<const T> values) {
  const Vec<T> infinity = Pinned(std::numeric_limits<T>::infinity());
  return AnyLane(values, [&](Vec<T> x) { return Abs(x) == infinity; });
}

// Returns whether the top 16 bits of any value, without the sign, lie in [first, end). It gathers
// the top half of every 32-bit word, and `mask` selects those that begin a value. Doubling drops
// the sign. Subtracting `first` then wraps anything below it around to a large number, so one
// unsigned comparison tests both bounds.
template <class T>
LANEFOLD_INLINE bool AnyTopIn(std::span<const T> values, uint16_t first, uint16_t end,
                              v128_t mask) {
  const v128_t bias = wasm_u16x8_splat(static_cast<uint16_t>(2 * first));
  const v128_t width = wasm_u16x8_splat(static_cast<uint16_t>(2 * (end - first)));
  const auto take = [&](v128_t least, const T* at) LANEFOLD_INLINE_LAMBDA {
    // Reading one vector two bytes late lets a single blend gather the tops of both.
    const v128_t late = wasm_v128_load(reinterpret_cast<const std::byte*>(at) + 2);
    const v128_t tops =
        wasm_i16x8_shuffle(late, Load(at + Vec<T>::kLanes).raw, 0, 9, 2, 11, 4, 13, 6, 15);
    return wasm_u16x8_min(least, wasm_i16x8_sub(wasm_i16x8_add(tops, tops), bias));
  };
  return Search(values, Splat(-1).raw, take, [&](v128_t least) {
    return wasm_v128_any_true(wasm_v128_and(wasm_u16x8_lt(least, width), mask));
  });
}

}  // namespace

bool HoldsHuge(std::span<const float> values, double bound) {
  const auto first = std::bit_cast<uint32_t>(static_cast<float>(bound)) >> 16;
  return AnyTopIn(values, static_cast<uint16_t>(first), 0x7f80, Splat(-1).raw);
}

bool HoldsHuge(std::span<const double> values, double bound) {
  const auto first = std::bit_cast<uint64_t>(bound) >> 48;
  return AnyTopIn(values, static_cast<uint16_t>(first), 0x7ff0, wasm_i32x4_make(0, -1, 0, -1));
}

bool HoldsTiny(std::span<const float> values, double bound) {
  // This works as AnyTopIn does, but on all 32 bits, because the top 16 of the least denormals are
  // zero.
  const I32x4 bias = Pinned(2);
  const v128_t width = wasm_u32x4_splat(2 * std::bit_cast<uint32_t>(static_cast<float>(bound)) - 2);
  const auto take = [&](v128_t least, const float* at) LANEFOLD_INLINE_LAMBDA {
    const auto key = [&](F32x4 x) { return ((BitCast<I32x4>(x) << 1) - bias).raw; };
    return wasm_u32x4_min(least, wasm_u32x4_min(key(Load(at)), key(Load(at + 4))));
  };
  return Search(values, Splat(-1).raw, take,
                [&](v128_t least) { return wasm_v128_any_true(wasm_u32x4_lt(least, width)); });
}

bool HoldsTiny(std::span<const double> values, double bound) {
  return AnyLane(values, [&](F64x2 x) { return (Abs(x) < Splat(bound)) & (x != Splat(0.0)); });
}

bool HoldsNan(std::span<const float> values) { return AnyNan(values); }
bool HoldsNan(std::span<const double> values) { return AnyNan(values); }
bool HoldsInfinity(std::span<const float> values) { return AnyInfinity(values); }
bool HoldsInfinity(std::span<const double> values) { return AnyInfinity(values); }

bool HoldsNonFinite(std::span<const float> values) {
  return AnyTopIn(values, 0x7f80, 0x8000, Splat(-1).raw);
}

bool HoldsNonFinite(std::span<const double> values) {
  return AnyTopIn(values, 0x7ff0, 0x8000, wasm_i32x4_make(0, -1, 0, -1));
}

}  // namespace lanefold
