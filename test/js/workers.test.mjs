// Each case is a `node --input-type=module --eval` process, which must also exit by itself.
import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import { describe, test } from 'node:test';
import { runModule } from '../support/node.mjs';

/** Runs `body` on a started backend. `setUp` comes first, and may replace `threads.Worker`. */
async function run({ setUp = '', count = 3, cores = count, body, ...options }) {
  const { stdout, stderr } = await runModule(
    `import assert from 'node:assert/strict';
     import { setTimeout as sleep } from 'node:timers/promises';
     import os from 'node:os';
     import threads from 'node:worker_threads';
     import * as tf from '@tensorflow/tfjs-core';
     import { configure } from 'lanefold';
     import { watchWorkers } from './test/package/app/watch-workers.js';
     os.availableParallelism = () => ${cores};
     const alive = new Set();
     threads.Worker = class extends threads.Worker {
       constructor(...args) {
         super(...args);
         alive.add(this.on('exit', () => alive.delete(this)));
       }
     };
     const untilAllEnd = async () => { while (alive.size > 0) await sleep(10); };
     ${setUp};
     let workers = watchWorkers(threads);
     configure({ threads: ${count} });
     assert.ok(await tf.setBackend('lanefold'));
     const sumOnes = (rows) => tf.tidy(() => {
       const sums = tf.sum(tf.ones([rows, 2048]), 0);
       assert.deepEqual([tf.min(sums).arraySync(), tf.max(sums).arraySync()], [rows, rows]);
     });
     const job = () => sumOnes(2048);
     ${body}`,
    options,
  );
  assert.doesNotMatch(stderr, /error/i);
  return stdout;
}

const STAY_WHEN_IDLE = `threads.Worker = class extends threads.Worker {
  constructor(script, options) {
    options.workerData.patience = -1;
    super(script, options);
  }
}`;

const skip = availableParallelism() < 2 && 'this machine has one core';

describe('workers', { skip, concurrency: 3 }, () => {
  test('start only for a large job, and take part in it', () =>
    run({
      body: `sumOnes(4);
             assert.equal(workers.count(), 0);
             job();
             await workers.untilOneWorks(job);
             assert.equal(workers.count(), 2);`,
    }));

  test('start for a run of jobs too small to start them alone', () =>
    run({
      body: `const x = tf.ones([2 ** 18]);
             tf.neg(x);
             assert.equal(workers.count(), 0);
             for (let i = 0; i < 10; i++) tf.neg(x);
             assert.equal(workers.count(), 2);`,
    }));

  test('end when idle, and come back', () =>
    run({
      body: `await workers.untilOneWorks(job);
             await untilAllEnd();
             job();
             assert.equal(alive.size, 2);`,
    }));

  test('end with their backend, even while they are starting, and come back with the next', () =>
    run({
      setUp: STAY_WHEN_IDLE,
      body: `job();
             tf.engine().reset();
             await untilAllEnd();
             await tf.setBackend('lanefold');
             job();
             await workers.untilOneWorks(job);
             tf.removeBackend('lanefold');
             await untilAllEnd();`,
    }));

  test('and their heap are collected once the backend is removed', () =>
    run({
      flags: ['--expose-gc'],
      body: `await workers.untilOneWorks(job);
             const memory = new WeakRef(tf.backend().heap.module.memory);
             tf.removeBackend('lanefold');
             await tf.setBackend('cpu');
             await untilAllEnd();
             // The watcher has views of the heap, which in later versions of V8 keep the memory.
             workers = threads.Worker = undefined;
             await sleep(10);
             gc();
             assert.equal(memory.deref(), undefined);`,
    }));

  test('are no more than the cores can run', () =>
    run({ count: 8, cores: 2, body: 'job(); assert.equal(workers.count(), 1);' }));

  test('do not start with threads: 1', () =>
    run({ count: 1, body: 'job(); assert.equal(workers.count(), 0);' }));

  test('do not hold up an exit while they are still starting', () => run({ body: 'job();' }));

  test('use no CPU when idle', () =>
    run({
      setUp: STAY_WHEN_IDLE,
      // The compiler's threads may be busy at first, so wait for one quiet interval.
      body: `await workers.untilOneWorks(job);
             for (let tries = 0; ; tries++) {
               const start = process.cpuUsage();
               await sleep(500);
               const { user, system } = process.cpuUsage(start);
               if (user + system < 5000) break;
               assert.ok(tries < 40, user + system + ' microseconds of CPU in half a second');
             }`,
    }));

  test('follow the heap as it grows', () =>
    run({
      body: `await workers.untilOneWorks(job);
             for (let rows = 3000; rows < 30000; rows += 3000) sumOnes(rows);`,
    }));

  test('give the bits that one thread gives', async () => {
    const body = `
      const x = tf.randomNormal([2048, 2048], 0, 1, 'float32', 7);
      job();
      if (workers.count() > 0) await workers.untilOneWorks(job);
      for (const axis of [0, 1, [0, 1]]) console.log(tf.sum(x, axis).dataSync().join());`;
    assert.equal(await run({ body }), await run({ body, count: 1 }));
  });

  test("do not run the application's preloads", async () => {
    const preload = "import('node:fs').then(fs=>fs.writeSync(1,'preloaded;'))";
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${preload}` };
    assert.equal(await run({ env, body: 'await workers.untilOneWorks(job);' }), 'preloaded;');
  });

  test('cost only speed when the permission model forbids them', () => {
    const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '' : 'experimental-';
    return run({
      flags: [`--${flag}permission`, '--allow-fs-read=*'],
      body: `assert.throws(() => new threads.Worker('', { eval: true }), { code: 'ERR_ACCESS_DENIED' });
             job();`,
    });
  });

  test('cost only speed when they die at the start', () =>
    run({
      setUp: `threads.Worker = class extends threads.Worker {
                constructor(script, options) {
                  super('throw new Error()', options);
                }
              }`,
      body: 'job(); await untilAllEnd(); job(); assert.equal(alive.size, 0);',
    }));

  // A wasm memory alone takes 10 GiB of addresses in Node 20. Node 26 counts its room for code as data.
  const data = Number.parseInt(process.versions.node, 10) > 20 ? 800000 : 300000;
  for (const limit of ['-v 12000000', '-v 15000000', `-d ${data}`]) {
    test(`cost only speed under ulimit ${limit}`, { skip: process.platform !== 'linux' }, () =>
      run({
        node: 'sh',
        flags: ['-c', `ulimit ${limit} && exec "$@"`, 'sh', process.execPath],
        count: 64,
        body: 'job(); await untilAllEnd(); job();',
      }),
    );
  }
});
