#include "src/commands/runner.h"

#include "src/commands/kernel_list.h"
#include "src/commands/reader.h"

namespace lanefold {

namespace {

template <class... Commands>
std::span<const Kernel> TableOf(KernelList<Commands...> /*list*/) {
  static constexpr Kernel kTable[] = {kKernelOf<Commands>...};
  return kTable;
}

}  // namespace

std::span<const Kernel> AllKernels() { return TableOf(AllKernelList()); }

Outcome RunCommands(std::span<const Kernel> kernels, const CommandList& list, ThreadPool* pool) {
  alignas(16) std::byte command[kMaxCommandBytes];
  alignas(64) std::byte own_scratch[kStackScratchBytes];
  const Context context = {
      pool, list.scratch.bytes > 0 ? list.scratch : Buffer{own_scratch, sizeof own_scratch}};
  CommandReader reader(list.words, list.buffers);
  size_t index = 0;
  for (; !reader.AtEnd(); ++index) {
    const size_t id = reader.ReadKernelId(kernels.size());
    if (!reader.ok()) return {index, {"there is no such kernel"}};
    const Kernel& kernel = kernels[id];
    if (!kernel.read(reader, command)) {
      return {index, {"the arguments of kernel {} do not fit together", {static_cast<int>(id)}}};
    }
    if (!reader.writes_anything() && !kernel.checks_values) continue;

    if (kernel.scratch_bytes != nullptr) {
      const uint64_t wanted = kernel.scratch_bytes(command, CountThreads(pool));
      // A caller that has given scratch is not asked again because a worker has arrived since.
      const uint64_t least = list.scratch.bytes > 0 ? kernel.scratch_bytes(command, 1) : wanted;
      if (context.scratch.bytes < least) return {index, {"there is too little scratch"}, wanted};
    }
    if (const Status status = kernel.run(command, context); !status.ok()) return {index, status};
  }
  return {index, {}};
}

}  // namespace lanefold
