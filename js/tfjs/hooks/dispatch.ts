/**
 * Takes a call straight to its kernel while nothing is taped, profiled or checked.
 *
 * The engine's own way makes five closures and spells out the kernel's key twice. With a backend's
 * name as long as ours, that takes more time than a tiny op does.
 */
import {
  engine,
  env,
  getKernel,
  type KernelConfig,
  type Tensor,
  type TensorInfo,
} from '@tensorflow/tfjs-core';
import { internals, isOurBackendActive, mentions, wrapMethod } from './engine.js';
import { isAsAssumed } from './hook.js';

const findRegistry = (): Map<string, KernelConfig> => env().global._tfGlobals.get('kernelRegistry');
const keyOf = (backendName: string, kernelName: string): string => `${backendName}_${kernelName}`;

function isAskedByTfjs(registry: Map<string, KernelConfig>): boolean {
  const probe = {} as KernelConfig;
  const key = keyOf('lanefold', 'LanefoldProbe');
  registry.set(key, probe);
  const found = getKernel('LanefoldProbe', 'lanefold');
  registry.delete(key);
  return found === probe;
}

/** `getKernel`, with each key spelled only once. The registry itself is asked every time. */
function kernelFinder(): (kernelName: string, backendName: string) => KernelConfig | undefined {
  const registry = findRegistry();
  const keys = new Map<string, { backendName: string; key: string }>();
  return (kernelName, backendName) => {
    let known = keys.get(kernelName);
    if (known?.backendName !== backendName) {
      known = { backendName, key: keyOf(backendName, kernelName) };
      keys.set(kernelName, known);
    }
    return registry.get(known.key);
  };
}

export function installDispatch(): void {
  const self = engine();
  const assumptions = {
    'kernels are looked up in the global kernelRegistry': () => isAskedByTfjs(findRegistry()),
    'runKernelFunc only wraps a kernel for the tape, the profiler and the check for leaks': () =>
      mentions(
        internals().runKernelFunc,
        ...['isTapeOn', 'profiling', 'DEBUG', 'shouldCheckForMemLeaks'],
        ...['kernelDepth', 'makeTensorFromTensorInfo'],
      ) && mentions(internals().shouldCheckForMemLeaks, 'IS_TEST'),
  };
  if (!isAsAssumed(assumptions, 'tiny ops are slower')) return;

  const findKernel = kernelFinder();
  const isWatched = (): boolean =>
    self.state.gradientDepth > 0 ||
    self.state.profiling ||
    self.ENV.getBool('DEBUG') ||
    self.ENV.getBool('IS_TEST');
  // Some cpu kernels return tensors.
  const asTensor = (output: TensorInfo): Tensor =>
    (output as Tensor).rank == null ? self.makeTensorFromTensorInfo(output) : (output as Tensor);

  wrapMethod('runKernel', (run) => (name, inputs, attrs) => {
    const kernel = isOurBackendActive() && !isWatched() && findKernel(name, self.backendName);
    if (!kernel) return run(name, inputs, attrs);
    const { state, backend } = self;
    state.kernelDepth++;
    try {
      const outputs = kernel.kernelFunc({ inputs, attrs, backend });
      return Array.isArray(outputs) ? outputs.map(asTensor) : asTensor(outputs);
    } finally {
      state.kernelDepth--;
    }
  });
}
