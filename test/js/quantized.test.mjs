import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { configure } from 'lanefold';
import { assertReplay, recorded } from './compile-support.mjs';

afterEach(() => configure({ precision: 'high' }));

const random = (...shape) => tf.randomUniform(shape, -1, 1, 'float32', shape.at(-1));

function at(precision, fn) {
  configure({ precision });
  return fn();
}

/** The greatest error that `'medium'` makes, as a share of the greatest value. */
function errorOf(fn) {
  const exact = at('highest', fn);
  return at('medium', fn).sub(exact).abs().max().div(exact.abs().max()).arraySync();
}

test("'medium' rounds products with weights, with the same bits at every use and in a replay", () => {
  const [w, turned, filter] = [random(130, 131), random(131, 130), random(1, 1, 130, 131)];
  const bias = random(131);
  const layers = [
    [random(1, 130), (x) => tf.matMul(x, w)],
    [random(2, 9, 130), (x) => tf.matMul(x, turned, false, true).add(bias).add(x.sum()).relu()],
    [random(5, 130), (a) => tf.fused.matMul({ a, b: w, bias, activation: 'elu' })],
    [random(2, 3, 5, 130), (x) => tf.fused.conv2d({ x, filter, strides: 1, pad: 'same', bias })],
    [random(2, 130, 3, 5), (x) => tf.conv2d(x, filter, 1, 'valid', 'NCHW')],
  ];
  for (const [x, layer] of layers) {
    const first = at('medium', () => layer(x)).arraySync();
    const error = errorOf(() => layer(x));
    assert.ok(error > 1e-6 && error < 5e-4, `${layer}: ${error}`);
    assert.deepEqual(layer(x).arraySync(), first);
    assertReplay(recorded(layer, x), [x], first);
  }
});

test('a square matrix is kept apart from its transpose, and follows `assign`', () => {
  const [x, w] = [random(3, 128), tf.variable(random(128, 128))];
  for (let use = 0; use < 6; use++) {
    if (use === 3) w.assign(w.square());
    for (const turned of [false, true]) {
      assert.ok(errorOf(() => tf.matMul(x, w, false, turned)) < 5e-4);
    }
  }
});

test('small weights, batches of them and other windows stay in float32', () => {
  const [picture, filter] = [random(1, 4, 4, 128), random(1, 1, 128, 128)];
  const products = [
    () => tf.matMul(random(9, 64), random(64, 64)),
    () => tf.matMul(random(2, 9, 128), random(2, 128, 128)),
    () => tf.matMul(random(128, 128), random(128, 128), true),
    () => tf.conv2d(picture, filter, 2, 'same'),
    () => tf.conv2d(picture, filter, 1, 1),
    () => tf.depthwiseConv2d(picture, filter, 1, 'same'),
  ];
  for (const product of products) assert.equal(errorOf(product), 0, `${product}`);
});

test('neither pass of a gradient is rounded, and one that throws leaves no trace', () => {
  const [x, w] = [random(128, 128), random(128, 130)];
  const loss = (a, b) => tf.matMul(a, b).square().sum();
  const gradients = () => tf.concat(tf.grads(loss)([x, w]), 1);
  assert.equal(errorOf(gradients), 0);
  assert.throws(() => tf.grad(() => assert.fail('unfinished'))(x), /unfinished/);
  assert.ok(errorOf(() => tf.matMul(x, w)) > 0);
});
