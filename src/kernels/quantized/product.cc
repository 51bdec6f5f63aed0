#include "src/kernels/quantized/product.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/base/arithmetic.h"
#include "src/kernels/matmul/packing.h"
#include "src/kernels/quantized/loops.h"
#include "src/kernels/quantized/operands.h"

namespace lanefold {
namespace int16 {
namespace {

constexpr size_t kStripRows = 128;
// A strip of fewer rows would not repay fetching its weights.
constexpr size_t kLeastRows = 32;
// Each task quantises its rows anew, so there are only enough to even out the threads' loads.
constexpr size_t kTasksPerThread = 4;

// A right operand, as panels and chains. A plane of its quantised form has all the panels of the
// first chain, then those of the second, and so on.
struct Weights {
  Weights(const Input<float>& matrix, bool transposed)
      : depth(matrix.shape[transposed ? 1 : 0]),
        width(matrix.shape[transposed ? 0 : 1]),
        panels(DivideRoundingUp(width, kPanelColumns)),
        octets(DivideRoundingUp(depth, kOctet)),
        chains(DivideRoundingUp(depth, kChain)),
        tensor(matrix),
        is_transposed(transposed) {}

  uint64_t Words() const { return uint64_t{16} * panels * (4 * octets + chains); }
  size_t PlaneStride() const { return static_cast<size_t>(Words() / 4); }

  Range Octets(size_t chain) const { return EvenPart(octets, chains, chain); }
  Range Depth(size_t chain) const {
    const auto [first, size] = Octets(chain);
    return {first * kOctet, std::min(size * kOctet, depth - first * kOctet)};
  }
  Range Columns(size_t panel) const {
    return {panel * kPanelColumns, std::min(kPanelColumns, width - panel * kPanelColumns)};
  }
  size_t Offset(size_t chain, size_t panel) const {
    const auto [first, size] = Octets(chain);
    return panels * PlaneWords(first, chain) + panel * PlaneWords(size, 1);
  }

  void Pack(size_t chain, size_t panel, float* floats) const {
    const auto lines = matmul::Lines::Of(tensor.data(), width, depth, !is_transposed);
    const Range some = Depth(chain);
    matmul::PackPanel(lines.Part(panel * kPanelColumns, kPanelColumns, some.first), some.size,
                      floats);
  }

  size_t depth;
  size_t width;
  size_t panels;
  size_t octets;
  size_t chains;
  const Input<float>& tensor;
  bool is_transposed;
};

// Multiplies some rows by some panels.
class Tile {
 public:
  Tile(const QuantizedProductCommand& command, const Weights& weights, Range rows)
      : command_(command), weights_(weights), rows_(rows) {}

  void Multiply(Range panels) {
    const SplitEpilogue whole(command_.epilogue.Bind());
    const SplitEpilogue nothing(Epilogue{});
    for (size_t chain = 0; chain < weights_.chains; ++chain) {
      const Range depth = weights_.Depth(chain);
      for (size_t i = 0; i < rows_.size; ++i) QuantizeRow(Values(i, depth), depth.size, strip_[i]);
      for (size_t panel = panels.first; panel < panels.first + panels.size; ++panel) {
        MultiplyPanel(chain, panel, chain + 1 == weights_.chains ? whole : nothing);
      }
    }
  }

 private:
  static constexpr size_t kPlaneWords = PlaneWords(kChain / kOctet, 1);

  const float* Values(size_t row, Range depth) const {
    return command_.input.data() + (rows_.first + row) * weights_.depth + depth.first;
  }

  void MultiplyPanel(size_t chain, size_t panel, const SplitEpilogue& epilogue) {
    const Range depth = weights_.Depth(chain);
    const Range columns = weights_.Columns(panel);
    const size_t start = rows_.first * weights_.width;
    Target target = {.output = command_.output.data() + start + columns.first,
                     .row_stride = weights_.width,
                     .columns = columns.size,
                     .accumulates = chain > 0,
                     .rectifies = epilogue.rectifier.floor == 0,
                     .rectifier = epilogue.rectifier,
                     .bias = {}};
    for (size_t j = 0; j < columns.size; ++j) {
      target.bias[j] = epilogue.bias != nullptr ? epilogue.bias[columns.first + j] : -0.0f;
    }

    const bool is_kept = static_cast<bool>(command_.quantized);
    if (!is_kept) {
      weights_.Pack(chain, panel, floats_);
      QuantizePanel(floats_, columns.size, depth.size, planes_, kPlaneWords);
    }
    const float* const planes =
        is_kept ? command_.quantized.data() + weights_.Offset(chain, panel) : planes_;
    uint8_t doubts[kStripRows];
    size_t doubt_count = rows_.size;
    if (std::isnan(planes[0])) {
      std::iota(doubts, doubts + doubt_count, uint8_t{0});
    } else {
      doubt_count = MultiplyIntegers(strip_, rows_.size, planes,
                                     is_kept ? weights_.PlaneStride() : kPlaneWords,
                                     weights_.Octets(chain).size, target, doubts);
    }
    if (doubt_count > 0 && is_kept) weights_.Pack(chain, panel, floats_);
    for (size_t i = 0; i < doubt_count; ++i) {
      MultiplyFloats(Values(doubts[i], depth), doubts[i], floats_, depth.size, target);
    }
    ApplyEpilogue(epilogue.rest, command_.output.data(), start, rows_.size, weights_.width,
                  columns);
  }

  const QuantizedProductCommand& command_;
  const Weights& weights_;
  Range rows_;
  Row strip_[kStripRows];
  alignas(64) float floats_[kChain * kPanelColumns];
  alignas(64) float planes_[4 * kPlaneWords];
};

bool IsMatrix(const Tensor& tensor) { return tensor.rank() == 2 && tensor.size > 0; }

}  // namespace
}  // namespace int16

bool QuantizeWeightsCommand::Check() const {
  using namespace int16;
  return IsMatrix(weights) && output.size >= Weights(weights, transposed).Words();
}

void QuantizeWeightsCommand::Run(const Context& context) const {
  using namespace int16;
  const Weights matrix(weights, transposed);
  ParallelFor(context.pool, matrix.panels, uint64_t{16} * weights.size, [&](size_t panel) {
    alignas(64) float floats[kChain * kPanelColumns];
    for (size_t chain = 0; chain < matrix.chains; ++chain) {
      matrix.Pack(chain, panel, floats);
      QuantizePanel(floats, matrix.Columns(panel).size, matrix.Depth(chain).size,
                    output.data() + matrix.Offset(chain, panel), matrix.PlaneStride());
    }
  });
}

bool QuantizedProductCommand::Check() const {
  using namespace int16;
  if (!IsMatrix(weights) || input.rank() == 0 || output.rank() == 0) return false;
  const Weights matrix(weights, transposed);
  return input.shape.back() == matrix.depth && output.shape.back() == matrix.width &&
         input.size / matrix.depth == output.size / matrix.width &&
         (!quantized || quantized.size >= matrix.Words()) && epilogue.Check(output);
}

void QuantizedProductCommand::Run(const Context& context) const {
  using namespace int16;
  const Weights matrix(weights, transposed);
  const size_t rows = output.size / matrix.width;
  const uint64_t cost = (uint64_t{rows} / 2 + 2) * weights.size;
  const size_t threads = CountThreads(context.pool);
  const size_t wanted = threads == 1 ? 1 : kTasksPerThread * threads;
  // Weights that are not kept are quantised once for each strip.
  const size_t strips = std::max(DivideRoundingUp(rows, kStripRows),
                                 quantized ? std::min(wanted, rows / kLeastRows) : 1);
  const size_t groups = std::min(matrix.panels, DivideRoundingUp(wanted, strips));
  ParallelFor(context.pool, strips * groups, cost, [&](size_t task) {
    const Range pairs = EvenPart(DivideRoundingUp(rows, 2), strips, task / groups);
    Tile tile(*this, matrix, {2 * pairs.first, std::min(2 * pairs.size, rows - 2 * pairs.first)});
    tile.Multiply(EvenPart(matrix.panels, groups, task % groups));
  });
}

}  // namespace lanefold
