#include "src/kernels/sort/quantile.h"

#include <algorithm>
#include <limits>

#include "src/base/arithmetic.h"
#include "src/kernels/sort/network.h"
#include "src/kernels/sort/radix.h"
#include "src/kernels/sort/select.h"

namespace lanefold {
namespace order {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr size_t kKeysPerBlock = 4096;

bool IsFinite(double x) { return __builtin_fabs(x) <= std::numeric_limits<double>::max(); }

double InterpolateWidely(double low, double high, double fraction) {
  if (IsFinite(low) && IsFinite(high)) return low * (1 - fraction) + high * fraction;
  if (IsFinite(low) || IsFinite(high)) return IsFinite(low) ? high : low;
  return fraction < 0.5 ? low : fraction > 0.5 ? high : 0;
}

// Returns the value at a position among sorted keys, which lie `step` apart.
template <class K>
LANEFOLD_INLINE double ValueAt(const Coding<K>& coding, const K* keys, size_t step, Position at) {
  const K* key = keys + static_cast<size_t>(at.rank) * step;
  const double low = coding.ValueOf(*key);
  return at.fraction == 0 ? low : Interpolate(low, coding.ValueOf(key[step]), at.fraction);
}

}  // namespace

double Interpolate(double low, double high, double fraction) {
  if (fraction == 0 || low == high) return low;
  // It counts from the nearer end, so that each end is met exactly.
  const double result = fraction == 0.5  ? (low + high) / 2
                        : fraction < 0.5 ? low + (high - low) * fraction
                                         : high - (high - low) * (1 - fraction);
  return IsFinite(result) ? result : InterpolateWidely(low, high, fraction);
}

Position Quantiles::Locate(size_t i, uint64_t count) const {
  const double place = q[i] * static_cast<double>(count - 1);
  const auto rank = static_cast<uint64_t>(static_cast<int64_t>(place));
  const double fraction = place - static_cast<double>(rank);
  if (fraction == 0) return {rank, 0};
  switch (method) {
    case QuantileMethod::kLinear:
      return {rank, fraction};
    case QuantileMethod::kLower:
      return {rank, 0};
    case QuantileMethod::kHigher:
      return {rank + 1, 0};
    case QuantileMethod::kNearest:
      return {rank + (fraction == 0.5 ? rank % 2 : fraction > 0.5 ? 1 : 0), 0};
    case QuantileMethod::kMidpoint:
      return {rank, 0.5};
  }
  __builtin_unreachable();
}

template <class K>
void QuantilesOfKeys(const Quantiles& quantiles, const Coding<K>& coding, K* keys, size_t length,
                     size_t counted, K* scratch, double* results, size_t step) {
  const size_t wanted = quantiles.q.size();
  if (counted == 0) {
    for (size_t i = 0; i < wanted; ++i) results[i * step] = kNan;
  } else if (wanted > kMostSelections) {
    const K* sorted = RadixSort(keys, length, scratch);
    for (size_t i = 0; i < wanted; ++i) {
      results[i * step] = ValueAt(coding, sorted, 1, quantiles.Locate(i, counted));
    }
  } else {
    size_t ranks[kMostSelections];
    Pair<K> pairs[kMostSelections];
    for (size_t i = 0; i < wanted; ++i) {
      ranks[i] = static_cast<size_t>(quantiles.Locate(i, counted).rank);
    }
    SelectPairs<K>(keys, length, {ranks, wanted}, scratch, pairs);
    for (size_t i = 0; i < wanted; ++i) {
      results[i * step] = Interpolate(coding.ValueOf(pairs[i].low), coding.ValueOf(pairs[i].high),
                                      quantiles.Locate(i, counted).fraction);
    }
  }
}

template <class K>
void QuantilesOfColumns(const Quantiles& quantiles, const Coding<K>& coding, const Columns& columns,
                        double* results, size_t step) {
  constexpr size_t kLanes = Vec<K>::kLanes;
  const Coding<K> own = coding;  // No store can change a copy, so it stays in registers.
  const size_t length = columns.length;
  const size_t at_once = kKeysPerBlock / length / kLanes * kLanes;
  K keys[kKeysPerBlock];
  for (size_t first = 0; first < columns.count; first += at_once) {
    const size_t count = std::min(at_once, columns.count - first);
    const size_t width = RoundUp(count, kLanes);
    size_t nans = 0;
    for (size_t row = 0; row < length; ++row) {
      const K* values = static_cast<const K*>(columns.values) + row * columns.pitch + first;
      Store(keys + (row + 1) * width - kLanes, Splat(K{0}));
      nans += own.Encode(values, count, keys + row * width);
    }
    SortColumns(keys, length, width);

    for (size_t i = 0; nans == 0 && i < quantiles.q.size(); ++i) {
      const Position at = quantiles.Locate(i, length);
      for (size_t c = 0; c < count; ++c)
        results[i * step + first + c] = ValueAt(own, keys + c, width, at);
    }
    for (size_t c = 0; nans > 0 && c < count; ++c) {
      size_t own_nans = 0;
      size_t missing = 0;
      for (size_t row = 0; row < length; ++row) {
        own_nans += keys[row * width + c] == coding.nan ? 1 : 0;
        if (columns.present != nullptr)
          missing += 1 - columns.present[row * columns.pitch + first + c];
      }
      const uint64_t counted = quantiles.Counted(length, own_nans, missing);
      for (size_t i = 0; i < quantiles.q.size(); ++i) {
        results[i * step + first + c] =
            counted == 0 ? kNan : ValueAt(coding, keys + c, width, quantiles.Locate(i, counted));
      }
    }
  }
}

template void QuantilesOfKeys(const Quantiles&, const Coding<int32_t>&, int32_t*, size_t, size_t,
                              int32_t*, double*, size_t);
template void QuantilesOfKeys(const Quantiles&, const Coding<int64_t>&, int64_t*, size_t, size_t,
                              int64_t*, double*, size_t);
template void QuantilesOfColumns(const Quantiles&, const Coding<int32_t>&, const Columns&, double*,
                                 size_t);
template void QuantilesOfColumns(const Quantiles&, const Coding<int64_t>&, const Columns&, double*,
                                 size_t);

}  // namespace order

bool QuantileCommand::Check() const {
  return input.rank() == 2 && input.dtype != DType::kBool && output.size == input.shape[0] &&
         rank < input.shape[1] && fraction >= 0 && fraction < 1;
}

// Each task has a row of keys, and as many to select among.
uint64_t QuantileCommand::ScratchBytes(size_t threads) const {
  return uint64_t{std::min(threads, input.shape[0])} * input.shape[1] * 2 * sizeof(int32_t);
}

void QuantileCommand::Run(const Context& context) const {
  const size_t length = input.shape[1];
  const size_t tasks =
      std::min(output.size, context.scratch.bytes / (2 * sizeof(int32_t)) / length);
  const order::Coding<int32_t> coding = {input.dtype == DType::kFloat32};
  ParallelFor(context.pool, tasks, 16 * uint64_t{input.size}, [&](size_t task) {
    int32_t* keys = static_cast<int32_t*>(context.scratch.data) + 2 * task * length;
    const auto [first, rows] = EvenPart(output.size, tasks, task);
    for (size_t row = first; row < first + rows; ++row) {
      double value = order::kNan;
      if (coding.Encode(static_cast<const int32_t*>(input.data()) + row * length, length, keys) ==
          0) {
        order::Pair<int32_t> pair = {};
        order::SelectPairs<int32_t>(keys, length, {&rank, 1}, keys + length, &pair);
        value = order::Interpolate(coding.ValueOf(pair.low), coding.ValueOf(pair.high), fraction);
      }
      output.data()[row] = static_cast<float>(value);
    }
  });
}

}  // namespace lanefold
