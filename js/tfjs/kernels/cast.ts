import type { CastAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { flat } from '../command-writer.js';
import { runCast } from '../commands.js';
import { type HeapDtype, isHeapDtype } from '../dtypes.js';
import type { NativeKernel } from './kernel.js';

export const cast: NativeKernel<{ x: TensorInfo }, CastAttrs> = {
  name: 'Cast',
  accepts: ({ x }, { dtype }) => isHeapDtype(x.dtype) && isHeapDtype(dtype),
  run(call, { x }, attrs) {
    const from = call.dtypeOf(x);
    const to = attrs.dtype as HeapDtype;
    if (from === to) return call.alias(x, x.shape);
    const input = flat(call.input(x));
    const output = call.output(x.shape, to);
    runCast(call, { input, output: flat(output) });
    return output.tensor;
  },
};
