// Folds the several short rows of each output, such as a small window has, into one row, element by
// element. Neighbouring outputs have their rows end to end, so this takes whole vectors whatever
// the run.
#pragma once

#include <algorithm>
#include <array>

#include "src/kernels/reduce/loops/common.h"

namespace lanefold::reduce {

// Stacks `bytes` of each row, and calls put(offset, states) for each step. The last step overlaps
// the one before.
template <class F>
LANEFOLD_INLINE void StackStretch(const std::byte* from, std::span<const Row> rows, size_t bytes,
                                  const auto& put) {
  constexpr size_t kVectors = kStackStep / F::V::kLanes;
  constexpr ptrdiff_t kStep = kVectors * kVectorBytes<F>;
  const Row* end = rows.data() + rows.size();
  const ptrdiff_t last = static_cast<ptrdiff_t>(bytes) - kStep;
  const std::byte* first = from + rows[0].offset;
  const std::byte* second = from + rows[1].offset;
  const auto term = [](const std::byte* at, size_t i) LANEFOLD_INLINE_LAMBDA -> Term<F> {
    return {F::In::Read(at + i * kVectorBytes<F>), Site<typename F::V>{}};
  };
  LANEFOLD_NO_UNROLL
  for (ptrdiff_t at = 0;; at += kStep) {
    at = std::min(at, last);
    std::array<StateOf<F>, kVectors> states;
    for (size_t i = 0; i < kVectors; ++i) {
      const Term<F> terms[] = {term(first + at, i), term(second + at, i)};
      states[i] = Tree<F, 2>(terms);
    }
    const Row* row = rows.data() + 2;
    if (rows.size() % 2 != 0) {
      const std::byte* a = from + at + row++->offset;
      for (size_t i = 0; i < kVectors; ++i) states[i] = Take<F>(states[i], term(a, i));
    }
    LANEFOLD_NO_UNROLL
    for (; row != end; row += 2) {
      const std::byte* a = from + at + row[0].offset;
      const std::byte* b = from + at + row[1].offset;
      for (size_t i = 0; i < kVectors; ++i) states[i] = Take<F>(states[i], term(a, i), term(b, i));
    }
    put(at, states);
    if (at == last) return;
  }
}

// InnerLoops::stack_rows, for a fold that can take its own results as elements.
template <class F>
void StackRows(const Block& shared_block, size_t stretch, std::byte* to) {
  const Block block = shared_block;  // A copy, which the stores cannot alias.
  const size_t bytes = stretch * block.run * sizeof(typename F::In::Element);
  LANEFOLD_NO_UNROLL
  for (size_t first = 0; first < block.starts.size(); first += stretch, to += bytes) {
    const auto put = [&](ptrdiff_t offset, const auto& states) LANEFOLD_INLINE_LAMBDA {
      auto* stacked = reinterpret_cast<typename F::V::Lane*>(to + offset);
      for (size_t i = 0; i < states.size(); ++i) {
        if constexpr (F::kSelects) {
          Store(stacked + i * F::V::kLanes, F::Widen(states[i]));
        } else {
          Store(stacked + i * F::V::kLanes, states[i]);
        }
      }
    };
    StackStretch<F>(block.input + block.starts[first], block.rows, bytes, put);
  }
}

// The sink must be a writing one, since the outputs of a step need not be those of whole units.
template <class F, class Sink>
Doubts StackPairs(const Block& shared_block, size_t stretch) {
  constexpr size_t kPairBytes = 2 * sizeof(typename F::In::Element);
  const Block block = shared_block;
  Sink sink(block);
  LANEFOLD_NO_UNROLL
  for (size_t first = 0; first < block.starts.size(); first += stretch) {
    const auto put = [&](size_t offset, const auto& states) LANEFOLD_INLINE_LAMBDA {
      for (size_t i = 0; i < states.size(); i += 2) {
        const auto state =
            F::Combine(Evens(states[i], states[i + 1]), Odds(states[i], states[i + 1]));
        sink.Put(/*unit=*/0, first + offset / kPairBytes + 2 * i, FromIdentity<F>(state));
      }
    };
    StackStretch<F>(block.input + block.starts[first], block.rows, stretch * kPairBytes, put);
  }
  return sink.doubts();
}

}  // namespace lanefold::reduce
