/** Gradients of sums. */
import {
  type CumsumAttrs,
  cast,
  cumsum,
  div,
  exp,
  mul,
  neg,
  reshape,
  type SumAttrs,
  sub,
  sum,
  type Tensor,
  tile,
  util,
} from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import type { Gradient } from './gradient.js';

/** For each axis of `x`, its extent if `axis` reduces it, and otherwise 1. */
function reducedExtents(x: Tensor, axis: SumAttrs['axis']): number[] {
  const axes = util.parseAxisParam(axis, x.shape);
  return x.shape.map((extent, i) => (axes.includes(i) ? extent : 1));
}

/** `dy` with an axis of 1 for each that was reduced. */
function keepDims(dy: Tensor, x: Tensor, repeats: number[]): Tensor {
  const shape = x.shape.map((extent, i) => (repeats[i] === 1 ? extent : 1));
  return dy.rank === x.rank ? dy : reshape(dy, shape);
}

/** TF.js's is right, but multiplies by a tensor of ones that it fills in JavaScript. */
const spread = (kernelName: 'Sum' | 'Mean'): Gradient => ({
  kernelName,
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [x]: [Tensor], { axis }: SumAttrs) => ({
    x() {
      const repeats = reducedExtents(x, axis);
      const share = kernelName === 'Mean' ? div(dy, sizeOf(repeats)) : dy;
      return tile(keepDims(share, x, repeats), repeats);
    },
  }),
});

const cumulativeSum: Gradient = {
  kernelName: 'Cumsum',
  gradFunc: (dy: Tensor, _: [], { axis, exclusive, reverse }: CumsumAttrs) => ({
    x: () => cumsum(dy, axis, exclusive, !reverse),
  }),
};

/**
 * Of the sum of −labels × logSoftmax(logits) along the last axis. TF.js takes each row of labels to
 * add up to 1, and gives the labels the logits' slope, negated.
 */
export function crossEntropyGradient(
  dy: Tensor,
  [labels, logSoftmax]: Tensor[],
): Record<string, () => Tensor> {
  const weights = reshape(dy, [...dy.shape, 1]);
  return {
    0: () => mul(weights, neg(logSoftmax)),
    1() {
      const wanted = cast(labels, 'float32');
      return mul(weights, sub(mul(exp(logSoftmax), sum(wanted, -1, true)), wanted));
    },
  };
}

export const reduceGradients: Gradient[] = [spread('Sum'), spread('Mean'), cumulativeSum];
