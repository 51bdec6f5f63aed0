#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "src/base/thread_pool.h"
#include "src/core/input.h"
#include "src/core/output.h"

namespace lanefold::core {

// The first `k` places of each line in a stable sort. NaN and missing values come last in either
// direction, and the two zeros tie.
struct SortJob {
  size_t axis;
  uint64_t k;
  bool descending;
  const Output* values;  // Either may be null.
  const Output* indices;
  // Receives a 1 or a 0 for each of `values`. Only 64-bit integers that have masks fill it.
  const Output* present = nullptr;
};

// Returns what went wrong, or nothing. An input that has masks needs `values` of floats, unless it
// is of 64-bit integers. Those keep their type, and a missing one has an arbitrary value.
[[nodiscard]] std::string RunSort(const SortJob& job, const Input& input, ThreadPool* pool);

}  // namespace lanefold::core
