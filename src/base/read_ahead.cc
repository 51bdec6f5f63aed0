#include "src/base/read_ahead.h"

namespace lanefold {

void ReadAhead(const void* from, size_t count) {
  constexpr size_t kLineBytes = 64;
  constexpr size_t kStreams = 4;
  const auto* const at = static_cast<const std::byte*>(from);
  const size_t part = count / kStreams / kLineBytes * kLineBytes;
  for (size_t i = 0; i < part; i += kLineBytes) {
    for (size_t stream = 0; stream < kStreams; ++stream) Touch(at + stream * part + i);
  }
}

}  // namespace lanefold
