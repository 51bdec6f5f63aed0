// Streams every pixel of a picture through lanefold/core, a tile at a time.
import { Accumulator, init, reduce } from 'lanefold/core';
import { newContext } from '../shared/canvas.js';
import type { Findings, Preparation } from './protocol.js';

const TILE_WIDTH = 4096;
const TILE_HEIGHT = 256;
const COLOURS = 3;
/** A pixel has the three colours and alpha. */
const CHANNELS = 4;

function* tilesOf(bitmap: ImageBitmap): Generator<[left: number, top: number, tile: ImageData]> {
  const context = newContext(TILE_WIDTH, TILE_HEIGHT);
  for (let top = 0; top < bitmap.height; top += TILE_HEIGHT) {
    for (let left = 0; left < bitmap.width; left += TILE_WIDTH) {
      const width = Math.min(TILE_WIDTH, bitmap.width - left);
      const height = Math.min(TILE_HEIGHT, bitmap.height - top);
      context.fillRect(0, 0, width, height); // Black shows through a transparent picture.
      context.drawImage(bitmap, -left, -top);
      yield [left, top, context.getImageData(0, 0, width, height)];
    }
  }
}

function addTo(totals: Float64Array, first: number, terms: Float64Array): void {
  for (const [i, term] of terms.entries()) totals[first + i] += term;
}

function find(bitmap: ImageBitmap): Findings {
  const channels = (['mean', 'variance'] as const).map(
    (op) => new Accumulator(op, { rowShape: [CHANNELS], dtype: 'uint8' }),
  );
  const rows = new Float64Array(bitmap.height);
  const columns = new Float64Array(bitmap.width);
  let brightest = { level: -1, index: 0 };
  for (const [left, top, { data, width, height }] of tilesOf(bitmap)) {
    for (const channel of channels) channel.add(data);
    const strides = [width * CHANNELS, CHANNELS, 1];
    const levels = reduce('sum', { data, shape: [height, width, COLOURS], strides }, { axes: 2 });
    addTo(rows, top, reduce('sum', levels, { axes: 1 }).data);
    addTo(columns, left, reduce('sum', levels, { axes: 0 }).data);

    const [peak] = reduce('argMax', levels).data;
    const level = levels.data[peak];
    const index = (top + Math.floor(peak / width)) * bitmap.width + left + (peak % width);
    const isFirstTie = level === brightest.level && index < brightest.index;
    if (level > brightest.level || isFirstTie) brightest = { level, index };
  }
  const [means, variances] = channels.map((channel) => Float64Array.from(channel.result().data));
  return {
    means,
    variances,
    rows: rows.map((total) => total / (COLOURS * bitmap.width)),
    columns: columns.map((total) => total / (COLOURS * bitmap.height)),
    brightest: brightest.index,
  };
}

export const measureImage: Preparation<'measureImage'> = async (bitmap, report) => {
  await init();
  return () => report(find(bitmap));
};
