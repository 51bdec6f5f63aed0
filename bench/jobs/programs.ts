// Functions of tensors, as people write them and would give them to compile().
import * as tf from '@tensorflow/tfjs';
import { compiling, random, type Tensors, tensorTrial } from '../contenders/tfjs.js';
import type { Job } from '../harness/job.js';

type Fn = (...args: tf.Tensor[]) => Tensors;

/** `setUp` makes the weights and the arguments. */
const program = (name: string, setUp: () => [fn: Fn, ...args: tf.Tensor[]]): Job => ({
  name,
  setUp(contender) {
    const [fn, ...args] = setUp();
    return compiling(fn, contender, (call) => tensorTrial(() => call(...args)));
  },
});

function adamStep(): Fn {
  const layers = [32, 32, 4].map((units) => tf.layers.dense({ units, activation: 'tanh' }));
  const model = tf.sequential({ layers: [tf.layers.inputLayer({ inputShape: [16] }), ...layers] });
  const variables = model.trainableWeights.map((weight) => weight.read() as tf.Variable);
  // With no learning, every step gives the same loss, and takes the same time as a real one.
  const adam = tf.train.adam(0);
  return (x, y) => {
    const loss = (): tf.Scalar => tf.losses.meanSquaredError(y, model.apply(x) as tf.Tensor);
    return adam.minimize(loss, true, variables) as tf.Scalar;
  };
}

export const programs = [
  program('pairwise distances, 256 × 256 × 64', () => [
    (a, b) => a.expandDims(1).sub(b.expandDims(0)).square().sum(2).sqrt(),
    random([256, 64], 1),
    random([256, 64], 2),
  ]),
  program('layer normalisation, 4096 × 768', () => {
    const [scale, offset] = [random([768], 3), random([768], 4)];
    const fn = (x: tf.Tensor) => {
      const { mean, variance } = tf.moments(x, -1, true);
      return x.sub(mean).mul(variance.add(1e-5).rsqrt()).mul(scale).add(offset);
    };
    return [fn, random([4096, 768], 5)];
  }),
  program('masked squared error, 2048 × 2048', () => [
    (x, y, mask) => x.sub(y).square().mul(mask).sum().div(mask.sum()),
    random([2048, 2048], 6),
    random([2048, 2048], 7),
    random([2048, 2048], 8).round(),
  ]),
  program('tf.norm and tf.logSumExp of columns, 16384 × 128', () => [
    (x) => tf.norm(x, 2, 0).add(tf.logSumExp(x, 0)),
    random([16384, 128], 9),
  ]),
  program('LSTM predict, 40 steps of 32 units', () => {
    const layers = [
      tf.layers.lstm({ inputShape: [40, 16], units: 32, recurrentInitializer: 'glorotUniform' }),
      tf.layers.dense({ units: 10, activation: 'softmax' }),
    ];
    const model = tf.sequential({ layers });
    return [(x) => model.predict(x), random([1, 40, 16], 10)];
  }),
  program('Adam step, dense 16 → 32 → 32 → 4, batch 16', () => [
    adamStep(),
    random([16, 16], 11),
    random([16, 4], 12),
  ]),
  program('one matmul, 256 × 256 × 256', () => [
    (a, b) => a.matMul(b),
    random([256, 256], 13),
    random([256, 256], 14),
  ]),
  program('one sum of 8 elements', () => [(x) => x.sum(), random([8], 15)]),
];

const LOGITS = [8, 50257];

/** Jobs without weights: statistics, search, and what follows a model's last layer. */
export const analyses = [
  program('a step of k-means', () => [
    (points, centres) => {
      const distances = tf.squaredDifference(points.expandDims(1), centres.expandDims(0)).sum(2);
      const members = tf.oneHot(distances.argMin(1), 16).toFloat();
      const counts = members.sum(0);
      const moved = tf.matMul(members, points, true, false).div(counts.maximum(1).expandDims(1));
      return [moved, counts, distances.min(1).mean()];
    },
    random([50000, 8], 1),
    random([16, 8], 2),
  ]),
  program("normalising pictures' channels", () => [
    (images) => {
      const { mean, variance } = tf.moments(images, [0, 1, 2]);
      return [mean, variance, images.sub(mean).div(variance.add(1e-5).sqrt())];
    },
    random([16, 224, 224, 3], 3, 0, 255),
  ]),
  program("a table's column statistics", () => [
    (table) => {
      const { mean, variance } = tf.moments(table, 0);
      return [mean, variance.sqrt(), table.min(0), table.max(0), table.sum(0), table.argMax(0)];
    },
    random([200000, 32], 4, 0, 100),
  ]),
  program('labels and keypoints from heatmaps', () => [
    (logits, heat) => {
      const p = tf.softmax(logits);
      return [p.argMax(-1), p.max(-1), heat.max([1, 2]), heat.reshape([-1, 17]).argMax(0)];
    },
    random([1, 513, 513, 21], 5, -6, 6),
    random([1, 256, 256, 17], 6),
  ]),
  program('search by cosine', () => [
    (embeddings, query) => {
      const lengths = tf.norm(embeddings, 'euclidean', 1).mul(tf.norm(query));
      return Object.values(tf.topk(embeddings.mul(query).sum(1).div(lengths), 10));
    },
    random([20000, 384], 7, -1, 1),
    random([384], 8, -1, 1),
  ]),
  program('sampling a token', () => [
    (logits, draws) => {
      const logP = tf.logSoftmax(logits.div(0.8));
      const cumulative = logP.exp().cumsum(1);
      return [logP, logP.argMax(1), cumulative, cumulative.less(draws).sum(1)];
    },
    random(LOGITS, 9, -10, 10),
    random([8, 1], 10),
  ]),
  program('nucleus sampling, which sorts', () => [
    (logits) => {
      const { values } = tf.topk(tf.softmax(logits.div(0.8)), LOGITS[1]);
      return [values, values.cumsum(1).less(0.9).sum(1)];
    },
    random(LOGITS, 9, -10, 10),
  ]),
  program('an integral image', () => [
    (image) => image.cumsum(0).cumsum(1),
    random([1080, 1920], 14),
  ]),
];
