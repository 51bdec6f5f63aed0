// The cpu backend's kernels run the few ops that we have none for.
import '@tensorflow/tfjs-backend-cpu';
import { engine, findBackendFactory, registerBackend, registerKernel } from '@tensorflow/tfjs-core';
import { run } from '../../loader/task.js';
import { installHooks } from '../hooks/index.js';
import { bindNativeKernels, cpuKernels } from './kernel-table.js';
import { backendNames, createBackend, NAME } from './startup.js';

/** Above cpu (1); below wasm and webgl (2), so that an import does not displace either. */
const PRIORITY = 1.5;

/** After a failed start TF.js would try us again, and repeat the message, on its way to cpu. */
function* startOrStepBack(name: string): ReturnType<typeof createBackend> {
  try {
    return yield* createBackend();
  } catch (error) {
    const registration = engine().registryFactory[name];
    if (registration) registration.priority = 0;
    throw error;
  }
}

/** Registers the backend with our kernels, and with the cpu backend's for every other op. */
export function register(backendName = NAME, priority = PRIORITY): void {
  if (findBackendFactory(backendName)) return;
  const cpu = cpuKernels();
  if (cpu.size === 0) {
    throw new Error('lanefold: this TF.js has no cpu backend; load tfjs-backend-cpu first');
  }
  const kernels = new Map([...cpu, ...bindNativeKernels((name) => cpu.get(name))]);
  for (const [kernelName, kernelFunc] of kernels) {
    registerKernel({ kernelName, backendName, kernelFunc });
  }
  installHooks();
  backendNames.add(backendName);
  registerBackend(backendName, () => run(startOrStepBack(backendName)), priority);
}
