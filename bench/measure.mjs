// The one timing loop, which the benchmark, the demo and `npm start` share.

/**
 * Does a job `calls` times, and gives the milliseconds that they took together.
 * @typedef {(calls: number) => number | Promise<number>} Timer
 */

/**
 * @typedef {object} Progress
 * @property {Timer} time
 * @property {number} best The time of a call in the fastest batch so far.
 * @property {number} calls The calls in a batch.
 * @property {number} turns The batches of that size so far.
 * @property {number} improvedAt The turn in which `best` last fell by more than noise.
 */

/** One stall of the machine cannot be the result, unless calls are too long to repeat this often. */
const MIN_TURNS = 3;
const PATIENCE_MILLISECONDS = 2000;
/** The most that a job may take while it is still getting faster, in budgets. */
const MAX_OVERRUN = 4;

/**
 * @param {() => unknown} run
 * @returns {Timer}
 */
export const timer = (run) => (calls) => {
  const start = performance.now();
  for (let i = 0; i < calls; i++) run();
  return performance.now() - start;
};

/**
 * @param {() => Promise<unknown>} run
 * @returns {Timer}
 */
export const asyncTimer = (run) => async (calls) => {
  const start = performance.now();
  for (let i = 0; i < calls; i++) await run();
  return performance.now() - start;
};

/**
 * @param {Progress} progress
 * @param {number} batch
 */
async function takeTurn(progress, batch) {
  const { time, best, calls } = progress;
  const elapsed = await time(calls);
  if (elapsed < batch) {
    progress.calls *= Math.min(16, Math.ceil(batch / elapsed));
    progress.turns = progress.improvedAt = 0;
    return;
  }
  if (elapsed / calls < 0.9 * best) progress.improvedAt = progress.turns;
  progress.turns++;
  progress.best = Math.min(best, elapsed / calls);
}

/**
 * The share of its turns that a job has had. Time lost to interruptions is not charged. A job that
 * is getting faster is still being compiled, and gets more turns.
 * @param {Progress} progress
 * @param {number} budget
 */
function shareDone({ best, calls, turns, improvedAt }, budget) {
  if (turns === 0) return 0;
  const turnsIn = (/** @type {number} */ milliseconds) => milliseconds / (best * calls);
  const least = Math.min(MIN_TURNS, turnsIn(PATIENCE_MILLISECONDS));
  const wanted = Math.min(turnsIn(budget) + improvedAt, turnsIn(MAX_OVERRUN * budget));
  return Math.min(1, turns / Math.max(least, wanted));
}

/**
 * Times jobs in turns, so that a change in the machine's speed falls on all alike.
 * @param {readonly Timer[]} timers
 * @param {number} budget Milliseconds for each job.
 * @param {object} [options]
 * @param {number} [options.batch] Short calls are timed in batches of this many milliseconds: long
 *   enough for the clock, and short enough to fit between interruptions.
 * @param {(done: number) => void} [options.onProgress] Is told what share of the turns has gone.
 * @returns {Promise<number[]>} For each job, the milliseconds of a call in its fastest batch, since
 *   other work on the machine only ever adds time.
 */
export async function measure(timers, budget, { batch = 2, onProgress } = {}) {
  const all = timers.map((time) => ({ time, best: Infinity, calls: 1, turns: 0, improvedAt: 0 }));
  for (let running = all; running.length > 0; ) {
    for (const progress of running) {
      // An untimed call refills the cache, which the others have had since this job's last turn.
      if (running.length > 1 && progress.best < 4 * batch) await progress.time(1);
      await takeTurn(progress, batch);
    }
    running = running.filter((progress) => shareDone(progress, budget) < 1);
    onProgress?.(Math.min(...all.map((progress) => shareDone(progress, budget))));
  }
  return all.map(({ best }) => best);
}
