#pragma once

#include <cstddef>

#include "src/base/simd.h"

namespace lanefold {

// An input this large does not stay in the second-level cache.
inline constexpr size_t kBytesBeyondSecondCache = size_t{2} << 20;
// An input this large is more than most cores get of the last cache.
inline constexpr size_t kBytesBeyondCaches = size_t{12} << 20;
// More would leave the cache again between being read ahead and being used.
inline constexpr size_t kMaxBytesAhead = size_t{1} << 20;

// Brings a cache line in by reading from it, since WebAssembly has no prefetch instruction.
template <class T>
LANEFOLD_INLINE void Touch(const T* at) {
  [[maybe_unused]] const T touched = *static_cast<const volatile T*>(at);
}

// Brings `count` bytes into cache, for loops whose hops would defeat the prefetcher.
void ReadAhead(const void* from, size_t count);

}  // namespace lanefold
