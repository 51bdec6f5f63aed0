// Covariances and products of many vectors, and running extremes.
#include <gtest/gtest.h>

#include <cmath>

#include "src/core/along_axis.h"
#include "src/core/stats/covariance.h"
#include "src/core/stats/inner.h"
#include "test/cpp/core_support.h"

namespace lanefold::core {
namespace {

using enum DType;
using testing::Digest;
using testing::Random;
using testing::ServedPool;

Values Draw(Random& random, size_t count, double low, double high) {
  const std::vector<float> floats = random.Floats(count, low, high);
  return {floats.begin(), floats.end()};
}

// Of two columns of whole numbers, for which these sums are exact.
double Covariance(const double* x, const double* y, const double* has_x, const double* has_y,
                  size_t rows) {
  double count = 0, xs = 0, ys = 0, products = 0;
  for (size_t row = 0; row < rows; ++row) {
    if (has_x[row] == 0 || has_y[row] == 0) continue;
    count += 1;
    xs += x[row];
    ys += y[row];
    products += x[row] * y[row];
  }
  return (count * products - xs * ys) / (count * count);
}

TEST(Covariance, TakesTheRowsThatAPairShares) {
  ServedPool pool(2);
  Random random(1);
  Digest digest;
  for (const auto& [rows, columns] : {std::pair<size_t, size_t>{4003, 3}, {2101, 19}, {37, 131}}) {
    Values values = Draw(random, rows * columns, 0, 100);
    Values present = Draw(random, rows * columns, 0, 1);
    for (size_t i = 0; i < values.size(); ++i) {
      const size_t kind = i / rows % 3;
      // The first kind of column is far from its mean in the rows that the second has.
      const bool is_odd = i % rows % 5 == 0;
      values[i] = std::floor(values[i]) + (kind == 0 && is_odd ? 2000 : 0);
      present[i] = kind == 0 || (kind == 1 ? !is_odd : present[i] < 0.45);
    }
    for (const DType dtype : {kFloat32, kFloat64, kInt16, kInt64}) {
      for (const Values& mask : {present, Values(values.size(), 1)}) {
        Input table = {ViewOf(dtype, values, {columns, rows})};
        if (mask == present) table.masks.push_back(ViewOf(kBool, mask, {columns, rows}));
        const DType type = dtype == kFloat32 ? kFloat32 : kFloat64;
        Values found;
        ASSERT_EQ(RunCovariance({false}, table, nullptr, Into(found, type), pool.get()), "");
        ASSERT_EQ(found.size(), columns * columns);
        const auto define = [&, rows = rows](size_t i, size_t j) {
          return Covariance(&values[i * rows], &values[j * rows], &mask[i * rows], &mask[j * rows],
                            rows);
        };
        for (size_t pair = 0; pair < found.size(); pair += 7) {
          const size_t i = pair / columns, j = pair % columns;
          const double scale = std::sqrt(define(i, i) * define(j, j));
          ASSERT_NEAR(found[pair], define(i, j), scale * (type == kFloat32 ? 0x1p-20 : 0x1p-49));
        }
        digest.Add(found);
      }
    }
  }
  digest.Report("covariance");
}

TEST(Inner, MultipliesManyRowsByMany) {
  constexpr size_t kRows = 19, kOthers = 45, kLength = 531;
  ServedPool pool(2);
  Random random(2);
  const Values a = Draw(random, kRows * kLength, 0.5, 2);
  const Values b = Draw(random, kOthers * kLength, 0.5, 2);
  Digest digest;
  for (const DType dtype : {kFloat32, kFloat64}) {
    Values found;
    ASSERT_EQ(RunInner(false, {ViewOf(dtype, a, {kRows, kLength})},
                       {ViewOf(dtype, b, {kOthers, kLength})}, Into(found, dtype), pool.get()),
              "");
    ASSERT_EQ(found.size(), kRows * kOthers);
    for (size_t pair = 0; pair < found.size(); ++pair) {
      double exact = 0;
      for (size_t k = 0; k < kLength; ++k)
        exact += a[pair / kOthers * kLength + k] * b[pair % kOthers * kLength + k];
      ASSERT_NEAR(found[pair], exact, exact * (dtype == kFloat32 ? 0x1p-21 : 0x1p-48));
    }
    digest.Add(found);
  }
  digest.Report("products");
}

TEST(RunningExtremes, AreTheSameInEveryType) {
  constexpr size_t kLength = 9;
  Random random(3);
  for (const size_t width : {1, 3, 7}) {
    Values values = Draw(random, kLength * width, -100, 100);
    for (double& value : values) value = std::floor(value);
    Values expected = values;
    for (size_t i = values.size() - width; i-- > 0;)
      expected[i] = std::min(expected[i], expected[i + width]);
    for (const DType dtype : {kFloat32, kFloat64, kInt8, kInt16, kInt32, kInt64}) {
      Values found;
      ASSERT_EQ(
          RunAlongAxis({.op = LineOp::kCumMin, .axes = {1}, .reverse = true},
                       {ViewOf(dtype, values, {kLength, width})}, Into(found, dtype), nullptr),
          "");
      EXPECT_EQ(found, expected);
    }
  }
}

}  // namespace
}  // namespace lanefold::core
