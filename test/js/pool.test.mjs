import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import 'lanefold';

before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

const { NaN: NAN } = Number;
const row = (values, dtype) => tf.tensor4d(values, [1, 1, values.length, 1], dtype);
const values = (tensor) => [...tensor.dataSync()];
const kernel = (name, inputs, attrs) => tf.engine().runKernel(name, inputs, attrs);

test('a NaN is the maximum of every window that holds it', () => {
  const x = row([1, NAN, -3, -2]);
  assert.deepEqual(values(tf.maxPool(x, [1, 2], 1, 'valid')), [NAN, NAN, -2]);
  assert.deepEqual(values(tf.maxPool(x, [1, 4], 1, 'valid')), [NAN]);
  assert.deepEqual(values(tf.maxPool3d(tf.expandDims(x), [1, 1, 2], 1, 'valid')), [NAN, NAN, -2]);
  const { result, indexes } = tf.maxPoolWithArgmax(x, [1, 2], 1, 'valid');
  assert.deepEqual(values(result), [NAN, NAN, -2]);
  assert.deepEqual(values(indexes), [1, 1, 3]);
});

test('int32 and bool keep their type, and every digit', () => {
  const big = 2 ** 31 - 1;
  const x = row([big, big - 2, -7, -8], 'int32');
  const pairs = { filterSize: [1, 2], strides: [1, 2], pad: 'valid' };
  for (const [result, dtype, expected] of [
    [kernel('MaxPool', { x }, pairs), 'int32', [big, -7]],
    [kernel('AvgPool', { x }, pairs), 'int32', [big - 1, -7]],
    [tf.maxPool(x, [1, 4], 1, 'valid'), 'int32', [big]],
    [kernel('MaxPoolWithArgmax', { x }, pairs)[0], 'int32', [big, -7]],
    [
      tf.dilation2d(x, tf.tensor3d([-1, 0], [1, 2, 1], 'int32'), [1, 2], 'valid'),
      'int32',
      [big - 1, -8],
    ],
    [tf.maxPool(row([0, 0, 1, 0], 'bool'), [1, 2], 1, 'valid'), 'bool', [0, 1, 1]],
  ]) {
    assert.deepEqual([result.dtype, values(result)], [dtype, expected]);
  }
});

test('a window that covers the picture is a reduction, whatever padding it takes in', () => {
  const x = tf.randomNormal([2, 5, 6, 7], 0, 1, 'float32', 1);
  for (const window of [
    [[5, 6], 1, 'valid'],
    [8, 8, 'same'],
  ]) {
    assert.deepEqual(tf.avgPool(x, ...window).arraySync(), tf.mean(x, [1, 2], true).arraySync());
    assert.deepEqual(tf.maxPool(x, ...window).arraySync(), tf.max(x, [1, 2], true).arraySync());
  }
  // One window, which stops short.
  assert.deepEqual(values(tf.maxPool(row([1, 2, 3]), [1, 2], 2, 'valid')), [2]);
});

test('maxima of large windows that overlap are those of a single pass', () => {
  const noise = tf.randomUniform([2, 23, 19, 12], -3, 0.02, 'float32', 1).dataSync();
  const awkward = noise.map((v, i) => (i % 997 === 0 ? NAN : i % 61 ? v : i % 2 ? -0 : 0));
  const x = tf.tensor(awkward, [2, 23, 19, 12]);
  const explicit = [0, 7, 2, 0].map((before) => [before, before && 1]);
  for (const attrs of [
    { filterSize: 5, strides: 1, pad: 'same' },
    { filterSize: [9, 4], strides: [2, 1], pad: 'valid' },
    { filterSize: [6, 7], strides: [1, 2], pad: explicit },
    { filterSize: 5, strides: 1, dilations: [2, 3], pad: 'same' },
  ]) {
    const [expected] = kernel('MaxPoolWithArgmax', { x }, attrs);
    assert.deepEqual(kernel('MaxPool', { x }, attrs).arraySync(), expected.arraySync());
  }
});

test('large windows are pooled in stages, with the results of a single pass', () => {
  const x = tf.randomUniform([2, 43, 45, 24], -3, 3, 'float32', 1);
  const explicit = [0, 9, 2, 0].map((before) => [before, before && 1]);
  for (const attrs of [
    { filterSize: 20, strides: 20, pad: 'valid' },
    { filterSize: [24, 5], strides: [8, 5], pad: 'valid' },
    { filterSize: 16, strides: 16, pad: 'valid' },
    { filterSize: 5, strides: 5, pad: explicit },
    { filterSize: 6, strides: 5, pad: explicit },
    { filterSize: [16, 7], strides: [16, 7], pad: 'same' },
    { filterSize: 12, strides: 12, pad: 0, dimRoundingMode: 'ceil' },
    { filterSize: [6, 7], strides: [1, 2], pad: explicit },
  ]) {
    const [maxima] = kernel('MaxPoolWithArgmax', { x }, attrs);
    assert.deepEqual(values(kernel('MaxPool', { x }, attrs)), values(maxima));
    // A volume is never pooled in stages.
    const withDepth = (sizes) => [1, ...(sizes.length ? sizes : [sizes, sizes])];
    const volume = {
      ...attrs,
      filterSize: withDepth(attrs.filterSize),
      strides: withDepth(attrs.strides),
      pad: attrs.pad === explicit ? [[0, 0], ...explicit] : attrs.pad,
    };
    const means = kernel('AvgPool3D', { x: x.expandDims(1) }, volume).squeeze([1]);
    assert.ok(kernel('AvgPool', { x }, attrs).sub(means).abs().max().arraySync() < 1e-6);
  }
});

test('the mean of zeros with a sign is 0, as on the cpu backend', () => {
  const means = values(tf.fill([1, 5, 7, 18], -0).avgPool(2, 1, 'same'));
  assert.deepEqual(means, Array(means.length).fill(0));
});

test('the gradient of a mean leaves out the padding, as the mean does', () => {
  const x = row([1, 2, 3]);
  const expected = [5 / 6, 4 / 3, 5 / 6];
  const pools = [
    (t) => tf.avgPool(t, [1, 3], 1, 'same'),
    (t) => tf.avgPool3d(tf.expandDims(t), [1, 1, 3], 1, 'same'),
  ];
  for (const pool of pools)
    tf.test_util.expectArraysClose(values(tf.grad(pool)(x)), expected, 1e-6);
});

test('the gradient kernels honour dimRoundingMode', () => {
  const inputs = { input: row([1, 2, 5, 4, 3]), dy: row([2, 4, 6]) };
  const attrs = { filterSize: [1, 2], strides: [1, 2], pad: 0, dimRoundingMode: 'ceil' };
  assert.deepEqual(values(kernel('MaxPoolGrad', inputs, attrs)), [0, 2, 4, 0, 6]);
  assert.deepEqual(values(kernel('AvgPoolGrad', inputs, attrs)), [1, 1, 2, 2, 6]);
});

test('LRN raises a norm that has no logarithm to a whole power', () => {
  assert.deepEqual(values(tf.localResponseNormalization(row([1, 2]), 0, -3, 1, 1)), [-0.5, 2]);
});

test('LRN and its gradient take values whose squares are outside float32', () => {
  const { expectArraysClose } = tf.test_util;
  for (const [unit, bias] of [
    [1e20, 1],
    [5e37, 1],
    [1e-30, 0],
  ]) {
    const x = tf.tensor4d([3 * unit, 4 * unit], [1, 1, 1, 2]);
    const normalize = (t) => tf.localResponseNormalization(t, 5, bias);
    expectArraysClose(values(normalize(x)), [0.6, 0.8], 1e-6);
    const slopes = values(tf.grad(normalize)(x)).map((slope) => slope * unit);
    expectArraysClose(slopes, [0.032, -0.024], 1e-6);
  }
});

test('bad arguments are errors that name them, and leak nothing', () => {
  const x = tf.add(tf.ones([1, 4, 6, 2]), 1);
  const window = { filterSize: 2, strides: 2, pad: 'valid' };
  const bytes = tf.memory().heapBytesInUse;
  for (const [run, message] of [
    [() => tf.maxPool(x, 6, 1, 'valid'), /spans 6 positions, but axis 1 .* only 4/],
    [() => tf.avgPool(x, [2, 0], 1, 'same'), /window size \[2, 0\] must be/],
    [() => kernel('MaxPool', { x }, { ...window, dataFormat: 'NCHW' }), /"NCHW" must have/],
    [() => kernel('MaxPoolGrad', { input: x, dy: x }, window), /this window gives \[1, 2, 3, 2\]/],
    [
      () => kernel('Dilation2D', { x, filter: tf.ones([2, 2, 3]) }, window),
      /\[2, 2, 3\] must have/,
    ],
    [() => tf.localResponseNormalization(x, -1), /depthRadius -1 must be/],
  ]) {
    assert.throws(() => tf.tidy(run), message);
  }
  assert.equal(tf.memory().heapBytesInUse, bytes);
});
