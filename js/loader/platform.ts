// What the loader needs of a browser. The Node build takes platform.node.ts in this file's place.
import { download } from './download.js';
import type { Soon } from './task.js';

/** Inflates gzipped base64. */
export const unpack: (base64: string) => Soon<Uint8Array<ArrayBuffer>> = async (base64) => {
  const text = atob(base64);
  const gzipped = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) gzipped[i] = text.charCodeAt(i);
  const stream = new Response(gzipped).body?.pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
};

export const readBinary: (location: string) => Soon<Uint8Array<ArrayBuffer>> = download;

export const compile = (bytes: BufferSource): Soon<WebAssembly.Module> =>
  WebAssembly.compile(bytes);

export const link = (
  module: WebAssembly.Module,
  imports: WebAssembly.Imports,
): Soon<WebAssembly.Instance> => WebAssembly.instantiate(module, imports);

/** How many threads can share a wasm memory and run at once. */
export function availableThreads(): number {
  const canShare = globalThis.crossOriginIsolated && typeof Worker === 'function';
  return canShare ? navigator.hardwareConcurrency || 1 : 1;
}

/** How many more workers it is safe to try to start. */
export function affordableWorkers(): number {
  return Number.POSITIVE_INFINITY;
}

/**
 * For how many milliseconds a worker waits for a job before it ends, or -1 for no limit. A page's
 * workers end with it, and could not start again in time for the task that needs them.
 */
export function patienceOf(_restarts: number): number {
  return -1;
}

/**
 * Calls the function whose source is `source` with `data`, on a new thread that may fail to start.
 * Returns a function that ends the thread.
 */
export function spawnWorker(source: string, data: unknown): () => void {
  const script = `onmessage = (event) => { (${source})(event.data); postMessage(0); };`;
  const url = URL.createObjectURL(new Blob([script], { type: 'text/javascript' }));
  try {
    const worker = new Worker(url);
    worker.onerror = (event) => event.preventDefault();
    const end = (): void => {
      worker.terminate();
      workers.delete(worker);
    };
    worker.onmessage = end;
    worker.postMessage(data);
    workers.add(worker);
    return end;
  } finally {
    URL.revokeObjectURL(url);
  }
}

/** A browser may collect a worker that nothing refers to. */
const workers = new Set<Worker>();
