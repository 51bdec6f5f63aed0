#pragma once

#include <cstdint>

namespace lanefold {

// Scrambling a counter that goes up by this much is the generator SplitMix64.
inline constexpr uint64_t kGoldenStep = 0x9e3779b97f4a7c15;

// Every bit of the result depends on every bit of the argument, and no two arguments collide.
constexpr uint64_t Scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace lanefold
