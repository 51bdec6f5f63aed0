#pragma once

#include "src/base/dtype.h"
#include "src/base/shape.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"
#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/op.h"

namespace lanefold {

struct Reduction {
  ReduceOp op;
  DType dtype;
  Shape shape;
  AxisSet axes;
  double parameter = 0;  // As op.h says.
};

struct ReduceBuffers {
  const void* input;
  void* output;
  // Optional, and as large as the output: receives the first pass of an op that has two, such as
  // the mean of a variance.
  void* center = nullptr;
  // Optional, one an output: receives the sums in place of the results, for a caller that has more
  // input to come. The kernel must have `write_sums`, and the input must not be empty.
  Sums* sums = nullptr;
};

// The fused flow. `kernel` is the one that lookup.h gives for the reduction's op and type.
//
// An index is row-major within the reduced axes. An empty axis gives the op's identity; it has no
// index, so callers refuse that.
void Reduce(const ReduceKernel& kernel, const Reduction& reduction, ReduceBuffers buffers,
            ThreadPool* pool);

// The transposed flow. `scratch` is as large as the input, and unused unless the steps transpose.
void ReduceTransposed(const ReduceKernel& kernel, const Reduction& reduction, ReduceBuffers buffers,
                      void* scratch, ThreadPool* pool);

// A reduction of one of TF.js's types. The outputs may have any shape of the right size.
struct ReduceCommand {
  ReduceOp op;
  Input<> input;
  AxisSet axes;
  double parameter;
  bool transposed_flow;
  Output<> output;
  // Receives the first pass of an op that has two, such as the mean of a variance.
  Optional<Output<>> center;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
