// The part of a scan that is compiled once for all ops and types. It picks a loop by the class of
// shape, and cuts the work into blocks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/thread_pool.h"
#include "src/kernels/scan/scan.h"

namespace lanefold::scans {

// The most columns in a block: their totals stay in the first-level cache.
inline constexpr size_t kMaxWidth = 2048;
// With fewer columns, each segment would wait for the totals of the one before.
inline constexpr size_t kWideRow = 16;
// The steps that a loop unrolls, and that a float32 sum takes between corrections.
inline constexpr size_t kStepsPerSegment = 8;

// A line has at most 2^17 blocks and 2^31 terms. If each block moves its total by less than
// kMaxGrowth, or has no term as large as kHugeTerm, the total stays under 2^100. That is less than
// half a unit of the largest float32, so adding it makes nothing overflow.
inline constexpr float kMaxGrowth = 0x1p82f;
inline constexpr double kHugeTerm = 0x1p68;

// Some steps along `width` neighbouring lines, in each of some slabs. Distances count elements.
struct ScanBlock {
  const void* input;  // At the first step, which in a reverse scan has the highest address.
  void* output;
  ptrdiff_t step;
  size_t steps;
  size_t width;
  size_t slabs;
  size_t slab_size;
  // Where the block leaves its totals, and finds those of the block before if it `resumes`. A block
  // that resumes, or is resumed, has one slab.
  void* totals;
  bool resumes;
};

// A loop always scans inclusively: for an exclusive scan, the driver has it store one step further
// on. It returns false if a float32 total has grown hugely or become NaN. If a huge term is to
// blame, Kernel::fallback then redoes the lines.
using Loop = bool (*)(const ScanBlock&);

enum LoopClass : uint8_t {
  kFourRows,  // Width 1, a multiple of four slabs, and the whole of each in one block.
  kFourRowsReversed,
  kWidth1,
  kWidth1Reversed,
  kWidth2,
  kWidth2Reversed,
  kWidth3,
  kColumns,         // Width 4 and above.
  kWideColumns,     // Width kWideRow and above.
  kAliasedColumns,  // The same, with fewer rows at a time.
  kLoopClasses,
};

// The loops of one op and type.
struct Kernel {
  size_t element_size;
  Loop loops[kLoopClasses];
  void (*store_identity)(const ScanBlock&);  // At the first step only.
  const Kernel* fallback;                    // Null if no loop ever fails.
};

void Run(const Kernel& kernel, const Scan& scan, const void* input, void* output, ThreadPool* pool);

}  // namespace lanefold::scans
