// The inner loops of a 16-bit product: some rows by one panel, along one chain.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/simd.h"
#include "src/kernels/matmul/epilogue.h"
#include "src/kernels/quantized/operands.h"

namespace lanefold::int16 {

// Where the sums go, and what is done to them on the way.
struct Target {
  float* output;  // Of the first row.
  size_t row_stride;
  size_t columns;
  bool accumulates;
  bool rectifies;
  Rectifier rectifier;
  float bias[kPanelColumns];  // -0 adds nothing.
};

// Leaves out the rows whose sums are in doubt. It lists them in `doubts`, and returns their number.
size_t MultiplyIntegers(const Row* rows, size_t count, const float* panel, size_t plane_stride,
                        size_t octets, const Target& target, uint8_t* doubts);

// Multiplies `values`, the floats of row number `row`, by what matmul::PackPanel made.
void MultiplyFloats(const float* values, size_t row, const float* floats, size_t depth,
                    const Target& target);

}  // namespace lanefold::int16
