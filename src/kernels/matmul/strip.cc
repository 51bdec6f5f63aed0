#include "src/kernels/matmul/strip.h"

#include "src/base/inner_loop.h"
#include "src/base/magnitudes.h"

namespace lanefold::matmul {
namespace {

// A few rows would have to fetch more than a cache line in each round, and would wait for it.
constexpr size_t kMostBytesPerRound = 64;

// Copies one panel's share of a parameter, adding `zero` to it.
[[gnu::noinline]] void Copy(const float* parameter, Range columns, float zero, F32x4* to) {
  LANEFOLD_NO_UNROLL
  for (size_t j = 0; j < columns.size; j += 4) {
    to[j / 4] = LoadUpTo(parameter + columns.first + j, columns.size - j) + Splat(zero);
  }
}

}  // namespace

void Strip::Place(size_t row, size_t count, size_t output_row, size_t step) {
  const size_t width = width_;
  for (size_t i = 0; i < count; ++i) offsets_[row + i] = (output_row + i * step) * width;
}

void Strip::Clear() const {
  for (size_t row = 0; row < part_.rows.size; ++row) {
    std::fill_n(part_.output + offsets_[row] + part_.columns.first, part_.columns.size, 0.0f);
  }
}

void Strip::SetRows(const Rows& rows, size_t depth) {
  panel_.rows = rows;
  rounds_ = 0;
  LANEFOLD_NO_UNROLL
  for (size_t run = 0; run < rows.runs; ++run) {
    rounds_ += part_.rows.size / 2 * DivideRoundingUp(rows.lengths[run], kRoundSteps);
  }
  skips_zeros_ = SuitsSkipping(loops_, rows, part_.rows.size, depth, part_.columns.size);
  if (skips_zeros_) ListNonzeros(rows, part_.rows.size, pairs_);
}

// The first two rows would otherwise wait for each line of a panel in turn, while the memory would
// idle during all the others.
void Strip::PlanFetch(const Weights& weights, Range columns, Range chain) {
  if (rounds_ == 0) return;
  const size_t end = part_.columns.first + part_.columns.size;
  columns.first += columns.size;
  if (columns.first == end) {
    columns.first = part_.columns.first;
    chain.first += chain.size;
    chain.size = std::min(chain.size, part_.depth.first + part_.depth.size - chain.first);
  }
  columns.size = std::min(kPanelColumns, end - columns.first);
  const std::span<const float> next = weights.Stored(columns, chain);
  const size_t step = next.size_bytes() / rounds_;
  panel_.ahead = {reinterpret_cast<const char*>(next.data()),
                  step <= kMostBytesPerRound ? step : 0};
}

void Strip::PrepareEpilogue(Range columns) {
  static constexpr float kZeros[kPanelColumns] = {};
  const Epilogue& epilogue = part_.epilogue;
  const Activation activation = epilogue.activation;
  const bool rectifies = activation == Activation::kRelu || activation == Activation::kRelu6;
  // kFloor must never see a -0. A sum is -0 only if both of its terms are, so it is enough to turn
  // each -0 of the bias and the offset into +0. Adding +0 to them does that, and adding -0 changes
  // nothing.
  const float zero = rectifies ? 0.0f : -0.0f;
  if (epilogue.bias != nullptr) {
    panel_.steps |= kAddBias;
    Copy(epilogue.bias, columns, 0.0f, panel_.bias);
  } else if (rectifies) {
    panel_.steps |= kAddBias;
    Copy(kZeros, {0, columns.size}, zero, panel_.bias);
  }
  if (epilogue.mean != nullptr) {
    panel_.steps |= kNormalize;
    Copy(epilogue.mean, columns, -0.0f, panel_.mean);
    Copy(epilogue.factor, columns, -0.0f, panel_.factor);
    Copy(epilogue.offset, columns, zero, panel_.offset);
  }
  if (epilogue.residual != nullptr) {
    panel_.steps |= kAddResidual;
    panel_.residual = epilogue.residual + columns.first;
  }
  if (rectifies) {
    panel_.steps |= activation == Activation::kRelu6 ? kFloor | kCeiling : kFloor;
    panel_.ceiling = Splat(Rectifier::For(activation).ceiling);
  } else if (activation == Activation::kPrelu) {
    panel_.steps |= kSlope;
    Copy(epilogue.slopes, columns, -0.0f, panel_.slopes);
  } else if (activation == Activation::kLeakyRelu) {
    panel_.steps |= kSlope;
    for (F32x4& slopes : panel_.slopes) slopes = Splat(epilogue.slope);
  }
}

void Strip::PreparePanel(Range columns, Range chain, const float* weights) {
  panel_.row_count = part_.rows.size;
  panel_.columns = columns.size;
  panel_.weights = weights;
  panel_.output = part_.output + columns.first;
  panel_.offsets = offsets_;
  panel_.steps = chain.first == part_.depth.first ? 0 : kAccumulate;
  if (chain.first + chain.size == part_.depth.first + part_.depth.size) PrepareEpilogue(columns);
}

void Strip::MultiplyRow(Range columns, Range chain, const Lines& weights) {
  PreparePanel(columns, chain, weights.At(columns.first, chain.first));
  panel_.weight_step = weights.k_stride;
  loops_.multiply_row(panel_);
}

void Strip::MultiplyPanel(Range columns, Range chain, const float* weights) {
  PreparePanel(columns, chain, weights);
  // A zero must not skip a NaN or an infinity.
  if (skips_zeros_ && columns.size == kPanelColumns &&
      !HoldsNonFinite({weights, chain.size * kPanelColumns}))
    return loops_.multiply_sparse(panel_, pairs_);
  if (!takes_dots_ || chain.size < kLeastDotRun * panel_.rows.runs) return loops_.multiply(panel_);

  float dense[2 * kChain];
  LANEFOLD_NO_UNROLL
  for (size_t k = 0; k < chain.size; ++k) {
    dense[k] = weights[4 * k];
    dense[kChain + k] = weights[4 * k + 1];
  }
  panel_.weights = dense;
  loops_.multiply_narrow(panel_);
}

void Strip::MultiplyTerms(Range columns, Range chain, const Terms& terms, const float* weights) {
  RepeatLastRow(offsets_, part_.rows.size);
  PreparePanel(columns, chain, weights);
  loops_.multiply_terms(panel_, terms);
}

}  // namespace lanefold::matmul
