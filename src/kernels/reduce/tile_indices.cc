// The last steps of argMin and argMax, which the loops leave to the tile.
#include <algorithm>
#include <cmath>

#include "src/kernels/reduce/tile.h"

namespace lanefold::reduce {
namespace {

// Up to this many elements an output, searching all of them is quicker than visiting the outputs.
constexpr size_t kMaxElementsToSearch = 24;

// The position of the first element that is not NaN, or 0 if there is none.
template <class T>
int32_t FindFirstNumber(const T* elements, const ReducedLoops& loops) {
  Odometer<2> at(loops);
  for (size_t left = loops.Steps(); left > 0; --left, at.Advance()) {
    if (!std::isnan(elements[at.offset(kInput)])) return static_cast<int32_t>(at.offset(kPosition));
  }
  return 0;
}

}  // namespace

// A coarse kernel runs on float32 with one reduced loop. It leaves each output's best number in its
// accumulator, and gives the position of the first block that has it.
void Tile::SearchCoarseBlocks(const Accumulators& accumulators) const {
  const auto [extent, strides] = schedule_.reduced[0];
  const size_t span = schedule_.BlockSpan();
  auto* indices = reinterpret_cast<int32_t*>(output_);
  Odometer<1> kept(schedule_.kept, first_output_);
  size_t unit = 0;
  for (size_t output = 0; output < layout_->outputs; ++output, kept.Advance()) {
    while (unit + 1 < units() && layout_->first_outputs[unit + 1] <= output) ++unit;
    const auto* bests =
        reinterpret_cast<const float*>(accumulators.bytes + unit * kernel_.accumulator_bytes);
    const float best = bests[output - layout_->first_outputs[unit]];
    const float* elements = reinterpret_cast<const float*>(tensor_) + kept.offset();
    auto index = static_cast<size_t>(indices[output]);
    const size_t end = std::min(index + span, extent);
    while (index < end && elements[index * strides[kInput]] != best) ++index;
    if (index < end) indices[output] = static_cast<int32_t>(index);
  }
}

// If a line holds nothing but NaN and the worst infinity, the loops give it the index 0. That is
// wrong only if it holds both and begins with a NaN, and then this finds the first infinity.
void Tile::SkipLeadingNans() const {
  const bool is_short = schedule_.reduced.Steps() <= kMaxElementsToSearch;
  if (is_short && !(Holds(Sought::kNan) && Holds(Sought::kInfinity))) return;
  bool has_infinity = is_short;
  const auto skip = [&]<class T>(const T* tensor) {
    auto* indices = reinterpret_cast<int32_t*>(output_);
    Odometer<1> kept(schedule_.kept, first_output_);
    for (size_t output = 0; output < layout_->outputs; ++output, kept.Advance()) {
      if (indices[output] != 0 || !std::isnan(tensor[kept.offset()])) continue;
      has_infinity = has_infinity || Holds(Sought::kInfinity);
      if (!has_infinity) return;
      indices[output] = FindFirstNumber(tensor + kept.offset(), schedule_.reduced);
    }
  };
  if (kernel_.input_type == DType::kFloat32) {
    skip(reinterpret_cast<const float*>(tensor_));
  } else {
    skip(reinterpret_cast<const double*>(tensor_));
  }
}

}  // namespace lanefold::reduce
