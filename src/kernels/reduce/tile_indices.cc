// The last steps of argMin and argMax, which the loops leave to the tile.
#include <algorithm>
#include <cmath>
#include <limits>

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

// A coarse kernel runs on float32 with one reduced loop, and gives the position of the best block.
void Tile::SearchCoarseBlocks() const {
  const auto [extent, strides] = schedule_.reduced[0];
  const size_t span = schedule_.BlockSpan();
  const float sign = reduction_.op == ReduceOp::kArgMax ? 1 : -1;
  auto* indices = reinterpret_cast<int32_t*>(output_);
  Odometer<1> kept(schedule_.kept, first_output_);
  for (size_t output = 0; output < layout_->outputs; ++output, kept.Advance()) {
    const float* elements = reinterpret_cast<const float*>(tensor_) + kept.offset();
    const auto first = static_cast<size_t>(indices[output]);
    float best = -std::numeric_limits<float>::infinity();
    for (size_t i = first; i < std::min(first + span, extent); ++i) {
      if (const float x = sign * elements[i * strides[kInput]]; x > best) [[unlikely]] {
        best = x;
        indices[output] = static_cast<int32_t>(i);
      }
    }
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
