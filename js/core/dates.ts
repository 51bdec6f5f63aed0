// Dates are read as float64 milliseconds since 1970, in a tensor that has `isDates`.
import { classOf } from '../common/options.js';
import type { Tensor } from './view.js';

/** The first test is the quick one. The second knows the Dates of other frames. */
export const isDate = (value: unknown): value is Date =>
  value instanceof Date || (typeof value === 'object' && classOf(value) === 'Date');

/** The ops whose meaning does not depend on when time is counted from. */
const TAKES_DATES = /^(count|(nan|arg|lastArg)?(min|max|mean|median|quantile|variance|std))$/i;

/** Throws if `x` holds dates, unless `op` is a reduction that has a meaning for them. */
export function refuseDates(who: string, x: Tensor, op = who): void {
  if (!x.isDates || TAKES_DATES.test(op)) return;
  const subject = op === who ? 'this' : op;
  throw new TypeError(
    `${who}: ${subject} has no meaning for dates. To use their milliseconds, convert them to numbers.`,
  );
}

/** `x` in the form whose order is exact, for the ops that give positions. */
export const inExactOrder = (x: Tensor): Tensor => (x.ticks ? { ...x.ticks, masks: x.masks } : x);

/** Turns 64-bit counts of a fraction of a millisecond into milliseconds, in place. */
export function ticksToMilliseconds(ticks: BigInt64Array, perMillisecond: number): Float64Array {
  const words = new Int32Array(ticks.buffer);
  const times = new Float64Array(ticks.buffer);
  for (let i = 0; i < times.length; i++) {
    const low = words[2 * i];
    const whole = Math.trunc((words[2 * i + 1] * 2 ** 32 + (low >>> 0)) / perMillisecond);
    // The count may have more digits than float64, but the low words give the remainder exactly.
    times[i] = whole + ((low - Math.imul(whole, perMillisecond)) | 0) / perMillisecond;
  }
  return times;
}
