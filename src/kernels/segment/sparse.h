// The bookkeeping of sparse tensors, whose `indices` have a row of coordinates for each entry.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Sorts the entries by their first coordinate, keeping their order otherwise, and gives each row
// that has none an entry in its first column. It fails on an entry that is in no row.
struct FillEmptyRowsCommand {
  Input<int32_t> indices;
  Output<uint8_t> is_empty;  // For each row.
  Output<int32_t> places;    // Where each entry has gone.
  Output<int32_t> filled;  // The new indices, with room for every row to be empty, and then zeros.
  Output<int32_t> count;   // One number: how many of those there are.

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  Status Run(const Context& context) const;
};

// Gives each entry the coordinates of its row-major position under a new shape. It fails on a
// coordinate that is outside the old one.
struct SparseReshapeCommand {
  Input<int32_t> indices;
  Input<int32_t> extents;
  Input<int32_t> wanted_extents;
  int32_t inferred;  // What a negative one of those stands for.
  Output<int32_t> new_indices;
  Output<int32_t> new_extents;

  bool Check() const;
  Status Run(const Context& context) const;
};

}  // namespace lanefold
