#include <algorithm>
#include <map>

#include "src/commands/planner/passes.h"

namespace lanefold::planner {
namespace {

// Memory that is in use from step `first` to step `last`, both included.
struct Slot {
  uint64_t bytes;
  size_t first;
  size_t last;
  uint64_t offset = 0;
};

// Large slots start a cache line, as a group of four vectors then does.
uint64_t Padded(uint64_t bytes) {
  const uint64_t unit = bytes >= 4096 ? 64 : 16;
  return (bytes + unit - 1) / unit * unit;
}

// Puts each slot, in turn, at the lowest offset that is free for all its life. With the largest
// first, that comes close to the least possible. Returns the end.
uint64_t PackTightly(std::span<Slot*> slots) {
  std::vector<const Slot*> by_offset;
  uint64_t end = 0;
  for (Slot* slot : slots) {
    for (const Slot* other : by_offset) {
      if (other->last < slot->first || slot->last < other->first) continue;
      if (slot->offset + slot->bytes <= other->offset) break;
      slot->offset = std::max(slot->offset, other->offset + other->bytes);
    }
    by_offset.insert(std::ranges::upper_bound(by_offset, slot->offset, {}, &Slot::offset), slot);
    end = std::max(end, slot->offset + slot->bytes);
  }
  return end;
}

// From `end` on, gives each slot the place of one of its own size that has ended, or a new place.
// The slots come by size, and then by their first step. Returns the new end.
uint64_t PackBySize(std::span<Slot*> slots, uint64_t end) {
  const auto ends_later = [](const Slot* a, const Slot* b) { return a->last > b->last; };
  std::vector<const Slot*> holders;
  for (Slot* slot : slots) {
    if (!holders.empty() && holders[0]->bytes != slot->bytes) holders.clear();
    if (!holders.empty() && holders[0]->last < slot->first) {
      slot->offset = holders[0]->offset;
      std::ranges::pop_heap(holders, ends_later);
      holders.pop_back();
    } else {
      slot->offset = end;
      end += slot->bytes;
    }
    holders.push_back(slot);
    std::ranges::push_heap(holders, ends_later);
  }
  return end;
}

uint64_t Pack(std::vector<Slot>& slots) {
  std::multimap<uint64_t, Slot*, std::greater<>> by_size;
  for (Slot& slot : slots) by_size.emplace(slot.bytes, &slot);
  std::vector<Slot*> order;
  order.reserve(slots.size());
  for (const auto& [bytes, slot] : by_size) order.push_back(slot);
  // Packing tightly takes quadratic time, so a very long program's smallest slots go without.
  constexpr size_t kMaxTightSlots = 2048;
  const size_t tight = std::min(order.size(), kMaxTightSlots);
  return PackBySize(std::span(order).subspan(tight), PackTightly(std::span(order).first(tight)));
}

}  // namespace

Layout LayOut(const Graph& graph, std::span<const Step> steps, size_t threads) {
  std::vector<size_t> last_use(graph.buffers.size());
  for (size_t i = 0; i < steps.size(); ++i) {
    for (const ValueId value : steps[i].reads) last_use[value] = i;
    for (const ValueId value : steps[i].writes) last_use[value] = i;
  }

  constexpr size_t kNone = SIZE_MAX;
  std::vector<Slot> slots;
  std::vector<size_t> slot_of(graph.buffers.size(), kNone);
  std::vector<size_t> scratch_slots(steps.size(), kNone);
  for (size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    for (const ValueId value : step.writes) {
      if (graph.kinds[value] != ValueKind::kTemporary || slot_of[value] != kNone) continue;
      const auto dying = std::ranges::find_if(step.overwritable, [&](ValueId input) {
        return slot_of[input] != kNone && last_use[input] == i;
      });
      if (dying == step.overwritable.end()) {
        slot_of[value] = slots.size();
        slots.push_back({Padded(graph.buffers[value].bytes), i, i});
      } else {
        slot_of[value] = slot_of[*dying];
      }
      slots[slot_of[value]].last = last_use[value];
    }
    const auto scratch_bytes = step.kernel->scratch_bytes;
    const uint64_t bytes = scratch_bytes ? scratch_bytes(step.command.get(), threads) : 0;
    if (bytes <= kStackScratchBytes) continue;
    scratch_slots[i] = slots.size();
    slots.push_back({Padded(bytes), i, i});
  }

  Layout layout;
  layout.bytes = Pack(slots);
  for (ValueId value = 0; value < slot_of.size(); ++value) {
    if (slot_of[value] != kNone) layout.places.push_back({value, slots[slot_of[value]].offset});
  }
  for (const size_t slot : scratch_slots) {
    layout.scratch.push_back(
        slot == kNone ? Layout::Scratch{} : Layout::Scratch{slots[slot].offset, slots[slot].bytes});
  }
  return layout;
}

}  // namespace lanefold::planner
