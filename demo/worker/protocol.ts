// What the page asks of the worker, and what comes back.
import type { Reduction } from '../shared/reduction.js';

export const RUNNER_NAMES = {
  lanefold: 'Lanefold',
  compileModels: 'Lanefold with compileModels()',
  compile: 'Lanefold with compile()',
  wasm: 'stock wasm',
  cpu: 'stock cpu',
};
/** What has a bar in a chart. */
export type Runner = keyof typeof RUNNER_NAMES;
export type Backend = 'lanefold' | 'wasm' | 'cpu';

export const backendOf = (runner: Runner): Backend =>
  runner === 'wasm' || runner === 'cpu' ? runner : 'lanefold';

export const RACE_OPS = ['sum', 'mean', 'min', 'max', 'argMax', 'variance', 'nanMean'] as const;
export type Values = 'uniform' | 'offset' | 'gaps' | 'tenths' | 'grey';

export interface ReductionTask extends Reduction<(typeof RACE_OPS)[number]> {
  values: Values;
}

export type Task = ReductionTask | 'model';

export interface Race {
  task: Task;
  runners: Runner[];
  threads: boolean;
}

/** What is said of a runner's answer. */
export interface Verdict {
  text: string;
  isFarOff?: boolean;
}

export type Outcome = { milliseconds: number; verdict: Verdict } | { failure: string };

/** `done` is the fraction of that runner's turn that has passed. */
export type RaceReport = { runner: Runner } & ({ done: number } | { outcome: Outcome });

export interface Training {
  seed: number;
  steps: number;
  /** The runners whose training steps are timed afterwards. */
  runners: Runner[];
}

export type TrainingReport =
  /** The losses since the last report. */
  | { losses: number[]; weights: Float32Array[] }
  | { right: number; unseen: number; milliseconds: number }
  | RaceReport;

export interface Findings {
  means: Float64Array;
  variances: Float64Array;
  rows: Float64Array;
  columns: Float64Array;
  /** A pixel's index, row by row. */
  brightest: number;
}

export type Statistic = 'moments' | 'rows' | 'columns' | 'brightest';

export interface Jobs {
  race: { input: Race; report: RaceReport };
  train: { input: Training; report: TrainingReport };
  measureImage: { input: ImageBitmap; report: Findings };
  timeImage: {
    input: ImageData;
    report: { backend: Backend; statistic: Statistic; milliseconds: number };
  };
}

/** A job's side in the worker. It fetches all that it needs, and gives the work that is left. */
export type Preparation<Kind extends keyof Jobs> = (
  input: Jobs[Kind]['input'],
  report: (report: Jobs[Kind]['report']) => void,
) => Promise<() => Promise<void> | void>;

/** The page sends a request, and 'go' after the reply to that. Each is answered by `finished`. */
export interface Request<Kind extends keyof Jobs = keyof Jobs> {
  kind: Kind;
  input: Jobs[Kind]['input'];
}

export type Reply<Report> = { report: Report } | { failure: string } | { finished: true };
