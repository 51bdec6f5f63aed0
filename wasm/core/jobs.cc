#include <vector>

#include "src/core/along_axis.h"
#include "src/core/reduction.h"
#include "wasm/core/values.h"

namespace lanefold::core {
namespace {

// Each target is three numbers: its op or else -1, its parameter, and the address of its output.
bool RunReduce(Address input, uint32_t axes, Address target_list, Address weight_view,
               uint8_t integers) {
  const auto numbers = ListAt(target_list);
  std::vector<Target> targets;
  targets.reserve(numbers.size() / 3);
  for (size_t i = 0; i < numbers.size(); i += 3) {
    const auto op =
        numbers[i] < 0 ? std::nullopt : std::optional(static_cast<ReduceOp>(numbers[i]));
    targets.push_back({op, numbers[i + 1], OutputAt(static_cast<Address>(numbers[i + 2]))});
  }
  std::optional<View> weights;
  if (weight_view != 0) weights = ViewAt(weight_view);
  return Report(RunReduction({InputAt(input),
                              {axes},
                              targets,
                              weights ? &*weights : nullptr,
                              static_cast<IntegerRule>(integers)},
                             PoolIfWanted()));
}

bool RunLines(LineOp op, Address input, uint32_t axes, bool exclusive, bool reverse, bool wraps,
              Address output, Address present) {
  return Report(RunAlongAxis({op, {axes}, exclusive, reverse, wraps, OptionalOutput(present).get()},
                             InputAt(input), OutputAt(output), PoolIfWanted()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(jobs) {
  BindEnum<LineOp>("LineOp", std::size(kLineOpNames));
  emscripten::enum_<IntegerRule>("IntegerRule")
      .value("exact", IntegerRule::kExact)
      .value("wrap", IntegerRule::kWrap)
      .value("quantize", IntegerRule::kQuantize);
  emscripten::function("reduce(input, axes, targets, weights, integers)", &RunReduce);
  emscripten::function("alongAxis(op, input, axes, exclusive, reverse, wraps, output, present)",
                       &RunLines);
}

}  // namespace lanefold::core
