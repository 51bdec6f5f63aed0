#include "src/core/along_axis.h"

#include <algorithm>
#include <cmath>

#include "src/base/lines.h"
#include "src/core/buffer.h"
#include "src/core/reducers/whole.h"
#include "src/core/result_type.h"
#include "src/kernels/scan/scan.h"
#include "src/kernels/softmax/softmax.h"

namespace lanefold::core {
namespace {

// Shorter runs would cost more in calls than in copying.
constexpr uint64_t kMinRun = 256;

bool IsExtreme(LineOp op) { return op == LineOp::kCumMax || op == LineOp::kCumMin; }

// The type that the loops work in.
DType TypeFor(LineOp op, DType output) {
  if (IsFloat(output)) return RealType(output);
  if (!IsExtreme(op)) return WordsFor(output);
  return output == DType::kBool ? DType::kUint8 : output;
}

template <class T>
void RunOnFloats(const LineJob& job, const Lines& lines, const void* input, void* output,
                 ThreadPool* pool) {
  const auto* from = static_cast<const T*>(input);
  auto* to = static_cast<T*>(output);
  switch (job.op) {
    case LineOp::kCumSum:
      return CumulativeSum({lines, job.exclusive, job.reverse}, from, to, pool);
    case LineOp::kCumProd:
      return CumulativeProduct({lines, job.exclusive, job.reverse}, from, to, pool);
    case LineOp::kSoftmax:
      return Softmax(lines, from, to, pool);
    case LineOp::kLogSoftmax:
      return LogSoftmax(lines, from, to, pool);
    case LineOp::kCumMax:
    case LineOp::kCumMin:
      break;  // These are not for floats alone.
  }
}

size_t StartOfLine(const Lines& lines, size_t line) {
  return line / lines.width * lines.slab_size() + line % lines.width;
}

// Subtracting one number from a whole line does not change its softmax. Given the rounded values of
// 64-bit integers, this subtracts a pivot near the greatest, and so restores their lost digits.
void ShiftLines(const Lines& lines, const Elements& elements, double* values) {
  const auto* words = static_cast<const uint64_t*>(elements.values);
  for (size_t line = 0; line < lines.slabs * lines.width; ++line) {
    const size_t first = StartOfLine(lines, line);
    const size_t end = first + lines.slab_size();
    double greatest = values[first];
    for (size_t at = first; at < end; at += lines.width) greatest = std::max(greatest, values[at]);
    const double pivot = PivotFor(greatest);
    for (size_t at = first; pivot != 0 && at < end; at += lines.width) {
      if (!std::isnan(values[at])) values[at] = Distance(words[at], elements.dtype, pivot);
    }
  }
}

size_t OffsetOfStep(const LineJob& job, const Lines& lines, size_t step) {
  return (job.reverse ? lines.length - 1 - step : step) * lines.width;
}

// Writes what the job's `present` receives. The elements' `present` may be null.
void MarkKnown(const LineJob& job, const Lines& lines, const uint8_t* present, uint8_t* known) {
  for (size_t line = 0; line < lines.slabs * lines.width; ++line) {
    const size_t first = StartOfLine(lines, line);
    uint8_t is_whole = 1;
    for (size_t i = 0; i < lines.length; ++i) {
      const size_t at = first + OffsetOfStep(job, lines, i);
      const uint8_t was_whole = i == 0 && IsExtreme(job.op) ? 0 : is_whole;
      if (present != nullptr) is_whole &= present[at];
      known[at] = job.exclusive ? was_whole : is_whole;
    }
  }
}

// Returns whether every total fits; if `known` is given, every total for which that has a 1.
bool ScanWords(const LineJob& job, const Lines& lines, DType words, const uint64_t* from,
               const uint8_t* known, uint64_t* to) {
  const bool multiplies = job.op == LineOp::kCumProd;
  bool fits = true;
  for (size_t line = 0; line < lines.slabs * lines.width; ++line) {
    const size_t first = StartOfLine(lines, line);
    Whole total = {multiplies ? 1 : 0};
    for (size_t i = 0; i < lines.length; ++i) {
      const size_t at = first + OffsetOfStep(job, lines, i);
      const Whole before = total;
      const Int128 x = FromWord(from[at], words == DType::kInt64);
      if (multiplies) {
        total.Multiply(x);
      } else {
        total.value += x;
      }
      const Whole shown = job.exclusive ? before : total;
      fits = fits && (shown.Fits(words) || (known != nullptr && known[at] == 0));
      to[at] = static_cast<uint64_t>(shown.value);
    }
  }
  return fits;
}

}  // namespace

std::string RunAlongAxis(const LineJob& job, const Input& input, const Output& output,
                         ThreadPool* pool, size_t piece_bytes) {
  const Extents& shape = input.values.shape;
  const uint64_t elements = CountAcross(shape, {});
  if (elements == 0) return "";
  const DType type = TypeFor(job.op, output.dtype);
  const AxisSet before = {(job.axes.bits - 1) & ~job.axes.bits};
  const AxisSet after = {~(job.axes.bits | before.bits)};
  const uint64_t length = CountAlong(shape, job.axes);
  const uint64_t least = length * std::min(CountAlong(shape, after), kMinRun);
  const uint64_t size = std::min(std::max<uint64_t>(least, piece_bytes / SizeOf(type)), elements);

  InputReader reader(input);
  Buffer converted;
  Buffer results;
  Buffer known;
  std::string problem = results.Reserve(size * SizeOf(type));
  if (problem.empty()) problem = reader.Reserve(size);
  if (problem.empty() && job.present != nullptr) problem = known.Reserve(size);
  if (problem.empty() && (type != input.values.dtype || !input.masks.empty())) {
    problem = converted.Reserve(size * SizeOf(type));
  }
  if (!problem.empty()) return problem;

  const Tiling tiling(shape, job.axes, static_cast<size_t>(size), static_cast<size_t>(length));
  for (uint64_t tile = 0; tile < tiling.tiles(); ++tile) {
    const Piece piece = tiling.At(tile, 0);
    const Lines lines = {CountAlong(piece.shape, before), static_cast<size_t>(length),
                         CountAlong(piece.shape, after)};
    const Elements elements = reader.Read(piece);
    const void* values = elements.As(type, converted.data(), std::nan(""));
    if (IsInt64(elements.dtype) && (job.op == LineOp::kSoftmax || job.op == LineOp::kLogSoftmax))
      ShiftLines(lines, elements, converted.data<double>());
    if (job.present != nullptr) MarkKnown(job, lines, elements.present, known.data());
    if (IsExtreme(job.op)) {
      CumulativeExtreme({lines, job.exclusive, job.reverse}, job.op == LineOp::kCumMax, type,
                        values, results.data());
    } else if (IsFloat(type)) {
      (type == DType::kFloat32 ? RunOnFloats<float> : RunOnFloats<double>)(job, lines, values,
                                                                           results.data(), pool);
    } else if (!ScanWords(job, lines, type, static_cast<const uint64_t*>(values), known.data(),
                          results.data<uint64_t>()) &&
               !job.wraps) {
      return DoesNotFit(type);
    }
    tiling.ForEachRun(piece, [&](uint64_t position, size_t at, size_t count) {
      output.Write(position, count, type, results.data() + at * SizeOf(type));
      if (job.present != nullptr)
        job.present->Write(position, count, DType::kBool, known.data() + at);
    });
  }
  return "";
}

}  // namespace lanefold::core
