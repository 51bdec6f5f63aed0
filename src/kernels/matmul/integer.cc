#include "src/kernels/matmul/integer.h"

#include <algorithm>

#include "src/base/arithmetic.h"
#include "src/base/loop_nest.h"
#include "src/kernels/matmul/matmul.h"

namespace lanefold {
namespace {

constexpr uint64_t kTaskProducts = 64 << 10;

// A row of the output: the rows of `b`, each scaled by an element of `a`.
void MultiplyRow(const uint32_t* a, size_t step, const uint32_t* b, size_t k, size_t n,
                 uint32_t* __restrict output) {
  std::fill_n(output, n, 0);
  for (size_t i = 0; i < k; ++i) {
    const uint32_t factor = a[i * step];
    for (size_t j = 0; j < n; ++j) output[j] += factor * b[i * n + j];
  }
}

}  // namespace

bool IntegerMatMulCommand::Check() const {
  return MatMulShape::Fits(a, transpose_a, b, false, output);
}

void IntegerMatMulCommand::Run(const Context& context) const {
  const MatMulShape shape = MatMulShape::Of(a, transpose_a, b, false);
  const size_t k = shape.k;
  const size_t n = shape.n;
  LoopNest<2> rows;
  for (size_t axis = 0; axis < shape.a_batch.size(); ++axis) {
    const auto stride = [&](const Shape& batch, size_t matrix) {
      return batch[axis] == 1 ? 0 : Count(batch, axis + 1, batch.size()) * matrix;
    };
    rows.Append({std::max(shape.a_batch[axis], shape.b_batch[axis]),
                 {stride(shape.a_batch, shape.m * k), stride(shape.b_batch, k * n)}});
  }
  rows.Append({shape.m, {transpose_a ? std::min<size_t>(k, 1) : k, 0}});
  const size_t count = rows.Steps();
  const uint64_t products = uint64_t{count} * n * k;
  const auto tasks = static_cast<size_t>(std::min<uint64_t>(count, products / kTaskProducts + 1));
  ParallelFor(context.pool, tasks, 2 * products, [&](size_t task) {
    const Range part = EvenPart(count, tasks, task);
    Odometer at(rows, part.first);
    for (size_t row = part.first; row < part.first + part.size; ++row, at.Advance()) {
      MultiplyRow(reinterpret_cast<const uint32_t*>(a.data()) + at.offset(0),
                  transpose_a ? shape.m : 1,
                  reinterpret_cast<const uint32_t*>(b.data()) + at.offset(1), k, n,
                  reinterpret_cast<uint32_t*>(output.data()) + row * n);
    }
  });
}

}  // namespace lanefold
