#include "src/kernels/matmul/thin.h"

namespace lanefold::matmul {
namespace {

// Multiplies one row at a time by the first `count` columns. The columns lie side by side, and
// `count` is a multiple of 16.
[[gnu::noinline]] void MultiplyWide(const Tile& tile, size_t count) {
  const auto [rows, columns, depth, output, row_stride, column_stride, accumulate] = tile;
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t column = 0; column < count; column += 16) {
      F32x4 sums[4] = {};
      const float* scale = rows.At(row);
      const float* across = columns.data + column;
      LANEFOLD_NO_UNROLL
      for (size_t k = depth; k > 0; --k, scale += rows.k_stride, across += columns.k_stride) {
        for (size_t j = 0; j < 4; ++j) {
          sums[j] = MultiplyAdd(LoadSplat(scale), Load(across + 4 * j), sums[j]);
        }
      }
      for (size_t j = 0; j < 4; ++j)
        Store(output + row * row_stride + column + 4 * j, DropSignOfZero(sums[j]));
    }
  }
}

// Multiplies four rows at a time by one vector of columns, which `across` reads at a given offset.
// The loop over the series is innermost, so that a tiny matrix costs little more than its
// arithmetic.
template <class Across>
LANEFOLD_INLINE void MultiplyDown(const Tile& tile, const Series series, size_t column,
                                  Across across) {
  const auto [rows, columns, depth, output, row_stride, column_stride, accumulate] = tile;
  for (size_t row = 0; row < rows.count; row += 4) {
    const Quad quad(rows, row);
    float* to = output + row * row_stride + column;
    for (size_t product = 0; product < series.count; ++product) {
      F32x4 sums[4] = {};
      size_t left = product * series.rows_step;
      size_t right = product * series.columns_step;
      LANEFOLD_NO_UNROLL
      for (size_t k = depth; k > 0; --k, left += rows.k_stride, right += columns.k_stride) {
        const F32x4 v = across(right);
        for (size_t i = 0; i < 4; ++i) {
          sums[i] = MultiplyAdd(LoadSplat(quad.lines[i] + left), v, sums[i]);
        }
      }
      LANEFOLD_UNROLL
      for (size_t i = 0; i < 4; ++i) {
        if (row + i == rows.count) break;
        StoreUpTo(to + product * series.output_step + i * row_stride, DropSignOfZero(sums[i]),
                  columns.count - column);
      }
    }
  }
}

}  // namespace

void MultiplyDirectly(const Tile& tile, const Series& series) {
  const Lines& columns = tile.columns;
  size_t column = 0;
  if (columns.line_stride == 1) {
    column = columns.count / 16 * 16;
    for (size_t product = 0; column > 0 && product < series.count; ++product) {
      Tile one = tile;
      one.rows.data += product * series.rows_step;
      one.columns.data += product * series.columns_step;
      one.output += product * series.output_step;
      MultiplyWide(one, column);
    }
    for (; column + 4 <= columns.count; column += 4) {
      const float* const first = columns.data + column;
      MultiplyDown(tile, series, column, [&](size_t offset) { return Load(first + offset); });
    }
  }
  for (; column < columns.count; column += 4) {
    const Quad quad(columns, column);
    MultiplyDown(tile, series, column, [&](size_t offset) { return quad.Across(offset); });
  }
}

}  // namespace lanefold::matmul
