import type { Jobs, Reply, Request } from './protocol.js';

/** A job that takes longer to load lets the others go first. */
const LOADING_TURN_MILLISECONDS = 2000;
/** A download may never end, and never fail either. */
const STALLED_MILLISECONDS = 20_000;

export interface Listener<Report> {
  /** What the job is called while others wait for it. */
  name: string;
  onReport(report: Report): void;
  /** Told why the job is not at work, in words for the visitor; and nothing once it is. */
  onDelay(reason?: string): void;
  /** Once it aborts, the listener hears no more and the job's promise rejects. */
  signal?: AbortSignal;
}

let queue: Promise<unknown> = Promise.resolve();
/** The job at work, and then those that wait. */
const line: { name: string; onWait(ahead: string): void }[] = [];

function tellWaiting(): void {
  for (const { onWait } of line.slice(1)) onWait(line[0].name);
}

function inTurn<T>(job: (typeof line)[0], use: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  line.push(job);
  tellWaiting();
  const turn = queue.then(use).finally(() => {
    line.shift();
    tellWaiting();
  });
  queue = turn.catch(() => {});
  return new Promise((resolve, reject) => {
    signal?.addEventListener('abort', () => reject(signal.reason));
    turn.then(resolve, reject);
  });
}

const sleep = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Runs a job while no other runs, so that no two disturb each other's times. Each gets a worker of
 * its own: ending it is the only way to stop a kernel midway, or to free a wasm heap. An input that
 * is a bitmap is handed over.
 */
export async function runJob<Kind extends keyof Jobs>(
  kind: Kind,
  input: Jobs[Kind]['input'],
  { name, onReport, onDelay, signal }: Listener<Jobs[Kind]['report']>,
): Promise<void> {
  let worker: Worker | undefined;
  const ask = (message: Request | 'go', transfer: Transferable[] = []): Promise<void> =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener('abort', () => reject(signal.reason));
      // Both files are at the top of the built site.
      worker ??= new Worker(new URL('worker.js', import.meta.url), { type: 'module' });
      worker.onerror = (event) => reject(new Error(event.message || 'worker.js did not load'));
      worker.onmessage = ({ data }: MessageEvent<Reply<Jobs[Kind]['report']>>) => {
        if (signal?.aborted) return;
        if ('report' in data) onReport(data.report);
        else if ('failure' in data) reject(new Error(data.failure));
        else resolve();
      };
      worker.postMessage(message, transfer);
    });
  const announce = (reason?: string): void => {
    if (!signal?.aborted) onDelay(reason);
  };
  const job = { name, onWait: (ahead: string) => announce(`Waiting for ${ahead} to end…`) };
  const work = (): Promise<void> => {
    announce();
    return ask('go');
  };
  const start = async () => {
    announce('Loading…');
    const stall = setTimeout(
      announce,
      STALLED_MILLISECONDS,
      'Still loading. Check the connection…',
    );
    const loading = ask({ kind, input }, input instanceof ImageBitmap ? [input] : []).finally(() =>
      clearTimeout(stall),
    );
    const isLoaded = Promise.race([loading.then(() => true), sleep(LOADING_TURN_MILLISECONDS)]);
    return (await isLoaded) ? work() : { loading };
  };

  try {
    const late = await inTurn(job, start, signal);
    if (!late) return;
    await late.loading;
    await inTurn(job, work, signal);
  } finally {
    worker?.terminate();
  }
}
