#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "src/base/tensor.h"

namespace lanefold {

// output[batch, row, pick] = input[batch, row, indices[batch, pick]]. The input is [batches, rows,
// extent, slice], and the output may have any shape of the right size. An index outside the extent
// is an error.
struct GatherCommand {
  Input<> input;
  Input<int32_t> indices;
  Output<> output;

  bool Check() const;
  Status Run(const Context& context) const;
};

// The first of `indices` that is not in [0, extent), if any.
std::optional<int32_t> FindIndexOutside(std::span<const int32_t> indices, size_t extent);

// The input as [batches, rows, extent] slices, the indices as [batches, picks], and the output as
// [batches, rows, picks] slices. None of these is zero.
struct GatherLayout {
  size_t batches;
  size_t rows;
  size_t extent;
  size_t picks;
  size_t slice_bytes;
};

// The loop of GatherCommand, for other kernels. The indices must be within range.
void Gather(const void* input, const int32_t* indices, const GatherLayout& layout, void* output,
            ThreadPool* pool);

}  // namespace lanefold
