#include "src/kernels/conv/patches.h"

#include <algorithm>
#include <utility>

namespace lanefold::conv {
namespace {

using matmul::kChain;
using matmul::kStripRows;

// With fewer channels than this, neighbouring taps are joined into one run.
constexpr size_t kShortRun = 16;

constexpr float kZeros[kChain] = {};

// Whether the windows of `count` outputs from `first` on all lie inside the input.
bool IsInside(const WindowAxis& axis, size_t first, size_t count) {
  return axis.Position(first, 0) < axis.extent &&
         axis.Position(first + count - 1, axis.taps - 1) < axis.extent;
}

// Finds one run of every window along a line of the input.
struct RunFinder {
  size_t extent;
  size_t stride;
  size_t channels;
  Run run;
  float* copies;

  // Handles a run that starts at `position` of the line and is not wholly inside it. It returns
  // zeros if the run is all padding, and otherwise a padded copy.
  LANEFOLD_INLINE const float* Straddle(const float* line, size_t position) {
    if (position + run.taps - 1 >= extent + run.taps - 1) return kZeros;
    const size_t first = position * channels + run.skipped;
    const size_t size = extent * channels;
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < run.length; i += 4) {
      const size_t at = first + i;
      const auto element = [&](size_t lane) {
        return at + lane < size ? line + (at + lane) : kZeros;
      };
      const bool is_whole = at < size && at + 3 < size;
      Store(copies + i, is_whole             ? Load(line + at)
                        : at + 3 >= size + 3 ? F32x4{}
                                             : F32x4{wasm_f32x4_make(*element(0), *element(1),
                                                                     *element(2), *element(3))});
    }
    return std::exchange(copies, copies + run.length);
  }

  // Writes where the run starts in each of `count` windows. In the first it starts at `position`.
  LANEFOLD_INLINE void Find(const float* line, size_t position, size_t count,
                            const float** starts) {
    const size_t inside = extent < run.taps ? 0 : extent - run.taps + 1;
    // The runs that are wholly inside the line are consecutive, so the others are dealt with first,
    // from both ends.
    for (; count > 0 && position >= inside; --count, position += stride) {
      *starts++ = Straddle(line, position);
    }
    for (; count > 0 && position + (count - 1) * stride >= inside; --count) {
      starts[count - 1] = Straddle(line, position + (count - 1) * stride);
    }
    const size_t first = position * channels + run.skipped;
    for (size_t i = 0; i < count; ++i) starts[i] = line + (first + i * (stride * channels));
  }
};

}  // namespace

Stretches CutIntoLines(const Window& window, Range pixels) {
  const size_t line = pixels.first / window.width.outputs;
  const size_t plane = line / window.height.outputs;
  Stretch next = {.done = 0,
                  .count = 0,
                  .image = plane / window.depth.outputs,
                  .z = plane % window.depth.outputs,
                  .y = line % window.height.outputs,
                  .x = pixels.first % window.width.outputs};
  Stretches stretches;
  for (; next.done < pixels.size; next.done += next.count, next.x = 0) {
    next.count = std::min(window.width.outputs - next.x, pixels.size - next.done);
    stretches.push_back(next);
    if (++next.y < window.height.outputs) continue;
    next.y = 0;
    if (++next.z < window.depth.outputs) continue;
    next.z = 0;
    ++next.image;
  }
  return stretches;
}

Runs CutIntoRuns(const Window& window, size_t channels, bool joined, Range elements) {
  const auto& [depth, height, width] = window;
  Runs runs;
  const size_t tap = elements.first / channels;
  Run next = {tap / width.taps / height.taps,
              tap / width.taps % height.taps,
              tap % width.taps,
              elements.first % channels,
              0,
              0};
  for (size_t left = elements.size; left > 0;) {
    const size_t taps = joined ? width.taps - next.x : 1;
    next.length = std::min(left, taps * channels - next.skipped);
    next.taps = joined ? DivideRoundingUp(next.skipped + next.length, channels) : 1;
    runs.push_back(next);
    left -= next.length;
    next.skipped = 0;
    next.x += taps;
    if (next.x < width.taps) continue;
    next.x = 0;
    if (++next.y < height.taps) continue;
    next.y = 0;
    ++next.z;
  }
  return runs;
}

matmul::Rows Patches::Gather(const Windows& windows, Range pixels, Range elements) {
  const auto& [depth, height, width] = windows.window;
  const size_t channels = windows.channels;
  const bool joined = windows.may_join && channels < kShortRun && width.dilation == 1;
  const Runs runs = CutIntoRuns(windows.window, channels, joined, elements);

  // Where no window of a stretch meets the padding, each run lies at one offset from their corners.
  size_t corners[kStripRows] = {};
  Stretches borders;
  const Stretches stretches = CutIntoLines(windows.window, pixels);
  for (const Stretch& stretch : stretches) {
    const auto [done, count, image, z, y, x] = stretch;
    if (!IsInside(width, x, count) || !IsInside(height, y, 1) || !IsInside(depth, z, 1)) {
      borders.push_back(stretch);
      continue;
    }
    const size_t line =
        (image * depth.extent + depth.Position(z, 0)) * height.extent + height.Position(y, 0);
    const size_t first = (line * width.extent + width.Position(x, 0)) * channels;
    for (size_t i = 0; i < count; ++i) corners[done + i] = first + i * (width.stride * channels);
  }

  RunFinder finder = {width.extent, width.stride, channels, {}, copies_};
  for (size_t i = 0; i < runs.size(); ++i) {
    const Run& run = finder.run = runs[i];
    lengths_[i] = run.length;
    const float** const starts = starts_ + i * kStripRows;
    if (borders.size() < stretches.size()) {
      const size_t line = run.z * depth.dilation * height.extent + run.y * height.dilation;
      const float* const from =
          windows.input + ((line * width.extent + run.x * width.dilation) * channels + run.skipped);
      for (size_t row = 0; row < pixels.size; ++row) starts[row] = from + corners[row];
    }
    for (const Stretch& stretch : borders) {
      const size_t plane = depth.Position(stretch.z, run.z);
      const size_t row = height.Position(stretch.y, run.y);
      if (plane >= depth.extent || row >= height.extent) {
        std::fill_n(starts + stretch.done, stretch.count, kZeros);
        continue;
      }
      const size_t line = (stretch.image * depth.extent + plane) * height.extent + row;
      finder.Find(windows.input + line * width.extent * channels, width.Position(stretch.x, run.x),
                  stretch.count, starts + stretch.done);
    }
    matmul::RepeatLastRow(starts, pixels.size);
  }
  return {starts_, lengths_, runs.size()};
}

}  // namespace lanefold::conv
