#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/fixed_vector.h"
#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/schedule.h"

namespace lanefold::reduce {

// Block::starts, made up to whole groups by repeating the last.
struct Starts {
  FixedVector<size_t, kMaxTileRows> offsets;
  // How many of the starts, from the first on, are in groups of neighbouring units.
  size_t adjacent = 0;
};

// Where the outputs of a tile of some size and their elements lie, relative to the tile's first.
// Tables spare the inner loops from knowing the rank, and are built once for all such tiles.
struct TileLayout {
  void Build(const Schedule& schedule, size_t steps, bool may_spread);

  size_t outputs;
  size_t units;
  Starts starts;
  // Destination::first_outputs, made up to whole groups by repeating the last.
  FixedVector<uint32_t, kMaxBandedUnits> first_outputs;
  // Whether writing whole units, or groups of them, would go past the tile's last output.
  bool overruns;
  // Whether lane i of each unit has a row from quarter i of the tile. Four long streams suit memory
  // better than four neighbouring rows do; the outputs then need putting in order.
  bool is_spread = false;

  // For narrow columns: the units of the wide rows, and the tables of Parts.
  Starts wide_starts;
  FixedVector<uint32_t, kMaxTileUnits * kMaxLanes> first_lanes;
  FixedVector<uint32_t, kMaxWideRow> part_offsets;
};

// All the tiles but the last along the split loop have one size.
struct TileLayouts {
  TileLayouts(const Schedule& schedule, bool may_spread);

  TileLayout full;
  TileLayout partial;
};

}  // namespace lanefold::reduce
