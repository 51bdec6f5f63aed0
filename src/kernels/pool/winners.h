// The ops that need to know which tap of a window is the largest. The first NaN beats everything.
// Their tensors are laid out as pool.h says.
//
// With a `filter`, of shape [taps…, channels], each tap's weight is added to its input first. That
// makes max pooling a morphological dilation.
#pragma once

#include <cstdint>

#include "src/kernels/pool/pool.h"

namespace lanefold {

// Which of several equal maxima wins, in the row-major order of the taps.
enum class Tie : uint8_t { kFirst, kLast };

// Where an index counts from. It is flat, and -1 for a window of padding alone.
enum class IndexOrigin : uint8_t { kPicture, kBatch };

// Writes the maxima of float32 or int32, and their indices if those are wanted.
struct WinnersCommand {
  Input<> input;
  Optional<Input<>> filter;
  Shape taps;
  WindowFields window;
  Output<> output;
  Optional<Output<int32_t>> indices;
  IndexOrigin origin;

  bool Check() const;
  void Run(const Context& context) const;
};

// Each output's gradient goes to the input that won its window.
struct WinnersInputGradientCommand {
  Input<float> input;
  Optional<Input<float>> filter;
  Input<float> output_gradient;
  Shape taps;
  WindowFields window;
  Tie tie;
  Output<float> input_gradient;

  bool Check() const;
  void Run(const Context& context) const;
};

// Each output's gradient goes to the weight of the tap that won its window.
struct WinnersFilterGradientCommand {
  Input<float> input;
  Input<float> filter;
  Input<float> output_gradient;
  Shape taps;
  WindowFields window;
  Output<float> filter_gradient;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
