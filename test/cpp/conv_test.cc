#include "src/kernels/conv/conv.h"

#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "src/kernels/matmul/packing.h"
#include "src/kernels/winograd/filter.h"
#include "test/cpp/run_command.h"
#include "test/cpp/support.h"
#include "test/cpp/window_support.h"

namespace lanefold::testing {
namespace {

using Floats = std::vector<float>;

// The three tensors of a convolution. As results, each is computed from the other two.
struct Tensors {
  Floats input, filter, output;
};

size_t InputSize(const ConvShape& s) { return s.batch * s.window.input_pixels() * s.in_channels; }
size_t FilterSize(const ConvShape& s) { return s.OutputDepth() * s.out_channels; }
size_t OutputSize(const ConvShape& s) { return s.FilterGradientDepth() * s.out_channels; }

template <class Make>
Tensors MakeTensors(const ConvShape& shape, Make make) {
  return {make(InputSize(shape)), make(FilterSize(shape)), make(OutputSize(shape))};
}

Tensors RandomTensors(const ConvShape& shape, Random& random) {
  return MakeTensors(shape, [&](size_t count) { return random.Floats(count, -1, 1); });
}

Over AsInput(const ConvShape& s, const float* data) {
  return {data, InputShape(s.batch, s.window, s.in_channels)};
}
Over AsFilter(const ConvShape& s, const float* data) {
  const auto& [depth, height, width] = s.window;
  return {data, {depth.taps, height.taps, width.taps, s.in_channels, s.out_channels}};
}
Over AsOutput(const ConvShape& s, const float* data) {
  return {data, OutputShape(s.batch, s.window, s.out_channels)};
}

Floats Forward(const ConvShape& s, const Floats& input, const Floats& filter,
               ThreadPool* pool = nullptr, const float* packed = nullptr) {
  const Guarded<float> output(OutputSize(s));
  RunCommand(ConvCommand{AsInput(s, Guarded(input).data()),
                         AsFilter(s, Guarded(filter).data()),
                         AsFilter(s, packed),
                         FieldsOf(s.window),
                         {},
                         AsOutput(s, output.data())},
             pool);
  return output.ToVector();
}

Tensors Compute(const ConvShape& s, const Tensors& given, ThreadPool* pool = nullptr) {
  const Guarded input(given.input), filter(given.filter), output(given.output);
  const Guarded<float> input_gradient(input.size()), filter_gradient(filter.size());
  RunCommand(ConvInputGradientCommand{AsOutput(s, output.data()), AsFilter(s, filter.data()),
                                      FieldsOf(s.window), AsInput(s, input_gradient.data())},
             pool);
  RunCommand(ConvFilterGradientCommand{AsInput(s, input.data()), AsOutput(s, output.data()),
                                       FieldsOf(s.window), AsFilter(s, filter_gradient.data())},
             pool);
  return {input_gradient.ToVector(), filter_gradient.ToVector(),
          Forward(s, given.input, given.filter, pool)};
}

// The pixel that a tap of a window reads, or -1 in the padding.
int64_t PixelUnder(const Window& window, size_t output, size_t tap) {
  int64_t pixel = 0;
  int64_t scale = 1;
  for (const WindowAxis& axis : {window.width, window.height, window.depth}) {
    const auto position = static_cast<int64_t>(output % axis.outputs * axis.stride +
                                               tap % axis.taps * axis.dilation) -
                          static_cast<int64_t>(axis.padding);
    if (position < 0 || position >= static_cast<int64_t>(axis.extent)) return -1;
    pixel += position * scale;
    scale *= static_cast<int64_t>(axis.extent);
    output /= axis.outputs;
    tap /= axis.taps;
  }
  return pixel + static_cast<int64_t>(output) * scale;
}

Tensors Reference(const ConvShape& shape, const Tensors& given) {
  std::vector<double> input(InputSize(shape)), filter(FilterSize(shape)), output(OutputSize(shape));
  for (size_t window = 0; window < shape.FilterGradientDepth(); ++window) {
    for (size_t tap = 0; tap < shape.window.taps(); ++tap) {
      const int64_t pixel = PixelUnder(shape.window, window, tap);
      for (size_t c = 0; pixel >= 0 && c < shape.in_channels; ++c) {
        for (size_t n = 0; n < shape.out_channels; ++n) {
          const size_t x = static_cast<size_t>(pixel) * shape.in_channels + c;
          const size_t w = (tap * shape.in_channels + c) * shape.out_channels + n;
          const size_t y = window * shape.out_channels + n;
          input[x] += double{given.output[y]} * given.filter[w];
          filter[w] += double{given.output[y]} * given.input[x];
          output[y] += double{given.input[x]} * given.filter[w];
        }
      }
    }
  }
  return {
      {input.begin(), input.end()}, {filter.begin(), filter.end()}, {output.begin(), output.end()}};
}

std::string Describe(const ConvShape& shape) {
  ::testing::Message text;
  text << shape.batch << " images, " << shape.in_channels << " to " << shape.out_channels;
  for (const WindowAxis& a : {shape.window.depth, shape.window.height, shape.window.width}) {
    text << " {" << a.extent << ", " << a.taps << ", " << a.stride << ", " << a.dilation << ", "
         << a.padding << ", " << a.outputs << "}";
  }
  return text.GetString();
}

void ExpectEqual(const Tensors& actual, const Tensors& expected) {
  EXPECT_EQ(actual.output, expected.output);
  EXPECT_EQ(actual.input, expected.input);
  EXPECT_EQ(actual.filter, expected.filter);
}

// On small integers every order of additions is exact, so one product missed or repeated shows.
// All but `one_in` so many values are zero.
void CheckExactly(const ConvShape& shape, size_t one_in = 1) {
  SCOPED_TRACE(Describe(shape));
  Random random(InputSize(shape));
  const Tensors given = MakeTensors(shape, [&](size_t count) {
    Floats values(count);
    for (float& value : values) {
      if (one_in == 1 || random.Below(one_in) == 0)
        value = static_cast<float>(random.Below(15)) - 7;
    }
    return values;
  });
  ExpectEqual(Compute(shape, given), Reference(shape, given));
}

WindowAxis Same(size_t extent, size_t taps, size_t stride = 1) {
  return {extent, taps, stride, 1, (taps - 1) / 2, DivideRoundingUp(extent, stride)};
}

ConvShape Picture(size_t batch, const WindowAxis& side, size_t in_channels, size_t out_channels) {
  return {batch, {{}, side, side}, in_channels, out_channels};
}

// The windows may stop short of the input's end, or go on far into the padding.
WindowAxis RandomAxis(Random& random, size_t most) {
  const size_t extent = 1 + random.Below(most);
  const size_t stride = 1 + random.Below(2) * random.Below(4);
  return {extent,
          1 + random.Below(4),
          stride,
          1 + random.Below(2) * random.Below(4),
          random.Below(2) * random.Below(5),
          1 + random.Below(extent / stride + 2)};
}

ConvShape RandomShape(Random& random) {
  constexpr size_t kChannels[] = {1, 1, 2, 3, 3, 4, 7, 8, 10, 15, 16, 21, 35};
  const bool volume = random.Below(4) == 0;
  return {1 + random.Below(2),
          {volume ? RandomAxis(random, 4) : WindowAxis{}, RandomAxis(random, 6),
           RandomAxis(random, 12)},
          kChannels[random.Below(std::size(kChannels))],
          kChannels[random.Below(std::size(kChannels))]};
}

// A batch of sequences, narrow strips or tiny pictures, with few channels and perhaps a long
// filter.
ConvShape RandomThinShape(Random& random) {
  ConvShape shape = {1 + random.Below(24),
                     {{}, RandomAxis(random, 30, 12), RandomAxis(random, 3, 3)},
                     1 + random.Below(9),
                     1 + random.Below(11)};
  if (random.Below(2) == 0) shape.window.width = {};
  if (random.Below(8) == 0) std::swap(shape.window.depth, shape.window.height);
  if (random.Below(8) == 0) shape.window.height = SameAxis(9, 90);
  return shape;
}

TEST(Window, RangesAgreeWithPositions) {
  Random random(1);
  for (int i = 0; i < 300; ++i) {
    const WindowAxis axis = RandomAxis(random, 9);
    ASSERT_TRUE(axis.Check().ok());
    const auto has = [](Range range, size_t index) { return index - range.first < range.size; };
    for (size_t output = 0; output < axis.outputs; ++output) {
      bool all = true;
      for (size_t tap = 0; tap < axis.taps; ++tap) {
        const bool inside = PixelUnder({{}, {}, axis}, output, tap) >= 0;
        EXPECT_EQ(has(axis.TapsInside(output), tap), inside);
        EXPECT_EQ(has(axis.OutputsInside(tap), output), inside);
        all = all && inside;
      }
      EXPECT_EQ(has(axis.Interior(), output), all);
    }
  }
}

TEST(Window, RefusesWhatWouldWrapAround) {
  EXPECT_FALSE(WindowAxis{.taps = 0}.Check().ok());
  EXPECT_FALSE(WindowAxis{.stride = 0}.Check().ok());
  EXPECT_FALSE((WindowAxis{.taps = 1 << 20, .dilation = 1 << 12}.Check().ok()));
  EXPECT_FALSE((WindowAxis{.stride = 1 << 20, .outputs = 1 << 12}.Check().ok()));
  EXPECT_FALSE(WindowAxis{.padding = kMaxElements}.Check().ok());
}

TEST(Conv, SeededGeometry) {
  Random random(2);
  for (int i = 0; i < (kSlowRunner ? 150 : 600); ++i) CheckExactly(RandomShape(random));
}

TEST(Conv, SeededSequencesAndTinyPictures) {
  Random random(6);
  for (int i = 0; i < (kSlowRunner ? 30 : 150); ++i) CheckExactly(RandomThinShape(random));
  CheckExactly({2, {{}, SameAxis(9000, 5, 2), {}}, 1, 2});
  CheckExactly({1, {{}, SameAxis(1500, 3), SameAxis(3, 3)}, 1, 3});
  CheckExactly(Picture(1100, Same(2, 3), 2, 1));
}

TEST(Conv, FewLargeWindows) {
  for (const size_t channels : {1, 3, 7}) {
    CheckExactly({2, {{}, {9, 3, 1, 1, 0, 7}, {300, 300}}, channels, 4});
    CheckExactly({1, {{}, {20, 9, 11, 1, 2, 2}, {700, 300, 150, 1, 40, 4}}, channels, 2});
    CheckExactly({1, {{}, {}, {900, 40, 3, 20, 7, 30}}, channels, 2});
    CheckExactly(Picture(2, {26, 18, 1, 1, 0, 9}, channels, 1));
  }
}

TEST(Conv, ShapesOfSeveralTilesAndChains) {
  CheckExactly(Picture(2, Same(13, 3), 33, 18));
  CheckExactly(Picture(1, Same(30, 7, 2), 7, 5));
  CheckExactly(Picture(1, Same(3, 3), 2, 530));
  CheckExactly(Picture(1, Same(3, 3, 2), 530, 2));
  CheckExactly(Picture(3, Same(9, 1), 20, 24));
  CheckExactly(Picture(3, {.extent = 3, .taps = 3}, 5, 24));
  CheckExactly({1, {{}, {}, Same(400, 301)}, 1, 3});
}

TEST(Conv, MostlyZeros) {
  CheckExactly(Picture(1, Same(7, 3), 35, 37), 8);
  CheckExactly(Picture(2, Same(12, 5, 2), 3, 48), 8);
  CheckExactly(Picture(1, Same(9, 1), 70, 64), 8);
  CheckExactly(Picture(1, Same(5, 3), 32, 32), 1000);
}

// A lone row reads its weights in whole vectors where they lie, but must stop at their end.
TEST(Conv, OneWindowByEveryWidthOfPanel) {
  for (size_t channels = 4; channels <= 33; ++channels) {
    for (const size_t in_channels : {3, 40}) {
      CheckExactly(Picture(1, Same(2, 3, 2), in_channels, channels));
    }
    CheckExactly(Picture(1, Same(17, 1), 1, channels));
  }
}

TEST(Conv, DepthsOfSeveralSegments) {
  CheckExactly(Picture(1, Same(3, 3), 1900, 3));
  CheckExactly(Picture(1, Same(4, 3, 2), 3, 4200));
  CheckExactly(Picture(5, Same(60, 2), 1, 3));
}

TEST(Conv, SumsOfNothingAreZero) {
  CheckExactly(Picture(0, Same(4, 3), 2, 3));
  CheckExactly(Picture(1, Same(4, 3), 0, 3));
  CheckExactly(Picture(1, Same(4, 3), 2, 0));
  CheckExactly(Picture(1, {.extent = 0, .padding = 1, .outputs = 2}, 2, 3));
}

TEST(Conv, NeitherExplicitPaddingNorAPackedFilterChangesABit) {
  Random random(3);
  for (int i = 0; i < (kSlowRunner ? 100 : 400); ++i) {
    ConvShape shape = RandomShape(random);
    if (i % 4 == 0) shape.window = {{}, {2, 1, 1, 1, 1, 3}, {1, 1, 1, 1, 0, 2}};
    if (i % 4 == 1) shape.window = {{}, {2, 3, 1, 1, 1, 1}, {2, 4, 1, 1, 1, 1}};
    if (i % 4 == 2) shape = RandomThinShape(random);
    if (i % 8 < 2) shape.in_channels *= 9;
    SCOPED_TRACE(Describe(shape));
    Tensors given = RandomTensors(shape, random);
    if (i % 3 == 0) given.filter[0] = std::numeric_limits<float>::infinity();

    // Windows of one tap, one apart, copy the input with its padding.
    ConvShape padded = shape;
    Window copy = shape.window;
    for (const auto member : {&Window::depth, &Window::height, &Window::width}) {
      WindowAxis& axis = padded.window.*member;
      const size_t extent = (axis.outputs - 1) * axis.stride + axis.span();
      copy.*member = {.extent = axis.extent, .padding = axis.padding, .outputs = extent};
      axis.extent = extent;
      axis.padding = 0;
    }
    Floats input(InputSize(padded));
    for (size_t at = 0; at < input.size(); at += shape.in_channels) {
      const int64_t pixel = PixelUnder(copy, at / shape.in_channels, 0);
      if (pixel < 0) continue;
      std::copy_n(&given.input[static_cast<size_t>(pixel) * shape.in_channels], shape.in_channels,
                  &input[at]);
    }
    const Guarded<float> packed(given.filter.size());
    RunCommand(PackWeightsCommand{AsFilter(shape, given.filter.data()), Over(packed)});

    Digest plain, other;
    plain.Add(Forward(shape, given.input, given.filter));
    other.Add(Forward(padded, input, given.filter, nullptr, packed.data()));
    EXPECT_EQ(plain.value(), other.value());
  }
}

// One float32 chain of 4096 of these is wrong by 2^-14.7, and of 400,000 by 2^-8.
TEST(Conv, ErrorDoesNotGrowWithTheFilterOrTheBatch) {
  const auto tenths = [](const ConvShape& shape) {
    Tensors given = MakeTensors(shape, [](size_t count) { return Floats(count, 1.0f); });
    given.input.assign(given.input.size(), 0.1f);
    return Compute(shape, given);
  };
  const auto expect_near = [](const Floats& sums, double terms) {
    for (const float sum : sums) EXPECT_NEAR(sum, terms * 0.1f, terms * 0.1f * 0x1p-17);
  };
  expect_near(tenths(Picture(1, {.extent = 9, .taps = 8, .outputs = 2}, 64, 3)).output, 4096);
  constexpr size_t kImages = kSlowRunner ? 1000 : 4000;
  expect_near(tenths(Picture(kImages, Same(10, 1), 1, 3)).filter, kImages * 100);

  // The middle of this input lies in 4096 windows.
  const ConvShape overlapping = {1, {{}, {}, {8191, 4096, 1, 1, 0, 4096}}, 2, 1};
  Tensors given = MakeTensors(overlapping, [](size_t count) { return Floats(count, 1.0f); });
  given.output.assign(given.output.size(), 0.1f);
  expect_near({Compute(overlapping, given).input[2 * 4095]}, 4096);
}

// The output and the input's gradient, by Winograd's method.
Tensors ByTiles(const ConvShape& s, const Tensors& given, size_t side, ThreadPool* pool,
                bool keeps_transform) {
  const Guarded input(given.input), filter(given.filter), gradient(given.output);
  const Guarded<float> kept(winograd::TransformedFloats(side, s.in_channels, s.out_channels));
  const Guarded<float> output(gradient.size()), input_gradient(input.size());
  RunCommand(TransformFilterCommand{Over(filter), s.in_channels, s.out_channels, side, Over(kept)},
             pool);
  RunCommand(ConvCommand{AsInput(s, input.data()),
                         AsFilter(s, filter.data()),
                         Over(keeps_transform ? kept.data() : nullptr, {kept.size()}),
                         FieldsOf(s.window),
                         {},
                         AsOutput(s, output.data()),
                         side},
             pool);
  RunCommand(ConvInputGradientCommand{AsOutput(s, gradient.data()), AsFilter(s, filter.data()),
                                      FieldsOf(s.window), AsInput(s, input_gradient.data()), side},
             pool);
  return {input_gradient.ToVector(), {}, output.ToVector()};
}

TEST(Conv, TilesAreNearTheDirectLoopAndAlwaysHaveTheSameBits) {
  ServedPool pool(2);
  Random random(5);
  Digest digest;
  const auto axis = [&](size_t most) {
    const size_t extent = 1 + random.Below(most);
    return WindowAxis{extent, 3, 1, 1, random.Below(4), 1 + random.Below(extent + 4)};
  };
  for (size_t i = 0; i < 40; ++i) {
    const bool is_wide = i % 8 < 2;
    const ConvShape shape = {1 + random.Below(2),
                             {{}, axis(12), axis(is_wide ? 300 : 16)},
                             1 + random.Below(is_wide ? 12 : 80),
                             1 + random.Below(is_wide ? 12 : 80)};
    SCOPED_TRACE(Describe(shape));
    const Tensors given = RandomTensors(shape, random);
    const size_t side = i % 2 == 0 ? 2 : 4;
    const Tensors alone = ByTiles(shape, given, side, nullptr, false);
    ExpectEqual(ByTiles(shape, given, side, pool.get(), true), alone);
    const Tensors direct = Compute(shape, given);
    for (const auto member : {&Tensors::input, &Tensors::output}) {
      const Floats& actual = alone.*member;
      for (size_t j = 0; j < actual.size(); ++j) ASSERT_NEAR(actual[j], (direct.*member)[j], 3e-4);
      digest.Add(actual);
    }
  }
  digest.Report("winograd");
}

TEST(Conv, SameBits) {
  ServedPool pool(2);
  Random random(4);
  Digest digest;
  for (const ConvShape& shape :
       {Picture(2, Same(14, 3), 32, 40), Picture(2, Same(100, 3), 3, 8),
        Picture(1, Same(7, 1), 300, 200), Picture(1, Same(60, 5, 2), 24, 2),
        Picture(1, Same(60, 4, 2), 1, 24), Picture(2000, Same(3, 3), 2, 5)}) {
    const Tensors given = RandomTensors(shape, random);
    const Tensors alone = Compute(shape, given);
    ExpectEqual(Compute(shape, given, pool.get()), alone);
    for (const Floats* result : {&alone.input, &alone.filter, &alone.output}) digest.Add(*result);
  }
  digest.Report("conv");
}

}  // namespace
}  // namespace lanefold::testing
