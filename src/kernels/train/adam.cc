#include "src/kernels/train/adam.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"

namespace lanefold {
namespace {

constexpr size_t kWeightsPerTask = 8192;

bool Fits(const AdamCommand::Moment& moment, size_t size) {
  return moment.beta.size == 1 && moment.share.size == 1 && moment.correction.size == 1 &&
         moment.before.size == size && moment.after.size == size;
}

struct MomentLanes {
  explicit MomentLanes(const AdamCommand::Moment& moment)
      : beta(LoadSplat(moment.beta.data())),
        share(LoadSplat(moment.share.data())),
        correction(LoadSplat(moment.correction.data())),
        before(moment.before.data()),
        after(moment.after.data()) {}

  // Stores the new moment, and gives it corrected.
  LANEFOLD_INLINE F32x4 Update(F32x4 news, size_t at, size_t count) const {
    const F32x4 moment = LoadUpTo(before + at, count) * beta + news * share;
    StoreUpTo(after + at, moment, count);
    return moment / correction;
  }

  F32x4 beta;
  F32x4 share;
  F32x4 correction;
  const float* before;
  float* after;
};

void StepSome(const AdamCommand& command, size_t at, size_t end) {
  const MomentLanes first(command.first);
  const MomentLanes second(command.second);
  const F32x4 epsilon = LoadSplat(command.epsilon.data());
  const F32x4 rate = LoadSplat(command.rate.data());
  const float* const gradients = command.gradient.data();
  const float* const weights = command.weights.data();
  float* const new_weights = command.new_weights.data();
  const auto step = [&](size_t count) LANEFOLD_INLINE_LAMBDA {
    const F32x4 gradient = LoadUpTo(gradients + at, count);
    const F32x4 mean = first.Update(gradient, at, count);
    const F32x4 spread = Sqrt(second.Update(gradient * gradient, at, count)) + epsilon;
    StoreUpTo(new_weights + at, mean / spread * rate + LoadUpTo(weights + at, count), count);
  };
  for (; at + 4 <= end; at += 4) step(4);
  if (at < end) step(end - at);
}

}  // namespace

bool AdamCommand::Check() const {
  const size_t size = weights.size;
  return gradient.size == size && new_weights.size == size && Fits(first, size) &&
         Fits(second, size) && epsilon.size == 1 && rate.size == 1;
}

void AdamCommand::Run(const Context& context) const {
  const size_t tasks = DivideRoundingUp(weights.size, kWeightsPerTask);
  ParallelFor(context.pool, tasks, uint64_t{weights.size} * 64, [&](size_t task) {
    const size_t at = task * kWeightsPerTask;
    StepSome(*this, at, std::min(at + kWeightsPerTask, weights.size));
  });
}

}  // namespace lanefold
