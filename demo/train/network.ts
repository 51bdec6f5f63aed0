// The network, which the worker trains and the page then asks. It needs all of TF.js, so both
// load it only on demand.
import * as tf from '@tensorflow/tfjs';
import { LABELS, SIDE } from './shapes.js';

export function newNetwork(seed: number): tf.LayersModel {
  const kernelInitializer = tf.initializers.heUniform({ seed });
  const conv = (filters: number): tf.layers.Layer =>
    tf.layers.conv2d({ filters, kernelSize: 3, activation: 'relu', kernelInitializer });
  return tf.sequential({
    layers: [
      tf.layers.inputLayer({ inputShape: [SIDE, SIDE, 1] }),
      conv(16),
      tf.layers.maxPooling2d({ poolSize: 2 }),
      conv(32),
      tf.layers.maxPooling2d({ poolSize: 2 }),
      conv(64),
      tf.layers.flatten(),
      tf.layers.dropout({ rate: 0.2 }),
      tf.layers.dense({ units: LABELS.length, activation: 'softmax', kernelInitializer }),
    ],
  });
}

let pagesNetwork: tf.LayersModel | undefined;

/** The odds of each label for one picture, by a network with these weights. */
export function oddsOf(pixels: Float32Array, weights: Float32Array[]): number[] {
  pagesNetwork ??= newNetwork(0);
  const network = pagesNetwork;
  return tf.tidy(() => {
    network.setWeights(network.getWeights().map(({ shape }, i) => tf.tensor(weights[i], shape)));
    return [...(network.predict(tf.tensor(pixels, [1, SIDE, SIDE, 1])) as tf.Tensor).dataSync()];
  });
}
