#pragma once

#include <cstdint>
#include <string>

#include "src/core/input.h"
#include "src/core/output.h"

namespace lanefold::core {

inline constexpr int32_t kMissingId = -1;

// Numbers the distinct values of a vector, up to 2^24 of them, from 0 in order of first appearance,
// and writes the id of each element. All NaNs are one value, and so are the two zeros. Returns what
// went wrong, or nothing.
[[nodiscard]] std::string NumberValues(const Input& input, const Output& ids);

}  // namespace lanefold::core
