#include "src/kernels/scan/scan.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "test/cpp/support.h"

namespace lanefold {
namespace {

using testing::Guarded;
using testing::Random;

enum class Op : uint8_t { kSum, kProduct };

std::string Describe(const Scan& scan) {
  return (::testing::Message() << scan.lines.slabs << " x " << scan.lines.length << " x "
                               << scan.lines.width << (scan.exclusive ? " exclusive" : "")
                               << (scan.reverse ? " reverse" : ""))
      .GetString();
}

template <class T>
std::vector<T> Actual(Op op, const Scan& scan, const std::vector<T>& values,
                      ThreadPool* pool = nullptr) {
  const Guarded<T> input(values);
  const Guarded<T> output(values.size());
  if (op == Op::kSum) {
    CumulativeSum(scan, input.data(), output.data(), pool);
  } else if constexpr (!std::is_same_v<T, double>) {
    CumulativeProduct(scan, input.data(), output.data(), pool);
  }
  return output.ToVector();
}

// Calls visit(index) along each line in the order of the scan, after begin().
template <class Begin, class Visit>
void Walk(const Scan& scan, Begin begin, Visit visit) {
  const auto [slabs, length, width] = scan.lines;
  for (size_t line = 0; line < slabs * width; ++line) {
    begin();
    for (size_t i = 0; i < length; ++i) {
      visit((line / width * length + (scan.reverse ? length - 1 - i : i)) * width + line % width);
    }
  }
}

template <class Total, class T>
std::vector<Total> Expected(Op op, const Scan& scan, const std::vector<T>& values) {
  std::vector<Total> totals(values.size());
  Total total{};
  Walk(
      scan, [&] { total = op == Op::kSum ? 0 : 1; },
      [&](size_t at) {
        const Total before = total;
        const auto x = static_cast<Total>(values[at]);
        total = op == Op::kSum ? total + x : total * x;
        totals[at] = scan.exclusive ? before : total;
      });
  return totals;
}

// A sum must be within 2^-21 of the sum of magnitudes, and a product within about one rounding.
// Where the float64 total rounds to NaN or an infinity, the output must be just that.
void ExpectAccurate(Op op, const Scan& scan, const std::vector<float>& values) {
  const std::vector<float> actual = Actual(op, scan, values);
  const std::vector<double> expected = Expected<double>(op, scan, values);
  std::vector<float> magnitudes = values;
  for (float& x : magnitudes) x = std::abs(x);
  const std::vector<double> scale = Expected<double>(op, scan, magnitudes);
  for (size_t i = 0; i < values.size(); ++i) {
    const auto rounded = static_cast<float>(expected[i]);
    if (actual[i] == rounded || (std::isnan(actual[i]) && std::isnan(rounded))) continue;
    ASSERT_TRUE(std::isfinite(rounded)) << Describe(scan) << " at " << i << ": " << actual[i];
    ASSERT_NEAR(actual[i], expected[i], (op == Op::kSum ? 0x1p-21 : 0x1.01p-24) * scale[i])
        << Describe(scan) << " at " << i;
  }
}

std::vector<Scan> InEveryMode(const std::vector<Lines>& shapes) {
  std::vector<Scan> scans;
  for (const Lines& lines : shapes) {
    for (int mode = 0; mode < 4; ++mode) scans.push_back({lines, mode % 2 == 1, mode >= 2});
  }
  return scans;
}

// Around the edge of every vector, block, strip and task.
std::vector<Scan> EdgeCases() {
  std::vector<Lines> shapes = {{1, 32769, 1}, {5, 511, 1},   {5, 512, 1},   {2, 32800, 1},
                               {8195, 4, 1},  {1, 16386, 2}, {2, 10925, 3}, {5463, 2, 3},
                               {1, 6558, 5},  {1, 18, 2048}, {2, 6, 2049},  {1, 26, 4099},
                               {1100, 6, 5}};
  for (const size_t slabs : {1, 3, 4, 9}) {
    for (const size_t length : {1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 16, 17, 31, 32, 33, 71}) {
      for (const size_t width : {1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 23})
        shapes.push_back({slabs, length, width});
    }
  }
  return InEveryMode(shapes);
}

// One shape for each loop.
std::vector<Scan> LoopClasses(size_t length) {
  return InEveryMode({{1, length, 1},
                      {4, length, 1},
                      {2, length, 2},
                      {1, length, 3},
                      {1, length, 5},
                      {1, length, 17}});
}

// Every line holds `line`, in the order of the scan.
std::vector<float> Repeated(const Scan& scan, const std::vector<float>& line) {
  std::vector<float> values(scan.lines.size());
  size_t next = 0;
  Walk(scan, [&] { next = 0; }, [&](size_t at) { values[at] = line[next++ % line.size()]; });
  return values;
}

TEST(Scan, Float32IsAccurate) {
  Random random(1);
  for (const Scan& scan : EdgeCases()) {
    ExpectAccurate(Op::kSum, scan, random.Floats(scan.lines.size(), -1, 2));
    ExpectAccurate(Op::kProduct, scan, random.Floats(scan.lines.size(), -1.01, -0.99));
  }
}

TEST(Scan, Int32Wraps) {
  Random random(2);
  for (const Scan& scan : EdgeCases()) {
    std::vector<int32_t> values(scan.lines.size());
    // Odd, or products would soon be zero.
    for (int32_t& x : values) x = static_cast<int32_t>(random.Bits() | 1);
    for (const Op op : {Op::kSum, Op::kProduct}) {
      const std::vector<uint32_t> expected = Expected<uint32_t>(op, scan, values);
      ASSERT_EQ(Actual(op, scan, values), std::vector<int32_t>(expected.begin(), expected.end()))
          << Describe(scan);
    }
  }
}

TEST(Scan, Float64IsTheRunningSum) {
  Random random(3);
  for (const Scan& scan : EdgeCases()) {
    std::vector<double> values(scan.lines.size());
    for (double& x : values) x = random.Uniform(-1, 2);
    ASSERT_EQ(Actual(Op::kSum, scan, values), Expected<double>(Op::kSum, scan, values))
        << Describe(scan);
  }
}

TEST(Scan, ErrorDoesNotGrowOnConstantData) {
  for (const Scan& scan : LoopClasses(testing::kSlowRunner ? 40'000 : 150'000)) {
    ExpectAccurate(Op::kSum, scan, Repeated(scan, {0.1f}));
  }
}

// Each small term is just under half a unit of the large one before it.
TEST(Scan, ErrorIsBoundedWhereSmallTermsAreAbsorbed) {
  std::vector<float> line(8, 0x1.fffp-25f);
  line[0] = 1;
  for (const Scan& scan : LoopClasses(4001)) ExpectAccurate(Op::kSum, scan, Repeated(scan, line));
}

TEST(Scan, SumsOfWeightsNeverDipAndZerosAddNothing) {
  Random random(6);
  for (const Scan& scan : InEveryMode({{1, 40'003, 1},
                                       {9, 301, 1},
                                       {1, 20'003, 2},
                                       {1, 999, 3},
                                       {1, 7001, 5},
                                       {1, 3001, 21},
                                       {1, 43, 1024}})) {
    std::vector<float> weights = random.Floats(scan.lines.size(), -1, 1);
    for (float& x : weights) x = x < 0 ? 0 : std::pow(x, 16.0f);
    const std::vector<float> sums = Actual(Op::kSum, scan, weights);
    float last_sum = 0;
    float last_weight = 0;
    size_t faults = 0;
    Walk(
        scan, [&] { last_sum = last_weight = 0; },
        [&](size_t at) {
          const float added = scan.exclusive ? last_weight : weights[at];
          faults += sums[at] < last_sum || (added == 0 && sums[at] != last_sum) ? 1 : 0;
          last_sum = sums[at];
          last_weight = weights[at];
        });
    EXPECT_EQ(faults, 0U) << Describe(scan);
  }
}

TEST(Scan, RecoversFromTotalsBeyondFloat32) {
  for (const Scan& scan : LoopClasses(83)) {
    ExpectAccurate(Op::kSum, scan, Repeated(scan, {3e38f, 3e38f, -3e38f, -3e38f, 0}));
    ExpectAccurate(Op::kProduct, scan, Repeated(scan, {1e30f, 1e30f, 1e-30f, 1e-30f, -1}));
    ExpectAccurate(Op::kProduct, scan, Repeated(scan, {1e-30f, 1e-30f, 1e30f, 1e30f, -1}));
  }
}

TEST(Scan, TinyTermsAddUp) {
  for (const Scan& scan : LoopClasses(83))
    ExpectAccurate(Op::kSum, scan, Repeated(scan, {3e-38f, 1e-42f, -7e-39f, 0, 1e-33f}));
}

// The eighth product is just above 2^-1022 or just below, and the next eight would bring it back.
TEST(Scan, AProductIsZeroOnceItIsDenormalInFloat64) {
  const Scan scan = {{4, 16, 1}};
  for (const float last : {0x1p-126f, 0x1p-127f}) {
    std::vector<float> line(16, 0x1p127f);
    std::fill_n(line.begin(), 7, -0x1p-128f);
    line[7] = last;
    const float product = Actual(Op::kProduct, scan, Repeated(scan, line)).back();
    EXPECT_EQ(product, last == 0x1p-126f ? -0x1p-6f : 0);
    EXPECT_TRUE(std::signbit(product));
  }
}

TEST(Scan, RecoversInALaterBlock) {
  std::vector<float> line(70'000, 1e33f);
  line[40'001] = line[40'002] = 3e38f;
  line[69'001] = line[69'002] = -3e38f;
  for (const Scan& scan : LoopClasses(line.size()))
    ExpectAccurate(Op::kSum, scan, Repeated(scan, line));
}

TEST(Scan, TotalsJustInsideFloat32StayFinite) {
  // Rounding the total so far up to the largest float32 must not tip the next one over.
  constexpr float kUlp = 0x1p104f;
  std::vector<float> line(96);
  line[0] = std::numeric_limits<float>::max();
  line[33] = -0.25f * kUlp;
  line[66] = 0.5f * kUlp;
  line[67] = -4 * kUlp;
  for (const Scan& scan : LoopClasses(line.size()))
    ExpectAccurate(Op::kSum, scan, Repeated(scan, line));
}

TEST(Scan, SpecialValuesReachOnlyLaterPositionsOfTheirLine) {
  Random random(4);
  for (const Scan& scan : LoopClasses(37)) {
    for (size_t at = 0; at < scan.lines.size(); ++at) {
      for (const float special : {NAN, INFINITY, -INFINITY, 0.0f}) {
        std::vector<float> values = random.Floats(scan.lines.size(), 1, 2);
        values[at] = special;
        ExpectAccurate(Op::kSum, scan, values);
        ExpectAccurate(Op::kProduct, scan, values);
      }
    }
  }
}

TEST(Scan, ANanOrAnInfinityLeavesTheBitsOfOtherLines) {
  Random random(7);
  for (const Scan& scan : InEveryMode({{4, 90, 1}, {2, 90, 2}, {1, 90, 3}, {1, 20, 2100}})) {
    std::vector<float> values = random.Floats(scan.lines.size(), -1, 2);
    const std::vector<float> before = Actual(Op::kSum, scan, values);
    for (const float special : {NAN, -INFINITY}) {
      values[10 * scan.lines.width] = special;
      const std::vector<float> after = Actual(Op::kSum, scan, values);
      for (size_t i = 0; i < values.size(); ++i) {
        if (i < scan.lines.slab_size() && i % scan.lines.width == 0) continue;
        ASSERT_EQ(after[i], before[i]) << Describe(scan) << " at " << i;
      }
    }
  }
}

TEST(Scan, RecoversInOneStripOfWideRows) {
  for (const Scan& scan : InEveryMode({{2, 21, 2100}}))
    ExpectAccurate(Op::kSum, scan, Repeated(scan, {1, 3e38f, 3e38f, -3e38f, -3e38f}));
}

TEST(Scan, NegativeZerosSumToNegativeZero) {
  for (const Scan& scan : LoopClasses(41)) {
    const std::vector<float> sums = Actual(Op::kSum, scan, Repeated(scan, {-0.0f}));
    bool is_empty_sum = false;
    Walk(
        scan, [&] { is_empty_sum = scan.exclusive; },
        [&](size_t at) {
          EXPECT_EQ(std::signbit(sums[at]), !is_empty_sum) << Describe(scan) << " at " << at;
          is_empty_sum = false;
        });
  }
}

TEST(Scan, SameBitsOnEveryPlatformAndThreadCount) {
  testing::ServedPool pool(3);
  testing::Digest digest;
  Random random(5);
  const Scan scans[] = {{{3, 400'001, 1}, false, true},
                        {{1031, 1027, 1}, true, false},
                        {{1, 260, 4100}, true, true},
                        {{401, 900, 3}, false, false}};
  for (const Scan& scan : scans) {
    const std::vector<float> values = random.Floats(scan.lines.size(), 0.999, 1.001);
    for (const Op op : {Op::kSum, Op::kProduct}) {
      const std::vector<float> alone = Actual(op, scan, values);
      ASSERT_TRUE(Actual(op, scan, values, pool.get()) == alone) << Describe(scan);
      digest.Add(alone);
    }
  }
  digest.Report("scan");
}

}  // namespace
}  // namespace lanefold
