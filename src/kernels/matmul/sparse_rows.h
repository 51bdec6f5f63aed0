// After a ReLU, half or more of a layer's input is zero. The dense loops already keep the
// floating-point units full, so the only way to go faster is to leave those products out.
//
// That changes no bit: a zero times a finite weight is a zero, and adding that to a sum that began
// at +0 does nothing. So the choice may depend on the data, and on how threads have cut the job.
#pragma once

#include <cstddef>

#include "src/kernels/matmul/loops.h"

namespace lanefold::matmul {

// Whether a sample of `count` rows of `depth` has zeros enough to repay listing the rest, for
// weights of so many `columns`.
bool SuitsSkipping(const Loops& loops, const Rows& rows, size_t count, size_t depth,
                   size_t columns);

// Fills one pair for every two of `count` rows.
void ListNonzeros(const Rows& rows, size_t count, SparsePair* pairs);

}  // namespace lanefold::matmul
