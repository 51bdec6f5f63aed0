import { findBackendFactory, ready } from '@tensorflow/tfjs-core';
import { checkOptions, parseWasmUrl } from './common/options.js';
import { loadHeap } from './tfjs/backend/startup.js';
import { replaceKernels, STOCK_NAME } from './tfjs/backend/stock-kernels.js';
import { findMismatch, hasStarted, returnName, takeName } from './tfjs/hooks/backend-registry.js';
import { installHooks } from './tfjs/hooks/index.js';

export interface AccelerateOptions {
  /** Where the package's .wasm files are served. Default: what `configure` was given, if anything. */
  wasmUrl?: string | URL;
}

let restoreCurrent: (() => void) | undefined;

/** Waits for the stock backend if it is starting, and throws unless ours can take its place. */
async function checkStockBackend(): Promise<void> {
  if (!findBackendFactory(STOCK_NAME)) {
    throw new Error(
      "accelerate: there is no 'wasm' backend; import '@tensorflow/tfjs-backend-wasm'",
    );
  }
  if (!hasStarted(STOCK_NAME)) await ready();
  if (!hasStarted(STOCK_NAME)) {
    throw new Error(
      "accelerate: the 'wasm' backend has not started; await tf.setBackend('wasm') first",
    );
  }
  const mismatch = findMismatch(STOCK_NAME);
  if (mismatch) {
    throw new Error(
      `accelerate: this 'wasm' backend is not one that lanefold recognises (${mismatch}), so ` +
        'nothing was changed. @tensorflow/tfjs-backend-wasm 4.22 is known to work.',
    );
  }
}

/**
 * Puts lanefold's backend in the place of TF.js's own `wasm` backend, under that name. Tensors stay
 * valid, and move when they are next used. If it rejects, it has changed nothing.
 *
 * @returns A function that puts the stock backend back. Until then, further calls return the same one.
 */
export async function accelerate(options: AccelerateOptions = {}): Promise<() => void> {
  checkOptions('accelerate', options, ['wasmUrl']);
  const wasmUrl = parseWasmUrl('accelerate', options.wasmUrl);
  await checkStockBackend();
  const heap = await loadHeap(wasmUrl);
  // The application may have reset the engine meanwhile.
  await checkStockBackend();
  if (!restoreCurrent) {
    installHooks();
    const restoreKernels = replaceKernels();
    const restore = (): void => {
      if (restoreCurrent !== restore) return;
      restoreCurrent = undefined;
      restoreKernels();
      returnName(STOCK_NAME);
    };
    restoreCurrent = restore;
  }
  takeName(STOCK_NAME, heap);
  return restoreCurrent;
}
