// The plain reductions through TF.js: the results that the stock backends get wrong, and the rest.
import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { configure } from 'lanefold';
import { linesOf, REFERENCES, sizeOf } from './float64-reference.mjs';

before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => {
  tf.engine().endScope();
  configure({ flow: 'fused' });
});

const values = (tensor) => Array.from(tensor.dataSync());
const ints = (list) => tf.tensor(list, undefined, 'int32');
const BUDGET = 2 ** -21;

function assertClose(actual, expected, scale = expected) {
  assert.ok(
    Math.abs(actual - expected) <= BUDGET * Math.abs(scale),
    `${actual} is not ${expected}`,
  );
}

/** Checks `op` of `line` as a row, a column and a middle axis, among few and many others. */
function inEveryOrientation(op, line, check, dtype = 'float32') {
  for (const [before, after] of [
    [1, 1],
    [5, 1],
    [1, 3],
    [1, 70],
    [6, 5],
  ]) {
    const x = tf.tensor(line, [1, line.length, 1], dtype).tile([before, 1, after]);
    for (const result of values(tf[op](x, 1))) check(result);
  }
}
const repeat = (list, times) => Array(times).fill(list).flat();

describe('accuracy', () => {
  test('2^25 ones', () => {
    const ones = tf.ones([2 ** 25]);
    assert.deepEqual(values(ones.sum()), [33554432]);
    assert.deepEqual(values(ones.mean()), [1]);
    assert.deepEqual(values(ones.reshape([-1, 1, 2]).mean([0, 1])), [1, 1]);
  });

  test('the channel means of a flat 1080p frame', () => {
    assert.deepEqual(values(tf.fill([1080, 1920, 3], 200).mean([0, 1])), [200, 200, 200]);
  });

  test('constant data, along any axes', () => {
    const shape = [40, 3, 500, 2, 17];
    const x = tf.fill(shape, 0.1);
    for (let mask = 1; mask < 32; mask++) {
      const axes = [...shape.keys()].filter((axis) => mask & (1 << axis));
      const count = axes.reduce((product, axis) => product * shape[axis], 1);
      for (const sum of new Set(x.sum(axes).dataSync())) assertClose(sum, count * Math.fround(0.1));
    }
  });

  test('the variance of values far from zero', () => {
    const x = tf.randomUniform([1e6], 1000, 1001, 'float32', 1);
    assert.ok(Math.abs(values(tf.moments(x).variance)[0] - 1 / 12) < 5e-4);
  });

  test('a finite answer is never lost to an intermediate', () => {
    for (const times of [1, 20, 300]) {
      inEveryOrientation('mean', repeat([2e38, 2e38], times), (mean) => assertClose(mean, 2e38));
      const cancelling = [...repeat([3e38], 2 * times), ...repeat([-3e38], 2 * times - 1)];
      inEveryOrientation('sum', cancelling, (sum) => assertClose(sum, 3e38));
    }
    const exact = (Math.fround(1e30) * Math.fround(1e-30)) ** 64;
    inEveryOrientation('prod', repeat([1e30, 1e-30], 64), (product) => assertClose(product, exact));
  });

  test("TF.js's composed moments and logSumExp at high ranks", () => {
    for (const rank of [7, 8, 16, 32]) {
      const shape = [2, ...Array(rank - 2).fill(1), 3];
      const x = tf.tensor([1, 2, 3, 5, 8, 13], shape);
      assert.deepEqual(values(tf.moments(x, 0).variance), [4, 9, 25]);
      assertClose(values(tf.logSumExp(x, 0))[0], Math.log(Math.exp(1) + Math.exp(5)));
    }
  });
});

describe('special values', () => {
  test('an empty axis gives the identity', () => {
    for (const [shape, axis] of [
      [[3, 0], 1],
      [[0, 3], 0],
    ]) {
      const of = (op, dtype) => values(tf[op](tf.zeros(shape, dtype), axis));
      const cases = [
        ['sum', 'float32', 0],
        ['prod', 'float32', 1],
        ['mean', 'float32', NaN],
        ['mean', 'int32', NaN],
        ['all', 'bool', 1],
        ['any', 'bool', 0],
        ['max', 'float32', -Infinity],
        ['min', 'float32', Infinity],
        ['max', 'int32', -(2 ** 31)],
        ['min', 'int32', 2 ** 31 - 1],
        ['max', 'bool', 0],
        ['min', 'bool', 1],
      ];
      for (const [op, dtype, identity] of cases)
        assert.deepEqual(of(op, dtype), repeat([identity], 3), op);
      assert.throws(() => of('argMax', 'float32'), /ArgMax: axis \d of shape \[.*\] is empty/);
      assert.deepEqual(tf.argMin(tf.zeros(shape), 1 - axis).shape, [0]);
    }
  });

  test('NaN spoils its own output only', () => {
    const x = tf.tensor([
      [1, NaN],
      [2, 2],
    ]);
    const expected = { sum: 4, mean: 2, prod: 4, min: 2, max: 2 };
    for (const [op, result] of Object.entries(expected)) {
      assert.deepEqual(values(tf[op](x, 1)), [NaN, result]);
      assert.deepEqual(values(tf[op](x.transpose(), 0)), [NaN, result]);
    }
  });

  test('argMax and argMin take the first of ties and skip NaN', () => {
    for (const padding of [0, 30, 700]) {
      const nans = repeat([NaN], padding);
      const expect = (op, line, index) =>
        inEveryOrientation(op, line, (found) => assert.equal(found, index));
      expect('argMax', [...nans, NaN, 1, 7, 7], padding + 2);
      expect('argMin', [...nans, NaN, 1, 7, 1], padding + 1);
      expect('argMax', [...nans, NaN, -Infinity], padding + 1);
      expect('argMin', [...nans, NaN, NaN], 0);
    }
  });

  test('int32 sums and products wrap, and means do not', () => {
    assert.deepEqual(values(ints([2 ** 31 - 1, 1]).sum()), [-(2 ** 31)]);
    assert.deepEqual(values(ints([2 ** 31 - 1, 2 ** 31 - 1, 3]).prod()), [3]);
    inEveryOrientation('mean', [16777217, -16777216], (mean) => assert.equal(mean, 0.5), 'int32');
    assert.equal(ints([1]).mean().dtype, 'float32');
  });

  test('a bool byte above 1 counts once', () => {
    const x = tf.tensor(new Uint8Array([0, 2, 5, 255]), [4], 'bool');
    const results = ['sum', 'mean', 'max', 'any', 'argMax'].map((op) => values(tf[op](x))[0]);
    assert.deepEqual(results, [3, 0.75, 1, 1, 1]);
  });
});

test('bad axes and types are named', () => {
  const x = tf.ones([2, 3]);
  assert.throws(() => tf.sum(x, [0, 0]), /Sum: axis 0 is repeated in \[0, 0\]/);
  assert.throws(() => tf.max(x, [1, -1]), /Max: axis -1 is repeated/);
  assert.throws(() => tf.mean(x, 2), /Mean: axis 2 is out of range for a tensor of rank 2/);
  assert.throws(() => tf.prod(x, 0.5), /Prod: axis 0.5 is not an integer/);
  assert.throws(() => tf.argMax(x, [0, 1]), /ArgMax: axis \[0, 1\] is not an integer/);
  assert.throws(() => tf.sum(tf.complex([1], [2])), /Sum: dtype complex64/);
  assert.throws(() => tf.sum(tf.ones(Array(33).fill(1))), /Sum: rank 33 is above the limit of 32/);
});

describe('against a float64 reference', () => {
  const { sum, sumAbs, mean, prod } = REFERENCES;
  const exactly = (name) => (xs) => [REFERENCES[name](xs)];
  /** Each gives the result and, unless that must be exact, the scale of its error. */
  const EXPECTED = {
    sum: (xs, wraps) => (wraps ? [sum(xs) | 0] : [sum(xs), sumAbs(xs)]),
    mean: (xs) => [mean(xs), sumAbs(xs) / xs.length],
    prod: (xs, wraps) => (wraps ? [xs.reduce(Math.imul, 1)] : [prod(xs), prod(xs)]),
    min: exactly('min'),
    max: exactly('max'),
    argMin: exactly('argmin'),
    argMax: exactly('argmax'),
    all: exactly('all'),
    any: exactly('any'),
  };
  const ELEMENTS = {
    float32: fc
      .oneof(
        { weight: 60, arbitrary: fc.integer({ min: -999, max: 999 }).map((n) => n / 333) },
        fc.constantFrom(NaN, Infinity, -Infinity, 0, -0, 1e-45, -1e-40, 3.4e38, -3.4e38),
      )
      .map(Math.fround),
    int32: fc.integer(),
    bool: fc.integer({ min: 0, max: 1 }),
  };
  const extents = fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 1, max: 150 }));
  const cases = (op) =>
    fc
      .tuple(
        /^a(ll|ny)$/.test(op)
          ? fc.constant('bool')
          : fc.constantFrom('float32', 'float32', 'int32', 'bool'),
        fc.array(extents, { minLength: 1, maxLength: 5 }).filter((shape) => sizeOf(shape) <= 1200),
      )
      .chain(([dtype, shape]) =>
        fc.record({
          dtype: fc.constant(dtype),
          shape: fc.constant(shape),
          axes: fc.shuffledSubarray(
            [...shape.keys()],
            op.startsWith('arg') ? { minLength: 1, maxLength: 1 } : {},
          ),
          data: fc.array(ELEMENTS[dtype], { minLength: sizeOf(shape), maxLength: sizeOf(shape) }),
          flow: fc.constantFrom('fused', 'transposed'),
        }),
      );

  for (const [op, reference] of Object.entries(EXPECTED)) {
    test(op, () => {
      const property = fc.property(cases(op), (input) => {
        configure({ flow: input.flow });
        const actual = values(tf[op](tf.tensor(input.data, input.shape, input.dtype), input.axes));
        for (const [i, line] of linesOf(input.shape, input.axes).entries()) {
          const xs = line.map((at) => input.data[at]);
          const [expected, scale] = reference(xs, input.dtype !== 'float32');
          const wanted = scale === undefined ? expected : Math.fround(expected);
          // Either zero will do: among equals, which one min and max return is left open.
          if (actual[i] === wanted || Object.is(actual[i], wanted)) continue;
          assert.ok(
            scale !== undefined && Number.isFinite(expected),
            `${actual[i]} is not ${expected}`,
          );
          assertClose(actual[i], expected, Math.abs(scale) + 2 ** -126);
        }
      });
      fc.assert(property, { seed: 2, numRuns: 150 });
    });
  }
});
