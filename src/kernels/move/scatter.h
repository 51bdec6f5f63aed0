// Reading and writing by coordinates is done in two steps: coordinates become numbers of rows, and
// then rows are gathered, scattered or summed by segment.
#pragma once

#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Turns each `extents.size()` coordinates into a row-major position. It fails on one that is
// outside.
struct FlattenCoordinatesCommand {
  Input<int32_t> coordinates;
  Shape extents;
  Output<int32_t> rows;

  bool Check() const;
  Status Run(const Context& context) const;
};

// The output is the matrix `base`, with row rows[i] replaced by row i of `updates`. Of equal rows,
// the last wins. `base` may be one element that stands for all, and `updates` one row.
struct ScatterCommand {
  Input<> base;
  Input<int32_t> rows;
  Input<> updates;
  Output<> output;

  bool Check() const;
  Status Run(const Context& context) const;
};

}  // namespace lanefold
