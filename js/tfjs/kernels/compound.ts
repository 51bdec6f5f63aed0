import type { TensorInfo } from '@tensorflow/tfjs-core';
import {
  COMPOUND_REDUCTIONS,
  kernelNameOf,
  type ReductionAttrs,
  type SoftmaxAttrs,
} from '../compound.js';
import type { NativeKernel } from './kernel.js';
import { quantile } from './quantile.js';
import { moments, reduce } from './reduce.js';
import { softmax } from './softmax.js';

type Kernel<Attrs> = NativeKernel<{ x: TensorInfo }, Attrs>;

const reductions = COMPOUND_REDUCTIONS.map(
  (op): Kernel<ReductionAttrs> => ({
    name: kernelNameOf(op),
    run: (call, { x }, { axes, keepDims, parameter }) =>
      reduce(call, op, x, axes, keepDims, parameter),
  }),
);

const meanAndVariance: Kernel<ReductionAttrs> = {
  name: kernelNameOf('moments'),
  run: (call, { x }, { axes, keepDims }) => moments(call, x, axes, keepDims),
};

const softmaxes = (['softmax', 'logSoftmax'] as const).map(
  (op): Kernel<SoftmaxAttrs> => ({
    name: kernelNameOf(op),
    run: (call, { x }, { axis }) => softmax(call, x, axis, { log: op === 'logSoftmax' }),
  }),
);

/** The kernels behind lanefold/ops. */
export const compoundKernels: NativeKernel[] = [
  ...reductions,
  meanAndVariance,
  quantile,
  ...softmaxes,
];
