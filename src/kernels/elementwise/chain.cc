#include "src/kernels/elementwise/chain.h"

#include <algorithm>
#include <cstring>

#include "src/base/arithmetic.h"

namespace lanefold::elementwise {
namespace {

// The spare cache lines keep neighbours out of each other's cache sets.
struct alignas(64) TileBuffer {
  uint8_t bytes[kBufferedElements * kMaxElementBytes + 192];
};

struct alignas(16) Group {
  uint8_t bytes[kGroup * kMaxElementBytes];
};

// Holds the buffers and readers with which one thread runs a chain, tile by tile.
class TileWorker {
 public:
  TileWorker(const Chain& chain, const Tiling& tiling) : chain_(chain) {
    for (const Link& link : chain.links) {
      const MapKernel& kernel = *link.function.kernel;
      for (size_t i = 0; i < kernel.input_count; ++i) {
        const auto [kind, index] = link.sources[i];
        const size_t bytes = kernel.input_bytes[i];
        if (kind == Source::Kind::kSingle) {
          FillGroup(static_cast<const uint8_t*>(chain.inputs[index]), bytes, singles_[index].bytes);
        } else if (kind == Source::Kind::kBroadcast) {
          readers_[index].Start(tiling, index, bytes);
        }
      }
    }
  }

  // The tile has `steps` steps and `count` elements, from the result's `first` on. `offsets` says
  // where it starts in each broadcast input.
  void RunTile(const size_t* offsets, size_t steps, size_t first, size_t count, uint8_t* output) {
    for (const Link& link : chain_.links) {
      const MapKernel& kernel = *link.function.kernel;
      Run runs[kMaxInputs];
      for (size_t i = 0; i < kernel.input_count; ++i) {
        const auto [kind, index] = link.sources[i];
        const auto element = [&](const void* data, size_t position) {
          return static_cast<const uint8_t*>(data) + position * kernel.input_bytes[i];
        };
        switch (kind) {
          case Source::Kind::kDense:
            runs[i] = {element(chain_.inputs[index], first), 1};
            break;
          case Source::Kind::kSingle:
            runs[i] = {singles_[index].bytes, 0};
            break;
          case Source::Kind::kBroadcast:
            runs[i] =
                readers_[index].Read(element(chain_.broadcasts[index].data, offsets[index]), steps);
            break;
          case Source::Kind::kTile:
            runs[i] = {tiles_[index].bytes, 1};
        }
      }
      uint8_t* to = &link == &chain_.links.back() ? output : tiles_[link.tile].bytes;
      RunLoop(kernel, runs, to, count, link.function.parameters);
    }
  }

 private:
  const Chain& chain_;
  TileBuffer tiles_[kMaxChainTiles];
  TileReader readers_[kMaxBroadcastInputs];
  Group singles_[kMaxChainInputs];
};

}  // namespace

ChainRunner::ChainRunner(const Chain& chain)
    : chain_(chain),
      tiling_(
          {&chain.broadcasts[0], &chain.broadcasts[1], &chain.broadcasts[2], &chain.broadcasts[3]},
          chain.shape) {
  // Even a long row has to fit the tiles' buffers.
  tiling_.steps = std::min(tiling_.steps, kBufferedElements);
  for (const Link& link : chain.links) cost_ += link.function.kernel->cost;
}

void ChainRunner::Run(void* output, ThreadPool* pool) const {
  const size_t count = Count(chain_.shape);
  const size_t bytes = chain_.links.back().function.kernel->output_bytes;
  // Tasks are cut only between steps, so that no task reads input that another has overwritten with
  // its output.
  const size_t per_task = RoundUp(kElementsPerTask / 2, tiling_.steps * tiling_.step_elements);
  ParallelFor(pool, DivideRoundingUp(count, per_task), uint64_t{count} * cost_, [&](size_t task) {
    const size_t first = task * per_task;
    RunPart(first, std::min(per_task, count - first),
            static_cast<uint8_t*>(output) + first * bytes);
  });
}

void ChainRunner::RunPart(size_t first, size_t count, void* to) const {
  const size_t bytes = chain_.links.back().function.kernel->output_bytes;
  const Loop<kMaxInputs>& cut = tiling_.cut;
  const size_t step_elements = tiling_.step_elements;
  const size_t end = first + count;
  Odometer position(tiling_.outer, first / step_elements / cut.extent);
  size_t step = first / step_elements % cut.extent;
  TileWorker worker(chain_, tiling_);
  auto* output = static_cast<uint8_t*>(to);

  for (size_t at = first - first % step_elements; at < end;) {
    const size_t steps =
        std::min({tiling_.steps, cut.extent - step, DivideRoundingUp(end - at, step_elements)});
    const size_t size = std::min(steps * step_elements, end - at);
    size_t offsets[kMaxBroadcastInputs];
    for (size_t i = 0; i < kMaxBroadcastInputs; ++i) {
      offsets[i] = position.offset(i) + step * cut.strides[i];
    }
    if (at >= first) {
      worker.RunTile(offsets, steps, at, size, output + (at - first) * bytes);
    } else {
      // The part begins within a step.
      TileBuffer whole;
      worker.RunTile(offsets, steps, at, size, whole.bytes);
      std::memcpy(output, whole.bytes + (first - at) * bytes, (at + size - first) * bytes);
    }
    at += size;
    step += steps;
    if (step == cut.extent) {
      step = 0;
      position.Advance();
    }
  }
}

}  // namespace lanefold::elementwise
