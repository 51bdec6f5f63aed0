// lanefold/node as a whole. Most of it concerns start-up, and so needs a process of its own.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { describe, test } from 'node:test';
import * as plain from '@tensorflow/tfjs';
import * as lanefold from 'lanefold';
import * as tf from 'lanefold/node';
import { runNode } from '../support/node.mjs';

const require = createRequire(import.meta.url);

/** Runs a CommonJS program that asserts, and returns what it wrote. */
const run = (source, flags = []) =>
  runNode([...flags, '--eval', `const assert = require('node:assert/strict'); ${source}`]);
const runQuietly = async (...args) =>
  assert.deepEqual(await run(...args), { stdout: '', stderr: '' });

const dense = () => tf.sequential({ layers: [tf.layers.dense({ inputShape: [2], units: 1 })] });

test('import and require give all of TF.js, and the functions of lanefold', () => {
  const names = Object.keys(plain).filter(
    (name) => !/^(io|version|default|module\.exports)$/.test(name),
  );
  assert.ok(names.length > 400);
  for (const entry of [tf, require('lanefold/node')]) {
    for (const name of names) assert.equal(entry[name], plain[name], name);
    for (const name of Object.keys(plain.io)) assert.equal(entry.io[name], plain.io[name], name);
    for (const name of ['configure', 'compile']) assert.equal(entry[name], lanefold[name]);
    assert.deepEqual(entry.version, { ...plain.version, 'tfjs-node': '4.22.0' });
    assert.equal(typeof entry.io.nodeHTTPRequest('model.json').load, 'function');
  }
});

test('models are replayed', () => {
  const [model, x] = [dense(), tf.ones([1, 2])];
  for (let call = 0; call < 4; call++) model.predict(x);
  assert.equal(tf.compileModels(tf).explain(model).replayed, true);
});

test('what it lacks says what to do instead', async () => {
  await assert.rejects(tf.node.loadSavedModel('model'), /tensorflowjs_converter/);
  await assert.rejects(tf.node.getMetaGraphsFromSavedModel('model'), /tensorflowjs_converter/);
  assert.throws(() => tf.node.getNumOfSavedModels(), /tensorflowjs_converter/);
  assert.throws(() => tf.node.tensorBoard('logs'), /TensorBoard.*onEpochEnd/);
  assert.throws(() => tf.node.summaryFileWriter('logs'), /TensorBoard.*onEpochEnd/);
});

describe('start-up', { concurrency: 2 }, () => {
  // This sum of products is 2^-24 only if it is rounded once.
  const usesFma = `tf.matMul(tf.tile([[1, 1 + 2 ** -12]], [16, 1]),
    tf.tile([[-1 - 2 ** -11], [1 + 2 ** -12]], [1, 16])).dataSync()[0] !== 0`;
  const relaxed = process.version.startsWith('v20.') ? ['--experimental-wasm-relaxed-simd'] : [];

  test('ops run at once, with threads and fma, and leave no trace', () =>
    runQuietly(
      `require('@tensorflow/tfjs');
      const state = () => [Object.getOwnPropertyNames(globalThis), process.eventNames()];
      const before = state();
      const tf = require('lanefold/node');
      assert.equal(tf.getBackend(), 'lanefold');
      assert.equal(tf.ones([2 ** 25]).mean().arraySync(), 1);
      assert.equal(tf.backend().heap.module.threads > 1, ${availableParallelism() > 1});
      assert.ok(${usesFma});
      assert.ok(!Object.keys(require.cache).some((file) => file.endsWith('codecs.js')));
      tf.node.encodeJpeg(tf.zeros([1, 1, 3])).then((file) => {
        tf.node.decodeImage(file);
        assert.deepEqual(state(), before);
      });`,
      [...relaxed, '--disallow-code-generation-from-strings'],
    ));

  test('configure works until the first op, from either entry', () =>
    runQuietly(
      `const tf = require('lanefold/node');
      tf.configure({ threads: 1 });
      require('lanefold').configure({ fma: false });
      assert.ok(!(${usesFma}));
      assert.equal(tf.backend().heap.module.threads, 1);
      assert.throws(() => tf.configure({ threads: 2 }), /before the backend first starts/);`,
      relaxed,
    ));

  test('the first op may be profiled', () =>
    runQuietly(`const tf = require('lanefold/node');
      tf.profile(() => tf.fill([2], 1)).then(({ kernelNames }) => assert.deepEqual(kernelNames, ['Fill']));`));

  test('it keeps a lanefold backend that has started', () =>
    runQuietly(`const tf = require('@tensorflow/tfjs');
      require('lanefold');
      tf.setBackend('lanefold');
      const backend = tf.backend();
      tf.setBackend('cpu');
      assert.equal(require('lanefold/node').backend(), backend);`));

  test('it takes over from another backend, whose tensors stay valid', () =>
    runQuietly(`const tf = require('@tensorflow/tfjs');
      tf.enableProdMode();
      const x = tf.tensor([1, 2]);
      require('@tensorflow/tfjs-backend-wasm');
      require('lanefold/node');
      assert.equal(x.sum().arraySync(), 3);
      assert.equal(tf.getBackend(), 'lanefold');
      assert.ok(tf.memory().heapBytesReserved > 0);`));
});

test("the backend named 'tensorflow' is ours, on the same heap", async (t) => {
  const x = tf.tensor([1, 2]);
  const { heap } = tf.backend();
  t.after(() => tf.setBackend('lanefold'));
  assert.ok(await tf.setBackend('tensorflow'));
  assert.equal(tf.backend().heap, heap);
  assert.deepEqual(
    tf
      .grad((x) => x.square().sum())(x)
      .arraySync(),
    [2, 4],
  );
});

describe('progress', () => {
  const [xs, ys] = [tf.ones([8, 2]), tf.ones([8, 1])];
  const batches = tf.data.array([0, 1].map(() => ({ xs, ys }))).filter(() => true);

  /** What `train` logs, and what it draws. */
  async function watch(t, isTTY, train) {
    const model = dense();
    model.compile({ optimizer: 'sgd', loss: 'meanSquaredError', metrics: ['mae'] });
    const mocks = [
      t.mock.method(console, 'log', () => {}),
      t.mock.method(process.stderr, 'write', () => {}),
    ];
    const wasTTY = process.stderr.isTTY;
    process.stderr.isTTY = isTTY;
    await train(model).finally(() => Object.assign(process.stderr, { isTTY: wasTTY }));
    t.mock.restoreAll();
    return mocks.map(({ mock }) => mock.calls.map((call) => call.arguments[0]).join('\n'));
  }
  const summary = String.raw`\d+ms \d+us/step - loss=[\d.e-]+ mae=[\d.e-]+`;

  test('fit logs each epoch, and draws a bar only on a terminal', async (t) => {
    for (const isTTY of [true, false]) {
      const [log, bar] = await watch(t, isTTY, (model) =>
        model.fit(xs, ys, { epochs: 2, batchSize: 2 }),
      );
      assert.match(log, new RegExp(`^Epoch 1 / 2\n${summary}\nEpoch 2 / 2\n${summary}$`));
      assert.match(bar, isTTY ? /eta=[\d.]+ ={7}>-{22} loss=/ : /^$/);
    }
  });

  test('fitDataset counts the batches, if it is not told their number', async (t) => {
    for (const [batchesPerEpoch, expected] of [
      [2, /={14}>-{15}/],
      [undefined, /batch 1 loss=/],
    ]) {
      const train = (model) => model.fitDataset(batches, { epochs: 1, batchesPerEpoch });
      const [log, bar] = await watch(t, true, train);
      assert.match(log, new RegExp(`^Epoch 1 / 1\n${summary}$`));
      assert.match(bar, expected);
    }
  });

  test('verbose: 0 is silent', async (t) => {
    assert.deepEqual(await watch(t, true, (model) => model.fit(xs, ys, { verbose: 0 })), ['', '']);
  });
});

test('the example trains, saves, loads and classifies', async () => {
  const { stdout, stderr } = await runNode(['examples/node.mjs']);
  rmSync(stdout.match(/a picture in (.*)/)[1], { recursive: true });
  assert.equal(stderr, '');
  assert.match(stdout, /vertical\.jpg: vertical \(/);
});
