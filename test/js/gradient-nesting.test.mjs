// Gradients within gradients, at the places where finite differences cannot go.
import assert from 'node:assert/strict';
import { afterEach, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { compile } from 'lanefold';
import * as ops from 'lanefold/ops';

await tf.setBackend('lanefold');
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

const assertClose = (tensor, expected) =>
  tf.test_util.expectArraysClose(tensor.dataSync(), [expected].flat(), 1e-4);
const twice = (f) => tf.grad(tf.grad(f));
const noise = (shape, seed) => tf.randomNormal(shape, 0, 1, 'float32', seed);

test('known values, through each way to ask', () => {
  const f = (x) => x.mul(x.tanh());
  const x = tf.scalar(0.5);
  assertClose(twice(f)(x), 1.2095);
  assertClose(twice((at) => at.exp().square())(0), 4);
  assertClose(tf.valueAndGrad((at) => tf.valueAndGrad(f)(at).grad)(x).grad, 1.2095);
  const weight = tf.variable(x);
  const slopeOf = (cost) => tf.variableGrads(cost, [weight]).grads[weight.name];
  assertClose(
    slopeOf(() => slopeOf(() => f(weight))),
    1.2095,
  );
  weight.dispose();
});

test('a derivative that is constant has the derivative zero', () => {
  assertClose(twice((x) => x.mul(3))([1, 2]), [0, 0]);
  assertClose(twice(twice((x) => x.pow(2)))([0, 1]), [0, 0]);
});

test('a branch that is not taken gives no NaN', () => {
  assertClose(twice(tf.selu)([100]), 0);
  assertClose(twice((x) => tf.pow([0, 2], x))([2, 0]), [0, Math.LN2 ** 2]);
  assertClose(twice((x) => ops.nanSum(x).square())([1, NaN]), [2, 0]);
});

test('products with two zeros', () => {
  assertClose(twice((x) => x.prod())([0, 0, 5]), [5, 5, 0]);
  assertClose(twice((x) => x.cumprod())([0, 0, 5]), [6, 6, 0]);
});

test('an inner function is not differentiated through results that it closes over', () => {
  const inner = (x) => {
    const constant = x.exp();
    return tf.grad((y) => y.mul(constant))(x);
  };
  const { value, grad } = tf.valueAndGrad(inner)(tf.scalar(1));
  assertClose(value, Math.E);
  assertClose(grad, Math.E);
});

test("a custom gradient's function may take a gradient of its own", () => {
  const recomputed = tf.customGrad((x, save) => {
    save([x]);
    return { value: x.exp(), gradFunc: (dy, [saved]) => tf.grad(tf.exp)(saved, dy) };
  });
  assertClose(tf.grad(recomputed)(1), Math.E);
  assertClose(twice(recomputed)(1), Math.E);
});

test('a second derivative of a maximum follows the first to the same one of a tie', () => {
  const pools = [
    [[1, 4, 4, 2], (x) => tf.maxPool(x, 2, 1, 'same')],
    [[1, 3, 3, 3, 2], (x) => tf.maxPool3d(x, 2, 1, 'same')],
    [[1, 4, 4, 2], (x) => tf.dilation2d(x, tf.zeros([2, 2, 2]), 1, 'same')],
  ];
  for (const [shape, pool] of pools) {
    const [x, dy, direction] = [noise(shape, 1).sign(), noise(shape, 2), noise(shape, 3)];
    const along = (weights) => tf.grad(pool)(x, weights).mul(direction).sum();
    // It is linear in the weights.
    assertClose(tf.grad(along)(dy).mul(dy).sum(), along(dy).arraySync());
  }
});

test('one that cannot be taken throws, and leaks nothing', () => {
  const turned = tf.customGrad((x, save) => {
    save([tf.image.rotateWithOffset(x, 1)]);
    return { value: x.clone(), gradFunc: (dy, [saved]) => dy.mul(saved) };
  });
  const x = tf.ones([1, 2, 2, 1]);
  const before = tf.memory().numTensors;
  assert.throws(() => twice((at) => turned(at.exp()))(x), /not found for RotateWithOffset/);
  assert.equal(tf.memory().numTensors, before);
});

test('a gradient penalty trains by its true slope, compiled or not, and leaks nothing', () => {
  const x = noise([4, 3], 1);
  const penalty = (weights) => {
    const critic = (at) => tf.fused.matMul({ a: at, b: weights }).sigmoid().logSoftmax().sum();
    return tf.grad(critic)(x).square().sum(1).sqrt().sub(1).square().mean();
  };
  const [start, direction] = [noise([3, 2], 2), noise([3, 2], 3)];
  const at = (by) => penalty(start.add(direction.mul(by))).arraySync();
  const slope = (at(0.01) - at(-0.01)) / 0.02;

  const weights = tf.variable(start);
  const optimizer = tf.train.sgd(1);
  const step = () => optimizer.minimize(() => penalty(weights), true, [weights]);
  const compiled = compile(step);
  for (const run of [step, compiled, compiled, compiled, compiled]) {
    weights.assign(start);
    const before = tf.memory().numTensors;
    run().dispose();
    if (run === step) assert.equal(tf.memory().numTensors, before);
    assertClose(start.sub(weights).mul(direction).sum(), slope);
  }
  assert.equal(compiled.explain().replayed, true);
  for (const owner of [compiled, optimizer, weights]) owner.dispose();
});
