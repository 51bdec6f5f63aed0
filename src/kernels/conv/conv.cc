#include "src/kernels/conv/conv.h"

#include "src/kernels/conv/cells.h"
#include "src/kernels/conv/patches.h"
#include "src/kernels/matmul/matmul.h"
#include "src/kernels/matmul/packing.h"
#include "src/kernels/matmul/strip.h"
#include "src/kernels/winograd/winograd.h"

namespace lanefold {
namespace {

using namespace matmul;

// Whether the windows are the input cut into pieces: each a pixel, or a whole image.
bool WindowsAreDenseRows(const Window& window) {
  bool pixels = true;
  bool images = true;
  for (const WindowAxis* axis : {&window.depth, &window.height, &window.width}) {
    if (axis->padding != 0) return false;
    pixels &= axis->taps == 1 && axis->stride == 1 && axis->outputs == axis->extent;
    images &= axis->taps == axis->extent && axis->dilation == 1 && axis->outputs == 1;
  }
  return pixels || images;
}

// Dot products add in an order of their own. So neither the padding nor the input's shape has a say
// here, only the length of a line of the filter and of the output.
bool SuitsDots(const ConvShape& shape, size_t line_taps, size_t line_outputs) {
  // A short line has many windows that are copied, which only long runs repay.
  const bool is_short = line_outputs < 16 && shape.in_channels < kLeastDotRun;
  return shape.out_channels <= 2 &&
         line_taps * shape.in_channels >= kLeastDotRun * (is_short ? 4 : 1);
}

// Strips are as fast with many channels, or where most windows lie in long lines, in long runs and
// clear of the padding.
bool SuitsCells(const ConvShape& shape) {
  const WindowAxis& width = shape.window.width;
  if (shape.in_channels * shape.out_channels > 512) return false;
  const size_t run = shape.in_channels * (width.dilation == 1 ? width.taps : 1);
  const bool is_padded = width.Interior().size < width.outputs - width.outputs / 5;
  if (!is_padded && run > 100 / std::min<size_t>(width.outputs, 16)) return false;
  // A cell must repay listing its terms, and the fixed cost of setting it up.
  const bool has_costly_runs = run < 12 || (is_padded && width.outputs < 4);
  const size_t least = std::max(has_costly_runs ? std::min<size_t>(width.outputs, 4) : 16,
                                DivideRoundingUp(256, std::max<size_t>(shape.OutputDepth(), 1)));
  return shape.batch * shape.window.output_pixels() >= least && conv::PixelsPerCell(shape) >= least;
}

winograd::Layer TiledLayer(const ConvCommand& conv) {
  const ConvShape shape = ConvShape::Of(conv.input, conv.filter, conv.window, conv.output);
  return {conv.tile_side, shape.batch, shape.window, shape.in_channels, shape.out_channels};
}

}  // namespace

Window WithoutIdleAxes(Window window) {
  for (int i = 0; i < 2; ++i) {
    const WindowAxis& axis = window.width;
    if (axis.extent != 1 || axis.taps != 1 || axis.outputs != 1 || axis.padding != 0) break;
    window = {{}, window.depth, window.height};
  }
  return window;
}

bool ConvShape::Fits(const Tensor& input, const Tensor& filter, const WindowFields& window,
                     const Tensor& output) {
  const size_t rank = input.rank();
  return (rank == 4 || rank == 5) && filter.rank() == rank && output.rank() == rank &&
         input.shape[0] == output.shape[0] && input.shape.back() == filter.shape[rank - 2] &&
         output.shape.back() == filter.shape.back() &&
         window.Bind(input.shape, filter.shape, output.shape).Check().ok();
}

ConvShape ConvShape::Of(const Tensor& input, const Tensor& filter, const WindowFields& window,
                        const Tensor& output) {
  return {input.shape[0], WithoutIdleAxes(window.Bind(input.shape, filter.shape, output.shape)),
          input.shape.back(), output.shape.back()};
}

bool ConvCommand::Check() const {
  if (!ConvShape::Fits(input, filter, window, output) || !epilogue.Check(output)) return false;
  if (tile_side == 1) return !packed || packed.size == filter.size;
  const winograd::Layer layer = TiledLayer(*this);
  return layer.Check() && (!packed || packed.size == winograd::TransformedFloats(
                                                         tile_side, layer.channels, layer.columns));
}

uint64_t ConvCommand::ScratchBytes(size_t threads) const {
  if (tile_side != 1) return TiledLayer(*this).ScratchBytes(threads);
  return matmul::ScratchBytes(output.size,
                              ConvShape::Of(input, filter, window, output).OutputDepth());
}

void ConvCommand::Run(const Context& context) const {
  const ConvShape shape = ConvShape::Of(input, filter, window, output);
  const Machine machine = Machine::Of(context);
  const Epilogue finish = epilogue.Bind();
  const size_t pixels = shape.batch * shape.window.output_pixels();
  const size_t width = shape.out_channels;
  const size_t depth = shape.OutputDepth();
  const Weights weights = {Lines::Of(filter.data(), width, depth, true), depth,
                           tile_side == 1 ? packed.data() : nullptr};
  if (tile_side != 1 && TiledLayer(*this).Run(input.data(), {shape.in_channels, width, weights},
                                              packed.data(), finish, output.data(), context)) {
    return;
  }
  if (AddsInOrder(pixels, width) && WindowsAreDenseRows(shape.window)) {
    return MatMul({{}, {}, pixels, width, depth, false, false}, input.data(), filter.data(),
                  weights.packed, finish, output.data(), machine);
  }

  const size_t line_taps = window.width.dilation == 1 ? filter.shape[filter.rank() - 3] : 1;
  const bool by_dots = SuitsDots(shape, line_taps, output.shape[output.rank() - 2]);
  if (!by_dots && SuitsCells(shape) &&
      conv::ConvolveByCells(shape, input.data(), filter.data(), finish, output.data(),
                            context.pool)) {
    return;
  }

  // Dot products keep to the lines of the filter, even if an idle axis has been dropped.
  const conv::Windows windows = {input.data(), shape.in_channels, shape.window,
                                 !by_dots || line_taps > 1};
  const Job job = {1, pixels, width, depth, output.data(), output.size, finish};
  ForEachPart(job, kStripLimits, machine, [&](const Part& part) {
    conv::Patches patches;
    Strip strip(machine.loops, part, width, !by_dots);
    strip.Place(0, part.rows.size, part.rows.first);
    strip.Multiply([&](Range chain) { return patches.Gather(windows, part.rows, chain); }, weights);
  });
}

bool ConvFilterGradientCommand::Check() const {
  return ConvShape::Fits(input, filter_gradient, window, output_gradient);
}

uint64_t ConvFilterGradientCommand::ScratchBytes(size_t /*threads*/) const {
  return matmul::ScratchBytes(
      filter_gradient.size,
      ConvShape::Of(input, filter_gradient, window, output_gradient).FilterGradientDepth());
}

// The gradient is the product of the transposed windows and the output's gradient, so the pixels of
// the batch are the depth that is summed over.
void ConvFilterGradientCommand::Run(const Context& context) const {
  const ConvShape shape = ConvShape::Of(input, filter_gradient, window, output_gradient);
  const Machine machine = Machine::Of(context);
  const size_t height = shape.OutputDepth();
  const size_t width = shape.out_channels;
  const size_t pixels = shape.FilterGradientDepth();
  const conv::Windows windows = {input.data(), shape.in_channels, shape.window};
  const Weights gradients = {Lines::Of(output_gradient.data(), width, pixels, true), pixels,
                             nullptr};
  const Epilogue nothing;
  const Job job = {1, height, width, pixels, filter_gradient.data(), filter_gradient.size, nothing};
  ForEachPart(job, kStripLimits, machine, [&](const Part& part) {
    conv::Patches patches;
    DenseRows transposed;
    const auto transpose = [&](Range chain) {
      for (size_t done = 0; done < chain.size; done += kStripRows) {
        const size_t count = std::min(kStripRows, chain.size - done);
        const Rows rows = patches.Gather(windows, {chain.first + done, count}, part.rows);
        for (size_t run = 0, row = 0; run < rows.runs; row += rows.lengths[run++]) {
          transposed.CopyTransposed(rows.starts + run * kStripRows, {row, rows.lengths[run]},
                                    {done, count});
        }
      }
      return transposed.Copies(part.rows.size, chain.size);
    };
    Strip strip(machine.loops, part, width);
    strip.Place(0, part.rows.size, part.rows.first);
    strip.Multiply(transpose, gradients);
  });
}

}  // namespace lanefold
