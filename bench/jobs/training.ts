// Training steps and signal processing: jobs that the stock wasm backend mostly cannot run.
import * as tf from '@tensorflow/tfjs';
import { random, tensorTrial } from '../contenders/tfjs.js';
import type { Job, Trial } from '../harness/job.js';
import { asyncTimer } from '../measure.mjs';

const { layers } = tf;
type Layer = tf.layers.Layer;

/** One step of Adam, always from the same weights. Gradients are compared from `firstCompared` on. */
function training(
  x: tf.Tensor,
  target: tf.Tensor,
  loss: string,
  body: Layer[],
  firstCompared = 0,
): Trial {
  const model = tf.sequential({
    layers: [layers.inputLayer({ inputShape: x.shape.slice(1) }), ...body],
  });
  // With a beta1 of zero, Adam's first moments are the last gradients.
  const optimizer = tf.train.adam(1e-3, 0);
  model.compile({ optimizer, loss });
  const start = model.getWeights().map((weight) => weight.clone());
  let lastLoss: number | number[];
  return {
    time: asyncTimer(async () => {
      model.setWeights(start);
      lastLoss = await model.trainOnBatch(x, target);
    }),
    async result() {
      const moments = (await optimizer.getWeights()).filter(({ name }) => name.endsWith('/m'));
      const gradients = moments
        .slice(firstCompared)
        .flatMap(({ tensor }) => [...tensor.dataSync()]);
      return { outputs: [[lastLoss].flat(), gradients] };
    },
  };
}

function classifier(shape: number[], body: Layer[]): Trial {
  const labels = tf.oneHot(random([shape[0]], 61, 0, 10).toInt(), 10).toFloat();
  const head = layers.dense({ units: 10, activation: 'softmax' });
  return training(random(shape, 62), labels, 'categoricalCrossentropy', [...body, head]);
}

const convolution = (filters: number, more = {}) =>
  ({ filters, kernelSize: 3, padding: 'same', activation: 'relu', ...more }) as const;

const digits = (): Trial =>
  classifier(
    [32, 28, 28, 1],
    [
      ...[16, 32].flatMap((filters) => [
        layers.conv2d(convolution(filters)),
        layers.maxPooling2d({ poolSize: 2 }),
      ]),
      layers.flatten(),
    ],
  );

const separable = (): Trial =>
  classifier(
    [8, 48, 48, 3],
    [
      layers.conv2d(convolution(16, { strides: 2 })),
      ...[32, 64].flatMap((filters) => [
        layers.depthwiseConv2d({ kernelSize: 3, padding: 'same' }),
        layers.batchNormalization(),
        layers.reLU({ maxValue: 6 }),
        layers.conv2d(convolution(filters, { kernelSize: 1 })),
        layers.averagePooling2d({ poolSize: 2 }),
      ]),
      layers.globalAveragePooling2d({}),
    ],
  );

function autoencoder(): Trial {
  const x = random([8, 32, 32, 3], 64);
  const body = [
    layers.conv2d(convolution(16, { strides: 2 })),
    layers.conv2d(convolution(32, { strides: 2 })),
    layers.conv2dTranspose(convolution(16, { strides: 2 })),
    layers.upSampling2d({ size: [2, 2] }),
    layers.conv2d(convolution(3, { activation: 'sigmoid' })),
  ];
  // The cpu backend's gradient of a resize is wrong for a batch, and so are all that come before it.
  return training(x, x, 'meanSquaredError', body, -2);
}

/** It has thousands of small kernels, so the cost of a call decides it. */
const lstm = (): Trial =>
  classifier([16, 40, 16], [layers.lstm({ units: 32, recurrentInitializer: 'glorotUniform' })]);

/** Log energies in 64 bands: one second at 16 kHz, in frames of 400 samples every 160. */
const spectrogram = (fftLength: number) => (): Trial => {
  const wave = random([16000], 66, -1, 1) as tf.Tensor1D;
  const bands = random([fftLength / 2 + 1, 64], 67);
  const energies = () => tf.signal.stft(wave, 400, 160, fftLength).abs().matMul(bands);
  return tensorTrial(() => tf.tidy(() => energies().add(1e-3).log()));
};

export const jobs = Object.entries({
  digits,
  separable,
  autoencoder,
  lstm,
  spectrogram512: spectrogram(512),
  spectrogram400: spectrogram(400),
}).map(([name, setUp]): Job => ({ name, setUp }));
