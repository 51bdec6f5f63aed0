// What the tests know of the package beyond its entry points, by each module's path in js/.
import { createRequire } from 'node:module';

const modules = createRequire(import.meta.url)('../../dist/node/modules.js');

export const { declareMemory } = modules['loader/memory-import']();
export const loadModule = async (options) => modules['loader/module']().loadModule(options);
export const { delegatedCalls } = modules['tfjs/backend/delegate']();
export const { loadedHeap } = modules['tfjs/backend/startup']();
export const { nativeKernels } = modules['tfjs/kernels/index']();
export const { outputDtype, REDUCE_OPS } = modules['tfjs/reduce-ops']();
