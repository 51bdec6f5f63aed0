// The block copiers that transpose in registers.
#include <algorithm>

#include "src/base/simd.h"
#include "src/kernels/move/block.h"

namespace lanefold::move {
namespace {

// Reads `kColumns` vectors of four words, and writes the first `kRows` vectors of their transpose.
template <size_t kRows = 4, size_t kColumns = 4>
struct WordSquare {
  static constexpr size_t kCell = 4;
  static constexpr size_t kSide = 4;

  LANEFOLD_INLINE static void Copy(const uint8_t* from, size_t from_stride, uint8_t* to,
                                   size_t to_stride) {
    I32x4 v[4];
    for (size_t i = 0; i < 4; ++i) {
      v[i] = {wasm_v128_load(Displace(from, std::min(i, kColumns - 1) * from_stride))};
    }
    Transpose4x4(v[0], v[1], v[2], v[3]);
    for (size_t i = 0; i < kRows; ++i) wasm_v128_store(Displace(to, i * to_stride), v[i].raw);
  }
};

struct ByteSquare {
  static constexpr size_t kCell = 1;
  static constexpr size_t kSide = 8;

  LANEFOLD_INLINE static void Copy(const uint8_t* from, size_t from_stride, uint8_t* to,
                                   size_t to_stride) {
    v128_t pairs[4];
    for (size_t i = 0; i < 4; ++i) {
      const v128_t a = wasm_v128_load64_zero(Displace(from, 2 * i * from_stride));
      const v128_t b = wasm_v128_load64_zero(Displace(from, (2 * i + 1) * from_stride));
      pairs[i] = wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    }
    const auto write = [&](size_t row, v128_t two_rows) {
      const int64_t halves[] = {wasm_i64x2_extract_lane(two_rows, 0),
                                wasm_i64x2_extract_lane(two_rows, 1)};
      std::memcpy(Displace(to, row * to_stride), &halves[0], 8);
      std::memcpy(Displace(to, (row + 1) * to_stride), &halves[1], 8);
    };
    const auto write_four = [&](size_t row, v128_t left, v128_t right) {
      write(row, wasm_i32x4_shuffle(left, right, 0, 4, 1, 5));
      write(row + 2, wasm_i32x4_shuffle(left, right, 2, 6, 3, 7));
    };
    write_four(0, wasm_i16x8_shuffle(pairs[0], pairs[1], 0, 8, 1, 9, 2, 10, 3, 11),
               wasm_i16x8_shuffle(pairs[2], pairs[3], 0, 8, 1, 9, 2, 10, 3, 11));
    write_four(4, wasm_i16x8_shuffle(pairs[0], pairs[1], 4, 12, 5, 13, 6, 14, 7, 15),
               wasm_i16x8_shuffle(pairs[2], pairs[3], 4, 12, 5, 13, 6, 14, 7, 15));
  }
};

// Covers the block with squares. The last of a row or column overlaps the one before it.
template <class Square>
[[gnu::noinline]] void TransposeSquares(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  constexpr size_t kSide = Square::kSide;
  if (block.rows.extent < kSide || block.columns.extent < kSide) return CopyCells(from, to, block);
  const size_t last_row = block.rows.extent - kSide;
  const size_t last_column = block.columns.extent - kSide;
  const size_t from_stride = block.columns.strides[kFrom];
  const size_t to_stride = block.rows.strides[kTo];
  const Loop<2> squares = {block.columns.extent / kSide,
                           {kSide * from_stride, kSide * Square::kCell}};
  const auto copy = [&](const uint8_t* source, uint8_t* target) LANEFOLD_INLINE_LAMBDA {
    Square::Copy(source, from_stride, target, to_stride);
  };
  Walk(from, to, block.planes, [&](const uint8_t* source, uint8_t* target) {
    for (size_t row = 0;; row = std::min(row + kSide, last_row)) {
      const uint8_t* row_from = source + row * Square::kCell;
      uint8_t* row_to = Displace(target, row * to_stride);
      Walk(row_from, row_to, squares, copy);
      if (block.columns.extent % kSide != 0)
        copy(Displace(row_from, last_column * from_stride), row_to + last_column * Square::kCell);
      if (row == last_row) break;
    }
  });
}

// Lines this far apart share a few sets of the cache, and evict each other before the squares
// beside them are read.
constexpr size_t kConflictingStride = 512;

// Does as TransposeSquares does, but first makes a dense copy of the source, so that each of its
// cache lines is read only once.
template <class Square>
void TransposeStaged(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  alignas(64) uint8_t staged[kBlockBytes];
  const size_t run = block.rows.extent * Square::kCell;
  const CopyBlock gather = {
      {1, {}}, {1, {}}, {block.columns.extent, {block.columns.strides[kFrom], run}}, run};
  const CopyBlock scatter = {
      {1, {}}, block.rows, {block.columns.extent, {run, Square::kCell}}, Square::kCell};
  Walk(from, to, block.planes, [&](const uint8_t* source, uint8_t* target) {
    CopyCells(source, staged, gather);
    TransposeSquares<Square>(staged, target, scatter);
  });
}

template <class Square>
BlockCopier ChooseSquares(const CopyBlock& block) {
  const bool conflicts = block.columns.strides[kFrom] % kConflictingStride == 0 &&
                         block.columns.extent > 8 && block.rows.extent > Square::kSide;
  return conflicts ? TransposeStaged<Square> : TransposeSquares<Square>;
}

// Transposes between dense pixels of two or three words and separate channels. If `kSplit`, the
// block's rows are the channels, and otherwise its columns are. A pixel's vector runs over into the
// next pixel, so the last few pixels are copied cell by cell.
template <size_t kChannels, bool kSplit>
void TransposePixels(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  using Square = WordSquare<kSplit ? kChannels : 4, kSplit ? 4 : kChannels>;
  constexpr size_t kPixel = kChannels * 4;
  constexpr size_t kFromStep = kSplit ? kPixel : 4;
  constexpr size_t kToStep = kSplit ? 4 : kPixel;
  const size_t from_stride = kSplit ? kPixel : block.columns.strides[kFrom];
  const size_t to_stride = kSplit ? block.rows.strides[kTo] : kPixel;

  CopyBlock rest = block;
  size_t& pixels = (kSplit ? rest.columns : rest.rows).extent;
  const size_t squares = (pixels - 1) / 4;
  Walk(from, to, block.planes, [&](const uint8_t* plane_from, uint8_t* plane_to) {
    Walk(plane_from, plane_to, {squares, {4 * kFromStep, 4 * kToStep}},
         [&](const uint8_t* source, uint8_t* target) {
           Square::Copy(source, from_stride, target, to_stride);
         });
  });
  pixels -= 4 * squares;
  CopyCells(from + 4 * squares * kFromStep, to + 4 * squares * kToStep, rest);
}

}  // namespace

BlockCopier ChooseTransposer(const CopyBlock& block) {
  if (block.cell == 1) return ChooseSquares<ByteSquare>(block);
  if (block.cell != 4) return nullptr;
  const size_t rows = block.rows.extent;
  const size_t columns = block.columns.extent;
  if (block.columns.strides[kFrom] == 4 * rows) {
    if (rows == 2) return TransposePixels<2, true>;
    if (rows == 3) return TransposePixels<3, true>;
  }
  if (block.rows.strides[kTo] == 4 * columns) {
    if (columns == 2) return TransposePixels<2, false>;
    if (columns == 3) return TransposePixels<3, false>;
  }
  return ChooseSquares<WordSquare<>>(block);
}

}  // namespace lanefold::move
