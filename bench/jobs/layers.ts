// Convolutions and matrix products, by class of shape.
import * as tf from '@tensorflow/tfjs';
import { random, tensorTrial } from '../contenders/tfjs.js';
import type { Job } from '../harness/job.js';

/** A square picture and filter. A depthwise layer has no `outputs`. */
interface Layer {
  side: number;
  taps: number;
  inputs: number;
  outputs?: number;
  stride?: number;
  dilation?: number;
  batch?: number;
  transposed?: boolean;
}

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
      batch * ((side * taps) / stride) ** 2 * inputs * outputs <= MOST_MULTIPLICATIONS,
  );
}

function layerJob(layer: Layer): Job {
  const { side, taps, inputs, outputs, stride = 1, dilation = 1, batch = 1 } = layer;
  const shape = [batch, side, side, inputs];
  const filterShape = [taps, taps, inputs, outputs ?? 1];
  return {
    name: `[${shape}] ∗ [${filterShape}] /${stride}${dilation > 1 ? `, dilated ${dilation}` : ''}`,
    setUp() {
      const x = random(shape, 1, -1, 1) as tf.Tensor4D;
      const filter = random(filterShape, 2, -1, 1) as tf.Tensor4D;
      if (layer.transposed) {
        const dy = tf.conv2d(x, filter, stride, 'same');
        return tensorTrial(() => tf.conv2dTranspose(dy, filter, x.shape, stride, 'same'));
      }
      const bias = random([outputs ?? inputs], 3, -1, 1);
      const convolve = outputs ? tf.fused.conv2d : tf.fused.depthwiseConv2d;
      const attrs = {
        strides: stride,
        dilations: dilation,
        pad: 'same',
        activation: 'relu',
      } as const;
      return tensorTrial(() => convolve({ x, filter, bias, ...attrs }));
    },
  };
}

function productJob([a, b]: number[][]): Job {
  return {
    name: `[${a}] × [${b}]`,
    setUp() {
      const [left, right] = [random(a, 1, -1, 1), random(b, 2, -1, 1)];
      return tensorTrial(() => tf.matMul(left, right));
    },
  };
}

const layers = (lists: Parameters<typeof grid>[0]): Job[] => grid(lists).map(layerJob);

// biome-ignore format: one class a line
const CLASSES: Record<string, Job[]> = {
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
  'Depthwise': layers({ side: [7, 29, 113], taps: [3, 5], inputs: [3, 16, 58, 240], stride: [1, 2] }),
  'Depthwise, dilated': layers({ side: [33], taps: [3], inputs: [32, 256], dilation: [2, 4] }),
  'Depthwise, other filters': layers({ side: [32], taps: [1, 2, 4, 7], inputs: [1, 4, 32], stride: [1, 2] }),
  'Depthwise, tiny maps': layers({ batch: [1, 16], side: [1, 2, 4], taps: [3], inputs: [8, 256], stride: [1, 2] }),
  'Dense': [1, 2, 8, 64].flatMap((rows) => [10, 128, 1000].map((n) => productJob([[rows, 512], [512, n]]))),
  'Tiny matrices': [2, 3, 4, 8].flatMap((n) => [
    [[10000, n, n], [10000, n, n]], [[10000, n, n], [10000, n, 1]], [[n, n], [n, 100000]], [[100000, n], [n, n]],
  ].map(productJob)),
};

export const jobs = Object.entries(CLASSES).flatMap(([group, some]) =>
  some.map((job): Job => ({ ...job, group })),
);
