import { inPeers } from '../files.js';
import type { Trial } from '../harness/job.js';
import { timer } from '../measure.mjs';
import type { LoadedWorkload, Op, Values } from './workload.js';

export interface NdArray {
  readonly data: Values;
  dispose(): void;
}
type Result = NdArray | number | boolean;
type Spelling = (x: NdArray, axes?: number | number[], keepDims?: boolean) => NdArray;
type Name = Exclude<Op, 'softmax'> | 'median' | 'quantile' | 'sort' | 'std';
export interface Numpy extends Record<Name, Spelling> {
  configureWasm(options: { maxMemory: number }): void;
  array(data: ArrayLike<number>, dtype: string): NdArray;
  zeros(shape: number[], dtype: string): NdArray;
  ascontiguousarray(x: NdArray): NdArray;
  exp(x: NdArray): NdArray;
  subtract(a: NdArray, b: NdArray): NdArray;
  divide(a: NdArray, b: NdArray): NdArray;
}

const release = (result: Result): void => {
  if (typeof result === 'object') result.dispose();
};

function softmax(np: Numpy, x: NdArray, axis: number): NdArray {
  const max = np.max(x, axis, true);
  const shifted = np.subtract(x, max);
  const powers = np.exp(shifted);
  const total = np.sum(powers, axis, true);
  const result = np.divide(powers, total);
  [max, shifted, powers, total].forEach(release);
  return result;
}

/** Its `transpose` only makes a view; the others' moves the data. */
function transpose(np: Numpy, x: NdArray, permutation: number[]): NdArray {
  const view = np.transpose(x, permutation);
  const result = np.ascontiguousarray(view);
  view.dispose();
  return result;
}

let library: Numpy | undefined;

/** numpy-ts, with heap enough that no array falls back to JavaScript. */
export async function loadNumpy(): Promise<Numpy> {
  if (library) return library;
  const file = 'window' in globalThis ? 'numpy-ts.browser.js' : 'esm/index.js';
  const np: Numpy = await import(inPeers(`numpy-ts/dist/${file}`));
  np.configureWasm({ maxMemory: 2 ** 30 });
  library = np;
  return np;
}

export function toNumpy(
  np: Numpy,
  values: ArrayLike<number>,
  shape: number[],
  dtype: string,
): NdArray {
  const x = np.zeros(shape, dtype);
  x.data.set(values);
  return x;
}

/** Copies a result's values, and frees it. */
export function fromNumpy(result: Result): ArrayLike<number> {
  const values = typeof result === 'object' ? result.data.slice() : [Number(result)];
  release(result);
  return values;
}

export async function numpyTrial({
  op,
  input,
  shape,
  dtype,
  axes,
}: LoadedWorkload): Promise<Trial> {
  const np = await loadNumpy();
  const x = toNumpy(np, input, shape, dtype);
  const whole = axes.length === shape.length && op !== 'cumsum';
  const axis = whole ? undefined : axes.length === 1 ? axes[0] : axes;
  const compute = (): Result => {
    if (op === 'softmax') return softmax(np, x, axes[0]);
    return op === 'transpose' ? transpose(np, x, axes) : np[op](x, axis);
  };
  return {
    time: timer(() => release(compute())),
    // Its sums of integers are BigInts.
    result: () => ({ outputs: [Float64Array.from(fromNumpy(compute()), Number)] }),
    dispose: () => x.dispose(),
  };
}
