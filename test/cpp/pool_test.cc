#include "src/kernels/pool/pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/kernels/pool/lrn.h"
#include "src/kernels/pool/winners.h"
#include "test/cpp/run_command.h"
#include "test/cpp/window_support.h"

namespace lanefold::testing {
namespace {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Integers = std::vector<int32_t>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class Array>
Over AsInput(const PoolShape& s, const Array& data) {
  return {data, InputShape(s.batch, s.window, s.channels)};
}
template <class Array>
Over AsOutput(const PoolShape& s, const Array& data) {
  return {data, OutputShape(s.batch, s.window, s.channels)};
}
Shape TapsOf(const PoolShape& s) {
  return {s.window.depth.taps, s.window.height.taps, s.window.width.taps};
}
Over AsFilter(const PoolShape& s, const float* data) {
  Shape shape = TapsOf(s);
  shape.push_back(s.channels);
  return {data, shape};
}

size_t InputSize(const PoolShape& shape) {
  return shape.batch * shape.window.input_pixels() * shape.channels;
}
size_t OutputSize(const PoolShape& shape) {
  return shape.batch * shape.window.output_pixels() * shape.channels;
}

template <class Visit>
void ForEachShape(Visit visit) {
  Random random(1);
  for (int i = 0; i < (kSlowRunner ? 40 : 150) && !::testing::Test::HasFailure(); ++i) {
    PoolShape shape = {1 + random.Below(2), 1 + random.Below(31), {}};
    if (i % 7 == 0) shape = {1 + random.Below(9), 1, {}};
    if (i % 4 == 0) shape.window.depth = RandomAxis(random, 4, 3);
    shape.window.height = RandomAxis(random, 6, 4);
    shape.window.width = RandomAxis(random, 9, 4);
    if (i == 1) shape = {1, 29, {{}, SameAxis(12, 11, 4), SameAxis(14, 12, 3)}};
    if (i == 2) shape = {1, 5, {{}, SameAxis(2, 2), SameAxis(400, 300, 90)}};
    // Sequences, narrow pictures and batches of tiny ones, in several blocks.
    if (i == 3) shape = {2, 1, {{}, SameAxis(9000, 5), {}}};
    if (i == 5) shape = {1, 3, {{}, SameAxis(1500, 3, 2), SameAxis(3, 2)}};
    if (i == 6) shape = {700, 2, {{}, SameAxis(3, 3), SameAxis(2, 2)}};
    if (i == 7) shape = {9, 48, {{}, SameAxis(4, 3), SameAxis(3, 3, 2)}};
    SCOPED_TRACE(Describe(shape.window) + std::to_string(shape.channels));
    visit(shape, random);
  }
}

// Calls `visit(output, weight, input)` with the offsets of elements.
template <class Visit>
void ForEachTerm(const PoolShape& shape, Visit visit) {
  const size_t channels = shape.channels;
  ForEachTapInside(shape.batch, shape.window, [&](size_t output, size_t tap, size_t input) {
    for (size_t i = 0; i < channels; ++i) {
      visit(output * channels + i, tap * channels + i, input * channels + i);
    }
  });
}

template <class T>
std::vector<T> Pooled(PoolOp op, const PoolShape& shape, const std::vector<T>& input,
                      ThreadPool* pool = nullptr) {
  const Guarded<T> output(OutputSize(shape));
  RunCommand(PoolCommand{op, AsInput(shape, Guarded(input)), TapsOf(shape), FieldsOf(shape.window),
                         AsOutput(shape, output)},
             pool);
  return output.ToVector();
}

void ExpectNear(const Floats& actual, const Doubles& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    ASSERT_NEAR(actual[i], expected[i], tolerance) << "at " << i;
  }
}

// Many ties, and a few of everything that is not finite.
Floats AwkwardFloats(Random& random, size_t count) {
  Floats values = SmallIntegers(random, count);
  for (const float special : {NAN, -NAN, kInfinity, -kInfinity, -kInfinity}) {
    values[random.Below(count)] = special;
  }
  return values;
}

Integers AnyIntegers(Random& random, size_t count) {
  Integers values(count);
  for (int32_t& value : values) value = static_cast<int32_t>(random.Bits());
  return values;
}

template <class T>
Doubles Means(const PoolShape& shape, const std::vector<T>& input, Doubles& counts) {
  Doubles sums(OutputSize(shape));
  counts = sums;
  ForEachTerm(shape, [&](size_t output, size_t, size_t at) {
    sums[output] += input[at];
    ++counts[output];
  });
  for (size_t i = 0; i < sums.size(); ++i) sums[i] /= std::max(1.0, counts[i]);
  return sums;
}

struct Winners {
  Doubles values;
  Integers inputs;
  Integers weights;
};

template <class T>
Winners FindWinners(const PoolShape& shape, const std::vector<T>& input, const T* filter, Tie tie) {
  const size_t size = OutputSize(shape);
  Winners winners = {Doubles(size, -kInfinity), Integers(size, -1), Integers(size, -1)};
  ForEachTerm(shape, [&](size_t output, size_t weight, size_t at) {
    const double x = filter != nullptr ? input[at] + filter[weight] : input[at];
    double& best = winners.values[output];
    if (std::isnan(best)) return;
    if (winners.inputs[output] < 0 || std::isnan(x) || x > best ||
        (x == best && tie == Tie::kLast)) {
      best = x;
      winners.inputs[output] = static_cast<int32_t>(at);
      winners.weights[output] = static_cast<int32_t>(weight);
    }
  });
  return winners;
}

Integers Truncated(const Doubles& values) {
  Integers integers;
  for (const double x : values) integers.push_back(std::isfinite(x) ? static_cast<int32_t>(x) : 0);
  return integers;
}

Doubles Scattered(const Floats& dy, const Integers& places, size_t size) {
  Doubles totals(size);
  for (size_t i = 0; i < dy.size(); ++i) {
    if (places[i] >= 0) totals[places[i]] += dy[i];
  }
  return totals;
}

TEST(Pool, TakesMaximaAndSpreadsNaN) {
  ForEachShape([](const PoolShape& shape, Random& random) {
    const Floats floats = AwkwardFloats(random, InputSize(shape));
    Floats magnitudes = floats;
    for (float& value : magnitudes) value = std::abs(value);
    Floats one_signed = magnitudes;
    one_signed[random.Below(floats.size())] = random.Below(2) == 0 ? -NAN : -9;
    for (const Floats& input : {floats, magnitudes, one_signed}) {
      ExpectNear(Pooled(PoolOp::kMax, shape, input),
                 FindWinners<float>(shape, input, nullptr, Tie::kFirst).values, 0);
    }
    const Integers integers = AnyIntegers(random, InputSize(shape));
    EXPECT_EQ(Pooled(PoolOp::kMax, shape, integers),
              Truncated(FindWinners<int32_t>(shape, integers, nullptr, Tie::kFirst).values));
  });
}

TEST(Pool, SpreadsNaNFromEveryTapOfASmallWindow) {
  Random random(8);
  for (size_t taps = 1; taps <= 11; ++taps) {
    const PoolShape shape = {1, 32, {{}, {}, SameAxis(3 * taps, taps, taps)}};
    for (size_t tap = 0; tap < taps; ++tap) {
      Floats input = random.Floats(InputSize(shape), -2, -1);
      input[(taps + tap) * 32 + 5] = tap % 2 == 0 ? NAN : -NAN;
      input[(taps + tap) * 32 + 22] = kInfinity;
      ExpectNear(Pooled(PoolOp::kMax, shape, input),
                 FindWinners<float>(shape, input, nullptr, Tie::kFirst).values, 0);
    }
  }
}

TEST(Pool, TakesMeansOfWhatIsNotPadding) {
  ForEachShape([](const PoolShape& shape, Random& random) {
    const size_t size = InputSize(shape);
    Doubles counts;
    for (const Floats& floats : {random.Floats(size, -1, 1), AwkwardFloats(random, size)}) {
      ExpectNear(Pooled(PoolOp::kMean, shape, floats), Means(shape, floats, counts), 3e-7);
    }
    const Integers integers = AnyIntegers(random, size);
    EXPECT_EQ(Pooled(PoolOp::kMean, shape, integers), Truncated(Means(shape, integers, counts)));

    const Floats dy = random.Floats(OutputSize(shape), -1, 1);
    Doubles expected(size);
    ForEachTerm(shape, [&](size_t y, size_t, size_t x) { expected[x] += dy[y] / counts[y]; });
    const Guarded<float> dx(size);
    RunCommand(MeanPoolGradientCommand{AsOutput(shape, Guarded(dy)), TapsOf(shape),
                                       FieldsOf(shape.window), AsInput(shape, dx)});
    ExpectNear(dx.ToVector(), expected, 2e-6);
  });
}

TEST(Pool, TakesOddChannelsOfALargeInput) {
  Random random(7);
  for (const size_t channels : {21, 31, 32, 33, 47, 61, 65}) {
    const PoolShape shape = {1, channels, {{}, SameAxis(5, 3, 2), SameAxis(2600, 3, 2)}};
    const size_t size = InputSize(shape);
    for (const Floats& input : {random.Floats(size, 0, 1), AwkwardFloats(random, size)}) {
      ExpectNear(Pooled(PoolOp::kMax, shape, input),
                 FindWinners<float>(shape, input, nullptr, Tie::kFirst).values, 0);
      Doubles counts;
      ExpectNear(Pooled(PoolOp::kMean, shape, input), Means(shape, input, counts), 3e-7);
    }
  }
}

TEST(Pool, KeepsAMeanAccurateAndInRange) {
  for (const auto& [height, width] :
       {std::pair<size_t, size_t>{2, 2}, {300, 30}, {1, 9000}, {40000, 1}}) {
    const PoolShape shape = {
        2, 1, {{}, {.extent = height, .taps = height}, {.extent = width, .taps = width}}};
    for (const float value : {0.1f, 3e38f}) {
      for (const float mean : Pooled(PoolOp::kMean, shape, Floats(2 * height * width, value))) {
        EXPECT_NEAR(mean / value, 1, 5e-7);
      }
    }
  }
}

TEST(Pool, NamesTheWinners) {
  ForEachShape([](const PoolShape& shape, Random& random) {
    const Floats input = AwkwardFloats(random, InputSize(shape));
    const Guarded weights(SmallIntegers(random, shape.window.taps() * shape.channels));
    const float* const filter = random.Below(2) == 0 ? weights.data() : nullptr;
    const Guarded<float> output(OutputSize(shape));
    const Guarded<int32_t> indices(output.size());
    const Winners first = FindWinners(shape, input, filter, Tie::kFirst);
    RunCommand(WinnersCommand{AsInput(shape, Guarded(input)), AsFilter(shape, filter),
                              TapsOf(shape), FieldsOf(shape.window), AsOutput(shape, output),
                              Over(indices), IndexOrigin::kBatch});
    ExpectNear(output.ToVector(), first.values, 0);
    EXPECT_EQ(indices.ToVector(), first.inputs);

    const Integers integers = AnyIntegers(random, input.size());
    const Guarded<int32_t> maxima(output.size());
    Winners expected = FindWinners<int32_t>(shape, integers, nullptr, Tie::kFirst);
    for (int32_t& index : expected.inputs) {
      if (index >= 0) index %= static_cast<int32_t>(input.size() / shape.batch);
    }
    RunCommand(WinnersCommand{AsInput(shape, Guarded(integers)),
                              {},
                              TapsOf(shape),
                              FieldsOf(shape.window),
                              AsOutput(shape, maxima),
                              Over(indices),
                              IndexOrigin::kPicture});
    EXPECT_EQ(maxima.ToVector(), Truncated(expected.values));
    EXPECT_EQ(indices.ToVector(), expected.inputs);

    const Floats dy = SmallIntegers(random, output.size());
    const Guarded<float> dx(input.size());
    for (const Tie tie : {Tie::kFirst, Tie::kLast}) {
      RunCommand(WinnersInputGradientCommand{AsInput(shape, Guarded(input)),
                                             AsFilter(shape, filter), AsOutput(shape, Guarded(dy)),
                                             TapsOf(shape), FieldsOf(shape.window), tie, Over(dx)});
      ExpectNear(dx.ToVector(),
                 Scattered(dy, FindWinners(shape, input, filter, tie).inputs, dx.size()), 0);
    }
    if (filter == nullptr) return;
    const Guarded<float> gradient(weights.size());
    RunCommand(WinnersFilterGradientCommand{AsInput(shape, Guarded(input)), AsFilter(shape, filter),
                                            AsOutput(shape, Guarded(dy)), TapsOf(shape),
                                            FieldsOf(shape.window), Over(gradient)});
    ExpectNear(gradient.ToVector(), Scattered(dy, first.weights, weights.size()), 0);
  });
}

Doubles Normalized(const LrnParameters& lrn, size_t channels, const Doubles& input) {
  Doubles output(input.size());
  for (size_t i = 0; i < input.size(); ++i) {
    double squares = 0;
    for (size_t j = i - i % channels; j < i - i % channels + channels; ++j) {
      if (std::max(i, j) - std::min(i, j) <= lrn.radius) squares += input[j] * input[j];
    }
    output[i] = input[i] * std::pow(lrn.bias + lrn.alpha * squares, -lrn.beta);
  }
  return output;
}

TEST(Lrn, FollowsTheDefinitionAndItsFiniteDifferences) {
  Random random(2);
  for (size_t i = 0; i < 48; ++i) {
    const LrnParameters lrn = {i % 8 == 7 ? 1000 : random.Below(6), random.Uniform(1, 2),
                               random.Uniform(0, 1), 0.25f * static_cast<float>(1 + i % 5)};
    const size_t channels = 1 + random.Below(13);
    const size_t size = channels * (1 + random.Below(3));
    const Guarded input(random.Floats(size, -1, 1));
    const Guarded dy(random.Floats(size, -1, 1));
    const Guarded<float> output(size);
    const Guarded<float> dx(size);
    const Over pixels(input, {size / channels, channels});
    RunCommand(LrnCommand{pixels, lrn, Over(output)});
    RunCommand(LrnGradientCommand{pixels, Over(dy), lrn, Over(dx)});

    const Doubles x(input.data(), input.data() + size);
    const Doubles y = Normalized(lrn, channels, x);
    ExpectNear(output.ToVector(), y, 3e-7);
    Doubles slopes(size);
    for (size_t at = 0; at < size; ++at) {
      Doubles moved = x;
      moved[at] += 1e-8;
      moved = Normalized(lrn, channels, moved);
      for (size_t j = 0; j < size; ++j) slopes[at] += dy[j] * (moved[j] - y[j]) / 1e-8;
    }
    ExpectNear(dx.ToVector(), slopes, 1e-6);
  }
}

// Within `tolerance` of `magnitude`, where an infinity counts as the largest float.
bool IsClose(float actual, double exact, double magnitude, double tolerance) {
  const auto limited = [](double x) { return std::clamp(x, -0x1p128, 0x1p128); };
  return std::abs(limited(actual) - limited(exact)) <= tolerance * magnitude + 0x1p-149;
}

TEST(Lrn, AndItsGradientHoldOverTheWholeRange) {
  Random random(4);
  const auto floats = [&](size_t count, int exponent) {
    Floats values = random.Floats(count, -1, 1);
    for (float& value : values)
      value = std::ldexp(value, exponent - static_cast<int>(random.Below(4)));
    return values;
  };
  for (int round = 0; round < 1200; ++round) {
    const float betas[] = {0.5f, 0.75f, 0.6f, 1, 2, 0, -0.25f};
    const LrnParameters lrn = {1 + random.Below(3), round % 2 == 0 ? 0.0 : 1.0,
                               round % 3 == 0 ? 1e-4 : 1, betas[round % 7]};
    const size_t channels = 2 + random.Below(8);
    const Floats x = floats(channels, static_cast<int>(random.Below(263)) - 135);
    const Floats dy =
        floats(channels, round % 5 == 0 ? static_cast<int>(random.Below(240)) - 120 : 0);
    const Guarded<float> y(channels);
    const Guarded<float> dx(channels);
    RunCommand(LrnCommand{Over(x), lrn, Over(y)});
    RunCommand(LrnGradientCommand{Over(x), Over(dy), lrn, Over(dx)});

    const auto are_near = [&](size_t i, size_t j) {
      return std::max(i, j) - std::min(i, j) <= lrn.radius;
    };
    Doubles norms(channels, lrn.bias);
    for (size_t i = 0; i < channels; ++i) {
      for (size_t j = 0; j < channels; ++j)
        norms[i] += are_near(i, j) ? lrn.alpha * x[j] * x[j] : 0;
    }
    for (size_t i = 0; i < channels; ++i) {
      const double scale = std::pow(norms[i], -lrn.beta);
      ASSERT_TRUE(IsClose(y[i], x[i] * scale, std::abs(x[i] * scale), 4e-6))
          << round << ": " << y[i];
      double slope = dy[i] * scale;
      double magnitude = std::abs(slope);
      for (size_t j = 0; j < channels; ++j) {
        if (!are_near(i, j)) continue;
        const double term =
            2 * lrn.alpha * lrn.beta * x[i] * x[j] * dy[j] * std::pow(norms[j], -lrn.beta - 1.0);
        slope -= term;
        magnitude += std::abs(term);
      }
      ASSERT_TRUE(IsClose(dx[i], slope, magnitude, 4e-6))
          << round << ": " << dx[i] << ", not " << slope;
    }
  }
}

TEST(Pool, GivesTheSameBitsEverywhere) {
  ServedPool served(2);
  Random random(3);
  const PoolShape shape = {4, 27, {{}, SameAxis(50, 3), SameAxis(50, 4)}};
  const Floats input = random.Floats(InputSize(shape), -1, 1);
  const Floats dy = random.Floats(OutputSize(shape), -1, 1);
  const auto digest_on = [&](ThreadPool* pool) {
    Digest digest;
    digest.Add(Pooled(PoolOp::kMax, shape, input, pool));
    digest.Add(Pooled(PoolOp::kMean, shape, input, pool));
    Floats result(input.size());
    RunCommand(MeanPoolGradientCommand{AsOutput(shape, dy), TapsOf(shape), FieldsOf(shape.window),
                                       AsInput(shape, result)},
               pool);
    digest.Add(result);
    RunCommand(WinnersInputGradientCommand{AsInput(shape, input),
                                           {},
                                           AsOutput(shape, dy),
                                           TapsOf(shape),
                                           FieldsOf(shape.window),
                                           Tie::kFirst,
                                           Over(result)},
               pool);
    digest.Add(result);
    RunCommand(LrnCommand{AsInput(shape, input), {2, 1, 0.5, 0.6f}, Over(result)}, pool);
    digest.Add(result);
    return digest;
  };
  const Digest digest = digest_on(nullptr);
  EXPECT_EQ(digest_on(served.get()).value(), digest.value());
  digest.Report("pool");
}

}  // namespace
}  // namespace lanefold::testing
