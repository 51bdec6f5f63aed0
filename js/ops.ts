// lanefold/ops: each is one kernel on our backend, and composed from TF.js ops elsewhere.
// This file reads the arguments; js/tfjs/ops/ has the mathematics.
import {
  reshape,
  stack,
  Tensor,
  type TensorContainer,
  type TensorLike,
  tensor,
  tidy,
  zeros,
} from '@tensorflow/tfjs-core';
import { type NormOrder, parseNorm } from './common/norms.js';
import { checkOptions, describe, parseCorrection } from './common/options.js';
import { parseMethod, parseQ, type QuantileMethod } from './common/quantiles.js';
import type { ReductionWith } from './common/reductions.js';
import { type Axes, axisMask, checkRank, parseAxis, reducedShape, show } from './common/shapes.js';
import type { ReductionAttrs, SoftmaxAttrs } from './tfjs/compound.js';
import { isHeapDtype } from './tfjs/dtypes.js';
import type { Reduction } from './tfjs/ops/define.js';
import * as exponentials from './tfjs/ops/exponentials.js';
import * as nan from './tfjs/ops/nan.js';
import * as norms from './tfjs/ops/norms.js';
import * as order from './tfjs/ops/quantile.js';
import * as spread from './tfjs/ops/spread.js';

export { dropout, randomNormal, randomUniform } from './tfjs/ops/random.js';
export type { Axes, NormOrder, QuantileMethod };

/** Arrays as JSON gives them: `null` and `undefined` stand for NaN. */
type WithGaps = readonly (number | boolean | null | undefined | WithGaps)[];
type Input = Tensor | TensorLike | WithGaps;

/** What is taken from the count before dividing by it: 0 for a population, 1 for a sample. */
export type Correction = number | { correction?: number };

function badDtype(op: string, dtype: string, detail = ''): TypeError {
  return new TypeError(`${op}: dtype ${dtype} is not one of float32, int32 and bool${detail}`);
}

/** TF.js alone would read null and '' as 0, and take the type of all from the first element. */
function fromArray(op: string, array: readonly unknown[]): Tensor {
  let isFloat = false;
  const read = (item: unknown): unknown => {
    if (Array.isArray(item)) return Array.from(item, read);
    if (typeof item === 'boolean' || ArrayBuffer.isView(item)) return item;
    isFloat = true;
    if (typeof item === 'number' || item == null) return item ?? Number.NaN;
    throw badDtype(op, typeof item, `; the array holds ${describe(item)}`);
  };
  const values = read(array) as TensorLike;
  return tensor(values, undefined, isFloat ? 'float32' : undefined);
}

function toTensor(op: string, x: Input): Tensor {
  if (x instanceof Tensor) return x;
  if (Array.isArray(x)) return fromArray(op, x);
  if (ArrayBuffer.isView(x) || typeof x === 'number' || typeof x === 'boolean') return tensor(x);
  throw new TypeError(`${op}: expected a tensor, an array or a number, got ${show(x)}`);
}

/** Runs `body` on the checked input, and disposes of all that it made but its result. */
function run<T extends TensorContainer>(op: string, input: Input, body: (x: Tensor) => T): T {
  return tidy(op, () => {
    const x = toTensor(op, input);
    if (!isHeapDtype(x.dtype)) throw badDtype(op, x.dtype);
    checkRank(op, x.rank);
    return body(x);
  });
}

function listAxes(op: string, x: Tensor, axis: Axes): number[] {
  // As in TF.js's own ops, the axes may be what `dataSync()` gave.
  const mask = axisMask(
    op,
    ArrayBuffer.isView(axis) ? Array.from(axis as readonly number[]) : axis,
    x.rank,
  );
  return [...x.shape.keys()].filter((i) => mask & (1 << i));
}

function attrsOf(
  op: string,
  x: Tensor,
  axis: Axes,
  keepDims: boolean,
  parameter = 0,
): ReductionAttrs {
  if (typeof keepDims === 'object' && keepDims !== null) {
    throw new TypeError(`${op}: keepDims must be a boolean, got an object; options come after it`);
  }
  return { axes: listAxes(op, x, axis), keepDims: Boolean(keepDims), parameter };
}

function correctionOf(op: string, given: Correction): number {
  if (typeof given !== 'object' || given === null) return parseCorrection(op, given);
  checkOptions(op, given, ['correction']);
  return parseCorrection(op, given.correction ?? 0);
}

function reduction(op: ReductionWith<{ takesCorrection: false }> | 'median', reduce: Reduction) {
  return <T extends Tensor>(x: Input, axis: Axes = null, keepDims = false): T =>
    run(op, x, (x) => reduce(x, attrsOf(op, x, axis, keepDims)) as T);
}

function corrected(op: ReductionWith<{ takesCorrection: true }>, reduce: Reduction) {
  return <T extends Tensor>(
    x: Input,
    axis: Axes = null,
    keepDims = false,
    correction: Correction = 0,
  ): T =>
    run(op, x, (x) => reduce(x, attrsOf(op, x, axis, keepDims, correctionOf(op, correction))) as T);
}

function normalizer(op: string, normalize: (x: Tensor, attrs: SoftmaxAttrs) => Tensor) {
  return <T extends Tensor>(x: T | TensorLike | WithGaps, axis = -1): T =>
    run(op, x, (x) => {
      // As in TF.js, a scalar is a line of one.
      if (x.rank === 0 && axis === -1) return reshape(normalize(reshape(x, [1]), { axis: 0 }), []);
      const along = parseAxis(op, axis, x.rank);
      return normalize(exponentials.asLogits(x, along), { axis: along });
    }) as T;
}

/** The mean and the population variance, as `tf.moments` has them. */
export function moments(
  x: Input,
  axis: Axes = null,
  keepDims = false,
): { mean: Tensor; variance: Tensor } {
  return run('moments', x, (x) => {
    const [mean, variance] = spread.moments(x, attrsOf('moments', x, axis, keepDims));
    return { mean, variance };
  });
}

/**
 * As `tf.norm`: a vector norm over one axis or, with no `axis`, over all elements; a matrix norm
 * over two. A vector's order may also be any positive number.
 */
export function norm(
  x: Input,
  ord: NormOrder = 'euclidean',
  axis: Axes = null,
  keepDims = false,
): Tensor {
  return run('norm', x, (x) => {
    const attrs = attrsOf('norm', x, axis, keepDims);
    if (axis != null && x.rank > 1 && ![1, 2].includes(attrs.axes.length)) {
      throw new RangeError(`norm: invalid axis ${show(axis)}; it takes one or two`);
    }
    return norms.norm(x, parseNorm(ord, axis, x.rank), attrs);
  });
}

/**
 * As NumPy's: the value below which a fraction `q` of the elements lie. A list of `q` adds a leading
 * axis, and `method` says what to give between two values.
 */
export function quantile<T extends Tensor>(
  x: Input,
  q: number | ArrayLike<number>,
  axis: Axes = null,
  keepDims = false,
  options: { method?: QuantileMethod } = {},
): T {
  const op = 'quantile';
  return run(op, x, (x) => {
    const attrs = attrsOf(op, x, axis, keepDims);
    checkOptions(op, options, ['method']);
    const method = parseMethod(op, options.method);
    const each = parseQ(op, q).map((fraction) => order.quantile(x, fraction, method, attrs));
    if (typeof q === 'number') return each[0];
    if (each.length > 0) return stack(each);
    return zeros([0, ...reducedShape(x.shape, axisMask(op, attrs.axes, x.rank), attrs.keepDims)]);
  }) as T;
}

/** The middle value, or the mean of the two in the middle. */
export const median = reduction('median', (x, attrs) => order.quantile(x, 0.5, 'linear', attrs));
/** Σ (x - mean)² / (n - correction). */
export const variance = corrected('variance', spread.variance);
/** The square root of `variance`, finite even where that overflows. */
export const std = corrected('std', spread.std);
/** log Σ eˣ, without overflow. */
export const logSumExp = reduction('logSumExp', exponentials.logSumExp);
/** eˣ / Σ eˣ along any one axis, by default the last. */
export const softmax = normalizer('softmax', exponentials.softmax);
/** x - log Σ eˣ along any one axis, by default the last. */
export const logSoftmax = normalizer('logSoftmax', exponentials.logSoftmax);
/** Σ |x|. */
export const sumAbs = reduction('sumAbs', norms.sumAbs);
/** Σ x². */
export const sumSquare = reduction('sumSquare', norms.sumSquare);
/** The sum of the elements that are not NaN; 0 if there are none. */
export const nanSum = reduction('nanSum', nan.nanSum);
/** The mean of the elements that are not NaN; NaN if there are none. */
export const nanMean = reduction('nanMean', nan.nanMean);
/** The variance of the elements that are not NaN; NaN if there are none. */
export const nanVariance = corrected('nanVariance', nan.nanVariance);
/** The square root of `nanVariance`. */
export const nanStd = corrected('nanStd', nan.nanStd);
/** The least element that is not NaN; NaN if there is none. */
export const nanMin = reduction('nanMin', nan.nanMin);
/** The greatest element that is not NaN; NaN if there is none. */
export const nanMax = reduction('nanMax', nan.nanMax);
