// The convolution and the gradient of its input, which is another convolution.
#include "src/kernels/depthwise/depthwise.h"

#include "src/base/magnitudes.h"
#include "src/base/read_ahead.h"
#include "src/kernels/conv/scatter.h"
#include "src/kernels/depthwise/scale.h"
#include "src/kernels/depthwise/task.h"

namespace lanefold {
namespace depthwise {
namespace {

// An input of up to this many floats is likely to be in the second-level cache, with room to spare
// for the output.
constexpr size_t kCachedFloats = 48 << 10;
// A task has about this many products, which take about ten microseconds.
constexpr size_t kTaskProducts = size_t{1} << 17;

bool HasPieces(const Job& job) { return job.filter.height * job.filter.width > kMaxTaps; }

bool IsLarge(const Job& job) { return job.source_size() > kBytesBeyondSecondCache / sizeof(float); }

// Whether most of the job would be done in lines, if it were read in place.
bool HasLines(const Job& job) {
  const AxisTiles& columns = job.tiling.columns;
  return job.repeat == 1 && columns.strand_outputs() >= 4 &&
         SuitsLines(columns.piece_taps(), columns.stride(), job.output_channels,
                    columns[0].spacing * job.source.channels);
}

// Packing pays where each pixel has many uses, in rows of several outputs. But while it waits for
// memory no arithmetic is done, so it loses on a large input with a small filter. The limits were
// fitted to the times of both ways.
bool SuitsInPlace(const Job& job) {
  const AxisTiles& rows = job.tiling.rows;
  const AxisTiles& columns = job.tiling.columns;
  if (job.terms > 1 || job.repeat > (HasPieces(job) ? kBlock : kTaskChannels)) return false;
  const size_t width = columns.strand_outputs();
  const size_t stride = columns.stride();
  const size_t taps = rows.piece_taps() * columns.piece_taps();
  if (job.repeat % 8 == 0 && taps <= 32) return true;
  // With a multiplier of 2 or 3, cells leave lanes empty that packing would fill.
  const bool wastes_lanes = job.repeat > 1 && job.repeat < 4 && job.output_channels >= kBlock;
  const bool is_mostly_padding = 2 * job.source.height <= rows.piece_taps();
  if (width < (wastes_lanes ? 2 : 4) || is_mostly_padding) return true;
  // In short rows, the borders would cost more time than the lines between them save.
  const bool has_long_rows = width >= 16 && width * job.output_channels >= 1024;
  if (HasLines(job) && (stride > 1 || (has_long_rows && job.source_size() > kCachedFloats)))
    return true;
  if (has_long_rows && job.repeat == 1 && columns.piece_taps() == kLineTaps && IsLarge(job))
    return true;
  if (stride == 1 && job.repeat == 1 && job.output_channels < kMinLineChannels) return false;

  const auto real = [](size_t count) { return static_cast<float>(count); };
  const float products = real(rows.strand_outputs()) * real(width) * real(taps);
  const float packed = real(rows.strand_span()) * real(columns.strand_span()) + real(taps);
  const bool is_tuned = job.repeat == 1 && IsTuned(columns.piece_taps(), stride);
  return products <= packed * (is_tuned ? 3.0f : stride == 1 ? 4.0f : 8.0f);
}

// Padding makes a NaN of a weight that is not finite, so it cannot then be left out.
bool NeedsPadding(const DepthwiseShape& shape, std::span<const float> filter) {
  const auto is_padded = [](const WindowAxis& axis) { return axis.Interior().size < axis.outputs; };
  return (is_padded(shape.height) || is_padded(shape.width)) && HoldsNonFinite(filter);
}

// Cuts the job into tasks and runs them. `taps` is the most taps that any one output has.
void Convolve(Job& job, size_t taps, ThreadPool* pool) {
  Tiling& tiling = job.tiling;
  if (job.in_place && !HasPieces(job))
    tiling.CutIntoLongRows(kTaskProducts / taps / job.output_channels);
  // Lines fetch for themselves, and a packed tile of a large picture uses little of what it spans.
  job.reads_ahead = IsLarge(job) && (tiling.count() == 1 || (job.in_place && !HasLines(job)));

  // A task computes one tile for several blocks of channels. If all the blocks together are too
  // little work, it also takes several pictures.
  const size_t block = job.in_place && job.repeat > 1 ? job.repeat : kBlock;
  const uint64_t block_products = uint64_t{tiling.tile_outputs()} * block * taps * job.terms;
  const size_t task_blocks = 1 + kTaskProducts / block_products;
  const size_t blocks = DivideRoundingUp(job.output_channels, block);
  const size_t most_blocks = kTaskChannels / block;
  const size_t groups =
      DivideRoundingUp(blocks, job.in_place ? most_blocks : std::min(task_blocks, most_blocks));
  const size_t parts = DivideRoundingUp(job.batch, DivideRoundingUp(task_blocks, blocks));
  const size_t across = tiling.columns.count();
  const size_t tiles = tiling.count();

  const auto run_task = [&](size_t task) {
    const size_t tile = task / groups % tiles;
    const Strand rows = tiling.rows[tile / across];
    const Strand columns = tiling.columns[tile % across];
    if (rows.outputs.count == 0 || columns.outputs.count == 0) return;
    const Range group = EvenPart(blocks, groups, task % groups);
    const size_t first = group.first * block;
    const Range channels = {first, std::min(group.size * block, job.output_channels - first)};
    RunTask(job, rows, columns, channels, EvenPart(job.batch, parts, task / groups / tiles));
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
  depthwise::Job job = {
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
  job.in_place =
      depthwise::SuitsInPlace(job) && !depthwise::NeedsPadding(shape, {filter.data(), filter.size});
  depthwise::Convolve(job, shape.taps(), context.pool);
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
  depthwise::Job job = {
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
  job.in_place = depthwise::SuitsInPlace(job);
  depthwise::Convolve(
      job,
      DivideRoundingUp(height.taps, height.stride) * DivideRoundingUp(width.taps, width.stride),
      context.pool);
}

}  // namespace lanefold
