/** Gradients of the batch norm, and of the gradient of a local response normalization. */
import {
  add,
  backend_util,
  conv2d,
  div,
  type FusedBatchNormAttrs,
  fill,
  type LRNAttrs,
  mul,
  neg,
  pow,
  reshape,
  rsqrt,
  square,
  sub,
  type Tensor,
  type Tensor4D,
} from '@tensorflow/tfjs-core';
import { flatIn, type Gradient, sumToShapeOf } from './gradient.js';

const batchNorm: Gradient = {
  kernelName: 'FusedBatchNorm',
  inputsToSave: ['x', 'mean', 'variance', 'scale', 'offset'],
  gradFunc(dy: Tensor, [x, ...parameters]: Tensor[], { varianceEpsilon }: FusedBatchNormAttrs) {
    const [mean, variance, scale, offset] = parameters;
    const spread = add(variance, varianceEpsilon);
    const inverse = rsqrt(spread);
    const factor = mul(inverse, scale);
    // The parameters' gradients follow from two sums over the axes that all of them share.
    const shape = parameters.reduce(
      (joint, parameter) => backend_util.assertAndGetBroadcastShape(joint, parameter.shape),
      mean.shape,
    );
    const plain = sumToShapeOf({ shape }, dy);
    const centred = sumToShapeOf({ shape }, mul(dy, sub(x, mean)));
    return {
      x: () => mul(dy, factor),
      mean: () => sumToShapeOf(mean, neg(mul(plain, factor))),
      variance: () => sumToShapeOf(variance, mul(mul(centred, factor), div(-0.5, spread))),
      scale: () => sumToShapeOf(scale, mul(centred, inverse)),
      offset: () => sumToShapeOf(offset, plain),
    };
  },
};

/** For each channel, the sum of those within `radius` of it. */
function sumNearby(x: Tensor, radius: number): Tensor {
  const channels = x.shape.at(-1) as number;
  const ones = fill([1, 2 * Math.min(radius, channels) + 1, 1, 1], 1) as Tensor4D;
  const rows: Tensor4D = reshape(x, [1, -1, channels, 1]);
  return reshape(conv2d(rows, ones, 1, 'same'), x.shape);
}

/**
 * With S for `sumNearby` and n = bias + alpha S(x²), the kernel gives
 * dy n^−beta − 2 alpha beta x S(dy x n^(−beta − 1)). Its input `y` only spares it work.
 */
const responseGradient: Gradient = {
  kernelName: 'LRNGrad',
  inputsToSave: ['x', 'dy'],
  gradFunc(given: Tensor, [x, dy]: Tensor[], { depthRadius, bias, alpha, beta }: LRNAttrs) {
    if (x.size === 0) return { x: flatIn(x), y: flatIn(x), dy: flatIn(x) };
    const nearby = (terms: Tensor) => sumNearby(terms, depthRadius);
    const n = add(mul(nearby(square(x)), alpha), bias);
    const factor = pow(n, -beta);
    const slope = mul(div(factor, n), -2 * alpha * beta);
    const overlap = nearby(mul(given, x));
    return {
      dy: () => add(mul(given, factor), mul(mul(x, slope), overlap)),
      x() {
        const weight = mul(dy, slope);
        const direct = add(mul(weight, overlap), mul(given, nearby(mul(weight, x))));
        const bend = mul(div(mul(x, overlap), n), 2 * alpha * (beta + 1));
        return add(direct, mul(x, nearby(mul(weight, sub(given, bend)))));
      },
      y: flatIn(x),
    };
  },
};

export const normalizationGradients: Gradient[] = [batchNorm, responseGradient];
