#include "src/kernels/image/warp.h"

#include <algorithm>
#include <limits>

#include "src/base/arithmetic.h"
#include "src/base/function_ref.h"
#include "src/kernels/image/sampler.h"

namespace lanefold {
namespace {

using image::Floor;
using image::PairOf;
using image::Sampler;

constexpr size_t kTaskFloats = 8 << 10;

// Brings a position into an axis of `extent` pixels, by TensorFlow's formulas. Its wrap counts the
// periods as if they were a pixel shorter, and TF.js's tests hold us to that.
double FoldInside(double position, double extent, Beyond beyond) {
  if (position >= 0 && position <= extent - 1) return position;
  const bool is_before = position < 0;
  const double distance = is_before ? -position : position;
  if (!(distance <= std::numeric_limits<double>::max())) return position;
  if (beyond == Beyond::kReflect) {
    const double within = distance - 2 * extent * Floor(distance / (2 * extent));
    const bool is_mirrored = is_before ? within > extent : within >= extent;
    position = is_mirrored ? 2 * extent - within : within;
    if (is_mirrored != is_before) position -= 1;
  } else if (beyond == Beyond::kWrap && extent > 1) {
    const double periods = Floor(distance / (extent - 1));
    position += extent * (is_before ? periods + 1 : -periods);
  }
  return std::clamp(position, 0.0, extent - 1);
}

// `add_row(sampler, image, row)` gives the sampler the positions of one row of the output.
[[gnu::noinline]] void Warp(const Tensor& input, Interpolation interpolation, F32x4 fill,
                            FunctionRef<void(Sampler&, size_t, double)> add_row,
                            const ImageShape& to, float* output, ThreadPool* pool) {
  const size_t rows = to.batch * to.height;
  const size_t tasks = std::min(rows, DivideRoundingUp(rows * to.RowSize(), kTaskFloats));
  const uint64_t cost = uint64_t{rows} * to.width * (uint64_t{to.channels} + 8) * 16;
  ParallelFor(pool, tasks, cost, [&](size_t task) {
    const Range band = EvenPart(rows, tasks, task);
    Sampler sampler(input, interpolation, fill, output + band.first * to.RowSize());
    for (size_t row = band.first; row < band.first + band.size; ++row) {
      add_row(sampler, row / to.height, static_cast<double>(row % to.height));
    }
    sampler.Flush();
  });
}

}  // namespace

bool TransformCommand::Check() const {
  return image::CanSampleEach(input, output) &&
         (projections.size == 8 || projections.size == uint64_t{8} * input.shape[0]);
}

void TransformCommand::Run(const Context& context) const {
  const ImageShape to = ImageShape::Of(output);
  const auto width = static_cast<double>(input.shape[2]);
  const auto height = static_cast<double>(input.shape[1]);
  const auto add_row = [&](Sampler& sampler, size_t image, double y) {
    const float* const t = projections.data() + (projections.size == 8 ? 0 : 8 * image);
    const F64x2 per_column = PairOf(t[0], t[3]);
    const F64x2 of_row = PairOf(t[1], t[4]) * Splat(y);
    const F64x2 origin = PairOf(t[2], t[5]);
    double x = 0;
    for (size_t left = to.width; left > 0; --left, ++x) {
      F64x2 position = (per_column * Splat(x) + of_row + origin) / Splat(t[6] * x + t[7] * y + 1);
      if (beyond != Beyond::kConstant) {
        position = PairOf(FoldInside(wasm_f64x2_extract_lane(position.raw, 0), width, beyond),
                          FoldInside(wasm_f64x2_extract_lane(position.raw, 1), height, beyond));
      }
      sampler.Add(image, position);
    }
  };
  Warp(input, interpolation, Splat(fill), add_row, to, output.data(), context.pool);
}

bool RotateCommand::Check() const { return input.rank() == 4 && input.size == output.size; }

void RotateCommand::Run(const Context& context) const {
  const ImageShape shape = ImageShape::Of(input);
  const auto add_row = [&](Sampler& sampler, size_t image, double row) {
    const F64x2 per_column = PairOf(rotation.cosine, rotation.sine);
    const F64x2 of_row = PairOf(-rotation.sine, rotation.cosine) * Splat(row - rotation.center_y);
    const F64x2 center = PairOf(rotation.center_x, rotation.center_y);
    double column = 0;
    for (size_t left = shape.width; left > 0; --left, ++column) {
      sampler.Add(image, per_column * Splat(column - rotation.center_x) + of_row + center);
    }
  };
  Warp(input, Interpolation::kNearest, Load(rotation.fill.data()), add_row, shape, output.data(),
       context.pool);
}

}  // namespace lanefold
