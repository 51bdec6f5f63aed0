// Long lines whose values alone are wanted are sorted as keys, which turn back into values. For any
// others the positions are sorted, and the values fetched by them. If only the first few of a very
// long line are wanted, it passes through in pieces.
#include "src/core/stats/sorting.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

#include "src/core/result_type.h"
#include "src/core/stats/line_reader.h"
#include "src/kernels/move/strided_copy.h"
#include "src/kernels/sort/radix.h"
#include "src/kernels/sort/select.h"
#include "src/kernels/sort/topk.h"

namespace lanefold::core {
namespace {

using order::Coding;
using order::Placed;

constexpr size_t kLeastToSortAsKeys = 129;
constexpr size_t kPieceLength = 1 << 15;

// Keys have put -0 apart from 0. This gives the zeros of a sorted line the order that they came in.
template <class K>
void RestoreZeros(const K* line, size_t length, K* sorted, size_t first_zero) {
  const auto is_zero = [](K bits) { return (bits & order::kLastKey<K>) == 0; };
  if (first_zero == length || !is_zero(sorted[first_zero])) return;
  for (size_t i = 0; i < length; ++i) {
    K bits = 0;
    std::memcpy(&bits, line + i, sizeof bits);
    if (is_zero(bits)) sorted[first_zero++] = bits;
  }
}

template <class K>
void SortValues(const Coding<K>& coding, const K* line, size_t length, K* sorted, K* spare) {
  coding.Encode(line, length, spare);
  if (order::RadixSort(spare, length, sorted) != sorted) {
    std::memcpy(sorted, spare, length * sizeof(K));
  }
  // In either direction the keys of the zeros are -1 and 0.
  const auto first_zero = std::lower_bound(sorted, sorted + length, K{-1}) - sorted;
  coding.Decode(sorted, length);
  if (coding.is_float) RestoreZeros(line, length, sorted, static_cast<size_t>(first_zero));
}

// Writes the positions of the k least keys, the least first. `spare` has room for `length` keys and
// 2 k items.
void LeastK(const int64_t* keys, size_t length, size_t k, void* spare, int32_t* indices) {
  order::Pair<int64_t> bar = {order::kLastKey<int64_t>, 0};
  const size_t last = k - 1;
  if (k < length) order::SelectPairs(keys, length, {&last, 1}, static_cast<int64_t*>(spare), &bar);
  auto ties = k - static_cast<size_t>(std::count_if(keys, keys + length,
                                                    [&](int64_t key) { return key < bar.low; }));
  auto* items = static_cast<Placed*>(spare);
  for (size_t i = 0, held = 0; held < k; ++i) {
    if (keys[i] > bar.low || (keys[i] == bar.low && ties == 0)) continue;
    ties -= keys[i] == bar.low ? 1 : 0;
    items[held++] = {keys[i], static_cast<int32_t>(i)};
  }
  const Placed* sorted = order::RadixSort(items, k, items + k);
  for (size_t i = 0; i < k; ++i) indices[i] = sorted[i].position;
}

// Missing integers were sorted under the last key, which a present one may have too. This rewrites
// the positions that have that key, so that the present ones come first.
void PutMissingLast(const int64_t* keys, const uint8_t* present, size_t length, size_t k,
                    int32_t* indices) {
  constexpr int64_t kLast = order::kLastKey<int64_t>;
  size_t next = k;
  while (next > 0 && keys[indices[next - 1]] == kLast) --next;
  for (const bool is_present : {true, false}) {
    for (size_t i = 0; i < length && next < k; ++i) {
      if (keys[i] == kLast && (present[i] != 0) == is_present)
        indices[next++] = static_cast<int32_t>(i);
    }
  }
}

// Whether the input has missing values, but no float holds it, so that NaN cannot stand for them.
bool HasMissingWords(const Input& input) {
  return IsInt64(input.values.dtype) && !input.masks.empty();
}

// Writes the results of consecutive lines to a tensor that is [slabs, k, width].
class LineWriter {
 public:
  LineWriter(const SortJob& job, const Extents& shape, DType type)
      : job_(job),
        k_(static_cast<size_t>(job.k)),
        width_(CountAlong(shape, AxisSet{~AxisSet::All(job.axis + 1).bits})),
        type_(type) {}

  std::string Reserve(uint64_t lines) {
    return turned_.Reserve(width_ == 1 ? 0 : lines * k_ * SizeOf(type_));
  }

  // The lines fill whole slabs, or lie within one.
  void Write(size_t lines, const void* values, const int32_t* indices,
             const uint8_t* present = nullptr) {
    if (job_.values != nullptr) WriteTo(*job_.values, lines, type_, values);
    if (job_.indices != nullptr) WriteTo(*job_.indices, lines, DType::kInt32, indices);
    if (job_.present != nullptr && present != nullptr)
      WriteTo(*job_.present, lines, DType::kBool, present);
    done_ += lines;
  }

 private:
  void WriteTo(const Output& output, size_t lines, DType type, const void* rows) {
    const auto across = static_cast<size_t>(std::min<uint64_t>(lines, width_));
    if (width_ > 1) {
      LoopNest<2> loops;
      loops.Append({lines / across, {k_ * across, k_ * across}});
      loops.Append({k_, {1, across}});
      loops.Append({across, {k_, 1}});
      CopyStrided(rows, turned_.data(), loops, SizeOf(type), nullptr);
      rows = turned_.data();
    }
    const uint64_t start = done_ / width_ * width_ * k_ + done_ % width_;
    if (across == width_) return output.Write(start, lines * k_, type, rows);
    for (size_t i = 0; i < k_; ++i) {
      output.Write(start + i * width_, across, type, turned_.data() + i * across * SizeOf(type));
    }
  }

  const SortJob& job_;
  size_t k_;
  uint64_t width_;
  DType type_;
  uint64_t done_ = 0;
  Buffer turned_;
};

// Gives the first k values of lines in the heap, and their places, whichever the job wants.
template <class K>
class Sorter {
 public:
  Sorter(const SortJob& job, DType type, size_t longest, bool has_missing_words, ThreadPool* pool)
      : k_(static_cast<size_t>(job.k)),
        longest_(longest),
        as_keys_(job.indices == nullptr && k_ == longest && k_ >= kLeastToSortAsKeys &&
                 !has_missing_words),
        by_top_k_(!as_keys_ && sizeof(K) == 4),
        wants_values_(job.values != nullptr),
        wants_present_(wants_values_ && has_missing_words),
        pool_(pool) {
    const bool is_unsigned = type == DType::kUint32 || type == DType::kUint64;
    const K reversal = job.descending != by_top_k_ ? -1 : 0;
    coding_ = {IsFloat(type), static_cast<K>((is_unsigned ? order::kFirstKey<K> : 0) ^ reversal),
               by_top_k_ ? order::kFirstKey<K> : order::kLastKey<K>, !as_keys_};
  }

  std::string Reserve(size_t lines) {
    tasks_ = TasksFor(pool_, lines);
    spare_bytes_ = by_top_k_ ? TopKScratchWords({DType::kInt32, 1, longest_, k_}, 1) * sizeof(K)
                             : std::max(uint64_t{longest_} * sizeof(K),
                                        as_keys_ ? 0 : uint64_t{k_} * 2 * sizeof(Placed));
    const uint64_t placed = as_keys_ ? 0 : lines;
    return FirstProblem({spare_.Reserve(tasks_ * spare_bytes_),
                         values_.Reserve(wants_values_ ? uint64_t{lines} * k_ * sizeof(K) : 0),
                         present_.Reserve(wants_present_ ? uint64_t{lines} * k_ : 0),
                         keys_.Reserve(placed * longest_ * sizeof(K)),
                         indices_.Reserve(placed * k_ * sizeof(int32_t))});
  }

  // `mask` is null unless the rows are words, some of which may be missing.
  void Sort(const K* rows, size_t lines, size_t length, const uint8_t* mask = nullptr) {
    if (!as_keys_) coding_.Encode(rows, lines * length, keys_.data<K>());
    for (size_t i = 0; mask != nullptr && i < lines * length; ++i) {
      if (mask[i] == 0) keys_.data<K>()[i] = order::kLastKey<K>;
    }
    if (by_top_k_) {
      const auto words = static_cast<size_t>(std::min(tasks_, lines) * spare_bytes_ / sizeof(K));
      TopKOfKeys({DType::kInt32, lines, length, k_}, keys_.data<int32_t>(), indices(),
                 {spare_.data<int32_t>(), words}, pool_);
    } else {
      ForEachLine(
          pool_, tasks_, lines, uint64_t{64} * lines * length, [&](size_t task, size_t line) {
            K* spare = spare_.data<K>() + static_cast<size_t>(task * spare_bytes_ / sizeof(K));
            if (as_keys_) {
              SortValues(coding_, rows + line * length, length, values() + line * k_, spare);
            } else if constexpr (sizeof(K) == 8) {
              const K* keys = keys_.data<K>() + line * length;
              LeastK(keys, length, k_, spare, indices() + line * k_);
              if (mask != nullptr)
                PutMissingLast(keys, mask + line * length, length, k_, indices() + line * k_);
            }
          });
    }
    for (size_t line = 0; !as_keys_ && wants_values_ && line < lines; ++line) {
      for (size_t i = line * k_; i < (line + 1) * k_; ++i) {
        std::memcpy(values() + i, rows + line * length + indices()[i], sizeof(K));
        if (mask != nullptr) present()[i] = (mask + line * length)[indices()[i]];
      }
    }
  }

  K* values() const { return values_.data<K>(); }
  int32_t* indices() const { return indices_.data<int32_t>(); }
  uint8_t* present() const { return present_.data(); }

 private:
  size_t k_;
  size_t longest_;
  bool as_keys_;
  bool by_top_k_;  // That kernel puts the greatest key first, so the coding is reversed for it.
  bool wants_values_;
  bool wants_present_;
  ThreadPool* pool_;
  Coding<K> coding_;
  size_t tasks_ = 1;
  uint64_t spare_bytes_ = 0;  // Of each task.
  Buffer keys_, spare_, values_, indices_, present_;
};

template <class K>
std::string RunOnWholeLines(const SortJob& job, const Input& input, DType type, size_t at_once,
                            ThreadPool* pool) {
  const auto length = static_cast<size_t>(input.values.shape[job.axis]);
  LineReader reader(input, {uint32_t{1} << job.axis}, Gathered::kBack, at_once);
  LineWriter writer(job, input.values.shape, type);
  Sorter<K> sorter(job, type, length, HasMissingWords(input), pool);
  const uint64_t most = reader.most_lines();
  const bool converts = type != input.values.dtype || (IsFloat(type) && !input.masks.empty());
  Buffer converted;
  std::string problem =
      FirstProblem({reader.Reserve(), writer.Reserve(most), sorter.Reserve(reader.most_lines()),
                    converted.Reserve(converts ? most * length * sizeof(K) : 0)});
  for (uint64_t tile = 0; problem.empty() && tile < reader.tiles(); ++tile) {
    const Elements elements = reader.Read(tile);
    const size_t lines = elements.count / length;
    sorter.Sort(static_cast<const K*>(elements.As(type, converted.data(), std::nan(""))), lines,
                length, HasMissingWords(input) ? elements.present : nullptr);
    writer.Write(lines, sorter.values(), sorter.indices(), sorter.present());
  }
  return problem;
}

// The first k so far compete with each piece in turn. They stand before it, and so win its ties.
template <class K>
std::string RunInPieces(const SortJob& job, const Input& input, DType type) {
  const auto k = static_cast<size_t>(job.k);
  const Gathered gathered(input, {uint32_t{1} << job.axis}, Gathered::kBack);
  const Tiling tiling(gathered.input.values.shape, gathered.axes, kPieceLength, kPieceLength);
  InputReader reader(gathered.input);
  LineWriter writer(job, input.values.shape, type);
  Sorter<K> sorter(job, type, k + kPieceLength, false, nullptr);
  Buffer rivals, places;
  std::string problem = FirstProblem(
      {reader.Reserve(kPieceLength), writer.Reserve(1), sorter.Reserve(1),
       rivals.Reserve((k + kPieceLength) * sizeof(K)), places.Reserve(k * sizeof(int32_t))});
  for (uint64_t line = 0; problem.empty() && line < tiling.tiles(); ++line) {
    for (uint64_t step = 0; step < tiling.pieces_per_tile(); ++step) {
      const size_t held = step == 0 ? 0 : k;
      const Piece piece = tiling.At(line, step);
      const Elements elements = reader.Read(piece);
      K* const fresh = rivals.data<K>() + held;
      const void* values = elements.As(type, fresh, std::nan(""));
      if (values != fresh) std::memcpy(fresh, values, elements.count * sizeof(K));
      sorter.Sort(rivals.data<K>(), 1, held + elements.count);
      for (int32_t& index : std::span(sorter.indices(), k)) {
        const auto at = static_cast<size_t>(index);
        index = at < held ? places.data<int32_t>()[at]
                          : static_cast<int32_t>(piece.start.back() + at - held);
      }
      std::memcpy(places.data(), sorter.indices(), k * sizeof(int32_t));
      std::memcpy(rivals.data(), sorter.values(), k * sizeof(K));
    }
    writer.Write(1, rivals.data(), places.data<int32_t>());
  }
  return problem;
}

template <class K>
std::string Run(const SortJob& job, const Input& input, DType type, ThreadPool* pool) {
  const size_t at_once = LinesAtOnce(input.values, {uint32_t{1} << job.axis});
  const bool streams = at_once == 1 && job.values != nullptr && job.k <= kPieceLength / 16 &&
                       input.values.shape[job.axis] > 4 * kPieceLength && !HasMissingWords(input);
  return streams ? RunInPieces<K>(job, input, type)
                 : RunOnWholeLines<K>(job, input, type, at_once, pool);
}

}  // namespace

std::string RunSort(const SortJob& job, const Input& input, ThreadPool* pool) {
  const Extents& shape = input.values.shape;
  if (CountAcross(shape, {}) == 0 || job.k == 0) return "";
  if (std::string problem = CheckLineLength(shape[job.axis]); !problem.empty()) return problem;
  const DType dtype = input.values.dtype;
  const bool needs_nan = !input.masks.empty() && !HasMissingWords(input);
  const DType type = IsFloat(dtype) || needs_nan ? FloatThatHolds(dtype)
                     : SizeOf(dtype) < 4         ? DType::kInt32
                                                 : dtype;
  return (SizeOf(type) == 4 ? Run<int32_t> : Run<int64_t>)(job, input, type, pool);
}

}  // namespace lanefold::core
