#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <optional>
#include <vector>

#include "test/cpp/any_command.h"
#include "test/cpp/command_builder.h"

namespace lanefold::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Floats = std::vector<float>;
using Int32s = std::vector<int32_t>;

// The squares of two values, and then those at two indices.
struct SquareAndGather : CommandBuilder {
  explicit SquareAndGather(const Int32s& picks) {
    const size_t input = Add(Floats{2, 3});
    const size_t indices = Add(picks);
    Begin<UnaryCommand>().Word(UnaryOp::kSquare).Tensor(input, {2}).Double(0).Double(0);
    Tensor(squares, {2});
    Begin<GatherCommand>().Tensor(squares, {1, 1, 2, 1}).Tensor(indices, {1, 2}, DType::kInt32);
    Tensor(picked, {2});
  }
  size_t squares = Add(Floats(2));
  size_t picked = Add(Floats(2));
};

TEST(Commands, RunInOrder) {
  SquareAndGather list({1, 0});
  const Outcome outcome = list.Run();
  EXPECT_TRUE(outcome.status.ok());
  EXPECT_EQ(outcome.command, 2U);
  EXPECT_THAT(list.Values<float>(list.picked), ElementsAre(9, 4));
}

TEST(Commands, SayWhichFailedAndOnWhatValue) {
  SquareAndGather list({1, -7});
  const Outcome outcome = list.Run();
  EXPECT_EQ(outcome.command, 1U);
  EXPECT_STREQ(outcome.status.problem, "the index value {} is not in [0, {}]");
  EXPECT_THAT(outcome.status.values, ElementsAre(-7, 1, 0));
  EXPECT_THAT(list.Values<float>(list.squares), ElementsAre(4, 9));
}

TEST(Commands, RunAgainOnOtherBuffers) {
  SquareAndGather list({1, 1});
  const size_t other = list.Add(Floats{5, 6});
  std::swap(list.buffers[2], list.buffers[other]);
  ASSERT_TRUE(list.Run().status.ok());
  EXPECT_THAT(list.Values<float>(list.picked), ElementsAre(36, 36));
}

TEST(Commands, AskForScratchThatTheRunnerLacks) {
  constexpr size_t kRows = 4096;
  CommandBuilder list;
  const size_t input = list.Add(Floats(2 * kRows, 1));
  const size_t sums = list.Add(Floats(2));
  list.Begin<ReduceCommand>().Word(ReduceOp::kSum).Tensor(input, {kRows, 2}).Word(0b01).Double(0);
  list.Word(/*transposed_flow*/ true).Tensor(sums, {2}).Word(/*no center*/ -1);
  const Outcome refused = RunCommands(AllKernels(), {list.words, list.buffers, {}}, nullptr);
  EXPECT_EQ(refused.scratch_bytes, 2 * kRows * sizeof(float));
  ASSERT_TRUE(list.Run().status.ok());
  EXPECT_THAT(list.Values<float>(sums), ElementsAre(kRows, kRows));
}

TEST(Commands, RefuseAnIdBeyondTheLastKernel) {
  const Int32s words = {static_cast<int32_t>(AllKernels().size())};
  EXPECT_STREQ(RunCommands(AllKernels(), {words, {}, {}}, nullptr).status.problem,
               "there is no such kernel");
}

TEST(Commands, RefuseATensorThatDoesNotFitItsBuffer) {
  const auto fill = [](size_t place, const Shape& shape, DType dtype = DType::kFloat32) {
    CommandBuilder list;
    list.Add(Floats(6));
    return list.Begin<FillCommand>().Word(0).Tensor(place, shape, dtype).Run().status;
  };
  EXPECT_TRUE(fill(0, {2, 3}).ok());
  EXPECT_THAT(fill(0, {7}).problem, HasSubstr("do not fit"));
  EXPECT_FALSE(fill(1, {1}).ok());
  EXPECT_FALSE(fill(0, {65536, 65536}).ok());
  EXPECT_FALSE(fill(0, {0, kMaxElements + 1}).ok());
  EXPECT_FALSE(fill(0, {1}, DType::kFloat64).ok());
}

TEST(Commands, SurviveAnyWordBeingWrongOrMissing) {
  const size_t count = SquareAndGather({1, 0}).words.size();
  size_t refused = 0;
  for (size_t i = 0; i < count; ++i) {
    for (const int32_t wrong : {-1, 0, 1, 3, 33, INT32_MAX, INT32_MIN}) {
      SquareAndGather list({1, 0});
      list.words[i] = wrong;
      refused += list.Run().status.ok() ? 0 : 1;
    }
    SquareAndGather cut({1, 0});
    cut.words.resize(i);
    const Outcome outcome = cut.Run();
    EXPECT_LT(outcome.command, 2U);
  }
  EXPECT_GT(refused, 3 * count);
}

using Choices = std::vector<uint8_t>;
constexpr size_t kChoices = 160;
constexpr size_t kMaxTries = 200000;

// Changes up to `most` of the choices in [first, last), favouring the early ones.
Choices Mutated(Choices choices, Random& random, size_t first, size_t last, size_t most) {
  const size_t reach = 8 + random.Below(last - first - 8);
  for (size_t left = 1 + random.Below(most); left > 0; --left) {
    choices[first + random.Below(reach)] = static_cast<uint8_t>(random.Bits());
  }
  return choices;
}

// With all sizes equal, little but ranks and types are left to agree.
std::optional<Choices> FindAccepted(size_t id, Random& random) {
  for (size_t tries = 0; tries < kMaxTries; ++tries) {
    Choices choices = Mutated(Choices(kChoices), random, kSizeChoices, 64, 12);
    choices[kSizeChoices] = static_cast<uint8_t>(tries);
    choices[kSizeChoices + 1] = static_cast<uint8_t>(tries / 4);
    if (TryAnyCommand(id, choices)) return choices;
  }
  return std::nullopt;
}

// A random walk among each kernel's accepted commands. Guard pages and sanitizers are the judges.
TEST(Commands, ThatPassTheirCheckStayWithinTheirBuffers) {
  constexpr size_t kWanted = kSlowRunner ? 100 : 300;
  for (size_t id = 0; id < AllKernels().size(); ++id) {
    Random random(id);
    std::optional<Choices> accepted = FindAccepted(id, random);
    size_t runs = 0;
    for (size_t tries = 0; accepted && runs < kWanted && tries < kMaxTries; ++tries) {
      const Choices choices = Mutated(*accepted, random, 0, kChoices, 4);
      if (!TryAnyCommand(id, choices)) continue;
      accepted = choices;
      ++runs;
    }
    EXPECT_EQ(runs, kWanted) << "kernel " << id;
  }
}

}  // namespace
}  // namespace lanefold::testing
