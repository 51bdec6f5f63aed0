#include "src/base/arithmetic.h"
#include "src/kernels/matmul/halves.h"
#include "src/kernels/matmul/thin.h"

namespace lanefold::matmul {
namespace {

// Shorter columns would not repay delivering their sums one by one.
constexpr size_t kLeastStreamedDepth = 128;

LANEFOLD_INLINE F32x4 AddLanes(F32x4 (&sums)[4]) {
  auto& [a, b, c, d] = sums;
  Transpose4x4(a, b, c, d);
  return (a + b) + (c + d);
}

// Calls multiply(tile, column) for four columns at a time. Long ones are taken from the four
// quarters of the tile, so that they are read as streams.
template <class Multiply>
LANEFOLD_INLINE void ForEachQuad(const Tile& tile, Multiply multiply) {
  const size_t count = tile.columns.count;
  if (tile.depth < kLeastStreamedDepth) {
    for (size_t column = 0; column < count; column += 4) multiply(tile, column);
    return;
  }
  const size_t apart = DivideRoundingUp(count, 4);
  Tile spread = tile;
  spread.columns.line_stride *= apart;
  spread.column_stride *= apart;
  for (size_t first = 0; first < apart; ++first) {
    spread.columns.data = tile.columns.At(first);
    spread.columns.count = DivideRoundingUp(count - first, apart);
    spread.output = tile.output + first * tile.column_stride;
    multiply(spread, 0);
  }
}

// Multiplies `kCount` dense rows by four dense columns, taking four values of k at a time.
template <size_t kCount>
[[gnu::noinline]] void MultiplyLines(const Tile& tile, const Lines& rows, size_t row,
                                     size_t column) {
  const Quad quad(tile.columns, column);
  const float* lines[kCount];
  for (size_t i = 0; i < kCount; ++i) lines[i] = rows.At(row + i);
  const size_t depth = tile.depth;
  const size_t whole = depth / 4 * 4;

  F32x4 sums[kCount][4] = {};
  LANEFOLD_NO_UNROLL
  for (size_t k = 0; k < whole; k += 4) {
    for (size_t i = 0; i < kCount; ++i) {
      for (size_t j = 0; j < 4; ++j) {
        sums[i][j] = MultiplyAdd(Load(lines[i] + k), Load(quad.lines[j] + k), sums[i][j]);
      }
    }
  }
#pragma GCC unroll 2
  for (size_t i = 0; i < kCount; ++i) {
    F32x4 dots = AddLanes(sums[i]);
    LANEFOLD_NO_UNROLL
    for (size_t k = whole; k < depth; ++k) {
      dots = MultiplyAdd(LoadSplat(lines[i] + k), quad.Across(k), dots);
    }
    Deliver(tile, row + i, column, dots);
  }
}

[[gnu::noinline]] void MultiplyHalfLines(const Tile& tile, size_t column) {
  Quad quad(tile.columns, column);
  const HalfReader read;
  const F32x4 scale = Pinned(kHalfScale);
  F32x4 sums[4] = {};
  const float* row = tile.rows.data;
  LANEFOLD_NO_UNROLL
  for (size_t left = tile.depth; left > 0; left -= 8, row = Opaque(row + 8)) {
    const F32x4 first = Load(row) * scale;
    const F32x4 second = Load(row + 4) * scale;
    for (size_t j = 0; j < 4; ++j) {
      sums[j] = MultiplyAdd(first, read.First(quad.lines[j]), sums[j]);
      sums[j] = MultiplyAdd(second, read.Second(quad.lines[j]), sums[j]);
      quad.lines[j] += 4;
    }
  }
  Deliver(tile, 0, column, AddLanes(sums));
}

}  // namespace

void MultiplyByHalfDots(const Tile& tile) { ForEachQuad(tile, MultiplyHalfLines); }

void MultiplyByDots(const Tile& tile) {
  constexpr size_t kDepth = kDots.depth;
  float dense[kDots.rows * kDepth];
  Lines rows = tile.rows;
  if (rows.k_stride != 1) {
    for (size_t row = 0; row < rows.count; ++row) {
      LANEFOLD_NO_UNROLL
      for (size_t k = 0; k < tile.depth; ++k) dense[row * kDepth + k] = *rows.At(row, k);
    }
    rows = {dense, rows.count, kDepth, 1};
  }
  ForEachQuad(tile, [&](const Tile& some, size_t column) {
    size_t row = 0;
    for (; row + 2 <= rows.count; row += 2) MultiplyLines<2>(some, rows, row, column);
    if (row < rows.count) MultiplyLines<1>(some, rows, row, column);
  });
}

}  // namespace lanefold::matmul
