import type { ScatterNdAttrs, SparseToDenseAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { show, sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat, type Operand, reshaped } from '../command-writer.js';
import {
  runCast,
  runFill,
  runFlattenCoordinates,
  runGather,
  runIntegerProgression,
  runScatter,
  runUnsortedSegmentSum,
} from '../commands.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

/** A tensor as a matrix, and the rows of it that some indices pick. */
interface Picked {
  rows: Operand;
  matrix: [height: number, width: number];
}

/** The last axis of `indices` holds coordinates on the first axes of `shape`. */
function pickRows(
  call: Call,
  indices: TensorInfo,
  shape: number[],
  listed = indices.shape,
): Picked {
  if (indices.dtype !== 'int32') {
    throw new TypeError(`${call.op}: indices must be int32, got ${indices.dtype}`);
  }
  const depth = listed.at(-1) ?? Number.NaN;
  if (!(depth <= shape.length)) {
    const shapes = `${show(indices.shape)} do not index a tensor of shape ${show(shape)}`;
    throw new RangeError(`${call.op}: indices of shape ${shapes}`);
  }
  const extents = shape.slice(0, depth);
  const rows = call.temporary([sizeOf(listed.slice(0, -1))], 'int32');
  runFlattenCoordinates(call, { coordinates: flat(call.input(indices)), extents, rows });
  return { rows, matrix: [sizeOf(extents), sizeOf(shape.slice(depth))] };
}

/** The scatters read a vector of indices as separate positions on the first axis. */
function pickTargets(
  call: Call,
  indices: TensorInfo,
  shape: number[],
  updates: TensorInfo,
): Picked {
  const listed = indices.shape.length > 1 ? indices.shape : [...indices.shape, 1];
  const picked = pickRows(call, indices, shape, listed);
  const size = updates.shape.length === 0 ? picked.rows.size : sizeOf(updates.shape);
  if (size === picked.rows.size * picked.matrix[1]) return picked;
  throw new RangeError(
    `${call.op}: updates of shape ${show(updates.shape)} do not fit indices of shape ` +
      `${show(indices.shape)} in a tensor of shape ${show(shape)}`,
  );
}

const gatherNd: NativeKernel<{ params: TensorInfo; indices: TensorInfo }> = {
  name: 'GatherNd',
  accepts: onlyHeapDtypes,
  run(call, { params, indices }) {
    const { rows, matrix } = pickRows(call, indices, params.shape);
    const shape = [...indices.shape.slice(0, -1), ...params.shape.slice(indices.shape.at(-1))];
    const output = call.output(shape, call.dtypeOf(params));
    runGather(call, {
      input: reshaped(call.input(params), [1, 1, ...matrix]),
      indices: reshaped(rows, [1, rows.size]),
      output: flat(output),
    });
    return output.tensor;
  },
};

const scatterNd: NativeKernel<{ indices: TensorInfo; updates: TensorInfo }, ScatterNdAttrs> = {
  name: 'ScatterNd',
  accepts: onlyHeapDtypes,
  run(call, { indices, updates }, { shape }) {
    const output = call.output(shape, call.dtypeOf(updates));
    const { rows, matrix } = pickTargets(call, indices, shape, updates);
    if (output.size === 0) return output.tensor;
    const sums = output.dtype === 'bool' ? call.temporary(matrix, 'int32') : output;
    runUnsortedSegmentSum(call, {
      input: reshaped(call.input(updates, sums.dtype), [rows.size, matrix[1]]),
      ids: rows,
      output: reshaped(sums, matrix),
    });
    if (sums !== output) runCast(call, { input: flat(sums), output: flat(output) });
    return output.tensor;
  },
};

/** `base`, which may be a scalar, as a tensor of `shape` with the `updates` in place. */
function overwritten(
  call: Call,
  base: TensorInfo,
  shape: number[],
  indices: TensorInfo,
  updates: TensorInfo,
): TensorInfo {
  const output = call.output(shape, call.dtypeOf(updates));
  const { rows, matrix } = pickTargets(call, indices, shape, updates);
  runScatter(call, {
    base: flat(call.input(base, output.dtype)),
    rows,
    updates: flat(call.input(updates)),
    output: reshaped(output, matrix),
  });
  return output.tensor;
}

const tensorScatterUpdate: NativeKernel<Record<'tensor' | 'indices' | 'updates', TensorInfo>> = {
  name: 'TensorScatterUpdate',
  accepts: onlyHeapDtypes,
  run: (call, { tensor, indices, updates }) =>
    overwritten(call, tensor, tensor.shape, indices, updates),
};

type SparseInputs = Record<'sparseIndices' | 'sparseValues' | 'defaultValue', TensorInfo>;

const sparseToDense: NativeKernel<SparseInputs, SparseToDenseAttrs> = {
  name: 'SparseToDense',
  accepts: onlyHeapDtypes,
  run(call, { sparseIndices, sparseValues, defaultValue }, { outputShape }) {
    if (sizeOf(defaultValue.shape) !== 1) {
      const shape = show(defaultValue.shape);
      throw new RangeError(`${call.op}: defaultValue must be one value, got shape ${shape}`);
    }
    return overwritten(call, defaultValue, outputShape, sparseIndices, sparseValues);
  },
};

const diag: NativeKernel<{ x: TensorInfo }> = {
  name: 'Diag',
  accepts: onlyHeapDtypes,
  run(call, { x }) {
    const updates = flat(call.input(x));
    const output = call.output([...x.shape, ...x.shape], updates.dtype);
    const base = call.temporary([], updates.dtype);
    const rows = call.temporary(updates.shape, 'int32');
    runFill(call, { bits: 0, output: base });
    runIntegerProgression(call, { first: 0, step: updates.size + 1, output: rows });
    runScatter(call, { base, rows, updates, output: reshaped(output, [output.size, 1]) });
    return output.tensor;
  },
};

/** The kernels that read or write at coordinates. */
export const scatterKernels: NativeKernel[] = [
  gatherNd,
  scatterNd,
  tensorScatterUpdate,
  sparseToDense,
  diag,
];
