// Mean, variance and standard deviation.
import * as tf from '@tensorflow/tfjs-core';
import { kernelNameOf, type ReductionAttrs } from '../compound.js';
import {
  composeReduction,
  countOf,
  defineReduction,
  float,
  hasKernel,
  keptShape,
  type Reduction,
  withGradient,
} from './define.js';
import { oneIfZero, rescale, rowMean, rowMin, rowSum } from './pieces.js';

type Tensor = tf.Tensor;

const freedom = (count: number, correction: number): number => Math.max(count - correction, 0);

/** The second step takes out the rounding error of the first, which may exceed the spread. */
export function deviations(x: Tensor, meanOf: (x: Tensor) => Tensor): Tensor {
  const rough = tf.sub(x, meanOf(x));
  return tf.sub(rough, meanOf(rough));
}

const meanOver = (axes: number[]) => (x: Tensor) => tf.mean(x, axes, true);

function rowVariance(rows: Tensor, correction: number): Tensor {
  const count = rows.shape[1] as number;
  const squares = tf.square(deviations(rows, (terms) => tf.div(rowSum(terms), count)));
  return tf.div(rowSum(squares), freedom(count, correction));
}

/** A shift changes no spread, and leaves integers that are close together small enough to be exact. */
export function shiftedToZero(high: Tensor, low: Tensor): Tensor {
  return tf.add(tf.sub(high, rowMin(high)), low);
}

/**
 * An output whose `dy` is zero adds nothing, even if it is not finite. That is how TF.js passes
 * the variance of `moments` when only the mean is used.
 */
function varianceGradient(dy: Tensor, x: Tensor, { axes, parameter }: ReductionAttrs): Tensor {
  const spread = deviations(x, meanOver(axes));
  const matters = tf.add(tf.abs(dy), float(tf.isFinite(tf.sum(spread, axes, true))));
  const zeros = tf.zerosLike(x);
  const counted = tf.where(tf.greaterEqual(zeros, matters), zeros, spread);
  return tf.mul(counted, tf.mul(dy, 2 / freedom(countOf(x, axes), parameter)));
}

export const variance: Reduction = defineReduction('variance', {
  empty: Number.NaN,
  fromIntegers: shiftedToZero,
  compose(rows, correction) {
    const { scaled, scale } = rescale(rows);
    return tf.div(tf.div(rowVariance(scaled, correction), scale), scale);
  },
  gradient: varianceGradient,
});

export const std: Reduction = defineReduction('std', {
  empty: Number.NaN,
  fromIntegers: shiftedToZero,
  compose(rows, correction) {
    const { scaled, scale } = rescale(rows);
    return tf.div(tf.sqrt(rowVariance(scaled, correction)), scale);
  },
  gradient(dy, x, attrs) {
    const standardized = tf.div(deviations(x, meanOver(attrs.axes)), oneIfZero(std(x, attrs)));
    return tf.mul(standardized, tf.div(dy, freedom(countOf(x, attrs.axes), attrs.parameter)));
  },
});

function meanGradient(dy: Tensor, x: Tensor, { axes }: ReductionAttrs): Tensor {
  return tf.div(tf.reshape(dy, keptShape(x, axes)), countOf(x, axes));
}

const composedMean = withGradient<ReductionAttrs>({
  compose: (x, attrs) =>
    composeReduction('mean', { empty: Number.NaN, compose: (rows) => rowMean(rows) }, x, attrs),
  gradient: (dy, x, attrs) => tf.mul(tf.onesLike(x), meanGradient(dy, x, attrs)),
});

const MOMENTS = kernelNameOf('moments');

tf.registerGradient({
  kernelName: MOMENTS,
  inputsToSave: ['x'],
  gradFunc: (dys, [x], named) => ({
    x() {
      if (x.size === 0) return tf.zeros(x.shape);
      const attrs = named as ReductionAttrs;
      const [dMean, dVariance] = dys as Tensor[];
      const kept = tf.reshape(dVariance, keptShape(x, attrs.axes));
      return tf.add(varianceGradient(kept, float(x), attrs), meanGradient(dMean, x, attrs));
    },
  }),
});

export function moments(x: Tensor, attrs: ReductionAttrs): Tensor[] {
  if (hasKernel(MOMENTS)) return tf.engine().runKernel(MOMENTS, { x }, attrs) as Tensor[];
  return [composedMean(x, attrs), variance(x, attrs)];
}
