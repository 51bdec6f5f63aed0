#pragma once

#include <cstddef>

#include "src/base/simd.h"

namespace lanefold::matmul {

// An operand as lines that run along k: the rows of the left operand, or the columns of the right
// one. Both operands then have the same form, so a loop may swap them. One of the strides is 1.
struct Lines {
  const float* data;
  size_t count;
  size_t line_stride;
  size_t k_stride;

  // Returns the lines of a dense matrix. It is stored as [depth, count] if the lines lie side by
  // side, and otherwise as [count, depth].
  static Lines Of(const float* data, size_t count, size_t depth, bool side_by_side) {
    return side_by_side ? Lines{data, count, 1, count} : Lines{data, count, depth, 1};
  }

  const float* At(size_t line, size_t k = 0) const {
    return data + line * line_stride + k * k_stride;
  }
  Lines Part(size_t first, size_t limit, size_t k = 0) const {
    return {At(first, k), count - first < limit ? count - first : limit, line_stride, k_stride};
  }
};

// Four lines from `first` on. If there are fewer, the last is repeated, which keeps loads within
// bounds.
struct Quad {
  const float* lines[4];

  LANEFOLD_INLINE Quad(const Lines& all, size_t first) {
    for (size_t i = 0; i < 4; ++i)
      lines[i] = all.At(first + i < all.count ? first + i : all.count - 1);
  }
  // One element of each line.
  LANEFOLD_INLINE F32x4 Across(size_t offset) const {
    return {
        wasm_f32x4_make(lines[0][offset], lines[1][offset], lines[2][offset], lines[3][offset])};
  }
};

}  // namespace lanefold::matmul
