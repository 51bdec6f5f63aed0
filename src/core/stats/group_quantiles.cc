// One pass counts the elements of each cell, and a second puts their keys side by side. Each cell
// is then a line to select from.
#include <algorithm>
#include <span>
#include <utility>

#include "src/core/stats/group_walk.h"
#include "src/core/stats/groups.h"
#include "src/core/stats/quantiles.h"

namespace lanefold::core {
namespace {

constexpr uint64_t kMostElements = uint64_t{1} << 28;

// The values have no say in the counts, so one byte stands for them all, and they are not read.
std::string Count(Input input, const Input& ids, uint64_t groups, uint32_t* counts) {
  const uint8_t any = 0;
  input.values.dtype = DType::kUint8;
  input.values.resident = &any;
  input.values.offset = 0;
  std::ranges::fill(input.values.strides, 0);
  return GroupWalk(input, ids, groups, false)
      .Run(DType::kUint8, [=](const int32_t* at, const void*, size_t count) {
        for (size_t i = 0; i < count; ++i) ++counts[at[i]];
      });
}

// `type` is as wide as K. `ends` has where each cell's keys start, and is left with where they end.
template <class K>
std::string Select(const order::Quantiles& quantiles, GroupWalk& walk, DType type, uint32_t* ends,
                   K* keys, K* scratch, double* results) {
  const order::Coding<K> coding = {IsFloat(type)};
  const auto cells = static_cast<size_t>(walk.cells());
  bool has_nan = false;
  std::string problem = walk.Run(type, [&](const int32_t* at, const void* values, size_t count) {
    K* const piece = walk.scratch<K>();
    has_nan |= coding.Encode(values, count, piece) > 0;
    for (size_t i = 0; i < count; ++i) keys[ends[at[i]]++] = piece[i];
  });
  for (size_t cell = 0, start = 0; cell < cells && problem.empty(); start = ends[cell++]) {
    K* const line = keys + start;
    const size_t length = ends[cell] - start;
    const auto nans =
        static_cast<size_t>(has_nan ? std::count(line, line + length, coding.nan) : 0);
    QuantilesOfKeys(quantiles, coding, line, length,
                    static_cast<size_t>(quantiles.Counted(length, nans, 0)), scratch,
                    results + cell, cells);
  }
  return problem;
}

}  // namespace

std::string RunGroupQuantiles(const order::Quantiles& quantiles, uint64_t groups,
                              const Input& input, const Input& ids, const Output& output) {
  const uint64_t size = CountAcross(input.values.shape, {});
  if (size > kMostElements) {
    return "quantiles by group take up to " + std::to_string(kMostElements) + " elements, got " +
           std::to_string(size);
  }
  if (quantiles.q.empty()) return "";
  GroupWalk walk(input, ids, groups, false);
  Buffer table, keys, scratch, results;
  std::string problem = table.ReserveZeros((walk.cells() + 1) * sizeof(uint32_t));
  if (!problem.empty()) return problem;
  const std::span places(table.data<uint32_t>(), static_cast<size_t>(walk.cells() + 1));
  problem = Count(input, ids, groups, places.data());
  uint32_t total = 0;
  uint32_t longest = 0;
  for (uint32_t& place : places) {
    longest = std::max(longest, place);
    total += std::exchange(place, total);
  }

  const DType type = TypeToSelect(input.values.dtype, false);
  const uint64_t count = walk.cells() * quantiles.q.size();
  problem = FirstProblem({problem, keys.Reserve(size * SizeOf(type)),
                          scratch.Reserve(uint64_t{longest} * SizeOf(type)),
                          results.Reserve(count * sizeof(double))});
  if (!problem.empty()) return problem;
  const auto select = [&]<class K>(K* lines) {
    return Select(quantiles, walk, type, places.data(), lines, scratch.data<K>(),
                  results.data<double>());
  };
  problem = SizeOf(type) == 4 ? select(keys.data<int32_t>()) : select(keys.data<int64_t>());
  if (problem.empty()) output.Write(0, static_cast<size_t>(count), DType::kFloat64, results.data());
  return problem;
}

}  // namespace lanefold::core
