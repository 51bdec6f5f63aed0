#include "src/kernels/pixels/pixels.h"

#include <algorithm>
#include <atomic>

#include "src/base/simd.h"

namespace lanefold {
namespace {

constexpr size_t kTilePixels = 4096;

size_t CountTiles(size_t pixels) { return (pixels + kTilePixels - 1) / kTilePixels; }

// Each byte of `places` picks one of `bytes`, or zero if it is 16 or more.
I32x4 Pick(I32x4 bytes, I32x4 places) { return {wasm_i8x16_swizzle(bytes.raw, places.raw)}; }

void Unpack(const int32_t* pixels, size_t count, size_t channels, int32_t* to) {
  // Where each value of four pixels lies. The upper bytes of a place pick zeros.
  int32_t places[16];
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < 4 * channels; ++i) {
    places[i] = static_cast<int32_t>(i / channels * 4 + i % channels) - 256;
  }
  for (; count >= 4; count -= 4, pixels += 4) {
    const I32x4 four = Load(pixels);
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < channels; ++i, to += 4) Store(to, Pick(four, Load(places + 4 * i)));
  }
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count * channels; ++i) {
    to[i] = reinterpret_cast<const uint8_t*>(pixels)[places[i] + 256];
  }
}

// Writes a byte for each of `count` values, a multiple of 8, and says whether all are in range.
bool ToBytes(const int32_t* values, size_t count, bool are_floats, uint8_t* to) {
  const F32x4 scale = Pinned(256.0f);
  const F32x4 half = Pinned(0.5f);
  // Adding it rounds to an integer, and leaves that in the low bits.
  const F32x4 shifter = Pinned(0x1p23f);
  // Whatever is smaller also gives zero. It stands in for NaN, and for slow denormals.
  const F32x4 least = Pinned(0x1p-10f);
  F32x4 low = half;
  F32x4 high = half;
  I32x4 bits = Splat(0);
  const auto level = [&](I32x4 value) LANEFOLD_INLINE_LAMBDA {
    low = Min(low, BitCast<F32x4>(value));
    high = Max(high, BitCast<F32x4>(value));
    // 255 x is inexact, but 256 x is not. If n is the integer nearest to that, the result is n,
    // or n - 1 where 256 x - x < n - 1/2.
    const F32x4 x = Max(least, BitCast<F32x4>(value));
    const F32x4 shifted = x * scale + shifter;
    const F32x4 is_less = x * scale - (shifted - shifter) + half < x;
    return BitCast<I32x4>(shifted ^ shifter) + BitCast<I32x4>(is_less);
  };
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < count; i += 8) {
    I32x4 first = Load(values + i);
    I32x4 second = Load(values + i + 4);
    if (are_floats) {
      first = level(first);
      second = level(second);
    } else {
      bits = bits | first | second;
    }
    const v128_t halves = wasm_i16x8_narrow_i32x4(first.raw, second.raw);
    wasm_v128_store64_lane(to + i, wasm_u8x16_narrow_i16x8(halves, halves), 0);
  }
  return !AnyBitSet(BitCast<I32x4>((low < Splat(0.0f)) | (high > Splat(1.0f))) | (bits >> 8));
}

// For each number of channels, where the bytes of the first pixel come from. 0x80 picks zero.
constexpr uint32_t kFirstPlaces[] = {0x80808080, 0x80000000, 0x80800100, 0x80020100, 0x03020100};

bool Pack(const PackPixelsCommand& command, size_t first, size_t count) {
  const size_t channels = command.channels;
  const int32_t* values = static_cast<const int32_t*>(command.input.data()) + first * channels;
  const bool are_floats = command.input.dtype == DType::kFloat32;
  const size_t whole = count * channels / 8 * 8;
  int32_t rest[8] = {};
  std::copy(values + whole, values + count * channels, rest);
  uint8_t bytes[4 * kTilePixels + 32];
  if (!ToBytes(values, whole, are_floats, bytes) || !ToBytes(rest, 8, are_floats, bytes + whole)) {
    return false;
  }

  const I32x4 places = Splat(static_cast<int32_t>(kFirstPlaces[channels])) +
                       LaneNumbers() * Splat(static_cast<int32_t>(channels * 0x01010101));
  const I32x4 alpha = Splat(channels < 4 ? static_cast<int32_t>(command.alpha) : 0) << 24;
  const auto four_at = [&](size_t i) LANEFOLD_INLINE_LAMBDA {
    return Pick(BitCast<I32x4>(Load(bytes + i * channels)), places) | alpha;
  };
  int32_t* to = command.pixels.data() + first;
  size_t i = 0;
  LANEFOLD_NO_UNROLL
  for (; i + 4 <= count; i += 4) Store(to + i, four_at(i));
  StoreFirst(to + i, four_at(i), count - i);
  return true;
}

}  // namespace

bool UnpackPixelsCommand::Check() const {
  return channels <= 4 && output.size == uint64_t{pixels.size} * channels;
}

void UnpackPixelsCommand::Run(const Context& context) const {
  ParallelFor(context.pool, CountTiles(pixels.size), uint64_t{8} * output.size, [&](size_t tile) {
    const size_t first = tile * kTilePixels;
    Unpack(pixels.data() + first, std::min(kTilePixels, pixels.size - first), channels,
           output.data() + first * channels);
  });
}

bool PackPixelsCommand::Check() const {
  return channels <= 4 && input.dtype != DType::kBool &&
         input.size == uint64_t{pixels.size} * channels;
}

Status PackPixelsCommand::Run(const Context& context) const {
  std::atomic<bool> fits = true;
  ParallelFor(context.pool, CountTiles(pixels.size), uint64_t{8} * input.size, [&](size_t tile) {
    const size_t first = tile * kTilePixels;
    if (!Pack(*this, first, std::min(kTilePixels, pixels.size - first))) fits = false;
  });
  return {fits ? nullptr : "a value is out of range"};
}

}  // namespace lanefold
