// What Winograd's method needs of a 3×3 filter: its transform, and a survey of its magnitudes.
#pragma once

#include <algorithm>
#include <cstddef>

#include "src/base/arithmetic.h"
#include "src/base/function_ref.h"
#include "src/base/tensor.h"
#include "src/kernels/winograd/loops.h"

namespace lanefold {

// Writes the survey and then the whole transform of a filter [3, 3, channels, columns]. Of the
// tensors' shapes only the sizes matter.
struct TransformFilterCommand {
  Input<float> filter;
  size_t channels;
  size_t columns;
  size_t tile_side;
  Output<float> output;

  bool Check() const;
  void Run(const Context& context) const;
};

namespace winograd {

inline constexpr size_t kMaxChannels = 1024;

// Calls `visit` for each `size` of `whole` in turn, and for what is left.
template <class Visit>
void ForEachPiece(Range whole, size_t size, Visit visit) {
  LANEFOLD_NO_UNROLL
  for (size_t done = 0; done < whole.size; done += size) {
    visit(Range{whole.first + done, std::min(size, whole.size - done)});
  }
}

// The greatest lane, if none is NaN.
inline float Greatest(F32x4 v) {
  const F32x4 pairs = Max(Evens(v, v), Odds(v, v));
  return wasm_f32x4_extract_lane(Max(Evens(pairs, pairs), Odds(pairs, pairs)).raw, 0);
}

// A filter as a matrix of 9 × `channels` rows, however it is stored.
struct Filter {
  size_t channels;
  size_t columns;
  // Gives some columns of some rows, as matmul::Weights does.
  FunctionRef<const float*(Range some_columns, Range rows, float* buffer)> panels;
};

// A survey starts with 1 if the filter suits the method, and with 0 if it does not. From kGains on
// it has the greatest magnitude among each input channel's weights, and then zeros.
inline constexpr size_t kGains = kGroup;
constexpr size_t SurveyFloats(size_t channels) { return kGains + RoundUp(channels, kGroup); }
void Survey(const Filter& filter, float* survey);

// Writes one chain of one group of columns, as Products::weights.
void TransformChain(const Filter& filter, size_t side, Range columns, Range chain, float* weights);

// Where TransformFilterCommand puts the chain that starts at `channel` and `column`.
constexpr size_t ChainOffset(size_t side, size_t channels, size_t column, size_t channel) {
  const auto floats = [&](size_t depth) {
    return Points(side) * (depth + DivideRoundingUp(depth, kChain)) * kGroup;
  };
  return SurveyFloats(channels) + column / kGroup * floats(channels) + floats(channel);
}

// Whether the method takes tiles of this side, and so many channels.
constexpr bool Takes(size_t side, size_t channels, size_t columns) {
  return (side == 2 || side == 4) && channels > 0 && channels <= kMaxChannels && columns > 0 &&
         columns <= kMaxChannels;
}

// The size of TransformFilterCommand's output, for sizes that the method takes.
constexpr size_t TransformedFloats(size_t side, size_t channels, size_t columns) {
  return ChainOffset(side, channels, RoundUp(columns, kGroup), 0);
}

}  // namespace winograd
}  // namespace lanefold
