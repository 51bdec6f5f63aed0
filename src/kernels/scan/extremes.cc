// Every loop takes a running maximum. Flipping some bits of the elements, on the way in and on the
// way out, turns that into a minimum, or gives signed integers the order of unsigned ones.
#include <algorithm>
#include <bit>
#include <limits>
#include <type_traits>

#include "src/base/simd.h"
#include "src/kernels/scan/scan.h"

namespace lanefold {
namespace {

// A mask is NaN as a float, and Max keeps a NaN that is its first operand.
template <class T>
LANEFOLD_INLINE Vec<T> Nans(Vec<T> x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

// Scans `steps` elements that lie `step` apart. A float's only bit to flip is its sign.
template <class T>
void ScanLine(const void* input, void* output, size_t steps, ptrdiff_t step, uint64_t flips) {
  const auto* from = static_cast<const T*>(input);
  auto* to = static_cast<T*>(output);
  if constexpr (std::is_integral_v<T>) {
    T best = 0;
    LANEFOLD_NO_UNROLL
    for (ptrdiff_t at = 0; steps > 0; --steps, at += step) {
      best = std::max(best, static_cast<T>(from[at] ^ flips));
      to[at] = static_cast<T>(best ^ flips);
    }
  } else {
    const Vec<T> sign = Splat(flips == 0 ? 0 : -T{0});
    Vec<T> best = Splat(-std::numeric_limits<T>::infinity());
    Vec<T> nans = {};
    LANEFOLD_NO_UNROLL
    for (ptrdiff_t at = 0; steps > 0; --steps, at += step) {
      const Vec<T> x = Splat(from[at]) ^ sign;
      best = Max(best, x);
      nans = nans | Nans(x);
      StoreFirst(to + at, (best ^ sign) | nans, 1);
    }
  }
}

// Takes one step of at least four lines. The last vector may overlap its neighbour.
template <class T>
void StepLines(const void* earlier, const void* input, void* output, size_t width, uint64_t flips) {
  const auto* before = static_cast<const T*>(earlier);
  const auto* from = static_cast<const T*>(input);
  auto* to = static_cast<T*>(output);
  if constexpr (std::is_integral_v<T>) {
    const auto flip = static_cast<T>(flips);
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < width; ++i) to[i] = std::max<T>(before[i] ^ flip, from[i] ^ flip) ^ flip;
  } else {
    const Vec<T> sign = Splat(flips == 0 ? 0 : -T{0});
    LANEFOLD_NO_UNROLL
    for (size_t slot = 0; slot < width; slot += Vec<T>::kLanes) {
      const size_t at = std::min(slot, width - Vec<T>::kLanes);
      const Vec<T> x = Load(from + at) ^ sign;
      Store(to + at, (Max(Load(before + at) ^ sign, x) ^ sign) | Nans(x));
    }
  }
}

struct Loops {
  decltype(&ScanLine<float>) scan_line;
  decltype(&StepLines<float>) step_lines;
};
template <class T>
constexpr Loops kLoops = {ScanLine<T>, StepLines<T>};

Loops LoopsFor(DType dtype) {
  if (IsFloat(dtype)) return dtype == DType::kFloat32 ? kLoops<float> : kLoops<double>;
  constexpr Loops kBySize[] = {kLoops<uint8_t>, kLoops<uint16_t>, kLoops<uint32_t>,
                               kLoops<uint64_t>};
  return kBySize[std::countr_zero(SizeOf(dtype))];
}

}  // namespace

void CumulativeExtreme(const Scan& scan, bool is_max, DType dtype, const void* input,
                       void* output) {
  using enum DType;
  const auto [slabs, length, width] = scan.lines;
  const size_t size = SizeOf(dtype);
  const bool is_signed = dtype == kInt8 || dtype == kInt16 || dtype == kInt32 || dtype == kInt64;
  const uint64_t flips = (is_max ? 0 : ~uint64_t{0}) ^ (uint64_t{is_signed} << (8 * size - 1));
  const Loops loops = LoopsFor(dtype);
  const ptrdiff_t step = static_cast<ptrdiff_t>(width) * (scan.reverse ? -1 : 1);
  const ptrdiff_t step_bytes = step * static_cast<ptrdiff_t>(size);
  const size_t steps = scan.exclusive ? length - 1 : length;
  for (size_t slab = 0; slab < slabs; ++slab) {
    const size_t first = (slab * length + (scan.reverse ? length - 1 : 0)) * width * size;
    const auto* const from = static_cast<const std::byte*>(input) + first;
    auto* to = static_cast<std::byte*>(output) + first;
    if (scan.exclusive) {
      const float none = (is_max ? -1.0f : 1.0f) * std::numeric_limits<float>::infinity();
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < width; ++i) {
        if (dtype == kFloat32) reinterpret_cast<float*>(to)[i] = none;
        if (dtype == kFloat64) reinterpret_cast<double*>(to)[i] = none;
      }
      if (steps == 0) continue;
      to += step_bytes;
    }
    if (width < 4) {
      for (size_t i = 0; i < width; ++i)
        loops.scan_line(from + i * size, to + i * size, steps, step, flips);
      continue;
    }
    ptrdiff_t at = 0;
    for (size_t i = 0; i < steps; ++i, at += step_bytes)
      loops.step_lines(i == 0 ? from : to + (at - step_bytes), from + at, to + at, width, flips);
  }
}

}  // namespace lanefold
