// Where the loader reaches into what Emscripten generates. The version is pinned, so an assumption
// that fails means a faulty build, and is an error.
import { link } from './platform.js';
import { run, type Task, wait } from './task.js';

/** What every Embind module also exports plainly: from wasm/common/, and from Emscripten. */
export interface Runtime {
  /** Zero if there is no room. Addresses above 2 GiB come back negative. */
  malloc(bytes: number): number;
  free(address: number): void;
  lanefold_open(maySleep: boolean): void;
  lanefold_stop(): void;
  lanefold_abandon(): void;
  emscripten_stack_get_current(): number;
  _emscripten_stack_restore(pointer: number): void;
}

export type Glue<Exports> = (options: unknown) => Promise<Exports>;
type Receiver = (instance: WebAssembly.Instance) => void;

function assume(holds: boolean, assumption: string): void {
  if (holds) return;
  throw new Error(
    `lanefold: in this build it is not true that ${assumption}. Build it with the pinned Emscripten.`,
  );
}

/**
 * Instantiates a compiled module on `memory`, through the glue that Emscripten wrote for it. It
 * assumes that the glue takes the memory and the instance from its options, and keeps those as
 * `Module`, where wasm/common/threads.cc finds `workers`.
 */
export function* instantiate<Exports>(
  glue: Glue<Exports>,
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  workers: () => unknown,
): Task<{ exports: Exports; instance: WebAssembly.Instance }> {
  let instance: WebAssembly.Instance | undefined;
  let importedMemory: unknown;
  const options: Record<string, unknown> = { wasmMemory: memory, workers };
  const starting = new Promise<Exports>((resolve, reject) => {
    // The glue never hears of a failure in its hook, so that goes straight to our own promise.
    function* provide(imports: WebAssembly.Imports, done: Receiver): Task<void> {
      importedMemory = imports.env?.memory;
      try {
        instance = yield* wait(link(module, imports));
        done(instance);
      } catch (error) {
        reject(error);
      }
    }
    options.instantiateWasm = (imports: WebAssembly.Imports, done: Receiver) =>
      void run(provide(imports, done));
    glue(options).then(resolve, reject);
  });
  // The Node build's glue does not wait for an instance that it already has.
  const exports = options.calledRun ? (options as Exports) : yield* wait(starting);
  assume(importedMemory === memory, 'the glue uses wasmMemory and instantiateWasm');
  assume((exports as { workers?: unknown }).workers === workers, 'the glue keeps its options');
  return { exports, instance: instance as WebAssembly.Instance };
}

/** It assumes that two of Emscripten's exports read and set the C stack pointer. Workers do too. */
export function runtimeOf(instance: WebAssembly.Instance): Runtime {
  const runtime = instance.exports as unknown as Runtime;
  const { emscripten_stack_get_current: get, _emscripten_stack_restore: set } = instance.exports;
  assume(typeof get === 'function' && typeof set === 'function', 'the stack has its two exports');
  const top = runtime.emscripten_stack_get_current();
  runtime._emscripten_stack_restore(top - 16);
  assume(runtime.emscripten_stack_get_current() === top - 16, 'the stack pointer can be set');
  runtime._emscripten_stack_restore(top);
  return runtime;
}

/**
 * Returns a function that puts an idle module in order, if its last call was cut short.
 *
 * An exception or a timeout unwinds wasm without running any of it, and a timeout skips `finally`
 * too. The C stack pointer then stays below its top, because every job runs within a stack frame.
 */
export function recoveryOf(runtime: Runtime): () => void {
  const stackPointer = runtime.emscripten_stack_get_current;
  const top = stackPointer();
  return () => {
    if (stackPointer() === top) return;
    // Workers read the dead frames until the job is abandoned, so that must come first.
    runtime.lanefold_abandon();
    runtime._emscripten_stack_restore(top);
  };
}
