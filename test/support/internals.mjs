// What the tests know of the package beyond its entry points.
export { declareMemory } from '../../dist/node/loader/memory-import.js';
export { loadModule } from '../../dist/node/loader/module.js';
export { delegatedCalls } from '../../dist/node/tfjs/backend/delegate.js';
export { loadedHeap } from '../../dist/node/tfjs/backend/startup.js';
export { nativeKernels } from '../../dist/node/tfjs/kernels/index.js';
export { outputDtype, REDUCE_OPS } from '../../dist/node/tfjs/reduce-ops.js';
