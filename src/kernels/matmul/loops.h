// The multiply-add loops under every matmul and convolution of floats, and their contract.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/simd.h"

namespace lanefold::matmul {

// One call makes up to this many rows and columns of the output, from a chain of this many
// products. A panel of weights is then 16 KiB, and stays in the first-level cache while the rows
// pass it.
inline constexpr size_t kStripRows = 128;
inline constexpr size_t kPanelColumns = 16;
inline constexpr size_t kChain = 256;

// The left operand, read where it lies. Each row is a series of dense runs, such as the pixels
// under a filter's taps, and the runs have the same lengths in every row.
struct Rows {
  const float* const* starts;  // Of run i of row j, at i × kStripRows + j.
  const size_t* lengths;       // None is zero.
  size_t runs;
};

// The loops take rows four at a time, so each table of rows goes on with copies of its last entry.
template <class T>
void RepeatLastRow(T* table, size_t rows) {
  LANEFOLD_NO_UNROLL
  for (size_t row = rows; row % 4 != 0; ++row) table[row] = table[rows - 1];
}

// The elements of two rows that are not zero, in order. The shorter list is made up with zeros.
struct SparsePair {
  static constexpr size_t kCapacity = kChain + 4;  // Lists are written in whole vectors.

  float values[2][kCapacity];
  uint16_t offsets[2][kCapacity];  // Of their weights in a full panel, in bytes.
  size_t length;
};

// What is done to the sums while they are in registers, in this order. Batch norm is three steps,
// or V8 would load all of its parameters at once, and spill sums even where it is left out.
enum Step : uint16_t {
  kAccumulate = 1 << 0,  // Adds what the output holds.
  kAddBias = 1 << 1,
  kSubtractMean = 1 << 2,
  kScale = 1 << 3,
  kAddOffset = 1 << 4,
  kAddResidual = 1 << 5,
  kSlope = 1 << 6,
  kFloor = 1 << 7,    // At 0. Unlike Relu it lets -0 through, so none may reach it.
  kCeiling = 1 << 8,  // Only with kFloor.
  kNormalize = kSubtractMean | kScale | kAddOffset,
};

// A full panel is multiplied in rounds: two rows by up to so many steps of one run.
inline constexpr size_t kRoundSteps = 8;

// Memory to fetch while a full panel is multiplied, so that the next one need not wait for it. Each
// round loads a byte, as WebAssembly has no prefetch, and moves on. A step of 0 fetches nothing.
struct Ahead {
  const volatile char* next = nullptr;
  size_t step = 0;
};

// The arguments for multiplying some rows by one panel of columns.
struct Panel {
  Rows rows;
  size_t row_count;
  size_t columns;
  const float* weights;
  size_t weight_step;  // Only for `multiply_row`.
  Ahead ahead;         // Only for `multiply`.

  // Row j of the output, and of the residual, starts offsets[j] floats after these pointers.
  float* output;
  const float* residual;
  const size_t* offsets;

  uint32_t steps;
  using PerColumn = F32x4[kPanelColumns / 4];
  PerColumn bias, mean, factor, offset, slopes;
  F32x4 ceiling;
};

// A left operand whose rows all have their elements at the same offsets.
struct Terms {
  const float* const* rows;
  const size_t* offsets;
  size_t count;  // It may be zero.
};

struct Tile;
struct Series;
struct Streams;

struct Loops {
  // The weights are [depth][columns rounded up to 4]. An output's products are added in order.
  void (*multiply)(const Panel&);
  // For one or two columns, which would leave lanes idle. The weights are [2][kChain], and each
  // lane adds every fourth product of a run.
  void (*multiply_narrow)(const Panel&);
  // The sums of `multiply` for one row and over four columns, from weights that are not packed.
  // Those of each product lie `weight_step` after the last, and are read in whole vectors.
  void (*multiply_row)(const Panel&);
  // The sums of `multiply` for a full panel, without the products that the pairs leave out.
  void (*multiply_sparse)(const Panel&, const SparsePair*);
  // The sums of `multiply` for up to eight columns, with other rows than the panel's.
  void (*multiply_terms)(const Panel&, const Terms&);
  // Returns the time of one product in `multiply_sparse`, as a multiple of one in `multiply`.
  float (*sparse_cost)();
  // These are the loops that thin.h describes.
  void (*dots)(const Tile&);
  void (*scaled_sums)(const Tile&);
  void (*interleaved)(const Tile&);
  void (*direct)(const Tile&, const Series&);
  void (*half_dots)(const Tile&);
  void (*streams)(Streams&, size_t depth);
};

// The loops have no data and call nothing, so that they can also be built as a module of their own,
// with another MultiplyAdd. Kernels reach them only through the Loops that they are given.
Loops GetLoops();

}  // namespace lanefold::matmul
