// How tensors cross into the module. JavaScript describes each in the mailbox, as a list of
// numbers, and passes the list's address: js/core/engine.ts writes what these functions read.
#pragma once

#include <emscripten/bind.h>
#include <emscripten/val.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "src/base/thread_pool.h"
#include "src/core/input.h"
#include "src/core/output.h"
#include "src/core/view.h"

namespace lanefold::core {

using Address = uintptr_t;

std::span<const double> ListAt(Address list);
View ViewAt(Address list);
Input InputAt(Address list);
Output OutputAt(Address list);

// An output that the caller may not want, in which case its address is 0 and get() is null.
class OptionalOutput {
 public:
  explicit OptionalOutput(Address list) {
    if (list != 0) output_ = OutputAt(list);
  }
  const Output* get() const { return output_ ? &*output_ : nullptr; }

 private:
  std::optional<Output> output_;
};

// By the names that NameOf gives.
template <class Enum>
void BindEnum(const char* type, size_t count) {
  emscripten::enum_<Enum> binding(type);
  for (size_t i = 0; i < count; ++i) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
    binding.value(NameOf(static_cast<Enum>(i)).data(), static_cast<Enum>(i));
  }
}

// Returns whether there is no problem, and otherwise keeps it for JavaScript to fetch.
bool Report(const std::string& problem);

// Null unless `init` was given threads.
ThreadPool* PoolIfWanted();

}  // namespace lanefold::core
