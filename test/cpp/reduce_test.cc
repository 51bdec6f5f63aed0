// Every op and type, from the kernel list, against the reference, in every class of loop.
#include "src/kernels/reduce/reduce.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <set>

#include "src/base/magnitudes.h"
#include "src/kernels/reduce/feed.h"
#include "src/kernels/reduce/lookup.h"
#include "src/kernels/reduce/schedule.h"
#include "src/kernels/reduce/steps.h"
#include "test/cpp/reduce_reference.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using enum ReduceOp;
using enum DType;
using reduce::LoopClass;
using reduce::PlanSchedule;

constexpr DType kDTypes[] = {kFloat32, kInt32, kBool, kFloat64, kUint8};

struct Case {
  Shape shape;
  uint32_t axes;
};

// Each class of loop with and without surplus lanes, remainders, outer axes and several tiles.
const Case kLoopCases[] = {
    {{5, 131}, 0b10},     {{3, 6, 41}, 0b101},     {{9, 3}, 0b10},          {{2050, 2}, 0b10},
    {{7, 23}, 0b10},      {{5, 6, 7}, 0b101},      {{3, 13}, 0b01},         {{27, 70}, 0b01},
    {{9, 261}, 0b01},     {{2, 2100}, 0b01},       {{6, 5, 3}, 0b010},      {{531, 3}, 0b01},
    {{3, 135, 5}, 0b010}, {{67, 3, 2}, 0b101},     {{9, 2, 17, 3}, 0b0101}, {{40, 2, 3, 2}, 0b0101},
    {{9, 35}, 0b10},      {{6, 100}, 0b10},        {{3, 5, 9}, 0b101},      {{2, 300}, 0b10},
    {{7, 5, 2}, 0b010},   {{9, 40, 2}, 0b010},     {{16, 7}, 0b10},         {{8, 21}, 0b10},
    {{20, 300}, 0b01},    {{12, 3}, 0b10},         {{31, 259}, 0b01},       {{2, 45, 257}, 0b010},
    {{36, 233}, 0b10},    {{8, 32}, 0b10},         {{4, 6, 3, 2}, 0b1010},  {{4, 6, 3, 3}, 0b1010},
    {{6, 5, 4}, 0b101},   {{4, 5, 11}, 0b101},     {{3, 4, 37}, 0b101},     {{6, 4, 5}, 0b010},
    {{14, 22}, 0b01},     {{1, 2100}, 0b10},       {{2, 2, 27, 2}, 0b1010}, {{8, 7, 8}, 0b101},
    {{9, 11, 5}, 0b101},  {{2, 7, 17, 3}, 0b1010}, {{53, 6}, 0b10},         {{2, 5, 352}, 0b101},
    {{59, 256}, 0b01},
};

bool IsIndex(ReduceOp op) {
  return op == kArgMin || op == kArgMax || op == kLastArgMin || op == kLastArgMax;
}

enum class Data : uint8_t { kPlain, kTies, kSprinkled, kSaturated };

double Special(DType dtype, Random& random) {
  const auto pick = [&]<class T>(std::numeric_limits<T> limits) {
    const T choices[] = {limits.quiet_NaN(), limits.infinity(),   limits.max(), limits.max() / 2,
                         limits.min(),       limits.denorm_min(), T{0},         T{0x1p-80},
                         T{0x1p70}};
    return static_cast<double>(choices[random.Below(std::size(choices))]) *
           (random.Below(2) != 0 ? 1 : -1);
  };
  if (dtype == kFloat32) return pick(std::numeric_limits<float>());
  if (dtype == kFloat64) return pick(std::numeric_limits<double>());
  if (dtype == kInt32) return std::array{INT32_MIN, INT32_MAX, 0}[random.Below(3)];
  return random.Below(2) != 0 ? 0 : 255;
}

Values MakeInput(const Reduction& reduction, Data data, Random& random) {
  const DType dtype = reduction.dtype;
  const bool is_byte = SizeOf(dtype) == 1;
  Values values(Count(reduction.shape));
  // About one element an output stands out, so that all and any have both answers.
  size_t per_output = 1;
  for (size_t axis = 0; axis < reduction.shape.size(); ++axis) {
    if (reduction.axes.Has(axis)) per_output *= reduction.shape[axis];
  }
  for (double& x : values) {
    const bool stands_out = random.Below(per_output + 1) == 0;
    if (data == Data::kSaturated || (data == Data::kSprinkled && stands_out)) {
      x = Special(dtype, random);
    } else if (reduction.op == kAll || reduction.op == kAny || dtype == kBool) {
      x = stands_out == (reduction.op == kAny || reduction.op == kMax)
              ? static_cast<double>(1 + random.Below(200))
              : 0;
    } else if (data == Data::kTies) {
      x = static_cast<double>(random.Below(3));
    } else if (is_byte || dtype == kInt32) {
      x = is_byte ? static_cast<double>(random.Below(256))
                  : static_cast<int32_t>(random.Bits() | 1);
    } else {
      x = reduction.op == kProd ? random.Uniform(0.8, 1.22)
                                : random.Uniform(reduction.op == kLogSum ? 0 : -4, 5);
      if (dtype == kFloat32) x = static_cast<float>(x);
    }
  }
  return values;
}

template <class Visit>
void ForEachKernel(const Shape& shape, uint32_t axes, const Visit& visit) {
  for (const DType dtype : kDTypes) {
    for (size_t i = 0; i < kReduceOpCount; ++i) {
      const auto op = static_cast<ReduceOp>(i);
      visit(Reduction{op,
                      dtype,
                      shape,
                      {axes},
                      op == kPowerNorm ? 2.5 + 0.5 * (axes % 2)
                      : op == kStd     ? 1.0
                                       : 0.0});
    }
  }
}

void Check(const Reduction& reduction, Data data, Random& random, Flow flow = Flow::kFused) {
  const Values input = MakeInput(reduction, data, random);
  EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input, flow)), "");
}

TEST(Reduce, EveryAxisSubsetOfSmallShapesInBothFlows) {
  Random random(1);
  for (const Shape& shape :
       {Shape{}, Shape{1}, Shape{5, 1, 7}, Shape{2, 3, 4, 5}, Shape{3, 2, 2, 3, 2}}) {
    for (uint32_t axes = 0; axes < 1U << shape.size(); ++axes) {
      ForEachKernel(shape, axes, [&](const Reduction& reduction) {
        Check(reduction, Data::kPlain, random);
        if (!kSlowRunner || axes % 4 == 1) Check(reduction, Data::kTies, random, Flow::kTransposed);
      });
    }
  }
}

TEST(Reduce, EveryLoopWithOrdinaryAndSpecialValues) {
  Random random(2);
  std::set<LoopClass> loops;
  for (const auto& [shape, axes] : kLoopCases) {
    loops.insert(PlanSchedule(*FindKernel(kSum, kFloat32), shape, {axes}).loop());
    ForEachKernel(shape, axes, [&](const Reduction& reduction) {
      Check(reduction, Data::kSprinkled, random);
      if (kSlowRunner) return;
      for (const Data data : {Data::kPlain, Data::kTies, Data::kSaturated})
        Check(reduction, data, random);
    });
  }
  EXPECT_EQ(loops.size(), 4U);
}

TEST(Magnitudes, FindOneValueAtEveryPosition) {
  const auto check = []<class T>(std::numeric_limits<T> limits) {
    for (const size_t size : {1, 7, 8, 9, 33, 70, 1100}) {
      for (size_t at = 0; at < size; at += 1 + at / 80 * 100) {
        const auto found = [&](T value) {
          const Guarded<T> values(std::vector<T>(size, static_cast<T>(-1.999)));
          values[at] = value;
          const std::span<const T> all(values.data(), size);
          EXPECT_EQ(HoldsNonFinite(all), !std::isfinite(value));
          return std::string(HoldsHuge(all, 0x1p100) ? "huge" : "") +
                 (HoldsTiny(all, 0x1p-30) ? "tiny" : "") + (HoldsNan(all) ? "nan" : "") +
                 (HoldsInfinity(all) ? "infinity" : "");
        };
        for (const T sign : {T{1}, T{-1}}) {
          for (const T x : {T{0}, T{0x1p-30}, T{0x1.fffp99}}) ASSERT_EQ(found(sign * x), "");
          for (const T x : {T{0x1p100}, limits.max()}) ASSERT_EQ(found(sign * x), "huge");
          for (const T x : {T{0x1.fp-31}, limits.denorm_min()}) ASSERT_EQ(found(sign * x), "tiny");
          ASSERT_EQ(found(sign * limits.infinity()), "infinity");
          ASSERT_EQ(found(sign * limits.quiet_NaN()), "nan");
        }
      }
    }
  };
  check(std::numeric_limits<float>());
  check(std::numeric_limits<double>());
}

TEST(Reduce, EmptyAxesGiveTheIdentity) {
  Random random(3);
  for (const Case& empty :
       {Case{{0}, 1}, Case{{37, 0}, 0b10}, Case{{0, 3, 2}, 0b101}, Case{{0, 4}, 0b10}}) {
    ForEachKernel(empty.shape, empty.axes, [&](const Reduction& reduction) {
      if (IsIndex(reduction.op)) return;
      for (const Flow flow : {Flow::kFused, Flow::kTransposed})
        Check(reduction, Data::kPlain, random, flow);
    });
  }
}

// One of each kind of accumulator and of each vector width.
const std::pair<ReduceOp, DType> kKinds[] = {
    {kSum, kFloat32}, {kMax, kFloat32}, {kArgMax, kFloat32},   {kVariance, kFloat32},
    {kAny, kBool},    {kSum, kFloat64}, {kLastArgMin, kUint8}, {kAll, kBool},
    {kSum, kInt32},   {kMin, kInt32}};

void CheckKinds(const Shape& shape, uint32_t axes, Random& random) {
  for (const auto& [op, dtype] : kKinds) {
    Check({op, dtype, shape, {axes}},
          IsIndex(op) && random.Below(2) == 0 ? Data::kTies : Data::kPlain, random);
  }
}

TEST(Reduce, LengthsAroundEveryVectorAndBlockEdge) {
  Random random(4);
  std::vector<size_t> lengths;
  for (size_t length = 1; length <= (kSlowRunner ? 34 : 70); ++length) lengths.push_back(length);
  for (const size_t edge : {80, 128, 224, 236, 256, 272, 2048, 8192})
    lengths.insert(lengths.end(), {edge - 1, edge, edge + 1});
  for (const size_t length : lengths) {
    for (const size_t other : {1, 2, 8, 17}) {
      if (kSlowRunner && other > 2 && length > 300) continue;
      CheckKinds({other, length}, 0b10, random);
      CheckKinds({other, length}, 0b01, random);
      CheckKinds({length, other}, 0b10, random);
      CheckKinds({length, other}, 0b01, random);
    }
  }
  for (const size_t length : {32767, 32768, 32769, 49153})
    CheckKinds({2, 1, length}, 0b101, random);
}

TEST(Reduce, SmallWindowsAndShortRowsOfEverySize) {
  Random random(13);
  for (size_t run = 2; run <= 33; run += kSlowRunner ? 3 : 1) {
    for (const size_t outputs : {20, 24, 28, 52}) CheckKinds({outputs, run}, 0b10, random);
    for (const Data data : {Data::kPlain, Data::kSprinkled, Data::kSaturated})
      Check({kProd, kFloat32, {72, run}, {0b10}}, data, random);
    CheckKinds({2, 2 + run % 9, 2 + 60 / run, run}, 0b1010, random);
  }
  // Several blocks; and a last tile of one output, whose step reaches back into the tile before.
  CheckKinds({129, 9, 3}, 0b101, random);
  const Shape uneven = {2, 31 * 512 + 1, 8};
  ASSERT_EQ(uneven[1] % PlanSchedule(*FindKernel(kSum, kFloat32), uneven, {0b101}).tile_steps, 1U);
  CheckKinds(uneven, 0b101, random);
}

TEST(Reduce, RandomShapesUpToRankEight) {
  Random random(5);
  for (int trial = 0; trial < (kSlowRunner ? 40 : 400); ++trial) {
    Shape shape;
    for (size_t rank = 2 + random.Below(7); rank > 0; --rank) {
      const size_t extent = 1 + random.Below(random.Below(3) == 0 ? 200 : 6);
      if (Count(shape) * extent <= 20000) shape.push_back(extent);
    }
    CheckKinds(shape, static_cast<uint32_t>(random.Below(size_t{1} << shape.size())), random);
  }
}

TEST(Reduce, TheHighestRank) {
  Random random(6);
  Shape shape;
  for (size_t axis = 0; axis < kMaxRank; ++axis) shape.push_back(axis % 3 == 1 ? 2 : 1);
  CheckKinds(shape, 0xaaaaaaaa, random);
  CheckKinds(shape, 0x55555555, random);
}

// Large enough to be cut into chunks or tasks, and to be given to threads.
const Case kLargeCases[] = {{{2100001}, 1},
                            {{700001, 3}, 0b01},
                            {{2051, 1027}, 0b01},
                            {{2051, 1027}, 0b10},
                            {{700001, 3}, 0b10}};

TEST(Reduce, LargeInputsGiveTheSameBitsOnThreads) {
  Random random(7);
  ServedPool pool(3);
  for (const auto& [shape, axes] : kLargeCases) {
    for (const ReduceOp op : {kSum, kArgMax, kVariance}) {
      if (kSlowRunner && op != kSum) continue;
      const Reduction reduction = {op, kFloat32, shape, {axes}};
      const Values input = MakeInput(reduction, Data::kPlain, random);
      const Values alone = RunReduction(reduction, input);
      if (!kSlowRunner) {
        EXPECT_EQ(FindMismatch(reduction, input, alone), "");
      }
      EXPECT_TRUE(RunReduction(reduction, input, Flow::kFused, pool.get()) == alone);
    }
  }
}

TEST(Reduce, AFedInputGivesTheSameBits) {
  Random random(16);
  ServedPool pool(2);
  std::vector<Case> cases = {{{150, 4101}, 0b01},   {{11, 49151}, 0b10},  {{70, 150, 33}, 0b010},
                             {{3, 9001, 5}, 0b010}, {{9, 260, 2}, 0b010}, {{400001, 3}, 0b01},
                             {{387, 8191}, 0b01}};
  cases.insert(cases.end(), std::begin(kLoopCases), std::end(kLoopCases));
  size_t fed = 0;
  for (const auto& [shape, axes] : cases) {
    for (const ReduceOp op : {kMean, kMax, kEuclideanNorm}) {
      const Reduction reduction = {op, kFloat32, shape, {axes}};
      const ReduceKernel& kernel = *FindKernel(op, kFloat32);
      if (!CanFeed(kernel, reduction) || (kSlowRunner && op == kEuclideanNorm)) continue;
      const Values values = MakeInput(reduction, Data::kSprinkled, random);
      const Guarded<float> input(std::vector<float>(values.begin(), values.end()));
      const auto fill = [](const void* source, size_t first, size_t count, void* to) {
        std::copy_n(static_cast<const float*>(source) + first, count, static_cast<float*>(to));
      };
      const Values expected = RunReduction(reduction, values);
      const Guarded<float> output(expected.size());
      const Guarded<uint8_t> scratch(FeedScratchBytes(kernel, reduction, 1 + fed++ % 2));
      ReduceFed(kernel, reduction, {input.data(), fill}, output.data(),
                {scratch.data(), scratch.size()}, pool.get());
      Digest fed_bits;
      Digest plain_bits;
      fed_bits.Add(Values(output.data(), output.data() + output.size()));
      plain_bits.Add(expected);
      EXPECT_EQ(fed_bits.value(), plain_bits.value()) << NameOf(op) << " of " << values.size();
    }
  }
  EXPECT_GT(fed, 50U);
}

TEST(Reduce, ReadingAheadStaysWithinTheInput) {
  const Reduction reduction = {kSum, kFloat64, {9001, 7, 51}, {0b010}};
  ASSERT_TRUE(
      PlanSchedule(*FindAnyKernel(kSum, kFloat64), reduction.shape, reduction.axes).reads_ahead);
  const Values ones(Count(reduction.shape), 1);
  EXPECT_TRUE(RunReduction(reduction, ones) == Values(ones.size() / 7, 7));
}

TEST(Reduce, TheWidestTilesHoldTheirOutputsAndRescues) {
  Random random(11);
  const Shape shape = {387, 8191};
  ASSERT_GT(PlanSchedule(*FindKernel(kSum, kFloat32), shape, {0b01}).tile_steps, 4000u);
  Values input(Count(shape));
  for (double& x : input) x = static_cast<float>(random.Uniform(0.9, 1.1));
  for (size_t row = 0; row < shape[0]; ++row) input[row * shape[1] + 4000] = 0x1p126;
  for (const ReduceOp op : {kMean, kProd, kMax, kArgMin}) {
    const Reduction reduction = {op, kFloat32, shape, {0b01}};
    EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
    if (kSlowRunner) break;
  }
}

TEST(Reduce, ConstantAndLopsidedDataKeepTheErrorBound) {
  Random random(8);
  for (const auto& [shape, axes] : kLoopCases) {
    for (int trial = 0; trial < (kSlowRunner ? 2 : 20); ++trial) {
      const Values constant(Count(shape), static_cast<float>(random.Uniform(0.1, 2)));
      // Each small term is just too small to count, when added to the large one.
      Values lopsided(Count(shape), std::ldexp(0x1.fep-25, -(trial % 4)));
      lopsided[trial < 4 ? 0 : random.Below(lopsided.size())] = 1;
      for (const ReduceOp op : {kSum, kMean, kSumSquare}) {
        const Reduction reduction = {op, kFloat32, shape, {axes}};
        EXPECT_EQ(FindMismatch(reduction, constant, RunReduction(reduction, constant)), "");
        EXPECT_EQ(FindMismatch(reduction, lopsided, RunReduction(reduction, lopsided)), "");
      }
    }
  }
}

// The mean's rounding is then most of each deviation, and correcting for it cancels.
TEST(Reduce, VariancesOfNearlyEqualValues) {
  Random random(12);
  for (size_t length = 2; length <= 40; ++length) {
    const Shape shape = {64, length};
    Values input;
    for (size_t row = 0; row < shape[0]; ++row) {
      input.insert(input.end(), length, std::floor(random.Uniform(0x1p23, 0x1.fp23)));
      input[row * length + random.Below(length)] += static_cast<double>(row % 4);
    }
    for (const ReduceOp op : {kVariance, kStd}) {
      const Reduction reduction = {op, kFloat32, shape, {0b10}};
      EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
    }
  }
}

// To the loops, an underflow looks like a row of zeros.
TEST(Reduce, SquaresThatUnderflowAreToldFromZeros) {
  Random random(11);
  for (const auto& [shape, axes] : kLoopCases) {
    const size_t per_output = PlanSteps(shape, {axes}, false).in_size;
    Values input(Count(shape));
    for (double& x : input) {
      if (random.Below(per_output) == 0) x = random.Below(2) == 0 ? 0x1.8p-80 : 3;
    }
    for (const ReduceOp op : {kEuclideanNorm, kStd}) {
      const Reduction reduction = {op, kFloat32, shape, {axes}};
      EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
    }
  }
}

// Sums that overflow on the way to a finite result, and squares that underflow, lie among lines
// that are NaN, infinite or zero of their own accord, and ordinary ones.
TEST(Reduce, RescuesTouchOnlyTheLinesThatNeedThem) {
  Random random(13);
  for (const DType dtype : {kFloat32, kFloat64}) {
    const bool is_single = dtype == kFloat32;
    const double huge = is_single ? 0x1.8p127 : 0x1.8p1023;
    const double tiny = is_single ? 0x1.8p-140 : 0x1.8p-1060;
    for (const auto& [shape, axes] :
         {Case{{18, 9}, 0b10}, Case{{12, 300}, 0b10}, Case{{9, 2100}, 0b10}, Case{{70, 270}, 0b01},
          Case{{2100, 9}, 0b01}, Case{{5, 2}, 0b01}}) {
      const auto line_of = [&](size_t i) { return axes == 0b01 ? i % shape[1] : i / shape[1]; };
      for (const ReduceOp op : {kSum, kNanMean, kEuclideanNorm, kStd, kNanVariance, kLogSum}) {
        const Reduction reduction = {op, dtype, shape, {axes}};
        const Values plain = MakeInput(reduction, Data::kPlain, random);
        Values mixed = plain;
        Values all_tiny = plain;
        for (size_t i = 0; i < plain.size(); ++i) {
          const double sign = random.Below(2) == 0 ? 1 : -1;
          const double rare = random.Below(20) == 0 ? -double{INFINITY} : plain[i];
          const double kinds[] = {plain[i], sign * huge, NAN, rare, 0, sign * tiny, -tiny};
          mixed[i] = kinds[line_of(i) % std::size(kinds)];
          all_tiny[i] = tiny * static_cast<double>(1 + random.Below(3));
        }
        const Values before = RunReduction(reduction, plain);
        const Values after = RunReduction(reduction, mixed);
        EXPECT_EQ(FindMismatch(reduction, mixed, after), "");
        for (size_t line = 0; line < after.size(); line += 7) EXPECT_EQ(after[line], before[line]);
        EXPECT_EQ(FindMismatch(reduction, all_tiny, RunReduction(reduction, all_tiny)), "");
      }
    }
  }
}

// Only the block in which a total stops being finite is searched, and with chunks each has its own.
TEST(Reduce, AnOverflowIsFoundWhereverItIs) {
  Random random(14);
  for (const auto& [shape, axes] : {Case{{400, 300}, 0b01}, Case{{40, 30, 8, 5}, 0b0101},
                                    Case{{3, 70, 6, 40}, 0b1010}, Case{{550000, 2}, 0b01}}) {
    const Reduction reduction = {kMean, kFloat32, shape, {axes}};
    for (int trial = 0; trial < (kSlowRunner || Count(shape) > 1000000 ? 1 : 4); ++trial) {
      Values input(Count(shape), 1);
      input[0] = trial % 2 == 0 ? NAN : INFINITY;
      const size_t stretch = std::min<size_t>(input.size() / 8, 5000);
      std::fill_n(&input[1 + random.Below(input.size() - stretch)], stretch, -0x1p127);
      EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
    }
  }
}

// A row that begins with a NaN or an infinity is not searched if its result is the same.
TEST(Reduce, AGapOrMaskHidesNoOverflow) {
  for (const auto& [shape, axes] :
       {Case{{5, 260}, 0b10}, Case{{40, 300}, 0b10}, Case{{5, 2100}, 0b10}}) {
    for (const double first : {double{NAN}, double{INFINITY}, -double{INFINITY}}) {
      for (const DType dtype : {kFloat32, kFloat64}) {
        const double huge = dtype == kFloat32 ? 0x1p127 : 0x1p1023;
        for (const double later : {huge, -huge}) {
          Values input(Count(shape), 1);
          for (size_t row = 0; row < shape[0]; ++row) input[row * shape[1]] = first;
          double* row = &input[(shape[0] - 2) * shape[1]];
          std::fill_n(row + 64, 64, huge);
          std::fill_n(row + 160, 64, later);
          for (const ReduceOp op : {kMean, kNanMean, kEuclideanNorm}) {
            const Reduction reduction = {op, dtype, shape, {axes}};
            EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
          }
        }
      }
    }
  }
}

TEST(Reduce, ANanMadeOfOverflowsIsNotTakenForAGap) {
  for (const auto& [shape, axes] :
       {Case{{8, 256}, 0b10}, Case{{8, 4096}, 0b10}, Case{{256, 64}, 0b01}, Case{{101, 16}, 0b10},
        Case{{16, 70}, 0b01}}) {
    for (const double gap : {double{NAN}, -double{NAN}}) {
      const size_t step = axes == 0b01 ? shape[1] : 1;
      Values input(Count(shape), 1);
      input.back() = gap;
      const size_t half = std::min<size_t>(shape[axes == 0b01 ? 0 : 1] / 2, 128);
      for (size_t i = 0; i < 2 * half; ++i) input[i * step] = i < half ? 0x1p127 : -0x1p127;
      const Reduction reduction = {kSum, kFloat32, shape, {axes}};
      const Values sums = RunReduction(reduction, input);
      EXPECT_TRUE(std::isfinite(sums.front()));
      EXPECT_TRUE(std::isnan(sums.back()));
    }
  }
}

TEST(Reduce, IndicesAlongRowsFindTheFirstOfTiesAtEveryPosition) {
  for (const size_t run : {8, 21, 28, 32, 33, 70}) {
    for (const double other : {double{NAN}, -1.0}) {
      // Row i has zeros of both signs from position i on.
      Values input(run * run, other);
      Values expected(run);
      for (size_t row = 0; row < run; ++row) {
        for (size_t i = row; i < run; ++i) input[row * run + i] = i % 3 == 0 ? 0.0 : -0.0;
        expected[row] = static_cast<double>(row);
      }
      EXPECT_EQ(RunReduction({kArgMax, kFloat32, {run, run}, {0b10}}, input), expected);
    }
  }
}

TEST(Reduce, AVarianceWithNoDivisorIsInfiniteAtAnyScale) {
  const Reduction reduction = {kVariance, kFloat64, {3, 2}, {0b10}, /*parameter=*/2};
  EXPECT_EQ(RunReduction(reduction, {-0.1, 0, 1e308, -1e308, 1e-300, 0}), Values(3, INFINITY));
}

TEST(Reduce, LinesOfOnlyNanAndInfinity) {
  Random random(15);
  for (const auto& [shape, axes] : kLoopCases) {
    for (const double infinity : {-double{INFINITY}, double{INFINITY}}) {
      const size_t per_output = PlanSteps(shape, {axes}, false).in_size;
      Values input(Count(shape));
      for (double& x : input) x = random.Below(per_output) == 0 ? infinity : NAN;
      for (const ReduceOp op : {kArgMax, kArgMin, kLastArgMax, kNanMax, kNanMin}) {
        const Reduction reduction = {op, axes == 0b01 ? kFloat64 : kFloat32, shape, {axes}};
        EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
      }
    }
  }
}

TEST(Reduce, ProductsSurviveLanesThatLeaveTheRange) {
  // Whatever the period, some loop deals all the tiny factors to one lane.
  for (const size_t period : {2, 4, 8}) {
    for (const size_t repeats : {10, 11, 64}) {
      Values input;
      for (size_t i = 0; i < repeats * period; ++i) {
        input.push_back(i % period == 0 ? 1e-29F
                                        : static_cast<float>(std::pow(
                                              1e29, 1.0 / static_cast<double>(period - 1))));
      }
      const Reduction reduction = {kProd, kFloat32, {input.size()}, {1}};
      EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
    }
  }
}

TEST(Reduce, CoarseIndicesFindTheFirstOfTiesAmongNans) {
  Random random(10);
  for (const auto& [shape, axes] :
       {Case{{3, 9000}, 0b10}, Case{{4100, 513}, 0b01}, Case{{270001, 3}, 0b01}}) {
    const ReduceKernel& exact = *FindKernel(kArgMax, kFloat32);
    ASSERT_EQ(PlanSchedule(exact, shape, {axes}).kernel, exact.coarse);
    if (kSlowRunner && Count(shape) > 1000000) continue;
    for (const size_t rarity : {900, 2, 1000000}) {
      for (const double rare : {1.0, -1.0, -double{INFINITY}}) {
        Values input(Count(shape));
        for (double& x : input)
          x = random.Below(rarity) == 0 ? rare : random.Below(2) == 0 ? NAN : std::min(rare, 0.0);
        for (const ReduceOp op : {kArgMax, kArgMin}) {
          const Reduction reduction = {op, kFloat32, shape, {axes}};
          EXPECT_EQ(FindMismatch(reduction, input, RunReduction(reduction, input)), "");
        }
      }
      if (kSlowRunner) break;
    }
  }
}

TEST(Reduce, SameBits) {
  Random random(9);
  Digest digest;
  for (const auto& [shape, axes] : kLoopCases) {
    ForEachKernel(shape, axes, [&](const Reduction& reduction) {
      digest.Add(RunReduction(reduction, MakeInput(reduction, Data::kSprinkled, random)));
    });
  }
  for (const auto& [shape, axes] : kLargeCases) {
    const Reduction reduction = {kSum, kFloat32, shape, {axes}};
    digest.Add(RunReduction(reduction, MakeInput(reduction, Data::kPlain, random)));
  }
  EXPECT_NE(digest.value(), Digest().value());
  digest.Report("reduce");
}

}  // namespace
}  // namespace lanefold::testing
