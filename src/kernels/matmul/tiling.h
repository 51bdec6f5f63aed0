// Cuts a batch of matrix products into tiles, and shares them among threads.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/arithmetic.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"
#include "src/kernels/matmul/epilogue.h"
#include "src/kernels/matmul/loops.h"

namespace lanefold::matmul {

// A greater depth is cut into segments, which are multiplied as separate tasks and then added in
// float64.
inline constexpr size_t kSegment = 64 * kChain;

// What a product runs on.
struct Machine {
  Loops loops;
  float* scratch;  // At least ScratchBytes.
  ThreadPool* pool;

  // The machine of a command, whose scratch is what ScratchBytes asked for.
  static Machine Of(const Context& context) {
    return {GetLoops(), static_cast<float*>(context.scratch.data), context.pool};
  }
};

// The scratch for so many sums of `depth` products each. It is zero unless the depth is very large.
uint64_t ScratchBytes(size_t outputs, size_t depth);

// Products of [rows, depth] × [depth, columns]. Only `depth` may be zero.
struct Job {
  size_t products;
  size_t rows;
  size_t columns;
  size_t depth;
  float* output;  // Dense rows of `columns` floats.
  size_t output_size;
  const Epilogue& epilogue;
};

struct TileLimits {
  size_t rows;
  size_t columns;
};

// Some rows and columns of some products. Whoever multiplies it writes the sums over `depth` to the
// same places in `output` as they have in the job's, and applies `epilogue`.
struct Part {
  Range products;
  Range rows;
  Range columns;  // From a multiple of kPanelColumns, if the limit is one.
  Range depth;
  float* output;
  const Epilogue& epilogue;
};

// The size of each of the fewest near-equal pieces within `limit`: a multiple of `unit`, or
// `limit`.
size_t EvenSize(size_t count, size_t limit, size_t unit);

inline size_t ChainSize(size_t depth, size_t limit) {
  return depth <= limit ? limit : EvenSize(depth, limit, 8);
}

// Calls `multiply` for each chain of products in `depth`, of at most `limit`.
template <class Multiply>
void ForEachChain(Range depth, size_t limit, Multiply multiply) {
  const size_t step = ChainSize(depth.size, limit);
  for (size_t done = 0; done < depth.size; done += step) {
    multiply(Range{depth.first + done, depth.size - done < step ? depth.size - done : step});
  }
}

// Returns the chain that holds step `k`, among those that a strip makes of a job's whole `depth`.
Range ChainAt(size_t depth, size_t k);

// Only the cuts along the depth touch the order of additions, and the depth alone decides them. The
// others suit the number of threads.
void ForEachPart(const Job& job, TileLimits limits, const Machine& machine, const void* multiply,
                 void (*invoke)(const void*, const Part&));

template <class Multiply>
void ForEachPart(const Job& job, TileLimits limits, const Machine& machine,
                 const Multiply& multiply) {
  ForEachPart(job, limits, machine, &multiply, [](const void* callable, const Part& part) {
    (*static_cast<const Multiply*>(callable))(part);
  });
}

}  // namespace lanefold::matmul
