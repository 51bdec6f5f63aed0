import type {
  BatchToSpaceNDAttrs,
  PadV2Attrs,
  SpaceToBatchNDAttrs,
  TensorInfo,
} from '@tensorflow/tfjs-core';
import { MAX_ELEMENTS, show, sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { runBatchToSpace, runPad, runSpaceToBatch } from '../commands.js';
import { bitsOf } from '../dtypes.js';
import { checkCounts } from './axis-lists.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

type Margins = readonly (readonly number[])[];

/** `BlockGrid` of src/kernels/move/pad.cc. */
interface BlockGrid {
  space: number[];
  before: number[];
  block: number[];
  grid: number[];
}

/**
 * Relates `shape` to its blocks, given for the axes from `first` on. `shape` is the tensor's if the
 * margins are paddings, and the grid's if they are crops.
 */
function layOut(
  op: string,
  shape: readonly number[],
  first: number,
  blocks: readonly number[],
  kind: 'paddings' | 'crops',
  margins: Margins,
): BlockGrid {
  checkCounts(op, 'blockShape', blocks, blocks.length, 1);
  if (margins.length !== blocks.length || first + blocks.length > shape.length) {
    throw new RangeError(`${op}: ${kind} ${show(margins)} do not fit shape ${show(shape)}`);
  }
  const layout = {
    space: shape.slice(),
    before: shape.map(() => 0),
    block: shape.map(() => 1),
    grid: shape.slice(),
  };
  for (let i = 0; i < blocks.length; i++) {
    const axis = first + i;
    const block = blocks[i] as number;
    const margin = margins[i] as [number, number];
    checkCounts(op, kind, margin, 2);
    const extent = shape[axis] as number;
    const padded = kind === 'crops' ? extent * block : extent + margin[0] + margin[1];
    const space = padded - margin[0] - margin[1];
    if (padded > MAX_ELEMENTS || padded % block !== 0 || space < 0) {
      throw new RangeError(
        `${op}: axis ${axis} with its ${kind} ${show(margin)} has extent ${padded}, which must ` +
          `hold them, be a multiple of ${block} and be at most ${MAX_ELEMENTS}`,
      );
    }
    layout.space[axis] = space;
    layout.before[axis] = margin[0];
    layout.block[axis] = block;
    layout.grid[axis] = padded / block;
  }
  return layout;
}

/** Only a plain pad, whose blocks are single elements, takes a `padding` other than 0. */
function padAndCut(call: Call, x: TensorInfo, layout: BlockGrid, padding: number): TensorInfo {
  const { space, before, block, grid } = layout;
  const phases = sizeOf(block);
  const shape = grid.map((extent, axis) => (axis === 0 ? extent * phases : extent));
  const size = sizeOf(shape);
  if (size === 0 || (phases === 1 && size === sizeOf(space))) return call.alias(x, shape);
  const dtype = call.dtypeOf(x);
  const output = call.output(shape, dtype);
  const input = call.input(x);
  if (phases === 1) runPad(call, { input, before, paddingBits: bitsOf(padding, dtype), output });
  else runSpaceToBatch(call, { input, before, block, grid, output });
  return output.tensor;
}

const pad: NativeKernel<{ x: TensorInfo }, PadV2Attrs> = {
  name: 'PadV2',
  accepts: onlyHeapDtypes,
  run(call, { x }, { paddings, constantValue }) {
    const layout = layOut(
      call.op,
      x.shape,
      0,
      x.shape.map(() => 1),
      'paddings',
      paddings,
    );
    return padAndCut(call, x, layout, constantValue ?? 0);
  },
};

const spaceToBatchND: NativeKernel<{ x: TensorInfo }, SpaceToBatchNDAttrs> = {
  name: 'SpaceToBatchND',
  accepts: onlyHeapDtypes,
  run: (call, { x }, { blockShape, paddings }) =>
    padAndCut(call, x, layOut(call.op, x.shape, 1, blockShape, 'paddings', paddings), 0),
};

const batchToSpaceND: NativeKernel<{ x: TensorInfo }, BatchToSpaceNDAttrs> = {
  name: 'BatchToSpaceND',
  accepts: onlyHeapDtypes,
  run(call, { x }, { blockShape, crops }) {
    const { space, before, block, grid } = layOut(call.op, x.shape, 1, blockShape, 'crops', crops);
    const batch = (x.shape[0] as number) / sizeOf(block);
    if (!Number.isInteger(batch)) {
      throw new RangeError(
        `BatchToSpaceND: batch ${x.shape[0]} is not a multiple of the size of blockShape ${show(blockShape)}`,
      );
    }
    space[0] = grid[0] = batch;
    const output = call.output(space, call.dtypeOf(x));
    if (output.size > 0)
      runBatchToSpace(call, { input: call.input(x), before, block, grid, output });
    return output.tensor;
  },
};

export const padKernels: NativeKernel[] = [pad, spaceToBatchND, batchToSpaceND];
