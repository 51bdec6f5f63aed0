#include "src/kernels/generate/progression.h"

#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"

namespace lanefold {

void ProgressionCommand::Run(const Context& /*context*/) const {
  float* const terms = output.data();
  const size_t count = output.size;
  const auto firsts = Filled<F64x4>(first);
  const auto steps = Filled<F64x4>(step);
  // Its error is far below the rounding to float32, and a division would take most of the time.
  const auto scales = Filled<F64x4>(1 / divisor);
  const F64x2 four = Pinned(4.0);
  F64x4 numbers = ToDouble(LaneNumbers());
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += 4, numbers = numbers + F64x4{four, four}) {
    StoreUpTo(terms + i, ToFloat((firsts + numbers * steps) * scales), count - i);
  }
}

void IntegerProgressionCommand::Run(const Context& /*context*/) const {
  // The step and the count are copies, since the compiler must assume that a store changes a field.
  const auto increment = static_cast<uint32_t>(step);
  const size_t count = output.size;
  int32_t* const terms = output.data();
  auto term = static_cast<uint32_t>(first);
  for (size_t i = 0; i < count; ++i, term += increment) terms[i] = static_cast<int32_t>(term);
}

}  // namespace lanefold
