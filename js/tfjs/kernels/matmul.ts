import type { _FusedMatMulAttrs, BatchMatMulAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { show } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { type Operand, reshaped } from '../command-writer.js';
import { runMatMul, runPackMatrix } from '../commands.js';
import { countOf } from './axis-lists.js';
import { broadcastShape } from './elementwise.js';
import { type EpilogueInputs, packedWeights, withEpilogue } from './epilogue.js';
import type { NativeKernel } from './kernel.js';
import { multiplyInIntegers, suitsIntegers } from './quantized.js';

interface Operands extends EpilogueInputs {
  a: TensorInfo;
  b: TensorInfo;
}

/** The batch axes of `shape`, with unit axes in front to make `rank` of them. */
function batchOf(shape: readonly number[], rank: number): number[] {
  const batch: number[] = [];
  for (let axis = shape.length - 2 - rank; axis < shape.length - 2; axis++) {
    batch.push(axis < 0 ? 1 : (shape[axis] as number));
  }
  return batch;
}

/** The shape of the product, and those of its operands with as many axes. */
export function productShapes(op: string, { a, b }: Operands, attrs: BatchMatMulAttrs) {
  const { transposeA = false, transposeB = false } = attrs;
  const m = a.shape[a.shape.length - (transposeA ? 1 : 2)];
  const k = a.shape[a.shape.length - (transposeA ? 2 : 1)] as number;
  const n = b.shape[b.shape.length - (transposeB ? 2 : 1)];
  const bDepth = b.shape[b.shape.length - (transposeB ? 1 : 2)];
  if (a.shape.length < 2 || b.shape.length < 2) {
    throw new RangeError(
      `${op}: shapes ${show(a.shape)} and ${show(b.shape)} must both have rank 2 or more`,
    );
  }
  if (k !== bDepth) {
    throw new RangeError(
      `Error in matMul: inner shapes (${k}) and (${bDepth}) of Tensors with shapes ${a.shape} and ` +
        `${b.shape} and transposeA=${transposeA} and transposeB=${transposeB} must match.`,
    );
  }
  const rank = Math.max(a.shape.length, b.shape.length) - 2;
  const aBatch = batchOf(a.shape, rank);
  const bBatch = batchOf(b.shape, rank);
  const shape = broadcastShape(op, aBatch, bBatch);
  shape.push(m as number, n as number);
  return { shape, a: [...aBatch, ...a.shape.slice(-2)], b: [...bBatch, ...b.shape.slice(-2)] };
}

/** From this many weights on, a model's matrices are taken to come from memory, and not from cache. */
const LEAST_STREAMED = 131072;

/**
 * The packed form of a right operand that is one matrix. A large one has a single form for one row
 * and for many, so that a model that meets both keeps one copy.
 */
function packedMatrix(
  call: Call,
  tensor: TensorInfo,
  weights: Operand,
  input: Operand,
  transposed: boolean,
): Operand | undefined {
  const { size } = weights;
  const width = weights.shape[weights.shape.length - 1];
  if (size < LEAST_STREAMED || width <= 16) {
    return transposed ? undefined : packedWeights(call, tensor, weights, input);
  }
  // Transposed weights are read where they lie, unless one row can read them as halves.
  if (transposed && (input.size !== width || width % 8 !== 0)) return undefined;
  const floats = (transposed ? size / 2 : size) + 1;
  return call.derived(tensor, transposed ? 'halves' : 'matrix', [floats], (output) =>
    runPackMatrix(call, { weights, transposed, output }),
  );
}

function multiply(call: Call, inputs: Operands, attrs: _FusedMatMulAttrs): TensorInfo {
  const { a, b } = inputs;
  const { transposeA = false, transposeB = false } = attrs;
  const shapes = productShapes(call.op, inputs, attrs);
  const output = call.output(shapes.shape, 'float32');
  const left = reshaped(call.input(a), shapes.a);
  const right = reshaped(call.input(b), shapes.b);
  const isOneMatrix = countOf(b.shape, 0, b.shape.length - 2) === 1;
  if (isOneMatrix && !transposeA && suitsIntegers(b.shape, transposeB)) {
    withEpilogue(call, inputs, attrs, output, false, (epilogue) =>
      multiplyInIntegers(call, left, b, transposeB, epilogue, output),
    );
    return output.tensor;
  }
  const packed = isOneMatrix ? packedMatrix(call, b, right, left, transposeB) : undefined;
  withEpilogue(call, inputs, attrs, output, false, (epilogue) =>
    runMatMul(call, { a: left, b: right, packed, transposeA, transposeB, epilogue, output }),
  );
  return output.tensor;
}

const areFloats = ({ a, b }: Operands): boolean => a.dtype === 'float32' && b.dtype === 'float32';

export const matMulKernels: NativeKernel[] = ['BatchMatMul', '_FusedMatMul'].map((name) => ({
  name,
  accepts: areFloats,
  run: multiply,
}));
