#include "src/commands/planner/program.h"

#include <algorithm>
#include <utility>

#include "src/base/arithmetic.h"

namespace lanefold::planner {
namespace {

std::byte* At(void* block, uint64_t offset) { return static_cast<std::byte*>(block) + offset; }

Status RunStep(const Step& step, Layout::Scratch place, void* arena, ThreadPool* pool) {
  alignas(64) std::byte own_scratch[kStackScratchBytes];
  const Buffer scratch = place.bytes > 0
                             ? Buffer{At(arena, place.offset), static_cast<size_t>(place.bytes)}
                             : Buffer{own_scratch, sizeof own_scratch};
  return step.kernel->run(step.command.get(), {pool, scratch});
}

}  // namespace

Program::Program(std::vector<int32_t> words, std::span<const Value> values, size_t threads)
    : words_(std::move(words)) {
  for (const auto [kind, bytes] : values) {
    graph_.buffers.push_back({nullptr, bytes});
    graph_.kinds.push_back(kind);
  }
  status_ = graph_.Decode(words_);
  if (!status_.ok()) graph_.steps.clear();

  DropDeadSteps(graph_);
  SplitBatchNorms(graph_);
  CancelTransposes(graph_);
  DropDeadSteps(graph_);
  AbsorbIntoLayers(graph_);
  DropDeadSteps(graph_);
  constant_steps_ = TakeConstantSteps(graph_);
  JoinChains(graph_, threads);
  DropDeadSteps(graph_);
  JoinIntoBands(graph_, threads);

  PlacePreparedValues(values.size());
  needs_.resize(graph_.buffers.size());
  preparing_layout_ = LayOut(graph_, constant_steps_, threads);
  arena_layout_ = LayOut(graph_, graph_.steps, threads);
  // A function may keep a thousand programs, and a run needs only the commands.
  for (Step& step : graph_.steps) step = {step.kernel, std::move(step.command), {}, {}, {}};
  graph_.steps.shrink_to_fit();
}

// Takes the values that the constant steps leave for the others out of the temporaries.
void Program::PlacePreparedValues(size_t recorded_values) {
  const Uses uses(graph_);
  for (const Step& step : constant_steps_) {
    for (const ValueId value : step.writes) {
      if (uses.Reads(value) == 0) continue;
      graph_.kinds[value] = ValueKind::kConstant;
      const size_t bytes = graph_.buffers[value].bytes;
      if (bytes >= kLeastSharedBytes && value < recorded_values) {
        shared_.push_back({value});
      } else {
        prepared_layout_.places.push_back({value, prepared_layout_.bytes});
        prepared_layout_.bytes += RoundUp(bytes, 16);
      }
    }
  }
}

size_t Program::own_bytes() const {
  // For each step: itself, its places in a layout, and what the allocator adds.
  constexpr size_t kStepOverhead = sizeof(Step) + 128;
  size_t bytes = words_.size() * sizeof(int32_t) + graph_.buffers.capacity() * sizeof(Buffer);
  for (const auto* steps : {&constant_steps_, &graph_.steps}) {
    for (const Step& step : *steps) bytes += step.kernel->size + kStepOverhead;
  }
  return bytes;
}

Status Program::Prepare(void* block, void* arena, ThreadPool* pool) {
  if (!status_.ok()) return status_;
  Place(prepared_layout_, block);
  Place(preparing_layout_, arena);

  // Working back from what is wanted finds the steps to run.
  std::ranges::fill(needs_, Need::kNone);
  for (const auto [value, offset] : prepared_layout_.places) needs_[value] = Need::kWanted;
  for (const auto [value, is_filled] : shared_) {
    needs_[value] = is_filled ? Need::kFilled : Need::kWanted;
  }
  const auto must_run = [&](const Step& step) {
    return step.kernel->checks_values ||
           std::ranges::any_of(step.writes, [&](ValueId v) { return needs_[v] == Need::kWanted; });
  };
  for (size_t i = constant_steps_.size(); i-- > 0;) {
    if (!must_run(constant_steps_[i])) continue;
    for (const ValueId value : constant_steps_[i].reads) {
      if (needs_[value] == Need::kNone) needs_[value] = Need::kWanted;
    }
  }

  for (size_t i = 0; i < constant_steps_.size(); ++i) {
    if (!must_run(constant_steps_[i])) continue;
    const Status status = RunStep(constant_steps_[i], preparing_layout_.scratch[i], arena, pool);
    if (!status.ok()) return status;
  }
  return {};
}

Status Program::Run(void* arena, ThreadPool* pool) {
  Place(arena_layout_, arena);
  for (size_t i = 0; i < graph_.steps.size(); ++i) {
    const Status status = RunStep(graph_.steps[i], arena_layout_.scratch[i], arena, pool);
    if (!status.ok()) return status;
  }
  return {};
}

void Program::Place(const Layout& layout, void* block) {
  for (const auto [value, offset] : layout.places) graph_.buffers[value].data = At(block, offset);
}

}  // namespace lanefold::planner
