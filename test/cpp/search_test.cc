// The kernels that work with positions: searching, counting, drawing, scattering and mirroring.
#include "src/kernels/search/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "src/kernels/generate/multinomial.h"
#include "src/kernels/move/mirror_pad.h"
#include "src/kernels/move/scatter.h"
#include "test/cpp/run_command.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using Floats = std::vector<float>;
using Integers = std::vector<int32_t>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Few different values, so that many are equal.
Floats Coarse(Random& random, size_t count) {
  const float choices[] = {-kInfinity, -2, -1.5f, -0.0f, 0, 1, 3, 1e30f, kInfinity, kNan, -kNan};
  Floats values(count);
  for (float& value : values) value = choices[random.Below(std::size(choices))];
  return values;
}

bool IsBelow(float a, float b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

TEST(SearchSorted, CountsTheItemsInFront) {
  Random random(1);
  ServedPool pool(2);
  for (int round = 0; round < 200; ++round) {
    const struct {
      size_t rows, length, queries;
      bool after_equals;
    } p = {1 + random.Below(round % 5 == 0 ? 90 : 3), random.Below(40),
           1 + random.Below(round % 5 == 0 ? 3 : 150), round % 2 == 0};
    const Guarded<float> sorted(Coarse(random, p.rows * p.length));
    const Guarded<float> values(Coarse(random, p.rows * p.queries));
    const auto row = [&](size_t i) { return std::span(sorted.data() + i * p.length, p.length); };
    for (size_t i = 0; i < p.rows; ++i) std::ranges::sort(row(i), IsBelow);
    const Guarded<int32_t> positions(values.size());
    RunCommand(SearchSortedCommand{p.after_equals, Over(sorted, {p.rows, p.length}),
                                   Over(values, {p.rows, p.queries}), Over(positions)},
               pool.get());
    for (size_t i = 0; i < values.size(); ++i) {
      ASSERT_EQ(positions[i], std::ranges::count_if(row(i / p.queries), [&](float item) {
                  return p.after_equals ? !IsBelow(values[i], item) : IsBelow(item, values[i]);
                }));
    }
  }
}

TEST(SearchSorted, ComparesIntegersWithFloatsExactly) {
  const int32_t sorted[] = {1 << 24, (1 << 24) + 1, (1 << 24) + 2};
  const float value = 1 << 24;
  int32_t position = -1;
  RunCommand(
      SearchSortedCommand{true, Over(sorted, {1, 3}), Over(&value, {1, 1}), Over(&position, {1})});
  EXPECT_EQ(position, 1);
}

TEST(CountBins, AddsEachRowsWeightsInFloat64) {
  Random random(2);
  Digest digest;
  for (int round = 0; round < 60; ++round) {
    const struct {
      size_t rows, length, bins;
      bool presence_only;
    } p = {1 + random.Below(3), random.Below(round < 30 ? 900 : 40),
           random.Below(round % 5 < 3 ? 9 : 2000), round % 3 == 0};
    const bool is_weighted = round % 2 == 0;
    const Guarded<int32_t> numbers(p.rows * p.length);
    const Guarded<float> weights(random.Floats(numbers.size(), -1, 2));
    std::vector<double> sums(p.rows * p.bins);
    for (size_t i = 0; i < numbers.size(); ++i) {
      const size_t bin = random.Below(10);
      numbers[i] = static_cast<int32_t>(bin);
      if (bin >= p.bins) continue;
      double& sum = sums[i / p.length * p.bins + bin];
      sum = p.presence_only ? 1 : sum + (is_weighted ? weights[i] : 1);
    }
    const Guarded<float> totals(sums.size());
    const Over given(is_weighted ? weights.data() : nullptr, {weights.size()});
    ASSERT_TRUE(RunCommand(CountBinsCommand{p.presence_only, Over(numbers, {p.rows, p.length}),
                                            given, Over(totals, {p.rows, p.bins})})
                    .ok());
    ASSERT_EQ(totals.ToVector(), Floats(sums.begin(), sums.end()));
    digest.Add(totals.ToVector());
  }
  digest.Report("count");
}

TEST(CountBins, CountsPastTheLastExactFloat) {
  if (kSlowRunner) GTEST_SKIP() << "it takes 64 MB of numbers";
  const Integers numbers((1 << 24) + 2, 1);
  Floats totals(2);
  ASSERT_TRUE(RunCommand(CountBinsCommand{
                             false, Over(numbers, {1, numbers.size()}), {}, Over(totals, {1, 2})})
                  .ok());
  EXPECT_EQ(totals, (Floats{0, 0x1p24f + 2}));
}

TEST(FindDistinct, NumbersSlicesInOrderOfAppearance) {
  Random random(3);
  for (int round = 0; round < 100; ++round) {
    const struct {
      size_t outer, slices, inner;
    } layout = {1 + random.Below(2), random.Below(130), 1 + random.Below(2)};
    const size_t plane = layout.slices * layout.inner;
    const Guarded<float> input(Coarse(random, layout.outer * plane));
    Integers expected_ids;
    Integers expected_firsts;
    for (size_t slice = 0; slice < layout.slices; ++slice) {
      const auto found = std::ranges::find_if(expected_firsts, [&](size_t other) {
        for (size_t i = 0; i < layout.outer * layout.inner; ++i) {
          const float* line = &input[i / layout.inner * plane + i % layout.inner];
          const float a = line[slice * layout.inner];
          const float b = line[other * layout.inner];
          if (IsBelow(a, b) || IsBelow(b, a)) return false;
        }
        return true;
      });
      expected_ids.push_back(static_cast<int32_t>(found - expected_firsts.begin()));
      if (found == expected_firsts.end()) expected_firsts.push_back(static_cast<int32_t>(slice));
    }
    const Guarded<int32_t> ids(layout.slices);
    const Guarded<int32_t> firsts(layout.slices);
    const Guarded<int32_t> count(1);
    RunCommand(FindDistinctCommand{Over(input, {layout.outer, layout.slices, layout.inner}),
                                   Over(ids), Over(firsts), Over(count)});
    ASSERT_EQ(static_cast<size_t>(count[0]), expected_firsts.size());
    expected_firsts.resize(layout.slices);
    ASSERT_EQ(ids.ToVector(), expected_ids);
    ASSERT_EQ(firsts.ToVector(), expected_firsts);
  }
}

// Nothing, if the row is refused.
Integers Drawn(const Floats& row, bool are_logits, size_t draws) {
  const Guarded<float> chances(row);
  const Guarded<int32_t> drawn(draws);
  const Status status =
      RunCommand(MultinomialCommand{are_logits, std::bit_cast<double>(uint64_t{7}),
                                    Over(chances, {1, row.size()}), Over(drawn, {1, draws})});
  return status.ok() ? drawn.ToVector() : Integers{};
}

TEST(Multinomial, FollowsTheDistribution) {
  struct Case {
    Floats row;
    bool are_logits;
    std::vector<double> shares;
  };
  const Case cases[] = {
      {{0, 3, 0, 1, 4, 0}, false, {0, 0.375, 0, 0.125, 0.5, 0}},
      {{-kInfinity, 1000, 0, 1000, 1000.6931f}, true, {0, 0.25, 0, 0.25, 0.5}},
      {{-900, -901.0986f}, true, {0.75, 0.25}},
      {{kInfinity, 5, kInfinity}, true, {0.5, 0, 0.5}},
  };
  constexpr size_t kDraws = 20000;
  Digest digest;
  for (const auto& [row, are_logits, shares] : cases) {
    const Integers drawn = Drawn(row, are_logits, kDraws);
    for (size_t i = 0; i < shares.size(); ++i) {
      EXPECT_NEAR(static_cast<double>(std::ranges::count(drawn, static_cast<int32_t>(i))),
                  shares[i] * kDraws, 4 * std::sqrt(shares[i] * (1 - shares[i]) * kDraws));
    }
    digest.Add(drawn);
  }
  digest.Report("draw");
}

TEST(Multinomial, RefusesWhatIsNoDistribution) {
  for (const Floats& logits : {Floats{1, kNan}, {kNan, 1, 1, 1, 1}, {-kInfinity, -kInfinity}}) {
    EXPECT_TRUE(Drawn(logits, true, 1).empty());
  }
  for (const Floats& chances : {Floats{0, 0}, {2, -1}, {1, kNan}, {kInfinity, 1}}) {
    EXPECT_TRUE(Drawn(chances, false, 1).empty());
  }
}

TEST(MirrorPad, ReflectsEveryAxis) {
  Random random(4);
  for (int round = 0; round < 300; ++round) {
    struct {
      Shape shape, before, padded;
      bool repeats_edge;
    } layout = {{}, {}, {}, round % 2 == 0};
    const size_t edge = layout.repeats_edge ? 1 : 0;
    for (size_t rank = 1 + random.Below(4); rank > 0; --rank) {
      const size_t extent = 1 + random.Below(6);
      layout.shape.push_back(extent);
      layout.before.push_back(random.Below(extent + edge));
      layout.padded.push_back(layout.before.back() + extent + random.Below(extent + edge));
    }
    const Guarded<int32_t> input(Count(layout.shape));
    std::iota(input.data(), input.data() + input.size(), 0);
    const Guarded<int32_t> output(Count(layout.padded));
    RunCommand(MirrorPadCommand{Over(input, layout.shape), layout.before, layout.repeats_edge,
                                Over(output, layout.padded)});
    const Shape strides = Strides(layout.padded);
    for (size_t i = 0; i < output.size(); ++i) {
      size_t source = 0;
      for (size_t axis = 0; axis < strides.size(); ++axis) {
        const size_t extent = layout.shape[axis];
        const size_t begin = layout.before[axis];
        const size_t at = i / strides[axis] % layout.padded[axis];
        const size_t inside = at < begin ? begin - at - edge : at - begin;
        source = source * extent + (inside < extent ? inside : 2 * (extent - 1) + edge - inside);
      }
      ASSERT_EQ(output[i], static_cast<int32_t>(source)) << "round " << round;
    }
  }
}

TEST(FlattenCoordinates, ChecksEachAxis) {
  Integers rows(2);
  const auto flatten = [&](const Integers& coordinates) {
    return RunCommand(FlattenCoordinatesCommand{Over(coordinates), {2, 4}, Over(rows)});
  };
  ASSERT_TRUE(flatten({1, 2, 0, 3}).ok());
  EXPECT_EQ(rows, (Integers{6, 3}));
  // Both of these have a flat position within the tensor.
  for (const Integers& outside : {Integers{0, 0, 0, 4}, {0, 0, 1, -1}}) {
    const Status status = flatten(outside);
    EXPECT_FALSE(status.ok());
    EXPECT_EQ(status.values[0], outside[3]);
    EXPECT_EQ(status.values[2], 1);
  }
}

TEST(Scatter, WritesRowsOfAnyWidthInOrder) {
  Random random(5);
  const Integers rows = {2, 0, 2};
  for (const size_t bytes : {1, 3, 4, 7, 8, 12, 16, 20, 40, 600}) {
    const Guarded<uint8_t> updates(3 * bytes);
    for (size_t i = 0; i < updates.size(); ++i) updates[i] = static_cast<uint8_t>(random.Bits());
    const Guarded<uint8_t> output(3 * bytes);
    const uint8_t base = 1;
    std::vector<uint8_t> expected(output.size(), base);
    std::copy_n(&updates[bytes], bytes, expected.data());
    std::copy_n(&updates[2 * bytes], bytes, &expected[2 * bytes]);
    ASSERT_TRUE(RunCommand(ScatterCommand{Over(&base, {}), Over(rows), Over(updates),
                                          Over(output, {3, bytes})})
                    .ok());
    EXPECT_EQ(output.ToVector(), expected);
  }
}

}  // namespace
}  // namespace lanefold::testing
