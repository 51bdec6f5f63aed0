// Seeded windows, and the definition of how they slide.
#pragma once

#include <string>

#include "src/base/window.h"
#include "test/cpp/support.h"

namespace lanefold::testing {

// Its windows may overlap, leave gaps, lie wholly in the padding, or stop short of the input's end.
inline WindowAxis RandomAxis(Random& random, size_t max_extent, size_t max_taps) {
  WindowAxis axis;
  axis.extent = 1 + random.Below(max_extent);
  axis.taps = 1 + random.Below(max_taps);
  axis.stride = random.Below(2) == 0 ? 1 : 1 + random.Below(4);
  axis.dilation = random.Below(3) > 0 ? 1 : 1 + random.Below(4);
  axis.padding = random.Below(axis.span() + 1);
  axis.outputs = 1 + random.Below(2) + (axis.extent - 1) / axis.stride;
  axis.outputs -= random.Below(std::min<size_t>(axis.outputs, 3));
  return axis;
}

// As TensorFlow's 'same' padding has it.
inline WindowAxis SameAxis(size_t extent, size_t taps, size_t stride = 1, size_t dilation = 1) {
  WindowAxis axis = {extent, taps, stride, dilation, 0, DivideRoundingUp(extent, stride)};
  axis.padding = (std::max(extent, (axis.outputs - 1) * stride + axis.span()) - extent) / 2;
  return axis;
}

inline std::string Describe(const Window& window) {
  std::string text;
  for (const WindowAxis& axis : {window.depth, window.height, window.width}) {
    for (size_t field :
         {axis.extent, axis.taps, axis.stride, axis.dilation, axis.padding, axis.outputs}) {
      text += std::to_string(field) + " ";
    }
    text += "| ";
  }
  return text;
}

inline WindowFields FieldsOf(const Window& window) {
  const auto fields = [](const WindowAxis& axis) {
    return WindowAxisFields{axis.stride, axis.dilation, axis.padding};
  };
  return {fields(window.depth), fields(window.height), fields(window.width)};
}

// The shapes of a window's input and output, with three spatial axes.
inline Shape InputShape(size_t batch, const Window& w, size_t channels) {
  return {batch, w.depth.extent, w.height.extent, w.width.extent, channels};
}
inline Shape OutputShape(size_t batch, const Window& w, size_t channels) {
  return {batch, w.depth.outputs, w.height.outputs, w.width.outputs, channels};
}

// Calls `visit(output, tap, input)` with flat pixel numbers, for each tap that is not padding.
template <class Visit>
void ForEachTapInside(size_t batch, const Window& window, Visit visit) {
  for (size_t output = 0; output < batch * window.output_pixels(); ++output) {
    for (size_t tap = 0; tap < window.taps(); ++tap) {
      size_t input = 0;
      size_t scale = 1;
      size_t outer_output = output;
      size_t outer_tap = tap;
      bool inside = true;
      for (const WindowAxis* axis : {&window.width, &window.height, &window.depth}) {
        const size_t padded =
            outer_output % axis->outputs * axis->stride + outer_tap % axis->taps * axis->dilation;
        inside = inside && padded >= axis->padding && padded < axis->padding + axis->extent;
        input += (padded - axis->padding) * scale;
        scale *= axis->extent;
        outer_output /= axis->outputs;
        outer_tap /= axis->taps;
      }
      if (inside) visit(output, tap, outer_output * scale + input);
    }
  }
}

// Sums and products of these are exact in any order, so one term missed or repeated shows.
inline std::vector<float> SmallIntegers(Random& random, size_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.Below(9)) - 4;
  return values;
}

}  // namespace lanefold::testing
