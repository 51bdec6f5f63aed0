// Trials of code that is written in TF.js.
import * as tf from '@tensorflow/tfjs';
import { sizeOf, uniform } from '../data.js';
import type { Contender, Numbers, Trial } from '../harness/job.js';
import { asyncTimer, timer } from '../measure.mjs';

export type Tensors = tf.Tensor | tf.Tensor[];

export function random(shape: number[], seed: number, low = 0, high = 1): tf.Tensor {
  return tf.tensor(uniform(sizeOf(shape), seed, low, high), shape);
}

/** tf.dispose would add to the time of the smallest ops. */
function free(tensors: Tensors): void {
  if (!Array.isArray(tensors)) tensors.dispose();
  else for (const tensor of tensors) tensor.dispose();
}

/** Reads the tensors, and frees them. */
export function take(tensors: Tensors): Numbers[] {
  const outputs = [tensors].flat().map((tensor) => tensor.dataSync());
  free(tensors);
  return outputs;
}

/** `run` must leave only its outputs behind. */
export const tensorTrial = (run: () => Tensors): Trial => ({
  time: timer(() => free(run())),
  result: () => ({ outputs: take(run()) }),
});

export const asyncTensorTrial = (run: () => Promise<Tensors>): Trial => ({
  time: asyncTimer(async () => free(await run())),
  result: async () => ({ outputs: take(await run()) }),
});

/** The trial, with a remark if `compileModels` did not replay the model's last call. */
export const remarkingOn = (model: object, contender: Contender, trial: Trial): Trial => ({
  ...trial,
  async result() {
    const result = await trial.result();
    if (contender !== 'compileModels') return result;
    const { compileModels } = await import('lanefold');
    return { ...result, remark: compileModels(tf).explain(model).reason };
  },
});

/**
 * Makes a trial of `fn` in tf.tidy or, for `compile` and `medium`, compiled. The result then has a
 * remark unless the last call was a replay.
 */
export async function compiling<Args extends unknown[], Output extends tf.TensorContainer>(
  fn: (...args: Args) => Output,
  contender: Contender,
  trialOf: (fn: (...args: Args) => Output) => Trial,
): Promise<Trial> {
  if (contender !== 'compile' && contender !== 'medium')
    return trialOf((...args) => tf.tidy(() => fn(...args)));
  const compiled = (await import('lanefold')).compile(fn);
  const trial = trialOf(compiled);
  return {
    time: trial.time,
    async result() {
      const result = await trial.result();
      const { replayed, reason } = compiled.explain();
      return replayed ? result : { ...result, remark: `not replayed: ${reason}` };
    },
    dispose: () => compiled.dispose(),
  };
}
