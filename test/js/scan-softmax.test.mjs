import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import 'lanefold';
import * as exact from './float64-reference.mjs';

before(async () => assert.ok(await tf.setBackend('lanefold')));

const valuesOf = (f) => tf.tidy(() => Array.from(f().dataSync()));
const rounded = (values) => values.map(Math.fround);
const softmax = (logits, dim) => tf.engine().runKernel('Softmax', { logits }, { dim });
const logSoftmax = (logits, axis) => tf.engine().runKernel('LogSoftmax', { logits }, { axis });

function assertNear(actual, expected, tolerance) {
  if (Object.is(actual, Math.fround(expected))) return;
  assert.ok(
    Number.isFinite(expected) && Math.abs(actual - expected) <= tolerance,
    `${actual} is not within ${tolerance} of ${expected}`,
  );
}

/** Any shape and axis, filled with `ordinary` values and a few special ones. */
function tensors(ordinary) {
  const special = fc.constantFrom(NaN, Infinity, -Infinity, 0, -0, 1e-45, -1e-40, 3e38, -3e38);
  const extent = fc.oneof(fc.integer({ min: 0, max: 5 }), fc.integer({ min: 1, max: 80 }));
  return fc
    .record({
      shape: fc.array(extent, { minLength: 1, maxLength: 4 }),
      axis: fc.nat(),
      pattern: fc.array(ordinary, { minLength: 1, maxLength: 50, size: 'max' }),
      specials: fc.array(fc.tuple(fc.nat(), special), { maxLength: 8 }),
    })
    .filter(({ shape }) => tf.util.sizeFromShape(shape) <= 8000)
    .map(({ shape, axis, pattern, specials }) => {
      const length = tf.util.sizeFromShape(shape);
      const data = Float32Array.from({ length }, (_, i) => pattern[i % pattern.length]);
      for (const [at, value] of length > 0 ? specials : []) data[at % length] = value;
      return { data, shape, axis: (axis % (2 * shape.length)) - shape.length };
    });
}

const RUNS = { seed: 20240, numRuns: 300 };

describe('cumsum and cumprod', () => {
  test('count a negative axis from the end', () => {
    const x = () => tf.tensor2d([1, 2, 4, 8, 16, 32], [2, 3]);
    assert.deepEqual(
      valuesOf(() => tf.cumsum(x(), -1)),
      [1, 3, 7, 8, 24, 56],
    );
    assert.deepEqual(
      valuesOf(() => tf.cumprod(x(), -2)),
      [1, 2, 4, 8, 32, 128],
    );
  });

  test('keep a million tenths accurate, along rows and down columns', () => {
    for (const width of [1, 2, 3, 5]) {
      const last = tf.tidy(() =>
        tf
          .cumsum(tf.fill([1e6, width], 0.1))
          .dataSync()
          .at(-1),
      );
      assert.equal(last, 100000);
    }
  });

  test('come back from beyond the range of float32', () => {
    assert.deepEqual(
      valuesOf(() => tf.cumsum([3e38, 3e38, -3e38])),
      rounded([3e38, Infinity, 3e38]),
    );
    const [tiny, huge] = [2 ** -100, 2 ** 100];
    assert.deepEqual(
      valuesOf(() => tf.cumprod([tiny, tiny, huge])),
      [tiny, 0, tiny],
    );
    assert.deepEqual(
      valuesOf(() => tf.cumprod([huge, huge, tiny])),
      [huge, Infinity, huge],
    );
  });

  test('wrap int32, and count a true byte once', () => {
    const ints = () => tf.tensor1d([2 ** 31 - 1, 2 ** 31 - 1, 3], 'int32');
    assert.deepEqual(
      valuesOf(() => tf.cumsum(ints())),
      [2 ** 31 - 1, -2, 1],
    );
    assert.deepEqual(
      valuesOf(() => tf.cumprod(ints())),
      [2 ** 31 - 1, 1, 3],
    );
    const bools = () => tf.tensor1d(Uint8Array.of(2, 5, 0, 255), 'bool');
    assert.deepEqual(
      valuesOf(() => tf.cumsum(bools())),
      [1, 2, 2, 3],
    );
    assert.deepEqual(
      valuesOf(() => tf.cumprod(bools())),
      [1, 1, 0, 0],
    );
    assert.equal(
      tf.tidy(() => tf.cumsum(bools()).dtype),
      'int32',
    );
  });

  test('refuse a scalar and a bad axis by name', () => {
    assert.throws(() => tf.cumsum(3), /Cumsum: axis 0 is out of range .* rank 0/);
    assert.throws(() => tf.cumsum([1, 2], 1), /Cumsum: axis 1 is out of range/);
    assert.throws(() => tf.cumprod([1, 2], -2), /Cumprod: axis -2 is out of range/);
    assert.throws(() => tf.cumprod([1, 2], 0.5), /Cumprod: axis 0.5 is not an integer/);
  });

  test('serve the gradients of cumsum and prod', () => {
    const gradient = (f) => valuesOf(() => tf.grad(f)(tf.tensor2d([1, 2, 3, 0, 5, 6], [2, 3])));
    assert.deepEqual(
      gradient((x) => tf.cumsum(x, 1)),
      [3, 2, 1, 3, 2, 1],
    );
    assert.deepEqual(
      gradient((x) => tf.cumsum(x, 1, true, true)),
      [0, 1, 2, 0, 1, 2],
    );
    assert.deepEqual(
      gradient((x) => tf.prod(x, 1)),
      [6, 3, 2, 30, 0, 0],
    );
    assert.deepEqual(
      gradient((x) => tf.prod(x, 0)),
      [0, 5, 6, 1, 2, 3],
    );
    assert.deepEqual(
      gradient((x) => tf.prod(x)),
      [0, 0, 0, 180, 0, 0],
    );
  });

  const factors = fc.integer({ min: 500, max: 2000 }).map((n) => (n % 2 ? n : -n) / 1000);
  for (const [name, identity] of [
    ['cumsum', 0],
    ['cumprod', 1],
  ]) {
    test(`${name} agrees with a float64 running total`, () => {
      const agrees = ({ data, shape, axis }, exclusive, reverse) => {
        const actual = valuesOf(() => tf[name](tf.tensor(data, shape), axis, exclusive, reverse));
        assert.equal(actual.length, data.length);
        for (const line of exact.linesOf(shape, [axis])) {
          if (reverse) line.reverse();
          const xs = [...(exclusive ? [identity] : []), ...line.map((at) => data[at])];
          const [totals, scales] = [xs, xs.map(Math.abs)].map(exact[name]);
          for (const [i, at] of line.entries())
            assertNear(actual[at], totals[i], scales[i] * 2 ** -21 + 2 ** -149);
        }
      };
      fc.assert(fc.property(tensors(factors), fc.boolean(), fc.boolean(), agrees), RUNS);
    });
  }
});

describe('softmax and logSoftmax', () => {
  test('give a masked entry nothing, and a lone entry everything', () => {
    const x = () => tf.tensor1d([-Infinity, 7, -Infinity]);
    assert.deepEqual(
      valuesOf(() => tf.softmax(x())),
      [0, 1, 0],
    );
    assert.deepEqual(
      valuesOf(() => logSoftmax(x(), 0)),
      [-Infinity, 0, -Infinity],
    );
    assert.deepEqual(
      valuesOf(() => tf.softmax(tf.scalar(3))),
      [1],
    );
  });

  test('turn a line without a finite maximum to NaN, and no other', () => {
    const x = () => tf.tensor2d([-Infinity, -Infinity, 1, Infinity, NaN, 1, 2, 2], [4, 2]);
    assert.deepEqual(
      valuesOf(() => tf.softmax(x())),
      [...Array(6).fill(NaN), 0.5, 0.5],
    );
  });

  test('keep the logarithm of a dominant class', () => {
    const [dominant, other] = valuesOf(() => logSoftmax(tf.tensor1d([0, -50]), -1));
    assertNear(dominant, -Math.exp(-50), Math.exp(-50) * 2 ** -21);
    assert.equal(other, -50);
  });

  test('refuse a bad axis by name', () => {
    assert.throws(
      () => valuesOf(() => softmax(tf.ones([2, 2]), 2)),
      /Softmax: axis 2 is out of range/,
    );
    assert.throws(
      () => valuesOf(() => logSoftmax(tf.ones([2]), -2)),
      /LogSoftmax: axis -2 is out of/,
    );
  });

  test('agree with float64 along any axis', () => {
    // Multiples of 1/64, whose differences are exact.
    const logits = fc.integer({ min: -3200, max: 3200 }).map((n) => n / 64);
    const agrees = ({ data, shape, axis }) => {
      const plain = valuesOf(() => softmax(tf.tensor(data, shape), axis));
      const logs = valuesOf(() => logSoftmax(tf.tensor(data, shape), axis));
      assert.deepEqual([plain.length, logs.length], [data.length, data.length]);
      const expected = exact.mapLines({ input: data, shape, axes: [axis] }, exact.logSoftmax);
      for (const [at, log] of expected.entries()) {
        assertNear(logs[at], log, -log * 2 ** -21 + 2 ** -120);
        assertNear(plain[at], Math.exp(log), Math.exp(log) * 2 ** -21 + 2 ** -126);
      }
    };
    fc.assert(fc.property(tensors(logits), agrees), RUNS);
  });
});
