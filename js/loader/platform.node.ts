// platform.ts, for Node. Nothing here waits but a download.
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { download } from './download.js';
import { cpuQuota, spareMemory } from './limits.node.js';
import type * as browser from './platform.js';

// Node's copies are not gzipped: they are never downloaded, and zlib would add a fifth to the start.
export const unpack: typeof browser.unpack = (base64) => Buffer.from(base64, 'base64');

export const readBinary: typeof browser.readBinary = (location) => {
  if (/^(https?|data|blob):/i.test(location)) return download(location);
  return new Uint8Array(readFileSync(/^file:/i.test(location) ? new URL(location) : location));
};

export const compile: typeof browser.compile = (bytes) => new WebAssembly.Module(bytes);

export const link: typeof browser.link = (module, imports) =>
  new WebAssembly.Instance(module, imports);

export const availableThreads: typeof browser.availableThreads = () =>
  typeof SharedArrayBuffer === 'function'
    ? Math.min(availableParallelism(), Math.ceil(cpuQuota()))
    : 1;

/** V8 would reserve 512 MB for a worker's JavaScript, which is a few lines. */
const resourceLimits = { codeRangeSizeMb: 16 };

/** What a worker takes as it starts, with some to spare. Most of the addresses are malloc's. */
const WORKER_BYTES = { addresses: 256 << 20, data: 32 << 20 };

/** The rest of the room under a limit is left to the application. */
const WORKERS_SHARE = 1 / 4;

// If a worker finds no memory as it starts, V8 ends the whole process.
export const affordableWorkers: typeof browser.affordableWorkers = () => {
  const { addresses, data } = spareMemory();
  const fitting = Math.min(addresses / WORKER_BYTES.addresses, data / WORKER_BYTES.data);
  return Math.floor(WORKERS_SHARE * fitting);
};

// A test runner drops whole modules without a word, and their workers would hold each heap for ever.
// So idle workers end: after a second at first, and after up to a minute in a program that has shown
// that it comes back.
export const patienceOf: typeof browser.patienceOf = (restarts) =>
  1000 * Math.min(4 ** restarts, 60);

export const spawnWorker: typeof browser.spawnWorker = (source, workerData) => {
  const script = `(${source})(require('node:worker_threads').workerData);`;
  // The application's flags and NODE_OPTIONS (--input-type, --import) are not meant for this script.
  const worker = new Worker(script, {
    eval: true,
    workerData,
    execArgv: [],
    env: {},
    resourceLimits,
  });
  worker.on('error', () => {});
  worker.unref();
  return () => void worker.terminate();
};
