#include "src/kernels/depthwise/task.h"

#include "src/base/f64x4.h"
#include "src/base/inner_loop.h"
#include "src/base/loop_nest.h"
#include "src/base/read_ahead.h"
#include "src/kernels/depthwise/in_place.h"

namespace lanefold::depthwise {
namespace {

// Computes one term of a tile whose products form a single float32 chain.
[[gnu::noinline]] void ConvolvePacked(const Job& job, const Tile& tile, size_t term, Finish finish,
                                      const Destination& destination) {
  Patch patch(tile.rows, tile.columns, tile.channels.size);
  alignas(64) float weights[kMaxTaps * kBlock];
  for (size_t i = 0; i < tile.channels.size; i += kBlock) {
    const Range block = {tile.channels.first + i, std::min(kBlock, tile.channels.size - i)};
    const Lanes terms = {block.first * job.terms + term, block.size, job.terms};
    Pack(tile.filter, tile.rows.taps, tile.columns.taps, terms, weights,
         tile.columns.taps.count * kBlock);
    const Lanes lanes = job.repeat == 1 ? terms : Lanes::Behind(block, job.repeat);
    for (size_t picture = 0; picture < tile.pictures; ++picture) {
      job.loops.convolve(patch.Fill(tile.source.Picture(picture), lanes), weights, finish.From(i),
                         destination.From(picture, i));
    }
  }
}

void ConvolveChain(const Job& job, const Tile& tile, size_t term, const Finish& finish,
                   const Destination& destination) {
  if (job.in_place) return ConvolveInPlace(tile, finish, destination, job.loops);
  ConvolvePacked(job, tile, term, finish, destination);
}

// Computes up to kMaxOutputs outputs of a block whose products do not form a single chain. Each
// piece of the filter and each term is convolved by itself, and the results are added in float64.
// If the tile meets no tap at all, its sums are zero.
[[gnu::noinline]] void ConvolveInPieces(const Job& job, const Tile& tile, const Finish& finish,
                                        const Destination& destination) {
  const size_t height = tile.rows.outputs.count;
  const size_t width = tile.columns.outputs.count;
  const size_t size = tile.pictures * height * width * kBlock;
  float sums[kMaxOutputs * kBlock];
  F64x4 totals[kMaxOutputs * kBlock / 4];
  for (size_t i = 0; i < size; i += 4) {
    Store(sums + i, Splat(0.0f));
    totals[i / 4] = Filled<F64x4>(0);
  }
  const size_t piece_rows = job.tiling.rows.piece_taps();
  const size_t piece_columns = job.tiling.columns.piece_taps();
  Tile piece = tile;
  for (size_t row = 0; row < tile.rows.taps.count; row += piece_rows) {
    for (size_t column = 0; column < tile.columns.taps.count; column += piece_columns) {
      piece.rows = tile.rows.WithTaps(row, piece_rows);
      piece.columns = tile.columns.WithTaps(column, piece_columns);
      for (size_t term = 0; term < job.terms; ++term) {
        ConvolveChain(job, piece, term, {},
                      {sums, height * width * kBlock, width * kBlock, kBlock});
        for (size_t i = 0; i < size; i += 4)
          totals[i / 4] = totals[i / 4] + ToDouble(Load(sums + i));
      }
    }
  }

  const F64x4* pixel = totals;
  for (size_t picture = 0; picture < tile.pictures; ++picture) {
    for (size_t row = 0; row < height; ++row) {
      for (size_t column = 0; column < width; ++column, pixel += kBlock / 4) {
        float* const to = destination.From(picture, 0).At(row, column);
        for (size_t i = 0; i < tile.channels.size; i += 4) {
          F32x4 sum[] = {ToFloat(pixel[i / 4])};
          finish.Apply(sum, i);
          StoreUpTo(to + i, sum[0], tile.channels.size - i);
        }
      }
    }
  }
}

void Convolve(const Job& job, const Tile& tile, const Finish& finish,
              const Destination& destination) {
  const auto is_one_piece = [&](const Strand& strand, const AxisTiles& axis) {
    return (strand.taps.count > 0 || job.in_place) && strand.taps.count <= axis.piece_taps();
  };
  if (job.terms == 1 && is_one_piece(tile.rows, job.tiling.rows) &&
      is_one_piece(tile.columns, job.tiling.columns)) {
    return ConvolveChain(job, tile, 0, finish, destination);
  }
  const size_t together = kMaxOutputs / (tile.rows.outputs.count * tile.columns.outputs.count);
  const size_t block = job.in_place ? kBlock - kBlock % job.repeat : kBlock;
  Tile part = tile;
  for (size_t picture = 0; picture < tile.pictures; picture += together) {
    part.source = tile.source.Picture(picture);
    part.pictures = std::min(together, tile.pictures - picture);
    for (size_t i = 0; i < tile.channels.size; i += block) {
      part.channels = {tile.channels.first + i, std::min(block, tile.channels.size - i)};
      ConvolveInPieces(job, part, finish.From(i), destination.From(picture, i));
    }
  }
}

// The loops go back and forth among a tile's pixels. So this first reads all that lies between the
// first and the last, unless that is far more than they use.
void ReadTileAhead(const Tile& tile) {
  const Progression rows = tile.rows.InSource();
  const Progression columns = tile.columns.InSource();
  if (rows.count == 0 || columns.count == 0) return;
  const size_t first = tile.source.OffsetOf(rows.first, columns.first);
  const size_t size = (tile.pictures - 1) * tile.source.size() +
                      tile.source.OffsetOf(rows.last(), columns.last() + 1) - first;
  uint64_t reads = tile.pictures * tile.channels.size / tile.multiplier;
  for (const Strand* strand : {&tile.rows, &tile.columns})
    reads *= uint64_t{strand->outputs.count} * strand->taps.count;
  if (size <= kMaxBytesAhead / sizeof(float) && size <= 2 * reads)
    ReadAhead(tile.source.data + first, size * sizeof(float));
}

}  // namespace

void RunTask(const Job& job, const Strand& rows, const Strand& columns, Range channels,
             Range pictures) {
  const auto& [whole_bias, rectifier, rest] = job.epilogue;
  float bias[kTaskChannels + 4];
  LANEFOLD_NO_UNROLL
  for (size_t i = 0; i < channels.size && whole_bias != nullptr; i += 4)
    Store(bias + i, LoadUpTo(whole_bias + channels.first + i, channels.size - i) + Splat(0.0f));
  Store(bias + channels.size, Splat(0.0f));  // A vector may begin at any channel.

  const Grid output = {job.output, job.output_height, job.output_width, job.output_channels};
  const size_t start =
      pictures.first * output.size() + output.OffsetOf(rows.outputs.first, columns.outputs.first);
  const Destination destination = {job.output + start + channels.first, output.size(),
                                   output.OffsetOf(rows.outputs.step, 0),
                                   output.OffsetOf(0, columns.outputs.step)};
  const Tile tile = {job.source.Picture(pictures.first),
                     pictures.size,
                     job.filter,
                     rows,
                     columns,
                     channels,
                     job.repeat};
  if (job.reads_ahead) ReadTileAhead(tile);
  Convolve(job, tile,
           {whole_bias != nullptr ? bias : nullptr, rectifier.floor == 0, Splat(rectifier.ceiling)},
           destination);

  // The epilogue takes as many evenly spaced pixels at a time as there are.
  LoopNest<1> lines;
  lines.Append({pictures.size, {destination.picture_step}});
  lines.Append({rows.outputs.count, {destination.row_step}});
  lines.Append({columns.outputs.count, {destination.column_step}});
  const Loop<1> line = lines.empty() ? Loop<1>{1, {0}} : lines.back();
  if (!lines.empty()) lines.pop_back();
  Odometer<1> at(lines);
  for (size_t left = lines.Steps(); left > 0; --left, at.Advance())
    ApplyEpilogue(rest, job.output, start + at.offset(), line.extent, line.strides[0], channels);
}

}  // namespace lanefold::depthwise
