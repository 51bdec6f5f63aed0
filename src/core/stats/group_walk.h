// Each element of a grouped input belongs to a *cell* of the output. Those that are left out go to
// a spare cell, after the last.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "src/core/input.h"

namespace lanefold::core {

// Passes over an input in pieces, and tells the cell of each element. The inputs must outlive it.
class GroupWalk {
 public:
  // With `skips_nan`, NaN is left out too, and floats must be read as float64.
  GroupWalk(const Input& input, const Input& ids, uint64_t groups, bool skips_nan);

  uint64_t cells() const { return groups_ * width_; }

  // Calls fold(cells, values, count) for each piece, with the values converted to `type`. The fold
  // may write `count` values of 8 bytes to scratch(). Since `values` may point there too, it must
  // read each value before it writes the one at the same position.
  template <class Fold>
  std::string Run(DType type, const Fold& fold) {
    const auto size = static_cast<size_t>(std::min<uint64_t>(CountAcross(shape_, {}), kPieceSize));
    if (size == 0) return "";
    std::string problem = Reserve(size);
    const Tiling tiling(shape_, {}, size, 1);
    for (uint64_t tile = 0; tile < tiling.tiles() && problem.empty(); ++tile) {
      const Piece piece = tiling.At(tile, 0);
      const int32_t* groups = ReadGroups(piece, problem);
      if (groups == nullptr) break;
      const Elements elements = values_.Read(piece);
      const void* values = elements.As(type, scratch_.data(), 0);
      fold(CellsOf(piece, groups, elements, values), values, elements.count);
    }
    return problem;
  }

  template <class T>
  T* scratch() const {
    return scratch_.data<T>();
  }

 private:
  static constexpr size_t kPieceSize = 1 << 13;

  std::string Reserve(size_t size);
  // The group of each row of the piece, or `groups_` if it has none.
  const int32_t* ReadGroups(const Piece& piece, std::string& problem);
  const int32_t* CellsOf(const Piece& piece, const int32_t* groups, const Elements& elements,
                         const void* values);

  const Extents& shape_;
  uint64_t groups_;
  uint64_t width_;
  bool skips_nan_;
  InputReader values_;
  InputReader ids_;
  Buffer scratch_, rows_, cells_;
};

}  // namespace lanefold::core
