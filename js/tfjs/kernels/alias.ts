import {
  type ExpandDimsAttrs,
  type ReshapeAttrs,
  type TensorInfo,
  util,
} from '@tensorflow/tfjs-core';
import { show, sizeOf } from '../../common/shapes.js';
import { parseOneAxis } from './axis-lists.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

const identity: NativeKernel<{ x: TensorInfo }> = {
  name: 'Identity',
  accepts: onlyHeapDtypes,
  run: (call, { x }) => call.alias(x, x.shape),
};

const reshape: NativeKernel<{ x: TensorInfo }, ReshapeAttrs> = {
  name: 'Reshape',
  accepts: onlyHeapDtypes,
  run(call, { x }, attrs) {
    const size = sizeOf(x.shape);
    const shape = util.inferFromImplicitShape(attrs.shape, size);
    if (sizeOf(shape) !== size || !shape.every(Number.isInteger)) {
      throw new RangeError(`Reshape: ${show(x.shape)} cannot be viewed as ${show(attrs.shape)}`);
    }
    return call.alias(x, shape);
  },
};

const expandDims: NativeKernel<{ input: TensorInfo }, ExpandDimsAttrs> = {
  name: 'ExpandDims',
  accepts: onlyHeapDtypes,
  run(call, { input }, { dim }) {
    const shape = input.shape.slice();
    shape.splice(parseOneAxis(call.op, dim, shape.length + 1), 0, 1);
    return call.alias(input, shape);
  },
};

/** The kernels that copy nothing. */
export const aliasKernels: NativeKernel[] = [identity, reshape, expandDims];
