#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "src/base/status.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"
#include "src/commands/command.h"

namespace lanefold {

// The kernels of kernel_list.h, by id.
std::span<const Kernel> AllKernels();

struct CommandList {
  std::span<const int32_t> words;
  std::span<const Buffer> buffers;
  // For each command in turn. None stands for kStackScratchBytes.
  Buffer scratch;
};

// How a list ended. The commands before `command` have run, and the others have not.
struct Outcome {
  size_t command = 0;
  Status status;
  // If not zero, the problem is only that the command wants this much scratch.
  uint64_t scratch_bytes = 0;
};

// Runs the commands in order, up to the first that fails. Any words at all are safe to give it.
Outcome RunCommands(std::span<const Kernel> kernels, const CommandList& list, ThreadPool* pool);

}  // namespace lanefold
