import assert from 'node:assert/strict';
import { afterEach, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import 'lanefold';
import { runModule } from '../support/node.mjs';
import { CASES, dice } from './gradient-cases.mjs';

const SEEDS = Number(process.env.GRADIENT_SEEDS ?? 12);

tf.enableProdMode();
beforeEach(async () => {
  await tf.setBackend('lanefold');
  tf.engine().startScope();
});
afterEach(() => tf.engine().endScope());

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);

/** Inputs of which no two magnitudes, nor one and zero, are as near as `step`, so none crosses a kink. */
function spacedInputs(d, shapes) {
  const count = shapes.reduce((sum, shape) => sum + tf.util.sizeFromShape(shape), 0);
  const spacing = 4 / (count + 1);
  const grid = d.shuffled(
    Array.from({ length: count }, (_, i) => (i - (count >> 1) + 0.25) * spacing),
  );
  const xs = shapes.map((shape) => tf.tensor(grid.splice(0, tf.util.sizeFromShape(shape)), shape));
  return { xs, step: Math.min(spacing / 8, 1 / 256) };
}

const noiseLike = (d, { shape }) => tf.rand(shape, () => d.pick(-1, 1) * (0.5 + d.uniform() / 2));

/** Compares each input's gradient with a central difference along a random direction. */
function checkByDifferences(d, shapes, op, what) {
  const { xs, step } = spacedInputs(d, shapes);
  const dy = noiseLike(d, op(...xs));
  const weights = dy.dataSync();
  const before = tf.memory().numTensors;
  const gradients = tf.grads(op)(xs, dy);
  assert.equal(tf.memory().numTensors, before + xs.length, `${what} leaks`);
  for (const [i, gradient] of gradients.entries()) {
    const direction = noiseLike(d, gradient);
    const at = (by) => op(...xs.with(i, xs[i].add(direction.mul(by)))).dataSync();
    const [above, below] = [at(step), at(-step)];
    const slopes = Array.from(above, (value, j) => (value - below[j]) / (2 * step));
    const actual = dot(gradient.dataSync(), direction.dataSync());
    const rounding = (2 ** -21 * Math.hypot(1, ...above)) / step;
    const expected = dot(slopes, weights);
    assert.ok(
      Math.abs(actual - expected) <= 1e-3 * Math.hypot(...slopes) + rounding,
      `${what}, input ${i} of ${JSON.stringify(shapes)}: ${actual} is not ${expected}`,
    );
  }
}

/** All the gradients of a weighted sum of squares, so that `dy` depends on the inputs too. */
function differentiated(op) {
  const loss = (...xs) => {
    const y = op(...xs);
    return y
      .square()
      .mul(noiseLike(dice(0), y))
      .sum();
  };
  return (...xs) =>
    tf.concat(
      tf
        .grads(loss)(xs)
        .map((gradient) => gradient.flatten()),
    );
}

const ORDERS = [
  ['first', SEEDS, (op) => op],
  ['second', SEEDS / 3, differentiated],
  ['third', SEEDS / 12, (op) => differentiated(differentiated(op))],
];

for (const [name, make] of CASES) {
  test(`${name} agrees with finite differences, to the third order`, () => {
    for (const [order, seeds, raise] of ORDERS) {
      for (let seed = 0; seed < seeds; seed++) {
        const d = dice(seed);
        const [shapes, op] = make(d);
        checkByDifferences(d, shapes, raise(op), `${order} order, seed ${seed}`);
      }
    }
  });
}

const ramp = (...shape) => tf.range(1, tf.util.sizeFromShape(shape) + 1).reshape(shape);
const gradientOfSum = (f, x) =>
  Array.from(
    tf
      .grad((at) => tf.sum(f(at)))(x)
      .dataSync(),
    (v) => v + 0,
  );
const columnSums = () => gradientOfSum((x) => tf.cumsum(x, 0).mul(ramp(2, 2)), ramp(2, 2));

test('known values', () => {
  assert.deepEqual(
    gradientOfSum((w) => tf.matMul(ramp(3, 1, 2), w), ramp(2, 1)),
    [9, 12],
  );
  assert.deepEqual(columnSums(), [4, 6, 3, 4]);
  const dilated = (x) => tf.conv1d(x, tf.tensor([3, 10], [2, 1, 1]), 1, 'valid', 'NWC', 2);
  assert.deepEqual(gradientOfSum(dilated, ramp(1, 5, 1)), [3, 3, 13, 10, 10]);
  const averaged = gradientOfSum((x) => tf.avgPool(x, [1, 3], 1, 'same'), ramp(1, 1, 3, 1));
  tf.test_util.expectArraysClose(averaged, [5 / 6, 4 / 3, 5 / 6], 1e-6);
});

test('products with zeros in them', () => {
  const cumprod = (values, ...flags) =>
    gradientOfSum((x) => tf.cumprod(x, 0, ...flags), tf.tensor(values));
  assert.deepEqual(cumprod([4, 0, 5]), [1, 24, 0]);
  assert.deepEqual(cumprod([4, 0, 5, 0, 2]), [1, 24, 0, 0, 0]);
  assert.deepEqual(cumprod([4, 0, 5, 2], true), [1, 24, 0, 0]);
  assert.deepEqual(cumprod([4, 0, 5], false, true), [0, 25, 1]);
  assert.deepEqual(
    gradientOfSum((x) => tf.prod(x, -1), tf.tensor([[4, 0, 5]])),
    [0, 20, 0],
  );
});

/** The slopes of Σ dy[j] × the product of the first j + 1 values, in float64 and with no division. */
const scanSlopes = (xs, dy) =>
  xs.map((_, i) => {
    const term = (j) => xs.slice(0, j + 1).reduce((all, x, k) => (k === i ? all : all * x), dy[j]);
    return dy.reduce((sum, weight, j) => (j < i || weight === 0 ? sum : sum + term(j)), 0);
  });

function assertNear(actual, expected, what) {
  for (const [i, value] of Array.from(expected, Math.fround).entries()) {
    const isNear = Math.abs(actual[i] - value) <= 1e-5 * Math.abs(value) + 2 ** -140;
    assert.ok(
      actual[i] === value || (isNear && Number.isFinite(value)),
      `${what}: ${actual} is not ${expected}`,
    );
  }
}

test('a slope of a product is right where the product overflows or underflows', () => {
  const values = [0, 1e-37, 1e-30, 1e-20, 0.5, 2, 3, 1e20, 1e30, 1e37].map(Math.fround);
  for (let seed = 0; seed < 300; seed++) {
    const d = dice(seed);
    const xs = Array.from({ length: d.int(1, 6) }, () => d.pick(...values));
    const dy = xs.map(() => d.pick(0, 0, 1, 3));
    const what = `${xs} with ${dy}`;
    assertNear(
      tf
        .grad((x) => tf.cumprod(x))(xs, dy)
        .dataSync(),
      scanSlopes(xs, dy),
      what,
    );
    const last = xs.map((_, j) => Number(j === xs.length - 1));
    assertNear(
      tf
        .grad((x) => tf.prod(x))(xs)
        .dataSync(),
      scanSlopes(xs, last),
      `prod of ${xs}`,
    );
  }
  const first = (x) => tf.cumprod(x).slice(0, 1);
  assert.deepEqual(gradientOfSum(first, [2, 1e30, 1e30]), [1, 0, 0]);
  assert.deepEqual(gradientOfSum(first, [2, Infinity, NaN]), [1, 0, 0]);
  assert.deepEqual(gradientOfSum(tf.cumprod, [2, Infinity]), [Infinity, 2]);
});

test('of updates at one index, only the last has a gradient', () => {
  const update = (updates) => tf.tensorScatterUpdate([5, 6], tf.zeros([2, 1], 'int32'), updates);
  assert.deepEqual(gradientOfSum(update, [1, 2]), [0, 1]);
});

test('empty tensors have empty gradients, or zeros', () => {
  for (const f of [
    tf.sum,
    tf.prod,
    tf.cumprod,
    (x) => tf.topk(x, 1).values,
    (x) => tf.tile(x, [2, 2]),
  ]) {
    assert.deepEqual(gradientOfSum(f, tf.zeros([0, 3])), []);
  }
  assert.deepEqual(
    gradientOfSum((x) => tf.topk(x, 0).values, ramp(2)),
    [0, 0],
  );
});

test("another backend keeps TF.js's gradients", async () => {
  await tf.setBackend('cpu');
  assert.deepEqual(columnSums(), [4, 3, 6, 4]);
  assert.throws(() => gradientOfSum(tf.cumprod, ramp(2)), /gradient function not found/);
});

/** The gradients of a case, with each pass on the backend named for it, or the error. */
function passesOn(forward, backward, make, seed) {
  const d = dice(seed);
  tf.setBackend(forward); // Both backends have started, so this takes effect at once.
  const [shapes, op] = make(d);
  const { xs } = spacedInputs(d, shapes);
  const taped = (...at) => {
    const y = op(...at);
    tf.setBackend(backward);
    return y;
  };
  try {
    return tf
      .grads(taped)(xs, noiseLike(d, op(...xs)))
      .flatMap((one) => [...one.dataSync()]);
  } catch (error) {
    return error;
  }
}

test('a backward pass on another backend gives our result, or no worse than its own', async () => {
  await tf.setBackend('cpu');
  const agree = (a, b) =>
    Array.isArray(b) &&
    a.every(
      (value, i) =>
        Object.is(value, b[i]) || Math.abs(value - b[i]) <= 1e-4 * (1 + Math.abs(value)),
    );
  const faults = [];
  // The resizes keep TF.js's gradients, whose cpu kernels never end for some corners of one pixel.
  for (const [name, make] of CASES.filter(([title]) => !title.startsWith('resize'))) {
    // The cpu backend departs from ours in few of the geometries of these.
    const seeds = /conv2d|Pool$|einsum of 2/i.test(name) ? SEEDS * 4 : SEEDS / 3;
    for (let seed = 0; seed < seeds; seed++) {
      const mixed = passesOn('lanefold', 'cpu', make, seed);
      const ours = passesOn('lanefold', 'lanefold', make, seed);
      if (Array.isArray(mixed) && agree(mixed, ours)) continue;
      const stock = passesOn('cpu', 'cpu', make, seed);
      const isExcused = Array.isArray(mixed) ? agree(mixed, stock) : !agree(ours, stock);
      if (!isExcused) faults.push(`${name}, seed ${seed}: ${mixed.message ?? 'wrong values'}`);
    }
  }
  assert.deepEqual(faults, []);

  const clip = () => [[[2]], (x) => x.add([-x.dataSync()[0], NaN]).clipByValue(-1, 1)];
  assert.equal(passesOn('lanefold', 'cpu', clip, 0)[1], 0);
});

test('a copy of one of ours, once registered, serves on every backend', async () => {
  const { stdout } = await runModule(`
    import * as tf from '@tensorflow/tfjs';
    import 'lanefold';
    await tf.setBackend('cpu');
    const stockCumsum = tf.getGradient('Cumsum');
    await tf.setBackend('lanefold');
    const print = (op, x) => console.log(tf.grad(op)(x).dataSync().join());
    const norm = (...more) => (x) => tf.batchNorm(x, [0], [4], ...more, 1e-9);
    print(norm(null, null), [1]);
    for (const name of ['Relu', 'FusedBatchNorm']) tf.registerGradient({ ...tf.getGradient(name) });
    tf.registerGradient(stockCumsum);
    print((x) => tf.cumsum(x, 0), tf.ones([2, 2]));
    for (const backend of ['lanefold', 'cpu']) {
      await tf.setBackend(backend);
      print(tf.relu, [-1, 2]);
      print(norm([1], [6]), [1]);
    }`);
  assert.deepEqual(stdout.trim().split('\n'), ['0.5', '2,2,1,1', '0,1', '3', '0,1', '3']);
});

test("they outlast a later import of TF.js, silently, and yield to the program's own", async () => {
  const { stdout, stderr } = await runModule(`
    const tf = await import('@tensorflow/tfjs-core');
    const twice = (kernelName) => ({ kernelName, gradFunc: (dy) => ({ x: () => tf.add(dy, dy) }) });
    tf.registerGradient(twice('Cumprod'));
    await import('lanefold');
    await tf.setBackend('lanefold');
    await import('@tensorflow/tfjs-layers');
    const x = tf.ones([2, 2]);
    const print = (op) => console.log(tf.grad((at) => op(at, 0))(x).dataSync().join());
    print(tf.cumsum);
    print(tf.cumprod);
    tf.registerGradient(twice('Cumsum'));
    print(tf.cumsum);`);
  assert.deepEqual(stdout.trim().split('\n'), ['2,2,1,1', '2,2,2,2', '2,2,2,2']);
  assert.equal(stderr, '');
});

test('floorDiv is flat, and mod follows the quotient that the op took', () => {
  const slopes = (op) =>
    tf
      .grads(op)([tf.scalar(1), tf.scalar(0.1)])
      .map((slope) => slope.arraySync());
  assert.deepEqual(slopes(tf.floorDiv), [0, 0]);
  assert.deepEqual(slopes(tf.mod), [1, -9]);
});

test('a custom op whose value is its input has only its own gradient', () => {
  const reversed = tf.customGrad((x) => ({ value: x, gradFunc: (dy) => dy.neg() }));
  const slope = tf.grad((x) => reversed(x).square());
  assert.equal(slope(tf.scalar(3)).arraySync(), -6);
  assert.equal(
    tf
      .grad((x) => slope(x))(tf.scalar(3))
      .arraySync(),
    2,
  );
});

test("softmaxCrossEntropy's labels need not add up to 1", () => {
  // The first row is padding, as oneHot makes it of -1.
  const labels = tf.concat([tf.oneHot([-1], 2), tf.tensor([[3, 1]], [1, 2], 'int32')]);
  const loss = (x) => tf.losses.softmaxCrossEntropy(labels, x, undefined, 0, tf.Reduction.NONE);
  tf.test_util.expectArraysClose(gradientOfSum(loss, tf.zeros([2, 2])), [0, 0, -1, 1], 1e-6);
});

test('the slope in a divisor is right where its square is outside float32', () => {
  const a = tf.tensor([2 ** 70, 2 ** -90]);
  assert.deepEqual(
    gradientOfSum((b) => a.div(b), a.clone()),
    [-(2 ** -70), -(2 ** 90)],
  );
});

test('divNoNan is flat where it divides by zero, and div is not', () => {
  const [a, b] = [tf.tensor([3, 3]), tf.tensor([0, 2])];
  const inDivisor = (x) => tf.divNoNan(a, x);
  assert.deepEqual(
    gradientOfSum((x) => tf.divNoNan(x, b), a),
    [0, 0.5],
  );
  assert.deepEqual(gradientOfSum(inDivisor, b), [0, -0.75]);
  assert.deepEqual(gradientOfSum(tf.grad(inDivisor), b), [0, 0.75]);
  assert.deepEqual(
    gradientOfSum((x) => tf.div(x, b), a),
    [Infinity, 0.5],
  );
});

test('a polynomial has its derivatives at 0, though one of its powers is 0', () => {
  let f = (x) => x.pow([0, 1, 2, 3]).mul([7, 5, 3, 2]).sum();
  for (const expected of [5, 6, 12, 0]) {
    assert.deepEqual(gradientOfSum(f, tf.scalar(0)), [expected]);
    f = tf.grad(f);
  }
});

test('div of integers keeps the slopes of a quotient', () => {
  const [a, b] = [6, 2].map((value) => tf.scalar(value, 'int32'));
  const slopes = tf.grads(tf.div)([a, b], tf.scalar(1));
  assert.deepEqual(
    slopes.map((slope) => slope.arraySync()),
    [0.5, -1.5],
  );
});
