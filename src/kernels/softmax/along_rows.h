#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/base/arithmetic.h"
#include "src/base/quad.h"
#include "src/kernels/softmax/passes.h"
#include "src/kernels/softmax/weights.h"

namespace lanefold::softmax {

// The passes for lines that are the panel's rows.
template <class T>
struct AlongRows {
  using V = Quad<T>;

  [[gnu::noinline]] static void FindMax(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    for (size_t row = 0; row < panel.rows; ++row) {
      const T* input = panel.input + row * panel.stride;
      V max = LoadQuad(input + panel.width - 4);
      size_t left = (panel.width - 1) / 4;
      LANEFOLD_NO_UNROLL
      for (; left >= 8; left -= 8, input += 32)
        max = Max(max, Group<T, 8>::At(input).Combined(kMax));
      LANEFOLD_NO_UNROLL
      for (; left > 0; --left, input += 4) max = Max(max, LoadQuad(input));
      stats.max[row] = FoldQuad<T>(kMax, max);
    }
  }

  [[gnu::noinline]] static void SumTerms(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    const V tail = TailMask<V>(panel.width);
    const Terms<T> terms;
    typename Terms<T>::Started started[kTermsPerPartial];
    for (size_t row = 0; row < panel.rows; ++row) {
      const V max = Filled<V>(stats.max[row]);
      const T* input = panel.input + row * panel.stride;
      I32x4 ties = Splat(0);
      const auto last = terms.Start(LoadQuad(input + panel.width - 4), max, ties);
      F64x4 sum = ToDouble(terms.Sum(&last, 1) & tail);
      ties = ties & ToIntMask(tail);
      for (size_t left = (panel.width - 1) / 4; left > 0;) {
        const size_t count = std::min(left, kTermsPerPartial);
        left -= count;
#pragma GCC unroll 2
        for (size_t i = 0; i < count; ++i, input += 4) {
          started[i] = terms.Start(LoadQuad(input), max, ties);
        }
        sum = sum + ToDouble(terms.Sum(started, count));
      }
      stats.sum[row] = FoldQuad<double>(kAdd, sum);
      stats.ties[row] = FoldQuad<int32_t>(kAdd, ties);
    }
  }

  // Writes the weights and sums each row's. The rows must lie end to end. Surplus slots get the
  // last row's sum.
  static void SumWeights(const Panel<T>& panel, LineStats<T>& stats) {
    Weigh(panel.input, panel.output, panel.rows * panel.width);
    SumRows(panel.Outputs(), stats);
  }

  // As SumWeights, but first subtracts the shifts that FindShifts has chosen.
  static void SumShiftedWeights(const Panel<T>& panel, LineStats<T>& stats) {
    if constexpr (sizeof(T) == 4) {
      if (panel.width >= kMinRowAlone) {
        for (size_t row = 0, at = 0; row < panel.rows; ++row, at += panel.stride)
          WeighShifted(panel.input + at, panel.output + at, panel.width, stats.max[row]);
        return SumRows(panel.Outputs(), stats);
      }
    }
    Rewrite<Lowering<T>>(panel, stats);
    SumWeights(panel.Outputs(), stats);
  }

  template <class Way>
  [[gnu::noinline]] static void Rewrite(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    const size_t groups = (panel.width - 1) / 16;
    const size_t singles = (panel.width - 1) / 4 % 4;
    for (size_t row = 0; row < panel.rows; ++row) {
      const Way way = {Filled<V>(Way::Firsts(stats)[row]), Filled<V>(Way::Seconds(stats)[row])};
      const T* from = Way::Source(panel) + row * panel.stride;
      T* to = panel.output + row * panel.stride;
      T* const last = to + panel.width - 4;
      // The last vector is read first, because it may overlap its neighbour, which may be rewritten
      // in place.
      const V last_result = way(LoadQuad(from + panel.width - 4));
      LANEFOLD_NO_UNROLL
      for (size_t left = groups; left > 0; --left, from += 16, to += 16) {
        Group<T, 4>::At(from).Mapped(way).StoreTo(to);
      }
      if (singles > 0) StoreQuad(to, way(LoadQuad(from)));
      if (singles > 1) StoreQuad(to + 4, way(LoadQuad(from + 4)));
      if (singles > 2) StoreQuad(to + 8, way(LoadQuad(from + 8)));
      StoreQuad(last, last_result);
    }
  }

 private:
  // Rows up to this long are summed four at a time, to share the cost of folding their lanes.
  static constexpr size_t kMaxShortRow = 64;
  // Sums go to float64 after this many vectors.
  static constexpr size_t kTermsPerPartial = 32;

  // Rows at least this long are shifted as they are weighed, with a call for each. Shorter ones are
  // faster with a separate pass that shifts them all.
  static constexpr size_t kMinRowAlone = 256;

  static void SumRows(const Panel<T>& panel, LineStats<T>& stats) {
    panel.width <= kMaxShortRow ? SumShortRows(panel, stats) : SumLongRows(panel, stats);
  }

  [[gnu::noinline]] static void SumShortRows(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    const V tail = TailMask<V>(panel.width);
    const size_t vectors = (panel.width - 1) / 4;
    for (size_t first = 0; first < panel.rows; first += 4) {
      const T* rows[4];
      V sums[4];
      for (size_t i = 0; i < 4; ++i) {
        rows[i] = panel.input + std::min(first + i, panel.rows - 1) * panel.stride;
        sums[i] = LoadQuad(rows[i] + panel.width - 4) & tail;
      }
      if (vectors % 2 != 0) {
        for (size_t i = 0; i < 4; ++i) sums[i] = sums[i] + LoadQuad(rows[i]);
      }
      LANEFOLD_NO_UNROLL
      for (size_t at = vectors % 2 * 4; at < 4 * vectors; at += 8) {
        for (size_t i = 0; i < 4; ++i) {
          sums[i] = sums[i] + Group<T, 2>::At(rows[i] + at).Combined(kAdd);
        }
      }
      const auto join = [](V a, V b) { return Evens(a, b) + Odds(a, b); };
      StoreQuad(stats.sum + first, ToDouble(join(join(sums[0], sums[1]), join(sums[2], sums[3]))));
    }
  }

  [[gnu::noinline]] static void SumLongRows(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    const V tail = TailMask<V>(panel.width);
    for (size_t row = 0; row < panel.rows; ++row) {
      const T* input = panel.input + row * panel.stride;
      V partial = LoadQuad(input + panel.width - 4) & tail;
      size_t left = (panel.width - 1) / 4;
      LANEFOLD_NO_UNROLL
      for (; left % 8 != 0; --left, input += 4) partial = partial + LoadQuad(input);
      F64x4 sum = ToDouble(partial);
      while (left > 0) {
        size_t count = std::min(left, kTermsPerPartial);
        left -= count;
        LANEFOLD_NO_UNROLL
        for (partial = Filled<V>(0); count > 0; count -= 8, input += 32) {
          partial = partial + Group<T, 8>::At(input).Combined(kAdd);
        }
        sum = sum + ToDouble(partial);
      }
      stats.sum[row] = FoldQuad<double>(kAdd, sum);
    }
    std::fill(stats.sum + panel.rows, stats.sum + RoundUp(panel.rows, 4),
              stats.sum[panel.rows - 1]);
  }
};

}  // namespace lanefold::softmax
