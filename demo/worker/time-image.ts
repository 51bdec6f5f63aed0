import * as tf from '@tensorflow/tfjs-core';
import { moments } from 'lanefold/ops';
import { onBackend, startBackends } from './backends.js';
import type { Backend, Preparation, Statistic } from './protocol.js';
import { timeOf, timerOf } from './timing.js';

const BACKENDS = ['lanefold', 'wasm'] as const;
const BUDGET_MILLISECONDS = 100;

/** The calls that index.html lists beside their times. */
function statisticsOf(x: tf.Tensor, backend: Backend) {
  return {
    moments: () => (backend === 'lanefold' ? moments : tf.moments)(x, [0, 1]),
    rows: () => tf.mean(x, [1, 2]),
    columns: () => tf.mean(x, [0, 2]),
    brightest: () => tf.tidy(() => tf.argMax(tf.reshape(tf.sum(x, 2), [-1]))),
  } satisfies Record<Statistic, () => tf.TensorContainer>;
}

function dropAlpha({ data, width, height }: ImageData): Float32Array {
  const rgb = new Float32Array(width * height * 3);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let c = 0; c < 3; c++) rgb[pixel * 3 + c] = data[pixel * 4 + c];
  }
  return rgb;
}

export const timeImage: Preparation<'timeImage'> = async (picture, report) => {
  await startBackends(BACKENDS, true);
  return async () => {
    const rgb = dropAlpha(picture);
    for (const backend of BACKENDS) {
      await onBackend(backend, async () => {
        const x = tf.tensor(rgb, [picture.height, picture.width, 3]);
        for (const [name, call] of Object.entries(statisticsOf(x, backend))) {
          const milliseconds = await timeOf(timerOf(call), BUDGET_MILLISECONDS);
          report({ backend, statistic: name as Statistic, milliseconds });
        }
      });
    }
  };
};
