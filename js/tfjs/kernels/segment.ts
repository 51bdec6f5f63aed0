import type { TensorInfo, UnsortedSegmentSumAttrs } from '@tensorflow/tfjs-core';
import { show, sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat, type Operand, reshaped } from '../command-writer.js';
import { runSparseSegmentReduce, runUnsortedSegmentSum } from '../commands.js';
import type { NativeKernel } from './kernel.js';

/** Bools are summed as int32, which counts the true ones. */
function summedDtype(call: Call, x: TensorInfo): 'float32' | 'int32' {
  return call.dtypeOf(x) === 'float32' ? 'float32' : 'int32';
}

function indexInput(call: Call, name: string, tensor: TensorInfo): Operand {
  if (tensor.dtype === 'int32') return flat(call.input(tensor));
  throw new TypeError(`${call.op}: ${name} must be int32, got ${tensor.dtype}`);
}

const unsortedSegmentSum: NativeKernel<
  { x: TensorInfo; segmentIds: TensorInfo },
  UnsortedSegmentSumAttrs
> = {
  name: 'UnsortedSegmentSum',
  run(call, { x, segmentIds }, { numSegments }) {
    if (!Number.isInteger(numSegments) || numSegments < 0) {
      throw new RangeError(`${call.op}: numSegments ${show(numSegments)} is not a count`);
    }
    if (segmentIds.shape.some((extent, axis) => extent !== x.shape[axis])) {
      throw new RangeError(
        `${call.op}: the shape of segmentIds, ${show(segmentIds.shape)}, ` +
          `is not the start of that of x, ${show(x.shape)}`,
      );
    }
    const dtype = summedDtype(call, x);
    const rowShape = x.shape.slice(segmentIds.shape.length);
    const ids = indexInput(call, 'segmentIds', segmentIds);
    const output = call.output([numSegments, ...rowShape], dtype);
    if (output.size === 0) return output.tensor;
    const width = sizeOf(rowShape);
    runUnsortedSegmentSum(call, {
      input: reshaped(call.input(x, dtype), [ids.size, width]),
      ids,
      output: reshaped(output, [numSegments, width]),
    });
    return output.tensor;
  },
};

type SparseInputs = Record<'data' | 'indices' | 'segmentIds', TensorInfo>;

function sparseSegmentKernel(name: string, mean: boolean): NativeKernel<SparseInputs> {
  return {
    name,
    run(call, { data, indices, segmentIds }) {
      const [rowCount, ...rowShape] = data.shape;
      if (rowCount === undefined) throw new RangeError(`${name}: data of rank 0 has no rows`);
      const count = sizeOf(indices.shape);
      const isList = ({ shape }: TensorInfo) => shape.length === 1 && shape[0] === count;
      if (!isList(indices) || !isList(segmentIds)) {
        throw new RangeError(
          `${name}: segmentIds and indices should have same size and rank 1, ` +
            `got shapes ${show(segmentIds.shape)} and ${show(indices.shape)}`,
        );
      }
      const dtype = summedDtype(call, data);
      const ids = indexInput(call, 'segmentIds', segmentIds);
      const rows = indexInput(call, 'indices', indices);
      // The last id decides the output's shape. The kernel checks it with the others.
      const segments = count === 0 ? 0 : Math.max(0, call.read(ids, count - 1)[0] + 1);
      const output = call.output([segments, ...rowShape], dtype);
      const width = sizeOf(rowShape);
      const input = reshaped(call.input(data, dtype), [rowCount, width]);
      // The kernel's errors are TF.js's own, word for word, and those do not name their op.
      call.op = '';
      runSparseSegmentReduce(call, {
        mean,
        input,
        rows,
        ids,
        output: reshaped(output, [segments, width]),
      });
      return output.tensor;
    },
  };
}

export const segmentKernels: NativeKernel[] = [
  unsortedSegmentSum,
  sparseSegmentKernel('SparseSegmentSum', false),
  sparseSegmentKernel('SparseSegmentMean', true),
];
