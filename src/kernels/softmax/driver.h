// Picks the passes by the class of shape, and cuts the work into tasks.
#pragma once

#include <algorithm>
#include <cstddef>

#include "src/base/arithmetic.h"
#include "src/base/lines.h"
#include "src/base/thread_pool.h"
#include "src/kernels/softmax/along_rows.h"
#include "src/kernels/softmax/down_columns.h"
#include "src/kernels/softmax/norms.h"
#include "src/kernels/softmax/passes.h"
#include "src/kernels/softmax/strip.h"
#include "src/kernels/softmax/tile.h"

namespace lanefold::softmax {

template <class T>
struct Normalizer {
  Lines lines;
  bool log;
  const T* input;
  T* output;
  ThreadPool* pool;

  void Run() const {
    if (lines.size() == 0) return;
    if (lines.width == 1 && lines.length >= (log ? kMinLogRow : 4) && lines.length <= kMaxRow) {
      RunRows();
    } else if (SuitsTiles()) {
      RunTiles();
    } else {
      RunStrips();
    }
  }

 private:
  // The elements that go through all three passes together, within the first-level cache.
  static constexpr size_t kTileSize = 4096;

  static constexpr size_t kElementsPerTask = 1 << 15;
  // Rows outside these limits are not taken along their length. For the logarithm, shorter ones
  // would spend too much on folding their lanes. Longer ones would be too long for one call.
  static constexpr size_t kMinLogRow = 28;
  static constexpr size_t kMaxRow = 1 << 18;

  // With fewer strips than this, large ones are cut along the axis, so that threads can share them.
  static constexpr size_t kMinStrips = 8;
  static constexpr size_t kMaxParts = 8;

  static_assert(kTileSize / 4 / 3 >= Strip<T>::kMinRowsToFold);

  // Whether to turn the slabs on their side (tile.h). Four of them must fit a tile. A wide slab
  // fills vectors as it is, so it gains only if it is tiny.
  bool SuitsTiles() const {
    return lines.width <= kMaxLines / 4 &&
           lines.slab_size() <= (lines.width < 16 ? kTileSize / 4 : 256);
  }

  // Calls run(first, count) on the slabs, at most `together` at a time.
  template <class F>
  void ForEachBatch(size_t together, F run) const {
    const size_t slabs = lines.slabs;
    const size_t per_task =
        together * std::max<size_t>(1, kElementsPerTask / (together * lines.slab_size()));
    const auto run_task = [&](size_t task) {
      const size_t end = std::min(slabs, (task + 1) * per_task);
      for (size_t first = task * per_task; first < end; first += together) {
        run(first, std::min(together, end - first));
      }
    };
    ParallelFor(pool, DivideRoundingUp(slabs, per_task), kCostPerElement * lines.size(), run_task);
  }

  static void LogSoftmaxOfRows(const Panel<T>& panel) {
    LineStats<T> stats;
    stats.ClearSums(panel.rows);  // FindLogNorms reads whole vectors.
    AlongRows<T>::FindMax(panel, stats);
    AlongRows<T>::SumTerms(panel, stats);
    FindLogNorms(panel.rows, stats);
    AlongRows<T>::template Rewrite<Lowering<T>>(panel, stats);
  }

  static void SoftmaxOfRows(const Panel<T>& panel) {
    LineStats<T> stats;
    const bool is_summed = LooksModerate(panel.input, panel.rows * panel.width);
    if (is_summed) AlongRows<T>::SumWeights(panel, stats);
    if (!is_summed || !SumsAreModerate(panel.rows, panel.width, stats)) {
      StoreQuad(stats.max + (panel.rows - 1) / 4 * 4, Filled<Quad<T>>(0));  // The surplus slots.
      AlongRows<T>::FindMax(panel, stats);
      if (FindShifts(panel.rows, stats)) {
        AlongRows<T>::SumShiftedWeights(panel, stats);
      } else if (!is_summed) {
        AlongRows<T>::SumWeights(panel, stats);
      }
      SpoilInfiniteLines(panel.rows, stats);
    }
    FindScales(panel.rows, stats);
    AlongRows<T>::template Rewrite<Scaling<T>>(panel, stats);
  }

  void RunRows() const {
    const size_t length = lines.length;
    const Panel<T> all = {input, output, lines.slabs, length, length};
    const size_t together = length <= kTileSize / 4 ? kTileSize / 4 / length * 4 : 1;
    ForEachBatch(together, [&](size_t first, size_t count) {
      (log ? LogSoftmaxOfRows : SoftmaxOfRows)(all.Rows(first, count));
    });
  }

  void RunTiles() const {
    const size_t size = lines.slab_size();
    const size_t together = std::min(kTileSize / size, kMaxLines / lines.width) / 4 * 4;
    ForEachBatch(together, [&](size_t first, size_t count) {
      alignas(16) T tile[kTileSize];
      alignas(16) T results[kTileSize];
      LineStats<T> stats;
      const size_t width = lines.width * RoundUp(count, 4);
      FillTile(count, size, input + first * size, tile);
      Strip<T>({tile, results, lines.length, width, width}, log).Run({&stats, 1}, nullptr);
      EmptyTile(count, size, results, output + first * size);
    });
  }

  void RunStrips() const {
    const size_t strips_per_slab = DivideRoundingUp(lines.width, kMaxLines);
    const size_t strips = lines.slabs * strips_per_slab;
    const size_t strip_size = lines.slab_size() / strips_per_slab;
    const auto strip_at = [&](size_t index) {
      const Range columns = EvenPart(lines.width, strips_per_slab, index % strips_per_slab);
      const size_t at = index / strips_per_slab * lines.slab_size() + columns.first;
      return Strip<T>({input + at, output + at, lines.length, columns.size, lines.width}, log);
    };

    if (strips < kMinStrips && strip_size >= kMaxRow) {
      LineStats<T> parts[kMaxParts];
      for (size_t i = 0; i < strips; ++i) strip_at(i).Run(parts, pool);
      return;
    }
    const size_t per_task = std::max<size_t>(1, kElementsPerTask / strip_size);
    const auto run_task = [&](size_t task) {
      LineStats<T> stats;
      const size_t end = std::min(strips, (task + 1) * per_task);
      for (size_t i = task * per_task; i < end; ++i) strip_at(i).Run({&stats, 1}, nullptr);
    };
    ParallelFor(pool, DivideRoundingUp(strips, per_task), kCostPerElement * lines.size(), run_task);
  }
};

}  // namespace lanefold::softmax
