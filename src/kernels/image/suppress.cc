#include "src/kernels/image/suppress.h"

#include <algorithm>

#include "src/base/exp.h"
#include "src/base/f64x4.h"
#include "src/base/simd.h"

namespace lanefold {
namespace {

struct Candidate {
  float score;
  int32_t index;
  uint32_t compared;  // With how many of the chosen boxes; its score allows for those.

  bool operator<(const Candidate& other) const {
    return score < other.score || (score == other.score && index > other.index);
  }
};

// Four boxes, one in each lane. An unused lane holds zeros, which is a box that overlaps nothing.
struct Boxes {
  float top[4];
  float left[4];
  float bottom[4];
  float right[4];
  float area[4];

  void Set(size_t lane, const float* corners) {
    top[lane] = std::min(corners[0], corners[2]);
    left[lane] = std::min(corners[1], corners[3]);
    bottom[lane] = std::max(corners[0], corners[2]);
    right[lane] = std::max(corners[1], corners[3]);
    area[lane] = (bottom[lane] - top[lane]) * (right[lane] - left[lane]);
  }
};

// The overlaps of the first box of `one` with each of `four`, with 0 in place of NaN.
F32x4 Overlaps(const Boxes& one, const Boxes& four) {
  const F32x4 zero = Splat(0.0f);
  const auto shared = [&](float start, float end, const float* starts, const float* ends) {
    return Max(zero, Min(Splat(end), Load(ends)) - Max(Splat(start), Load(starts)));
  };
  const F32x4 intersection = shared(one.top[0], one.bottom[0], four.top, four.bottom) *
                             shared(one.left[0], one.right[0], four.left, four.right);
  return Max(zero, intersection / (Splat(one.area[0]) + Load(four.area) - intersection));
}

// Whether float32 will do for the first box's overlaps. Another box whose area is out of its range
// is then so much larger or smaller that the overlap is 0 in any case.
bool HasPlainArea(const Boxes& one) {
  if (one.area[0] > 0x1p-60f && one.area[0] < 0x1p60f) return true;
  return one.top[0] == one.bottom[0] || one.left[0] == one.right[0];
}

// The same as Overlaps, in float64, where no area is out of range.
[[gnu::noinline]] F32x4 WideOverlaps(const Boxes& one, const Boxes& four) {
  const auto zero = Filled<F64x4>(0);
  auto intersection = Filled<F64x4>(1);
  F64x4 own_area = intersection;
  F64x4 areas = intersection;
  const auto take_axis = [&](float start, float end, const float* starts, const float* ends) {
    const F32x4 shared_start = Max(Splat(start), Load(starts));
    const F32x4 shared_end = Min(Splat(end), Load(ends));
    intersection = intersection * Max(zero, ToDouble(shared_end) - ToDouble(shared_start));
    own_area = own_area * Filled<F64x4>(double{end} - start);
    areas = areas * (ToDouble(Load(ends)) - ToDouble(Load(starts)));
  };
  take_axis(one.top[0], one.bottom[0], four.top, four.bottom);
  take_axis(one.left[0], one.right[0], four.left, four.right);
  return ToFloat(Max(zero, intersection / (own_area + areas - intersection)));
}

// Compares the candidate with the boxes that have been chosen since it was last compared, and
// returns whether it may still be chosen. The latest come first, since boxes that overlap tend to
// have similar scores.
template <auto kOverlaps>
LANEFOLD_INLINE bool Survives(Candidate& candidate, const Boxes& box, const Boxes* chosen,
                              size_t count, const Suppression& rule) {
  const size_t first = candidate.compared;
  candidate.compared = static_cast<uint32_t>(count);
  for (size_t group = (count + 3) / 4; group-- > first / 4;) {
    const F32x4 overlaps = kOverlaps(box, chosen[group]);
    if (AnyBitSet(overlaps > Splat(rule.iou_threshold))) return false;
    if (!(rule.sigma > 0) || !AnyBitSet(overlaps > Splat(0.0f))) continue;
    float factors[4];
    Store(factors, ExpOfNonPositive(overlaps * overlaps * Splat(-0.5f) / Splat(rule.sigma)));
    for (size_t lane = 4; lane-- > 0;) {
      if (4 * group + lane >= first) candidate.score *= factors[lane];
    }
    if (!(candidate.score > rule.score_threshold)) return false;
  }
  return true;
}

// This is out of line, with a box of its own, so that the usual path keeps its box in registers.
[[gnu::noinline]] bool SurvivesWidely(Candidate& candidate, const float* corners,
                                      const Boxes* chosen, size_t count, const Suppression& rule) {
  Boxes box;
  box.Set(0, corners);
  return Survives<WideOverlaps>(candidate, box, chosen, count, rule);
}

}  // namespace

bool SuppressCommand::Check() const {
  return boxes.size == uint64_t{4} * scores.size && indices.size == chosen_scores.size &&
         count.size == 1;
}

uint64_t SuppressCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{scores.size} * sizeof(Candidate) +
         (uint64_t{indices.size} + 3) / 4 * sizeof(Boxes);
}

void SuppressCommand::Run(const Context& context) const {
  auto* const heap = static_cast<Candidate*>(context.scratch.data);
  auto* const chosen = reinterpret_cast<Boxes*>(heap + scores.size);
  Candidate* end = heap;
  for (size_t i = 0; i < scores.size; ++i) {
    const float score = scores.data()[i];
    if (score > rule.score_threshold) *end++ = {score, static_cast<int32_t>(i), 0};
  }
  std::make_heap(heap, end);

  size_t taken = 0;
  while (taken < indices.size && end != heap) {
    std::pop_heap(heap, end--);
    Candidate& best = *end;
    const float score = best.score;
    const float* corners = boxes.data() + 4 * static_cast<size_t>(best.index);
    Boxes box;
    box.Set(0, corners);
    const bool survives = HasPlainArea(box) ? Survives<Overlaps>(best, box, chosen, taken, rule)
                                            : SurvivesWidely(best, corners, chosen, taken, rule);
    if (!survives) continue;
    if (best.score != score) {
      std::push_heap(heap, ++end);
      continue;
    }
    if (taken % 4 == 0) chosen[taken / 4] = {};
    chosen[taken / 4].Set(taken % 4, corners);
    indices.data()[taken] = best.index;
    chosen_scores.data()[taken++] = score;
  }
  std::fill(indices.data() + taken, indices.data() + indices.size, 0);
  std::fill(chosen_scores.data() + taken, chosen_scores.data() + indices.size, 0.0f);
  *count.data() = static_cast<int32_t>(taken);
}

}  // namespace lanefold
