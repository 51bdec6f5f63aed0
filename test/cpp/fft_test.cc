#include "src/kernels/fft/fft.h"

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "src/kernels/fft/complex.h"
#include "src/kernels/fft/products.h"
#include "test/cpp/elementwise_support.h"
#include "test/cpp/run_command.h"

namespace lanefold::testing {
namespace {

using Signal = Complex<std::vector<float>>;
using Exact = std::complex<double>;

// Of the root mean square of the outputs, in units of 2^-24, as docs/kernels.md states it.
constexpr double kMaxRmsError = 6;

struct Fft {
  size_t rows;
  size_t length;
  bool inverse;
};

Signal Noise(size_t size) {
  Random random(size);
  return {random.Floats(size, -1, 1), random.Floats(size, -1, 1)};
}

Signal Transformed(const Fft& fft, const Signal& signal, ThreadPool* pool = nullptr) {
  const Guarded<float> input[] = {Guarded(signal.real), Guarded(signal.imag)};
  const Guarded<float> real(signal.real.size());
  const Guarded<float> imag(signal.real.size());
  const Shape shape = {fft.rows, fft.length};
  RunCommand(FftCommand{{Over(input[0], shape), Over(input[1], shape)},
                        fft.inverse,
                        {Over(real, shape), Over(imag, shape)}},
             pool);
  return {real.ToVector(), imag.ToVector()};
}

// Against the definition, on at most about `bins` outputs of each row.
void CheckAgainstDefinition(const Fft& fft, size_t bins) {
  const size_t n = fft.length;
  const Signal input = Noise(fft.rows * n);
  const Signal output = Transformed(fft, input);
  const double step = (fft.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(n);
  std::vector<Exact> roots(n);
  for (size_t k = 0; k < n; ++k) roots[k] = std::polar(1.0, step * static_cast<double>(k));

  double error = 0;
  double energy = 0;
  for (size_t start = 0; start < fft.rows * n; start += n) {
    for (size_t k = 0; k < n; k += n / bins | 1) {
      Exact sum = 0;
      for (size_t j = 0, turn = 0; j < n; ++j, turn = (turn + k) % n) {
        sum += Exact(input.real[start + j], input.imag[start + j]) * roots[turn];
      }
      if (fft.inverse) sum /= static_cast<double>(n);
      error += std::norm(sum - Exact(output.real[start + k], output.imag[start + k]));
      energy += std::norm(sum);
    }
  }
  EXPECT_LE(std::sqrt(error / energy) * 0x1p24, kMaxRmsError) << fft.rows << " rows of " << n;
}

TEST(Fft, EveryShortLength) {
  for (size_t n = 1; n <= (kSlowRunner ? 80 : 200); ++n) {
    CheckAgainstDefinition({1 + n % 6, n, n % 3 == 0}, n);
  }
}

TEST(Fft, LongRowsOfEveryMethod) {
  for (const size_t n : {400, 441, 512, 1021, 1024, 1025, 2187, 3844, 4099, 22050, 65536, 65537}) {
    if (kSlowRunner && n > 5000) continue;
    CheckAgainstDefinition({2, n, false}, 16);
    CheckAgainstDefinition({1, n, true}, 32);
  }
}

TEST(Fft, ARowDependsOnItselfAloneAndMayBeOverwritten) {
  for (const size_t n : {7, 30, 67, 68, 128}) {
    Signal rows = Noise(5 * n);
    rows.real[n] = NAN;
    const Signal together = Transformed({5, n, false}, rows);
    for (size_t start = 0; start < 5 * n; start += n) {
      const Over real(&rows.real[start], {1, n});
      const Over imag(&rows.imag[start], {1, n});
      RunCommand(FftCommand{{real, imag}, false, {real, imag}});
    }
    for (size_t i = 0; i < 5 * n; ++i) {
      ASSERT_EQ(UlpsFrom(together.real[i], rows.real[i]), 0) << i << " of 5 rows of " << n;
      ASSERT_EQ(UlpsFrom(together.imag[i], rows.imag[i]), 0) << i << " of 5 rows of " << n;
      ASSERT_EQ(std::isnan(rows.real[i] + rows.imag[i]), i / n == 1);
    }
  }
}

TEST(Fft, AnInverseOfHugeValuesDoesNotOverflowOnTheWay) {
  for (const size_t n : {30, 67, 256, 1031}) {
    Signal huge = Noise(n);
    const Signal plain = Transformed({1, n, true}, huge);
    for (size_t i = 0; i < n; ++i) {
      huge.real[i] *= 0x1p126f;
      huge.imag[i] *= 0x1p126f;
    }
    const Signal result = Transformed({1, n, true}, huge);
    for (size_t i = 0; i < n; ++i) {
      ASSERT_EQ(result.real[i], plain.real[i] * 0x1p126f) << i << " of " << n;
      ASSERT_EQ(result.imag[i], plain.imag[i] * 0x1p126f) << i << " of " << n;
    }
  }
}

TEST(Fft, SameBits) {
  ServedPool pool(3);
  Digest digest;
  for (const size_t n : {15, 77, 256, 400, 1031}) {
    const Fft fft = {70001 / n, n, n % 2 == 1};
    const Signal input = Noise(fft.rows * n);
    const Signal output = Transformed(fft, input);
    const Signal threaded = Transformed(fft, input, pool.get());
    EXPECT_TRUE(output.real == threaded.real && output.imag == threaded.imag) << n;
    digest.Add(output.real);
    digest.Add(output.imag);
  }
  digest.Report("fft");
}

TEST(ComplexProduct, BroadcastsAndNeverOverflowsOnTheWay) {
  const Signal a = {{1.5F, 3e30F, 1 + 0x1p-12F}, {-2, 1e30F, 1}};
  const Signal b = {{0.25F, 2e30F, 1 + 0x1p-12F, 1e-30F}, {4, -5e29F, 1, 3e-30F}};
  for (const bool divides : {false, true}) {
    const Guarded<float> real(12);
    const Guarded<float> imag(12);
    RunCommand(ComplexProductCommand{{Over(a.real, {3, 1}), Over(a.imag, {3, 1})},
                                     {Over(b.real), Over(b.imag)},
                                     divides,
                                     {Over(real, {3, 4}), Over(imag, {3, 4})}});
    for (size_t i = 0; i < 12; ++i) {
      const Exact x(a.real[i / 4], a.imag[i / 4]);
      const Exact y(b.real[i % 4], b.imag[i % 4]);
      const Exact exact = divides ? x * std::conj(y) / std::norm(y) : x * y;
      EXPECT_LE(UlpsFrom(exact.real(), real[i]), 0.501) << i;
      EXPECT_LE(UlpsFrom(exact.imag(), imag[i]), 0.501) << i;
    }
  }
}

}  // namespace
}  // namespace lanefold::testing
