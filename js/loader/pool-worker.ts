// One worker: the script that it runs, and what the caller can know of it without the event loop.
import { replaceLoops } from './loops.js';
import { spawnWorker } from './platform.js';

/** What a worker instantiates. */
export interface Program {
  module: WebAssembly.Module;
  memory: WebAssembly.Memory;
  loops: WebAssembly.Module | undefined;
}

// The words that a worker shares with the caller. The text of its error follows them.
const [STATE, PULSE, PULSES_LEFT, ERROR] = [0, 1, 2, 3];
const ERROR_LENGTH = 125;

// The values of STATE, which is 0 at first. Only a worker that is SERVING can touch a job.
const [SERVING, LEFT, TRAPPED] = [1, 2, 3];

/**
 * A worker that is terminated runs no `finally`, and its events cannot reach a caller that is waiting.
 * So it begins with this many asynchronous waits on PULSE, which the engine cancels when it has
 * destroyed the thread. Waking one tells the caller, at once and for certain, whether that has happened.
 */
const PULSES = 64;

/** Without a pulse, a worker is ended after so many rounds of 10 ms, and given so many to obey. */
const ROUNDS_UNTIL_ENDED = 1024;
const ROUNDS_TO_END = 256;

/**
 * The whole of a worker: the same module on the same memory, with a stack of its own. It assumes that
 * kernels call none of Emscripten's imports, and traps if they do. It is text, so that bundlers leave
 * it alone.
 */
const SCRIPT = `({ module, memory, loops, stackTop, patience, words }) => {
  const imports = {};
  for (const { module: from, name, kind } of WebAssembly.Module.imports(module)) {
    const refuse = () => { throw new Error('a kernel has called ' + name); };
    (imports[from] ??= {})[name] = kind === 'memory' ? memory : refuse;
  }
  const instantiate = () => {
    const instance = new WebAssembly.Instance(module, imports);
    instance.exports._emscripten_stack_restore(stackTop);
    if (loops) (${replaceLoops})(instance, memory, loops);
    return instance.exports;
  };
  let exports = instantiate();
  if (Atomics.waitAsync) {
    for (let i = 0; i < ${PULSES}; i++) Atomics.waitAsync(words, ${PULSE}, 0);
    Atomics.store(words, ${PULSES_LEFT}, ${PULSES});
  }
  Atomics.store(words, ${STATE}, ${SERVING});
  try {
    while (exports.lanefold_serve(patience)) exports = instantiate();
    Atomics.store(words, ${STATE}, ${LEFT});
  } catch (error) {
    words.set(new TextEncoder().encode(error).subarray(0, ${ERROR_LENGTH}), ${ERROR});
  } finally {
    Atomics.compareExchange(words, ${STATE}, ${SERVING}, ${TRAPPED});
    Atomics.notify(words, ${PULSE});
  }
}`;

export class PoolWorker {
  private readonly words = new Int32Array(new SharedArrayBuffer(4 * (ERROR + ERROR_LENGTH)));
  private end: (() => void) | undefined;
  /** Set once the thread is known to run no more. */
  private death: string | undefined;

  start(program: Program, stackTop: number, patience: number): void {
    try {
      this.end = spawnWorker(SCRIPT, { ...program, stackTop, patience, words: this.words });
    } catch {
      // A policy or a limit of the host's forbids it.
    }
  }

  /** Whether it has served and gone in good order. */
  get hasLeft(): boolean {
    return Atomics.load(this.words, STATE) === LEFT;
  }

  /** Whether it may yet write to the memory of a job that has begun. */
  get isServing(): boolean {
    return Atomics.load(this.words, STATE) === SERVING && !this.death;
  }

  /** What became of it, if it is known to have died while it served. */
  get loss(): string | undefined {
    const state = Atomics.load(this.words, STATE);
    if (state !== TRAPPED) return state === SERVING ? this.death : undefined;
    const text = Uint8Array.from(this.words.subarray(ERROR)).filter(Boolean);
    return `failed (${new TextDecoder().decode(text)})`;
  }

  /** Whether it has had so many pulses taken that a new worker should take its place. */
  get isWornOut(): boolean {
    const left = Atomics.load(this.words, PULSES_LEFT);
    return this.isServing && left > 0 && left < PULSES / 2;
  }

  /** Finds out whether it has died, in round number `round` of the caller's wait. */
  examine(round: number): void {
    if (!this.isServing) return;
    if (Atomics.load(this.words, PULSES_LEFT) === 0) {
      if (round === ROUNDS_UNTIL_ENDED) this.end?.();
      if (round === ROUNDS_UNTIL_ENDED + ROUNDS_TO_END) this.death = 'stopped answering';
    } else if (round >= 8 && (round & (round - 1)) === 0) {
      // With the time between them doubling, half of the pulses last for years.
      Atomics.sub(this.words, PULSES_LEFT, 1);
      if (Atomics.notify(this.words, PULSE, 1) === 0) this.death = 'was terminated';
    }
  }
}
