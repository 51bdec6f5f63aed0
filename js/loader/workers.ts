import { affordableWorkers, patienceOf } from './platform.js';
import { PoolWorker, type Program } from './pool-worker.js';
import type { Runtime } from './runtime.js';

/** As large as the main thread's, in cmake/wasm.cmake. */
const STACK_BYTES = 1 << 20;

/** The place of one worker after another. */
interface Seat {
  /** Only one that has left in good order is replaced, so a start that fails is not tried again. */
  worker?: PoolWorker;
  /** Zero until the first worker needs it. */
  stack: number;
  starts: number;
}

/** Whether this thread may block, which a page's main thread may not. */
function maySleep(): boolean {
  try {
    return Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 1) === 'not-equal';
  } catch {
    return false;
  }
}

/**
 * The threads that serve a module's pool, which can finish any job without them. The pool calls these
 * methods from within an op: they are `ThreadPool::Owner` of src/base/thread_pool.h.
 */
export class Workers {
  private readonly seats: Seat[];

  constructor(
    count: number,
    private readonly program: Program,
    private readonly runtime: Runtime,
  ) {
    this.seats = Array.from({ length: count }, () => ({ stack: 0, starts: 0 }));
    runtime.lanefold_open(maySleep());
  }

  /** Fills the empty seats. */
  recruit(): void {
    const empty = this.seats.filter(({ worker }) => !worker || worker.hasLeft);
    if (empty.length === 0) return;
    for (const seat of empty) seat.worker = new PoolWorker();
    for (const seat of empty.slice(0, affordableWorkers())) {
      seat.stack ||= this.runtime.malloc(STACK_BYTES);
      if (seat.stack === 0) continue;
      seat.worker?.start(this.program, (seat.stack + STACK_BYTES) & -16, patienceOf(seat.starts++));
    }
  }

  /**
   * The pool does not know which worker it is waiting for. So if one has died, the others are sent
   * away, and a task that is unfinished once they have left was the dead one's.
   */
  isDeserted(round: number): boolean {
    const workers = this.seats.flatMap(({ worker }) => worker ?? []);
    for (const worker of workers) worker.examine(round);
    if (!workers.some((worker) => worker.loss || worker.isWornOut)) return false;
    this.runtime.lanefold_stop();
    return !workers.some((worker) => worker.isServing);
  }

  fail(): never {
    const loss = this.seats.map(({ worker }) => worker?.loss).find(Boolean);
    throw new Error(
      `lanefold: a worker thread ${loss}, so this call has no result. ` +
        'Later calls will run on one thread.',
    );
  }
}
