// Single ops, which every library can be asked for.
import * as tf from '@tensorflow/tfjs';
import {
  cumsum,
  mapLines,
  offsetsAlong,
  REFERENCES,
  reduceLines,
  softmax,
} from '../../test/js/float64-reference.mjs';
import { jaxTrial } from '../contenders/jax.js';
import { limitTrial } from '../contenders/limit.js';
import { numpyTrial } from '../contenders/numpy.js';
import { ortTrial } from '../contenders/onnxruntime.js';
import { tensorTrial } from '../contenders/tfjs.js';
import {
  isReduction,
  type LoadedWorkload,
  load,
  type Op,
  parseWorkload,
  type Workload,
} from '../contenders/workload.js';
import type { Contender, Job, Numbers, Trial } from '../harness/job.js';

type Row = [
  name: string,
  op: Workload['op'],
  shape: number[],
  axes: number[],
  dtype?: Workload['dtype'],
];

/** Shapes that models and data analysis bring, in every class of loop. */
const ROWS: Row[] = [
  ['sum, whole 64 MiB vector', 'sum', [16777216], [0]],
  ['sum, rows', 'sum', [1024, 1024], [1]],
  ['sum, columns', 'sum', [1024, 1024], [0]],
  ['sum, tall table', 'sum', [200000, 32], [0]],
  ['sum, xyz triples', 'sum', [500000, 3], [1]],
  ['sum, k-means distances', 'sum', [20000, 16, 8], [2]],
  ['sum, int32 columns', 'sum', [2000, 500], [0], 'int32'],
  ['mean, layer norm', 'mean', [4, 128, 768], [2]],
  ['mean, global pool NHWC', 'mean', [1, 128, 128, 128], [1, 2]],
  ['mean, RGB channels', 'mean', [16, 224, 224, 3], [0, 1, 2]],
  ['mean, batch norm NCHW', 'mean', [16, 64, 32, 32], [0, 2, 3]],
  ['prod, split axes', 'prod', [64, 32, 32, 16], [1, 3]],
  ['max, vocabulary', 'max', [32, 50257], [1]],
  ['max, keypoint heatmaps', 'max', [1, 256, 256, 17], [1, 2]],
  ['min, 16 centres', 'min', [50000, 16], [1]],
  ['argmax, vocabulary', 'argmax', [32, 50257], [1]],
  ['argmax, 21 classes', 'argmax', [257, 257, 21], [2]],
  ['argmax, leading axis', 'argmax', [65536, 17], [0]],
  ['any, mask columns', 'any', [2048, 2048], [0], 'bool'],
  ['softmax, vocabulary', 'softmax', [8, 50257], [1]],
  ['softmax, 21 classes', 'softmax', [257, 257, 21], [2]],
  ['cumsum, along rows', 'cumsum', [1080, 1920], [1]],
  ['cumsum, down columns', 'cumsum', [1080, 1920], [0]],
  ['transpose, NHWC to NCHW', 'transpose', [4, 64, 64, 64], [0, 3, 1, 2]],
  ['sum, tiny (call overhead)', 'sum', [8, 8], [1]],
];

const SPELLINGS: Record<Op, (x: tf.Tensor, axes: number[]) => tf.Tensor> = {
  sum: tf.sum,
  mean: tf.mean,
  prod: tf.prod,
  min: tf.min,
  max: tf.max,
  any: tf.any,
  transpose: tf.transpose,
  argmax: (x, [axis]) => tf.argMax(x, axis),
  softmax: (x, [axis]) => tf.softmax(x, axis),
  cumsum: (x, [axis]) => tf.cumsum(x, axis),
};

export function reference(workload: LoadedWorkload): Numbers {
  const { op, input, shape, axes } = workload;
  if (op === 'transpose') return Float64Array.from(offsetsAlong(shape, axes), (at) => input[at]);
  if (op === 'softmax' || op === 'cumsum') return mapLines(workload, { softmax, cumsum }[op]);
  return reduceLines(workload, REFERENCES[op]);
}

/** Others get room for a plain float32 running sum: their accuracy has a table of its own. */
export const TOLERANCES = { tolerance: 1e-5, peerTolerance: 1e-2 };

export function workloadTrial(
  workload: LoadedWorkload,
  contender: Contender,
): Trial | Promise<Trial> {
  if (contender === 'onnxruntime-web') return ortTrial(workload);
  if (contender === 'jax-js') return jaxTrial(workload);
  if (contender === 'numpy-ts') return numpyTrial(workload);
  const { op, input, shape, dtype, axes } = workload;
  const [spelling, x] = [SPELLINGS[op], tf.tensor(input, shape, dtype)];
  return tensorTrial(() => spelling(x, axes));
}

function workloadJob(name: string, workload: Workload): Job {
  const { op, dtype } = workload;
  const isExact =
    ['min', 'max', 'argmax', 'transpose'].includes(op) || (dtype !== 'float32' && op !== 'mean');
  return {
    name,
    setUp: (contender) =>
      contender === 'limit' ? limitTrial(workload) : workloadTrial(load(workload), contender),
    expected: () => [reference(load(workload))],
    ...(isExact ? { tolerance: 0 } : TOLERANCES),
  };
}

/** The job of a workload as `--case` spells it. */
export const spelledJob = (text: string): Job => workloadJob(text, parseWorkload(text));

export const jobs = ROWS.map(([name, op, shape, axes, dtype = 'float32']): Job => {
  const workload = { op, dtype, shape, axes };
  return {
    ...workloadJob(name, workload),
    group: isReduction(workload) ? 'reductions' : undefined,
  };
});
