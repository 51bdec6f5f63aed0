// Calls whose cost lies in their values or their attributes, and not in the shape of their input.
import * as tf from '@tensorflow/tfjs';
import { random, type Tensors } from '../../contenders/tfjs.js';
import type { Calls, Prepare } from './index.js';
import { integers, run } from './maps.js';

/** Where a function saturates, underflows or has to reduce its argument. */
const RANGES = [
  [1e-30, 1e-20],
  [1e-41, 1e-39],
  [5, 100],
  [1e6, 1e9],
  [-104, -87],
  [-200, -110],
];
const FUNCTIONS = 'Exp Expm1 Sigmoid Tanh Softplus Elu Selu Erf Sin Cos Atan Sinh'.split(' ');

const ranges = FUNCTIONS.flatMap((name) =>
  RANGES.map(([low, high]): [string, Prepare] => [
    `${name} from ${low} to ${high}`,
    (scale) => {
      const x = random([10000 * scale], 1, low, high);
      return () => run(name, { x });
    },
  ]),
);

/** A call on random values of `shape`, whose first long axis grows with the scale. */
function on(
  shape: number[],
  call: (x: tf.Tensor4D, scale: number) => Tensors,
  low?: number,
): Prepare {
  const long = shape.findIndex((extent) => extent > 1);
  return (scale) => {
    const x = random(shape.with(long, shape[long] * scale), 1, low) as tf.Tensor4D;
    return () => call(x, scale);
  };
}

/** A call on `count` indices, which are below `bound`. Both grow with the scale. */
const onIndices =
  (count: number, bound: number, call: (ids: tf.Tensor1D, bound: number) => Tensors): Prepare =>
  (scale) => {
    const ids = integers([count * scale], bound * scale) as tf.Tensor1D;
    return () => call(ids, bound * scale);
  };

const crops =
  (side: number, method: 'bilinear' | 'nearest'): Prepare =>
  (scale) => {
    const picture = random([1, 256, 256, 1], 1) as tf.Tensor4D;
    const boxes = random([3000 * scale, 4], 2) as tf.Tensor2D;
    const first = tf.zeros<tf.Rank.R1>([3000 * scale], 'int32');
    return () => tf.image.cropAndResize(picture, boxes, first, [side, side], method);
  };

const roundTrip =
  (size: number): Prepare =>
  (scale) => {
    const values = random([size * scale], 1).dataSync();
    return () => {
      const result = tf.tensor(values).neg();
      result.dataSync();
      return result;
    };
  };

// biome-ignore format: one call a line
export const ODDITIES: Calls = {
  'Extreme values': Object.fromEntries(ranges),
  'Odd windows': {
    'MaxPool, 100 long': on([1, 12000, 1, 1], (x) => x.maxPool([100, 1], 1, 'valid')),
    'AvgPool, 100 long': on([1, 12000, 1, 1], (x) => x.avgPool([100, 1], 1, 'valid')),
    'MaxPool, 100 long and apart': on([1, 48000, 1, 1], (x) => x.maxPool([100, 1], [100, 1], 'valid')),
    'AvgPool, 4 long and apart': on([8, 4000, 1, 1], (x) => x.avgPool([4, 1], [4, 1], 'valid')),
    'MaxPool, 2 long and apart': on([32, 1000, 1, 8], (x) => x.maxPool([2, 1], [2, 1], 'valid')),
    'AvgPool of one pixel': on([1, 64, 64, 32], (x) => x.avgPool(1, 2, 'valid')),
    'AvgPool, 20 × 20 and apart': on([1, 60, 60, 128], (x) => x.avgPool(20, 20, 'valid')),
    'AvgPool of whole maps': on([2, 7, 7, 1280], (x) => x.avgPool(7, 1, 'valid')),
    'MaxPool of either sign, 3 × 3 by twos': on([1, 56, 56, 64], (x) => x.maxPool(3, 2, 'same'), -2),
    'MaxPool of either sign, 9 × 9 by ones': on([1, 20, 20, 256], (x) => x.maxPool(9, 1, 'same'), -2),
    'MaxPool of tiny pictures, 4 × 4 by ones': on([300, 2, 2, 64], (x) => x.maxPool(4, 1, 'same'), -2),
    'MaxPool, 32 × 32 and causal': on([1, 32, 32, 4], (x) => x.maxPool(32, 1, [[0, 0], [31, 0], [31, 0], [0, 0]])),
    'ResizeBilinear of a row': on([1, 1, 30000, 1], (x, scale) => x.resizeBilinear([1, 48000 * scale])),
    'ResizeNearestNeighbor of a row': on([1, 1, 30000, 1], (x, scale) => x.resizeNearestNeighbor([1, 48000 * scale])),
    'CropAndResize to one pixel': crops(1, 'bilinear'),
    'CropAndResize to four pixels, nearest': crops(2, 'nearest'),
  },
  'Few values, large outputs': {
    Bincount: onIndices(1000, 65536, (ids, bins) => tf.bincount(ids, [], bins)),
    DenseBincount: onIndices(1000, 4096, (ids, bins) => tf.denseBincount(ids.reshape<tf.Tensor2D>([50, -1]), [], bins, true)),
    ScatterNd: onIndices(10, 10000, (ids, rows) => tf.scatterND(ids.reshape([-1, 1]), tf.ones([ids.size, 16]), [rows, 16])),
  },
  'Arrays in and out': Object.fromEntries([10, 1000, 10000, 200000].map((size) => [`${size} floats`, roundTrip(size)])),
  'Many small tensors': {
    Concat: (scale) => {
      const parts = tf.split(random([500 * scale], 1), 500 * scale);
      return () => tf.concat(parts);
    },
    Unpack: on([200, 2], (x) => tf.unstack(x)),
  },
};

function depthwise(shape: number[], taps: number, stride: number): Prepare {
  return () => {
    const x = random(shape, 1) as tf.Tensor4D;
    const filter = random([taps, taps, shape[3], 1], 2) as tf.Tensor4D;
    return () => x.depthwiseConv2d(filter, stride, 'valid');
  };
}

const byRows = (): ReturnType<Prepare> => {
  const [x, scales] = [random([8000, 214], 1), random([8000, 1], 2)];
  return () => x.mul(scales);
};

/** On inputs beyond a core's cache, the order of the reads sets the time. */
// biome-ignore format: one call a line
export const LARGE: Calls = {
  'Beyond the cache': {
    'AvgPool, 10 × 10 and apart': on([4, 60, 60, 128], (x) => x.avgPool(10, 10, 'valid')),
    'MaxPool of 61 channels, 3 × 3 by twos': on([1, 167, 167, 61], (x) => x.maxPool(3, 2, 'valid')),
    'Depthwise, 2 × 2 by twos': depthwise([9, 49, 49, 64], 2, 2),
    'Depthwise of 512 channels, 3 × 3 by twos': depthwise([2, 33, 33, 512], 3, 2),
    'Depthwise of 512 channels, 3 × 3 by ones': depthwise([2, 24, 24, 512], 3, 1),
    'Depthwise of one tap': depthwise([1, 256, 256, 24], 1, 1),
    'ResizeBilinear of 64 channels, up': on([1, 80, 80, 64], (x) => x.resizeBilinear([160, 160])),
    'ResizeBilinear of 11 channels, down': on([1, 400, 400, 11], (x) => x.resizeBilinear([320, 320])),
    'AvgPool of 1,000 whole maps': on([1000, 4, 4, 200], (x) => x.avgPool(4, 1, 'valid')),
    'Concat of 128 channels': on([1, 96, 96, 128], (x) => tf.concat([x, x], 3)),
    'PadV2 of 257 channels': on([1, 80, 80, 257], (x) => x.pad([[0, 0], [0, 0], [0, 0], [1, 2]])),
    'Multiply, by rows of 214': byRows,
  },
};
