// The kernels that run on a `LanefoldBackend`, by name, whichever name the backend has.
import { getKernelsForBackend, type KernelFunc } from '@tensorflow/tfjs-core';
import { nativeKernels } from '../kernels/index.js';
import { bindKernel } from '../kernels/kernel.js';
import { delegate } from './delegate.js';

/** Ours, as against the cpu backend's and the application's. */
export const nativeKernelFuncs = new WeakSet<KernelFunc>();

/** The cpu backend's kernels, of which there are none unless the application has loaded it. */
export function cpuKernels(): Map<string, KernelFunc> {
  return new Map(
    getKernelsForBackend('cpu').map((config) => [config.kernelName, delegate(config)]),
  );
}

/** Our own kernels. `fallbackFor` gives the kernel that takes the calls which one declines. */
export function bindNativeKernels(
  fallbackFor: (name: string) => KernelFunc | undefined,
): Map<string, KernelFunc> {
  const kernels = new Map<string, KernelFunc>();
  for (const kernel of nativeKernels) {
    const fallback = kernels.get(kernel.name) ?? fallbackFor(kernel.name);
    const kernelFunc = bindKernel(kernel, fallback);
    kernels.set(kernel.name, kernelFunc);
    nativeKernelFuncs.add(kernelFunc);
  }
  return kernels;
}
