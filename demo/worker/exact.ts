// A race's input, its right answers, and how far a backend is from them.

import { type Random, seeded } from '../../bench/data.js';
import { REFERENCES, reduceLines } from '../../test/js/float64-reference.mjs';
import { formatError, plural, round } from '../shared/format.js';
import { sizeOf } from '../shared/shape.js';
import type { ReductionTask, Values, Verdict } from './protocol.js';

/** An error this large shows in the first few digits. */
export const FAR_OFF = 1e-3;

/**
 * Each kind's values are 24-bit multiples of one power of two, so a float64 adds up to 2^29 of them
 * without rounding.
 */
const VALUES: Record<Values, (random: Random) => number> = {
  uniform: (random) => random(),
  offset: (random) => 1000 + random(),
  gaps: (random) => (random() < 0.1 ? Number.NaN : random()),
  tenths: () => 0.1,
  grey: () => 200,
};

export function makeInput({ shape, values }: ReductionTask): Float32Array {
  const random = seeded(1);
  const valueFor = VALUES[values];
  return new Float32Array(sizeOf(shape)).map(() => valueFor(random));
}

export function exactOutputs(
  { op, shape, axes }: ReductionTask,
  input: Float32Array,
): Float64Array {
  return reduceLines({ input, shape, axes }, REFERENCES[op === 'argMax' ? 'argmax' : op]);
}

/** Describes the output with the largest relative error. */
export function judge(
  { op }: ReductionTask,
  outputs: ArrayLike<number>,
  exactOutputs: Float64Array,
): Verdict {
  let inexact = 0;
  let worst = { error: 0, given: outputs[0], exact: exactOutputs[0] };
  exactOutputs.forEach((exact, i) => {
    const given = outputs[i];
    if (given === exact || Object.is(given, exact)) return;
    inexact++;
    const error = Math.abs((given - exact) / (exact || 1));
    if (error > worst.error || Number.isNaN(error)) worst = { error, given, exact };
  });

  const { error, given, exact } = worst;
  if (inexact === 0) return { text: op === 'argMax' ? 'Exact' : `Exact: gives ${round(given, 9)}` };
  if (op === 'argMax') return { text: `Wrong in ${plural(inexact, 'output')}`, isFarOff: true };
  const isFarOff = !(error < FAR_OFF);
  const digits = isFarOff ? 5 : 9;
  const amount = exact === 0 || Number.isNaN(error) ? '' : ` by ${formatError(error)}`;
  const text = `Off${amount}: gives ${round(given, digits)}, not ${round(exact, digits)}`;
  return { text, isFarOff };
}
