// Softmax down the columns of one strip of a slab, however long and however narrow.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "src/base/arithmetic.h"
#include "src/base/thread_pool.h"
#include "src/kernels/softmax/down_columns.h"
#include "src/kernels/softmax/norms.h"
#include "src/kernels/softmax/passes.h"

namespace lanefold::softmax {

// The time that an element takes, in the units of ParallelFor.
inline constexpr uint64_t kCostPerElement = 32;

template <class T>
class Strip {
 public:
  // A strip under four columns wide must be a whole slab, of at least this many rows.
  static constexpr size_t kMinRowsToFold = 256;

  // Narrow rows are folded: viewed several at a time as one wider row, of whole vectors.
  Strip(const Panel<T>& panel, bool log)
      : panel_(panel), lines_(panel.width), length_(panel.rows), log_(log) {
    if (panel.rows < kMinRowsToFold || panel.width >= kFoldBelow || panel.width != panel.stride) {
      return;
    }
    size_t fold = 1;
    while (fold * lines_ % 4 != 0 || (fold * lines_ < kFoldBelow && panel.rows / fold >= 128)) {
      fold *= 2;
    }
    panel_ = {panel.input, panel.output, panel.rows / fold, fold * lines_, fold * lines_};
    leftover_ = panel.rows % fold * lines_;
  }

  // Cuts the rows into one part for each of `parts`. A pool, if given, shares those out.
  void Run(std::span<LineStats<T>> parts, ThreadPool* pool) const {
    // What folding leaves over is padded to one more row, which the first part takes.
    T padded[2][4 * kFoldBelow];
    const Panel<T> last_row = {padded[0], padded[1], 1, panel_.width, panel_.width};
    const size_t folded_size = panel_.rows * panel_.stride;
    if (leftover_ > 0) {
      std::fill_n(padded[0], panel_.width, kLowest<T>);
      std::copy_n(panel_.input + folded_size, leftover_, padded[0]);
    }
    const auto run = [&](Pass pass) {
      if (parts.size() == 1) {
        RunPass(pass, {0, panel_.rows}, parts[0]);
      } else {
        ParallelFor(pool, parts.size(), kCostPerElement * folded_size, [&](size_t part) {
          RunPass(pass, EvenPart(panel_.rows, parts.size(), part), parts[part]);
        });
      }
      if (leftover_ > 0) pass(last_row, parts[0]);
    };
    log_ ? LogSoftmax(parts, run) : Softmax(parts, run);
    if (leftover_ > 0) std::copy_n(padded[1], leftover_, panel_.output + folded_size);
  }

 private:
  using Passes = DownColumns<T>;
  using Pass = void (*)(const Panel<T>&, LineStats<T>&);
  static constexpr size_t kFoldBelow = 64;

  void LogSoftmax(std::span<LineStats<T>> parts, const auto& run) const {
    FindMax(parts, run);
    Sum(parts, run, Passes::SumTerms);
    Share(parts, &LineStats<T>::ties, kAdd);
    for (LineStats<T>& stats : parts) FindLogNorms(panel_.width, stats);
    run(Passes::template Rewrite<Lowering<T>>);
  }

  void Softmax(std::span<LineStats<T>> parts, const auto& run) const {
    const bool is_summed = LooksModerate(panel_.input, panel_.width);
    if (is_summed) Sum(parts, run, Passes::SumWeights);
    if (!is_summed || !SumsAreModerate(panel_.width, length_, parts[0])) {
      FindMax(parts, run);
      bool shifts = false;
      for (LineStats<T>& stats : parts) shifts = FindShifts(panel_.width, stats);
      if (shifts || !is_summed)
        Sum(parts, run, shifts ? Passes::SumShiftedWeights : Passes::SumWeights);
      for (LineStats<T>& stats : parts) SpoilInfiniteLines(panel_.width, stats);
    }
    const size_t slots = RoundUp(panel_.width, 4);
    for (LineStats<T>& stats : parts) {
      FindScales(panel_.width, stats);
      // Where the last vector overlaps its neighbour, the neighbour has already done the scaling.
      for (size_t i = slots - 4; i < 2 * slots - 4 - panel_.width; ++i) {
        stats.norm[i] = 1;
        stats.norm_rest[i] = 0;
      }
    }
    run(Passes::template Rewrite<Scaling<T>>);
  }

  [[gnu::noinline]] void Sum(std::span<LineStats<T>> parts, const auto& run, Pass pass) const {
    for (LineStats<T>& stats : parts) stats.ClearSums(panel_.width);
    run(pass);
    Share(parts, &LineStats<T>::sum, kAdd);
  }

  void FindMax(std::span<LineStats<T>> parts, const auto& run) const {
    for (LineStats<T>& stats : parts) stats.ClearMaxima(panel_.width);
    run(Passes::FindMax);
    Share(parts, &LineStats<T>::max, [](T a, T b) { return a < b ? b : a; });
  }

  [[gnu::noinline]] void RunPass(Pass pass, Range rows, LineStats<T>& stats) const {
    for (size_t done = 0; done < rows.size; done += Passes::kMaxRows) {
      pass(panel_.Rows(rows.first + done, std::min(Passes::kMaxRows, rows.size - done)), stats);
    }
  }

  // Combines one field of each line's stats across the parts and the folded columns, and stores the
  // result in all of them.
  template <class Value, class Combine>
  [[gnu::noinline]] void Share(std::span<LineStats<T>> parts,
                               Value (LineStats<T>::*field)[kMaxLines], Combine combine) const {
    const size_t slots = RoundUp(panel_.width, 4);
    const size_t period = lines_ < panel_.width ? lines_ : slots;
    if (parts.size() == 1 && period == slots) return;
    Value* values = parts[0].*field;
    for (LineStats<T>& part : parts.subspan(1)) {
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < slots; ++i) values[i] = combine(values[i], (part.*field)[i]);
    }
    for (size_t line = 0; line < period; ++line) {
      Value all = values[line];
      LANEFOLD_NO_UNROLL
      for (size_t i = line + period; i < slots; i += period) all = combine(all, values[i]);
      LANEFOLD_NO_UNROLL
      for (size_t i = line; i < slots; i += period) values[i] = all;
    }
    for (LineStats<T>& part : parts.subspan(1)) std::copy_n(values, slots, part.*field);
  }

  Panel<T> panel_;
  size_t lines_;
  size_t length_;
  size_t leftover_ = 0;
  bool log_;
};

}  // namespace lanefold::softmax
