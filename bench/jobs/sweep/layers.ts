// Convolutions and matrix products, by class of shape.
import * as tf from '@tensorflow/tfjs';
import { random } from '../../contenders/tfjs.js';
import { sizeOf } from '../../data.js';
import type { Calls, Prepare } from './index.js';

/** A height and a width, or one number for both. */
type Pair = number | [number, number];

/** A depthwise layer has no `outputs`. */
interface Layer {
  side: Pair;
  taps: Pair;
  inputs: number;
  outputs?: number;
  stride?: Pair;
  dilation?: number;
  batch?: number;
  pad?: 'same' | 'valid';
  transposed?: boolean;
}

const both = (pair: Pair): [number, number] => (typeof pair === 'number' ? [pair, pair] : pair);

/** Larger layers only repeat what smaller ones show. */
const MOST_MULTIPLICATIONS = 1.2e8;

/** Every layer that takes one value from each list. */
function grid(lists: { [Key in keyof Layer]: NonNullable<Layer[Key]>[] }): Layer[] {
  let layers = [{} as Layer];
  for (const [key, list] of Object.entries(lists)) {
    layers = layers.flatMap((layer) => list.map((value) => ({ ...layer, [key]: value })));
  }
  return layers.filter(
    ({ side, taps, inputs, outputs = 1, stride = 1, batch = 1 }) =>
      sizeOf([batch, ...both(side), ...both(taps), inputs, outputs]) / sizeOf(both(stride)) <=
      MOST_MULTIPLICATIONS,
  );
}

function shapesOf({ batch = 1, side, taps, inputs, outputs = 1 }: Layer): number[][] {
  return [
    [batch, ...both(side), inputs],
    [...both(taps), inputs, outputs],
  ];
}

function nameOf(layer: Layer): string {
  const { stride = 1, dilation = 1, pad = 'same' } = layer;
  const [shape, filterShape] = shapesOf(layer);
  return `[${shape}] ∗ [${filterShape}] /${stride} ${pad}${dilation > 1 ? `, dilated ${dilation}` : ''}`;
}

function prepareLayer(layer: Layer): () => tf.Tensor {
  const { inputs, outputs, stride: strides = 1, dilation: dilations = 1, pad = 'same' } = layer;
  const [x, filter] = shapesOf(layer).map((shape, i) => random(shape, i + 1, -1, 1) as tf.Tensor4D);
  if (layer.transposed) {
    const dy = tf.conv2d(x, filter, strides, pad);
    return () => tf.conv2dTranspose(dy, filter, x.shape, strides, pad);
  }
  const bias = random([outputs ?? inputs], 3, -1, 1);
  const convolve = outputs ? tf.fused.conv2d : tf.fused.depthwiseConv2d;
  return () => convolve({ x, filter, bias, strides, dilations, pad, activation: 'relu' });
}

function prepareProduct(shapes: number[][]): () => tf.Tensor {
  const [a, b] = shapes.map((shape, i) => random(shape, i + 1, -1, 1));
  return () => tf.matMul(a, b);
}

const layers = (...grids: Parameters<typeof grid>[0][]): Record<string, Prepare> =>
  Object.fromEntries(
    grids.flatMap(grid).map((layer) => [nameOf(layer), () => prepareLayer(layer)]),
  );

const products = (pairs: number[][][]): Record<string, Prepare> =>
  Object.fromEntries(pairs.map(([a, b]) => [`[${a}] × [${b}]`, () => prepareProduct([a, b])]));

// biome-ignore format: one class a line
export const LAYERS: Calls = {
  '1×1, few channels': layers({ side: [32, 128], taps: [1], inputs: [3, 8, 24], outputs: [1, 2, 4, 8, 16, 96] }),
  '1×1, many channels': layers({ side: [7, 14, 28], taps: [1], inputs: [64, 320, 1024], outputs: [24, 160, 1024] }),
  '1×1, odd channels': layers({ side: [13, 33], taps: [1], inputs: [17, 58], outputs: [3, 17, 35, 58], stride: [1, 2] }),
  'One to nine pixels': layers({ side: [1, 2, 3], taps: [1, 3], inputs: [32, 256], outputs: [10, 256] }),
  'First layers': layers({ side: [224], taps: [3, 5, 7], inputs: [1, 3], outputs: [8, 32], stride: [1, 2] }),
  'Larger filters': layers({ side: [7, 28, 96], taps: [3, 5], inputs: [8, 32, 128], outputs: [12, 64], stride: [1, 2] }),
  'Last layers': layers({ side: [96], taps: [3], inputs: [8, 64], outputs: [1, 2, 3, 4] }),
  'Dilated': layers({ side: [33], taps: [3], inputs: [4, 32], outputs: [32], dilation: [2, 12] }),
  'Batches': layers({ batch: [32], side: [4, 28], taps: [1, 3], inputs: [1, 16], outputs: [16] }),
  'Transposed': layers({ transposed: [true], side: [32], taps: [2, 3, 4], inputs: [3, 32], outputs: [32], stride: [2] }),
  'Transposed, large filters': layers(
    { transposed: [true], pad: ['valid'], batch: [4], side: [28], taps: [14, 28], inputs: [1, 8], outputs: [16] },
    { transposed: [true], pad: ['valid'], batch: [8], side: [[50, 300]], taps: [[3, 300], [50, 1]], inputs: [1], outputs: [32] },
    { transposed: [true], pad: ['valid'], side: [[1, 20480]], taps: [[1, 1024]], inputs: [1], outputs: [1, 2], stride: [[1, 256], [1, 1024]] },
  ),
  'Sequences': layers(
    { side: [[16000, 1], [1, 16000], [4000, 2]], taps: [[5, 1], [1, 5], [63, 1]], inputs: [1, 4], outputs: [1, 16] },
    { batch: [8], side: [[2000, 1]], taps: [[9, 1]], inputs: [3, 8, 64], outputs: [8, 64], stride: [1, [2, 1]], transposed: [false, true] },
    { side: [[16000, 1], [1, 16000]], taps: [[9, 1], [1, 9]], inputs: [1, 2, 32] },
  ),
  'Tiny pictures': layers(
    { batch: [500], side: [2, 3, 5], taps: [3], inputs: [1, 2, 8], outputs: [1, 8] },
    { batch: [500], side: [2, 3, 5], taps: [3], inputs: [1, 2, 8] },
  ),
  'Depthwise': layers({ side: [7, 29, 113], taps: [3, 5], inputs: [3, 16, 58, 240], stride: [1, 2] }),
  'Depthwise, dilated': layers({ side: [33], taps: [3], inputs: [32, 256], dilation: [2, 4] }),
  'Depthwise, other filters': layers({ side: [32], taps: [1, 2, 4, 7], inputs: [1, 4, 32], stride: [1, 2] }),
  'Depthwise, tiny maps': layers({ batch: [1, 16], side: [1, 2, 4], taps: [3], inputs: [8, 256], stride: [1, 2] }),
  'Dense': products([1, 2, 8, 64].flatMap((rows) => [10, 128, 1000].map((n) => [[rows, 512], [512, n]]))),
  'Tiny matrices': products([2, 3, 4, 8].flatMap((n) => [
    [[10000, n, n], [10000, n, n]], [[10000, n, n], [10000, n, 1]], [[n, n], [n, 100000]], [[100000, n], [n, n]],
  ])),
  'Short inner axes': products([1, 2, 3].flatMap((k) => [[[700, k], [k, 700]], [[2000, k], [k, 300]], [[90, k], [k, 90]]])),
};

/** A layer's job grows with its filter and its stride too. */
// biome-ignore format: one layer a line
const GROWING: Record<string, (scale: number) => Layer> = {
  'a longer filter': (scale) => ({ side: [4000, 1], taps: [8 * scale, 1], inputs: 2, outputs: 4 }),
  'a longer depthwise filter': (scale) => ({ side: [4000, 1], taps: [8 * scale, 1], inputs: 4 }),
  'transposed, a filter as wide as the input': (scale) => ({ transposed: true, pad: 'valid', side: [50, 30 * scale], taps: [3, 30 * scale], inputs: 1, outputs: 32 }),
  'transposed, a longer stride': (scale) => ({ transposed: true, pad: 'valid', side: [1, 2000 * scale], taps: [1, 100 * scale], stride: [1, 100 * scale], inputs: 1, outputs: 2 }),
  'more outputs': (scale) => ({ side: 16, taps: 3, inputs: 8, outputs: 8 * scale }),
};

export const GROWING_LAYERS: Calls = {
  Layers: Object.fromEntries(
    Object.entries(GROWING).map(([name, at]) => [name, (scale) => prepareLayer(at(scale))]),
  ),
};
