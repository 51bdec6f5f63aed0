// Gives each runner its turn at one task: the clock, and then an answer to judge.
import * as tf from '@tensorflow/tfjs-core';
import type { Timer } from '../../bench/measure.mjs';
import { messageOf } from '../shared/format.js';
import { onBackend } from './backends.js';
import { backendOf, type RaceReport, type Runner, type Verdict } from './protocol.js';
import { timeOf, timerOf } from './timing.js';

const BUDGET_MILLISECONDS = 400;
/** Enough to record a function, even where its first run differs from the rest. */
const RECORDING_CALLS = 4;

/** One runner's part in a contest. */
export interface Entry {
  time: Timer;
  answer(): ArrayLike<number>;
  /** For a runner whose calls must be replays. */
  explain?(): { replayed: boolean; reason?: string };
}

export interface Contest {
  /** Makes the tensors on the current backend. */
  setUp(runner: Runner): Entry;
  judge(outputs: ArrayLike<number>): Verdict;
}

export const entryOf = (call: () => tf.Tensor): Entry => ({
  time: timerOf(call),
  answer: () => tf.tidy(() => call().dataSync()),
});

export async function runHeats(
  runners: readonly Runner[],
  contest: Contest,
  report: (report: RaceReport) => void,
): Promise<void> {
  for (const runner of runners) {
    report({ runner, done: 0 });
    const outcome = await onBackend(backendOf(runner), async () => {
      const { time, answer, explain } = contest.setUp(runner);
      if (explain) {
        await time(RECORDING_CALLS);
        if (!explain().replayed) throw new Error(explain().reason);
      }
      const onProgress = (done: number): void => report({ runner, done });
      const milliseconds = await timeOf(time, BUDGET_MILLISECONDS, onProgress);
      return { milliseconds, verdict: contest.judge(answer()) };
    }).catch((error) => ({ failure: messageOf(error) }));
    report({ runner, outcome });
  }
}
