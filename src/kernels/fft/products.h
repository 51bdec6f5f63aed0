#pragma once

#include "src/base/tensor.h"
#include "src/kernels/fft/fft.h"

namespace lanefold {

// a × b, or a / b, broadcast. It works in float64, where no product of two parts is rounded or out
// of range.
struct ComplexProductCommand {
  InputParts a;
  InputParts b;
  bool divides;
  OutputParts output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
