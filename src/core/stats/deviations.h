// A piece of one column as distances from its mean, whose products neither cancel nor overflow.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "src/core/input.h"
#include "src/core/reducers/wide.h"

namespace lanefold::core {

// Of some of a piece's deviations.
struct DeviationSums {
  double count = 0;
  double sum = 0;
  double squares = 0;

  // The sum of squared distances from their own mean.
  double Spread() const { return squares - sum * sum / count; }
};

// Element i is center + unit × values[i], and a missing one has a deviation of 0. The deviations of
// a constant are all 0, and those of a piece that holds NaN or an infinity have a sum of NaN.
struct Deviations {
  // The most elements in a piece. It keeps the chains of additions short. It is no power of two,
  // which would put the columns of a table in each other's cache sets.
  static constexpr size_t kMostRows = 2000;
  // The room for the values is a multiple of this many.
  static constexpr size_t kPadding = 16;
  static_assert(kMostRows % kPadding == 0);

  // Writes the values to `room` as `type`, float32 or float64. `count` elements are present.
  static Deviations Of(const Elements& elements, size_t count, DType type, void* room);

  DeviationSums SumsOver(std::span<const uint16_t> rows) const;

  DType type;
  const void* values;
  Wide center;
  Wide unit;
  DeviationSums sums;
};

}  // namespace lanefold::core
