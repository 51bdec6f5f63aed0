// covariance and correlation, of two columns or of each pair of a table's.
import { checkOptions, describe, parseCorrection } from '../common/options.js';
import { show } from '../common/shapes.js';
import { isArrowColumn } from './arrow.js';
import { newResult, withValue } from './dtypes.js';
import { engineFor } from './engine.js';
import { type ProductType, productType } from './inner.js';
import { isWholeTable, parseTensor, withWhere } from './tensor.js';
import type { DType, DTypeOf, Input, RealType, Result, Single } from './types.js';
import { relaid, type Tensor } from './view.js';

export interface CovarianceOptions {
  /** The divisor is n - correction, which cancels out of a correlation. Default: 0. */
  correction?: number;
  /** Leaves out the elements where it is false or zero. For whole rows of a table, it is `[rows, 1]`. */
  where?: Input;
}

interface OfPairs {
  /** Of each pair of the columns of `[rows, columns]`, as `[columns, columns]`. */
  <const X extends Input>(table: X, options?: CovarianceOptions): Result<RealType<DTypeOf<X>>>;
  /** Of two columns of the same length. */
  <const X extends Input, const Y extends Input>(
    x: X,
    y: Y,
    options?: CovarianceOptions,
  ): Single<ProductType<DTypeOf<X>, DTypeOf<Y>>>;
}

/** Whether the argument after the first is a second column. */
const isInput = (value: unknown): value is Input =>
  typeof value === 'object' &&
  value !== null &&
  ('length' in value || 'data' in value || 'shape' in value);

const transposed = (table: Tensor): Tensor =>
  relaid(table, ({ shape, strides }) => ({
    shape: [shape[1], shape[0]],
    strides: [strides[1], strides[0]],
  }));

function refuseColumns(who: string, table: unknown): void {
  if (!isWholeTable(table) && !(Array.isArray(table) && isArrowColumn(table[0]))) return;
  throw new TypeError(
    `${who}: got a table by its columns. Give two of them, as in ${who}(x, y), or an array of its rows.`,
  );
}

function checkShapes(who: string, x: Tensor, y: Tensor | undefined, second: unknown): void {
  if (y ? x.shape.length === 1 && show(x.shape) === show(y.shape) : x.shape.length === 2) return;
  const given = y ? `shapes ${show(x.shape)} and ${show(y.shape)}` : `shape ${show(x.shape)}`;
  const other = !y && x.shape.length === 1 ? ` and then ${describe(second)}` : '';
  throw new RangeError(
    `${who}: expected two columns of the same length, or one table of [rows, columns], got ${given}${other}`,
  );
}

function ofPairs(who: 'covariance' | 'correlation'): OfPairs {
  return ((first: Input, second?: Input | CovarianceOptions, third?: CovarianceOptions) => {
    const engine = engineFor(who);
    const hasTwo = isInput(second) || third !== undefined;
    refuseColumns(who, first);
    const given = parseTensor(who, first);
    const y = hasTwo ? parseTensor(who, second as Input) : undefined;
    checkShapes(who, given, y, second);
    const options = (hasTwo ? third : (second as CovarianceOptions | undefined)) ?? {};
    checkOptions(who, options, ['correction', 'where']);
    const correction = parseCorrection(who, options.correction);
    const x = withWhere(who, given, options.where, 1);

    const [rows, columns] = x.shape;
    const dtype = productType(engine, x.dtype, (y ?? x).dtype);
    const result = newResult(who, dtype as 'float64', y ? [] : [columns, columns]);
    if (rows === 0 || columns === 0) {
      result.data.fill(Number.NaN);
    } else {
      const module = engine.begin();
      engine.end(
        who,
        module.covariance(
          who === 'correlation',
          correction,
          engine.input(y ? x : transposed(x)),
          y ? engine.input(y) : 0,
          engine.output(result),
        ),
      );
    }
    return withValue(result) as Result<DType>;
  }) as OfPairs;
}

/** The mean product of two columns' distances from their means, over the rows where both are present. */
export const covariance = ofPairs('covariance');

/** Pearson's coefficient, over the rows where both columns are present. It is NaN for a constant. */
export const correlation = ofPairs('correlation');
