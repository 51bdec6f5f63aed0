#include "src/kernels/depthwise/tiling.h"

#include <numeric>

namespace lanefold::depthwise {
namespace {

// A patch of this many pixels leaves room in the first-level cache for what passes through it.
constexpr size_t kPatchPixels = 384;

// How many of first, first + step, … lie below `bound`.
size_t CountBelow(size_t first, size_t step, size_t bound) {
  return first < bound ? DivideRoundingUp(bound - first, step) : 0;
}

}  // namespace

Range Strand::Inside() const {
  const auto places_below = [&](int64_t bound) {
    if (bound <= origin) return size_t{0};
    return std::min(span(), DivideRoundingUp(static_cast<size_t>(bound - origin), spacing));
  };
  const size_t first = places_below(0);
  return {first, places_below(static_cast<int64_t>(extent)) - first};
}

Progression Strand::InSource() const {
  const Range inside = Inside();
  return {SourceOf(inside.first), spacing, inside.size};
}

WindowAxis Strand::OverPatch() const {
  const Range inside = Inside();
  return {inside.size, taps.count, stride, 1, inside.first, outputs.count};
}

Strand Strand::WithOutputs(size_t from, size_t limit) const {
  Strand part = *this;
  part.outputs = outputs.Part(from, limit);
  part.origin += static_cast<int64_t>(uint64_t{from} * stride * spacing);
  return part;
}

Strand Strand::WithTaps(size_t from, size_t limit) const {
  Strand part = *this;
  part.taps = taps.Part(from, limit);
  part.origin += static_cast<int64_t>(uint64_t{from} * spacing);
  return part;
}

AxisTiles::AxisTiles(const WindowAxis& axis, Direction direction)
    : axis_(axis), direction_(direction) {
  // The dilation of a single tap has no effect. Setting it to the stride makes a patch hold only
  // the pixels that are read.
  if (axis.taps == 1) axis_.dilation = axis.stride;
  common_ = std::gcd(axis.stride, axis_.dilation);
  const bool forward = direction == Direction::kForward;
  const size_t outputs = forward ? axis.outputs : axis.extent;
  const uint64_t period = uint64_t{axis_.dilation / common_} * (forward ? 1 : axis.stride);
  strands_ = static_cast<size_t>(std::min<uint64_t>(period, outputs));
  outputs_ = DivideRoundingUp(outputs, strands_);
  stride_ = forward ? axis.stride / common_ : 1;
  piece_taps_ = forward ? axis.taps : DivideRoundingUp(axis.taps, axis.stride / common_);
}

Strand AxisTiles::operator[](size_t index) const {
  const size_t strand = index % strands_;
  const Strand whole = direction_ == Direction::kForward ? Forward(strand) : Backward(strand);
  return whole.WithOutputs(index / strands_ * tile_outputs_, tile_outputs_);
}

Strand AxisTiles::Forward(size_t strand) const {
  return {
      .outputs = {strand, strands_, CountBelow(strand, strands_, axis_.outputs)},
      .taps = {0, 1, axis_.taps},
      .stride = stride_,
      .origin = static_cast<int64_t>(strand * axis_.stride) - static_cast<int64_t>(axis_.padding),
      .spacing = axis_.dilation,
      .extent = axis_.extent,
  };
}

// Input i was read by tap t of output (i + padding - t × dilation) / stride, where that is whole.
// Later outputs read it with earlier taps, so the taps are taken from the last.
Strand AxisTiles::Backward(size_t strand) const {
  const size_t position = strand + axis_.padding;
  const size_t tap_step = axis_.stride / common_;
  const size_t least_tap = axis_.dilation == 1 ? position % axis_.stride : 0;
  size_t tap = position % common_ == 0 ? least_tap : axis_.taps;
  while (tap < axis_.taps && tap * axis_.dilation % axis_.stride != position % axis_.stride) ++tap;
  const size_t taps = CountBelow(tap, tap_step, axis_.taps);
  const size_t last_tap = taps > 0 ? tap + (taps - 1) * tap_step : 0;
  const int64_t start =
      static_cast<int64_t>(position) - static_cast<int64_t>(last_tap * axis_.dilation);
  return {
      .outputs = {strand, strands_, CountBelow(strand, strands_, axis_.extent)},
      .taps = {last_tap, 0 - tap_step, taps},
      .stride = 1,
      .origin = start / static_cast<int64_t>(axis_.stride),
      .spacing = axis_.dilation / common_,
      .extent = axis_.outputs,
  };
}

void AxisTiles::Fit(size_t places, size_t outputs, size_t unit) {
  size_t most = std::min(outputs, (places - piece_taps_) / stride_ + 1);
  if (most >= outputs_ || most < unit) {
    tile_outputs_ = std::min(most, outputs_);
    return;
  }
  most -= most % unit;
  tile_outputs_ = RoundUp(DivideRoundingUp(outputs_, DivideRoundingUp(outputs_, most)), unit);
}

Tiling::Tiling(const WindowAxis& height, const WindowAxis& width, Direction direction)
    : rows(height, direction), columns(width, direction) {
  columns.piece_taps_ =
      std::min(columns.piece_taps_, std::max<size_t>(16, kMaxTaps / rows.piece_taps_));
  rows.piece_taps_ = std::min(rows.piece_taps_, kMaxTaps / columns.piece_taps_);

  // A tile is first made just tall enough for its outputs to share most rows of the patch. It is
  // then made as wide as the patch allows, because long rows are read faster, and any room that is
  // left adds height.
  const size_t pixels = std::max(kPatchPixels, 4 * rows.piece_taps_ * columns.piece_taps_);
  rows.Fit(std::min(2 * rows.piece_taps_ + 1, pixels / columns.piece_taps_), kMaxOutputs / 4, 1);
  columns.Fit(pixels / rows.span(), kMaxOutputs / rows.tile_outputs_, 4);
  rows.Fit(pixels / columns.span(), kMaxOutputs / columns.tile_outputs_, 1);
}

void Tiling::CutIntoLongRows(size_t outputs) {
  columns.Fit(kMaxElements, std::max(outputs, kMaxOutputs), 4);
  rows.Fit(kMaxElements, std::max<size_t>(outputs / columns.tile_outputs_, 1), 1);
}

}  // namespace lanefold::depthwise
