// The products of each of some vectors with each of some others, under inner and covariance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "src/base/thread_pool.h"
#include "src/core/input.h"
#include "src/core/output.h"

namespace lanefold::core {

// Parts of some vectors, in the heap. Each is dense, and they begin `stride` elements apart.
struct Vectors {
  DType type;  // float32 or float64.
  const void* data;
  size_t count;
  size_t depth;
  size_t stride;

  Vectors Part(size_t first, size_t size) const {
    return {type, static_cast<const std::byte*>(data) + first * stride * SizeOf(type), size, depth,
            stride};
  }
};

// Adds to totals[i * step] the product of vector i with `other`, or with itself if that is null.
void AddDots(const Vectors& vectors, const void* other, double* totals, size_t step = 1);

// The two methods add in different orders. So a job keeps to one, and equal vectors then have equal
// products wherever they lie.
enum class ProductMethod : uint8_t { kDots, kBlocks };
ProductMethod MethodFor(DType type, uint64_t a_count, uint64_t b_count, bool is_symmetric);

// Adds to totals[i * b.count + j] the product of a's vector i with b's vector j. If `a` and `b` are
// one object, the totals above the diagonal become arbitrary.
void AddProducts(ProductMethod method, const Vectors& a, const Vectors& b, double* totals,
                 ThreadPool* pool);

// Gives the vectors that lie along the last axis of an input, a tile of them at a time.
class VectorReader {
 public:
  // A tile has at most `most` vectors, and is read in parts of at most `depth`.
  VectorReader(const Input& input, size_t most, size_t depth);

  static uint64_t CountVectors(const Input& input);

  // Returns what went wrong, or nothing.
  [[nodiscard]] std::string Reserve() { return reader_.Reserve(uint64_t{most_} * depth_); }
  size_t most() const { return most_; }
  size_t depth() const { return depth_; }
  uint64_t tiles() const { return tiling_.tiles(); }

  void Open(uint64_t tile);
  uint64_t first() const { return tile_.first; }
  size_t count() const { return count_; }
  // The part of each of the tile's vectors that begins at `start`.
  Elements Read(uint64_t start);

 private:
  InputReader reader_;
  Tiling tiling_;
  uint64_t length_;
  size_t most_;
  size_t depth_;
  Piece tile_;
  size_t count_ = 0;
};

// Writes [rows.count(), columns.count()] results to their places in a matrix of `width` columns.
void WriteTile(const Output& output, uint64_t width, const VectorReader& rows,
               const VectorReader& columns, const double* results);

}  // namespace lanefold::core
