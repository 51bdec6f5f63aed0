// Resizing whole images and boxes within them. Images are [batch, height, width, channels].
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/base/tensor.h"
#include "src/kernels/image/ruler.h"
#include "src/kernels/image/sampling.h"

namespace lanefold {

// A bilinear resize takes float32 or int32, and gives float32. The other moves pixels of any type.
struct ResizeCommand {
  Interpolation interpolation;
  Alignment alignment;
  Input<> input;
  Output<> output;

  bool Check() const;
  void Run(const Context& context) const;
};

// Gives each sample's gradient back to the pixels that a resize mixes it from.
struct ResizeGradientCommand {
  Interpolation interpolation;
  Alignment alignment;
  Input<float> output_gradient;
  Output<float> input_gradient;

  bool Check() const;
  uint64_t ScratchBytes(size_t threads) const;
  void Run(const Context& context) const;
};

// Makes an image of each box, from float32 or int32.
struct CropAndResizeCommand {
  Interpolation interpolation;
  float fill;  // The value of a sample outside its image.
  Input<> input;
  Input<float> boxes;         // Top, left, bottom and right for each, with the last pixel at 1.
  Input<int32_t> box_images;  // The image that each box is in.
  Output<float> output;

  bool Check() const;
  Status Run(const Context& context) const;
};

}  // namespace lanefold
