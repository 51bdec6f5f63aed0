import type { TensorInfo } from '@tensorflow/tfjs-core';
import { axisMask, reducedShape } from '../../common/shapes.js';
import { flat, reshaped } from '../command-writer.js';
import { runFill, runQuantile, runTranspose } from '../commands.js';
import { kernelNameOf, type QuantileAttrs } from '../compound.js';
import { bitsOf } from '../dtypes.js';
import type { NativeKernel } from './kernel.js';

export const quantile: NativeKernel<{ x: TensorInfo }, QuantileAttrs> = {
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
