// How the driver cuts a broadcast into runs that an op's loop can take.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/loop_nest.h"
#include "src/kernels/elementwise/map.h"
#include "src/kernels/elementwise/repeat.h"

namespace lanefold::elementwise {

inline constexpr size_t kElementsPerTask = 1 << 16;
// The most elements of a tile that spans several rows, and so may need its inputs spelt out.
inline constexpr size_t kBufferedElements = 1024;
inline constexpr size_t kMaxElementBytes = 4;
// In rows of at least this length, calling the loop once for each row is cheaper than filling a
// buffer with copies of each row's constant.
inline constexpr size_t kLongRowOfConstant = 192;

// A walk over the output as tiles. A tile is up to `steps` steps of the loop `cut`, with all of the
// loops inside it. Long rows are tiles by themselves, and have no inner loops.
struct Tiling {
  // `shape` is the inputs' broadcast shape, and is not empty.
  Tiling(Operands inputs, const Shape& shape, size_t long_row_of_constant = kLongRowOfConstant);

  LoopNest<kMaxInputs> outer;
  Loop<kMaxInputs> cut = {1, {}};
  FixedVector<Loop<kMaxInputs>, kMaxRank> inner;  // Innermost first.
  size_t step_elements = 1;
  size_t steps = kElementsPerTask;
};

// Repeats one element all through a group.
void FillGroup(const uint8_t* element, size_t element_bytes, uint8_t* group);

// Presents one input's part of each tile as a Run. It must not outlive the tiling.
class TileReader {
 public:
  void Start(const Tiling& tiling, size_t input, size_t element_bytes);

  // The tile has `steps` steps, and takes its first element of this input from `source`.
  Run Read(const uint8_t* source, size_t steps) {
    if (pattern_ == Pattern::kDense) return {source, 1};
    if (source != buffered_source_ || steps > buffered_steps_) Buffer(source, steps);
    return {buffer_, pattern_ == Pattern::kConstant ? size_t{0} : 1};
  }

 private:
  enum class Pattern : uint8_t { kDense, kConstant, kMixed };
  static constexpr size_t kBufferBytes = kBufferedElements * kMaxElementBytes + kRepeatOverrun;

  void Buffer(const uint8_t* source, size_t steps);

  const Tiling* tiling_;
  size_t input_;
  size_t element_bytes_;
  Pattern pattern_;
  const uint8_t* buffered_source_;
  size_t buffered_steps_;
  alignas(16) uint8_t buffer_[kBufferBytes];
};

}  // namespace lanefold::elementwise
