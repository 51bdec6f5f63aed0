#include "src/kernels/pool/winners.h"

#include <algorithm>
#include <span>

#include "src/kernels/pool/walk.h"

namespace lanefold {
namespace pooling {
namespace {

template <class T>
struct Contest {
  Source<T> input;
  Source<T> filter;
  Tie tie;
};

template <class T>
Contest<T> ContestOf(const PoolShape& shape, const void* input, const void* filter, Tie tie) {
  const size_t weights = shape.window.taps() * shape.channels;
  return {InputOf<T>(shape, input), {static_cast<const T*>(filter), weights}, tie};
}

// A winner is named by its offset in the input or in the filter. All four lanes of a label hold the
// offset of the vector's first lane.
enum class Label : uint8_t { kInput, kWeight };

// The best of a window so far, for four channels.
template <class T>
struct Leader {
  Vec<T> best;
  I32x4 label;

  // Compares the leader with another tap. Labels rise from tap to tap, so Max picks the newer one.
  // In the lanes where `ties_win` is set, an equal value also takes the lead.
  LANEFOLD_INLINE void Meet(Vec<T> x, I32x4 its_label, I32x4 ties_win = Splat(0)) {
    const Vec<T> larger = Larger(best, x);
    const I32x4 stays = AndNot(BitCast<I32x4>(larger) == BitCast<I32x4>(best),
                               BitCast<I32x4>(x == best) & ties_win);
    label = Max(label, AndNot(its_label, stays));
    best = larger;
  }
};

inline I32x4 LabelOf(size_t offset) { return Splat(static_cast<int32_t>(offset)); }

// The lanes of a vector of outputs: `count` of them or four, `step` apart from `first` on.
struct Lanes {
  size_t first;
  size_t step;
  size_t count;

  template <class T>
  LANEFOLD_INLINE void Write(T* output, Vec<T> v) const {
    if (step == 1) return StoreUpTo(output + first, v, count);
    T values[4];
    Store(values, v);
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < std::min<size_t>(count, 4); ++i) output[first + i * step] = values[i];
  }
};

// Calls `finish(lanes, maxima, winners)` for each vector of outputs, from channel `first` on. The
// lanes are channels, or else pixels if there is only one channel.
template <Label kLabel, class T, class Finish>
[[gnu::noinline]] void FindWinners(const Contest<T> contest, const Run run, size_t first,
                                   const Finish finish) {
  const Vec<T> lowest = Splat(Lowest<T>(run));
  const I32x4 ties_win = Splat(contest.tie == Tie::kLast ? -1 : 0);
  const auto find = [&](size_t pixel, size_t channel, auto read) LANEFOLD_INLINE_LAMBDA {
    const size_t shift = pixel * run.stride;
    const size_t start = kLabel == Label::kInput ? run.input + shift : run.weight;
    Leader<T> leader = {lowest, LabelOf(start + channel)};
    run.ForEachTap(shift, channel, [&](size_t at, size_t weight) LANEFOLD_INLINE_LAMBDA {
      leader.Meet(read(at, weight), LabelOf(kLabel == Label::kInput ? at : weight), ties_win);
    });
    return leader;
  };
  const T* const filter = contest.filter.data;
  const bool is_grey = run.channels == 1 && run.pixels > 1;
  const I32x4 lane_offsets = LaneNumbers() * LabelOf(!is_grey                  ? 1
                                                     : kLabel == Label::kInput ? run.stride
                                                                               : 0);
  for (size_t pixel = 0; pixel < run.pixels; pixel += is_grey ? 4 : 1) {
    for (size_t channel = first; channel < run.channels; channel += 4) {
      const size_t count = is_grey ? run.pixels - pixel : run.channels - channel;
      Leader<T> leader;
      if (is_grey) {
        // Lanes past the run repeat its last pixel.
        const auto lane = [&](size_t i) { return std::min(i, count - 1) * run.stride; };
        const size_t offsets[] = {lane(1), lane(2), lane(3)};
        leader = find(pixel, 0, [&](size_t at, size_t weight) LANEFOLD_INLINE_LAMBDA {
          const T* const from = contest.input.data + at;
          const T values[] = {from[0], from[offsets[0]], from[offsets[1]], from[offsets[2]]};
          return filter != nullptr ? Load(values) + Splat(filter[weight]) : Load(values);
        });
      } else {
        leader = find(pixel, channel, [&](size_t at, size_t weight) LANEFOLD_INLINE_LAMBDA {
          const Vec<T> x = contest.input.At(at);
          return filter != nullptr ? x + contest.filter.At(weight) : x;
        });
      }
      finish(Lanes{run.output + pixel * run.output_stride + channel,
                   is_grey ? run.output_stride : 1, count},
             leader.best, leader.label + lane_offsets);
    }
  }
}

template <class T>
void WriteWinners(const PoolShape& shape, const void* input, const void* filter, T* output,
                  int32_t* indices, ThreadPool* pool) {
  const Contest<T> contest = ContestOf<T>(shape, input, filter, Tie::kFirst);
  const auto loop = [&](const Run& run) {
    const I32x4 none = Splat(run.taps == 0 ? -1 : 0);
    FindWinners<Label::kInput>(contest, filter != nullptr ? run : run.Joined(), 0,
                               [=](Lanes lanes, Vec<T> best, I32x4 winners) {
                                 lanes.Write(output, best);
                                 if (indices != nullptr) lanes.Write(indices, winners | none);
                               });
  };
  ForEachRun(shape, loop, pool);
}

template <Label kLabel, class Total>
void AddToWinners(const Contest<float>& contest, const Run& run, size_t first, const float* dy,
                  Total* totals) {
  if (run.taps == 0 || first == run.channels) return;
  FindWinners<kLabel>(contest, run, first, [=](Lanes lanes, F32x4, I32x4 winners) {
    const auto [at, step, count] = lanes;
    totals[wasm_i32x4_extract_lane(winners.raw, 0)] += dy[at];
    if (count > 1) totals[wasm_i32x4_extract_lane(winners.raw, 1)] += dy[at + step];
    if (count > 2) totals[wasm_i32x4_extract_lane(winners.raw, 2)] += dy[at + 2 * step];
    if (count > 3) totals[wasm_i32x4_extract_lane(winners.raw, 3)] += dy[at + 3 * step];
  });
}

// Adds the gradient of plain max pooling, 16 channels a step, since training spends its time there.
// It returns the number of channels that it has done.
[[gnu::noinline]] size_t AddToFirstMaxima(const float* input, const Run run, const float* dy,
                                          float* dx) {
  const size_t channels = run.taps == 0 ? 0 : run.channels - run.channels % 16;
  const F32x4 lowest = Pinned(Lowest<float>(run));
  for (size_t pixel = 0; pixel < run.pixels; ++pixel) {
    for (size_t channel = 0; channel < channels; channel += 16) {
      const size_t shift = pixel * run.stride;
      const Leader<float> start = {lowest, LabelOf(run.input + shift + channel)};
      Leader<float> leaders[] = {start, start, start, start};
      run.ForEachTap(shift, channel, [&](size_t at, size_t) LANEFOLD_INLINE_LAMBDA {
        const float* const from = Opaque(input + at);
        for (size_t i = 0; i < 4; ++i) leaders[i].Meet(Load(from + 4 * i), LabelOf(at));
      });
      // Walking the window again is faster than storing to the winners' addresses, because those
      // stores would have to wait for the comparisons.
      const float* const from = Opaque(dy + run.output + pixel * run.output_stride + channel);
      run.ForEachTap(shift, channel, [&](size_t at, size_t) LANEFOLD_INLINE_LAMBDA {
        float* const to = Opaque(dx + at);
        for (size_t i = 0; i < 4; ++i) {
          const F32x4 wins = BitCast<F32x4>(leaders[i].label == LabelOf(at));
          Store(to + 4 * i, Load(to + 4 * i) + (Load(from + 4 * i) & wins));
        }
      });
    }
  }
  return channels;
}

// A filter that is left out passes too.
bool HasAWeightForEachTap(const Tensor& filter, const Shape& taps, const Tensor& input) {
  Shape shape = taps;
  shape.push_back(input.shape.back());
  return filter.buffer == nullptr || (filter.dtype == input.dtype && filter.shape == shape);
}

}  // namespace
}  // namespace pooling

bool WinnersCommand::Check() const {
  return PoolShape::Fits(input, taps, window, output) &&
         pooling::HasAWeightForEachTap(filter, taps, input) &&
         (!indices || indices.size == output.size);
}

void WinnersCommand::Run(const Context& context) const {
  const auto write = [&]<class T>(T* maxima) {
    pooling::WriteWinners(PoolShape::Of(input, taps, window, output), input.data(), filter.data(),
                          maxima, indices.data(), context.pool);
  };
  if (input.dtype == DType::kFloat32) {
    write(static_cast<float*>(output.data()));
  } else {
    write(static_cast<int32_t*>(output.data()));
  }
  if (origin == IndexOrigin::kBatch || indices.size == 0) return;
  const size_t batch = input.shape[0];
  const size_t count = indices.size / batch;
  for (size_t picture = 1; picture < batch; ++picture) {
    const auto start = static_cast<int32_t>(picture * (input.size / batch));
    LANEFOLD_NO_UNROLL
    for (int32_t& index : std::span(indices.data() + picture * count, count)) {
      index = std::max(index - start, -1);
    }
  }
}

bool WinnersInputGradientCommand::Check() const {
  return PoolShape::Fits(input, taps, window, output_gradient) &&
         pooling::HasAWeightForEachTap(filter, taps, input) && input_gradient.size == input.size;
}

void WinnersInputGradientCommand::Run(const Context& context) const {
  using namespace pooling;
  const PoolShape shape = PoolShape::Of(input, taps, window, output_gradient);
  const float* const dy = output_gradient.data();
  float* const dx = input_gradient.data();
  const Contest<float> contest = ContestOf<float>(shape, input.data(), filter.data(), tie);
  const auto loop = [&](const pooling::Run& run) {
    if (filter || tie == Tie::kLast) {
      return AddToWinners<Label::kInput>(contest, run, 0, dy, dx);
    }
    const pooling::Run joined = run.Joined();
    AddToWinners<Label::kInput>(contest, joined, AddToFirstMaxima(input.data(), joined, dy, dx), dy,
                                dx);
  };
  ScatterRuns(shape, dx, loop, context.pool);
}

bool WinnersFilterGradientCommand::Check() const {
  return PoolShape::Fits(input, taps, window, output_gradient) &&
         pooling::HasAWeightForEachTap(filter, taps, input) && filter_gradient.size == filter.size;
}

uint64_t WinnersFilterGradientCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{filter.size} * sizeof(double);
}

void WinnersFilterGradientCommand::Run(const Context& context) const {
  using namespace pooling;
  const PoolShape shape = PoolShape::Of(input, taps, window, output_gradient);
  const float* const dy = output_gradient.data();
  float* const gradient = filter_gradient.data();
  auto* const scratch = static_cast<double*>(context.scratch.data);
  const Contest<float> contest = ContestOf<float>(shape, input.data(), filter.data(), Tie::kFirst);
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < contest.filter.size; ++i) scratch[i] = 0;
  const auto loop = [&](const pooling::Run& run) {
    AddToWinners<Label::kWeight>(contest, run, 0, dy, scratch);
  };
  ForEachRun(shape, loop, nullptr);
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < contest.filter.size; ++i) gradient[i] = static_cast<float>(scratch[i]);
}

}  // namespace lanefold
