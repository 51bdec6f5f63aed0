// Slabs too small to fill vectors are turned on their side, a few at a time and within the cache:
// element i of slab s goes to row i and column s of a tile, where every lane has a line of its own.
// A tile is padded with zeros to a multiple of four columns.
#pragma once

#include <cstddef>

#include "src/base/arithmetic.h"
#include "src/base/quad.h"

namespace lanefold::softmax {

// For slabs under four elements. A constant size lets the compiler shuffle whole vectors.
template <size_t kSize, class T>
LANEFOLD_INLINE void FillFromTinySlabs(size_t slabs, size_t stride, const T* input, T* tile) {
  for (; slabs >= 4; slabs -= 4, input += 4 * kSize, tile += 4) {
    Quad<T> rows[kSize];
    for (size_t i = 0; i < kSize; ++i) rows[i] = GatherQuad(input + i, kSize);
    for (size_t i = 0; i < kSize; ++i) StoreQuad(tile + i * stride, rows[i]);
  }
}

template <size_t kSize, class T>
LANEFOLD_INLINE void EmptyIntoTinySlabs(size_t slabs, size_t stride, const T* tile, T* output) {
  for (; slabs >= 4; slabs -= 4, tile += 4, output += 4 * kSize) {
    Quad<T> rows[kSize];
    for (size_t i = 0; i < kSize; ++i) rows[i] = LoadQuad(tile + i * stride);
    for (size_t i = 0; i < kSize; ++i) ScatterQuad(output + i, kSize, rows[i]);
  }
}

// Calls move(in_slabs, in_tile) with the offsets of each 4×4 square, in the order of the slabs,
// which unlike the tile may be out of cache. The last square of a slab may overlap its neighbour.
template <class F>
LANEFOLD_INLINE void ForEachSquare(size_t slabs, size_t size, size_t stride, F move) {
  for (size_t slab = 0; slab < slabs; slab += 4) {
    for (size_t i = 0; i < size - 4; i += 4) move(slab * size + i, i * stride + slab);
    move(slab * size + size - 4, (size - 4) * stride + slab);
  }
}

template <class T>
[[gnu::noinline]] void FillTile(size_t slabs, size_t size, const T* input, T* tile) {
  const size_t stride = RoundUp(slabs, 4);
  const size_t in_fours = size == 1 ? 0 : slabs / 4 * 4;
  if (size == 2) FillFromTinySlabs<2>(in_fours, stride, input, tile);
  if (size == 3) FillFromTinySlabs<3>(in_fours, stride, input, tile);
  if (size >= 4) {
    ForEachSquare(
        in_fours, size, stride, [=](size_t in_slabs, size_t in_tile) LANEFOLD_INLINE_LAMBDA {
          QuadColumns<T>::LoadRows(input + in_slabs, size).StoreColumns(tile + in_tile, stride);
        });
  }
  LANEFOLD_NO_UNROLL
  for (size_t slab = in_fours; slab < stride; ++slab) {
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < size; ++i)
      tile[i * stride + slab] = slab < slabs ? input[slab * size + i] : 0;
  }
}

template <class T>
[[gnu::noinline]] void EmptyTile(size_t slabs, size_t size, const T* tile, T* output) {
  const size_t stride = RoundUp(slabs, 4);
  const size_t in_fours = size == 1 ? 0 : slabs / 4 * 4;
  if (size == 2) EmptyIntoTinySlabs<2>(in_fours, stride, tile, output);
  if (size == 3) EmptyIntoTinySlabs<3>(in_fours, stride, tile, output);
  if (size >= 4) {
    ForEachSquare(
        in_fours, size, stride, [=](size_t in_slabs, size_t in_tile) LANEFOLD_INLINE_LAMBDA {
          QuadColumns<T>::LoadRows(tile + in_tile, stride).StoreColumns(output + in_slabs, size);
        });
  }
  LANEFOLD_NO_UNROLL
  for (size_t slab = in_fours; slab < slabs; ++slab) {
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < size; ++i) output[slab * size + i] = tile[i * stride + slab];
  }
}

}  // namespace lanefold::softmax
