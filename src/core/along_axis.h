// The functions that keep their input's shape, and work along one axis.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "src/base/thread_pool.h"
#include "src/core/input.h"
#include "src/core/output.h"
#include "src/core/tiling.h"

namespace lanefold::core {

enum class LineOp : uint8_t { kCumSum, kCumProd, kCumMax, kCumMin, kSoftmax, kLogSoftmax };
inline constexpr std::string_view kLineOpNames[] = {"cumsum", "cumprod", "cummax",
                                                    "cummin", "softmax", "logSoftmax"};
constexpr std::string_view NameOf(LineOp op) { return kLineOpNames[static_cast<size_t>(op)]; }

struct LineJob {
  LineOp op;
  AxisSet axes;  // Neighbours, taken as a single axis.
  bool exclusive = false;
  bool reverse = false;
  bool wraps = false;  // Otherwise a total that does not fit an integer output is a problem.
  // For a scan into integers. It receives a 0 for each total that is arbitrary, as it takes in a
  // missing element or is the extreme of none, and a 1 for each other.
  const Output* present = nullptr;
};

// Returns what went wrong, or nothing. The axis is taken whole, however long. Missing values are
// NaN, so an input that has masks needs an output of floats, or the job's `present`.
[[nodiscard]] std::string RunAlongAxis(const LineJob& job, const Input& input, const Output& output,
                                       ThreadPool* pool, size_t piece_bytes = kPieceBytes);

}  // namespace lanefold::core
