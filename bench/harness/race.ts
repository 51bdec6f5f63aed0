// Has every contender do one job: times them in turns, and checks their results.
import { measure } from '../measure.mjs';
import {
  type Contender,
  isOurs,
  isYardstick,
  type Job,
  type Numbers,
  type Result,
  ROUNDING,
  type Trial,
} from './job.js';

/** The stock backends' float32 running sums are off by nearly this much on the longest axes. */
const USUAL_TOLERANCE = 2e-3;

export interface Outcome extends Omit<Result, 'outputs'> {
  milliseconds: number;
  /** The largest in any output, over that output's largest magnitude. */
  error: number;
  right: boolean;
}

/** A contender that did not do the job is absent. */
export type Outcomes = Partial<Record<Contender, Outcome>>;

export interface Rules {
  contenders: readonly Contender[];
  /** Milliseconds for each contender. With none, results are only checked. */
  budget: number;
  /** The untimed calls that come first: one, unless something has to be recorded. */
  warmUps?: number;
}

/** What is not finite must match. */
function relativeError(actual: Numbers, expected: Numbers): number {
  if (actual.length !== expected.length) return Infinity;
  let difference = 0;
  let magnitude = Number.MIN_VALUE;
  for (let i = 0; i < expected.length; i++) {
    if (!Number.isFinite(expected[i])) {
      if (Object.is(actual[i], expected[i])) continue;
      return Infinity;
    }
    difference = Math.max(difference, Math.abs(actual[i] - expected[i]));
    magnitude = Math.max(magnitude, Math.abs(expected[i]));
  }
  return difference / magnitude;
}

function largestError(actual: Numbers[], expected: Numbers[]): number {
  if (actual.length !== expected.length) return Infinity;
  return Math.max(...expected.map((values, i) => relativeError(actual[i], values)));
}

type SetUp = (contender: Contender) => Promise<Trial | undefined>;

/** Where stock wasm and Lanefold disagree, the cpu backend decides. */
async function expectedOf(job: Job, results: Map<Contender, Result>, setUp: SetUp) {
  if (job.expected) return job.expected();
  const [[first, { outputs }]] = results;
  const ours = results.get('lanefold')?.outputs ?? outputs;
  if (first !== 'wasm' || largestError(ours, outputs) <= (job.tolerance ?? USUAL_TOLERANCE)) {
    return outputs;
  }
  const judge = await setUp('cpu');
  const verdict = await judge?.result();
  await judge?.dispose?.();
  return verdict?.outputs ?? outputs;
}

function requireSameBits(job: Job, results: Map<Contender, Result>): void {
  const [first, ...others] = [...results].filter(
    ([contender]) => isOurs(contender) && !ROUNDING[contender],
  );
  for (const [contender, { outputs }] of others) {
    if (largestError(outputs, first[1].outputs) === 0) continue;
    throw new Error(`${contender} and ${first[0]} give other bits on '${job.name}'`);
  }
}

/** Ours must be right. Another's wrong answer, or its failure, is only noted. */
export async function race(job: Job, rules: Rules, setUp: SetUp): Promise<Outcomes> {
  const { contenders, budget, warmUps = 1 } = rules;
  const trials = new Map<Contender, Trial>();
  for (const contender of contenders) {
    try {
      const trial = await setUp(contender);
      if (!trial) continue;
      if (budget > 0) await trial.time(warmUps);
      trials.set(contender, trial);
    } catch (cause) {
      if (isOurs(contender)) throw new Error(`${contender} failed on '${job.name}'`, { cause });
      console.warn(`${contender} cannot do '${job.name}': ${String(cause).slice(0, 200)}`);
    }
  }
  const timers = [...trials.values()].map(({ time }) => time);
  const times = budget > 0 ? await measure(timers, budget) : timers.map(() => NaN);
  const results = new Map<Contender, Result>();
  for (const [contender, trial] of trials) {
    results.set(contender, await trial.result());
    await trial.dispose?.();
  }

  const expected = await expectedOf(job, results, setUp);
  const { tolerance = USUAL_TOLERANCE, peerTolerance = tolerance } = job;
  const outcomes: Outcomes = {};
  for (const [i, [contender, { outputs, ...rest }]] of [...results].entries()) {
    const error = isYardstick(contender) ? 0 : largestError(outputs, expected);
    const right = error <= (ROUNDING[contender] ?? (isOurs(contender) ? tolerance : peerTolerance));
    if (isOurs(contender) && !right) {
      throw new Error(`${contender} is wrong on '${job.name}', by ${error} of the output`);
    }
    outcomes[contender] = { ...rest, milliseconds: times[i], error, right };
  }
  if (!job.isRandom) requireSameBits(job, results);
  return outcomes;
}
