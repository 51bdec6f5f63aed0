// lanefold/core: the kernels on data as it comes. Nothing here may import TF.js.
export type { QuantileMethod } from './common/quantiles.js';
export {
  Accumulator,
  type AccumulatorOp,
  type AccumulatorOptions,
  type Chunk,
  type ReadOptions,
} from './core/accumulator.js';
export {
  logSoftmax,
  type ScanOptions,
  type SoftmaxOptions,
  scan,
  softmax,
} from './core/along-axis.js';
export { type CovarianceOptions, correlation, covariance } from './core/covariance.js';
export {
  type CanonicalRequest,
  canonicalRequest,
  type Dialect,
  type ForeignOp,
  runOp,
} from './core/dialects.js';
export { type InitOptions, init } from './core/engine.js';
export { groupBy } from './core/group-by.js';
export type { GroupOp, GroupOptions } from './core/group-types.js';
export { type Histogram, type HistogramOptions, histogram } from './core/histogram.js';
export { hold } from './core/hold.js';
export { cosine, inner } from './core/inner.js';
export type { Key } from './core/key-map.js';
export type { Keys } from './core/keys.js';
export { reduce } from './core/reduce.js';
export type { ReduceOp, ReduceOptions } from './core/reduce-types.js';
export { argSort, type SortOptions, sort, type TopKOptions, topK } from './core/sort.js';
export type { AccumulatorState } from './core/state.js';
export type { DType, Held, Indices64, Input, InputArray, Result } from './core/types.js';
