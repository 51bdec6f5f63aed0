// Copies operands into the order that the loops read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "src/base/arithmetic.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"
#include "src/kernels/matmul/lines.h"
#include "src/kernels/matmul/loops.h"
#include "src/kernels/matmul/tiling.h"

namespace lanefold {

// Takes `weights` as a matrix whose columns are its last axis, and whose depth is all the others.
// It becomes one matrix for each chain of each panel, in the order in which a strip reads them: a
// jump would make the processor's prefetcher start anew.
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

// Returns where a panel's chain starts, in floats, in the packed form of a matrix of `width`
// columns.
constexpr size_t PackedOffset(size_t width, Range columns, Range chain) {
  return chain.first * width + columns.first * chain.size;
}

// Calls visit(from, to, count), perhaps on threads, for each step of k in each panel: `count`
// floats at offset `from` in a matrix belong at offset `to` in its packed form.
template <class Visit>
void ForEachPanelRow(size_t depth, size_t width, ThreadPool* pool, Visit visit) {
  // A band of the matrix's rows stays in cache while every panel takes its share.
  constexpr size_t kBand = 32;
  const uint64_t cost = uint64_t{2} * sizeof(float) * depth * width;
  ParallelFor(pool, DivideRoundingUp(depth, kBand), cost, [&](size_t band) {
    const size_t band_end = std::min(depth, (band + 1) * kBand);
    for (size_t start = band * kBand, end = 0; start < band_end; start = end) {
      const Range chain = ChainAt(depth, start);
      end = std::min(band_end, chain.first + chain.size);
      for (size_t first = 0; first < width; first += kPanelColumns) {
        const size_t count = std::min(kPanelColumns, width - first);
        const size_t panel = PackedOffset(width, {first, count}, chain);
        LANEFOLD_NO_UNROLL
        for (size_t k = start; k < end; ++k) {
          visit(k * width + first, panel + (k - chain.first) * count, count);
        }
      }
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
  // packed already. If they are, the chain must be one that ChainAt gives.
  const float* operator()(Range some_columns, Range chain, float* buffer) const;

  // Returns where the packed form has those weights, or nothing unless they are a full panel.
  std::span<const float> Stored(Range some_columns, Range chain) const;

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
