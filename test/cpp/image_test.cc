#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "src/kernels/image/resize.h"
#include "src/kernels/image/suppress.h"
#include "src/kernels/image/warp.h"
#include "test/cpp/run_command.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using enum Interpolation;
using enum Alignment;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kLargest = std::numeric_limits<float>::max();
constexpr float kFill = -0.75f;

size_t SizeOf(const ImageShape& shape) { return shape.batch * shape.ImageSize(); }

// Small images mostly, and some that take several tiles along each axis.
ResizeProblem DrawProblem(Random& random) {
  const size_t counts[] = {1, 1, 2, 3, 3, 4, 5, 8, 19};
  size_t channels = counts[random.Below(std::size(counts))];
  size_t extents[4];
  for (size_t& extent : extents) extent = 1 + random.Below(12);
  const size_t kind = random.Below(24);
  if (kind < 4) extents[kind] = 520 + random.Below(99);
  if (kind == 4) {
    channels = 2049 + random.Below(4);
    for (size_t& extent : extents) extent = 1 + extent % 3;
  }
  if (kind == 5 || kind == 6) extents[3] = extents[1];
  const size_t batch = kind == 7 ? 100 : 1 + random.Below(2);
  return {{batch, extents[0], extents[1], channels},
          {batch, extents[2], extents[3], channels},
          random.Below(3) == 0 ? kNearest : kBilinear};
}

// Calls `visit(index, image, y, x, channel)` for every element.
template <class Visit>
void ForEachElement(const ImageShape& shape, Visit visit) {
  for (size_t i = 0; i < SizeOf(shape); ++i) {
    const size_t pixel = i / shape.channels;
    visit(i, i / shape.ImageSize(), static_cast<double>(pixel / shape.width % shape.height),
          static_cast<double>(pixel % shape.width), i % shape.channels);
  }
}

// Calls `visit(index, weight)` for the elements that make up the value at (y, x), with an index of
// -1 for any outside the image.
template <class Visit>
void ForEachTerm(const ResizeProblem& p, size_t image, double y, double x, size_t channel,
                 Visit visit) {
  if (p.interpolation == kNearest) {
    y = std::floor(y + 0.5);
    x = std::floor(x + 0.5);
  }
  const auto& [batch, height, width, channels] = p.input;
  for (const double row : {std::floor(y), std::floor(y) + 1}) {
    for (const double column : {std::floor(x), std::floor(x) + 1}) {
      const double weight = (1 - std::abs(row - y)) * (1 - std::abs(column - x));
      if (weight == 0) continue;
      const bool is_inside = row >= 0 && row < height && column >= 0 && column < width;
      const double index = ((image * height + row) * width + column) * channels + channel;
      visit(is_inside ? static_cast<ptrdiff_t>(index) : -1, weight);
    }
  }
}

double ValueAt(const ResizeProblem& p, const Floats& input, size_t image, double y, double x,
               size_t channel) {
  double sum = 0;
  ForEachTerm(p, image, y, x, channel,
              [&](ptrdiff_t i, double weight) { sum += weight * (i < 0 ? kFill : input[i]); });
  return sum;
}

double ResizedPosition(double i, double pixels, double samples, Interpolation interpolation,
                       Alignment alignment) {
  double position = i * (pixels / samples);
  if (alignment == kCorners) position = samples > 1 ? i * ((pixels - 1) / (samples - 1)) : 0;
  if (alignment == kHalfPixel) position = (i + 0.5) * (pixels / samples);
  if (interpolation == kNearest && alignment != kCorners) position = std::floor(position);
  if (interpolation == kBilinear && alignment == kHalfPixel) position -= 0.5;
  return std::clamp(position, 0.0, pixels - 1);
}

// Calls `visit(output index, input index, weight)` for each entry of the resize's matrix.
template <class Visit>
void ForEachWeight(const ResizeProblem& p, Alignment alignment, Visit visit) {
  ForEachElement(p.output, [&](size_t to, size_t image, double y, double x, size_t channel) {
    ForEachTerm(p, image,
                ResizedPosition(y, p.input.height, p.output.height, p.interpolation, alignment),
                ResizedPosition(x, p.input.width, p.output.width, p.interpolation, alignment),
                channel, [&](ptrdiff_t from, double weight) { visit(to, from, weight); });
  });
}

void ExpectClose(const Floats& actual, const Doubles& expected, double tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * (1 + std::abs(expected[i]))) continue;
    FAIL() << "element " << i << " is " << actual[i] << ", not " << expected[i];
  }
}

Shape ShapeOf(const ImageShape& s) { return {s.batch, s.height, s.width, s.channels}; }

template <class T>
std::vector<T> Resized(const ResizeProblem& p, Alignment alignment, DType dtype,
                       const std::vector<T>& values, ThreadPool* pool = nullptr) {
  const Guarded<T> input(values);
  const Guarded<T> output(SizeOf(p.output));
  const DType result = p.interpolation == kNearest ? dtype : DType::kFloat32;
  RunCommand(ResizeCommand{p.interpolation, alignment, Over(input.data(), dtype, ShapeOf(p.input)),
                           Over(output.data(), result, ShapeOf(p.output))},
             pool);
  return output.ToVector();
}

Floats Cropped(const ResizeProblem& p, const Floats& values, const Floats& boxes,
               const std::vector<int32_t>& images, ThreadPool* pool = nullptr) {
  const Guarded<float> input(values);
  const Guarded<float> output(SizeOf(p.output));
  const Status status =
      RunCommand(CropAndResizeCommand{p.interpolation, kFill, Over(input, ShapeOf(p.input)),
                                      Over(boxes), Over(images), Over(output, ShapeOf(p.output))},
                 pool);
  EXPECT_TRUE(status.ok());
  return output.ToVector();
}

Floats Transformed(const ResizeProblem& p, const Floats& values, const Floats& terms, Beyond beyond,
                   ThreadPool* pool = nullptr) {
  const Guarded<float> input(values);
  const Guarded<float> output(SizeOf(p.output));
  RunCommand(TransformCommand{p.interpolation, beyond, kFill, Over(input, ShapeOf(p.input)),
                              Over(terms), Over(output, ShapeOf(p.output))},
             pool);
  return output.ToVector();
}

TEST(Resize, AndItsGradientAreOneMatrixAndItsTranspose) {
  Random random(1);
  ServedPool pool(2);
  Digest digest;
  for (int round = 0; round < 200; ++round) {
    SCOPED_TRACE(round);
    const ResizeProblem p = DrawProblem(random);
    const auto alignment = static_cast<Alignment>(random.Below(3));
    const Floats x = random.Floats(SizeOf(p.input), -1, 1);
    const Guarded<float> dy(random.Floats(SizeOf(p.output), 0, 1));
    Doubles y(dy.size());
    Doubles dx(x.size());
    ForEachWeight(p, alignment, [&](size_t to, size_t from, double weight) {
      y[to] += weight * x[from];
      dx[from] += weight * dy[to];
    });
    const Floats resized = Resized(p, alignment, DType::kFloat32, x, pool.get());
    ExpectClose(resized, y, p.interpolation == kNearest ? 0 : 3e-7);

    const Guarded<float> gradient(x.size());
    RunCommand(ResizeGradientCommand{p.interpolation, alignment, Over(dy, ShapeOf(p.output)),
                                     Over(gradient, ShapeOf(p.input))},
               pool.get());
    ExpectClose(gradient.ToVector(), dx, 3e-7);
    digest.Add(resized);
    digest.Add(gradient.ToVector());
  }
  digest.Report("resize");
}

TEST(Resize, MixesIntegersAsTheirFloatsAndMovesAnyTypeUnchanged) {
  Random random(2);
  for (int round = 0; round < 60; ++round) {
    const ResizeProblem p = DrawProblem(random);
    std::vector<int32_t> integers(SizeOf(p.input));
    for (int32_t& value : integers) value = static_cast<int32_t>(random.Bits());
    const std::vector<int32_t> resized = Resized(p, kHalfPixel, DType::kInt32, integers);
    if (p.interpolation == kBilinear) {
      const Floats mixed =
          Resized(p, kHalfPixel, DType::kFloat32, Floats(integers.begin(), integers.end()));
      EXPECT_EQ(std::memcmp(resized.data(), mixed.data(), 4 * mixed.size()), 0);
      continue;
    }
    const std::vector<uint8_t> bytes = Resized(
        p, kHalfPixel, DType::kBool, std::vector<uint8_t>(integers.begin(), integers.end()));
    ForEachWeight(p, kHalfPixel, [&](size_t to, size_t from, double /*weight*/) {
      ASSERT_EQ(resized[to], integers[from]);
      ASSERT_EQ(bytes[to], static_cast<uint8_t>(integers[from]));
    });
  }
}

// Integers always go by bands.
TEST(Resize, GivesALargeOutputTheBitsOfBandsWhateverItHolds) {
  Random random(3);
  const ResizeProblem p = {{1, 20, 150, 52}, {1, 51, 400, 52}, kBilinear};
  std::vector<int32_t> integers(SizeOf(p.input));
  for (int32_t& value : integers) value = static_cast<int32_t>(random.Below(1000));
  const std::vector<int32_t> bands = Resized(p, kHalfPixel, DType::kInt32, integers);
  Floats expected(bands.size());
  std::memcpy(expected.data(), bands.data(), 4 * bands.size());
  Floats input(integers.begin(), integers.end());
  EXPECT_EQ(Resized(p, kHalfPixel, DType::kFloat32, input), expected);

  const size_t infinite = input.size() / 2 + 5000;
  input[infinite] = kInfinity;
  ForEachWeight(p, kHalfPixel, [&](size_t to, size_t from, double weight) {
    if (from == infinite && weight > 0) expected[to] = kInfinity;
  });
  EXPECT_EQ(Resized(p, kHalfPixel, DType::kFloat32, input), expected);
}

TEST(Resize, KeepsInfinitiesAndTheLargestFloats) {
  const Floats line = {1, kInfinity, 3, -kLargest, kLargest, -kInfinity};
  const Floats expected = {1,         kInfinity, kInfinity, kInfinity,  3,         -kLargest / 2,
                           -kLargest, 0,         kLargest,  -kInfinity, -kInfinity};
  const ResizeProblem along = {{1, 1, 6, 1}, {1, 1, 11, 1}, kBilinear};
  const ResizeProblem down = {{1, 6, 1, 1}, {1, 11, 1, 1}, kBilinear};
  for (const ResizeProblem& p : {along, down}) {
    EXPECT_EQ(Resized(p, kCorners, DType::kFloat32, line), expected);
    EXPECT_EQ(Cropped(p, line, {0, 0, 1, 1}, {0}), expected);
    EXPECT_EQ(Transformed(p, line, {0.5, 0, 0, 0, 0.5, 0, 0, 0}, Beyond::kConstant), expected);
  }
  // Sample 49 lands on pixel 1, though 49 × (1 / 49) is less than 1 in float64.
  const ResizeProblem stretch = {{1, 1, 3, 1}, {1, 1, 99, 1}, kBilinear};
  EXPECT_EQ(Resized(stretch, kCorners, DType::kFloat32, Floats{kInfinity, 2, kInfinity})[49], 2);
}

TEST(CropAndResize, MatchesItsDefinition) {
  Random random(3);
  ServedPool pool(2);
  Digest digest;
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    ResizeProblem p = DrawProblem(random);
    p.output.batch = 1 + random.Below(p.output.ImageSize() < 64 ? 200 : 3);
    const Floats x = random.Floats(SizeOf(p.input), -1, 1);
    const Floats boxes = random.Floats(4 * p.output.batch, -0.3, 1.3);
    std::vector<int32_t> images(p.output.batch);
    for (int32_t& image : images) image = static_cast<int32_t>(random.Below(p.input.batch));
    Doubles expected(SizeOf(p.output));
    ForEachElement(p.output, [&](size_t i, size_t box, double row, double column, size_t channel) {
      const auto place = [&](double sample, double samples, double pixels, size_t corner) {
        const double part = samples > 1 ? sample / (samples - 1) : 0.5;
        const float* ends = &boxes[4 * box + corner];
        return (ends[0] * (1 - part) + ends[2] * part) * (pixels - 1);
      };
      const double v = place(row, p.output.height, p.input.height, 0);
      const double u = place(column, p.output.width, p.input.width, 1);
      const bool is_inside = v >= 0 && v <= p.input.height - 1 && u >= 0 && u <= p.input.width - 1;
      expected[i] = is_inside ? ValueAt(p, x, images[box], v, u, channel) : kFill;
    });
    const Floats cropped = Cropped(p, x, boxes, images, pool.get());
    ExpectClose(cropped, expected, 3e-7);
    digest.Add(cropped);
  }
  digest.Report("crop");
}

TEST(CropAndResize, StaysInsideABoxThatEndsAtTheEdge) {
  for (size_t side = 1; side < 64; ++side) {
    const ResizeProblem flipped = {{1, 8, 8, 1}, {1, side, 20, 1}, kBilinear};
    EXPECT_EQ(Cropped(flipped, Floats(64, 5), {0.95f, 0.2f, 0.1f, 1}, {0}), Floats(side * 20, 5));
    const ResizeProblem p = {{1, 8, 8, 1}, {2, side, side, 1}, kBilinear};
    EXPECT_EQ(Cropped(p, Floats(64, 5), {0, 0.1f, 1, 1, 1, 0.7f, 0, 0}, {0, 0}),
              Floats(2 * side * side, 5));
  }
}

TEST(Sampling, FillsWherePositionsAreNotFiniteOrAreHuge) {
  const ResizeProblem p = {{1, 3, 3, 1}, {1, 2, 2, 1}, kBilinear};
  for (const float wild : {std::numeric_limits<float>::quiet_NaN(), kInfinity, -kLargest}) {
    EXPECT_EQ(Cropped(p, Floats(9, 1), {wild, 0, wild, 1}, {0}), Floats(4, kFill));
    for (const Beyond beyond : {Beyond::kConstant, Beyond::kReflect, Beyond::kWrap}) {
      const bool is_folded = std::isfinite(wild) && beyond != Beyond::kConstant;
      EXPECT_EQ(Transformed(p, Floats(9, 1), {1, 0, wild, 0, 1, 0, 0, 0}, beyond),
                Floats(4, is_folded ? 1 : kFill));
    }
  }
}

// TF.js's suite and the cpu backend pin TensorFlow's wrap, which has no simpler definition.
TEST(Transform, MatchesItsDefinition) {
  Random random(4);
  ServedPool pool(2);
  Digest digest;
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    const ResizeProblem p = DrawProblem(random);
    const Beyond beyond =
        std::array{Beyond::kConstant, Beyond::kReflect, Beyond::kNearest}[round % 3];
    const Floats x = random.Floats(SizeOf(p.input), -1, 1);
    Floats terms = random.Floats(round % 2 == 0 ? 8 : 8 * p.input.batch, -1, 2);
    terms[6] = terms[7] = 0.01f;
    const auto fold = [&](double position, double extent) {
      if (beyond == Beyond::kConstant) return position;
      if (beyond == Beyond::kReflect) {
        // The mirrors stand half a pixel outside, and the last pixel before each is repeated.
        const double within = position - 2 * extent * std::floor(position / (2 * extent));
        position = within < extent ? within : 2 * extent - 1 - within;
      }
      return std::clamp(position, 0.0, extent - 1);
    };
    Doubles expected(SizeOf(p.output));
    ForEachElement(p.output, [&](size_t i, size_t image, double v, double u, size_t channel) {
      const float* t = &terms[8 * image % terms.size()];
      const double k = t[6] * u + t[7] * v + 1;
      expected[i] = ValueAt(p, x, image, fold((t[3] * u + t[4] * v + t[5]) / k, p.input.height),
                            fold((t[0] * u + t[1] * v + t[2]) / k, p.input.width), channel);
    });
    const Floats transformed = Transformed(p, x, terms, beyond, pool.get());
    ExpectClose(transformed, expected, 3e-7);
    digest.Add(transformed);
  }
  digest.Report("transform");
}

TEST(Rotate, TurnsAboutItsCenterAndFillsByChannel) {
  const Guarded<float> input(Floats{1, 10, 2, 20, 3, 30, 4, 40, 5, 50, 6, 60});
  const Guarded<float> output(12);
  RunCommand(
      RotateCommand{{1, 0, 1, 1, {-1, -2, -3, -4}}, Over(input, {1, 2, 3, 2}), Over(output)});
  EXPECT_EQ(output.ToVector(), (Floats{3, 30, 6, 60, -1, -2, 2, 20, 5, 50, -1, -2}));
}

struct Chosen {
  std::vector<int32_t> indices;
  Floats scores;
};

Chosen Suppressed(const Floats& corners, const Floats& values, const Suppression& rule,
                  size_t limit) {
  const Guarded<float> boxes(corners);
  const Guarded<float> scores(values);
  const Guarded<int32_t> indices(limit);
  const Guarded<float> chosen_scores(limit);
  const Guarded<int32_t> taken(1);
  RunCommand(SuppressCommand{rule, Over(boxes), Over(scores), Over(indices), Over(chosen_scores),
                             Over(taken)});
  const auto count = static_cast<size_t>(taken[0]);
  for (size_t i = count; i < limit; ++i) EXPECT_TRUE(indices[i] == 0 && chosen_scores[i] == 0);
  return {{indices.data(), indices.data() + count},
          {chosen_scores.data(), chosen_scores.data() + count}};
}

double Overlap(const float* a, const float* b) {
  double shared = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
    const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
    shared *= std::max(0.0f, std::min(a_high, b_high) - std::max(a_low, b_low));
  }
  const auto area = [](const float* c) { return std::abs((c[2] - c[0]) * (c[3] - c[1])); };
  return shared == 0 ? 0 : shared / (area(a) + area(b) - shared);
}

// Corners are whole numbers, so overlaps often equal the threshold; hard scores are often equal
// too.
TEST(Suppress, MatchesTheEagerAlgorithm) {
  Random random(5);
  Digest digest;
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    const size_t count = random.Below(60);
    const size_t limit = random.Below(40);
    const Suppression rule = {static_cast<float>(random.Below(5)) / 4, 0.125f,
                              round % 2 == 0 ? 0 : 0.5f};
    Floats boxes(4 * count);
    for (float& corner : boxes) corner = static_cast<float>(random.Below(6));
    Floats scores = random.Floats(count, 0, 1);
    for (float& score : scores) score = rule.sigma > 0 ? score : std::floor(score * 8) / 8;

    std::vector<int32_t> indices;
    Doubles expected_scores;
    for (Doubles left(scores.begin(), scores.end()); count > 0 && indices.size() < limit;) {
      const auto best = static_cast<size_t>(std::ranges::max_element(left) - left.begin());
      if (left[best] <= rule.score_threshold) break;
      indices.push_back(static_cast<int32_t>(best));
      expected_scores.push_back(std::exchange(left[best], 0));
      for (size_t i = 0; i < count; ++i) {
        const double overlap = Overlap(&boxes[4 * best], &boxes[4 * i]);
        if (overlap > rule.iou_threshold) left[i] = 0;
        if (rule.sigma > 0) left[i] *= std::exp(-overlap * overlap / (2 * rule.sigma));
      }
    }
    const Chosen chosen = Suppressed(boxes, scores, rule, limit);
    ASSERT_EQ(chosen.indices, indices);
    ExpectClose(chosen.scores, expected_scores, 1e-6);
    digest.Add(chosen.scores);
  }
  digest.Report("suppress");
}

TEST(Suppress, SkipsNanScoresAndKeepsNanBoxes) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const Floats boxes = {0, 0, 1, 1, 0, 0, 1, 1, nan, 0, 1, 1, 0, 0, 1, 1};
  EXPECT_EQ(Suppressed(boxes, {nan, 3, 2, 1}, {0.5f, -kInfinity, 0.5f}, 4).indices,
            (std::vector<int32_t>{1, 2}));
}

}  // namespace
}  // namespace lanefold::testing
