// Kernels that find values: in a sorted row, among bins, or among each other.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"

namespace lanefold {

// Finds where each value would go to keep its row sorted. The three matrices have the same number
// of rows, and those of `sorted` are ascending float32 or int32. NaN is above every number.
struct SearchSortedCommand {
  bool after_equals;
  Input<> sorted;
  Input<> values;
  Output<int32_t> positions;

  bool Check() const;
  void Run(const Context& context) const;
};

// Counts each row of [rows, length] bin numbers into a row of [rows, bins]. It adds each weight, or
// 1 if there are none, in float64 or in int32, which wraps. A number above the last bin is left
// out, and a negative one is an error.
struct CountBinsCommand {
  bool presence_only;  // A total is 1 if the bin occurs at all.
  Input<int32_t> numbers;
  Optional<Input<>> weights;
  Output<> totals;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  Status Run(const Context& context) const;
};

// Numbers the distinct slices along the middle axis of [outer, slices, inner], in order of
// appearance. Both zeros are one value, and so are all NaNs.
struct FindDistinctCommand {
  Input<> input;
  Output<int32_t> ids;     // Each slice's number.
  Output<int32_t> firsts;  // The first slice of each number, and then zeros.
  Output<int32_t> count;   // One number: how many slices are distinct.

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
