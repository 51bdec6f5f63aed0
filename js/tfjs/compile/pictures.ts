/**
 * Only a function's own JavaScript knows which picture it reads, and it may draw that picture first.
 * So a replay runs the function as far as its last `fromPixels`, and takes the tensors that those
 * gave as further arguments.
 */
import {
  dispose,
  engine,
  keep,
  type Tensor,
  type TensorContainer,
  tidy,
} from '@tensorflow/tfjs-core';
import { withPatches } from '../hooks/patches.js';
import { markScope } from '../hooks/scopes.js';
import type { Picture } from '../kernels/pixels.js';
import { type Flattened, serialOf } from './tree.js';

type Engine = ReturnType<typeof engine>;

export const CATCHES =
  'it reads a picture, and has a catch or a finally that minds a replay stopping it';

const STOP = new Error(
  'lanefold: this only stops a compiled function that has read its picture; the rest is replayed',
);

/** Equal for two reads of the same argument, or else of the same object, that give one shape. */
export function describeRead(picture: Picture, { shape }: Tensor, args: Flattened): string {
  const place = args.placeOf(picture);
  return `${place < 0 ? serialOf(picture) : ~place} ${shape}`;
}

/** `'caught'` means replayed, but that the function did not let itself be stopped. */
type Course = 'strayed' | 'unfinished' | 'stopped' | 'caught';

/**
 * Calls `run`. Once it has made `reads` and run no other kernel, `replay` gets their tensors, and if
 * that gives a result, an exception stops `run`. Otherwise `run` goes on, so no part of it runs twice.
 */
export function runUntilRead<Result>(
  run: () => Result,
  args: Flattened,
  reads: readonly string[],
  replay: (frames: Tensor[]) => [Result] | undefined,
): [Result, Course] {
  const engines: Engine = Object.getPrototypeOf(engine());
  const { runKernel } = engines;
  const caller = markScope();
  const frames: Tensor[] = [];
  let isOnCourse = true;
  let replayed: [Result] | undefined;
  const stopping: Engine['runKernel'] = function (this: Engine, name, inputs, attrs) {
    if (replayed) throw new Error(STOP.message);
    const x = runKernel.call(this, name, inputs, attrs) as Tensor;
    isOnCourse &&=
      name === 'FromPixels' &&
      describeRead(inputs.pixels as never, x, args) === reads[frames.length];
    if (!isOnCourse) return x as never;
    frames.push(keep(runKernel.call(this, 'Identity', { x }) as Tensor));
    if (frames.length === reads.length) replayed = caller.runIn(() => replay(frames));
    if (replayed) throw STOP;
    return x as never;
  };
  return withPatches((patches) => {
    patches.replace(engines, 'runKernel', stopping);
    try {
      const result = tidy(() => {
        const own = run() as TensorContainer;
        return replayed ? undefined : own;
      });
      if (replayed) return [replayed[0], 'caught'];
      return [result as Result, frames.length < reads.length ? 'strayed' : 'unfinished'];
    } catch (error) {
      if (!replayed) throw error;
      return [replayed[0], error === STOP ? 'stopped' : 'caught'];
    } finally {
      // The function may have been stopped between `startScope` and `endScope`.
      if (replayed) caller.returnTo();
      dispose(frames);
    }
  });
}
