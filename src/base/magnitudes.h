// Quick searches of float32 or float64 values for the kinds of number that a kernel's fast loop
// cannot vouch for. Each costs about as much as loading the values from the second-level cache.
#pragma once

#include <span>

#include "src/base/simd.h"

namespace lanefold {

// Whether any value is finite and at least `bound`, a power of two, in magnitude.
bool HoldsHuge(std::span<const float> values, double bound);
bool HoldsHuge(std::span<const double> values, double bound);

// Whether any value is not zero, and under `bound` in magnitude.
bool HoldsTiny(std::span<const float> values, double bound);
bool HoldsTiny(std::span<const double> values, double bound);

bool HoldsNan(std::span<const float> values);
bool HoldsNan(std::span<const double> values);

bool HoldsInfinity(std::span<const float> values);
bool HoldsInfinity(std::span<const double> values);

bool HoldsNonFinite(std::span<const float> values);
bool HoldsNonFinite(std::span<const double> values);

// Moves the argument of an exponential, which is not positive, away from zero. An argument that
// near zero gives 1 in any case, but its powers would be denormals, which processors multiply
// slowly. NaN stays NaN.
inline F32x4 AwayFromZero(F32x4 x) { return Min(x, Splat(-0x1p-40f)); }

}  // namespace lanefold
