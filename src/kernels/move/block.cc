#include "src/kernels/move/block.h"

#include <utility>

#include "src/base/simd.h"

namespace lanefold::move {
namespace {

// A loop shorter than this spends more on starting than on copying.
constexpr size_t kShortLoop = 8;

template <class Copy>
LANEFOLD_INLINE void ForEachRow(const uint8_t* from, uint8_t* to, const CopyBlock& block,
                                Copy copy) {
  const Loop<2> rows = block.rows;
  Walk(from, to, block.planes,
       [&](const uint8_t* source, uint8_t* target) { Walk(source, target, rows, copy); });
}

template <class Cell>
void CopyCellsOf(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  const Loop<2> columns = block.columns;
  const size_t bytes = block.cell;
  ForEachRow(from, to, block, [&](const uint8_t* row_from, uint8_t* row_to) {
    Walk<Cell::kUnroll>(row_from, row_to, columns, [&](const uint8_t* source, uint8_t* target) {
      Cell::Copy(source, target, bytes);
    });
  });
}

// Copies a block whose columns are adjacent in both the source and the destination.
void CopyRows(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  CopyCells(from, to, {{1, {}}, block.planes, block.rows, block.columns.extent * block.cell});
}

// Fills each dense row of the destination with `read(source, offset)`, a vector at a time.
template <class Read>
LANEFOLD_INLINE void FillRows(const uint8_t* from, uint8_t* to, const CopyBlock& block, Read read) {
  const size_t bytes = block.columns.extent * block.cell;
  if (bytes < 16) return CopyCells(from, to, block);
  ForEachRow(from, to, block, [&](const uint8_t* source, uint8_t* target) {
    const auto vector_at = read(source);
    for (size_t i = 0; i < bytes - 16; i += 16) Store(target + i, vector_at(i));
    Store(target + (bytes - 16), vector_at(bytes - 16));
  });
}

// Copies a block in which each row repeats a single cell of 1 or 4 bytes.
void RepeatCell(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  const bool is_byte = block.cell == 1;
  FillRows(from, to, block, [&](const uint8_t* source) {
    const U8x16 cells = {is_byte ? wasm_v128_load8_splat(source) : wasm_v128_load32_splat(source)};
    return [cells](size_t /*offset*/) { return cells; };
  });
}

// Copies a block whose cells are 4 bytes, and whose columns run backwards through the source.
void ReverseWords(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  FillRows(from, to, block, [](const uint8_t* source) {
    return [source](size_t offset) {
      const v128_t words = wasm_v128_load(source - offset - 12);
      return U8x16{wasm_i32x4_shuffle(words, words, 3, 2, 1, 0)};
    };
  });
}

}  // namespace

[[gnu::noinline]] void CopyCells(const uint8_t* from, uint8_t* to, const CopyBlock& block) {
  // Within a block the order hardly matters to the cache, so a long loop can go innermost.
  CopyBlock ordered = block;
  if (ordered.columns.extent < kShortLoop && block.cell < 64) {
    if (ordered.rows.extent > ordered.columns.extent) std::swap(ordered.rows, ordered.columns);
    if (ordered.columns.extent < kShortLoop && ordered.planes.extent > ordered.columns.extent) {
      std::swap(ordered.planes, ordered.columns);
    }
  }
  ForCellSize(block.cell, []<class Cell>(Cell) { return &CopyCellsOf<Cell>; })(from, to, ordered);
}

BlockCopier ChooseCopier(const CopyBlock& block) {
  const size_t cell = block.cell;
  if (block.columns.strides[kTo] != cell) return CopyCells;
  const size_t step = block.columns.strides[kFrom];
  if (step == cell) return CopyRows;
  if (step == 0 && (cell == 1 || cell == 4)) return RepeatCell;
  if (step == 0 - cell && cell == 4) return ReverseWords;
  const BlockCopier transposer =
      block.rows.strides[kFrom] == cell ? ChooseTransposer(block) : nullptr;
  return transposer != nullptr ? transposer : CopyCells;
}

}  // namespace lanefold::move
