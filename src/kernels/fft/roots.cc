#include "src/kernels/fft/roots.h"

#include <algorithm>
#include <numbers>

#include "src/base/f64x4.h"

namespace lanefold::fft {
namespace {

// A recurrence starts afresh after this many roots, while its error is still below 2^-36.
constexpr size_t kRootsPerSeed = 1024;

// e^(-2πi numerator / period). Whole quarter turns are taken out exactly, as integers.
[[gnu::noinline]] Complex<double> Root(uint64_t numerator, uint64_t period) {
  if (numerator == 0) return {1, 0};
  const uint64_t quarters = (4 * numerator + period / 2) / period;
  const auto rest = static_cast<int64_t>(4 * numerator - quarters * period);
  const double angle =
      static_cast<double>(rest) / static_cast<double>(period) * (std::numbers::pi / 2);
  // Taylor's series, nested. Eight terms do within an eighth of a turn.
  double cosine = 1;
  double sine = 1;
#pragma GCC unroll 8
  for (int k = 16; k > 0; k -= 2) {
    cosine = 1 - cosine * (angle * angle * (1.0 / (k * (k - 1))));
    sine = 1 - sine * (angle * angle * (1.0 / (k * (k + 1))));
  }
  Complex<double> root = {cosine, -sine * angle};
  for (uint64_t turn = 0; turn < quarters % 4; ++turn) root = {root.imag, -root.real};
  return root;
}

// Returns four roots. Their numerators start at `first` and rise by `step`, which itself grows by
// `growth` each time.
[[gnu::noinline]] Complex<F64x4> FourRoots(uint64_t first, uint64_t step, uint64_t growth,
                                           uint64_t period) {
  double real[4];
  double imag[4];
  Complex<double> root = Root(first % period, period);
  Complex<double> ratio = Root(step, period);
  const Complex<double> ratio_growth = Root(growth, period);
  for (size_t lane = 0; lane < 4; ++lane) {
    real[lane] = root.real;
    imag[lane] = root.imag;
    root = root * ratio;
    ratio = ratio * ratio_growth;
  }
  return {{Load(real), Load(real + 2)}, {Load(imag), Load(imag + 2)}};
}

}  // namespace

void FillRoots(const Phase& phase, size_t count, ComplexOutput table) {
  const auto [period, linear, square] = phase;
  const Complex<F64x4> ratio_growth = FourRoots(32 * square, 0, 0, period);
  for (size_t first = 0; first < count; first += kRootsPerSeed) {
    // A lane steps from k to k + 4, which adds square × (8k + 16) + 4 × linear to its numerator.
    const uint64_t k = first;
    Complex<F64x4> roots =
        FourRoots((square * k + linear) * k, square * (2 * k + 1) + linear, 2 * square, period);
    Complex<F64x4> ratio = FourRoots(square * (8 * k + 16) + 4 * linear, 8 * square, 0, period);
    for (size_t i = first; i < std::min(count, first + kRootsPerSeed); i += 4) {
      Store(table + i, {ToFloat(roots.real), ToFloat(roots.imag)});
      roots = roots * ratio;
      if (square != 0) ratio = ratio * ratio_growth;
    }
  }
}

}  // namespace lanefold::fft
