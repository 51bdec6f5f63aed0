#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/shape.h"
#include "src/base/tensor.h"
#include "src/kernels/matmul/epilogue.h"
#include "src/kernels/matmul/tiling.h"

namespace lanefold {

// A batch of float32 products [m, k] × [k, n]. A transposed operand is stored as [k, m] or [n, k].
// The two batch shapes have the same rank, and broadcast. No extent is zero, except perhaps `k`.
struct MatMulShape {
  Shape a_batch;
  Shape b_batch;
  size_t m;
  size_t n;
  size_t k;
  bool transpose_a;
  bool transpose_b;

  // Whether `output` has the shape of the product. `Of` needs operands for which that holds.
  static bool Fits(const Tensor& a, bool transpose_a, const Tensor& b, bool transpose_b,
                   const Tensor& output);
  static MatMulShape Of(const Tensor& a, bool transpose_a, const Tensor& b, bool transpose_b);
};

// At most 256 products are added in a float32 chain, then at most 64 such sums, and the rest in
// float64: the error does not grow with `k` beyond that. The order depends on the shape alone.
//
// `packed_b` is null, or what PackWeightsCommand made of a `b` that is one matrix, not transposed.
// `half_b` is null, or the halves that PackMatrixCommand made instead. They change the speed and
// never the result. The epilogue's channels are the output's columns.
void MatMul(const MatMulShape& shape, const float* a, const float* b, const float* packed_b,
            const Epilogue& epilogue, float* output, const matmul::Machine& machine,
            const float* half_b = nullptr);

// Whether MatMul is sure to add in the order of a strip, for operands that are not transposed.
bool AddsInOrder(size_t m, size_t n);

// The three tensors have one rank. The last two axes are a matrix, and the others broadcast.
struct MatMulCommand {
  Input<float> a;
  Input<float> b;
  // If `b` is one matrix: from PackMatrixCommand or, unless it is transposed, PackWeightsCommand.
  Optional<Input<float>> packed;
  bool transpose_a;
  bool transpose_b;
  EpilogueFields epilogue;
  Output<float> output;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
