import type {
  DepthToSpaceAttrs,
  MirrorPadAttrs,
  TensorInfo,
  TransposeAttrs,
} from '@tensorflow/tfjs-core';
import { parseChoice } from '../../common/options.js';
import { axisMask, show, sizeOf } from '../../common/shapes.js';
import { reshaped } from '../command-writer.js';
import { runMirrorPad, runSlice, runTranspose } from '../commands.js';
import { checkCounts } from './axis-lists.js';
import { checkImages } from './image.js';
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

const transpose: NativeKernel<{ x: TensorInfo }, TransposeAttrs> = {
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

const flipLeftRight: NativeKernel<{ image: TensorInfo }> = {
  name: 'FlipLeftRight',
  run(call, { image }) {
    checkImages(call.op, image);
    const sizes = image.shape;
    const output = call.output(sizes, call.dtypeOf(image));
    if (output.size === 0) return output.tensor;
    const begin = [0, 0, sizes[2] - 1, 0];
    runSlice(call, { input: call.input(image), begin, steps: [1, 1, -1, 1], sizes, output });
    return output.tensor;
  },
};

const depthToSpace: NativeKernel<{ x: TensorInfo }, DepthToSpaceAttrs> = {
  name: 'DepthToSpace',
  run(call, { x }, { blockSize: side, dataFormat }) {
    checkImages(call.op, x);
    checkCounts(call.op, 'blockSize', [side], 1, 1);
    const isPlanar = parseChoice(call.op, 'dataFormat', dataFormat, ['NHWC', 'NCHW']) === 'NCHW';
    const [batch, height, width, depth] = isPlanar ? [0, 2, 3, 1].map((i) => x.shape[i]) : x.shape;
    const channels = depth / side ** 2;
    if (!Number.isInteger(channels)) {
      throw new RangeError(`${call.op}: ${depth} channels do not fill blocks of ${side}×${side}`);
    }
    const space = [height * side, width * side];
    const shape = isPlanar ? [batch, channels, ...space] : [batch, ...space, channels];
    const split = isPlanar
      ? [batch, side, side, channels, height, width]
      : [batch, height, width, side, side, channels];
    const permutation = isPlanar ? [0, 3, 4, 1, 5, 2] : [0, 1, 3, 2, 4, 5];
    const output = call.output(shape, call.dtypeOf(x));
    runTranspose(call, { input: reshaped(call.input(x), split), permutation, output });
    return output.tensor;
  },
};

const mirrorPad: NativeKernel<{ x: TensorInfo }, MirrorPadAttrs> = {
  name: 'MirrorPad',
  accepts: onlyHeapDtypes,
  run(call, { x }, { paddings, mode }) {
    const repeatsEdge = parseChoice(call.op, 'mode', mode, ['reflect', 'symmetric']) !== 'reflect';
    checkCounts(call.op, 'paddings', paddings.flat(), 2 * x.shape.length);
    const shape = x.shape.map((extent, axis) => {
      const [before, after] = paddings[axis];
      if (Math.max(before, after) < extent + Number(repeatsEdge)) return before + extent + after;
      const padding = `${show(paddings[axis])} on axis ${axis}`;
      throw new RangeError(`${call.op}: ${padding} is more than an extent of ${extent} can mirror`);
    });
    if (sizeOf(shape) === sizeOf(x.shape)) return call.alias(x, shape);
    const output = call.output(shape, call.dtypeOf(x));
    const before = paddings.map(([first]) => first);
    runMirrorPad(call, { input: call.input(x), before, repeatsEdge, output });
    return output.tensor;
  },
};

/** The kernels that put elements in another order. */
export const rearrangeKernels: NativeKernel[] = [transpose, flipLeftRight, depthToSpace, mirrorPad];
