#include "src/kernels/pool/pool.h"

#include <algorithm>
#include <type_traits>

#include "src/base/f64x4.h"
#include "src/kernels/pool/walk.h"

namespace lanefold {
namespace pooling {
namespace {

// The longest float32 chains of a mean: of a whole window, and of one of its rows.
constexpr size_t kMaxWindowChain = 64;
constexpr size_t kMaxRowChain = 256;

size_t Divisor(const Run& run) { return std::max<size_t>(1, run.taps()); }

// A fold takes one window of four channels. It is made once for a run, and copied for each window.

template <class T>
struct MaxFold {
  using Lane = T;
  static constexpr bool kTuned = std::is_same_v<T, float>;
  Vec<T> best;

  explicit MaxFold(const Run& run) : best(Pinned(Lowest<T>(run))) {}
  void Add(Vec<T> x) { best = Larger(best, x); }
  void EndRow() {}
  Vec<T> Result() const { return best; }
};

struct ShortMeanFold {
  using Lane = float;
  static constexpr bool kTuned = true;
  F32x4 count;
  F32x4 sum{};

  explicit ShortMeanFold(const Run& run) : count(Splat(static_cast<float>(Divisor(run)))) {}
  void Add(F32x4 x) { sum = sum + x; }
  void EndRow() {}
  F32x4 Result() const { return sum / count; }
};

template <class T>
struct WideMeanFold {
  using Lane = T;
  static constexpr bool kTuned = false;
  F64x2 count;
  F64x4 sum{};

  explicit WideMeanFold(const Run& run) : count(Splat(static_cast<double>(Divisor(run)))) {}
  void Add(Vec<T> x) { sum = sum + ToDouble(x); }
  void EndRow() {}
  Vec<T> Result() const {
    const F64x4 mean = sum / F64x4{count, count};
    if constexpr (std::is_same_v<T, float>) {
      return ToFloat(mean);
    } else {
      return {wasm_i64x2_shuffle(wasm_i32x4_trunc_sat_f64x2_zero(mean.low.raw),
                                 wasm_i32x4_trunc_sat_f64x2_zero(mean.high.raw), 0, 2)};
    }
  }
};

struct RowwiseMeanFold {
  using Lane = float;
  static constexpr bool kTuned = true;
  WideMeanFold<float> rows;
  F32x4 sum{};

  explicit RowwiseMeanFold(const Run& run) : rows(run) {}
  void Add(F32x4 x) { sum = sum + x; }
  void EndRow() {
    rows.Add(sum);
    sum = Splat(0.0f);
  }
  F32x4 Result() const { return rows.Result(); }
};

// A step takes four vectors along the channels of one pixel, or one vector in each of four pixels,
// or a single vector. Only the last kind is safe at the very end of the input.
enum class Step : uint8_t { kChannels, kPixels, kOne };

// Folds some channels of some of a run's pixels. The ranges must be whole numbers of steps, except
// that the last vector of channels may be partly filled.
template <class Fold, Step kStep, class T = typename Fold::Lane>
[[gnu::noinline]] void FoldBlock(const Run run, const Source<T> input, T* output, Range pixels,
                                 Range channels) {
  constexpr size_t kVectors = kStep == Step::kOne ? 1 : 4;
  const size_t input_gap = kStep == Step::kChannels ? 4 : run.stride;
  const size_t output_gap = kStep == Step::kChannels ? 4 : run.channels;
  const size_t end = channels.first + channels.size;
  const Fold empty(run);
  LANEFOLD_NO_UNROLL
  for (size_t pixel = pixels.first; pixel < pixels.first + pixels.size;
       pixel += kStep == Step::kPixels ? 4 : 1) {
    LANEFOLD_NO_UNROLL
    for (size_t channel = channels.first; channel < end;
         channel += kStep == Step::kChannels ? 16 : 4) {
      Fold folds[] = {empty, empty, empty, empty};
      const auto add = [&](size_t at, size_t) LANEFOLD_INLINE_LAMBDA {
        if constexpr (kStep == Step::kOne) return folds[0].Add(input.At(at));
        const T* const from = Opaque(input.data + at);
        for (size_t i = 0; i < 4; ++i) folds[i].Add(Load(from + i * input_gap));
      };
      run.ForEachTap(pixel * run.stride, channel, add, [&]() LANEFOLD_INLINE_LAMBDA {
        for (size_t i = 0; i < kVectors; ++i) folds[i].EndRow();
      });
      T* const to = Opaque(output + run.output + pixel * run.channels + channel);
      const size_t lanes = kStep == Step::kChannels ? 4 : end - channel;
      for (size_t i = 0; i < kVectors; ++i)
        StoreUpTo(to + i * output_gap, folds[i].Result(), lanes);
    }
  }
}

template <class Fold, class T>
void FoldRun(const Run& run, Source<T> input, T* output) {
  Range pixels = {0, run.pixels};
  Range channels = {0, run.channels};
  if constexpr (Fold::kTuned) {
    channels = {run.channels - run.channels % 16, run.channels % 16};
    if (channels.first > 0) {
      FoldBlock<Fold, Step::kChannels>(run, input, output, pixels, {0, channels.first});
    }
    if (channels.size == 0) return;
    // A partly filled vector reads up to three lanes from later pixels. At the end of the input
    // there are none, so the last pixels are left to the loop that checks its bounds.
    const size_t spared = run.End() + 3 > input.size ? std::min<size_t>(3, run.pixels) : 0;
    pixels.first = (run.pixels - spared) / 4 * 4;
    pixels.size -= pixels.first;
    if (pixels.first > 0) {
      FoldBlock<Fold, Step::kPixels>(run, input, output, {0, pixels.first}, channels);
    }
  }
  if (pixels.size > 0) FoldBlock<Fold, Step::kOne>(run, input, output, pixels, channels);
}

bool AllFinite(const float* values, size_t count) {
  F32x4 flaws = {};
  for (size_t i = 0; i < count; i += 4) {
    const F32x4 x = LoadUpTo(values + i, count - i);
    flaws = flaws | (x - x);
  }
  return !AnyBitSet(flaws);
}

void MeanOfRun(const Run& run, Source<float> input, float* output) {
  if (run.width <= kMaxRowChain) {
    if (run.taps() <= kMaxWindowChain) {
      FoldRun<ShortMeanFold>(run, input, output);
    } else {
      FoldRun<RowwiseMeanFold>(run, input, output);
    }
    // A float32 sum may overflow where the mean would not.
    if (AllFinite(output + run.output, run.pixels * run.channels)) return;
  }
  FoldRun<WideMeanFold<float>>(run, input, output);
}

// Shares out `kVectors` whole vectors of an output's gradient, or one of `lanes`.
template <size_t kVectors>
LANEFOLD_INLINE void Share(const Run& run, size_t pixel, size_t channel, size_t lanes, F32x4 count,
                           const float* dy, float* dx) {
  F32x4 shares[kVectors];
  dy += run.output + pixel * run.channels + channel;
  for (size_t i = 0; i < kVectors; ++i) shares[i] = LoadUpTo(dy + 4 * i, lanes) / count;
  run.ForEachTap(pixel * run.stride, channel, [&](size_t at, size_t) LANEFOLD_INLINE_LAMBDA {
    float* const to = Opaque(dx + at);
    for (size_t i = 0; i < kVectors; ++i) {
      StoreUpTo(to + 4 * i, LoadUpTo(to + 4 * i, lanes) + shares[i], lanes);
    }
  });
}

[[gnu::noinline]] void ShareRun(const Run run, const float* dy, float* dx) {
  const F32x4 count = Splat(static_cast<float>(Divisor(run)));
  for (size_t pixel = 0; pixel < run.pixels; ++pixel) {
    size_t channel = 0;
    for (; channel + 16 <= run.channels; channel += 16) {
      Share<4>(run, pixel, channel, 4, count, dy, dx);
    }
    for (; channel < run.channels; channel += 4) {
      Share<1>(run, pixel, channel, run.channels - channel, count, dy, dx);
    }
  }
}

}  // namespace
}  // namespace pooling

bool PoolShape::Fits(const Tensor& input, const Shape& taps, const WindowFields& window,
                     const Tensor& output) {
  const size_t rank = input.rank();
  return (rank == 4 || rank == 5) && output.rank() == rank && taps.size() == rank - 2 &&
         input.dtype != DType::kBool && output.dtype == input.dtype &&
         input.shape[0] == output.shape[0] && input.shape.back() == output.shape.back() &&
         PoolShape::Of(input, taps, window, output).window.Check().ok();
}

PoolShape PoolShape::Of(const Tensor& input, const Shape& taps, const WindowFields& window,
                        const Tensor& output) {
  return {input.shape[0], input.shape.back(), window.Bind(input.shape, taps, output.shape)};
}

bool PoolCommand::Check() const { return PoolShape::Fits(input, taps, window, output); }

void PoolCommand::Run(const Context& context) const {
  using namespace pooling;
  const PoolShape shape = PoolShape::Of(input, taps, window, output);
  const Source<float> floats = InputOf<float>(shape, input.data());
  const Source<int32_t> integers = InputOf<int32_t>(shape, input.data());
  const auto loop = [&](const pooling::Run& pixels) {
    const pooling::Run run = pixels.Joined();
    if (input.dtype == DType::kFloat32) {
      if (op == PoolOp::kMean) return MeanOfRun(run, floats, static_cast<float*>(output.data()));
      return FoldRun<MaxFold<float>>(run, floats, static_cast<float*>(output.data()));
    }
    auto* const to = static_cast<int32_t*>(output.data());
    if (op == PoolOp::kMean) return FoldRun<WideMeanFold<int32_t>>(run, integers, to);
    FoldRun<MaxFold<int32_t>>(run, integers, to);
  };
  ForEachRun(shape, loop, context.pool);
}

bool MeanPoolGradientCommand::Check() const {
  return PoolShape::Fits(input_gradient, taps, window, output_gradient);
}

void MeanPoolGradientCommand::Run(const Context& context) const {
  const float* const dy = output_gradient.data();
  float* const dx = input_gradient.data();
  pooling::ScatterRuns(
      PoolShape::Of(input_gradient, taps, window, output_gradient), dx,
      [&](const pooling::Run& run) { pooling::ShareRun(run.Joined(), dy, dx); }, context.pool);
}

}  // namespace lanefold
