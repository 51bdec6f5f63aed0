/**
 * Only a function's own JavaScript knows which picture it reads, and it may draw that picture first.
 * So a replay runs the function as far as its last `fromPixels`, and takes the tensors that those
 * gave as further arguments.
 */
import { engine, keep, type Tensor, type TensorContainer, tidy } from '@tensorflow/tfjs-core';
import { type Patches, withPatches } from '../hooks/patches.js';
import { arrayOf, bytesOf, type Picture, sidesOf } from '../kernels/pixels.js';
import { areSame, type Flattened, serialOf } from './tree.js';

type Engine = ReturnType<typeof engine>;

export const CATCHES = 'it reads a picture, and has a catch, which would see a replay stop it';

const STOP = new Error(
  'lanefold: this only stops a compiled function that has read its picture; the rest is replayed',
);

/** Equal for two reads of the same argument, or else of the same object, that give one shape. */
export function describeRead(picture: Picture, { shape }: Tensor, args: Flattened): string {
  const place = args.placeOf(picture);
  return `${place < 0 ? serialOf(picture) : ~place} ${shape}`;
}

const PAINTERS = /^(clear|fill|stroke|draw|put|reset$)/;

/** What this returns says whether the picture has been painted on, or changed, since. */
export function watchPicture(picture: Picture, patches: Patches): () => boolean {
  if (!arrayOf(picture) && !picture.getContext) return () => false;
  const [sides, bytes] = [sidesOf(picture), new Uint8Array(bytesOf(picture))];
  // A still scene is painted over with the same pixels.
  let isPainted = false;
  const context = Object(picture.getContext?.('2d'));
  for (const name in context) {
    if (!PAINTERS.test(name) || typeof context[name] !== 'function') continue;
    patches.observe(context, name, () => {
      isPainted = true;
    });
  }
  return () => isPainted || !areSame(sides, sidesOf(picture)) || !areSame(bytes, bytesOf(picture));
}

/**
 * Calls `run`, and stops it by an exception once it has made `reads` and run no other kernel. Their
 * tensors are added to `frames`, for the caller to dispose of. If it does anything else it goes on,
 * and its result comes back in an array.
 */
export function runUntilRead<Result>(
  run: () => Result,
  args: Flattened,
  reads: readonly string[],
  frames: Tensor[],
): [Result] | 'stopped' | 'caught' {
  const engines: Engine = Object.getPrototypeOf(engine());
  const { runKernel } = engines;
  const isStopped = (): boolean => frames.length === reads.length;
  let isOnCourse = true;
  const stopping: Engine['runKernel'] = function (this: Engine, name, inputs, attrs) {
    if (isStopped()) throw new Error(STOP.message);
    const x = runKernel.call(this, name, inputs, attrs) as Tensor;
    isOnCourse &&=
      name === 'FromPixels' &&
      describeRead(inputs.pixels as never, x, args) === reads[frames.length];
    if (isOnCourse) frames.push(keep(runKernel.call(this, 'Identity', { x }) as Tensor));
    if (isStopped()) throw STOP;
    return x as never;
  };
  return withPatches((patches) => {
    patches.replace(engines, 'runKernel', stopping);
    try {
      const outcome = tidy(() => {
        const result = run();
        return isStopped() ? 'caught' : ([result] as TensorContainer);
      });
      return outcome as [Result] | 'caught';
    } catch (error) {
      if (!isStopped()) throw error;
      return error === STOP ? 'stopped' : 'caught';
    }
  });
}
