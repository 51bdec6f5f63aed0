// lanefold/ops, with tfjs-core alone: neither chained ops nor TF.js's gradients are registered.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { afterEach, before, beforeEach, describe, test } from 'node:test';
import '@tensorflow/tfjs-backend-wasm';
import * as tf from '@tensorflow/tfjs-core';
import fc from 'fast-check';
import { configure } from 'lanefold';
import * as ops from 'lanefold/ops';
import { assertClose, CASES, evaluate, problems } from './ops-cases.mjs';

beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

const relative = (value) => ({ value, scale: Math.abs(value) });
const only = (t) => t.dataSync()[0];
const wave = (shape) => tf.randomUniform(shape, -3, 3, 'float32', 7);

/** The stock wasm backend's running float32 sums lose the most. */
const TOLERANCES = { lanefold: 2 ** -21, cpu: 2 ** -20, wasm: 2 ** -17 };

for (const [backend, tolerance] of Object.entries(TOLERANCES)) {
  describe(`on ${backend}`, () => {
    before(async () => assert.ok(await tf.setBackend(backend)));

    for (const [name, entry] of Object.entries(CASES)) {
      test(`${name} agrees with float64`, () => {
        const property = fc.property(problems(entry), (problem) => {
          const { values, shape, dtype, axes, keepDims } = problem;
          const y = entry.run(ops, tf.tensor(values, shape, dtype), axes, keepDims);
          const expected = evaluate(entry, problem);
          assert.equal(y.dtype, entry.keepsType ? dtype : 'float32');
          assert.deepEqual(y.shape, expected.shape);
          const actual = y.dataSync();
          for (const [i, output] of expected.outputs.entries()) {
            assertClose(actual[i], output, y.dtype === 'float32' ? tolerance : 0);
          }
        });
        fc.assert(property, { seed: 5, numRuns: 60 });
      });

      test(`${name} has the gradient of its finite differences`, () => {
        const shape = [2, 3, 4];
        for (const axes of entry.oneAxis ? [[1], [-1]] : [[1], [2, 0], []]) {
          if (axes.length === 0 && name === 'variance') continue; // No degree of freedom.
          const values = Array.from(wave(shape).dataSync());
          if (name.startsWith('nan')) values[5] = NaN;
          const exact = (at) => evaluate(entry, { values: at, shape, axes, keepDims: false });
          const dy = tf.add(wave(exact(values).shape), 1);
          const weights = dy.dataSync();
          const loss = (i, step) =>
            exact(values.with(i, values[i] + step)).outputs.reduce(
              (total, { value }, j) => total + (Number.isNaN(value) ? 0 : value * weights[j]),
              0,
            );
          const dx = tf.grad((x) => entry.run(ops, x, axes, false))(tf.tensor(values, shape), dy);
          for (const [i, actual] of dx.dataSync().entries()) {
            const value = (loss(i, 1e-6) - loss(i, -1e-6)) / 2e-6;
            assertClose(actual, { value, scale: 1 + Math.abs(value) }, 1e-5);
          }
        }
      });
    }

    test('keeps a finite answer that an intermediate would lose', () => {
      assertClose(only(ops.norm([3e20, 4e20])), relative(5e20), 2 ** -22);
      assertClose(only(ops.norm([3e-25, 4e-25])), relative(5e-25), 2 ** -22);
      assertClose(only(ops.std([-2e38, 2e38])), relative(2e38), 2 ** -22);
      assert.equal(only(ops.moments([2e38, 2e38]).mean), Math.fround(2e38));
      assert.equal(only(ops.nanSum([2e38, NaN, 2e38, -2e38])), Math.fround(2e38));
      assert.equal(only(ops.logSumExp([-Infinity, -Infinity])), -Infinity);
      assert.equal(only(ops.logSumExp([1, Infinity])), Infinity);
    });

    test('loses no small element to a norm of small order', () => {
      const x = tf.tensor([1e30, 1e-30]);
      assertClose(
        only(ops.norm(x, 2 ** -6)),
        relative(1e30 * (1 + 1e-60 ** (2 ** -6)) ** 64),
        1e-5,
      );
      assertClose(
        tf
          .grad((x) => ops.norm(x, 0.5))(x)
          .dataSync()[1],
        relative(1e30),
        1e-5,
      );
    });

    test('integers neither wrap nor lose their differences', () => {
      const ints = (...values) => Int32Array.from(values);
      const results = [
        [ops.sumSquare(new Uint8Array(224 * 224).fill(255)), 224 * 224 * 255 * 255],
        [ops.norm(ints(2e9, 2e9), 1), 4e9],
        [ops.norm([ints(2e9, -2e9), ints(1, 1)], Infinity, [0, 1]), 4e9],
        [ops.norm(ints(-(2 ** 31)), Infinity), 2 ** 31],
        [ops.sumAbs(ints(2e9, -2e9)), 4e9],
        [ops.nanSum(ints(2e9, 2e9)), 4e9],
        [ops.nanSum(ints(2e9 + 1, -2e9)), 1],
        [ops.variance(ints(1700000001, 1700000003)), 1],
      ];
      for (const [y, expected] of results) {
        assert.equal(y.dtype, 'float32');
        assertClose(only(y), relative(expected), 2 ** -20);
      }
    });

    test('null, undefined and holes in an array are NaN', () => {
      assert.equal(only(ops.nanMean([1, null, 3])), 2);
      assert.equal(only(ops.nanMin([undefined, 4, 3])), 3);
      assert.equal(only(ops.nanMean(Object.assign(new Array(3), { 1: 5 }))), 5);
      assert.equal(only(ops.nanMean([true, null, false])), 0.5);
      assert.equal(only(ops.sumAbs([1, null])), NaN);
      assert.deepEqual(ops.nanMean([Int32Array.of(1, 2), [null, 4]], 0).arraySync(), [1, 3]);
    });

    test('the gradient of the mean owes nothing to a variance that is not used', () => {
      const third = Math.fround(1 / 3);
      for (const odd of [-Infinity, NaN, 3e38]) {
        const dx = tf.grad((x) => ops.moments(x).mean)(tf.tensor([-3e38, -3e38, odd]));
        assert.deepEqual(dx.arraySync(), [third, third, third]);
      }
      const x = tf.tensor([1, 3, 1, Infinity], [2, 2]);
      const slopes = (dy) => tf.grad((x) => ops.moments(x, 1).variance)(x, tf.tensor(dy));
      assert.deepEqual(slopes([1, 0]).arraySync().flat(), [-1, 1, 0, 0]);
      assert.deepEqual(slopes([1, 1]).arraySync().flat(), [-1, 1, NaN, NaN]);
    });

    test('a long sum keeps its small terms', () => {
      const x = tf.concat([[2 ** 24], tf.ones([99_999])]);
      assertClose(only(ops.nanSum(x)), relative(2 ** 24 + 99_999), 2 ** -17);
      assertClose(only(ops.sumSquare(tf.sqrt(x))), relative(2 ** 24 + 99_999), 2 ** -17);
    });

    test('finds the variance of a million values near 1000', () => {
      const x = tf.randomUniform([1e6], 1000, 1001, 'float32', 1);
      assertClose(only(ops.variance(x)), relative(1 / 12), 0.02);
    });

    test('works at rank 8', () => {
      const shape = [2, 3, 2, 2, 3, 2, 2, 2];
      const x = wave(shape);
      for (const entry of [CASES.logSumExp, CASES.variance]) {
        const problem = { values: x.dataSync(), shape, axes: [0, 2, 5, 7] };
        const actual = entry.run(ops, x, problem.axes, false).dataSync();
        for (const [i, output] of evaluate(entry, problem).outputs.entries()) {
          assertClose(actual[i], output, tolerance);
        }
      }
    });

    test('norm takes the arguments of tf.norm', () => {
      const x = wave([3, 4, 5]);
      const vectors = [null, 1, [-1]].map((axis) => [
        axis,
        [1, 2, 'euclidean', Infinity, -Infinity],
      ]);
      const matrices = [
        [0, 1],
        [1, 2],
        [0, 2],
      ].map((axis) => [axis, [1, 'fro', 'euclidean', Infinity, -Infinity]]);
      for (const [axis, orders] of [...vectors, ...matrices]) {
        for (const order of orders) {
          const actual = ops.norm(x, order, axis, true);
          const expected = tf.norm(x, order, axis, axis !== null);
          assert.deepEqual(actual.shape, axis === null ? [1, 1, 1] : expected.shape);
          tf.test_util.expectArraysClose(actual.dataSync(), expected.dataSync(), 1e-4);
        }
      }
      const m = [
        [1, -2],
        [30, 40],
      ];
      assert.equal(only(ops.norm(m, 1, [-2, -1])), 42);
      assert.equal(only(ops.norm(m, 1, [1, 0])), 70);
      assert.deepEqual(
        tf
          .grad((x) => ops.norm(x, 1, [0, 1]))(tf.tensor(m))
          .dataSync()
          .map(Math.abs),
        Float32Array.of(0, 1, 0, 1),
      );
      assert.equal(only(ops.norm(m, 1, Int32Array.of(1, 0))), 70);
      assert.equal(only(ops.norm(-3)), 3);
      assert.equal(only(ops.norm([3, 4], 'fro')), 5);
    });

    test('gradients are zero at a kink, shared among ties, and fine when empty', () => {
      const gradient = (f, x) => Array.from(tf.grad(f)(tf.tensor(x)).dataSync());
      assert.deepEqual(gradient(ops.norm, [0, 0]), [0, 0]);
      assert.deepEqual(
        gradient((x) => ops.norm(x, 0.5), [0, 4]),
        [0, 1],
      );
      assert.deepEqual(gradient(ops.sumAbs, [1e-9, 0, -1e-30]), [1, 0, -1]);
      assert.deepEqual(gradient(ops.std, [3, 3]), [0, 0]);
      assert.deepEqual(gradient(ops.nanMax, [2, NaN, 2, 1]), [0.5, 0, 0.5, 0]);
      assert.deepEqual(gradient(ops.nanMean, [NaN, NaN]), [0, 0]);
      assert.deepEqual(gradient(ops.logSumExp, [1e8, 1e8]), [0.5, 0.5]);
      assert.deepEqual(
        gradient((x) => ops.moments(x).mean, []),
        [],
      );
    });

    test('quantile takes a list of q, and shares its gradient among ties', () => {
      const x = tf.tensor([1, 10, 5, 30, 2, 20], [3, 2]);
      assert.deepEqual(ops.quantile(x, [0, 0.75], 0).arraySync().flat(), [1, 10, 3.5, 25]);
      assert.deepEqual(ops.quantile(x, [0.5], 0, true).shape, [1, 1, 2]);
      assert.deepEqual(ops.quantile(x, [], 1).shape, [0, 3]);
      assert.equal(only(ops.median([3e38, 3e38, Infinity, 0])), Math.fround(3e38));
      assert.deepEqual(
        tf
          .grad(ops.median)(tf.tensor([2, 9, 2]))
          .arraySync(),
        [0.5, 0, 0.5],
      );
    });

    test('takes arrays and scalars, and leaves only its result', () => {
      const before = tf.memory().numTensors;
      assert.deepEqual(
        ops
          .variance(
            [
              [1, 3],
              [2, 8],
            ],
            1,
          )
          .arraySync(),
        [1, 9],
      );
      assert.equal(ops.sumAbs(Int32Array.of(2 ** 23, -1)).arraySync(), 2 ** 23 + 1);
      assert.equal(ops.nanSum([true, true, false]).arraySync(), 2);
      assert.equal(ops.softmax(5).arraySync(), 1);
      assert.equal(ops.moments([1, 3]).mean.arraySync(), 2);
      assert.equal(tf.memory().numTensors, before + 6);
      tf.tidy(() => void ops.norm([1, 2], 3));
      assert.throws(() => ops.norm([1, 2], 0));
      assert.equal(tf.memory().numTensors, before + 6);
    });
  });
}

describe('the native path', () => {
  before(() => tf.setBackend('lanefold'));

  test('needs no memory but for its results', (t) => {
    t.after(() => configure({ maxMemoryBytes: Infinity }));
    for (const dtype of ['float32', 'int32']) {
      const x = tf.cast(wave([64, 64, 64]), dtype);
      ops.sumAbs(x); // Brings it into the heap.
      for (const [name, entry] of Object.entries(CASES)) {
        if (entry.needsScratch) continue;
        if (entry.keepsShape && dtype !== 'float32') continue; // These convert it.
        for (const axes of entry.oneAxis ? [[0], [2]] : [[0], [1], [0, 2], [0, 1, 2]]) {
          const results = entry.keepsShape ? 4 * x.size : 2 * 4 * 64 * 64;
          configure({ maxMemoryBytes: tf.memory().heapBytesInUse + results });
          assert.doesNotThrow(
            () => tf.tidy(() => void entry.run(ops, x, axes, false)),
            `${name} of ${dtype}`,
          );
        }
      }
      configure({ maxMemoryBytes: Infinity });
    }
  });

  test('is one kernel', async () => {
    const x = wave([4, 5]);
    for (const entry of Object.values(CASES)) {
      const { kernels } = await tf.profile(() => entry.run(ops, x, [0], false));
      assert.match(kernels.map(({ name }) => name).join(), /^Lanefold[A-Za-z]+$/);
    }
  });
});

test('errors name the op and the value', () => {
  const m = [[1, 2]];
  assert.throws(() => ops.std(m, 2), /std: axis 2 is out of range/);
  assert.throws(() => ops.moments(m, [0, -2]), /moments: axis -2 is repeated/);
  assert.throws(() => ops.softmax(m, [0]), /softmax: axis \[0\] is not an integer/);
  assert.throws(() => ops.nanSum(['a']), /nanSum: dtype string/);
  assert.throws(() => ops.nanMean([1, '', 3]), /nanMean: .* the array holds ""/);
  assert.throws(() => ops.nanSum(null), /nanSum: expected a tensor.* got null/);
  assert.throws(() => ops.variance(m, 0, false, -1), /variance: correction .* got -1/);
  assert.throws(() => ops.variance(m, 0, false, { ddof: 1 }), /unknown option "ddof"/);
  assert.throws(() => ops.variance(m, 0, { correction: 1 }), /keepDims must be a boolean/);
  assert.throws(() => ops.quantile(m, 50), /quantile: q must be from 0 to 1, got 50/);
  assert.throws(() => ops.quantile(m, 1, 0, false, { method: 'mean' }), /method must be 'linear'/);
  assert.throws(() => ops.norm(m, 'nuc'), /norm: ord must be .* got "nuc"/);
  assert.throws(() => ops.norm(m, 2, [0, 1]), /norm: ord 2 is not for a matrix/);
  assert.throws(() => ops.norm([m], 1, [0, 1, 2]), /norm: invalid axis \[0, 1, 2\]/);
});

function inNewProcess(script) {
  return JSON.parse(
    execFileSync(process.execPath, ['-e', script], { cwd: import.meta.dirname, stdio: 'pipe' }),
  );
}

test('the import registers no backend and loads no wasm', () => {
  const seen = inNewProcess(`
    const { norm } = require('lanefold/ops');
    const backends = require('@tensorflow/tfjs-core').engine().backendNames();
    const loaders = Object.keys(require.cache).filter((file) => /backend-cpu|wasm/.test(file));
    require('@tensorflow/tfjs-backend-cpu');
    console.log(JSON.stringify({ backends, loaders, first: norm([3, 4]).arraySync() }));`);
  assert.deepEqual(seen, { backends: [], loaders: [], first: 5 });
});
