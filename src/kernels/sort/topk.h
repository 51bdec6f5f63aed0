#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "src/base/dtype.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

// The k ≤ length greatest values of each row of a float32, int32 or bool matrix.
struct TopKProblem {
  DType dtype;
  size_t rows;
  size_t length;
  size_t k;
};

// How much scratch lets up to `threads` threads work. TopK needs at least the amount for one.
uint64_t TopKScratchWords(const TopKProblem& problem, size_t threads);

// Writes [rows, k] values and their positions, greatest first, and of equal values the earlier
// first. NaN is greater than infinity; all NaNs are equal, and so are the two zeros.
void TopK(const TopKProblem& problem, const void* input, void* values, int32_t* indices,
          std::span<int32_t> scratch, ThreadPool* pool);

// The positions alone, and only for int32, so that a binary that needs no other type links none.
void TopKOfKeys(const TopKProblem& problem, const int32_t* keys, int32_t* indices,
                std::span<int32_t> scratch, ThreadPool* pool);

// The input is [rows, length], and both outputs are [rows, k].
struct TopKCommand {
  Input<> input;
  Output<> values;
  Output<int32_t> indices;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
