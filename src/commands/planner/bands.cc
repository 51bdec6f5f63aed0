// Runs a series of convolutions by bands of rows, so that what passes between them stays in cache.
// Each layer is its usual command, given some rows of its input and its output.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>
#include <variant>

#include "src/base/arithmetic.h"
#include "src/base/fixed_vector.h"
#include "src/commands/planner/passes.h"
#include "src/kernels/depthwise/tiling.h"

namespace lanefold::planner {
namespace {

constexpr size_t kMaxLayers = 4;
// A smaller result stays in the caches of most processors without bands.
constexpr size_t kLeastPassedBytes = 768 << 10;
// Bands grow until they hold this much. It leaves room for their input, output and weights in a
// second-level cache of 512 KiB.
constexpr size_t kBandBytes = 256 << 10;
// A smaller band would not repay fetching the weights, or the rows that it shares with the next.
constexpr size_t kLeastBandRows = 4;
constexpr size_t kLeastBandPixels = 128;
// Threads share the pictures as sections, each of which is a series of bands.
constexpr size_t kSectionsPerThread = 4;

// A convolution of pictures, dense or depthwise.
struct Layer {
  std::variant<ConvCommand, DepthwiseCommand> command;
  WindowAxis height;
  size_t input_row;  // The floats in a row.
  size_t output_row;

  // The rows of the input that some rows of the output read.
  Range RowsUnder(Range rows) const {
    const auto clip = [&](size_t padded) {
      return std::clamp(padded, height.padding, height.padding + height.extent) - height.padding;
    };
    const size_t first = clip(rows.first * height.stride);
    if (rows.size == 0) return {first, 0};
    return {first, clip((rows.first + rows.size - 1) * height.stride + height.span()) - first};
  }

  // Computes `rows` of one picture. `from` holds the rows under them.
  void Run(size_t picture, Range rows, const float* from, float* to) const {
    const Range under = RowsUnder(rows);
    const auto narrow = [](Tensor& tensor, Buffer& buffer, const float* data, size_t count) {
      tensor.shape = {1, count, tensor.shape[2], tensor.shape[3]};
      tensor.size = Count(tensor.shape);
      buffer = {const_cast<float*>(data), tensor.size * sizeof(float)};
      tensor.buffer = &buffer;
    };
    const auto run = [&](auto band) {
      Buffer input;
      Buffer output;
      Buffer residual;
      narrow(band.input, input, from, under.size);
      narrow(band.output, output, to, rows.size);
      band.window.height.padding -= std::min(height.padding, rows.first * height.stride);
      if (const float* whole = band.epilogue.residual.data()) {
        band.epilogue.residual.shape = band.output.shape;
        narrow(band.epilogue.residual, residual,
               whole + (picture * height.outputs + rows.first) * output_row, rows.size);
      }
      band.Run({});
    };
    std::visit(run, command);
  }
};

template <class Command>
std::optional<Layer> LayerOf(const Command& c) {
  if (c.input.rank() != 4 || c.input.size == 0) return std::nullopt;
  return Layer{c, c.window.Bind(c.input.shape, c.filter.shape, c.output.shape).height,
               c.input.shape[2] * c.input.shape[3], c.output.shape[2] * c.output.shape[3]};
}

// The step as a layer, if a band of its output has the same bits as those rows of the whole.
std::optional<Layer> AsLayer(const Step& step) {
  if (const auto* depthwise = step.As<DepthwiseCommand>()) {
    // The order in which a very large filter is added up depends on the output's shape.
    const Shape& taps = depthwise->filter.shape;
    return taps[0] * taps[1] <= depthwise::kMaxTaps ? LayerOf(*depthwise) : std::nullopt;
  }
  const auto* conv = step.As<ConvCommand>();
  if (conv == nullptr || conv->ScratchBytes(1) > 0) return std::nullopt;
  // A window that slides by single rows may be computed in tiles of several.
  if (conv->filter.shape[0] > 1 && conv->window.height.stride == 1) return std::nullopt;
  return LayerOf(*conv);
}

struct BandsCommand {
  FixedVector<Layer, kMaxLayers> layers;
  Input<float> input;
  Output<float> output;
  size_t band_rows = 0;  // Of the output.

  // For each layer, the most rows of its output that so many rows of the last one's need.
  std::array<size_t, kMaxLayers> HeldRows(size_t rows) const {
    std::array<size_t, kMaxLayers> held = {};
    for (size_t i = layers.size(); i-- > 0;) {
      const WindowAxis& height = layers[i].height;
      held[i] = rows;
      rows = std::min(height.extent, (rows - 1) * height.stride + height.span());
    }
    return held;
  }

  // The memory in which one thread keeps the rows that pass between the layers.
  uint64_t HeldBytes() const {
    const auto held = HeldRows(band_rows);
    uint64_t floats = 0;
    for (size_t i = 0; i + 1 < layers.size(); ++i) {
      floats += RoundUp(held[i] * layers[i].output_row, 16);
    }
    return floats * sizeof(float);
  }

  // The size of the results that pass between the layers, if they were whole.
  uint64_t PassedBytes() const {
    uint64_t floats = 0;
    for (size_t i = 0; i + 1 < layers.size(); ++i) {
      floats += uint64_t{output.shape[0]} * layers[i].height.outputs * layers[i].output_row;
    }
    return floats * sizeof(float);
  }

  uint64_t ScratchBytes(size_t threads) const { return HeldBytes() * threads; }

  size_t SectionsPerPicture(size_t threads) const {
    if (threads == 1) return 1;
    return std::min(output.shape[1],
                    DivideRoundingUp(kSectionsPerThread * threads, output.shape[0]));
  }

  void Run(const Context& context) const {
    const size_t batch = output.shape[0];
    const size_t height = output.shape[1];
    const auto held_floats = static_cast<size_t>(HeldBytes() / sizeof(float));
    const size_t slots = context.scratch.bytes / sizeof(float) / held_floats;
    const size_t cuts = SectionsPerPicture(std::min(CountThreads(context.pool), slots));
    // There is a task for each thread's scratch, which takes the sections as they come.
    std::atomic<size_t> next = 0;
    ParallelFor(context.pool, slots, 8 * PassedBytes(), [&](size_t slot) {
      float* scratch = static_cast<float*>(context.scratch.data) + slot * held_floats;
      for (size_t section = next++; section < batch * cuts; section = next++) {
        RunSection(section / cuts, EvenPart(height, cuts, section % cuts), scratch);
      }
    });
  }

  // Computes some rows of one picture. Rows that two bands need are kept, not computed again.
  void RunSection(size_t picture, Range rows, float* scratch) const {
    const size_t last = layers.size() - 1;
    const auto most_held = HeldRows(band_rows);
    const size_t bands = DivideRoundingUp(rows.size, band_rows);
    Range held[kMaxLayers] = {};
    for (size_t band = 0; band < bands; ++band) {
      Range needed[kMaxLayers];
      needed[last] = EvenPart(rows.size, bands, band);
      needed[last].first += rows.first;
      for (size_t i = last; i > 0; --i) needed[i - 1] = layers[i].RowsUnder(needed[i]);

      // The layer's input, from row `source_first` on.
      const float* source = input.data() + picture * input.shape[1] * layers[0].input_row;
      size_t source_first = 0;
      float* free = scratch;
      for (size_t i = 0; i <= last; ++i) {
        const Layer& layer = layers[i];
        const size_t row = layer.output_row;
        const auto [first, count] = needed[i];
        float* const to = i == last ? output.data() + (picture * output.shape[1] + first) * row
                                    : std::exchange(free, free + RoundUp(most_held[i] * row, 16));
        const size_t kept = std::clamp(held[i].first + held[i].size, first, first + count) - first;
        if (kept > 0) {
          std::memmove(to, to + (first - held[i].first) * row, kept * row * sizeof(float));
        }
        if (const Range fresh = {first + kept, count - kept}; fresh.size > 0) {
          const size_t skipped = layer.RowsUnder(fresh).first - source_first;
          layer.Run(picture, fresh, source + skipped * layer.input_row, to + kept * row);
        }
        held[i] = needed[i];
        source = to;
        source_first = first;
      }
    }
  }
};

// The step as a series of one layer or more. A single layer has no band size yet.
std::optional<BandsCommand> AsSeries(const Step& step) {
  if (const auto* bands = step.As<BandsCommand>()) return *bands;
  const std::optional<Layer> layer = AsLayer(step);
  if (!layer) return std::nullopt;
  const auto series = [&](const auto& c) { return BandsCommand{{*layer}, c.input, c.output}; };
  return std::visit(series, layer->command);
}

// Whether the two are a projection and an expansion. Little passes between them, so a series had
// better start there than end within the next block.
bool IsBottleneck(const Layer& first, const Layer& second) {
  return std::holds_alternative<ConvCommand>(first.command) &&
         std::holds_alternative<ConvCommand>(second.command) &&
         second.output_row > second.input_row;
}

// Sizes the bands, and says whether they pay.
bool FitBands(BandsCommand& series, size_t threads) {
  const Shape& shape = series.output.shape;
  const size_t cuts = series.SectionsPerPicture(threads);
  const size_t section_rows = shape[1] / cuts;
  size_t& rows = series.band_rows;
  rows = std::max(kLeastBandRows, DivideRoundingUp(kLeastBandPixels, shape[2]));
  if (rows > section_rows) return false;
  while (rows < section_rows && series.HeldBytes() < kBandBytes) ++rows;

  // Each section computes for itself the rows that it shares with its neighbours.
  const uint64_t computed = uint64_t{cuts} * series.HeldRows(section_rows)[0];
  if (8 * computed > uint64_t{9} * series.layers[0].height.outputs) return false;
  return 2 * series.HeldBytes() <= series.PassedBytes();
}

}  // namespace

void JoinIntoBands(Graph& graph, size_t threads) {
  const Uses uses(graph);
  for (Step& step : graph.steps) {
    const std::optional<BandsCommand> tail = AsSeries(step);
    if (!tail || !uses.AreSettled(step.reads) || !uses.AreSettled(step.writes)) continue;
    const ValueId passed = graph.IdOf(tail->input);
    Step* writer = uses.Reads(passed) == 1 ? uses.MovableWriter(graph, passed) : nullptr;
    std::optional<BandsCommand> series = writer != nullptr ? AsSeries(*writer) : std::nullopt;
    if (!series || series->layers.size() == kMaxLayers ||
        series->output.shape != tail->input.shape ||
        IsBottleneck(series->layers.back(), tail->layers[0]) ||
        tail->input.size < kLeastPassedBytes / sizeof(float)) {
      continue;
    }
    series->layers.push_back(tail->layers[0]);
    series->output = tail->output;
    if (!FitBands(*series, threads)) continue;
    step.Become(*series);
    std::erase(step.reads, passed);
    step.reads.insert(step.reads.end(), writer->reads.begin(), writer->reads.end());
    *writer = {};
  }
  graph.RemoveDroppedSteps();
}

}  // namespace lanefold::planner
