#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "src/kernels/segment/segment_sum.h"
#include "src/kernels/segment/sparse.h"
#include "test/cpp/run_command.h"
#include "test/cpp/segment_reference.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using Ids = std::vector<int32_t>;
using enum SegmentResult;

// The sparse kernel if there are `rows`, and else the unsorted one.
template <class T>
std::vector<T> Check(const std::vector<T>& data, size_t width, size_t segments, const Ids& ids,
                     const Ids& rows = {}, SegmentResult result = kSum,
                     ThreadPool* pool = nullptr) {
  const SegmentProblem p = {kDTypeOf<T>, ids.size(), width, segments};
  const Guarded<T> input(data);
  const Guarded<int32_t> guarded_ids(ids);
  const Guarded<int32_t> guarded_rows(rows);
  const Guarded<T> output(segments * width);
  const Over from(input, {width == 0 ? ids.size() : data.size() / width, width});
  const Over to(output, {segments, width});
  const Status status =
      rows.empty()
          ? RunCommand(UnsortedSegmentSumCommand{from, Over(guarded_ids), to}, pool)
          : RunCommand(SparseSegmentReduceCommand{result == kMean, from, Over(guarded_rows),
                                                  Over(guarded_ids), to},
                       pool);
  EXPECT_TRUE(status.ok());
  Digest actual;
  Digest expected;
  actual.Add(output.ToVector());
  expected.Add(ReferenceSegments<T>(p, data, ids, rows, result));
  EXPECT_EQ(actual.value(), expected.value())
      << ids.size() << " rows of " << width << " into " << segments;
  return output.ToVector();
}

template <class T>
std::vector<T> Values(Random& random, size_t count) {
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_same_v<T, float>) {
      using Limits = std::numeric_limits<float>;
      const float specials[] = {Limits::quiet_NaN(), Limits::infinity(),   -Limits::infinity(),
                                Limits::max(),       Limits::denorm_min(), -0.0f};
      const size_t pick = random.Below(600);
      value =
          pick < std::size(specials) ? specials[pick] : static_cast<float>(random.Uniform(-9, 9));
    } else {
      value = static_cast<int32_t>(random.Bits());
    }
  }
  return values;
}

Ids RandomIds(Random& random, size_t count, int32_t first, size_t choices) {
  Ids ids(count);
  for (int32_t& id : ids) id = first + static_cast<int32_t>(random.Below(choices));
  return ids;
}

template <class T>
void CheckEveryShape(ThreadPool* pool, Digest& digest) {
  Random random(3);
  for (const size_t width : {0, 1, 2, 3, 4, 5, 8, 15, 16, 17, 35, 1024, 1026, 2100}) {
    for (const size_t count : {0, 1, 8, 9, 40, 300}) {
      if (count * width > 100000) continue;
      for (const size_t segments : {1, 4, 200}) {
        const std::vector<T> data = Values<T>(random, count * width);
        const Ids with_strays = RandomIds(random, count, -1, segments + 2);
        digest.Add(Check(data, width, segments, with_strays, {}, kSum, pool));
        Ids sorted = RandomIds(random, count, 0, segments);
        std::sort(sorted.begin(), sorted.end());
        const Ids rows = RandomIds(random, count, 0, count);
        digest.Add(Check(data, width, segments, sorted, rows, width % 2 ? kSum : kMean, pool));
      }
    }
  }
}

TEST(Segments, SameBits) {
  ServedPool pool(2);
  Digest digest;
  CheckEveryShape<float>(pool.get(), digest);
  CheckEveryShape<int32_t>(nullptr, digest);
  digest.Report("segments");
}

TEST(Segments, FewOfManyTakeAllTheRows) {
  Random random(4);
  for (const size_t width : {1, 3, 16, 1030}) {
    Check(Values<float>(random, 300 * width), width, 700, RandomIds(random, 300, 690, 12));
  }
}

TEST(Sparse, FillsEmptyRows) {
  const Guarded<int32_t> indices(Ids{2, 7, 0, 8, 2, 9});
  const Guarded<uint8_t> is_empty(4);
  const Guarded<int32_t> places(3);
  const Guarded<int32_t> filled(14);
  const Guarded<int32_t> count(1);
  ASSERT_TRUE(RunCommand(FillEmptyRowsCommand{Over(indices, {3, 2}), Over(is_empty), Over(places),
                                              Over(filled), Over(count)})
                  .ok());
  EXPECT_EQ(is_empty.ToVector(), (std::vector<uint8_t>{0, 1, 0, 1}));
  EXPECT_EQ(places.ToVector(), (Ids{2, 0, 3}));
  EXPECT_EQ(filled.ToVector(), (Ids{0, 8, 1, 0, 2, 7, 2, 9, 3, 0, 0, 0, 0, 0}));
  EXPECT_EQ(count[0], 5);
}

TEST(Sparse, ReshapesPositionsBeyond32Bits) {
  const Guarded<int32_t> indices(Ids{0, 5, 99999, 99998});
  const Guarded<int32_t> new_indices(6);
  const Guarded<int32_t> new_extents(3);
  ASSERT_TRUE(RunCommand(SparseReshapeCommand{Over(indices, {2, 2}), Over(Ids{100000, 100000}),
                                              Over(Ids{1000, -1, 4}), 2500000, Over(new_indices),
                                              Over(new_extents)})
                  .ok());
  EXPECT_EQ(new_indices.ToVector(), (Ids{0, 1, 1, 999, 2499999, 2}));
  EXPECT_EQ(new_extents.ToVector(), (Ids{1000, 2500000, 4}));
}

TEST(Segments, LongSegmentsStayAccurate) {
  for (const size_t width : {1, 6, 16}) {
    const size_t count = 100000;
    const std::vector<float> sums = Check(std::vector(count * width, 0.1f), width, 1, Ids(count));
    EXPECT_EQ(sums, std::vector(width, 10000.0f));
  }
}

TEST(Segments, NoPartialSumOverflows) {
  for (const size_t width : {1, 4, 16}) {
    std::vector<float> data(2 * width, 3e38f);
    data.resize(3 * width, -3e38f);
    EXPECT_EQ(Check(data, width, 1, {0, 0, 0}), std::vector(width, 3e38f));
    EXPECT_EQ(Check(data, width, 1, {0, 0}, {0, 1}, kMean), std::vector(width, 3e38f));
    const std::vector<int32_t> large(width, INT32_MAX);
    EXPECT_EQ(Check(large, width, 1, {0, 0, 0}, {0, 0, 0}, kMean), large);
  }
}

}  // namespace
}  // namespace lanefold::testing
