import { type TensorContainer, tidy } from '@tensorflow/tfjs-core';
import { show } from '../../common/shapes.js';
import { CATCHES } from './pictures.js';
import { type CompileExplanation, Recordings, whenDropped } from './recordings.js';

export interface Compiled<Args extends unknown[], Result> {
  (...args: Args): Result;
  explain(): CompileExplanation;
  /** Frees the recordings, and lets go of the tensors that the function closes over. */
  dispose(): void;
}

function refusePromise(result: unknown): TensorContainer {
  if (typeof (result as Promise<unknown> | undefined)?.then !== 'function') {
    return result as TensorContainer;
  }
  // Its tensors are about to go, and nobody is left to hear of that.
  Promise.resolve(result).catch(() => {});
  throw new TypeError('compile: the function returned a promise, but it must be synchronous');
}

/**
 * Makes a function that behaves as `tf.tidy(() => fn(...args))` does, with the same bits, but that
 * replays a recording of `fn` in one call where it can. JavaScript values that `fn` closes over, and
 * its side effects, are fixed at recording. Only what leads up to its last `fromPixels` always runs.
 */
export function compile<Args extends unknown[], Result>(
  fn: (...args: Args) => Result,
): Compiled<Args, Result> {
  if (typeof fn !== 'function') {
    throw new TypeError(`compile: expected a function, got ${show(fn)}`);
  }
  const recordings = new Recordings(false);
  recordings.readingObstacle = /\bcatch\s*[({]/.test(String(fn)) ? CATCHES : undefined;
  const tidied = (...args: Args) => tidy(() => refusePromise(fn(...args))) as Result;
  let isDisposed = false;
  const call = (...args: Args): Result => {
    if (isDisposed) throw new Error('compile: this function has been disposed of');
    return recordings.call(tidied, args, true);
  };
  whenDropped.register(call, recordings);
  return Object.assign(call, {
    explain: () => ({ ...recordings.explanation }),
    dispose(): void {
      isDisposed = true;
      recordings.clear();
    },
  });
}
