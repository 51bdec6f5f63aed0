// The discrete Fourier transform of rows of any length, in O(n log n).
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// A complex tensor is two real ones of one shape.
struct InputParts {
  Input<float> real;
  Input<float> imag;
};

struct OutputParts {
  Output<float> real;
  Output<float> imag;
};

// Transforms each row of a matrix. A row's result depends on that row alone, to the bit. The output
// may be the input.
struct FftCommand {
  InputParts input;
  bool inverse;  // Turns the other way, and divides by the length.
  OutputParts output;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
