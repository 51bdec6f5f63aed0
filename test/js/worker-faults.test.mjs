// A worker that traps, dies or dawdles in the middle of a task. Each case is a process of its own.
import { availableParallelism } from 'node:os';
import { describe, test } from 'node:test';
import { runModule } from '../support/node.mjs';

/** Each starts two workers, and defines `job`, which checks its own result. */
const USERS = {
  backend: `
    const tf = await import('@tensorflow/tfjs-core');
    const { compile, configure } = await import('lanefold');
    configure({ threads: 3 });
    assert.ok(await tf.setBackend('lanefold'));
    const x = tf.fill([300, 600], 1);
    let f = (x) => tf.relu(tf.add(tf.matMul(x, x, false, true), 1));
    const job = () => tf.tidy(() => assert.ok(f(x).dataSync().every((y) => y === 601)));`,
  core: `
    const { init, reduce } = await import('lanefold/core');
    await init({ threads: 3 });
    const ones = new Float32Array(2 ** 22).fill(1);
    const job = () => assert.equal(reduce('sum', ones).value, 2 ** 22);`,
};

/** A page's main thread may not sleep. */
const AS_A_PAGE = "Atomics.wait = () => { throw new TypeError('not on this thread'); };";

/** `strike()` repeats the job until `fault` has run in it, and returns what that job threw. */
function run({ user = 'backend', fault, when = 'after', setUp = '', inWorker = '', body }) {
  return runModule(`
    import assert from 'node:assert/strict';
    import { setTimeout as sleep } from 'node:timers/promises';
    import os from 'node:os';
    import threads from 'node:worker_threads';
    import { injectFault } from './test/js/worker-faults.mjs';
    os.availableParallelism = () => 3;
    const armed = new Int32Array(new SharedArrayBuffer(4));
    const workers = [];
    threads.Worker = class extends threads.Worker {
      constructor(script, options) {
        const inject = \`${inWorker};
          (\${injectFault})(require('node:worker_threads').workerData.armed, () => { ${fault} }, '${when}');\`;
        super(inject + script, {
          ...options,
          workerData: { ...options.workerData, armed, patience: -1 },
          resourceLimits: { maxOldGenerationSizeMb: 24 },
        });
        workers.push(this);
      }
    };
    ${setUp};
    ${USERS[user]}
    async function strike() {
      for (Atomics.store(armed, 0, 1); Atomics.load(armed, 0) === 1; await sleep(5)) {
        try {
          job();
        } catch (error) {
          return error;
        }
      }
    }
    ${body};
    for (let i = 0; i < 10; i++) job();`);
}

const fails = (pattern) => `assert.match(String(await strike()), ${pattern})`;
const TRAP = "throw new WebAssembly.RuntimeError('unreachable')";
const TERMINATED = /lanefold: a worker thread was terminated, so this call has no result/;
const pause = (ms) => `Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${ms})`;

const skip = availableParallelism() < 2 && 'this machine has one core';

describe('a worker', { skip, concurrency: 2 }, () => {
  for (const user of Object.keys(USERS)) {
    for (const [caller, setUp] of [
      ['sleeps', ''],
      ['spins', AS_A_PAGE],
    ]) {
      const where = `of the ${user}, whose caller ${caller},`;

      test(`${where} fails one call if it traps`, () =>
        run({
          user,
          setUp,
          fault: TRAP,
          body: fails(/thread failed \(RuntimeError: unreachable/),
        }));

      test(`${where} fails one call if it exits`, () =>
        run({ user, setUp, fault: 'process.exit()', when: 'before', body: fails(TERMINATED) }));

      test(`${where} is waited for if it is slow`, () =>
        run({
          user,
          setUp,
          fault: pause(700),
          when: 'before',
          body: 'assert.ifError(await strike())',
        }));
    }
  }

  test('fails one call if it is terminated while the caller waits', () =>
    run({
      setUp: `const { notify } = Atomics;
              Atomics.notify = (...args) => {
                if (armed[0] === 0) for (const worker of workers) worker.terminate();
                return notify(...args);
              }`,
      fault: 'for (;;);',
      body: fails(TERMINATED),
    }));

  test('fails one call if it runs out of memory', () =>
    run({ fault: 'for (let list; ; ) list = [list, 1, 2, 3];', body: fails(TERMINATED) }));

  test('is ended after a long wait, in an engine that cannot tell whether it lives', () =>
    run({
      inWorker: 'delete Atomics.waitAsync',
      fault: pause(Number.POSITIVE_INFINITY),
      body: `${fails(/a worker thread stopped answering/)};
             while (workers.some(({ threadId }) => threadId !== -1)) await sleep(5)`,
    }));

  test('that dies leaves no tensor and no heap behind', () =>
    run({
      fault: TRAP,
      body: `for (let i = 0; i < 3; i++) job();
             const before = tf.memory();
             assert.ok(await strike());
             assert.equal(tf.memory().numTensors, before.numTensors);
             assert.equal(tf.memory().heapBytesInUse, before.heapBytesInUse)`,
    }));

  test('that dies in a replay leaves the function to run as written', () =>
    run({
      fault: TRAP,
      body: `f = compile(f);
             for (let i = 0; i < 4; i++) job();
             assert.ok(f.explain().replayed);
             assert.ifError(await strike())`,
    }));

  test('that has died between jobs is not mistaken for a slow one', () =>
    run({
      fault: pause(300),
      when: 'before',
      body: `assert.ifError(await strike());
             await sleep(200);
             await workers[0].terminate();
             assert.ifError(await strike())`,
    }));

  test('goes on with a new instance if its own cannot reach the grown heap', () =>
    run({
      // The first instance says what it would in WebKit.
      inWorker: `let isFirst = true;
        WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
          construct(Instance, args) {
            const instance = new Instance(...args);
            if (!isFirst) return instance;
            isFirst = false;
            return { exports: { ...instance.exports, lanefold_serve: () => 1 } };
          },
        })`,
      fault: '',
      body: 'assert.ifError(await strike())',
    }));
});
