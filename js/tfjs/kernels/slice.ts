import {
  type ReverseAttrs,
  type SliceAttrs,
  type StridedSliceAttrs,
  slice_util,
  type TensorInfo,
  type TileAttrs,
} from '@tensorflow/tfjs-core';
import { checkRank, parseAxis, show, sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat } from '../command-writer.js';
import { runSlice, runTile } from '../commands.js';
import { checkCounts } from './axis-lists.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

type Unary<Attrs> = NativeKernel<{ x: TensorInfo }, Attrs>;

/** Along each axis, `sizes` positions from `begin` on and `steps` apart, all within the tensor. */
interface View {
  begin: number[];
  steps: number[];
  sizes: number[];
}

function copyView(call: Call, x: TensorInfo, view: View, shape: number[]): TensorInfo {
  const { begin, steps, sizes } = view;
  const size = sizeOf(sizes);
  if (size === sizeOf(x.shape) && steps.every((step, axis) => step > 0 || sizes[axis] === 1)) {
    return call.alias(x, shape);
  }
  const output = call.output(shape, call.dtypeOf(x));
  if (size > 0) runSlice(call, { input: call.input(x), begin, steps, sizes, output: flat(output) });
  return output.tensor;
}

const slice: Unary<SliceAttrs> = {
  name: 'Slice',
  accepts: onlyHeapDtypes,
  run(call, { x }, attrs) {
    const [begin, sizes] = slice_util.parseSliceParams(x, attrs.begin, attrs.size) as [
      number[],
      number[],
    ];
    slice_util.assertParamsValid(x, begin, sizes);
    checkCounts(call.op, 'begin', begin, x.shape.length);
    checkCounts(call.op, 'size', sizes, x.shape.length);
    return copyView(call, x, { begin, steps: sizes.map(() => 1), sizes }, sizes);
  },
};

/** Where a strided slice begins and ends on each axis of `shape`, and the shape that it gives. */
export function resolveMasks(shape: number[], attrs: StridedSliceAttrs): slice_util.SliceInfo {
  const { begin, end, strides, beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask } =
    attrs;
  const masks = [beginMask, endMask, ellipsisMask, newAxisMask, shrinkAxisMask] as const;
  return slice_util.sliceInfo(shape, begin, end, strides, ...masks);
}

const stridedSlice: Unary<StridedSliceAttrs> = {
  name: 'StridedSlice',
  accepts: onlyHeapDtypes,
  run(call, { x }, attrs) {
    const { begin, end, strides, finalShape } = resolveMasks(x.shape, attrs);
    const sizes = strides.map((step, axis) => {
      const first = begin[axis] as number;
      const last = end[axis] as number;
      if (Number.isInteger(first) && Number.isInteger(last) && Number.isInteger(step)) {
        return Math.max(0, Math.ceil((last - first) / step));
      }
      throw new RangeError(
        `StridedSlice: begin, end and stride of axis ${axis} are ${show([first, last, step])}, not integers`,
      );
    });
    if (sizes.length !== x.shape.length || sizeOf(sizes) !== sizeOf(finalShape)) {
      throw new RangeError(
        `StridedSlice: begin ${show(attrs.begin)} and its masks do not fit shape ${show(x.shape)}`,
      );
    }
    return copyView(call, x, { begin, steps: strides, sizes }, finalShape);
  },
};

const reverse: Unary<ReverseAttrs> = {
  name: 'Reverse',
  accepts: onlyHeapDtypes,
  run(call, { x }, { dims }) {
    const { shape } = x;
    checkRank(call.op, shape.length);
    const steps = shape.map(() => (dims == null ? -1 : 1));
    for (const dim of typeof dims === 'number' ? [dims] : (dims ?? [])) {
      steps[parseAxis(call.op, dim, shape.length)] *= -1;
    }
    const begin = shape.map((extent, axis) => (steps[axis] === 1 ? 0 : extent - 1));
    return copyView(call, x, { begin, steps, sizes: shape }, shape);
  },
};

const tile: Unary<TileAttrs> = {
  name: 'Tile',
  accepts: onlyHeapDtypes,
  run(call, { x }, { reps }) {
    checkCounts(call.op, 'reps', reps, x.shape.length);
    const shape = x.shape.map((extent, axis) => extent * (reps[axis] as number));
    const size = sizeOf(shape);
    if (size === sizeOf(x.shape)) return call.alias(x, shape);
    const output = call.output(shape, call.dtypeOf(x));
    if (size > 0) runTile(call, { input: call.input(x), repeats: reps, output });
    return output.tensor;
  },
};

/** The kernels whose output is one strided view of their input. */
export const sliceKernels: NativeKernel[] = [slice, stridedSlice, reverse, tile];
