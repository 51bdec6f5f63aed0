// compile(): which arguments get a recording, and what is kept for them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { runModule } from '../support/node.mjs';
import { assertAsWritten, assertReplay, compiled, recorded, t, usage } from './compile-support.mjs';

test('shapes, dtypes and other values each get a recording', () => {
  const f = recorded((x, { by }) => x.mul(by[0]), t(1), { by: [2] });
  assertReplay(f, [t(4), { by: [2] }], [8]);
  const mutated = Float32Array.of(3);
  const others = [
    [t(4, 5), { by: [2] }],
    [t(4).toInt(), { by: [2] }],
    [t(4), { by: [-0] }],
    [t(4), { by: mutated }],
  ];
  for (const args of others) {
    f(...args);
    assert.equal(f.explain().replayed, false);
  }
  for (let i = 0; i < 3; i++) f(t(4), { by: mutated });
  assert.equal(f.explain().replayed, true);
  mutated[0] = 5;
  assert.deepEqual(f(t(4), { by: mutated }).arraySync(), [20]);
  assertReplay(f, [t(4), { by: [2] }], [8]);
});

test('the function gets the very objects that it was called with', () => {
  const [x, y] = [t(1), t(1)];
  const [first, second] = [{ x }, { x }];
  const factors = new Map([x, y, first, second].map((key, i) => [key, i + 1]));
  const byTensor = compiled((given) => given.mul(factors.get(given)));
  const byObject = compiled((given) => given.x.mul(factors.get(given)));
  for (const turn of [0, 0, 0, 0, 1, 0, 1, 1, 1, 0, 0, 1]) {
    assert.deepEqual(byTensor([x, y][turn]).arraySync(), [1 + turn]);
    assert.deepEqual(byObject([first, second][turn]).arraySync(), [3 + turn]);
  }
});

test('a key whose tensor has been disposed of does not answer for another', () => {
  const [a, b] = [t(1), t(1)];
  const factors = new Map([
    [a, t(2)],
    [b, t(5)],
  ]);
  const f = compiled((x) => x.mul(factors.get(x)));
  for (let i = 0; i < 3; i++) f(a);
  factors.get(a).dispose();
  assert.deepEqual(f(b).arraySync(), [5]);
});

test('a kept tensor, or an array with named properties, is not like any other', () => {
  const passing = compiled((x) => (x.kept ? x : x.clone()));
  const kept = [1, 2, 3].map((value) => passing(tf.keep(t(value))));
  const x = t(4);
  assert.notEqual(passing(x), x);
  tf.dispose(kept);
  const scaling = compiled((list) => list[0].mul(list.by));
  for (const by of [2, 2, 2, 5])
    assert.deepEqual(scaling(Object.assign([t(1)], { by })).arraySync(), [by]);
});

test('a write to an argument is never lost', () => {
  const state = { total: t(10), log: [] };
  const totals = [];
  const add = compiled((s, x) => {
    s.total = tf.keep(s.total.add(x));
    totals.push(s.total);
  });
  for (let i = 0; i < 6; i++) add(state, t(1));
  assert.deepEqual(state.total.arraySync(), [16]);
  tf.dispose(totals);

  const store = compiled((s, x) => {
    s.last = x.neg();
    return s;
  });
  for (let i = 1; i < 6; i++) {
    const s = { last: t(0) };
    assert.equal(store(s, t(i)), s);
    assert.deepEqual(s.last.arraySync(), [-i]);
  }
  assert.match(store.explain().reason, /changes an argument/);
});

test('an array or object of the arguments is returned as itself', () => {
  const f = recorded((s) => ({ cache: s.cache, y: s.x.neg() }), { x: t(1), cache: [t(2)] });
  const state = { x: t(3), cache: [t(4)] };
  assert.equal(f(state).cache, state.cache);
  assert.equal(f.explain().replayed, true);
});

test('an argument, a captured tensor and variables that shared their data are told apart', () => {
  const shared = t(1);
  const [v, w] = [tf.variable(shared), tf.variable(shared)];
  const f = compiled((x) => tf.concat([x, shared.reshape([1]), v.clone(), w]));
  for (let i = 0; i < 2; i++) f(shared);
  v.assign(t(3));
  assertReplay(f, [shared], [1, 1, 3, 1]);
  for (let i = 0; i < 2; i++) assert.deepEqual(f(t(2)).arraySync(), [2, 1, 3, 1]);
  w.assign(t(4));
  assertReplay(f, [t(2)], [2, 1, 3, 4]);
  assertReplay(f, [shared], [1, 1, 3, 4]);
});

test('after a warm-up on one tensor, one more run makes the recording hold for any', () => {
  const [dummy, weights] = [t(0), t(2)];
  const [f, g] = [0, 1].map(() => compiled((x) => weights.mul(x)));
  for (const fn of [f, f, g, g]) fn(dummy);
  assert.deepEqual(f(t(3)).arraySync(), [6]);
  assertReplay(f, [t(4)], [8]);
  weights.dispose();
  assertReplay(g, [t(5)], [10]);
});

test('the same tensor twice is another recording than two tensors', () => {
  const f = compiled((a, b) => a.sub(b));
  for (const x of [t(5), t(6), t(7)]) f(x, x);
  for (const x of [t(5), t(6)]) f(x, x.clone());
  assertReplay(f, [t(7), t(3)], [4]);
});

test('a gradient tells an argument from a tensor that it closes over, as TF.js does', () => {
  const start = t(3);
  const f = compiled(tf.grad((x) => x.mul(start).sum()));
  for (let i = 0; i < 4; i++) assert.deepEqual(f(start).arraySync(), [6]);
  for (let i = 0; i < 2; i++) assert.deepEqual(f(t(1)).arraySync(), [3]);
  assertReplay(f, [t(5)], [3]);
  assert.deepEqual(f(start).arraySync(), [6]);
});

test('arguments that never repeat are not recorded', () => {
  const f = compiled((x, n) => x.add(n));
  const x = tf.scalar(1);
  f(x, 0);
  for (let n = 1; n < 20; n++) {
    f(x, n);
    assert.match(f.explain().reason, /waits to see/);
  }
  for (let i = 0; i < 2; i++) f(x, 19);
  assertReplay(f, [x, 19], 20);
});

test('a long list of numbers is data, and is not compared', () => {
  const f = compiled((values) => tf.sum(values));
  for (const values of [new Float32Array(100).fill(1), new Array(100).fill(1)]) {
    assertAsWritten(f, [values], 100, /more than 16 numbers/);
  }
  assertAsWritten(f, [Array.from({ length: 2000 }, () => [1])], 2000, /plain values/);
});

test('a thousand shapes in turn are all replayed', () => {
  const weights = tf.ones([4, 4]);
  const f = compiled((x) => x.matMul(weights).relu().sum());
  for (let round = 0; round < 4; round++) {
    for (let rows = 1; rows <= 1000; rows++) {
      const total = tf.tidy(() => f(tf.ones([rows, 4])).arraySync());
      assert.deepEqual([total, f.explain().replayed || round < 3], [16 * rows, true]);
    }
  }
});

test('recordings share what they prepare of the weights, and follow a variable together', () => {
  const size = 256 * 256 * 4;
  const weights = tf.ones([256, 256]);
  const variable = tf.variable(weights.clone());
  const fn = (x) => x.matMul(weights).matMul(variable.transpose().mul(2)).max();
  const [f, g] = [compiled(fn), compiled(fn)];
  const before = usage().heapBytesInUse;
  const round = (expected) => {
    for (let rows = 2; rows < 22; rows++) {
      const results = tf.tidy(() => [f, g].map((h) => h(tf.ones([rows, 256])).arraySync()));
      assert.deepEqual(results, [expected, expected]);
    }
  };
  for (let i = 0; i < 4; i++) round(2 * 256 * 256);
  assert.equal(f.explain().replayed, true);
  for (const factor of [3, 1, 3]) {
    tf.tidy(() => variable.assign(factor === 1 ? weights : weights.mul(factor)));
    round(2 * factor * 256 * 256);
  }
  // The variable, the packed weights, and the scaled transpose with its packed form.
  assert.ok(usage().heapBytesInUse - before < 4.5 * size);
});

test('when its recordings fill their room, one too many costs only its own replays', () => {
  // A literal is kept twice, so each recording takes 64 MiB.
  const table = new Float32Array(8 << 20);
  const f = compiled((x) => tf.tensor(table).slice(0, 1).add(x).sum());
  const replays = (lengths) =>
    lengths.map((length) => {
      tf.tidy(() => f(tf.ones([length])));
      return f.explain().replayed;
    });
  for (let round = 0; round < 4; round++) replays([1, 2, 3, 4]);
  for (let round = 0; round < 4; round++) {
    assert.deepEqual(replays([1, 2, 3, 4, 5]), [true, true, true, true, false]);
  }
  assert.match(f.explain().reason, /256 MiB/);
  assert.equal(replays(new Array(60).fill(5)).at(-1), true);
});

test('constants that only one shape needs count against that room', () => {
  const places = tf.ones([64, 1 << 17]);
  const f = compiled((x) => x.add(places.slice(0, x.shape[0])).sum());
  const before = usage().heapBytesInUse;
  for (let rows = 32; rows < 64; rows++) {
    for (let i = 0; i < 4; i++) tf.tidy(() => f(tf.ones([rows, 1])));
  }
  // They would take 760 MiB.
  assert.ok(usage().heapBytesInUse - before < 350 << 20);
});

test('neither a loop that never awaits nor a dropped function keeps memory', async () => {
  const { stdout } = await runModule(
    `
    import * as tf from '@tensorflow/tfjs';
    import { compile } from 'lanefold';
    await tf.setBackend('lanefold');
    const used = () => (gc(), process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers);
    const start = used();
    for (let i = 0; i < 100; i++) {
      const f = compile(() => tf.tensor(new Float32Array(1 << 18)).sum());
      for (let call = 0; call < 3; call++) f().dispose();
      f.dispose();
    }
    const kept = used() - start;

    const before = tf.memory().heapBytesInUse;
    tf.tidy(() => {
      const weights = tf.ones([256, 256]);
      const f = compile((x) => (f, x.matMul(weights).matMul(weights)));
      for (let call = 0; call < 3; call++) f(tf.ones([8, 256]));
    });
    const held = tf.memory().heapBytesInUse - before;
    for (let i = 0; i < 100 && tf.memory().heapBytesInUse > before; i++) {
      gc();
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    console.log(kept < 20e6, held > 0, tf.memory().heapBytesInUse - before);`,
    // Otherwise V8 goes on freeing buffers on another thread after gc() has returned.
    { flags: ['--expose-gc', '--no-concurrent-array-buffer-sweeping'] },
  );
  assert.equal(stdout.trim(), 'true true 0');
});
