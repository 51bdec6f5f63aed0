#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/core/input.h"
#include "src/core/output.h"
#include "src/kernels/reduce/op.h"
#include "src/kernels/sort/quantile.h"

namespace lanefold::core {

struct GroupJob {
  // A sum, mean, minimum, maximum, variance or standard deviation, perhaps skipping NaN; or none,
  // to count.
  std::optional<ReduceOp> op;
  uint64_t groups;
  double correction = 0;
};

// Reduces the rows of [n, ...] that share an id, of which there are n, into [groups, ...]. A row
// whose id is missing is left out. The result may have up to 2^27 elements. An integer extreme of
// no elements is the far end of its type's range. Returns what went wrong, or nothing.
[[nodiscard]] std::string RunGroups(const GroupJob& job, const Input& input, const Input& ids,
                                    const Output& output);

// Writes [quantiles, groups, ...] likewise. The quantile of no elements is NaN.
[[nodiscard]] std::string RunGroupQuantiles(const order::Quantiles& quantiles, uint64_t groups,
                                            const Input& input, const Input& ids,
                                            const Output& output);

}  // namespace lanefold::core
