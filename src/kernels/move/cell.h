// A cell is a run of bytes that moves as a whole: one element, a pixel, a row. Loops over cells are
// written once, and instantiated for each class of cell size. `kUnroll` is how many of its copies
// outweigh the cost of a turn of the loop.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "src/base/simd.h"

namespace lanefold::move {

// `offset` may be a negative number that has wrapped.
template <class Byte>
LANEFOLD_INLINE Byte* Displace(Byte* address, size_t offset) {
  return address + static_cast<ptrdiff_t>(offset);
}

// A cell of exactly `kBytes`, which is a power of two up to 16.
template <size_t kBytes>
struct ExactCell {
  static constexpr size_t kUnroll = 4;
  LANEFOLD_INLINE static void Copy(const uint8_t* from, uint8_t* to, size_t /*bytes*/ = kBytes) {
    if constexpr (kBytes == 16) {
      Store(to, Load(from));
    } else {
      std::memcpy(to, from, kBytes);
    }
  }
};

// A cell of between `kBytes` and twice that, copied as two pieces that may overlap.
template <size_t kBytes>
struct ShortCell {
  static constexpr size_t kUnroll = 1;
  LANEFOLD_INLINE static void Copy(const uint8_t* from, uint8_t* to, size_t bytes) {
    ExactCell<kBytes>::Copy(from, to);
    ExactCell<kBytes>::Copy(from + (bytes - kBytes), to + (bytes - kBytes));
  }
};

// A cell of at least 32 bytes.
struct LongCell {
  static constexpr size_t kUnroll = 1;
  LANEFOLD_INLINE static void Copy(const uint8_t* from, uint8_t* to, size_t bytes) {
    const size_t last = bytes - 32;
#pragma GCC unroll 1
    for (size_t i = 0; i < last; i += 32) ShortCell<16>::Copy(from + i, to + i, 32);
    ShortCell<16>::Copy(from + last, to + last, 32);
  }
};

// A cell that is long enough to repay a call out of wasm, to a memcpy that has the processor's
// widest vectors. That reads a cell's end first, which for shorter ones leads prefetchers astray.
struct HugeCell {
  static constexpr size_t kUnroll = 1;
  static constexpr size_t kMinBytes = 2048;
  LANEFOLD_INLINE static void Copy(const uint8_t* from, uint8_t* to, size_t bytes) {
    // On AMD processors memcpy is several times slower if `to` is just past `from` in its page,
    // which is where an allocator puts the next tensor after one of a round size.
    const size_t lead =
        (reinterpret_cast<uintptr_t>(to) - reinterpret_cast<uintptr_t>(from)) % 4096;
    if (lead > 0 && lead < 32) return LongCell::Copy(from, to, bytes);
    std::memcpy(to, from, bytes);
  }
};

// Returns `pick(Cell{})` for the class of cells of `bytes`, which is not zero.
template <class Pick>
auto ForCellSize(size_t bytes, Pick pick) {
  if (bytes >= HugeCell::kMinBytes) return pick(HugeCell{});
  if (bytes > 32) return pick(LongCell{});
  if (bytes > 16) return pick(ShortCell<16>{});
  if (bytes == 16) return pick(ExactCell<16>{});
  if (bytes > 8) return pick(ShortCell<8>{});
  if (bytes == 8) return pick(ExactCell<8>{});
  if (bytes > 4) return pick(ShortCell<4>{});
  if (bytes == 4) return pick(ExactCell<4>{});
  if (bytes > 1) return pick(ShortCell<2>{});
  return pick(ExactCell<1>{});
}

}  // namespace lanefold::move
