// Gives each runner its turn at one task: an answer to judge, and then the clock.
import * as tf from '@tensorflow/tfjs-core';
import { compile } from 'lanefold';
import { messageOf } from '../shared/format.js';
import { onBackend } from './backends.js';
import { backendOf, type RaceReport, type Runner, type Verdict } from './protocol.js';
import { timeOf } from './timing.js';

const BUDGET_MILLISECONDS = 400;
/** Enough for `compile` to record, even where a function's first run differs from the rest. */
const RECORDING_CALLS = 4;

export interface Contest {
  /** Makes the tensors on the current backend, and gives the function to time and its arguments. */
  setUp(runner: Runner): { run: (...inputs: tf.Tensor[]) => tf.Tensor; inputs: tf.Tensor[] };
  judge(outputs: ArrayLike<number>): Verdict;
  /** For a task where each call changes what the next gives. Otherwise a replay is judged. */
  judgesFirstCall?: boolean;
}

export async function runHeats(
  runners: readonly Runner[],
  contest: Contest,
  report: (report: RaceReport) => void,
): Promise<void> {
  for (const runner of runners) {
    report({ runner, done: 0 });
    const outcome = await onBackend(backendOf(runner), async () => {
      const { run, inputs } = contest.setUp(runner);
      const compiled = runner === 'compiled' ? compile(run) : undefined;
      const call = (): tf.Tensor => (compiled ?? run)(...inputs);
      const answer = () => tf.tidy(() => call().dataSync());
      let outputs = answer();
      for (let i = 0; compiled && i < RECORDING_CALLS; i++) {
        const replayed = answer();
        if (!contest.judgesFirstCall) outputs = replayed;
      }
      if (compiled?.explain().replayed === false) throw new Error(compiled.explain().reason);
      const verdict = contest.judge(outputs);
      const onProgress = (done: number): void => report({ runner, done });
      return { verdict, milliseconds: await timeOf(call, BUDGET_MILLISECONDS, onProgress) };
    }).catch((error) => ({ failure: messageOf(error) }));
    report({ runner, outcome });
  }
}
