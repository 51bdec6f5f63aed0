// model.fit as people call it: with metrics, validation, a callback and shuffling.
import * as tf from '@tensorflow/tfjs';
import { random, remarkingOn } from '../contenders/tfjs.js';
import { seeded } from '../data.js';
import type { Job } from '../harness/job.js';
import { asyncTimer } from '../measure.mjs';
import { loadNsfw } from './apps.js';

const { layers } = tf;
const VALIDATION_SHARE = 0.2;

interface Task {
  /** The shape of the examples, all together. */
  shape: number[];
  /** For examples that are the ids of words or letters. */
  vocabulary?: number;
  loss: string;
  epochs: number;
  batchSize?: number;
  asDataset?: boolean;
  hasDropout?: boolean;
  model(inputShape: number[]): tf.LayersModel | Promise<tf.LayersModel>;
}

const stack = (body: () => tf.layers.Layer[]) => (inputShape: number[]) =>
  tf.sequential({ layers: [layers.inputLayer({ inputShape }), ...body()] });
const dense = (units: number, activation?: 'relu' | 'sigmoid' | 'softmax') =>
  layers.dense({ units, activation });
const dropout = (rate: number) => layers.dropout({ rate });
const RECURRENT = { units: 32, recurrentInitializer: 'glorotUniform' };

const convolutionBlock = (filters: number) => [
  layers.conv2d({ filters, kernelSize: 3, padding: 'same' }),
  layers.batchNormalization(),
  layers.reLU(),
  layers.maxPooling2d({ poolSize: 2 }),
  dropout(0.25),
];

async function headOnMobileNet(): Promise<tf.LayersModel> {
  const { model } = await loadNsfw('MobileNetV2');
  for (const layer of model.layers) layer.trainable = false;
  const features = layers.globalAveragePooling2d({}).apply(model.getLayer('out_relu').output);
  const outputs = dense(4, 'softmax').apply(features) as tf.SymbolicTensor;
  return tf.model({ inputs: model.inputs, outputs });
}

// biome-ignore format: a task's settings on one line, and its layers on the next
const TASKS: Record<string, Task> = {
  'a table, with batch norm and dropout': {
    shape: [4000, 10], loss: 'binaryCrossentropy', epochs: 2, hasDropout: true,
    model: stack(() => [dense(64, 'relu'), layers.batchNormalization(), dropout(0.2), dense(32, 'relu'), dropout(0.2), dense(1, 'sigmoid')]),
  },
  'a convolutional network': {
    shape: [320, 32, 32, 3], loss: 'categoricalCrossentropy', epochs: 5, hasDropout: true,
    model: stack(() => [...[16, 32].flatMap(convolutionBlock), layers.flatten(), dense(64, 'relu'), dropout(0.5), dense(4, 'softmax')]),
  },
  'an LSTM over letters': {
    shape: [640, 24], vocabulary: 128, loss: 'binaryCrossentropy', epochs: 4, hasDropout: true,
    model: stack(() => [layers.embedding({ inputDim: 128, outputDim: 16 }), layers.lstm(RECURRENT), dropout(0.2), dense(1, 'sigmoid')]),
  },
  'embeddings of 20,000 words': {
    shape: [1280, 24], vocabulary: 20000, loss: 'binaryCrossentropy', epochs: 2,
    model: stack(() => [layers.embedding({ inputDim: 20000, outputDim: 64 }), layers.globalAveragePooling1d({}), dense(16, 'relu'), dense(1, 'sigmoid')]),
  },
  'a GRU, by fitDataset': {
    shape: [640, 21, 4], loss: 'meanSquaredError', epochs: 4, asDataset: true,
    model: stack(() => [layers.gru(RECURRENT), dense(1)]),
  },
  'a new head on a frozen MobileNetV2': {
    shape: [10, 224, 224, 3], loss: 'categoricalCrossentropy', epochs: 5, batchSize: 4,
    model: headOnMobileNet,
  },
};

/** Gives what calls `fit` or `fitDataset` on the task's examples, with random labels. */
function fitting(task: Task, model: tf.LayersModel): () => Promise<tf.History> {
  const { shape, vocabulary, epochs, batchSize = 32 } = task;
  const x = vocabulary ? random(shape, 1, 0, vocabulary).toInt() : random(shape, 1);
  const classes = model.outputs[0].shape[1] ?? 1;
  const labels = random([shape[0]], 2, 0, Math.max(classes, 2)).toInt();
  const y = (classes > 1 ? tf.oneHot(labels, classes) : labels.expandDims(1)).toFloat();
  const options = () => ({
    epochs,
    verbose: 0,
    callbacks: [tf.callbacks.earlyStopping({ patience: epochs })],
  });
  if (!task.asDataset) {
    return () => model.fit(x, y, { ...options(), batchSize, validationSplit: VALIDATION_SHARE });
  }
  const [xs, ys] = [x, y].map((tensor) => tensor.arraySync() as number[][]);
  const rows = tf.data
    .array(xs.map((_, i) => i))
    .map((i) => ({ xs: tf.tensor(xs[i]), ys: tf.tensor(ys[i]) }));
  const cut = shape[0] * (1 - VALIDATION_SHARE);
  return () =>
    model.fitDataset(rows.take(cut).shuffle(128, 'seed').batch(batchSize), {
      ...options(),
      validationData: rows.skip(cut).batch(batchSize),
    });
}

export const jobs = Object.entries(TASKS).map(
  ([name, task]): Job => ({
    name,
    async setUp(contender) {
      const model = await task.model(task.shape.slice(1));
      const start = model.getWeights().map((weight) => weight.clone());
      const fit = fitting(task, model);
      const metrics = [task.loss === 'meanSquaredError' ? 'mae' : 'accuracy'];
      let history: tf.History['history'];
      // Every call starts afresh, so the time of recording counts too.
      const train = async () => {
        Math.random = seeded(2);
        model.setWeights(start);
        const optimizer = tf.train.adam(1e-3);
        model.compile({ optimizer, loss: task.loss, metrics });
        ({ history } = await fit());
        optimizer.dispose();
      };
      return remarkingOn(model, contender, {
        time: asyncTimer(train),
        result: () => ({ outputs: [[...history.loss, ...history.val_loss] as number[]] }),
      });
    },
    // Under compileModels, dropout draws other numbers.
    ...(task.hasDropout && { isRandom: true, tolerance: 0.25 }),
  }),
);
