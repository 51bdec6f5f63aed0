#include <algorithm>

#include "src/kernels/matmul/thin.h"

namespace lanefold::matmul {
namespace {

// Multiplies `kRows` rows at a time, from `row` on, by columns that lie side by side. Where the
// columns run out, the last step overlaps the one before.
template <size_t kRows>
[[gnu::noinline]] void MultiplyWide(const Tile& tile, const Series& series, size_t row) {
  const size_t count = tile.columns.count;
  const size_t scale_step = tile.rows.k_stride;
  const size_t step = tile.columns.k_stride;
  const F32x4 ceiling = Splat(series.rectifier.ceiling);
  const bool rectifies = series.rectifier.floor == 0;
  const bool has_ceiling = series.rectifier.ceiling < Rectifier().ceiling;
  LANEFOLD_NO_UNROLL
  for (; row + kRows <= tile.rows.count; row += kRows) {
    const float* const scales = tile.rows.At(row);
    const size_t scales_apart = tile.rows.line_stride;
    float* const output = tile.output + row * tile.row_stride;
    const size_t outputs_apart = tile.row_stride;
    LANEFOLD_NO_UNROLL
    for (size_t done = 0; done < count; done += kWideColumns) {
      const size_t column = std::min(done, count - kWideColumns);
      F32x4 sums[4 * kRows] = {};
      const float* scale = scales;
      const float* across = tile.columns.data + column;
      size_t left = tile.depth;
      LANEFOLD_NO_UNROLL
      do {
        across = Opaque(across);
        for (size_t i = 0; i < 4 * kRows; ++i) {
          sums[i] = MultiplyAdd(LoadSplat(scale + i / 4 * scales_apart), Load(across + i % 4 * 4),
                                sums[i]);
        }
        scale += scale_step;
        across += step;
      } while (--left > 0);
      // Either way no sum is left as -0, which lets a plain maximum stand for Relu.
      if (series.bias != nullptr) {
        const float* const bias = Opaque(series.bias + column);
        for (size_t i = 0; i < 4 * kRows; ++i)
          sums[i] = sums[i] + DropSignOfZero(Load(bias + i % 4 * 4));
      } else {
        for (F32x4& sum : sums) sum = DropSignOfZero(sum);
      }
      if (rectifies) {
        for (F32x4& sum : sums) sum = Max(sum, F32x4{});
        if (has_ceiling) {
          for (F32x4& sum : sums) sum = Min(sum, ceiling);
        }
      }
      for (size_t i = 0; i < kRows; ++i) {
        float* const to = Opaque(output + i * outputs_apart + column);
        for (size_t j = 0; j < 4; ++j) Store(to + 4 * j, sums[4 * i + j]);
      }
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
  if (IsWide(columns)) {
    Tile one = tile;
    LANEFOLD_NO_UNROLL
    for (size_t product = 0; product < series.count; ++product) {
      MultiplyWide<2>(one, series, 0);
      if (tile.rows.count % 2 != 0) MultiplyWide<1>(one, series, tile.rows.count - 1);
      one.rows.data += series.rows_step;
      one.columns.data += series.columns_step;
      one.output += series.output_step;
    }
    return;
  }
  size_t column = 0;
  if (columns.line_stride == 1) {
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
