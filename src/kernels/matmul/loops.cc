#include "src/kernels/matmul/loops.h"

#include <algorithm>
#include <utility>

#include "src/base/inner_loop.h"
#include "src/kernels/matmul/run.h"
#include "src/kernels/matmul/thin.h"

namespace lanefold::matmul {
namespace {

// The sums of `kRows` rows by `kVectors` vectors. V8 loads all of a step's operands before it uses
// the first, so its 15 registers hold eight sums and no more.
template <size_t kRows, size_t kVectors>
struct Block {
  F32x4 sums[kRows][kVectors] = {};

  template <class F>
  LANEFOLD_INLINE void Update(F f) {
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kRows; ++i) {
      LANEFOLD_UNROLL
      for (size_t j = 0; j < kVectors; ++j) sums[i][j] = f(sums[i][j], i, j);
    }
  }

  // Applies the panel's finishing steps to the sums, and stores them in the rows from `row` on. The
  // last vector has `lanes` columns.
  LANEFOLD_INLINE void Finish(const Panel& panel, size_t row, size_t lanes) {
    size_t offsets[kRows];
    for (size_t i = 0; i < kRows; ++i) offsets[i] = panel.offsets[row + i];
    const auto add = [&](const float* tensor) LANEFOLD_INLINE_LAMBDA {
      Update([&](F32x4 x, size_t i, size_t j) LANEFOLD_INLINE_LAMBDA {
        return x + LoadUpTo(tensor + offsets[i] + 4 * j, j + 1 < kVectors ? 4 : lanes);
      });
    };
    float* const output = panel.output;
    const uint32_t steps = panel.steps;
    // Neither an earlier sum nor a bias is ever -0, so adding either drops the sign of a zero too.
    if (kHasFma && !(steps & (kAccumulate | kAddBias)))
      Update([](F32x4 x, size_t, size_t) { return DropSignOfZero(x); });
    if (steps & kAccumulate) add(output);
    if (steps & kAddBias) Update([&](F32x4 x, size_t, size_t j) { return x + panel.bias[j]; });
    if (steps & (kNormalize | kAddResidual | kSlope)) {
      if (steps & kSubtractMean)
        Update([&](F32x4 x, size_t, size_t j) { return x - panel.mean[j]; });
      if (steps & kScale) Update([&](F32x4 x, size_t, size_t j) { return x * panel.factor[j]; });
      if (steps & kAddOffset)
        Update([&](F32x4 x, size_t, size_t j) { return x + panel.offset[j]; });
      if (steps & kAddResidual) add(panel.residual);
      if (steps & kSlope) {
        Update([&](F32x4 x, size_t, size_t j) {
          return Select(x < Splat(0.0f), x * panel.slopes[j], x);
        });
      }
    }
    if (steps & kFloor) {
      Update([](F32x4 x, size_t, size_t) { return Max(x, Splat(0.0f)); });
      if (steps & kCeiling) Update([&](F32x4 x, size_t, size_t) { return Min(x, panel.ceiling); });
    }
    const auto store = [&](size_t count) LANEFOLD_INLINE_LAMBDA {
      Update([&](F32x4 x, size_t i, size_t j) LANEFOLD_INLINE_LAMBDA {
        StoreUpTo(output + offsets[i] + 4 * j, x, j + 1 < kVectors ? 4 : count);
        return x;
      });
    };
    if (lanes >= 4) [[likely]]
      return store(4);
    store(lanes);
  }
};

template <size_t kRows, size_t kVectors, size_t kSteps, bool kFetches = false>
[[gnu::noinline]] void MultiplyBlocks(const Panel& panel, size_t row, size_t end) {
  Ahead ahead = panel.ahead;
  LANEFOLD_NO_UNROLL
  for (; row < end; row += kRows) {
    Block<kRows, kVectors> block;
    const float* weights = panel.weights;
    const float* const* starts = panel.rows.starts + row;
    const size_t* length = panel.rows.lengths;
    LANEFOLD_NO_UNROLL
    do {
      AddRun<kSteps, kFetches>(block.sums, starts, weights, *length, ahead);
      weights += *length * 4 * kVectors;
      starts += kStripRows;
    } while (++length != panel.rows.lengths + panel.rows.runs);
    block.Finish(panel, row, panel.columns - 4 * (kVectors - 1));
  }
}

// Two rows by four vectors is faster than four by two, as it has fewer addresses to step.
void Multiply(const Panel& panel) {
  const size_t rows = panel.row_count;
  if (panel.columns <= 4) return MultiplyBlocks<4, 1, 2>(panel, 0, rows);
  if (panel.columns <= 8) return MultiplyBlocks<4, 2, 4>(panel, 0, rows);
  if (panel.columns <= 12) return MultiplyBlocks<2, 3, 4>(panel, 0, rows);
  panel.ahead.step == 0 ? MultiplyBlocks<2, 4, kRoundSteps>(panel, 0, rows / 2 * 2)
                        : MultiplyBlocks<2, 4, kRoundSteps, true>(panel, 0, rows / 2 * 2);
  if (rows % 2 != 0) MultiplyBlocks<1, 4, 2>(panel, rows - 1, rows);
}

template <size_t kVectors>
[[gnu::noinline]] void MultiplyRowBy(const Panel& panel) {
  Block<1, kVectors> block;
  const size_t step = panel.weight_step;
  const float* weights = panel.weights;
  LANEFOLD_NO_UNROLL
  for (size_t run = 0; run < panel.rows.runs; ++run) {
    const float* from = panel.rows.starts[run * kStripRows];
    LANEFOLD_NO_UNROLL
    for (const float* const end = from + panel.rows.lengths[run]; from != end; ++from) {
      const float* const across = Opaque(weights);
      block.Update([&](F32x4 sum, size_t, size_t j) LANEFOLD_INLINE_LAMBDA {
        return MultiplyAdd(LoadSplat(from), Load(across + 4 * j), sum);
      });
      weights += step;
    }
  }
  block.Finish(panel, 0, panel.columns - 4 * (kVectors - 1));
}

void MultiplyRow(const Panel& panel) {
  if (panel.columns <= 8) return MultiplyRowBy<2>(panel);
  panel.columns <= 12 ? MultiplyRowBy<3>(panel) : MultiplyRowBy<4>(panel);
}

// Each row has weights of its own, so the exits that keep V8 from spilling come after every row.
template <size_t kRows>
[[gnu::noinline]] void MultiplyPairs(const Panel& panel, const SparsePair* pairs, size_t row,
                                     size_t end) {
  constexpr size_t kSteps = 4;
  const auto* const weights = reinterpret_cast<const std::byte*>(panel.weights);
  LANEFOLD_NO_UNROLL
  for (; row < end; row += kRows) {
    Block<kRows, 4> block;
    const SparsePair& pair = pairs[row / 2];
    const float* values = pair.values[0];
    const uint16_t* offsets = pair.offsets[0];
    size_t left = pair.length;
    const auto add = [&]<size_t kIndex>() LANEFOLD_INLINE_LAMBDA {
      constexpr size_t kStep = kIndex / kRows;
      constexpr size_t kRow = kIndex % kRows;
      constexpr size_t kPlace = kRow * SparsePair::kCapacity + kStep;
      const F32x4 value = LoadSplat(values + kPlace);
      const auto* across = reinterpret_cast<const float*>(Opaque(weights + offsets[kPlace]));
      LANEFOLD_UNROLL
      for (size_t j = 0; j < 4; ++j)
        block.sums[kRow][j] = MultiplyAdd(value, Load(across + 4 * j), block.sums[kRow][j]);
      return left != (kRow + 1 < kRows ? SIZE_MAX - kStep : kStep + 1);
    };
    const auto round =
        [&]<size_t... kIndex>(std::index_sequence<kIndex...>)
            LANEFOLD_INLINE_LAMBDA { return (add.template operator()<kIndex>() && ...); };
    if (left > 0) {
      LANEFOLD_NO_UNROLL
      while (round(std::make_index_sequence<kSteps * kRows>())) {
        left -= kSteps;
        values = Opaque(values + kSteps);
        offsets = Opaque(offsets + kSteps);
      }
    }
    block.Finish(panel, row, 4);
  }
}

void MultiplySparse(const Panel& panel, const SparsePair* pairs) {
  const size_t rows = panel.row_count;
  MultiplyPairs<2>(panel, pairs, 0, rows / 2 * 2);
  if (rows % 2 != 0) MultiplyPairs<1>(panel, pairs, rows - 1, rows);
}

// The sparse loop is bound by its loads, so it gains less from fma than the dense loops do.
float SparseCost() { return kHasFma ? 1.55f : 1.2f; }

template <size_t kVectors>
[[gnu::noinline]] void MultiplyTermsBy(const Panel& panel, const Terms& terms) {
  LANEFOLD_NO_UNROLL
  for (size_t row = 0; row < panel.row_count; row += 4) {
    Block<4, kVectors> block;
    const float* rows[4];
    for (size_t i = 0; i < 4; ++i) rows[i] = Opaque(terms.rows[row + i]);
    const float* weights = panel.weights;
    const size_t* const end = terms.offsets + terms.count;
    LANEFOLD_NO_UNROLL
    for (const size_t* offset = terms.offsets; offset != end; ++offset) {
      const size_t at = *offset;
      F32x4 across[kVectors];
      for (size_t j = 0; j < kVectors; ++j) across[j] = Load(weights + 4 * j);
      for (size_t i = 0; i < 4; ++i) {
        const F32x4 element = LoadSplat(Opaque(rows[i] + at));
        for (size_t j = 0; j < kVectors; ++j)
          block.sums[i][j] = MultiplyAdd(element, across[j], block.sums[i][j]);
      }
      weights = Opaque(weights + 4 * kVectors);
    }
    block.Finish(*Opaque(&panel), row, panel.columns - 4 * (kVectors - 1));
  }
}

void MultiplyTerms(const Panel& panel, const Terms& terms) {
  panel.columns > 4 ? MultiplyTermsBy<2>(panel, terms) : MultiplyTermsBy<1>(panel, terms);
}

template <size_t kColumns>
[[gnu::noinline]] void MultiplyDots(const Panel& panel) {
  LANEFOLD_NO_UNROLL
  for (size_t row = 0; row < panel.row_count; row += 4) {
    Block<4, kColumns> dots;
    const float* weights = panel.weights;
    LANEFOLD_NO_UNROLL
    for (size_t run = 0; run < panel.rows.runs; ++run) {
      const float* from[4];
      for (size_t i = 0; i < 4; ++i) from[i] = panel.rows.starts[run * kStripRows + row + i];
      const auto step = [&](size_t lanes) LANEFOLD_INLINE_LAMBDA {
        dots.Update([&](F32x4 sum, size_t i, size_t j) LANEFOLD_INLINE_LAMBDA {
          return MultiplyAdd(LoadUpTo(from[i], lanes), LoadUpTo(weights + j * kChain, lanes), sum);
        });
        for (size_t i = 0; i < 4; ++i) from[i] += lanes;
        weights += lanes;
      };
      size_t left = panel.rows.lengths[run];
      LANEFOLD_NO_UNROLL
      for (; left >= 4; left -= 4) step(4);
      if (left > 0) step(left);
    }
    Block<4, 1> block;
    block.Update([&](F32x4, size_t i, size_t) LANEFOLD_INLINE_LAMBDA {
      const v128_t a = dots.sums[i][0].raw;
      const v128_t b = dots.sums[i][kColumns - 1].raw;
      const F32x4 pairs =
          F32x4{wasm_i32x4_shuffle(a, b, 0, 4, 1, 5)} + F32x4{wasm_i32x4_shuffle(a, b, 2, 6, 3, 7)};
      return pairs + F32x4{wasm_i32x4_shuffle(pairs.raw, pairs.raw, 2, 3, 0, 1)};
    });
    block.Finish(panel, row, kColumns);
  }
}

void MultiplyNarrow(const Panel& panel) {
  panel.columns == 1 ? MultiplyDots<1>(panel) : MultiplyDots<2>(panel);
}

}  // namespace

Loops GetLoops() {
  return {Multiply,         MultiplyNarrow,       MultiplyRow,
          MultiplySparse,   MultiplyTerms,        SparseCost,
          MultiplyByDots,   MultiplyByScaledSums, MultiplyInterleaved,
          MultiplyDirectly, MultiplyByHalfDots,   MultiplyStreams};
}

}  // namespace lanefold::matmul
