// The general way to multiply: a strip of rows meets the weights one panel at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "src/kernels/matmul/loops.h"
#include "src/kernels/matmul/packing.h"
#include "src/kernels/matmul/sparse_rows.h"
#include "src/kernels/matmul/tiling.h"

namespace lanefold::matmul {

inline constexpr TileLimits kStripLimits = {kStripRows, 32 * kPanelColumns};

// One product's share of a part, which must lie within kStripLimits.
class Strip {
 public:
  // `width` is the whole product's.
  Strip(const Loops& loops, const Part& part, size_t width)
      : loops_(loops), part_(part), width_(width) {}

  // Maps `count` rows of the strip, from `row` on, to the rows of the output that start at
  // `output_row` and lie `step` apart. With an epilogue of Elu or Sigmoid, all the rows must be
  // consecutive.
  void Place(size_t row, size_t count, size_t output_row, size_t step = 1);

  // `rows(chain)` gives Rows, and `weights(columns, chain, buffer)` a panel, as Weights does.
  template <class GetRows, class GetWeights>
  void Multiply(GetRows rows, GetWeights weights) {
    alignas(64) float buffer[kChain * kPanelColumns];
    const size_t end = part_.columns.first + part_.columns.size;
    RepeatLastRow(offsets_, part_.rows.size);
    ForEachChain(part_.depth, kChain, [&](Range chain) {
      SetRows(rows(chain), chain.size);
      for (size_t first = part_.columns.first; first < end; first += kPanelColumns) {
        const Range columns = {first, std::min(kPanelColumns, end - first)};
        if constexpr (std::is_same_v<GetWeights, Weights>) {
          if (part_.rows.size == 1 && weights.SuitsOneRow(columns, chain)) {
            MultiplyRow(columns, chain, weights.columns);
            continue;
          }
          PlanFetch(weights, columns, chain);
        }
        MultiplyPanel(columns, chain, weights(columns, chain, buffer));
      }
    });
    FinishInCache();
  }

  // Writes zeros instead, for a part of no depth.
  void Clear() const;

 private:
  void SetRows(const Rows& rows, size_t depth);
  void PlanFetch(const Weights& weights, Range columns, Range chain);
  void MultiplyPanel(Range columns, Range chain, const float* weights);
  void MultiplyRow(Range columns, Range chain, const Lines& weights);
  void PreparePanel(Range columns, Range chain, const float* weights);
  void PrepareEpilogue(Range columns);
  void FinishInCache() const;

  const Loops& loops_;
  const Part& part_;
  size_t width_;
  Panel panel_;
  size_t offsets_[kStripRows];
  size_t rounds_;  // Of one full panel.
  bool skips_zeros_;
  SparsePair pairs_[kStripRows / 2];
};

}  // namespace lanefold::matmul
