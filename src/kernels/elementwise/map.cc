#include "src/kernels/elementwise/map.h"

#include <algorithm>
#include <cstring>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"
#include "src/base/simd.h"
#include "src/kernels/elementwise/tiling.h"

namespace lanefold {

BroadcastOperand OperandOf(const Tensor& tensor) {
  return {tensor.buffer != nullptr ? tensor.buffer->data : nullptr, tensor.shape};
}

bool IsBroadcastOf(std::initializer_list<const Tensor*> inputs, const Tensor& output) {
  Shape shape;
  for (const Tensor* input : inputs) {
    if (!BroadcastsTo(input->shape, output.shape)) return false;
    shape = Broadcast(shape, input->shape);
  }
  return shape == output.shape;
}

namespace elementwise {
namespace {

constexpr size_t kGroupBytes = kGroup * kMaxElementBytes;
// Takes the place of kLongRowOfConstant for MapRows, which pays less for a row.
constexpr size_t kLongRowOfPair = 128;

// Runs the kernel's loop on less than a group.
void RunPadded(const MapKernel& kernel, const Run* inputs, uint8_t* output, size_t count,
               const Parameters& parameters) {
  uint8_t padded[kMaxInputs][kGroupBytes];
  Run runs[kMaxInputs];
  for (size_t i = 0; i < kernel.input_count; ++i) {
    std::memset(padded[i], 0, kGroupBytes);
    std::memcpy(padded[i], inputs[i].data, count * kernel.input_bytes[i]);
    runs[i] = {padded[i], 1};
  }
  uint8_t results[kGroupBytes];
  kernel.loop(runs, results, kGroup, parameters);
  std::memcpy(output, results, count * kernel.output_bytes);
}

// Runs a kernel of two inputs on the tiles [row, end), which are whole rows. A TileReader's
// bookkeeping would cost as much as a short row.
[[gnu::noinline]] void MapRows(const MapKernel& kernel, Operands inputs, const Tiling& tiling,
                               size_t row, size_t end, uint8_t* output,
                               const Parameters& parameters) {
  const Loop<kMaxInputs> along = tiling.cut;
  const Loop<kMaxInputs> down = tiling.outer.back();
  const size_t row_bytes = along.extent * kernel.output_bytes;
  alignas(16) uint8_t group[kGroupBytes];  // At most one input is constant along a row.
  Run runs[kMaxInputs] = {{group, along.strides[0]}, {group, along.strides[1]}};
  // A row's last group may run on into the next row, if that follows it in every input that moves.
  bool may_overrun = true;
  for (size_t i = 0; i < 2; ++i) {
    may_overrun &= along.strides[i] == 0 ||
                   (down.strides[i] == along.extent && inputs.begin()[i]->data != output);
  }
  const size_t steps[] = {down.strides[0] * kernel.input_bytes[0],
                          down.strides[1] * kernel.input_bytes[1]};
  while (row < end) {
    const size_t count = std::min(end - row, down.extent - row % down.extent);
    const size_t overrunning = may_overrun ? count - 1 : 0;
    const Odometer position(tiling.outer, row);
    const uint8_t* from[2];
    for (size_t i = 0; i < 2; ++i) {
      from[i] = static_cast<const uint8_t*>(inputs.begin()[i]->data) +
                position.offset(i) * kernel.input_bytes[i];
    }
    uint8_t* const to = output + row * row_bytes;
    // V8 stores whatever changes before each call, behind the row's own stores. So only `next`
    // does.
    for (size_t next = 0; next < count; next = Opaque(next + 1)) {
      for (size_t i = 0; i < 2; ++i) {
        if (along.strides[i] == 0) {
          FillGroup(from[i] + next * steps[i], kernel.input_bytes[i], group);
        } else {
          runs[i].data = from[i] + next * steps[i];
        }
      }
      if (next < overrunning) {
        kernel.loop(runs, to + next * row_bytes, RoundUp(along.extent, kGroup), parameters);
      } else {
        RunLoop(kernel, runs, to + next * row_bytes, along.extent, parameters);
      }
    }
    row += count;
  }
}

}  // namespace

void RunLoop(const MapKernel& kernel, const Run* inputs, uint8_t* output, size_t count,
             const Parameters& parameters) {
  if (count % kGroup == 0) return kernel.loop(inputs, output, count, parameters);
  if (count < kGroup) return RunPadded(kernel, inputs, output, count, parameters);

  // The last group overlaps the one before.
  const size_t last = count - kGroup;
  Run runs[kMaxInputs];
  bool is_in_place = false;
  for (size_t i = 0; i < kernel.input_count; ++i) {
    runs[i] = {inputs[i].data + last * inputs[i].step * kernel.input_bytes[i], 0};
    is_in_place |= inputs[i].data == output;
  }
  if (!is_in_place) {
    kernel.loop(inputs, output, count - count % kGroup, parameters);
    return kernel.loop(runs, output + last * kernel.output_bytes, kGroup, parameters);
  }
  // In place, it must be computed first. That is slower, since it leads prefetchers astray.
  uint8_t results[kGroupBytes];
  kernel.loop(runs, results, kGroup, parameters);
  kernel.loop(inputs, output, count - count % kGroup, parameters);
  output += last * kernel.output_bytes;
  if (kernel.output_bytes == 1) {
    std::memcpy(output, results, kGroup);
  } else {
    for (size_t i = 0; i < kGroupBytes; i += U8x16::kLanes) Store(output + i, Load(results + i));
  }
}

void Map(const MapKernel& kernel, Operands inputs, void* output, const Parameters& parameters,
         ThreadPool* pool) {
  const Shape shape = BroadcastShape(inputs);
  const size_t count = Count(shape);
  if (count == 0) return;
  const bool is_pair = inputs.size() == 2 && kernel.input_count == 2;
  const Tiling tiling(inputs, shape, is_pair ? kLongRowOfPair : kLongRowOfConstant);
  const Loop<kMaxInputs>& cut = tiling.cut;
  const size_t tiles_per_cut = DivideRoundingUp(cut.extent, tiling.steps);
  const size_t tiles = tiling.outer.Steps() * tiles_per_cut;
  const size_t tiles_per_task = kElementsPerTask / DivideRoundingUp(count, tiles);
  const size_t step_bytes = tiling.step_elements * kernel.output_bytes;

  const auto run_task = [&](size_t task) {
    const size_t first_tile = task * tiles_per_task;
    const size_t end_tile = std::min(tiles, first_tile + tiles_per_task);
    if (is_pair && tiling.inner.empty() && tiles_per_cut == 1 && tiles > 1) {
      return MapRows(kernel, inputs, tiling, first_tile, end_tile, static_cast<uint8_t*>(output),
                     parameters);
    }
    const size_t cuts_done = first_tile / tiles_per_cut;
    Odometer position(tiling.outer, cuts_done);
    size_t step = first_tile % tiles_per_cut * tiling.steps;
    uint8_t* to = static_cast<uint8_t*>(output) + (cuts_done * cut.extent + step) * step_bytes;
    TileReader readers[kMaxInputs];
    for (size_t i = 0; i < kernel.input_count; ++i)
      readers[i].Start(tiling, i, kernel.input_bytes[i]);

    for (size_t left = end_tile - first_tile; left > 0; --left) {
      const size_t steps = std::min(tiling.steps, cut.extent - step);
      Run runs[kMaxInputs];
      for (size_t i = 0; i < kernel.input_count; ++i) {
        const size_t offset = position.offset(i) + step * cut.strides[i];
        const auto* data = static_cast<const uint8_t*>(inputs.begin()[i]->data);
        runs[i] = readers[i].Read(data + offset * kernel.input_bytes[i], steps);
      }
      RunLoop(kernel, runs, to, steps * tiling.step_elements, parameters);
      to += steps * step_bytes;
      step += steps;
      if (step == cut.extent) {
        step = 0;
        position.Advance();
      }
    }
  };
  const uint64_t cost = uint64_t{count} * kernel.cost;
  ParallelFor(pool, DivideRoundingUp(tiles, tiles_per_task), cost, run_task);
}

void MapDense(const MapKernel& kernel, const void* input, void* output, size_t count,
              const Parameters& parameters, ThreadPool* pool) {
  const size_t tasks = DivideRoundingUp(count, kElementsPerTask);
  ParallelFor(pool, tasks, uint64_t{count} * kernel.cost, [&](size_t task) {
    const size_t first = task * kElementsPerTask;
    const Run runs[kMaxInputs] = {
        {static_cast<const uint8_t*>(input) + first * kernel.input_bytes[0], 1}};
    RunLoop(kernel, runs, static_cast<uint8_t*>(output) + first * kernel.output_bytes,
            std::min(kElementsPerTask, count - first), parameters);
  });
}

}  // namespace elementwise
}  // namespace lanefold
