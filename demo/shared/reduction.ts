import { formatList } from './format.js';

const TFJS_OPS = ['sum', 'mean', 'prod', 'min', 'max', 'argMin', 'argMax'] as const;
const COMPOUND_OPS = ['variance', 'std', 'logSumExp', 'nanMean'] as const;

export const OPS = [...TFJS_OPS, ...COMPOUND_OPS];
export type Op = (typeof OPS)[number];

export interface Reduction<Name extends Op = Op> {
  op: Name;
  shape: number[];
  axes: number[];
}

/** In TF.js these take one axis, and no `keepDims`. */
export const findsIndex = (op: Op): op is 'argMin' | 'argMax' => op === 'argMin' || op === 'argMax';

/** Whether the op comes from `lanefold/ops`. */
export const isCompound = (op: Op): op is (typeof COMPOUND_OPS)[number] =>
  COMPOUND_OPS.some((name) => name === op);

/** The call, as a program would write it. */
export function spell({ op, axes }: Reduction, keepDims = false): string {
  const axis = findsIndex(op) ? axes[0] : formatList(axes);
  return `${isCompound(op) ? '' : 'tf.'}${op}(x, ${axis}${keepDims ? ', true' : ''})`;
}
