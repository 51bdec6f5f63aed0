// lanefold/attach: for a TF.js that a library has bundled. Neither this code nor its types import one.
import bindTo from 'lanefold:unbound';
import type { Norm, NormOrder } from './common/norms.js';
import { describe } from './common/options.js';
import type { QuantileMethod } from './common/quantiles.js';
import type { ReductionWith } from './common/reductions.js';
import type { Axes } from './common/shapes.js';
import type { explain } from './tfjs/backend/explain.js';
import type { compile } from './tfjs/compile/compile.js';
import type { compileModels } from './tfjs/compile/models.js';
import type { CompoundReduction } from './tfjs/compound.js';
import type { Options } from './tfjs/config.js';

type Values = number | boolean | null | undefined | ArrayBufferView | readonly Values[];
type Input<Tensor> = Tensor | NonNullable<Values>;
type Reduction<Tensor, Result = Tensor, More extends unknown[] = []> = (
  x: Input<Tensor>,
  axis?: Axes,
  keepDims?: boolean,
  ...more: More
) => Result;
type Spread<Tensor> = Reduction<Tensor, Tensor, [correction?: number | { correction?: number }]>;

type Draw<Tensor> = (
  shape: number[],
  first?: number,
  second?: number,
  dtype?: 'float32' | 'int32',
  seed?: number,
) => Tensor;

/** The reductions that only `norm` offers. */
type NormOnly = Exclude<Norm['op'], 'sumAbs'>;
type Reductions<Tensor> = {
  [Op in Exclude<CompoundReduction, NormOnly>]: Op extends ReductionWith<{ takesCorrection: true }>
    ? Spread<Tensor>
    : Reduction<Tensor>;
};

/** The exports of `lanefold` and `lanefold/ops`, for another TF.js's `Tensor`. */
export interface Attached<Tensor> extends Reductions<Tensor> {
  configure(options: Options): void;
  compile: typeof compile;
  compileModels: typeof compileModels;
  explain: typeof explain;
  dropout(
    x: Input<Tensor>,
    rate: number,
    noiseShape?: (number | null)[] | null,
    seed?: number | string,
  ): Tensor;
  randomUniform: Draw<Tensor>;
  randomNormal: Draw<Tensor>;
  moments: Reduction<Tensor, { mean: Tensor; variance: Tensor }>;
  norm(x: Input<Tensor>, ord?: NormOrder, axis?: Axes, keepDims?: boolean): Tensor;
  median: Reduction<Tensor>;
  quantile(
    x: Input<Tensor>,
    q: number | ArrayLike<number>,
    axis?: Axes,
    keepDims?: boolean,
    options?: { method?: QuantileMethod },
  ): Tensor;
  softmax(x: Input<Tensor>, axis?: number): Tensor;
  logSoftmax(x: Input<Tensor>, axis?: number): Tensor;
}

/** By the backend's factory, since all the copies of TF.js in a program share one engine. */
const attached = new WeakMap<object, unknown>();

/**
 * Registers the `lanefold` backend on the TF.js that a library exports, such as `faceapi.tf`.
 * Further calls return the same functions.
 */
export function attach<Tensor>(tf: { tensor(...args: never[]): Tensor }): Attached<Tensor> {
  const { findBackendFactory } = Object(tf);
  if (typeof findBackendFactory !== 'function') {
    throw new TypeError(
      `attach: expected the whole of TF.js, as in faceapi.tf, got ${describe(tf)}`,
    );
  }
  if (!findBackendFactory('lanefold')) {
    const exports = bindTo(tf);
    attached.set(findBackendFactory('lanefold'), exports);
  }
  const exports = attached.get(findBackendFactory('lanefold'));
  if (exports) return exports as Attached<Tensor>;
  throw new Error(
    "attach: the backend is already registered, by an import of 'lanefold' or by another copy. " +
      "That serves this TF.js too: call its setBackend('lanefold'), and leave attach out",
  );
}
