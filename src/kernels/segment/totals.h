// Totals that are added in float64, and rounded once to float32.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "src/base/simd.h"

namespace lanefold {

void RoundTotals(const double* totals, size_t count, float* rounded);

// Adds up terms in an output that has been cleared, and of which most places get one term or none.
// A term that finds a zero takes its place. The others wait in a list, so that nothing branches.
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
    const bool is_free = std::bit_cast<uint32_t>(found) == 0;
    *next_ = {static_cast<uint32_t>(place), term, found};
    next_ += is_free ? 0 : 1;
    output_[place] = std::bit_cast<float>(is_free ? std::bit_cast<uint32_t>(0 + term)
                                                  : std::bit_cast<uint32_t>(found));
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
