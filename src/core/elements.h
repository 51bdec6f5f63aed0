// Single elements of any type as doubles, which hold all but 64-bit integers exactly.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "src/base/dtype.h"
#include "src/base/simd.h"

namespace lanefold::core {

// Wasm has no instructions for float16. Each lane of `bits` holds one, extended with zeros.
LANEFOLD_INLINE F32x4 HalvesToFloats(I32x4 bits) {
  const I32x4 magnitude = bits & Splat(0x7fff);
  // In a float32's place the exponent is 112 too small; or 224, where it is all ones.
  const I32x4 bias = Splat(112 << 23);
  const I32x4 normal = (magnitude << 13) + bias + ((magnitude > Splat(0x7bff)) & bias);
  const I32x4 denormal = BitCast<I32x4>(ToFloat(magnitude) * Splat(0x1p-24F));
  const I32x4 sign = (bits ^ magnitude) << 16;
  return BitCast<F32x4>(Select(magnitude < Splat(0x400), denormal, normal) | sign);
}

// Rounds to the nearest float16, and to the even one on a tie.
inline StoredHalf RoundToHalf(double x) {
  const uint64_t sign = std::signbit(x) ? 0x8000 : 0;
  const double magnitude = std::abs(x);
  if (std::isnan(x)) return StoredHalf{0x7e00};
  if (magnitude >= 65520) return static_cast<StoredHalf>(sign | 0x7c00);
  // Adding 2^42 times the leading power of two leaves the 11 digits that a float16 has, rounded.
  const uint64_t exponent = std::bit_cast<uint64_t>(std::max(magnitude, 0x1p-14)) >> 52;
  const uint64_t offset = (exponent + 42) << 52;
  const uint64_t digits =
      std::bit_cast<uint64_t>(magnitude + std::bit_cast<double>(offset)) - offset;
  return static_cast<StoredHalf>(sign | (((exponent - (1023 - 14)) << 10) + digits));
}

template <class T>
  requires std::is_arithmetic_v<T>
double ToDouble(T x) {
  return static_cast<double>(x);
}
inline double ToDouble(StoredBool x) { return x == StoredBool{} ? 0 : 1; }
inline double ToDouble(StoredHalf x) {
  return wasm_f32x4_extract_lane(HalvesToFloats(Splat(static_cast<int32_t>(x))).raw, 0);
}

// The whole part of `x` modulo 2^64, or 0 if it is not finite.
inline uint64_t Wrapped(double x) {
  if (std::abs(x) < 0x1p63) return static_cast<uint64_t>(static_cast<int64_t>(x));
  if (!std::isfinite(x)) return 0;
  return static_cast<uint64_t>(x - std::floor(x * 0x1p-64) * 0x1p64);
}

template <class T>
T FromDouble(double x) {
  if constexpr (std::is_same_v<T, StoredHalf>) {
    return RoundToHalf(x);
  } else if constexpr (std::is_same_v<T, StoredBool>) {
    return static_cast<T>(x != 0);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(Wrapped(x));
  } else {
    return static_cast<T>(x);
  }
}

inline double LoadElement(DType dtype, const void* array, size_t i) {
  return VisitDType(
      dtype, [&]<class T>(DTypeRow<T>) { return ToDouble(static_cast<const T*>(array)[i]); });
}

struct Bounds {
  double lowest;
  double highest;
};

// The least and the greatest value of a type; for floats, the infinities.
constexpr Bounds BoundsOf(DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (IsFloat(dtype)) return {-kInfinity, kInfinity};
  return VisitDType(dtype, []<class T>(DTypeRow<T>) {
    using Limits = std::numeric_limits<std::conditional_t<std::is_enum_v<T>, bool, T>>;
    return Bounds{static_cast<double>(Limits::lowest()), static_cast<double>(Limits::max())};
  });
}

inline bool IsWholeIn(double x, double low, double high) {
  return x >= low && x <= high && x == std::trunc(x);
}

}  // namespace lanefold::core
