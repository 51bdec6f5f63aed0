// Stockham's passes transform four sequences at once. The three methods here differ in where they
// find four sequences.
#include "src/kernels/fft/fft.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "src/base/arithmetic.h"
#include "src/kernels/fft/butterflies.h"
#include "src/kernels/fft/complex.h"
#include "src/kernels/fft/roots.h"
#include "src/kernels/fft/stockham.h"

namespace lanefold::fft {
namespace {

enum class Method : uint8_t {
  // A lane has every fourth element of one row, and a last butterfly joins the lanes.
  kQuarters,
  // A lane has a row: for short rows, and those that four does not divide.
  kFourRows,
  // Bluestein's, for a length with a large prime factor. With c(k) = e^(-πik²/n), the transform of
  // x is c times the convolution of cx with 1/c, and a convolution may be padded to any length.
  kConvolution,
};

constexpr size_t kMinQuartersLength = 64;
constexpr size_t kMinPieceElements = 4096;

// The least length from `least` on that takes no more than two passes of odd radix.
uint64_t FastLength(uint64_t least) {
  uint64_t best = UINT64_MAX;
  for (const uint64_t odd : {1, 3, 5, 9}) {
    uint64_t length = 16 * odd;
    while (length < least) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

// Sizes are 64 bits wide here, as they may describe more scratch than there can be.
struct Plan {
  Plan(size_t rows, size_t length) {
    const bool has_quarters = length % 4 == 0 && length >= kMinQuartersLength;
    method = has_quarters ? Method::kQuarters : Method::kFourRows;
    points = has_quarters ? length / 4 : length;
    if (!IsSmooth(length)) {
      method = Method::kConvolution;
      points = FastLength(2 * uint64_t{length} - 1) / 4;
    }
    rows_per_step = method == Method::kFourRows ? 4 : 1;
    steps = DivideRoundingUp(rows, rows_per_step);
    pieces = std::clamp<size_t>(rows * length / kMinPieceElements, 1, steps);
  }

  // Scratch is a list of arrays, each of this many floats, or a few times as many.
  uint64_t unit() const { return (points + 3) / 4 * 4; }
  // The tables are the roots for the passes, the roots that join the quarters, and for a
  // convolution c and the transform of 1/c.
  uint64_t table_units() const {
    return 2 + (method != Method::kFourRows ? 6 : 0) + (method == Method::kConvolution ? 16 : 0);
  }
  // A task has two buffers of points, and for a convolution also a padded row.
  uint64_t task_units() const {
    return 2 * kPointFloats + (method == Method::kConvolution ? 8 : 0);
  }

  Method method;
  uint64_t points;
  size_t rows_per_step;
  size_t steps;
  size_t pieces;
};

// These two move at most four elements. The load fills the other lanes with zeros.
[[gnu::noinline]] C32x4 LoadFew(ComplexInput from, size_t count) {
  return {LoadFirst(from.real, count), LoadFirst(from.imag, count)};
}
[[gnu::noinline]] void StoreFew(ComplexOutput to, C32x4 v, size_t count) {
  StoreFirst(to.real, v.real, count);
  StoreFirst(to.imag, v.imag, count);
}

LANEFOLD_INLINE void Transpose(C32x4 (&x)[4]) {
  Transpose4x4(x[0].real, x[1].real, x[2].real, x[3].real);
  Transpose4x4(x[0].imag, x[1].imag, x[2].imag, x[3].imag);
}

// The tables of one forward transform, which all of its tasks read.
class Transform {
 public:
  Transform(const Plan& plan, size_t length, float scale, float* scratch)
      : length_(length),
        points_(static_cast<size_t>(plan.points)),
        unit_(static_cast<size_t>(plan.unit())),
        scale_(scale),
        stockham_(points_, Array(scratch, 0, 1)) {
    if (plan.method == Method::kFourRows) return;
    for (size_t lane = 1; lane < 4; ++lane) {
      lane_roots_[lane] = Array(scratch, 2 * lane, 1);
      FillRoots({.period = 4 * plan.points, .linear = lane}, points_, lane_roots_[lane]);
    }
    if (plan.method == Method::kQuarters) return;
    chirp_ = Array(scratch, 8, 4);
    filter_ = Array(scratch, 16, 4);
    FillRoots({.period = 2 * uint64_t{length}, .square = 1}, length, chirp_);
    FillFilter(scratch + plan.table_units() * unit_);
  }

  [[gnu::noinline]] void ByQuarters(ComplexInput from, ComplexOutput to, float* work) const {
    LoadScaled(from, scale_, work);
    FinishQuarters(work, to);
  }

  // Where there are fewer than four rows, the last fills the other lanes.
  [[gnu::noinline]] void ByFourRows(ComplexInput from, ComplexOutput to, size_t rows,
                                    float* work) const {
    const size_t length = length_;
    const size_t starts[4] = {0, std::min<size_t>(1, rows - 1) * length,
                              std::min<size_t>(2, rows - 1) * length, (rows - 1) * length};
    const F32x4 scale = Splat(scale_);
    C32x4 x[4];
    for (size_t i = 0; i < length; i += 4) {
      LANEFOLD_UNROLL
      for (size_t row = 0; row < 4; ++row) {
        const ComplexInput at = from + (starts[row] + i);
        x[row] = i + 4 <= length ? Load(at) : LoadFew(at, length - i);
      }
      Transpose(x);
      LANEFOLD_UNROLL
      for (size_t k = 0; k < 4; ++k) StorePoint(work + (i + k) * kPointFloats, x[k] * scale);
    }
    const float* result = stockham_.Run(work, work + unit_ * kPointFloats);
    for (size_t i = 0; i < length; i += 4) {
      LANEFOLD_UNROLL
      for (size_t k = 0; k < 4; ++k) x[k] = LoadPoint(result + (i + k) * kPointFloats);
      Transpose(x);
      LANEFOLD_UNROLL
      for (size_t row = 0; row < 4; ++row) {
        const ComplexOutput at = to + (starts[row] + i);
        i + 4 <= length ? Store(at, x[row]) : StoreFew(at, x[row], length - i);
      }
    }
  }

  [[gnu::noinline]] void ByConvolution(ComplexInput from, ComplexOutput to, float* work) const {
    const size_t whole = length_ / 4 * 4;
    const size_t padded = 4 * points_;
    const ComplexOutput chirp = chirp_;
    const ComplexOutput filter = filter_;
    const ComplexOutput row = Array(work, 2 * kPointFloats, 4);
    const auto point = [work](size_t element) { return work + element * (kPointFloats / 4); };

    const F32x4 shrink = Splat(Shrink());
    for (size_t i = 0; i < whole; i += 4)
      StorePoint(point(i), Load(from + i) * shrink * Load(chirp + i));
    for (size_t i = whole; i < padded; i += 4) StorePoint(point(i), {Splat(0.0f), Splat(0.0f)});
    if (whole < length_) {
      StorePoint(point(whole),
                 LoadFew(from + whole, length_ - whole) * shrink * Load(chirp + whole));
    }
    FinishQuarters(work, row);
    for (size_t i = 0; i < padded; i += 4) {
      StorePoint(point(i), (Load(row + i) * Load(filter + i)).Swapped());
    }
    FinishQuarters(work, row.Swapped());
    for (size_t i = 0; i < whole; i += 4) Store(to + i, Load(row + i) * Load(chirp + i));
    if (whole < length_) {
      StoreFew(to + whole, Load(row + whole) * Load(chirp + whole), length_ - whole);
    }
  }

 private:
  // The part of `scale_` that a convolution applies to its input, so that the first transform of an
  // inverse cannot overflow. It is the power of two just below, and so it rounds nothing.
  float Shrink() const {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(scale_) & 0x7f800000);
  }

  // The complex array at `first` units from `base`, with `units` for each part.
  ComplexOutput Array(float* base, size_t first, size_t units) const {
    return {base + first * unit_, base + (first + units) * unit_};
  }

  [[gnu::noinline]] void LoadScaled(ComplexInput from, float scale, float* to) const {
    for (const float* end = to + points_ * kPointFloats; to != end; to += kPointFloats) {
      StorePoint(to, Load(from) * Splat(scale));
      from = from + 4;
    }
  }

  // Transforms the row that `work` holds, four elements to a point.
  [[gnu::noinline]] void FinishQuarters(float* work, ComplexOutput to) const {
    const float* quarters = stockham_.Run(work, work + unit_ * kPointFloats);
    const size_t points = points_;
    const ComplexOutput roots[4] = {{}, lane_roots_[1], lane_roots_[2], lane_roots_[3]};
    for (size_t next = 0; next < points; next += 4) {
      const size_t i = std::min(next, points - 4);  // The last step may overlap the one before.
      C32x4 x[4];
      LANEFOLD_UNROLL
      for (size_t k = 0; k < 4; ++k) x[k] = LoadPoint(quarters + (i + k) * kPointFloats);
      Transpose(x);
      LANEFOLD_UNROLL
      for (size_t k = 1; k < 4; ++k) x[k] = x[k] * Load(roots[k] + i);
      Butterfly(x);
      LANEFOLD_UNROLL
      for (size_t k = 0; k < 4; ++k) Store(to + (k * points + i), x[k]);
    }
  }

  // Makes the filter: the transform of 1/c, wrapped around. It includes the convolution's divisor
  // and the rest of `scale_`.
  void FillFilter(float* work) const {
    const size_t padded = 4 * points_;
    for (size_t i = 0; i < padded; i += 4) Store(filter_ + i, {Splat(0.0f), Splat(0.0f)});
    LANEFOLD_NO_UNROLL
    for (size_t k = 0, mirrored = 0; k < length_; mirrored = padded - ++k) {
      filter_.real[k] = filter_.real[mirrored] = chirp_.real[k];
      filter_.imag[k] = filter_.imag[mirrored] = -chirp_.imag[k];
    }
    LoadScaled(AsInput(filter_), scale_ / Shrink() / static_cast<float>(padded), work);
    FinishQuarters(work, filter_);
  }

  size_t length_;
  size_t points_;
  size_t unit_;
  float scale_;
  Stockham stockham_;
  ComplexOutput lane_roots_[4] = {};
  ComplexOutput chirp_ = {};
  ComplexOutput filter_ = {};
};

}  // namespace
}  // namespace lanefold::fft

namespace lanefold {

bool FftCommand::Check() const {
  const Shape& shape = input.real.shape;
  return shape.size() == 2 && input.imag.shape == shape && output.real.shape == shape &&
         output.imag.shape == shape;
}

uint64_t FftCommand::ScratchBytes(size_t threads) const {
  if (input.real.size == 0) return 0;
  const fft::Plan plan(input.real.shape[0], input.real.shape[1]);
  const size_t tasks = std::min(threads, plan.pieces);
  return (plan.table_units() + tasks * plan.task_units()) * plan.unit() * sizeof(float);
}

// It uses as many threads as it has scratch for.
void FftCommand::Run(const Context& context) const {
  using enum fft::Method;
  const size_t rows = input.real.shape[0];
  const size_t length = input.real.shape[1];
  ComplexInput source = {input.real.data(), input.imag.data()};
  ComplexOutput result = {output.real.data(), output.imag.data()};
  if (inverse) {
    source = source.Swapped();
    result = result.Swapped();
  }
  const fft::Plan plan(rows, length);
  auto* const floats = static_cast<float*>(context.scratch.data);
  const float scale = inverse ? 1 / static_cast<float>(length) : 1;
  const fft::Transform transform(plan, length, scale, floats);

  const uint64_t cost = plan.steps * plan.points * 32 * std::bit_width(4 * plan.points);
  const uint64_t spare_units =
      context.scratch.bytes / sizeof(float) / plan.unit() - plan.table_units();
  const size_t tasks = std::min(static_cast<size_t>(spare_units / plan.task_units()), plan.pieces);
  // A task has buffers of its own, and so there is one for a thread. They share out the pieces.
  std::atomic<size_t> next_piece = 0;
  ParallelFor(context.pool, tasks, cost, [&](size_t task) {
    float* work = floats + (plan.table_units() + task * plan.task_units()) * plan.unit();
    for (size_t piece = next_piece++; piece < plan.pieces; piece = next_piece++) {
      const Range steps = EvenPart(plan.steps, plan.pieces, piece);
      for (size_t step = steps.first; step < steps.first + steps.size; ++step) {
        const size_t row = step * plan.rows_per_step;
        const ComplexInput from = source + row * length;
        const ComplexOutput to = result + row * length;
        if (plan.method == kQuarters) {
          transform.ByQuarters(from, to, work);
        } else if (plan.method == kFourRows) {
          transform.ByFourRows(from, to, std::min<size_t>(4, rows - row), work);
        } else {
          transform.ByConvolution(from, to, work);
        }
      }
    }
  });
}

}  // namespace lanefold
