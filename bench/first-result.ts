// A new process for jobs/startup.ts: node first-result.mjs CONTENDER [MODEL].
import * as tf from '@tensorflow/tfjs';
import { startContender } from './contenders/start.js';
import { tensorTrial } from './contenders/tfjs.js';
import type { Contender } from './harness/job.js';
import { loadGraph, modelTrial, readZooModel } from './jobs/zoo.js';

export interface Startup {
  milliseconds: number;
  /** The size of the WebAssembly memory, which never shrinks. */
  heap: number;
  /** The largest value of each output. */
  peaks: number[];
}

/** Enough for every cache to fill. */
const LATER_RUNS = 3;

const [contender, name] = process.argv.slice(2);
const artifacts = name ? await readZooModel(name) : undefined;

const start = performance.now();
await startContender(contender as Contender, 1);
const trial = artifacts
  ? modelTrial(name, await loadGraph(artifacts))
  : tensorTrial(() => tf.sum([1, 2, 3]));
const { outputs } = await trial.result();
const milliseconds = performance.now() - start;

await trial.time(LATER_RUNS);
const stock = tf.backend() as unknown as { wasm: { HEAPU8: Uint8Array } };
const heap = tf.memory().heapBytesReserved ?? stock.wasm.HEAPU8.length;
const peaks = outputs.map((values) => Array.from(values).reduce((a, b) => Math.max(a, b), 0));
console.log(JSON.stringify({ milliseconds, heap, peaks } satisfies Startup));
