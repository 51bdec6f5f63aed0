#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/reduce.h"
#include "src/kernels/reduce/schedule.h"
#include "src/kernels/reduce/tile_layout.h"

namespace lanefold::reduce {

// Room for the accumulators of any tile.
struct alignas(64) Accumulators {
  std::byte bytes[kMaxTileUnits * kMaxAccumulatorBytes];
};

// Where a tile gets its elements if the input is not in memory; see feed.h. Each call may overwrite
// what the one before it fetched.
class Window {
 public:
  static constexpr size_t kMaxFetch = 1 << 16;

  // At most kMaxFetch elements.
  virtual const std::byte* Fetch(size_t element, size_t count) = 0;
  // Points a block, whose offsets count from element `origin`, at a copy. Returns its bytes.
  virtual size_t Fetch(size_t origin, size_t lanes, Block& block) = 0;

 protected:
  ~Window() = default;
};

// The searches of base/magnitudes.h.
enum class Sought : uint8_t { kHuge, kTiny, kNan, kInfinity };

// One tile of a reduction that is under way. Its const methods may run on several threads at once.
class Tile {
 public:
  Tile(const Reduction& reduction, const Schedule& schedule, const TileLayouts& layouts,
       const ReduceBuffers& buffers, size_t index, Window* window = nullptr);

  size_t units() const { return layout_->units; }

  // Reduces the tile and writes its outputs.
  void Run() const;

  // These do what Run does, in pieces. If RunIfAllTiny returns true, the tile is done. Otherwise,
  // call Accumulate for each of the schedule's chunks, merge them in order, and call Finish with
  // all their doubts. Finish uses the accumulators as scratch.
  bool RunIfAllTiny(Accumulators& scratch) const;
  Doubts Accumulate(size_t chunk, void* accumulators) const;
  void Finish(Accumulators& accumulators, Doubts doubts) const;

 private:
  // The most that a unit's outputs or centers take, or a vector of its input.
  static constexpr size_t kMaxUnitBytes = 4 * sizeof(double);

  // tile.cc
  Block BlockFor(void* accumulators) const;
  template <class Writer>
  Doubts WriteOutputs(std::byte* outputs, const Writer& write) const;
  Doubts WriteFinished(const void* accumulators, std::byte* outputs) const;

  // tile_walk.cc
  Doubts AccumulateBy(const InnerLoops& loops, size_t chunk, const Block& block) const;
  Doubts Walk(const Pass& pass, size_t chunk, const InnerLoops& loops, const Starts& starts,
              Block block) const;
  Doubts RunStacked(const InnerLoops& loops, Block block) const;
  Doubts RunLongRows(const InnerLoops& loops, const Block& block) const;
  Doubts WalkWideRows(const Pass& pass, size_t chunk, const InnerLoops& loops, Block block) const;
  Doubts RunColumns(const Pass& pass, const InnerLoops& loops, const Starts& starts,
                    const Block& block, size_t safe, size_t readable) const;
  size_t CountSafeStarts(const Block& block) const;
  Doubts RunPaddedColumns(InnerLoop loop, Block block, size_t readable) const;
  Block SomeUnits(Block block, size_t first, size_t count) const;

  // tile_doubts.cc
  enum class Rescued : uint8_t { kOverflows, kUnderflows, kAll };
  bool StretchHolds(Sought sought, double bound, size_t first, size_t count) const;
  bool Holds(Sought sought, double bound = 0) const;
  bool MayHaveOverflowed(const Block& block, size_t readable, size_t units,
                         size_t& non_finite_totals) const;
  bool RowsMayHaveOverflowed(const Block& block) const;
  std::array<Sums, 4> SumsOfUnit(const void* accumulators, size_t unit) const;
  Doubts DoubtsOfSums() const;
  void Settle(Doubts doubts, Accumulators& scratch) const;
  void Rescue(Rescued which, Accumulators& scratch) const;
  void MendOutputs(Rescued which, int exponent, const Accumulators& rescued) const;
  void MendSums(Rescued which, int exponent, const Accumulators& rescued) const;

  // tile_indices.cc
  void SearchCoarseBlocks(const Accumulators& accumulators) const;
  void SkipLeadingNans() const;

  const Reduction& reduction_;
  const Schedule& schedule_;
  const ReduceKernel& kernel_;
  const TileLayout* layout_;
  const std::byte* tensor_;
  Window* window_;
  size_t origin_;           // The first element of the tile's first output,
  const std::byte* input_;  // and its address, unless there is a window.
  size_t bytes_left_;       // From there to the end of the tensor.
  size_t first_output_;
  std::byte* output_;
  Sums* sums_;
  // The first pass's results, laid out by unit. They are copied both to suit the loops and because
  // the outputs may overwrite them.
  alignas(16) std::byte centers_[kMaxTileUnits * kMaxUnitBytes];
};

}  // namespace lanefold::reduce
