// The kernels of the backend named `wasm` while `accelerate()` is in force.
import {
  getKernel,
  getKernelsForBackend,
  type KernelConfig,
  type KernelFunc,
  registerKernel,
  unregisterKernel,
} from '@tensorflow/tfjs-core';
import { onStock, stockOf } from '../hooks/backend-registry.js';
import { LanefoldBackend } from './backend.js';
import { bindNativeKernels, cpuKernels, nativeKernelFuncs } from './kernel-table.js';

export const STOCK_NAME = 'wasm';

/** Unregistering first spares the user TF.js's warning. */
function swap(name: string, from: KernelConfig | undefined, to: KernelConfig | undefined): void {
  if (from) unregisterKernel(name, STOCK_NAME);
  if (to) registerKernel(to);
}

/** An application that wraps a kernel may still call it after `restore()`, with the stock instance. */
function configFor(kernelName: string, ours: KernelFunc, stock?: KernelConfig): KernelConfig {
  const kernelFunc: KernelFunc = (args) => {
    if (args.backend instanceof LanefoldBackend) return ours(args);
    if (stock) return stock.kernelFunc(args);
    throw new Error(`Kernel '${kernelName}' not registered for backend '${STOCK_NAME}'`);
  };
  if (nativeKernelFuncs.has(ours)) nativeKernelFuncs.add(kernelFunc);
  return {
    kernelName,
    backendName: STOCK_NAME,
    kernelFunc,
    setupFunc: (backend) => stock?.setupFunc?.(stockOf(backend)),
    disposeFunc: (backend) => stock?.disposeFunc?.(stockOf(backend)),
  };
}

/**
 * Registers our kernels, and returns a function that puts back those that were there. A kernel that
 * we lack, stock's or the application's, goes on running on the stock instance.
 */
export function replaceKernels(): () => void {
  const registered = new Map(getKernelsForBackend(STOCK_NAME).map((k) => [k.kernelName, k]));
  const stock = new Map([...registered].map(([name, k]) => [name, onStock(k.kernelFunc)]));
  const cpu = cpuKernels();
  // What a native kernel declines is mostly strings, which more of cpu's kernels take than of stock's.
  const native = bindNativeKernels((name) => cpu.get(name) ?? stock.get(name));
  const replacements = [...new Map([...cpu, ...stock, ...native])].map(([name, kernelFunc]) => {
    const config = configFor(name, kernelFunc, registered.get(name));
    swap(name, registered.get(name), config);
    return config;
  });
  return () => {
    for (const config of replacements) {
      const name = config.kernelName;
      // A kernel that the application has registered since is not ours to remove.
      if (getKernel(name, STOCK_NAME) === config) swap(name, config, registered.get(name));
    }
  };
}
