import type { LRNAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { MAX_ELEMENTS, show } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { type LrnParameters, runLrn, runLrnGradient } from '../commands.js';
import type { NativeKernel } from './kernel.js';
import { checkGradientShape } from './window.js';

function parametersOf({ op }: Call, x: TensorInfo, attrs: LRNAttrs): LrnParameters {
  const { bias, alpha, beta } = attrs;
  const depthRadius = attrs.depthRadius ?? 0;
  if (x.shape.length !== 4) {
    throw new RangeError(`${op}: an input of shape ${show(x.shape)} must have rank 4`);
  }
  if (!Number.isInteger(depthRadius) || depthRadius < 0) {
    throw new RangeError(`${op}: depthRadius ${show(depthRadius)} must be a whole number`);
  }
  return { radius: Math.min(depthRadius, MAX_ELEMENTS), bias, alpha, beta };
}

const forward: NativeKernel<{ x: TensorInfo }, LRNAttrs> = {
  name: 'LRN',
  run(call, { x }, attrs) {
    const parameters = parametersOf(call, x, attrs);
    const output = call.output(x.shape, 'float32');
    runLrn(call, { input: call.input(x, 'float32'), parameters, output });
    return output.tensor;
  },
};

/** TF.js also passes the output `y`. It goes unread, because it may have underflowed. */
const gradient: NativeKernel<{ x: TensorInfo; dy: TensorInfo }, LRNAttrs> = {
  name: 'LRNGrad',
  run(call, { x, dy }, attrs) {
    const parameters = parametersOf(call, x, attrs);
    checkGradientShape(call.op, dy.shape, x.shape);
    const inputGradient = call.output(x.shape, 'float32');
    runLrnGradient(call, {
      input: call.input(x, 'float32'),
      outputGradient: call.input(dy, 'float32'),
      parameters,
      inputGradient,
    });
    return inputGradient.tensor;
  },
};

export const lrnKernels: NativeKernel[] = [forward, gradient];
