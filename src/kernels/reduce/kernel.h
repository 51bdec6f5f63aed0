// The boundary between the driver, which knows shapes and is compiled once, and the inner loops,
// which know arithmetic and are compiled for each op.
//
// The driver works on one *tile* of consecutive outputs at a time. A tile is made of *units*, each
// a vector's worth of outputs with one accumulator. The elements that an output reduces are cut
// into *rows*: runs of neighbours, which lie at the same offsets from every output's first element.
// A *block* is a few rows, folded into every unit of the tile by one call of an inner loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "src/base/dtype.h"

namespace lanefold::reduce {

// No term of a float32 sum is rounded more often than this before the sum goes up to float64. That
// leaves one rounding of the budget of 8 for the result, and sets the sizes of blocks.
inline constexpr size_t kMaxRoundings = 7;
// The column loops add up to kMaxRowsInPairs rows two at a time. They add more rows in *batches*:
// each batch is summed by itself, and then the batches' sums are added.
inline constexpr size_t kMaxRowsInPairs = 2 * kMaxRoundings;
inline constexpr size_t kBatchRows = 8;
inline constexpr size_t kMaxColumnRows = kBatchRows * (kMaxRoundings - kBatchRows / 2 + 1);
// `wide_columns` reads a *band* of rows at once, and adds them as a tree. Rows a page
// apart share a set of the cache, and two of its eight lines must be left for the sums.
inline constexpr size_t kBandRows = 6;
// The most additions that a row loop may chain. By lane, each step adds a tree of four elements. By
// vector, each adds a pair of vectors, and joining the four lanes takes two more roundings.
inline constexpr size_t kMaxRowSteps = kMaxRoundings - 1;
inline constexpr size_t kMaxVectorRowSteps = kMaxRoundings - 2;
// A tree of up to eight terms rounds three times, and each further tree of a chain once more.
inline constexpr size_t kMaxChainedTrees = kMaxRoundings - 2;
// Where an output has several rows, a row of up to this many vectors is added as a tree, and so
// counts as one step.
inline constexpr size_t kMaxTreeVectors = 3;

// To *stack* short rows is to fold them into one, element by element. They are added in pairs, and
// the row that results is then added as a tree of up to 8 elements.
inline constexpr size_t kMaxStackedRun = 8;
inline constexpr size_t kMaxStackedRows = 2 * (kMaxRoundings - 3);
inline constexpr size_t kStackStep = 16;  // Elements.
inline constexpr size_t kMaxStackBytes = size_t{16} << 10;

inline constexpr size_t kMaxBlockRows = 128;

// The elements of a long row that a coarse kernel takes as one block.
inline constexpr size_t kStretch = 256;

// Prefetchers follow one stream in each page.
inline constexpr size_t kPageBytes = 4096;

inline constexpr size_t kMaxTileUnits = 512;
// A tile in bands may have this many, if its accumulators, outputs and blocks take no more room for
// that.
inline constexpr size_t kMaxBandedUnits = 2 * kMaxTileUnits;
inline constexpr size_t kMaxLanes = 16;
inline constexpr size_t kMaxAccumulatorBytes = 160;
// The loops take starts four at a time.
inline constexpr size_t kStartsPerGroup = 4;

struct Row {
  size_t offset;     // In bytes.
  int32_t position;  // The index of the row's first element among those of its output.
};

// Where the results of a tile's units go, and what their endings need. Every unit is written whole
// and in order, so that its surplus lanes are overwritten by the next one.
struct Destination {
  void* outputs;
  const uint32_t* first_outputs;  // Of each unit.
  const void* centers;            // One output value a lane, if the kernel has a `center`.
  double parameter;
  double count;  // Elements an output.
};

struct Block {
  const std::byte* input;
  // The byte offset from `input` of each unit's columns, or of each output's rows. Their number is
  // a multiple of kStartsPerGroup.
  std::span<const size_t> starts;
  std::span<const Row> rows;  // At least one.
  size_t run;                 // Elements in a row.
  void* accumulators;
  Destination destination;
};

// What a loop has noticed among the totals or outputs that it made. Nearly always the cause is a
// NaN, an infinity or a zero in the input, and they are right as they are. The driver finds out
// (tile_doubts.cc), which keeps every rare case out of the loops.
using Doubts = uint32_t;
// A sum may have just become NaN, infinite or over kHugeTotal; or, for an index, no element has
// beaten the start value.
inline constexpr Doubts kNotFinite = 1;
// An output is under SafeRange::least_output.
inline constexpr Doubts kSmall = 2;
// Only the driver sets this: a sum is not finite, and some element is large enough to have caused
// that.
inline constexpr Doubts kOverflow = 4;

// Totals under this can be merged, and multiplied by a count, without leaving float64's range.
inline constexpr double kHugeTotal = 0x1p950;

using InnerLoop = Doubts (*)(const Block&);
using Finisher = Doubts (*)(const void* accumulators, size_t units, const Destination&);

// Any of these may be null, except as ReduceKernel says.
struct InnerLoops {
  // A lane has a column.
  InnerLoop columns = nullptr;
  // A quicker `columns`, for groups whose four units are neighbours in memory.
  InnerLoop adjacent_columns = nullptr;
  // A quicker one still, if all units are neighbours and there is over a band of rows. Those that
  // fill no band come first. They are evenly spaced, and so are the rows of each band.
  InnerLoop wide_columns = nullptr;
  // For inputs with only two neighbouring columns, so that a unit is made of two starts.
  InnerLoop column_pairs = nullptr;
  // Four rows are transposed, so that a lane has a row.
  InnerLoop rows_by_lane = nullptr;
  // Four rows are taken side by side, each with a vector of its own. For an index, a block has one
  // row.
  InnerLoop rows_by_vector = nullptr;
  // For short rows that lie end to end, one for each output. It needs no table of starts.
  InnerLoop dense_rows = nullptr;
  // Sets an accumulator to one output's part of a block of long rows, a share in each lane.
  void (*long_rows)(const Block&, size_t output, void* shares) = nullptr;
  // Folds each output's rows, at least two, into one, and writes those end to end. The starts come
  // in stretches of `stretch` neighbours. For a stretch of under kStackStep elements, the loop
  // reads and writes that many, and so begins before the stretch.
  void (*stack_rows)(const Block&, size_t stretch, std::byte* to) = nullptr;
  // For rows of two elements, in stretches of at least a step: stacks them and writes the outputs.
  Doubts (*stack_pairs)(const Block&, size_t stretch) = nullptr;
};

// The limits within which a sum of floats can be trusted. A zero means that there is no such limit.
struct SafeRange {
  double huge_element = 0;  // No block overflows unless an element is at least this large.
  double tiny_element = 0;  // No square underflows unless an element is under this, but not zero.
  double least_output = 0;  // From here up, an output owes nothing to squares that underflowed,
  double least_sum = 0;     // and nor does a sum of squares in Sums.
};

// Accumulators that hold parts of outputs, one part a lane, and where each output's parts are.
struct Parts {
  const void* accumulators;
  std::span<const uint32_t> first_lanes;  // For every lane of every unit of the tile.
  std::span<const uint32_t> offsets;      // Of each part from the first, in order of position.
};

// One output as its fold leaves it, before any ending or rounding.
struct Sums {
  double terms;    // Their sum or product. For a variance, the sum of the deviations.
  double squares;  // For a variance, the sum of the squared deviations.
  double count;    // Of elements; of numbers, for a mean or variance that skips NaN.
  // `terms` stands for terms × 2^exponent, and `squares` for squares × 4^exponent.
  double exponent;
};

// One op on one type.
struct ReduceKernel {
  DType input_type;
  DType output_type;
  size_t lanes;
  size_t accumulator_bytes;
  // Whether a block must be short, to keep a sum within kMaxRoundings or within its lanes.
  bool has_short_blocks;
  // Whether this is the `coarse` kernel of argmin or argmax.
  bool is_coarse;
  // The longest run at which `rows_by_lane` is faster than `rows_by_vector`, or than `long_rows` in
  // a kernel that has no `rows_by_vector`.
  size_t max_run_by_lane;
  // The longest run that `dense_rows` takes.
  size_t max_dense_run;

  // Loops that merge a block into the accumulators. Every kernel has `columns`, `long_rows` and,
  // if it has 4 lanes, `rows_by_lane`.
  InnerLoops merging;
  // Loops for a block that is the whole reduction, which write the outputs themselves.
  InnerLoops writing;
  // For a sum of floats: merging loops that neither overflow nor underflow, because they work in
  // float64 and, if the elements are float64 too, multiply each by Destination::parameter.
  InnerLoops rescuing = {};
  SafeRange safe_range = {};

  // Takes the shares that `long_rows` has left for each output of a unit, and merges each output's
  // into its lane of the unit's accumulator.
  Doubts (*merge_shares)(const void* shares, void* accumulator);

  void (*clear)(void* accumulators, size_t units);
  void (*merge_parts)(const Parts&, void* accumulators);
  // Merges `others` into the accumulators, after adding `distance` to the positions that they hold.
  void (*merge)(const void* others, int32_t distance, void* accumulators, size_t units);
  Finisher finish;
  // In place of `finish`, for the folds that add or multiply floats: writes `count` Sums.
  void (*write_sums)(const void* accumulators, size_t units, const Destination&,
                     size_t count) = nullptr;

  // For ops of two passes, the first: the mean for a variance, the maximum for logSumExp.
  const ReduceKernel* center = nullptr;
  // For a kernel of 16 lanes, one of 4 that takes its short rows.
  const ReduceKernel* for_short_rows = nullptr;
  // For an index, a quicker kernel that finds only the block, which the driver then searches.
  const ReduceKernel* coarse = nullptr;
};

}  // namespace lanefold::reduce

namespace lanefold {
using reduce::ReduceKernel;
using reduce::Sums;
}  // namespace lanefold
