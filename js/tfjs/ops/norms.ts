// Norms, and the sums that they are made of.
import * as tf from '@tensorflow/tfjs-core';
import type { Norm } from '../../common/norms.js';
import type { ReductionAttrs } from '../compound.js';
import { defineReduction, float, type Reduction } from './define.js';
import { finiteOr, oneIfZero, rescale, rowMax, rowMin, rowSum, share } from './pieces.js';

type Tensor = tf.Tensor;

/** Stock wasm's own `sign` is 0 for anything small. */
function sign(x: Tensor): Tensor {
  return tf.sub(float(tf.greaterEqual(x, 0)), float(tf.greaterEqual(0, x)));
}

export const sumAbs: Reduction = defineReduction('sumAbs', {
  empty: 0,
  compose: (rows) => rowSum(tf.abs(rows)),
  gradient: (dy, x) => tf.mul(sign(x), dy),
});

export const sumSquare: Reduction = defineReduction('sumSquare', {
  empty: 0,
  compose: (rows) => rowSum(tf.mul(rows, rows)),
  gradient: (dy, x) => tf.mul(x, tf.mul(dy, 2)),
});

const minAbs: Reduction = defineReduction('minAbs', {
  empty: Number.POSITIVE_INFINITY,
  compose: (rows) => rowMin(tf.abs(rows)),
  gradient: (dy, x, attrs) =>
    tf.mul(sign(x), share(dy, tf.greaterEqual(minAbs(x, attrs), tf.abs(x)), attrs.axes)),
});

const maxAbs: Reduction = defineReduction('maxAbs', {
  empty: 0,
  compose: (rows) => rowMax(tf.abs(rows)),
  gradient: (dy, x, attrs) =>
    tf.mul(sign(x), share(dy, tf.greaterEqual(tf.abs(x), maxAbs(x, attrs)), attrs.axes)),
});

const euclideanNorm: Reduction = defineReduction('euclideanNorm', {
  empty: 0,
  compose(rows) {
    const { scaled, scale } = rescale(rows);
    return tf.div(tf.sqrt(rowSum(tf.square(scaled))), scale);
  },
  gradient: (dy, x, attrs) => tf.mul(tf.div(x, oneIfZero(euclideanNorm(x, attrs))), dy),
});

/** (a / b) to a power. A small power may be an ordinary number though the ratio underflows. */
function powerOfRatio(a: Tensor, b: Tensor, power: number): Tensor {
  if (power < 0) return powerOfRatio(b, a, -power);
  return power < 1 ? tf.div(tf.pow(a, power), tf.pow(b, power)) : tf.pow(tf.div(a, b), power);
}

const powerNorm: Reduction = defineReduction('powerNorm', {
  empty: 0,
  compose(rows, order) {
    const magnitudes = tf.abs(rows);
    // Powers below the first draw magnitudes together, so they need no common unit.
    const unit = order < 1 ? 1 : oneIfZero(finiteOr(rowMax(magnitudes), 1));
    return tf.mul(tf.pow(rowSum(tf.pow(tf.div(magnitudes, unit), order)), 1 / order), unit);
  },
  gradient(dy, x, attrs) {
    const length = oneIfZero(powerNorm(x, attrs));
    // A zero has no slope, for its sign is 0. Any magnitude will do that keeps the power finite.
    const magnitudes = tf.where(tf.greaterEqual(0, tf.abs(x)), tf.add(x, length), tf.abs(x));
    return tf.mul(tf.mul(sign(x), powerOfRatio(magnitudes, length, attrs.parameter - 1)), dy);
  },
});

const REDUCTIONS = { euclideanNorm, sumAbs, maxAbs, minAbs, powerNorm };

export function norm(
  x: Tensor,
  { summedAxis, op, parameter }: Norm,
  attrs: ReductionAttrs,
): Tensor {
  const terms =
    summedAxis === undefined ? x : sumAbs(x, { ...attrs, axes: [summedAxis], keepDims: true });
  return REDUCTIONS[op](terms, { ...attrs, parameter });
}
