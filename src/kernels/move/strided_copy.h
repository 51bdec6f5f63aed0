#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "src/base/loop_nest.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"

namespace lanefold {

// Copies one element at each step of `loops`, whose strides are the source's and the destination's.
// Every kernel that rearranges a tensor is one or more of these.
//
// The loops should come in the destination's order. A source stride may be zero, or a negative
// number that has wrapped. No element is written twice, or both read and written.
void CopyStrided(const void* from, void* to, const LoopNest<2>& loops, size_t element_size,
                 ThreadPool* pool);

// Whether `tensor` has an element for each pair of one of `a` and one of `b`.
inline bool HoldsProduct(const Tensor& tensor, const Shape& a, const Shape& b) {
  const std::optional<size_t> first = CheckedCount(a);
  const std::optional<size_t> second = CheckedCount(b);
  return first && second && uint64_t{*first} * *second == tensor.size;
}

}  // namespace lanefold
