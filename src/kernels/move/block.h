// The inner loops of a strided copy. Each moves one block, which is small enough for the cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/loop_nest.h"
#include "src/kernels/move/cell.h"

namespace lanefold::move {

// The two tensors of a copy, as indices of `Loop<2>::strides`.
inline constexpr size_t kFrom = 0;
inline constexpr size_t kTo = 1;

// The most that a block holds, unless its rows are dense on both sides.
inline constexpr size_t kBlockBytes = 16 << 10;

// Three nested loops over cells of `cell` bytes. Here strides count bytes, and may be negative.
struct CopyBlock {
  Loop<2> planes;
  Loop<2> rows;
  Loop<2> columns;
  size_t cell;
};

using BlockCopier = void (*)(const uint8_t* from, uint8_t* to, const CopyBlock& block);

// Returns the best loop for blocks with these strides and extents. The loop also accepts smaller
// extents.
BlockCopier ChooseCopier(const CopyBlock& block);

// Copies any block, a cell at a time.
void CopyCells(const uint8_t* from, uint8_t* to, const CopyBlock& block);

// The SIMD loop for a block whose rows are adjacent in the source and whose columns are adjacent in
// the destination; null if there is none.
BlockCopier ChooseTransposer(const CopyBlock& block);

// Calls `copy(from, to)` at each step of `loop`.
template <size_t kUnroll = 1, class Copy>
LANEFOLD_INLINE void Walk(const uint8_t* from, uint8_t* to, const Loop<2> loop, Copy copy) {
  // The addresses are integers, because a pointer may not step outside its buffer even after the
  // last copy.
  auto source = reinterpret_cast<uintptr_t>(from);
  auto target = reinterpret_cast<uintptr_t>(to);
  const auto step = [&] {
    copy(reinterpret_cast<const uint8_t*>(source), reinterpret_cast<uint8_t*>(target));
    source += loop.strides[kFrom];
    target += loop.strides[kTo];
  };
  size_t left = loop.extent;
  if constexpr (kUnroll > 1) {
#pragma GCC unroll 1
    for (; left >= kUnroll; left -= kUnroll) {
      for (size_t i = 0; i < kUnroll; ++i) step();
    }
  }
#pragma GCC unroll 1
  for (; left > 0; --left) step();
}

}  // namespace lanefold::move
