#include "src/kernels/reduce/feed.h"

#include <algorithm>
#include <atomic>

#include "src/base/arithmetic.h"
#include "src/kernels/reduce/block_cover.h"
#include "src/kernels/reduce/chunks.h"
#include "src/kernels/reduce/tile.h"

namespace lanefold {
namespace {

using namespace reduce;

// The most bytes that a block of a reduction over one loop can cover: all the rows that it can
// have, each with a vector for every unit of a tile, and a spare vector at the end of every
// stretch.
constexpr size_t kMaxBlockBytes = (kMaxBlockRows * kMaxTileUnits + kMaxTileRows) * 16;

size_t WindowBytes(const Reduction& reduction) {
  const uint64_t input_bytes = uint64_t{Count(reduction.shape)} * SizeOf(reduction.dtype);
  return RoundUp(static_cast<size_t>(std::min<uint64_t>(input_bytes + 16, kMaxBlockBytes)), 64);
}

// One thread's buffer, and the tables of the block that it holds.
class FedWindow final : public Window {
 public:
  FedWindow(Feed feed, const Reduction& reduction, std::byte* bytes)
      : feed_(feed),
        element_size_(SizeOf(reduction.dtype)),
        elements_(Count(reduction.shape)),
        bytes_(bytes) {}

  const std::byte* Fetch(size_t element, size_t count) override {
    feed_.fill(feed_.source, element, count, bytes_);
    return bytes_;
  }

  // Packs the stretches that cover the block end to end. Within a stretch all distances are kept,
  // and rows that were evenly spaced still are, which is all that the loops rely on.
  size_t Fetch(size_t origin, size_t lanes, Block& block) override {
    const BlockCover cover(block, lanes, element_size_);
    size_t used = 0;
    const auto append = [&](size_t offset, size_t bytes) {
      const size_t first = origin + offset / element_size_;
      feed_.fill(feed_.source, first, std::min(bytes / element_size_, elements_ - first),
                 bytes_ + used);
      used += bytes;
    };

    const bool by_rows = cover.way == BlockCover::Way::kByRows;
    for (size_t i = 0; i < block.rows.size(); ++i) {
      const Row row = block.rows[i];
      rows_[i] = {by_rows ? used : row.offset - cover.first_row, row.position};
      if (by_rows) append(cover.first_start + row.offset, cover.across);
    }
    if (cover.way == BlockCover::Way::kByStarts) {
      size_t stretch = cover.first_start;
      for (size_t i = 0; i < block.starts.size(); ++i) {
        const size_t start = block.starts[i];
        starts_[i] = used + (start - stretch);
        const bool is_last = i + 1 == block.starts.size();
        if (!is_last && block.starts[i + 1] <= start + cover.along) continue;
        append(stretch + cover.first_row, start - stretch + cover.along);
        if (!is_last) stretch = block.starts[i + 1];
      }
    } else {
      for (size_t i = 0; i < block.starts.size(); ++i)
        starts_[i] = block.starts[i] - cover.first_start;
      if (!by_rows) append(cover.first_start + cover.first_row, cover.whole);
    }
    block.input = bytes_;
    block.starts = {starts_, block.starts.size()};
    block.rows = {rows_, block.rows.size()};
    return used;
  }

 private:
  Feed feed_;
  size_t element_size_;
  size_t elements_;
  std::byte* bytes_;
  size_t starts_[kMaxTileRows];
  Row rows_[kMaxBlockRows];
};

}  // namespace

bool CanFeed(const ReduceKernel& kernel, const Reduction& reduction) {
  return kernel.center == nullptr && !RowOf(reduction.op).is_index() &&
         IsTfjsType(reduction.dtype) && Count(reduction.shape) != 0 &&
         PlanSchedule(kernel, reduction.shape, reduction.axes).reduced.size() <= 1;
}

uint64_t FeedScratchBytes(const ReduceKernel& /*kernel*/, const Reduction& reduction,
                          size_t threads) {
  return uint64_t{WindowBytes(reduction)} * threads;
}

void ReduceFed(const ReduceKernel& kernel, const Reduction& reduction, Feed feed, void* output,
               Buffer scratch, ThreadPool* pool) {
  const Schedule schedule = PlanSchedule(kernel, reduction.shape, reduction.axes);
  const TileLayouts layouts(schedule, /*may_spread=*/true);
  const size_t window_bytes = WindowBytes(reduction);
  // Producing an element costs at least as much as reducing it.
  const uint64_t cost = uint64_t{2} * Count(reduction.shape) * SizeOf(reduction.dtype);

  const auto window_for = [&](size_t slot) {
    return FedWindow(feed, reduction, static_cast<std::byte*>(scratch.data) + slot * window_bytes);
  };
  const auto tile_at = [&](size_t index, Window& window) {
    return Tile(reduction, schedule, layouts, {nullptr, output}, index, &window);
  };
  // Calls run(job, window) for each job. There is a task for each window, which takes the jobs as
  // they come.
  const auto share_out = [&](size_t jobs, const auto& run) {
    std::atomic<size_t> next = 0;
    ParallelFor(pool, std::min(jobs, scratch.bytes / window_bytes), cost, [&](size_t slot) {
      FedWindow window = window_for(slot);
      for (size_t job = next++; job < jobs; job = next++) run(job, window);
    });
  };

  if (schedule.chunks == 1) {
    share_out(schedule.tiles, [&](size_t index, Window& window) { tile_at(index, window).Run(); });
    return;
  }
  FedWindow first_window = window_for(0);
  for (size_t index = 0; index < schedule.tiles; ++index) {
    RunInChunks(tile_at(index, first_window), schedule, [&](const auto& accumulate) {
      share_out(schedule.chunks,
                [&](size_t chunk, Window& window) { accumulate(tile_at(index, window), chunk); });
    });
  }
}

}  // namespace lanefold
