import { REDUCTIONS, type ReductionWith, reductionsWith } from '../common/reductions.js';
import type { HeapDtype } from './dtypes.js';

/** The backend's reductions, from the table in src/kernels/reduce/op.h. */
export type ReduceOp = ReductionWith<{ inTfjs: true }>;

export const REDUCE_OPS: ReduceOp[] = reductionsWith({ inTfjs: true });

/** The reductions that TF.js has kernels for, and those kernels' names. */
export const TFJS_KERNELS = {
  sum: 'Sum',
  mean: 'Mean',
  prod: 'Prod',
  min: 'Min',
  max: 'Max',
  all: 'All',
  any: 'Any',
  argmin: 'ArgMin',
  argmax: 'ArgMax',
} as const satisfies Partial<Record<ReduceOp, string>>;

export function outputDtype(op: ReduceOp, input: HeapDtype): HeapDtype {
  return REDUCTIONS[op].tfjsTypes[input];
}
