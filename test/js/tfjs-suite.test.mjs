// TF.js's own specs, on the lanefold backend and under accelerate().
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { test } from 'node:test';

/** Runs run.mjs in a process of its own, since the specs reset the engine and patch globals. */
function runSuite(...args) {
  const child = fork(new URL('../tfjs-suite/run.mjs', import.meta.url), args, {
    execArgv: [],
    silent: true,
  });
  let output = '';
  let report;
  for (const stream of [child.stdout, child.stderr]) {
    stream.on('data', (chunk) => {
      output += chunk;
    });
  }
  child.on('message', (message) => {
    report = message;
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (code, signal) => {
      if (report) resolve(report);
      else reject(new Error(`the suite ended early (${signal ?? code}):\n${output.slice(-4000)}`));
    });
  });
}

/** All that tfjs-core 4.22 has for Node, less two that it runs only on a backend named cpu. */
const SPECS = 4222;

const NEVER_DELEGATED = [
  ...['Sum', 'Mean', 'Prod', 'Min', 'Max', 'All', 'Any', 'ArgMin', 'ArgMax'],
  ...['Softmax', 'Cumsum', 'Cumprod', 'UnsortedSegmentSum', 'TopK'],
];

for (const threads of [1, 2]) {
  const skip = threads > availableParallelism() && 'this machine has one core';
  test(`TF.js's suite with threads: ${threads}`, { skip }, async (t) => {
    const report = await runSuite('lanefold', '--threads', String(threads));

    await t.test('every spec passes, but for the few that are overruled', () => {
      assert.deepEqual(report.failed, []);
      assert.ok(
        report.passed.length + report.overruled.length >= SPECS,
        `only ${report.passed.length} specs passed`,
      );
      assert.equal(report.sharedMemory, threads > 1);
    });

    await t.test('the reductions ran natively', () => {
      assert.ok(report.delegated.StringSplit > 0, 'delegated calls are counted');
      assert.deepEqual(
        NEVER_DELEGATED.filter((name) => name in report.delegated),
        [],
      );
    });
  });
}

/** What the stock wasm backend passes by itself. */
const STOCK_SPECS = 3888;

test('under accelerate(), every spec that the stock backend passes passes or is overruled', async () => {
  const { passed, failed } = await runSuite('accelerate');
  assert.ok(passed.length > STOCK_SPECS, `only ${passed.length} specs passed`);

  const names = failed.map(({ name }) => name.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const filter = ['--filter', `^(${names.join('|')})$`];
  const [stock, ours] = [await runSuite('wasm', ...filter), await runSuite('lanefold', ...filter)];
  // Counted one by one, because some specs share a name.
  const excused = [...stock.failed, ...ours.overruled].map(({ name }) => name);
  const broken = failed.filter(({ name }) => {
    const at = excused.indexOf(name);
    if (at >= 0) excused.splice(at, 1);
    return at < 0;
  });
  assert.deepEqual(broken, []);
});
