// A command is one call of a kernel, as data: a struct whose fields are the call's arguments.
//
//   struct ScaleCommand {
//     Input<float> input;
//     float factor;
//     Output<float> output;
//
//     bool Check() const;
//     uint64_t ScratchBytes(size_t threads) const;  // Only if it needs scratch.
//     void Run(const Context& context) const;
//   };
//
// The fields are the only statement of the arguments: the decoder, the TypeScript encoder and the
// fuzzer all follow from them. reader.h lists the types that a field may have.
//
// Check sees types, shapes and parameters, but no values. It is true only if Run would stay within
// the tensors and the scratch. Users never meet it, since the TypeScript kernel has to check their
// arguments to know the output's shape.
//
// Run is not called if every output is empty. A kernel that can fail on a tensor's values, such as
// an index, returns a Status instead of void, and is always called.
//
// An output shares no memory with another tensor of the command, unless the command allows that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>

#include "src/base/status.h"
#include "src/base/tensor.h"
#include "src/commands/reader.h"

namespace lanefold {

inline constexpr size_t kMaxCommandBytes = 5120;
// Whoever runs commands has this much scratch on its stack, so most need none from the heap.
inline constexpr size_t kStackScratchBytes = 8192;

// A command's type, with the type taken out. `command` points to kMaxCommandBytes, or `size`.
struct Kernel {
  size_t size;
  bool checks_values;
  // Decodes the fields into `command`, and says whether they are well formed and pass Check.
  bool (*read)(CommandReader& reader, void* command);
  uint64_t (*scratch_bytes)(const void* command, size_t threads);  // Null if it needs none.
  Status (*run)(const void* command, const Context& context);
};

// With no `read`, for a command that is made in C++ and never decoded.
template <class Command>
inline constexpr Kernel kUnlistedKernelOf = [] {
  static_assert(std::is_trivially_destructible_v<Command>);
  Kernel kernel = {
      .size = sizeof(Command),
      .checks_values = !std::is_void_v<decltype(Command().Run({}))>,
      .read = nullptr,
      .scratch_bytes = nullptr,
      .run = [](const void* command, const Context& context) -> Status {
        if constexpr (std::is_void_v<decltype(Command().Run({}))>) {
          static_cast<const Command*>(command)->Run(context);
          return {};
        } else {
          return static_cast<const Command*>(command)->Run(context);
        }
      },
  };
  if constexpr (requires { &Command::ScratchBytes; }) {
    kernel.scratch_bytes = [](const void* command, size_t threads) -> uint64_t {
      return static_cast<const Command*>(command)->ScratchBytes(threads);
    };
  }
  return kernel;
}();

template <class Command>
inline constexpr Kernel kKernelOf = [] {
  static_assert(sizeof(Command) <= kMaxCommandBytes);
  Kernel kernel = kUnlistedKernelOf<Command>;
  kernel.read = [](CommandReader& reader, void* storage) {
    Command& command = *new (storage) Command;
    reader.Read(command);
    return reader.ok() && command.Check();
  };
  return kernel;
}();

}  // namespace lanefold
