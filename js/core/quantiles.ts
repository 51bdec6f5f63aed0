// What `reduce` and `Accumulator` share of medians and quantiles.
import { parseMethod, parseQ, type QuantileMethod } from '../common/quantiles.js';
import type { Engine } from './engine.js';
import type { DType, Result } from './types.js';
import { denseTensor, type Tensor } from './view.js';

const MEDIAN_OPS = ['median', 'nanMedian'] as const;
const QUANTILE_OPS = ['quantile', 'nanQuantile'] as const;
export const ORDER_OPS = [...MEDIAN_OPS, ...QUANTILE_OPS];

export type QuantileOp = (typeof QUANTILE_OPS)[number];
export type OrderOp = (typeof ORDER_OPS)[number];

export interface QuantileOptions {
  /** From 0 to 1. A list adds a leading axis to the result. */
  q?: number | ArrayLike<number>;
  /** What to give between two values, as in NumPy. Default: `'linear'`. */
  method?: QuantileMethod;
}

export const isOrderOp = (op: unknown): op is OrderOp => ORDER_OPS.includes(op as OrderOp);
export const takesQ = (op: unknown): op is QuantileOp => QUANTILE_OPS.includes(op as QuantileOp);

/** As in src/kernels/sort/quantile.h. */
export interface Quantiles {
  q: Tensor;
  method: QuantileMethod;
  skipsNan: boolean;
  /** The axes that a result has before those that are kept. */
  leading: readonly number[];
}

const HALF = denseTensor(Float64Array.of(0.5), 'float64', [1]);

export function parseQuantiles(who: string, op: OrderOp, options: QuantileOptions): Quantiles {
  const skipsNan = op.startsWith('nan');
  if (!takesQ(op)) return { q: HALF, method: 'linear', skipsNan, leading: [] };
  const list = parseQ(who, options.q);
  return {
    q: denseTensor(Float64Array.from(list), 'float64', [list.length]),
    method: parseMethod(who, options.method),
    skipsNan,
    leading: typeof options.q === 'number' ? [] : [list.length],
  };
}

/** `axes` is a mask. */
export function runQuantiles(
  who: string,
  engine: Engine,
  { q, method, skipsNan }: Quantiles,
  x: Tensor,
  axes: number,
  result: Result<DType>,
): void {
  const module = engine.begin();
  const id = module.QuantileMethod[method].value;
  engine.end(
    who,
    module.quantiles(engine.view(q), id, skipsNan, engine.input(x), axes, engine.output(result)),
  );
}
