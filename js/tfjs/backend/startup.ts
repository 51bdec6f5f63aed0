import { findBackendFactory } from '@tensorflow/tfjs-core';
import { loadModule } from '../../loader/module.js';
import { run, type Soon, type Task, wait } from '../../loader/task.js';
import { type Options, parseOptions, settings } from '../config.js';
import { LanefoldBackend } from './backend.js';
import { Heap } from './heap.js';

export const NAME = 'lanefold';

let loading: Soon<Heap> | undefined;
let loaded: Heap | undefined;
let failure: unknown;
/** The names whose factories make a backend of ours: `accelerate()` and lanefold/node each add one. */
export const backendNames = new Set([NAME]);
const liveBackends = new Set<LanefoldBackend>();

function* load(wasmUrl: string | undefined): Task<Heap> {
  try {
    loaded = new Heap(yield* wait(loadModule({ ...settings, wasmUrl })));
    settings.wasmUrl = wasmUrl;
    return loaded;
  } catch (error) {
    loading = undefined;
    throw error;
  }
}

/** The one heap that all our backends share. `wasmUrl` becomes the setting if it is loaded from. */
export function loadHeap(wasmUrl = settings.wasmUrl): Soon<Heap> {
  loading ??= run(load(wasmUrl));
  return loading;
}

/** A new backend. The heap is let go with the last one, unless TF.js can still ask for another. */
export function backendOn(heap: Heap): LanefoldBackend {
  const backend = new LanefoldBackend(heap, () => {
    liveBackends.delete(backend);
    // TF.js drops a removed backend's factory only after it has disposed of the backend.
    Promise.resolve().then(() => {
      const isRegistered = [...backendNames].some((name) => findBackendFactory(name));
      if (liveBackends.size === 0 && !isRegistered) loading = loaded = undefined;
    });
  });
  liveBackends.add(backend);
  return backend;
}

/** The work of a backend's factory. The module is loaded once, however often TF.js resets its engine. */
export function* createBackend(): Task<LanefoldBackend> {
  if (loaded) return backendOn(loaded);
  // Only a synchronous failure makes TF.js move on to its next backend.
  if (failure) throw failure;
  try {
    return backendOn(yield* wait(loadHeap()));
  } catch (error) {
    failure = error;
    throw error;
  }
}

/** The loaded module's heap, for a function named `caller` that cannot wait for it. */
export function loadedHeap(caller: string): Heap {
  if (loaded) return loaded;
  throw new Error(`${caller}: lanefold has not started; await tf.setBackend('lanefold') first`);
}

/**
 * Changes the backend's settings. `flow` and `maxMemoryBytes` apply from the next op; the
 * others must be set before the backend first starts.
 */
export function configure(options: Options): void {
  const changes = parseOptions(options);
  for (const name of ['threads', 'fma', 'wasmUrl', 'wasmModule'] as const) {
    if (loading && name in changes && changes[name] !== settings[name]) {
      throw new Error(`configure: ${name} must be set before the backend first starts`);
    }
  }
  Object.assign(settings, changes);
  if ('wasmUrl' in changes || 'wasmModule' in changes || 'fma' in changes) failure = undefined;
}
