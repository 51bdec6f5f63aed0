import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { compile, configure } from 'lanefold';

before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

const normal = (shape, seed) => tf.randomNormal(shape, 0, 1, 'float32', seed);
const same = (x, filter) => tf.conv2d(x, filter, 1, 'same');

function directly(compute) {
  configure({ precision: 'highest' });
  try {
    return compute().dataSync();
  } finally {
    configure({ precision: 'high' });
  }
}

function withValue(tensor, value, ...place) {
  const buffer = tf.buffer(tensor.shape, 'float32', tensor.dataSync().slice());
  buffer.set(value, ...place);
  return buffer.toTensor();
}

/** Holds each output to the direct loop's, within a share of its own products' magnitudes. */
function assertNear(convolve, x, filter, share) {
  const actual = convolve(x, filter).dataSync();
  const expected = directly(() => convolve(x, filter));
  const magnitudes = directly(() => convolve(tf.abs(x), tf.abs(filter)));
  const wrong = actual.findIndex(
    (y, i) =>
      !Object.is(y, expected[i]) &&
      !(Number.isFinite(expected[i]) && Math.abs(y - expected[i]) <= share * magnitudes[i]),
  );
  assert.equal(wrong, -1, `${actual[wrong]} for ${expected[wrong]}, of ${magnitudes[wrong]}`);
  return actual.some((y, i) => !Object.is(y, expected[i]));
}

// The last two have tiles of 2×2.
const LAYERS = [
  [[1, 24, 24, 16], 16, 'same'],
  [[2, 13, 19, 17], 23, 'valid'],
  [[1, 9, 211, 35], 41, 2],
  [[3, 11, 10, 150], 30, 'same'],
  [[1, 10, 10, 130], 67, 'same'],
  [[5, 2, 14, 64], 64, 'same'],
];

for (const [shape, columns, pad] of LAYERS) {
  test(`tiles of ${shape} to ${columns} channels are near the direct loop, and always alike`, () => {
    const x = tf.relu(normal(shape, 1));
    const filter = normal([3, 3, shape[3], columns], 2);
    const forward = (input, weights) => tf.conv2d(input, weights, 1, pad);
    const first = forward(x, filter);
    assert.ok(assertNear(forward, x, filter, 1e-5));
    assert.deepEqual(forward(x, filter).dataSync(), first.dataSync());
    const backward = (dy, weights) => tf.conv2dTranspose(dy, weights, shape, 1, pad);
    assert.ok(assertNear(backward, normal(first.shape, 3), filter, 1e-5));

    const spiked = withValue(x, 1e9, 0, 1, 5, 3);
    const [bias, residual] = [normal([columns], 4), normal(first.shape, 5)];
    for (const finish of [tf.relu, tf.sigmoid, (y) => tf.relu6(tf.add(y, residual))]) {
      const layer = (input) => finish(tf.add(forward(input, filter), bias));
      const compiled = compile(layer);
      for (let i = 0; i < 3; i++) {
        assert.deepEqual(compiled(spiked).dataSync(), layer(spiked).dataSync());
      }
      compiled.dispose();
    }
  });

  test(`in ${shape}, a spike, an infinity or a NaN stays within its windows`, () => {
    const x = tf.relu(normal(shape, 6));
    const filter = normal([3, 3, shape[3], columns], 7);
    const spikes = Array.from({ length: 16 }, (_, i) => 30 * (-1.6) ** i);
    for (const [i, value] of [...spikes, 1e20, 3e38, Infinity, -Infinity, NaN].entries()) {
      const spiked = withValue(x, value, 0, i % shape[1], (3 * i) % shape[2], i % shape[3]);
      assertNear(same, spiked, filter, 1e-4);
    }
  });
}

test('regions of zeros, extreme scales and odd filters lose nothing', () => {
  const x = tf.relu(normal([1, 20, 20, 16], 8));
  const filter = normal([3, 3, 16, 16], 9);
  const border = [0, 7, 5, 0].map((width) => [width, width]);
  assert.ok(assertNear(same, tf.pad(x, border), filter, 1e-4));
  for (const scale of [1e-42, 1e-36, 1e-20, 1e20, 1e36]) {
    assertNear(same, tf.mul(x, scale), filter, 1e-5);
    assertNear(same, x, tf.mul(filter, scale), 1e-5);
  }
  for (const weight of [100, 1e4, 1e30, Infinity, NaN]) {
    assertNear(same, x, withValue(filter, weight, 0, 2, 3, 4), 1e-4);
  }
  const masked = tf.mul(filter, tf.tensor([1, 1, 1, 1, 0, 0, 0, 0, 0], [3, 3, 1, 1]));
  assertNear(same, x, masked, 0);
});

test("an output's error is within its bound, against the magnitudes of its tile", () => {
  // Channels and weights of many scales, with the alternating signs that the transforms amplify most.
  const spread = (shape, seed) => tf.exp(tf.mul(normal(shape, seed), 2));
  const signs = tf.pow(
    -1,
    tf.add(tf.range(0, 24).reshape([24, 1, 1]), tf.range(0, 24).reshape([24, 1])),
  );
  const x = tf
    .abs(normal([1, 24, 24, 64], 10))
    .mul(signs)
    .mul(spread([64], 11));
  const filter = normal([3, 3, 64, 16], 12).mul(tf.sqrt(tf.sqrt(spread([64, 1], 13))));
  const border = [0, 1, 1, 0].map((width) => [width, width]);
  const peaks = tf.image.resizeNearestNeighbor(
    tf.maxPool(tf.abs(x).pad(border), 6, 4, 'valid'),
    [24, 24],
  );
  const magnitudes = same(peaks, tf.abs(filter).sum([0, 1], true)).dataSync();
  const expected = directly(() => same(x, filter));
  const errors = same(x, filter)
    .dataSync()
    .map((y, i) => Math.abs(y - expected[i]) / magnitudes[i]);
  const worst = Math.max(...errors);
  assert.ok(worst > 0 && worst <= 2 ** -9, `${worst}`);
});

test('a spike does not hide among many channels, and a sparse filter gives exact zeros', () => {
  const centre = tf.tensor([0, 0, 0, 0, 1, 0, 0, 0, 0], [3, 3, 1, 1]);
  const wide = tf.relu(normal([1, 12, 12, 512], 14));
  const nearIdentity = centre.mul(tf.eye(512)).add(normal([3, 3, 512, 512], 15).mul(5e-4));
  for (const value of [150, 400, 1000, 2800]) {
    assertNear(same, withValue(wide, value, 0, 5, 6, 7), nearIdentity, 1e-4);
  }
  const groups = tf.floorDiv(tf.range(0, 128), 4);
  const grouped = normal([3, 3, 128, 128], 16).mul(groups.reshape([128, 1]).equal(groups));
  assertNear(same, tf.relu(normal([1, 16, 16, 128], 17).sub(1.3)), grouped, 1e-4);
});
