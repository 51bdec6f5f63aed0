#pragma once

#include <string>

#include "src/base/thread_pool.h"
#include "src/core/input.h"
#include "src/core/output.h"

namespace lanefold::core {

struct CovarianceJob {
  bool is_correlation;
  double correction = 0;
};

// The columns lie along the last axis of `a` and `b`, which are not empty. From [m, n] and [p, n],
// writes [m, p] in float32 or float64; with no `b`, [m, m]. Each pair takes the rows in which
// neither is missing. Returns what went wrong, or nothing.
[[nodiscard]] std::string RunCovariance(const CovarianceJob& job, const Input& a, const Input* b,
                                        const Output& output, ThreadPool* pool);

}  // namespace lanefold::core
