#include "src/kernels/pool/walk.h"

#include <algorithm>

#include "src/kernels/elementwise/fill.h"

namespace lanefold::pooling {
namespace {

// A task reads about this many elements, which takes about ten microseconds.
constexpr uint64_t kTaskReads = 1 << 16;

// The elements that a row of outputs touches, at most.
uint64_t RowReads(const PoolShape& shape) {
  const auto& [depth, height, width] = shape.window;
  uint64_t taps = 1;
  for (const WindowAxis* axis : {&depth, &height, &width})
    taps *= std::min(axis->taps, axis->extent);
  return uint64_t{width.outputs} * shape.channels * (taps + 4);
}

// Rows of outputs are numbered through the depth and the batch.
[[gnu::noinline]] void WalkRows(const PoolShape& shape, Range rows, Loop loop) {
  const auto& [depth, height, width] = shape.window;
  const size_t channels = shape.channels;
  const size_t row_size = width.extent * channels;
  const size_t plane_size = height.extent * row_size;
  const Range interior = width.Interior();
  Run run;
  run.channels = channels;
  run.stride = width.stride * channels;
  run.input_steps = {depth.dilation * plane_size, height.dilation * row_size,
                     width.dilation * channels};
  run.weight_steps = {height.taps * width.taps * channels, width.taps * channels, channels};

  for (size_t row = rows.first; row < rows.first + rows.size; ++row) {
    const size_t y = row % height.outputs;
    const size_t z = row / height.outputs % depth.outputs;
    const Range deep = depth.TapsInside(z);
    const Range down = height.TapsInside(y);
    run.picture = row / height.outputs / depth.outputs * depth.extent * plane_size;
    run.height = down.size;
    const size_t input = run.picture + depth.Position(z, deep.first) * plane_size +
                         height.Position(y, down.first) * row_size;
    const size_t weight =
        deep.first * run.weight_steps.depth + down.first * run.weight_steps.height;
    for (size_t x = 0; x < width.outputs; x += run.pixels) {
      const bool is_interior = x == interior.first && interior.size > 0;
      const Range across = is_interior ? Range{0, width.taps} : width.TapsInside(x);
      run.pixels = is_interior ? interior.size : 1;
      run.output = (row * width.outputs + x) * channels;
      run.input = input + width.Position(x, across.first) * channels;
      run.weight = weight + across.first * channels;
      run.depth = down.size > 0 && across.size > 0 ? deep.size : 0;
      run.width = across.size;
      loop(run);
    }
  }
}

}  // namespace

void ForEachRun(const PoolShape& shape, Loop loop, ThreadPool* pool) {
  const uint64_t reads = RowReads(shape);
  if (reads == 0) return;
  const size_t rows = shape.batch * shape.window.depth.outputs * shape.window.height.outputs;
  const size_t tasks = DivideRoundingUp(rows, 1 + kTaskReads / reads);
  ParallelFor(pool, tasks, 2 * rows * reads,
              [&](size_t task) { WalkRows(shape, EvenPart(rows, tasks, task), loop); });
}

void ScatterRuns(const PoolShape& shape, float* dx, Loop loop, ThreadPool* pool) {
  const size_t size = shape.window.input_pixels() * shape.channels;
  if (size == 0) return;
  const size_t rows = shape.window.depth.outputs * shape.window.height.outputs;
  const uint64_t reads = size + rows * RowReads(shape);
  const size_t tasks = DivideRoundingUp(shape.batch, 1 + kTaskReads / reads);
  ParallelFor(pool, tasks, 6 * reads * shape.batch, [&](size_t task) {
    const Range pictures = EvenPart(shape.batch, tasks, task);
    FillConstant(DType::kFloat32, 0, dx + pictures.first * size, pictures.size * size, nullptr);
    if (shape.window.width.outputs == 0) return;
    WalkRows(shape, {pictures.first * rows, pictures.size * rows}, loop);
  });
}

}  // namespace lanefold::pooling
