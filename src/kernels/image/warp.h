// Kernels that look up each output pixel at a position of its own. Images are [batch, height,
// width, channels].
#pragma once

#include <array>
#include <cstdint>

#include "src/base/tensor.h"
#include "src/kernels/image/sampling.h"

namespace lanefold {

// What lies beyond an image's edge: a fill value, its mirror image, its repetition, or the edge.
enum class Beyond : uint8_t { kConstant, kReflect, kWrap, kNearest };

// `projections` has eight numbers t for each image, or eight for all. Output pixel (x, y) is the
// input at ((t0 x + t1 y + t2) / k, (t3 x + t4 y + t5) / k), with k = t6 x + t7 y + 1.
struct TransformCommand {
  Interpolation interpolation;
  Beyond beyond;
  float fill;  // Also the value wherever a position is not finite.
  Input<float> input;
  Input<float> projections;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

struct Rotation {
  double sine;
  double cosine;
  double center_x;
  double center_y;
  std::array<float, 4> fill;  // For each four channels of a pixel that comes from outside.
};

// Turns each image, taking the nearest pixels.
struct RotateCommand {
  Rotation rotation;
  Input<float> input;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

}  // namespace lanefold
