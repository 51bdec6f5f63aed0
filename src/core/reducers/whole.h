// Arithmetic on 64-bit integers that knows when a result does not fit. *Words* are int64 or uint64.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>

#include "src/base/dtype.h"

namespace lanefold::core {

using Int128 = __int128;

// The words that hold every value of an integer type.
constexpr DType WordsFor(DType dtype) { return dtype == DType::kUint64 ? dtype : DType::kInt64; }
constexpr Int128 Lowest(DType words) { return words == DType::kInt64 ? INT64_MIN : 0; }
constexpr Int128 Highest(DType words) {
  return words == DType::kInt64 ? Int128{INT64_MAX} : Int128{UINT64_MAX};
}

constexpr Int128 FromWord(uint64_t word, bool is_signed) {
  return is_signed ? Int128{static_cast<int64_t>(word)} : Int128{word};
}
constexpr uint64_t Magnitude(Int128 x) { return static_cast<uint64_t>(x < 0 ? -x : x); }

// A word as the exact sum of two doubles.
struct SplitWord {
  double high;
  double low;
};
inline SplitWord Split(uint64_t word, DType words) {
  const int64_t upper =
      words == DType::kInt64 ? static_cast<int64_t>(word) >> 11 : static_cast<int64_t>(word >> 11);
  return {static_cast<double>(upper) * 0x1p11, static_cast<double>(static_cast<int>(word & 0x7ff))};
}

// The word less `origin`, with the digits that rounding the word first would lose.
inline double Distance(uint64_t word, DType words, double origin) {
  const auto [high, low] = Split(word, words);
  const double rounded = high + low;
  return (rounded - origin) + (low - (rounded - high));
}

// What to subtract from words that lie around `center`, so that doubles can tell them apart. It is
// 0 where they already can.
inline double PivotFor(double center) { return std::abs(center) >= 0x1p52 ? center : 0; }

inline std::string DoesNotFit(DType words) {
  return std::string("the result does not fit ").append(NameOf(words));
}

// A sum or a product of words. Even once it has overflowed, `value` is right modulo 2^64.
struct Whole {
  Int128 value;
  bool overflowed = false;

  void AddSquare(Int128 x) {
    const uint64_t magnitude = Magnitude(x);
    const uint64_t square = magnitude * magnitude;
    overflowed = overflowed || magnitude > UINT32_MAX;
    value += square;
  }

  void Multiply(Int128 x) {
    uint64_t magnitude = 0;
    const bool overflows = __builtin_mul_overflow(Magnitude(value), Magnitude(x), &magnitude);
    overflowed = x != 0 && (overflowed || overflows);
    value = (value < 0) != (x < 0) ? -Int128{magnitude} : Int128{magnitude};
  }

  bool Fits(DType words) const {
    return !overflowed && value >= Lowest(words) && value <= Highest(words);
  }
};

}  // namespace lanefold::core
