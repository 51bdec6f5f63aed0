#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "src/kernels/segment/segment_sum.h"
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
