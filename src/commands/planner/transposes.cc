// A model that was converted from channels first transposes before and after each convolution, and
// activates, pads and concatenates in between. Those steps work as well in the other order of axes.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "src/commands/planner/map_command.h"
#include "src/commands/planner/passes.h"

namespace lanefold::planner {
namespace {

// A value that a transpose has made, or a step from such values alone.
struct Transposed {
  Shape shape;
  Permutation permutation;
  // What holds it in the order before the transpose, if its region is rewritten.
  ValueId holder;
  // Steps that read one another's results are a region, which is rewritten whole or not at all.
  // This leads to the value that stands for the region.
  ValueId parent;
  bool is_source = false;  // The transpose's own result, which belongs to no region.
  size_t known_reads = 0;
  bool is_blocked = false;  // Of a region: something needs one of its values as it is.

  // A list with a number for each axis, in the order before the transpose.
  Shape Undo(const Shape& list) const {
    Shape undone = shape;
    const size_t missing = shape.size() - list.size();
    for (size_t i = 0; i < shape.size(); ++i) {
      undone[permutation[i]] = i < missing ? 1 : list[i - missing];
    }
    return undone;
  }
};

// The tensors of an elementwise step, with its output last. Another step has none.
FixedVector<Tensor*, elementwise::kMaxInputs + 1> OperandsOf(const Step& step) {
  if (auto* c = step.As<UnaryCommand>()) return {&c->input, &c->output};
  if (auto* c = step.As<BinaryCommand>()) return {&c->a, &c->b, &c->output};
  FixedVector<Tensor*, elementwise::kMaxInputs + 1> operands;
  if (auto* c = step.As<MapCommand>()) {
    for (Tensor& input : c->inputs) operands.push_back(&input);
    operands.push_back(&c->output);
  }
  return operands;
}

// The last axis of `shape` that has `rows` elements before it, or the rank if none has.
size_t AxisAfter(size_t rows, const Shape& shape) {
  size_t found = shape.size();
  for (size_t axis = 0, before = 1; axis < shape.size(); before *= shape[axis++]) {
    if (before == rows) found = axis;
  }
  return found;
}

class Canceller {
 public:
  explicit Canceller(Graph& graph) : graph_(graph), uses_(graph) {}

  void Run() {
    for (Step& step : graph_.steps) Visit(step);
    for (auto& [value, known] : values_) {
      if (!known.is_source && known.known_reads != uses_.Reads(value)) {
        RegionOf(value).is_blocked = true;
      }
    }
    // The ends come first, since they decide where the others write.
    for (Step* step : ends_) {
      if (!RegionOf(step->reads[0]).is_blocked) RewriteEnd(*step);
    }
    for (Step* step : members_) {
      if (!RegionOf(step->writes[0]).is_blocked) RewriteMember(*step);
    }
    graph_.RemoveDroppedSteps();
  }

 private:
  Transposed* Find(ValueId value) {
    const auto found = values_.find(value);
    return found == values_.end() ? nullptr : &found->second;
  }
  Transposed* Find(const Tensor& tensor) { return Find(graph_.IdOf(tensor)); }

  Transposed& RegionOf(ValueId value) {
    Transposed* known = Find(value);
    while (Find(known->parent) != known) known = Find(known->parent = Find(known->parent)->parent);
    return *known;
  }

  void Visit(Step& step) {
    if (step.writes.size() != 1 || step.reads.empty()) return;
    const ValueId result = step.writes[0];
    const auto* transpose = step.As<TransposeCommand>();
    if (transpose != nullptr && Undoes(*transpose) && uses_.IsSettled(result)) {
      ++Find(transpose->input)->known_reads;
      ends_.push_back(&step);
      return;
    }
    if (uses_.MovableWriter(graph_, result) == nullptr) return;
    if (transpose != nullptr) {
      Shape shape;
      for (const size_t axis : transpose->permutation)
        shape.push_back(transpose->input.shape[axis]);
      values_[result] = {shape, transpose->permutation, step.reads[0], result, true};
      return;
    }

    const auto read = std::ranges::find_if(step.reads, [&](ValueId value) { return Find(value); });
    if (read == step.reads.end()) return;
    const Transposed& first = *Find(*read);
    const std::optional<Shape> shape = ShapeOfResult(step, first);
    if (!shape) return;
    values_[result] = {*shape, first.permutation, result, result};
    members_.push_back(&step);
    for (const ValueId value : step.reads) {
      Transposed* known = Find(value);
      if (known == nullptr || known->is_source) continue;
      ++known->known_reads;
      RegionOf(value).parent = result;
    }
  }

  bool Undoes(const TransposeCommand& transpose) {
    const Transposed* known = Find(transpose.input);
    if (known == nullptr || known->shape != transpose.input.shape) return false;
    for (size_t axis = 0; axis < known->shape.size(); ++axis) {
      if (known->permutation[transpose.permutation[axis]] != axis) return false;
    }
    return true;
  }

  // Nothing, unless the step can take its operands in the order that `first` had.
  std::optional<Shape> ShapeOfResult(const Step& step, const Transposed& first) {
    const auto shape_of = [&](const Tensor& tensor) -> std::optional<Shape> {
      const Transposed* known = Find(tensor);
      const bool is_alike = known != nullptr && known->permutation == first.permutation &&
                            Count(known->shape) == tensor.size;
      return is_alike ? std::optional(known->shape) : std::nullopt;
    };
    if (const auto* pad = step.As<PadCommand>()) {
      if (shape_of(pad->input) != pad->input.shape) return std::nullopt;
      return pad->output.shape;
    }
    if (const auto* concat = step.As<ConcatCommand>()) {
      const size_t axis = AxisAfter(concat->rows, first.shape);
      if (axis == first.shape.size()) return std::nullopt;
      Shape whole = first.shape;
      whole[axis] = 0;
      bool fits = true;
      concat->inputs.ForEach([&](const Tensor& input) {
        const std::optional<Shape> piece = shape_of(input);
        Shape expected = first.shape;
        if (piece) whole[axis] += expected[axis] = (*piece)[axis];
        fits &= piece == expected;
      });
      return fits ? std::optional(whole) : std::nullopt;
    }

    auto operands = OperandsOf(step);
    if (operands.empty()) return std::nullopt;
    const Tensor& output = *operands.back();
    operands.pop_back();
    const auto fits = [&](const Tensor* input) {
      if (Find(*input) != nullptr)
        return shape_of(*input) == first.shape && input->size == output.size;
      // A vector along one axis has the same elements in any order of axes.
      const auto spread = std::ranges::count_if(input->shape, [](size_t n) { return n != 1; });
      return input->size == 1 ||
             (spread == 1 && input->size < output.size && output.shape == first.shape);
    };
    return std::ranges::all_of(operands, fits) ? std::optional(first.shape) : std::nullopt;
  }

  // The first end of a value has it written in its place. Any other is left with a copy to make.
  void RewriteEnd(Step& step) {
    Transposed& known = *Find(step.reads[0]);
    if (known.holder == step.reads[0]) {
      known.holder = step.writes[0];
      step.kernel = nullptr;
      return;
    }
    TransposeCommand& copy = *step.As<TransposeCommand>();
    Rewrite(copy.input);
    copy.input.shape = {copy.input.size};
    copy.permutation = {0};
    step.reads = {known.holder};
  }

  void Rewrite(Tensor& tensor) {
    const Transposed& known = *Find(tensor);
    tensor.buffer = &graph_.buffers[known.holder];
    tensor.shape = known.Undo(known.shape);
  }

  void RewriteMember(Step& step) {
    Transposed& result = *Find(step.writes[0]);
    // A recorded value must keep its order, since other programs may share it if it is constant.
    if (result.holder == step.writes[0]) {
      result.holder = graph_.IdOf(graph_.AddTemporary(result.shape));
    }
    if (auto* pad = step.As<PadCommand>()) {
      Rewrite(pad->input);
      pad->before = result.Undo(pad->before);
      Rewrite(pad->output);
    } else if (auto* concat = step.As<ConcatCommand>()) {
      const size_t axis = result.permutation[AxisAfter(concat->rows, Find(step.reads[0])->shape)];
      std::vector<int32_t>& words = graph_.lists.emplace_back();
      concat->inputs.ForEach([&](const Tensor& input) {
        words.insert(words.end(),
                     {static_cast<int32_t>(Find(input)->holder), static_cast<int32_t>(input.dtype),
                      1, static_cast<int32_t>(input.size)});
      });
      concat->inputs = {words.data(), concat->inputs.size(), graph_.buffers.data()};
      Rewrite(concat->output);
      concat->rows =
          Count(Shape(concat->output.shape.begin(), concat->output.shape.begin() + axis));
    }
    for (Tensor* operand : OperandsOf(step)) {
      if (Find(*operand) != nullptr) {
        Rewrite(*operand);
      } else {
        operand->shape = operand->size == 1 ? Shape{} : result.Undo(operand->shape);
      }
    }
    for (ValueId& value : step.reads) {
      if (const Transposed* known = Find(value)) value = known->holder;
    }
    step.writes = {result.holder};
  }

  Graph& graph_;
  const Uses uses_;
  std::map<ValueId, Transposed> values_;
  std::vector<Step*> members_;
  std::vector<Step*> ends_;  // The transposes that undo the first.
};

}  // namespace

void CancelTransposes(Graph& graph) { Canceller(graph).Run(); }

}  // namespace lanefold::planner
