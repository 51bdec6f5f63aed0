// The way into the backend's module: the runner with every kernel.
#include <emscripten/bind.h>

#include <cstdint>

#include "wasm/common/pool.h"
#include "wasm/common/staged.h"

namespace lanefold {
namespace {

// A byte offset into the module's memory.
using Address = uintptr_t;

bool Run(Address address) {
  auto* const staged = reinterpret_cast<Staged*>(address);
  return staged->Report(RunCommands(AllKernels(), staged->List(), Pool()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(runtime) { emscripten::function("run(address)", &Run); }

}  // namespace lanefold
