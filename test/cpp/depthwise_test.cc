#include "src/kernels/depthwise/depthwise.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "test/cpp/run_command.h"
#include "test/cpp/window_support.h"

namespace lanefold::testing {
namespace {

using Floats = std::vector<float>;

Window WindowOf(const DepthwiseShape& shape) { return {{}, shape.height, shape.width}; }

size_t InputSize(const DepthwiseShape& shape) {
  return shape.batch * WindowOf(shape).input_pixels() * shape.channels;
}
size_t FilterSize(const DepthwiseShape& shape) { return shape.taps() * shape.output_channels(); }
size_t OutputSize(const DepthwiseShape& shape) {
  return shape.batch * WindowOf(shape).output_pixels() * shape.output_channels();
}

// The operands, or what comes of them: dx, the filter's gradient and the output.
struct Tensors {
  Floats input;
  Floats filter;
  Floats output;
};

template <class Make>
Tensors Operands(const DepthwiseShape& shape, Make make) {
  return {make(InputSize(shape)), make(FilterSize(shape)), make(OutputSize(shape))};
}

Over AsInput(const DepthwiseShape& s, const float* data) {
  return {data, {s.batch, s.height.extent, s.width.extent, s.channels}};
}
Over AsFilter(const DepthwiseShape& s, const float* data) {
  return {data, {s.height.taps, s.width.taps, s.channels, s.multiplier}};
}
Over AsOutput(const DepthwiseShape& s, const float* data) {
  return {data, {s.batch, s.height.outputs, s.width.outputs, s.output_channels()}};
}

Floats Convolve(const DepthwiseShape& shape, const Floats& input, const Floats& filter,
                const Epilogue& epilogue = {}, ThreadPool* pool = nullptr) {
  const Guarded<float> output(OutputSize(shape));
  const auto each = [&](const float* data) { return Over(data, {shape.output_channels()}); };
  RunCommand(DepthwiseCommand{AsInput(shape, Guarded(input).data()),
                              AsFilter(shape, Guarded(filter).data()),
                              FieldsOf(WindowOf(shape)),
                              {each(epilogue.bias), each(epilogue.mean), each(epilogue.factor),
                               each(epilogue.offset), AsOutput(shape, epilogue.residual),
                               epilogue.activation, epilogue.slope, each(epilogue.slopes)},
                              AsOutput(shape, output.data())},
             pool);
  return output.ToVector();
}

Tensors Compute(const DepthwiseShape& shape, const Tensors& operands, ThreadPool* pool = nullptr) {
  const Guarded dy(operands.output);
  const Guarded<float> dx(InputSize(shape));
  const Guarded<float> gradient(FilterSize(shape));
  const WindowFields window = FieldsOf(WindowOf(shape));
  RunCommand(DepthwiseInputGradientCommand{AsOutput(shape, dy.data()),
                                           AsFilter(shape, Guarded(operands.filter).data()), window,
                                           AsInput(shape, dx.data())},
             pool);
  RunCommand(DepthwiseFilterGradientCommand{AsInput(shape, Guarded(operands.input).data()),
                                            AsOutput(shape, dy.data()), window,
                                            AsFilter(shape, gradient.data())},
             pool);
  return {dx.ToVector(), gradient.ToVector(),
          Convolve(shape, operands.input, operands.filter, {}, pool)};
}

Tensors Reference(const DepthwiseShape& shape, const Tensors& operands) {
  std::vector<double> dx(InputSize(shape));
  std::vector<double> gradient(FilterSize(shape));
  std::vector<double> output(OutputSize(shape));
  const size_t channels = shape.output_channels();
  ForEachTapInside(shape.batch, WindowOf(shape), [&](size_t pixel, size_t tap, size_t input) {
    for (size_t channel = 0; channel < channels; ++channel) {
      const size_t x = input * shape.channels + channel / shape.multiplier;
      const size_t w = tap * channels + channel;
      const size_t y = pixel * channels + channel;
      output[y] += double{operands.input[x]} * operands.filter[w];
      dx[x] += double{operands.output[y]} * operands.filter[w];
      gradient[w] += double{operands.input[x]} * operands.output[y];
    }
  });
  return {
      {dx.begin(), dx.end()}, {gradient.begin(), gradient.end()}, {output.begin(), output.end()}};
}

void ExpectEqual(const Tensors& actual, const Tensors& expected) {
  EXPECT_EQ(actual.output, expected.output);
  EXPECT_EQ(actual.input, expected.input);
  EXPECT_EQ(actual.filter, expected.filter);
}

void CheckExactly(const DepthwiseShape& shape) {
  SCOPED_TRACE(Describe(WindowOf(shape)) + std::to_string(shape.channels) + " x " +
               std::to_string(shape.multiplier));
  Random random(OutputSize(shape));
  const Tensors operands = Operands(shape, [&](size_t n) { return SmallIntegers(random, n); });
  ExpectEqual(Compute(shape, operands), Reference(shape, operands));
}

DepthwiseShape RandomShape(Random& random) {
  // One in four is a batch of sequences, narrow strips or tiny pictures.
  if (random.Below(4) == 0) {
    return {1 + random.Below(20), 1 + random.Below(13), 1 + random.Below(2) * random.Below(6),
            RandomAxis(random, 20, 9),
            random.Below(3) == 0 ? WindowAxis{} : RandomAxis(random, 3, 3)};
  }
  return {1 + random.Below(2), 1 + random.Below(36), random.Below(4) > 0 ? 1 : 2 + random.Below(4),
          RandomAxis(random, 9, 5), RandomAxis(random, 14, 7)};
}

uint64_t DigestOf(const Floats& values) {
  Digest digest;
  digest.Add(values);
  return digest.value();
}

TEST(Depthwise, FollowsTheDefinitionOverSeededGeometry) {
  Random random(1);
  for (int i = 0; i < (kSlowRunner ? 100 : 400) && !HasFailure(); ++i) {
    CheckExactly(RandomShape(random));
  }
}

TEST(Depthwise, TakesEveryRemainderOfTheTunedFilters) {
  for (const size_t taps : {3, 5}) {
    for (const size_t stride : {1, 2}) {
      for (size_t outputs = 1; outputs <= 8; ++outputs) {
        CheckExactly({1, 15 + outputs, 1, SameAxis(4, taps, stride),
                      SameAxis(outputs * stride, taps, stride)});
      }
    }
  }
}

TEST(Depthwise, TakesLargePicturesInLines) {
  for (const size_t channels : {9, 66}) {
    for (size_t width = 120; width < 128; width += channels == 9 ? 3 : 1) {
      CheckExactly({1, channels, 1, SameAxis(channels == 9 ? 46 : 7, 3), SameAxis(width, 3)});
    }
  }
  CheckExactly({1, 8, 1, SameAxis(3, 1), SameAxis(2100, 3)});
  CheckExactly({1, 1030, 1, SameAxis(3, 3, 2), SameAxis(13, 3, 2)});
  CheckExactly({2, 32, 1, SameAxis(12, 3, 1, 2), SameAxis(70, 3, 1, 2)});
}

TEST(Depthwise, TakesOtherFiltersInCells) {
  for (const size_t channels : {9, 21, 32, 35, 47, 130}) {
    for (const auto& [taps, stride] : {std::pair<size_t, size_t>{2, 1}, {2, 2}, {3, 3}, {1, 2}}) {
      CheckExactly({2, channels, 1, SameAxis(5, 3, 2), SameAxis(19, taps, stride)});
    }
  }
  CheckExactly({1, 512, 1, SameAxis(5, 3, 2), SameAxis(13, 3, 2)});
}

TEST(Depthwise, TakesEveryWidthOfCell) {
  for (const size_t multiplier : {1, 2, 3, 4, 5, 8, 17, 24, 1025}) {
    for (const size_t channels : {1, 2, 3, 4, 7, 25}) {
      if (multiplier * channels > 2100) continue;
      CheckExactly({5, channels, multiplier, SameAxis(3, 3), SameAxis(3, 2)});
      CheckExactly({1, channels, multiplier, SameAxis(5, 2, 2), SameAxis(23, 4, 5)});
    }
  }
  CheckExactly({1, 130, 8, SameAxis(3, 3), SameAxis(6, 3)});
  CheckExactly({1, 256, 1, SameAxis(4, 3, 2), SameAxis(19, 3, 2)});
}

TEST(Depthwise, ReadsALargeInputAhead) {
  CheckExactly({1750, 34, 1, SameAxis(3, 3), SameAxis(3, 3)});
  CheckExactly({1, 256, 1, SameAxis(47, 2, 2), SameAxis(45, 2, 2)});
}

TEST(Depthwise, TakesRowsOfAnyLengthInGroups) {
  for (size_t outputs = 5; outputs < 26; outputs += kSlowRunner ? 3 : 1) {
    for (const size_t stride : {1, 2}) {
      for (const size_t taps : {3, 5}) {
        for (const size_t channels : {9, 33}) {
          CheckExactly({1, channels, 1, SameAxis(4, taps, stride),
                        SameAxis(outputs * stride, taps, stride)});
        }
      }
    }
  }
}

TEST(Depthwise, CutsLargePicturesAndFilters) {
  CheckExactly({1, 5, 1, SameAxis(31, 3), SameAxis(131, 3)});
  CheckExactly({3, 2, 2, SameAxis(45, 5, 2), SameAxis(70, 5, 2)});
  CheckExactly({1, 3, 1, SameAxis(40, 3, 1, 2), SameAxis(120, 3, 1, 2)});
  CheckExactly({1, 600, 1, SameAxis(7, 3), SameAxis(7, 3)});
  CheckExactly({1, 2, 1, SameAxis(700, 3), SameAxis(1, 1)});
  CheckExactly({1, 2, 1, SameAxis(1, 1), SameAxis(500, 300)});
  CheckExactly({1, 2, 1, SameAxis(310, 300, 3), SameAxis(2, 2)});
  CheckExactly({1, 3, 2, SameAxis(19, 18), SameAxis(21, 35, 2)});
  CheckExactly({1, 3, 1, SameAxis(5, 2, 3), SameAxis(2100, 2, 1000)});
  CheckExactly({1, 3, 1, SameAxis(5, 3, 1, 100000), SameAxis(6, 3, 100000000)});
}

TEST(Depthwise, TakesFewLargeWindows) {
  for (const size_t multiplier : {1, 3}) {
    CheckExactly({4, 5, multiplier, {21, 20, 1, 1, 0, 2}, {30, 30}});
    CheckExactly({1, 70, multiplier, {7, 7}, {7, 7}});
    CheckExactly({1, 2, multiplier, {26, 18, 1, 1, 0, 9}, {48, 40, 1, 1, 0, 9}});
    CheckExactly({5, 1, multiplier, SameAxis(3, 2, 2), SameAxis(900, 300, 400)});
  }
}

TEST(Depthwise, ScalesWithAFilterOfOneTap) {
  for (const size_t channels : {1, 3, 4, 17, 129, 256, 257}) {
    for (const size_t width : {size_t{1}, size_t{5}, 16400 / channels}) {
      CheckExactly({2, channels, 1, SameAxis(1, 1), SameAxis(width, 1)});
    }
  }
  CheckExactly({0, 3, 1, SameAxis(4, 1), SameAxis(4, 1)});
}

TEST(Depthwise, GivesZerosWhereThereIsNothingToAdd) {
  CheckExactly({0, 3, 1, SameAxis(4, 3), SameAxis(4, 3)});
  CheckExactly({1, 3, 1, {.extent = 0, .taps = 2, .padding = 2, .outputs = 3}, SameAxis(4, 3)});
  CheckExactly({1, 3, 1, SameAxis(4, 3), {.extent = 2, .taps = 3, .outputs = 0}});
}

TEST(Depthwise, PadsWithTheBitsOfAPaddedInput) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kSpecial[] = {0.0f, -0.0f, kInfinity, -kInfinity, NAN};
  Random random(2);
  for (int i = 0; i < 60; ++i) {
    DepthwiseShape shape = RandomShape(random);
    if (i == 0) shape = {1, 5, 1, SameAxis(9, 20), SameAxis(9, 20)};
    if (i == 1 || i == 3) shape = {1, 7, 1, SameAxis(9, 1), SameAxis(9, 1)};
    Tensors operands = Operands(shape, [&](size_t n) { return random.Floats(n, -1, 1); });
    for (int special = 0; special < 5; ++special) {
      operands.filter[random.Below(operands.filter.size())] = kSpecial[special];
    }
    if (i % 4 == 3) operands.input.assign(operands.input.size(), -0.0f);

    DepthwiseShape whole = shape;
    for (WindowAxis* axis : {&whole.height, &whole.width}) {
      axis->extent += axis->padding + 2 * axis->stride + axis->span();
      axis->padding = 0;
    }
    Floats padded(InputSize(whole));
    const size_t row_size = shape.width.extent * shape.channels;
    for (size_t row = 0; row < shape.batch * shape.height.extent; ++row) {
      const size_t to = row / shape.height.extent * whole.height.extent +
                        row % shape.height.extent + shape.height.padding;
      std::copy_n(&operands.input[row * row_size], row_size,
                  &padded[(to * whole.width.extent + shape.width.padding) * shape.channels]);
    }
    ASSERT_EQ(DigestOf(Convolve(shape, operands.input, operands.filter)),
              DigestOf(Convolve(whole, padded, operands.filter)))
        << Describe(WindowOf(shape));
  }
}

TEST(Depthwise, AppliesTheEpilogueToEveryOutputOnce) {
  Random random(3);
  for (int i = 0; i < 56; ++i) {
    DepthwiseShape shape = RandomShape(random);
    if (i < 7) shape = {1, 19, 1, SameAxis(3, 17), SameAxis(3, 17)};
    if (i >= 49) shape = {1, 19, 1, SameAxis(30, 1), SameAxis(31, 1)};
    const size_t channels = shape.output_channels();
    const Tensors operands = Operands(shape, [&](size_t n) { return random.Floats(n, -3, 3); });
    const Guarded bias(random.Floats(channels, -1, 1));
    const Guarded slopes(random.Floats(channels, 0, 1));
    const Epilogue epilogue = {
        .bias = i % 3 > 0 ? bias.data() : nullptr,
        .residual = i % 4 == 0 ? operands.output.data() : nullptr,
        .activation = static_cast<Activation>(i % 7),
        .slope = 0.25f,
        .slopes = slopes.data(),
    };
    Floats expected = Convolve(shape, operands.input, operands.filter);
    ApplyEpilogue(epilogue, expected.data(), 0, expected.size() / channels, channels,
                  {0, channels});
    ASSERT_EQ(Convolve(shape, operands.input, operands.filter, epilogue), expected) << i;
  }
}

TEST(Depthwise, StaysAccurateOverManyTerms) {
  const auto tenths = [](size_t n) { return Floats(n, 0.1f); };
  const double product = double{0.1f} * 0.1f;
  const double bound = 64 * 0x1p-24;

  const DepthwiseShape large = {1, 1, 1, {.extent = 64, .taps = 64}, {.extent = 64, .taps = 64}};
  EXPECT_NEAR(Convolve(large, tenths(4096), tenths(4096))[0] / (4096 * product), 1, bound);

  const DepthwiseShape batch = {1000, 1, 1, SameAxis(16, 1), SameAxis(16, 1)};
  EXPECT_NEAR(Compute(batch, Operands(batch, tenths)).filter[0] / (256000 * product), 1, bound);
}

TEST(Depthwise, GivesTheSameBitsEverywhere) {
  ServedPool pool(2);
  Random random(4);
  Digest digest;
  for (int i = 0; i < 20; ++i) {
    DepthwiseShape shape = RandomShape(random);
    if (i < 2) shape = {2, 70, 1, SameAxis(24, 5 - 2 * i), SameAxis(48, 5 - 2 * i)};
    const Tensors operands = Operands(shape, [&](size_t n) { return random.Floats(n, -1, 1); });
    const Tensors results = Compute(shape, operands);
    ExpectEqual(Compute(shape, operands, pool.get()), results);
    for (const Floats* result : {&results.input, &results.filter, &results.output}) {
      digest.Add(*result);
    }
  }
  digest.Report("depthwise");
}

}  // namespace
}  // namespace lanefold::testing
