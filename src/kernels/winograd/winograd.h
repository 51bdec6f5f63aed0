// A 3×3 convolution of stride 1 by Winograd's F(2×2, 3×3) or F(4×4, 3×3). The output is cut into
// square tiles, and a transformed tile takes 16 or 36 multiplications for each pair of channels,
// where the direct loop takes 36 or 144.
//
// A tile's bits depend on its own pixels, the filter and the side of the tiles, and on nothing
// else. docs/kernels.md states the error.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"
#include "src/base/window.h"
#include "src/kernels/matmul/epilogue.h"
#include "src/kernels/winograd/filter.h"

namespace lanefold::winograd {

struct Layer {
  size_t side;  // Of a tile.
  size_t batch;
  Window window;    // A padding may be negative, by wrapping around.
  size_t channels;  // The input's.
  size_t columns;   // The output's channels.

  // Whether the method takes the shape. The functions below need one that it does.
  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;

  // `transformed` is null, or from TransformFilterCommand. It changes the speed and never the
  // result. If the filter's values do not suit the method, this writes nothing and returns false.
  bool Run(const float* input, const Filter& filter, const float* transformed,
           const Epilogue& epilogue, float* output, const Context& context) const;
};

}  // namespace lanefold::winograd
