// compile(), around the steps of optimizers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { dropout } from 'lanefold/ops';
import { runModule } from '../support/node.mjs';
import { compiled, made, t } from './compile-support.mjs';
import { seeded, setRate } from './model-support.mjs';

test('a whole training step replays, to the same weights', () => {
  const train = (wrap) => {
    let seed = 0;
    const kernelInitializer = () => tf.initializers.glorotUniform({ seed: ++seed });
    const model = tf.sequential({
      layers: [
        tf.layers.conv2d({
          inputShape: [8, 8, 2],
          filters: 4,
          kernelSize: 3,
          activation: 'relu',
          kernelInitializer: kernelInitializer(),
        }),
        tf.layers.batchNormalization(),
        tf.layers.maxPooling2d({ poolSize: 2 }),
        tf.layers.flatten(),
        tf.layers.dense({ units: 3, kernelInitializer: kernelInitializer() }),
      ],
    });
    const adam = tf.train.adam(0.01);
    const step = wrap((x, y) =>
      adam.minimize(
        () => tf.losses.softmaxCrossEntropy(y, model.apply(x, { training: true })),
        true,
      ),
    );
    const losses = Array.from({ length: 6 }, (_, i) =>
      step(
        tf.randomNormal([5, 8, 8, 2], 0, 1, 'float32', i + 1),
        tf.oneHot([0, 1, 2, i % 3, 1], 3),
      ).arraySync(),
    );
    const weights = model.getWeights().map((w) => w.arraySync());
    tf.disposeVariables();
    return { losses, weights };
  };
  assert.deepEqual(
    train(compiled),
    train((fn) => fn),
  );
  assert.equal(made[0].explain().replayed, true);
});

test('a change to an optimizer is followed', () => {
  const changes = [
    [() => tf.train.sgd(0.1), (optimizer) => optimizer.setLearningRate(0.3)],
    [() => tf.train.rmsprop(0.1), (optimizer) => Object.assign(optimizer, { decay: 0.5 })],
    [() => tf.train.adam(0.1), (optimizer) => Object.assign(optimizer, { learningRate: 0.3 })],
  ];
  for (const [make, change] of changes) {
    const train = (wrap) => {
      const w = tf.variable(tf.tensor([1, 2]));
      const optimizer = make();
      const step = wrap((x) => optimizer.minimize(() => w.mul(x).square().sum(), true, [w]));
      for (let i = 0; i < 10; i++) {
        if (i === 5) change(optimizer);
        step(tf.scalar(0.5));
      }
      optimizer.dispose();
      return w.arraySync();
    };
    assert.deepEqual(
      train(compiled),
      train((fn) => fn),
    );
    assert.equal(made.at(-1).explain().replayed, true);
  }
});

test('an optimizer counts its replayed steps, so a checkpoint resumes alike', async () => {
  const train = async (wrap) => {
    const w = tf.variable(t(1, 2));
    const adam = tf.train.adam(0.1);
    const step = wrap(() => [1, 2].map(() => adam.minimize(() => w.square().sum(), true, [w])));
    for (let i = 0; i < 6; i++) step();
    await adam.setWeights(await adam.getWeights());
    for (let i = 0; i < 4; i++) step();
    return [adam.iterations, w.arraySync()];
  };
  assert.deepEqual(await train(compiled), await train((fn) => fn));
  assert.equal(made[0].explain().replayed, true);
});

test("a schedule that reads an optimizer's iterations is never frozen", () => {
  const w = tf.variable(t(0));
  const adam = tf.train.adam();
  const step = compiled(() => {
    adam.learningRate = adam.iterations < 6 ? 1 : 0;
    adam.minimize(() => w.sum());
  });
  for (let i = 0; i < 10; i++) step();
  assert.equal(Math.round(w.arraySync()[0]), -6);
  assert.match(step.explain().reason, /iterations/);
});

/** The weights after twenty steps, and how many of those were replays if `wrap` compiles. */
function trainWith(wrap, make, { before = () => {}, within = () => {}, after = () => {} }) {
  const w = tf.variable(t(1, 2));
  const optimizer = make();
  const step = wrap((x) => {
    within(optimizer, w);
    optimizer.minimize(() => w.mul(x).square().sum(), false, [w]);
    after(optimizer, w);
  });
  let replays = 0;
  for (let i = 0; i < 20; i++) {
    before(optimizer, i);
    step(tf.scalar(0.5));
    replays += step.explain?.().replayed ? 1 : 0;
  }
  const outcome = [w.arraySync(), optimizer.iterations];
  optimizer.dispose();
  // TF.js's momentum leaves its rate behind.
  optimizer.c?.dispose();
  return { outcome, replays };
}

function replaysOf(make, hooks) {
  const { outcome, replays } = trainWith(compiled, make, hooks());
  assert.deepEqual(outcome, trainWith((fn) => fn, make, hooks()).outcome);
  return replays;
}

test('a rate that changes at every step is replayed with Adam, SGD and momentum', () => {
  const schedule = () => ({ before: (optimizer, i) => setRate(optimizer, 0.1 / (1 + i)) });
  for (const make of [
    () => tf.train.adam(),
    () => tf.train.sgd(1),
    () => tf.train.momentum(1, 0.5),
  ]) {
    assert.ok(replaysOf(make, schedule) >= 17);
  }
  assert.equal(
    replaysOf(() => tf.train.rmsprop(1), schedule),
    0,
  );
});

test('what the function itself does with the rate is never frozen', () => {
  const late = (optimizer, i) => setRate(optimizer, i < 10 ? 0.1 : 0.1 / i);
  const decaying = () => ({
    before: late,
    after: (optimizer, w) => w.assign(w.mul(1 - optimizer.learningRate)),
  });
  for (const make of [() => tf.train.adam(), () => tf.train.sgd(1)]) replaysOf(make, decaying);

  const inner = [
    (count = 0) => ({ within: (optimizer) => setRate(optimizer, 1 / ++count) }),
    () => ({ after: (optimizer) => setRate(optimizer, 0.9 * optimizer.learningRate) }),
    () => ({ before: late, within: (optimizer) => setRate(optimizer, 0.1) }),
  ];
  for (const hooks of inner) replaysOf(() => tf.train.adam(0.1), hooks);
});

test('an optimizer from a second copy of TF.js keeps its rate and its count', async () => {
  const { stdout } = await runModule(`
    import { createRequire } from 'node:module';
    import * as tf from '@tensorflow/tfjs';
    import { compile } from 'lanefold';
    const other = createRequire(import.meta.url)('@tensorflow/tfjs-core/dist/tf-core.js');
    await tf.setBackend('lanefold');
    for (const name of ['adam', 'sgd', 'rmsprop']) {
      for (const wrap of [(fn) => fn, compile]) {
        const w = tf.variable(tf.scalar(1));
        const optimizer = other.train[name](0.1);
        const step = wrap(() => optimizer.minimize(() => tf.square(w), false, [w]));
        for (let i = 0; i < 10; i++) {
          if (i === 6) optimizer.learningRate = 0.01;
          step();
        }
        console.log(w.arraySync(), optimizer.iterations);
      }
    }`);
  const lines = stdout.trim().split('\n').slice(-6);
  for (const i of [0, 2, 4]) assert.equal(lines[i + 1], lines[i]);
  assert.match(lines[0], / 10$/);
});

test('a step that assigns gradients by hand is replayed', () => {
  const w = tf.variable(t(4));
  const step = compiled(() => {
    const { grads } = tf.variableGrads(() => w.square().sum());
    w.assign(w.sub(grads[w.name].mul(0.25)));
  });
  for (let i = 0; i < 4; i++) step();
  assert.deepEqual([w.arraySync(), step.explain().replayed], [[0.25], true]);
});

test('a step with native dropout is replayed, with the draws that it would have made', async () => {
  const train = (wrap) => {
    const w = tf.variable(tf.ones([50]));
    const sgd = tf.train.sgd(0.1);
    const step = wrap(() => sgd.minimize(() => dropout(w, 0.5).square().sum(), true, [w]));
    const losses = Array.from({ length: 8 }, () => step().arraySync());
    sgd.dispose();
    return [losses, w.arraySync()];
  };
  const [losses, weights] = await seeded(1, () => train(compiled));
  assert.equal(made[0].explain().replayed, true);
  assert.ok(new Set(weights).size > 3);
  assert.deepEqual([losses, weights], await seeded(1, () => train((fn) => fn)));
});
