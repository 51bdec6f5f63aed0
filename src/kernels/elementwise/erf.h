// The error function of float32 vectors, as a cubic for each step of 1/32.
#pragma once

#include <array>
#include <cstddef>
#include <numbers>

#include "src/base/f64x4.h"
#include "src/kernels/elementwise/functions.h"

namespace lanefold::elementwise {

// Cell i is centred on i / 32. From the last centre on, erf rounds to 1.
inline constexpr size_t kErfCells = 128;
inline constexpr float kErfStep = 1.0f / 32;
// The cubics give erf(x) - min(x, this), which is small, and so are its rounding errors. The bend
// lies between two cells.
inline constexpr float kErfBend = 1 + kErfStep / 2;

// Taylor's series about each centre, lowest power first.
alignas(16) inline constexpr auto kErfCubics = [] {
  std::array<std::array<float, 4>, kErfCells> cubics = {};
  for (size_t cell = 0; cell < kErfCells; ++cell) {
    const double x = static_cast<double>(cell) * kErfStep;
    // The series of e^(x²), and of erf(x) over its slope.
    double growth = 0;
    double ratio = 0;
    double growth_term = 1;
    double ratio_term = x;
    for (int n = 1; n < 80; ++n) {
      growth += growth_term;
      ratio += ratio_term;
      growth_term *= x * x / n;
      ratio_term *= x * x / (n + 0.5);
    }
    const double slope = 2 * std::numbers::inv_sqrtpi / growth;
    // Within half a step, the square that is nearest to d⁴ is (√2 - 1) step² d² / 2.
    const double quartic = slope * x * (3 - 2 * x * x) / 6;
    const double as_square = (std::numbers::sqrt2 - 1) / 2 * kErfStep * kErfStep;
    const bool is_rising = x < kErfBend;
    cubics[cell] = {static_cast<float>(slope * ratio - (is_rising ? x : kErfBend)),
                    static_cast<float>(slope - (is_rising ? 1 : 0)),
                    static_cast<float>(quartic * as_square - slope * x),
                    static_cast<float>(slope * (2 * x * x - 1) / 3)};
  }
  return cubics;
}();

LANEFOLD_INLINE F32x4 CubicErf(F32x4 x) {
  const F32x4 a = Min(Abs(x), Splat((kErfCells - 1) * kErfStep));
  // Adding this rounds to a centre, and leaves the number of its cell in the low bits of the sum.
  const F32x4 rounder = Splat(0x1p23f * kErfStep);
  const F32x4 shifted = a + rounder;
  const auto cubic = [](int32_t bits) {
    return Load(kErfCubics[static_cast<uint32_t>(bits) % kErfCells].data());
  };
  F32x4 c0 = cubic(wasm_i32x4_extract_lane(shifted.raw, 0));
  F32x4 c1 = cubic(wasm_i32x4_extract_lane(shifted.raw, 1));
  F32x4 c2 = cubic(wasm_i32x4_extract_lane(shifted.raw, 2));
  F32x4 c3 = cubic(wasm_i32x4_extract_lane(shifted.raw, 3));
  Transpose4x4(c0, c1, c2, c3);
  const F32x4 d = a - (shifted - rounder);
  const F32x4 nudged = Nudged(d);
  return (((c3 * nudged + c2) * nudged + c1) * d + c0 + Min(a, Splat(kErfBend))) | SignBit(x);
}

struct Erf {
  // All but tiny numbers, on which the cubic would stall. The sum wraps for all but zero, and keeps
  // their order.
  static F32x4 NeedsFormula(F32x4 x) {
    const I32x4 wrap = Splat(INT32_MAX);
    return BitCast<F32x4>(BitCast<I32x4>(Abs(x)) + wrap > BitCast<I32x4>(Splat(0x1p-120f)) + wrap);
  }
  static F32x4 Formula(F32x4 x) { return CubicErf(x); }
  // Near zero erf is linear, and float64 has the range for the product.
  static F32x4 Rest(F32x4 x) {
    return ToFloat(ToDouble(x) * Filled<F64x4>(2 * std::numbers::inv_sqrtpi));
  }
};

}  // namespace lanefold::elementwise
