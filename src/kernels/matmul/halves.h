// Weights in 16 bits, for products that memory bounds. Most published models are stored as float16,
// and their weights lose nothing by it.
//
// A half is the sign, the lowest five bits of the exponent and the highest ten of the fraction of
// the float weight ÷ kHalfScale. So it holds both zeros, and every float16 under 128 in magnitude.
// Unlike float16 it has no denormals, which would take more instructions to widen, or stall them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/simd.h"
#include "src/base/tensor.h"

namespace lanefold {

// Packs a matrix for MatMulCommand, as halves if they hold all of its values. The output ends with
// one more float than the weights need, which is 1 if they are halves and 0 if not.
//
//   Matrix        As halves                                     Otherwise
//   [k, n]        The full panels of PackWeightsCommand         As by PackWeightsCommand
//   Transposed    In their own order; k is a multiple of 8      Nothing
struct PackMatrixCommand {
  Input<float> weights;
  bool transposed;
  Output<float> output;

  // Whether `weights` can be packed so, and into that many floats.
  static bool Fits(const Tensor& weights, bool transposed, size_t floats);

  bool Check() const { return Fits(weights, transposed, output.size); }
  void Run(const Context& context) const;
};

namespace matmul {

inline constexpr float kHalfScale = 0x1p102f;

// Widens eight halves, which take the room of four floats: the first four lie in the low ends of
// those. A loop multiplies the other operand by kHalfScale instead, which gives the same products.
class HalfReader {
 public:
  LANEFOLD_INLINE F32x4 First(const float* from) const {
    return Widen(wasm_i32x4_shl(Load(from).raw, 16));
  }
  LANEFOLD_INLINE F32x4 Second(const float* from) const { return Widen(Load(from).raw); }

 private:
  LANEFOLD_INLINE F32x4 Widen(v128_t high) const {
    return {wasm_v128_and(wasm_i32x4_shr(high, 3), mask_.raw)};
  }

  I32x4 mask_ = Pinned(static_cast<int32_t>(0x8fffe000));
};

// Whether each of `count` floats stays finite when it is multiplied by kHalfScale.
bool SuitsHalves(const float* row, size_t count);

// Restores `count` weights, a multiple of 16.
void WidenHalves(const float* halves, size_t count, float* weights);

}  // namespace matmul
}  // namespace lanefold
