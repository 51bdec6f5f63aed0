import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { compile } from 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';

before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

/** Small whole numbers, on which any order of additions is exact. */
const whole = (shape, seed) => tf.floor(tf.randomUniform(shape, -6, 7, 'float32', seed));

/** The product by its definition, broadcasting included. */
const byDefinition = (a, b) => tf.sum(tf.mul(tf.expandDims(a, -1), tf.expandDims(b, -3)), -2);

const swapLastAxes = (t) =>
  tf.transpose(t, [...t.shape.keys()].with(-2, t.rank - 1).with(-1, t.rank - 2));

function assertSame(actual, expected, message) {
  assert.deepEqual(actual.shape, expected.shape, message);
  // Adding zero makes -0 and 0 alike.
  assert.deepEqual(tf.add(actual, 0).dataSync(), tf.add(expected, 0).dataSync(), message);
}

test('every transposition and kind of batch gives the product by definition, natively', () => {
  const shapes = [
    [
      [13, 300],
      [300, 21],
    ],
    [
      [1, 70],
      [70, 33],
    ],
    [
      [33, 70],
      [70, 2],
    ],
    [
      [4, 3, 5],
      [5, 6],
    ],
    [
      [3, 5],
      [4, 5, 6],
    ],
    [
      [2, 1, 3, 5],
      [1, 3, 5, 4],
    ],
    [
      [2, 20000],
      [20000, 3],
    ],
    [
      [3, 0],
      [0, 2],
    ],
    [
      [0, 3, 4],
      [4, 2],
    ],
  ];
  delegatedCalls.clear();
  for (const [aShape, bShape] of shapes) {
    const [a, b] = [whole(aShape, 1), whole(bShape, 2)];
    for (const transposeA of [false, true]) {
      for (const transposeB of [false, true]) {
        const product = tf.matMul(
          transposeA ? swapLastAxes(a) : a,
          transposeB ? swapLastAxes(b) : b,
          transposeA,
          transposeB,
        );
        assertSame(
          product,
          byDefinition(a, b),
          `${aShape} × ${bShape} ${transposeA} ${transposeB}`,
        );
      }
    }
  }
  assert.deepEqual([...delegatedCalls.keys()], []);
});

test('the fused kernel gives the bits of the separate ops, natively', () => {
  const [a, b] = [
    tf.randomNormal([2, 7, 19], 0, 1, 'float32', 1),
    tf.randomNormal([19, 5], 0, 1, 'float32', 2),
  ];
  const weights = whole([5], 3);
  const activations = {
    linear: tf.clone,
    relu: tf.relu,
    relu6: tf.relu6,
    elu: tf.elu,
    sigmoid: tf.sigmoid,
    leakyrelu: (x) => tf.leakyRelu(x, 0.3),
    prelu: (x) => tf.prelu(x, weights),
  };
  delegatedCalls.clear();
  for (const [activation, apply] of Object.entries(activations)) {
    for (const bias of [
      undefined,
      tf.scalar(2),
      whole([5], 4),
      whole([7, 1], 5),
      whole([2, 7, 5], 6),
    ]) {
      const fused = tf.fused.matMul({
        a,
        b,
        bias,
        activation,
        preluActivationWeights: weights,
        leakyreluAlpha: 0.3,
      });
      assertSame(fused, apply(tf.add(tf.matMul(a, b), bias ?? 0)), `${activation} ${bias?.shape}`);
    }
  }
  assert.deepEqual([...delegatedCalls.keys()], []);
});

test('a long inner axis keeps its accuracy', () => {
  const k = 2 ** 22;
  const [sum] = tf.matMul(tf.fill([1, k], 0.1), tf.ones([k, 1])).dataSync();
  assert.ok(Math.abs(sum / (Math.fround(0.1) * k) - 1) < 2 ** -17, `${sum}`);
});

test('bad arguments are named, and leak nothing', () => {
  const a = whole([2, 3, 3], 1);
  const other = whole([4, 3, 3], 2);
  const cases = [
    [() => tf.matMul(a, tf.reshape(a, [2, 9])), /inner shapes \(3\) and \(2\)/],
    [() => tf.matMul(a, tf.reshape(a, [18])), /\[18\] must both have rank 2 or more/],
    [() => tf.matMul(a, other), /could not be broadcast/],
    [() => tf.fused.matMul({ a, b: a, activation: 'swish' }), /activation "swish" is unknown/],
    [() => tf.fused.matMul({ a, b: a, activation: 'prelu' }), /needs preluActivationWeights/],
    [() => tf.fused.matMul({ a, b: a, bias: tf.reshape(a, [18, 1, 1, 1]) }), /does not broadcast/],
  ];
  const bytes = tf.memory().heapBytesInUse;
  for (const [run, message] of cases) assert.throws(() => tf.tidy(run), message);
  assert.equal(tf.memory().heapBytesInUse, bytes);
});

test('products of integers are native, broadcast, and wrap', () => {
  const whole = (shape, seed) => tf.randomUniform(shape, -99, 99, 'int32', seed);
  delegatedCalls.clear();
  for (const [m, k, n] of [
    [1, 1, 1],
    [3, 0, 2],
    [5, 7, 1],
    [40, 33, 19],
  ]) {
    for (const flags of [
      [false, false],
      [true, false],
      [false, true],
      [true, true],
    ]) {
      const a = whole([2, 1, ...(flags[0] ? [k, m] : [m, k])], 1);
      const b = whole([3, ...(flags[1] ? [n, k] : [k, n])], 2);
      const product = tf.matMul(a, b, ...flags);
      const exact = tf.matMul(a.toFloat(), b.toFloat(), ...flags).toInt();
      assert.deepEqual([product.shape, product.dataSync()], [exact.shape, exact.dataSync()]);
    }
  }
  const large = tf.tensor([[2 ** 31 - 1]], [1, 1], 'int32');
  assert.deepEqual(tf.matMul(large, large).arraySync(), [[1]]);
  const flags = tf.ones([2, 256], 'bool');
  assert.deepEqual(tf.matMul(flags, flags, false, true).arraySync(), [
    [1, 1],
    [1, 1],
  ]);
  assert.deepEqual([...delegatedCalls.keys()], []);
});

test('a fused product of integers is native, and equals the separate ops', () => {
  const a = tf.randomUniform([5, 7], -9, 9, 'int32', 1);
  const slopes = tf.tensor([0.5, 2, -1, 0, 3]);
  const activations = {
    linear: tf.clone,
    relu: tf.relu,
    relu6: tf.relu6,
    leakyrelu: (x) => tf.leakyRelu(x.cast('float32'), 0.25),
    prelu: (x) => tf.prelu(x, slopes),
  };
  const described = (x) => [x.dtype, x.arraySync()];
  delegatedCalls.clear();
  for (const bias of [undefined, tf.range(-2, 3, 1, 'int32'), tf.scalar(0.5)]) {
    for (const [activation, apply] of Object.entries(activations)) {
      const options = { bias, activation, leakyreluAlpha: 0.25, preluActivationWeights: slopes };
      const fused = (b) => tf.fused.matMul({ a, b, transposeB: true, ...options });
      const product = tf.matMul(a, a, false, true);
      const expected = described(apply(bias ? product.add(bias) : product));
      const compiled = compile(fused);
      const before = tf.backend().numDataIds();
      for (const run of [fused, compiled, compiled, compiled]) {
        tf.tidy(() => assert.deepEqual(described(run(a)), expected));
      }
      assert.ok(compiled.explain().replayed);
      compiled.dispose();
      assert.equal(tf.backend().numDataIds(), before);
    }
  }
  assert.deepEqual([...delegatedCalls.keys()], []);
});

test('a large matrix has one packed form for one row and for many, which follows its values', () => {
  for (const transposed of [false, true]) {
    const rows = [whole([1, 512], 1), whole([12, 512], 2)];
    const shape = transposed ? [259, 512] : [512, 259];
    const weights = tf.variable(whole(shape, 3));
    const product = (a) => tf.matMul(a, weights, false, transposed);
    const start = tf.memory().heapBytesInUse;
    for (const a of [...rows, ...rows, ...rows]) product(a).dispose();
    const copies = (tf.memory().heapBytesInUse - start) / (4 * weights.size);
    assert.equal(copies.toFixed(1), transposed ? '0.5' : '1.0');

    const compiled = compile(product);
    // Halves hold the first and the last of these, but not the second.
    for (const scale of [1, 4099, 2 ** -24]) {
      weights.assign(tf.mul(whole(shape, 4), scale));
      for (const a of rows) {
        const expected = byDefinition(a, transposed ? swapLastAxes(weights) : weights);
        for (let call = 0; call < 3; call++) assertSame(compiled(a), expected, `by ${scale}`);
        assert.ok(compiled.explain().replayed);
      }
    }
    compiled.dispose();
    weights.dispose();
  }
});
