// Complex tensors and their transforms. test/cpp/fft_test.cc has the sweep over lengths.
import assert from 'node:assert/strict';
import { afterEach, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';

const { expectArraysClose } = tf.test_util;
const usage = () => {
  const { numTensors, numDataBuffers, numBytes, heapBytesInUse } = tf.memory();
  return { numTensors, numDataBuffers, numBytes, heapBytesInUse, ids: tf.backend().numDataIds() };
};

let before;
tf.enableProdMode();
beforeEach(async () => {
  await tf.setBackend('lanefold');
  before = usage();
  delegatedCalls.clear();
  tf.engine().startScope();
});
afterEach(() => {
  tf.engine().endScope();
  assert.deepEqual(usage(), before);
  assert.deepEqual([...delegatedCalls.keys()], []);
});

const noise = (shape, seed) => tf.randomUniform(shape, -1, 1, 'float32', seed);
const complexNoise = (shape, seed) => tf.complex(noise(shape, seed), noise(shape, seed + 100));
const partsOf = (z) => [tf.real(z).arraySync(), tf.imag(z).arraySync()];

test('fft and ifft act on the last axis, by the definition', () => {
  for (const n of [1, 2, 7, 48, 64, 101]) {
    const z = complexNoise([2, 3, n], n);
    const values = z.dataSync();
    const expected = new Float64Array(values.length);
    for (let i = 0; i < z.size; i++) {
      for (let j = 0, from = 2 * (i - (i % n)); j < n; j++, from += 2) {
        const angle = (-2 * Math.PI * j * (i % n)) / n;
        expected[2 * i] += values[from] * Math.cos(angle) - values[from + 1] * Math.sin(angle);
        expected[2 * i + 1] += values[from] * Math.sin(angle) + values[from + 1] * Math.cos(angle);
      }
    }
    const spectrum = tf.fft(z);
    assert.deepEqual(spectrum.shape, z.shape);
    expectArraysClose(spectrum.dataSync(), [...expected], 1e-5);
    expectArraysClose(tf.ifft(spectrum).dataSync(), values, 1e-6);
  }
  assert.deepEqual(tf.fft(complexNoise([3, 0], 1)).shape, [3, 0]);
  assert.throws(() => tf.fft(tf.complex(1, 2)), /FFT: shape \[\] has no axis/);
});

test('irfft undoes rfft, and stft finds a tone', () => {
  const x = noise([3, 400], 1);
  expectArraysClose(tf.irfft(tf.rfft(x)).dataSync(), x.dataSync(), 1e-6);
  const tone = tf.sin(tf.range(0, 4000).mul((2 * Math.PI * 25) / 400));
  const peaks = tf.signal.stft(tone, 400, 160, 400).abs().argMax(1);
  assert.deepEqual(peaks.arraySync(), Array(23).fill(25));
});

test('arithmetic broadcasts', () => {
  const a = tf.complex([[1], [3e30]], [[2], [4e30]]);
  const b = tf.complex([3, 0], [-1, 2]);
  const small = tf.slice(a, 0, 1);
  assert.deepEqual(partsOf(small.add(b)), [[[4, 1]], [[1, 4]]]);
  assert.deepEqual(partsOf(small.sub(b).neg()), [[[2, -1]], [[-3, -0]]]);
  assert.deepEqual(partsOf(small.mul(b)), [[[5, -4]], [[5, 2]]]);
  assert.deepEqual(partsOf(small.mul(b).div(b)), [[[1, 1]], [[2, 2]]]);
  assert.deepEqual(partsOf(b.mul(2)), [
    [6, 0],
    [-2, 4],
  ]);
  expectArraysClose(
    a
      .abs()
      .div([[1], [1e30]])
      .dataSync(),
    [Math.sqrt(5), 5],
    1e-6,
  );
});

test('data movement acts on both parts', () => {
  const [real, imag] = [noise([4, 2, 6], 1), noise([4, 2, 6], 2)];
  for (const op of [
    (x) => x.reshape([8, 6]).expandDims(1).clone(),
    (x) => x.transpose([2, 0, 1]),
    (x) => x.slice([1, 0, 2], [2, 1, 3]),
    (x) => x.slice(0),
    (x) => tf.stridedSlice(x, [3], [0], [-2]),
    (x) => x.reverse([0, 2]).tile([1, 2, 1]),
    (x) => x.gather([5, 0, 0], 2),
    (x) =>
      x.pad([
        [0, 1],
        [1, 0],
        [0, 0],
      ]),
    (x) => tf.concat([x, x.zerosLike()], 1),
    (x) => tf.stack(tf.unstack(x, 1)),
    (x) => tf.split(x, [1, 3])[1],
    (x) => tf.where(real.greater(0), x, tf.addN([x, x])),
  ]) {
    assert.deepEqual(
      partsOf(op(tf.complex(real, imag))),
      [op(real).arraySync(), op(imag).arraySync()],
      `${op}`,
    );
  }
  const z = tf.complex([1], [2]);
  assert.deepEqual(partsOf(z.pad([[1, 0]], 7)), [
    [7, 1],
    [0, 2],
  ]);
  assert.throws(() => z.gather([1]), /GatherV2/);
});

test('casts and fills', () => {
  const z = tf.complex([1.5, 0], [2, 3]);
  assert.deepEqual(z.cast('float32').arraySync(), [1.5, 0]);
  assert.deepEqual(z.cast('int32').arraySync(), [1, 0]);
  const ints = tf.tensor1d([4, 5], 'int32');
  assert.deepEqual(partsOf(ints.cast('complex64')), [
    [4, 5],
    [0, 0],
  ]);
  assert.deepEqual(partsOf(tf.complex([1, 2], ints)), [
    [1, 2],
    [4, 5],
  ]);
  assert.deepEqual(partsOf(tf.onesLike(z)), [
    [1, 1],
    [0, 0],
  ]);
  assert.deepEqual(partsOf(tf.fill([2], 3, 'complex64')), [
    [3, 3],
    [0, 0],
  ]);
});

test('a tensor and its parts outlive each other, and moves between backends', async () => {
  const [real, imag] = [tf.tensor([1, 2]), tf.tensor([3, 4]).add(0)];
  const z = tf.complex(real, imag);
  const same = tf.complex(real, real);
  real.dispose();
  await tf.setBackend('cpu');
  assert.deepEqual(imag.square().arraySync(), [9, 16]);
  await tf.setBackend('lanefold');
  assert.deepEqual(partsOf(z), [
    [1, 2],
    [3, 4],
  ]);
  const part = tf.real(z);
  tf.dispose([z, same]);
  assert.deepEqual(
    [part.arraySync(), imag.arraySync()],
    [
      [1, 2],
      [3, 4],
    ],
  );
});
