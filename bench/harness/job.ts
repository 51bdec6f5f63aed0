// What a race is made of.
import { type Timer, timer } from '../measure.mjs';

/** A wrong result from one of these stops the run. */
const OURS = [
  'lanefold',
  'compile',
  'medium',
  'compileModels',
  'accelerate',
  'threads',
  'lanefold/core',
] as const;

/** These do something other than the job, for a time to compare with, and are not checked. */
const YARDSTICKS = [
  'limit',
  'plain data',
  'plain copy',
  'bare canvas',
  'ten times the data',
] as const;

type Peer =
  | 'wasm'
  | 'cpu'
  | 'onnxruntime-web'
  | 'onnxruntime-web int8'
  | 'LiteRT.js'
  | 'jax-js'
  | 'numpy-ts'
  | 'd3-array'
  | 'Arquero'
  | 'plain loop';

export type Contender = (typeof OURS)[number] | (typeof YARDSTICKS)[number] | Peer;

/** These round their operands, and so have bits and a tolerance of their own. */
export const ROUNDING: Partial<Record<Contender, number>> = {
  medium: 2e-3,
  'onnxruntime-web int8': 0.2,
};

export const isOurs = (contender: Contender): boolean => OURS.some((name) => name === contender);
export const isYardstick = (contender: Contender): boolean =>
  YARDSTICKS.some((name) => name === contender);

export type Numbers = ArrayLike<number>;

export interface Result {
  /** Each is compared on its own scale. */
  outputs: Numbers[];
  /** Sizes that a column of the table may use. */
  bytes?: { heap?: number; weights?: number };
  /** It is printed under the table. */
  remark?: string;
}

/** One contender, with the inputs of one job in place. */
export interface Trial {
  time: Timer;
  /** It is asked for once, after the timing. */
  result(): Result | Promise<Result>;
  dispose?(): unknown;
}

/** One row of a table. */
export interface Job {
  name: string;
  /** The rows of a group have a mean of their own. */
  group?: string;
  /**
   * Runs in the contender's process or page, on its backend. The tensors that it makes are freed
   * after the race. It gives nothing if the contender has no way to do the job.
   */
  setUp(contender: Contender): Trial | undefined | Promise<Trial | undefined>;
  /** The right outputs. Without it, those of the race's first contender are taken to be right. */
  expected?(): Numbers[];
  /** The error allowed in an output, over its largest magnitude. */
  tolerance?: number;
  /** The same for others' outputs, if it differs. */
  peerTolerance?: number;
  /** Its results depend on random draws, so two contenders of ours may give other bits. */
  isRandom?: boolean;
}

/** The trial of a function that returns the job's one output. */
export const plainTrial = (run: () => Numbers): Trial => ({
  time: timer(run),
  result: () => ({ outputs: [run()] }),
});
