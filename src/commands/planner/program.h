// A recorded list of commands, planned once to be run many times on new buffers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "src/base/status.h"
#include "src/base/tensor.h"
#include "src/base/thread_pool.h"
#include "src/commands/planner/graph.h"
#include "src/commands/planner/passes.h"

namespace lanefold::planner {

struct Value {
  ValueKind kind;
  size_t bytes;
};

// A prepared value of this size or more is left to the caller to place, who may share it.
inline constexpr size_t kLeastSharedBytes = 4096;

// It gives the bits that RunCommands would. What follows from the constants alone is prepared once.
// All its memory is the caller's, in blocks that are aligned to 16 bytes: one for each large
// prepared value, one for all the small ones, and an arena that holds nothing between calls.
class Program {
 public:
  // A large prepared value. The caller says whether its block holds it already.
  struct Shared {
    ValueId value;
    bool is_filled = false;
  };

  // The commands name `values` by their places. No input or constant is written, and no other value
  // is read before it is. Scratch is planned for `threads`, but does for any number.
  Program(std::vector<int32_t> words, std::span<const Value> values, size_t threads);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  size_t steps() const { return graph_.steps.size(); }
  uint64_t prepared_bytes() const { return prepared_layout_.bytes; }
  uint64_t preparing_arena_bytes() const { return preparing_layout_.bytes; }
  uint64_t arena_bytes() const { return arena_layout_.bytes; }
  // About how much it has allocated for itself.
  size_t own_bytes() const;

  std::span<Shared> shared() { return shared_; }
  // By value. Before each call below, the caller sets the data of the shared ones, and of all that
  // are not temporaries.
  Buffer* buffers() { return graph_.buffers.data(); }

  // Computes the small prepared values, and the shared ones that are not filled. Needed before the
  // first run, and when the constants change. It also says if a command was malformed.
  Status Prepare(void* block, void* arena, ThreadPool* pool);
  Status Run(void* arena, ThreadPool* pool);

 private:
  enum class Need : uint8_t { kNone, kWanted, kFilled };

  void PlacePreparedValues(size_t recorded_values);
  void Place(const Layout& layout, void* block);

  std::vector<int32_t> words_;  // Lists of tensors stay here.
  Graph graph_;
  std::vector<Step> constant_steps_;
  std::vector<Shared> shared_;
  std::vector<Need> needs_;  // By value. It is for Prepare, which may find the heap full.
  Layout prepared_layout_;
  Layout preparing_layout_;
  Layout arena_layout_;
  Status status_;
};

}  // namespace lanefold::planner
