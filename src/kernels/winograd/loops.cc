#include "src/kernels/winograd/loops.h"

#include <array>
#include <utility>

#include "src/base/inner_loop.h"

namespace lanefold::winograd {
namespace {

template <size_t kCount>
using Vectors = std::array<F32x4, kCount>;

// The transforms along one axis, of the inputs and of the sums.
template <size_t kSide>
struct Axis;

template <>
struct Axis<2> {
  LANEFOLD_INLINE static Vectors<4> In(const Vectors<4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[3] - d[1]};
  }
  LANEFOLD_INLINE static Vectors<2> Out(const Vectors<4>& m) {
    return {m[0] + (m[1] + m[2]), (m[1] - m[2]) + m[3]};
  }
};

template <>
struct Axis<4> {
  F32x4 a = Pinned(kNear), a2 = Pinned(kNear * kNear), a3 = Pinned(kNear * kNear * kNear);
  F32x4 b = Pinned(kFar), b2 = Pinned(kFar * kFar), b3 = Pinned(kFar * kFar * kFar);
  F32x4 minus_a = Pinned(-kNear), minus_a2 = Pinned(-kNear * kNear);
  F32x4 minus_b = Pinned(-kFar), minus_b2 = Pinned(-kFar * kFar);

  LANEFOLD_INLINE Vectors<6> In(const Vectors<6>& d) const {
    const F32x4 near_even = MultiplyAdd(minus_b2, d[2], d[4]);
    const F32x4 near_odd = MultiplyAdd(minus_b2, d[1], d[3]);
    const F32x4 far_even = MultiplyAdd(minus_a2, d[2], d[4]);
    const F32x4 far_odd = MultiplyAdd(minus_a2, d[1], d[3]);
    return {MultiplyAdd(minus_a2, MultiplyAdd(minus_b2, d[0], d[2]), near_even),
            MultiplyAdd(a, near_odd, near_even),
            MultiplyAdd(minus_a, near_odd, near_even),
            MultiplyAdd(b, far_odd, far_even),
            MultiplyAdd(minus_b, far_odd, far_even),
            MultiplyAdd(minus_a2, near_odd, MultiplyAdd(minus_b2, d[3], d[5]))};
  }
  LANEFOLD_INLINE Vectors<4> Out(const Vectors<6>& m) const {
    const F32x4 near_even = m[1] + m[2];
    const F32x4 near_odd = m[1] - m[2];
    const F32x4 far_even = m[3] + m[4];
    const F32x4 far_odd = m[3] - m[4];
    return {m[0] + near_even + far_even, MultiplyAdd(a, near_odd, b * far_odd),
            MultiplyAdd(a2, near_even, b2 * far_even),
            MultiplyAdd(a3, near_odd, MultiplyAdd(b3, far_odd, m[5]))};
  }
};

template <size_t kCount>
LANEFOLD_INLINE Vectors<kCount> LoadEvery(size_t step, const float* from) {
  Vectors<kCount> vectors;
  LANEFOLD_UNROLL
  for (size_t i = 0; i < kCount; ++i) vectors[i] = Load(from + i * step);
  return vectors;
}

template <size_t kCount>
LANEFOLD_INLINE void StoreEvery(size_t step, float* to, const Vectors<kCount>& vectors) {
  LANEFOLD_UNROLL
  for (size_t i = 0; i < kCount; ++i) Store(to + i * step, vectors[i]);
}

template <size_t kSide>
void TransformInput(const float* const* pixels, size_t channels, float* tile) {
  constexpr size_t kSpan = kSide + 2;
  const Axis<kSide> axis;
  LANEFOLD_NO_UNROLL
  for (size_t c = 0; c < channels; c += 4) {
    float* const points = tile + c / kGroup * GroupFloats(kSide) + c % kGroup;
    const auto along_lines = [&](size_t lanes) LANEFOLD_INLINE_LAMBDA {
      LANEFOLD_NO_UNROLL
      for (size_t y = 0; y < kSpan; ++y) {
        const float* const* const line = Opaque(pixels + y * kTablePitch);
        Vectors<kSpan> inputs;
        LANEFOLD_UNROLL
        for (size_t x = 0; x < kSpan; ++x) inputs[x] = LoadUpTo(line[x] + c, lanes);
        StoreEvery(kGroup, Opaque(points + y * kSpan * kGroup), axis.In(inputs));
      }
    };
    c + 4 <= channels ? along_lines(4) : along_lines(channels - c);
    LANEFOLD_NO_UNROLL
    for (size_t x = 0; x < kSpan; ++x) {
      float* const column = Opaque(points + x * kGroup);
      StoreEvery(kSpan * kGroup, column, axis.In(LoadEvery<kSpan>(kSpan * kGroup, column)));
    }
  }
}

template <size_t kSide>
void TransformOutput(const Results& results) {
  constexpr size_t kSpan = kSide + 2;
  const Axis<kSide> axis;
  const F32x4 floor = Splat(results.rectifier.floor);
  const F32x4 ceiling = Splat(results.rectifier.ceiling);
  const F32x4 no_bias = Pinned(-0.0f);
  const size_t pixel_floats = results.pixel_floats;
  const size_t line_floats = results.line_floats;
  const Range columns = results.columns;
  LANEFOLD_NO_UNROLL
  for (size_t tile = 0; tile < results.tiles; ++tile) {
    const Place place = results.places[tile];
    LANEFOLD_NO_UNROLL
    for (size_t c = 0; c < columns.size; c += 4) {
      float* const points = results.sums + tile * GroupFloats(kSide) + c;
      LANEFOLD_NO_UNROLL
      for (size_t x = 0; x < kSpan; ++x) {
        float* const column = Opaque(points + x * kGroup);
        StoreEvery(kSpan * kGroup, column, axis.Out(LoadEvery<kSpan>(kSpan * kGroup, column)));
      }
      const auto along_lines = [&](size_t width, size_t lanes) LANEFOLD_INLINE_LAMBDA {
        const F32x4 bias =
            results.bias != nullptr ? LoadUpTo(results.bias + columns.first + c, lanes) : no_bias;
        LANEFOLD_NO_UNROLL
        for (size_t y = 0; y < place.height; ++y) {
          const Vectors<kSide> sums =
              axis.Out(LoadEvery<kSpan>(kGroup, Opaque(points + y * kSpan * kGroup)));
          float* const line = place.first + y * line_floats + columns.first + c;
          LANEFOLD_UNROLL
          for (size_t x = 0; x < kSide; ++x) {
            if (x >= width) continue;
            StoreUpTo(line + x * pixel_floats, Rectify(sums[x] + bias, floor, ceiling), lanes);
          }
        }
      };
      const bool is_whole = place.width == kSide && c + 4 <= columns.size;
      is_whole ? along_lines(kSide, 4) : along_lines(place.width, columns.size - c);
    }
  }
}

// Multiplies `kRows` tiles by `kVectors` vectors of columns at one point. As in matmul's loops, the
// exits after each step and in its middle keep V8 from spilling, and spread the loads.
template <size_t kRows, size_t kVectors, size_t kSteps>
LANEFOLD_INLINE void MultiplyTiles(const Products& products, const float* inputs,
                                   const float* weights, float* sums) {
  constexpr size_t kSums = kRows * kVectors;
  const size_t group_floats = GroupFloats(products.side);
  const float* rows[kRows];
  Vectors<kVectors> block[kRows] = {};
  for (size_t i = 0; i < kRows; ++i) rows[i] = Opaque(inputs + i * products.tile_floats);
  size_t left = products.depth;
  const auto add = [&]<size_t kIndex>() LANEFOLD_INLINE_LAMBDA {
    constexpr size_t kStep = kIndex / kSums;
    constexpr size_t kSum = kIndex % kSums;
    constexpr size_t kRow = kRows > kVectors ? kSum / kVectors : kSum % kRows;
    constexpr size_t kVector = kRows > kVectors ? kSum % kVectors : kSum / kRows;
    F32x4& sum = block[kRow][kVector];
    sum = MultiplyAdd(LoadSplat(rows[kRow] + kStep), Load(weights + kStep * kGroup + 4 * kVector),
                      sum);
    if (kRows > 1 && kSum + 1 == kSums / 2) return left != SIZE_MAX - kStep;
    return kSum + 1 < kSums || left != kStep + 1;
  };
  const auto round = [&]<size_t... kIndex>(std::index_sequence<kIndex...>) LANEFOLD_INLINE_LAMBDA {
    return (add.template operator()<kIndex>() && ...);
  };
  LANEFOLD_NO_UNROLL
  while (round(std::make_index_sequence<kSteps * kSums>())) {
    left -= kSteps;
    weights = Opaque(weights + kSteps * kGroup);
    const bool ends_group = kSteps == kGroup || (products.depth - left) % kGroup == 0;
    const size_t step = ends_group ? group_floats - kGroup + kSteps : kSteps;
    for (size_t i = 0; i < kRows; ++i) rows[i] = Opaque(rows[i] + step);
  }
  if (products.accumulates) {
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kSums; ++i) {
      F32x4& sum = block[i / kVectors][i % kVectors];
      sum = sum + Load(Opaque(sums + i / kVectors * group_floats) + 4 * (i % kVectors));
    }
  }
  LANEFOLD_UNROLL
  for (size_t i = 0; i < kRows; ++i) StoreEvery(4, Opaque(sums + i * group_floats), block[i]);
}

template <size_t kRows, size_t kVectors, size_t kSteps>
[[gnu::noinline]] void MultiplyAtPoint(const Products& given, size_t point, size_t tile,
                                       size_t end) {
  const Products products = given;
  const float* const weights = products.weights + point * PointFloats(products.depth);
  LANEFOLD_NO_UNROLL
  for (; tile < end; tile += kRows) {
    MultiplyTiles<kRows, kVectors, kSteps>(
        products, products.inputs + tile * products.tile_floats + point * kGroup, weights,
        products.sums + tile * GroupFloats(products.side) + point * kGroup);
  }
}

void Multiply(const Products& products) {
  const bool is_narrow = products.columns <= kGroup / 2;
  const size_t tiles = products.tiles;
  const size_t most = tiles - tiles % (is_narrow ? 4 : 2);
  LANEFOLD_NO_UNROLL
  for (size_t point = 0; point < Points(products.side); ++point) {
    is_narrow ? MultiplyAtPoint<4, 2, 4>(products, point, 0, most)
              : MultiplyAtPoint<2, 4, 16>(products, point, 0, most);
    if (most < tiles) MultiplyAtPoint<1, 4, 4>(products, point, most, tiles);
  }
}

}  // namespace

Loops GetLoops() {
  return {
      {TransformInput<2>, TransformOutput<2>}, {TransformInput<4>, TransformOutput<4>}, Multiply};
}

}  // namespace lanefold::winograd
