#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "src/base/quad.h"
#include "src/kernels/softmax/passes.h"
#include "src/kernels/softmax/weights.h"

namespace lanefold::softmax {

// The lines are the panel's columns, and may go on in other panels: these passes add to the stats.
template <class T>
class DownColumns {
 public:
  // The most rows in a panel. They are added in pairs, and their sum is then added to a float64
  // total.
  static constexpr size_t kMaxRows = 16;

  [[gnu::noinline]] static void FindMax(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    Sweep<4>(panel, [&](auto vectors, size_t column, size_t slot) LANEFOLD_INLINE_LAMBDA {
      using Columns = Group<T, vectors>;
      Columns max = Columns::At(stats.max + slot);
      const T* from = panel.input + column;
      LANEFOLD_NO_UNROLL
      for (size_t left = panel.rows; left > 0; --left, from += panel.stride) {
        max = max.With(kMax, Columns::At(from));
      }
      max.StoreTo(stats.max + slot);
    });
  }

  [[gnu::noinline]] static void SumTerms(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    const Terms<T> terms;
    Sweep<1>(panel, [&](auto /*vectors*/, size_t column, size_t slot) LANEFOLD_INLINE_LAMBDA {
      const V max = LoadQuad(stats.max + slot);
      I32x4 ties = Load(stats.ties + slot);
      typename Terms<T>::Started started[kMaxRows];
      const T* from = panel.input + column;
      LANEFOLD_NO_UNROLL
      for (size_t row = 0; row < panel.rows; ++row, from += panel.stride) {
        started[row] = terms.Start(LoadQuad(from), max, ties);
      }
      Store(stats.ties + slot, ties);
      AddTo(stats.sum + slot, terms.Sum(started, panel.rows));
    });
  }

  [[gnu::noinline]] static void SumWeights(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    const size_t runs = panel.width == panel.stride ? 1 : panel.rows;
    for (size_t at = 0; at < runs * panel.stride; at += panel.stride) {
      Weigh(panel.input + at, panel.output + at, panel.rows / runs * panel.width);
    }
    Sweep<4>(panel, [&](auto vectors, size_t column, size_t slot) LANEFOLD_INLINE_LAMBDA {
      using Columns = Group<T, vectors>;
      const T* from = panel.output + column;
      Columns sum = Columns::At(from);
      from += panel.stride;
      if (panel.rows % 2 == 0) {
        sum = sum.With(kAdd, Columns::At(from));
        from += panel.stride;
      }
      LANEFOLD_NO_UNROLL
      for (size_t pairs = (panel.rows - 1) / 2; pairs > 0; --pairs, from += 2 * panel.stride) {
        sum = sum.With(kAdd, Columns::At(from).With(kAdd, Columns::At(from + panel.stride)));
      }
      double* totals = stats.sum + slot;
      LANEFOLD_UNROLL
      for (size_t i = 0; i < vectors; ++i) AddTo(totals + 4 * i, sum.vectors[i]);
    });
  }

  static void SumShiftedWeights(const Panel<T>& panel, LineStats<T>& stats) {
    Rewrite<Lowering<T>>(panel, stats);
    SumWeights(panel.Outputs(), stats);
  }

  // This goes row by row. Down a column, the processor could take each load to depend on the store
  // before it.
  template <class Way>
  [[gnu::noinline]] static void Rewrite(const Panel<T>& shared, LineStats<T>& stats) {
    const Panel<T> panel = shared;
    for (size_t at = 0; at < panel.rows * panel.stride; at += panel.stride) {
      const T* source = Way::Source(panel) + at;
      T* output = panel.output + at;
      Sweep<4>(panel, [&](auto vectors, size_t column, size_t slot) LANEFOLD_INLINE_LAMBDA {
        const T* from = source + column;
        T* to = output + column;
        const T* firsts = Way::Firsts(stats) + slot;
        const T* seconds = Way::Seconds(stats) + slot;
        LANEFOLD_UNROLL
        for (size_t i = 0; i < 4 * vectors; i += 4) {
          StoreQuad(to + i, Way{LoadQuad(firsts + i), LoadQuad(seconds + i)}(LoadQuad(from + i)));
        }
      });
    }
  }

 private:
  using V = Quad<T>;

  // Calls visit(vectors, column, slot) across the panel, where `vectors` is a constant: `kWidest`
  // while that many fit, and then 1.
  template <size_t kWidest, class Visit>
  LANEFOLD_INLINE static void Sweep(const Panel<T>& panel, Visit visit) {
    size_t slot = 0;
    if constexpr (kWidest > 1) {
      for (; slot + 4 * kWidest <= panel.width; slot += 4 * kWidest) {
        visit(std::integral_constant<size_t, kWidest>(), slot, slot);
      }
    }
    LANEFOLD_NO_UNROLL
    for (; slot < panel.width; slot += 4) {
      visit(std::integral_constant<size_t, 1>(), std::min(slot, panel.width - 4), slot);
    }
  }

  LANEFOLD_INLINE static void AddTo(double* totals, V partial) {
    StoreQuad(totals, LoadQuad(totals) + ToDouble(partial));
  }
};

}  // namespace lanefold::softmax
