// Loops::convolve_cell. It has no static data, so that it can also be built into the module for
// fma.
#include <algorithm>

#include "src/base/inner_loop.h"
#include "src/kernels/depthwise/loops.h"

namespace lanefold::depthwise {
namespace {

// Computes the channels [from, end) of `count` outputs. A step takes `kPlaces` outputs, and
// `kVectors` vectors of `kLanes` channels. If it `kRepeats`, those are all made from one channel of
// the source. Where the channels run out, the last step overlaps the one before.
template <bool kRepeats, size_t kLanes, size_t kPlaces = kPlacesAtOnce, size_t kVectors = 1>
[[gnu::noinline]] void ConvolvePlaces(const Cell& cell, const Finish& finish, const Place* places,
                                      size_t count, size_t from, size_t end) {
  constexpr size_t kStep = kLanes * kVectors;
  LANEFOLD_NO_UNROLL
  for (const Place* const last = places + count; places < last; places += kPlaces) {
    size_t done = from;
    size_t repeated = 0;
    LANEFOLD_NO_UNROLL
    do {
      // Reading through Opaque keeps the compiler from loading these early and spilling them.
      const Cell& fresh = *Opaque(&cell);
      const size_t stop = kRepeats ? (repeated + 1) * fresh.multiplier : end;
      const size_t channel = kLanes < 4 ? done : std::min(done, stop - kStep);
      const float* corners[kPlaces];
      for (size_t i = 0; i < kPlaces; ++i)
        corners[i] = Opaque(Opaque(places)[i].corner + (kRepeats ? repeated : channel));
      F32x4 sums[kPlaces * kVectors] = {};
      LANEFOLD_NO_UNROLL
      for (const Tap* tap = fresh.taps; tap != fresh.taps_end; ++tap) {
        const float* const weights = Opaque(tap->weights + channel);
        const float* pixels[kPlaces];
        for (size_t i = 0; i < kPlaces; ++i) pixels[i] = Opaque(corners[i] + tap->offset);
        const auto load = [](const float* at) LANEFOLD_INLINE_LAMBDA {
          return kLanes == 4 ? LoadInOrder(at) : LoadUpTo(at, kLanes);
        };
        for (size_t j = 0; j < kVectors; ++j) {
          const F32x4 weight = load(weights + 4 * j);
          for (size_t i = 0; i < kPlaces; ++i) {
            F32x4& sum = sums[i * kVectors + j];
            sum =
                MultiplyAdd(kRepeats ? LoadSplat(pixels[i]) : load(pixels[i] + 4 * j), weight, sum);
          }
        }
      }
      Opaque(&finish)->template Apply<kVectors>(sums, channel);
      LANEFOLD_UNROLL
      for (size_t i = 0; i < kPlaces; ++i) {
        float* const to = Opaque(Opaque(places)[i].output + channel);
        for (size_t j = 0; j < kVectors; ++j) {
          const F32x4 sum = sums[i * kVectors + j];
          kLanes == 4 ? StoreInOrder(to + 4 * j, sum) : StoreUpTo(to, sum, kLanes);
        }
      }
      done = channel + kStep;
      if (kRepeats && done == stop) ++repeated;
    } while (done < end && (kRepeats || kLanes == 4));
  }
}

}  // namespace

void ConvolveCell(const Cell& cell, const Finish& finish, const Place* places, size_t count) {
  const size_t channels = cell.channels;
  const auto by = [&](auto loop) { loop(cell, finish, places, count, 0, channels); };
  if (cell.multiplier % 8 == 0) return by(ConvolvePlaces<true, 4, kPlacesAtOnce, 2>);
  if (cell.multiplier > 3) return by(ConvolvePlaces<true, 4>);
  if (cell.multiplier == 3) return by(ConvolvePlaces<true, 3>);
  if (cell.multiplier == 2) return by(ConvolvePlaces<true, 2>);
  if (channels == 3) return by(ConvolvePlaces<false, 3>);
  if (channels == 2) return by(ConvolvePlaces<false, 2>);
  if (channels == 1) return by(ConvolvePlaces<false, 1>);
  // One more block is quicker than three single vectors.
  const size_t rest = channels % kBlock;
  const size_t wide = rest > 8 && channels > kBlock ? channels : channels - rest;
  if (wide != 0) {
    const size_t odd = count % 2;
    ConvolvePlaces<false, 4, 2, kBlock / 4>(cell, finish, places, count - odd, 0, wide);
    ConvolvePlaces<false, 4, 1, kBlock / 4>(cell, finish, places + count - odd, odd, 0, wide);
  }
  if (wide != channels) ConvolvePlaces<false, 4>(cell, finish, places, count, wide, channels);
}

}  // namespace lanefold::depthwise
