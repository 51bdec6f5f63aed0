// Matrix products in 16-bit integers, for `precision: 'medium'`.
#pragma once

#include "src/base/tensor.h"
#include "src/kernels/matmul/epilogue.h"

namespace lanefold {

// `weights` is a matrix, [k, n] or else [n, k]. `output` is only storage for integers and their
// scales: at least 16 ⌈n / 16⌉ (4 ⌈k / 8⌉ + ⌈k / 512⌉) words.
struct QuantizeWeightsCommand {
  Input<float> weights;
  bool transposed;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// [..., k] × [k, n], with k above zero. The depth is cut into chains of at most 512. Within a
// chain, each row and each column is scaled and rounded to integers, whose products add up exactly.
// A chain's error is within 2^-10 of the product of the two Euclidean norms, and typically 10^-5.
//
// Where a row's sums with 16 neighbouring columns are all small beside that error, or an operand
// is not finite, they are taken in float32 instead. A row's result never depends on other rows.
struct QuantizedProductCommand {
  Input<float> input;
  Input<float> weights;
  Optional<Input<float>> quantized;  // From QuantizeWeightsCommand. It changes only the speed.
  bool transposed;
  EpilogueFields epilogue;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
