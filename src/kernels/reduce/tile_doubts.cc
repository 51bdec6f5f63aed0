// What a tile does about its loops' Doubts.
//
// A sum that is not finite, or a sum of squares that is very small, is right as it is if the input
// holds no number huge or tiny enough to have left the range of a lane. So the tile searches for
// those, which takes no arithmetic and no layout. Only if there is one does it run the kernel's
// `rescuing` loops, and then it keeps their results for the doubtful outputs alone.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/base/magnitudes.h"
#include "src/base/quad.h"
#include "src/kernels/reduce/block_cover.h"
#include "src/kernels/reduce/ops/fold.h"
#include "src/kernels/reduce/tile.h"

namespace lanefold::reduce {
namespace {

// A rescue of float64 scales its elements by this power of two, up or down. That brings the squares
// of the very least, or of the very greatest, well into range.
constexpr int kRescueExponent = 600;
constexpr double kRescueScale = 0x1p600;

// Rows at least this long are searched output by output, and these many elements of an output are
// first searched for a NaN or an infinity.
constexpr size_t kMinRunToSearchAlone = 256;
constexpr size_t kSampleElements = 32;

template <class T>
bool Search(Sought sought, double bound, std::span<const T> values) {
  switch (sought) {
    case Sought::kHuge:
      return HoldsHuge(values, bound);
    case Sought::kTiny:
      return HoldsTiny(values, bound);
    case Sought::kNan:
      return HoldsNan(values);
    case Sought::kInfinity:
      return HoldsInfinity(values);
  }
  __builtin_unreachable();
}

bool Search(Sought sought, double bound, DType dtype, const std::byte* at, size_t bytes) {
  if (dtype == DType::kFloat32)
    return Search<float>(sought, bound, {reinterpret_cast<const float*>(at), bytes / 4});
  return Search<double>(sought, bound, {reinterpret_cast<const double*>(at), bytes / 8});
}

// Whether the first few elements hold a NaN, if `sought` is one, and otherwise an infinity.
template <class T>
bool SampleHolds(const std::byte* elements, T sought) {
  const Vec<T> if_nan = IsNan(Splat(sought));
  Vec<T> hits = Splat(T{0});
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < kSampleElements; i += Vec<T>::kLanes) {
    const Vec<T> x = Load(reinterpret_cast<const T*>(elements) + i);
    hits = hits | (IsNan(x) & if_nan) | (x == Splat(sought)) | (x == Splat(-sought));
  }
  return AnyBitSet(hits);
}

// Counts 1 for each infinity and 2 for each NaN, so that the count rises whenever a total changes
// from finite to infinite, or from either to NaN. The totals come in eights.
size_t CountNonFinite(std::span<const double> totals) {
  // Of the exponent and the bit that marks a NaN, these are the highest that a number can have.
  const I32x4 finite = Pinned(0xffd);
  const auto count = [&](const double* at) {
    const I32x4 tops = Odds(BitCast<I32x4>(Load(at)), BitCast<I32x4>(Load(at + 2)));
    return Max({wasm_u32x4_shr((tops + tops).raw, 20)}, finite) - finite;
  };
  I32x4 counts = Splat(0);
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < totals.size(); i += 8)
    counts = counts + (count(&totals[i]) + count(&totals[i + 4]));
  return static_cast<size_t>(FoldQuad<int32_t>([](I32x4 a, I32x4 b) { return a + b; }, counts));
}

// The top word of a `T` that sums float32, if it can only be a gap passed on from its terms.
// Processors pass an operand's NaN on as it is, and give every NaN that they make the same sign. On
// x86 that sign is the opposite of the one that JavaScript's NaN has.
template <class T>
int32_t TopOfGap() {
  const volatile float above = INFINITY, below = -INFINITY;
  const int32_t nan = sizeof(T) == 4 ? 0x7fc00000 : 0x7ff80000;
  return std::signbit(above + below) ? nan : nan | INT32_MIN;
}

// The sums of float64 and of deviations also subtract, which may change the sign of a gap's NaN.
bool PassesGapsOn(const ReduceKernel& kernel) {
  return kernel.input_type == DType::kFloat32 && kernel.center == nullptr;
}

// There must be at least four sums.
template <class T>
bool AreFiniteOrGaps(std::span<const T> sums) {
  const I32x4 exponent = Pinned(sizeof(T) == 4 ? 0x7f800000 : 0x7ff00000);
  const I32x4 gap = Splat(TopOfGap<T>());
  const auto has_others = [&](const T* at) LANEFOLD_INLINE_LAMBDA {
    I32x4 tops = BitCast<I32x4>(Load(at));
    if constexpr (sizeof(T) == 8) tops = Odds(tops, BitCast<I32x4>(Load(at + 2)));
    return AnyBitSet(AndNot((tops & exponent) == exponent, tops == gap));
  };
  const T* last = &sums[sums.size() - 4];
  LANEFOLD_NO_UNROLL
  for (const T* at = sums.data(); at < last; at += 4) {
    if (has_others(at)) return false;
  }
  return !has_others(last);
}

// Whether doubling the elements of a rescue multiplies the output of `op` by 4, not by 2.
bool IsQuadratic(const ReduceOpRow& op) {
  return (op.term == TermRule::kSquare || op.merge == MergeRule::kMoments) &&
         op.last_step != LastStep::kRoot;
}

// Calls mend(first, second), which returns the new first, on `count` lanes of each array.
template <class T>
void MendLanes(T* firsts, const T* seconds, size_t count, const auto& mend) {
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += Vec<T>::kLanes) {
    if (count - i >= Vec<T>::kLanes) {
      Store(firsts + i, mend(Load(firsts + i), Load(seconds + i)));
    } else {
      const size_t left = count - i;
      StoreFirst(firsts + i, mend(LoadFirst(firsts + i, left), LoadFirst(seconds + i, left)), left);
    }
  }
}

}  // namespace

// Searches `count` elements from number `first` on, counting from the tile's own first.
bool Tile::StretchHolds(Sought sought, double bound, size_t first, size_t count) const {
  const size_t size = SizeOf(kernel_.input_type);
  for (const size_t end = first + count; first < end; first += Window::kMaxFetch) {
    const size_t piece = std::min(end - first, Window::kMaxFetch);
    const std::byte* at =
        window_ == nullptr ? input_ + first * size : window_->Fetch(origin_ + first, piece);
    if (Search(sought, bound, kernel_.input_type, at, piece * size)) return true;
  }
  return false;
}

// Searches all of the tile's elements. They are one stretch of the input for each step of the
// reduced loops that lie outside the kept loop that is split.
bool Tile::Holds(Sought sought, double bound) const {
  const size_t stride =
      schedule_.split == 0 ? schedule_.merged.Steps() : schedule_.kept[schedule_.split].strides[0];
  const size_t stretch = layout_->outputs / schedule_.outputs_per_step * stride;
  ReducedLoops outer = schedule_.reduced;
  while (!outer.empty() && outer.back().strides[kInput] < stride) outer.pop_back();
  Odometer<2> at(outer);
  for (size_t left = outer.Steps(); left > 0; --left, at.Advance()) {
    if (StretchHolds(sought, bound, at.offset(kInput), stretch)) return true;
  }
  return false;
}

// Whether the kNotFinite that a block's loop has reported may be due to overflow.
// `non_finite_totals` carries the count of such totals from one block to the next, since a total
// that was already NaN or infinite cannot have been spoilt by this one.
bool Tile::MayHaveOverflowed(const Block& block, size_t readable, size_t units,
                             size_t& non_finite_totals) const {
  const double huge = kernel_.safe_range.huge_element;
  if (huge == 0) return false;
  const DType dtype = kernel_.input_type;
  if (block.accumulators != nullptr) {
    const std::span totals(
        static_cast<const double*>(block.accumulators),
        RoundUp(units, kStartsPerGroup) * kernel_.accumulator_bytes / sizeof(double));
    if (non_finite_totals == 2 * totals.size()) return false;  // They are all NaN already.
    if (dtype == DType::kFloat64 && HoldsHuge(totals, kHugeTotal)) return true;
    const size_t count = CountNonFinite(totals);
    if (std::exchange(non_finite_totals, count) == count) return false;
    if (PassesGapsOn(kernel_) && AreFiniteOrGaps(totals)) return false;
  } else if (PassesGapsOn(kernel_) && layout_->outputs >= 4) {
    // Of the sums of floats, only those of float32 have writing loops.
    const auto* outputs = static_cast<const float*>(block.destination.outputs);
    if (AreFiniteOrGaps(std::span(outputs, layout_->outputs))) return false;
  }

  const size_t size = SizeOf(dtype);
  if (kernel_.center != nullptr &&
      Search(Sought::kHuge, huge, dtype, centers_, 4 * layout_->units * size)) {
    return true;
  }
  if (block.run >= kMinRunToSearchAlone) return RowsMayHaveOverflowed(block);
  // The cover may hold other outputs' elements too. At worst they cause a needless rescue.
  const BlockCover cover(block, kernel_.lanes, size);
  const auto search = [&](size_t offset, size_t bytes) {
    return Search(Sought::kHuge, huge, dtype, block.input + offset,
                  std::min(bytes, readable - offset));
  };
  if (cover.way == BlockCover::Way::kWhole)
    return search(cover.first_start + cover.first_row, cover.whole);
  if (cover.way == BlockCover::Way::kByRows) {
    return std::ranges::any_of(
        block.rows, [&](Row row) { return search(cover.first_start + row.offset, cover.across); });
  }
  // The stretches of neighbouring columns overlap, and are searched once.
  size_t searched = 0;
  return std::ranges::any_of(block.starts, [&](size_t start) {
    const size_t from = std::max(start + cover.first_row, block.run == 1 ? searched : 0);
    searched = start + cover.first_row + cover.along;
    return from < readable && search(from, searched - from);
  });
}

// An output needs no search if it is finite. Nor does a NaN or an infinity that is also among its
// elements: that is the right result whatever the others are. Where gaps or masks are many, the
// first few elements show it.
bool Tile::RowsMayHaveOverflowed(const Block& block) const {
  const DType dtype = kernel_.input_type;
  const size_t size = SizeOf(dtype);
  const bool skips_nan = RowOf(reduction_.op).skips_nan();
  const bool shows_gaps =
      PassesGapsOn(kernel_) && RowOf(reduction_.op).last_step != LastStep::kLogarithm;
  const int32_t gap = TopOfGap<double>();
  std::array<Sums, 4> sums{};
  for (size_t i = 0; i < layout_->outputs; ++i) {
    if (block.accumulators != nullptr && i % 4 == 0) sums = SumsOfUnit(block.accumulators, i / 4);
    const double result = block.accumulators != nullptr
                              ? sums[i % 4].terms + sums[i % 4].squares
                              : static_cast<const float*>(block.destination.outputs)[i];
    if (std::isfinite(result) || (shows_gaps && std::bit_cast<int64_t>(result) >> 32 == gap))
      continue;
    const std::byte* at = block.input + block.starts[i];
    const std::byte* sample = at + block.rows[0].offset;
    if (!(skips_nan && std::isnan(result)) &&
        (dtype == DType::kFloat32 ? SampleHolds(sample, static_cast<float>(result))
                                  : SampleHolds(sample, result))) {
      continue;
    }
    for (const Row row : block.rows) {
      if (Search(Sought::kHuge, kernel_.safe_range.huge_element, dtype, at + row.offset,
                 block.run * size))
        return true;
    }
  }
  return false;
}

std::array<Sums, 4> Tile::SumsOfUnit(const void* accumulators, size_t unit) const {
  std::array<Sums, 4> sums;
  const uint32_t first_output = 0;
  Destination destination = BlockFor(nullptr).destination;
  destination.outputs = sums.data();
  destination.first_outputs = &first_output;
  kernel_.write_sums(static_cast<const std::byte*>(accumulators) + unit * kernel_.accumulator_bytes,
                     1, destination, sums.size());
  return sums;
}

Doubts Tile::DoubtsOfSums() const {
  const double least = kernel_.safe_range.least_sum;
  const auto is_small = [&](const Sums& sums) {
    return (kernel_.center != nullptr ? sums.squares : sums.terms) < least;
  };
  return least != 0 && std::any_of(sums_, sums_ + layout_->outputs, is_small) ? kSmall : 0;
}

// Corrects the outputs, which have been written, wherever the doubts prove founded.
void Tile::Settle(Doubts doubts, Accumulators& scratch) const {
  if (kernel_.is_coarse) SearchCoarseBlocks(scratch);
  if (doubts == 0) return;
  if (kernel_.output_type == DType::kInt32) return SkipLeadingNans();
  if ((doubts & kOverflow) != 0) Rescue(Rescued::kOverflows, scratch);
  // If the correction leaves a divisor of zero, the variance of unequal elements is infinite. But
  // if their squares have underflowed it comes out as 0 / 0, which the loops do not report as
  // small. Unequal elements are at least two, so this needs a correction of at least 2.
  if (kernel_.center != nullptr && reduction_.parameter >= 2) doubts |= kSmall;
  if ((doubts & kSmall) != 0 && Holds(Sought::kTiny, kernel_.safe_range.tiny_element))
    Rescue(Rescued::kUnderflows, scratch);
}

// Where every square would underflow, every output would be rescued. The usual loops are then not
// run at all, since processors can take a hundred times as long over a denormal product.
bool Tile::RunIfAllTiny(Accumulators& scratch) const {
  if (kernel_.safe_range.tiny_element == 0) return false;
  const size_t sample = std::min<size_t>(16, bytes_left_ / SizeOf(kernel_.input_type));
  const double bound = kernel_.input_type == DType::kFloat32 ? 0x1p-64 : 0x1p-512;
  if (!StretchHolds(Sought::kTiny, bound, 0, sample) || Holds(Sought::kHuge, bound)) return false;
  Rescue(Rescued::kAll, scratch);
  return true;
}

void Tile::Rescue(Rescued which, Accumulators& scratch) const {
  const bool shrinks = which == Rescued::kOverflows;
  Block block = BlockFor(&scratch);
  block.destination.parameter = shrinks ? 1 / kRescueScale : kRescueScale;
  kernel_.clear(&scratch, layout_->first_outputs.size());
  for (size_t chunk = 0; chunk < schedule_.chunks; ++chunk)
    AccumulateBy(kernel_.rescuing, chunk, block);

  // The results must be scaled back by this power of two. A rescue does not scale float32.
  int exponent = shrinks ? kRescueExponent : -kRescueExponent;
  if (kernel_.input_type == DType::kFloat32) exponent = 0;
  sums_ == nullptr ? MendOutputs(which, exponent, scratch) : MendSums(which, exponent, scratch);
}

[[gnu::noinline]] void Tile::MendOutputs(Rescued which, int exponent,
                                         const Accumulators& rescued) const {
  alignas(16) std::byte results[kMaxTileUnits * kMaxUnitBytes];
  WriteFinished(&rescued, results);
  const auto to_replace = [&]<class T>(Vec<T> output, Vec<T> result) {
    if (which == Rescued::kAll) return ~Splat(T{0});
    if (which == Rescued::kOverflows) return ~IsFinite(output);
    // A constant can have a variance of zero, and yet be too large to scale up.
    const Vec<T> is_small = output < Splat(static_cast<T>(kernel_.safe_range.least_output));
    return (is_small & IsFinite(result)) | AndNot(IsNan(output), IsNan(result));
  };
  if (exponent == 0) {
    MendLanes(reinterpret_cast<float*>(output_), reinterpret_cast<const float*>(results),
              layout_->outputs, [&](F32x4 output, F32x4 result) {
                return Select(to_replace(output, result), result, output);
              });
    return;
  }

  const ReduceOpRow& op = RowOf(reduction_.op);
  const F64x2 scale = Splat(exponent > 0 ? kRescueScale : 1 / kRescueScale);
  const F64x2 again = IsQuadratic(op) ? scale : Splat(1.0);
  const auto mend = [&](F64x2 output, F64x2 result) {
    F64x2 replaces = to_replace(output, result);
    // A variance is also infinite if its divisor is zero. Scaling down may turn that into 0 / 0,
    // and then the infinity stands.
    if (which == Rescued::kOverflows && kernel_.center != nullptr)
      replaces = AndNot(replaces, IsNan(result));
    if (op.last_step != LastStep::kLogarithm)
      return Select(replaces, result * scale * again, output);
    // A logarithm is also not finite if its sum is zero or negative, and scaling down may have lost
    // that sum's sign. Such a sum is far below any that overflowed, so the output stands wherever
    // the rescued logarithm is negative.
    return Select(AndNot(replaces, result < Splat(0.0)),
                  result + Splat(kRescueExponent * std::numbers::ln2), output);
  };
  MendLanes(reinterpret_cast<double*>(output_), reinterpret_cast<const double*>(results),
            layout_->outputs, mend);
}

void Tile::MendSums(Rescued which, int exponent, const Accumulators& rescued) const {
  const bool has_deviations = kernel_.center != nullptr;
  if (RowOf(reduction_.op).term == TermRule::kSquare) exponent *= 2;
  const auto should_replace = [&](const Sums& sums, const Sums& result) {
    if (which == Rescued::kAll) return true;
    const double sum = has_deviations ? sums.squares : sums.terms;
    if (which == Rescued::kOverflows) return !(std::abs(sum) < kHugeTotal);
    return sums.exponent == 0 && sum < kernel_.safe_range.least_sum &&
           std::isfinite(result.squares);
  };

  for (size_t unit = 0; unit < units(); ++unit) {
    const std::array<Sums, 4> results = SumsOfUnit(&rescued, unit);
    const size_t first = layout_->first_outputs[unit];
    // A unit's surplus lanes belong to the next.
    const size_t end = unit + 1 < units() ? layout_->first_outputs[unit + 1] : layout_->outputs;
    for (size_t i = first; i < end; ++i) {
      if (!should_replace(sums_[i], results[i - first])) continue;
      sums_[i] = results[i - first];
      sums_[i].exponent = exponent;
    }
  }
}

}  // namespace lanefold::reduce
