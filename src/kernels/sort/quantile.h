// Quantiles as NumPy defines them, of float32, float64 or int32 values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "src/base/tensor.h"
#include "src/kernels/sort/ordered.h"

namespace lanefold {

enum class QuantileMethod : uint8_t { kLinear, kLower, kHigher, kNearest, kMidpoint };
inline constexpr std::string_view kQuantileMethodNames[] = {"linear", "lower", "higher", "nearest",
                                                            "midpoint"};
constexpr std::string_view NameOf(QuantileMethod method) {
  const auto id = static_cast<size_t>(method);
  return id < std::size(kQuantileMethodNames) ? kQuantileMethodNames[id] : "";
}

namespace order {

// A quantile lies `fraction` of the way from the value of `rank` to the next.
struct Position {
  uint64_t rank;
  double fraction;
};

// Returns the value `fraction` of the way from `low` to `high`, which is finite if both are. If one
// is infinite, it is the result. Of two opposite infinities the nearer wins, and halfway between
// them is 0.
double Interpolate(double low, double high, double fraction);

struct Quantiles {
  std::span<const double> q;  // Each in [0, 1].
  QuantileMethod method;
  bool skips_nan;

  // Returns the position of q[i] among `count` > 0 values.
  Position Locate(size_t i, uint64_t count) const;
  // How many values the quantiles are taken among, or 0 if they are NaN. Missing values come as
  // NaN, so `nans` includes them.
  uint64_t Counted(uint64_t length, uint64_t nans, uint64_t missing) const {
    return skips_nan || nans == missing ? length - nans : 0;
  }
};

// For more quantiles than this, sorting a line is quicker than selecting each.
inline constexpr size_t kMostSelections = 12;

// Writes quantile i of the least `counted` keys to results[i * step]. It spoils the keys, and as
// many of `scratch`.
template <class K>
void QuantilesOfKeys(const Quantiles& quantiles, const Coding<K>& coding, K* keys, size_t length,
                     size_t counted, K* scratch, double* results, size_t step);

inline constexpr size_t kLongestColumn = 96;

// The first `count` columns of a matrix of values as wide as K, with 1 to kLongestColumn rows.
struct Columns {
  const void* values;
  const uint8_t* present;  // Laid out likewise: 0 where a NaN stands for a missing value. Or null.
  size_t length;
  size_t count;
  size_t pitch;
};

// Writes quantile i of column c to results[i * step + c].
template <class K>
void QuantilesOfColumns(const Quantiles& quantiles, const Coding<K>& coding, const Columns& columns,
                        double* results, size_t step);

}  // namespace order

// From [rows, length] to [rows]: the value that lies `fraction` of the way from that of `rank`,
// counted from the least, to the next. It is NaN for a row that has one.
struct QuantileCommand {
  Input<> input;
  size_t rank;
  double fraction;
  Output<float> output;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
