// compile(): each case of docs/compile.md.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { compile, configure } from 'lanefold';
import { runModule } from '../support/node.mjs';
import { assertAsWritten, assertReplay, compiled, recorded, t, usage } from './compile-support.mjs';

test('the third call is a replay, in fewer steps than kernels', () => {
  let runs = 0;
  const f = compiled((x) => {
    runs++;
    return x.sub(1).square().mul(2);
  });
  assert.match(f.explain().reason, /has not been called/);
  f(t(1, 2));
  assert.match(f.explain().reason, /being recorded/);
  f(t(3, 4));
  assertReplay(f, [t(5, 6)], [32, 50]);
  assert.deepEqual(f.explain(), {
    replayed: true,
    reason: undefined,
    kernels: 3,
    steps: 1,
    arenaBytes: 0,
  });
  assert.equal(runs, 2);
});

test('a replay allocates only its outputs', () => {
  const x = tf.ones([64, 64]);
  const f = recorded((a) => a.matMul(a).matMul(a).sum(0), x);
  f(x);
  const { numTensors, heapBytesInUse } = usage();
  f(x);
  assert.equal(usage().numTensors, numTensors + 1);
  assert.equal(usage().heapBytesInUse, heapBytesInUse + 4 * 64);
});

test('an argument that could change unseen is never replayed', () => {
  const settings = new Map([['by', 2]]);
  assertAsWritten(
    compiled((x, s) => x.mul(s.get('by'))),
    [t(3), settings],
    [6],
    /instance of Map/,
  );
  const cycle = { x: t(3) };
  cycle.self = [cycle, cycle];
  assertAsWritten(
    compiled(({ x }) => x.neg()),
    [cycle],
    [-3],
    /cycle/,
  );
});

test('a tensor that it closes over is held, and JS values are fixed', () => {
  const weights = t(1, 2);
  let factor = 10;
  const f = recorded((x) => x.mul(weights).mul(factor), t(1, 1));
  weights.dispose();
  factor = 0;
  assertReplay(f, [t(3, 4)], [30, 80]);
});

test('assignments are repeated, in effect all at once', () => {
  const [a, b, last] = [t(1), t(2), t(0)].map((x) => tf.variable(x));
  const x = t(9);
  const swap = (given) => {
    const old = a.clone();
    a.assign(b);
    b.assign(old.add(10));
    last.assign(given);
    return old;
  };
  const f = recorded(swap, x);
  assertReplay(f, [t(8)], [11]);
  assert.deepEqual(
    [a, b, last].map((v) => v.arraySync()),
    [[12], [21], [8]],
  );
});

test('a variable that is disposed of, or frozen, ends its recording', () => {
  const v = tf.tidy(() => tf.variable(t(2)));
  const f = recorded((x) => (v.trainable ? x.mul(v) : x.add(v)), t(3));
  v.trainable = false;
  assert.deepEqual(f(t(3)).arraySync(), [5]);
  f(t(3));
  v.dispose();
  assert.throws(() => f(t(3)));
});

test('results keep their structure, and the identity that tidy gives them', () => {
  const [captured, v] = [t(7), tf.variable(t(8))];
  const f = recorded((x) => {
    const y = x.neg();
    return { x, captured, v, twice: [y, y], view: x.reshape([1, 1]), made: t(1), n: 3, none: null };
  }, t(0));
  const x = t(5);
  const result = f(x);
  assert.equal(f.explain().replayed, true);
  assert.equal(result.x, x);
  assert.equal(result.captured, captured);
  assert.equal(result.v, v);
  assert.equal(result.twice[0], result.twice[1]);
  assert.deepEqual(
    [result.twice[0], result.view, result.made].map((r) => r.arraySync()),
    [[-5], [[5]], [1]],
  );
  assert.deepEqual([result.n, result.none], [3, null]);
  result.made.dispose();
  assert.deepEqual(f(x).made.arraySync(), [1]);
});

test('what differs from run to run is never frozen', () => {
  const coin = compiled(() => tf.randomUniformInt([1], 0, 2));
  const seen = new Set(Array.from({ length: 60 }, () => coin().dataSync()[0]));
  assert.equal(seen.size, 2);
  assert.match(coin.explain().reason, /random/);

  let count = 0;
  const counter = compiled((x) => x.add(Math.min(++count, 20)));
  for (let i = 1; i <= 60; i++) assert.equal(counter(t(0)).dataSync()[0], Math.min(i, 20));
  assert.equal(counter.explain().replayed, true);

  let previous = t(0);
  const change = compiled((x) => {
    const difference = x.sub(previous);
    previous = x;
    return difference;
  });
  for (let i = 1; i <= 6; i++) assert.deepEqual(change(t(i * i)).arraySync(), [2 * i - 1]);
});

test('a read of what varies, or a kernel that is not native, is named', async () => {
  const v = tf.variable(t(2));
  const cases = [
    [(x) => t(x.neg().dataSync()[0]), [-3], /reads a value.*dataSync/],
    [(x) => x.mul(v.arraySync()[0]), [6], /reads a value/],
    [(x) => tf.unique(x).values, [3], /Unique/],
    [(x) => x.add(tf.string.stringToHashBucketFast(['a'], 1)), [3], /StringToHashBucketFast/],
  ];
  for (const [fn, expected, reason] of cases)
    assertAsWritten(compiled(fn), [t(3)], expected, reason);

  const kernelFunc = ({ inputs, backend }) =>
    backend.makeTensorInfo(
      [1],
      'float32',
      backend.data.get(inputs.x.dataId).values.map((n) => n + 1),
    );
  tf.registerKernel({ kernelName: 'Successor', backendName: 'lanefold', kernelFunc });
  const successor = compiled((x) => tf.engine().runKernel('Successor', { x }));
  assertAsWritten(successor, [t(3)], [4], /Successor is not native/);
  tf.unregisterKernel('Successor', 'lanefold');
});

test('a read of a constant is replayed', () => {
  const sizes = tf.tensor1d([1, 1], 'int32');
  const f = recorded(
    (x) => {
      const shape = sizes.add(tf.tensor1d([0, 1], 'int32'));
      return x.add(shape).reshape(shape.arraySync());
    },
    t(0, 0),
  );
  assertReplay(f, [t(3, 4)], [[4, 6]]);
});

test('it runs as written on another backend, under a gradient, and within a recording', async () => {
  const f = recorded((x) => x.square(), t(1));
  assert.deepEqual(
    tf
      .grad((x) => f(x).sum())(t(3))
      .arraySync(),
    [6],
  );
  assert.match(f.explain().reason, /gradient/);
  assertReplay(
    recorded((x) => f(x).neg(), t(1)),
    [t(4)],
    [-16],
  );
  await tf.setBackend('cpu');
  assertAsWritten(f, [t(3)], [9], /'cpu'/);
  await tf.setBackend('lanefold');
  assertReplay(f, [t(5)], [25]);
});

test('it runs as written where its kernels are to be seen', async () => {
  const f = recorded((x) => x.square().neg(), t(1));
  const { kernelNames } = await tf.profile(() => f(t(2)));
  assert.deepEqual(kernelNames, ['Square', 'Neg']);
  await tf.time(() => f(t(2)));
  assert.match(f.explain().reason, /timed/);
  const { log } = console;
  console.log = () => {};
  tf.env().set('DEBUG', true);
  f(t(2));
  tf.env().set('DEBUG', false);
  await new Promise(setImmediate);
  console.log = log;
  assert.match(f.explain().reason, /debug/);
  assertReplay(f, [t(3)], [-9]);
});

test('a kernel that is registered later takes the place of the recorded one', () => {
  const f = recorded((x) => x.neg(), t(1));
  const own = tf.getKernel('Neg', 'lanefold');
  tf.unregisterKernel('Neg', 'lanefold');
  tf.registerKernel({ ...own, kernelFunc: tf.getKernel('Square', 'lanefold').kernelFunc });
  assert.deepEqual(f(t(3)).arraySync(), [9]);
  tf.unregisterKernel('Neg', 'lanefold');
  tf.registerKernel(own);
});

test('a captured tensor may visit another backend', async () => {
  const weights = t(2, 3);
  const f = recorded((x) => x.mul(weights), t(1, 1));
  await tf.setBackend('cpu');
  weights.neg();
  await tf.setBackend('lanefold');
  t(9, 9).neg();
  assertReplay(f, [t(5, 5)], [10, 15]);
});

test('what is not a synchronous function is refused', () => {
  assert.throws(() => compile(3), { name: 'TypeError', message: /expected a function, got 3/ });
  const f = compiled(async (x) => x.neg());
  assert.throws(() => f(t(1)), { name: 'TypeError', message: /promise/ });
  f.dispose();
  assert.throws(() => f(t(1)), /disposed of/);
});

test('an error during a replay is the usual one, with the usual effects', () => {
  const [steps, table] = [tf.variable(t(0)), t(10, 20)];
  const index = (i) => tf.tensor1d([i], 'int32');
  const f = recorded((i) => {
    steps.assign(steps.add(1));
    table.gather(i);
    return i.neg();
  }, index(0));
  assert.throws(() => f(index(2)), /GatherV2: the index value 2 is not in \[0, 1\]/);
  assertReplay(f, [index(1)], [-1]);
  assert.deepEqual(steps.arraySync(), [4]);
});

test('a heap too short for a replay is the usual error, and later calls work', () => {
  const x = tf.ones([100, 100]);
  const f = recorded((a) => a.matMul(a).matMul(a).max(), x);
  configure({ maxMemoryBytes: usage().heapBytesInUse + 100 });
  assert.throws(() => f(x), /out of memory/);
  configure({ maxMemoryBytes: Infinity });
  assertReplay(f, [x], 10000);
});

test('it needs no more room than the plain function, and gives up what it keeps', () => {
  const [x, weights] = [tf.ones([16, 256]), tf.ones([256, 256])];
  const fn = (a) => a.matMul(weights).max();
  x.max();
  const tight = usage().heapBytesInUse + 150000;
  const f = compiled(fn);
  const g = recorded(fn, x);
  assertReplay(g, [x], 256);
  assert.ok(usage().heapBytesInUse > tight);

  configure({ maxMemoryBytes: tight });
  try {
    assert.equal(x.neg().min().arraySync(), -1);
    for (let i = 0; i < 3; i++) assert.deepEqual([f(x).arraySync(), g(x).arraySync()], [256, 256]);
    assert.equal(f.explain().replayed, true);
  } finally {
    configure({ maxMemoryBytes: Infinity });
  }
  // This takes the place that the packed weights had.
  tf.fill([256, 256], 7);
  assertReplay(g, [x], 256);
});

test('packed weights follow their variable', () => {
  const weights = tf.variable(tf.ones([128, 64]));
  const x = tf.ones([4, 128]);
  const f = recorded((a) => a.matMul(weights).max(), x);
  assertReplay(f, [x], 128);
  weights.assign(weights.mul(2));
  assertReplay(f, [x], 256);
});

test("a layers model's new weights, dropout and state are followed", () => {
  const x = tf.ones([1, 2, 8]);
  const modelOf = (name, config) =>
    tf.sequential({ layers: [tf.layers[name]({ batchInputShape: x.shape, ...config })] });
  const sumOf = (model, options) => compiled((input) => model.apply(input, options).sum());
  const fourCalls = (f) => [1, 2, 3, 4].map(() => f(x).arraySync());

  const dense = modelOf('dense', { units: 1, kernelInitializer: 'ones' });
  const predict = sumOf(dense);
  assert.deepEqual(fourCalls(predict), [16, 16, 16, 16]);
  dense.setWeights(dense.getWeights().map((weights) => weights.add(1)));
  assertReplay(predict, [x], 34);

  const dropping = sumOf(modelOf('dropout', { rate: 0.5 }), { training: true });
  fourCalls(dropping);
  assert.match(dropping.explain().reason, /random/);

  const adding = modelOf('simpleRNN', {
    units: 1,
    stateful: true,
    activation: 'linear',
    kernelInitializer: 'ones',
    recurrentInitializer: 'ones',
  });
  assert.deepEqual(fourCalls(sumOf(adding)), [16, 32, 48, 64]);
  tf.dispose(adding.layers[0].states);
});

test('it follows the variables of an engine that another copy of TF.js has made', async () => {
  const { stdout } = await runModule(`
    import { createRequire } from 'node:module';
    const tf = createRequire(import.meta.url)('@tensorflow/tfjs-core/dist/tf-core.js');
    const { compile } = await import('lanefold');
    await tf.setBackend('lanefold');
    const count = tf.variable(tf.scalar(0));
    const step = compile(() => count.assign(tf.add(count, 1)));
    for (let i = 0; i < 5; i++) step();
    console.log(count.arraySync(), step.explain().replayed);`);
  assert.equal(stdout.trim(), '5 true');
});

test('state that it keeps in tensors of its own neither goes stale nor leaks', () => {
  let last;
  const keeping = compiled((x) => {
    last = tf.keep(x.square());
    return x.neg();
  });
  for (let i = 0; i < 5; i++) {
    keeping(tf.scalar(i));
    assert.equal(last.arraySync(), i * i);
    last.dispose();
  }
  assert.match(keeping.explain().reason, /keeps a tensor/);

  const replacing = compiled((x) => {
    last.dispose();
    last = tf.keep(x.square());
    return last;
  });
  assertAsWritten(replacing, [tf.scalar(3)], 9, /disposes of a tensor/);
  last.dispose();
});
