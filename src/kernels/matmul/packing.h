// Copies operands into the order that the loops read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/base/arithmetic.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"
#include "src/kernels/matmul/lines.h"
#include "src/kernels/matmul/loops.h"

namespace lanefold {

// Takes `weights` as a matrix whose columns are its last axis, and whose depth is all the others.
// It becomes one matrix for each panel's columns, one after another.
struct PackWeightsCommand {
  Input<float> weights;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

namespace matmul {

// Returns how many floats a panel of `columns` has for each step of k.
constexpr size_t PanelWidth(size_t columns) { return RoundUp(columns, 4); }

// Writes up to kPanelColumns lines as [depth][PanelWidth].
void PackPanel(const Lines& columns, size_t depth, float* panel);

// Calls visit(k, columns) for each step of k in each panel of a matrix, perhaps on threads. A band
// of the matrix's rows stays in cache while every panel takes its share.
template <class Visit>
void ForEachPanelRow(size_t depth, size_t columns, ThreadPool* pool, Visit visit) {
  constexpr size_t kBand = 32;
  const uint64_t cost = uint64_t{2} * sizeof(float) * depth * columns;
  ParallelFor(pool, DivideRoundingUp(depth, kBand), cost, [&](size_t band) {
    for (size_t first = 0; first < columns; first += kPanelColumns) {
      const Range panel = {first, std::min(kPanelColumns, columns - first)};
      for (size_t k = band * kBand; k < std::min(depth, (band + 1) * kBand); ++k) visit(k, panel);
    }
  });
}

// Does the work of PackWeightsCommand.
void PackPanels(const float* matrix, size_t depth, size_t columns, float* packed, ThreadPool* pool);

// A right operand, and its packed form if someone has kept one.
struct Weights {
  Lines columns;
  size_t depth;
  const float* packed;
  const float* halves = nullptr;  // Of the full panels, instead of `packed`.

  // Returns the weights of one panel for one chain, packing them into `buffer` if they are not
  // packed already.
  const float* operator()(Range some_columns, Range chain, float* buffer) const;

  // Whether a single row should read those weights in place, and can do so in whole vectors without
  // leaving the matrix.
  bool SuitsOneRow(Range some_columns, Range chain) const {
    return packed == nullptr && columns.line_stride == 1 && some_columns.size > 4 &&
           (some_columns.size % 4 == 0 || chain.first + chain.size < depth);
  }
};

// A left operand whose rows are one run each.
class DenseRows {
 public:
  // Returns rows of up to kChain floats. Dense rows are used in place, and others are copied.
  Rows From(const Lines& rows, size_t depth);

  // Copies a block of a transposed operand: from[k][i] becomes element depth.first + k of row
  // rows.first + i. `from` goes on to a multiple of four, and the depth starts at one.
  void CopyTransposed(const float* const* from, Range rows, Range depth);
  Rows Copies(size_t rows, size_t depth) { return From({copies_, rows, kStride, 1}, depth); }

 private:
  // The spare cache line keeps neighbours out of each other's cache sets.
  static constexpr size_t kStride = kChain + 16;

  size_t length_;
  const float* starts_[kStripRows];
  alignas(64) float copies_[kStripRows * kStride];
};

}  // namespace matmul
}  // namespace lanefold
