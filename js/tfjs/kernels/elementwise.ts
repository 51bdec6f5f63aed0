/** What the elementwise kernels share: broadcasting, and the types that ops work in. */

import type { TensorInfo } from '@tensorflow/tfjs-core';
import type { Call } from '../call.js';
import { flat, type Operand } from '../command-writer.js';
import { runCast } from '../commands.js';
import type { HeapDtype } from '../dtypes.js';

export function broadcastShape(op: string, a: readonly number[], b: readonly number[]): number[] {
  const shape = (a.length < b.length ? b : a).slice();
  const shorter = a.length < b.length ? a : b;
  const missing = shape.length - shorter.length;
  for (let axis = missing; axis < shape.length; axis++) {
    const extent = shorter[axis - missing] as number;
    if (shape[axis] === 1) shape[axis] = extent;
    else if (extent !== 1 && extent !== shape[axis]) {
      // TF.js's own words, which programs may match.
      throw new RangeError(
        `${op}: Operands could not be broadcast together with shapes ${a} and ${b}.`,
      );
    }
  }
  return shape;
}

/** The type that holds both: bool, then int32, then float32. */
export function commonDtype(a: HeapDtype, b: HeapDtype): HeapDtype {
  return a === 'float32' || b === 'bool' ? a : b;
}

/** How an op treats its input type. */
export interface Typing {
  /** The type that its loop reads. */
  readonly reads: (input: HeapDtype) => HeapDtype;
  /** The type that its loop writes; absent means what it reads. */
  readonly writes?: HeapDtype;
  /** The result is cast back to the input's type, as the cpu backend has it. */
  readonly keepsDtype?: boolean;
}

const asNumber = (input: HeapDtype): HeapDtype => (input === 'bool' ? 'int32' : input);
const asFloat = (): HeapDtype => 'float32';

export const TYPINGS = {
  arithmetic: { reads: asNumber, keepsDtype: true },
  floatArithmetic: { reads: asFloat, keepsDtype: true },
  toFloat: { reads: asFloat },
  toNumber: { reads: asNumber },
  comparison: { reads: asNumber, writes: 'bool' },
  floatPredicate: { reads: asFloat, writes: 'bool' },
  logic: { reads: () => 'bool' },
} as const satisfies Record<string, Typing>;

/** Makes the result of an op with `typing` on `input`; `loop` writes it. */
export function produce(
  call: Call,
  typing: Typing,
  input: HeapDtype,
  shape: number[],
  loop: (output: Operand) => void,
): TensorInfo {
  const written = typing.writes ?? typing.reads(input);
  const dtype = typing.keepsDtype ? input : written;
  const output = call.output(shape, dtype);
  if (dtype === written) {
    loop(output);
  } else {
    const uncast = call.temporary(shape, written);
    loop(uncast);
    runCast(call, { input: flat(uncast), output: flat(output) });
  }
  return output.tensor;
}
