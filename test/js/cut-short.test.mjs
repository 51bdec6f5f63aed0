// A timeout of `vm`, or a stack overflow, can stop an op anywhere: in a kernel, in the allocator, or
// in the bookkeeping around them. Each case is a process of its own, as TF.js's scopes do not survive.
import { describe, test } from 'node:test';
import { runModule } from '../support/node.mjs';

const STARTS = {
  'lanefold, one thread': "configure({ threads: 1 }); await tf.setBackend('lanefold');",
  'lanefold, two threads': `
    const workers = watchWorkers(threads);
    configure({ threads: 2 });
    await tf.setBackend('lanefold');
    const job = () => tf.tidy(() => void tf.sum(tf.fill([2 ** 22], 1)));
    job();
    if (workers.count() > 0) await workers.untilOneWorks(job);`,
  'accelerate()': `
    await import('@tensorflow/tfjs-backend-wasm');
    await tf.setBackend('wasm');
    await (await import('lanefold/accelerate')).accelerate();`,
};

const PRELUDE = `
  import assert from 'node:assert/strict';
  import vm from 'node:vm';
  import threads from 'node:worker_threads';
  import * as tf from '@tensorflow/tfjs-core';
  import { configure } from 'lanefold';
  import { watchWorkers } from './test/package/app/watch-workers.js';
  const context = vm.createContext();
  const forever = new vm.Script('for (;;) step()');
  function cutShort(step, timeout) {
    context.step = step;
    assert.throws(() => forever.runInContext(context, { timeout }), /timed out/);
  }
  const assertAll = (x, value) =>
    tf.tidy(() => assert.deepEqual([tf.min(x).arraySync(), tf.max(x).arraySync()], [value, value]));
  const assertOpsWork = () =>
    tf.tidy(() => {
      assertAll(tf.sum(tf.fill([2 ** 22], 1)), 2 ** 22);
      assertAll(tf.matMul(tf.fill([99, 300], 1), tf.fill([300, 99], 2)), 600);
    });`;

for (const [name, start] of Object.entries(STARTS)) {
  const run = (body) => runModule(`${PRELUDE} ${start} ${body}`);

  describe(`on ${name}`, { concurrency: 2 }, () => {
    test('after a timeout inside a long op, its memory is free and nothing writes to it', () =>
      run(`
        assertOpsWork();
        const before = tf.backend().numDataIds();
        for (let round = 0; round < 6; round++) {
          const x = tf.fill([1200, 1200], 1);
          cutShort(() => tf.matMul(x, x, true).dispose(), 15);
          x.dispose();
          // These take the blocks of the operand and of the abandoned product.
          const fresh = [tf.fill([1200, 1200], 7), tf.fill([1200, 1200], 8)];
          assertOpsWork();
          fresh.forEach((y, i) => assertAll(y, 7 + i));
          tf.dispose(fresh);
        }
        assert.equal(tf.backend().numDataIds(), before);`));

    test('timeouts among tiny ops corrupt no tensor', () =>
      run(`
        const live = [];
        let seed = 1;
        const step = () => {
          seed = (seed * 48271) % 2147483647;
          const [slot, old] = [seed % 64, live[seed % 64]];
          live[slot] = tf.fill([1 + (seed % 501)], slot);
          old?.dispose();
        };
        for (let round = 0; round < 150; round++) cutShort(step, 1);
        live.forEach((x, slot) => assertAll(x, slot));
        assertOpsWork();`));

    test('stack overflows at every depth of an op leave later ops right', () =>
      run(`
        const x = tf.fill([600, 600], 1);
        const narrow = tf.fill([600, 16], 1);
        const ops = [() => tf.sum(x, 0), () => tf.matMul(x, narrow, true)];
        let overflows = 0;
        for (const op of ops) {
          // Ever nearer to the end of the stack, with an op that has all it needs after each.
          for (let spare = 100; spare >= 0; spare--) {
            tf.tidy(() => {
              let result;
              const dive = () => {
                let height = 0;
                try {
                  height = dive() + 1;
                } catch {}
                try {
                  if (height === spare) result = op();
                } catch (error) {
                  result = error;
                }
                return height;
              };
              assertAll(op(), 600);
              dive();
              if (result instanceof tf.Tensor) assertAll(result, 600);
              else overflows++;
              if (result instanceof Error) assert.match(result.message, /call stack size/);
            });
          }
        }
        assert.ok(overflows > 40 && overflows < 200, overflows + ' overflows');
        assertAll(x, 1);
        assertOpsWork();
        // TF.js can lose an output as it makes its Tensor.
        const lost = tf.backend().numDataIds() - tf.memory().numDataBuffers;
        assert.ok(lost <= 2, lost + ' lost');`));
  });
}

test('calls of core that time out leave no buffers behind', () =>
  runModule(`
    import assert from 'node:assert/strict';
    import vm from 'node:vm';
    import { init, reduce, scan } from 'lanefold/core';
    const { Memory } = WebAssembly;
    let memory;
    WebAssembly.Memory = function (limits) {
      return (memory = new Memory(limits));
    };
    await init();
    const ones = new Float32Array(2 ** 21).fill(1);
    const context = vm.createContext({ step: () => scan('sum', ones) });
    context.step();
    const before = memory.buffer.byteLength;
    for (let i = 0; i < 20; i++) {
      assert.throws(() => vm.runInContext('for (;;) step()', context, { timeout: 20 }), /timed out/);
    }
    assert.ok(memory.buffer.byteLength <= 3 * before, memory.buffer.byteLength + ' bytes');
    assert.equal(reduce('sum', ones).value, 2 ** 21);`));
