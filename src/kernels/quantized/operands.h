// The operands of a 16-bit product, and how floats become them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lanefold::int16 {

inline constexpr size_t kChain = 512;
// A chain is padded with zeros to a multiple of this.
inline constexpr size_t kOctet = 8;
inline constexpr size_t kPanelColumns = 16;

// One chain of one row. An integer times `step` is the float that it stands for.
struct Row {
  alignas(64) int16_t values[kChain];
  float step;
  // A row's sums with a panel are in doubt if none has a magnitude above this.
  int32_t doubtful;
};

// A row that is not finite, or whose squares overflow, becomes zeros that are always in doubt.
void QuantizeRow(const float* from, size_t depth, Row& row);

// One chain of 16 columns lies in four planes, `plane_stride` words apart, since memory delivers
// four streams faster than one. Each has the steps of four columns, and then their integers: a
// vector for every two places along the depth.
constexpr size_t PlaneWords(size_t octets, size_t chains) { return 16 * octets + 4 * chains; }

// `floats` is what matmul::PackPanel made of so many columns. If one of them is not finite, or its
// squares overflow, the panel's first step is NaN.
void QuantizePanel(const float* floats, size_t columns, size_t depth, float* panel,
                   size_t plane_stride);

}  // namespace lanefold::int16
