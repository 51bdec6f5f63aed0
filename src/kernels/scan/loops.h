// The inner loops of a scan, written once for each way of keeping totals in totals.h.
//
// Each loop copies its block: the copy cannot alias the output, so it stays in registers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "src/base/inner_loop.h"
#include "src/base/quad.h"
#include "src/kernels/scan/driver.h"

namespace lanefold::scans {

template <class Totals>
class Loops {
 public:
  static constexpr Kernel MakeKernel(const Kernel* fallback) {
    return {
        .element_size = sizeof(T),
        .loops = {FourRows<false>, FourRows<true>, Narrow<1, false>, Narrow<1, true>,
                  Narrow<2, false>, Narrow<2, true>, ThreeColumns,
                  Columns<Totals, kStepsPerSegment>, Columns<WideColumnTotals, kStepsPerSegment>,
                  Columns<WideColumnTotals, kStepsPerSegment / 2>},
        .store_identity = StoreIdentity,
        .fallback = fallback};
  }

 private:
  using Op = typename Totals::Op;
  using T = typename Totals::Element;
  using Total = typename Totals::Total;
  using WideColumnTotals = typename Totals::ForWideColumns;
  using Term = typename Totals::Term;
  static constexpr auto kStart = static_cast<Total>(Op::kStart);

  static bool IsSafe(F32x4 growth) { return !AnyBitSet(~(growth < Splat(kMaxGrowth))); }

  static const T* InputOf(const ScanBlock& block, size_t slab) {
    return static_cast<const T*>(block.input) + slab * block.slab_size;
  }
  static T* OutputOf(const ScanBlock& block, size_t slab) {
    return static_cast<T*>(block.output) + slab * block.slab_size;
  }

  template <bool kReverse, bool kEndsSegment = false>
  LANEFOLD_INLINE static void StepSquare(Totals& totals, const T* input, T* output, size_t stride) {
    constexpr ptrdiff_t kLowest = kReverse ? -3 : 0;
    auto square = QuadColumns<T>::LoadRows(input + kLowest, stride);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      Quad<T>& column = square.columns[kReverse ? 3 - i : i];
      const Term term = Totals::ToTerm(column);
      if constexpr (kEndsSegment) {
        if (i == 3) totals.EndSegmentAhead(term);
      }
      column = totals.Next(term);
    }
    square.StoreRows(output + kLowest, stride);
  }

  // One row a lane: 4×4 squares are transposed in registers, on the way in and on the way out.
  template <bool kReverse>
  static bool FourRows(const ScanBlock& shared) {
    const ScanBlock block = shared;
    constexpr ptrdiff_t kStep = kReverse ? -1 : 1;
    constexpr bool kEndsAhead =
        requires(Totals totals, Term term) { totals.EndSegmentAhead(term); };
    const size_t stride = block.slab_size;
    F32x4 growth = Splat(0.0f);
    for (size_t slab = 0; slab < block.slabs; slab += 4) {
      const T* input = InputOf(block, slab);
      T* output = OutputOf(block, slab);
      Totals totals;
      ptrdiff_t at = 0;
      for (size_t left = block.steps / 8; left > 0; --left, at += 8 * kStep) {
        StepSquare<kReverse>(totals, input + at, output + at, stride);
        StepSquare<kReverse, kEndsAhead>(totals, input + at + 4 * kStep, output + at + 4 * kStep,
                                         stride);
        growth = growth + totals.Growth();
        if constexpr (!kEndsAhead) totals.EndSegment();
      }
      if (block.steps % 8 >= 4) {
        StepSquare<kReverse>(totals, input + at, output + at, stride);
        at += 4 * kStep;
      }
      for (size_t left = block.steps % 4; left > 0; --left, at += kStep) {
        ScatterQuad(output + at, stride,
                    totals.Next(Totals::ToTerm(GatherQuad(input + at, stride))));
      }
      growth = growth + totals.Growth();
    }
    return IsSafe(growth);
  }

  // ShuffleQuads, with the lanes of each vector numbered in the order of the scan.
  template <bool kReverse, int k0, int k1, int k2, int k3>
  LANEFOLD_INLINE static Term Shuffled(Term a, Term b) {
    if constexpr (kReverse) return ShuffleQuads<k3 ^ 3, k2 ^ 3, k1 ^ 3, k0 ^ 3>(a, b);
    return ShuffleQuads<k0, k1, k2, k3>(a, b);
  }

  // Turns the lanes a b c d, in the order of the scan, into `none` a `none` c.
  template <bool kReverse>
  LANEFOLD_INLINE static Term ShiftInPairs(Term x, Term none) {
    if constexpr (sizeof(Term) > sizeof(v128_t)) {
      return Shuffled<kReverse, 4, 0, 6, 2>(x, none);
    } else if constexpr (kReverse) {  // As a shuffle, this would take three instructions on x86.
      return Term{wasm_u64x2_shr(x.raw, 32)} | Term{wasm_i64x2_shl(none.raw, 32)};
    } else {
      return Term{wasm_i64x2_shl(x.raw, 32)} | Term{wasm_u64x2_shr(none.raw, 32)};
    }
  }

  // Scans whole segments of one or two interleaved lines, as flat vectors. Each vector is scanned
  // within itself, and added to the totals of the last lanes before it.
  template <size_t kWidth, bool kReverse>
  LANEFOLD_INLINE static F32x4 ScanVectors(const T* input, T* output, size_t vectors,
                                           Total (&line_totals)[kWidth]) {
    Total lanes[4];
    for (size_t i = 0; i < 4; ++i) lanes[i] = line_totals[i % kWidth];
    Totals totals(LoadQuad(lanes));
    const Term none = Filled<Term>(static_cast<typename Term::Lane>(Op::kStart));
    constexpr int kFirstLine = kReverse ? 0 : 4 - kWidth;
    constexpr int kLastLine = kFirstLine + kWidth - 1;
    F32x4 growth = Splat(0.0f);
    constexpr ptrdiff_t kSegment = 4 * kStepsPerSegment;
    ptrdiff_t lowest = kReverse ? static_cast<ptrdiff_t>(kWidth) - kSegment : 0;
    for (; vectors > 0; vectors -= kStepsPerSegment, lowest += kReverse ? -kSegment : kSegment) {
      const T* from = input + lowest;
      T* to = output + lowest;
#pragma GCC unroll kStepsPerSegment
      for (size_t i = 0; i < kStepsPerSegment; ++i) {
        // Offsets count up from the segment's lowest address, because wasm folds only offsets that
        // are not negative into a load.
        const size_t at = 4 * (kReverse ? kStepsPerSegment - 1 - i : i);
        Term x = Totals::ToTerm(LoadQuad(from + at));
        if constexpr (kWidth == 1) x = Op::Combine(ShiftInPairs<kReverse>(x, none), x);
        x = Op::Combine(Shuffled<kReverse, 4, 5, 2 - kWidth, 1>(x, none), x);
        StoreQuad(to + at, totals.Next(x));
        totals.template Shuffle<kFirstLine, kLastLine, kFirstLine, kLastLine>();
      }
      growth = growth + totals.Growth();
      totals.EndSegment();
    }
    StoreQuad(lanes, totals.totals());
    for (size_t i = 0; i < kWidth; ++i) line_totals[i] = lanes[i];
    return growth;
  }

  // Scans one or two interleaved lines. The steps that fill no whole segment are taken as scalars.
  template <size_t kWidth, bool kReverse>
  static bool Narrow(const ScanBlock& shared) {
    const ScanBlock block = shared;
    using Wrapping = std::conditional_t<std::is_integral_v<T>, uint32_t, double>;
    // float64 has no wider type in which to redo a vector that overflows.
    constexpr bool kHasVectors = !std::is_same_v<T, double>;
    constexpr size_t kSegment = kStepsPerSegment * 4 / kWidth;
    const size_t in_vectors = kHasVectors ? block.steps / kSegment * kSegment : 0;
    Total start[kWidth];
    for (size_t i = 0; i < kWidth; ++i) {
      start[i] = block.resumes ? static_cast<const Total*>(block.totals)[i] : kStart;
    }
    Total totals[kWidth] = {};
    F32x4 growth = Splat(0.0f);
    for (size_t slab = 0; slab < block.slabs; ++slab) {
      const T* input = InputOf(block, slab);
      T* output = OutputOf(block, slab);
      for (size_t i = 0; i < kWidth; ++i) totals[i] = start[i];
      if constexpr (kHasVectors) {
        if (const size_t vectors = in_vectors * kWidth / 4; vectors > 0) {
          growth = growth + ScanVectors<kWidth, kReverse>(input, output, vectors, totals);
        }
      }
      ptrdiff_t at = static_cast<ptrdiff_t>(in_vectors) * block.step;
      LANEFOLD_NO_UNROLL
      for (size_t left = block.steps - in_vectors; left > 0; --left, at += block.step) {
        for (size_t i = 0; i < kWidth; ++i) {
          totals[i] =
              static_cast<Total>(Op::template Combine<Wrapping>(totals[i], (input + at)[i]));
        }
        for (size_t i = 0; i < kWidth; ++i) (output + at)[i] = static_cast<T>(totals[i]);
      }
    }
    for (size_t i = 0; i < kWidth; ++i) static_cast<Total*>(block.totals)[i] = totals[i];
    return IsSafe(growth);
  }

  // A vector holds a row of three, and one element of the row that the scan takes next. That row
  // then overwrites the surplus lane's output. The last row has no such neighbour, and goes by
  // scalars.
  static bool ThreeColumns(const ScanBlock& shared) {
    const ScanBlock block = shared;
    const bool is_reverse = block.step < 0;
    const ptrdiff_t first_lane = is_reverse ? 1 : 0;
    auto* saved = static_cast<Total*>(block.totals);
    F32x4 growth = Splat(0.0f);
    for (size_t slab = 0; slab < block.slabs; ++slab) {
      const T* input = InputOf(block, slab);
      T* output = OutputOf(block, slab);
      Totals totals = block.resumes ? Totals::Resume(saved) : Totals();
      const auto take = [&](size_t steps) LANEFOLD_INLINE_LAMBDA {
#pragma GCC unroll kStepsPerSegment
        for (size_t i = 0; i < steps; ++i, input += block.step, output += block.step) {
          StoreQuad(output - first_lane, totals.Next(Totals::ToTerm(LoadQuad(input - first_lane))));
        }
      };
      const auto end_segment = [&]() LANEFOLD_INLINE_LAMBDA {
        growth = growth + totals.Growth();
        totals.EndSegment();
      };
      for (size_t left = (block.steps - 1) / kStepsPerSegment; left > 0; --left) {
        take(kStepsPerSegment);
        end_segment();
      }
      take((block.steps - 1) % kStepsPerSegment);

      const T row[4] = {input[0], input[1], input[2], input[2]};
      Quad<T> last = LoadQuad(row);
      if (is_reverse) last = ShuffleQuads<0, 0, 1, 2>(last, last);
      last = totals.Next(Totals::ToTerm(last));
      if (is_reverse) last = ShuffleQuads<1, 2, 3, 3>(last, last);
      StoreThree(output, last);
      end_segment();
      totals.Suspend(saved);
    }
    return IsSafe(growth);
  }

  LANEFOLD_INLINE static void StoreThree(T* to, Quad<T> v) {
    T lanes[4];
    StoreQuad(lanes, v);
    for (size_t i = 0; i < 3; ++i) to[i] = lanes[i];
  }

  // Scans one segment of every column, `kVectors` neighbouring vectors at a time. The last of these
  // may overlap those before; they have totals of their own, so both store the same values. A short
  // segment is the last of its lines, so its totals are not kept.
  template <class Kept, size_t kVectors, size_t kSteps, bool kIsShort>
  LANEFOLD_INLINE static F32x4 StepColumns(const ScanBlock& block, const T* input, T* output,
                                           size_t steps, bool resumes) {
    F32x4 growth = Splat(0.0f);
    for (size_t slot = 0; slot < block.width; slot += 4 * kVectors) {
      Total* const saved = Opaque(static_cast<Total*>(block.totals) + slot);
      Kept totals[kVectors];
      LANEFOLD_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        if (resumes) totals[v] = Kept::Resume(saved + 4 * v);
      }
      const size_t column = std::min(slot, block.width - 4 * kVectors);
      const T* from = Opaque(input + column);
      T* to = Opaque(output + column);
#pragma GCC unroll kStepsPerSegment
      for (size_t i = 0; i < kSteps - kIsShort; ++i) {
        if (i > 0) {
          from = Opaque(from + block.step);
          to = Opaque(to + block.step);
        }
        LANEFOLD_UNROLL
        for (size_t v = 0; v < kVectors; ++v)
          StoreQuad(to + 4 * v, totals[v].Next(Totals::ToTerm(LoadQuad(from + 4 * v))));
        if (kIsShort && i + 1 == steps) break;
      }
      LANEFOLD_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        growth = growth + totals[v].Growth();
        if constexpr (kIsShort) continue;
        totals[v].EndSegment();
        totals[v].Suspend(saved + 4 * v);
      }
    }
    return growth;
  }

  template <class Kept, size_t kSteps>
  static bool Columns(const ScanBlock& shared) {
    constexpr size_t kVectors = std::is_same_v<Kept, Totals> ? 1 : 2;
    const ScanBlock block = shared;
    F32x4 growth = Splat(0.0f);
    for (size_t slab = 0; slab < block.slabs; ++slab) {
      const T* input = InputOf(block, slab);
      T* output = OutputOf(block, slab);
      bool resumes = block.resumes;
      ptrdiff_t at = 0;
      for (size_t left = block.steps / kSteps; left > 0; --left) {
        growth = growth + StepColumns<Kept, kVectors, kSteps, false>(block, input + at, output + at,
                                                                     kSteps, resumes);
        resumes = true;
        at += static_cast<ptrdiff_t>(kSteps) * block.step;
      }
      if (const size_t left = block.steps % kSteps; left > 0) {
        growth = growth + StepColumns<Kept, kVectors, kSteps, true>(block, input + at, output + at,
                                                                    left, resumes);
      }
    }
    return IsSafe(growth);
  }

  static void StoreIdentity(const ScanBlock& shared) {
    const ScanBlock block = shared;
    constexpr auto kIdentity = static_cast<T>(Op::kIdentity);
    if (block.width < 4) {
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < block.width; ++i) {
        LANEFOLD_NO_UNROLL
        for (size_t slab = 0; slab < block.slabs; ++slab) OutputOf(block, slab)[i] = kIdentity;
      }
      return;
    }
    for (size_t slab = 0; slab < block.slabs; ++slab) {
      LANEFOLD_NO_UNROLL
      for (size_t slot = 0; slot < block.width; slot += 4) {
        StoreQuad(OutputOf(block, slab) + std::min(slot, block.width - 4),
                  Filled<Quad<T>>(kIdentity));
      }
    }
  }
};

template <class Totals, const Kernel* kFallback = nullptr>
inline constexpr Kernel kKernel = Loops<Totals>::MakeKernel(kFallback);

}  // namespace lanefold::scans
