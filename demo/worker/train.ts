import * as tf from '@tensorflow/tfjs-core';
import '@tensorflow/tfjs-core/dist/register_all_gradients';
import { compile } from 'lanefold';
import { type Random, seeded } from '../../bench/data.js';
import { initialWeights } from '../shared/random.js';
import { sizeOf } from '../shared/shape.js';
import { scoresOf, WEIGHT_SHAPES } from '../train/network.js';
import { rasterise, SHAPES, SIDE, sketch } from '../train/shapes.js';
import { onBackend, startBackends } from './backends.js';
import { type Contest, runHeats } from './heats.js';
import type { Preparation, Training, TrainingReport } from './protocol.js';

const BATCH = 30;
const UNSEEN = 500;
const LEARNING_RATE = 0.005;
const STEPS_IN_A_REPORT = 10;

/** New drawings of each shape in turn, and their one-hot labels. */
function examples(count: number, random: Random): [pixels: tf.Tensor, labels: tf.Tensor] {
  const pixels = new Float32Array(count * SIDE * SIDE);
  const labels = new Float32Array(count * SHAPES.length);
  for (let i = 0; i < count; i++) {
    const label = i % SHAPES.length;
    pixels.set(rasterise(sketch(SHAPES[label], random)), i * SIDE * SIDE);
    labels[i * SHAPES.length + label] = 1;
  }
  return [tf.tensor(pixels, [count, SIDE * SIDE]), tf.tensor(labels, [count, SHAPES.length])];
}

/** Untrained weights, and a step of Adam that improves them and gives the loss. */
function newLearner(random: Random) {
  const weights = WEIGHT_SHAPES.map((shape) => {
    if (shape.length === 1) return tf.variable(tf.zeros(shape));
    const values = initialWeights(random, sizeOf(shape), sizeOf(shape.slice(0, -1)));
    return tf.variable(tf.tensor(values, shape));
  });
  const adam = tf.train.adam(LEARNING_RATE);
  const step = (pixels: tf.Tensor, labels: tf.Tensor): tf.Tensor => {
    const loss = (): tf.Scalar => tf.losses.softmaxCrossEntropy(labels, scoresOf(weights, pixels));
    return adam.minimize(loss, true, weights) as tf.Scalar;
  };
  return { weights, step };
}

function learn({ seed, steps }: Training, report: (report: TrainingReport) => void): void {
  const start = performance.now();
  const random = seeded(seed);
  const { weights, step } = newLearner(random);
  const compiled = compile(step);
  for (let done = 0; done < steps; done += STEPS_IN_A_REPORT) {
    const losses = Array.from({ length: Math.min(STEPS_IN_A_REPORT, steps - done) }, () =>
      tf.tidy(() => compiled(...examples(BATCH, random)).dataSync()[0]),
    );
    report({ losses, weights: weights.map((weight) => weight.dataSync<'float32'>()) });
  }
  const milliseconds = performance.now() - start;
  compiled.dispose();

  const [pixels, labels] = examples(UNSEEN, random);
  const hits = tf.equal(tf.argMax(scoresOf(weights, pixels), 1), tf.argMax(labels, 1));
  report({ right: tf.sum(hits).dataSync()[0], unseen: UNSEEN, milliseconds });
}

/** Every runner starts from the same weights, and repeats one batch. */
const stepContest = (seed: number): Contest => ({
  setUp() {
    const random = seeded(seed);
    return { run: newLearner(random).step, inputs: examples(BATCH, random) };
  },
  judge: (loss) => ({ text: `First loss ${loss[0].toFixed(4)}` }),
  judgesFirstCall: true,
});

export const train: Preparation<'train'> = async (training, report) => {
  await startBackends(training.runners, false);
  return async () => {
    await onBackend('lanefold', async () => learn(training, report));
    await runHeats(training.runners, stepContest(training.seed), report);
  };
};
