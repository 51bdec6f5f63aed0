import type { KernelFunc, TensorInfo } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from '../backend/backend.js';
import type { Call } from '../call.js';
import { isHeapDtype } from '../dtypes.js';
import { plainAttrs, plainInputs } from './arguments.js';

type Result = TensorInfo | TensorInfo[];

/** A TF.js kernel written against `Call`. */
export interface NativeKernel<Inputs = never, Attrs = never> {
  readonly name: string;
  /** False leaves the call to another implementation. Absent means always. */
  readonly accepts?: (inputs: Inputs, attrs: Attrs) => boolean;
  readonly run: (call: Call, inputs: Inputs, attrs: Attrs) => Result;
}

/** An `accepts` for kernels that leave strings and complex numbers to the other implementation. */
export function onlyHeapDtypes(inputs: object): boolean {
  // Not Object.values, whose cost shows in a tiny op.
  for (const name in inputs) {
    const input = (inputs as Record<string, TensorInfo | null>)[name];
    if (input != null && !isHeapDtype(input.dtype)) return false;
  }
  return true;
}

/** Makes `kernel` registrable on a `LanefoldBackend`. `fallback` takes the calls that it declines. */
export function bindKernel(kernel: NativeKernel, fallback: KernelFunc | undefined): KernelFunc {
  const { name, accepts, run } = kernel;
  return (args) => {
    const inputs = plainInputs(args.inputs) as never;
    const attrs = plainAttrs(args.attrs ?? {}) as never;
    if (accepts && fallback && !accepts(inputs, attrs)) return fallback(args);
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
