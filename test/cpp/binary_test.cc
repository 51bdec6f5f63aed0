#include "src/kernels/elementwise/binary.h"

#include <gtest/gtest.h>

#include <cmath>

#include "test/cpp/elementwise_support.h"
#include "test/cpp/run_command.h"

namespace lanefold::testing {
namespace {

using enum BinaryOp;

// The op on every pair: row i has a[i] with each of b.
template <class Out, class In>
std::vector<Out> Table(BinaryOp op, const std::vector<In>& a, const std::vector<In>& b) {
  const Guarded<In> left(a);
  const Guarded<In> right(b);
  const Guarded<Out> output(a.size() * b.size());
  RunCommand(BinaryCommand{op, Over(left, {a.size(), 1}), Over(right),
                           Over(output, {a.size(), b.size()})});
  return output.ToVector();
}

std::vector<float> Floats() {
  Random random(1);
  std::vector<float> values = EdgeFloats();
  Extend(values, AnyFloats(random, 100));
  Extend(values, random.Floats(100, -12, 12));
  return values;
}

std::vector<int32_t> Ints() {
  Random random(2);
  std::vector<int32_t> values = EdgeInts();
  for (int i = 0; i < 96; ++i) values.push_back(static_cast<int32_t>(random.Bits()) >> (i % 32));
  return values;
}

void CheckFloats(BinaryOp op, double max_ulps, double (*exact)(double, double),
                 const std::vector<float>& a = Floats(), const std::vector<float>& b = Floats()) {
  const std::vector<float> results = Table<float>(op, a, b);
  for (size_t i = 0; i < results.size(); ++i) {
    const float x = a[i / b.size()];
    const float y = b[i % b.size()];
    ASSERT_LE(UlpsFrom(exact(x, y), results[i]), max_ulps)
        << "op " << static_cast<int>(op) << " of " << x << " and " << y << " gave " << results[i];
  }
}

template <class Out, class In, class Exact>
void CheckExactly(BinaryOp op, const std::vector<In>& values, Exact exact) {
  const std::vector<Out> results = Table<Out>(op, values, values);
  for (size_t i = 0; i < results.size(); ++i) {
    const In x = values[i / values.size()];
    const In y = values[i % values.size()];
    ASSERT_EQ(results[i], static_cast<Out>(exact(x, y)))
        << "op " << static_cast<int>(op) << " of " << +x << " and " << +y;
  }
}

double Pow(double x, double y) { return std::pow(x, y); }
double JsMin(double x, double y) {
  return std::isnan(x) || x < y || (x == y && std::signbit(x)) ? x : y;
}

TEST(Binary, FloatArithmetic) {
  CheckFloats(kAdd, 0.5, [](double x, double y) { return x + y; });
  CheckFloats(kSubtract, 0.5, [](double x, double y) { return x - y; });
  CheckFloats(kMultiply, 0.5, [](double x, double y) { return x * y; });
  CheckFloats(kDivide, 0.5, [](double x, double y) { return x / y; });
  CheckFloats(kSquaredDifference, 2.5, [](double x, double y) { return (x - y) * (x - y); });
  CheckFloats(kPrelu, 0.5, [](double x, double y) { return x < 0 ? x * y : x; });
  CheckFloats(kReluGrad, 0,
              [](double dy, double x) { return std::isnan(x) ? x : dy * (x > 0 ? 1 : 0); });
  CheckFloats(kEluGrad, 1.5, [](double dy, double y) { return y >= 0 ? dy : dy * (y + 1); });
  CheckFloats(kAtan2, 2.5, [](double y, double x) { return std::atan2(y, x); });
  CheckFloats(kHypot, 0.501, [](double x, double y) { return std::hypot(x, y); });
  CheckFloats(kMinimum, 0, JsMin);
  CheckFloats(kMaximum, 0, [](double x, double y) { return -JsMin(-x, -y); });
  CheckFloats(kMod, 0.5, [](double x, double y) {
    const double rest = std::fmod(x, y);
    return std::copysign(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest, y);
  });
  CheckFloats(kFloorDivide, 0.5, [](double x, double y) { return std::floor(x / y); });
}

TEST(Binary, FloatPowersAreWithinTheirBound) {
  constexpr double kMaxUlps = 0.65;
  CheckFloats(kPow, 0, Pow, {1, -1}, {NAN, INFINITY, -INFINITY, 0, 0.5f, 3, 1e30f});
  CheckFloats(kPow, kMaxUlps, Pow);
  // The exponent magnifies any error in the logarithm most when the result is near either limit.
  Random random(3);
  CheckFloats(kPow, kMaxUlps, Pow, random.Floats(300, 0.7, 1.42), random.Floats(300, -260, 260));
  CheckFloats(kPow, kMaxUlps, Pow, random.Floats(100, 0.99999, 1.00001),
              random.Floats(100, -1e7, 1e7));

  std::vector<float> scalars = EdgeFloats();
  for (int exponent = -65; exponent <= 65; ++exponent)
    scalars.push_back(static_cast<float>(exponent));
  for (const float exponent : scalars) CheckFloats(kPow, kMaxUlps, Pow, Floats(), {exponent});
}

TEST(Binary, IntArithmeticWraps) {
  const auto check = [](BinaryOp op, int64_t (*exact)(int64_t, int64_t)) {
    CheckExactly<int32_t>(op, Ints(), exact);
  };
  check(kAdd, [](int64_t x, int64_t y) { return x + y; });
  check(kSubtract, [](int64_t x, int64_t y) { return x - y; });
  check(kMultiply, [](int64_t x, int64_t y) { return x * y; });
  check(kBitwiseAnd, [](int64_t x, int64_t y) { return x & y; });
  check(kMinimum, [](int64_t x, int64_t y) { return std::min(x, y); });
  check(kMaximum, [](int64_t x, int64_t y) { return std::max(x, y); });
  check(kSquaredDifference,
        [](int64_t x, int64_t y) { return static_cast<int32_t>(x - y) * (x - y); });
  check(kMod, [](int64_t x, int64_t y) { return y == 0 ? 0 : (x % y + y) % y; });
  check(kFloorDivide, [](int64_t x, int64_t y) { return y == 0 ? 0 : (x - (x % y + y) % y) / y; });
  check(kPow, [](int64_t x, int64_t y) -> int64_t {
    if (y < 0 && x * x != 1) return 0;
    uint32_t power = 1;
    for (int bit = 31; bit >= 0; --bit)
      power *= power * ((y >> bit & 1) != 0 ? static_cast<uint32_t>(x) : 1);
    return power;
  });
}

template <class T>
void CheckComparisons(const std::vector<T>& values) {
  const auto check = [&](BinaryOp op, bool (*exact)(T, T)) {
    CheckExactly<uint8_t>(op, values, exact);
  };
  check(kEqual, [](T x, T y) { return x == y; });
  check(kNotEqual, [](T x, T y) { return x != y; });
  check(kLess, [](T x, T y) { return x < y; });
  check(kLessEqual, [](T x, T y) { return x <= y; });
  check(kGreater, [](T x, T y) { return x > y; });
  check(kGreaterEqual, [](T x, T y) { return x >= y; });
}

TEST(Binary, ComparisonsAndLogic) {
  CheckComparisons(Floats());
  CheckComparisons(Ints());
  const std::vector<uint8_t> bytes = {0, 1, 2, 128, 255};
  CheckExactly<uint8_t>(kLogicalAnd, bytes, [](bool x, bool y) { return x && y; });
  CheckExactly<uint8_t>(kLogicalOr, bytes, [](bool x, bool y) { return x || y; });
  CheckExactly<uint8_t>(kLogicalXor, bytes, [](bool x, bool y) { return x != y; });
}

TEST(Binary, SameBits) {
  Digest digest;
  for (const BinaryOp op :
       {kAdd, kDivide, kMod, kMaximum, kMinimum, kSquaredDifference, kPow, kAtan2, kHypot}) {
    digest.Add(Table<float>(op, Floats(), Floats()));
  }
  for (const float exponent : {-7.0F, 0.5F, 3.0F})
    digest.Add(Table<float>(kPow, Floats(), {exponent}));
  digest.Report("binary");
}

}  // namespace
}  // namespace lanefold::testing
