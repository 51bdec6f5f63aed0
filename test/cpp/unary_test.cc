#include "src/kernels/elementwise/unary.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>

#include "src/kernels/elementwise/cast.h"
#include "src/kernels/elementwise/fill.h"
#include "test/cpp/elementwise_support.h"
#include "test/cpp/run_command.h"

namespace lanefold::testing {
namespace {

using enum UnaryOp;

template <class Out, class In>
std::vector<Out> Apply(const Unary& unary, const std::vector<In>& values,
                       ThreadPool* pool = nullptr) {
  const Guarded<In> input(values);
  const Guarded<Out> output(values.size());
  ApplyUnary(unary, input.data(), output.data(), values.size(), pool);
  return output.ToVector();
}

template <class Out, class In>
std::vector<Out> Convert(DType from, const std::vector<In>& values, DType to) {
  const Guarded<In> input(values);
  const Guarded<Out> output(values.size());
  RunCommand(CastCommand{Over(input.data(), from, {values.size()}),
                         Over(output.data(), to, {values.size()})});
  return output.ToVector();
}

std::vector<float> Samples(size_t each) {
  Random random(1);
  std::vector<float> values = EdgeFloats();
  Extend(values, AnyFloats(random, each));
  for (const double reach : {0.5, 2.0, 10.0, 110.0})
    Extend(values, random.Floats(each, -reach, reach));
  return values;
}

struct FloatCase {
  const char* name;
  Unary unary;
  double max_ulps;  // As docs/kernels.md states them.
  double (*exact)(double);
};

constexpr FloatCase kFloatCases[] = {
    {"abs", {kAbs}, 0, [](double x) { return std::abs(x); }},
    {"neg", {kNeg}, 0, [](double x) { return -x; }},
    {"square", {kSquare}, 0.5, [](double x) { return x * x; }},
    {"relu", {kRelu}, 0, [](double x) { return x <= 0 ? 0 : x; }},
    {"relu6", {kRelu6}, 0, [](double x) { return x <= 0 ? 0 : std::min(x, 6.0); }},
    {"clip", {kClip, DType::kFloat32, -1, 3}, 0, [](double x) { return std::clamp(x, -1.0, 3.0); }},
    {"round", {kRound}, 0, [](double x) { return std::nearbyint(x); }},
    {"floor", {kFloor}, 0, [](double x) { return std::floor(x); }},
    {"ceil", {kCeil}, 0, [](double x) { return std::ceil(x); }},
    {"sign", {kSign}, 0, [](double x) { return (x > 0 ? 1.0 : 0) - (x < 0 ? 1.0 : 0); }},
    {"step",
     {kStep, DType::kFloat32, 0.25},
     0,
     [](double x) { return x <= 0          ? 0.25
                           : std::isnan(x) ? x
                                           : 1; }},
    {"leakyRelu",
     {kLeakyRelu, DType::kFloat32, 0.75},
     0.5,
     [](double x) { return x < 0 ? 0.75 * x : x; }},
    {"sqrt", {kSqrt}, 0.5, [](double x) { return std::sqrt(x); }},
    {"reciprocal", {kReciprocal}, 0.5, [](double x) { return 1 / x; }},
    {"rsqrt", {kRsqrt}, 1.5, [](double x) { return 1 / std::sqrt(x); }},
    {"exp", {kExp}, 1.25, [](double x) { return std::exp(x); }},
    {"log", {kLog}, 1.25, [](double x) { return std::log(x); }},
    {"log1p", {kLog1p}, 2, [](double x) { return std::log1p(x); }},
    {"erf", {kErf}, 2, [](double x) { return std::erf(x); }},
    {"elu", {kElu}, 2, [](double x) { return x < 0 ? std::expm1(x) : x; }},
    {"expm1", {kExpm1}, 2, [](double x) { return std::expm1(x); }},
    {"tanh", {kTanh}, 3, [](double x) { return std::tanh(x); }},
    {"sigmoid", {kSigmoid}, 3, [](double x) { return 1 / (1 + std::exp(-x)); }},
    {"softplus",
     {kSoftplus},
     3,
     [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
    {"selu",
     {kSelu},
     3,
     [](double x) { return x < 0 ? 1.7580993408473768 * std::expm1(x) : 1.0507009873554805 * x; }},
    {"sin", {kSin}, 0.51, [](double x) { return std::sin(x); }},
    {"cos", {kCos}, 0.51, [](double x) { return std::cos(x); }},
    {"tan", {kTan}, 0.51, [](double x) { return std::tan(x); }},
    {"asin", {kAsin}, 3, [](double x) { return std::asin(x); }},
    {"acos", {kAcos}, 2, [](double x) { return std::acos(x); }},
    {"atan", {kAtan}, 2, [](double x) { return std::atan(x); }},
    {"sinh", {kSinh}, 3, [](double x) { return std::sinh(x); }},
    {"cosh", {kCosh}, 3, [](double x) { return std::cosh(x); }},
    {"asinh", {kAsinh}, 3, [](double x) { return std::asinh(x); }},
    {"acosh", {kAcosh}, 3, [](double x) { return x < 1 ? NAN : std::acosh(x); }},
    {"atanh", {kAtanh}, 3, [](double x) { return std::atanh(x); }},
};

// The largest error on `values`, which must be within the bound.
double CheckedError(const FloatCase& c, const std::vector<float>& values) {
  const std::vector<float> results = Apply<float>(c.unary, values);
  double worst = 0;
  float worst_input = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double error = UlpsFrom(c.exact(values[i]), results[i]);
    if (error <= worst) continue;
    worst = error;
    worst_input = values[i];
  }
  EXPECT_LE(worst, c.max_ulps) << c.name << " of " << std::hexfloat << worst_input;
  return worst;
}

TEST(Unary, FloatsAreWithinTheirBounds) {
  const std::vector<float> values = Samples(kSlowRunner ? 2000 : 20000);
  for (const FloatCase& c : kFloatCases) CheckedError(c, values);
}

// The last four are among the floats nearest to a multiple of π/2, where most bits cancel.
TEST(Unary, HugeAnglesLoseNothing) {
  const std::vector<float> angles = {40000,          3e7F,           5e18F,
                                     0x1.fffffep27F, 0x1p28F,        0x1.f9cbe2p7F,
                                     0x1.47d0fep34F, 0x1.628d4cp40F, 0x1.f37c8ap95F};
  for (const FloatCase& c : kFloatCases) {
    if (c.unary.op == kSin || c.unary.op == kCos || c.unary.op == kTan) CheckedError(c, angles);
  }
}

// Where erf changes its cubic, e^x the way that it is scaled, and any function its formula.
TEST(Unary, NeighboursOfSeamsAreWithinTheirBounds) {
  std::vector<float> seams = {0x1p-126F, 0x1p-120F, 0x1p-35F,   0x1p-25F,  0x1p-13F,  0x1p-12F,  1,
                              10,        20,        87,         87.33654F, 87.68312F, 88.72284F, 89,
                              89.41599F, 89.5F,     103.97208F, 104,       0x1p26F};
  for (int odd = 1; odd < 256; odd += 2) seams.push_back(static_cast<float>(odd) / 64);
  std::vector<float> values;
  for (const float seam : seams) {
    for (int32_t away = -8; away <= 8; ++away) {
      const auto value = std::bit_cast<float>(std::bit_cast<int32_t>(seam) + away);
      values.insert(values.end(), {value, -value});
    }
  }
  for (const FloatCase& c : kFloatCases) CheckedError(c, values);
}

// Takes a minute, so it runs only with --gtest_also_run_disabled_tests.
TEST(Unary, DISABLED_MeasureErrorsOnEvery61stFloat) {
  for (const FloatCase& c : kFloatCases) {
    if (c.max_ulps <= 0.5) continue;
    double worst = 0;
    for (uint64_t bits = 0; bits <= UINT32_MAX;) {
      std::vector<float> values;
      for (; values.size() < 1 << 18 && bits <= UINT32_MAX; bits += 61) {
        values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
      }
      worst = std::max(worst, CheckedError(c, values));
    }
    std::printf("%s: %.2f ULP\n", c.name, worst);
  }
}

TEST(Unary, ALaneIgnoresItsNeighbours) {
  const std::vector<float> values = Samples(300);
  // A group of equal values takes one path of a function. With the rare ones, it takes several.
  constexpr size_t kRun = 16;
  std::vector<float> alone;
  std::vector<float> among_rare;
  for (const float x : values) {
    alone.insert(alone.end(), kRun, x);
    among_rare.insert(among_rare.end(), {x, 1e30F, -1e30F, 0, 1e-40F, -95, 0.5F, 3});
  }
  for (const FloatCase& c : kFloatCases) {
    const std::vector<float> expected = Apply<float>(c.unary, alone);
    const std::vector<float> results = Apply<float>(c.unary, among_rare);
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(UlpsFrom(expected[kRun * i], results[8 * i]), 0) << c.name << " of " << values[i];
    }
  }
}

TEST(Unary, IntsWrap) {
  const std::vector<int32_t> values = EdgeInts();
  const auto check = [&](UnaryOp op, int64_t (*exact)(int64_t), double low = 0, double high = 0) {
    const std::vector<int32_t> results = Apply<int32_t>({op, DType::kInt32, low, high}, values);
    for (size_t i = 0; i < values.size(); ++i) {
      EXPECT_EQ(results[i], static_cast<int32_t>(exact(values[i])))
          << static_cast<int>(op) << " of " << values[i];
    }
  };
  check(kAbs, [](int64_t x) { return x < 0 ? -x : x; });
  check(kNeg, [](int64_t x) { return -x; });
  check(kSquare, [](int64_t x) { return x * x; });
  check(kRound, [](int64_t x) { return x; });
  check(kRelu, [](int64_t x) { return std::max<int64_t>(x, 0); });
  check(kRelu6, [](int64_t x) { return std::clamp<int64_t>(x, 0, 6); });
  check(kClip, [](int64_t x) { return std::clamp<int64_t>(x, -2, 16777217); }, -2.5, 16777217);
  check(kClip, [](int64_t x) { return x; }, -INFINITY, 1e20);
}

TEST(Unary, Predicates) {
  using Bools = std::vector<uint8_t>;
  const std::vector<float> values = {0, FLT_MAX, INFINITY, -INFINITY, NAN};
  EXPECT_EQ(Apply<uint8_t>({kIsNan}, values), (Bools{0, 0, 0, 0, 1}));
  EXPECT_EQ(Apply<uint8_t>({kIsInf}, values), (Bools{0, 0, 1, 1, 0}));
  EXPECT_EQ(Apply<uint8_t>({kIsFinite}, values), (Bools{1, 1, 0, 0, 0}));
  EXPECT_EQ(Apply<uint8_t>({kLogicalNot, DType::kBool}, Bools{0, 1, 2, 255}), (Bools{1, 0, 0, 0}));
}

TEST(Unary, WorksInPlaceAtEveryLength) {
  Random random(2);
  for (size_t count = 0; count < 70; ++count) {
    const std::vector<float> values = random.Floats(count, -1, 1);
    const Guarded<float> data(values);
    ApplyUnary({kNeg}, data.data(), data.data(), count, nullptr);
    for (size_t i = 0; i < count; ++i) ASSERT_EQ(data[i], -values[i]) << i << " of " << count;
  }
}

TEST(Unary, EveryFunctionWorksInPlace) {
  const std::vector<float> values = Samples(100);
  for (const FloatCase& c : kFloatCases) {
    const std::vector<float> expected = Apply<float>(c.unary, values);
    const Guarded<float> data(values);
    ApplyUnary(c.unary, data.data(), data.data(), values.size(), nullptr);
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(UlpsFrom(expected[i], data[i]), 0) << c.name << " of " << values[i];
    }
  }
}

TEST(Unary, SameBits) {
  const std::vector<float> values = Samples(2000);
  Digest digest;
  for (const FloatCase& c : kFloatCases) digest.Add(Apply<float>(c.unary, values));
  digest.Report("unary");

  ServedPool pool(3);
  const std::vector<float> many = Random(3).Floats(300007, -5, 5);
  EXPECT_EQ(Apply<float>({kTanh}, many, pool.get()), Apply<float>({kTanh}, many));
}

TEST(Cast, FromFloat) {
  const std::vector<float> values = Samples(2000);
  const auto ints = Convert<int32_t>(DType::kFloat32, values, DType::kInt32);
  const auto bools = Convert<uint8_t>(DType::kFloat32, values, DType::kBool);
  for (size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(ints[i], WrappedInt(values[i])) << values[i];
    ASSERT_EQ(bools[i], values[i] != 0 ? 1 : 0) << values[i];
  }
}

TEST(Cast, FromInt) {
  const std::vector<int32_t> values = EdgeInts();
  const auto floats = Convert<float>(DType::kInt32, values, DType::kFloat32);
  const auto bools = Convert<uint8_t>(DType::kInt32, values, DType::kBool);
  for (size_t i = 0; i < values.size(); ++i) {
    EXPECT_EQ(floats[i], static_cast<float>(values[i]));
    EXPECT_EQ(bools[i], values[i] != 0 ? 1 : 0) << values[i];
  }
}

TEST(Cast, FromBool) {
  const std::vector<uint8_t> values = {0, 1, 2, 128, 255};
  EXPECT_EQ(Convert<float>(DType::kBool, values, DType::kFloat32),
            (std::vector<float>{0, 1, 1, 1, 1}));
  EXPECT_EQ(Convert<int32_t>(DType::kBool, values, DType::kInt32),
            (std::vector<int32_t>{0, 1, 1, 1, 1}));
}

template <class T>
void CheckFills(DType dtype, size_t rows, size_t depth, T on, T off, ThreadPool* pool) {
  const Guarded<T> output(rows * depth);
  FillConstant(dtype, on, output.data(), output.size(), pool);
  EXPECT_EQ(output.ToVector(), std::vector<T>(output.size(), on));

  Random random(rows);
  const Guarded<int32_t> indices(rows);
  std::vector<T> expected(output.size(), off);
  for (size_t row = 0; row < rows; ++row) {
    const size_t shifted = random.Below(depth + 2);
    indices[row] = static_cast<int32_t>(shifted) - 1;
    if (shifted >= 1 && shifted <= depth) expected[row * depth + shifted - 1] = on;
  }
  RunCommand(OneHotCommand{Over(indices), on, off, Over(output, {rows, depth})}, pool);
  EXPECT_EQ(output.ToVector(), expected) << rows << " rows of " << depth;
}

TEST(Fill, ConstantsAndOneHotRows) {
  ServedPool pool(3);
  for (const auto& [rows, depth] :
       {std::pair<size_t, size_t>{0, 3}, {5, 1}, {9, 3}, {3, 20001}, {130001, 17}}) {
    CheckFills<int32_t>(DType::kInt32, rows, depth, 7, 0, pool.get());
    CheckFills<int32_t>(DType::kInt32, rows, depth, 0, -9, pool.get());
    CheckFills<uint8_t>(DType::kBool, rows, depth, 1, 0, pool.get());
  }
}

}  // namespace
}  // namespace lanefold::testing
