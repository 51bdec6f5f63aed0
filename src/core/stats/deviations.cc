#include "src/core/stats/deviations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "src/base/inner_loop.h"
#include "src/core/convert.h"
#include "src/core/masks.h"
#include "src/core/reducers/whole.h"
#include "src/core/result_type.h"
#include "src/core/stats/products.h"

namespace lanefold::core {
namespace {

constexpr size_t kChain = 16;

template <class T>
double AddLanes(Vec<T> v) {
  T lanes[Vec<T>::kLanes];
  Store(lanes, v);
  double sum = 0;
  LANEFOLD_UNROLL
  for (const T lane : lanes) sum += lane;
  return sum;
}

struct Centering {
  double center;  // In units.
  double unit;
  double sum;
};

// Turns values into deviations, in place. Element `first` is present, and stands in for those that
// are not until the mean is known: it moves neither the largest magnitude nor a sum of distances
// from itself.
template <class T>
[[gnu::noinline]] Centering Center(const Elements& elements, size_t first, size_t count,
                                   void* room) {
  constexpr size_t kLanes = Vec<T>::kLanes;
  T* const values = static_cast<T*>(room);
  T* const end = values + RoundUp(elements.count, Deviations::kPadding);
  const auto fill = [&](T filler) {
    if (count < elements.count)
      FillMissing(kDTypeOf<T>, values, elements.present, filler, values, elements.count);
    LANEFOLD_NO_UNROLL
    for (T* at = values + elements.count; at != end; ++at) *at = filler;
  };
  // Combines what `visit` gives for each vector from `from` up to `to`.
  const auto fold = [](T* from, T* to, auto visit, auto combine) LANEFOLD_INLINE_LAMBDA {
    Vec<T> whole = {};
    LANEFOLD_NO_UNROLL
    for (T* at = from; at != to; at = Opaque(at + 4 * kLanes)) {
      whole = combine(whole, combine(combine(visit(at), visit(at + kLanes)),
                                     combine(visit(at + 2 * kLanes), visit(at + 3 * kLanes))));
    }
    return whole;
  };
  const auto add = [](Vec<T> a, Vec<T> b) { return a + b; };
  const T origin = values[first];
  fill(origin);

  // A power of two near the largest magnitude. The exponent's bits alone make one.
  const Vec<T> exponents = Pinned(std::numeric_limits<T>::infinity());
  const double largest = AddLanes(fold(
      values, end, [&](T* at) { return Load(at) & exponents; },
      [](Vec<T> a, Vec<T> b) { return Max(a, b); }));
  constexpr double kLeast = std::numeric_limits<T>::min();
  const auto unit = std::bit_cast<double>(
      std::bit_cast<uint64_t>(std::clamp(largest, kLeast, 1 / kLeast)) >> 52 << 52);
  const Vec<T> scale = Splat(static_cast<T>(1 / unit));

  const auto start = static_cast<T>(origin / unit);
  const auto rescale = [&](T* at) LANEFOLD_INLINE_LAMBDA {
    const Vec<T> x = Load(at) * scale;
    Store(at, x);
    return x - Splat(start);
  };
  const double distance = AddLanes(fold(values, end, rescale, add));
  const auto center = static_cast<T>(start + distance / static_cast<double>(count));

  fill(center);
  const auto subtract = [&](T* at) LANEFOLD_INLINE_LAMBDA {
    const Vec<T> x = Load(at) - Splat(center);
    Store(at, x);
    return x;
  };
  double sum = 0;
  for (T* at = values; at != end;) {
    T* const next = at + std::min<size_t>(static_cast<size_t>(end - at), kChain * 4 * kLanes);
    sum += AddLanes(fold(at, next, subtract, add));
    at = next;
  }
  return {center, unit, sum};
}

template <class T>
DeviationSums Gather(const void* values, std::span<const uint16_t> rows) {
  DeviationSums sums = {static_cast<double>(rows.size())};
  for (size_t i = 0; i < rows.size();) {
    double sum = 0;
    double squares = 0;
    LANEFOLD_NO_UNROLL
    for (const size_t end = std::min(rows.size(), i + kChain); i < end; ++i) {
      const double x = static_cast<const T*>(values)[rows[i]];
      sum += x;
      squares += x * x;
    }
    sums.sum += sum;
    sums.squares += squares;
  }
  return sums;
}

}  // namespace

Deviations Deviations::Of(const Elements& elements, size_t count, DType type, void* room) {
  Deviations deviations = {type, room, {}, {}, {static_cast<double>(count)}};
  if (count == 0) {
    std::fill_n(static_cast<uint8_t*>(room), elements.count * SizeOf(type), 0);
    return deviations;
  }
  size_t first = 0;
  while (count < elements.count && elements.present[first] == 0) ++first;
  Convert(elements.dtype, elements.values, type, room, elements.count);
  Centering found =
      (type == DType::kFloat32 ? Center<float> : Center<double>)(elements, first, count, room);
  // Words this large have been rounded. Their distances from that rough mean have all the digits.
  double pivot = 0;
  if (IsInt64(elements.dtype) && found.unit >= 0x1p53) {
    pivot = std::trunc(found.center * found.unit);
    for (size_t i = 0; i < elements.count; ++i) {
      static_cast<double*>(room)[i] =
          Distance(static_cast<const uint64_t*>(elements.values)[i], elements.dtype, pivot);
    }
    found = Center<double>(elements, first, count, room);
  }
  deviations.unit = Wide(found.unit);
  deviations.center = Wide(pivot) + Wide(found.center) * deviations.unit;
  deviations.sums.sum = found.sum;
  AddDots({type, room, 1, elements.count, 0}, nullptr, &deviations.sums.squares);
  return deviations;
}

DeviationSums Deviations::SumsOver(std::span<const uint16_t> rows) const {
  return type == DType::kFloat32 ? Gather<float>(values, rows) : Gather<double>(values, rows);
}

}  // namespace lanefold::core
