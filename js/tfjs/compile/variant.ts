import type { Optimizer } from '@tensorflow/tfjs-core';
import type { LanefoldBackend } from '../backend/backend.js';
import { rateOf } from '../hooks/optimizers.js';
import { watch } from '../hooks/recorder.js';
import { Recorder } from './recorder.js';
import { Replayer } from './replayer.js';
import { findDifference, footprintOf, type Trace } from './trace.js';
import { Flattened, serialOf } from './tree.js';

/** Recording slows a function down. After this many runs in vain it is tried ever more rarely. */
const PATIENCE = 8;
const MAX_PAUSE = 256;

const RECORDED = 'it has now been recorded, and the next call will be a replay';

/**
 * A recorded run, with its witnesses: the identity of each part of the arguments, and the rate of each
 * optimizer. The function's JavaScript may depend on any of them, as when it looks an argument up in a
 * Map, or also closes over it. So a recording holds only while they stay the same, until a run with
 * another agrees with it. That witness is then `FREE`.
 */
interface Run {
  readonly trace: Trace;
  readonly witnesses: unknown[];
}

const FREE = Symbol('free');

function witnessesOf({ parts }: Flattened, optimizers: Iterable<Optimizer>): unknown[] {
  return [...parts.map(serialOf), ...Array.from(optimizers, rateOf)];
}

/** What is known of a function for one kind of arguments. */
export class Variant {
  replayer: Replayer | undefined;
  /** Why its last run was as written. */
  reason = '';
  /** When it was last called, by its function's count of calls. */
  usedAt = 0;
  /** What its function has counted of `bytes`. */
  accounted = 0;

  /** The run that the replayer was made of, for as long as some witness is not free. */
  private planned: Run | undefined;
  /** The run before, if that was recorded and has led to no replayer. */
  private previous: Run | undefined;
  /** Rises with each recorded run, and falls with each replay. */
  private waste = 0;
  /** How many calls go unrecorded before the next try. */
  private pause = 0;

  /**
   * `isTrusted` says that the function is TF.js's own code, whose caller checks all that it depends
   * on. One run then shows what every run does.
   */
  constructor(
    readonly tokens: readonly unknown[],
    private readonly isTrusted: boolean,
  ) {}

  /** About how much memory it takes. */
  get bytes(): number {
    const runs = [this.planned, this.previous];
    const traces = runs.reduce((sum, run) => sum + (run ? footprintOf(run.trace) : 0), 0);
    return 256 + 8 * this.tokens.length + traces + (this.replayer?.bytes ?? 0);
  }

  /** The replayer, if it holds for these arguments. */
  replayerFor(args: Flattened): Replayer | undefined {
    if (this.replayer?.isOutdated()) this.dispose();
    if (!this.replayer || !this.witnessesHold(args)) return undefined;
    if (this.waste > 0) this.waste--;
    return this.replayer;
  }

  /**
   * For when the function has thrown. If that may be for want of a tensor which only the replayer still
   * holds, no run will ever free a witness, so the replayer is taken to hold for all arguments.
   */
  lastResort(): Replayer | undefined {
    if (!this.planned || !this.replayer?.hasLostATensor()) return undefined;
    this.planned = undefined;
    return this.replayer;
  }

  /** Whether this call is one of those that go unrecorded, since recording has not paid. */
  skips(): boolean {
    return this.pause > 0 && this.pause-- > 0;
  }

  /** Calls `run`, which is the function on `args`, and learns what it can from that. */
  record<Result>(
    backend: LanefoldBackend,
    run: () => Result,
    args: Flattened,
    readingObstacle: string | undefined,
  ): Result {
    const { previous } = this;
    this.previous = undefined;
    this.reason = 'it threw while it was being recorded';
    const expected = [previous, this.planned].flatMap((known) => [
      ...(known?.trace.optimizers.keys() ?? []),
    ]);
    const recorder = new Recorder(args, expected, this.isTrusted, readingObstacle);
    const result = watch(backend, recorder, run);
    const trace = recorder.finish(result, new Flattened(args.parts[0]));
    const witnesses = trace && witnessesOf(args, trace.optimizers.keys());
    this.reason = recorder.obstacle ?? this.learn(backend, { trace, witnesses } as Run, previous);
    // Pauses come after every other run, so that two in a row can still agree.
    if (++this.waste >= PATIENCE && this.waste % 2 === 0) {
      this.pause = Math.min(MAX_PAUSE, 2 ** ((this.waste - PATIENCE) / 2 + 1));
      this.previous = undefined;
    }
    return result;
  }

  dispose(): void {
    this.replayer?.dispose();
    this.replayer = this.planned = undefined;
  }

  private witnessesHold(args: Flattened): boolean {
    if (!this.planned) return true;
    const { witnesses, trace } = this.planned;
    const holds = (i: number, now: unknown) =>
      witnesses[i] === FREE || Object.is(witnesses[i], now);
    const { parts } = args;
    let i = 0;
    for (; i < parts.length; i++) {
      if (witnesses[i] !== FREE && !holds(i, serialOf(parts[i]))) return false;
    }
    for (const optimizer of trace.optimizers.keys())
      if (!holds(i++, rateOf(optimizer))) return false;
    return true;
  }

  /** Gives the reason that this run was as written. */
  private learn(backend: LanefoldBackend, run: Run, previous: Run | undefined): string {
    if (this.planned && !findDifference(this.planned.trace, run.trace)) {
      this.confirm(this.planned, run);
      return RECORDED;
    }
    if (!this.isTrusted) {
      const difference = previous && findDifference(previous.trace, run.trace);
      if (!previous || difference) this.previous = run;
      if (!previous) return 'it is being recorded, until two runs in a row agree';
      if (difference) return `its ${difference} differ from those of the run before`;
    }
    this.dispose();
    try {
      this.replayer = new Replayer(backend, run.trace);
    } catch (error) {
      return `it could not be planned (${(error as Error).message})`;
    }
    if (previous) this.confirm(run, previous);
    return RECORDED;
  }

  /** Makes `run` the planned one, with each witness free that `other`, which agrees, had another for. */
  private confirm(run: Run, other: Run): void {
    const witnesses = run.witnesses.map((witness, i) =>
      Object.is(witness, other.witnesses[i]) ? witness : FREE,
    );
    const isGeneral = witnesses.every((witness) => witness === FREE);
    this.planned = isGeneral ? undefined : { trace: run.trace, witnesses };
  }
}
