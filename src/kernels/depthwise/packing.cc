#include "src/kernels/depthwise/packing.h"

#include "src/base/inner_loop.h"

namespace lanefold::depthwise {
namespace {

// Calls `copy(from, to)` for each pixel.
template <class Copy>
[[gnu::noinline]] void ForEachPixel(const Grid& grid, const Progression& rows,
                                    const Progression& columns, float* to, size_t pitch,
                                    const Copy copy) {
  const float* const data = grid.data;
  const size_t row_step = rows.step * grid.width * grid.channels;
  const size_t step = columns.step * grid.channels;
  const size_t length = columns.count * kBlock;
  size_t start = (rows.first * grid.width + columns.first) * grid.channels;
  LANEFOLD_NO_UNROLL
  for (size_t left = rows.count; left > 0; --left, start += row_step, to += pitch) {
    size_t at = start;
    LANEFOLD_NO_UNROLL
    for (float* pixel = to; pixel != to + length; pixel += kBlock, at += step) {
      copy(Opaque(data + at), Opaque(pixel));
    }
  }
}

template <size_t kVectors>
struct CopyVectors {
  LANEFOLD_INLINE void operator()(const float* from, float* to) const {
    for (size_t i = 0; i < kVectors; ++i) Store(to + 4 * i, Load(from + 4 * i));
  }
};

struct GatherVector {
  size_t channels[4];

  LANEFOLD_INLINE void operator()(const float* from, float* to) const {
    Store(to, F32x4{wasm_f32x4_make(from[channels[0]], from[channels[1]], from[channels[2]],
                                    from[channels[3]])});
  }
};

void Clear(float* to, size_t pixels, size_t channels) {
  const F32x4 zero = Pinned(0.0f);
  LANEFOLD_NO_UNROLL
  for (; pixels > 0; --pixels, to += kBlock) {
    to = Opaque(to);
    Store(to, zero);
    if (channels <= 4) continue;
    for (size_t i = 4; i < kBlock; i += 4) Store(to + i, zero);
  }
}

}  // namespace

void Pack(const Grid& grid, const Progression& rows, const Progression& columns, const Lanes& lanes,
          float* to, size_t pitch) {
  if (rows.count == 0 || columns.count == 0) return;
  const Grid from = {grid.data + lanes.first, grid.height, grid.width, grid.channels};
  const size_t vectors = lanes.step == 1 && lanes.repeat == 1 ? lanes.count / 4 : 0;
  if (vectors == 4) return ForEachPixel(from, rows, columns, to, pitch, CopyVectors<4>());
  if (vectors == 3) ForEachPixel(from, rows, columns, to, pitch, CopyVectors<3>());
  if (vectors == 2) ForEachPixel(from, rows, columns, to, pitch, CopyVectors<2>());
  if (vectors == 1) ForEachPixel(from, rows, columns, to, pitch, CopyVectors<1>());

  for (size_t lane = 4 * vectors; lane < lanes.count; lane += 4) {
    GatherVector gather;
    for (size_t i = 0; i < 4; ++i) {
      const size_t used = std::min(lane + i, lanes.count - 1);
      gather.channels[i] = (lanes.skip + used) / lanes.repeat * lanes.step;
    }
    ForEachPixel(from, rows, columns, to + lane, pitch, gather);
  }
}

Patch::Patch(const Strand& rows, const Strand& columns, size_t channels) {
  const size_t height = rows.span();
  const size_t width = columns.span();
  const Range down = rows.Inside();
  const Range across = columns.Inside();
  tile_ = {
      .patch = values_,
      .pitch = width * kBlock,
      .rows = rows.outputs.count,
      .columns = columns.outputs.count,
      .tap_rows = rows.taps.count,
      .tap_columns = columns.taps.count,
      .row_stride = rows.stride,
      .column_stride = columns.stride,
      .channels = 0,
  };
  rows_ = rows.InSource();
  columns_ = columns.InSource();
  inside_ = values_;

  // The padding at the end of one row and at the start of the next is contiguous, and is cleared in
  // one go.
  size_t cleared = 0;
  for (size_t row = down.first; row < down.first + down.size; ++row) {
    const size_t start = row * width + across.first;
    if (row == down.first) inside_ += start * kBlock;
    Clear(values_ + cleared * kBlock, start - cleared, channels);
    cleared = start + across.size;
  }
  Clear(values_ + cleared * kBlock, height * width - cleared, channels);
}

const PackedTile& Patch::Fill(const Grid& source, Lanes lanes) {
  tile_.channels = lanes.count;
  // If four does not divide the channels, it is faster to copy whole vectors all the same. The
  // spare lanes come from later pixels, so the picture must have enough of those.
  if (lanes.count % 4 != 0 && lanes.step == 1 && lanes.repeat == 1) {
    const size_t last = rows_.last() * source.width + columns_.last();
    if (last + 3 < source.height * source.width) lanes.count = RoundUp(lanes.count, 4);
  }
  Pack(source, rows_, columns_, lanes, inside_, tile_.pitch);
  return tile_;
}

}  // namespace lanefold::depthwise
