#include <optional>

#include "src/core/stats/covariance.h"
#include "src/core/stats/groups.h"
#include "src/core/stats/histogram.h"
#include "src/core/stats/inner.h"
#include "src/core/stats/numbering.h"
#include "src/core/stats/quantiles.h"
#include "src/core/stats/sketch.h"
#include "src/core/stats/sorting.h"
#include "wasm/core/values.h"

namespace lanefold::core {
namespace {

// Calls run(quantiles), which returns a problem. `q` is a vector of float64, of any length.
template <class Run>
bool WithQuantiles(Address q, uint8_t method, bool skips_nan, const Run& run) {
  const View view = ViewAt(q);
  const auto count = static_cast<size_t>(view.shape[0]);
  ViewReader reader(view);
  if (view.resident == nullptr && !Report(reader.Reserve(count))) return false;
  const auto* numbers =
      static_cast<const double*>(count == 0 ? nullptr : reader.Read({{count}, {0}, 0}));
  return Report(
      run(order::Quantiles{{numbers, count}, static_cast<QuantileMethod>(method), skips_nan}));
}

bool Quantiles(Address q, uint8_t method, bool skips_nan, Address input, uint32_t axes,
               Address output) {
  return WithQuantiles(q, method, skips_nan, [&](const order::Quantiles& quantiles) {
    return RunQuantiles(quantiles, InputAt(input), {axes}, OutputAt(output), PoolIfWanted());
  });
}

bool QuantilesOfSketch(Address q, uint8_t method, bool skips_nan, Address sketch, size_t width,
                       Address output) {
  return WithQuantiles(q, method, skips_nan, [&](const order::Quantiles& quantiles) {
    return ReadSketch(quantiles, ViewAt(sketch), width, OutputAt(output));
  });
}

bool Add(Address sketch, Address rows, Address sum) {
  return Report(AddToSketch(ViewAt(sketch), ViewAt(rows), OutputAt(sum)));
}

bool Merge(Address sketch, Address other, double rows, Address sum) {
  return Report(MergeSketches(ViewAt(sketch), ViewAt(other), rows, OutputAt(sum)));
}

bool Sort(Address input, size_t axis, double k, bool descending, Address values, Address indices,
          Address present) {
  return Report(RunSort({axis, static_cast<uint64_t>(k), descending, OptionalOutput(values).get(),
                         OptionalOutput(indices).get(), OptionalOutput(present).get()},
                        InputAt(input), PoolIfWanted()));
}

// An op of -1 counts.
bool Groups(int op, double groups, double correction, Address input, Address ids, Address output) {
  const auto reduction = op < 0 ? std::nullopt : std::optional(static_cast<ReduceOp>(op));
  return Report(RunGroups({reduction, static_cast<uint64_t>(groups), correction}, InputAt(input),
                          InputAt(ids), OutputAt(output)));
}

bool GroupQuantiles(Address q, uint8_t method, bool skips_nan, double groups, Address input,
                    Address ids, Address output) {
  return WithQuantiles(q, method, skips_nan, [&](const order::Quantiles& quantiles) {
    return RunGroupQuantiles(quantiles, static_cast<uint64_t>(groups), InputAt(input), InputAt(ids),
                             OutputAt(output));
  });
}

bool Number(Address input, Address ids) {
  return Report(NumberValues(InputAt(input), OutputAt(ids)));
}

bool Histogram(Address input, Address weights, Address edges, Address counts) {
  const View view = weights == 0 ? View{} : ViewAt(weights);
  return Report(RunHistogram(InputAt(input), weights == 0 ? nullptr : &view, ViewAt(edges),
                             OutputAt(counts)));
}

bool Inner(bool is_cosine, Address a, Address b, Address output) {
  return Report(RunInner(is_cosine, InputAt(a), InputAt(b), OutputAt(output), PoolIfWanted()));
}

// Without `b`, the columns of `a` are paired among themselves.
bool Covariance(bool is_correlation, double correction, Address a, Address b, Address output) {
  const Input other = InputAt(b == 0 ? a : b);
  return Report(RunCovariance({is_correlation, correction}, InputAt(a), b == 0 ? nullptr : &other,
                              OutputAt(output), PoolIfWanted()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(stats) {
  using emscripten::function;
  BindEnum<QuantileMethod>("QuantileMethod", std::size(kQuantileMethodNames));
  function("quantiles(q, method, skipsNan, input, axes, output)", &Quantiles);
  function("quantilesOfSketch(q, method, skipsNan, sketch, width, output)", &QuantilesOfSketch);
  function("addToSketch(sketch, rows, sum)", &Add);
  function("mergeSketches(sketch, other, rows, sum)", &Merge);
  function("sort(input, axis, k, descending, values, indices, present)", &Sort);
  function("groups(op, groups, correction, input, ids, output)", &Groups);
  function("groupQuantiles(q, method, skipsNan, groups, input, ids, output)", &GroupQuantiles);
  function("numberValues(input, ids)", &Number);
  function("histogram(input, weights, edges, counts)", &Histogram);
  function("inner(isCosine, a, b, output)", &Inner);
  function("covariance(isCorrelation, correction, a, b, output)", &Covariance);
}

}  // namespace lanefold::core
