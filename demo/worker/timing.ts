import * as tf from '@tensorflow/tfjs-core';
import { measure, type Timer, timer } from '../../bench/measure.mjs';

/** On a page that is not isolated, the clock may tick only once a millisecond. */
const BATCH_MILLISECONDS = crossOriginIsolated ? 2 : 20;
/** They are few, since drawing progress takes a core from the calls being timed. */
const PROGRESS_STEPS = 4;
const THREAD_START_MILLISECONDS = 30;

export const timerOf = (call: () => tf.TensorContainer): Timer => timer(() => tf.dispose(call()));

/**
 * Gives the milliseconds of a call, in the fastest of the batches that fill `budget` milliseconds.
 * `report` is told what fraction of the budget has gone.
 */
export async function timeOf(
  time: Timer,
  budget: number,
  report?: (done: number) => void,
): Promise<number> {
  // The first call compiles the kernel, grows the heap, and asks for threads.
  await time(1);
  await new Promise((resolve) => setTimeout(resolve, THREAD_START_MILLISECONDS));

  let reported = 0;
  const onProgress = (done: number): void => {
    const steps = Math.floor(PROGRESS_STEPS * done);
    if (steps > reported) report?.(done);
    reported = Math.max(reported, steps);
  };
  return (await measure([time], budget, { batch: BATCH_MILLISECONDS, onProgress }))[0];
}
