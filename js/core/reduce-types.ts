// Which options each op of `reduce` takes, and the type of its result.
import type { NormOrder } from '../common/norms.js';
import type { ReductionWith } from '../common/reductions.js';
import type { Axes } from '../common/shapes.js';
import type { OrderOp, QuantileOp, QuantileOptions } from './quantiles.js';
import type {
  BigDType,
  Countable,
  DType,
  ElementType,
  Input,
  MayHaveGaps,
  RealType,
  TotalType,
} from './types.js';

/** The ops whose partial results merge, and so those of streams and groups. */
export type SummaryOp = ReductionWith<{ isSummary: true }>;
export type SpreadOp = ReductionWith<{ takesCorrection: true }>;
type WeightedOp = ReductionWith<{ takesWeights: true }>;

type TotalOp = ReductionWith<{ result: 'total' }>;
type RealOp = Exclude<ReductionWith<{ result: 'real' }>, 'powerNorm'> | 'norm' | OrderOp;
type ElementOp = ReductionWith<{ result: 'element' }>;
type TruthOp = ReductionWith<{ result: 'truth' }>;
type IndexOp = ReductionWith<{ result: 'index' }> | 'argMin' | 'argMax';

export type ReduceOp = TotalOp | RealOp | ElementOp | TruthOp | IndexOp | 'count';

/** Whether elements can be missing, from the input itself or through `where`. */
export type Gaps<X, Where> = MayHaveGaps<X> | (Where extends undefined ? false : true);

/** An integer extreme is float64 where it needs NaN, for an output that has no elements. */
// biome-ignore format: one case a line.
type EmptyType<Op, D> =
  Op extends ElementOp ? (D extends 'float32' | 'float16' ? never : 'float64')
  : Op extends 'minAbs' ? (D extends BigDType ? 'float64' : never)
  : never;

/**
 * The dtype of the result of `Op`, for an input of `D` and weights of `W`. `HasGaps` includes `true` if
 * all of an output's elements may be missing.
 */
export type ReducedType<Op extends ReduceOp, D extends DType, W = undefined, HasGaps = false> =
  FullType<Op, D, W> | (true extends HasGaps ? EmptyType<Op, D> : never);

// biome-ignore format: one case a line.
type FullType<Op extends ReduceOp, D extends DType, W> =
  Op extends TotalOp ? (W extends undefined ? TotalType<D> : RealType<D>)
  : Op extends RealOp ? RealType<D>
  : Op extends ElementOp ? ElementType<D>
  : Op extends TruthOp ? 'bool'
  : Op extends IndexOp ? 'int32'
  : 'float64';

/** `T`, if any of `Op` is among `Takers`. */
export type For<Op, Takers, T> = Op extends Takers ? T : never;

/** What all of `Op` can read. */
export type InputFor<Op> = Input | ([Op] extends ['count'] ? Countable : never);

export interface ReduceOptions<Op extends ReduceOp = ReduceOp, W = undefined, Where = Input> {
  /** One axis or several, negative ones counting from the end. Default: all. `[]` means none. */
  axes?: Axes;
  /** Keeps each reduced axis, with an extent of 1. */
  keepDims?: boolean;
  /** Leaves out the elements where it is false or zero. Of the input's rank, with 1 where it repeats. */
  where?: Where;
  /** How many times each element counts. Shaped like `where`. */
  weights?: W & For<Op, WeightedOp, unknown>;
  /** The divisor is n - correction. Default: 0. */
  correction?: For<Op, SpreadOp, number>;
  /** As in `tf.norm`, or any positive number. Default: `'euclidean'`. */
  ord?: For<Op, 'norm', NormOrder>;
  /** From 0 to 1. The quantiles need it, and a list adds a leading axis to their results. */
  q?: For<Op, QuantileOp, QuantileOptions['q']>;
  /** What a quantile is between two values, as in NumPy. Default: `'linear'`. */
  method?: For<Op, QuantileOp, QuantileOptions['method']>;
}
