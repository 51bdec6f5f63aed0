// The one driver of every elementwise op.
//
// An op's loop sees only runs of equal length, each a dense array or a constant. The driver cuts
// the output into tiles, and spells out any other pattern of a tile in a buffer that stays in the
// cache, and that is reused for as long as the pattern is. So an op has one loop however it is
// broadcast, and the loop is long however short the innermost axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "src/base/dtype.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

// A dense input of an op that broadcasts, by NumPy's rules. The shapes of one call must agree, and
// what they broadcast to must have at most kMaxElements elements.
struct BroadcastOperand {
  const void* data;
  Shape shape;
};

// A tensor that is left out has null data and no axes.
BroadcastOperand OperandOf(const Tensor& tensor);

// Whether `output` has just the shape that all of `inputs` broadcast to.
bool IsBroadcastOf(std::initializer_list<const Tensor*> inputs, const Tensor& output);

namespace elementwise {

inline constexpr size_t kMaxInputs = 4;
// Loops take whole groups of this many elements: a vector of the narrowest type.
inline constexpr size_t kGroup = 16;

// An op's constants, such as a slope or two bounds. A double holds any float32 or int32.
struct Parameters {
  double first = 0;
  double second = 0;
};

// One input of a loop.
struct Run {
  const uint8_t* data;
  size_t step;  // 1 for an array; 0 for a single group, which is read again and again.
};

struct MapKernel {
  // `count` is a positive multiple of kGroup.
  void (*loop)(const Run* inputs, void* output, size_t count, const Parameters&);
  uint8_t input_count;
  DType input_types[kMaxInputs];
  DType output_type;
  uint8_t input_bytes[kMaxInputs];
  uint8_t output_bytes;
  uint8_t cost;  // Of one element, in the unit of ParallelFor.
};

// Runs the kernel's loop on any positive number of elements.
void RunLoop(const MapKernel& kernel, const Run* inputs, uint8_t* output, size_t count,
             const Parameters& parameters);

using Operands = std::initializer_list<const BroadcastOperand*>;

Shape BroadcastShape(Operands inputs);

// Fills `output`, which has the inputs' broadcast shape. It may be the very array of an input that
// has the same shape and element size; otherwise it must overlap none. Inputs beyond the kernel's
// own are not read.
void Map(const MapKernel& kernel, Operands inputs, void* output, const Parameters& parameters,
         ThreadPool* pool);

// The same for a kernel of one input, which has nothing to broadcast, or of none (a null `input`).
void MapDense(const MapKernel& kernel, const void* input, void* output, size_t count,
              const Parameters& parameters, ThreadPool* pool);

}  // namespace elementwise
}  // namespace lanefold
