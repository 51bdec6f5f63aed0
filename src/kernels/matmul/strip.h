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

// Shorter runs do not suit dot products, which pay for a partly filled vector in each run and for
// some shuffles at the end.
inline constexpr size_t kLeastDotRun = 8;

// Applies Elu or Sigmoid, which the loops leave out. The arguments are those of ApplyEpilogue.
inline void FinishInCache(const Epilogue& epilogue, float* output, size_t start, size_t rows,
                          size_t row_stride, Range channels) {
  const Activation activation = epilogue.activation;
  if (activation != Activation::kElu && activation != Activation::kSigmoid) return;
  ApplyEpilogue({.activation = activation}, output, start, rows, row_stride, channels);
}

// One product's share of a part, which must lie within kStripLimits.
class Strip {
 public:
  // `width` is the whole product's. Up to two columns may be multiplied as dot products, unless the
  // sums must be `in_order`.
  Strip(const Loops& loops, const Part& part, size_t width, bool in_order = false)
      : loops_(loops), part_(part), width_(width), takes_dots_(width <= 2 && !in_order) {}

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
    FinishInCache(part_.epilogue, part_.output, offsets_[0], part_.rows.size, width_,
                  part_.columns);
  }

  // Does one step of Multiply, for up to eight columns. FinishInCache is left to the caller.
  void MultiplyTerms(Range columns, Range chain, const Terms& terms, const float* weights);

  // Writes zeros instead, for a part of no depth.
  void Clear() const;

 private:
  void SetRows(const Rows& rows, size_t depth);
  void PlanFetch(const Weights& weights, Range columns, Range chain);
  void MultiplyPanel(Range columns, Range chain, const float* weights);
  void MultiplyRow(Range columns, Range chain, const Lines& weights);
  void PreparePanel(Range columns, Range chain, const float* weights);
  void PrepareEpilogue(Range columns);

  const Loops& loops_;
  const Part& part_;
  size_t width_;
  bool takes_dots_;
  Panel panel_;
  size_t offsets_[kStripRows];
  size_t rounds_;  // Of one full panel.
  bool skips_zeros_;
  SparsePair pairs_[kStripRows / 2];
};

}  // namespace lanefold::matmul
