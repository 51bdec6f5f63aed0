import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';

const stock = tf.AdamOptimizer.prototype.applyGradients;
const { compile } = await import('lanefold');
const ours = tf.AdamOptimizer.prototype.applyGradients;
await tf.setBackend('lanefold');

const SHAPES = [[], [5], [0, 2], [3, 7, 11], [9000]];
const bitsOf = (tensor) => new Uint32Array(tensor.dataSync().buffer);

/** The bits of the weights and of the optimizer's state after some steps. */
async function train(applyGradients, { wrap = (step) => step, arrange = (named) => named } = {}) {
  const optimizer = tf.train.adam(0.03, 0.8, 0.95, 1e-5);
  const weights = tf.tidy(() =>
    SHAPES.map((shape, i) => tf.variable(tf.randomNormal(shape, 0, 1, 'float32', i + 1))),
  );
  const step = wrap((gradients) => {
    const named = weights.map(({ name }, i) => ({ name, tensor: gradients[i] }));
    applyGradients.call(optimizer, arrange(named));
  });
  for (let i = 0; i < 6; i++) {
    tf.tidy(() => {
      step(SHAPES.map((shape) => tf.randomNormal(shape, 0, 10 ** (i - 3), 'float32', 9 + i)));
    });
  }
  const [iterations, ...moments] = (await optimizer.getWeights()).map(({ tensor }) => tensor);
  const bits = [...weights, ...moments].map(bitsOf);
  step.dispose?.();
  tf.dispose([weights, iterations]);
  optimizer.dispose();
  return bits;
}

const ARRANGEMENTS = {
  'in a list': (named) => named,
  'by name': (named) => Object.fromEntries(named.map(({ name, tensor }) => [name, tensor])),
  'with one missing': ([first, ...rest]) => [{ name: first.name, tensor: null }, ...rest],
  'that broadcast': (named) => named.map(({ name }) => ({ name, tensor: tf.scalar(2) })),
};

for (const [how, arrange] of Object.entries(ARRANGEMENTS)) {
  test(`Adam has the bits of TF.js's own, and leaks nothing, for gradients ${how}`, async () => {
    const before = tf.memory().numTensors;
    assert.deepEqual(await train(ours, { arrange }), await train(stock, { arrange }));
    assert.equal(tf.memory().numTensors, before);
  });
}

test('a compiled Adam has those bits too', async () => {
  assert.deepEqual(await train(ours, { wrap: compile }), await train(stock));
});

test('a replay takes one step for each weight', () => {
  const stepsFor = (count) => {
    const optimizer = tf.train.adam();
    const weights = tf.tidy(() => Array.from({ length: count }, () => tf.variable(tf.ones([9]))));
    const step = compile((tensor) =>
      optimizer.applyGradients(weights.map(({ name }) => ({ name, tensor }))),
    );
    for (let i = 0; i < 4; i++) tf.tidy(() => step(tf.ones([9])));
    for (const owner of [step, optimizer, ...weights]) owner.dispose();
    return step.explain().steps;
  };
  assert.equal(stepsFor(2) - stepsFor(1), 1);
});

const assertValues = (variables, expected) =>
  tf.test_util.expectArraysClose(
    variables.map((one) => one.arraySync()),
    expected,
    1e-4,
  );
const pair = (...names) =>
  [0, 1].map((i) => tf.tidy(() => tf.variable(tf.scalar(1), true, names[i])));

function trainInTurn(optimizer, [a, b], rounds) {
  for (let i = 0; i < rounds; i++) {
    optimizer.minimize(() => a.mul(5));
    optimizer.minimize(() => b.neg());
  }
}

/** A new optimizer with the state of `optimizer`, as it stands. */
async function reloaded(optimizer) {
  const copy = tf.train.adam(0.1);
  await copy.setWeights(await optimizer.getWeights());
  return copy;
}

test('each variable has its own moments, whichever others a step trains', () => {
  const variables = pair();
  trainInTurn(tf.train.adam(0.1), variables, 3);
  assertValues(variables, [0.7288, 1.2342]);

  // A gradient that broadcasts takes TF.js's own step.
  const [a, b] = [0, 1].map(() => tf.variable(tf.ones([1])));
  const optimizer = tf.train.adam(0.1);
  for (let i = 0; i < 3; i++) {
    optimizer.applyGradients({ [a.name]: tf.scalar(5) });
    optimizer.applyGradients({ [b.name]: tf.scalar(-1) });
  }
  assertValues([a, b], [[0.7288], [1.2342]]);
});

for (const [how, names] of Object.entries({
  'the same names': ['p', 'q'],
  'numbered names': ['p_1', 'q_1'],
  'other names': ['r', 's'],
})) {
  test(`training in turn resumes under ${how}`, async () => {
    const [old, optimizer] = [pair('p', 'q'), tf.train.adam(0.1)];
    trainInTurn(optimizer, old, 1);
    const values = old.map((one) => one.clone());
    tf.dispose(old);
    const variables = values.map((value, i) => tf.variable(value, true, names[i]));
    trainInTurn(await reloaded(optimizer), variables, 2);
    assertValues(variables, [0.7288, 1.2342]);
    tf.dispose(variables);
  });
}

test("TF.js's saved state resumes in order, though its names are now other variables'", async () => {
  const resume = async (applyGradients) => {
    const step = (optimizer, variables) =>
      applyGradients.call(
        optimizer,
        variables.map(({ name }, i) => ({ name, tensor: tf.scalar(5 - 6 * i) })),
      );
    const [[a, b], [c], optimizer] = [pair(), pair(), tf.train.adam(0.1)];
    stock.call(optimizer, { [a.name]: tf.scalar(-7), [b.name]: tf.scalar(3) });
    const resumed = await reloaded(optimizer);
    for (let i = 0; i < 2; i++) step(resumed, [b, c]);
    return [b, c].map(bitsOf);
  };
  assert.deepEqual(await resume(ours), await resume(stock));
});

test('a model whose layers were unfrozen on the way is saved and resumes', async () => {
  const dense = (seed) =>
    tf.layers.dense({
      units: 2,
      inputShape: [2],
      kernelInitializer: tf.initializers.glorotNormal({ seed }),
    });
  const model = tf.sequential({ layers: [dense(1), dense(2)] });
  const optimizer = tf.train.adam(0.1);
  const [xs, ys] = [1, 2].map((seed) => tf.randomNormal([4, 2], 0, 1, 'float32', seed));
  const fit = (one) => one.fit(xs, ys, { epochs: 2, shuffle: false, verbose: 0 });
  for (const trainable of [false, true]) {
    model.layers[0].trainable = trainable;
    model.compile({ optimizer, loss: 'meanSquaredError' });
    await fit(model);
  }
  const [first, second] = model.layers.map(({ weights }) => weights.map(({ name }) => `${name}/m`));
  const names = (await optimizer.getWeights()).map(({ name }) => name);
  assert.deepEqual(names.slice(1, 5), [...second, ...first]);

  let artifacts;
  const keep = tf.io.withSaveHandler(async (saved) => {
    artifacts = saved;
    return {};
  });
  await model.save(keep, { includeOptimizer: true });
  const loaded = await tf.loadLayersModel(tf.io.fromMemory(artifacts));
  await fit(model);
  await fit(loaded);
  for (const [i, weights] of model.getWeights().entries()) {
    tf.test_util.expectArraysClose(loaded.getWeights()[i].dataSync(), weights.dataSync(), 1e-5);
  }
});

test('the moments of variables that are gone are freed', () => {
  const optimizer = tf.train.adam();
  const counts = [1, 2, 2, 3].map((length, i) => {
    const weights = tf.tidy(() =>
      tf.variable(tf.ones([length]), true, i < 2 ? 'again' : undefined),
    );
    optimizer.minimize(() => weights.sum());
    weights.dispose();
    return tf.memory().numTensors;
  });
  assert.equal(new Set(counts).size, 1);
});

test('a new variable does not take the loaded moments of a namesake that has yet to step', async () => {
  const train = async (resume) => {
    const variables = pair('left', 'right');
    const late = tf.variable(tf.scalar(1), true, 'right_1');
    let optimizer = tf.train.adam(0.1);
    trainInTurn(optimizer, variables, 1);
    optimizer = await resume(optimizer);
    trainInTurn(optimizer, [variables[0], late], 1);
    trainInTurn(optimizer, variables, 1);
    const values = [...variables, late].map((one) => one.arraySync());
    tf.dispose([variables, late]);
    return values;
  };
  tf.test_util.expectArraysClose(await train(reloaded), await train((same) => same), 1e-5);
});

test('variables that come one at a time cost no look at all the earlier ones', () => {
  const optimizer = tf.train.adam();
  const [first, ...rest] = tf.tidy(() =>
    Array.from({ length: 400 }, () => tf.variable(tf.scalar(1))),
  );
  const step = (weights) => optimizer.applyGradients({ [weights.name]: weights });
  step(first);
  let looks = 0;
  const get = () => {
    looks++;
    return [];
  };
  Object.defineProperty(first, 'shape', { get });
  for (const weights of rest) step(weights);
  assert.ok(looks > 0 && looks < 50, `${looks} looks`);
  tf.dispose([first, rest]);
  optimizer.dispose();
});

test('a gradient without a variable is refused by name', () => {
  assert.throws(() => tf.train.adam().applyGradients({ nobody: tf.scalar(1) }), /'nobody'/);
});

test('Adam takes one kernel a weight, on our backend alone', async () => {
  const count = async () =>
    (await tf.profile(() => train(ours))).kernels.filter(({ name }) => name === 'AdamStep').length;
  assert.equal(await count(), 6 * SHAPES.length);
  await tf.setBackend('cpu');
  assert.equal(await count(), 0);
});
