// The gradient of the filter: for each tap, a reduction over the batch and the pixels. The tiles
// are dealt into a few parts, whose float64 totals are added in order at the end.
#include "src/kernels/depthwise/depthwise.h"
#include "src/kernels/depthwise/packing.h"

namespace lanefold {
namespace depthwise {
namespace {

// The work is cut into about this many tasks in all, if there are pixels enough.
constexpr size_t kTasks = 32;
constexpr size_t kMinPartPixels = 4 * kMaxOutputs;

size_t CountBlocks(const DepthwiseShape& shape) {
  return DivideRoundingUp(shape.output_channels(), kBlock);
}

size_t CountPixels(const DepthwiseShape& shape) {
  return shape.batch * shape.height.outputs * shape.width.outputs;
}

// Returns how many parts the pixels are dealt into, which is zero if there are no pixels.
size_t CountParts(const DepthwiseShape& shape) {
  return std::min(DivideRoundingUp(kTasks, CountBlocks(shape)),
                  DivideRoundingUp(CountPixels(shape), kMinPartPixels));
}

struct Job {
  const DepthwiseShape& shape;
  Tiling tiling;
  const float* input;
  const float* dy;
  const Loops& loops;
};

// Tiles are numbered through the whole batch. `totals` has a block for each tap.
[[gnu::noinline]] void AddTile(const Job& job, size_t tile, Range block, double* totals) {
  const auto& [batch, channels, multiplier, height, width] = job.shape;
  const Tiling& tiling = job.tiling;
  const size_t picture = tile / tiling.count();
  const Strand rows = tiling.rows[tile % tiling.count() / tiling.columns.count()];
  const Strand columns = tiling.columns[tile % tiling.columns.count()];
  if (rows.outputs.count == 0 || columns.outputs.count == 0) return;

  const Grid input = Grid{job.input, height.extent, width.extent, channels}.Picture(picture);
  const Grid dy =
      Grid{job.dy, height.outputs, width.outputs, job.shape.output_channels()}.Picture(picture);
  alignas(64) float packed_dy[kMaxOutputs * kBlock];
  Pack(dy, rows.outputs, columns.outputs, {block.first, block.size}, packed_dy,
       columns.outputs.count * kBlock);

  const size_t piece_rows = tiling.rows.piece_taps();
  const size_t piece_columns = tiling.columns.piece_taps();
  for (size_t row = 0; row < height.taps; row += piece_rows) {
    for (size_t column = 0; column < width.taps; column += piece_columns) {
      Patch patch(rows.WithTaps(row, piece_rows), columns.WithTaps(column, piece_columns),
                  block.size);
      job.loops.correlate(patch.Fill(input, Lanes::Behind(block, multiplier)), packed_dy,
                          totals + (row * width.taps + column) * kBlock, width.taps * kBlock);
    }
  }
}

// Fills `scratch` as [parts, blocks, taps, kBlock].
void AddParts(const Job& job, double* scratch, ThreadPool* pool) {
  const DepthwiseShape& shape = job.shape;
  const size_t blocks = CountBlocks(shape);
  const size_t parts = CountParts(shape);
  const size_t size = shape.taps() * kBlock;
  const uint64_t cost = uint64_t{CountPixels(shape)} * shape.output_channels() * (shape.taps() + 4);
  ParallelFor(pool, parts * blocks, cost, [&](size_t task) {
    double* const totals = scratch + task * size;
    for (size_t i = 0; i < size; i += 2) Store(totals + i, Splat(0.0));
    const size_t first = task % blocks * kBlock;
    const Range block = {first, std::min(kBlock, shape.output_channels() - first)};
    const Range tiles = EvenPart(shape.batch * job.tiling.count(), parts, task / blocks);
    for (size_t i = 0; i < tiles.size; ++i) AddTile(job, tiles.first + i, block, totals);
  });
}

}  // namespace
}  // namespace depthwise

bool DepthwiseFilterGradientCommand::Check() const {
  return DepthwiseShape::Fits(input, filter_gradient, window, output_gradient);
}

uint64_t DepthwiseFilterGradientCommand::ScratchBytes(size_t /*threads*/) const {
  using namespace depthwise;
  if (filter_gradient.size == 0) return 0;
  const DepthwiseShape shape = DepthwiseShape::Of(input, filter_gradient, window, output_gradient);
  return uint64_t{CountParts(shape)} * CountBlocks(shape) * shape.taps() * kBlock * sizeof(double);
}

void DepthwiseFilterGradientCommand::Run(const Context& context) const {
  using namespace depthwise;
  const DepthwiseShape shape = DepthwiseShape::Of(input, filter_gradient, window, output_gradient);
  auto* const scratch = static_cast<double*>(context.scratch.data);
  float* gradient = filter_gradient.data();
  const size_t parts = CountParts(shape);
  if (parts > 0) {
    AddParts({shape,
              {shape.height, shape.width, Direction::kForward},
              input.data(),
              output_gradient.data(),
              GetLoops()},
             scratch, context.pool);
  }
  const size_t taps = shape.taps();
  const size_t part_size = CountBlocks(shape) * taps * kBlock;
  for (size_t tap = 0; tap < taps; ++tap) {
    for (size_t channel = 0; channel < shape.output_channels(); ++channel) {
      const size_t at = (channel / kBlock * taps + tap) * kBlock + channel % kBlock;
      double total = 0;
      LANEFOLD_NO_UNROLL
      for (size_t part = 0; part < parts; ++part) total += scratch[part * part_size + at];
      *gradient++ = static_cast<float>(total);
    }
  }
}

}  // namespace lanefold
