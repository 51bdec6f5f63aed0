// What the compound ops of lanefold/ops and the kernels behind them agree on.
import { REDUCE_OPS, type ReduceOp, TFJS_KERNELS } from './reduce-ops.js';

/** The reductions that TF.js has no kernel for. */
export type CompoundReduction = Exclude<ReduceOp, keyof typeof TFJS_KERNELS>;

export const COMPOUND_REDUCTIONS = REDUCE_OPS.filter(
  (op): op is CompoundReduction => !(op in TFJS_KERNELS),
);

export type CompoundOp = CompoundReduction | 'moments' | 'quantile' | 'softmax' | 'logSoftmax';

export type ReductionAttrs = {
  /** Distinct, ascending and not negative. */
  axes: number[];
  keepDims: boolean;
  /** The correction of a variance, or the order of a norm. */
  parameter: number;
};

/** The value that lies `fraction` of the way from that of `rank`, counted from the least, to the next. */
export type QuantileAttrs = Omit<ReductionAttrs, 'parameter'> & { rank: number; fraction: number };

export type SoftmaxAttrs = { axis: number };

/** The prefix keeps these apart from any kernel that TF.js has or may gain. */
export function kernelNameOf(op: CompoundOp | 'random'): string {
  return `Lanefold${op.charAt(0).toUpperCase()}${op.slice(1)}`;
}
