#include "src/kernels/generate/random.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"
#include "src/base/scramble.h"
#include "src/kernels/elementwise/functions.h"
#include "src/kernels/elementwise/trigonometry.h"

namespace lanefold {
namespace {

constexpr size_t kDrawsPerTask = 4096;

I32x4 ShiftedDown(I32x4 bits, uint32_t count) { return {wasm_u32x4_shr(bits.raw, count)}; }

// MurmurHash3's finaliser, in which each bit of the result depends on every bit of the argument.
LANEFOLD_INLINE I32x4 Mix(I32x4 bits) {
  bits = (bits ^ ShiftedDown(bits, 16)) * Splat(static_cast<int32_t>(0x85ebca6b));
  bits = (bits ^ ShiftedDown(bits, 13)) * Splat(static_cast<int32_t>(0xc2b2ae35));
  return bits ^ ShiftedDown(bits, 16);
}

// Multiples of 2^-24 in [0, 1). Half of the key goes in after the counter has been mixed, so that
// two keys do not give the same numbers at shifted places.
class Fractions {
 public:
  explicit Fractions(uint64_t key)
      : counters_(Splat(static_cast<int32_t>(key)) + LaneNumbers()),
        mask_(Splat(static_cast<int32_t>(key >> 32))) {}

  LANEFOLD_INLINE F32x4 Next() {
    const I32x4 bits = Mix(Mix(counters_) ^ mask_);
    counters_ = counters_ + Splat(4);
    return ToFloat(ShiftedDown(bits, 8)) * Splat(0x1p-24f);
  }

 private:
  I32x4 counters_;
  I32x4 mask_;
};

template <class Draw>
void Fill(float* to, size_t count, Draw draw) {
  for (size_t i = 0; i < count; i += 4) StoreUpTo(to + i, draw(), count - i);
}

void DrawSome(const RandomCommand& command, Fractions fractions, float* to, size_t count) {
  const F32x4 first = Splat(command.first);
  const F32x4 second = Splat(command.second);
  switch (command.distribution) {
    case Distribution::kUniform: {
      // Halves keep the width finite where the ends are huge.
      const F32x4 half_width = second * Splat(0.5f) - first * Splat(0.5f);
      return Fill(to, count, [&] {
        const F32x4 value = (first * Splat(0.5f) + fractions.Next() * half_width) * Splat(2.0f);
        // Rounding may reach the end that is left out.
        return Select(command.first < command.second ? value >= second : value <= second, first,
                      value);
      });
    }
    case Distribution::kNormal:
      // By Box and Muller's transform.
      return Fill(to, count, [&] {
        const F32x4 radius =
            Sqrt(Splat(-2.0f) * elementwise::Logarithm::Formula(Splat(1.0f) - fractions.Next()));
        return first + second * radius * elementwise::Cos(fractions.Next() * Splat(6.2831853f));
      });
    case Distribution::kDropout:
      return Fill(to, count, [&] { return second & (fractions.Next() >= first); });
  }
}

}  // namespace

void RandomCommand::Run(const Context& context) const {
  const uint64_t state = Scramble(uint64_t{static_cast<uint32_t>(seed.data()[0])} << 32 |
                                  static_cast<uint32_t>(seed.data()[1]));
  const uint64_t cost = uint64_t{output.size} * (distribution == Distribution::kNormal ? 64 : 8);
  ParallelFor(context.pool, DivideRoundingUp(output.size, kDrawsPerTask), cost, [&](size_t task) {
    const size_t start = task * kDrawsPerTask;
    DrawSome(*this, Fractions(Scramble(state + task * kGoldenStep)), output.data() + start,
             std::min(kDrawsPerTask, output.size - start));
  });
}

}  // namespace lanefold
