#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/kernels/quantized/product.h"
#include "test/cpp/run_command.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using Floats = std::vector<float>;

struct Way {
  bool transposed = false;
  bool kept = false;
  ThreadPool* pool = nullptr;
  EpilogueFields epilogue = {};
};

struct Product {
  size_t m;
  size_t k;
  size_t n;
  Floats a = Random(m + k).Floats(m * k, -1, 1);
  Floats b = Random(n).Floats(k * n, -1, 1);

  Floats Run(const Way& way = {}) const {
    const Guarded<float> weights(b);
    for (size_t i = 0; way.transposed && i < b.size(); ++i) weights[i % n * k + i / n] = b[i];
    const Over matrix(weights, way.transposed ? Shape{n, k} : Shape{k, n});
    const Guarded<float> kept(RoundUp(n, 16) * (RoundUp(k, 8) / 2 + DivideRoundingUp(k, 512)));
    if (way.kept) RunCommand(QuantizeWeightsCommand{matrix, way.transposed, Over(kept)}, way.pool);
    const Guarded<float> output(m * n);
    RunCommand(QuantizedProductCommand{Over(Guarded(a), {m, k}), matrix,
                                       Over(way.kept ? kept.data() : nullptr, {kept.size()}),
                                       way.transposed, way.epilogue, Over(output, {m, n})},
               way.pool);
    return output.ToVector();
  }

  struct Exact {
    double sum = 0;
    double norms = 0;  // The product of the row's and the column's.
    double magnitudes = 0;
  };
  Exact At(size_t index) const {
    Exact exact;
    double row = 0;
    double column = 0;
    for (size_t p = 0; p < k; ++p) {
      const double x = a[index / n * k + p];
      const double w = b[p * n + index % n];
      exact.sum += x * w;
      exact.magnitudes += std::abs(x * w);
      row += x * x;
      column += w * w;
    }
    exact.norms = std::sqrt(row * column);
    return exact;
  }

  void ExpectWithin(double bound, double Exact::* measure) const {
    const Floats output = Run();
    for (size_t i = 0; i < output.size(); ++i) {
      const Exact exact = At(i);
      if (std::isfinite(exact.sum)) {
        ASSERT_NEAR(output[i], exact.sum, bound * (exact.*measure)) << m << " " << k << " " << n;
      } else {
        ASSERT_TRUE(std::isnan(exact.sum) ? std::isnan(output[i]) : output[i] == exact.sum) << i;
      }
    }
  }
};

uint64_t BitsOf(const Floats& values) {
  Digest digest;
  digest.Add(values);
  return digest.value();
}

TEST(Quantized, IsCloseAndHasTheSameBitsHoweverItIsRun) {
  ServedPool pool(3);
  Digest digest;
  const Product products[] = {{1, 1, 1},    {3, 7, 5},     {2, 13, 18},   {1, 512, 64},
                              {5, 513, 33}, {4, 1100, 47}, {131, 70, 28}, {259, 130, 75}};
  for (const Product& product : products) {
    product.ExpectWithin(1e-4, &Product::Exact::norms);
    const Floats expected = product.Run();
    digest.Add(expected);
    for (size_t way = 1; way < 8; ++way) {
      const Floats output =
          product.Run({(way & 1) != 0, (way & 2) != 0, (way & 4) != 0 ? pool.get() : nullptr});
      EXPECT_EQ(BitsOf(output), BitsOf(expected)) << product.k << " in way " << way;
    }
  }
  digest.Report("quantized");
}

// Equal lines have the greatest sum that their norms allow, and the same rounding at every place.
TEST(Quantized, ParallelLinesDoNotOverflow) {
  for (size_t k = 1; k <= 520; k += k < 8 || k > 500 ? 1 : 29) {
    Product product = {2, k, 16, Floats(2 * k, 0.7F), Floats(k * 16, -3)};
    std::fill_n(product.a.begin(), k, -0.7F);
    product.ExpectWithin(0x1p-10, &Product::Exact::norms);
  }
}

TEST(Quantized, TakesAnyMagnitude) {
  for (const float left : {0.0F, 1e-30F, 1e-21F, 1e-12F, 1e15F, 1e25F}) {
    for (const float right : {0.0F, 1e-5F, 1e10F}) {
      for (const bool swapped : {false, true}) {
        Product product = {3, 100, 32};
        for (float& x : product.a) x *= swapped ? right : left;
        for (float& w : product.b) w *= swapped ? left : right;
        product.ExpectWithin(0x1p-10, &Product::Exact::norms);
      }
    }
  }
}

TEST(Quantized, AnOutlierThatMeetsTinyValuesDrownsNothing) {
  for (const float outlier : {1e4F, 1e-4F, 1e9F}) {
    Product product = {5, 200, 32};
    for (size_t i = 0; i < product.m; ++i) product.a[i * product.k + 7] *= outlier;
    for (size_t j = 0; j < product.n; ++j) product.b[7 * product.n + j] /= outlier;
    product.ExpectWithin(1e-5, &Product::Exact::magnitudes);
  }
}

TEST(Quantized, InfinitiesAndNanReachOnlyTheirOwnOutputs) {
  for (const float special : {INFINITY, -INFINITY, NAN}) {
    Product product = {5, 600, 37};
    std::fill_n(product.a.begin(), product.k, 0.0F);
    product.a[2 * product.k + 599] = special;
    product.b[3 * product.n + 17] = special;
    product.ExpectWithin(1e-4, &Product::Exact::norms);
    EXPECT_EQ(BitsOf(product.Run({.kept = true})), BitsOf(product.Run()));
  }
}

TEST(Quantized, TheEpilogueHasTheBitsOfASeparatePass) {
  using enum Activation;
  Product product = {7, 530, 21};
  product.a[0] = NAN;
  const Floats channels = Random(1).Floats(product.n, -2, 2);
  const Floats whole = Random(2).Floats(product.m * product.n, -2, 2);
  const Over per_channel(channels);
  const Over residual(whole);
  for (const Activation activation : {kLinear, kRelu, kRelu6, kElu, kLeakyRelu, kSigmoid, kPrelu}) {
    for (size_t parts = 0; parts < 8; ++parts) {
      Way way;
      EpilogueFields& epilogue = way.epilogue;
      epilogue.activation = activation;
      epilogue.slope = 0.3F;
      epilogue.slopes = per_channel;
      if (parts & 1) epilogue.bias = per_channel;
      if (parts & 2) epilogue.mean = epilogue.factor = epilogue.offset = per_channel;
      if (parts & 4) epilogue.residual = residual;
      Floats expected = product.Run();
      ApplyEpilogue(epilogue.Bind(), expected.data(), 0, product.m, product.n, {0, product.n});
      EXPECT_EQ(BitsOf(product.Run(way)), BitsOf(expected)) << parts;
    }
  }
}

}  // namespace
}  // namespace lanefold::testing
