// What the suites of compileModels() share.
import assert from 'node:assert/strict';
import * as tf from '@tensorflow/tfjs';
import { compileModels } from 'lanefold';

/** Runs `body` with a `Math.random` that gives the same numbers for the same seed. */
export async function seeded(seed, body) {
  const { random } = Math;
  let state = seed;
  Math.random = () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return (state >>> 0) / 2 ** 32;
  };
  try {
    return await body();
  } finally {
    Math.random = random;
  }
}

export const normal = (shape, seed) => tf.randomNormal(shape, 0, 1, 'float32', seed + 1);

/** The shapes and values of a tensor or of several, which are then disposed of. */
export function take(tensors) {
  const list = tensors instanceof tf.Tensor ? [tensors] : Object.values(tensors);
  const values = list.map((tensor) => [tensor.dtype, tensor.shape, ...tensor.dataSync()]);
  tf.dispose(list);
  return values;
}

export function setRate(optimizer, rate) {
  if (optimizer.setLearningRate) optimizer.setLearningRate(rate);
  else optimizer.learningRate = rate;
}

export const weightsOf = (model) => model.getWeights().map((weight) => [...weight.dataSync()]);

/**
 * Plays `story` without compileModels and with it, and checks that both give the same and leave as
 * much behind. The story is given a function that explains a model, or else gives nothing.
 * `asWritten` wraps the first play. Gives the explanations that the second asked for.
 */
export async function assertSameStory(story, options, asWritten = (play) => play()) {
  const explanations = [];
  const play = (explain) =>
    seeded(1, async () => {
      const before = tf.memory().numTensors;
      tf.engine().startScope();
      try {
        return { outcome: await story(explain), made: tf.memory().numTensors - before };
      } finally {
        tf.engine().endScope();
        tf.disposeVariables();
      }
    });
  const expected = await asWritten(() => play(() => {}));
  const models = compileModels(tf, options);
  try {
    const actual = await play((model) => explanations.push(models.explain(model)));
    assert.deepEqual(actual.outcome, expected.outcome);
    assert.ok(actual.made <= expected.made, `${actual.made} tensors, against ${expected.made}`);
  } finally {
    models.dispose();
  }
  return explanations;
}

export function assertReplayed(explanations) {
  assert.ok(explanations.length > 0);
  assert.deepEqual(
    explanations.map(({ reason }) => reason),
    explanations.map(() => undefined),
  );
}
