#include "src/kernels/move/concat.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "src/base/arithmetic.h"
#include "src/kernels/move/cell.h"
#include "src/kernels/move/strided_copy.h"

namespace lanefold {
namespace {

constexpr size_t kBandBytes = 64 << 10;
// Enough to repay starting a copy, however narrow the piece.
constexpr size_t kMinBandRows = 64;
constexpr size_t kLargeOutputBytes = 4 << 20;

// One of the matrices. It may be empty, as long as the whole is not.
struct ConcatPiece {
  void* data;
  size_t row_bytes;
};

enum class Direction : uint8_t { kJoin, kSplit };

// For pieces of at least 32 bytes a row. Outside the cache this is twice as fast as a band of each
// piece in turn, whose stripes no prefetcher follows.
[[gnu::noinline]] void CopyRowByRow(std::span<const ConcatPiece> pieces, Range rows,
                                    uint8_t* in_whole, Direction direction) {
  for (size_t row = rows.first; row < rows.first + rows.size; ++row) {
    for (const auto [data, bytes] : pieces) {
      uint8_t* from = static_cast<uint8_t*>(data) + row * bytes;
      uint8_t* to = std::exchange(in_whole, in_whole + bytes);
      if (direction == Direction::kSplit) std::swap(from, to);
      if (bytes < move::HugeCell::kMinBytes) {
        move::LongCell::Copy(from, to, bytes);
      } else {
        move::HugeCell::Copy(from, to, bytes);
      }
    }
  }
}

// Goes by bands of rows, so that the whole passes through the cache once, and not once a piece.
void CopyPieces(std::span<const ConcatPiece> pieces, size_t rows, uint8_t* whole,
                Direction direction, ThreadPool* pool) {
  size_t row_bytes = 0;
  for (const ConcatPiece& piece : pieces) row_bytes += piece.row_bytes;
  const size_t band = std::max(kMinBandRows, kBandBytes / row_bytes);
  const size_t bands = DivideRoundingUp(rows, band);
  ThreadPool* const pool_within_band = bands == 1 ? pool : nullptr;
  const bool goes_in_order =
      bands > 1 && rows * row_bytes >= kLargeOutputBytes &&
      std::ranges::all_of(pieces, [](ConcatPiece piece) { return piece.row_bytes >= 32; });

  ParallelFor(pool, bands, uint64_t{2} * rows * row_bytes, [&](size_t task) {
    const size_t first = task * band;
    uint8_t* in_whole = whole + first * row_bytes;
    if (goes_in_order)
      return CopyRowByRow(pieces, {first, std::min(band, rows - first)}, in_whole, direction);
    for (const ConcatPiece& piece : pieces) {
      if (piece.row_bytes == 0) continue;
      uint8_t* from = static_cast<uint8_t*>(piece.data) + first * piece.row_bytes;
      uint8_t* to = in_whole;
      Loop<2> row_loop = {std::min(band, rows - first), {piece.row_bytes, row_bytes}};
      if (direction == Direction::kSplit) {
        std::swap(from, to);
        std::swap(row_loop.strides[0], row_loop.strides[1]);
      }
      in_whole += piece.row_bytes;
      if (rows == 1 && piece.row_bytes < kBandBytes) {
        std::memcpy(to, from, piece.row_bytes);
        continue;
      }
      LoopNest<2> loops;
      loops.Append(row_loop);
      loops.Append({piece.row_bytes, {1, 1}});
      CopyStrided(from, to, loops, 1, pool_within_band);
    }
  });
}

template <class Item>
bool AddUpTo(const TensorList<Item>& pieces, size_t rows, const Tensor& whole) {
  bool fits = rows > 0;
  uint64_t size = 0;
  pieces.ForEach([&](const Tensor& piece) {
    fits = fits && piece.dtype == whole.dtype && piece.size % rows == 0;
    size += piece.size;
  });
  return fits && size == whole.size;
}

template <class Item>
std::span<const ConcatPiece> ListPieces(const TensorList<Item>& pieces, size_t rows,
                                        const Context& context) {
  auto* next = static_cast<ConcatPiece*>(context.scratch.data);
  pieces.ForEach([&](const Tensor& piece) {
    *next++ = {piece.buffer->data, piece.size / rows * piece.element_size()};
  });
  return {next - pieces.size(), next};
}

}  // namespace

bool ConcatCommand::Check() const { return AddUpTo(inputs, rows, output); }

uint64_t ConcatCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{inputs.size()} * sizeof(ConcatPiece);
}

void ConcatCommand::Run(const Context& context) const {
  CopyPieces(ListPieces(inputs, rows, context), rows, static_cast<uint8_t*>(output.data()),
             Direction::kJoin, context.pool);
}

bool SplitCommand::Check() const { return AddUpTo(outputs, rows, input); }

uint64_t SplitCommand::ScratchBytes(size_t /*threads*/) const {
  return uint64_t{outputs.size()} * sizeof(ConcatPiece);
}

void SplitCommand::Run(const Context& context) const {
  // In this direction the whole is only read.
  auto* whole = static_cast<uint8_t*>(input.buffer->data);
  CopyPieces(ListPieces(outputs, rows, context), rows, whole, Direction::kSplit, context.pool);
}

}  // namespace lanefold
