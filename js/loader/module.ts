import glue, { type MainModule } from '../../build/wasm/lanefold.mjs';
import BINARY from '../../build/wasm/lanefold.wasm?binary';
import type { WasmUrl } from './binary.js';
import { type Loaded, type LoadOptions, loadEmbind } from './embind.js';
import { FMA_LOOPS } from './fma.js';
import { run, type Soon } from './task.js';

export type { MainModule, WasmUrl };
export type LoadedModule = Loaded<MainModule>;

/** Loads the backend's module: in Node at once, unless `wasmUrl` must be fetched. */
export function loadModule(options: LoadOptions & { fma?: boolean }): Soon<LoadedModule> {
  // The loops for fma are a second binary, which a host that needs `wasmModule` could not compile.
  const usesFma = options.fma && !options.wasmModule;
  return run(loadEmbind(glue, BINARY, options, usesFma ? FMA_LOOPS : undefined));
}
