// Selection, sorting and the statistics of lanefold/core, beside std::sort and plain loops.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "src/core/stats/groups.h"
#include "src/core/stats/histogram.h"
#include "src/core/stats/inner.h"
#include "src/core/stats/numbering.h"
#include "src/core/stats/quantiles.h"
#include "src/core/stats/sketch.h"
#include "src/core/stats/sorting.h"
#include "src/kernels/sort/network.h"
#include "src/kernels/sort/radix.h"
#include "src/kernels/sort/select.h"
#include "test/cpp/core_support.h"

namespace lanefold::core {
namespace {

using namespace order;
using testing::Digest;
using testing::Guarded;
using testing::Random;
using testing::ServedPool;

constexpr size_t kPatterns = 7;
constexpr size_t kLengths[] = {1, 2, 3, 7, 24, 25, 100, 1000, 4096, 5001, 70001};

template <class K>
std::vector<K> KeysOf(size_t pattern, size_t count) {
  Random random(count);
  std::vector<K> keys(count);
  for (size_t i = 0; i < count; ++i) {
    const auto any = static_cast<K>(random.Bits());
    const auto place = static_cast<K>(i);
    const K end = any < 0 ? kFirstKey<K> : kLastKey<K>;
    const K choices[kPatterns] = {any, place, -place, 7, any % 3, end, any >> i % (8 * sizeof(K))};
    keys[i] = choices[pattern];
  }
  return keys;
}

template <class T>
std::vector<T> Sorted(std::vector<T> items) {
  std::sort(items.begin(), items.end());
  return items;
}

template <class K>
class Keys : public ::testing::Test {};
using Widths = ::testing::Types<int32_t, int64_t>;
TYPED_TEST_SUITE(Keys, Widths, );

TYPED_TEST(Keys, CompareAsTheirFloatsAndTurnBackIntoThem) {
  using K = TypeParam;
  using Limits = std::numeric_limits<FloatOf<K>>;
  const std::vector<FloatOf<K>> rising = {
      -Limits::infinity(), -1, -Limits::denorm_min(), 0, Limits::max(), Limits::infinity(),
      -Limits::quiet_NaN()};
  const Coding<K> coding = {true};
  const Guarded<K> keys(rising.size());
  EXPECT_EQ(coding.Encode(Guarded(rising).data(), rising.size(), keys.data()), 1U);
  EXPECT_EQ(keys[6], kLastKey<K>);
  for (size_t i = 0; i < 6; ++i) {
    EXPECT_LT(keys[i], keys[i + 1]);
    EXPECT_EQ(coding.ValueOf(keys[i]), rising[i]);
  }
  coding.Decode(keys.data(), keys.size());
  for (size_t i = 0; i < 6; ++i) EXPECT_EQ(std::bit_cast<FloatOf<K>>(keys[i]), rising[i]);
}

TYPED_TEST(Keys, AreSelectedAndSortedInAnyOrderAndWithAnyTies) {
  using K = TypeParam;
  for (const size_t count : kLengths) {
    for (size_t pattern = 0; pattern < kPatterns; ++pattern) {
      SCOPED_TRACE(::testing::Message() << count << " keys of pattern " << pattern);
      const Guarded<K> keys(KeysOf<K>(pattern, count)), scratch(count);
      const std::vector<K> sorted = Sorted(keys.ToVector());
      const size_t ranks[] = {count / 2, 0, count - 1, count / 100, count * 2 / 3};
      // One or two ranks are bracketed, and more go by digits.
      for (const size_t at_once : {1, 5}) {
        for (size_t first = 0; first < std::size(ranks); first += at_once) {
          Pair<K> pairs[5];
          SelectPairs<K>(keys.data(), count, {ranks + first, at_once}, scratch.data(), pairs);
          for (size_t i = 0; i < at_once; ++i) {
            EXPECT_EQ(pairs[i].low, sorted[ranks[first + i]]);
            EXPECT_EQ(pairs[i].high, sorted[std::min(ranks[first + i] + 1, count - 1)]);
          }
        }
      }
      EXPECT_TRUE(
          std::equal(sorted.begin(), sorted.end(), RadixSort(keys.data(), count, scratch.data())));
    }
  }
}

TYPED_TEST(Keys, ThatABracketMissesAreFoundWithEnoughDoubt) {
  using K = TypeParam;
  const std::vector<K> keys = KeysOf<K>(1, 1000);
  for (const double doubt : {1, 64}) {
    const Guarded<K> kept(keys.size());
    Bracket<K> bracket(keys.data(), 100, 50, doubt, kept.data());
    bracket.Sift(keys.data(), 333, kept.data());
    bracket.Sift(keys.data() + 333, 667, kept.data());
    EXPECT_EQ(bracket.Find(500, kept.data()).value_or(Pair<K>{-1, -1}).high, doubt == 1 ? -1 : 501);
  }
}

TYPED_TEST(Keys, AreSortedInColumnsOfEveryLength) {
  using K = TypeParam;
  constexpr size_t kWidth = 64;
  for (size_t length = 1; length <= kLongestColumn; ++length) {
    const std::vector<K> given = KeysOf<K>(length % 2 == 0 ? 0 : 6, length * kWidth);
    const Guarded<K> keys(given);
    SortColumns(keys.data(), length, kWidth);
    for (size_t column = 0; column < kWidth; ++column) {
      std::vector<K> before, after;
      for (size_t at = column; at < given.size(); at += kWidth) {
        before.push_back(given[at]);
        after.push_back(keys[at]);
      }
      ASSERT_EQ(after, Sorted(before)) << length;
    }
  }
}

// Eighths, so that every type holds them and their sums exactly, and many tie.
Values Eighths(size_t count, uint64_t seed = 1) {
  Random random(seed);
  Values values(count);
  for (double& value : values) value = static_cast<double>(random.Below(4001)) / 8 - 250;
  return values;
}

constexpr DType kFloats[] = {DType::kFloat32, DType::kFloat64};

struct Matrix {
  size_t rows;
  size_t length;
};
// Sorted by networks, selected from whole, and streamed.
constexpr Matrix kMatrices[] = {{9001, 5}, {7, 96}, {300, 301}, {2, 270000}};

TEST(Statistics, QuantilesAndSortsAgreeWithAStableSort) {
  ServedPool pool(2);
  const double q[] = {0.5, 0.125};
  for (const auto [rows, length] : kMatrices) {
    const Values values = Eighths(rows * length);
    Values quantiles(2 * rows), sorted, top, places;
    for (size_t row = 0; row < rows; ++row) {
      const double* line = &values[row * length];
      std::vector<size_t> order(length);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [=](size_t i) { return line[i]; });
      for (const size_t i : order) sorted.push_back(line[i]);
      for (size_t i = 0; i < 3; ++i) {
        top.push_back(line[order[i]]);
        places.push_back(static_cast<double>(order[i]));
      }
      for (size_t i = 0; i < 2; ++i) {
        const double place = q[i] * static_cast<double>(length - 1);
        const auto rank = static_cast<size_t>(place);
        quantiles[i * rows + row] =
            std::lerp(line[order[rank]], line[order[rank + 1]], place - std::floor(place));
      }
    }
    for (const DType dtype : kFloats) {
      const Input input = {ViewOf(dtype, values, {rows, length})};
      Values found, indices;
      const Output output = Into(found, dtype), index_output = Into(indices, DType::kInt32);
      ASSERT_EQ(
          RunQuantiles({q, QuantileMethod::kLinear, false}, input, {0b10}, output, pool.get()), "");
      EXPECT_EQ(std::exchange(found, {}), quantiles);
      ASSERT_EQ(RunSort({1, length, false, &output, nullptr}, input, pool.get()), "");
      EXPECT_EQ(std::exchange(found, {}), sorted);
      ASSERT_EQ(RunSort({1, 3, false, &output, &index_output}, input, pool.get()), "");
      EXPECT_EQ(found, top);
      EXPECT_EQ(indices, places);
    }
  }
}

TEST(Statistics, MissingWordsComeAfterThoseWithTheLastKey) {
  const Input input = {ViewOf(DType::kInt64, {9, -0x1p63, 5, -0x1p63}, {4}),
                       {ViewOf(DType::kBool, {0, 1, 1, 1}, {4})}};
  Values values, indices, flags;
  const Output sorted = Into(values, DType::kInt64), places = Into(indices, DType::kInt32),
               present = Into(flags, DType::kBool);
  ASSERT_EQ(RunSort({0, 4, true, &sorted, &places, &present}, input, nullptr), "");
  EXPECT_EQ(indices, (Values{2, 1, 3, 0}));
  EXPECT_EQ(flags, (Values{1, 1, 1, 0}));
}

TEST(Statistics, GroupsAndBinsAgreeWithPlainLoops) {
  const Values values = Eighths(20001);
  Values ids, sums(5), counts(4);
  for (size_t i = 0; i < values.size(); ++i) {
    ids.push_back(static_cast<double>(i * i % 5));
    sums[i * i % 5] += values[i];
    if (std::abs(values[i]) <= 100)
      ++counts[std::min<size_t>(static_cast<size_t>((values[i] + 100) / 50), 3)];
  }
  for (const DType dtype : kFloats) {
    const Input input = {ViewOf(dtype, values, {values.size()})};
    const Input groups = {ViewOf(DType::kUint8, ids, {ids.size()})};
    Values found;
    const Output output = Into(found, DType::kFloat64);
    ASSERT_EQ(RunGroups({ReduceOp::kSum, 5}, input, groups, output), "");
    EXPECT_EQ(std::exchange(found, {}), sums);
    EXPECT_NE(RunGroups({ReduceOp::kSum, 4}, input, groups, output), "");
    ASSERT_EQ(
        RunHistogram(input, nullptr, ViewOf(DType::kFloat64, {-100, -50, 0, 50, 100}, {5}), output),
        "");
    EXPECT_EQ(found, counts);
  }
}

TEST(Statistics, KeysAreNumberedInOrderAndTheirGroupsHaveMedians) {
  const Values values = Eighths(30001);
  for (const size_t distinct : {1, 7, 20000}) {
    Random random(distinct);
    Values keys, ids, medians;
    std::map<double, size_t> seen;
    std::vector<Values> groups;
    for (const double value : values) {
      keys.push_back(static_cast<double>(random.Bits() % distinct));
      const size_t id = seen.try_emplace(keys.back(), seen.size()).first->second;
      ids.push_back(static_cast<double>(id));
      groups.resize(seen.size());
      groups[id].push_back(value);
    }
    for (const Values& group : groups) medians.push_back(Sorted(group)[(group.size() - 1) / 2]);
    for (const DType dtype : kFloats) {
      Values found;
      const Output output = Into(found, DType::kFloat64);
      ASSERT_EQ(NumberValues({ViewOf(dtype, keys, {keys.size()})}, output), "");
      EXPECT_EQ(std::exchange(found, {}), ids);
      const double half = 0.5;
      ASSERT_EQ(RunGroupQuantiles({{&half, 1}, QuantileMethod::kLower, false}, groups.size(),
                                  {ViewOf(dtype, values, {values.size()})},
                                  {ViewOf(DType::kInt32, ids, {ids.size()})}, output),
                "");
      EXPECT_EQ(found, medians);
    }
  }
}

TEST(Statistics, RoundedResultsAreCloseAndHaveTheSameBitsEverywhere) {
  constexpr size_t kRows = 301;
  constexpr size_t kLength = 555;
  ServedPool pool(2);
  const std::vector<float> floats = Random(3).Floats(kRows * kLength, 0.5, 2);
  const Values values(floats.begin(), floats.end());
  Digest digest;
  for (const DType dtype : kFloats) {
    const Input rows = {ViewOf(dtype, values, {kRows, kLength})};
    const Input first = {ViewOf(dtype, values, {kLength})};
    Values products, cosines, spreads;
    ASSERT_EQ(RunInner(false, rows, first, Into(products, dtype), pool.get()), "");
    ASSERT_EQ(RunInner(true, first, rows, Into(cosines, dtype), pool.get()), "");
    for (size_t row = 0; row < kRows; ++row) {
      const double* x = &values[row * kLength];
      const double exact = std::inner_product(x, x + kLength, values.data(), 0.0);
      const double squares = std::inner_product(x, x + kLength, x, 0.0);
      EXPECT_NEAR(products[row], exact, 0x1p-20 * exact);
      EXPECT_NEAR(cosines[row], exact / std::sqrt(squares * products[0]), 0x1p-20);
    }
    const Input ids = {ViewOf(DType::kInt32, Values(kRows), {kRows})};
    ASSERT_EQ(RunGroups({ReduceOp::kStd, 1}, rows, ids, Into(spreads, dtype)), "");
    for (const Values& results : {products, cosines, spreads}) digest.Add(results);
  }

  const double kInfinity = std::numeric_limits<double>::infinity();
  Values sketch, median;
  ASSERT_EQ(AddToSketch(ViewOf(DType::kFloat64, {kInfinity, -kInfinity, 0}, {3}),
                        ViewOf(DType::kFloat32, values, {values.size(), 1}),
                        Into(sketch, DType::kFloat64)),
            "");
  sketch.erase(sketch.begin());
  const double half = 0.5;
  ASSERT_EQ(ReadSketch({{&half, 1}, QuantileMethod::kLower, false},
                       ViewOf(DType::kFloat64, sketch, {sketch.size()}), 1,
                       Into(median, DType::kFloat64)),
            "");
  EXPECT_NEAR(median[0] / Sorted(values)[values.size() / 2], 1, 1.0 / 128);
  digest.Add(sketch);
  digest.Report("statistics");
}

}  // namespace
}  // namespace lanefold::core
