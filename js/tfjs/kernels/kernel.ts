import type { KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from '../backend/backend.js';
import type { Call } from '../call.js';
import { isHeapDtype } from '../dtypes.js';
import { plainAttrs, plainInputs } from './arguments.js';

type Result = TensorInfo | TensorInfo[];

const NO_ATTRS = Object.freeze({});

/** A TF.js kernel written against `Call`. */
export interface NativeKernel<Inputs = never, Attrs = never> {
  readonly name: string;
  /** False leaves the call to another implementation. Absent means always. */
  readonly accepts?: (inputs: Inputs, attrs: Attrs) => boolean;
  readonly run: (call: Call, inputs: Inputs, attrs: Attrs) => Result;
}

/** An `accepts` for kernels that leave strings and complex numbers to the other implementation. */
export function onlyHeapDtypes(inputs: object): boolean {
  return Object.values(inputs).every((input) => input == null || isHeapDtype(input.dtype));
}

const isUsual = (input: TensorInfo | undefined): boolean =>
  input == null || (isHeapDtype(input.dtype) && Array.isArray(input.shape));

/** Nearly all inputs are, and for them this one look is all that a tiny op can afford. */
function areUsual(inputs: Record<string, TensorInfo | undefined>): boolean {
  // One list would put the loop below on V8's slow path for good.
  if (Array.isArray(inputs)) return inputs.every(isUsual);
  for (const name in inputs) {
    if (!isUsual(inputs[name])) return false;
  }
  return true;
}

/** Makes `kernel` registrable on a `LanefoldBackend`. `fallback` takes the calls that it declines. */
export function bindKernel(kernel: NativeKernel, fallback: KernelFunc | undefined): KernelFunc {
  const { name, accepts, run } = kernel;
  return (args) => {
    const usual = areUsual(args.inputs);
    const inputs = (usual ? args.inputs : plainInputs(args.inputs)) as never;
    const attrs = (args.attrs ? plainAttrs(args.attrs) : NO_ATTRS) as never;
    const mayDecline = !usual || accepts !== onlyHeapDtypes;
    if (mayDecline && accepts && fallback && !accepts(inputs, attrs)) return fallback(args);
    const call = (args.backend as LanefoldBackend).callForKernel();
    call.open(name);
    let failed = true;
    try {
      const result = run(call, inputs, attrs);
      failed = false;
      return result;
    } finally {
      call.end(failed);
    }
  };
}
