#include "src/kernels/elementwise/fill.h"

#include <algorithm>
#include <cstring>

#include "src/base/arithmetic.h"
#include "src/kernels/elementwise/lookup.h"
#include "src/kernels/elementwise/loop.h"

namespace lanefold {
namespace {

struct ConstantOp {
  explicit ConstantOp(const elementwise::Parameters& p)
      : bits(Splat(static_cast<int32_t>(p.first))) {}
  I32x4 operator()() const { return bits; }
  I32x4 bits;
};

// Few enough that a row is still in the cache when its one element is turned on.
constexpr size_t kOneHotElementsPerTask = 1 << 14;

template <class T>
void TurnOn(const int32_t* indices, size_t rows, size_t depth, int32_t bits, uint8_t* output) {
  const auto on = static_cast<T>(bits);
  for (size_t row = 0; row < rows; ++row) {
    const size_t index = static_cast<uint32_t>(indices[row]);
    if (index < depth) std::memcpy(output + (row * depth + index) * sizeof on, &on, sizeof on);
  }
}

}  // namespace

elementwise::MapFunction elementwise::ConstantFunction(int32_t bits) {
  return {&kKernel<ConstantOp, int32_t>, {static_cast<double>(bits)}};
}

void FillConstant(DType dtype, int32_t bits, void* output, size_t count, ThreadPool* pool) {
  using namespace elementwise;
  if (dtype != DType::kBool && bits != 0) {
    const auto [kernel, parameters] = ConstantFunction(bits);
    MapDense(*kernel, nullptr, output, count, parameters, pool);
  } else if (count > 0) {
    // The engine's memset has wider stores than wasm.
    std::memset(output, bits, count * SizeOf(dtype));
  }
}

bool FillCommand::Check() const { return output.dtype != DType::kBool || bits == 0 || bits == 1; }

void FillCommand::Run(const Context& context) const {
  FillConstant(output.dtype, bits, output.data(), output.size, context.pool);
}

bool OneHotCommand::Check() const { return output.rank() == 2 && output.shape[0] == indices.size; }

void OneHotCommand::Run(const Context& context) const {
  const size_t count = indices.size;
  const size_t depth = output.shape[1];
  const size_t bytes = output.element_size();
  const size_t rows_per_task = DivideRoundingUp(kOneHotElementsPerTask, depth);
  const uint64_t cost = uint64_t{count} * depth * bytes;
  ParallelFor(context.pool, DivideRoundingUp(count, rows_per_task), cost, [&](size_t task) {
    const size_t first = task * rows_per_task;
    const size_t rows = std::min(rows_per_task, count - first);
    uint8_t* to = static_cast<uint8_t*>(output.data()) + first * depth * bytes;
    FillConstant(output.dtype, off_bits, to, rows * depth, nullptr);
    (bytes == 1 ? TurnOn<uint8_t> : TurnOn<int32_t>)(indices.data() + first, rows, depth, on_bits,
                                                     to);
  });
}

}  // namespace lanefold
