// The planner, held to the bits that running the same commands one by one gives.
#include "src/commands/planner/program.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "src/base/arithmetic.h"
#include "test/cpp/command_builder.h"

namespace lanefold::testing {
namespace {

using planner::Program;
using planner::ValueKind;

struct Node {
  size_t place;
  Shape shape;
  DType dtype = DType::kFloat32;
};

// Records commands as the JS kernels would.
class Recording : public CommandBuilder {
 public:
  explicit Recording(uint64_t seed = 1) : random(seed) {}

  Random random;

  Node Given(const Shape& shape, ValueKind kind = ValueKind::kInput) {
    const Node node = New(shape, DType::kFloat32, kind);
    Refill(node.place);
    return node;
  }
  Node Constant(const Shape& shape) { return Given(shape, ValueKind::kConstant); }
  Node Scalar(float value) {
    const Node node = Constant({});
    *static_cast<float*>(buffers[node.place].data) = value;
    return node;
  }
  void Return(const Node& node) { values_[node.place].kind = ValueKind::kOutput; }

  Node Unary(UnaryOp op, const Node& x) {
    Begin<UnaryCommand>().Word(op);
    Operand(x).Double(0.25).Double(0.75);
    return Result(x.shape, ResultType(op, x.dtype).value_or(x.dtype));
  }
  Node Binary(BinaryOp op, const Node& a, const Node& b) {
    Begin<BinaryCommand>().Word(op);
    Operand(a).Operand(b);
    return Result(Broadcast(a.shape, b.shape), ResultType(op, a.dtype).value_or(a.dtype));
  }
  void AddInPlace(const Node& sum, const Node& term) {
    Begin<BinaryCommand>().Word(BinaryOp::kAdd);
    Operand(sum).Operand(term).Operand(sum);
  }
  Node Select(const Node& condition, const Node& a, const Node& b) {
    Begin<SelectCommand>();
    Operand(condition).Operand(a).Operand(b);
    return Result(Broadcast(condition.shape, Broadcast(a.shape, b.shape)));
  }
  Node Fill(const Shape& shape) {
    Begin<FillCommand>().Word(0x3f800000);
    return Result(shape);
  }
  Node Tile(const Node& x, const Shape& repeats) {
    Shape shape = x.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= repeats[axis];
    Begin<TileCommand>();
    Operand(x).List(repeats);
    return Result(shape);
  }
  Node Reduce(ReduceOp op, const Node& x, AxisSet axes) {
    Shape shape = x.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      shape[axis] = axes.Has(axis) ? 1 : shape[axis];
    Begin<ReduceCommand>().Word(op);
    Operand(x).Word(axes.bits).Double(0).Word(false);
    const Node result = Result(shape);
    Word(-1);
    return result;
  }
  Node BatchNorm(const Node& x, const Shape& statistics) {
    const Node variance = Unary(UnaryOp::kAbs, Constant(statistics));
    const Node mean = Constant(statistics);
    Begin<BatchNormCommand>();
    Operand(x).Operand(mean).Operand(variance).Word(-1).Word(-1).Double(1e-3);
    return Result(x.shape);
  }
  Node Pad(const Node& x, const Shape& before) {
    Shape shape = x.shape;
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += 2 * before[axis];
    Begin<PadCommand>();
    Operand(x).List(before).Word(0);
    return Result(shape);
  }
  Node Transpose(const Node& x, const Permutation& permutation) {
    Shape shape;
    for (const size_t axis : permutation) shape.push_back(x.shape[axis]);
    Begin<TransposeCommand>();
    Operand(x).List(permutation);
    return Result(shape);
  }
  Node Concat(const Node& a, const Node& b, size_t axis) {
    Shape shape = a.shape;
    shape[axis] += b.shape[axis];
    Begin<ConcatCommand>().Word(2);
    Operand(a).Operand(b).Word(Count(Shape(shape.begin(), shape.begin() + axis)));
    return Result(shape);
  }
  // 3×3, with no padding and as many channels out as in.
  Node Convolve(const Node& x, bool depthwise) {
    return Convolve(x, depthwise, 3, depthwise ? 1 : x.shape[3], {1, 1, 0});
  }
  // `width` is the filter's last axis. The padding is on all sides.
  Node Convolve(const Node& x, bool depthwise, size_t taps, size_t width, WindowAxisFields window) {
    const size_t channels = x.shape[3];
    const Node filter = Constant({taps, taps, channels, width});
    depthwise ? Begin<DepthwiseCommand>() : Begin<ConvCommand>();
    Operand(x).Operand(filter);
    if (!depthwise) Word(-1);
    for (int axis = 0; axis < 3; ++axis)
      Word(window.stride).Word(window.dilation).Word(window.padding);
    NoEpilogue();
    const auto outputs = [&](size_t extent) {
      return (extent + 2 * window.padding - (taps - 1) * window.dilation - 1) / window.stride + 1;
    };
    const Node result = Result({x.shape[0], outputs(x.shape[1]), outputs(x.shape[2]),
                                depthwise ? channels * width : width});
    if (!depthwise) Word(1);
    return result;
  }
  Node Pointwise(const Node& x, size_t width) { return Convolve(x, false, 1, width, {1, 1, 0}); }
  Node MatMul(const Node& a, const Node& b) {
    Begin<MatMulCommand>();
    Operand(a).Operand(b).Word(-1).Word(false).Word(false);
    NoEpilogue();
    return Result({a.shape[0], b.shape[1]});
  }
  Node Gather(const Node& x, int32_t index) {
    const Node indices = New({1, 1}, DType::kInt32, ValueKind::kConstant);
    *static_cast<int32_t*>(buffers[indices.place].data) = index;
    Begin<GatherCommand>().Tensor(x.place, {1, 1, Count(x.shape), 1});
    Operand(indices);
    return Result({1});
  }

  // Plans the commands, and checks that the program gives what they do, twice and on new inputs.
  std::unique_ptr<Program> PlanAndCompare(ThreadPool* pool = nullptr) {
    auto program = Plan();
    EXPECT_TRUE(Prepare(*program, pool).ok());
    void* arena = Block(program->arena_bytes());
    for (int run = 0; run < 2; ++run) {
      for (size_t place = 0; place < values_.size(); ++place) {
        if (values_[place].kind == ValueKind::kInput) Refill(place);
      }
      const CommandList list = {words, buffers, {Block(kScratchBytes), kScratchBytes}};
      EXPECT_TRUE(RunCommands(AllKernels(), list, nullptr).status.ok());
      const uint64_t expected = TakeOutputs();
      EXPECT_TRUE(program->Run(arena, pool).ok());
      EXPECT_EQ(TakeOutputs(), expected);
    }
    return program;
  }

  std::unique_ptr<Program> Plan() {
    auto program = std::make_unique<Program>(words, values_, /*threads=*/2);
    for (size_t place = 0; place < values_.size(); ++place) {
      if (values_[place].kind != ValueKind::kTemporary) program->buffers()[place] = buffers[place];
    }
    for (const auto [value, is_filled] : program->shared()) {
      program->buffers()[value].data = Block(buffers[value].bytes);
    }
    return program;
  }
  Status Prepare(Program& program, ThreadPool* pool = nullptr) {
    return program.Prepare(Block(program.prepared_bytes()), Block(program.preparing_arena_bytes()),
                           pool);
  }
  void* Block(uint64_t bytes) { return Allocate(RoundUp(static_cast<size_t>(bytes), 64)).data; }

 private:
  static constexpr size_t kScratchBytes = 1 << 18;

  Node New(const Shape& shape, DType dtype, ValueKind kind) {
    buffers.push_back(Allocate(Count(shape) * SizeOf(dtype)));
    values_.push_back({kind, buffers.back().bytes});
    return {buffers.size() - 1, shape, dtype};
  }
  Recording& Operand(const Node& node) {
    Tensor(node.place, node.shape, node.dtype);
    return *this;
  }
  Node Result(const Shape& shape, DType dtype = DType::kFloat32) {
    const Node node = New(shape, dtype, ValueKind::kTemporary);
    Operand(node);
    return node;
  }
  void NoEpilogue() { Word(-1).Word(-1).Word(-1).Word(-1).Word(-1).Word(0).Word(0).Word(-1); }

  void Refill(size_t place) {
    auto* floats = static_cast<float*>(buffers[place].data);
    for (size_t i = 0; i < buffers[place].bytes / sizeof(float); ++i) {
      floats[i] = random.Below(16) == 0 ? -0.0f : static_cast<float>(random.Uniform(-2, 2));
    }
  }

  // A digest of the outputs, which are then spoilt.
  uint64_t TakeOutputs() {
    Digest digest;
    for (size_t place = 0; place < values_.size(); ++place) {
      if (values_[place].kind != ValueKind::kOutput) continue;
      digest.Add(Values<float>(place));
      std::memset(buffers[place].data, 0x5a, buffers[place].bytes);
    }
    return digest.value();
  }

  std::vector<planner::Value> values_;
};

TEST(Program, DropsWhatLeadsNowhereAndPreparesWhatIsConstant) {
  Recording r;
  const Node x = r.Given({8, 8});
  r.MatMul(x, x);
  const Node weights = r.MatMul(r.Constant({8, 4}), r.Constant({4, 8}));
  r.Return(r.MatMul(x, weights));
  const auto program = r.PlanAndCompare();
  EXPECT_EQ(program->steps(), 1U);
  EXPECT_EQ(program->prepared_bytes(), 8 * 8 * sizeof(float));
  EXPECT_EQ(program->arena_bytes(), 0U);
}

TEST(Program, LeavesLargePreparedValuesToItsCallerAndSkipsThoseThatAreFilled) {
  Recording r;
  const Node x = r.Given({1, 64});
  const Node first = r.Unary(UnaryOp::kAbs, r.MatMul(r.Constant({64, 64}), r.Constant({64, 64})));
  const Node second = r.MatMul(r.Constant({64, 64}), r.Constant({64, 64}));
  r.Return(r.MatMul(r.MatMul(x, first), second));
  const auto program = r.PlanAndCompare();
  EXPECT_EQ(program->prepared_bytes(), 0U);
  ASSERT_EQ(program->shared().size(), 2U);

  const auto head = [&](const Node& node) -> float& {
    return *static_cast<float*>(program->buffers()[node.place].data);
  };
  const float right = head(second);
  head(first) = head(second) = -1000;
  program->shared()[0].is_filled = true;
  EXPECT_TRUE(r.Prepare(*program).ok());
  EXPECT_EQ(head(first), -1000);
  EXPECT_EQ(head(second), right);
}

TEST(Program, KeepsADeadStepThatCanFail) {
  Recording r;
  r.Gather(r.Given({5}), 7);
  const auto program = r.Plan();
  const Status status = program->Run(r.Block(program->arena_bytes()), nullptr);
  EXPECT_THAT(status.values, ::testing::ElementsAre(7, 4, 0));
}

TEST(Program, RefusesMalformedCommands) {
  Recording r;
  r.Return(r.Unary(UnaryOp::kAbs, r.Given({4})));
  r.words.pop_back();
  EXPECT_STREQ(r.Prepare(*r.Plan()).problem, "a command is malformed");
}

TEST(Program, ReusesMemoryByLifetime) {
  for (const size_t layers : {10, 3000}) {
    Recording r;
    const Node weights = r.Constant({4, 4});
    Node x = r.Given({4, 4});
    for (size_t i = 0; i < layers; ++i) x = r.Unary(UnaryOp::kSigmoid, r.MatMul(x, weights));
    r.Return(x);
    // A very long program has two groups of slots.
    EXPECT_LE(r.PlanAndCompare()->arena_bytes(), (layers == 10 ? 2 : 4) * 16 * sizeof(float));
  }
}

TEST(Program, FoldsAWholeLayerIntoItsConvolution) {
  for (const bool depthwise : {false, true}) {
    for (const Shape& statistics : {Shape{6}, Shape{}}) {
      Recording r;
      const Node x = r.Given({2, 7, 9, 6});
      Node y = r.Convolve(r.Pad(x, {0, 1, 1, 0}), depthwise);
      y = r.BatchNorm(r.Binary(BinaryOp::kAdd, r.Constant({6}), y), statistics);
      y = r.Binary(BinaryOp::kAdd, x, y);
      r.Return(depthwise ? r.Unary(UnaryOp::kRelu6, y)
                         : r.Binary(BinaryOp::kPrelu, y, r.Constant(statistics)));
      const auto program = r.PlanAndCompare();
      EXPECT_EQ(program->steps(), 1U);
      EXPECT_EQ(program->arena_bytes(), 0U);
    }
  }
}

TEST(Program, LeavesOutOfALayerWhatComesInAnotherOrder) {
  Recording r;
  const Node product = r.MatMul(r.Given({5, 3}), r.Constant({3, 5}));
  const Node by_row = r.Binary(BinaryOp::kAdd, product, r.Constant({5, 1}));
  const Node rectified = r.Unary(UnaryOp::kRelu, r.MatMul(by_row, by_row));
  r.Return(r.Binary(BinaryOp::kAdd, rectified, r.Constant({5})));
  EXPECT_EQ(r.PlanAndCompare()->steps(), 4U);
}

TEST(Program, ChainsElementwiseSteps) {
  Recording r;
  const Node x = r.Given({300, 37});
  const Node centered = r.Binary(BinaryOp::kSubtract, x, r.Tile(r.Given({300, 1}), {1, 37}));
  const Node cubed = r.Binary(BinaryOp::kPow, centered, r.Scalar(3));
  const Node is_large = r.Binary(BinaryOp::kGreater, cubed, r.Constant({37}));
  r.Return(r.Select(is_large, centered, r.Binary(BinaryOp::kMultiply, x, r.Fill({300, 37}))));
  const auto program = r.PlanAndCompare();
  EXPECT_EQ(program->steps(), 1U);
  EXPECT_EQ(program->arena_bytes(), 0U);
}

TEST(Program, FeedsAReductionWithNoFullSizeIntermediate) {
  ServedPool pool(1);
  const Shape whole = {130, 300, 37};
  for (const uint32_t axes : {0b100, 0b010, 0b011, 0b111}) {
    SCOPED_TRACE(axes);
    Recording r;
    const Node difference =
        r.Binary(BinaryOp::kSubtract, r.Given({whole[0], 1, 37}), r.Given({whole[1], 37}));
    r.Return(r.Reduce(ReduceOp::kSum, r.Unary(UnaryOp::kSquare, difference), {axes}));
    const auto program = r.PlanAndCompare(pool.get());
    EXPECT_EQ(program->steps(), 1U);
    EXPECT_LT(program->arena_bytes(), Count(whole) * sizeof(float) / 2);
  }
}

TEST(Program, RunsALargeBlockByBandsAndASmallOneWhole) {
  for (const size_t height : {20, 200}) {
    Recording r;
    const Node x = r.Given({1, height, 33, 4});
    const Node wide = r.Convolve(r.Pointwise(x, 32), true, 3, 1, {1, 1, 1});
    r.Return(r.Binary(BinaryOp::kAdd, r.Pointwise(wide, 4), x));
    const auto program = r.PlanAndCompare();
    EXPECT_EQ(program->steps(), height == 20 ? 3U : 1U);
    if (height == 200) {
      EXPECT_LT(program->arena_bytes(), Count(wide.shape) * sizeof(float));
    }
  }
}

TEST(Program, KeepsAResultWholeThatTwoLayersRead) {
  Recording r;
  const Node wide = r.Pointwise(r.Given({1, 200, 33, 2}), 32);
  r.Return(r.Binary(BinaryOp::kAdd, r.Convolve(wide, true, 3, 1, {1, 1, 1}), wide));
  EXPECT_EQ(r.PlanAndCompare()->steps(), 2U);
}

// Follows a layer with some of the parts of an epilogue.
Node AnyEpilogue(Recording& r, Node y) {
  constexpr UnaryOp kActivations[] = {UnaryOp::kRelu6, UnaryOp::kLeakyRelu, UnaryOp::kElu};
  const Shape channels = {y.shape[3]};
  if (r.random.Below(2) == 0) y = r.Binary(BinaryOp::kAdd, y, r.Constant(channels));
  if (r.random.Below(3) == 0) y = r.BatchNorm(y, channels);
  if (r.random.Below(3) == 0) y = r.Binary(BinaryOp::kAdd, y, r.Constant(y.shape));
  const size_t pick = r.random.Below(5);
  if (pick == 3) return r.Binary(BinaryOp::kPrelu, y, r.Constant(channels));
  return pick < 3 ? r.Unary(kActivations[pick], y) : y;
}

TEST(Program, GivesTheBitsOfWholeLayersByBands) {
  ServedPool pool(1);
  const size_t cases = kSlowRunner ? 4 : 24;
  size_t joined = 0;
  for (uint64_t seed = 1; seed <= cases; ++seed) {
    SCOPED_TRACE(seed);
    Recording r(seed);
    Random& random = r.random;
    // Some windows miss the input altogether, and some skip rows of it.
    const auto any_window = [&] {
      return WindowAxisFields{1 + random.Below(2), 1 + random.Below(2),
                              random.Below(6) == 0 ? 20 : random.Below(3)};
    };
    const size_t batch = 1 + random.Below(3);
    const size_t stride = 1 + random.Below(2);
    Node x = r.Given(
        {batch, stride * (500 / batch + random.Below(9)), stride * (21 + random.Below(9)), 3});
    const size_t wide = 19 + random.Below(9);
    x = AnyEpilogue(r,
                    r.Convolve(x, false, stride == 1 ? 1 : 3, wide, {stride, 1, random.Below(2)}));
    const size_t taps = 1 + random.Below(5);
    const size_t multiplier = random.Below(4) == 0 ? 2 : 1;
    x = AnyEpilogue(r, r.Convolve(x, true, taps, multiplier, any_window()));
    if (random.Below(3) == 0) x = r.Convolve(x, true, 2, 1, any_window());
    r.Return(AnyEpilogue(r, r.Pointwise(x, 1 + random.Below(6))));
    joined += r.PlanAndCompare(seed % 2 == 0 ? pool.get() : nullptr)->steps() <= 2 ? 1 : 0;
  }
  EXPECT_GE(joined, cases / 2);
}

TEST(Program, CancelsTheTransposesBetweenTwoLayers) {
  for (const size_t batch : {1, 2}) {
    Recording r;
    const auto layer = [&](const Node& x) {
      return r.Unary(UnaryOp::kLeakyRelu, r.Transpose(r.Convolve(x, false), {0, 3, 1, 2}));
    };
    const auto padded = [&](const Node& x) {
      return r.Transpose(r.Pad(x, {0, 0, 1, 1}), {0, 2, 3, 1});
    };
    const Node first = layer(r.Given({batch, 7, 9, 3}));
    const Node both = r.Concat(first, layer(padded(first)), 1);
    r.Return(r.Convolve(padded(both), false));
    EXPECT_EQ(r.PlanAndCompare()->steps(), 4U);
  }
}

TEST(Program, GivesTheBitsOfItsCommandsAmongTransposes) {
  const Permutation orders[] = {{0, 3, 1, 2}, {0, 2, 3, 1}, {0, 2, 1, 3}};
  for (uint64_t seed = 0; seed < (kSlowRunner ? 200 : 2000); ++seed) {
    SCOPED_TRACE(seed);
    Recording r(seed);
    Random& random = r.random;
    const auto extent = [&] { return 1 + random.Below(3); };
    const Shape whole = {extent(), extent(), extent(), extent()};
    const auto source = [&] { return r.Transpose(r.Given(whole), orders[random.Below(8) / 7]); };
    std::vector<Node> nodes = {source(), source()};
    const auto pick = [&] {
      return nodes[nodes.size() - 1 - random.Below(1 + random.Below(nodes.size()))];
    };
    const auto any_step = [&](const Node& a, const Node& other) {
      const Node& b = other.shape == a.shape ? other : a;
      Shape part = a.shape;
      for (size_t& size : part) size = random.Below(3) == 0 ? size : 1;
      const size_t axis = random.Below(4);
      const size_t kind = random.Below(9);
      if (kind == 0) return r.Pad(a, {0, random.Below(2), random.Below(2), random.Below(2)});
      if (kind == 1) return r.Concat(a, b, axis);
      if (kind == 2) return r.Concat(a, r.Pad(b, {0, 1, 0, 0}), 1);
      if (kind == 3) return r.Binary(BinaryOp::kSubtract, r.Constant(part), a);
      if (kind == 4) return r.BatchNorm(a, Shape(part.begin() + axis, part.end()));
      if (kind == 5) return r.Transpose(a, orders[random.Below(3)]);
      // This reshapes.
      if (kind == 6) return Node{a.place, {a.shape[1], a.shape[0], a.shape[2], a.shape[3]}};
      return r.Binary(BinaryOp::kSubtract, r.Unary(UnaryOp::kAbs, a), b);
    };
    for (size_t left = random.Below(7); left > 0; --left) {
      const Node a = pick();
      nodes.push_back(any_step(a, pick()));
    }
    for (size_t left = extent(); left > 0; --left) {
      const Node y = pick();
      r.Return(r.Transpose(y, orders[random.Below(8) == 0 ? 2 : 1]));
    }
    r.PlanAndCompare();
  }
}

TEST(Program, MovesNothingPastAnUpdateInPlace) {
  Recording r;
  const Node sum = r.Unary(UnaryOp::kNeg, r.Constant({40}));
  const Node before = r.Binary(BinaryOp::kMultiply, sum, r.Given({40}));
  r.AddInPlace(sum, r.Constant({40}));
  r.Return(r.Binary(BinaryOp::kSubtract, before, sum));
  r.PlanAndCompare();
}

Node AnyStep(Recording& r, const std::vector<Node>& nodes, const Shape& whole) {
  using enum BinaryOp;
  constexpr UnaryOp kUnary[] = {UnaryOp::kRelu, UnaryOp::kTanh,      UnaryOp::kSquare,
                                UnaryOp::kClip, UnaryOp::kLeakyRelu, UnaryOp::kElu};
  constexpr BinaryOp kBinary[] = {kAdd, kAdd, kSubtract, kMultiply, kMaximum, kPrelu};
  Random& random = r.random;
  // Mostly a recent one, so that chains form.
  const auto pick = [&] {
    return nodes[nodes.size() - 1 - random.Below(1 + random.Below(nodes.size()))];
  };
  const Node a = random.Below(3) == 0 ? pick() : nodes.back();
  const Node b = pick();
  Shape part = whole;
  Shape repeats = whole;
  for (size_t axis = 0; axis < whole.size(); ++axis) (random.Below(2) ? part : repeats)[axis] = 1;
  const bool is_whole = a.shape == whole;
  switch (random.Below(12)) {
    case 0:
      return r.Binary(kBinary[random.Below(6)], a, r.Constant(part));
    case 1:
      return r.Binary(kMultiply, a, r.Tile(r.Given(part), repeats));
    case 2:
      return r.Select(r.Binary(kGreaterEqual, a, b), b, r.Fill(a.shape));
    case 3:
      return r.Binary(kPow, r.Unary(UnaryOp::kAbs, a), r.Scalar(random.Below(2) ? 2 : 0.3f));
    case 4:
      return r.Reduce(random.Below(2) ? ReduceOp::kMean : ReduceOp::kMax, a,
                      {static_cast<uint32_t>(random.Below(16))});
    case 5:
      return is_whole ? r.Convolve(r.Pad(a, {0, 1, 1, 0}), random.Below(2) == 0) : b;
    case 6:
      return is_whole ? r.BatchNorm(a, random.Below(2) ? part : Shape{whole[3]}) : b;
    case 7:
    case 8:
      return r.Unary(kUnary[random.Below(6)], a);
    default:
      return r.Binary(kBinary[random.Below(6)], a, b);
  }
}

TEST(Program, GivesTheBitsOfItsCommands) {
  ServedPool pool(1);
  for (uint64_t seed = 0; seed < (kSlowRunner ? 60 : 400); ++seed) {
    SCOPED_TRACE(seed);
    Recording r(seed);
    Random& random = r.random;
    const size_t most = seed % 20 == 0 ? 70 : 9;
    const Shape whole = {1 + random.Below(3), 1 + random.Below(most), 1 + random.Below(most),
                         1 + random.Below(20)};
    std::vector<Node> nodes = {r.Given(whole)};
    for (size_t left = 1 + random.Below(30); left > 0; --left) {
      nodes.push_back(AnyStep(r, nodes, whole));
    }
    r.Return(r.Unary(UnaryOp::kNeg, nodes.back()));
    r.Return(r.Binary(BinaryOp::kAdd, nodes[random.Below(nodes.size())], nodes[0]));
    r.PlanAndCompare(pool.get());
  }
}

}  // namespace
}  // namespace lanefold::testing
