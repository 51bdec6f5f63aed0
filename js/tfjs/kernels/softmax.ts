import type { LogSoftmaxAttrs, SoftmaxAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { parseAxis } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { reshaped } from '../command-writer.js';
import { runSoftmax } from '../commands.js';
import type { NativeKernel } from './kernel.js';

/** Softmax of `x` along `axis`, or its logarithm, as float32. */
export function softmax(
  call: Call,
  x: TensorInfo,
  axis: number,
  { log }: { log: boolean },
): TensorInfo {
  // `tf.softmax` of a scalar asks for axis -1, so a scalar counts as a line of one element.
  const isScalar = x.shape.length === 0 && axis === -1;
  const along = isScalar ? 0 : parseAxis(call.op, axis, x.shape.length);
  const input = reshaped(call.input(x, 'float32'), isScalar ? [1] : x.shape);
  const output = call.output(x.shape, 'float32');
  runSoftmax(call, { log, input, axis: along, output });
  return output.tensor;
}

const plain: NativeKernel<{ logits: TensorInfo }, SoftmaxAttrs> = {
  name: 'Softmax',
  run: (call, { logits }, { dim = -1 }) => softmax(call, logits, dim, { log: false }),
};

const logarithmic: NativeKernel<{ logits: TensorInfo }, LogSoftmaxAttrs> = {
  name: 'LogSoftmax',
  run: (call, { logits }, { axis = -1 }) => softmax(call, logits, axis, { log: true }),
};

export const softmaxKernels: NativeKernel[] = [plain, logarithmic];
