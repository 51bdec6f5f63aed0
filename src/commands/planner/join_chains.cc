#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "src/commands/planner/chain_command.h"
#include "src/commands/planner/map_command.h"
#include "src/commands/planner/passes.h"
#include "src/kernels/reduce/feed.h"
#include "src/kernels/reduce/lookup.h"

namespace lanefold::planner {
namespace {

using namespace elementwise;

// A step that becomes a link.
struct Member {
  Step* step;
  MapCommand map;
};

// Turns some steps, in their order, into a chain. Every one but the last must be read only by them.
class ChainBuilder {
 public:
  ChainBuilder(Graph& graph, const Uses& uses) : graph_(graph), uses_(uses) {}

  // Nothing if they exceed a chain's limits.
  std::optional<UnboundChain> Build(std::span<const Member> members) {
    for (const Member& member : members) {
      if (!AddLink(member.map)) return std::nullopt;
    }
    if (chain_.broadcasts.empty()) chain_.shape = {members.back().map.output.size};
    return chain_;
  }

 private:
  struct TileUse {
    const Buffer* holds = nullptr;
    size_t element_size = 0;
    size_t reads_left = 0;
  };

  bool AddLink(const MapCommand& map) {
    Link link = {map.function, {}, 0};
    for (size_t i = 0; i < map.inputs.size(); ++i) {
      const std::optional<Source> source = SourceOf(map.inputs[i], map);
      if (!source) return false;
      link.sources[i] = *source;
    }
    // A tile that this link reads for the last time can be written over, element for element.
    const auto is_free = [&](const TileUse& tile) {
      return tile.reads_left == 0 &&
             (tile.holds == nullptr || tile.element_size == map.output.element_size());
    };
    const auto tile = std::ranges::find_if(tiles_, is_free);
    if (tile == tiles_.end()) return false;
    *tile = {map.output.buffer, map.output.element_size(), uses_.Reads(graph_.IdOf(map.output))};
    link.tile = static_cast<uint8_t>(tile - tiles_.begin());
    if (map.is_power) chain_.powers |= uint32_t{1} << chain_.links.size();
    chain_.links.push_back(link);
    return true;
  }

  std::optional<Source> SourceOf(const Tensor& input, const MapCommand& map) {
    const auto tile = std::ranges::find(tiles_, input.buffer, &TileUse::holds);
    if (tile != tiles_.end()) {
      --tile->reads_left;
      return Source{Source::Kind::kTile, static_cast<uint8_t>(tile - tiles_.begin())};
    }
    if (input.size == 1) return AddInput(Source::Kind::kSingle, input);
    if (input.size != map.output.size) return AddBroadcast(input, map.output.shape);
    if (const TileCommand* repeat = BroadcasterOf(input)) {
      const std::optional<Source> source = repeat->input.size == 1
                                               ? AddInput(Source::Kind::kSingle, repeat->input)
                                               : AddBroadcast(repeat->input, repeat->output.shape);
      if (source) return source;
    }
    return AddInput(Source::Kind::kDense, input);
  }

  // The command that has made `tensor`, if all it does is spell out a broadcast.
  const TileCommand* BroadcasterOf(const Tensor& tensor) const {
    const Step* writer = uses_.MovableWriter(graph_, graph_.IdOf(tensor));
    const auto* repeat = writer != nullptr ? writer->As<TileCommand>() : nullptr;
    if (repeat == nullptr || repeat->output.rank() != repeat->input.rank()) return nullptr;
    for (size_t axis = 0; axis < repeat->input.rank(); ++axis) {
      const size_t extent = repeat->input.shape[axis];
      const size_t times = repeat->repeats[axis];
      if ((extent != 1 && times != 1) || repeat->output.shape[axis] != extent * times)
        return nullptr;
    }
    return repeat;
  }

  std::optional<Source> AddInput(Source::Kind kind, const Tensor& input) {
    const auto index = std::ranges::find(chain_.inputs, input.buffer) - chain_.inputs.begin();
    if (std::cmp_equal(index, kMaxChainInputs)) return std::nullopt;
    if (std::cmp_equal(index, chain_.inputs.size())) chain_.inputs.push_back(input.buffer);
    return Source{kind, static_cast<uint8_t>(index)};
  }

  // One walk serves all broadcast inputs, so they must all be broadcast to the same shape.
  std::optional<Source> AddBroadcast(const Tensor& input, const Shape& shape) {
    auto& broadcasts = chain_.broadcasts;
    if (!broadcasts.empty() && !(shape == chain_.shape)) return std::nullopt;
    const auto is_it = [&](const Tensor& other) {
      return other.buffer == input.buffer && other.shape == input.shape;
    };
    const auto index = std::ranges::find_if(broadcasts, is_it) - broadcasts.begin();
    if (std::cmp_equal(index, kMaxBroadcastInputs)) return std::nullopt;
    if (std::cmp_equal(index, broadcasts.size())) broadcasts.push_back(input);
    chain_.shape = shape;
    return Source{Source::Kind::kBroadcast, static_cast<uint8_t>(index)};
  }

  Graph& graph_;
  const Uses& uses_;
  UnboundChain chain_;
  std::array<TileUse, kMaxChainTiles> tiles_;
};

size_t ReadsBy(std::span<const Member> members, const Tensor& tensor) {
  size_t reads = 0;
  for (const Member& member : members) {
    reads +=
        static_cast<size_t>(std::ranges::count(member.map.inputs, tensor.buffer, &Tensor::buffer));
  }
  return reads;
}

// Adds to `members` one step whose result only they read, if there is one that the chain has room
// for.
bool Grow(Graph& graph, const Uses& uses, std::vector<Member>& members, UnboundChain& chain) {
  if (members.size() == kMaxLinks) return false;
  const size_t size = members.back().map.output.size;
  for (size_t i = members.size(); i-- > 0;) {
    for (size_t j = 0; j < members[i].map.inputs.size(); ++j) {
      const Tensor& input = members[i].map.inputs[j];
      const ValueId value = graph.IdOf(input);
      if (input.size != size || uses.Reads(value) != ReadsBy(members, input)) continue;
      Step* writer = uses.MovableWriter(graph, value);
      const std::optional<MapCommand> map = writer != nullptr ? AsMap(*writer) : std::nullopt;
      const auto place = std::ranges::lower_bound(members, writer, {}, &Member::step);
      if (!map || place->step == writer) continue;
      const auto added = members.insert(place, {writer, *map});
      if (const auto longer = ChainBuilder(graph, uses).Build(members)) {
        chain = *longer;
        return true;
      }
      members.erase(added);
    }
  }
  return false;
}

// Marks the inputs of `map` that are laid out as `output` is.
void AllowOverwriting(const Graph& graph, const MapCommand& map, const Tensor& output, Step& step) {
  for (const Tensor& input : map.inputs) {
    const bool is_alike =
        input.size == output.size && input.element_size() == output.element_size();
    const ValueId value = graph.IdOf(input);
    if (is_alike && std::ranges::count(step.reads, value) > 0) step.overwritable.push_back(value);
  }
}

struct FoundChain {
  std::vector<Member> members;
  UnboundChain chain;
  std::vector<ValueId> reads;

  // Puts `command` at `place`, instead of the members.
  void Replace(Step& place, const auto& command) const {
    for (const Member& member : members) member.step->kernel = nullptr;
    place.Become(command);
    place.reads = reads;
  }
};

// As long a chain as can end with `last`.
std::optional<FoundChain> FindChain(Graph& graph, const Uses& uses, Step& last) {
  const std::optional<MapCommand> map = AsMap(last);
  // With one element there is nothing to gain, and a power's exponent could be computed in a tile.
  if (!map || map->output.size == 1 || !uses.AreSettled(last.writes)) return std::nullopt;
  std::vector<Member> members = {{&last, *map}};
  std::optional<UnboundChain> chain = ChainBuilder(graph, uses).Build(members);
  if (!chain) return std::nullopt;
  while (Grow(graph, uses, members, *chain)) {
  }
  std::vector<ValueId> reads;
  for (const Buffer* input : chain->inputs) reads.push_back(graph.IdOf(input));
  for (const Tensor& input : chain->broadcasts) reads.push_back(graph.IdOf(input));
  return FoundChain{std::move(members), *chain, std::move(reads)};
}

void ChainUpTo(Graph& graph, const Uses& uses, Step& last) {
  const std::optional<FoundChain> found = FindChain(graph, uses, last);
  if (!found) return;
  const Tensor& output = found->members.back().map.output;
  // A step alone gains only if it now reads past a broadcast that was spelt out.
  if (found->members.size() > 1 || !std::ranges::is_permutation(found->reads, last.reads)) {
    found->Replace(last, ChainCommand{found->chain, output.buffer});
  }
  for (const Member& member : found->members) AllowOverwriting(graph, member.map, output, last);
}

void FeedReduction(Graph& graph, const Uses& uses, Step& step, size_t threads) {
  const ReduceCommand& reduce = *step.As<ReduceCommand>();
  const ValueId input = graph.IdOf(reduce.input);
  Step* writer = uses.Reads(input) == 1 ? uses.MovableWriter(graph, input) : nullptr;
  if (writer == nullptr || reduce.center || reduce.ScratchBytes(1) > 0) return;
  const ReduceKernel& kernel = *FindKernel(reduce.op, reduce.input.dtype);
  const Reduction reduction = {reduce.op, reduce.input.dtype, reduce.input.shape, reduce.axes,
                               reduce.parameter};
  // An input that is no larger than the blocks to be fed may as well be made whole.
  if (!CanFeed(kernel, reduction) ||
      FeedScratchBytes(kernel, reduction, threads) >= reduce.input.buffer->bytes) {
    return;
  }
  if (const std::optional<FoundChain> found = FindChain(graph, uses, *writer)) {
    found->Replace(step, FedReduceCommand{found->chain, &kernel, reduction, reduce.output.buffer});
  }
}

}  // namespace

void JoinChains(Graph& graph, size_t threads) {
  const Uses uses(graph);
  for (size_t i = graph.steps.size(); i-- > 0;) {
    Step& step = graph.steps[i];
    if (step.As<ReduceCommand>() != nullptr) {
      FeedReduction(graph, uses, step, threads);
    } else {
      ChainUpTo(graph, uses, step);
    }
  }
  graph.RemoveDroppedSteps();
}

}  // namespace lanefold::planner
