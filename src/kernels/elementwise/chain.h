// Several elementwise ops as one. They take a tile at a time, so that only their inputs and their
// result pass through memory. Each runs its usual loop, so the bits are those of separate ops.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "src/base/fixed_vector.h"
#include "src/base/thread_pool.h"
#include "src/kernels/elementwise/lookup.h"
#include "src/kernels/elementwise/map.h"
#include "src/kernels/elementwise/tiling.h"

namespace lanefold::elementwise {

inline constexpr size_t kMaxLinks = 16;
inline constexpr size_t kMaxChainInputs = 16;
inline constexpr size_t kMaxBroadcastInputs = kMaxInputs;
inline constexpr size_t kMaxChainTiles = 8;

// Where a link finds an operand.
struct Source {
  enum class Kind : uint8_t {
    kDense,      // Chain::inputs[index], with an element for each of the result's.
    kSingle,     // Chain::inputs[index], of one element.
    kBroadcast,  // Chain::broadcasts[index].
    kTile,       // What an earlier link has left in that tile.
  };
  Kind kind;
  uint8_t index;
};

struct Link {
  MapFunction function;
  std::array<Source, kMaxInputs> sources;
  // The tile buffer that receives the link's result, unless this is the last link. It may be the
  // buffer of one of its sources, if their elements are of one size.
  uint8_t tile;
};

struct Chain {
  Shape shape;  // Of the result. It is not empty.
  FixedVector<const void*, kMaxChainInputs> inputs;
  // An unused entry has a shape with no axes.
  std::array<BroadcastOperand, kMaxBroadcastInputs> broadcasts;
  FixedVector<Link, kMaxLinks> links;
};

// It must not outlive its chain. Its const methods may run on several threads at once.
class ChainRunner {
 public:
  explicit ChainRunner(const Chain& chain);

  // `output` may be the very array of a dense input whose elements are of the same size.
  void Run(void* output, ThreadPool* pool) const;

  // Writes the result's elements [first, first + count) to `to`.
  void RunPart(size_t first, size_t count, void* to) const;

 private:
  const Chain& chain_;
  Tiling tiling_;
  size_t cost_ = 0;
};

}  // namespace lanefold::elementwise
