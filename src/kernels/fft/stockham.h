// Four transforms at once, one in each lane, by Stockham's passes. Each pass reads one buffer and
// writes the other in order, so nothing is ever bit-reversed or shuffled between lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/fixed_vector.h"
#include "src/kernels/fft/complex.h"

namespace lanefold::fft {

// A buffer is an array of points. A point is four real parts and then four imaginary ones, so one
// address serves for both.
inline constexpr size_t kPointFloats = 8;

LANEFOLD_INLINE C32x4 LoadPoint(const float* from) { return {Load(from), Load(from + 4)}; }
LANEFOLD_INLINE void StorePoint(float* to, C32x4 v) { Store({to, to + 4}, v); }

// The cost of a pass grows with its radix. Above this one, a convolution is cheaper.
inline constexpr size_t kMaxRadix = 31;

// Whether `length`, which is positive, has no prime factor above kMaxRadix.
bool IsSmooth(uint64_t length);

class Stockham {
 public:
  // `length` is smooth. `roots` has room for as many, rounded up to a multiple of 4, and is filled.
  Stockham(size_t length, ComplexOutput roots);

  // Transforms `points`, using `spare`, of the same size. Returns whichever holds the result.
  const float* Run(float* points, float* spare) const;

 private:
  size_t length_;
  ComplexInput roots_;
  FixedVector<uint8_t, 32> radices_;
};

}  // namespace lanefold::fft
