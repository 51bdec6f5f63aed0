// The loop of argmin and argmax along four rows side by side. It first finds the *span* that holds
// each row's best number, which takes one instruction a vector, and then searches that span alone.
#pragma once

#include <algorithm>
#include <bit>

#include "src/base/inner_loop.h"
#include "src/kernels/reduce/loops/common.h"

namespace lanefold::reduce {

// Some rows' best numbers, and positions in those rows. Each step is done for all the rows before
// the next, since the steps of one row can only wait for one another.
template <class Lane>
struct Bests {
  static constexpr size_t kRows = 64;
  static constexpr int32_t kSpan = 16;
  Lane values[kRows];
  int32_t positions[kRows];
};

// Sets each position to the start of the first span with the row's best number. The last span of a
// row overlaps the one before.
template <class F, class Lane>
[[gnu::noinline]] void FindSpans(const std::byte* input, std::span<const size_t> starts, size_t run,
                                 Bests<Lane>& bests) {
  using Values = typename F::WithoutPositions;
  const int32_t last = static_cast<int32_t>(run) - bests.kSpan;
  LANEFOLD_NO_UNROLL
  for (size_t row = 0; row != starts.size(); row += 4) {
    const auto best_of_spans = [&](int32_t first) LANEFOLD_INLINE_LAMBDA {
      Vec<Lane> lanes[4];
      LANEFOLD_UNROLL
      for (size_t i = 0; i < 4; ++i) {
        const Lane* at = Opaque(reinterpret_cast<const Lane*>(input + starts[row + i]) + first);
        lanes[i] = F::Worst();
        for (int32_t j = 0; j < bests.kSpan; j += 4)
          lanes[i] = Values::Combine(lanes[i], Load(at + j));
      }
      return JoinLanes<Join<Values>>(lanes);
    };
    StateOf<F> best = {best_of_spans(0), Splat(0)};
    LANEFOLD_NO_UNROLL
    for (int32_t first = 0; first != last;) {
      first = std::min(first + bests.kSpan, last);
      best = F::Take(best, best_of_spans(first), Site<Vec<Lane>>{{}, Splat(first), 0});
    }
    Store(bests.values + row, best.first);
    Store(bests.positions + row, best.second);
  }
}

// Moves each position on to the first element of its span that equals the best, if there is one.
template <class Lane>
[[gnu::noinline]] void SearchSpans(const std::byte* input, std::span<const size_t> starts,
                                   Bests<Lane>& bests) {
  LANEFOLD_NO_UNROLL
  for (size_t row = 0; row != starts.size(); ++row) {
    const Lane* at =
        Opaque(reinterpret_cast<const Lane*>(input + starts[row]) + bests.positions[row]);
    const Vec<Lane> best = Splat(bests.values[row]);
    const auto is_best = [&](size_t i) LANEFOLD_INLINE_LAMBDA { return Load(at + i) == best; };
    const uint32_t hits =
        wasm_i8x16_bitmask(NarrowMasks(is_best(0), is_best(4), is_best(8), is_best(12)).raw);
    bests.positions[row] += std::countr_zero(hits) & (bests.kSpan - 1);
  }
}

// The block must have one row, of at least a span.
template <class F, class Sink>
Doubts LocateAlongRows(const Block& shared_block) {
  const Block block = shared_block;  // A copy, which the sink's stores cannot alias.
  const Row row = block.rows[0];
  Sink sink(block);
  Bests<typename F::V::Lane> bests;
  static_assert(F::kMaxRunByLane + 1 >= decltype(bests)::kSpan);
  for (size_t first = 0; first < block.starts.size(); first += bests.kRows) {
    const auto starts =
        block.starts.subspan(first, std::min(bests.kRows, block.starts.size() - first));
    FindSpans<F>(block.input + row.offset, starts, block.run, bests);
    SearchSpans(block.input + row.offset, starts, bests);
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i != starts.size(); i += 4) {
      sink.Put((first + i) / 4, first + i,
               {Load(bests.values + i), Load(bests.positions + i) + Splat(row.position)});
    }
  }
  return sink.doubts();
}

}  // namespace lanefold::reduce
