// The driver of every pooling op. It clips the windows, so that an op's loop meets no padding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "src/base/function_ref.h"
#include "src/base/inner_loop.h"
#include "src/base/simd.h"
#include "src/kernels/pool/pool.h"

namespace lanefold::pooling {

// The elements from one tap to the next, along each axis.
struct Steps {
  size_t depth;
  size_t height;
  size_t width;
};

// Neighbouring outputs of one row, whose windows are clipped alike. Offsets are those of channel 0.
struct Run {
  size_t pixels;
  size_t channels;
  size_t output;
  size_t input;    // Of the first output's first tap.
  size_t stride;   // From there to the next output's.
  size_t weight;   // Of that tap, in a filter.
  size_t picture;  // Where the input's current picture starts.
  // The window has this many taps inside the input, along each axis. If it has none, `depth` is
  // zero.
  size_t depth;
  size_t height;
  size_t width;
  Steps input_steps;
  Steps weight_steps;

  size_t taps() const { return depth * height * width; }

  // Returns the offset just past the last element that the run reads, if it reads any.
  size_t End() const {
    return input + (pixels - 1) * stride + (depth - 1) * input_steps.depth +
           (height - 1) * input_steps.height + (width - 1) * input_steps.width + channels;
  }

  // If the windows are one pixel apart, returns the run as a single pixel with all their channels,
  // which fills the vectors better. That is valid only for an op without weights.
  Run Joined() const {
    Run run = *this;
    if (stride == channels) {
      run.channels *= pixels;
      run.pixels = 1;
    }
    return run;
  }

  // Calls `visit(input, weight)` with each tap's offsets, in rising order, and `end_row` after each
  // row of them. `shift` is added to the former, and `channel` to both.
  template <class Visit, class EndRow>
  LANEFOLD_INLINE void ForEachTap(size_t shift, size_t channel, Visit visit, EndRow end_row) const {
    LANEFOLD_NO_UNROLL
    for (size_t d = 0; d < depth; ++d) {
      size_t h = 0;
      LANEFOLD_NO_UNROLL
      do {
        size_t at = input + shift + channel + d * input_steps.depth + h * input_steps.height;
        size_t tap = weight + channel + d * weight_steps.depth + h * weight_steps.height;
        size_t left = width;
        LANEFOLD_NO_UNROLL
        do {
          visit(at, tap);
          at += input_steps.width;
          tap += weight_steps.width;
        } while (--left > 0);
        end_row();
      } while (++h < height);
    }
  }
  template <class Visit>
  LANEFOLD_INLINE void ForEachTap(size_t shift, size_t channel, Visit visit) const {
    ForEachTap(shift, channel, visit, [] {});
  }
};

using Loop = FunctionRef<void(const Run&)>;

// Calls `loop`, which writes outputs, for every run. Without a pool, the runs come in order.
void ForEachRun(const PoolShape& shape, Loop loop, ThreadPool* pool);

// Clears `dx`, and calls `loop`, which adds to it, for every run. The runs of one picture are taken
// in order by one thread, so that additions never race.
void ScatterRuns(const PoolShape& shape, float* dx, Loop loop, ThreadPool* pool);

// An array of four-byte elements, read a vector at a time whatever the number of channels.
template <class T>
struct Source {
  const T* data;
  size_t size;

  // Lanes past the end of a pixel belong to the next, and those past the end of the array are zero.
  LANEFOLD_INLINE Vec<T> At(size_t at) const {
    if (at + 4 <= size) [[likely]] {
      return Load(data + at);
    }
    return LoadFirst(data + at, size - at);
  }
};

template <class T>
Source<T> InputOf(const PoolShape& shape, const void* input) {
  return {static_cast<const T*>(input), shape.batch * shape.window.input_pixels() * shape.channels};
}

LANEFOLD_INLINE void StoreUpTo(int32_t* to, I32x4 v, size_t count) {
  if (count >= 4) return Store(to, v);
  StoreFirst(to, v, count);
}
using lanefold::LoadUpTo;
using lanefold::StoreUpTo;

// What a maximum starts from.
template <class T>
T Lowest(const Run& run) {
  if constexpr (std::numeric_limits<T>::has_infinity) return -std::numeric_limits<T>::infinity();
  return run.depth == 0 ? 0 : std::numeric_limits<T>::min();
}

// Returns the larger value. A NaN in `x` sets every bit of the result, which is a NaN that later
// calls keep.
LANEFOLD_INLINE F32x4 Larger(F32x4 best, F32x4 x) { return Max(best, x) | (x != x); }
LANEFOLD_INLINE I32x4 Larger(I32x4 best, I32x4 x) { return Max(best, x); }

}  // namespace lanefold::pooling
