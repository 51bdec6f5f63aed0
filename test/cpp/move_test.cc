// The data movement kernels, each against a loop over the output's coordinates.
#include <gtest/gtest.h>

#include <cstring>
#include <deque>

#include "src/kernels/move/concat.h"
#include "src/kernels/move/gather.h"
#include "src/kernels/move/pad.h"
#include "src/kernels/move/slice.h"
#include "test/cpp/run_command.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint64_t kCases = kSlowRunner ? 150 : 600;

Bytes RandomBytes(Random& random, size_t count) {
  Bytes bytes(count);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random.Bits());
  return bytes;
}

size_t RandomElementSize(Random& random) { return random.Below(3) == 0 ? 1 : 4; }

// A tensor of bools or of int32, by the size of its elements.
Over Elements(const Guarded<uint8_t>& bytes, size_t element_size, const Shape& shape) {
  return {bytes.data(), element_size == 1 ? DType::kBool : DType::kInt32, shape};
}

// Mostly short axes, and now and then one long enough to be cut into blocks.
Shape RandomShape(Random& random) {
  Shape shape;
  for (size_t rank = 1 + random.Below(4); rank > 0; --rank) shape.push_back(1 + random.Below(4));
  shape[random.Below(shape.size())] =
      1 + random.Below(random.Below(8) == 0 ? 6000 / Count(shape) : 40);
  return shape;
}

// The tensor of `shape` with element `position(axis, i)` of `input` at position i of each axis, or
// `padding` where that is out of range.
template <class Position>
Bytes Remap(const Bytes& input, const Shape& input_shape, const Shape& shape, const Bytes& padding,
            Position position) {
  const Shape strides = Strides(input_shape);
  Bytes output;
  for (size_t i = 0; i < Count(shape); ++i) {
    size_t source = 0;
    bool inside = true;
    for (size_t rest = i, axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      const size_t at = position(axis, rest % shape[axis]);
      inside = inside && at < input_shape[axis];
      source += at * strides[axis];
    }
    for (size_t byte = 0; byte < padding.size(); ++byte) {
      output.push_back(inside ? input[source * padding.size() + byte] : padding[byte]);
    }
  }
  return output;
}

TEST(Move, SliceWithAnySteps) {
  for (uint64_t seed = 0; seed < kCases; ++seed) {
    Random random(seed);
    const size_t size = RandomElementSize(random);
    const Shape shape = RandomShape(random);
    Shape begin, sizes;
    Ints steps;
    for (const size_t extent : shape) {
      const size_t step = random.Below(4) == 0 ? 2 + random.Below(2) : 1;
      const size_t skipped = random.Below(2) == 0 ? 0 : random.Below(extent);
      const bool backwards = random.Below(3) == 0;
      begin.push_back(backwards ? extent - 1 - skipped : skipped);
      steps.push_back(static_cast<int32_t>(backwards ? 0 - step : step));
      sizes.push_back(1 + (extent - 1 - skipped) / step);
    }
    const Bytes input = RandomBytes(random, Count(shape) * size);
    const Guarded<uint8_t> output(Count(sizes) * size);
    RunCommand(SliceCommand{Elements(Guarded(input), size, shape), begin, steps, sizes,
                            Elements(output, size, sizes)});
    const auto position = [&](size_t axis, size_t i) { return begin[axis] + i * steps[axis]; };
    ASSERT_EQ(output.ToVector(), Remap(input, shape, sizes, Bytes(size), position)) << seed;
  }
}

TEST(Move, Tile) {
  for (uint64_t seed = 0; seed < kCases; ++seed) {
    Random random(seed);
    const size_t size = RandomElementSize(random);
    Shape tiled = RandomShape(random);
    Shape shape, repeats;
    for (size_t& extent : tiled) {
      repeats.push_back(random.Below(3) == 0 ? extent : 1 + random.Below(3));
      shape.push_back(1 + (extent - 1) / repeats.back());
      extent = shape.back() * repeats.back();
    }
    const Bytes input = RandomBytes(random, Count(shape) * size);
    const Guarded<uint8_t> output(Count(tiled) * size);
    RunCommand(
        TileCommand{Elements(Guarded(input), size, shape), repeats, Elements(output, size, tiled)});
    const auto position = [&](size_t axis, size_t i) { return i % shape[axis]; };
    ASSERT_EQ(output.ToVector(), Remap(input, shape, tiled, Bytes(size), position)) << seed;
  }
}

TEST(Move, Pad) {
  for (uint64_t seed = 0; seed < kCases; ++seed) {
    Random random(seed);
    const size_t size = RandomElementSize(random);
    Shape shape = RandomShape(random);
    if (seed % 16 == 0) shape[random.Below(shape.size())] = 0;
    if (seed < 4) shape = {40000, 3, 5};
    Shape before, padded;
    for (const size_t extent : shape) {
      before.push_back(random.Below(2) == 0 ? 0 : random.Below(4));
      padded.push_back(before.back() + extent + random.Below(3));
    }
    const Bytes input = RandomBytes(random, Count(shape) * size);
    const Bytes padding = RandomBytes(random, size);
    int32_t bits = 0;
    std::memcpy(&bits, padding.data(), size);
    const Guarded<uint8_t> output(Count(padded) * size);
    RunCommand(PadCommand{Elements(Guarded(input), size, shape), before, bits,
                          Elements(output, size, padded)});
    const auto position = [&](size_t axis, size_t i) { return i - before[axis]; };
    ASSERT_EQ(output.ToVector(), Remap(input, shape, padded, padding, position)) << seed;
  }
}

TEST(Move, SpaceToBatchAndBack) {
  for (uint64_t seed = 0; seed < kCases; ++seed) {
    Random random(seed);
    const size_t size = RandomElementSize(random);
    struct {
      Shape space, before, block, grid;
    } layout;
    layout.space = RandomShape(random);
    if (seed % 16 == 0) layout.space[random.Below(layout.space.size())] = 0;
    for (const size_t extent : layout.space) {
      layout.block.push_back(random.Below(2) == 0 ? 1 : 1 + random.Below(4));
      layout.before.push_back(random.Below(2) == 0 ? 0 : random.Below(4));
      const size_t padded = std::max<size_t>(1, layout.before.back() + extent + random.Below(2));
      layout.grid.push_back(1 + (padded - 1) / layout.block.back());
    }
    const Bytes input = RandomBytes(random, Count(layout.space) * size);
    const Bytes padding(size);
    Bytes expected;
    const Shape phase_strides = Strides(layout.block);
    for (size_t phase = 0; phase < Count(layout.block); ++phase) {
      const Bytes part =
          Remap(input, layout.space, layout.grid, padding, [&](size_t axis, size_t i) {
            const size_t block = layout.block[axis];
            return i * block + phase / phase_strides[axis] % block - layout.before[axis];
          });
      expected.insert(expected.end(), part.begin(), part.end());
    }

    const Guarded<uint8_t> batch(expected.size());
    const Over phases = Elements(batch, size, {batch.size() / size});
    RunCommand(SpaceToBatchCommand{Elements(Guarded(input), size, layout.space), layout.before,
                                   layout.block, layout.grid, phases});
    ASSERT_EQ(batch.ToVector(), expected) << seed;
    const Guarded<uint8_t> space(input.size());
    RunCommand(BatchToSpaceCommand{phases, layout.before, layout.block, layout.grid,
                                   Elements(space, size, layout.space)});
    ASSERT_EQ(space.ToVector(), input) << seed;
  }
}

void CheckSplitAndConcat(size_t rows, const std::vector<size_t>& widths, ThreadPool* pool) {
  std::deque<Guarded<uint8_t>> parts;
  std::vector<Buffer> buffers;
  std::vector<int32_t> words;
  size_t total = 0;
  for (const size_t width : widths) {
    // A listed tensor is its buffer's place, its type, its rank and its extents.
    for (const size_t word :
         {buffers.size(), static_cast<size_t>(DType::kBool), size_t{1}, rows * width}) {
      words.push_back(static_cast<int32_t>(word));
    }
    buffers.push_back({parts.emplace_back(rows * width).data(), rows * width});
    total += width;
  }
  Random random(total);
  const Bytes whole = RandomBytes(random, rows * total);
  RunCommand(
      SplitCommand{Over(Guarded(whole)), rows, {words.data(), widths.size(), buffers.data()}},
      pool);
  Bytes seen;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < widths.size(); ++i) {
      seen.insert(seen.end(), parts[i].data() + row * widths[i],
                  parts[i].data() + (row + 1) * widths[i]);
    }
  }
  ASSERT_TRUE(seen == whole) << rows << " rows of " << total;
  const Guarded<uint8_t> joined(whole.size());
  RunCommand(ConcatCommand{{words.data(), widths.size(), buffers.data()}, rows, Over(joined)},
             pool);
  ASSERT_TRUE(joined.ToVector() == whole) << rows << " rows of " << total;
}

TEST(Move, SplitAndConcat) {
  for (const size_t rows : {1, 2, 65, 3001}) {
    for (size_t width = 1; width <= 40; width += rows > 100 ? 7 : 1) {
      CheckSplitAndConcat(rows, {width, 0, 4, width + 1}, nullptr);
    }
    CheckSplitAndConcat(rows, {0, 12}, nullptr);
  }
  CheckSplitAndConcat(70, {600, 20000}, nullptr);
  ServedPool pool(2);
  CheckSplitAndConcat(1, {3, 4500000}, pool.get());
  CheckSplitAndConcat(40000, {12, 100}, pool.get());
  CheckSplitAndConcat(1900, {32, 2100, 100, 36}, pool.get());
}

void CheckGather(size_t batches, size_t rows, size_t extent, size_t picks, size_t bytes,
                 ThreadPool* pool) {
  Random random(bytes);
  const Bytes input = RandomBytes(random, batches * rows * extent * bytes);
  const Guarded<int32_t> indices(batches * picks);
  for (size_t i = 0; i < indices.size(); ++i)
    indices[i] = static_cast<int32_t>(random.Below(extent));
  Bytes expected;
  for (size_t row = 0; row < batches * rows; ++row) {
    for (size_t pick = 0; pick < picks; ++pick) {
      const uint8_t* slice = &input[(row * extent + indices[row / rows * picks + pick]) * bytes];
      expected.insert(expected.end(), slice, slice + bytes);
    }
  }
  const Guarded<uint8_t> output(expected.size());
  ASSERT_TRUE(RunCommand(GatherCommand{Over(Guarded(input), {batches, rows, extent, bytes}),
                                       Over(indices, {batches, picks}), Over(output)},
                         pool)
                  .ok());
  ASSERT_TRUE(output.ToVector() == expected) << "slices of " << bytes;
}

TEST(Move, Gather) {
  for (size_t bytes = 1; bytes <= 70; ++bytes) CheckGather(2, 3, 5, 7, bytes, nullptr);
  CheckGather(1, 1, 2, 3, 70001, nullptr);
  ServedPool pool(2);
  CheckGather(5, 31, 9, 47, 600, pool.get());
}

TEST(Move, FindsTheFirstIndexOutOfRange) {
  const int32_t indices[] = {0, 4, 2, 1, 3, 5, -1, 9};
  EXPECT_EQ(FindIndexOutside(std::span(indices, 5), 5), std::nullopt);
  EXPECT_EQ(FindIndexOutside(indices, 5), 5);
  EXPECT_EQ(FindIndexOutside(indices, 10), -1);
  EXPECT_EQ(FindIndexOutside(indices, 0), 0);
  EXPECT_EQ(FindIndexOutside({}, 0), std::nullopt);
}

}  // namespace
}  // namespace lanefold::testing
