import type { TensorInfo } from '@tensorflow/tfjs-core';
import { axisMask, reducedShape } from '../../common/shapes.js';
import { flat, reshaped } from '../command-writer.js';
import { runFill, runQuantile, runTranspose } from '../commands.js';
import {
  COMPOUND_REDUCTIONS,
  kernelNameOf,
  type QuantileAttrs,
  type ReductionAttrs,
  type SoftmaxAttrs,
} from '../compound.js';
import { bitsOf } from '../dtypes.js';
import type { NativeKernel } from './kernel.js';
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

const quantile: Kernel<QuantileAttrs> = {
  name: kernelNameOf('quantile'),
  run(call, { x }, { axes, keepDims, rank, fraction }) {
    const mask = axisMask(call.op, axes, x.shape.length);
    let input = call.input(x, x.dtype === 'bool' ? 'int32' : undefined);
    const output = call.output(reducedShape(x.shape, mask, keepDims), 'float32');
    if (input.size === 0) {
      runFill(call, { bits: bitsOf(Number.NaN, 'float32'), output: flat(output) });
      return output.tensor;
    }
    const kept = [...x.shape.keys()].filter((axis) => !axes.includes(axis));
    if (kept.some((axis, i) => axis !== i)) {
      const permutation = [...kept, ...axes];
      const shape = permutation.map((axis) => x.shape[axis]);
      const moved = call.temporary(shape, input.dtype);
      runTranspose(call, { input, permutation, output: moved });
      input = moved;
    }
    const rows = reshaped(input, [output.size, input.size / output.size]);
    runQuantile(call, { input: rows, rank, fraction, output: flat(output) });
    return output.tensor;
  },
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
