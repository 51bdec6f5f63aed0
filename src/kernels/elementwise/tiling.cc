#include "src/kernels/elementwise/tiling.h"

#include <algorithm>

#include "src/base/simd.h"

namespace lanefold::elementwise {
namespace {

// The extent of `shape` along an axis of a shape of `rank` axes that it is broadcast to.
size_t ExtentAlong(const Shape& shape, size_t axis, size_t rank) {
  const size_t missing = rank - shape.size();
  return axis < missing ? 1 : shape[axis - missing];
}

}  // namespace

Shape BroadcastShape(Operands inputs) {
  Shape shape;
  for (const BroadcastOperand* input : inputs) shape = Broadcast(shape, input->shape);
  return shape;
}

Tiling::Tiling(Operands inputs, const Shape& shape, size_t long_row_of_constant) {
  size_t spans[kMaxInputs];
  for (size_t i = 0; i < inputs.size(); ++i) spans[i] = Count(inputs.begin()[i]->shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Loop<kMaxInputs> loop = {shape[axis], {}};
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (ExtentAlong(inputs.begin()[i]->shape, axis, shape.size()) == 1) continue;
      spans[i] /= loop.extent;
      loop.strides[i] = spans[i];
    }
    outer.Append(loop);
  }
  if (outer.empty()) return;

  cut = outer.back();
  outer.pop_back();
  size_t long_row = kBufferedElements / 2 + 1;
  for (size_t i = 0; i < inputs.size() && !outer.empty(); ++i) {
    if (cut.strides[i] == 0 && outer.back().strides[i] != 0) long_row = long_row_of_constant;
  }
  if (cut.extent >= long_row) return;

  while (!outer.empty() && cut.extent <= kBufferedElements / step_elements) {
    inner.push_back(cut);
    step_elements *= cut.extent;
    cut = outer.back();
    outer.pop_back();
  }
  steps = kBufferedElements / step_elements;
  // A multiple of kGroup steps leaves no partial group at the end of a tile.
  if (steps > kGroup) steps -= steps % kGroup;
}

void FillGroup(const uint8_t* element, size_t element_bytes, uint8_t* group) {
  const U8x16 lanes = element_bytes == 1 ? Splat(*element) : U8x16{wasm_v128_load32_splat(element)};
  for (size_t i = 0; i < kGroup * kMaxElementBytes; i += sizeof lanes) Store(group + i, lanes);
}

void TileReader::Start(const Tiling& tiling, size_t input, size_t element_bytes) {
  tiling_ = &tiling;
  input_ = input;
  element_bytes_ = element_bytes;
  buffered_source_ = nullptr;
  buffered_steps_ = 0;

  bool moves = false;
  bool stays = false;
  for (const auto& loop : tiling.inner) (loop.strides[input] != 0 ? moves : stays) = true;
  if (tiling.steps > 1) (tiling.cut.strides[input] != 0 ? moves : stays) = true;
  if (moves) {
    pattern_ = stays ? Pattern::kMixed : Pattern::kDense;
  } else {
    pattern_ = Pattern::kConstant;
  }
}

void TileReader::Buffer(const uint8_t* source, size_t steps) {
  buffered_source_ = source;
  buffered_steps_ = steps;
  if (pattern_ == Pattern::kConstant) return FillGroup(source, element_bytes_, buffer_);

  // The part of the input that a tile reads is contiguous, and is expanded in passes from the
  // innermost loop outwards. Each run of loops with a stride of zero is one pass, which repeats the
  // rows made so far. Every pass at least doubles the data, so the last one is most of the work.
  struct Pass {
    size_t row_bytes;
    size_t times;
  };
  FixedVector<Pass, kMaxRank> passes;
  size_t tile_bytes = element_bytes_;
  size_t source_bytes = element_bytes_;
  bool was_staying = false;
  const auto add_loop = [&](size_t extent, bool stays) {
    if (stays && !was_staying) passes.push_back({tile_bytes, 1});
    (stays ? passes.back().times : source_bytes) *= extent;
    tile_bytes *= extent;
    was_staying = stays;
  };
  for (const auto& loop : tiling_->inner) add_loop(loop.extent, loop.strides[input_] == 0);
  add_loop(steps, tiling_->cut.strides[input_] == 0);

  alignas(16) uint8_t spare[kBufferBytes];
  for (size_t i = 0; i < passes.size(); ++i) {
    const auto [row_bytes, times] = passes[i];
    uint8_t* to = (passes.size() - i) % 2 == 1 ? buffer_ : spare;
    RepeatRows(source, source_bytes / row_bytes, row_bytes, times, to);
    source = to;
    source_bytes *= times;
  }
}

}  // namespace lanefold::elementwise
