// What the planner rewrites: decoded commands, and the values that flow between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <vector>

#include "src/base/status.h"
#include "src/base/tensor.h"
#include "src/commands/command.h"
#include "src/commands/kernel_list.h"
#include "src/commands/runner.h"

namespace lanefold::planner {

// A value is one buffer of a recording, and its id is its place in the table.
using ValueId = uint32_t;

enum class ValueKind : uint8_t {
  kInput,      // Given anew for each run.
  kConstant,   // Given, and the same in every run until the program is prepared again.
  kOutput,     // Written by the commands, into memory that is given for each run.
  kTemporary,  // Written by the commands, into the program's own memory.
};

template <class Command>
const Kernel* KernelFor() {
  if constexpr (AllKernelList::kHas<Command>) {
    return &AllKernels()[AllKernelList::IdOf<Command>()];
  } else {
    return &kUnlistedKernelOf<Command>;
  }
}

struct Step {
  const Kernel* kernel = nullptr;  // Null once the step has been dropped.
  std::unique_ptr<std::byte[]> command;
  std::vector<ValueId> reads;
  std::vector<ValueId> writes;
  // Those of the reads whose memory its one output may take.
  std::vector<ValueId> overwritable;

  // Null if the command is of another type.
  template <class Command>
  Command* As() const {
    return kernel == KernelFor<Command>() ? reinterpret_cast<Command*>(command.get()) : nullptr;
  }

  // Makes room for a command, which starts uninitialised.
  void* Become(const Kernel* new_kernel);
  template <class Command>
  void Become(const Command& new_command) {
    new (Become(KernelFor<Command>())) Command(new_command);
  }
};

struct Graph {
  // Tensors point into `buffers`, which therefore never outgrows the room that Decode makes.
  std::vector<Buffer> buffers;
  std::vector<ValueKind> kinds;
  std::vector<Step> steps;
  // The words of the lists of tensors that rewrites have made.
  std::vector<std::vector<int32_t>> lists;

  // Fills `steps`, once `buffers` and `kinds` have the recording's values.
  Status Decode(std::span<const int32_t> words);

  ValueId IdOf(const Buffer* buffer) const { return static_cast<ValueId>(buffer - buffers.data()); }
  ValueId IdOf(const Tensor& tensor) const { return IdOf(tensor.buffer); }
  // A temporary of float32.
  Tensor AddTemporary(const Shape& shape);
  // A constant of one float32, which must outlive the graph.
  Tensor AddScalar(const float* value);

  void RemoveDroppedSteps();
};

// Who writes and reads each value. It describes the steps as they were when it was made.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  // Whether a read of `value` gives the same at any later point, because at most one step writes
  // it.
  bool IsSettled(ValueId value) const { return uses_[value].writes <= 1; }
  bool AreSettled(std::span<const ValueId> values) const;
  // How often steps read it, counting every operand.
  size_t Reads(ValueId value) const { return uses_[value].reads; }

  // The step that makes `value`, if that could be done later or not at all: the value is a settled
  // temporary, and the step has no other effect, and reads only settled values. Else null.
  Step* MovableWriter(Graph& graph, ValueId value) const;

 private:
  struct Use {
    uint32_t reads = 0;
    uint32_t writes = 0;
    uint32_t writer = 0;
  };
  std::vector<Use> uses_;
};

// The same tensor in another role, or with a known type.
template <class Field>
Field As(const Tensor& tensor) {
  Field field;
  static_cast<Tensor&>(field) = tensor;
  return field;
}

}  // namespace lanefold::planner
