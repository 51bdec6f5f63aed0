// A resize is one pass along the rows and another down the columns, and so is its gradient.
#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"
#include "src/kernels/image/resize.h"

namespace lanefold {
namespace {

using image::Ruler;
using image::Tap;

constexpr size_t kTaskFloats = 16 << 10;
constexpr size_t kStripFloats = 512;

// One pass, which turns [outer, samples, inner] into [outer, pixels, inner].
struct Pass {
  size_t outer;
  size_t samples;
  size_t pixels;
  size_t inner;

  size_t OutputSize() const { return outer * pixels * inner; }
};

// The pass across the rows, which has the long vectors, is given the larger tensor. That also keeps
// the values between the passes no more than those before or after.
std::pair<Pass, Pass> PassesOf(const ResizeProblem& problem) {
  const auto& [batch, height, width, channels] = problem.input;
  const ImageShape& resized = problem.output;
  if (height <= resized.height) {
    return {{batch, resized.height, height, resized.RowSize()},
            {batch * height, resized.width, width, channels}};
  }
  return {{batch * resized.height, resized.width, width, channels},
          {batch, resized.height, height, width * channels}};
}

// Adds `count` floats of each sample to the two pixels that it was mixed from.
LANEFOLD_INLINE void AddShares(std::span<const Tap> taps, const float* terms, size_t inner,
                               size_t count, float* pixels) {
  LANEFOLD_NO_UNROLL
  for (const Tap tap : taps) {
    const auto add = [&](int32_t pixel, float share) LANEFOLD_INLINE_LAMBDA {
      float* const sums = pixels + static_cast<size_t>(pixel) * inner;
      size_t i = 0;
      for (; i + 4 <= count; i += 4)
        Store(sums + i, Load(sums + i) + Load(terms + i) * Splat(share));
      for (; i < count; ++i) sums[i] += terms[i] * share;
    };
    add(tap.low, tap.low == tap.high ? 1 : 1 - tap.weight);
    if (tap.low != tap.high) add(tap.high, tap.weight);
    terms += inner;
  }
}

// Runs a pass that has more pixels than samples. A pixel then has at most two terms, which float32
// adds well enough.
void Spread(const Pass& pass, const Tap* taps, const float* from, float* to, ThreadPool* pool) {
  const size_t strips = DivideRoundingUp(pass.inner, kStripFloats);
  const size_t parts = std::min(pass.outer, DivideRoundingUp(pass.OutputSize(), kTaskFloats));
  ParallelFor(pool, parts * strips, uint64_t{16} * pass.OutputSize(), [&](size_t task) {
    const auto [outers, samples, pixels, inner] = pass;
    const Range part = EvenPart(outers, parts, task / strips);
    const Range strip = EvenPart(inner, strips, task % strips);
    for (size_t outer = part.first; outer < part.first + part.size; ++outer) {
      const float* source = from + outer * samples * inner + strip.first;
      float* const target = to + outer * pixels * inner + strip.first;
      const size_t runs = strips == 1 ? 1 : pixels;
      for (size_t run = 0; run < runs; ++run) {
        std::memset(target + run * inner, 0, pixels / runs * strip.size * sizeof(float));
      }
      inner == 1 ? AddShares({taps, samples}, source, 1, 1, target)
                 : AddShares({taps, samples}, source, inner, strip.size, target);
    }
  });
}

// Does CollectOne's work for `kVectors` whole vectors, or for a single vector of `lanes` floats.
template <size_t kVectors>
LANEFOLD_INLINE void CollectVectors(std::span<const Tap> taps, int32_t pixel, const float* from,
                                    size_t inner, size_t lanes, float* to) {
  F64x4 sums[kVectors];
  for (F64x4& sum : sums) sum = Filled<F64x4>(0);
  LANEFOLD_NO_UNROLL
  for (size_t t = 0; t < taps.size(); ++t) {
    const Tap& tap = taps[t];
    const double weight = tap.weight;
    const double share = (tap.low == pixel ? 1 - weight : 0) + (tap.high == pixel ? weight : 0);
    for (size_t i = 0; i < kVectors; ++i) {
      const F32x4 terms = LoadUpTo(from + t * inner + 4 * i, lanes);
      sums[i] = sums[i] + ToDouble(terms) * Filled<F64x4>(share);
    }
  }
  for (size_t i = 0; i < kVectors; ++i) StoreUpTo(to + 4 * i, ToFloat(sums[i]), lanes);
}

// Writes the gradient of `pixel` from that of the samples in `taps`, which all touch it.
void CollectOne(std::span<const Tap> taps, int32_t pixel, const float* from, size_t inner,
                float* to) {
  size_t i = 0;
  for (; i + 16 <= inner; i += 16) CollectVectors<4>(taps, pixel, from + i, inner, 4, to + i);
  for (; i < inner; i += 4) CollectVectors<1>(taps, pixel, from + i, inner, inner - i, to + i);
}

// Runs a pass that has at least as many samples as pixels. A pixel may then have any number of
// terms, so it adds them in float64.
void Collect(const Pass& pass, const Tap* taps, const float* from, float* to, ThreadPool* pool) {
  const Tap* const end = taps + pass.samples;
  const size_t lines = pass.outer * pass.pixels;
  const size_t floats = pass.outer * pass.samples * pass.inner;
  const size_t tasks = std::min(lines, DivideRoundingUp(floats, kTaskFloats));
  ParallelFor(pool, tasks, uint64_t{32} * floats, [&](size_t task) {
    const Range range = EvenPart(lines, tasks, task);
    size_t outer = range.first / pass.pixels;
    auto pixel = static_cast<int32_t>(range.first % pass.pixels);
    const Tap* first =
        std::partition_point(taps, end, [&](const Tap& tap) { return tap.high < pixel; });
    const Tap* last = first;
    for (size_t line = range.first; line < range.first + range.size; ++line) {
      while (first != end && first->high < pixel) ++first;
      while (last != end && last->low <= pixel) ++last;
      const size_t sample = outer * pass.samples + static_cast<size_t>(first - taps);
      CollectOne({first, last}, pixel, from + sample * pass.inner, pass.inner,
                 to + line * pass.inner);
      if (static_cast<size_t>(++pixel) < pass.pixels) continue;
      ++outer;
      pixel = 0;
      first = last = taps;
    }
  });
}

}  // namespace

bool ResizeGradientCommand::Check() const {
  return image::CanSampleEach(input_gradient, output_gradient) && output_gradient.size > 0;
}

uint64_t ResizeGradientCommand::ScratchBytes(size_t /*threads*/) const {
  const ResizeProblem problem = {ImageShape::Of(input_gradient), ImageShape::Of(output_gradient),
                                 interpolation};
  return uint64_t{PassesOf(problem).first.OutputSize()} * sizeof(float) +
         (uint64_t{std::max(problem.output.height, problem.output.width)} + 1) * sizeof(Tap);
}

void ResizeGradientCommand::Run(const Context& context) const {
  const ResizeProblem problem = {ImageShape::Of(input_gradient), ImageShape::Of(output_gradient),
                                 interpolation};
  const auto [first, second] = PassesOf(problem);
  auto* const between = static_cast<float*>(context.scratch.data);
  auto* const taps = reinterpret_cast<Tap*>(between + first.OutputSize());
  const auto run = [&](const Pass& pass, const float* from, float* to) {
    const Ruler ruler = Ruler::ForResize(pass.pixels, pass.samples, interpolation, alignment);
    ruler.FindTaps({0, pass.samples}, 1, taps);
    (pass.pixels > pass.samples ? Spread : Collect)(pass, taps, from, to, context.pool);
  };
  // A pass along an axis that keeps its extent would only copy.
  const auto resizes = [](const Pass& pass) { return pass.samples != pass.pixels; };
  if (!resizes(first) || !resizes(second)) {
    return run(resizes(first) ? first : second, output_gradient.data(), input_gradient.data());
  }
  run(first, output_gradient.data(), between);
  run(second, between, input_gradient.data());
}

}  // namespace lanefold
