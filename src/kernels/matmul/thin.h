// Ways to multiply a few rows, or tiny matrices. All but the streams take a tile: a part of the
// output and a stretch of the k axis.
#pragma once

#include <cstddef>

#include "src/base/inner_loop.h"
#include "src/base/simd.h"
#include "src/kernels/matmul/epilogue.h"
#include "src/kernels/matmul/lines.h"
#include "src/kernels/matmul/loops.h"

namespace lanefold::matmul {

// Element (i, j) of the output gets the dot product of line i of `rows` and line j of `columns`.
struct Tile {
  Lines rows;
  Lines columns;
  size_t depth;
  float* output;
  size_t row_stride;
  size_t column_stride;
  bool accumulate;  // Whether to add to the output, rather than overwrite it.
};

// How to multiply a tile, and the largest that it takes.
struct Method {
  size_t rows;
  size_t columns;
  size_t depth;
  void (*Loops::*multiply)(const Tile&);
};

// These two methods are for a few rows. Dot products need each column to be dense, and sums of
// scaled vectors need the columns to lie side by side. Dot products add in another order than
// the general loops: each of four lanes takes a quarter of the depth. Their limit on the depth
// leaves room in the chain for adding up the lanes and the last few products.
inline constexpr Method kDots = {10, 256, 1000, &Loops::dots};
inline constexpr Method kScaledSums = {8, 1024, kChain, &Loops::scaled_sums};
void MultiplyByDots(const Tile& tile);
void MultiplyByScaledSums(const Tile& tile);

// This is for a few rows by a few columns that lie side by side. Four sums take turns along k.
inline constexpr Method kInterleaved = {4, 28, kDots.depth, &Loops::interleaved};
void MultiplyInterleaved(const Tile& tile);

// The sums of MultiplyByDots for one dense row, and a depth that is a multiple of 8. The columns
// are halves, and their stride counts floats.
void MultiplyByHalfDots(const Tile& tile);

// One row reads each weight once, so memory bounds it. A core fetches more from two places that
// lie far apart than it does from one. On Zen 5, three or four are slower than one.
inline constexpr size_t kStreams = 2;

// One dense row, and full panels of packed weights.
struct Streams {
  alignas(16) float sums[kStreams][kPanelColumns];
  const float* row;
  const float* panels[kStreams];
  bool are_halves;
};

// Sets the sums to those of one chain, as the general loops add it. It uses up the pointers.
void MultiplyStreams(Streams& streams, size_t depth);

// Repeats one tile for `count` products. The steps say how many floats each operand and the output
// move on from one product to the next.
struct Series {
  size_t count;
  size_t rows_step;
  size_t columns_step;
  size_t output_step;
  // These are applied only to columns that are wide. The bias starts at the tile's first column.
  const float* bias = nullptr;
  Rectifier rectifier = {};
};

inline constexpr size_t kWideColumns = 16;
inline bool IsWide(const Lines& columns) {
  return columns.line_stride == 1 && columns.count >= kWideColumns;
}

// Multiplies tiny matrices, or those of little depth. The rows of the output must be dense,
// and it always overwrites them.
void MultiplyDirectly(const Tile& tile, const Series& series);

// Delivers four sums to the output from (row, column) on, or as many as the tile has columns for.
LANEFOLD_INLINE void Deliver(const Tile& tile, size_t row, size_t column, F32x4 sums) {
  float* to = tile.output + row * tile.row_stride + column * tile.column_stride;
  const size_t count = tile.columns.count - column;
  if (count >= 4 && tile.column_stride == 1) {
    return Store(to, tile.accumulate ? Load(to) + sums : sums);
  }
  const auto deliver = [&](size_t lane, float sum) {
    float& element = to[lane * tile.column_stride];
    element = tile.accumulate ? element + sum : sum;
  };
  deliver(0, wasm_f32x4_extract_lane(sums.raw, 0));
  if (count > 1) deliver(1, wasm_f32x4_extract_lane(sums.raw, 1));
  if (count > 2) deliver(2, wasm_f32x4_extract_lane(sums.raw, 2));
  if (count > 3) deliver(3, wasm_f32x4_extract_lane(sums.raw, 3));
}

}  // namespace lanefold::matmul
