#include "src/kernels/pixels/pixels.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "test/cpp/run_command.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using Rgba = std::array<uint8_t, 4>;

constexpr uint8_t kAlpha = 200;
// Every length of tail, alone and after whole tiles, and a job large enough for threads.
constexpr size_t kCounts[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 31, 4095, 4096, 4097, 8199, 140001};

uint8_t LevelOf(int32_t value) { return static_cast<uint8_t>(value); }
uint8_t LevelOf(float value) {
  return std::isnan(value) ? 0 : static_cast<uint8_t>(std::round(255.0 * value));
}

// Empty if the command fails.
template <class T>
std::vector<int32_t> Pack(const std::vector<T>& values, size_t channels,
                          ThreadPool* pool = nullptr) {
  const Guarded<T> input(values);
  const Guarded<int32_t> pixels(values.size() / channels);
  const RunResult result =
      RunCommand(PackPixelsCommand{channels, kAlpha, Over(input), Over(pixels)}, pool);
  return result.ok() ? pixels.ToVector() : std::vector<int32_t>();
}

template <class T>
std::vector<int32_t> PackByHand(const std::vector<T>& values, size_t channels) {
  std::vector<int32_t> pixels;
  for (size_t i = 0; i < values.size(); i += channels) {
    const uint8_t first = LevelOf(values[i]);
    Rgba rgba = {first, first, first, kAlpha};
    for (size_t c = 1; c < channels; ++c) rgba[c] = LevelOf(values[i + c]);
    pixels.push_back(std::bit_cast<int32_t>(rgba));
  }
  return pixels;
}

TEST(Pixels, UnpackToTheirFirstChannels) {
  ServedPool pool(2);
  Random random(1);
  for (const size_t count : kCounts) {
    const Guarded<int32_t> pixels(count);
    for (size_t i = 0; i < count; ++i) pixels[i] = static_cast<int32_t>(random.Bits());
    for (size_t channels = 1; channels <= 4; ++channels) {
      std::vector<int32_t> expected(count * channels);
      for (size_t i = 0; i < expected.size(); ++i) {
        expected[i] = std::bit_cast<Rgba>(pixels[i / channels])[i % channels];
      }
      const Guarded<int32_t> output(expected.size());
      RunCommand(UnpackPixelsCommand{channels, Over(pixels), Over(output)}, pool.get());
      ASSERT_EQ(output.ToVector(), expected) << count << " pixels of " << channels;
    }
  }
}

TEST(Pixels, ArePackedFromGreysColoursAndAlphas) {
  ServedPool pool(2);
  Random random(2);
  for (const size_t count : kCounts) {
    for (const size_t channels : {1U, 3U, 4U}) {
      const std::vector<float> floats = random.Floats(count * channels, 0, 1);
      std::vector<int32_t> ints(floats.size());
      for (int32_t& value : ints) value = static_cast<int32_t>(random.Below(256));
      ASSERT_EQ(Pack(floats, channels, pool.get()), PackByHand(floats, channels)) << count;
      ASSERT_EQ(Pack(ints, channels, pool.get()), PackByHand(ints, channels)) << count;
    }
  }
}

TEST(Pixels, RoundTheExactProduct) {
  std::vector<float> values = {0.0f, -0.0f, 1.0f, 1e-40f, std::numeric_limits<float>::quiet_NaN()};
  for (const double steps : {510.0, 512.0}) {
    for (int step = 1; step < steps; ++step) {
      const auto bits = std::bit_cast<int32_t>(static_cast<float>(step / steps));
      for (int32_t off = -3; off <= 3; ++off) values.push_back(std::bit_cast<float>(bits + off));
    }
  }
  EXPECT_EQ(Pack(values, 1), PackByHand(values, 1));
}

template <class T>
void ExpectRefusedAnywhere(T usual, T stray) {
  for (const size_t place : {0U, 3U, 4U, 7U, 12287U, 12288U, 12296U, 12302U}) {
    std::vector<T> values(12303, usual);
    values[place] = stray;
    EXPECT_TRUE(Pack(values, 3).empty()) << stray << " at " << place;
  }
}

TEST(Pixels, RefuseAValueOutOfRange) {
  using Limits = std::numeric_limits<float>;
  for (const float stray : {-Limits::denorm_min(), 1 + Limits::epsilon(), Limits::infinity()}) {
    ExpectRefusedAnywhere(0.5f, stray);
    ExpectRefusedAnywhere(Limits::quiet_NaN(), stray);
  }
  for (const int32_t stray : {-1, 256, 65536, INT32_MIN}) ExpectRefusedAnywhere(255, stray);
}

}  // namespace
}  // namespace lanefold::testing
