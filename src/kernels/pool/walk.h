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

// One of the nested loops over a window's taps. After each turn, it adds its jumps to the offsets
// where the loops within it have stopped. A jump backwards has wrapped.
struct TapLoop {
  size_t count;
  size_t input_jump;
  size_t weight_jump;
};

// Evenly spaced outputs whose windows are clipped alike. They may follow each other along any axis,
// even the batch. Offsets are those of channel 0.
struct Run {
  size_t pixels;
  size_t channels;
  size_t output;
  size_t output_stride;
  size_t input;      // Of the first output's first tap.
  size_t stride;     // From there to the next output's.
  size_t weight;     // Of the first tap, in a filter.
  size_t taps;       // How many of a window's are inside the input. There may be none.
  TapLoop loops[3];  // Innermost first.

  // If the windows and their outputs are one pixel apart, returns the run as a single pixel with
  // all their channels, which fills the vectors better. That is valid only for an op without
  // weights.
  Run Joined() const {
    Run run = *this;
    if (stride == channels && output_stride == channels) {
      run.channels *= pixels;
      run.pixels = 1;
    }
    return run;
  }

  // Calls `visit(input, weight)` with each tap's offsets, in rising order. `shift` is added to the
  // former, and `channel` to both.
  template <class Visit>
  LANEFOLD_INLINE void ForEachTap(size_t shift, size_t channel, Visit visit) const {
    size_t at = input + shift + channel;
    size_t tap = weight + channel;
    const auto jump = [&](const TapLoop& loop) LANEFOLD_INLINE_LAMBDA {
      at += loop.input_jump;
      tap += loop.weight_jump;
    };
    LANEFOLD_NO_UNROLL
    for (size_t planes = loops[2].count; planes > 0; --planes) {
      size_t rows = loops[1].count;
      LANEFOLD_NO_UNROLL
      do {
        size_t columns = loops[0].count;
        LANEFOLD_NO_UNROLL
        do {
          visit(at, tap);
          jump(loops[0]);
        } while (--columns > 0);
        jump(loops[1]);
      } while (--rows > 0);
      jump(loops[2]);
    }
  }
};

using Loop = FunctionRef<void(const Run&)>;

// Calls `loop`, which writes outputs, for every run. Without a pool, the shape alone fixes
// their order.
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
  return run.taps == 0 ? 0 : std::numeric_limits<T>::min();
}

// Returns the larger value. A NaN in `x` sets every bit of the result, which is a NaN that later
// calls keep.
LANEFOLD_INLINE F32x4 Larger(F32x4 best, F32x4 x) { return Max(best, x) | (x != x); }
LANEFOLD_INLINE I32x4 Larger(I32x4 best, I32x4 x) { return Max(best, x); }

}  // namespace lanefold::pooling
