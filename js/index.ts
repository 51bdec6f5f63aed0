import type { MemoryInfo } from '@tensorflow/tfjs-core';
import { register } from './tfjs/backend/register.js';

export { type ExplainOptions, type Explanation, explain } from './tfjs/backend/explain.js';
export { configure } from './tfjs/backend/startup.js';
export { type Compiled, compile } from './tfjs/compile/compile.js';
export {
  type CompiledModels,
  type CompileModelsOptions,
  compileModels,
} from './tfjs/compile/models.js';
export type { CompileExplanation } from './tfjs/compile/recordings.js';
export type { Options } from './tfjs/config.js';
export type { ReduceOp } from './tfjs/reduce-ops.js';

/** What `tf.memory()` gives. The two fields are there while the backend is `lanefold`. */
export interface HeapMemoryInfo extends MemoryInfo {
  /** The bytes of the WebAssembly heap that tensors, packed weights and recordings hold. */
  heapBytesInUse?: number;
  /** The size of the WebAssembly memory, which never shrinks. */
  heapBytesReserved?: number;
}

// MemoryInfo is an alias, which cannot gain fields. A later overload is tried first.
declare module '@tensorflow/tfjs-core' {
  function memory(): HeapMemoryInfo;
}

register();
