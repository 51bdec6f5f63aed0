import * as tf from '@tensorflow/tfjs';
import { compileModels } from 'lanefold';
import { seeded } from '../../bench/data.js';
import { asyncTimer } from '../../bench/measure.mjs';
import { examDrawing } from '../train/exam.js';
import { lessonDrawing } from '../train/lessons.js';
import { newNetwork } from '../train/network.js';
import { answerOf, LABELS, type Label, rasterise, SIDE } from '../train/shapes.js';
import { onBackend, startBackends } from './backends.js';
import { type Contest, runHeats } from './heats.js';
import type { Preparation, Training, TrainingReport } from './protocol.js';
import { setReplays } from './replays.js';

const BATCH = 32;
/** One for each epoch. */
const LEARNING_RATES = [0.005, 0.005, 0.001];
const EXAM_DRAWINGS = 600;
const STEPS_IN_A_REPORT = 20;

/** How to draw, and the labels to draw in turn. */
type Source = [draw: typeof examDrawing, turns: readonly Label[]];
/** There are far more ways to draw no shape than to draw any one. */
const LESSONS: Source = [lessonDrawing, [...LABELS, 'other', 'other']];
const EXAM: Source = [examDrawing, LABELS];

/** Drawings, and their labels, one-hot. */
function examples([draw, turns]: Source, count: number, seed: number): [tf.Tensor, tf.Tensor] {
  const random = seeded(seed);
  const labels = Array.from({ length: count }, (_, i) => LABELS.indexOf(turns[i % turns.length]));
  const pixels = new Float32Array(count * SIDE * SIDE);
  for (const [i, label] of labels.entries()) {
    pixels.set(rasterise(draw(LABELS[label], random)), i * SIDE * SIDE);
  }
  return [tf.tensor(pixels, [count, SIDE, SIDE, 1]), tf.oneHot(labels, LABELS.length).toFloat()];
}

function newLearner(seed: number): tf.LayersModel {
  const model = newNetwork(seed);
  model.compile({ optimizer: tf.train.adam(LEARNING_RATES[0]), loss: 'categoricalCrossentropy' });
  return model;
}

async function learn(
  { seed, steps }: Training,
  report: (report: TrainingReport) => void,
): Promise<void> {
  const epochs = LEARNING_RATES.length;
  const [drawings, labels] = examples(LESSONS, (BATCH * steps) / epochs, seed);
  const start = performance.now();
  const models = compileModels(tf);
  const model = newLearner(seed);
  const losses: number[] = [];
  const callbacks: tf.CustomCallbackArgs = {
    onEpochBegin(epoch) {
      Object.assign(model.optimizer, { learningRate: LEARNING_RATES[epoch] });
    },
    onBatchEnd(_, logs) {
      if (losses.push(logs?.loss ?? Number.NaN) < STEPS_IN_A_REPORT) return;
      const weights = model.getWeights().map((weight) => weight.dataSync<'float32'>());
      report({ losses: losses.splice(0), weights });
    },
  };
  // A worker has no page to yield to.
  await model.fit(drawings, labels, { epochs, batchSize: BATCH, callbacks, yieldEvery: 'never' });
  const milliseconds = performance.now() - start;
  const { replayed, reason } = models.explain(model);
  if (!replayed) throw new Error(reason);

  const [exam] = examples(EXAM, EXAM_DRAWINGS, seed);
  const odds = (model.predict(exam) as tf.Tensor2D).arraySync();
  const right = odds.filter((row, i) => answerOf(row) === LABELS[i % LABELS.length]).length;
  report({ right, unseen: EXAM_DRAWINGS, milliseconds });
}

/** Every runner starts from the same weights, and repeats one batch. */
const stepContest = (seed: number): Contest => ({
  setUp(runner) {
    const model = newLearner(seed);
    const explain = setReplays(runner, model);
    const batch = examples(LESSONS, BATCH, seed);
    // Evaluation has no dropout, so the runners should agree on it.
    const firstLoss = (model.evaluate(...batch) as tf.Scalar).dataSync();
    return {
      time: asyncTimer(() => model.trainOnBatch(...batch)),
      answer: () => firstLoss,
      explain,
    };
  },
  judge: (loss) => ({ text: `First loss ${loss[0].toFixed(4)}` }),
});

export const train: Preparation<'train'> = async (training, report) => {
  await startBackends(training.runners, false);
  return async () => {
    await onBackend('lanefold', () => learn(training, report));
    await runHeats(training.runners, stepContest(training.seed), report);
  };
};
