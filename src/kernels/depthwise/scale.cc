#include "src/kernels/depthwise/scale.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"

namespace lanefold::depthwise {
namespace {

// Scaling takes about this many floats at a time.
constexpr size_t kScaledFloats = 256;

// Multiplies `count` floats by their weights and adds the bias, and does the same `apart` floats
// further on. The caller has turned each -0 of the bias into +0, so no sum can be -0 and a plain
// maximum gives the bits of Relu. The product is rounded before the addition, as it is on the
// general path.
template <bool kRectifies>
void ScaleRuns(const float* from, const float* weights, const float* bias, F32x4 ceiling,
               size_t count, size_t apart, float* to) {
  const auto finish = [&](F32x4 x) { return kRectifies ? Min(Max(x, F32x4{}), ceiling) : x; };
  LANEFOLD_NO_UNROLL
  for (; count >= 16; count -= 16) {
    const float* const from_apart = Opaque(from + apart);
    float* const to_apart = Opaque(to + apart);
    LANEFOLD_UNROLL
    for (size_t i = 0; i < 16; i += 4) {
      const F32x4 weight = Load(weights + i);
      const F32x4 offset = Load(bias + i);
      Store(to + i, finish(Load(from + i) * weight + offset));
      Store(to_apart + i, finish(Load(from_apart + i) * weight + offset));
    }
    from = Opaque(from + 16);
    weights = Opaque(weights + 16);
    bias = Opaque(bias + 16);
    to = Opaque(to + 16);
  }
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += 4) {
    LANEFOLD_NO_UNROLL
    for (const size_t at : {i, i + apart}) {
      const F32x4 sum = LoadUpTo(from + at, count - i) * Load(weights + i) + Load(bias + i);
      StoreUpTo(to + at, finish(sum), count - i);
    }
  }
}

}  // namespace

bool OnlyScales(const DepthwiseShape& shape) {
  const auto is_identity = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.outputs == axis.extent;
  };
  return shape.multiplier == 1 && shape.channels <= kScaledFloats && is_identity(shape.height) &&
         is_identity(shape.width);
}

// The weights and the bias are repeated for several pixels, so that the loop fills its vectors
// however few the channels are.
void Scale(std::span<const float> input, std::span<const float> filter,
           const SplitEpilogue& epilogue, float* output, ThreadPool* pool) {
  const size_t channels = filter.size();
  const size_t size = input.size();
  const size_t period = std::min(size, kScaledFloats / channels * channels);
  float weights[kScaledFloats] = {};
  float bias[kScaledFloats] = {};
  const auto repeat = [&](const float* from, float zero, float* to) {
    for (size_t i = 0; i < channels; ++i) to[i] = from[i] + zero;
    for (size_t done = channels; done < period; done *= 2) {
      std::copy_n(to, std::min(done, period - done), to + done);
    }
  };
  repeat(filter.data(), -0.0f, weights);
  if (epilogue.bias != nullptr) repeat(epilogue.bias, 0.0f, bias);
  const F32x4 ceiling = Splat(epilogue.rectifier.ceiling);
  const auto scale = epilogue.rectifier.floor == 0 ? ScaleRuns<true> : ScaleRuns<false>;

  const size_t task_size = 64 * period;
  ParallelFor(pool, DivideRoundingUp(size, task_size), uint64_t{8} * size, [&](size_t task) {
    const size_t first = task * task_size;
    const size_t count = std::min(task_size, size - first);
    // The two runs that share their weights lie far apart, so that each is a stream of its own.
    const size_t half = count / period / 2 * period;
    const auto scale_from = [&](size_t done, size_t apart) {
      scale(input.data() + first + done, weights, bias, ceiling, std::min(period, count - done),
            apart, output + first + done);
    };
    for (size_t done = 0; done < half; done += period) scale_from(done, half);
    for (size_t done = 2 * half; done < count; done += period) scale_from(done, 0);
    ApplyEpilogue(epilogue.rest, output, first, count / channels, channels, {0, channels});
  });
}

}  // namespace lanefold::depthwise
