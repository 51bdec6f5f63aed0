// Sums of the rows of a matrix, by segment.
//
// Rows are added in the order given, float32 ones in float64 with one rounding at the end, so no
// segment is too long and no partial sum overflows. int32 sums wrap. An empty segment gives zeros.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Adds `count` rows of `width` float32 or int32 values into `segments` such rows.
struct SegmentProblem {
  DType dtype;
  size_t count;
  size_t width;
  size_t segments;
};

enum class SegmentResult : uint8_t { kSum, kMean };

// Adds row i of a float32 or int32 matrix to row ids[i] of the output, if there is such a row.
struct UnsortedSegmentSumCommand {
  Input<> input;
  Input<int32_t> ids;
  Output<> output;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

// Adds row rows[i] of the input to row ids[i] of the output. It fails unless both exist and the ids
// never decrease. An int32 mean is the exact one, truncated.
struct SparseSegmentReduceCommand {
  bool mean;
  Input<> input;
  Input<int32_t> rows;
  Input<int32_t> ids;
  Output<> output;

  bool Check() const;
  Status Run(const Context& context) const;
};

}  // namespace lanefold
