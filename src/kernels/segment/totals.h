// Totals that are added in float64, and rounded once to float32.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/f64x4.h"

namespace lanefold {

// In Node 20 the scalar conversion waits for whatever last wrote its register, which chains the
// turns of a loop.
LANEFOLD_INLINE double Widened(const float& x) {
  return wasm_f64x2_extract_lane(ToDouble(F32x4{wasm_v128_load32_zero(&x)}).low.raw, 0);
}

void RoundTotals(const double* totals, size_t count, float* rounded);

// Adds up terms in an output that has been cleared, and of which most places get one term or none.
// A term that finds a zero takes its place. The others wait in a list.
class SparseTotals {
 public:
  struct Waiting {
    uint32_t place;
    float term;
    double total;
  };

  // `scratch` has room for a `Waiting` for each term.
  SparseTotals(float* output, void* scratch)
      : output_(output), first_(static_cast<Waiting*>(scratch)), next_(first_) {}

  LANEFOLD_INLINE void Add(size_t place, float term) {
    const float found = output_[place];
    if (found == 0) [[likely]] {
      output_[place] = 0 + term;
    } else {
      *next_++ = {static_cast<uint32_t>(place), term, found};
    }
  }

  // Adds the terms that wait.
  void Finish() const { AddWaiting(first_, static_cast<size_t>(next_ - first_), output_); }

 private:
  static void AddWaiting(Waiting* list, size_t count, float* output);

  float* output_;
  Waiting* first_;
  Waiting* next_;
};

}  // namespace lanefold
