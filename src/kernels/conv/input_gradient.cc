// The input's gradient, by phases. Along an axis of stride s, the positions p, p + s, p + 2s… are
// all read by the same taps, of consecutive windows. So each phase p is an ordinary convolution of
// the output's gradient, with those taps reversed: nothing is scattered, and no zeros are inserted.
#include <algorithm>
#include <numeric>

#include "src/kernels/conv/conv.h"
#include "src/kernels/conv/patches.h"
#include "src/kernels/conv/scatter.h"
#include "src/kernels/matmul/packing.h"
#include "src/kernels/matmul/strip.h"
#include "src/kernels/winograd/winograd.h"

namespace lanefold {
namespace {

using namespace matmul;

size_t PhaseCount(const WindowAxis& axis) { return std::min(axis.stride, axis.extent); }

// How far apart the taps of one phase lie in the filter.
size_t TapStep(const WindowAxis& axis) {
  return axis.stride / std::gcd(axis.stride, axis.dilation);
}

struct AxisPhase {
  size_t position;  // The first of the phase.
  size_t last_tap;
  size_t tap_step;
  WindowAxis window;  // Over the output's gradient. It may have no taps.

  // `phase` numbers the phases of all axes together, with a digit for each axis. This takes the
  // last digit for its own, and leaves the others in `phase`.
  AxisPhase(const WindowAxis& axis, size_t& phase)
      : position(phase % PhaseCount(axis)), last_tap(0), tap_step(TapStep(axis)) {
    phase /= PhaseCount(axis);
    window = {.extent = axis.outputs,
              .taps = 0,
              .dilation = axis.dilation * tap_step / axis.stride,
              .outputs = DivideRoundingUp(axis.extent - position, axis.stride)};
    const size_t padded = position + axis.padding;
    const size_t least_tap = axis.dilation == 1 ? padded % axis.stride : 0;
    for (size_t tap = least_tap; tap < std::min(tap_step, axis.taps); ++tap) {
      if (tap * axis.dilation % axis.stride != padded % axis.stride) continue;
      window.taps = DivideRoundingUp(axis.taps - tap, tap_step);
      last_tap = tap + (window.taps - 1) * tap_step;
      window.padding = last_tap * axis.dilation / axis.stride - padded / axis.stride;
      break;
    }
  }

  // Takes this axis's digit off `tap`, which numbers the phase's taps in the same way, and returns
  // that tap's position in the filter.
  size_t TakeTap(size_t& tap) const {
    const size_t own = tap % window.taps;
    tap /= window.taps;
    return last_tap - own * tap_step;
  }
};

class Phase {
 public:
  Phase(const ConvShape& shape, size_t index)
      : shape_(shape),
        x_(shape.window.width, index),
        y_(shape.window.height, index),
        z_(shape.window.depth, index) {}

  Window window() const { return {z_.window, y_.window, x_.window}; }

  // Returns the pixel of the input at which a stretch of the phase starts.
  size_t FirstPixel(const conv::Stretch& stretch) const {
    const auto& [done, count, image, z, y, x] = stretch;
    const auto& [depth, height, width] = shape_.window;
    const size_t plane = image * depth.extent + z_.position + z * depth.stride;
    const size_t line = plane * height.extent + y_.position + y * height.stride;
    return line * width.extent + x_.position + x * width.stride;
  }

  // Packs a panel of the filter. Its columns are the input's channels, and its depth is the phase's
  // taps times the output's channels.
  void Pack(const float* filter, Range columns, Range chain, float* panel) const {
    const size_t channels = shape_.out_channels;
    size_t skipped = chain.first % channels;
    for (size_t tap = chain.first / channels, left = chain.size; left > 0; ++tap, skipped = 0) {
      const size_t count = std::min(left, channels - skipped);
      const float* const matrix = filter + FilterTap(tap) * shape_.in_channels * channels;
      const Lines lines = Lines::Of(matrix, shape_.in_channels, channels, false);
      PackPanel(lines.Part(columns.first, columns.size, skipped), count, panel);
      panel += count * PanelWidth(columns.size);
      left -= count;
    }
  }

 private:
  size_t FilterTap(size_t tap) const {
    const size_t x = x_.TakeTap(tap);
    const size_t y = y_.TakeTap(tap);
    return (z_.TakeTap(tap) * shape_.window.height.taps + y) * shape_.window.width.taps + x;
  }

  const ConvShape& shape_;
  AxisPhase x_, y_, z_;
};

Range Clip(Range range, size_t end) {
  return {range.first,
          std::min(range.first + range.size, std::max(end, range.first)) - range.first};
}

// Computes one phase's share of `part`. The part was cut for the largest phase, so it is clipped
// first.
void MultiplyPhase(const ConvShape& shape, const Phase& phase, const float* output_gradient,
                   const float* filter, const Loops& loops, Part part) {
  const conv::Windows windows = {output_gradient, shape.out_channels, phase.window()};
  part.rows = Clip(part.rows, shape.batch * windows.window.output_pixels());
  part.depth = Clip(part.depth, windows.window.taps() * shape.out_channels);
  if (part.rows.size == 0) return;

  Strip strip(loops, part, shape.in_channels);
  for (const conv::Stretch& stretch : conv::CutIntoLines(windows.window, part.rows)) {
    strip.Place(stretch.done, stretch.count, phase.FirstPixel(stretch), shape.window.width.stride);
  }
  if (part.depth.size == 0) return strip.Clear();
  conv::Patches patches;
  strip.Multiply([&](Range chain) { return patches.Gather(windows, part.rows, chain); },
                 [&](Range columns, Range chain, float* buffer) {
                   phase.Pack(filter, columns, chain, buffer);
                   return buffer;
                 });
}

size_t PhaseCount(const Window& window) {
  return PhaseCount(window.depth) * PhaseCount(window.height) * PhaseCount(window.width);
}

// Weighs the two methods by a model of their nanoseconds for one image, which was fitted to both.
bool SuitsScatter(const ConvShape& shape) {
  const Window& window = shape.window;
  const auto real = [](size_t count) { return static_cast<float>(count); };
  const float line_runs = real(window.depth.taps * window.height.taps) /
                          (real(window.depth.stride) * real(window.height.stride));
  const float depth =
      line_runs * real(window.width.taps) / real(window.width.stride) * real(shape.out_channels);
  const float pixels = real(window.input_pixels());
  const float lines = real(window.depth.extent * window.height.extent * PhaseCount(window.width));
  // A line of a phase costs most if it meets the padding, as they all do unless it has one tap.
  const float borders =
      window.width.taps > window.width.stride
          ? 1
          : std::min(1.0f, 0.2f + real(window.height.span()) / real(window.height.extent));
  const float time = pixels * (2.3f + depth * (0.05f + 0.035f * real(shape.in_channels))) +
                     lines * (5.4f * line_runs + 0.055f * depth) * borders +
                     110 * real(PhaseCount(window)) / real(shape.batch);
  // Threads cannot share the scattering of one image, so a heavy layer must gain more by it.
  return (shape.out_channels < 16 ? 1.1f : 2.0f) * conv::ScatterTime(shape) < time;
}

// With a stride of 1 there is a single phase.
winograd::Layer TiledLayer(const ConvShape& shape, size_t tile_side) {
  return {tile_side, shape.batch, Phase(shape, 0).window(), shape.out_channels, shape.in_channels};
}

}  // namespace

size_t ConvShape::InputGradientDepth() const {
  size_t products = out_channels;
  for (const WindowAxis* axis : {&window.depth, &window.height, &window.width}) {
    products *= DivideRoundingUp(axis->taps, TapStep(*axis));
  }
  return products;
}

bool ConvInputGradientCommand::Check() const {
  if (!ConvShape::Fits(input_gradient, filter, window, output_gradient)) return false;
  const ConvShape shape = ConvShape::Of(input_gradient, filter, window, output_gradient);
  const winograd::Layer forward = {tile_side, shape.batch, shape.window, shape.in_channels,
                                   shape.out_channels};
  return tile_side == 1 || (forward.Check() && input_gradient.size > 0);
}

uint64_t ConvInputGradientCommand::ScratchBytes(size_t threads) const {
  if (input_gradient.size == 0) return 0;
  const ConvShape shape = ConvShape::Of(input_gradient, filter, window, output_gradient);
  const uint64_t scattering = conv::ScatterScratchBytes(shape);
  if (tile_side != 1)
    return std::max(scattering, TiledLayer(shape, tile_side).ScratchBytes(threads));
  if (SuitsScatter(shape)) return scattering;
  return std::max(scattering,
                  matmul::ScratchBytes(input_gradient.size, shape.InputGradientDepth()));
}

void ConvInputGradientCommand::Run(const Context& context) const {
  const ConvShape shape = ConvShape::Of(input_gradient, filter, window, output_gradient);
  const Machine machine = Machine::Of(context);
  const Epilogue nothing;
  if ((tile_side == 1 && SuitsScatter(shape)) ||
      conv::MustScatter(shape, {filter.data(), filter.size})) {
    return conv::ScatterGradient(shape, output_gradient.data(), filter.data(),
                                 input_gradient.data(), context);
  }
  if (tile_side != 1) {
    const Phase phase(shape, 0);
    const auto panels = [&](Range columns, Range chain, float* buffer) {
      phase.Pack(filter.data(), columns, chain, buffer);
      return buffer;
    };
    const winograd::Filter reversed = {shape.out_channels, shape.in_channels, panels};
    if (TiledLayer(shape, tile_side)
            .Run(output_gradient.data(), reversed, nullptr, nothing, input_gradient.data(),
                 context)) {
      return;
    }
  }
  const Job job = {.products = PhaseCount(shape.window),
                   .rows = shape.batch * Phase(shape, 0).window().output_pixels(),
                   .columns = shape.in_channels,
                   .depth = shape.InputGradientDepth(),
                   .output = input_gradient.data(),
                   .output_size = input_gradient.size,
                   .epilogue = nothing};
  ForEachPart(job, kStripLimits, machine, [&](const Part& part) {
    for (size_t i = 0; i < part.products.size; ++i) {
      const Phase phase(shape, part.products.first + i);
      MultiplyPhase(shape, phase, output_gradient.data(), filter.data(), machine.loops, part);
    }
  });
}

}  // namespace lanefold
