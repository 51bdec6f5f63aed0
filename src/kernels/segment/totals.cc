#include "src/kernels/segment/totals.h"

#include <bit>

namespace lanefold {

void RoundTotals(const double* totals, size_t count, float* rounded) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    Store(rounded + i, ToFloat(F64x4{Load(totals + i), Load(totals + i + 2)}));
  }
  for (; i < count; ++i) rounded[i] = static_cast<float>(totals[i]);
}

// The last term of each place keeps the total, and until its turn the place holds its number.
void SparseTotals::AddWaiting(Waiting* list, size_t count, float* output) {
  for (uint32_t i = 0; i < count; ++i) output[list[i].place] = std::bit_cast<float>(i);
  for (uint32_t i = 0; i < count; ++i) {
    float& place = output[list[i].place];
    const auto last = std::bit_cast<uint32_t>(place);
    const auto total = static_cast<float>(list[last].total += list[i].term);
    place = std::bit_cast<float>(last == i ? std::bit_cast<uint32_t>(total) : last);
  }
}

}  // namespace lanefold
