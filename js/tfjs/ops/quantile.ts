// Medians and quantiles.
import * as tf from '@tensorflow/tfjs-core';
import type { QuantileMethod } from '../../common/quantiles.js';
import type { QuantileAttrs, ReductionAttrs } from '../compound.js';
import { composeReduction, countOf, define, float, keptShape } from './define.js';
import { isNumber, rowMin, share } from './pieces.js';

type Tensor = tf.Tensor;
type Position = Pick<QuantileAttrs, 'rank' | 'fraction'>;

const LARGEST = (2 - 2 ** -23) * 2 ** 127;

/** As `Quantiles::Locate` in src/kernels/sort/quantile.cc, which must count its values first. */
function locate(q: number, method: QuantileMethod, count: number): Position {
  const place = q * Math.max(count - 1, 0);
  const rank = Math.floor(place);
  const fraction = place - rank;
  if (fraction === 0 || method === 'linear') return { rank, fraction };
  if (method === 'midpoint') return { rank, fraction: 0.5 };
  const isNearerNext = fraction === 0.5 ? rank % 2 === 1 : fraction > 0.5;
  const takesNext = method === 'nearest' ? isNearerNext : method === 'higher';
  return { rank: takesNext ? rank + 1 : rank, fraction: 0 };
}

/** The stock backends' `topk` subtracts to compare, so it is shown only finite values. */
function composeRows(rows: Tensor, { rank, fraction }: Position): Tensor {
  const isKnown = isNumber(rows);
  const finite = tf.maximum(tf.minimum(tf.where(isKnown, rows, 0), LARGEST), -LARGEST);
  const length = rows.shape[1] as number;
  const { values } = tf.topk(finite, length - rank, true);
  const countEqual = (x: number) => tf.sum(tf.cast(tf.equal(rows, x), 'int32'), 1, true);
  const [below, above] = [countEqual(-Infinity), countEqual(Infinity)];
  const at = (place: number) => {
    const value = tf.slice(values, [0, length - 1 - place], [-1, 1]);
    const ifNotLow = tf.where(tf.greaterEqual(above, length - place), Infinity, value);
    return tf.where(tf.greater(below, place), -Infinity, ifNotLow);
  };
  const result = fraction === 0 ? at(rank) : interpolate(at(rank), at(rank + 1), fraction);
  return tf.where(tf.greater(rowMin(float(isKnown)), 0), result, Number.NaN);
}

/** Between opposite infinities the nearer wins, and halfway is 0. */
function interpolate(low: Tensor, high: Tensor, fraction: number): Tensor {
  const mixed = tf.add(tf.mul(low, 1 - fraction), tf.mul(high, fraction));
  const nearer = fraction < 0.5 ? low : fraction > 0.5 ? high : 0;
  return tf.minimum(tf.maximum(tf.where(isNumber(mixed), mixed, nearer), low), high);
}

const atPosition: (x: Tensor, attrs: QuantileAttrs) => Tensor = define<QuantileAttrs>('quantile', {
  compose: (x, attrs) =>
    composeReduction(
      'mean',
      { empty: Number.NaN, compose: (rows) => composeRows(rows, attrs) },
      x,
      { ...attrs, parameter: 0 },
    ),
  gradient(dy, x, { axes, rank, fraction }) {
    const part = (place: number, weight: number) => {
      const y = atPosition(x, { axes, keepDims: true, rank: place, fraction: 0 });
      const sides = tf.add(float(tf.greaterEqual(x, y)), float(tf.greaterEqual(y, x)));
      const weighted = tf.mul(tf.reshape(dy, keptShape(x, axes)), weight);
      return share(weighted, tf.greaterEqual(sides, 2), axes);
    };
    return fraction === 0
      ? part(rank, 1)
      : tf.add(part(rank, 1 - fraction), part(rank + 1, fraction));
  },
});

export function quantile(
  x: Tensor,
  q: number,
  method: QuantileMethod,
  { axes, keepDims }: ReductionAttrs,
): Tensor {
  return atPosition(x, { axes, keepDims, ...locate(q, method, countOf(x, axes)) });
}
