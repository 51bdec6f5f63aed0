#include "src/kernels/matmul/sparse_rows.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "src/base/inner_loop.h"
#include "src/base/quad.h"

namespace lanefold::matmul {
namespace {

constexpr size_t kRowsPerSample = 16;
constexpr uint64_t kStepBytes = kPanelColumns * sizeof(float);
constexpr uint64_t kEachOffset = 0x0001'0001'0001'0001;

// How to move some of a vector's lanes to its front.
struct alignas(32) Gathering {
  uint8_t bytes[16];
  uint64_t offsets;  // Four of SparsePair's, as if the vector began its row.
  uint32_t count;
};

// The table is indexed by the bit mask of the lanes to keep.
constexpr auto kGatherings = [] {
  std::array<Gathering, 16> table = {};
  for (size_t mask = 0; mask < table.size(); ++mask) {
    auto& [bytes, offsets, count] = table[mask];
    for (size_t lane = 0; lane < 4; ++lane) {
      if ((mask >> lane & 1) == 0) continue;
      for (size_t i = 0; i < 4; ++i) bytes[4 * count + i] = static_cast<uint8_t>(4 * lane + i);
      offsets |= lane * kStepBytes << 16 * count++;
    }
  }
  return table;
}();

// Calls visit(vector, lanes) along a row. Lanes beyond a run's end are zeros.
template <class Visit>
LANEFOLD_INLINE void ForEachVector(const Rows& rows, size_t row, Visit visit) {
  LANEFOLD_NO_UNROLL
  for (size_t run = 0; run < rows.runs; ++run) {
    const float* from = rows.starts[run * kStripRows + row];
    size_t left = rows.lengths[run];
    LANEFOLD_NO_UNROLL
    for (; left >= 4; left -= 4, from += 4) visit(Load(from), 4);
    if (left > 0) visit(LoadUpTo(from, left), left);
  }
}

// Lists the elements of one row that are not zero, and returns their number.
size_t ListRow(const Rows& rows, size_t row, float* values, uint16_t* offsets) {
  const F32x4 zero = Pinned(0.0f);
  size_t count = 0;
  uint64_t base = 0;
  ForEachVector(rows, row, [&](F32x4 x, size_t lanes) LANEFOLD_INLINE_LAMBDA {
    const Gathering& gathering = kGatherings[wasm_i32x4_bitmask((x != zero).raw)];
    Store(values + count, F32x4{wasm_i8x16_swizzle(x.raw, wasm_v128_load(gathering.bytes))});
    const uint64_t four = base + gathering.offsets;
    std::memcpy(offsets + count, &four, sizeof four);
    count += gathering.count;
    base += lanes * kStepBytes * kEachOffset;
  });
  return count;
}

}  // namespace

bool SuitsSkipping(const Loops& loops, const Rows& rows, size_t count, size_t depth,
                   size_t columns) {
  const size_t panels = columns / kPanelColumns;
  if (panels == 0 || count < 4 || depth < 16) return false;
  // This is the extra cost for each element of the rows, in units of one sparse product. Its terms
  // are for listing the element, for checking the weights, and for the mispredicted branch that
  // ends each list.
  const float overhead = 0.5f / static_cast<float>(panels) + 1.2f / static_cast<float>(count) +
                         5.0f / static_cast<float>(depth);
  const float most_nonzeros = 1 / loops.sparse_cost() - overhead;
  if (most_nonzeros <= 0) return false;

  I32x4 nonzeros = Splat(0);
  size_t sampled = 0;
  for (size_t row = std::min(count, kRowsPerSample) / 2; row < count; row += kRowsPerSample) {
    ForEachVector(rows, row, [&](F32x4 x, size_t) LANEFOLD_INLINE_LAMBDA {
      nonzeros = nonzeros - BitCast<I32x4>(x != Splat(0.0f));
    });
    sampled += depth;
  }
  const int32_t total = FoldQuad<int32_t>([](I32x4 a, I32x4 b) { return a + b; }, nonzeros);
  return static_cast<float>(total) < most_nonzeros * static_cast<float>(sampled);
}

void ListNonzeros(const Rows& rows, size_t count, SparsePair* pairs) {
  for (size_t row = 0; row < count; row += 2, ++pairs) {
    size_t lengths[2];
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < 2; ++i)
      lengths[i] = ListRow(rows, row + i, pairs->values[i], pairs->offsets[i]);
    const size_t shorter = lengths[1] < lengths[0] ? 1 : 0;
    pairs->length = lengths[1 - shorter];
    LANEFOLD_NO_UNROLL
    for (size_t k = lengths[shorter]; k < pairs->length; k += 4) {
      Store(pairs->values[shorter] + k, Splat(0.0f));
      std::memset(pairs->offsets[shorter] + k, 0, sizeof(uint64_t));
    }
  }
}

}  // namespace lanefold::matmul
