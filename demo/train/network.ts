// The network, which the worker trains and the page then asks.
import * as tf from '@tensorflow/tfjs-core';
import { SHAPES, SIDE } from './shapes.js';

/** The shape of each layer's kernel, and then that of its bias. */
export const WEIGHT_SHAPES = [
  [3, 3, 1, 16],
  [16],
  [3, 3, 16, 32],
  [32],
  [3 * 3 * 32, SHAPES.length],
  [SHAPES.length],
];

/** A score for each shape, for each row of pixels. */
export function scoresOf(weights: tf.Tensor[], pixels: tf.Tensor): tf.Tensor2D {
  let x: tf.Tensor4D = tf.reshape(pixels, [-1, SIDE, SIDE, 1]);
  for (const layer of [0, 2]) {
    const convolved = tf.conv2d(x, weights[layer] as tf.Tensor4D, 1, 'valid');
    x = tf.maxPool(tf.relu(tf.add<tf.Tensor4D>(convolved, weights[layer + 1])), 2, 2, 'valid');
  }
  return tf.add(tf.matMul(tf.reshape(x, [x.shape[0], -1]), weights[4]), weights[5]);
}
