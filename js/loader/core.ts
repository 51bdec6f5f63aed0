import glue, { type MainModule } from '../../build/wasm/core.mjs';
import BINARY from '../../build/wasm/core.wasm?binary';
import type { WasmUrl } from './binary.js';
import { type Loaded, type LoadOptions, loadEmbind } from './embind.js';
import { run } from './task.js';

export type { MainModule as CoreModule, WasmUrl };
export type LoadedCore = Loaded<MainModule>;

/** Loads the module of `lanefold/core`. */
export async function loadCore(options: LoadOptions = {}): Promise<LoadedCore> {
  return run(loadEmbind(glue, BINARY, options));
}
