#include "src/kernels/segment/sparse.h"

#include <algorithm>
#include <span>

#include "src/kernels/elementwise/fill.h"

namespace lanefold {

bool FillEmptyRowsCommand::Check() const {
  return indices.rank() == 2 && indices.shape[1] > 0 && places.size == indices.shape[0] &&
         filled.size == (uint64_t{places.size} + is_empty.size) * indices.shape[1] &&
         count.size == 1;
}

uint64_t FillEmptyRowsCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{is_empty.size} * sizeof(uint32_t);
}

Status FillEmptyRowsCommand::Run(const Context& context) const {
  const size_t rank = indices.shape[1];
  const size_t rows = is_empty.size;
  const std::span entries(places.data(), places.size);
  const int32_t* from = indices.data();
  int32_t* const to = filled.data();
  uint8_t* const flags = is_empty.data();
  auto* const starts = static_cast<uint32_t*>(context.scratch.data);
  FillConstant(DType::kInt32, 0, starts, rows, nullptr);
  FillConstant(DType::kInt32, 0, to, filled.size, nullptr);
  // An entry's place is first counted within its row.
  for (size_t i = 0; i < entries.size(); ++i) {
    const int32_t row = from[i * rank];
    if (static_cast<uint32_t>(row) >= rows) {
      // Programs may match TF.js's phrases, so these keep them.
      return {row < 0 ? "indices({}, 0) is invalid: {} < 0" : "indices({}, 0) is invalid: {} >= {}",
              {static_cast<int64_t>(i), row, static_cast<int64_t>(rows)}};
    }
    entries[i] = static_cast<int32_t>(starts[row]++);
  }
  uint32_t total = 0;
  for (size_t row = 0; row < rows; ++row) {
    const uint32_t size = starts[row];
    flags[row] = size == 0 ? 1 : 0;
    starts[row] = total;
    to[total * rank] = static_cast<int32_t>(row);
    total += std::max<uint32_t>(size, 1);
  }
  for (int32_t& place : entries) {
    place += static_cast<int32_t>(starts[*from]);
    int32_t* const entry = to + static_cast<size_t>(place) * rank;
    for (size_t axis = 0; axis < rank; ++axis) entry[axis] = *from++;
  }
  *count.data() = static_cast<int32_t>(total);
  return {};
}

bool SparseReshapeCommand::Check() const {
  return indices.rank() == 2 && indices.shape[1] == extents.size &&
         new_extents.size == wanted_extents.size &&
         new_indices.size == uint64_t{indices.shape[0]} * new_extents.size;
}

Status SparseReshapeCommand::Run(const Context& /*context*/) const {
  const std::span before(extents.data(), extents.size);
  const std::span after(new_extents.data(), new_extents.size);
  const int32_t* from = indices.data();
  int32_t* to = new_indices.data();
  for (size_t axis = 0; axis < after.size(); ++axis) {
    const int32_t wanted = wanted_extents.data()[axis];
    after[axis] = wanted < 0 ? inferred : wanted;
    if (after[axis] <= 0 && indices.shape[0] > 0) return {"an empty tensor cannot have entries"};
  }
  if (after.empty()) return {};
  for (const int32_t* const end = to + new_indices.size; to != end; to += after.size()) {
    uint64_t position = 0;
    for (const int32_t& extent : before) {
      const int32_t index = *from++;
      if (static_cast<uint32_t>(index) >= static_cast<uint32_t>(extent)) {
        return {"the index value {} is not in [0, {}] on axis {}",
                {index, int64_t{extent} - 1, &extent - before.data()}};
      }
      position = position * static_cast<uint32_t>(extent) + static_cast<uint32_t>(index);
    }
    for (size_t axis = after.size() - 1; axis > 0; --axis) {
      const auto extent = static_cast<uint32_t>(after[axis]);
      // Many processors are several times slower over a division of 64 bits.
      const uint64_t outer =
          position >> 32 == 0 ? static_cast<uint32_t>(position) / extent : position / extent;
      to[axis] = static_cast<int32_t>(position - outer * extent);
      position = outer;
    }
    to[0] = static_cast<int32_t>(position);
  }
  return {};
}

}  // namespace lanefold
