#include "src/kernels/pool/pool.h"

#include <algorithm>
#include <span>
#include <type_traits>
#include <utility>

#include "src/base/f64x4.h"
#include "src/kernels/pool/grid.h"
#include "src/kernels/pool/small_maxima.h"
#include "src/kernels/pool/walk.h"

namespace lanefold {
namespace pooling {
namespace {

// The longest float32 chains of a mean: of a whole window, and of a part of a larger one.
constexpr size_t kMaxWindowChain = 64;
constexpr size_t kMaxPartChain = 32;
// The hasty loops take the taps from a list on the stack.
constexpr size_t kMaxListedTaps = 1 << 15;

// An input of up to this many floats may be in the second-level cache.
constexpr size_t kCachedFloats = 1 << 18;

struct Pooling {
  const void* input;
  size_t input_size;
  void* output;
  // The op's FoldCarefully.
  void (*carefully)(const Run& run, const Pooling& pooling, size_t shift, size_t offset,
                    size_t count);
};

size_t Divisor(const Run& run) { return std::max<size_t>(1, run.taps); }

template <class T>
struct MaxFold {
  Vec<T> best;

  explicit MaxFold(const Run& run) : best(Splat(Lowest<T>(run))) {}
  void Add(Vec<T> x) { best = Larger(best, x); }
  Vec<T> Result() const { return best; }
};

template <class T>
struct WideMeanFold {
  F64x2 count;
  F64x4 sum{};

  explicit WideMeanFold(const Run& run) : count(Splat(static_cast<double>(Divisor(run)))) {}
  void Add(Vec<T> x) { sum = sum + ToDouble(x); }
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

// Folds the windows of `count` neighbouring outputs, a vector at a time. The offsets count from
// those of the run. It is right for any values, and safe at the very end of the input.
template <template <class> class Fold, class T>
[[gnu::noinline]] void FoldCarefully(const Run& run, const Pooling& pooling, size_t shift,
                                     size_t offset, size_t count) {
  const Source<T> input = {static_cast<const T*>(pooling.input), pooling.input_size};
  T* const to = static_cast<T*>(pooling.output) + run.output + offset;
  const Fold<T> empty(run);
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += 4) {
    Fold<T> fold = empty;
    run.ForEachTap(shift, i,
                   [&](size_t at, size_t) LANEFOLD_INLINE_LAMBDA { fold.Add(input.At(at)); });
    StoreUpTo(to + i, fold.Result(), count - i);
  }
}

// The vectors that a step folds together: `kPieces` pieces, `gap` bytes apart, of `kWidth` each.
template <size_t kPieces, size_t kWidth>
struct Step {
  static constexpr size_t kVectors = kPieces * kWidth;
  const uint8_t* first;
  size_t gap;

  // Calls `visit(i, x)` with each vector of one tap.
  template <class Visit>
  LANEFOLD_INLINE void Read(size_t tap, Visit visit) const {
    for (size_t piece = 0; piece < kPieces; ++piece) {
      const auto* from = reinterpret_cast<const float*>(Opaque(Opaque(first + tap) + piece * gap));
      for (size_t i = 0; i < kWidth; ++i) visit(piece * kWidth + i, Load(from + 4 * i));
    }
  }

  // The same for each of some taps, of which there is at least one. The first gives `values`.
  template <class Visit>
  LANEFOLD_INLINE void Fold(Taps taps, F32x4* values, Visit visit) const {
    Read(taps[0], [&](size_t i, F32x4 x) LANEFOLD_INLINE_LAMBDA { values[i] = x; });
    LANEFOLD_NO_UNROLL
    for (const size_t tap : taps.subspan(1)) Read(tap, visit);
  }

  LANEFOLD_INLINE void Sum(Taps taps, F32x4* sums) const {
    Fold(taps, sums, [&](size_t i, F32x4 x) LANEFOLD_INLINE_LAMBDA { sums[i] = sums[i] + x; });
  }
};

template <size_t kCount>
LANEFOLD_INLINE F32x4 Total(const F32x4* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    return Total<kCount / 2>(vectors) + Total<kCount / 2>(vectors + kCount / 2);
  }
}

// A hasty fold puts a step's results in `values`. They are right unless it returns a NaN.

// Max keeps a NaN of the first tap. Sums find a later one in half the instructions that it would
// take to keep it.
struct HastyMax {
  explicit HastyMax(const Run& /*run*/) {}

  template <class Step>
  LANEFOLD_INLINE F32x4 operator()(Step step, Taps taps, F32x4* values) const {
    F32x4 sums[4] = {};
    step.Fold(taps, values, [&](size_t i, F32x4 x) LANEFOLD_INLINE_LAMBDA {
      values[i] = Max(values[i], x);
      sums[i] = sums[i] + x;
    });
    return Total<4>(sums);
  }
};

// Floats without a sign, as after a ReLU, order as their bits do, with NaN above all. One with a
// sign has higher bits still, so it shows in the result.
struct UnsignedMax {
  explicit UnsignedMax(const Run& /*run*/) {}

  template <class Step>
  LANEFOLD_INLINE F32x4 operator()(Step step, Taps taps, F32x4* values) const {
    step.Fold(taps, values, [&](size_t i, F32x4 x) LANEFOLD_INLINE_LAMBDA {
      values[i] = {wasm_u32x4_max(values[i].raw, x.raw)};
    });
    F32x4 signs = values[0];
    for (size_t i = 1; i < Step::kVectors; ++i) signs = signs | values[i];
    return BitCast<F32x4>(BitCast<I32x4>(signs) >> 31);
  }
};

// A float32 sum may overflow where the mean would not.
struct ShortMean {
  F32x4 count;

  explicit ShortMean(const Run& run) : count(Splat(static_cast<float>(run.taps))) {}

  template <class Step>
  LANEFOLD_INLINE F32x4 operator()(Step step, Taps taps, F32x4* values) const {
    step.Sum(taps, values);
    const F32x4 total = Total<Step::kVectors>(values);
    // The other loops start from 0, and so never give a sum of -0.
    for (size_t i = 0; i < Step::kVectors; ++i) values[i] = (values[i] + F32x4{}) / count;
    return total - total;
  }
};

struct LongMean {
  F64x4 count;

  explicit LongMean(const Run& run) : count(Filled<F64x4>(static_cast<double>(run.taps))) {}

  template <class Step>
  LANEFOLD_INLINE F32x4 operator()(Step step, Taps taps, F32x4* values) const {
    F64x4 sums[Step::kVectors] = {};
    F64x4* const totals = Opaque(sums);  // In memory, since a chain needs the registers.
    LANEFOLD_NO_UNROLL
    for (size_t first = 0; first < taps.size(); first += kMaxPartChain) {
      step.Sum(taps.subspan(first, std::min(kMaxPartChain, taps.size() - first)), values);
      for (size_t i = 0; i < Step::kVectors; ++i) totals[i] = totals[i] + ToDouble(values[i]);
    }
    for (size_t i = 0; i < Step::kVectors; ++i) values[i] = ToFloat(totals[i] / count);
    const F32x4 total = Total<Step::kVectors>(values);
    return total - total;
  }
};

void FoldSigned(const Run& run, const Pooling& pooling, Taps taps, const Grid& grid);

// A step takes its pieces along the inner line. The last may overlap the one before, and in too
// short a line a step takes one piece several times.
template <class Fold, size_t kPieces, size_t kWidth>
[[gnu::noinline]] void FoldGrid(const Run& run, const Pooling& pooling, const Taps taps,
                                const Grid& grid) {
  const auto [channel, lanes, outer, inner, excess] = grid;
  const float* const input = static_cast<const float*>(pooling.input) + run.input;
  float* const output = static_cast<float*>(pooling.output) + run.output;
  const size_t taken = inner.count < kPieces ? 1 : kPieces;
  const size_t gap = taken < kPieces ? 0 : inner.stride;
  const size_t output_gap = taken < kPieces ? 0 : inner.output_stride;
  const Fold fold(run);
  LANEFOLD_NO_UNROLL
  for (size_t line = 0; line < outer.count; ++line) {
    const float* from = input + channel + line * outer.stride;
    float* to = output + channel + line * outer.output_stride;
    LANEFOLD_NO_UNROLL
    for (size_t left = inner.count;;) {
      F32x4 values[kPieces * kWidth];
      const F32x4 doubts =
          fold(Step<kPieces, kWidth>{reinterpret_cast<const uint8_t*>(from), gap * sizeof(float)},
               taps, values);
      for (size_t piece = 0; piece < kPieces; ++piece) {
        float* const at = Opaque(to + piece * output_gap);
        for (size_t i = 0; i < kWidth; ++i) {
          StoreUpTo(at + 4 * i, values[piece * kWidth + i], kWidth > 1 ? 4 : lanes);
        }
      }
      if (AnyBitSet(doubts != doubts)) [[unlikely]] {
        if constexpr (std::is_same_v<Fold, UnsignedMax>)
          return FoldSigned(run, pooling, taps, grid);
        LANEFOLD_NO_UNROLL
        for (size_t piece = 0; piece < taken; ++piece) {
          pooling.carefully(run, pooling, static_cast<size_t>(from - input) + piece * gap,
                            static_cast<size_t>(to - output) + piece * output_gap, lanes);
        }
      }
      left -= taken;
      if (left == 0) break;
      const size_t advance = kPieces == 1 ? 1 : std::min(left, taken);
      left += taken - advance;
      const size_t back = left == taken ? excess : 0;
      from += advance * inner.stride - back;
      to += advance * inner.output_stride - back;
    }
  }
}

void FoldSigned(const Run& run, const Pooling& pooling, Taps taps, const Grid& grid) {
  if (taps.size() > kMaxSmallWindow) return FoldGrid<HastyMax, 1, 4>(run, pooling, taps, grid);
  FindSmallMaxima(grid, taps, static_cast<const float*>(pooling.input) + run.input,
                  static_cast<float*>(pooling.output) + run.output);
}

using GridLoop = void (*)(const Run&, const Pooling&, Taps, const Grid&);

// For pieces of 16 channels, and of up to 4.
constexpr GridLoop kMaxLoops[] = {FoldGrid<UnsignedMax, 2, 4>, FoldGrid<HastyMax, 4, 1>};
constexpr GridLoop kSignedMaxLoops[] = {FoldSigned, FoldGrid<HastyMax, 4, 1>};
constexpr GridLoop kShortMeanLoops[] = {FoldGrid<ShortMean, 2, 4>, FoldGrid<ShortMean, 4, 1>};
constexpr GridLoop kLongMeanLoops[] = {FoldGrid<LongMean, 2, 4>, FoldGrid<LongMean, 4, 1>};

// Returns how many of the run's pixels it has done. A vector of fewer than four channels reads
// lanes from later pixels, so at the end of the input it leaves the last few.
size_t FoldHastily(const Run& run, const Pooling& pooling, const GridLoop* loops) {
  if (run.taps == 0 || run.taps > kMaxListedTaps) return 0;
  size_t taps[kMaxListedTaps];
  size_t* next = taps;
  run.ForEachTap(0, 0, [&](size_t at, size_t) { *next++ = (at - run.input) * sizeof(float); });
  const size_t last_tap = run.input + next[-1] / sizeof(float);
  const size_t channels = run.channels;
  Line pixels = {run.pixels, run.stride, run.output_stride};
  while (pixels.count > 0 && channels < 4 &&
         last_tap + (pixels.count - 1) * run.stride + 4 > pooling.input_size) {
    --pixels.count;
  }
  // The passes below each read a part of every pixel, and no prefetcher follows such hops. And one
  // more piece of 16 is quicker than three vectors.
  if (channels > 20 && (pooling.input_size > kCachedFloats || channels % 16 > 8)) {
    const size_t pieces = DivideRoundingUp(channels, 16);
    const size_t gap = std::min<size_t>(channels - 16, 16);
    const size_t excess = gap * (pieces - 1) + 16 - channels;
    loops[0](run, pooling, {taps, next}, {0, 16, pixels, {pieces, gap, gap}, excess});
    return pixels.count;
  }
  const auto fold = [&](size_t first, size_t lanes, size_t count) __attribute__((noinline)) {
    if (count == 0 || pixels.count == 0) return;
    Grid grid = {first, lanes, {count, lanes, lanes}, pixels};
    const bool is_wide = lanes == 16;
    if (count >= pixels.count || (is_wide && count >= 4)) std::swap(grid.outer, grid.inner);
    loops[is_wide ? 0 : 1](run, pooling, {taps, next}, grid);
  };
  // What is left after whole pieces of 16 ends at the last channel, and so may overlap them.
  const size_t lanes = std::min<size_t>(channels, 4);
  const size_t rest = DivideRoundingUp(channels % 16, 4);
  fold(0, 16, channels / 16);
  if (rest * lanes <= channels) {
    fold(channels - rest * lanes, lanes, rest);
  } else {
    fold(0, 4, rest - 1);
    fold(channels - 4, 4, 1);
  }
  return pixels.count;
}

// Shares out `kVectors` whole vectors of an output's gradient, or one of `lanes`.
template <size_t kVectors>
LANEFOLD_INLINE void Share(const Run& run, size_t pixel, size_t channel, size_t lanes, F32x4 count,
                           const float* dy, float* dx) {
  F32x4 shares[kVectors];
  dy += run.output + pixel * run.output_stride + channel;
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
  const bool is_float = input.dtype == DType::kFloat32;
  const bool is_mean = op == PoolOp::kMean;
  constexpr decltype(Pooling::carefully) kCarefulLoops[2][2] = {
      {FoldCarefully<MaxFold, int32_t>, FoldCarefully<WideMeanFold, int32_t>},
      {FoldCarefully<MaxFold, float>, FoldCarefully<WideMeanFold, float>}};
  const Pooling pooling = {input.data(), input.size, output.data(),
                           kCarefulLoops[is_float][is_mean]};
  // A sign among the first few values spares every run a false start.
  const std::span sample(static_cast<const int32_t*>(input.data()),
                         std::min<size_t>(input.size, 8));
  const bool has_signs = std::ranges::any_of(sample, [](int32_t bits) { return bits < 0; });
  const GridLoop* const maxima = has_signs ? kSignedMaxLoops : kMaxLoops;
  const auto loop = [&](const pooling::Run& pixels) {
    const pooling::Run run = pixels.Joined();
    const GridLoop* const means = run.taps <= kMaxWindowChain ? kShortMeanLoops : kLongMeanLoops;
    size_t pixel = is_float ? FoldHastily(run, pooling, is_mean ? means : maxima) : 0;
    for (; pixel < run.pixels; ++pixel) {
      pooling.carefully(run, pooling, pixel * run.stride, pixel * run.output_stride, run.channels);
    }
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
