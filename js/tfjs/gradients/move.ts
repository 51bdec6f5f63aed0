/** Gradients of the ops that only move values. */
import {
  concat,
  equal,
  fill,
  type GatherV2Attrs,
  gather,
  gatherND,
  less,
  minimum,
  range,
  reshape,
  type StridedSliceAttrs,
  scalar,
  stack,
  stridedSlice,
  sum,
  type Tensor,
  type Tensor1D,
  type TileAttrs,
  unsortedSegmentSum,
  util,
  where,
  zerosLike,
} from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import { resolveMasks } from '../kernels/slice.js';
import { flatIn, type Gradient, runKernel } from './gradient.js';

/** 0, 1, 2… in the given shape. Moved as values are, it says where each of them came from. */
const places = (shape: number[]): Tensor => reshape(range(0, sizeOf(shape), 1, 'int32'), shape);

/** Adds each of the `sources.size` pieces of `dy` to the piece of `shape` that it came from. */
function sendBack(dy: Tensor, sources: Tensor, shape: number[], pieceSize = 1): Tensor {
  if (dy.size === 0) return fill(shape, 0);
  const pieces = reshape(dy, [sources.size, pieceSize]);
  const ids: Tensor1D = reshape(sources, [sources.size]);
  return reshape(unsortedSegmentSum(pieces, ids, sizeOf(shape) / pieceSize), shape);
}

/** Of a kernel with one input, each of whose outputs is a copy of some element of it. */
const copying = (kernelName: string, input = 'x'): Gradient => ({
  kernelName,
  inputsToSave: [input],
  gradFunc: (dy: Tensor, [{ shape }]: [Tensor], attrs: object) => ({
    [input]: () => sendBack(dy, runKernel(kernelName, { [input]: places(shape) }, attrs), shape),
  }),
});

/** The masks are resolved first, since the cpu backend misplaces a strided slice that drops axes. */
const strided: Gradient = {
  kernelName: 'StridedSlice',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [{ shape }]: [Tensor], attrs: StridedSliceAttrs) => ({
    x() {
      const { begin, end, strides } = resolveMasks(shape, attrs);
      const toStart = end.reduce((mask, last, axis) => (last < 0 ? mask | (1 << axis) : mask), 0);
      return sendBack(dy, stridedSlice(places(shape), begin, end, strides, 0, toStart), shape);
    },
  }),
};

const topK: Gradient = {
  kernelName: 'TopK',
  inputsToSave: ['x'],
  outputsToSave: [false, true],
  gradFunc: ([dy]: [Tensor], [{ shape }, indices]: [Tensor, Tensor]) => ({
    x: () => sendBack(dy, gather(places(shape), indices, -1, shape.length - 1), shape),
  }),
};

const gatherAlongAxis: Gradient = {
  kernelName: 'GatherV2',
  inputsToSave: ['x', 'indices'],
  gradFunc: (dy: Tensor, [{ shape }, indices]: [Tensor, Tensor], attrs: GatherV2Attrs) => ({
    x() {
      const [axis] = util.parseAxisParam(attrs.axis, shape) as [number];
      const rows = places(shape.slice(0, axis + 1));
      const sources = gather(rows, indices, axis, attrs.batchDims);
      return sendBack(dy, sources, shape, sizeOf(shape.slice(axis + 1)));
    },
    indices: flatIn(indices),
  }),
};

const gatherSlices: Gradient = {
  kernelName: 'GatherNd',
  inputsToSave: ['params', 'indices'],
  gradFunc: (dy: Tensor, [{ shape }, indices]: [Tensor, Tensor]) => ({
    params() {
      const depth = indices.shape.at(-1);
      const sources = gatherND(places(shape.slice(0, depth)), indices);
      return sendBack(dy, sources, shape, sizeOf(shape.slice(depth)));
    },
    indices: flatIn(indices),
  }),
};

/** A vector of indices is a list of rows to a scatter, but a single address to `gatherND`. */
function gatherUpdates(from: Tensor, indices: Tensor, updates: Tensor): Tensor {
  const addresses = indices.rank > 1 ? indices : reshape(indices, [indices.size, 1]);
  return reshape(gatherND(from, addresses), updates.shape);
}

const scatter: Gradient = {
  kernelName: 'ScatterNd',
  inputsToSave: ['indices', 'updates'],
  gradFunc: (dy: Tensor, [indices, updates]: [Tensor, Tensor]) => ({
    updates: () => gatherUpdates(dy, indices, updates),
    indices: flatIn(indices),
  }),
};

/** Where an index is repeated, only the update that stays has an effect. */
const scatterUpdate: Gradient = {
  kernelName: 'TensorScatterUpdate',
  inputsToSave: ['indices', 'updates'],
  gradFunc(dy: Tensor, [indices, updates]: [Tensor, Tensor]) {
    const depth = indices.rank > 1 ? (indices.shape.at(-1) as number) : 1;
    const ids = places(indices.rank > 1 ? indices.shape.slice(0, -1) : [indices.size]);
    const tensor = fill(dy.shape.slice(0, depth), -1, 'int32');
    // By its name, since TF.js 3 has no such op to import.
    const owners = runKernel('TensorScatterUpdate', { tensor, indices, updates: ids }, {});
    const only = (isKept: Tensor, slopes: Tensor): Tensor => {
      const rows = reshape(slopes, [isKept.size, sizeOf(dy.shape.slice(depth))]);
      return reshape(where(reshape(isKept, [isKept.size, 1]), rows, 0), slopes.shape);
    };
    return {
      tensor: () => only(less(owners, 0), dy),
      updates: () =>
        only(equal(gatherUpdates(owners, indices, ids), ids), gatherUpdates(dy, indices, updates)),
      indices: flatIn(indices),
    };
  },
};

/** A row that was dropped gets zeros. TF.js's own throws if its id is too large. */
const segmentSum: Gradient = {
  kernelName: 'UnsortedSegmentSum',
  inputsToSave: ['segmentIds'],
  gradFunc: (dy: Tensor, [ids]: [Tensor]) => ({
    x() {
      const [segments, ...row] = dy.shape as [number, ...number[]];
      const last = scalar(segments, 'int32');
      const rows = where(less(ids, zerosLike(ids)), last, minimum(ids, last));
      return gather(concat([dy, fill([1, ...row], 0)]), rows);
    },
    segmentIds: flatIn(ids),
  }),
};

const diag: Gradient = {
  kernelName: 'Diag',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [{ shape, size }]: [Tensor]) => ({
    x: () =>
      reshape(
        gatherND(reshape(dy, [size, size]), stack([places([size]), places([size])], 1)),
        shape,
      ),
  }),
};

/** One sum, where TF.js adds up a slice for each copy, and stops at rank 4. */
const tile: Gradient = {
  kernelName: 'Tile',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [{ shape }]: [Tensor], { reps }: TileAttrs) => ({
    x() {
      const copies = reshape(
        dy,
        shape.flatMap((extent, axis) => [reps[axis] as number, extent]),
      );
      return sum(
        copies,
        shape.map((_, axis) => 2 * axis),
      );
    },
  }),
};

/** The engine passes a lone output's gradient bare, which TF.js's own two do not expect. */
const parting = (kernelName: string, input: string, join: typeof stack): Gradient => ({
  kernelName,
  gradFunc: (dy: Tensor | Tensor[], _: [], { axis }: { axis: number }) => ({
    [input]: () => join([dy].flat(), axis),
  }),
});

export const moveGradients: Gradient[] = [
  strided,
  copying('MirrorPad'),
  copying('DepthToSpace'),
  copying('FlipLeftRight', 'image'),
  topK,
  gatherAlongAxis,
  gatherSlices,
  scatter,
  scatterUpdate,
  segmentSum,
  diag,
  tile,
  parting('SplitV', 'x', concat),
  parting('Unpack', 'value', stack),
];
