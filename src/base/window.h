// How a filter or a pooling window slides over its input.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/base/arithmetic.h"
#include "src/base/shape.h"
#include "src/base/status.h"

namespace lanefold {

// One spatial axis. Tap t of output o reads the input at o × stride + t × dilation - padding. Any
// position outside [0, extent) is padding, so a window may miss the input altogether. The default
// is an axis that is not there.
struct WindowAxis {
  size_t extent = 1;
  size_t taps = 1;
  size_t stride = 1;
  size_t dilation = 1;
  size_t padding = 0;  // Before the input. What follows it is implied by `outputs`.
  size_t outputs = 1;

  // From a window's first tap to its last, both included.
  size_t span() const { return (taps - 1) * dilation + 1; }

  // A position in the padding before the input wraps around, so `< extent` tests both ends.
  size_t Position(size_t output, size_t tap) const {
    return output * stride + tap * dilation - padding;
  }

  // The taps of one output that read the input.
  Range TapsInside(size_t output) const { return StepsInside(output * stride, dilation, taps); }

  // The outputs for which one tap reads the input.
  Range OutputsInside(size_t tap) const { return StepsInside(tap * dilation, stride, outputs); }

  // The end of the outputs that have just the taps `inside` the input, which are some output's.
  size_t EndOfOutputsWith(Range inside) const {
    size_t end = inside.first > 0 ? OutputsInside(inside.first - 1).first : outputs;
    if (const size_t after = inside.first + inside.size; after > 0) {
      const Range last = OutputsInside(after - 1);
      end = std::min(end, last.first + last.size);
    }
    return end;
  }

  // The outputs whose windows touch no padding.
  Range Interior() const {
    const size_t first = OutputsInside(0).first;
    const Range last_tap = OutputsInside(taps - 1);
    return {first, std::max(first, last_tap.first + last_tap.size) - first};
  }

  // The functions above need an axis that passes. It may have no extent, or no outputs.
  Status Check() const {
    if (taps == 0) return {"a window must have at least one tap"};
    if (stride == 0 || dilation == 0) return {"strides and dilations must be at least 1"};
    constexpr Status kTooFar = {"a padded axis may have at most {} positions", {kMaxElements}};
    if (std::max({extent, taps, stride, dilation, padding, outputs}) > kMaxElements) return kTooFar;
    const uint64_t reach = uint64_t{outputs} * stride + uint64_t{taps - 1} * dilation;
    if (reach > kMaxElements || extent + padding > kMaxElements) return kTooFar;
    return {};
  }

 private:
  // The i in [0, count) for which start + i × step, counted from the padding's start, is inside.
  Range StepsInside(size_t start, size_t step, size_t count) const {
    const auto steps_below = [&](size_t bound) {
      return bound <= start ? 0 : std::min(count, DivideRoundingUp(bound - start, step));
    };
    const size_t first = steps_below(padding);
    return {first, steps_below(padding + extent) - first};
  }
};

// Up to three spatial axes, outermost first. A picture leaves `depth` at its default.
struct Window {
  WindowAxis depth;
  WindowAxis height;
  WindowAxis width;

  size_t input_pixels() const { return depth.extent * height.extent * width.extent; }
  size_t output_pixels() const { return depth.outputs * height.outputs * width.outputs; }
  size_t taps() const { return depth.taps * height.taps * width.taps; }

  // Whoever calls it must still match the extents, outputs and taps with the tensors' shapes.
  Status Check() const {
    for (const WindowAxis* axis : {&depth, &height, &width}) {
      if (const Status status = axis->Check(); !status.ok()) return status;
    }
    return {};
  }
};

struct WindowAxisFields {
  size_t stride;
  size_t dilation;
  size_t padding;
};

// As part of a command, what a Window needs beyond the shapes of the tensors.
struct WindowFields {
  WindowAxisFields depth;  // Ignored for pictures.
  WindowAxisFields height;
  WindowAxisFields width;

  // `input` and `output` are channels-last, and both of rank 4 or 5. `taps` starts with a count for
  // each spatial axis, as a filter's shape does. The result is still to be checked.
  Window Bind(const Shape& input, const Shape& taps, const Shape& output) const {
    const auto bind = [&](const WindowAxisFields& axis, size_t at) {
      return WindowAxis{input[at],     taps[at - 1], axis.stride,
                        axis.dilation, axis.padding, output[at]};
    };
    const size_t last = input.size() - 2;
    return {last == 3 ? bind(depth, 1) : WindowAxis{}, bind(height, last - 1), bind(width, last)};
  }
};

}  // namespace lanefold
