// The fused flow's plan: which loop runs, and how the work is cut up. It follows from the shape and
// the kernel alone, and so, on any platform and any number of threads, does the order of additions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/fixed_vector.h"
#include "src/base/loop_nest.h"
#include "src/base/shape.h"
#include "src/kernels/reduce/kernel.h"

namespace lanefold::reduce {

// With K for a kept axis and R for a reduced one, after merging:
enum class LoopClass : uint8_t {
  kLongRows,       // [… R]: vectors along each row, whose lanes are folded at its end.
  kShortRows,      // [… R], R under two pages: four rows at a time, for the lanes of a unit.
  kColumns,        // [… R K]: a lane has a column, and rows stream into a tile of accumulators.
  kNarrowColumns,  // [… R small]: several rows viewed as one wide one, whose columns are parts.
};

// Loops whose strides are in the input, and in position among an output's elements.
using ReducedLoops = LoopNest<2>;
inline constexpr size_t kInput = 0;
inline constexpr size_t kPosition = 1;

// A walk over some of every output's elements.
struct Pass {
  LoopClass loop;
  ReducedLoops rows;
  size_t run;
  size_t rows_per_block = 0;
  // For short rows: whether a lane has a row, or a vector has.
  bool by_lane = true;
  // For short rows: whether those of a block are first folded into one, by `stack_rows`.
  bool is_stacked = false;
  // For columns: whether a tile is one run of them that is wide enough to be swept in bands.
  bool is_banded = false;
  // Where the first row is.
  size_t offset = 0;
  size_t position = 0;
};

struct Schedule {
  const ReduceKernel* kernel;
  // The axes without those of extent 1, and with like neighbours merged. Kept ones have no stride
  // in position.
  LoopNest<2> merged;
  ReducedLoops reduced;
  // The kept axes. They begin with a loop of one step, so that there is always one to split.
  LoopNest<1> kept;

  // One pass, or two if cutting the rows to size leaves a remainder.
  FixedVector<Pass, 2> passes;
  // Whether the one pass is one block, for a loop that writes the outputs itself.
  bool is_one_block = false;
  // For columns: how many outputs are neighbours in the input too. Else zero.
  size_t columns = 0;
  // How many outputs share an entry of Block::starts: 1 for rows, and 2 or a unit for columns.
  size_t outputs_per_start = 1;
  // For narrow columns: elements in the wide row, and the loops over one output's parts in it.
  size_t wide_row = 0;
  ReducedLoops parts;
  // How many times the second half of the wide row is merged into the first, before the remaining
  // parts are picked out lane by lane.
  size_t halvings = 0;

  // A tile is `tile_steps` steps of kept[split], with the loops inside it whole.
  size_t split;
  size_t tile_steps;
  size_t outputs_per_step;
  size_t tiles;
  // Whether a tile's input is one stretch, to be brought into cache before the loops hop about it.
  bool reads_ahead = false;
  // Where tiles are too few to share among threads, the rows of each are cut into this many chunks.
  size_t chunks = 1;

  LoopClass loop() const { return passes[0].loop; }
  size_t UnitsFor(size_t outputs) const;
  // No block of one output has positions further apart than this, if there is one reduced loop.
  size_t BlockSpan() const;
  size_t OutputsPerWideRow() const { return wide_row / parts.Steps(); }
};

inline constexpr size_t kMaxTileRows = 4 * kMaxTileUnits;
inline constexpr size_t kMaxWideRow = 4 * kMaxTileUnits;
// Searching a block costs half as much as a coarse kernel saves on this many of them.
inline constexpr size_t kMinBlocksForCoarse = 32;
inline constexpr size_t kMaxCoarseRows = 64;
inline constexpr size_t kChunkScratchBytes = size_t{256} << 10;

// Whether short rows, one an output, go by lane. That transposes every row, whereas going by vector
// joins lanes once a block. So it wins only on very short rows.
inline bool GoesByLane(const ReduceKernel& kernel, size_t run) {
  return kernel.merging.rows_by_vector == nullptr || run < 4 || run <= kernel.max_run_by_lane;
}

// Chooses among the three loops over four short rows. The rows `are_end_to_end` if each output has
// one, they follow one another, and they fill whole groups. It returns null for rows that a rescue
// must take as long ones.
inline InnerLoop ChooseRowLoop(const ReduceKernel& kernel, const InnerLoops& loops, size_t run,
                               bool are_end_to_end, bool by_lane) {
  if (are_end_to_end && run <= kernel.max_dense_run && loops.dense_rows != nullptr)
    return loops.dense_rows;
  // Only a rescue lacks the loop that the schedule was made for.
  constexpr size_t kMaxRescueByLane = 64;
  const bool falls_back = loops.rows_by_vector == nullptr && run <= kMaxRescueByLane;
  return by_lane || falls_back ? loops.rows_by_lane : loops.rows_by_vector;
}

// The shape must have no empty axis.
Schedule PlanSchedule(const ReduceKernel& kernel, const Shape& shape, AxisSet axes);

// PlanSchedule ends with these three, in this order. They are in work_sizes.cc.
void CutIntoBlocks(Schedule& schedule);
void CutIntoTiles(Schedule& schedule);
void CutIntoChunks(Schedule& schedule);

}  // namespace lanefold::reduce
