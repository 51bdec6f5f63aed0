// A recorded program, for `compile`.
#include "src/commands/planner/program.h"

#include <emscripten/bind.h>

#include <memory>
#include <vector>

#include "wasm/common/pool.h"

namespace lanefold {
namespace {

using planner::Program;
using Address = uintptr_t;

// At `address` lie a kind and a byte count for each value, and then the commands' words.
std::unique_ptr<Program> Plan(Address address, size_t value_count, size_t word_count,
                              size_t threads) {
  const auto* next = reinterpret_cast<const int32_t*>(address);
  std::vector<planner::Value> values(value_count);
  for (planner::Value& value : values) {
    value = {static_cast<planner::ValueKind>(next[0]), static_cast<size_t>(next[1])};
    next += 2;
  }
  return std::make_unique<Program>(std::vector(next, next + word_count), values, threads);
}

}  // namespace

EMSCRIPTEN_BINDINGS(program) {
  emscripten::class_<Program>("Program")
      .constructor(&Plan)
      .function("steps", &Program::steps)
      .function(
          "preparedBytes",
          +[](const Program& self) { return static_cast<double>(self.prepared_bytes()); })
      .function(
          "arenaBytes",
          +[](const Program& self) { return static_cast<double>(self.arena_bytes()); })
      .function(
          "buffers", +[](Program& self) { return reinterpret_cast<Address>(self.buffers()); })
      .function(
          "preparingBytes",
          +[](const Program& self) { return static_cast<double>(self.preparing_arena_bytes()); })
      .function("ownBytes", &Program::own_bytes)
      .function(
          "sharedCount", +[](Program& self) { return self.shared().size(); })
      .function(
          "sharedValue(index)", +[](Program& self, size_t i) { return self.shared()[i].value; })
      .function(
          "setFilled(index, isFilled)",
          +[](Program& self, size_t i, bool is_filled) { self.shared()[i].is_filled = is_filled; })
      .function(
          "prepare(block, arena)",
          +[](Program& self, Address block, Address arena) {
            return self
                .Prepare(reinterpret_cast<void*>(block), reinterpret_cast<void*>(arena), Pool())
                .ok();
          })
      .function(
          "run(arena)", +[](Program& self, Address arena) {
            return self.Run(reinterpret_cast<void*>(arena), Pool()).ok();
          });
}

}  // namespace lanefold
