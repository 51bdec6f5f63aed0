#include "src/kernels/scan/driver.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>

#include "src/base/arithmetic.h"
#include "src/base/magnitudes.h"

namespace lanefold::scans {
namespace {

constexpr size_t kElementsPerBlock = 1 << 15;
// From this length on, rows are faster one at a time: the start and end of each no longer count.
constexpr size_t kLongRow = 512;
static_assert(4 * kLongRow <= kElementsPerBlock);

// Rows about a multiple of 4 KiB apart compete for the same few lines of the first-level cache.
bool RowsAlias(size_t row_bytes) {
  constexpr size_t kPeriod = 4096;
  constexpr size_t kNear = 64;
  return row_bytes > kNear && (row_bytes + kNear) % kPeriod <= 2 * kNear;
}

// Whether a block of float32 has a finite term of at least this magnitude.
bool HoldsTerm(const ScanBlock& block, double bound) {
  const auto stride = static_cast<size_t>(std::abs(block.step));
  const size_t length = (block.steps - 1) * stride;
  const float* first = static_cast<const float*>(block.input) - (block.step < 0 ? length : 0);
  if (block.width == stride) {
    return HoldsHuge({first, (block.slabs - 1) * block.slab_size + length + stride}, bound);
  }
  for (size_t slab = 0; slab < block.slabs; ++slab, first += block.slab_size) {
    for (size_t at = 0; at <= length; at += stride) {
      if (HoldsHuge({first + at, block.width}, bound)) return true;
    }
  }
  return false;
}

// Whether the rounding errors of a block's sums would all be denormals. Some processors take a
// hundred times as long over a difference that comes out as one.
bool IsAllTiny(const ScanBlock& block) {
  constexpr float kTiny = 0x1p-100f;
  const float first = *static_cast<const float*>(block.input);
  return block.steps > 2 * kStepsPerSegment && first != 0 && std::abs(first) < kTiny &&
         !HoldsTerm(block, kTiny);
}

struct Scanner {
  const Kernel& kernel;
  const Scan& scan;
  const std::byte* input;
  std::byte* output;
  ThreadPool* pool;

  // Scans `slabs` slabs from `first_slab` on, with a loop that takes them `together` at a time.
  // Tasks share out whole lines: splitting one would mean reading it twice.
  void ScanSlabs(LoopClass loop, size_t together, size_t first_slab, size_t slabs) const {
    if (slabs == 0) return;
    const Lines& lines = scan.lines;
    const size_t strips = DivideRoundingUp(lines.width, kMaxWidth);
    const size_t slabs_per_task =
        together * std::max<size_t>(1, kElementsPerBlock / together / lines.slab_size());
    const size_t tasks = strips * DivideRoundingUp(slabs, slabs_per_task);
    const uint64_t cost = uint64_t{2} * kernel.element_size * slabs * lines.slab_size();
    ParallelFor(pool, tasks, cost, [&](size_t task) {
      const size_t slab = task / strips * slabs_per_task;
      const Range columns = EvenPart(lines.width, strips, task % strips);
      ScanStrip(loop, (first_slab + slab) * lines.slab_size() + columns.first, columns.size,
                std::min(slabs_per_task, slabs - slab));
    });
  }

  void ScanStrip(LoopClass loop, size_t origin, size_t width, size_t slabs) const {
    const Lines& lines = scan.lines;
    const auto bytes_to_step = [&](size_t step) {
      const size_t position = scan.reverse ? lines.length - 1 - step : step;
      return (origin + position * lines.width) * kernel.element_size;
    };
    alignas(16) std::byte totals[kMaxWidth * sizeof(double)];
    ScanBlock block = {.input = nullptr,
                       .output = nullptr,
                       .step = static_cast<ptrdiff_t>(lines.width) * (scan.reverse ? -1 : 1),
                       .steps = 0,
                       .width = width,
                       .slabs = slabs,
                       .slab_size = lines.slab_size(),
                       .totals = totals,
                       .resumes = false};

    const size_t lag = scan.exclusive ? 1 : 0;
    const size_t steps_per_block = RoundUp(kElementsPerBlock / (width * slabs), kStepsPerSegment);
    const auto scan_by = [&](const Kernel& by) {
      for (size_t done = 0; done + lag < lines.length; done += steps_per_block) {
        block.input = input + bytes_to_step(done);
        block.output = output + bytes_to_step(done + lag);
        block.steps = std::min(steps_per_block, lines.length - lag - done);
        block.resumes = done > 0;
        if (done == 0 && by.fallback != nullptr && IsAllTiny(block)) return false;
        // Without a huge term no total has overflowed: any that is not finite owes that to a NaN or
        // an infinity in the input, and is right.
        if (!by.loops[loop](block) && HoldsTerm(block, kHugeTerm)) return false;
      }
      return true;
    };
    for (const Kernel* next = &kernel; !scan_by(*next);) next = next->fallback;
    if (scan.exclusive) {
      block.output = output + bytes_to_step(0);
      kernel.store_identity(block);
    }
  }
};

}  // namespace

void Run(const Kernel& kernel, const Scan& scan, const void* input, void* output,
         ThreadPool* pool) {
  const Lines& lines = scan.lines;
  if (lines.size() == 0) return;
  const Scanner scanner = {kernel, scan, static_cast<const std::byte*>(input),
                           static_cast<std::byte*>(output), pool};
  if (lines.width >= kWideRow) {
    const bool rows_alias = RowsAlias(lines.width * kernel.element_size);
    scanner.ScanSlabs(rows_alias ? kAliasedColumns : kWideColumns, 1, 0, lines.slabs);
  } else if (lines.width > 3) {
    scanner.ScanSlabs(kColumns, 1, 0, lines.slabs);
  } else if (lines.width == 3) {
    scanner.ScanSlabs(kWidth3, 1, 0, lines.slabs);
  } else if (lines.width == 2) {
    scanner.ScanSlabs(scan.reverse ? kWidth2Reversed : kWidth2, 1, 0, lines.slabs);
  } else {
    const size_t in_fours = lines.length < kLongRow ? lines.slabs / 4 * 4 : 0;
    scanner.ScanSlabs(scan.reverse ? kFourRowsReversed : kFourRows, 4, 0, in_fours);
    scanner.ScanSlabs(scan.reverse ? kWidth1Reversed : kWidth1, 1, in_fours,
                      lines.slabs - in_fours);
  }
}

}  // namespace lanefold::scans
