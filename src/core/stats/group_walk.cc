#include "src/core/stats/group_walk.h"

#include <cmath>

#include "src/kernels/sort/ordered.h"

namespace lanefold::core {

GroupWalk::GroupWalk(const Input& input, const Input& ids, uint64_t groups, bool skips_nan)
    : shape_(input.values.shape),
      groups_(groups),
      width_(CountAcross(shape_, AxisSet{1})),
      skips_nan_(skips_nan && IsFloat(input.values.dtype)),
      values_(input),
      ids_(ids) {}

std::string GroupWalk::Reserve(size_t size) {
  return FirstProblem({values_.Reserve(size), ids_.Reserve(size), scratch_.Reserve(size * 8),
                       rows_.Reserve(size * 4), cells_.Reserve(size * 4)});
}

const int32_t* GroupWalk::ReadGroups(const Piece& piece, std::string& problem) {
  const Elements ids = ids_.Read({{piece.shape[0]}, {piece.start[0]}, piece.start[0]});
  if (ids.present == nullptr && !IsFloat(ids.dtype) && SizeOf(ids.dtype) <= 4) {
    const auto* groups = static_cast<const int32_t*>(ids.As(DType::kInt32, rows_.data(), 0));
    const auto [low, high] = order::Extremes(groups, ids.count);
    if (low >= 0 && static_cast<uint64_t>(high) < groups_) return groups;
  }
  const auto* given = static_cast<const double*>(ids.As(DType::kFloat64, scratch_.data(), 0));
  const auto limit = static_cast<double>(groups_);
  for (size_t i = 0; i < ids.count; ++i) {
    const bool is_missing = ids.present != nullptr && ids.present[i] == 0;
    const double id = is_missing ? limit : given[i];
    if (!is_missing && !(id >= 0 && id < limit && id == static_cast<int32_t>(id))) {
      problem = "ids[" + std::to_string(piece.start[0] + i) +
                "] must be a whole number from 0 up and below groups, which is " +
                std::to_string(groups_);
      return nullptr;
    }
    rows_.data<int32_t>()[i] = static_cast<int32_t>(id);
  }
  return rows_.data<int32_t>();
}

const int32_t* GroupWalk::CellsOf(const Piece& piece, const int32_t* groups,
                                  const Elements& elements, const void* values) {
  if (width_ == 1 && elements.present == nullptr && !skips_nan_) return groups;
  const auto none = static_cast<int32_t>(cells());
  const auto width = static_cast<int32_t>(width_);
  const auto column = static_cast<int32_t>(piece.first % width_);
  const auto columns = static_cast<int32_t>(elements.count / piece.shape[0]);
  auto* const cells = cells_.data<int32_t>();
  int32_t* next = cells;
  for (size_t row = 0; row < piece.shape[0]; ++row) {
    const int32_t first = groups[row] * width + column;
    for (int32_t i = 0; i < columns; ++i) *next++ = std::min(first + i, none);
  }
  for (size_t i = 0; elements.present != nullptr && i < elements.count; ++i) {
    cells[i] = elements.present[i] != 0 ? cells[i] : none;
  }
  for (size_t i = 0; skips_nan_ && i < elements.count; ++i) {
    cells[i] = std::isnan(static_cast<const double*>(values)[i]) ? none : cells[i];
  }
  return cells;
}

}  // namespace lanefold::core
