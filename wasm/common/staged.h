// How JavaScript hands over a list of commands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

#include "src/commands/runner.h"

namespace lanefold {

// What js/tfjs/staging.ts writes into the heap. The table of buffers follows it, and then the
// words.
struct Staged {
  size_t buffer_count;
  size_t word_count;
  Buffer scratch;

  // The Outcome, if a command fails. Its numbers are doubles, since that is what JavaScript has.
  const char* problem;
  size_t failed_command;
  double scratch_bytes;
  double values[3];

  CommandList List() const {
    const auto* buffers = reinterpret_cast<const Buffer*>(this + 1);
    const auto* words = reinterpret_cast<const int32_t*>(buffers + buffer_count);
    return {{words, word_count}, {buffers, buffer_count}, scratch};
  }

  // Returns whether every command ran.
  bool Report(const Outcome& outcome) {
    if (outcome.status.ok()) return true;
    problem = outcome.status.problem;
    failed_command = outcome.command;
    scratch_bytes = static_cast<double>(outcome.scratch_bytes);
    for (size_t i = 0; i < std::size(values); ++i) {
      values[i] = static_cast<double>(outcome.status.values[i]);
    }
    return false;
  }
};
static_assert(sizeof(Staged) == 56);

}  // namespace lanefold
