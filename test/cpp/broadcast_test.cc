// The elementwise driver, through the ops that have two, three and four inputs.
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "src/kernels/elementwise/batch_norm.h"
#include "src/kernels/elementwise/binary.h"
#include "test/cpp/run_command.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

// Random values that broadcast to `full`, having only the axes in `kept`.
template <class T>
class Input {
 public:
  Input(Random& random, const Shape& full, uint32_t kept)
      : full_(full), kept_{kept}, values_(Count(shape())) {
    const size_t bound = sizeof(T) == 1 ? 3 : 1 << 20;
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = static_cast<T>(random.Below(bound));
  }

  Shape shape() const {
    Shape shape;
    for (size_t axis = 0; axis < full_.size(); ++axis) {
      if (kept_.Has(axis) || !shape.empty()) shape.push_back(kept_.Has(axis) ? full_[axis] : 1);
    }
    return shape;
  }
  Over operand() const { return {values_, shape()}; }
  T* data() const { return values_.data(); }

  // The value at a position of the full shape.
  T At(size_t position) const {
    size_t index = 0;
    size_t stride = 1;
    for (size_t axis = full_.size(); axis-- > 0; position /= full_[axis]) {
      if (!kept_.Has(axis)) continue;
      index += position % full_[axis] * stride;
      stride *= full_[axis];
    }
    return values_[index];
  }

 private:
  Shape full_;
  AxisSet kept_;
  Guarded<T> values_;
};

constexpr uint32_t kEveryAxis = UINT32_MAX;

// With extents on both sides of a vector, a group, a long row and a tile.
Shape RandomShape(Random& random) {
  constexpr size_t kExtents[] = {1,  2,  2,  2,   3,   3,   4,   5,   7,   15,
                                 16, 17, 33, 127, 128, 191, 192, 512, 513, 1031};
  Shape shape;
  for (size_t tries = random.Below(10); tries > 0; --tries) {
    shape.push_back(kExtents[random.Below(std::size(kExtents))]);
    if (Count(shape) > 12000) shape.pop_back();
  }
  return shape;
}

uint32_t RandomAxes(Random& random) { return static_cast<uint32_t>(random.Bits()); }

void CheckSubtract(const Shape& shape, uint32_t a_axes, uint32_t b_axes,
                   ThreadPool* pool = nullptr) {
  Random random(1);
  const Input<int32_t> a(random, shape, a_axes);
  const Input<int32_t> b(random, shape, b_axes);
  const Guarded<int32_t> output(Count(shape));
  const Over whole(output, Broadcast(a.shape(), b.shape()));
  RunCommand(BinaryCommand{BinaryOp::kSubtract, a.operand(), b.operand(), whole}, pool);
  for (size_t i = 0; i < output.size(); ++i) {
    ASSERT_EQ(output[i], a.At(i) - b.At(i))
        << "at " << i << " of " << ::testing::PrintToString(std::vector(shape.begin(), shape.end()))
        << ", axes " << a_axes << " and " << b_axes;
  }
  if (a_axes != kEveryAxis) return;
  RunCommand(BinaryCommand{BinaryOp::kSubtract, a.operand(), b.operand(), a.operand()}, pool);
  ASSERT_TRUE(std::equal(a.data(), a.data() + output.size(), output.data())) << "in place";
}

template <class T>
void CheckSelect(DType dtype, const Shape& shape, uint32_t condition_axes, uint32_t a_axes,
                 uint32_t b_axes) {
  Random random(2);
  const Input<uint8_t> condition(random, shape, condition_axes);
  const Input<T> a(random, shape, a_axes);
  const Input<T> b(random, shape, b_axes);
  const Guarded<T> output(Count(shape));
  const Over whole(output, Broadcast(condition.shape(), Broadcast(a.shape(), b.shape())));
  RunCommand(SelectCommand{condition.operand(), a.operand(), b.operand(), whole});
  for (size_t i = 0; i < output.size(); ++i) {
    const T picked = condition.At(i) != 0 ? a.At(i) : b.At(i);
    ASSERT_EQ(output[i], dtype == DType::kBool ? static_cast<T>(picked != 0) : picked) << i;
  }
}

TEST(Broadcast, RandomShapes) {
  Random random(3);
  for (int i = 0; i < (kSlowRunner ? 150 : 1000); ++i) {
    const Shape shape = RandomShape(random);
    const uint32_t axes = RandomAxes(random);
    const uint32_t others = ~axes | RandomAxes(random);
    CheckSubtract(shape, axes, others);
    CheckSubtract(shape, kEveryAxis, axes);
    CheckSelect<float>(DType::kFloat32, shape, RandomAxes(random), axes, others);
    CheckSelect<uint8_t>(DType::kBool, shape, RandomAxes(random), axes, others);
    ASSERT_FALSE(HasFailure()) << "case " << i;
  }
}

TEST(Broadcast, EveryNarrowRowAndRepeatCount) {
  for (size_t width = 1; width <= 34; ++width) {
    for (size_t times = 2; times <= 18; ++times) {
      CheckSubtract({19, times, width}, 0b101, 0b011);
      CheckSelect<uint8_t>(DType::kBool, {19, times, width}, 0b101, 0b011, 0b110);
    }
  }
}

TEST(Broadcast, EmptyAndHighestRank) {
  CheckSubtract({3, 0, 2}, 0b011, 0b100);
  Shape shape;
  for (size_t axis = 0; axis < kMaxRank; ++axis) shape.push_back(axis % 2 + 1);
  CheckSubtract(shape, 0x33333333, 0xcccccccc);
}

TEST(Broadcast, ManyTasksOnManyThreads) {
  ServedPool pool(3);
  CheckSubtract({750001}, kEveryAxis, 0, pool.get());
  CheckSubtract({250001, 3}, kEveryAxis, 0b01, pool.get());
  CheckSubtract({11, 70001}, 0b01, 0b10, pool.get());
  CheckSubtract({3001, 251}, kEveryAxis, 0b01, pool.get());
  CheckSubtract({67, 11, 130}, kEveryAxis, 0b010, pool.get());
  CheckSubtract({7, 1001, 13, 8}, 0b1011, 0b1101, pool.get());
}

TEST(Broadcast, BatchNorm) {
  Random random(4);
  for (int i = 0; i < 200; ++i) {
    const Shape shape = RandomShape(random);
    const Input<float> x(random, shape, kEveryAxis);
    const Input<float> mean(random, shape, RandomAxes(random));
    const Input<float> variance(random, shape, RandomAxes(random));
    const Input<float> scale(random, shape, RandomAxes(random));
    const Input<float> offset(random, shape, RandomAxes(random));
    const bool is_affine = i % 2 == 0;
    const Over absent(nullptr, DType::kFloat32, {});
    const Guarded<float> output(Count(shape));
    RunCommand(BatchNormCommand{x.operand(), mean.operand(), variance.operand(),
                                is_affine ? scale.operand() : absent,
                                is_affine ? offset.operand() : absent, 0.5, Over(output, shape)});
    for (size_t j = 0; j < output.size(); ++j) {
      const float factor = (is_affine ? scale.At(j) : 1) / std::sqrt(variance.At(j) + 0.5F);
      ASSERT_EQ(output[j], (x.At(j) - mean.At(j)) * factor + (is_affine ? offset.At(j) : 0)) << i;
    }
  }
}

}  // namespace
}  // namespace lanefold::testing
