// inner and cosine, which contract the last axes of two inputs.
import { checkRank, show } from '../common/shapes.js';
import { newResult, withValue } from './dtypes.js';
import { type Engine, engineFor } from './engine.js';
import { parseNumbers } from './tensor.js';
import type { DType, DTypeOf, Input, RealType, Result } from './types.js';

/** float32 only if both would have means of that type. */
export type ProductType<A extends DType, B extends DType> = A extends 'float32' | 'float16'
  ? RealType<B>
  : 'float64';

export function productType(engine: Engine, a: DType, b: DType): DType {
  const dtype = engine.resultType('mean', a);
  return dtype === engine.resultType('mean', b) ? dtype : 'float64';
}

function contraction(who: 'inner' | 'cosine') {
  return <const A extends Input, const B extends Input>(
    first: A,
    second: B,
    options?: undefined,
  ): Result<ProductType<DTypeOf<A>, DTypeOf<B>>> => {
    const engine = engineFor(who);
    if (typeof options === 'object')
      throw new TypeError(
        `${who}: there are no options. It scores whole vectors along the last axes.`,
      );
    const a = parseNumbers(who, first);
    const b = parseNumbers(who, second);
    const length = a.shape.at(-1);
    if (length === undefined || length !== b.shape.at(-1)) {
      throw new RangeError(
        `${who}: shapes ${show(a.shape)} and ${show(b.shape)} must end in axes of the same length`,
      );
    }
    const shape = [...a.shape.slice(0, -1), ...b.shape.slice(0, -1)];
    checkRank(who, shape.length);
    const result = newResult(who, productType(engine, a.dtype, b.dtype), shape);
    if (length > 0 && result.data.length > 0) {
      const module = engine.begin();
      engine.end(
        who,
        module.inner(who === 'cosine', engine.input(a), engine.input(b), engine.output(result)),
      );
    }
    return withValue(result) as Result<ProductType<DTypeOf<A>, DTypeOf<B>>>;
  };
}

/** The inner product of each vector of `[...m, n]` with each of `[...p, n]`, as `[...m, ...p]`. */
export const inner = contraction('inner');

/** As `inner`, with each vector scaled to a length of 1. A vector of zeros scores 0. */
export const cosine = contraction('cosine');
