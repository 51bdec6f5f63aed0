#include "src/kernels/reduce/reduce.h"

#include <algorithm>
#include <cstring>

#include "src/base/arithmetic.h"
#include "src/kernels/move/transpose.h"
#include "src/kernels/reduce/chunks.h"
#include "src/kernels/reduce/lookup.h"
#include "src/kernels/reduce/schedule.h"
#include "src/kernels/reduce/small_copies.h"
#include "src/kernels/reduce/steps.h"
#include "src/kernels/reduce/tables/tables.h"
#include "src/kernels/reduce/tile.h"
#include "src/kernels/reduce/tile_layout.h"

namespace lanefold {
namespace {

using namespace reduce;

constexpr size_t kElementsPerTask = 1 << 16;

// Every output of an empty input is the op's identity, finished.
void FillWithIdentity(const ReduceKernel& kernel, const Reduction& reduction,
                      const ReduceBuffers& buffers) {
  const size_t outputs = PlanSteps(reduction.shape, reduction.axes, false).batch;
  if (outputs == 0) return;
  const size_t size = SizeOf(kernel.output_type);
  alignas(16) std::byte accumulator[kMaxAccumulatorBytes];
  alignas(16) std::byte centers[4 * sizeof(double)] = {};
  if (kernel.center != nullptr) std::memcpy(centers, buffers.center, size);
  const uint32_t first_output = 0;
  kernel.clear(accumulator, 1);
  alignas(16) std::byte unit[4 * sizeof(double)];
  kernel.finish(accumulator, 1, {unit, &first_output, centers, reduction.parameter, /*count=*/0});
  auto* bytes = static_cast<std::byte*>(buffers.output);
  std::memcpy(bytes, unit, size);
  for (size_t filled = 1; filled < outputs; filled *= 2) {
    std::memcpy(bytes + filled * size, bytes, std::min(filled, outputs - filled) * size);
  }
}

// Reduces a few short rows with one call of the loop that their schedule would choose, since to
// plan that schedule would take ten times as long as to run it. For any other input, and wherever
// the loop has doubts, it returns false and leaves the outputs unspecified.
bool TryFewRows(const ReduceKernel& kernel, const Reduction& reduction,
                const ReduceBuffers& buffers) {
  constexpr size_t kMaxOutputs = 64;
  // A row up to this long is one block, whichever loop takes it.
  constexpr size_t kMaxRun = 4 * kMaxRowSteps;

  static constexpr uint32_t kFirstOutputs[] = {0,  4,  8,  12, 16, 20, 24, 28,
                                               32, 36, 40, 44, 48, 52, 56, 60};
  static_assert(4 * std::size(kFirstOutputs) == kMaxOutputs);

  const InnerLoops& loops = kernel.writing;
  if (kernel.lanes != 4 || loops.rows_by_lane == nullptr || kernel.center != nullptr ||
      buffers.sums != nullptr) {
    return false;
  }
  size_t outputs = 1;
  size_t run = 1;
  for (size_t axis = 0; axis < reduction.shape.size(); ++axis) {
    const size_t extent = reduction.shape[axis];
    if (!reduction.axes.Has(axis) && extent > 1 && run > 1) return false;
    (reduction.axes.Has(axis) ? run : outputs) *= extent;
  }
  if (run < 2 || run > kMaxRun || outputs == 0 || outputs > kMaxOutputs) return false;

  const size_t row_bytes = run * SizeOf(kernel.input_type);
  const size_t lanes = RoundUp(outputs, 4);
  size_t starts[kMaxOutputs];
  for (size_t i = 0; i < lanes; ++i) starts[i] = std::min(i, outputs - 1) * row_bytes;
  const bool overruns = lanes != outputs;
  alignas(16) std::byte whole_units[kMaxOutputs * sizeof(double)];
  auto* output = static_cast<std::byte*>(buffers.output);
  const Row row = {};
  const Block block = {
      .input = static_cast<const std::byte*>(buffers.input),
      .starts = {starts, lanes},
      .rows = {&row, 1},
      .run = run,
      .accumulators = nullptr,
      .destination = {.outputs = overruns ? whole_units : output,
                      .first_outputs = kFirstOutputs,
                      .centers = nullptr,
                      .parameter = reduction.parameter,
                      .count = static_cast<double>(run)},
  };

  const InnerLoop loop =
      ChooseRowLoop(kernel, loops, run, /*are_end_to_end=*/!overruns, GoesByLane(kernel, run));
  if (loop(block) != 0) return false;
  if (overruns) CopyFewBytes(whole_units, outputs * SizeOf(kernel.output_type), output);
  return true;
}

// Not inlined, so that the first of two passes does not run with the second's tables on the stack.
[[gnu::noinline]] void RunTiles(const ReduceKernel& kernel, const Reduction& reduction,
                                const ReduceBuffers& buffers, ThreadPool* pool) {
  const size_t elements = Count(reduction.shape);
  const Schedule schedule = PlanSchedule(kernel, reduction.shape, reduction.axes);
  const TileLayouts layouts(schedule, /*may_spread=*/buffers.sums == nullptr);
  const uint64_t cost = uint64_t{elements} * SizeOf(kernel.input_type);
  if (schedule.chunks > 1) {
    for (size_t i = 0; i < schedule.tiles; ++i) {
      const Tile tile(reduction, schedule, layouts, buffers, i);
      RunInChunks(tile, schedule, [&](const auto& accumulate) {
        ParallelFor(pool, schedule.chunks, cost, [&](size_t chunk) { accumulate(tile, chunk); });
      });
    }
    return;
  }
  const size_t tiles_per_task = DivideRoundingUp(kElementsPerTask, elements / schedule.tiles);
  ParallelFor(pool, DivideRoundingUp(schedule.tiles, tiles_per_task), cost, [&](size_t task) {
    const size_t end = std::min(schedule.tiles, (task + 1) * tiles_per_task);
    for (size_t i = task * tiles_per_task; i < end; ++i)
      Tile(reduction, schedule, layouts, buffers, i).Run();
  });
}

}  // namespace

const ReduceKernel* FindKernel(ReduceOp op, DType dtype) {
  const auto id = static_cast<size_t>(op);
  if (dtype == DType::kFloat32) return kFloat32Kernels[id];
  if (dtype == DType::kInt32) return kInt32Kernels[id];
  return dtype == DType::kBool ? kBoolKernels[id] : nullptr;
}

void Reduce(const ReduceKernel& kernel, const Reduction& reduction, ReduceBuffers buffers,
            ThreadPool* pool) {
  if (kernel.center != nullptr) {
    if (buffers.center == nullptr) buffers.center = buffers.output;
    Reduction first_pass = reduction;
    first_pass.op = RowOf(reduction.op).first_pass.value_or(reduction.op);
    Reduce(*kernel.center, first_pass, {buffers.input, buffers.center}, pool);
  }
  if (Count(reduction.shape) == 0) {
    FillWithIdentity(kernel, reduction, buffers);
  } else if (!TryFewRows(kernel, reduction, buffers)) {
    RunTiles(kernel, reduction, buffers, pool);
  }
}

void ReduceTransposed(const ReduceKernel& kernel, const Reduction& reduction, ReduceBuffers buffers,
                      void* scratch, ThreadPool* pool) {
  const Steps steps = PlanSteps(reduction.shape, reduction.axes, false);
  if (steps.transposes) {
    Transpose(buffers.input, reduction.shape, steps.permutation, SizeOf(reduction.dtype), scratch,
              pool);
    buffers.input = scratch;
  }
  Reduction rows = reduction;
  rows.shape = {steps.batch, steps.in_size};
  rows.axes = {0b10};
  Reduce(kernel, rows, buffers, pool);
}

bool ReduceCommand::Check() const {
  const ReduceKernel* kernel = FindKernel(op, input.dtype);
  if (kernel == nullptr || kernel->output_type != output.dtype || !axes.Fits(input.rank())) {
    return false;
  }
  Shape kept;
  for (size_t axis = 0; axis < input.rank(); ++axis) {
    if (!axes.Has(axis)) kept.push_back(input.shape[axis]);
  }
  const bool center_fits =
      kernel->center != nullptr && center.dtype == output.dtype && center.size == output.size;
  return CheckedCount(kept) == output.size && (!center || center_fits);
}

uint64_t ReduceCommand::ScratchBytes(size_t /*threads*/) const {
  const bool copies = transposed_flow && PlanSteps(input.shape, axes, false).transposes;
  return copies ? uint64_t{input.size} * input.element_size() : 0;
}

void ReduceCommand::Run(const Context& context) const {
  const ReduceKernel& kernel = *FindKernel(op, input.dtype);
  const Reduction reduction = {op, input.dtype, input.shape, axes, parameter};
  const ReduceBuffers buffers = {input.data(), output.data(), center.data()};
  // With the axes innermost already, the transposed flow's other steps are the fused flow's.
  if (ScratchBytes(1) == 0) {
    Reduce(kernel, reduction, buffers, context.pool);
  } else {
    ReduceTransposed(kernel, reduction, buffers, context.scratch.data, context.pool);
  }
}

}  // namespace lanefold
