// A tile's beginning and end: where it lies, its centers, and its outputs.
#include "src/kernels/reduce/tile.h"

#include <algorithm>
#include <cstring>

#include "src/base/arithmetic.h"
#include "src/base/read_ahead.h"
#include "src/kernels/move/transpose.h"
#include "src/kernels/reduce/small_copies.h"

namespace lanefold::reduce {

Tile::Tile(const Reduction& reduction, const Schedule& schedule, const TileLayouts& layouts,
           const ReduceBuffers& buffers, size_t index, Window* window)
    : reduction_(reduction),
      schedule_(schedule),
      kernel_(*schedule.kernel),
      tensor_(static_cast<const std::byte*>(buffers.input)),
      window_(window) {
  const size_t extent = schedule.kept[schedule.split].extent;
  const size_t tiles_per_extent = DivideRoundingUp(extent, schedule.tile_steps);
  const size_t step = index % tiles_per_extent * schedule.tile_steps;
  layout_ = extent - step < schedule.tile_steps ? &layouts.partial : &layouts.full;
  first_output_ = (index / tiles_per_extent * extent + step) * schedule.outputs_per_step;

  const size_t element_size = SizeOf(kernel_.input_type);
  origin_ = Odometer<1>(schedule.kept, first_output_).offset();
  input_ = window != nullptr ? nullptr : tensor_ + origin_ * element_size;
  bytes_left_ = (schedule.merged.Steps() - origin_) * element_size;
  const size_t output_size = SizeOf(kernel_.output_type);
  output_ = static_cast<std::byte*>(buffers.output) + first_output_ * output_size;
  sums_ = buffers.sums == nullptr ? nullptr : buffers.sums + first_output_;

  if (kernel_.center == nullptr) return;
  const auto* centers = static_cast<const std::byte*>(buffers.center) + first_output_ * output_size;
  const size_t unit_bytes = 4 * output_size;
  if (4 * layout_->first_outputs.size() == layout_->outputs) {  // No unit overlaps or repeats.
    std::memcpy(centers_, centers, layout_->outputs * output_size);
    return;
  }
  for (size_t unit = 0; unit < layout_->first_outputs.size(); ++unit) {
    const size_t first = layout_->first_outputs[unit];
    const size_t bytes = std::min<size_t>(4, layout_->outputs - first) * output_size;
    if (bytes < unit_bytes) std::memset(centers_ + unit * unit_bytes, 0, unit_bytes);
    CopyFewBytes(centers + first * output_size, bytes, centers_ + unit * unit_bytes);
  }
}

// Calls write(block) to fill `outputs`. If whole units would overrun the outputs or come out of
// order, the block's destination is a buffer, which is then copied.
template <class Writer>
Doubts Tile::WriteOutputs(std::byte* outputs, const Writer& write) const {
  alignas(16) std::byte buffer[(kMaxTileUnits + kStartsPerGroup) * kMaxUnitBytes];
  Block block = BlockFor(nullptr);
  block.destination.outputs = layout_->overruns || layout_->is_spread ? buffer : outputs;
  const Doubts doubts = write(block);
  const size_t size = SizeOf(kernel_.output_type);
  if (layout_->overruns) std::memcpy(outputs, buffer, layout_->outputs * size);
  if (layout_->is_spread) Transpose(buffer, {units(), 4}, {1, 0}, size, outputs, nullptr);
  return doubts;
}

// Not inlined, so that its buffer is not on the stack while the tile accumulates.
[[gnu::noinline]] Doubts Tile::WriteFinished(const void* accumulators, std::byte* outputs) const {
  return WriteOutputs(outputs, [&](const Block& block) {
    return kernel_.finish(accumulators, units(), block.destination);
  });
}

void Tile::Run() const {
  if (schedule_.reads_ahead && window_ == nullptr) {
    ReadAhead(input_, layout_->outputs * schedule_.reduced.Steps() * SizeOf(kernel_.input_type));
  }
  Accumulators accumulators;
  if (RunIfAllTiny(accumulators)) return;
  if (schedule_.is_one_block && sums_ == nullptr) {
    const Doubts doubts = WriteOutputs(output_, [&](const Block& block) {
      return Walk(schedule_.passes[0], 0, kernel_.writing, layout_->starts, block);
    });
    Settle(doubts, accumulators);
  } else {
    Finish(accumulators, Accumulate(0, &accumulators));
  }
}

Doubts Tile::Accumulate(size_t chunk, void* accumulators) const {
  kernel_.clear(accumulators, layout_->first_outputs.size());
  return AccumulateBy(kernel_.merging, chunk, BlockFor(accumulators));
}

void Tile::Finish(Accumulators& accumulators, Doubts doubts) const {
  if (sums_ != nullptr) {
    Destination destination = BlockFor(nullptr).destination;
    destination.outputs = sums_;
    kernel_.write_sums(&accumulators, units(), destination, layout_->outputs);
    doubts |= DoubtsOfSums();
  } else {
    doubts |= WriteFinished(&accumulators, output_);
  }
  Settle(doubts, accumulators);
}

Block Tile::BlockFor(void* accumulators) const {
  const Destination destination = {
      .outputs = nullptr,
      .first_outputs = layout_->first_outputs.begin(),
      .centers = centers_,
      .parameter = reduction_.parameter,
      .count = static_cast<double>(schedule_.reduced.Steps()),
  };
  return {.input = input_,
          .starts = {},
          .rows = {},
          .run = 0,
          .accumulators = accumulators,
          .destination = destination};
}

}  // namespace lanefold::reduce
