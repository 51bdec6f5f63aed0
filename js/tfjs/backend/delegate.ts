import { env, type KernelConfig, type KernelFunc } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from './backend.js';

/** One call this long drops several frames. */
const SLOW_MILLISECONDS = 100;

/** How often each cpu kernel has run on our backend. */
export const delegatedCalls = new Map<string, number>();

let hasWarned = false;

function warnOnce(kernelName: string, milliseconds: number): void {
  if (hasWarned || env().getBool('PROD') || env().getBool('IS_TEST')) return;
  hasWarned = true;
  console.warn(
    `lanefold: ${kernelName} has no native kernel, and took ${Math.round(milliseconds)} ms on ` +
      "the cpu backend's.",
  );
}

/**
 * RaggedTensorToTensor is the one cpu kernel that runs other ops, and those may grow the heap under
 * its views. This is as much of the backend as it uses, with copies for views.
 */
function withoutViews(backend: LanefoldBackend): object {
  return {
    data: { get: (dataId: object) => ({ values: backend.readSync(dataId) }) },
    makeTensorInfo: backend.makeTensorInfo.bind(backend),
  };
}

/** Runs a cpu kernel on our backend, and speaks up the first time that one proves slow. */
export function delegate({ kernelName, kernelFunc }: KernelConfig): KernelFunc {
  return (args) => {
    delegatedCalls.set(kernelName, (delegatedCalls.get(kernelName) ?? 0) + 1);
    const start = performance.now();
    const backend = args.backend as LanefoldBackend;
    const given =
      kernelName === 'RaggedTensorToTensor' ? { ...args, backend: withoutViews(backend) } : args;
    const result = backend.undoIfThrows(() => kernelFunc(given));
    const elapsed = performance.now() - start;
    if (elapsed >= SLOW_MILLISECONDS) warnOnce(kernelName, elapsed);
    return result;
  };
}
