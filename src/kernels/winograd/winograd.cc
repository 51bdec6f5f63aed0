#include "src/kernels/winograd/winograd.h"

#include <algorithm>
#include <atomic>

#include "src/base/fixed_vector.h"
#include "src/kernels/matmul/strip.h"
#include "src/kernels/winograd/inputs.h"

namespace lanefold::winograd {
namespace {

constexpr size_t kCacheLine = 64;
// A block's transformed inputs should leave most of the second-level cache to the weights, but
// fewer tiles than the least would not repay fetching those.
constexpr size_t kBlockFloats = 16 << 10;
constexpr size_t kLeastBlockTiles = 16;
// With fewer tasks than this for each thread, some would idle at the end.
constexpr size_t kTasksPerThread = 3;

// How a layer's output is cut into tiles, which are numbered through the whole batch.
struct Grid {
  size_t down;
  size_t across;
  size_t tiles;
  size_t tile_floats;  // Of its transformed inputs.

  explicit Grid(const Layer& layer)
      : down(DivideRoundingUp(layer.window.height.outputs, layer.side)),
        across(DivideRoundingUp(layer.window.width.outputs, layer.side)),
        tiles(layer.batch * down * across),
        // An odd number of groups spreads the tiles over the cache's sets.
        tile_floats((DivideRoundingUp(layer.channels, kGroup) | 1) * GroupFloats(layer.side)) {}

  // The scratch of one thread.
  size_t BlockFloats() const { return std::min(tiles, kBlockTiles) * tile_floats; }
};

struct Job {
  const Layer& layer;
  Grid grid;
  conv::Windows windows;
  const Filter& filter;
  const float* survey;
  const float* transformed;
  const Epilogue& epilogue;
  SplitEpilogue split;
  float* output;
  Loops loops;

  const Transforms& transforms() const { return layer.side == 2 ? loops.of_two : loops.of_four; }

  // The number of the pixel at (y, x) of an area.
  size_t PixelOf(const Area& area, size_t y, size_t x) const {
    const auto& [depth, height, width] = layer.window;
    return (area.image * height.outputs + area.lines.first + y) * width.outputs +
           area.pixels.first + x;
  }
};

// Neighbouring tiles that are all doubtful, or none.
struct Stretch {
  Area area;
  bool is_doubtful;
};

// Up to kBlockTiles consecutive tiles.
struct Block {
  float* inputs;  // The transforms of those that are not doubtful.
  FixedVector<Place, kBlockTiles> places = {};
  FixedVector<Stretch, kBlockTiles> stretches = {};
};

[[gnu::noinline]] void TransformArea(const Job& job, const Area& area, Block& block) {
  const Layer& layer = job.layer;
  const Inputs inputs(job.windows, area, layer.side, job.survey + kGains);
  for (size_t x = 0; x < area.pixels.size; x += layer.side) {
    const size_t width = std::min(layer.side, area.pixels.size - x);
    const bool is_doubtful = inputs.IsDoubtful(x);
    if (x == 0 || block.stretches.back().is_doubtful != is_doubtful) {
      block.stretches.push_back(
          {{area.image, area.lines, {area.pixels.first + x, 0}}, is_doubtful});
    }
    block.stretches.back().area.pixels.size += width;
    if (is_doubtful) continue;
    job.transforms().input(inputs.Corner(x), layer.channels,
                           block.inputs + block.places.size() * job.grid.tile_floats);
    block.places.push_back(
        {job.output + job.PixelOf(area, 0, x) * layer.columns, area.lines.size, width});
  }
}

[[gnu::noinline]] void MultiplyBlock(const Job& job, const Block& block, Range columns) {
  alignas(kCacheLine) float sums[kBlockTiles * GroupFloats(4)];
  alignas(kCacheLine) float buffer[Points(4) * PointFloats(kChain)];
  const Layer& layer = job.layer;
  const size_t side = layer.side;
  const size_t channels = layer.channels;
  const size_t tiles = block.places.size();
  ForEachPiece({0, channels}, kChain, [&](Range chain) {
    const float* weights = buffer;
    if (job.transformed != nullptr) {
      weights = job.transformed + ChainOffset(side, channels, columns.first, chain.first);
    } else {
      TransformChain(job.filter, side, columns, chain, buffer);
    }
    job.loops.multiply({side, tiles, chain.size, columns.size,
                        block.inputs + chain.first / kGroup * GroupFloats(side),
                        job.grid.tile_floats, weights, sums, chain.first > 0});
  });
  job.transforms().output({tiles, sums, block.places.begin(), columns, layer.columns,
                           layer.window.width.outputs * layer.columns, job.split.bias,
                           job.split.rectifier});
}

// Writes the sums of an area, with the bits that the direct loop gives them in the whole picture.
[[gnu::noinline]] void MultiplyDirectly(const Job& job, const Area& area, Range columns) {
  conv::Windows windows = job.windows;
  windows.input += area.image * windows.window.input_pixels() * windows.channels;
  auto& [depth, height, width] = windows.window;
  height.padding -= area.lines.first;
  height.outputs = area.lines.size;
  width.padding -= area.pixels.first;
  width.outputs = area.pixels.size;
  const matmul::Loops loops = matmul::GetLoops();
  const Epilogue nothing;
  ForEachPiece({0, windows.window.output_pixels()}, matmul::kStripRows, [&](Range rows) {
    const matmul::Part part = {{0, 1},     rows,   columns, {0, 9 * windows.channels},
                               job.output, nothing};
    matmul::Strip strip(loops, part, job.layer.columns);
    for (const conv::Stretch& line : conv::CutIntoLines(windows.window, rows)) {
      strip.Place(line.done, line.count, job.PixelOf(area, line.y, line.x));
    }
    conv::Patches patches;
    strip.Multiply([&](Range chain) { return patches.Gather(windows, rows, chain); },
                   job.filter.panels);
  });
}

void RunBlock(const Job& job, Range tiles, Range columns, float* scratch) {
  const auto& [depth, height, width] = job.layer.window;
  const size_t side = job.layer.side;
  const Grid& grid = job.grid;
  Block block = {scratch};
  for (size_t tile = tiles.first, end = tiles.first + tiles.size; tile < end;) {
    const size_t count = std::min(end - tile, grid.across - tile % grid.across);
    const size_t y = tile / grid.across % grid.down * side;
    const size_t x = tile % grid.across * side;
    const Area area = {tile / grid.across / grid.down,
                       {y, std::min(side, height.outputs - y)},
                       {x, std::min(count * side, width.outputs - x)}};
    TransformArea(job, area, block);
    tile += count;
  }
  if (block.places.size() > 0) {
    ForEachPiece(columns, kGroup, [&](Range group) { MultiplyBlock(job, block, group); });
  }
  const size_t pixel_floats = job.layer.columns;
  for (const auto& [area, is_doubtful] : block.stretches) {
    if (is_doubtful) MultiplyDirectly(job, area, columns);
    for (size_t y = 0; y < area.lines.size; ++y) {
      ApplyEpilogue(is_doubtful ? job.epilogue : job.split.rest, job.output,
                    job.PixelOf(area, y, 0) * pixel_floats, area.pixels.size, pixel_floats,
                    columns);
    }
  }
}

}  // namespace

bool Layer::Check() const {
  const auto& [depth, height, width] = window;
  const auto slides = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return Takes(side, channels, columns) && slides(height) && slides(width) && depth.extent == 1 &&
         depth.taps == 1 && depth.outputs == 1 && depth.padding == 0;
}

uint64_t Layer::ScratchBytes(size_t threads) const {
  return kCacheLine + uint64_t{threads} * Grid(*this).BlockFloats() * sizeof(float);
}

bool Layer::Run(const float* input, const Filter& filter, const float* transformed,
                const Epilogue& epilogue, float* output, const Context& context) const {
  float own_survey[SurveyFloats(kMaxChannels)];
  if (transformed == nullptr) Survey(filter, own_survey);
  const float* const survey = transformed != nullptr ? transformed : own_survey;
  if (survey[0] == 0) return false;

  const Grid grid(*this);
  const Job job = {*this,       grid,     {input, channels, window}, filter, survey,
                   transformed, epilogue, SplitEpilogue(epilogue),   output, GetLoops()};
  const size_t skipped = -reinterpret_cast<uintptr_t>(context.scratch.data) % kCacheLine;
  auto* const scratch =
      reinterpret_cast<float*>(static_cast<std::byte*>(context.scratch.data) + skipped);
  const size_t threads =
      std::min(CountThreads(context.pool),
               (context.scratch.bytes - skipped) / sizeof(float) / grid.BlockFloats());

  // Without a transformed filter each block makes its own, and so does better to be large.
  const size_t groups = DivideRoundingUp(columns, kGroup);
  const size_t wanted = std::max(kBlockFloats / grid.tile_floats, kLeastBlockTiles * groups / 2);
  const size_t most =
      transformed != nullptr ? std::clamp(wanted, kLeastBlockTiles, kBlockTiles) : kBlockTiles;
  const size_t block_tiles = matmul::EvenSize(grid.tiles, most, 2);
  const size_t blocks = DivideRoundingUp(grid.tiles, block_tiles);
  // Tasks that share a block each transform its inputs, so they are as few as will keep all busy.
  size_t cuts = 1;
  while (2 * cuts <= groups && blocks * cuts < kTasksPerThread * threads &&
         blocks * cuts % threads != 0) {
    ++cuts;
  }

  // Each thread keeps its own part of the scratch, and takes tasks until there are none.
  std::atomic<size_t> next = 0;
  const uint64_t cost = uint64_t{grid.tiles} * Points(side) * (channels + 32) * columns;
  ParallelFor(context.pool, std::min(threads, blocks * cuts), cost, [&](size_t thread) {
    for (size_t task = next++; task < blocks * cuts; task = next++) {
      const size_t tile = task / cuts * block_tiles;
      const Range some = EvenPart(groups, cuts, task % cuts);
      const size_t column = some.first * kGroup;
      RunBlock(job, {tile, std::min(block_tiles, grid.tiles - tile)},
               {column, std::min(some.size * kGroup, columns - column)},
               scratch + thread * grid.BlockFloats());
    }
  });
  return true;
}

}  // namespace lanefold::winograd
