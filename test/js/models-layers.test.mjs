// compileModels() on layers models: each story must end as it does without it, bit for bit.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { compileModels, configure } from 'lanefold';
import { runModule } from '../support/node.mjs';
import {
  assertReplayed,
  assertSameStory,
  normal,
  setRate,
  take,
  weightsOf,
} from './model-support.mjs';

before(() => tf.setBackend('lanefold'));

const L = tf.layers;
const stack = (inputShape, layers) =>
  tf.sequential({ layers: [L.inputLayer({ inputShape }), ...layers] });
const small = (layers = []) =>
  stack([3], [L.dense({ units: 4, activation: 'tanh' }), ...layers, L.dense({ units: 1 })]);
const table = (rows = 16) => [normal([rows, 3], 1), normal([rows, 1], 2)];
const QUIET = { verbose: 0, batchSize: 4 };
const predictions = (model, x, count = 4) =>
  Array.from({ length: count }, () => take(model.predict(x)));

/** Each keeps the shape [time, 4]. */
const recurrent = { units: 4, returnSequences: true, recurrentInitializer: 'glorotUniform' };
const LAYERS = [
  () => L.dense({ units: 4, activation: 'relu' }),
  () => L.dense({ units: 4, activation: 'swish', kernelRegularizer: tf.regularizers.l1l2() }),
  () => L.dense({ units: 4, kernelConstraint: 'nonNeg', trainable: false }),
  () => L.conv1d({ filters: 4, kernelSize: 3, padding: 'same', activation: 'elu' }),
  () => L.batchNormalization(),
  () => L.layerNormalization(),
  () => L.prelu(),
  () => L.softmax({ axis: 2 }),
  () => L.dropout({ rate: 0.3, seed: 7 }),
  () => L.lstm(recurrent),
  () => L.gru(recurrent),
  () => L.bidirectional({ layer: L.simpleRNN({ ...recurrent, units: 2 }), mergeMode: 'concat' }),
  () => L.timeDistributed({ layer: L.dense({ units: 4 }) }),
  () => stack([3, 4], [L.dense({ units: 4 }), L.leakyReLU()]),
];
const OPTIMIZERS = [
  ...['sgd', 'adam', 'adamax', 'adagrad', 'adadelta', 'rmsprop'].map((name) => () => name),
  () => tf.train.momentum(0.01, 0.9, true),
];
const LOSSES = ['categoricalCrossentropy', 'meanSquaredError', tf.losses.softmaxCrossEntropy];
const CALLBACKS = [
  () => ({}),
  (model) => ({ onBatchEnd: (batch) => setRate(model.optimizer, 0.01 / (1 + batch)) }),
  (model) => ({ onEpochEnd: () => model.setWeights(model.getWeights().map((w) => w.mul(0.9))) }),
  (model) => ({ onBatchEnd: (batch) => Object.assign(model, { stopTraining: batch === 5 }) }),
  (model, x) => ({ onBatchBegin: () => model.predict(x).dispose() }),
  () => [tf.callbacks.earlyStopping({ monitor: 'val_loss' })],
];

test('random stacks, optimizers and callbacks train and predict to the same bits', async () => {
  const pick = (list) => fc.constantFrom(...list);
  const stories = fc.record({
    layers: fc.array(pick(LAYERS), { minLength: 1, maxLength: 3 }),
    optimizer: pick(OPTIMIZERS),
    loss: pick(LOSSES),
    callbacks: pick(CALLBACKS),
    classWeight: pick([undefined, { 0: 1, 1: 3 }]),
    fromDataset: fc.boolean(),
  });
  let replayed = 0;
  const property = fc.asyncProperty(stories, async (story) => {
    const { layers, optimizer, loss, classWeight, fromDataset } = story;
    const explanations = await assertSameStory(async (explain) => {
      const head = [L.flatten(), L.dense({ units: 2, activation: 'softmax' })];
      const model = stack([3, 4], [...layers.map((make) => make()), ...head]);
      model.compile({ optimizer: optimizer(), loss, metrics: ['accuracy', tf.metrics.mse] });
      const x = normal([19, 3, 4], 1);
      const y = tf.oneHot(normal([19, 2], 2).argMax(1), 2).toFloat();
      const [xs, ys] = [x, y].map((tensor) => tf.data.array(tensor.arraySync()));
      const batches = tf.data.zip({ xs, ys }).batch(4);
      const options = { epochs: 3, verbose: 0, classWeight, callbacks: story.callbacks(model, x) };
      const { history } = fromDataset
        ? await model.fitDataset(batches, { ...options, validationData: batches })
        : await model.fit(x, y, { ...options, batchSize: 2, validationSplit: 0.2 });
      explain(model);
      return [
        history,
        weightsOf(model),
        model.optimizer.iterations,
        take(model.evaluate(x, y, { batchSize: 3 })),
        take(await model.evaluateDataset(batches)),
        take(model.predict(x, { batchSize: 3 })),
        take(model.predictOnBatch(x)),
        [
          await model.trainOnBatch(x, y),
          await model.trainOnBatch(x, y),
          await model.trainOnBatch(x, y),
        ],
      ];
    });
    replayed += explanations[0].replayed ? 1 : 0;
  });
  await fc.assert(property, { seed: 23, numRuns: 30 });
  assert.ok(replayed >= 24, `only ${replayed} fits were replayed`);
});

test('every method is replayed, for a model of several inputs and outputs too', async () => {
  const explanations = await assertSameStory(async (explain) => {
    const inputs = [tf.input({ shape: [3] }), tf.input({ shape: [2], dtype: 'int32' })];
    const words = L.embedding({ inputDim: 5, outputDim: 3, maskZero: true }).apply(inputs[1]);
    const joined = L.concatenate().apply([inputs[0], L.gru({ units: 2 }).apply(words)]);
    const outputs = [1, 2].map((units) => L.dense({ units }).apply(joined));
    const model = tf.model({ inputs, outputs });
    model.compile({ optimizer: 'adam', loss: ['meanSquaredError', 'hinge'], metrics: ['mae'] });
    const x = [normal([8, 3], 1), tf.randomUniform([8, 2], 0, 5, 'int32', 1)];
    const y = [normal([8, 1], 2), normal([8, 2], 3)];
    const methods = [
      async () => Object.values((await model.fit(x, y, QUIET)).history),
      () => model.trainOnBatch(x, y),
      () => take(model.evaluate(x, y)),
      () => take(model.predict(x)),
      () => take(model.predictOnBatch(x)),
      () => take(model.execute(x, [joined.name])),
    ];
    const outcomes = [];
    for (const method of methods) {
      for (let i = 0; i < 4; i++) outcomes.push(await method());
      explain(model);
    }
    return outcomes;
  });
  assertReplayed(explanations);
});

test('a change between calls is followed', async () => {
  const changes = [
    (model) => model.setWeights(model.getWeights().map((w) => w.add(1))),
    (model) => model.layers[1].kernel.read().assign(tf.ones([3, 4])),
    (model) => {
      const [{ originalName }] = model.weights;
      model.loadWeights({ [originalName]: tf.ones([3, 4]) }, false);
    },
    (model) => Object.assign(model.layers[1], { trainable: false }),
    (model) => Object.assign(model, { trainable: false }).layers.at(-1).kernel.trainable || 0,
    (model) => Object.assign(model.layers[1], { activation: model.layers.at(-1).activation }),
    (model) => Object.assign(model.layers[2], { alpha: 0.9 }),
    (model) => Object.assign(model.layers[3], { momentum: 0.5, epsilon: 1 }),
    (model) => Object.assign(model.layers[4].kernelRegularizer, { l2: 3 }),
    (model) => Object.assign(model.layers[2], { call: (x) => tf.neg([x].flat()[0]) }),
    (model) => model.layers[1].addLoss(() => model.layers[1].kernel.read().sum()),
    (model) => model.compile({ optimizer: 'sgd', loss: 'meanAbsoluteError' }),
    (model) => Object.assign(model, { optimizer: tf.train.rmsprop(0.1) }),
    (model) => Object.assign(model.optimizer, { beta1: 0.5 }),
    async (model) => model.optimizer.setWeights(await model.optimizer.getWeights()),
  ];
  const { warn } = console;
  console.warn = () => {};
  for (const change of changes) {
    const explanations = await assertSameStory(async (explain) => {
      const regularized = L.dense({ units: 2, kernelRegularizer: tf.regularizers.l2({ l2: 1 }) });
      const model = small([L.leakyReLU(), L.batchNormalization(), regularized]);
      model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
      const [x, y] = table();
      const use = async () => [
        await model.fit(x, y, { ...QUIET, epochs: 2 }).then(({ history }) => history, String),
        take(model.evaluate(x, y, QUIET)),
        predictions(model, x),
      ];
      const first = await use();
      explain(model);
      await change(model);
      return [first, await use(), weightsOf(model)];
    });
    assertReplayed(explanations);
  }
  console.warn = warn;
});

test('two models that share layers train each other, as a GAN does', async () => {
  const explanations = await assertSameStory(async (explain) => {
    const [generator, critic] = [stack([2], [L.dense({ units: 3 })]), small()];
    critic.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
    critic.trainable = false;
    const both = stack([2], [generator, critic]);
    both.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
    const losses = [];
    for (let i = 0; i < 6; i++) {
      const noise = normal([4, 2], i);
      critic.trainable = true;
      losses.push(await critic.trainOnBatch(generator.predict(noise), tf.zeros([4, 1])));
      critic.trainable = false;
      losses.push(await both.trainOnBatch(noise, tf.ones([4, 1])));
    }
    for (const model of [generator, critic, both]) explain(model);
    return [losses, weightsOf(both)];
  });
  assertReplayed(explanations);
});

/** Each builds a model around code that reads `knob.value`, and says what `reason` must name. */
function customModels(knob) {
  const scale = (x) => tf.mul([x].flat()[0], knob.value);
  class Scaled extends L.Layer {
    static className = 'Dense';
    call = undefined;
  }
  class Gain extends L.Layer {
    static className = 'Gain';
    call(x) {
      return scale(x);
    }
  }
  class Wider extends L.dense({ units: 1 }).constructor {
    call(x, options) {
      return scale(super.call(x, options));
    }
  }
  class Penalty extends tf.regularizers.l2().constructor {
    apply(w) {
      return scale(w).sum();
    }
  }
  class Clip extends tf.constraints.nonNeg().constructor {}
  class Hasty extends tf.SGDOptimizer {
    applyGradients(gradients) {
      super.applyGradients(gradients.map(({ name, tensor }) => ({ name, tensor: scale(tensor) })));
    }
  }
  const skewed = (a, b) => scale(a.sub(b).square().mean());
  const withLayer = (layer) => [small([layer]), {}];
  return [
    [/layer .*Gain/, () => withLayer(new Gain({}))],
    [/layer .*Gain/, () => withLayer(stack([4], [new Gain({})]))],
    [/layer .*Wider/, () => withLayer(new Wider({ units: 4 }))],
    [/layer .*Scaled/, () => withLayer(Object.assign(new Scaled({}), { call: scale }))],
    [
      /activation/,
      () =>
        withLayer(
          Object.assign(L.dense({ units: 4 }), {
            activation: { apply: scale, getClassName: () => 'scale' },
          }),
        ),
    ],
    [
      /Regularizer Penalty/,
      () => withLayer(L.dense({ units: 4, kernelRegularizer: new Penalty() })),
    ],
    [/constraint Clip/, () => withLayer(L.dense({ units: 4, kernelConstraint: new Clip() }))],
    [/loss skewed/, () => [small(), { loss: skewed }]],
    [/metric skewed/, () => [small(), { metrics: ['mse', skewed] }]],
    [/optimizer Hasty/, () => [small(), { optimizer: new Hasty(0.1) }]],
  ];
}

test('custom code runs as written and is named, unless it is asked to be replayed', async () => {
  const knob = {};
  for (const [reason, make] of customModels(knob)) {
    const story = (values) => async (explain) => {
      const [model, compilation] = make();
      model.compile({ optimizer: 'sgd', loss: 'meanSquaredError', ...compilation });
      const [x, y] = table();
      const histories = [];
      for (knob.value of values) {
        histories.push((await model.fit(x, y, { ...QUIET, epochs: 2 })).history);
        explain(model);
        histories.push(predictions(model, x));
      }
      return histories;
    };
    for (const explanation of await assertSameStory(story([1, 0.5]))) {
      assert.match(explanation.reason, reason);
    }
    assertReplayed(await assertSameStory(story([0.5]), { custom: true }));
  }
});

test('a gradient that the program registers is followed, and runs as written', async () => {
  const own = tf.getGradient('Tanh');
  const [before, after] = await assertSameStory(async (explain) => {
    const model = small();
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    const [x, y] = table();
    await model.fit(x, y, QUIET);
    explain(model);
    let factor = 1;
    tf.unregisterGradient('Tanh');
    tf.registerGradient({ kernelName: 'Tanh', gradFunc: (dy) => ({ x: () => dy.mul(factor) }) });
    for (factor of [1, 2]) await model.fit(x, y, QUIET);
    explain(model);
    tf.unregisterGradient('Tanh');
    tf.registerGradient(own);
    return weightsOf(model);
  });
  assertReplayed([before]);
  assert.match(after.reason, /custom gradient of Tanh/);
});

test('every layer that TF.js makes is known to be its own', async () => {
  const cases = [
    [
      [4, 4, 2],
      () => [
        L.conv2d({ filters: 2, kernelSize: 1 }),
        L.conv2dTranspose({ filters: 2, kernelSize: 1 }),
        L.separableConv2d({ filters: 2, kernelSize: 1 }),
        L.depthwiseConv2d({ kernelSize: 1 }),
        L.zeroPadding2d(),
        L.cropping2D({ cropping: 1 }),
        L.upSampling2d({}),
        L.maxPooling2d({}),
        L.averagePooling2d({}),
        L.rescaling({ scale: 2 }),
        L.elu(),
        L.reLU(),
        L.thresholdedReLU(),
        L.globalMaxPooling2d({}),
        L.repeatVector({ n: 4 }),
        L.permute({ dims: [2, 1] }),
        L.masking(),
        L.maxPooling1d({}),
        L.activation({ activation: 'softplus' }),
        L.globalAveragePooling1d({}),
      ],
    ],
    [
      [2, 2, 2, 2],
      () => [
        L.conv3d({ filters: 2, kernelSize: 1 }),
        L.conv3dTranspose({ filters: 2, kernelSize: 1 }),
        L.maxPooling3d({ poolSize: 1 }),
        L.averagePooling3d({ poolSize: 1 }),
        L.convLstm2d({ filters: 2, kernelSize: 1 }),
        L.reshape({ targetShape: [2, 4] }),
        L.averagePooling1d({ poolSize: 1 }),
        L.rnn({ cell: [L.gruCell({ units: 2 }), L.lstmCell({ units: 2 })] }),
      ],
    ],
  ];
  for (const [shape, layers] of cases) {
    const explanations = await assertSameStory((explain) => {
      const model = stack(shape, layers());
      const outcome = predictions(model, normal([1, ...shape], 1));
      explain(model);
      return outcome;
    });
    assertReplayed(explanations);
  }
});

test('a model from Keras is known too', async () => {
  const explanations = await assertSameStory(async (explain) => {
    const input = tf.input({ shape: [3] });
    const json = tf
      .model({ inputs: input, outputs: L.dense({ units: 1 }).apply(input) })
      .toJSON(null, false);
    const model = await tf.models.modelFromJSON({ ...json, class_name: 'Functional' });
    const outcome = predictions(model, table()[0]);
    explain(model);
    return outcome;
  });
  assertReplayed(explanations);
});

test('a method or a loss that the program swaps in is custom code too', async () => {
  const knob = {};
  const wrap = (owner, name, change) => {
    const original = owner[name];
    owner[name] = function (first, ...rest) {
      return original.call(this, change(first), ...rest);
    };
    return () => Object.assign(owner, { [name]: original });
  };
  const scale = (x) => (Array.isArray(x) ? x.map(scale) : x.mul(knob.value));
  const swaps = [
    () =>
      wrap(tf.AdamOptimizer.prototype, 'applyGradients', (list) => list.slice(0, 4 * knob.value)),
    () => wrap(L.Layer.prototype, 'apply', scale),
    (model) => wrap(Object.getPrototypeOf(model.layers[1].activation), 'apply', scale),
    (model) => wrap(model.model.lossFunctions, 0, scale),
  ];
  for (const swap of swaps) {
    const [{ reason }] = await assertSameStory(async (explain) => {
      const model = small();
      model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
      const [x, y] = table();
      await model.fit(x, y, QUIET);
      const undo = swap(model);
      for (knob.value of [1, 0.5]) await model.fit(x, y, QUIET);
      explain(model);
      undo();
      return weightsOf(model);
    });
    assert.match(reason, /custom/);
  }
});

test('a decoder that starts from the state of an encoder is replayed', async () => {
  const explanations = await assertSameStory(async (explain) => {
    const inputs = [0, 1].map(() => tf.input({ shape: [2, 3] }));
    const [, ...initialState] = L.lstm({ ...recurrent, returnState: true }).apply(inputs[0]);
    const outputs = L.softmax({ axis: 2 }).apply(
      L.lstm(recurrent).apply(inputs[1], { initialState }),
    );
    const model = tf.model({ inputs, outputs });
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    const { history } = await model.fit(
      [normal([24, 2, 3], 1), normal([24, 2, 3], 2)],
      normal([24, 2, 4], 3),
      QUIET,
    );
    explain(model);
    return history;
  });
  assertReplayed(explanations);
});

test('a model that changes at every step is never recorded', async () => {
  const [{ reason }] = await assertSameStory(async (explain) => {
    const model = small([L.leakyReLU()]);
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
    const onBatchEnd = (batch) => Object.assign(model.layers[2], { alpha: batch / 10 });
    const { history } = await model.fit(...table(), { ...QUIET, callbacks: { onBatchEnd } });
    explain(model);
    return history;
  });
  assert.match(reason, /waits to see/);
});

test('a stateful RNN runs as written', async () => {
  const [{ reason }] = await assertSameStory((explain) => {
    const layer = L.lstm({ units: 2, stateful: true, batchInputShape: [1, 2, 3] });
    const model = tf.sequential({ layers: [layer] });
    const outcome = predictions(model, normal([1, 2, 3], 1), 5);
    explain(model);
    tf.dispose([layer.states, layer.keptStates]);
    return outcome;
  });
  assert.match(reason, /lstm.* is stateful/);
});

test('dropout and noise are replayed, as the same native draws run one by one', async () => {
  const noises = [
    () => L.dropout({ rate: 0.4 }),
    () => L.dropout({ rate: 0.4, noiseShape: [null, 1, 4] }),
    () => L.spatialDropout1d({ rate: 0.4 }),
    () => L.gaussianNoise({ stddev: 0.5 }),
    () => L.gaussianDropout({ rate: 0.4 }),
    () => L.alphaDropout({ rate: 0.4 }),
    ...['simpleRNN', 'gru', 'lstm'].map(
      (name) => () => L[name]({ ...recurrent, dropout: 0.3, recurrentDropout: 0.3 }),
    ),
  ];
  // Nothing is replayed under a profile, but the draws are the native ones.
  const unreplayed = async (play) => {
    const models = compileModels(tf);
    const { result } = await tf.profile(play);
    models.dispose();
    return result;
  };
  for (const noise of noises) {
    const story = async (explain) => {
      const model = stack(
        [3, 4],
        [L.dense({ units: 4 }), noise(), L.flatten(), L.dense({ units: 1 })],
      );
      model.compile({ optimizer: tf.train.sgd(0), loss: 'meanSquaredError' });
      const [x, y] = [normal([4, 3, 4], 1), normal([4, 1], 2)];
      const { history } = await model.fit(x, y, { ...QUIET, epochs: 8, shuffle: false });
      explain(model);
      assert.equal(new Set(history.loss).size, 8);
      const outcome = [history, predictions(model, x)];
      explain(model);
      return outcome;
    };
    assertReplayed(await assertSameStory(story, {}, unreplayed));
  }
});

test("each native noise has the mean and the spread of TF.js's", async () => {
  const x = tf.fill([200, 500], 2);
  const moments = (layer) => take(tf.tidy(() => tf.moments(layer.apply(x, { training: true }))));
  for (const name of ['dropout', 'gaussianNoise', 'gaussianDropout', 'alphaDropout']) {
    const layer = L[name]({ rate: 0.3, stddev: 0.7 });
    const expected = moments(layer);
    const models = compileModels(tf);
    const actual = moments(layer);
    models.dispose();
    for (const i of [0, 1]) assert.ok(Math.abs(actual[i][2] / expected[i][2] - 1) < 0.05, name);
  }
  x.dispose();
});

test('an error or a full heap in mid-epoch ends the fit as it would, and the next one works', async () => {
  const explanations = await assertSameStory(async (explain) => {
    const layers = [
      L.embedding({ inputDim: 50, outputDim: 64 }),
      L.flatten(),
      L.dense({ units: 1 }),
    ];
    const model = stack([2], layers);
    model.compile({ optimizer: 'adam', loss: 'meanSquaredError' });
    const ids = Array.from({ length: 32 }, (_, i) => [i, i === 25 ? 99 : i]);
    const fit = (rows, callbacks) =>
      model.fit(tf.tensor(rows), tf.ones([32, 1]), { ...QUIET, shuffle: false, callbacks }).then(
        ({ history }) => history,
        ({ message }) => message.replace(/\d{3,}|asked for \d+/g, ''),
      );
    const outcomes = [await fit(ids), weightsOf(model)];
    assert.match(outcomes[0], /index value 99/);
    ids[25][1] = 0;
    const onBatchBegin = (batch) => batch === 5 && configure({ maxMemoryBytes: 1000 });
    outcomes.push(await fit(ids, { onBatchBegin }));
    configure({ maxMemoryBytes: Infinity });
    assert.match(outcomes[2], /out of memory/);
    outcomes.push(await fit(ids), weightsOf(model), model.optimizer.iterations);
    explain(model);
    return outcomes;
  });
  assertReplayed(explanations);
});

test('memory is flat over a thousand models, and a dropped one frees its recordings', async () => {
  const { stdout } = await runModule(
    `
    import * as tf from '@tensorflow/tfjs';
    import { compileModels } from 'lanefold';
    await tf.setBackend('lanefold');
    const models = compileModels(tf);
    const [x, y] = [tf.ones([2, 8]), tf.ones([2, 1])];
    async function use() {
      const model = tf.sequential({ layers: [tf.layers.dense({ inputShape: [8], units: 1 })] });
      model.compile({ optimizer: 'sgd', loss: 'meanSquaredError' });
      for (let i = 0; i < 3; i++) await model.trainOnBatch(x, y), model.predict(x).dispose();
      if (!models.explain(model).replayed) throw new Error(models.explain(model).reason);
      return model;
    }
    const usage = () => {
      const { numTensors, numDataBuffers, heapBytesInUse, heapBytesReserved } = tf.memory();
      return [numTensors, numDataBuffers, heapBytesInUse, heapBytesReserved].join();
    };
    (await use()).dispose();
    const start = usage();
    for (let i = 0; i < 1000; i++) (await use()).dispose();
    console.log(usage() === start);

    const dropped = await use().then(({ optimizer }) => optimizer);
    dropped.dispose();
    tf.disposeVariables();
    const held = usage() !== start;
    for (let i = 0; i < 100 && usage() !== start; i++) {
      gc();
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    console.log(held, usage() === start);`,
    { flags: ['--expose-gc'] },
  );
  assert.deepEqual(stdout.trim().split('\n').slice(-2), ['true', 'true true']);
});

test('it is one object for a TF.js, steps aside for other backends, and can be taken back', async () => {
  const methods = () => [tf.LayersModel.prototype.predictLoop, L.dropout({ rate: 0 }).call];
  const original = methods();
  const model = small();
  const [x] = table();
  const expected = predictions(model, x);
  const models = compileModels(tf);
  assert.equal(compileModels(tf), models);
  assert.equal(compileModels({ ...tf }), models);
  assert.match(models.explain(model).reason, /not been called/);
  assert.deepEqual(predictions(model, x), expected);
  assert.equal(models.explain(model).replayed, true);

  await tf.setBackend('cpu');
  predictions(model, x);
  assert.match(models.explain(model).reason, /'cpu'/);
  await tf.setBackend('lanefold');
  assert.deepEqual(predictions(model, x), expected);
  model.dispose();
  assert.throws(() => model.predict(x), /disposed/);

  models.dispose();
  assert.deepEqual(methods(), original);
  const again = compileModels(tf);
  assert.notEqual(again, models);
  again.dispose();
});

test('a TF.js without models is no error, and anything else is', async () => {
  compileModels(await import('@tensorflow/tfjs-core')).dispose();
  assert.throws(() => compileModels(), /expected TF.js.*got undefined/);
  assert.throws(() => compileModels(tf, { custom: 1 }), /custom must be true or false/);
  assert.throws(() => compileModels(tf, { costum: true }), /unknown option/);
  const models = compileModels(tf);
  assert.throws(() => models.explain(3), /expected a model, got 3/);
  models.dispose();
});
