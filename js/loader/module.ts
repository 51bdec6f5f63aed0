import glue, { type MainModule } from '../../build/wasm/lanefold.mjs';
import identity from '../../build/wasm/lanefold.wasm?identity';
import type { Binary, WasmUrl } from './binary.js';
import { type Loaded, type LoadOptions, loadEmbind } from './embind.js';
import { FMA_LOOPS } from './fma.js';

export type { MainModule, WasmUrl };
export type LoadedModule = Loaded<MainModule>;

const BINARY: Binary = {
  ...identity,
  embedded: () => import('../../build/wasm/lanefold.wasm'),
};

/** Loads the backend's module. */
export function loadModule(options: LoadOptions & { fma?: boolean }): Promise<LoadedModule> {
  // The loops for fma are a second binary, which a host that needs `wasmModule` could not compile.
  const usesFma = options.fma && !options.wasmModule;
  return loadEmbind(glue, BINARY, options, usesFma ? FMA_LOOPS : undefined);
}
