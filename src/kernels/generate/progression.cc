#include "src/kernels/generate/progression.h"

namespace lanefold {

void ProgressionCommand::Run(const Context& /*context*/) const {
  float* const terms = output.data();
  const auto count = static_cast<int32_t>(output.size);
  for (int32_t i = 0; i < count; ++i) terms[i] = static_cast<float>((first + i * step) / divisor);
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
