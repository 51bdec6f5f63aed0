#include "src/kernels/quantized/operands.h"

#include <limits>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"
#include "src/kernels/matmul/packing.h"

namespace lanefold::int16 {
namespace {

// The Euclidean norm that a line is scaled to. Rounding adds at most √512 / 2, and the square of
// that sum is below 2^31. So by the Cauchy-Schwarz inequality no sum of products overflows.
constexpr float kNorm = 46300;
// Rounding puts an error of about 2^14 into a sum, and ordinary sums are about 2^26.5 or more.
constexpr int32_t kDoubtfulSum = 1 << 25;
// Adding this rounds to an integer, and leaves it in the low bits of the sum.
constexpr float kRounder = 0x1.8p23f;

// The sizes of four lines, one in each lane.
struct Sizes {
  F32x4 squares = Splat(0.0f);
  I32x4 peak = Splat(0);  // The bits of the greatest magnitude.

  LANEFOLD_INLINE void Add(F32x4 x) { Join({x * x, BitCast<I32x4>(Abs(x))}); }
  LANEFOLD_INLINE void Join(Sizes other) {
    squares = squares + other.squares;
    peak = Max(peak, other.peak);
  }
  // Makes one line of the four, with its sizes in every lane.
  LANEFOLD_INLINE void JoinLanes() {
    for (int round = 0; round < 2; ++round) {
      squares = Evens(squares, squares) + Odds(squares, squares);
      peak = Max(Evens(peak, peak), Odds(peak, peak));
    }
  }

  bool AreFinite() const {
    return !AnyBitSet(~(squares < Splat(std::numeric_limits<float>::infinity())));
  }
  // The least norm makes up for squares that underflow, and keeps every step's inverse finite.
  F32x4 Steps() const {
    return Max(Sqrt(squares + Splat(0x1p-120f)) * Splat(1 / kNorm),
               BitCast<F32x4>(peak) * Splat(1.0f / INT16_MAX));
  }
};

LANEFOLD_INLINE I32x4 RoundedBits(F32x4 x, F32x4 scale, F32x4 rounder) {
  return BitCast<I32x4>(x * scale + rounder);
}

// Calls `visit(k, low, high)` for each octet of a line, with zeros beyond its end.
template <class Visit>
LANEFOLD_INLINE void ForEachOctet(const float* from, size_t depth, Visit visit) {
  size_t k = 0;
  LANEFOLD_NO_UNROLL
  for (; k + kOctet <= depth; k += kOctet) visit(k, Load(from + k), Load(from + k + 4));
  const size_t left = depth - k;
  if (left == 0) return;
  visit(k, LoadUpTo(from + k, left), left > 4 ? LoadUpTo(from + k + 4, left - 4) : Splat(0.0f));
}

}  // namespace

void QuantizeRow(const float* from, size_t depth, Row& row) {
  Sizes sizes;
  Sizes others;
  ForEachOctet(from, depth, [&](size_t, F32x4 low, F32x4 high) LANEFOLD_INLINE_LAMBDA {
    sizes.Add(low);
    others.Add(high);
  });
  sizes.Join(others);
  sizes.JoinLanes();
  if (!sizes.AreFinite()) {
    row = {.values = {}, .step = 0, .doubtful = kDoubtfulSum};
    return;
  }
  const F32x4 step = sizes.Steps();
  row.step = wasm_f32x4_extract_lane(step.raw, 0);
  row.doubtful = AnyBitSet(sizes.peak) ? kDoubtfulSum : -1;
  const F32x4 scale = Splat(1.0f) / step;
  const F32x4 rounder = Pinned(kRounder);
  ForEachOctet(from, depth, [&](size_t k, F32x4 low, F32x4 high) LANEFOLD_INLINE_LAMBDA {
    const I32x4 first = RoundedBits(low, scale, rounder) - BitCast<I32x4>(rounder);
    const I32x4 second = RoundedBits(high, scale, rounder) - BitCast<I32x4>(rounder);
    wasm_v128_store(row.values + k, wasm_i16x8_narrow_i32x4(first.raw, second.raw));
  });
}

void QuantizePanel(const float* floats, size_t columns, size_t depth, float* panel,
                   size_t plane_stride) {
  const size_t width = matmul::PanelWidth(columns);
  const F32x4 rounder = Pinned(kRounder);
  const I32x4 low_half = Pinned(0xffff);
  bool are_finite = true;
  LANEFOLD_NO_UNROLL
  for (size_t first = 0; first < kPanelColumns; first += 4) {
    // Columns beyond the last become zeros.
    const auto is_real = BitCast<F32x4>(LaneNumbers() + Splat(static_cast<int32_t>(first)) <
                                        Splat(static_cast<int32_t>(columns)));
    const float* const from = floats + (first < width ? first : 0);
    const auto at = [&](size_t k) LANEFOLD_INLINE_LAMBDA {
      return k < depth ? Load(from + k * width) & is_real : Splat(0.0f);
    };
    Sizes sizes;
    Sizes others;
    LANEFOLD_NO_UNROLL
    for (size_t k = 0; k < depth; k += 2) {
      sizes.Add(at(k));
      others.Add(at(k + 1));
    }
    sizes.Join(others);
    are_finite = are_finite && sizes.AreFinite();
    float* const plane = panel + first / 4 * plane_stride;
    Store(plane, sizes.Steps());
    const F32x4 scale = Splat(1.0f) / sizes.Steps();
    LANEFOLD_NO_UNROLL
    for (size_t k = 0, end = RoundUp(depth, kOctet); k < end; k += 2) {
      const I32x4 even = RoundedBits(at(k), scale, rounder) & low_half;
      const I32x4 odd = RoundedBits(at(k + 1), scale, rounder) << 16;
      Store(plane + 4 + 2 * k, BitCast<F32x4>(even | odd));
    }
  }
  if (!are_finite) panel[0] = std::numeric_limits<float>::quiet_NaN();
}

}  // namespace lanefold::int16
