// logSumExp, softmax and logSoftmax.
import * as tf from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import type { SoftmaxAttrs } from '../compound.js';
import { define, defineReduction, float, type Reduction } from './define.js';
import { finiteOr, rowMax, rowSum } from './pieces.js';

type Tensor = tf.Tensor;

/** `x`, viewed so that `axis` is axis 1 of three. */
function linesOf(x: Tensor, axis: number): Tensor {
  return tf.reshape(x, [sizeOf(x.shape.slice(0, axis)), x.shape[axis], -1]);
}

/**
 * The softmaxes depend only on differences along `axis`, which large integers would lose as
 * float32. So each line's maximum is taken from them first.
 */
export function asLogits(x: Tensor, axis: number): Tensor {
  if (x.dtype !== 'int32' || x.size === 0) return x;
  const lines = linesOf(x, axis);
  const gaps = float(tf.sub(lines, rowMax(lines)));
  // A gap of more than 2^31 has wrapped.
  return tf.reshape(tf.where(tf.greater(gaps, 0), tf.sub(gaps, 2 ** 32), gaps), x.shape);
}

/** Applies `finish` to the lines of `x` less their maxima. */
function composeShifted(x: Tensor, axis: number, finish: (shifted: Tensor) => Tensor): Tensor {
  if (x.size === 0) return tf.zeros(x.shape);
  const lines = linesOf(float(x), axis);
  return tf.reshape(finish(tf.sub(lines, tf.max(lines, 1, true))), x.shape);
}

function normalizedExp(shifted: Tensor, sum: (exps: Tensor) => Tensor): Tensor {
  const exps = tf.exp(shifted);
  return tf.div(exps, sum(exps));
}

export const softmax: (x: Tensor, attrs: SoftmaxAttrs) => Tensor = define<SoftmaxAttrs>('softmax', {
  compose: (x, { axis }) => composeShifted(x, axis, (shifted) => normalizedExp(shifted, rowSum)),
  gradient(dy, x, attrs) {
    const y = softmax(x, attrs);
    return tf.mul(y, tf.sub(dy, tf.sum(tf.mul(dy, y), attrs.axis, true)));
  },
});

export const logSoftmax = define<SoftmaxAttrs>('logSoftmax', {
  compose: (x, { axis }) =>
    composeShifted(x, axis, (shifted) => tf.sub(shifted, tf.log(rowSum(tf.exp(shifted))))),
  gradient: (dy, x, attrs) => tf.sub(dy, tf.mul(softmax(x, attrs), tf.sum(dy, attrs.axis, true))),
});

export const logSumExp: Reduction = defineReduction('logSumExp', {
  empty: Number.NEGATIVE_INFINITY,
  compose(rows) {
    const shift = finiteOr(rowMax(rows), 0);
    return tf.add(tf.log(rowSum(tf.exp(tf.sub(rows, shift)))), shift);
  },
  gradient(dy, x, { axes }) {
    // Not exp(x - y): for large x, the rounding of y would be a large relative error.
    if (axes.length === 1) return tf.mul(softmax(x, { axis: axes[0] }), dy);
    const shifted = tf.sub(x, tf.max(x, axes, true));
    return tf.mul(
      normalizedExp(shifted, (exps) => tf.sum(exps, axes, true)),
      dy,
    );
  },
});
