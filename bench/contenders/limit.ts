import { sizeOf } from '../data.js';
import { inProject, readBytes } from '../files.js';
import type { Trial } from '../harness/job.js';
import { timer } from '../measure.mjs';
import { isReduction, type Workload } from './workload.js';

/** The exports of bench/limit.cc. */
interface Loops {
  load(input: number, bytes: number): number;
  copy(input: number, bytes: number, output: number): void;
}

const PAGE_BYTES = 65536;
const STEP_BYTES = 128;
/** On fewer elements, a call's overhead is all that is measured, and the limit has none. */
const MIN_ELEMENTS = 4096;

const memory = new WebAssembly.Memory({ initial: 1, maximum: 65536, shared: true });
let library: Loops | undefined;

async function start(): Promise<Loops> {
  // A side module imports all of these, though the loops use only the memory.
  const env = {
    memory,
    __memory_base: 0,
    __table_base: 0,
    __indirect_function_table: new WebAssembly.Table({ element: 'anyfunc', initial: 0 }),
    __stack_pointer: new WebAssembly.Global({ value: 'i32', mutable: true }),
  };
  const binary = await readBytes(inProject('build/wasm/limit.wasm'));
  return (await WebAssembly.instantiate(binary, { env })).instance.exports as unknown as Loops;
}

/** Loads the input of a reduction, and copies that of any other op. */
export async function limitTrial(workload: Workload): Promise<Trial | undefined> {
  const elements = sizeOf(workload.shape);
  if (elements < MIN_ELEMENTS) return undefined;
  library ??= await start();
  const { load, copy } = library;
  const bytes =
    Math.ceil((elements * (workload.dtype === 'bool' ? 1 : 4)) / STEP_BYTES) * STEP_BYTES;
  const missing = 2 * bytes - memory.buffer.byteLength;
  if (missing > 0) memory.grow(Math.ceil(missing / PAGE_BYTES));
  // Pages that were never written all map to one, which would stay in cache.
  new Uint8Array(memory.buffer).fill(1, 0, 2 * bytes);
  return {
    time: timer(isReduction(workload) ? () => load(0, bytes) : () => copy(0, bytes, bytes)),
    result: () => ({ outputs: [] }),
  };
}
