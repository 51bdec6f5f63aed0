// The planner's rewrites, in the order that program.cc applies them. None changes a bit of a
// result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "src/commands/planner/graph.h"

namespace lanefold::planner {

// Drops the steps that lead to no output and cannot fail.
void DropDeadSteps(Graph& graph);

// Makes each batch norm two steps, since its factors are usually constant.
void SplitBatchNorms(Graph& graph);

// Removes a transpose that undoes an earlier one, if only elementwise steps, paddings and
// concatenations lie between them. It leaves dead steps behind.
void CancelTransposes(Graph& graph);

// Lets each convolution absorb the zero padding before it, and each convolution or matmul the bias,
// batch norm, residual addition and activation after it.
void AbsorbIntoLayers(Graph& graph);

// Takes out the steps that depend only on constants, and returns them.
std::vector<Step> TakeConstantSteps(Graph& graph);

// Joins elementwise steps into chains, and a chain to a reduction that is its only reader.
void JoinChains(Graph& graph, size_t threads);

// Joins series of convolutions whose intermediate results would not fit a cache into steps that run
// by bands of rows.
void JoinIntoBands(Graph& graph, size_t threads);

// Places in one block for the temporaries that some steps write, and for those steps' scratch.
struct Layout {
  struct Place {
    ValueId value;
    uint64_t offset;
  };
  struct Scratch {
    uint64_t offset = 0;
    uint64_t bytes = 0;  // Zero where the stack has enough.
  };

  std::vector<Place> places;
  std::vector<Scratch> scratch;  // One a step.
  uint64_t bytes = 0;
};

// Values whose lifetimes do not overlap share memory.
Layout LayOut(const Graph& graph, std::span<const Step> steps, size_t threads);

}  // namespace lanefold::planner
