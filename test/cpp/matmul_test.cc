#include "src/kernels/matmul/matmul.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "src/kernels/elementwise/batch_norm.h"
#include "src/kernels/elementwise/binary.h"
#include "src/kernels/elementwise/unary.h"
#include "src/kernels/matmul/halves.h"
#include "src/kernels/matmul/packing.h"
#include "test/cpp/run_command.h"
#include "test/cpp/support.h"

namespace lanefold::testing {
namespace {

using Floats = std::vector<float>;

Shape OutputBatch(const MatMulShape& shape) {
  Shape batch = shape.a_batch;
  for (size_t axis = 0; axis < batch.size(); ++axis)
    batch[axis] = std::max(batch[axis], shape.b_batch[axis]);
  return batch;
}

Floats Multiply(const MatMulShape& shape, const Floats& a, const Floats& b,
                ThreadPool* pool = nullptr, const Epilogue& epilogue = {},
                const float* packed_b = nullptr) {
  const Guarded<float> output(Count(OutputBatch(shape)) * shape.m * shape.n);
  const Guarded<float> scratch(matmul::ScratchBytes(output.size(), shape.k) / sizeof(float));
  MatMul(shape, Guarded(a).data(), Guarded(b).data(), packed_b, epilogue, output.data(),
         {matmul::GetLoops(), scratch.data(), pool});
  return output.ToVector();
}

// The matrix of an operand that product `index` of the batch takes.
size_t MatrixOf(const Shape& operand, const Shape& batch, size_t index) {
  const Shape strides = Strides(operand);
  size_t matrix = 0;
  for (size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) {
    matrix += index % batch[axis] % operand[axis] * strides[axis];
  }
  return matrix;
}

Floats Reference(const MatMulShape& shape, const Floats& a, const Floats& b) {
  const auto& [a_batch, b_batch, m, n, k, transpose_a, transpose_b] = shape;
  const Shape batch = OutputBatch(shape);
  Floats output;
  for (size_t index = 0; index < Count(batch); ++index) {
    const float* left = a.data() + MatrixOf(a_batch, batch, index) * m * k;
    const float* right = b.data() + MatrixOf(b_batch, batch, index) * k * n;
    for (size_t i = 0; i < m; ++i) {
      for (size_t j = 0; j < n; ++j) {
        double sum = 0;
        for (size_t p = 0; p < k; ++p) {
          sum += double{left[transpose_a ? p * m + i : i * k + p]} *
                 right[transpose_b ? j * k + p : p * n + j];
        }
        output.push_back(static_cast<float>(sum));
      }
    }
  }
  return output;
}

template <class Visit>
void ForEachTransposition(MatMulShape shape, Visit visit) {
  for (int flags = 0; flags < 4; ++flags) {
    shape.transpose_a = (flags & 1) != 0;
    shape.transpose_b = (flags & 2) != 0;
    SCOPED_TRACE(::testing::Message()
                 << shape.m << " x " << shape.k << " x " << shape.n << ", transposes " << flags);
    visit(shape);
  }
}

MatMulShape Sized(size_t m, size_t k, size_t n, const Shape& a_batch = {},
                  const Shape& b_batch = {}) {
  return {a_batch, b_batch, m, n, k, false, false};
}

// On small integers every order of additions is exact, so one product missed or repeated shows.
void CheckExactly(const MatMulShape& sizes) {
  Random random(sizes.m * 1000 + sizes.n);
  const auto integers = [&](size_t count) {
    Floats values(count);
    for (float& value : values) value = static_cast<float>(random.Below(15)) - 7;
    return values;
  };
  const Floats a = integers(Count(sizes.a_batch) * sizes.m * sizes.k);
  const Floats b = integers(Count(sizes.b_batch) * sizes.n * sizes.k);
  ForEachTransposition(sizes, [&](const MatMulShape& shape) {
    EXPECT_EQ(Multiply(shape, a, b), Reference(shape, a, b));
  });
}

TEST(MatMul, SmallShapesAroundEveryRegisterEdge) {
  const size_t extents[] = {1, 2, 3, 4, 5, 8, 9, 14, 17, 70};
  for (const size_t m : extents) {
    for (const size_t n : extents) {
      for (const size_t k : {0, 1, 3, 4, 18, 91}) CheckExactly(Sized(m, k, n));
    }
  }
}

TEST(MatMul, ShapesOfSeveralTiles) {
  CheckExactly(Sized(19, 261, 101));
  CheckExactly(Sized(519, 5, 199));
  CheckExactly(Sized(3, 259, 1031));
  CheckExactly(Sized(1031, 259, 2));
  CheckExactly(Sized(3, 1030, 259));
  CheckExactly(Sized(3, 3, 1100));
  CheckExactly(Sized(11, 7, 530));
  CheckExactly(Sized(35, 2, 2055));
  CheckExactly(Sized(1, 2003, 27));
}

TEST(MatMul, LongInnerAxes) {
  for (const size_t k : {16384, 16385, 33001}) {
    CheckExactly(Sized(1, k, 1));
    CheckExactly(Sized(9, k, 1, {2}, {2}));
    CheckExactly(Sized(3, k, 5));
  }
}

TEST(MatMul, BatchesBroadcast) {
  for (const auto& [m, k, n] : {std::tuple{3, 5, 7}, {1, 40, 19}, {19, 40, 1}}) {
    CheckExactly(Sized(m, k, n, {2, 3}, {2, 3}));
    CheckExactly(Sized(m, k, n, {2, 3}, {1, 1}));
    CheckExactly(Sized(m, k, n, {1, 1}, {2, 3}));
    CheckExactly(Sized(m, k, n, {2, 1, 4}, {1, 3, 1}));
    CheckExactly(Sized(m, k, n, {1, 3}, {2, 1}));
  }
  CheckExactly(Sized(7, 8, 9, {1100}, {1100}));
}

TEST(MatMul, AnInfinityStaysInItsRow) {
  for (const auto& [m, k, n] : {std::tuple{5, 7, 9}, {2, 43, 19}, {19, 43, 2}}) {
    Floats a(m * k, 1.0f);
    a.back() = std::numeric_limits<float>::infinity();
    const Floats b(k * n, 2.0f);
    ForEachTransposition(Sized(m, k, n), [&](const MatMulShape& shape) {
      EXPECT_EQ(Multiply(shape, a, b), Reference(shape, a, b));
    });
  }
}

// One float32 chain of these is wrong by a thousandth.
// The loops of a machine that always skips zeros, or never does, and counts its sparse panels.
template <bool kSkips>
struct Skipping {
  static inline size_t panels = 0;

  static Floats Multiply(const MatMulShape& shape, const Floats& a, const Floats& b) {
    matmul::Loops loops = matmul::GetLoops();
    loops.sparse_cost = [] { return kSkips ? 0.01f : 100.0f; };
    loops.multiply_sparse = [](const matmul::Panel& panel, const matmul::SparsePair* pairs) {
      ++panels;
      matmul::GetLoops().multiply_sparse(panel, pairs);
    };
    const Guarded<float> output(shape.m * shape.n);
    MatMul(shape, Guarded(a).data(), Guarded(b).data(), nullptr, {}, output.data(),
           {loops, nullptr, nullptr});
    return output.ToVector();
  }
};

TEST(MatMul, SkippingZerosChangesNoBit) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Random random(41);
  for (int trial = 0; trial < 40; ++trial) {
    const MatMulShape sizes =
        Sized(11 + random.Below(140), 17 + random.Below(300), 16 + random.Below(40));
    const auto number = [&] { return static_cast<float>(random.Below(2001)) / 997 - 1; };
    Floats a(sizes.m * sizes.k);
    Floats b(sizes.k * sizes.n);
    const size_t zeros = random.Below(11);
    for (float& x : a) x = random.Below(10) < zeros ? 0 * number() : number();
    for (float& x : b) x = number();
    if (trial % 4 == 0) a[random.Below(a.size())] = std::numeric_limits<float>::quiet_NaN();
    if (trial % 4 == 1) b[random.Below(b.size())] = kInfinity;
    ForEachTransposition(sizes, [&](const MatMulShape& shape) {
      const Floats dense = Skipping<false>::Multiply(shape, a, b);
      const Floats sparse = Skipping<true>::Multiply(shape, a, b);
      const auto same = [](float x, float y) {
        return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
      };
      EXPECT_TRUE(std::ranges::equal(dense, sparse, same));
    });
  }
  EXPECT_EQ(Skipping<false>::panels, 0U);
  EXPECT_GT(Skipping<true>::panels, 100U);
}

TEST(MatMul, ErrorDoesNotGrowWithTheInnerAxis) {
  constexpr size_t kDepth = kSlowRunner ? 100000 : 400000;
  for (const auto& [m, n] : {std::pair{1, 1}, {1, 8}, {3, 3}}) {
    ForEachTransposition(Sized(m, kDepth, n), [](const MatMulShape& shape) {
      const double exact = double{0.1f} * kDepth;
      for (const float sum :
           Multiply(shape, Floats(shape.m * kDepth, 0.1f), Floats(shape.n * kDepth, 1.0f))) {
        EXPECT_NEAR(sum, exact, exact * 0x1p-17);
      }
    });
  }
}

// One shape for each method, and for each width of panel.
std::vector<MatMulShape> ShapesOfEveryMethod() {
  return {Sized(3, 4, 5),    Sized(3, 3, 37),   Sized(1, 300, 41),  Sized(5, 300, 43),
          Sized(21, 40, 2),  Sized(21, 9, 2),   Sized(133, 20, 19), Sized(13, 270, 30),
          Sized(13, 20, 24), Sized(13, 20, 11), Sized(3, 17000, 5), Sized(4, 0, 6),
          Sized(2, 1100, 7), Sized(21, 2, 530)};
}

bool HaveSameBits(const Floats& a, const Floats& b) {
  Digest first;
  Digest second;
  first.Add(a);
  second.Add(b);
  return first.value() == second.value();
}

TEST(MatMul, PackedWeightsChangeNoBit) {
  Random random(2);
  for (MatMulShape shape : ShapesOfEveryMethod()) {
    const Floats a = random.Floats(shape.m * shape.k, -1, 1);
    const Floats b = random.Floats(shape.n * shape.k, -1, 1);
    const Guarded<float> packed(b.size());
    RunCommand(PackWeightsCommand{Over(Guarded(b), {shape.k, shape.n}), Over(packed)});
    for (const bool transpose_a : {false, true}) {
      shape.transpose_a = transpose_a;
      EXPECT_EQ(Multiply(shape, a, b, nullptr, {}, packed.data()), Multiply(shape, a, b));
    }
  }
}

// Values of float16 under 128, with many denormals and zeros of both signs.
Floats Halves(size_t count, Random& random) {
  Floats values(count);
  for (float& value : values) {
    const size_t significand = random.Below(8) == 0 ? random.Below(3) : random.Below(2048);
    value = std::ldexp(static_cast<float>(significand), static_cast<int>(random.Below(21)) - 24);
    if (random.Below(2) == 0) value = -value;
  }
  return values;
}

// Checks that the product with what PackMatrixCommand makes of `b` has the bits of the one without,
// and returns whether that is halves.
bool CheckPackedMatrix(const MatMulShape& shape, const Floats& a, const Floats& b,
                       ThreadPool* pool = nullptr) {
  const bool transposed = shape.transpose_b;
  const Shape b_shape = transposed ? Shape{shape.n, shape.k} : Shape{shape.k, shape.n};
  const Guarded<float> packed((transposed ? b.size() / 2 : b.size()) + 1);
  const Guarded<float> output(shape.m * shape.n);
  RunCommand(PackMatrixCommand{Over(Guarded(b), b_shape), transposed, Over(packed)}, pool);
  RunCommand(MatMulCommand{Over(Guarded(a), {shape.m, shape.k}),
                           Over(Guarded(b), b_shape),
                           Over(packed),
                           false,
                           transposed,
                           {},
                           Over(output, {shape.m, shape.n})},
             pool);
  EXPECT_TRUE(HaveSameBits(output.ToVector(), Multiply(shape, a, b)))
      << shape.m << " x " << shape.k << " x " << shape.n << ", transposed " << transposed;
  return packed.ToVector().back() == 1;
}

TEST(MatMul, APackedMatrixChangesNoBit) {
  ServedPool pool(2);
  Random random(5);
  for (MatMulShape shape :
       {Sized(1, 8, 3), Sized(1, 24, 16), Sized(1, 259, 87), Sized(1, 264, 1111),
        Sized(1, 1032, 37), Sized(1, 16392, 17), Sized(2, 136, 50), Sized(13, 272, 35),
        Sized(17, 523, 65), Sized(129, 40, 48)}) {
    const Floats a = random.Floats(shape.m * shape.k, -1, 1);
    const size_t count = shape.n * shape.k;
    for (const bool transposed : {false, true}) {
      if (transposed && shape.k % 8 != 0) continue;
      shape.transpose_b = transposed;
      EXPECT_TRUE(CheckPackedMatrix(shape, a, Halves(count, random), pool.get()));
      EXPECT_FALSE(CheckPackedMatrix(shape, a, random.Floats(count, -1, 1), pool.get()));
    }
  }
}

TEST(MatMul, HalvesChangeNoBitAtTheEndsOfTheirRange) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  Random random(6);
  for (MatMulShape shape : {Sized(1, 136, 35), Sized(3, 136, 35)}) {
    for (const bool transposed : {false, true}) {
      shape.transpose_b = transposed;
      const Floats a = random.Floats(shape.m * shape.k, -1, 1);
      const Floats b = Halves(shape.n * shape.k, random);
      const auto with = [](Floats values, float last) {
        values.back() = last;
        return values;
      };
      for (const float weight : {-0.0f, 0x1p-24f, -127.9375f}) {
        EXPECT_TRUE(CheckPackedMatrix(shape, a, with(b, weight))) << weight;
      }
      for (const float weight : {0x1p-25f, 0x1p-136f, 0x1.002p0f, 128.0f, -kInfinity, kNan}) {
        EXPECT_FALSE(CheckPackedMatrix(shape, a, with(b, weight))) << weight;
      }
      for (const float x : {0x1.fffffep25f, -0x1p26f, 1e38f, kInfinity, kNan}) {
        CheckPackedMatrix(shape, with(a, x), b);
      }
      CheckPackedMatrix(shape, random.Floats(a.size(), -1e-38f, 1e-38f), b);
    }
  }
}

// Each step of an epilogue but the activation is a bit of `steps`.
class EpilogueCase {
 public:
  EpilogueCase(size_t rows, size_t channels, int steps, Activation activation, Random& random)
      : matrix_{rows, channels},
        vector_{channels},
        bias_(Awkward(channels, random)),
        mean_(Awkward(channels, random)),
        factor_(Awkward(channels, random)),
        offset_(Awkward(channels, random)),
        slopes_(Awkward(channels, random)),
        residual_(Awkward(rows * channels, random)),
        epilogue_{.activation = activation, .slope = -0.3f, .slopes = slopes_.data()} {
    if ((steps & 1) != 0) epilogue_.bias = bias_.data();
    if ((steps & 2) != 0) {
      epilogue_.mean = mean_.data();
      epilogue_.factor = factor_.data();
      epilogue_.offset = offset_.data();
    }
    if ((steps & 4) != 0) epilogue_.residual = residual_.data();
  }

  const Epilogue& epilogue() const { return epilogue_; }

  Floats BySeparateOps(Floats x) const {
    const auto combine = [&](BinaryOp op, const float* operand, const Shape& shape) {
      RunCommand(BinaryCommand{op, Over(x, matrix_), Over(operand, shape), Over(x, matrix_)});
    };
    const auto map = [&](UnaryOp op) {
      ApplyUnary({.op = op, .first = epilogue_.slope}, x.data(), x.data(), x.size(), nullptr);
    };
    if (epilogue_.bias != nullptr) combine(BinaryOp::kAdd, bias_.data(), vector_);
    if (epilogue_.mean != nullptr) {
      // With a variance of 1 and no epsilon, the factor is the scale.
      const float one = 1;
      RunCommand(BatchNormCommand{Over(Floats(x), matrix_), Over(mean_, vector_), Over(&one, {}),
                                  Over(factor_, vector_), Over(offset_, vector_), 0,
                                  Over(x, matrix_)});
    }
    if (epilogue_.residual != nullptr) combine(BinaryOp::kAdd, residual_.data(), matrix_);
    switch (epilogue_.activation) {
      case Activation::kLinear:
        break;
      case Activation::kRelu:
        map(UnaryOp::kRelu);
        break;
      case Activation::kRelu6:
        map(UnaryOp::kRelu6);
        break;
      case Activation::kElu:
        map(UnaryOp::kElu);
        break;
      case Activation::kLeakyRelu:
        map(UnaryOp::kLeakyRelu);
        break;
      case Activation::kSigmoid:
        map(UnaryOp::kSigmoid);
        break;
      case Activation::kPrelu:
        combine(BinaryOp::kPrelu, slopes_.data(), vector_);
        break;
    }
    return x;
  }

 private:
  static Floats Awkward(size_t count, Random& random) {
    constexpr float kSpecial[] = {-0.0f,
                                  -0.0f,
                                  -0.0f,
                                  0,
                                  std::numeric_limits<float>::infinity(),
                                  std::numeric_limits<float>::quiet_NaN()};
    Floats values = random.Floats(count, -8, 8);
    for (float& value : values) {
      if (const size_t pick = random.Below(12); pick < std::size(kSpecial)) value = kSpecial[pick];
    }
    return values;
  }

  Shape matrix_, vector_;
  Guarded<float> bias_, mean_, factor_, offset_, slopes_, residual_;
  Epilogue epilogue_;
};

TEST(MatMul, AnEpilogueGivesTheBitsOfTheSeparateOps) {
  Random random(3);
  for (const MatMulShape& shape : ShapesOfEveryMethod()) {
    Floats a = random.Floats(shape.m * shape.k, -1, 1);
    std::fill_n(a.begin(), shape.k, 0.0f);
    const Floats b = random.Floats(shape.n * shape.k, -1, 1);
    const Floats product = Multiply(shape, a, b);
    for (int kind = 0; kind <= static_cast<int>(Activation::kPrelu); ++kind) {
      for (int steps = 0; steps < 8; ++steps) {
        const EpilogueCase test(shape.m, shape.n, steps, static_cast<Activation>(kind), random);
        EXPECT_TRUE(HaveSameBits(Multiply(shape, a, b, nullptr, test.epilogue()),
                                 test.BySeparateOps(product)))
            << shape.m << " x " << shape.k << " x " << shape.n << ", activation " << kind
            << ", steps " << steps;
      }
    }
  }
}

TEST(MatMul, SameBits) {
  ServedPool pool(2);
  Random random(1);
  Digest digest;
  for (const MatMulShape& sizes : {Sized(150, 300, 201), Sized(3, 1100, 1201), Sized(11, 50000, 9),
                                   Sized(20, 30, 21, {500}, {500})}) {
    const Floats a = random.Floats(Count(sizes.a_batch) * sizes.m * sizes.k, -1, 1);
    const Floats b = random.Floats(Count(sizes.b_batch) * sizes.n * sizes.k, -1, 1);
    ForEachTransposition(sizes, [&](const MatMulShape& shape) {
      const Floats alone = Multiply(shape, a, b);
      EXPECT_EQ(Multiply(shape, a, b, pool.get()), alone);
      digest.Add(alone);
    });
  }
  digest.Report("matmul");
}

}  // namespace
}  // namespace lanefold::testing
