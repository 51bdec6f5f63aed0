import {
  backend_util,
  type ConcatAttrs,
  type PackAttrs,
  type SplitVAttrs,
  type TensorInfo,
  type UnpackAttrs,
  util,
} from '@tensorflow/tfjs-core';
import { show, sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat } from '../command-writer.js';
import { runConcat, runSplit } from '../commands.js';
import { checkCounts, countOf, parseOneAxis } from './axis-lists.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

type Tensors = [TensorInfo, ...TensorInfo[]];

/** Joins `inputs` along `axis` of `shape`, in the type of the first or of the only one with values. */
function join(call: Call, inputs: Tensors, axis: number, shape: number[]): TensorInfo {
  const dtype = call.dtypeOf(inputs[0]);
  const size = sizeOf(shape);
  for (const input of inputs) {
    if (sizeOf(input.shape) === size) return call.alias(input, shape);
  }
  const output = call.output(shape, dtype);
  const pieces = inputs.map((input) => flat(call.input(input, dtype)));
  runConcat(call, { inputs: pieces, rows: countOf(shape, 0, axis), output: flat(output) });
  return output.tensor;
}

/** Cuts `x` along `axis` into tensors of `shapes`. */
function cut(call: Call, x: TensorInfo, axis: number, shapes: number[][]): TensorInfo[] {
  if (shapes.length === 1) return [call.alias(x, shapes[0] as number[])];
  const dtype = call.dtypeOf(x);
  const outputs = shapes.map((shape) => call.output(shape, dtype));
  if (sizeOf(x.shape) > 0) {
    const rows = countOf(x.shape, 0, axis);
    runSplit(call, { input: flat(call.input(x)), rows, outputs: outputs.map(flat) });
  }
  return outputs.map(({ tensor }) => tensor);
}

const concat: NativeKernel<Tensors, ConcatAttrs> = {
  name: 'Concat',
  accepts: onlyHeapDtypes,
  run(call, inputs, attrs) {
    const first = inputs[0].shape;
    const axis = parseOneAxis(call.op, attrs.axis, first.length);
    const fits = (extent: number, i: number) => i === axis || extent === first[i];
    const joined = first.slice();
    joined[axis] = 0;
    for (const { shape } of inputs) {
      if (shape.length !== first.length || !shape.every(fits)) {
        // This throws, in TF.js's words. It is too slow to call for shapes that fit.
        backend_util.assertParamsConsistent(
          Array.from(inputs, (input) => input.shape),
          axis,
        );
      }
      joined[axis] += shape[axis];
    }
    return join(call, inputs, axis, joined);
  },
};

const pack: NativeKernel<Tensors, PackAttrs> = {
  name: 'Pack',
  accepts: onlyHeapDtypes,
  run(call, inputs, attrs) {
    const { shape, dtype } = inputs[0];
    const axis = parseOneAxis(call.op, attrs.axis, shape.length + 1);
    for (const input of inputs) {
      if (input.dtype === dtype && util.arraysEqual(input.shape, shape)) continue;
      throw new Error(
        `Pack: all tensors must have matching shapes and dtypes, but one is ${dtype} ${show(shape)} and another ${input.dtype} ${show(input.shape)}`,
      );
    }
    const packed = shape.slice();
    packed.splice(axis, 0, inputs.length);
    return join(call, inputs, axis, packed);
  },
};

/** The extents that SplitV's attribute stands for. The attribute is the caller's, so it is not changed. */
function splitSizes(op: string, splits: number | number[], extent: number): number[] {
  if (typeof splits === 'number') {
    if (Number.isInteger(splits) && splits > 0 && extent % splits === 0) {
      return new Array<number>(splits).fill(extent / splits);
    }
    throw new RangeError(
      `${op}: the number of splits, ${splits}, must evenly divide the axis of ${extent}`,
    );
  }
  const sizes = splits.slice();
  const rest = extent - sizes.reduce((sum, size) => sum + Math.max(size, 0), 0);
  const open = sizes.indexOf(-1);
  if (open < 0 ? rest !== 0 : rest < 0) {
    throw new RangeError(`${op}: the sizes ${show(splits)} must add up to the axis of ${extent}`);
  }
  if (open >= 0) sizes[open] = rest;
  checkCounts(op, 'sizes', sizes, sizes.length);
  return sizes;
}

const split: NativeKernel<{ x: TensorInfo }, SplitVAttrs> = {
  name: 'SplitV',
  accepts: onlyHeapDtypes,
  run(call, { x }, attrs) {
    const axis = parseOneAxis(call.op, attrs.axis, x.shape.length);
    const shapes = splitSizes(call.op, attrs.numOrSizeSplits, x.shape[axis] as number).map(
      (size) => {
        const shape = x.shape.slice();
        shape[axis] = size;
        return shape;
      },
    );
    return cut(call, x, axis, shapes);
  },
};

const unpack: NativeKernel<{ value: TensorInfo }, UnpackAttrs> = {
  name: 'Unpack',
  accepts: onlyHeapDtypes,
  run(call, { value }, attrs) {
    const axis = parseOneAxis(call.op, attrs.axis, value.shape.length);
    const shape = value.shape.filter((_, i) => i !== axis);
    return cut(call, value, axis, new Array<number[]>(value.shape[axis] as number).fill(shape));
  },
};

export const concatKernels: NativeKernel[] = [concat, pack, split, unpack];
