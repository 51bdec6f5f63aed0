// What the passes along rows and down columns share.
//
// Softmax writes each entry's weight to the output, sums those of each line, and scales them there.
// Only a line that needs it is first shifted by its maximum; see weights.h.
//
// The logarithm always finds the maximum, and stores nothing until its last pass. It counts the
// entries that equal the maximum instead of adding their ones to the sum: 1 + 1e-20 would round to
// 1, and a dominant class would get 0 for -1e-20.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "src/base/quad.h"

namespace lanefold::softmax {

inline constexpr size_t kMaxLines = 1024;

template <class T>
inline constexpr T kLowest = -std::numeric_limits<T>::infinity();

// Part of a matrix, at least four columns wide. It may be its own output if the width is a multiple
// of four; otherwise the last vector of a row overlaps its neighbour.
//
// A pass copies its panel: the copy cannot alias the output, so it stays in registers.
template <class T>
struct Panel {
  const T* input;
  T* output;
  size_t rows;
  size_t width;
  size_t stride;

  Panel Rows(size_t first, size_t count) const {
    return {input + first * stride, output + first * stride, count, width, stride};
  }
  Panel Outputs() const { return {output, output, rows, width, stride}; }
};

// What the passes know of each line. Down columns, each vector of a row has four slots of its own.
template <class T>
struct alignas(16) LineStats {
  T max[kMaxLines];
  double sum[kMaxLines];
  int32_t ties[kMaxLines];  // For the logarithm only.
  T norm[kMaxLines];        // The logarithm of sum + ties; or with `norm_rest`, 1 / sum.
  T norm_rest[kMaxLines];

  // These ready the first `lines` slots, rounded up to a whole vector, for passes that add to them.
  void ClearMaxima(size_t lines) {
    LANEFOLD_NO_UNROLL
    for (size_t slot = 0; slot < lines; slot += 4)
      StoreQuad(max + slot, Filled<Quad<T>>(kLowest<T>));
  }
  void ClearSums(size_t lines) {
    LANEFOLD_NO_UNROLL
    for (size_t slot = 0; slot < lines; slot += 4) {
      StoreQuad(sum + slot, Filled<F64x4>(0));
      Store(ties + slot, Splat(0));
    }
  }
};

// A NaN may hide other entries from the maximum. That is harmless, as it makes the sum NaN.
inline constexpr auto kMax = [](auto a, auto b) { return Max(a, b); };
inline constexpr auto kAdd = [](auto a, auto b) { return a + b; };

// A few neighbouring vectors. All are loaded before any is stored: engines keep memory accesses in
// order, and would otherwise put the long chains between them one after another.
template <class T, size_t kCount>
struct Group {
  Quad<T> vectors[kCount];

  LANEFOLD_INLINE static Group At(const T* from) {
    return Of([&](size_t i) LANEFOLD_INLINE_LAMBDA { return LoadQuad(from + 4 * i); });
  }
  LANEFOLD_INLINE void StoreTo(T* to) const {
    for (size_t i = 0; i < kCount; ++i) StoreQuad(to + 4 * i, vectors[i]);
  }
  LANEFOLD_INLINE Group Mapped(const auto& function) const {
    return Of([&](size_t i) LANEFOLD_INLINE_LAMBDA { return function(vectors[i]); });
  }
  LANEFOLD_INLINE Group With(auto combine, const Group& other) const {
    return Of([&](size_t i)
                  LANEFOLD_INLINE_LAMBDA { return combine(vectors[i], other.vectors[i]); });
  }
  // All of them into one, as a tree.
  template <size_t kFirst = 0, size_t kSize = kCount>
  LANEFOLD_INLINE Quad<T> Combined(auto combine) const {
    if constexpr (kSize == 1) {
      return vectors[kFirst];
    } else {
      return combine(Combined<kFirst, kSize / 2>(combine),
                     Combined<kFirst + kSize / 2, kSize - kSize / 2>(combine));
    }
  }

 private:
  LANEFOLD_INLINE static Group Of(const auto& vector) {
    Group group;
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kCount; ++i) group.vectors[i] = vector(i);
    return group;
  }
};

// Lowering and Scaling are the two ways to rewrite a line's entries. Each takes two numbers from
// the line's stats.

// Subtracts the maximum and the norm. That is the last pass of the logarithm, and with a norm of
// zero it shifts a line.
template <class T>
struct Lowering {
  static const T* Source(const Panel<T>& panel) { return panel.input; }
  static const T* Firsts(const LineStats<T>& stats) { return stats.max; }
  static const T* Seconds(const LineStats<T>& stats) { return stats.norm; }
  LANEFOLD_INLINE Quad<T> operator()(Quad<T> x) const { return x - max - norm; }

  Quad<T> max;
  Quad<T> norm;
};

template <class T>
struct Scaling {
  static const T* Source(const Panel<T>& panel) { return panel.output; }
  static const T* Firsts(const LineStats<T>& stats) { return stats.norm; }
  static const T* Seconds(const LineStats<T>& stats) { return stats.norm_rest; }
  LANEFOLD_INLINE Quad<T> operator()(Quad<T> x) const { return x * norm + x * rest; }

  Quad<T> norm;
  Quad<T> rest;
};

}  // namespace lanefold::softmax
