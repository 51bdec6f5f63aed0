// The reductions that skip NaN.
import * as tf from '@tensorflow/tfjs-core';
import type { ReductionAttrs } from '../compound.js';
import { defineReduction, float, type Reduction } from './define.js';
import { isNumber, oneIfZero, rescale, rowMax, rowMean, rowMin, rowSum, share } from './pieces.js';
import { deviations, shiftedToZero } from './spread.js';

type Tensor = tf.Tensor;

const HIGHEST = { float32: Number.POSITIVE_INFINITY, int32: 2 ** 31 - 1, bool: 1 };
const LOWEST = { float32: Number.NEGATIVE_INFINITY, int32: -(2 ** 31), bool: 0 };

/** To skip a NaN is to put the op's `neutral` value in its place, and not to count it. */
function skipNan(rows: Tensor, neutral: number): { numbers: Tensor; count(): Tensor } {
  const isKept = isNumber(rows);
  return { numbers: tf.where(isKept, rows, neutral), count: () => rowSum(float(isKept)) };
}

export const nanSum: Reduction = defineReduction('nanSum', {
  empty: 0,
  fromIntegers: (high, low) => tf.concat([high, low], 1),
  compose(rows) {
    const { scaled, scale } = rescale(skipNan(rows, 0).numbers);
    return tf.div(rowSum(scaled), scale);
  },
  gradient: (dy, x) => tf.where(isNumber(x), dy, 0),
});

export const nanMean: Reduction = defineReduction('nanMean', {
  empty: Number.NaN,
  compose(rows) {
    const { numbers, count } = skipNan(rows, 0);
    return rowMean(numbers, count());
  },
  gradient: (dy, x, { axes }) => share(dy, isNumber(x), axes),
});

/** The distances from the mean, with 0 for each NaN, and the divisor of their squares. */
function spreadOfNumbers(x: Tensor, sum: (x: Tensor) => Tensor, correction: number) {
  const isKept = isNumber(x);
  const kept = (terms: Tensor) => tf.where(isKept, terms, 0);
  const count = sum(float(isKept));
  const distances = kept(
    deviations(kept(x), (terms) => tf.div(sum(kept(terms)), oneIfZero(count))),
  );
  const freedom = tf.sub(count, correction);
  return { isKept, distances, freedom: tf.where(tf.greaterEqual(0, freedom), 0, freedom) };
}

/** The variance of each row's numbers, once those have been multiplied by `scale`. */
function scaledVariance(rows: Tensor, correction: number): { variance: Tensor; scale: Tensor } {
  const { scale } = rescale(skipNan(rows, 0).numbers);
  const { distances, freedom } = spreadOfNumbers(tf.mul(rows, scale), rowSum, correction);
  return { variance: tf.div(rowSum(tf.square(distances)), freedom), scale };
}

/** `factor` times each number's distance from the mean, over the divisor. */
function spreadGradient(factor: Tensor, x: Tensor, { axes, parameter }: ReductionAttrs): Tensor {
  const { isKept, distances, freedom } = spreadOfNumbers(
    x,
    (terms) => tf.sum(terms, axes, true),
    parameter,
  );
  return tf.where(isKept, tf.mul(distances, tf.div(factor, freedom)), 0);
}

export const nanVariance: Reduction = defineReduction('nanVariance', {
  empty: Number.NaN,
  fromIntegers: shiftedToZero,
  compose(rows, correction) {
    const { variance, scale } = scaledVariance(rows, correction);
    return tf.div(tf.div(variance, scale), scale);
  },
  gradient: (dy, x, attrs) => spreadGradient(tf.mul(dy, 2), x, attrs),
});

export const nanStd: Reduction = defineReduction('nanStd', {
  empty: Number.NaN,
  fromIntegers: shiftedToZero,
  compose(rows, correction) {
    const { variance, scale } = scaledVariance(rows, correction);
    return tf.div(tf.sqrt(variance), scale);
  },
  gradient: (dy, x, attrs) =>
    tf.where(isNumber(x), tf.div(spreadGradient(dy, x, attrs), oneIfZero(nanStd(x, attrs))), 0),
});

function composeExtreme(rows: Tensor, pick: (rows: Tensor) => Tensor, worst: number): Tensor {
  if (rows.dtype === 'int32') return pick(rows);
  const { numbers, count } = skipNan(rows, worst);
  return tf.where(tf.greater(count(), 0), pick(numbers), Number.NaN);
}

export const nanMin: Reduction = defineReduction('nanMin', {
  empty: HIGHEST,
  compose: (rows) => composeExtreme(rows, rowMin, HIGHEST.float32),
  gradient: (dy, x, attrs) => share(dy, tf.greaterEqual(nanMin(x, attrs), x), attrs.axes),
});

export const nanMax: Reduction = defineReduction('nanMax', {
  empty: LOWEST,
  compose: (rows) => composeExtreme(rows, rowMax, LOWEST.float32),
  gradient: (dy, x, attrs) => share(dy, tf.greaterEqual(x, nanMax(x, attrs)), attrs.axes),
});
