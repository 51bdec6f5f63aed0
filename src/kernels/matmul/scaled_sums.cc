#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/kernels/matmul/thin.h"

namespace lanefold::matmul {
namespace {

// One row of sums. The spare cache line keeps neighbours out of each other's cache sets.
struct alignas(64) Sums {
  float values[kScaledSums.columns + 16];
};

// Adds the products at `kSteps` values of k to `kCount` rows of sums.
template <size_t kCount, size_t kSteps>
[[gnu::noinline]] void AddScaled(const Tile& tile, size_t row, size_t k, Sums* sums) {
  F32x4 scales[kCount][kSteps];
  const float* vectors[kSteps];
  for (size_t step = 0; step < kSteps; ++step) {
    vectors[step] = tile.columns.At(0, k + step);
    for (size_t i = 0; i < kCount; ++i)
      scales[i][step] = LoadSplat(tile.rows.At(row + i, k + step));
  }
  const auto add = [&](size_t column, auto read) {
    F32x4 across[kSteps];
    for (size_t step = 0; step < kSteps; ++step) across[step] = read(vectors[step] + column);
    for (size_t i = 0; i < kCount; ++i) {
      float* at = sums[row + i].values + column;
      F32x4 sum = Load(at);
      for (size_t step = 0; step < kSteps; ++step) {
        sum = MultiplyAdd(scales[i][step], across[step], sum);
      }
      Store(at, sum);
    }
  };
  const size_t count = tile.columns.count;
  size_t column = 0;
  LANEFOLD_NO_UNROLL
  for (; column + 4 <= count; column += 4) add(column, Load<float>);
  if (column == count) return;
  const size_t second = std::min<size_t>(1, count - column - 1);
  const size_t third = count - column - 1;
  add(column, [&](const float* from) {
    return F32x4{wasm_f32x4_make(from[0], from[second], from[third], 0.0f)};
  });
}

}  // namespace

void MultiplyInterleaved(const Tile& tile) {
  const size_t scale_step = tile.rows.k_stride;
  const size_t step = tile.columns.k_stride;
  for (size_t row = 0; row < tile.rows.count; ++row) {
    for (size_t column = 0; column < tile.columns.count; column += 4) {
      const float* scale = tile.rows.At(row);
      const float* across = tile.columns.At(column);
      F32x4 sums[4] = {};
      size_t left = tile.depth;
      // A vector may run over into the next three rows of the matrix, so those are left for last.
      LANEFOLD_NO_UNROLL
      for (; left >= 7; left -= 4) {
        for (F32x4& sum : sums) {
          sum = MultiplyAdd(LoadSplat(scale), Load(across), sum);
          scale += scale_step;
          across += step;
        }
      }
      F32x4 sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
      LANEFOLD_NO_UNROLL
      for (; left > 0; --left, scale += scale_step, across += step) {
        sum = MultiplyAdd(LoadSplat(scale), LoadUpTo(across, tile.columns.count - column), sum);
      }
      Deliver(tile, row, column, DropSignOfZero(sum));
    }
  }
}

void MultiplyByScaledSums(const Tile& tile) {
  const size_t rows = tile.rows.count;
  Sums sums[kScaledSums.rows];
  for (size_t row = 0; row < rows; ++row) {
    std::fill_n(sums[row].values, RoundUp(tile.columns.count, 4), 0.0f);
  }
  size_t k = 0;
  if (rows == 1) {
    for (; k + 8 <= tile.depth; k += 8) AddScaled<1, 8>(tile, 0, k, sums);
  }
  for (; k + 4 <= tile.depth; k += 4) {
    size_t row = 0;
    for (; row + 2 <= rows; row += 2) AddScaled<2, 4>(tile, row, k, sums);
    if (row < rows) AddScaled<1, 4>(tile, row, k, sums);
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t rest = k; rest < tile.depth; ++rest) AddScaled<1, 1>(tile, row, rest, sums);
    for (size_t column = 0; column < tile.columns.count; column += 4) {
      Deliver(tile, row, column, DropSignOfZero(Load(sums[row].values + column)));
    }
  }
}

}  // namespace lanefold::matmul
