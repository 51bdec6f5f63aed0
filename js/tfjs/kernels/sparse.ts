/** The bookkeeping of sparse tensors. Programs may match TF.js's messages, so these are its own. */
import { backend_util, type TensorInfo } from '@tensorflow/tfjs-core';
import { show, sizeOf } from '../../common/shapes.js';
import { flat, reshaped } from '../command-writer.js';
import { runConcat, runFillEmptyRows, runScatter, runSparseReshape } from '../commands.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

function checkRankOf(op: string, name: string, { shape }: TensorInfo, rank: number): void {
  if (shape.length === rank) return;
  throw new RangeError(`${op}: ${name} must have rank ${rank}, got shape ${show(shape)}`);
}

function checkIndices(op: string, indices: TensorInfo, denseShape: TensorInfo): void {
  checkRankOf(op, 'the indices', indices, 2);
  checkRankOf(op, 'the dense shape', denseShape, 1);
}

type FillInputs = Record<'indices' | 'values' | 'denseShape' | 'defaultValue', TensorInfo>;

const fillEmptyRows: NativeKernel<FillInputs> = {
  name: 'SparseFillEmptyRows',
  accepts: onlyHeapDtypes,
  run(call, { indices, values, denseShape, defaultValue }) {
    checkIndices(call.op, indices, denseShape);
    checkRankOf(call.op, 'the default value', defaultValue, 0);
    const [entries, rank] = indices.shape;
    if (
      values.shape.length !== 1 ||
      values.shape[0] !== entries ||
      rank * denseShape.shape[0] === 0
    ) {
      throw new RangeError(
        `${call.op}: indices of shape ${show(indices.shape)}, values of shape ` +
          `${show(values.shape)} and a dense shape of rank ${denseShape.shape[0]} make no rows`,
      );
    }
    const [rows] = call.read(call.input(denseShape, 'int32'), 0, 1);
    if (rows === 0 && entries > 0) {
      throw new RangeError(backend_util.getSparseFillEmptyRowsIndicesDenseShapeMismatch(entries));
    }
    const isEmpty = call.output([rows], 'bool');
    const places = call.output([entries], 'int32');
    const filled = call.temporary([entries + rows, rank], 'int32');
    const count = call.temporary([], 'int32');
    const fields = { indices: call.input(indices, 'int32'), isEmpty, places, filled, count };
    // The command's errors are TF.js's own, word for word, and those do not name their op.
    const { op } = call;
    call.op = '';
    runFillEmptyRows(call, fields);
    call.op = op;
    const [size] = call.read(count);
    const newIndices = call.output([size, rank], 'int32');
    const used = flat({ ...filled, size: newIndices.size });
    runConcat(call, { inputs: [used], rows: 1, output: flat(newIndices) });
    const newValues = call.output([size], call.dtypeOf(values));
    runScatter(call, {
      base: call.input(defaultValue, newValues.dtype),
      rows: places,
      updates: call.input(values),
      output: reshaped(newValues, [size, 1]),
    });
    return [newIndices.tensor, newValues.tensor, isEmpty.tensor, places.tensor];
  },
};

/** The extent that -1 stands for in `wanted`, which must be a shape of the same size as `shape`. */
function inferExtent(op: string, shape: number[], wanted: number[]): number {
  const open = wanted.indexOf(-1);
  const known = wanted.map((extent, axis) => {
    if (extent >= 0 || axis === open) return Math.abs(extent);
    throw new RangeError(
      extent === -1
        ? backend_util.getSparseReshapeMultipleNegativeOneOutputDimErrorMessage(open, axis)
        : backend_util.getSparseReshapeNegativeOutputDimErrorMessage(axis, extent),
    );
  });
  const size = sizeOf(shape);
  const knownSize = sizeOf(known);
  if (open < 0 && knownSize !== size) {
    throw new RangeError(
      backend_util.getSparseReshapeInputOutputMismatchErrorMessage(shape, known),
    );
  }
  if (open >= 0 && knownSize === 0) {
    throw new RangeError(backend_util.getSparseReshapeEmptyTensorZeroOutputDimErrorMessage());
  }
  const inferred = open < 0 ? 1 : size / knownSize;
  if (!Number.isInteger(inferred)) {
    throw new RangeError(
      backend_util.getSparseReshapeInputOutputMultipleErrorMessage(shape, known),
    );
  }
  if (shape.every((extent) => extent >= 0) && size < 2 ** 64 && inferred < 2 ** 31) return inferred;
  throw new RangeError(
    `${op}: cannot reshape ${show(shape)} to ${show(wanted)}: an extent is negative or too large`,
  );
}

const reshape: NativeKernel<Record<'inputIndices' | 'inputShape' | 'newShape', TensorInfo>> = {
  name: 'SparseReshape',
  run(call, { inputIndices, inputShape, newShape }) {
    checkIndices(call.op, inputIndices, inputShape);
    checkRankOf(call.op, 'the new shape', newShape, 1);
    const extents = call.input(inputShape, 'int32');
    const wantedExtents = call.input(newShape, 'int32');
    const inferred = inferExtent(call.op, [...call.read(extents)], [...call.read(wantedExtents)]);
    const [entries, rank] = inputIndices.shape;
    if (rank !== extents.size) {
      const shape = show(inputIndices.shape);
      throw new RangeError(`${call.op}: indices of shape ${shape} are not of rank ${extents.size}`);
    }
    const indices = call.input(inputIndices, 'int32');
    const newIndices = call.output([entries, wantedExtents.size], 'int32');
    const newExtents = call.output([wantedExtents.size], 'int32');
    runSparseReshape(call, { indices, extents, wantedExtents, inferred, newIndices, newExtents });
    return [newIndices.tensor, newExtents.tensor];
  },
};

export const sparseKernels: NativeKernel[] = [fillEmptyRows, reshape];
