// all and any along short rows of bytes. One test of a vector settles up to sixteen of them, so
// there are no lanes to join, and outputs are best taken one by one.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "src/kernels/reduce/kernel.h"
#include "src/kernels/reduce/lanes.h"

namespace lanefold::reduce {

// A writing loop. For `all` it seeks a byte that is zero, and for `any` one that is not.
template <bool kAll>
Doubts TruthsOfRows(const Block& shared_block) {
  const Block block = shared_block;  // A copy, which stores to the outputs cannot alias.
  const size_t run = block.run;
  const auto* input = reinterpret_cast<const uint8_t*>(block.input);
  const auto sought = [](U8x16 bytes) { return kAll ? bytes == Splat(uint8_t{0}) : bytes; };
  const auto pick = [](U8x16 a, U8x16 b) { return kAll ? Min(a, b) : a | b; };
  const auto write_each = [&](size_t first, size_t end, const auto& search) LANEFOLD_INLINE_LAMBDA {
    auto* outputs = static_cast<uint8_t*>(block.destination.outputs);
    for (const Row& row : block.rows) {
      const bool is_first = &row == block.rows.data();
      const uint8_t* rows = input + row.offset;
      LANEFOLD_NO_UNROLL
      for (size_t i = first; i != end; ++i) {
        const bool is_found = search(rows + block.starts[i]);
        const bool is_settled = !is_first && outputs[i] != kAll;
        outputs[i] = (is_found || is_settled) != kAll;
      }
    }
  };

  const size_t count = block.starts.size();
  if (run >= 16) {
    write_each(0, count, [&](const uint8_t* at) LANEFOLD_INLINE_LAMBDA {
      const uint8_t* last = at + run - 16;
      U8x16 best = pick(Load(at), Load(last));
      LANEFOLD_NO_UNROLL
      for (; at + 16 < last; at += 32)
        best = pick(best, pick(Load(at + 16), Load(std::min(at + 32, last))));
      return AnyBitSet(sought(best));
    });
    return 0;
  }

  // A short row is loaded as the end of a vector, whose other bytes are masked off. Rows too near
  // the start of the block for that go byte by byte.
  size_t near = 0;
  while (near < count && block.starts[near] + run < 16) ++near;
  write_each(0, near, [&](const uint8_t* at) LANEFOLD_INLINE_LAMBDA {
    bool is_found = false;
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < run; ++i) is_found |= (at[i] == 0) == kAll;
    return is_found;
  });
  const auto in_row = TailMask<U8x16>(run);
  write_each(near, count, [&](const uint8_t* at) LANEFOLD_INLINE_LAMBDA {
    return AnyBitSet(sought(Load(at + run - 16)) & in_row);
  });
  return 0;
}

// Searches sixteen rows that lie end to end. Each is first spread to `kSlot` bytes. Repeated
// narrowing then leaves one byte for each row. Since narrowing saturates, that byte is zero only if
// the row has no sought byte.
template <bool kAll, size_t kSlot, size_t kVectors = kSlot>
LANEFOLD_INLINE U8x16 SeekInRows(const uint8_t* at, size_t run, U8x16 spread) {
  if constexpr (kVectors == 1) {
    const U8x16 sought = kAll ? Load(at) == Splat(uint8_t{0}) : Load(at);
    return {wasm_i8x16_swizzle(sought.raw, spread.raw)};
  } else {
    const size_t half = kVectors / 2 * (16 / kSlot) * run;
    const U8x16 first = SeekInRows<kAll, kSlot, kVectors / 2>(at, run, spread);
    if constexpr (kVectors > 8) Settle(first);
    const U8x16 second = SeekInRows<kAll, kSlot, kVectors / 2>(at + half, run, spread);
    return {wasm_i8x16_narrow_i16x8(first.raw, second.raw)};
  }
}

// With this many rows, the first step may read past its rows and the later ones before theirs,
// without leaving the block.
inline constexpr size_t kMinRowsInSlots = 24;

template <bool kAll, size_t kSlot>
void TruthsInSlots(const uint8_t* input, size_t run, size_t count, uint8_t* outputs) {
  uint8_t sources[16];
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < 16; ++i)
    sources[i] = static_cast<uint8_t>(i % kSlot < run ? i / kSlot * run + i % kSlot : 128);
  const size_t spare = 16 - 16 / kSlot * run;
  const U8x16 from_start = Load(sources);
  const U8x16 from_end = {wasm_i8x16_add(from_start.raw, Splat(static_cast<uint8_t>(spare)).raw)};
  const U8x16 one = Splat(uint8_t{1});
  U8x16 spread = from_start;
  LANEFOLD_NO_UNROLL
  for (size_t first = 0, back = 0;; first = std::min(first + 16, count - 16)) {
    const U8x16 found = Min(SeekInRows<kAll, kSlot>(input + first * run - back, run, spread), one);
    Store(outputs + first, kAll ? found ^ one : found);
    if (first == count - 16) return;
    back = spare;
    spread = from_end;
  }
}

// The writing loop for rows that lie end to end.
template <bool kAll>
Doubts TruthsOfDenseRows(const Block& block) {
  const size_t count = block.starts.size();
  if (block.run > 16 || count < kMinRowsInSlots) {
    size_t starts[kMaxTileUnits * kStartsPerGroup];
    for (size_t i = 0; i < count; ++i) starts[i] = i * block.run;
    Block listed = block;
    listed.starts = {starts, count};
    return TruthsOfRows<kAll>(listed);
  }
  static constexpr std::array kBySlot = {TruthsInSlots<kAll, 2>, TruthsInSlots<kAll, 4>,
                                         TruthsInSlots<kAll, 8>, TruthsInSlots<kAll, 16>};
  kBySlot[std::bit_width(block.run - 1) - 1](reinterpret_cast<const uint8_t*>(block.input),
                                             block.run, count,
                                             static_cast<uint8_t*>(block.destination.outputs));
  return 0;
}

}  // namespace lanefold::reduce
