// Turns any input into a Tensor, without copying a typed array or an Arrow column.
import { describe } from '../common/options.js';
import { isArrowColumn, parseArrow, parseArrowPresence } from './arrow.js';
import { refuseDates } from './dates.js';
import { isBig, isFloat } from './dtypes.js';
import { HeldTensor } from './held.js';
import { isListLike, parseArray } from './plain.js';
import { parseShaped } from './shaped.js';
import type { DType, Input } from './types.js';
import { broadcast, type Tensor } from './view.js';

/** Whether `input` is a table of Arrow's or Arquero's. */
export const isWholeTable = (input: unknown): boolean =>
  typeof input === 'object' && input !== null && 'numRows' in input && !('shape' in input);

/** With `onlyCounts` the values may be of any kind, and the tensor only tells which are missing. */
export function parseTensor(who: string, input: Input, onlyCounts = false): Tensor {
  const array = parseArray(who, input, onlyCounts);
  if (array) return array;
  if (input instanceof HeldTensor) return HeldTensor.open(who, input);
  if (isArrowColumn(input)) return (onlyCounts ? parseArrowPresence : parseArrow)(who, input);
  if (isListLike(input)) return parseTensor(who, [...input] as Input, onlyCounts);
  const isObject = typeof input === 'object' && input !== null;
  if (isWholeTable(input))
    throw new TypeError(`${who}: got a whole table. Give one of its columns.`);
  if (isObject && ('data' in input || 'shape' in input))
    return parseShaped(who, input as object, onlyCounts);
  throw new TypeError(`${who}: expected an array or { data, shape }, got ${describe(input)}`);
}

/** For an input that cannot be dates. */
export function parseNumbers(who: string, input: Input): Tensor {
  const x = parseTensor(who, input);
  refuseDates(who, x);
  return x;
}

/** `x`, with the elements missing that the option `where` leaves out. `reduced` is a mask of axes. */
export function withWhere(
  who: string,
  x: Tensor,
  where: Input | undefined,
  reduced: number,
): Tensor {
  if (where === undefined) return x;
  const mask = broadcast(who, 'where', parseNumbers(`${who}: where`, where), x.shape, reduced);
  return { ...x, masks: [...x.masks, mask, ...mask.masks] };
}

/** The option `weights` in the shape of `x`, and `x` with the elements missing whose weights are. */
export function withWeights(
  who: string,
  x: Tensor,
  given: Input | undefined,
  reduced: number,
): { x: Tensor; weights?: Tensor } {
  if (given === undefined) return { x };
  const weights = broadcast(
    who,
    'weights',
    parseNumbers(`${who}: weights`, given),
    x.shape,
    reduced,
  );
  return { x: { ...x, masks: [...x.masks, ...weights.masks] }, weights };
}

/** The dtype that holds both the values of `x` and a NaN for each that is missing. */
export function dtypeWithNan({ dtype, masks }: Tensor): DType {
  return masks.length === 0 || isFloat(dtype) ? dtype : 'float64';
}

/** Whether `x` has missing values among 64-bit integers, which no float could stand in for. */
export function hasMissingWords({ dtype, masks }: Tensor): boolean {
  return masks.length > 0 && isBig(dtype);
}
