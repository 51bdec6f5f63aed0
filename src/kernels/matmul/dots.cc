#include "src/kernels/matmul/thin.h"

namespace lanefold::matmul {
namespace {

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
    auto& [a, b, c, d] = sums[i];
    Transpose4x4(a, b, c, d);
    F32x4 dots = (a + b) + (c + d);
    LANEFOLD_NO_UNROLL
    for (size_t k = whole; k < depth; ++k) {
      dots = MultiplyAdd(LoadSplat(lines[i] + k), quad.Across(k), dots);
    }
    Deliver(tile, row + i, column, dots);
  }
}

}  // namespace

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
  for (size_t column = 0; column < tile.columns.count; column += 4) {
    size_t row = 0;
    for (; row + 2 <= rows.count; row += 2) MultiplyLines<2>(tile, rows, row, column);
    if (row < rows.count) MultiplyLines<1>(tile, rows, row, column);
  }
}

}  // namespace lanefold::matmul
