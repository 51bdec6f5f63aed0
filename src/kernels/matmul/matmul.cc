#include "src/kernels/matmul/matmul.h"

#include <algorithm>
#include <utility>

#include "src/base/loop_nest.h"
#include "src/kernels/matmul/halves.h"
#include "src/kernels/matmul/packing.h"
#include "src/kernels/matmul/strip.h"
#include "src/kernels/matmul/thin.h"

namespace lanefold {
namespace matmul {
namespace {

// A product of up to this many multiplications takes less time than setting up a strip would.
constexpr size_t kTinyProduct = 512;
// Up to this depth, the rows of the right operand are few enough streams to read side by side.
constexpr size_t kShallow = 24;
// Up to this depth, storing the sums is most of the work, which is fastest along whole rows.
constexpr size_t kFlat = 6;
// The direct loops go over their operands several times, so these must stay in cache.
constexpr TileLimits kDirectLimits = {64, 512};
constexpr TileLimits kFlatLimits = {16, 2048};
constexpr size_t kSeries = 32;

constexpr size_t kLeastInterleaved = 64;

// Whether the sums are so few that each product would wait for the one before.
bool HasFewSums(size_t rows, size_t columns) {
  return columns <= kInterleaved.columns &&
         (rows == 1 || (rows <= kInterleaved.rows && rows * RoundUp(columns, 4) <= kPanelColumns));
}

// The matrices of the two operands that each product of the batch takes.
LoopNest<2> BatchLoops(const MatMulShape& shape) {
  const Shape a_strides = Strides(shape.a_batch);
  const Shape b_strides = Strides(shape.b_batch);
  LoopNest<2> loops;
  for (size_t axis = 0; axis < shape.a_batch.size(); ++axis) {
    const size_t a = shape.a_batch[axis];
    const size_t b = shape.b_batch[axis];
    loops.Append({std::max(a, b),
                  {a == 1 ? 0 : a_strides[axis] * shape.m * shape.k,
                   b == 1 ? 0 : b_strides[axis] * shape.n * shape.k}});
  }
  return loops;
}

struct Plan {
  LoopNest<2> batch;
  Lines rows;  // Of the first product of the batch.
  Lines columns;
  // If neither `direct` nor `thin` is set, the product is multiplied in strips.
  bool direct = false;
  const Method* thin = nullptr;
  bool swapped = false;  // Whether `thin` takes the columns for its rows.
};

// Chooses the loops. Dot products and interleaved sums add in another order than the rest, so the
// choice of them must depend on the shape alone, and never on `is_packed`.
void ChooseMethod(Plan& plan, size_t depth, bool is_packed) {
  const bool swap = plan.columns.count < plan.rows.count;
  const Lines& few = swap ? plan.columns : plan.rows;
  const Lines& many = swap ? plan.rows : plan.columns;
  const bool dense = many.k_stride == 1;
  const bool tiny = depth <= kChain && uint64_t{few.count} * many.count * depth <= kTinyProduct;
  // Strips also read dense rows in place, so dot products win only where strips would leave lanes
  // idle, with one or two columns, or would have to pack dense columns for a few rows.
  const bool suits_dots = plan.columns.count <= 2 || (!swap && plan.columns.k_stride == 1);
  // Dot products have a fixed cost for each output, and scaled sums for each step of k. So each is
  // chosen only if its inner loop is long enough to repay that.
  if (dense && suits_dots && few.count <= kDots.rows && depth >= 8 * few.count) {
    plan.thin = &kDots;
  } else if (plan.columns.line_stride == 1 && HasFewSums(plan.rows.count, plan.columns.count) &&
             depth >= kLeastInterleaved) {
    plan.thin = &kInterleaved;
    return;
  } else if (tiny || (depth <= kFlat && IsWide(plan.columns) && plan.columns.count >= 32) ||
             (!swap && !dense && few.count <= kScaledSums.rows && depth <= kShallow)) {
    plan.direct = true;
  } else if (!dense && few.count <= (is_packed && !swap ? 1 : kScaledSums.rows) &&
             many.count >= 8 * few.count) {
    plan.thin = &kScaledSums;
  }
  plan.swapped = swap && plan.thin != nullptr;
}

Plan MakePlan(const MatMulShape& shape, const float* a, const float* b, bool is_packed) {
  Plan plan = {BatchLoops(shape), Lines::Of(a, shape.m, shape.k, shape.transpose_a),
               Lines::Of(b, shape.n, shape.k, !shape.transpose_b)};
  // Left matrices that share one right operand are multiplied as a single taller matrix.
  if (!plan.batch.empty() && plan.batch.back().strides[1] == 0 && !shape.transpose_a) {
    plan.rows.count *= plan.batch.back().extent;
    plan.batch.pop_back();
  }
  ChooseMethod(plan, shape.k, is_packed);
  return plan;
}

// Returns the tile of a part's first product. The caller adds the operands' offsets in the batch.
Tile TileOf(const Plan& plan, const Part& part) {
  const size_t width = plan.columns.count;
  const size_t row = part.products.first * plan.rows.count + part.rows.first;
  return {.rows = plan.rows.Part(part.rows.first, part.rows.size),
          .columns = plan.columns.Part(part.columns.first, part.columns.size),
          .depth = part.depth.size,
          .output = part.output + row * width + part.columns.first,
          .row_stride = width,
          .column_stride = 1,
          .accumulate = false};
}

// A part with several products has all the rows of each, so its rows are always consecutive.
void Finish(const Plan& plan, const Part& part, const Epilogue& epilogue) {
  const size_t width = plan.columns.count;
  const size_t row = part.products.first * plan.rows.count + part.rows.first;
  ApplyEpilogue(epilogue, part.output, row * width, part.products.size * part.rows.size, width,
                part.columns);
}

void MultiplyDirect(const Plan& plan, const Loops& loops, const Part& part) {
  const Tile first = TileOf(plan, part);
  const Loop<2> inner = plan.batch.empty() ? Loop<2>{1, {}} : plan.batch.back();
  Series series = {0, inner.strides[0], inner.strides[1], plan.rows.count * plan.columns.count};
  const SplitEpilogue split(part.epilogue);
  series.bias = split.bias != nullptr ? split.bias + part.columns.first : nullptr;
  series.rectifier = split.rectifier;
  for (size_t done = 0; done < part.products.size; done += series.count) {
    const size_t product = part.products.first + done;
    const Odometer<2> at(plan.batch, product);
    series.count =
        std::min({kSeries, part.products.size - done, inner.extent - product % inner.extent});
    Tile tile = first;
    tile.rows.data += at.offset(0);
    tile.columns.data += at.offset(1);
    tile.output += done * series.output_step;
    loops.direct(tile, series);
  }
  Finish(plan, part, IsWide(first.columns) ? split.rest : part.epilogue);
}

void MultiplyThin(const Plan& plan, const Loops& loops, const Part& part) {
  const Tile first = TileOf(plan, part);
  Odometer<2> at(plan.batch, part.products.first);
  for (size_t product = 0; product < part.products.size; ++product, at.Advance()) {
    ForEachChain(part.depth, plan.thin->depth, [&](Range chain) {
      Tile tile = first;
      tile.rows.data = first.rows.At(0, chain.first) + at.offset(0);
      tile.columns.data = first.columns.At(0, chain.first) + at.offset(1);
      tile.depth = chain.size;
      tile.output += product * plan.rows.count * plan.columns.count;
      tile.accumulate = chain.first != part.depth.first;
      if (plan.swapped) {
        std::swap(tile.rows, tile.columns);
        std::swap(tile.row_stride, tile.column_stride);
      }
      (loops.*plan.thin->multiply)(tile);
    });
  }
}

// Multiplies one row by packed weights, with the sums of kScaledSums. That method takes the columns
// beyond the last full panel.
void MultiplyPackedRow(const Plan& plan, const Weights& weights, const Loops& loops,
                       const Part& part) {
  const size_t panels = part.columns.size / kPanelColumns;
  const size_t apart = DivideRoundingUp(panels, kStreams);
  Streams streams;
  streams.are_halves = weights.halves != nullptr;
  ForEachChain(part.depth, kChain, [&](Range chain) {
    for (size_t first = 0; first < apart; ++first) {
      const size_t count = DivideRoundingUp(panels - first, apart);
      const auto column = [&](size_t i) {
        return part.columns.first + (first + i * apart) * kPanelColumns;
      };
      streams.row = plan.rows.At(0, chain.first);
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < kStreams; ++i) {
        const Range columns = {column(std::min(i, count - 1)), kPanelColumns};
        streams.panels[i] = weights.Stored(columns, chain).data();
      }
      loops.streams(streams, chain.size);
      LANEFOLD_NO_UNROLL
      for (size_t i = 0; i < count; ++i) {
        for (size_t j = 0; j < kPanelColumns; j += 4) {
          float* const to = part.output + column(i) + j;
          const F32x4 sums = Load(streams.sums[i] + j);
          Store(to, chain.first == part.depth.first ? sums : Load(to) + sums);
        }
      }
    }
  });
  Part rest = part;
  rest.columns = {part.columns.first + panels * kPanelColumns, part.columns.size % kPanelColumns};
  if (rest.columns.size > 0) MultiplyThin(plan, loops, rest);
}

// Multiplies one row by the halves of a transposed matrix, with the sums of kDots.
void MultiplyHalfRow(const Plan& plan, const Weights& weights, const Loops& loops,
                     const Part& part) {
  Tile tile = TileOf(plan, part);
  tile.columns.line_stride = weights.depth / 2;
  ForEachChain(part.depth, kDots.depth, [&](Range chain) {
    tile.rows.data = plan.rows.At(0, chain.first);
    tile.columns.data = weights.halves + (part.columns.first * weights.depth + chain.first) / 2;
    tile.depth = chain.size;
    tile.accumulate = chain.first != 0;
    loops.half_dots(tile);
  });
}

void MultiplyStrips(const Plan& plan, Weights weights, const Loops& loops, const Part& part) {
  DenseRows dense;
  Strip strip(loops, part, plan.columns.count);
  Odometer<2> at(plan.batch, part.products.first);
  for (size_t i = 0; i < part.products.size; ++i, at.Advance()) {
    weights.columns.data = plan.columns.data + at.offset(1);
    strip.Place(0, part.rows.size, (part.products.first + i) * plan.rows.count + part.rows.first);
    strip.Multiply(
        [&](Range chain) {
          Lines rows = plan.rows.Part(part.rows.first, part.rows.size, chain.first);
          rows.data += at.offset(0);
          return dense.From(rows, chain.size);
        },
        weights);
  }
}

Shape BatchOf(const Tensor& tensor) { return {tensor.shape.begin(), tensor.shape.end() - 2}; }

size_t RowsOf(const Tensor& tensor, bool transposed) {
  return tensor.shape[tensor.rank() - (transposed ? 1 : 2)];
}
size_t ColumnsOf(const Tensor& tensor, bool transposed) { return RowsOf(tensor, !transposed); }

}  // namespace
}  // namespace matmul

bool MatMulShape::Fits(const Tensor& a, bool transpose_a, const Tensor& b, bool transpose_b,
                       const Tensor& output) {
  using namespace matmul;
  if (output.rank() < 2 || a.rank() != output.rank() || b.rank() != output.rank()) return false;
  Shape shape = Broadcast(BatchOf(a), BatchOf(b));
  if (!BroadcastsTo(BatchOf(a), shape) || !BroadcastsTo(BatchOf(b), shape)) return false;
  shape.push_back(RowsOf(a, transpose_a));
  shape.push_back(ColumnsOf(b, transpose_b));
  return shape == output.shape && ColumnsOf(a, transpose_a) == RowsOf(b, transpose_b);
}

MatMulShape MatMulShape::Of(const Tensor& a, bool transpose_a, const Tensor& b, bool transpose_b) {
  using namespace matmul;
  return {.a_batch = BatchOf(a),
          .b_batch = BatchOf(b),
          .m = RowsOf(a, transpose_a),
          .n = ColumnsOf(b, transpose_b),
          .k = ColumnsOf(a, transpose_a),
          .transpose_a = transpose_a,
          .transpose_b = transpose_b};
}

bool AddsInOrder(size_t m, size_t n) { return n > 2 && !matmul::HasFewSums(m, n); }

void MatMul(const MatMulShape& shape, const float* a, const float* b, const float* packed_b,
            const Epilogue& epilogue, float* output, const matmul::Machine& machine,
            const float* half_b) {
  using namespace matmul;
  const Plan plan =
      MakePlan(shape, a, b, packed_b != nullptr || (half_b != nullptr && !shape.transpose_b));
  const size_t products = plan.batch.Steps();
  const Job job = {products, plan.rows.count, shape.n,
                   shape.k,  output,          products * plan.rows.count * shape.n,
                   epilogue};
  if (!plan.direct && plan.thin == nullptr) {
    return ForEachPart(job, kStripLimits, machine, [&](const Part& part) {
      MultiplyStrips(plan, {plan.columns, shape.k, packed_b, shape.transpose_b ? nullptr : half_b},
                     machine.loops, part);
    });
  }
  TileLimits limits = plan.direct
                          ? (shape.k <= kFlat && shape.n > 512 ? kFlatLimits : kDirectLimits)
                          : TileLimits{plan.thin->rows, plan.thin->columns};
  if (plan.swapped) std::swap(limits.rows, limits.columns);
  const bool is_one_row = products * job.rows == 1 && !plan.swapped;
  const bool reads_halves = is_one_row && half_b != nullptr && SuitsHalves(a, shape.k);
  const Weights weights = {plan.columns, shape.k, packed_b, reads_halves ? half_b : nullptr};
  ForEachPart(job, limits, machine, [&](const Part& part) {
    if (plan.direct) return MultiplyDirect(plan, machine.loops, part);
    if (plan.thin == &kScaledSums && (reads_halves || (is_one_row && packed_b != nullptr))) {
      MultiplyPackedRow(plan, weights, machine.loops, part);
    } else if (reads_halves && plan.thin == &kDots && shape.transpose_b &&
               part.depth.size == shape.k) {
      MultiplyHalfRow(plan, weights, machine.loops, part);
    } else {
      MultiplyThin(plan, machine.loops, part);
    }
    Finish(plan, part, part.epilogue);
  });
}

bool MatMulCommand::Check() const {
  if (!MatMulShape::Fits(a, transpose_a, b, transpose_b, output)) return false;
  if (packed) {
    const bool is_panels = !transpose_b && packed.size == b.size;
    if (!is_panels && !PackMatrixCommand::Fits(b, transpose_b, packed.size)) return false;
    if (CheckedCount(matmul::BatchOf(b)) != 1) return false;
  }
  return epilogue.Check(output);
}

uint64_t MatMulCommand::ScratchBytes(size_t /*threads*/) const {
  return matmul::ScratchBytes(output.size, matmul::ColumnsOf(a, transpose_a));
}

void MatMulCommand::Run(const Context& context) const {
  const bool are_halves = packed && packed.size != b.size && packed.data()[packed.size - 1] == 1;
  MatMul(MatMulShape::Of(a, transpose_a, b, transpose_b), a.data(), b.data(),
         are_halves || transpose_b ? nullptr : packed.data(), epilogue.Bind(), output.data(),
         matmul::Machine::Of(context), are_halves ? packed.data() : nullptr);
}

}  // namespace lanefold
