#include "src/kernels/generate/multinomial.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "src/base/exp.h"
#include "src/base/inner_loop.h"
#include "src/base/scramble.h"

namespace lanefold {
namespace {

// Writes the running totals of the outcomes' weights. The last is NaN if a weight is, or is
// negative.
void Accumulate(const float* chances, size_t count, bool are_logits, double* totals) {
  F32x4 top = Splat(chances[0]);
  if (are_logits) {
    for (size_t i = 0; i + 4 <= count; i += 4) top = Max(top, Load(chances + i));
    float lanes[4];
    Store(lanes, top);
    for (const float lane : lanes) top = Max(top, Splat(lane));
    for (size_t i = count / 4 * 4; i < count; ++i) top = Max(top, Splat(chances[i]));
  }
  const F32x4 infinity = Splat(std::numeric_limits<float>::infinity());
  double total = 0;
  for (size_t i = 0; i < count; i += 4) {
    F32x4 four = LoadUpTo(chances + i, count - i);
    // Infinite logits share all the weight. A mask is a NaN.
    if (are_logits) four = ExpOfNonPositive(AndNot(four - top, four == infinity));
    float weights[4];
    Store(weights, four | (four < Splat(0.0f)));
    for (size_t lane = 0; lane < std::min<size_t>(4, count - i); ++lane) {
      totals[i + lane] = total += weights[lane];
    }
  }
}

}  // namespace

bool MultinomialCommand::Check() const {
  return chances.rank() == 2 && drawn.rank() == 2 && chances.shape[0] == drawn.shape[0] &&
         chances.shape[1] > 0;
}

uint64_t MultinomialCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{chances.shape[1]} * sizeof(double);
}

Status MultinomialCommand::Run(const Context& context) const {
  const size_t outcomes = chances.shape[1];
  const size_t draws = drawn.shape[1];
  int32_t* next = drawn.data();
  auto* const totals = static_cast<double*>(context.scratch.data);
  double* const last = totals + outcomes - 1;
  uint64_t state = Scramble(std::bit_cast<uint64_t>(seed));
  for (size_t row = 0; row < chances.shape[0]; ++row) {
    Accumulate(chances.data() + row * outcomes, outcomes, are_logits, totals);
    if (!(*last > 0 && *last <= std::numeric_limits<double>::max())) {
      return {are_logits ? "the logits of row {} hold NaN, or are all -Infinity"
                         : "the probabilities of row {} are all 0, or one is negative or "
                           "not finite",
              {static_cast<int64_t>(row)}};
    }
    for (size_t i = 0; i < draws; ++i) {
      const auto bits = static_cast<int64_t>(Scramble(state += kGoldenStep) >> 11);
      const double point = static_cast<double>(bits) * 0x1p-53 * *last;
      *next++ = static_cast<int32_t>(std::upper_bound(totals, last, point) - totals);
    }
  }
  return {};
}

}  // namespace lanefold
