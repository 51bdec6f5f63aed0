#include "src/kernels/conv/cells.h"

#include <algorithm>
#include <span>
#include <utility>

#include "src/base/inner_loop.h"
#include "src/base/loop_nest.h"
#include "src/base/magnitudes.h"
#include "src/kernels/matmul/strip.h"

namespace lanefold::conv {
namespace {

using namespace matmul;

// A task takes a box of up to this many consecutive pixels of the output, and cuts it into cells.
constexpr size_t kTaskPixels = 4096;

// The width, the height, the depth, and the batch as an axis of one tap.
constexpr size_t kAxes = 4;

struct Axis {
  WindowAxis window;
  // These are the floats from one position to the next, and the terms from one tap to the next.
  size_t input_step;
  size_t output_step;
  size_t term_step;
  size_t task_outputs;
};

struct Cell {
  Range outputs[kAxes];
  Range taps[kAxes];
};

// The axes of a layer, cut into tasks.
struct Boxes {
  Axis axes[kAxes];
  size_t tasks = 1;

  explicit Boxes(const ConvShape& shape) {
    const WindowAxis batch = {.extent = shape.batch, .outputs = shape.batch};
    const WindowAxis* windows[] = {&shape.window.width, &shape.window.height, &shape.window.depth,
                                   &batch};
    Axis next = {{}, shape.in_channels, shape.out_channels, shape.in_channels, kTaskPixels};
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < kAxes; ++i) {
      const WindowAxis& window = next.window = *windows[i];
      axes[i] = next;
      axes[i].task_outputs = EvenSize(window.outputs, next.task_outputs, 1);
      tasks *= DivideRoundingUp(window.outputs, axes[i].task_outputs);
      next.input_step *= window.extent;
      next.output_step *= window.outputs;
      next.term_step *= window.taps;
      next.task_outputs = std::max<size_t>(1, next.task_outputs / window.outputs);
    }
  }
};

struct Layer {
  const ConvShape& shape;
  const Axis* axes;
  const float* input;
  const float* filter;
  const Epilogue& epilogue;
  float* output;
  Loops loops;
};

// The terms of one chain.
struct List {
  size_t count = 0;
  size_t offsets[kChain];  // In the input.
  size_t rows[kChain];     // In the filter, as a matrix.
};

// Multiplies the rows of a strip by one chain of terms, for every output channel.
[[gnu::noinline]] void MultiplyChain(const Layer& layer, Strip& strip, const float* const* corners,
                                     const List& list, Range chain) {
  const size_t width = layer.shape.out_channels;
  F32x4 weights[2 * kChain];
  for (size_t first = 0; first < width; first += 8) {
    const Range columns = {first, std::min<size_t>(8, width - first)};
    F32x4* to = weights;
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < list.count; ++i) {
      const float* const from = layer.filter + list.rows[i] * width + first;
      *to++ = LoadUpTo(from, columns.size);
      if (columns.size > 4) *to++ = LoadUpTo(from + 4, columns.size - 4);
    }
    strip.MultiplyTerms(columns, chain, {corners, list.offsets, list.count},
                        reinterpret_cast<const float*>(weights));
  }
}

// Lists a cell's terms in order, and multiplies each chain of them as it fills.
[[gnu::noinline]] void MultiplyStrip(const Layer& layer, const Cell& cell, Strip& strip,
                                     const float* const* corners) {
  const size_t depth = layer.shape.OutputDepth();
  const size_t channels = layer.shape.in_channels;
  const Axis* const axes = layer.axes;
  Range chain = {0, std::min(depth, ChainSize(depth, kChain))};
  List list;
  const auto reach = [&](size_t term) {
    while (term >= chain.first + chain.size && chain.size > 0) {
      MultiplyChain(layer, strip, corners, list, chain);
      list.count = 0;
      chain.first += chain.size;
      chain.size = std::min(chain.size, depth - chain.first);
    }
  };
  const auto term_of = [&](size_t axis, size_t tap) {
    return (cell.taps[axis].first + tap) * axes[axis].term_step;
  };
  const auto offset_of = [&](size_t axis, size_t tap) {
    return tap * axes[axis].window.dilation * axes[axis].input_step;
  };
  for (size_t z = 0; z < cell.taps[2].size; ++z) {
    for (size_t y = 0; y < cell.taps[1].size; ++y) {
      for (size_t x = 0; x < cell.taps[0].size; ++x) {
        const size_t term = term_of(2, z) + term_of(1, y) + term_of(0, x);
        const size_t offset = offset_of(2, z) + offset_of(1, y) + offset_of(0, x);
        for (size_t channel = 0; channel < channels; ++channel) {
          reach(term + channel);
          list.offsets[list.count] = offset + channel;
          list.rows[list.count++] = term + channel;
        }
      }
    }
  }
  reach(depth);
}

[[gnu::noinline]] void ConvolveCell(const Layer& layer, const Cell& cell) {
  // The walk goes over the input and the output, in lines along the first axis that is not short.
  Loop<2> loops[kAxes];
  size_t corner = 0;
  size_t first = 0;
  size_t left = 1;
  size_t has_terms = 1;
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < kAxes; ++i) {
    const Axis& axis = layer.axes[i];
    const Range outputs = cell.outputs[i];
    corner += axis.window.Position(outputs.first, cell.taps[i].first) * axis.input_step;
    first += outputs.first * axis.output_step;
    left *= outputs.size;
    if (cell.taps[i].size == 0) has_terms = 0;
    loops[i] = {outputs.size, {axis.window.stride * axis.input_step, axis.output_step}};
    if (loops[0].extent < std::min<size_t>(outputs.size, 4)) std::swap(loops[0], loops[i]);
  }
  const Loop<2> line = loops[0];
  LoopNest<2> lines;
  LANEFOLD_NO_UNROLL
  for (size_t i = kAxes; i-- > 1;) lines.Append(loops[i]);

  Odometer<2> at(lines);
  for (size_t along = 0; left > 0;) {
    const size_t rows = std::min(left, kStripRows);
    const Part part = {{},           {0, rows},     {}, {0, layer.shape.OutputDepth()},
                       layer.output, layer.epilogue};
    Strip strip(layer.loops, part, 1);
    const float* corners[kStripRows];
    for (size_t row = 0; row < rows;) {
      const size_t count = std::min(rows - row, line.extent - along);
      strip.Place(row, count, first + at.offset(1) + along * line.strides[1], line.strides[1]);
      const size_t start = has_terms * (corner + at.offset(0) + along * line.strides[0]);
      const size_t step = has_terms * line.strides[0];
      for (size_t i = 0; i < count; ++i) corners[row + i] = layer.input + (start + i * step);
      row += count;
      along += count;
      if (along < line.extent) continue;
      along = 0;
      at.Advance();
    }
    RepeatLastRow(corners, rows);
    MultiplyStrip(layer, cell, strip, corners);
    left -= rows;
  }
}

// Cuts the first `axes` axes of a task's `box` into cells. `cell` holds the others.
void CutIntoCells(const Layer& layer, const Range* box, size_t axes, Cell& cell) {
  if (axes == 0) return ConvolveCell(layer, cell);
  const size_t i = axes - 1;
  const size_t end = box[i].first + box[i].size;
  for (size_t output = box[i].first; output < end; output += cell.outputs[i].size) {
    cell.taps[i] = layer.axes[i].window.TapsInside(output);
    cell.outputs[i] = {output,
                       std::min(end, layer.axes[i].window.EndOfOutputsWith(cell.taps[i])) - output};
    CutIntoCells(layer, box, i, cell);
  }
}

}  // namespace

size_t PixelsPerCell(const ConvShape& shape) {
  size_t pixels = 1;
  size_t cells = 1;
  for (const Axis& axis : Boxes(shape).axes) {
    const WindowAxis& window = axis.window;
    size_t cuts = 0;
    for (size_t output = window.EndOfOutputsWith(window.TapsInside(0)); output < window.outputs;
         ++cuts) {
      output = window.EndOfOutputsWith(window.TapsInside(output));
    }
    pixels *= axis.task_outputs;
    cells *= std::min(axis.task_outputs, 1 + cuts / (window.outputs / axis.task_outputs));
  }
  return pixels / cells;
}

bool ConvolveByCells(const ConvShape& shape, const float* input, const float* filter,
                     const Epilogue& epilogue, float* output, ThreadPool* pool) {
  const size_t depth = shape.OutputDepth();
  const size_t width = shape.out_channels;
  const std::span weights(filter, depth * width);
  if (shape.window.input_pixels() == 0 || depth == 0 || depth > kSegment ||
      HoldsNonFinite(weights)) {
    return false;
  }
  const Boxes boxes(shape);
  const Layer layer = {shape, boxes.axes, input, filter, epilogue, output, GetLoops()};
  const uint64_t cost = uint64_t{shape.FilterGradientDepth()} * RoundUp(width, 4) * (depth + 4);
  ParallelFor(pool, boxes.tasks, cost, [&](size_t task) {
    Range box[kAxes];
    size_t first = 0;
    size_t pixels = 1;
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < kAxes; ++i) {
      const Axis& axis = boxes.axes[i];
      const size_t cuts = DivideRoundingUp(axis.window.outputs, axis.task_outputs);
      box[i] = EvenPart(axis.window.outputs, cuts, task % cuts);
      task /= cuts;
      first += box[i].first * axis.output_step;
      pixels *= box[i].size;
    }
    Cell cell;
    CutIntoCells(layer, box, kAxes, cell);
    FinishInCache(epilogue, output, first, pixels, width, {0, width});
  });
  return true;
}

}  // namespace lanefold::conv
