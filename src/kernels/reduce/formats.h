// How stored values become lanes, and lanes stored values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "src/base/dtype.h"
#include "src/base/f64x4.h"
#include "src/base/simd.h"
#include "src/kernels/reduce/lanes.h"

namespace lanefold::reduce {

using Bool = StoredBool;

// Calls visit(DTypeRow) for one of the types that the loops read. lanefold/core widens the rest.
template <class Visit>
void VisitLoopType(DType dtype, const Visit& visit) {
  const auto is = [&]<class T>(DTypeRow<T> row) {
    return dtype == kDTypeOf<T> && (visit(row), true);
  };
  if (!(is(DTypeRow<float>{}) || is(DTypeRow<double>{}) || is(DTypeRow<int32_t>{}) ||
        is(DTypeRow<uint8_t>{}) || is(DTypeRow<Bool>{}))) {
    __builtin_trap();
  }
}

// Elements of type `E`, read into vectors of type `V`. If `kAsTruth`, each is read as 0 or 1.
template <class E, class V, bool kAsTruth = std::is_same_v<E, Bool>>
struct Source {
  using Element = E;
  using Vector = V;
  using Lane = typename V::Lane;
  using Number = std::conditional_t<std::is_same_v<E, Bool>, uint8_t, E>;
  // The type of a mean, or of any other result that need not be one of the elements' own.
  using Real =
      std::conditional_t<std::is_same_v<E, double> || std::is_same_v<E, uint8_t>, double, float>;

  static constexpr bool kIsFloat = std::is_floating_point_v<Lane>;
  static constexpr bool kMayBeNan = std::is_floating_point_v<E> && !kAsTruth;
  static constexpr Lane kHighest = [] {
    if constexpr (kIsFloat)
      return std::numeric_limits<Lane>::infinity();
    else if constexpr (kAsTruth)
      return Lane{1};
    else
      return Lane{std::numeric_limits<Number>::max()};
  }();
  static constexpr Lane kLowest = [] {
    if constexpr (kIsFloat)
      return -kHighest;
    else if constexpr (kAsTruth)
      return Lane{0};
    else
      return Lane{std::numeric_limits<Number>::lowest()};
  }();

  LANEFOLD_INLINE static V Read(const std::byte* at) {
    if constexpr (V::kLanes == 16) {
      static_assert(!kAsTruth);
      return Load(reinterpret_cast<const uint8_t*>(at));
    } else if constexpr (kPromotes) {
      return ReadPairs(at, at + 2 * sizeof(E));
    } else if constexpr (sizeof(E) == 1) {
      return Convert(LoadBytes(reinterpret_cast<const uint8_t*>(at)));
    } else if constexpr (sizeof(E) == 4) {
      return Convert(Load(reinterpret_cast<const E*>(at)));
    } else {
      const auto* doubles = reinterpret_cast<const double*>(at);
      return Convert(F64x4{Load(doubles), Load(doubles + 2)});
    }
  }

  // One element from each of four places.
  LANEFOLD_INLINE static V ReadSingles(const std::byte* a, const std::byte* b, const std::byte* c,
                                       const std::byte* d) {
    const std::byte* const places[] = {a, b, c, d};
    return Convert(FromLanes<Raw>([&](size_t i) {
      return static_cast<typename Raw::Lane>(*reinterpret_cast<const E*>(places[i]));
    }));
  }

  // Two elements from each of two places.
  LANEFOLD_INLINE static V ReadPairs(const std::byte* a, const std::byte* b) {
    if constexpr (kPromotes) {
      return {Promote(a), Promote(b)};
    } else if constexpr (sizeof(E) == 4) {
      return Convert(
          Raw{wasm_i64x2_shuffle(wasm_v128_load64_zero(a), wasm_v128_load64_zero(b), 0, 2)});
    } else {
      return ReadSingles(a, a + sizeof(E), b, b + sizeof(E));
    }
  }

 private:
  // x86 loads two float32 as float64 in one instruction, where a loaded vector needs a shuffle too.
  static constexpr bool kPromotes = std::is_same_v<E, float> && std::is_same_v<V, F64x4>;

  using Raw = std::conditional_t<sizeof(E) == 8, F64x4,
                                 std::conditional_t<std::is_same_v<E, float>, F32x4, I32x4>>;

  LANEFOLD_INLINE static F64x2 Promote(const std::byte* at) {
    v128_t pair = wasm_v128_load64_zero(at);
#ifdef __wasm__
    // Clang would make the two one operation, whose address takes no constant offset.
    asm("" : "+r"(pair));
#endif
    return {wasm_f64x2_promote_low_f32x4(pair)};
  }

  LANEFOLD_INLINE static V Convert(Raw raw) {
    if constexpr (kAsTruth) {
      return ConvertValue(AndNot(Splat(1), ToIntMask(raw == Filled<Raw>(0))));
    } else {
      return ConvertValue(raw);
    }
  }

  template <class From>
  LANEFOLD_INLINE static V ConvertValue(From v) {
    if constexpr (std::is_same_v<From, V>)
      return v;
    else if constexpr (std::is_same_v<V, F32x4>)
      return ToFloat(v);
    else
      return ToDouble(v);
  }
};

// Each of these stores a vector as outputs.

inline void Write(float* to, F32x4 v) { Store(to, v); }
inline void Write(float* to, F64x4 v) { Store(to, ToFloat(v)); }
inline void Write(double* to, F64x4 v) { StoreQuad(to, v); }
inline void Write(int32_t* to, I32x4 v) { Store(to, v); }
// This conversion saturates. Only the magnitude of -2^31 and the identity of minAbs are out of
// range.
inline void Write(int32_t* to, F64x4 v) {
  Store(to, I32x4{wasm_i64x2_shuffle(wasm_i32x4_trunc_sat_f64x2_zero(v.low.raw),
                                     wasm_i32x4_trunc_sat_f64x2_zero(v.high.raw), 0, 2)});
}
template <class Byte, class V>
  requires(sizeof(Byte) == 1)
inline void Write(Byte* to, V v) {
  if constexpr (V::kLanes == 16) {
    Store(reinterpret_cast<uint8_t*>(to), v);
  } else {
    StoreBytes(reinterpret_cast<uint8_t*>(to), v);
  }
}

}  // namespace lanefold::reduce
