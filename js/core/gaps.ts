// Integers have no NaN. So a result of integers in which some element has no value becomes float64,
// provided that float64 holds the others exactly.
import { REDUCTIONS, type ReductionName } from '../common/reductions.js';
import { ARRAY_TYPES, isBig, isFloat, newResult } from './dtypes.js';
import { engineFor } from './engine.js';
import type { DType, Result } from './types.js';
import { denseTensor, type Tensor } from './view.js';

/** `x` as float64 with NaN for what is missing, and the first element that this has rounded, if any. */
export function toFloats(who: string, x: Tensor): { floats: Result<'float64'>; rounded?: bigint } {
  const engine = engineFor(who);
  const floats = newResult(who, 'float64', [...x.shape]);
  engine.copy(who, x, floats);
  const { data } = floats;
  let exact: BigInt64Array | undefined;
  for (let i = 0, end = isBig(x.dtype) ? data.length : 0; i < end; i++) {
    if (!(Math.abs(data[i]) >= 2 ** 53)) continue;
    exact ??= engine.dense(who, x, x.dtype).data as BigInt64Array;
    if (BigInt(data[i]) !== exact[i]) return { floats, rounded: exact[i] };
  }
  return { floats };
}

/**
 * `integers` as float64, with NaN wherever `present` is zero. If that would round one of them, they
 * stay as they are when all are present, and are otherwise refused.
 */
export function withGaps(
  who: string,
  integers: Result<DType>,
  present: Result<'bool' | 'float64'>,
): Result<DType> {
  const { data, dtype, shape } = integers;
  const masks = [denseTensor(present.data, present.dtype, shape)];
  const { floats, rounded } = toFloats(who, { ...denseTensor(data, dtype, shape), masks });
  if (rounded === undefined) return floats;
  if (!present.data.includes(0)) return integers;
  throw new RangeError(
    `${who}: part of the result has no value, being missing or of no elements. That needs NaN, but ` +
      `float64 would round the ${dtype} ${rounded}. Leave that part out, or convert the input to numbers.`,
  );
}

/** What the module gives as an integer extreme of no elements. */
function endOfRange(dtype: DType, isLowest: boolean): number | bigint {
  const bits = dtype === 'bool' ? 1n : BigInt(8 * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT);
  const lowest = dtype.startsWith('int') ? -(2n ** (bits - 1n)) : 0n;
  const end = isLowest ? lowest : lowest + 2n ** bits - 1n;
  return isBig(dtype) ? end : Number(end);
}

/**
 * The result of `op`, with NaN for each integer extreme that was taken over no elements. `count` gives
 * the number of elements behind each output, and is called only if one may have had none.
 */
export function withEmptyExtremes(
  who: string,
  op: ReductionName | 'count',
  result: Result<DType>,
  count: () => Result<'float64'>,
): Result<DType> {
  if (op === 'count' || isFloat(result.dtype)) return result;
  if (REDUCTIONS[op].result !== 'element' && op !== 'minAbs') return result;
  const end = endOfRange(result.dtype, /max/i.test(op));
  if (!result.data.includes(end as never)) return result;
  const counts = count();
  return counts.data.includes(0) ? withGaps(who, result, counts) : result;
}
