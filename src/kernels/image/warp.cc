#include "src/kernels/image/warp.h"

#include <algorithm>
#include <limits>

#include "src/base/arithmetic.h"
#include "src/base/inner_loop.h"

namespace lanefold {
namespace {

using image::Floor;
using image::Tap;

constexpr size_t kRunPixels = 256;
constexpr size_t kTaskFloats = 8 << 10;

// Neighbouring pixels of an output row, and where each is in the input.
struct PixelRun {
  size_t image;
  double row;
  Range columns;
  double x[kRunPixels];
  double y[kRunPixels];

  double Column(size_t i) const { return static_cast<int32_t>(columns.first + i); }
};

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

template <auto kMix>
LANEFOLD_INLINE F32x4 MixCorners(const F32x4 (&corners)[4], const Tap& x, const Tap& y) {
  return kMix(kMix(corners[0], corners[1], Splat(x.weight)),
              kMix(corners[2], corners[3], Splat(x.weight)), Splat(y.weight));
}

// One input image, with `fill` all around it.
class Canvas {
 public:
  Canvas(const ImageShape& shape, const float* pixels, F32x4 fill)
      : shape_(shape), pixels_(pixels), fill_(fill) {}

  template <Interpolation kInterpolation>
  void Sample(const PixelRun& run, float* __restrict to) const {
    const size_t channels = shape_.channels;
    for (size_t i = 0; i < run.columns.size; ++i, to += channels) {
      const Tap x = TapNear(run.x[i], shape_.width, kInterpolation);
      const Tap y = TapNear(run.y[i], shape_.height, kInterpolation);
      LANEFOLD_NO_UNROLL
      for (size_t channel = 0; channel < channels; channel += 4) {
        F32x4 value = At(y.low, x.low, channel);
        if constexpr (kInterpolation == Interpolation::kBilinear) {
          const F32x4 corners[] = {value, At(y.low, x.high, channel), At(y.high, x.low, channel),
                                   At(y.high, x.high, channel)};
          value = MixCorners<image::HastyMix>(corners, x, y);
          if (AnyBitSet(value - value)) value = MixCorners<image::Mix>(corners, x, y);
        }
        StoreUpTo(to + channel, value, channels - channel);
      }
    }
  }

 private:
  // Any position that is not within a pixel of the image, NaN too, reads as one just before it.
  static Tap TapNear(double position, size_t extent, Interpolation interpolation) {
    const bool is_near = position > -1 && position < static_cast<int32_t>(extent);
    return is_near ? image::TapAt(position, interpolation) : Tap{-1, -1, 0.5f};
  }

  LANEFOLD_INLINE F32x4 At(int32_t y, int32_t x, size_t channel) const {
    const auto row = static_cast<size_t>(y);
    const auto column = static_cast<size_t>(x);
    if (row >= shape_.height || column >= shape_.width) return fill_;
    const float* pixel = pixels_ + (row * shape_.width + column) * shape_.channels;
    return LoadUpTo(pixel + channel, shape_.channels - channel);
  }

  ImageShape shape_;
  const float* pixels_;
  F32x4 fill_;
};

// `locate` fills in the positions of a run.
template <class Locate>
void Warp(const ResizeProblem& problem, F32x4 fill, Locate locate, const float* input,
          float* output, ThreadPool* pool) {
  const ImageShape& to = problem.output;
  const auto sample = problem.interpolation == Interpolation::kNearest
                          ? &Canvas::Sample<Interpolation::kNearest>
                          : &Canvas::Sample<Interpolation::kBilinear>;
  const size_t rows = to.batch * to.height;
  const size_t tasks = std::min(rows, DivideRoundingUp(rows * to.RowSize(), kTaskFloats));
  const uint64_t cost = uint64_t{rows} * to.width * (uint64_t{to.channels} + 8) * 16;
  ParallelFor(pool, tasks, cost, [&](size_t task) {
    const Range band = EvenPart(rows, tasks, task);
    PixelRun run;
    for (size_t row = band.first; row < band.first + band.size; ++row) {
      run.image = row / to.height;
      run.row = static_cast<double>(row % to.height);
      const Canvas canvas(problem.input, input + run.image * problem.input.ImageSize(), fill);
      for (size_t first = 0; first < to.width; first += kRunPixels) {
        run.columns = {first, std::min(kRunPixels, to.width - first)};
        locate(run);
        (canvas.*sample)(run, output + (row * to.width + first) * to.channels);
      }
    }
  });
}

}  // namespace

bool TransformCommand::Check() const {
  return image::CanSampleEach(input, output) &&
         (projections.size == 8 || projections.size == uint64_t{8} * input.shape[0]);
}

void TransformCommand::Run(const Context& context) const {
  const ResizeProblem problem = {ImageShape::Of(input), ImageShape::Of(output), interpolation};
  const auto locate = [&](PixelRun& run) {
    double t[8];
    std::copy_n(projections.data() + (projections.size == 8 ? 0 : 8 * run.image), 8, t);
    for (size_t i = 0; i < run.columns.size; ++i) {
      const double x = run.Column(i);
      const double k = t[6] * x + t[7] * run.row + 1;
      run.x[i] = (t[0] * x + t[1] * run.row + t[2]) / k;
      run.y[i] = (t[3] * x + t[4] * run.row + t[5]) / k;
    }
    if (beyond == Beyond::kConstant) return;
    const auto width = static_cast<double>(problem.input.width);
    const auto height = static_cast<double>(problem.input.height);
    for (size_t i = 0; i < run.columns.size; ++i) {
      run.x[i] = FoldInside(run.x[i], width, beyond);
      run.y[i] = FoldInside(run.y[i], height, beyond);
    }
  };
  Warp(problem, Splat(fill), locate, input.data(), output.data(), context.pool);
}

bool RotateCommand::Check() const { return input.rank() == 4 && input.size == output.size; }

void RotateCommand::Run(const Context& context) const {
  const ImageShape shape = ImageShape::Of(input);
  const auto locate = [rotation = rotation](PixelRun& run) {
    const double y = run.row - rotation.center_y;
    for (size_t i = 0; i < run.columns.size; ++i) {
      const double x = run.Column(i) - rotation.center_x;
      run.x[i] = x * rotation.cosine - y * rotation.sine + rotation.center_x;
      run.y[i] = x * rotation.sine + y * rotation.cosine + rotation.center_y;
    }
  };
  Warp({shape, shape, Interpolation::kNearest}, Load(rotation.fill.data()), locate, input.data(),
       output.data(), context.pool);
}

}  // namespace lanefold
