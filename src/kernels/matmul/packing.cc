#include "src/kernels/matmul/packing.h"

#include "src/base/inner_loop.h"
#include "src/kernels/matmul/halves.h"

namespace lanefold {
namespace matmul {
namespace {

// Stores the first `count` floats of four lines as that many vectors, `stride` floats apart.
LANEFOLD_INLINE void Interleave(const float* const* lines, size_t count, float* to, size_t stride) {
  size_t at = 0;
  LANEFOLD_NO_UNROLL
  for (; at + 4 <= count; at += 4, to += 4 * stride) {
    F32x4 v[4];
    for (size_t i = 0; i < 4; ++i) v[i] = Load(lines[i] + at);
    Transpose4x4(v[0], v[1], v[2], v[3]);
    for (size_t i = 0; i < 4; ++i) Store(to + i * stride, v[i]);
  }
  LANEFOLD_NO_UNROLL
  for (; at < count; ++at, to += stride) {
    Store(to, F32x4{wasm_f32x4_make(lines[0][at], lines[1][at], lines[2][at], lines[3][at])});
  }
}

}  // namespace

void PackPanel(const Lines& columns, size_t depth, float* panel) {
  const auto [data, count, line_stride, k_stride] = columns;
  const size_t width = PanelWidth(count);
  if (line_stride != 1) {
    for (size_t first = 0; first < count; first += 4) {
      Interleave(Quad(columns, first).lines, depth, panel + first, width);
    }
  } else if (count == kPanelColumns) {
    LANEFOLD_NO_UNROLL
    for (const float* from = data; depth > 0; --depth, from += k_stride, panel += kPanelColumns) {
      for (size_t j = 0; j < kPanelColumns; j += 4) Store(panel + j, Load(from + j));
    }
  } else {
    // A vector may run over into later rows of the matrix. That is harmless, because the sums of
    // the spare lanes are never stored.
    size_t k = 0;
    LANEFOLD_NO_UNROLL
    for (; k + 3 < depth; ++k, panel += width) {
      const float* const from = data + k * k_stride;
      Store(panel, Load(from));
      if (width > 4) Store(panel + 4, Load(from + 4));
      if (width > 8) Store(panel + 8, Load(from + 8));
      if (width > 12) Store(panel + 12, Load(from + 12));
    }
    for (; k < depth; ++k, panel += width) {
      LANEFOLD_NO_UNROLL
      for (size_t j = 0; j < count; j += 4)
        Store(panel + j, LoadUpTo(data + k * k_stride + j, count - j));
    }
  }
}

void PackPanels(const float* matrix, size_t depth, size_t columns, float* packed,
                ThreadPool* pool) {
  ForEachPanelRow(depth, columns, pool, [&](size_t from, size_t to, size_t count) {
    LANEFOLD_NO_UNROLL
    for (size_t j = 0; j < count; j += 4) {
      StoreUpTo(packed + to + j, LoadUpTo(matrix + from + j, count - j), count - j);
    }
  });
}

std::span<const float> Weights::Stored(Range some_columns, Range chain) const {
  if (some_columns.size != kPanelColumns) return {};
  const size_t at = PackedOffset(columns.count, some_columns, chain);
  const size_t size = chain.size * kPanelColumns;
  if (halves != nullptr) return {halves + at / 2, size / 2};
  if (packed != nullptr) return {packed + at, size};
  return {};
}

const float* Weights::operator()(Range some_columns, Range chain, float* buffer) const {
  const auto [first, count] = some_columns;
  if (halves != nullptr && count == kPanelColumns) {
    WidenHalves(Stored(some_columns, chain).data(), chain.size * count, buffer);
    return buffer;
  }
  const Lines lines =
      packed != nullptr
          ? Lines::Of(packed + PackedOffset(columns.count, some_columns, chain), count, depth, true)
          : columns.Part(first, count, chain.first);
  if (count == PanelWidth(count) && lines.line_stride == 1 && lines.k_stride == count)
    return lines.data;
  PackPanel(lines, chain.size, buffer);
  return buffer;
}

Rows DenseRows::From(const Lines& rows, size_t depth) {
  const auto [data, count, line_stride, k_stride] = rows;
  if (k_stride != 1) {
    for (size_t k = 0; k < depth; k += 4) {
      const Quad steps({data, depth, k_stride, 1}, k);
      CopyTransposed(steps.lines, {0, count}, {k, 4});
    }
    return Copies(count, depth);
  }
  for (size_t row = 0; row < count; ++row) starts_[row] = data + row * line_stride;
  RepeatLastRow(starts_, count);
  length_ = depth;
  return {starts_, &length_, 1};
}

void DenseRows::CopyTransposed(const float* const* from, Range rows, Range depth) {
  float* const to = copies_ + rows.first * kStride + depth.first;
  for (size_t k = 0; k < depth.size; k += 4) {
    const float* const lines[4] = {from[k], from[k + 1], from[k + 2], from[k + 3]};
    Interleave(lines, rows.size, to + k, kStride);
  }
}

}  // namespace matmul

bool PackWeightsCommand::Check() const { return weights.rank() > 0 && output.size == weights.size; }

void PackWeightsCommand::Run(const Context& context) const {
  const size_t columns = weights.shape.back();
  matmul::PackPanels(weights.data(), weights.size / columns, columns, output.data(), context.pool);
}

}  // namespace lanefold
