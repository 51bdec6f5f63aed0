#include "src/commands/planner/program.h"

#include <utility>

namespace lanefold::planner {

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
  AbsorbIntoLayers(graph_);
  DropDeadSteps(graph_);
  constant_steps_ = TakeConstantSteps(graph_);
  JoinChains(graph_, threads);
  DropDeadSteps(graph_);

  prepared_layout_ = LayOut(graph_, constant_steps_, graph_.steps, threads);
  arena_layout_ = LayOut(graph_, graph_.steps, {}, threads);
}

Status Program::Prepare(void* block, ThreadPool* pool) {
  if (!status_.ok()) return status_;
  return RunSteps(constant_steps_, prepared_layout_, block, pool);
}

Status Program::Run(void* arena, ThreadPool* pool) {
  return RunSteps(graph_.steps, arena_layout_, arena, pool);
}

Status Program::RunSteps(std::span<const Step> steps, const Layout& layout, void* block,
                         ThreadPool* pool) {
  const auto at = [&](uint64_t offset) { return static_cast<std::byte*>(block) + offset; };
  for (const auto [value, offset] : layout.places) graph_.buffers[value].data = at(offset);
  alignas(64) std::byte own_scratch[kStackScratchBytes];
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto [offset, bytes] = layout.scratch[i];
    const Buffer scratch = bytes > 0 ? Buffer{at(offset), static_cast<size_t>(bytes)}
                                     : Buffer{own_scratch, sizeof own_scratch};
    const Status status = steps[i].kernel->run(steps[i].command.get(), {pool, scratch});
    if (!status.ok()) return status;
  }
  return {};
}

}  // namespace lanefold::planner
