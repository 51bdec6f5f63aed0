// A convolution's input as the left operand of a product: a row for each window, of taps ×
// channels.
#pragma once

#include <cstddef>

#include "src/base/arithmetic.h"
#include "src/base/fixed_vector.h"
#include "src/base/window.h"
#include "src/kernels/matmul/loops.h"

namespace lanefold::conv {

// A channels-last input under a window. A padding may be negative here, by wrapping around.
struct Windows {
  const float* input;
  size_t channels;
  Window window;
  bool may_join = true;  // Whether a run may cover several taps.
};

// `count` outputs of one line, from (z, y, x) on. `done` outputs came before them.
struct Stretch {
  size_t done, count;
  size_t image, z, y, x;
};
using Stretches = FixedVector<Stretch, matmul::kStripRows>;

// Cuts up to kStripRows outputs, numbered through the whole batch, wherever a line of the output
// ends.
Stretches CutIntoLines(const Window& window, Range pixels);

// A dense part of every window. It starts `skipped` floats into tap (z, y, x), is `length` floats
// long, and covers `taps` taps.
struct Run {
  size_t z, y, x;
  size_t skipped;
  size_t length;
  size_t taps;
};
using Runs = FixedVector<Run, matmul::kChain>;

// Cuts up to kChain of a window's taps × channels wherever a tap ends or, if they are `joined`, a
// line of taps.
Runs CutIntoRuns(const Window& window, size_t channels, bool joined, Range elements);

// The rows are never built. Each is a series of runs that point into the input, or at zeros where
// they lie in the padding. Only a run that is partly in the padding is copied.
class Patches {
 public:
  // Returns up to kChain `elements` of the windows of up to kStripRows `pixels`. The lengths of the
  // runs depend only on the taps, the dilation and the channels.
  matmul::Rows Gather(const Windows& windows, Range pixels, Range elements);

 private:
  size_t lengths_[matmul::kChain];
  const float* starts_[matmul::kChain * matmul::kStripRows];
  float copies_[matmul::kChain * matmul::kStripRows + 3];  // Written in whole vectors.
};

}  // namespace lanefold::conv
