import {
  engine,
  findBackendFactory,
  getKernelsForBackend,
  type KernelFunc,
  registerBackend,
  registerKernel,
} from '@tensorflow/tfjs-core';
import { bindWithHooks, installHooks } from '../hooks/index.js';
import { nativeKernels } from '../kernels/index.js';
import { bindKernel } from '../kernels/kernel.js';
import type { LanefoldBackend } from './backend.js';
import { delegate } from './delegate.js';
import { createBackend, NAME } from './startup.js';

/** Above cpu (1); below wasm and webgl (2), so that an import does not displace either. */
const PRIORITY = 1.5;

/** Ours, as against the cpu backend's and the application's. */
export const nativeKernelFuncs = new Set<KernelFunc>();

/** After a failed start TF.js would try us again, and repeat the message, on its way to cpu. */
function startOrStepBack(): ReturnType<typeof createBackend> {
  const backend = createBackend();
  Promise.resolve(backend).catch(() => {
    const registration = engine().registryFactory[NAME];
    if (registration) registration.priority = 0;
  });
  return backend;
}

/** Registers the backend with our kernels, and with the cpu backend's for every other op. */
export function register(): void {
  if (findBackendFactory(NAME)) return;
  const kernels = new Map<string, KernelFunc>();
  for (const config of getKernelsForBackend('cpu'))
    kernels.set(config.kernelName, delegate(config));
  const callFor = (backend: object) => (backend as LanefoldBackend).callForKernel();
  for (const kernel of nativeKernels) {
    const fallback = kernels.get(kernel.name);
    const kernelFunc = bindWithHooks(kernel, (hooked) => bindKernel(hooked, callFor, fallback));
    kernels.set(kernel.name, kernelFunc);
    nativeKernelFuncs.add(kernelFunc);
  }
  for (const [kernelName, kernelFunc] of kernels) {
    registerKernel({ kernelName, backendName: NAME, kernelFunc });
  }
  installHooks();
  registerBackend(NAME, startOrStepBack, PRIORITY);
}
