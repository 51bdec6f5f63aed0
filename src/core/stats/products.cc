// Products are added in short chains of the vectors' type, and the chains' sums in float64. The
// order depends on the method and the depth alone.
#include "src/core/stats/products.h"

#include <algorithm>

#include "src/base/quad.h"
#include "src/kernels/matmul/run.h"

namespace lanefold::core {
namespace {

constexpr size_t kChain = 16;  // Far shorter than matmul's, for the sake of the error bound.
constexpr size_t kRowsPerTask = 32;

// A panel is a few vectors, interleaved as matmul's weights are. It stays in the first-level cache
// while the rows pass it.
constexpr size_t kPanelBytes = 64;
constexpr size_t kPanelDepth = 512;
constexpr size_t kChainsInGroup = 8;  // They too are added in the vectors' type.

F64x2 Widened(F64x2 v) { return v; }
F64x2 Widened(F32x4 v) { return ToDouble(v).low + ToDouble(v).high; }

// For a multiple of kRows vectors. Each has the same sums whatever kRows is.
template <size_t kRows, bool kSquares, class T>
[[gnu::noinline]] void AddDotsOf(const Vectors& vectors, const void* factors, double* totals,
                                 size_t step) {
  const auto* const other = static_cast<const T*>(factors);
  constexpr size_t kLanes = Vec<T>::kLanes;
  const auto [type, data, count, depth, stride] = vectors;
  for (size_t first = 0; first < count; first += kRows) {
    const T* row[kRows];
    F64x2 wide[kRows];
    LANEFOLD_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      row[r] = static_cast<const T*>(data) + (first + r) * stride;
      wide[r] = Splat(0.0);
    }
    size_t i = 0;
    while (i + 2 * kLanes <= depth) {
      Vec<T> sums[kRows][2] = {};
      const size_t end = std::min(depth, i + 2 * kLanes * kChain);
      for (; i + 2 * kLanes <= end; i += 2 * kLanes) {
        LANEFOLD_UNROLL
        for (size_t j = 0; j < 2 * kRows; ++j) {
          const size_t at = i + j % 2 * kLanes;
          const Vec<T> x = Load(row[j / 2] + at);
          sums[j / 2][j % 2] = sums[j / 2][j % 2] + x * (kSquares ? x : Load(other + at));
        }
      }
      LANEFOLD_UNROLL
      for (size_t r = 0; r < kRows; ++r) wide[r] = wide[r] + Widened(sums[r][0] + sums[r][1]);
    }
    LANEFOLD_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      double total =
          wasm_f64x2_extract_lane(wide[r].raw, 0) + wasm_f64x2_extract_lane(wide[r].raw, 1);
#pragma GCC unroll 1
      for (size_t j = i; j < depth; ++j)
        total += double{row[r][j]} * (kSquares ? row[r] : other)[j];
      totals[(first + r) * step] += total;
    }
  }
}

struct DotLoops {
  decltype(&AddDots) one, four, four_squares;
};
template <class T>
constexpr DotLoops kDotLoops = {AddDotsOf<1, false, T>, AddDotsOf<4, false, T>,
                                AddDotsOf<4, true, T>};

[[gnu::noinline]] void AddTo(double* totals, const double* terms, size_t count) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) StoreQuad(totals + i, LoadQuad(totals + i) + LoadQuad(terms + i));
  LANEFOLD_NO_UNROLL
  for (; i < count; ++i) totals[i] += terms[i];
}

// Writes `depth` elements of each vector, from `start` on. The last vector fills any spare lanes.
template <class T>
[[gnu::noinline]] void Pack(const Vectors& vectors, size_t start, size_t depth, T* panel) {
  constexpr size_t kWidth = kPanelBytes / sizeof(T);
  constexpr size_t kLanes = Vec<T>::kLanes;
  LANEFOLD_NO_UNROLL
  for (size_t first = 0; first < kWidth; first += kLanes) {
    const T* from[kLanes];
    LANEFOLD_UNROLL
    for (size_t i = 0; i < kLanes; ++i) {
      from[i] = static_cast<const T*>(vectors.data) + start +
                std::min(first + i, vectors.count - 1) * vectors.stride;
    }
    T* to = panel + first;
    size_t k = 0;
    for (; k + kLanes <= depth; k += kLanes, to += kLanes * kWidth) {
      Vec<T> v[kLanes];
      LANEFOLD_UNROLL
      for (size_t i = 0; i < kLanes; ++i) v[i] = Load(from[i] + k);
      if constexpr (kLanes == 4) {
        Transpose4x4(v[0], v[1], v[2], v[3]);
        LANEFOLD_UNROLL
        for (size_t i = 0; i < kLanes; ++i) Store(to + i * kWidth, v[i]);
      } else {
        Store(to, Evens(v[0], v[1]));
        Store(to + kWidth, Odds(v[0], v[1]));
      }
    }
    for (; k < depth; ++k, to += kWidth) {
      LANEFOLD_UNROLL
      for (size_t i = 0; i < kLanes; ++i) to[i] = from[i][k];
    }
  }
}

// Adds the products of two rows with a panel to `products`, as two rows of the panel's width.
template <class T>
[[gnu::noinline]] void MultiplyTwoRows(const T* upper, const T* lower, const T* panel, size_t depth,
                                       double* products) {
  constexpr size_t kLanes = Vec<T>::kLanes;
  constexpr size_t kWidth = kPanelBytes / sizeof(T);
  constexpr size_t kVectors = kWidth / kLanes;
  matmul::Ahead nothing;
  for (size_t k = 0; k < depth;) {
    alignas(16) T group[2 * kWidth];
    T* const chains = Opaque(group);  // In memory, since one chain needs all the registers.
    LANEFOLD_UNROLL
    for (size_t i = 0; i < 2 * kWidth; i += kLanes) Store(chains + i, Vec<T>{});
    for (const size_t end = std::min(depth, k + kChain * kChainsInGroup); k < end; k += kChain) {
      Vec<T> sums[2][kVectors] = {};
      const T* const rows[] = {upper + k, lower + k};
      matmul::AddRun<4, false>(sums, rows, panel + k * kWidth, std::min(kChain, depth - k),
                               nothing);
      LANEFOLD_UNROLL
      for (size_t i = 0; i < 2 * kVectors; ++i)
        Store(chains + i * kLanes, Load(chains + i * kLanes) + sums[i / kVectors][i % kVectors]);
    }
    LANEFOLD_NO_UNROLL
    for (size_t i = 0; i < 2 * kWidth; i += 4)
      StoreQuad(products + i, LoadQuad(products + i) + ToDouble(LoadQuad(chains + i)));
  }
}

// Adds to totals[i * width + j] the product of row i with column j, for a panel's worth of columns.
template <class T>
void AddPanel(const Vectors& rows, const Vectors& columns, double* totals, size_t width) {
  constexpr size_t kWidth = kPanelBytes / sizeof(T);
  alignas(64) T panel[kPanelDepth * kWidth];
  for (size_t start = 0; start < rows.depth; start += kPanelDepth) {
    const size_t depth = std::min(kPanelDepth, rows.depth - start);
    Pack(columns, start, depth, panel);
    const T* row = static_cast<const T*>(rows.data) + start;
    for (size_t i = 0; i < rows.count; i += 2, row += 2 * rows.stride) {
      const bool has_two = i + 1 < rows.count;
      alignas(16) double products[2 * kWidth];
      LANEFOLD_UNROLL
      for (size_t j = 0; j < 2 * kWidth; j += 2) Store(products + j, Splat(0.0));
      MultiplyTwoRows(row, has_two ? row + rows.stride : row, panel, depth, products);
      AddTo(totals + i * width, products, columns.count);
      if (has_two) AddTo(totals + (i + 1) * width, products + kWidth, columns.count);
    }
  }
}

Extents Leading(const Input& input) {
  return {input.values.shape.begin(), input.values.shape.end() - 1};
}

}  // namespace

void AddDots(const Vectors& vectors, const void* other, double* totals, size_t step) {
  const DotLoops loops = vectors.type == DType::kFloat32 ? kDotLoops<float> : kDotLoops<double>;
  const size_t in_fours = vectors.count / 4 * 4;
  (other == nullptr ? loops.four_squares : loops.four)(vectors.Part(0, in_fours), other, totals,
                                                       step);
  for (size_t i = in_fours; i < vectors.count; ++i) {
    const Vectors one = vectors.Part(i, 1);
    loops.one(one, other == nullptr ? one.data : other, totals + i * step, 1);
  }
}

// Blocks need rows enough to repay packing a panel, and few idle lanes in the last. Of a triangle,
// that panel is only a corner.
ProductMethod MethodFor(DType type, uint64_t a_count, uint64_t b_count, bool is_symmetric) {
  const uint64_t width = kPanelBytes / SizeOf(type);
  const uint64_t idle = is_symmetric ? 0 : (0 - b_count) % width;
  return a_count >= width && 3 * idle <= b_count ? ProductMethod::kBlocks : ProductMethod::kDots;
}

void AddProducts(ProductMethod method, const Vectors& a, const Vectors& b, double* totals,
                 ThreadPool* pool) {
  const uint64_t cost = uint64_t{a.count} * b.count * a.depth * SizeOf(a.type) / 2;
  if (method == ProductMethod::kBlocks) {
    const size_t width = kPanelBytes / SizeOf(a.type);
    return ParallelFor(pool, DivideRoundingUp(b.count, width), cost, [&](size_t panel) {
      const size_t column = panel * width;
      const size_t row = &a == &b ? column : 0;
      (a.type == DType::kFloat32
           ? AddPanel<float>
           : AddPanel<double>)(a.Part(row, a.count - row),
                               b.Part(column, std::min(width, b.count - column)),
                               totals + row * b.count + column, b.count);
    });
  }
  const bool by_a = a.count > b.count;
  const Vectors& many = by_a ? a : b;
  const Vectors& few = by_a ? b : a;
  const size_t many_step = by_a ? b.count : 1;
  const size_t few_step = by_a ? 1 : b.count;
  ParallelFor(pool, DivideRoundingUp(many.count, kRowsPerTask), cost, [&](size_t task) {
    const size_t first = task * kRowsPerTask;
    const Vectors rows = many.Part(first, std::min(kRowsPerTask, many.count - first));
    for (size_t i = 0; i < few.count; ++i)
      AddDots(rows, few.Part(i, 1).data, totals + first * many_step + i * few_step, many_step);
  });
}

VectorReader::VectorReader(const Input& input, size_t most, size_t depth)
    : reader_(input),
      tiling_(Leading(input), {}, most, 1),
      length_(input.values.shape.back()),
      most_(Count(tiling_.At(0, 0).shape)),
      depth_(depth) {}

uint64_t VectorReader::CountVectors(const Input& input) { return CountAcross(Leading(input), {}); }

void VectorReader::Open(uint64_t tile) {
  tile_ = tiling_.At(tile, 0);
  count_ = Count(tile_.shape);
}

Elements VectorReader::Read(uint64_t start) {
  Piece piece = tile_;
  piece.shape.push_back(static_cast<size_t>(std::min<uint64_t>(depth_, length_ - start)));
  piece.start.push_back(start);
  return reader_.Read(piece);
}

void WriteTile(const Output& output, uint64_t width, const VectorReader& rows,
               const VectorReader& columns, const double* results) {
  const size_t size = rows.count() * columns.count();
  const size_t run = columns.count() == width ? size : columns.count();
  for (size_t row = 0; row * run < size; ++row) {
    output.Write((rows.first() + row) * width + columns.first(), run, DType::kFloat64,
                 results + row * run);
  }
}

}  // namespace lanefold::core
