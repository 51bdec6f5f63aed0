// The convolution and the gradient of its input, which is another convolution.
#include "src/kernels/depthwise/depthwise.h"

#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"
#include "src/kernels/conv/cells.h"
#include "src/kernels/conv/scatter.h"
#include "src/kernels/depthwise/in_place.h"
#include "src/kernels/depthwise/packing.h"
#include "src/kernels/depthwise/scale.h"

namespace lanefold {
namespace depthwise {
namespace {

constexpr size_t kTaskChannels = 1024;
// An input of up to this many floats is likely to be in the second-level cache, with room to spare
// for the output.
constexpr size_t kCachedFloats = 48 << 10;
// A task has about this many products, which take about ten microseconds.
constexpr size_t kTaskProducts = size_t{1} << 17;

struct Job {
  Tiling tiling;
  size_t batch;
  Grid source;
  Grid filter;
  float* output;
  size_t output_height;
  size_t output_width;
  size_t output_channels;
  // In the convolution, `repeat` is the multiplier: that many output channels read each source
  // channel. In the gradient, `terms` is: that many source channels add to each output channel. The
  // other of the two is 1.
  size_t repeat;
  size_t terms;
  SplitEpilogue epilogue;
  const Loops& loops;
  bool in_lines = false;
};

// Computes one tile of the output in some pictures of the batch, for at most kTaskChannels
// channels.
class TileTask {
 public:
  TileTask(const Job& job, const Strand& rows, const Strand& columns, Range channels)
      : job_(job),
        rows_(rows),
        columns_(columns),
        channels_(channels),
        row_step_(rows.outputs.step * job.output_width * job.output_channels),
        column_step_(columns.outputs.step * job.output_channels) {
    const float* const bias = job.epilogue.bias;
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < channels.size && bias != nullptr; i += 4) {
      Store(bias_ + i, LoadUpTo(bias + channels.first + i, channels.size - i) + Splat(0.0f));
    }
  }

  void Run(Range pictures) const {
    const size_t end = pictures.first + pictures.size;
    const bool is_one_chain = job_.terms == 1 && IsOnePiece(rows_, job_.tiling.rows) &&
                              IsOnePiece(columns_, job_.tiling.columns);
    if (is_one_chain && !job_.in_lines && RepaysPacking()) {
      Patch patch(rows_, columns_, channels_.size);
      Weights weights;
      for (size_t i = 0; i < channels_.size; i += kBlock) {
        const Lanes lanes = PackWeights(rows_, columns_, i, 0, weights);
        for (size_t picture = pictures.first; picture < end; ++picture) {
          job_.loops.convolve(patch.Fill(job_.source.Picture(picture), lanes), weights.values,
                              FinishFrom(i), DestinationOf(picture, i));
        }
      }
    } else {
      for (size_t picture = pictures.first; picture < end; ++picture) {
        if (is_one_chain) {
          ConvolveInPlace(job_.source.Picture(picture), job_.filter, rows_, columns_, channels_,
                          FinishFrom(0), DestinationOf(picture, 0), job_.loops);
        } else {
          for (size_t i = 0; i < channels_.size; i += kBlock) ConvolveInPieces(picture, i);
        }
      }
    }
    for (size_t picture = pictures.first; picture < end; ++picture) {
      for (size_t row = 0; row < rows_.outputs.count; ++row) {
        ApplyEpilogue(job_.epilogue.rest, job_.output, StartOf(picture) + row * row_step_,
                      columns_.outputs.count, column_step_, channels_);
      }
    }
  }

 private:
  struct alignas(64) Weights {
    float values[kMaxTaps * kBlock];
  };

  static bool IsOnePiece(const Strand& strand, const AxisTiles& axis) {
    return strand.taps.count > 0 && strand.taps.count <= axis.piece_taps();
  }

  // Packing pays if the packed pixels and weights are used several times, or if the channels are
  // too few to repay aiming the taps in place. It is needed where they are repeated.
  bool RepaysPacking() const {
    if (job_.repeat > 1 || channels_.size < kManyChannels) return true;
    const size_t taps = rows_.taps.count * columns_.taps.count;
    const size_t products = rows_.outputs.count * columns_.outputs.count * taps;
    return 2 * products > 3 * (rows_.span() * columns_.span() + taps) + 64;
  }

  // Returns the offset of the tile's first pixel in the output.
  size_t StartOf(size_t picture) const {
    const size_t row = picture * job_.output_height + rows_.outputs.first;
    return (row * job_.output_width + columns_.outputs.first) * job_.output_channels;
  }

  // In what follows, `channel` counts from the task's first.

  Destination DestinationOf(size_t picture, size_t channel) const {
    return {job_.output + StartOf(picture) + channels_.first + channel, row_step_, column_step_};
  }

  Finish FinishFrom(size_t channel) const {
    const auto [floor, ceiling] = job_.epilogue.rectifier;
    return {job_.epilogue.bias != nullptr ? bias_ + channel : nullptr, floor == 0, Splat(ceiling)};
  }

  // Packs one term of one block, and gives the lanes of the source that go with it.
  Lanes PackWeights(const Strand& rows, const Strand& columns, size_t channel, size_t term,
                    Weights& weights) const {
    const Range block = {channels_.first + channel, std::min(kBlock, channels_.size - channel)};
    const Lanes lanes = {block.first * job_.terms + term, block.size, job_.terms};
    Pack(job_.filter, rows.taps, columns.taps, lanes, weights.values, columns.taps.count * kBlock);
    return job_.repeat == 1 ? lanes : Lanes::Behind(block, job_.repeat);
  }

  // Computes one block of channels whose products do not form a single float32 chain. Each piece of
  // the filter and each term is convolved by itself, and the results are added in float64. If the
  // tile meets no tap at all, its sums are zero.
  [[gnu::noinline]] void ConvolveInPieces(size_t picture, size_t channel) const {
    const size_t width = columns_.outputs.count;
    const size_t size = rows_.outputs.count * width * kBlock;
    Weights weights;
    float sums[kMaxOutputs * kBlock];
    F64x4 totals[kMaxOutputs * kBlock / 4];
    for (size_t i = 0; i < size; i += 4) {
      Store(sums + i, Splat(0.0f));
      totals[i / 4] = Filled<F64x4>(0);
    }
    const size_t piece_rows = job_.tiling.rows.piece_taps();
    const size_t piece_columns = job_.tiling.columns.piece_taps();
    for (size_t row = 0; row < rows_.taps.count; row += piece_rows) {
      for (size_t column = 0; column < columns_.taps.count; column += piece_columns) {
        const Strand rows = rows_.WithTaps(row, piece_rows);
        const Strand columns = columns_.WithTaps(column, piece_columns);
        Patch patch(rows, columns, channels_.size);
        for (size_t term = 0; term < job_.terms; ++term) {
          const Lanes lanes = PackWeights(rows, columns, channel, term, weights);
          job_.loops.convolve(patch.Fill(job_.source.Picture(picture), lanes), weights.values, {},
                              {sums, width * kBlock, kBlock});
          for (size_t i = 0; i < size; i += 4) {
            totals[i / 4] = totals[i / 4] + ToDouble(Load(sums + i));
          }
        }
      }
    }

    const Finish finish = FinishFrom(channel);
    const size_t lanes = std::min(kBlock, channels_.size - channel);
    const F64x4* pixel = totals;
    for (size_t row = 0; row < rows_.outputs.count; ++row) {
      for (size_t column = 0; column < width; ++column, pixel += kBlock / 4) {
        float* const to = DestinationOf(picture, channel).At(row, column);
        for (size_t i = 0; i < lanes; i += 4) {
          F32x4 sum[] = {ToFloat(pixel[i / 4])};
          finish.Apply(sum, i);
          StoreUpTo(to + i, sum[0], lanes - i);
        }
      }
    }
  }

  const Job& job_;
  Strand rows_;
  Strand columns_;
  Range channels_;
  size_t row_step_;
  size_t column_step_;
  float bias_[kTaskChannels];
};

// Decides whether to read the whole job in place. While packing waits for memory, no arithmetic is
// done, so it pays only where each pixel has many uses or comes from a cache.
bool SuitsLines(const Job& job) {
  const AxisTiles& columns = job.tiling.columns;
  if (job.repeat > 1 || job.terms > 1 || job.output_channels < kMinLineChannels) return false;
  if (job.filter.height * job.filter.width > kMaxTaps) return false;
  if (columns.piece_taps() > 3 || columns.strand_outputs() < 5) return false;
  // In short rows, few channels do not repay aiming the taps.
  if (job.output_channels < kManyChannels && columns.strand_outputs() < 16) return false;
  if (columns.stride() > 1 || columns.piece_taps() < 3) return true;
  // In short rows, the pixels at the borders would cost more time than the lines between them save.
  const size_t width = columns.strand_outputs();
  return width >= 16 && width * job.output_channels >= 1024 &&
         job.batch * job.source.size() > kCachedFloats;
}

// Cuts the job into tasks and runs them. `taps` is the most taps that any one output has.
void Convolve(Job job, size_t taps, ThreadPool* pool) {
  Tiling& tiling = job.tiling;
  job.in_lines = SuitsLines(job);
  if (job.in_lines) tiling.CutIntoLines(kTaskProducts / taps / job.output_channels);

  // A task computes one tile for several blocks of channels. If all the blocks together are too
  // little work, it also takes several pictures.
  const uint64_t block_products = uint64_t{tiling.tile_outputs()} * kBlock * taps * job.terms;
  const size_t task_blocks = 1 + kTaskProducts / block_products;
  const size_t blocks = DivideRoundingUp(job.output_channels, kBlock);
  const size_t most_blocks = kTaskChannels / kBlock;
  const size_t groups =
      DivideRoundingUp(blocks, job.in_lines ? most_blocks : std::min(task_blocks, most_blocks));
  const size_t parts = DivideRoundingUp(job.batch, DivideRoundingUp(task_blocks, blocks));
  const size_t across = tiling.columns.count();
  const size_t tiles = tiling.count();

  const auto run_task = [&](size_t task) {
    const size_t tile = task / groups % tiles;
    const Strand rows = tiling.rows[tile / across];
    const Strand columns = tiling.columns[tile % across];
    if (rows.outputs.count == 0 || columns.outputs.count == 0) return;
    const Range group = EvenPart(blocks, groups, task % groups);
    const size_t first = group.first * kBlock;
    const Range channels = {first, std::min(group.size * kBlock, job.output_channels - first)};
    TileTask(job, rows, columns, channels).Run(EvenPart(job.batch, parts, task / groups / tiles));
  };
  const uint64_t outputs =
      uint64_t{job.batch} * job.output_height * job.output_width * job.output_channels;
  ParallelFor(pool, parts * tiles * groups, outputs * (taps * job.terms + 4), run_task);
}

ConvShape AsGroups(const DepthwiseShape& shape) {
  return {shape.batch,
          {{}, shape.height, shape.width},
          shape.channels,
          shape.output_channels(),
          shape.channels};
}

// Cells are faster where a tile would have few outputs, or a patch little reuse.
bool SuitsCells(const DepthwiseShape& shape, const Tiling& tiling) {
  const WindowAxis& width = shape.width;
  // Chains add up in another order than pieces, so padding must have no say in this choice.
  if (shape.taps() > kMaxTaps)
    return shape.batch >= 4 && shape.height.outputs * width.outputs <= 16;
  // Cells take a few channels of many pixels at a time, and so hop about in long ones.
  if (shape.multiplier == 1 && shape.channels >= 128) return false;
  const size_t columns = tiling.columns.strand_outputs();
  const bool is_strided = width.stride > 1;
  const bool is_small = columns < 4 || columns * tiling.rows.strand_outputs() <=
                                           (is_strided || shape.taps() < 9 ? 16 : 9);
  // Cells take each input channel by itself, or a vector of them if the multiplier is 1.
  const bool is_one_pass = shape.channels == 1 || (shape.channels == 4 && shape.multiplier == 1);
  const bool is_sparse =
      width.Interior().size < width.outputs / 8 || 2 * shape.height.extent < shape.height.span() ||
      (is_one_pass && is_strided && width.stride >= width.taps) ||
      (is_strided && shape.multiplier > 1 && shape.multiplier + width.stride > 4);
  return (is_small || is_sparse) && conv::PixelsPerCell(AsGroups(shape)) >= (is_small ? 8 : 32);
}

// Weighs tiles against scattering by a model of their nanoseconds for one picture, which was fitted
// to both.
bool SuitsScatter(const DepthwiseShape& shape) {
  const auto real = [](size_t count) { return static_cast<float>(count); };
  float taps = 1;
  float pixels = 1;
  float strands = 1;
  for (const WindowAxis* axis : {&shape.height, &shape.width}) {
    taps *= real(axis->taps) / real(axis->stride);
    pixels *= real(axis->extent);
    strands *= std::min(real(axis->stride) * real(axis->dilation), real(axis->extent));
  }
  const float blocks = real(DivideRoundingUp(shape.channels, kBlock));
  const float term = pixels * real(DivideRoundingUp(shape.channels, 4)) * (1.0f + 0.17f * taps) +
                     strands * blocks * ((shape.multiplier > 1 ? 50.0f : 23.0f) + 1.5f * taps);
  const float time = term * real(shape.multiplier) + 60 * strands / real(shape.batch);
  return 1.2f * conv::ScatterTime(AsGroups(shape)) < time;
}

}  // namespace
}  // namespace depthwise

bool DepthwiseShape::Fits(const Tensor& input, const Tensor& filter, const WindowFields& window,
                          const Tensor& output) {
  return input.rank() == 4 && filter.rank() == 4 && output.rank() == 4 &&
         input.shape[0] == output.shape[0] && input.shape[3] == filter.shape[2] &&
         filter.shape[3] > 0 && output.shape[3] == uint64_t{filter.shape[2]} * filter.shape[3] &&
         window.Bind(input.shape, filter.shape, output.shape).Check().ok();
}

DepthwiseShape DepthwiseShape::Of(const Tensor& input, const Tensor& filter,
                                  const WindowFields& window, const Tensor& output) {
  const Window bound = WithoutIdleAxes(window.Bind(input.shape, filter.shape, output.shape));
  return {input.shape[0], filter.shape[2], filter.shape[3], bound.height, bound.width};
}

bool DepthwiseCommand::Check() const {
  return DepthwiseShape::Fits(input, filter, window, output) && epilogue.Check(output);
}

void DepthwiseCommand::Run(const Context& context) const {
  const DepthwiseShape shape = DepthwiseShape::Of(input, filter, window, output);
  if (depthwise::OnlyScales(shape)) {
    return depthwise::Scale({input.data(), input.size}, {filter.data(), filter.size},
                            SplitEpilogue(epilogue.Bind()), output.data(), context.pool);
  }
  const auto& [batch, channels, multiplier, height, width] = shape;
  const depthwise::Loops loops = depthwise::GetLoops();
  const depthwise::Job job = {
      .tiling = {height, width, depthwise::Direction::kForward},
      .batch = batch,
      .source = {input.data(), height.extent, width.extent, channels},
      .filter = {filter.data(), height.taps, width.taps, shape.output_channels()},
      .output = output.data(),
      .output_height = height.outputs,
      .output_width = width.outputs,
      .output_channels = shape.output_channels(),
      .repeat = multiplier,
      .terms = 1,
      .epilogue = SplitEpilogue(epilogue.Bind()),
      .loops = loops,
  };
  if (depthwise::SuitsCells(shape, job.tiling) &&
      conv::ConvolveByCells(depthwise::AsGroups(shape), input.data(), filter.data(),
                            epilogue.Bind(), output.data(), context.pool)) {
    return;
  }
  Convolve(job, shape.taps(), context.pool);
}

bool DepthwiseInputGradientCommand::Check() const {
  return DepthwiseShape::Fits(input_gradient, filter, window, output_gradient);
}

uint64_t DepthwiseInputGradientCommand::ScratchBytes(size_t /*threads*/) const {
  const DepthwiseShape shape = DepthwiseShape::Of(input_gradient, filter, window, output_gradient);
  return input_gradient.size > 0 ? conv::ScatterScratchBytes(depthwise::AsGroups(shape)) : 0;
}

void DepthwiseInputGradientCommand::Run(const Context& context) const {
  const DepthwiseShape shape = DepthwiseShape::Of(input_gradient, filter, window, output_gradient);
  if (depthwise::SuitsScatter(shape) ||
      conv::MustScatter(depthwise::AsGroups(shape), {filter.data(), filter.size})) {
    return conv::ScatterGradient(depthwise::AsGroups(shape), output_gradient.data(), filter.data(),
                                 input_gradient.data(), context);
  }
  const auto& [batch, channels, multiplier, height, width] = shape;
  const depthwise::Loops loops = depthwise::GetLoops();
  const depthwise::Job job = {
      .tiling = {height, width, depthwise::Direction::kBackward},
      .batch = batch,
      .source = {output_gradient.data(), height.outputs, width.outputs, shape.output_channels()},
      .filter = {filter.data(), height.taps, width.taps, shape.output_channels()},
      .output = input_gradient.data(),
      .output_height = height.extent,
      .output_width = width.extent,
      .output_channels = channels,
      .repeat = 1,
      .terms = multiplier,
      .epilogue = SplitEpilogue({}),
      .loops = loops,
  };
  Convolve(
      job,
      DivideRoundingUp(height.taps, height.stride) * DivideRoundingUp(width.taps, width.stride),
      context.pool);
}

}  // namespace lanefold
