// Runs the planner or one kernel on a problem of the fuzzer's choosing, and checks the result.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>

#include "src/kernels/move/transpose.h"
#include "src/kernels/reduce/steps.h"
#include "src/kernels/scan/scan.h"
#include "src/kernels/segment/segment_sum.h"
#include "src/kernels/softmax/softmax.h"
#include "src/kernels/sort/topk.h"
#include "test/cpp/reduce_reference.h"
#include "test/cpp/run_command.h"
#include "test/cpp/segment_reference.h"
#include "test/cpp/topk_reference.h"
#include "test/fuzz/input.h"

namespace lanefold::testing {
namespace {

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong result: %s\n", what);
  std::abort();
}

template <class T>
bool Same(T a, T b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

bool IsClose(float actual, double expected, double budget) {
  const double largest = std::numeric_limits<float>::max();
  return Same(actual, static_cast<float>(expected)) ||
         (std::isfinite(expected) &&
          std::abs(std::clamp<double>(actual, -largest, largest) - expected) <= budget + 0x1p-126);
}

// Any shape within the limits must make a consistent plan.
void FuzzPlanner(FuzzInput& in) {
  Shape shape;
  for (size_t left = in.Extent(kMaxRank); left > 0; --left) shape.push_back(in.Extent(70000));
  if (!CheckedCount(shape)) return;
  const AxisSet axes = {in.Any<uint32_t>() & AxisSet::All(shape.size()).bits};
  const Steps steps = PlanSteps(shape, axes, in.Flag());
  Require(steps.batch * steps.in_size == Count(shape), "the plan's matrix");
  Require(steps.batch == Count(steps.output_shape), "the plan's output");
  if (!steps.transposes) return;
  AxisSet seen;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = steps.permutation[i];
    seen.Add(axis);
    Require(steps.transposed_shape[i] == shape[axis], "the plan's transposed shape");
    Require(i == 0 || axes.Has(axis) || !axes.Has(steps.permutation[i - 1]), "reduced axes last");
  }
  Require(seen == AxisSet::All(shape.size()), "the plan's permutation");
}

void FuzzReduce(FuzzInput& in) {
  using enum ReduceOp;
  Reduction r = {static_cast<ReduceOp>(in.UpTo(kReduceOpCount - 1)),
                 static_cast<DType>(in.UpTo(4)),
                 in.AnyShape(0),
                 {}};
  r.axes.bits = in.Any<uint32_t>() & AxisSet::All(r.shape.size()).bits;
  r.parameter = static_cast<double>(in.UpTo(6) + (r.op == kPowerNorm ? 1 : 0)) / 2;
  const bool is_index = r.op == kArgMin || r.op == kArgMax || r.op >= kLastArgMin;
  if (is_index && PlanSteps(r.shape, r.axes, false).in_size == 0) return;

  const Flow flow = in.Flag() ? Flow::kTransposed : Flow::kFused;
  const size_t count = Count(r.shape);
  const auto widen = [](const auto& values) { return Values(values.begin(), values.end()); };
  const Values input = r.dtype == DType::kFloat32   ? widen(in.Elements<float>(count))
                       : r.dtype == DType::kFloat64 ? in.Elements<double>(count)
                       : r.dtype == DType::kInt32   ? widen(in.Elements<int32_t>(count))
                                                    : widen(in.Elements<uint8_t>(count));
  const std::string mismatch = FindMismatch(r, input, RunReduction(r, input, flow));
  Require(mismatch.empty(), mismatch.c_str());
}

template <class T>
void FuzzTranspose(FuzzInput& in) {
  const Shape shape = in.AnyShape(0);
  Permutation permutation;
  for (size_t i = 0; i < shape.size(); ++i) {
    permutation.push_back(i);
    std::swap(permutation[i], permutation[in.UpTo(i)]);
  }
  std::vector<T> input(Count(shape));
  std::vector<T> output(input.size());
  Random random(0);
  for (T& value : input) value = static_cast<T>(random.Bits());
  Transpose(input.data(), shape, permutation, sizeof(T), output.data(), nullptr);
  const Shape strides = Strides(shape);
  for (size_t i = 0; i < output.size(); ++i) {
    size_t source = 0;
    for (size_t axis = shape.size(), rest = i; axis-- > 0; rest /= shape[permutation[axis]]) {
      source += rest % shape[permutation[axis]] * strides[permutation[axis]];
    }
    Require(output[i] == input[source], "transpose");
  }
}

Lines AnyLines(FuzzInput& in) {
  const Shape shape = in.AnyShape(1);
  return Lines::Along(shape, in.UpTo(shape.size() - 1));
}

// Calls visit(positions) for each line.
template <class Visit>
void ForEachLine(const Lines& lines, const Visit& visit) {
  std::vector<size_t> positions(lines.length);
  for (size_t line = 0; line < lines.slabs * lines.width; ++line) {
    const size_t first = line / lines.width * lines.slab_size() + line % lines.width;
    for (size_t i = 0; i < lines.length; ++i) positions[i] = first + i * lines.width;
    visit(positions);
  }
}

template <class T>
void FuzzScan(FuzzInput& in) {
  const Scan scan = {AnyLines(in), in.Flag(), in.Flag()};
  const bool is_product = in.Flag();
  const std::vector<T> input = in.Elements<T>(scan.lines.size());
  std::vector<T> output(input.size());
  if (is_product) {
    CumulativeProduct(scan, input.data(), output.data(), nullptr);
  } else {
    CumulativeSum(scan, input.data(), output.data(), nullptr);
  }
  ForEachLine(scan.lines, [&](std::vector<size_t> line) {
    if (scan.reverse) std::reverse(line.begin(), line.end());
    using Total = std::conditional_t<std::is_integral_v<T>, uint32_t, double>;
    Total total = is_product ? 1 : 0;
    double magnitudes = 0;
    for (const size_t i : line) {
      const Total before = total;
      total =
          is_product ? total * static_cast<Total>(input[i]) : total + static_cast<Total>(input[i]);
      const Total expected = scan.exclusive ? before : total;
      if constexpr (std::is_integral_v<T>) {
        Require(output[i] == static_cast<T>(expected), "int32 scan");
      } else {
        // Nothing is promised of a product that has left the range of float64.
        if (is_product && std::isfinite(input[i]) && input[i] != 0 && std::isnormal(before) &&
            !std::isnormal(total)) {
          return;
        }
        const double summed = magnitudes + (scan.exclusive ? 0 : std::abs(input[i]));
        magnitudes += std::abs(input[i]);
        const double scale = is_product ? std::abs(expected) : summed;
        Require(IsClose(output[i], expected, 0x1p-21 * scale), is_product ? "cumprod" : "cumsum");
      }
    }
  });
}

void FuzzSoftmax(FuzzInput& in) {
  const Lines lines = AnyLines(in);
  const bool is_log = in.Flag();
  const std::vector<float> input = in.Elements<float>(lines.size());
  std::vector<float> output(input.size());
  if (is_log) {
    LogSoftmax(lines, input.data(), output.data(), nullptr);
  } else {
    Softmax(lines, input.data(), output.data(), nullptr);
  }
  ForEachLine(lines, [&](const std::vector<size_t>& line) {
    double most = -std::numeric_limits<double>::infinity();
    double sum = 0;
    for (const size_t i : line) most = std::max<double>(most, input[i]);
    for (const size_t i : line) sum += std::exp(input[i] - most);
    for (const size_t i : line) {
      const double log = input[i] - most - std::log(sum);
      const double budget = 0x1p-20 * (1 - std::max(log, -1e39)) * (is_log ? 1 : std::exp(log));
      Require(IsClose(output[i], is_log ? log : std::exp(log), budget), "softmax");
    }
  });
}

template <class T>
void FuzzTopK(FuzzInput& in) {
  const size_t budget = in.Budget();
  const size_t length = 1 + in.Extent(budget);
  const TopKProblem p = {kDTypeOf<T>, in.Extent(budget / length), length, in.Extent(length)};
  const std::vector<T> input = in.Elements<T>(p.rows * length);
  std::vector<T> values(p.rows * p.k);
  std::vector<int32_t> indices(values.size());
  std::vector<int32_t> scratch(TopKScratchWords(p, 1 + in.UpTo(2)));
  TopK(p, input.data(), values.data(), indices.data(), scratch, nullptr);
  for (size_t r = 0; r < p.rows; ++r) {
    const std::span<const T> row(input.data() + r * length, length);
    const std::vector<int32_t> expected = ReferenceTopK(row, p.k);
    for (size_t i = 0; i < p.k; ++i) {
      const T value = kDTypeOf<T> == DType::kBool ? row[expected[i]] != 0 : row[expected[i]];
      Require(indices[r * p.k + i] == expected[i] && Same(values[r * p.k + i], value), "topk");
    }
  }
}

template <class T>
void FuzzSegments(FuzzInput& in) {
  const size_t budget = in.Budget();
  const size_t width = in.Extent(budget / 2);
  const size_t most_rows = budget / (width + 1);
  const SegmentProblem p = {kDTypeOf<T>, in.Extent(most_rows), width, 1 + in.Extent(most_rows)};
  const bool is_sparse = in.Flag();
  const SegmentResult result = is_sparse && in.Flag() ? SegmentResult::kMean : SegmentResult::kSum;
  const auto below = [&](size_t bound) {
    std::vector<int32_t> items = in.Elements<int32_t>(p.count);
    for (int32_t& item : items) item = static_cast<int32_t>(static_cast<uint32_t>(item) % bound);
    return items;
  };
  std::vector<int32_t> ids = is_sparse ? below(p.segments) : in.Elements<int32_t>(p.count);
  const std::vector<int32_t> rows = is_sparse ? below(p.count) : std::vector<int32_t>();
  const std::vector<T> input = in.Elements<T>(p.count * width);
  std::vector<T> output(p.segments * width);
  const Over from(input, {p.count, width});
  const Over to(output, {p.segments, width});
  if (is_sparse) {
    std::sort(ids.begin(), ids.end());
    const bool mean = result == SegmentResult::kMean;
    Require(RunCommand(SparseSegmentReduceCommand{mean, from, Over(rows), Over(ids), to}).ok(),
            "segment ids");
  } else {
    RunCommand(UnsortedSegmentSumCommand{from, Over(ids), to});
  }
  const std::vector<T> expected = ReferenceSegments<T>(p, input, ids, rows, result);
  Require(std::equal(output.begin(), output.end(), expected.begin(), Same<T>), "segments");
}

constexpr void (*kTargets[])(FuzzInput&) = {FuzzPlanner,
                                            FuzzTranspose<uint8_t>,
                                            FuzzTranspose<uint32_t>,
                                            FuzzTranspose<uint64_t>,
                                            FuzzScan<float>,
                                            FuzzScan<int32_t>,
                                            FuzzSoftmax,
                                            FuzzTopK<float>,
                                            FuzzTopK<int32_t>,
                                            FuzzTopK<uint8_t>,
                                            FuzzSegments<float>,
                                            FuzzSegments<int32_t>};

}  // namespace
}  // namespace lanefold::testing

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lanefold::testing;  // NOLINT(google-build-using-namespace)
  FuzzInput in(data, size);
  // Half of the choices go to the reductions, which have the most code.
  const size_t choice = in.UpTo(2 * std::size(kTargets) - 1);
  (choice < std::size(kTargets) ? kTargets[choice] : FuzzReduce)(in);
  return 0;
}
