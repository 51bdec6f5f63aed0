/** When a convolution uses Winograd's method, and its transformed filter. */
import type { TensorInfo } from '@tensorflow/tfjs-core';
import type { Call } from '../call.js';
import type { Operand } from '../command-writer.js';
import { runTransformFilter } from '../commands.js';
import { settings } from '../config.js';
import type { Geometry } from './window.js';

const LEAST_CHANNELS = 16;
/** These three are as in src/kernels/winograd. */
const MOST_CHANNELS = 1024;
const GROUP = 16;
const CHAIN = 64;

/** The direct loop skips zeros, so after a ReLU it takes about this share of its full time. */
const DIRECT_SHARE = 0.7;
/**
 * A weight costs as much as this many multiplications by it, to fetch or to transform. It keeps a
 * layer of few pixels from having a filter four times the size, for little gain and a slow first call.
 */
const WEIGHT_COST = 5;
/** Transforming a value of a tile costs as much as this many multiplications. */
const TRANSFORM_COST = 6;

/**
 * The side of the tiles that are fastest for a layer, or 1 for the direct loop. `written` names the
 * size of the picture that is computed, which for the input's gradient is the input's.
 */
export function tileSideFor(
  { batch, axes }: Geometry,
  filter: readonly number[],
  written: 'outputs' | 'extent',
): number {
  const [tapsDown, tapsAcross, inputs, outputs] = filter;
  if (
    settings.precision === 'highest' ||
    filter.length !== 4 ||
    tapsDown !== 3 ||
    tapsAcross !== 3 ||
    Math.min(inputs, outputs) < LEAST_CHANNELS ||
    Math.max(inputs, outputs) > MOST_CHANNELS ||
    axes.some(({ stride, dilation }) => stride !== 1 || dilation !== 1)
  ) {
    return 1;
  }
  const tiles = (side: number) =>
    batch * Math.ceil(axes[0][written] / side) * Math.ceil(axes[1][written] / side);
  // The costs are in multiplications for each pair of channels.
  const perPoint = 1 + TRANSFORM_COST / inputs + TRANSFORM_COST / outputs;
  const cost = (side: number) => (side + 2) ** 2 * (tiles(side) * perPoint + WEIGHT_COST);
  const side = cost(4) < cost(2) ? 4 : 2;
  return cost(side) < 9 * DIRECT_SHARE * tiles(1) ? side : 1;
}

/** The filter as tiles of this side need it, if the backend keeps it so. */
export function transformedFilter(
  call: Call,
  tensor: TensorInfo,
  filter: Operand,
  tileSide: number,
): Operand | undefined {
  const [, , inputs, outputs] = filter.shape;
  const surveyLines = 1 + Math.ceil(inputs / GROUP);
  const pointLines = (inputs + Math.ceil(inputs / CHAIN)) * Math.ceil(outputs / GROUP);
  const shape = [surveyLines + (tileSide + 2) ** 2 * pointLines, GROUP];
  return call.derived(tensor, `tiles of ${tileSide}`, shape, (output) =>
    runTransformFilter(call, { filter, channels: inputs, columns: outputs, tileSide, output }),
  );
}
