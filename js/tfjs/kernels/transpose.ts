import type { TensorInfo, TransposeAttrs } from '@tensorflow/tfjs-core';
import { axisMask, sizeOf } from '../../common/shapes.js';
import { runTranspose } from '../commands.js';
import { checkCounts } from './axis-lists.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

/** Whether the axes longer than 1 keep their order, in which case no element moves. */
function movesNothing(shape: readonly number[], perm: readonly number[]): boolean {
  let previous = -1;
  for (const axis of perm) {
    if (shape[axis] === 1) continue;
    if (axis < previous) return false;
    previous = axis;
  }
  return true;
}

export const transpose: NativeKernel<{ x: TensorInfo }, TransposeAttrs> = {
  name: 'Transpose',
  accepts: onlyHeapDtypes,
  run(call, { x }, { perm }) {
    checkCounts(call.op, 'perm', perm, x.shape.length);
    axisMask(call.op, perm, x.shape.length);
    const shape = perm.map((axis) => x.shape[axis] as number);
    if (sizeOf(shape) === 0 || movesNothing(x.shape, perm)) return call.alias(x, shape);

    const input = call.input(x);
    const output = call.output(shape, input.dtype);
    runTranspose(call, { input, permutation: perm, output });
    return output.tensor;
  },
};
