// lanefold/ops among the rest of TF.js: its gradients, its optimizers and accelerate().
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import 'lanefold';
import { accelerate } from 'lanefold/accelerate';
import * as ops from 'lanefold/ops';
import { assertClose, CASES } from './ops-cases.mjs';

const wave = (seed) => tf.randomUniform([3, 4], 1, 3, 'float32', seed);

for (const backend of ['lanefold', 'cpu']) {
  test(`gradients can be differentiated again on ${backend}`, async () => {
    await tf.setBackend(backend);
    const [x, direction] = [wave(1), wave(2)];
    for (const entry of Object.values(CASES)) {
      const gradient = tf.grad((at) => tf.sum(tf.square(entry.run(ops, at, [1], false))));
      const actual = tf
        .grad((at) => tf.sum(tf.mul(gradient(at), direction)))(x)
        .dataSync();
      const step = (size) => gradient(tf.add(x, tf.mul(direction, size)));
      const expected = tf.div(tf.sub(step(1e-3), step(-1e-3)), 2e-3).dataSync();
      for (const [i, value] of expected.entries()) {
        assertClose(actual[i], { value, scale: 1 + Math.abs(value) }, 1e-2);
      }
    }
  });
}

test('a variable can be trained through them', async () => {
  await tf.setBackend('lanefold');
  const weights = tf.variable(wave(3));
  const optimizer = tf.train.sgd(1);
  const before = tf.memory().numTensors;
  for (let i = 0; i < 60; i++) {
    optimizer.minimize(() => {
      const { mean, variance } = ops.moments(weights);
      return tf.add(tf.square(tf.sub(mean, 5)), variance);
    });
  }
  assert.equal(tf.memory().numTensors, before);
  tf.test_util.expectArraysClose(weights.dataSync(), new Float32Array(12).fill(5), 1e-3);
});

test('they take one kernel on wasm while it is accelerated', async () => {
  await tf.setBackend('wasm');
  const x = tf.tensor([3e20, 4e20]);
  const kernelsOfNorm = async () => {
    const { kernelNames, result } = await tf.profile(() => ops.norm(x));
    assertClose(result.dataSync()[0], { value: 5e20, scale: 5e20 }, 2 ** -22);
    return kernelNames;
  };
  const restore = await accelerate();
  assert.deepEqual(await kernelsOfNorm(), ['LanefoldEuclideanNorm']);
  restore();
  assert.ok((await kernelsOfNorm()).includes('Sqrt'));
});
