#pragma once

#include <string>

#include "src/base/thread_pool.h"
#include "src/core/input.h"
#include "src/core/output.h"
#include "src/core/result_type.h"
#include "src/kernels/sort/quantile.h"

namespace lanefold::core {

// The type whose keys a quantile is selected among. Rounding keeps the order, so 64-bit integers
// lose nothing by being rounded first.
constexpr DType TypeToSelect(DType dtype, bool needs_nan) {
  const bool is_int32 = !IsFloat(dtype) && (SizeOf(dtype) < 4 || dtype == DType::kInt32);
  return is_int32 && !needs_nan ? DType::kInt32 : FloatThatHolds(dtype);
}

// Writes [quantiles, ...the other axes]. Missing values are left out, and the quantile of nothing
// is NaN. Returns what went wrong, or nothing.
[[nodiscard]] std::string RunQuantiles(const order::Quantiles& quantiles, const Input& input,
                                       AxisSet axes, const Output& output, ThreadPool* pool);

}  // namespace lanefold::core
