// Compiled against the installed declarations. The expected errors show that no type is `any`.
/// <reference lib="esnext.disposable" />
import * as tf from '@tensorflow/tfjs-core';
import { configure } from 'lanefold';
import { accelerate } from 'lanefold/accelerate';
import { attach } from 'lanefold/attach';
import {
  Accumulator,
  argSort,
  correlation,
  cosine,
  covariance,
  groupBy,
  histogram,
  hold,
  type Input,
  inner,
  reduce,
  runOp,
  scan,
  softmax,
  sort,
  topK,
} from 'lanefold/core';
import { moments, quantile } from 'lanefold/ops';

configure({ threads: 'auto' });
// @ts-expect-error
configure({ flow: 'sideways' });

export const heapBytes: number | undefined = tf.memory().heapBytesInUse;
export const tensors: number = tf.memory().numTensors;
// @ts-expect-error
export const reserved: string | undefined = tf.memory().heapBytesReserved;

export const spreadOf: tf.Tensor = attach(tf).std(tf.ones([2, 2]), 0, false, 1);

accelerate().then((restore) => restore());
// @ts-expect-error
accelerate().restore();

export const mean: tf.Tensor = moments(tf.ones([2, 2]), [0]).mean;
// @ts-expect-error
moments(tf.ones([2, 2]), 'rows');

reduce('sum', { data: new Float32Array(4), shape: [2, 2] });
// @ts-expect-error
reduce('summ', { data: new Float32Array(4), shape: [2, 2] });

const floats = new Float32Array(4);
export const means: Float32Array = reduce('mean', floats).data;
export const column: number = reduce('mean', [3750, null, 3250]).value;
export const peak: Int16Array = reduce(
  'max',
  { data: new Int16Array(4), shape: [2, 2] },
  { axes: 0 },
).data;
// @ts-expect-error An integer extreme over nothing is NaN.
export const chosen: Int16Array = reduce('max', new Int16Array(4), { where: floats }).data;
// @ts-expect-error So is that of an empty group.
export const peaks: Int16Array = groupBy('max', new Int16Array(1), [0], { groups: 2 }).data;
export const byKey: Int16Array = groupBy('max', new Int16Array(1), ['AA']).data;
export const chosenFloats: Float32Array = reduce('max', floats, { where: floats }).data;
export const exact: bigint = reduce('sum', new BigInt64Array(4)).value;
export const weighted: number = reduce('sum', new BigInt64Array(4), { weights: floats }).value;
export const halves: Float32Array = reduce('max', {
  data: new Uint16Array(4),
  shape: [4],
  dtype: 'float16',
}).data;
export const spread: Float32Array = reduce(['min', 'std'], hold(floats), { correction: 1 }).std
  .data;
export const chained: Float32Array = scan('sum', softmax(reduce('sum', floats, { axes: [] }))).data;
export const blob = new Blob([
  reduce('argMax', [[1, 2]], { axes: 1, where: [[true, false]] }).data,
]);
// @ts-expect-error
export const narrowed: Float32Array = reduce('sum', new Int32Array(4)).data;
// @ts-expect-error
reduce('sum', floats, { correction: 1 });
// @ts-expect-error
reduce('max', floats, { weights: floats });
// @ts-expect-error
reduce(['min', 'max'], floats, { ord: 1 });
// @ts-expect-error
reduce('sum', floats, { axis: 0 });
// @ts-expect-error
reduce('sum', ['1']);

export const quartiles: tf.Tensor = quantile(tf.ones([4]), [0.25, 0.75], 0, false, {
  method: 'lower',
});
export const middle: number = reduce('median', new BigInt64Array(4)).value;
export const p99: number = reduce('quantile', floats, { q: 0.99, method: 'nearest' }).value;
export const tails: Float32Array = reduce(['mean', 'quantile'], floats, { q: [0, 1] }).quantile
  .data;
// @ts-expect-error
export const several: number = reduce('quantile', floats, { q: [0, 1] }).value;
// @ts-expect-error
reduce('quantile', floats);
// @ts-expect-error
reduce(['mean', 'nanQuantile'], floats, { axes: 0 });
// @ts-expect-error
reduce('median', floats, { q: 0.5 });
// @ts-expect-error
reduce('quantile', floats, { q: 0.5, method: 'hazen' });

export const ordered: Int16Array = sort({ data: new Int16Array(4), shape: [2, 2] }).data;
// @ts-expect-error A null becomes NaN.
export const withGaps: BigInt64Array = sort([1n, null]).data;
export const places: Int32Array = argSort([2, null], { descending: true }).data;
export const nearest: Float32Array = topK(cosine(hold(floats), floats), 1).values.data;
export const mixed: Float64Array = inner(floats, [1, 2, 3, 4]).data;
export const coefficient: number = correlation([1, null, 3], floats, { where: floats }).value;
export const matrix: Float32Array = covariance(
  { data: floats, shape: [2, 2] },
  { correction: 1 },
).data;
export const records: Int16Array = scan('max', new Int16Array(4)).data;
// @ts-expect-error The first is the maximum of nothing, which is NaN.
export const earlier: Int16Array = scan('max', new Int16Array(4), { exclusive: true }).data;
export const counts: Float64Array = histogram(floats, { bins: histogram([0, 1]).edges }).counts
  .data;
export const byId: Float32Array = groupBy('std', floats, [0, 1], { groups: 2, correction: 1 }).data;
export const carriers: string[] = groupBy('count', floats, ['AA', null]).keys;
export const years: number[] = groupBy('max', floats, new Int16Array(4)).keys;
// @ts-expect-error
groupBy('mean', floats, [0, 1], { groups: 2 }).keys;
// @ts-expect-error
groupBy('mean', floats, ['AA'], { groups: 2 });
// @ts-expect-error
groupBy('mean', floats, ['AA'], { correction: 1 });
const summary = groupBy(['median', 'count'], floats, [['AA'], new Int16Array(1)]);
export const medians: Float32Array = summary.median.data;
export const pairs: [string, number][] = summary.keys;
// @ts-expect-error It was not asked for.
summary.mean;
// @ts-expect-error Only a quantile takes `q`.
groupBy('mean', floats, ['AA'], { q: 0.5 });
export const latest: number = reduce('max', [new Date(), null]).value;
export const days: Date[] = groupBy('count', ['AA'], [new Date()]).keys;
export const sketch = new Accumulator('quantile', { q: [0.5, 0.99] });

export function byDtype(input: Input): Float64Array | BigInt64Array | undefined {
  const sums = reduce('sum', input);
  if (sums.dtype === 'float64') return sums.data;
  const indices = runOp({ dialect: 'onnx', op: 'ArgMax' }, sums);
  return indices.dtype === 'int64' ? indices.data : undefined;
}

export function streamed() {
  using accumulator = new Accumulator('sum');
  return accumulator.result();
}
