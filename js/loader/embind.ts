import { adoptModule, type Binary, compileBinary, type WasmUrl } from './binary.js';
import { replaceLoops } from './loops.js';
import { availableThreads } from './platform.js';
import { type Glue, instantiate, recoveryOf, runtimeOf } from './runtime.js';
import { run, type Task, wait } from './task.js';
import { Workers } from './workers.js';

export interface LoadOptions {
  wasmUrl?: WasmUrl;
  /** Comes before `wasmUrl`. Its memory is not shared, so it runs on one thread. */
  wasmModule?: WebAssembly.Module;
  /** The caller's included. Default: 1. */
  threads?: number | 'auto';
}

/** None of these methods is for a callback that wasm is waiting on: they take the module to be idle. */
export interface Loaded<Exports> {
  /** What Embind binds. Call `recover` first. */
  readonly exports: Exports;
  readonly memory: WebAssembly.Memory;
  /** The most that will ever work on one job. */
  readonly threads: number;
  /**
   * Mends what a call that was cut short has left. Until then workers may still be running it, so
   * this must come before any call into the module and any write to its memory. It is very quick.
   */
  recover(): void;
  /** A block that starts a cache line, or zero if there is no room. These two `recover` by themselves. */
  allocate(bytes: number): number;
  release(address: number): void;
  /** Ends the workers. They start by themselves, the first time and again, when there is work. */
  stopWorkers(): void;
}

/** A side module whose loops are faster than the main module's own, but not needed. */
export interface SideModule {
  /** Nothing, if this engine cannot use it. */
  compile(shared: boolean, wasmUrl?: WasmUrl): Task<WebAssembly.Module | undefined>;
  /** Told why the module has been loaded without it. */
  onFailure(error: unknown): void;
}

/** Reductions saturate memory with few cores, so more threads than this only contend. */
const MAX_AUTOMATIC_THREADS = 8;

/** Holds back the failure of a side module, which is reported only if the main one has loaded. */
function* attempt<T>(task: Task<T>): Task<() => T> {
  try {
    const value = yield* task;
    return () => value;
  } catch (error) {
    return () => {
      throw error;
    };
  }
}

/**
 * Loads an Embind module. Its memory is shared only if more than one thread can use it. The loops of
 * `side` are used on every thread or on none.
 */
export function* loadEmbind<Exports>(
  glue: Glue<Exports>,
  binary: Binary,
  { wasmUrl, wasmModule, threads = 1 }: LoadOptions,
  side?: SideModule,
): Task<Loaded<Exports>> {
  const wanted = threads === 'auto' ? MAX_AUTOMATIC_THREADS : threads;
  // Threads beyond the cores would only take turns, and keep each other waiting.
  const count = wanted === 1 || wasmModule ? 1 : Math.min(wanted, availableThreads());
  const shared = count > 1;
  const compiling = wasmModule
    ? adoptModule(binary, wasmModule)
    : run(compileBinary(binary, shared, wasmUrl));
  const compilingLoops = side && run(attempt(side.compile(shared, wasmUrl)));
  const { module, memory: limits } = yield* wait(compiling);
  let memory: WebAssembly.Memory;
  try {
    memory = new WebAssembly.Memory(limits);
  } catch (error) {
    // A shared memory reserves its maximum at once, which phones may refuse.
    if (shared) return yield* loadEmbind(glue, binary, { wasmUrl }, side);
    throw error;
  }
  const { exports, instance } = yield* instantiate(glue, module, memory, () => workers);
  const runtime = runtimeOf(instance);
  let loops: WebAssembly.Module | undefined;
  try {
    loops = (yield* wait(compilingLoops))?.();
    if (loops) replaceLoops(instance, memory, loops);
  } catch (error) {
    loops = undefined;
    side?.onFailure(error);
  }
  const workers: Workers | undefined = shared
    ? new Workers(count - 1, { module, memory, loops }, runtime)
    : undefined;
  const recover = recoveryOf(runtime);
  const { malloc, free } = runtime;
  return {
    exports,
    memory,
    threads: shared ? count : 1,
    recover,
    allocate(bytes): number {
      recover();
      return malloc(bytes) >>> 0;
    },
    release(address): void {
      recover();
      free(address);
    },
    stopWorkers(): void {
      recover();
      runtime.lanefold_stop();
    },
  };
}
