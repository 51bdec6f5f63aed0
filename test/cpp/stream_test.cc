// Small pieces make small tensors take every path that large ones do.
#include "src/core/stream.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "src/core/along_axis.h"
#include "src/core/masks.h"
#include "src/core/reducers/wide.h"
#include "src/core/reduction.h"
#include "src/core/result_type.h"
#include "src/core/tiling.h"
#include "test/cpp/core_support.h"

namespace lanefold::core {
namespace {

using ::testing::HasSubstr;
using enum ReduceOp;
using enum DType;
using testing::Random;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kWhole = 1 << 24;

struct Job {
  ReduceOp op;
  double parameter;
  DType dtype;
  Extents shape;
  AxisSet axes;
};

DType OutputType(const Job& job) { return ResultType(RowOf(job.op).result, job.dtype); }

Job JobOf(ReduceOp op, DType dtype, const Extents& shape, uint32_t axes) {
  return {.op = op,
          .parameter = op == kPowerNorm ? 3.0 : 1.0,
          .dtype = dtype,
          .shape = shape,
          .axes = {axes}};
}

Values RunOn(const Job& job, const Input& input, size_t piece_bytes, const View* weights = nullptr,
             ThreadPool* pool = nullptr) {
  Values output;
  const Target target = {job.op, job.parameter, Into(output, OutputType(job))};
  EXPECT_EQ(RunReduction({input, job.axes, {&target, 1}, weights}, pool, piece_bytes), "");
  return output;
}

Values RunOn(const Job& job, const Values& input, size_t piece_bytes) {
  return RunOn(job, Input{ViewOf(job.dtype, input, job.shape)}, piece_bytes);
}

// Within `units` roundings of the output type, relative to the expected value or to `scale`.
void ExpectClose(const Job& job, const Values& actual, const Values& expected, double units,
                 double scale) {
  const DType type = OutputType(job);
  const double unit = type == kFloat32 ? 0x1p-24 : type == kFloat64 ? 0x1p-53 : 0;
  const double denormal = type == kFloat32 ? 0x1p-149 : 0x1p-1074;
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const double magnitude =
        std::isfinite(expected[i]) ? std::max(std::abs(expected[i]), scale) : 0;
    ASSERT_LE(std::abs(actual[i] - expected[i]), units * unit * magnitude + denormal)
        << NameOf(job.op) << " of " << NameOf(job.dtype) << ", output " << i << ": " << actual[i]
        << " for " << expected[i];
  }
}

Extents RandomShape(Random& random) {
  constexpr uint64_t kExtents[] = {1, 1, 2, 3, 5, 9, 17};
  Extents shape;
  for (size_t rank = 1 + random.Below(3); rank > 0; --rank)
    shape.push_back(kExtents[random.Below(7)]);
  shape[random.Below(shape.size())] = 1 + random.Below(70);
  return shape;
}

// Few distinct values, so that ties are common. Floats are positive: no sum cancels.
Values RandomValues(Random& random, DType dtype, size_t count, double scale = 1) {
  Values values(count);
  for (double& x : values) {
    const auto pick = static_cast<double>(random.Below(64));
    x = dtype == kInt32   ? (pick - 8) * 16777213
        : dtype == kInt16 ? (pick - 32) * 1024
        : dtype == kUint8 ? pick * 4
        : dtype == kBool  ? pick
                          : (0.7 + pick / 100) * scale;
  }
  return values;
}

TEST(Tiling, CoversEveryElementOnceAndInOrder) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const Extents shape = RandomShape(random);
    const AxisSet axes = {static_cast<uint32_t>(random.Below(8))};
    const size_t size = 8 + random.Below(200);
    const Tiling tiling(shape, axes, size, 1 + random.Below(8));
    Shape whole;
    for (const uint64_t extent : shape) whole.push_back(extent);
    const LoopNest<1> kept = LoopsAlong(whole, {~axes.bits}), reduced = LoopsAlong(whole, axes);

    size_t outputs = 0;
    for (uint64_t tile = 0; tile < tiling.tiles(); ++tile) {
      size_t inputs = 0;
      for (uint64_t step = 0; step < tiling.pieces_per_tile(); ++step) {
        const Piece piece = tiling.At(tile, step);
        ASSERT_LE(Count(piece.shape), size);
        std::vector<uint64_t> actual, expected;
        tiling.ForEachRun(piece, [&](uint64_t position, size_t at, size_t count) {
          EXPECT_EQ(at, actual.size());
          for (size_t i = 0; i < count; ++i) actual.push_back(position + i);
        });
        for (size_t o = 0; o < CountAcross(piece.shape, axes); ++o) {
          for (size_t i = 0; i < CountAlong(piece.shape, axes); ++i) {
            expected.push_back(Odometer(kept, outputs + o).offset() +
                               Odometer(reduced, inputs + i).offset());
          }
        }
        std::ranges::sort(expected);
        ASSERT_TRUE(actual == expected);
        inputs += CountAlong(piece.shape, axes);
      }
      ASSERT_EQ(inputs, reduced.Steps());
      outputs += CountAcross(tiling.At(tile, 0).shape, axes);
    }
    ASSERT_EQ(outputs, kept.Steps());
  }
}

TEST(Tiling, KeepsHugeRowsDeepAndCountsPast32Bits) {
  const Tiling tiling({1, 4096, uint64_t{1} << 24}, {0b011}, 65536, 64);
  const Piece last = tiling.At(tiling.tiles() - 1, tiling.pieces_per_tile() - 1);
  EXPECT_TRUE((last.shape == Shape{1, 64, 1024}));
  EXPECT_EQ(last.first, (uint64_t{4096 - 63} << 24) - 1024);
}

TEST(Wide, KeepsDigitsAndRange) {
  EXPECT_EQ((Wide(1e20) + Wide(1) - Wide(1e20)).ToDouble(), 1);
  EXPECT_EQ((Wide(1e308) + Wide(1e308)).ToDouble(), kInfinity);
  EXPECT_EQ(((Wide(1e308) + Wide(1e308)) / Wide(2)).ToDouble(), 1e308);
  EXPECT_EQ((Wide(0x3p-1000) * Wide(0x3p-1000)).SquareRoot(), 0x3p-1000);
  EXPECT_EQ((Wide(0x1p900) + Wide(-kInfinity)).ToDouble(), -kInfinity);
  EXPECT_DOUBLE_EQ((Wide(1e300) * Wide(1e300)).Logarithm(), 2 * std::log(1e300));
}

TEST(Run, PiecesAgreeWithOneCallForEveryOpAndType) {
  Random random(2);
  for (size_t op = 0; op < kReduceOpCount; ++op) {
    for (const DType dtype : {kFloat32, kFloat64, kInt32, kUint8, kBool, kInt16}) {
      for (int trial = 0; trial < (testing::kSlowRunner ? 8 : 32); ++trial) {
        const Job job =
            JobOf(static_cast<ReduceOp>(op), dtype, RandomShape(random), random.Below(8));
        // Ordinary sizes, and ones whose sums and squares leave the range of the type.
        const double far = dtype == kFloat32 ? 1e37 : 1e307;
        const double scales[] = {1, 1, far, 1 / far};
        Values input = RandomValues(random, dtype, CountAcross(job.shape, {}), scales[trial % 4]);
        if ((dtype == kFloat32 || dtype == kFloat64) && trial % 8 >= 4) {
          const double specials[] = {kNan, kInfinity, -kInfinity, 0};
          const size_t kind = random.Below(5);
          for (size_t n = trial % 3 == 0 ? 3 * input.size() : 3; n > 0; --n) {
            input[random.Below(input.size())] = specials[kind < 4 ? kind : random.Below(4)];
          }
        }
        const auto count = static_cast<double>(CountAlong(job.shape, job.axes));
        const bool is_logarithm = job.op == kLogSum || job.op == kLogSumExp;
        ExpectClose(job, RunOn(job, input, 64 << random.Below(6)), RunOn(job, input, kWhole),
                    job.op == kProd ? 2 * count : 16, is_logarithm ? 1 : 0);
      }
    }
  }
}

TEST(Run, NoPieceLosesAFiniteAnswer) {
  for (const auto& [dtype, big] : {std::pair{kFloat32, 0x1p127}, {kFloat64, 0x1p1023}}) {
    Values input(256, big);
    EXPECT_EQ(RunOn(JobOf(kMean, dtype, {256}, 1), input, 64), Values{big});
    std::fill(input.begin() + 128, input.end() - 1, -big);
    input.back() = 0;
    EXPECT_EQ(RunOn(JobOf(kSum, dtype, {256}, 1), input, 64), Values{big});
    std::fill(input.begin() + 128, input.end(), 1 / big);
    EXPECT_EQ(RunOn(JobOf(kProd, dtype, {256}, 1), input, 256), Values{1});
  }
}

TEST(Run, VarianceKeepsItsDigitsFarFromZero) {
  Random random(3);
  for (const auto& [dtype, offset] :
       {std::pair{kFloat32, 0x1p23}, {kFloat64, 0x1p52}, {kInt32, 0x1p30}}) {
    Values near = RandomValues(random, kUint8, 3000), far = near;
    for (double& x : far) x += offset;
    const Job job = JobOf(kVariance, dtype, {1000, 3}, 1);
    ExpectClose(job, RunOn(job, far, 512),
                RunOn(JobOf(kVariance, kFloat64, {1000, 3}, 1), near, kWhole), 8, 0);
  }
}

TEST(Run, KeepsTheSignOfZeroAcrossPieces) {
  Values input(64, 0.0);
  std::fill_n(input.begin() + 16, 16, -0.0);
  EXPECT_TRUE(std::signbit(RunOn(JobOf(kMin, kFloat32, {64}, 1), input, 64)[0]));
  EXPECT_FALSE(std::signbit(RunOn(JobOf(kMax, kFloat32, {64}, 1), input, 64)[0]));
  input.back() = -1;
  EXPECT_TRUE(std::signbit(RunOn(JobOf(kProd, kFloat32, {64}, 1), input, 64)[0]));
}

TEST(Run, HandlesEmptyAxes) {
  EXPECT_EQ(RunOn(JobOf(kProd, kFloat32, {50, 0}, 0b10), Values{}, 64), Values(50, 1));
  EXPECT_EQ(RunOn(JobOf(kSum, kFloat32, {50, 0}, 0b01), Values{}, 64), Values{});
  EXPECT_THAT(IndexProblem({50, 0}, {0b10}), HasSubstr("empty axis"));
  EXPECT_THAT(IndexProblem({1u << 31}, {1}), HasSubstr("2147483648 elements"));
}

TEST(Run, ScansAndSoftmaxesTakeTheirAxisWhole) {
  Random random(4);
  for (const LineOp op : {LineOp::kCumSum, LineOp::kCumProd, LineOp::kCumMax, LineOp::kCumMin,
                          LineOp::kSoftmax, LineOp::kLogSoftmax}) {
    for (const DType dtype : {kFloat32, kFloat64}) {
      for (const uint32_t axes : {0b001, 0b010, 0b100, 0b110}) {
        const Job job = JobOf(kSum, dtype, {3, 5, 700}, axes);
        const Input input = {ViewOf(dtype, RandomValues(random, dtype, 3 * 5 * 700), job.shape)};
        Values cut, whole;
        ASSERT_EQ(RunAlongAxis({op, job.axes}, input, Into(cut, dtype), nullptr, 256), "");
        ASSERT_EQ(RunAlongAxis({op, job.axes}, input, Into(whole, dtype), nullptr, kWhole), "");
        ExpectClose(job, cut, whole, 16, 0);
      }
    }
  }
}

TEST(View, ReadsAnyStridesInAnyPieces) {
  Random random(7);
  for (int trial = 0; trial < (testing::kSlowRunner ? 150 : 400); ++trial) {
    View view;
    view.dtype = std::array{kInt8, kFloat16, kFloat32, kInt64}[random.Below(4)];
    view.shape = RandomShape(random);
    for (size_t axis = 0; axis < view.shape.size(); ++axis) {
      const int64_t stride = std::array{0, 1, 1, 1, 2, 3, 17, 70, 130, 700}[random.Below(10)];
      view.strides.push_back(random.Below(3) == 0 ? -stride : stride);
    }
    const AxisSet axes = {static_cast<uint32_t>(random.Below(8))};
    ASSERT_TRUE(ReadsRightly(view, size_t{8} << random.Below(12), axes, trial % 4 == 0)) << trial;
  }
}

TEST(Convert, KeepsEveryValueThatBothTypesHave) {
  for (size_t pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
    const auto from = static_cast<DType>(pair / kDTypeCount),
               to = static_cast<DType>(pair % kDTypeCount);
    const auto [low, high] = Bounds{std::max(BoundsOf(from).lowest, BoundsOf(to).lowest),
                                    std::min(BoundsOf(from).highest, BoundsOf(to).highest)};
    const double limit = from == kFloat16 || to == kFloat16 ? 0x1p15 : 0x1p62;
    Values values, back(601);
    for (int i = 0; values.size() < back.size(); ++i) {
      const double x = std::ldexp(i % 7 - 3, i % 62);
      if (x >= low && x <= high && std::abs(x) <= limit) values.push_back(x);
    }
    const testing::Guarded<uint8_t> a(values.size() * SizeOf(from)), b(values.size() * SizeOf(to));
    Convert(kFloat64, values.data(), from, a.data(), values.size());
    Convert(from, a.data(), to, b.data(), values.size());
    Convert(to, b.data(), kFloat64, back.data(), values.size());
    ASSERT_TRUE(back == values) << NameOf(from) << " to " << NameOf(to);
  }
}

TEST(Convert, RoundsToTheNearestFloat16AndToEvenOnATie) {
  for (uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const double x = ToDouble(StoredHalf{bits});
    ASSERT_EQ(x,
              bits < 0x400 ? bits * 0x1p-24 : std::ldexp(0x400 + bits % 0x400, bits / 0x400 - 25));
    const double tie = x + std::ldexp(1, std::max(bits / 0x400, 1) - 26);
    ASSERT_EQ(static_cast<int>(RoundToHalf(-x)), bits + 0x8000);
    ASSERT_EQ(static_cast<int>(RoundToHalf(tie)), bits + bits % 2);
    ASSERT_EQ(static_cast<int>(RoundToHalf(tie * (1 + 0x1p-50))), bits + 1);
  }
  EXPECT_EQ(ToDouble(RoundToHalf(-1e9)), -kInfinity);
  EXPECT_TRUE(std::isnan(ToDouble(RoundToHalf(kNan))));
}

TEST(Masks, UnpackBitsFromAnyBitOn) {
  Random random(8);
  for (size_t trial = 0; trial < 200; ++trial) {
    const size_t first = trial % 8, count = 1 + random.Below(70);
    const testing::Guarded<uint8_t> bits((first + count + 7) / 8), mask(count);
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = static_cast<uint8_t>(random.Bits());
    UnpackBits(bits.data(), first, count, mask.data());
    for (size_t i = 0; i < count; ++i)
      ASSERT_EQ(mask[i], bits[(first + i) / 8] >> (first + i) % 8 & 1);
  }
}

TEST(Run, MissingElementsAreLeftOutAndNanIsNot) {
  Random random(9);
  for (size_t op = 0; op < kReduceOpCount; ++op) {
    for (const DType dtype : {kFloat32, kFloat64, kInt16}) {
      for (int trial = 0; trial < 12; ++trial) {
        const size_t length = 1 + random.Below(150);
        Values input = RandomValues(random, dtype, length), mask(length), kept, positions;
        if (IsFloat(dtype) && trial % 3 == 0) input[random.Below(length)] = kNan;
        for (size_t i = 0; i < length; ++i) {
          // At first nothing is present, and later whole pieces are missing.
          mask[i] = trial > 0 && i / 16 % 3 != 1 && random.Below(4) != 0;
          if (mask[i] == 0 && IsFloat(dtype) && i % 2 == 0) input[i] = kNan;
          if (mask[i] == 0) continue;
          kept.push_back(input[i]);
          positions.push_back(static_cast<double>(i));
        }
        const Job job = JobOf(static_cast<ReduceOp>(op), dtype, {kept.size()}, 1);
        const bool is_index = RowOf(job.op).is_index();
        Values expected = is_index && kept.empty() ? Values{-1} : RunOn(job, kept, kWhole);
        if (is_index && !kept.empty()) expected[0] = positions[static_cast<size_t>(expected[0])];
        const Input masked = {ViewOf(dtype, input, {length}), {ViewOf(kInt32, mask, {length})}};
        ExpectClose(job, RunOn(job, masked, trial % 2 == 0 ? 128 : kWhole), expected,
                    job.op == kProd ? 300 : 16, 1);
      }
    }
  }
}

TEST(Run, AWeightRepeatsItsElement) {
  Random random(10);
  for (const ReduceOp op : {kSum, kMean, kVariance, kStd}) {
    const Values input = RandomValues(random, kFloat64, 90 * 3);
    Values weights(90), repeated;
    for (size_t row = 0; row < weights.size(); ++row) {
      weights[row] = row < 20 ? 0 : static_cast<double>(random.Below(4));
      for (int i = 0; i < weights[row]; ++i)
        repeated.insert(repeated.end(), &input[3 * row], &input[3 * row] + 3);
    }
    View by_row = ViewOf(kUint8, weights, {90, 3});
    by_row.strides = {1, 0};
    const Job job = JobOf(op, kFloat64, {repeated.size() / 3, 3}, 1);
    ExpectClose(job, RunOn(job, Input{ViewOf(kFloat64, input, {90, 3})}, 512, &by_row),
                RunOn(job, repeated, kWhole), 16, 0);
  }
}

TEST(Run, WeightedResultsFollowTheScaleOfTheValues) {
  Random random(12);
  const Values input = RandomValues(random, kFloat64, 90 * 3);
  const View heavy = ViewOf(kFloat64, Values(input.size(), 0x1p1020), {90, 3});
  for (const ReduceOp op : {kMean, kStd}) {
    for (const double scale : {0x1p-700, 0x1p700}) {
      const Job job = {op, 0, kFloat64, {90, 3}, {1}};
      Values scaled = input, expected = RunOn(job, input, kWhole);
      for (Values* values : {&scaled, &expected}) {
        for (double& x : *values) x *= scale;
      }
      ExpectClose(job, RunOn(job, Input{ViewOf(kFloat64, scaled, job.shape)}, 512, &heavy),
                  expected, 16, 0);
    }
  }
}

TEST(Run, ASpreadOfWordsIsTheSameFarFromZero) {
  Random random(13);
  Values near(90 * 3), far;
  for (double& x : near) {
    x = 1024 * static_cast<double>(random.Below(9));
    far.push_back(x - 0x1p62);
  }
  const Job job = JobOf(kVariance, kInt64, {90, 3}, 1);
  ExpectClose(job, RunOn(job, far, 512), RunOn(job, near, kWhole), 16, 0);
}

TEST(Run, AScanOfWordsIsKnownUpToItsFirstGap) {
  const Input input = {ViewOf(kInt64, {1, 2, 0x1p62, 0x1p62}, {4}),
                       {ViewOf(kBool, {1, 1, 0, 1}, {4})}};
  Values totals, known;
  const Output present = Into(known, kBool);
  ASSERT_EQ(RunAlongAxis({.op = LineOp::kCumSum, .axes = {1}, .present = &present}, input,
                         Into(totals, kInt64), nullptr),
            "");
  EXPECT_EQ(known, (Values{1, 1, 0, 0}));
  EXPECT_EQ(totals[1], 3);
}

TEST(Run, SumsLongRowsOfIntegersExactly) {
  for (const DType dtype : {kInt8, kUint8, kInt16, kUint16, kInt32, kUint32}) {
    for (const double x : {BoundsOf(dtype).lowest, BoundsOf(dtype).highest}) {
      const Values input(2 * 20011, x);
      EXPECT_EQ(RunOn(JobOf(kSum, dtype, {2, 20011}, 0b10), input, kPieceBytes),
                Values(2, 20011 * x));
      if (SizeOf(dtype) > 2) continue;
      EXPECT_EQ(RunOn(JobOf(kSumSquare, dtype, {2, 20011}, 0b11), input, kPieceBytes),
                Values{40022 * x * x});
    }
  }
}

TEST(Run, ThreadsChangeNoBit) {
  Random random(11);
  testing::ServedPool pool(2);
  const Extents shape = {700, 600};
  const Input input = {ViewOf(kFloat32, RandomValues(random, kFloat32, 700 * 600), shape)};
  for (const uint32_t axes : {0b01, 0b10}) {
    const Job job = JobOf(kStd, kFloat32, shape, axes);
    EXPECT_EQ(RunOn(job, input, kPieceBytes, nullptr, pool.get()), RunOn(job, input, kPieceBytes));
  }
}

// A state, as JavaScript keeps it.
struct Accumulator {
  Stream stream;
  double rows = 0;
  Values numbers = Values(stream.width * NumbersPerColumn(stream));

  View Columns() const {
    return ViewOf(kFloat64, numbers, {stream.width, NumbersPerColumn(stream)});
  }
  void Add(const Values& values) {
    const uint64_t count = values.size() / stream.width;
    EXPECT_EQ(AddRows(stream, {rows, Columns()},
                      ViewOf(stream.dtype, values, {count, stream.width}), Into(numbers, kFloat64)),
              "");
    rows += static_cast<double>(count);
  }
  std::string Merge(const Accumulator& other) {
    const double earlier = std::exchange(rows, rows + other.rows);
    return MergeStates(stream, {earlier, Columns()}, {other.rows, other.Columns()},
                       Into(numbers, kFloat64));
  }
  Values Result(DType type) const {
    Values result;
    EXPECT_EQ(FinishStream(stream, {rows, Columns()}, Into(result, type)), "");
    return result;
  }
};

TEST(Stream, MatchesOneCallHoweverItIsSplit) {
  Random random(5);
  for (const ReduceOp op : {kSum, kMean, kMin, kMax, kVariance, kStd, kNanSum, kNanMean, kNanMin,
                            kNanMax, kNanVariance, kNanStd}) {
    for (const DType dtype : {kFloat32, kFloat64, kInt32, kUint8, kBool, kInt16, kInt64}) {
      for (const size_t rows : {0, 1, 333}) {
        const size_t width = 1 + random.Below(9);
        const Job job = JobOf(op, dtype, {rows, width}, 1);
        Values input = RandomValues(random, dtype, rows * width);
        if (dtype == kFloat32 && rows > 0) input[random.Below(input.size())] = kNan;
        const auto cut = input.begin() + static_cast<ptrdiff_t>(random.Below(rows + 1) * width);
        Accumulator head = {{op, dtype, width, job.parameter, 512}}, tail = head;
        head.Add({input.begin(), cut});
        tail.Add({cut, input.end()});
        ASSERT_EQ(head.Merge(tail), "");
        ExpectClose(job, head.Result(OutputType(job)), RunOn(job, input, kWhole), 16, 0);
      }
    }
  }
}

TEST(Stream, RefusesACorruptState) {
  const Accumulator good = {{kNanVariance, kFloat64, 1}, 2, {2, 0, 0, 8, 0, 0, 2}};
  EXPECT_EQ(Accumulator(good).Merge(good), "");
  for (const auto& [field, x] :
       {std::pair{1, 0.5}, {1, kNan}, {2, 0.5}, {2, 1e9}, {3, -1.0}, {6, 3.0}, {6, kNan}}) {
    Accumulator bad = good;
    bad.numbers[field] = x;
    EXPECT_EQ(Accumulator(good).Merge(bad), "column 0 is corrupt") << field;
  }
}

TEST(Stream, SameBits) {
  Random random(6);
  testing::Digest digest;
  for (size_t op = 0; op < kReduceOpCount; ++op) {
    for (const DType dtype : {kFloat32, kFloat64, kInt32, kUint8, kInt16, kFloat16}) {
      const Values input = RandomValues(random, dtype, 7 * 50 * 3);
      digest.Add(RunOn(JobOf(static_cast<ReduceOp>(op), dtype, {7, 50, 3}, 0b011), input, 256));
    }
  }
  digest.Report("stream");
}

}  // namespace
}  // namespace lanefold::core
