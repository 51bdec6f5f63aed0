// Lists the multiply-add loops, both in the backend's module and in the side module for `fma`.
// Kernels call them through the function table, so js/loader/loops.ts can exchange the two sets.
#include "src/kernels/matmul/loops.h"

#include <emscripten/em_macros.h>

#include <array>
#include <bit>
#include <cstdint>

#include "src/kernels/depthwise/loops.h"
#include "src/kernels/winograd/loops.h"

namespace lanefold {

// The slot in the table of loop number `index`, or 0 past the last.
extern "C" EMSCRIPTEN_KEEPALIVE uintptr_t lanefold_loop(size_t index) {
  const struct {
    matmul::Loops dense = matmul::GetLoops();
    depthwise::Loops depthwise = depthwise::GetLoops();
    winograd::Loops winograd = winograd::GetLoops();
  } loops;
  const auto slots = std::bit_cast<std::array<uintptr_t, sizeof loops / sizeof(uintptr_t)>>(loops);
  return index < slots.size() ? slots[index] : 0;
}

}  // namespace lanefold
