// One op on one shape, as each library is asked for it.
import { sizeOf, uniform } from '../data.js';

const REDUCTIONS = ['sum', 'mean', 'prod', 'min', 'max', 'argmax', 'any'] as const;
const OPS = [...REDUCTIONS, 'softmax', 'cumsum', 'transpose'] as const;
export type Op = (typeof OPS)[number];

export interface Workload {
  op: Op;
  dtype: 'float32' | 'int32' | 'bool';
  shape: number[];
  /** For a transpose, the permutation. */
  axes: number[];
}

export type Values = Float32Array<ArrayBuffer> | Int32Array<ArrayBuffer> | Uint8Array<ArrayBuffer>;

export interface LoadedWorkload extends Workload {
  input: Values;
}

export const isReduction = ({ op }: Workload): boolean => REDUCTIONS.some((name) => name === op);

function inputFor({ op, dtype, shape, axes }: Workload): Values {
  const size = sizeOf(shape);
  const terms = sizeOf(axes.map((axis) => shape[axis]));
  // About half the outputs are false, so that stopping at the first true gains little.
  if (dtype === 'bool') return new Uint8Array(uniform(size, 1).map((x) => +(x * terms < 0.7)));
  if (dtype === 'int32') return new Int32Array(uniform(size, 1, 0, 1000));
  if (op === 'prod') return uniform(size, 1, 1 - terms ** -0.5 / 2, 1 + terms ** -0.5 / 2);
  return op === 'softmax' ? uniform(size, 1, -6, 6) : uniform(size, 1);
}

export function load(workload: Workload): LoadedWorkload {
  return { ...workload, input: inputFor(workload) };
}

function findFault({ op, shape, axes }: Workload): string | undefined {
  if (sizeOf(shape) === 0) return 'is empty';
  if (
    axes.some(
      (axis, i) => axis >= shape.length || (i > 0 && op !== 'transpose' && axis <= axes[i - 1]),
    )
  ) {
    return 'needs axes in increasing order, below its rank';
  }
  if (['argmax', 'softmax', 'cumsum'].includes(op) && axes.length > 1) return 'takes one axis';
  return undefined;
}

/** Reads a workload as the command line spells it: `sum:1024x17:0` or `max:8x8x8:0,2:int32`. */
export function parseWorkload(name: string): Workload {
  const pattern = `^(${OPS.join('|')}):(\\d+(?:x\\d+)*):(\\d+(?:,\\d+)*)(?::(float32|int32|bool))?$`;
  const [, op, shape, axes, dtype] = name.match(pattern) ?? [];
  if (!op) throw new Error(`'${name}' is not OP:SHAPE:AXES[:DTYPE], with OP one of ${OPS}`);
  const workload = {
    op: op as Op,
    dtype: (dtype ?? (op === 'any' ? 'bool' : 'float32')) as Workload['dtype'],
    shape: shape.split('x').map(Number),
    axes: axes.split(',').map(Number),
  };
  const fault = findFault(workload);
  if (fault) throw new Error(`'${name}' ${fault}`);
  return workload;
}
