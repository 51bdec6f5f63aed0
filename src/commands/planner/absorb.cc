#include <algorithm>
#include <optional>
#include <utility>

#include "src/commands/planner/map_command.h"
#include "src/commands/planner/passes.h"

namespace lanefold::planner {
namespace {

// The fields that convolutions and matmul have in common. A matmul has no input or window here.
struct Layer {
  EpilogueFields* epilogue;
  Output<float>* output;
  Input<float>* input = nullptr;
  WindowFields* window = nullptr;
};

std::optional<Layer> AsLayer(const Step& step) {
  if (auto* c = step.As<ConvCommand>())
    return Layer{&c->epilogue, &c->output, &c->input, &c->window};
  if (auto* c = step.As<DepthwiseCommand>()) {
    return Layer{&c->epilogue, &c->output, &c->input, &c->window};
  }
  if (auto* c = step.As<MatMulCommand>()) return Layer{&c->epilogue, &c->output};
  if (auto* c = step.As<QuantizedProductCommand>()) return Layer{&c->epilogue, &c->output};
  return std::nullopt;
}

// Whether `pad` only puts zeros around the pictures that are `padded`.
bool PadsPictures(const PadCommand& pad, const Tensor& padded) {
  const Shape& space = pad.input.shape;
  return pad.padding_bits == 0 && space.size() == 4 && pad.input.size > 0 &&
         pad.output.shape == padded.shape && padded.shape[0] == space[0] &&
         padded.shape[3] == space[3];
}

void AbsorbPadding(Graph& graph, const Uses& uses, Step& step, const Layer& layer) {
  const ValueId padded = graph.IdOf(*layer.input);
  const Step* writer = uses.MovableWriter(graph, padded);
  const auto* pad = writer != nullptr ? writer->As<PadCommand>() : nullptr;
  if (pad == nullptr || !PadsPictures(*pad, *layer.input)) return;
  *layer.input = As<Input<float>>(pad->input);
  layer.window->height.padding += pad->before[1];
  layer.window->width.padding += pad->before[2];
  *std::ranges::find(step.reads, padded) = graph.IdOf(pad->input);
}

std::optional<Activation> ActivationOf(UnaryOp op) {
  if (op == UnaryOp::kRelu) return Activation::kRelu;
  if (op == UnaryOp::kRelu6) return Activation::kRelu6;
  if (op == UnaryOp::kElu) return Activation::kElu;
  if (op == UnaryOp::kLeakyRelu) return Activation::kLeakyRelu;
  if (op == UnaryOp::kSigmoid) return Activation::kSigmoid;
  return std::nullopt;
}

// Tries to make the one step that reads a layer's output a part of its epilogue. An epilogue's
// parts have an order, so that works only if the layer has no later part yet.
class EpilogueFolder {
 public:
  EpilogueFolder(Graph& graph, const Layer& layer, std::vector<Step>& preludes)
      : graph_(graph),
        epilogue_(*layer.epilogue),
        sums_(*layer.output),
        channels_(sums_.shape.back()),
        preludes_(preludes) {}

  // The operands that the epilogue has gained.
  std::vector<ValueId> reads;

  bool Fold(const Step& reader, const MapCommand& map) {
    if (epilogue_.activation != Activation::kLinear || map.output.size != sums_.size) return false;
    if (const auto* unary = reader.As<UnaryCommand>()) {
      epilogue_.activation = ActivationOf(unary->op).value_or(Activation::kLinear);
      epilogue_.slope = static_cast<float>(unary->first);
      return epilogue_.activation != Activation::kLinear;
    }
    if (const auto* binary = reader.As<BinaryCommand>()) return FoldBinary(*binary);
    if (map.function.kernel != elementwise::NormalizeFunction().kernel) return false;
    const Tensor* in = map.inputs.begin();
    const bool fits = in[0].buffer == sums_.buffer && IsPerChannel(in[1]) && IsPerChannel(in[2]) &&
                      IsPerChannel(in[3]);
    return fits && FoldNorm(in[1], in[2], in[3]);
  }

 private:
  using Operand = Optional<Input<float>>;

  bool FoldBinary(const BinaryCommand& binary) {
    const bool is_first = binary.a.buffer == sums_.buffer;
    const Tensor& other = is_first ? binary.b : binary.a;
    if (binary.op == BinaryOp::kPrelu && is_first && IsPerChannel(other)) {
      epilogue_.activation = Activation::kPrelu;
      epilogue_.slopes = PerChannel(other);
      return true;
    }
    if (binary.op != BinaryOp::kAdd || epilogue_.residual) return false;
    if (IsPerChannel(other) && !epilogue_.bias && !epilogue_.mean) {
      epilogue_.bias = PerChannel(other);
      return true;
    }
    if (other.size != sums_.size) return false;
    epilogue_.residual = Read(other);
    return true;
  }

  bool FoldNorm(const Tensor& mean, const Tensor& factor, const Tensor& offset) {
    if (epilogue_.mean || epilogue_.residual) return false;
    epilogue_.mean = PerChannel(mean);
    epilogue_.factor = PerChannel(factor);
    epilogue_.offset = PerChannel(offset);
    return true;
  }

  // Whether an operand that is broadcast against the sums depends on nothing but their channel.
  bool IsPerChannel(const Tensor& operand) const {
    return operand.size == 1 || (operand.size == channels_ && operand.shape.back() == channels_);
  }

  Operand PerChannel(Tensor operand) {
    if (operand.size == channels_) return Read(operand);
    operand.shape = {1};
    const Tensor repeated = graph_.AddTemporary({channels_});
    Step& step = preludes_.emplace_back();
    step.Become(TileCommand{As<Input<>>(operand), {channels_}, As<Output<>>(repeated)});
    step.reads = {graph_.IdOf(operand)};
    step.writes = {graph_.IdOf(repeated)};
    return Read(repeated);
  }

  Operand Read(const Tensor& operand) {
    reads.push_back(graph_.IdOf(operand));
    return As<Operand>(operand);
  }

  Graph& graph_;
  EpilogueFields& epilogue_;
  const Tensor& sums_;
  size_t channels_;
  std::vector<Step>& preludes_;
};

// The layer takes the place of `step`, since the operands that it gains may be ready only there.
void FoldIntoLayer(Graph& graph, const Uses& uses, Step& step, std::vector<Step>& preludes) {
  const std::optional<MapCommand> map = AsMap(step);
  if (!map || !uses.AreSettled(step.reads) || !uses.AreSettled(step.writes)) return;
  for (const Tensor& input : map->inputs) {
    const ValueId sums = graph.IdOf(input);
    Step* writer = uses.Reads(sums) == 1 ? uses.MovableWriter(graph, sums) : nullptr;
    const std::optional<Layer> layer = writer != nullptr ? AsLayer(*writer) : std::nullopt;
    if (!layer) continue;
    EpilogueFolder folder(graph, *layer, preludes);
    if (!folder.Fold(step, *map)) continue;
    layer->output->buffer = map->output.buffer;
    writer->reads.insert(writer->reads.end(), folder.reads.begin(), folder.reads.end());
    writer->writes = step.writes;
    step = std::exchange(*writer, {});
    return;
  }
}

}  // namespace

void AbsorbIntoLayers(Graph& graph) {
  const Uses uses(graph);
  // For each step, the new ones that must come just before it.
  std::vector<std::vector<Step>> preludes(graph.steps.size());
  for (size_t i = 0; i < graph.steps.size(); ++i) {
    Step& step = graph.steps[i];
    if (const std::optional<Layer> layer = AsLayer(step)) {
      if (layer->window != nullptr) AbsorbPadding(graph, uses, step, *layer);
    } else {
      FoldIntoLayer(graph, uses, step, preludes[i]);
    }
  }

  std::vector<Step> steps;
  for (size_t i = 0; i < graph.steps.size(); ++i) {
    for (Step& prelude : preludes[i]) steps.push_back(std::move(prelude));
    if (graph.steps[i].kernel != nullptr) steps.push_back(std::move(graph.steps[i]));
  }
  graph.steps = std::move(steps);
}

}  // namespace lanefold::planner
