#include "src/kernels/pool/walk.h"

#include <algorithm>

#include "src/kernels/elementwise/fill.h"

namespace lanefold::pooling {
namespace {

// A task reads about this many elements, which takes about ten microseconds.
constexpr uint64_t kTaskReads = 1 << 17;

// A run along a row has the best of the cache, and at this many elements it repays its set-up.
constexpr size_t kLongRow = 128;

// The width, height and depth, and the batch, along which a window has one tap.
constexpr size_t kAxes = 4;
constexpr size_t kBatch = 3;

struct Offsets {
  size_t input;
  size_t output;
  size_t weight;
};

struct Axis {
  WindowAxis window;
  Range interior;
  Offsets steps;  // From one position, output or tap to the next.
  size_t block;   // How many outputs a block spans.
  size_t blocks;
};

// Cuts the outputs into blocks that are each a task's worth, and numbers them.
struct Blocks {
  Axis axes[kAxes];
  size_t channels;
  size_t count = 1;
  uint64_t reads;  // The elements that they all touch, at most.

  [[gnu::noinline]] explicit Blocks(const PoolShape& shape) : channels(shape.channels) {
    const WindowAxis windows[kAxes] = {shape.window.width,
                                       shape.window.height,
                                       shape.window.depth,
                                       {.extent = shape.batch, .outputs = shape.batch}};
    uint64_t taps = 1;
    for (const WindowAxis& window : windows) taps *= std::min(window.taps, window.extent);
    reads = (taps + 4) * channels;
    size_t pixels = RoundUp(1 + kTaskReads / (reads + 1), channels < 16 ? 32 : 4);
    Offsets steps = {channels, channels, channels};
    for (size_t i = 0; i < kAxes; ++i) {
      const WindowAxis& window = windows[i];
      const size_t blocks = window.outputs <= 2 * pixels ? std::min<size_t>(window.outputs, 1)
                                                         : DivideRoundingUp(window.outputs, pixels);
      axes[i] = {window, window.Interior(), steps, blocks > 1 ? pixels : window.outputs, blocks};
      steps = {steps.input * window.extent, steps.output * window.outputs,
               steps.weight * window.taps};
      pixels = DivideRoundingUp(pixels, std::max<size_t>(1, window.outputs));
      count *= blocks;
      reads *= window.outputs;
    }
    if (reads == 0) count = 0;
  }
};

// Cuts one block into boxes of outputs whose windows are clipped alike, and those into runs.
class Walk {
 public:
  Walk(const Blocks& blocks, size_t index, Loop loop) : axes_(blocks.axes), loop_(loop) {
    run_.channels = blocks.channels;
    for (size_t i = 0; i < kAxes; ++i) {
      const Axis& axis = axes_[i];
      first_[i] = index % axis.blocks * axis.block;
      end_[i] = std::min(axis.window.outputs, first_[i] + axis.block);
      index /= axis.blocks;
    }
  }

  // Chooses a box's side on axis `i`, and then on those within it.
  [[gnu::noinline]] void Clip(size_t i, Offsets start) {
    const auto& [window, interior, steps, block, blocks] = axes_[i];
    for (size_t x = first_[i]; x < end_[i]; x += sides_[i]) {
      const bool is_interior = x - interior.first < interior.size;
      const Range taps = is_interior ? Range{0, window.taps} : window.TapsInside(x);
      sides_[i] = is_interior ? std::min(end_[i], interior.first + interior.size) - x : 1;
      taps_[i] = taps.size;
      const Offsets corner = {start.input + window.Position(x, taps.first) * steps.input,
                              start.output + x * steps.output,
                              start.weight + taps.first * steps.weight};
      i == 0 ? RunBox(corner) : Clip(i - 1, corner);
    }
  }

 private:
  // An axis with one tap gets no loop of its own, so that the innermost is the one that turns.
  void NestTaps() {
    run_.taps = 1;
    for (TapLoop& loop : run_.loops) loop = {1, 0, 0};
    TapLoop* next = run_.loops;
    Offsets covered = {};
    for (size_t i = 0; i < kBatch; ++i) {
      run_.taps *= taps_[i];
      if (taps_[i] <= 1) continue;
      const size_t step = axes_[i].window.dilation * axes_[i].steps.input;
      const size_t weight_step = axes_[i].steps.weight;
      *next++ = {taps_[i], step - covered.input, weight_step - covered.weight};
      covered = {taps_[i] * step, 0, taps_[i] * weight_step};
    }
    if (run_.taps == 0) run_.loops[2].count = 0;
  }

  void RunBox(Offsets corner) {
    NestTaps();
    along_ = 0;
    for (size_t i = 1; i < kAxes; ++i) {
      if (sides_[along_] * run_.channels < kLongRow || sides_[along_] == 1) {
        if (sides_[i] > sides_[along_]) along_ = i;
      }
    }
    run_.pixels = sides_[along_];
    run_.stride = StrideOf(along_);
    run_.output_stride = axes_[along_].steps.output;
    run_.weight = corner.weight;
    Repeat(kAxes, corner.input, corner.output);
  }

  // Calls the loop for each run of the box within its innermost `rank` axes.
  [[gnu::noinline]] void Repeat(size_t rank, size_t input, size_t output) {
    while (rank > 0 && (rank - 1 == along_ || sides_[rank - 1] == 1)) --rank;
    if (rank-- == 0) {
      run_.input = input;
      run_.output = output;
      return loop_(run_);
    }
    for (size_t x = 0; x < sides_[rank]; ++x) {
      Repeat(rank, input + x * StrideOf(rank), output + x * axes_[rank].steps.output);
    }
  }

  size_t StrideOf(size_t i) const { return axes_[i].window.stride * axes_[i].steps.input; }

  const Axis* axes_;
  Loop loop_;
  size_t first_[kAxes];
  size_t end_[kAxes];
  size_t sides_[kAxes];
  size_t taps_[kAxes];
  size_t along_;
  Run run_;
};

[[gnu::noinline]] void WalkBlock(const Blocks& blocks, size_t index, Loop loop) {
  Walk(blocks, index, loop).Clip(kBatch, {});
}

}  // namespace

void ForEachRun(const PoolShape& shape, Loop loop, ThreadPool* pool) {
  const Blocks blocks(shape);
  ParallelFor(pool, blocks.count, 2 * blocks.reads,
              [&](size_t task) { WalkBlock(blocks, task, loop); });
}

void ScatterRuns(const PoolShape& shape, float* dx, Loop loop, ThreadPool* pool) {
  const size_t size = shape.batch * shape.window.input_pixels() * shape.channels;
  if (size == 0) return;
  const Blocks blocks(shape);
  const Axis& batch = blocks.axes[kBatch];
  const size_t each = blocks.count / batch.blocks;
  const size_t task_size = batch.block * batch.steps.input;
  ParallelFor(pool, batch.blocks, 6 * (size + blocks.reads), [&](size_t task) {
    const size_t first = task * task_size;
    FillConstant(DType::kFloat32, 0, dx + first, std::min(task_size, size - first), nullptr);
    for (size_t i = 0; i < each; ++i) WalkBlock(blocks, task * each + i, loop);
  });
}

}  // namespace lanefold::pooling
