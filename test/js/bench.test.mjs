// The benchmark's checks and arithmetic. Nothing here depends on how fast anything is.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import * as tf from '@tensorflow/tfjs';
import '@tensorflow/tfjs-backend-wasm';
import { build } from 'esbuild';
import 'lanefold';
import { measure } from '../../bench/measure.mjs';
import { root } from '../../scripts/lib/process.mjs';
import { runNode } from '../support/node.mjs';

const modules = ['harness/race', 'harness/report'];
const { outputFiles } = await build({
  stdin: {
    contents: modules.map((name) => `export * from './bench/${name}.ts';`).join(''),
    resolveDir: root,
  },
  bundle: true,
  format: 'esm',
  write: false,
});
const { bestPeer, printRace, race, ratio } = await import(
  `data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`
);

/** Races those of `entries` that are listed. Each entry is an output and a call's time. */
function raceOf(job, entries, contenders = Object.keys(entries)) {
  return race({ name: 'job', ...job }, { contenders, budget: 1 }, async (name) => {
    const [output, milliseconds = 1] = entries[name];
    return { time: (calls) => calls * milliseconds, result: () => ({ outputs: [output] }) };
  });
}

const ONE_TWO = { expected: () => [[1, 2]], tolerance: 1e-5 };

test('a wrong result of ours stops the run', async () => {
  for (const wrong of [[1, 2.001], [1, Number.NaN], [1]]) {
    await assert.rejects(raceOf(ONE_TWO, { lanefold: [wrong] }), /lanefold is wrong on 'job'/);
  }
});

test('so do two results of ours that are close but not the same', async () => {
  const entries = { lanefold: [[1, 2]], compile: [[1, 2.000001]] };
  await assert.rejects(raceOf(ONE_TWO, entries), /compile and lanefold give other bits/);
  assert.equal((await raceOf({ ...ONE_TWO, isRandom: true }, entries)).compile.right, true);
});

test('a lower precision has other bits, within a tolerance of its own', async () => {
  const rounded = (medium) => raceOf(ONE_TWO, { compile: [[1, 2]], medium: [medium] });
  assert.equal((await rounded([1, 2.001])).medium.right, true);
  await assert.rejects(rounded([1, 2.1]), /medium is wrong/);
});

test("another's is noted, and is not the one to beat", async () => {
  const entries = { lanefold: [[1, 2], 2], 'jax-js': [[1, 3], 1], 'numpy-ts': [[1, 2], 10] };
  const outcomes = await raceOf(ONE_TWO, entries);
  assert.equal(outcomes['jax-js'].right, false);
  assert.equal(bestPeer(['jax-js', 'numpy-ts'], 'lanefold').of(outcomes), 5);
});

test('where stock wasm and ours disagree, the cpu backend decides', async () => {
  const judged = (cpu) => raceOf({}, { wasm: [[1]], lanefold: [[2]], cpu }, ['wasm', 'lanefold']);
  assert.equal((await judged([[2]])).wasm.right, false);
  await assert.rejects(judged([[1]]), /lanefold is wrong/);
});

test('a time is that of one call in the fastest batch', async () => {
  let batches = 0;
  const interrupted = (calls) => calls / 1024 + (batches++ % 3 === 0 ? 0.5 : 0);
  assert.deepEqual(await measure([interrupted], 50), [1 / 1024]);
});

test('the sweep runs every kernel that a stock backend has', async () => {
  const outfile = path.join(root, 'build/bench/sweep.mjs');
  const entryPoints = [path.join(root, 'bench/jobs/sweep/maps.ts')];
  await build({ entryPoints, outfile, bundle: true, format: 'esm', packages: 'external' });
  const { FAMILIES, CPU_FAMILIES, prepare } = await import(pathToFileURL(outfile));
  await tf.setBackend('lanefold');
  const unswept = async (backend, families) => {
    const cases = families.flatMap(Object.values).flatMap(Object.values);
    const calls = cases.map((each) => prepare(each, [1, 4, 4, 4]));
    const { kernelNames } = await tf.profile(() => void calls.map((call) => call()));
    const names = tf.getKernelsForBackend(backend).map(({ kernelName }) => kernelName);
    return names.filter((name) => !kernelNames.includes(name));
  };
  assert.deepEqual(await unswept('wasm', [FAMILIES]), []);
  // It needs a canvas, and the section `camera` has one.
  assert.deepEqual(await unswept('cpu', [FAMILIES, CPU_FAMILIES]), ['Draw']);
});

test('every row that misses its goal is printed, and counted', (t) => {
  const log = t.mock.method(console, 'log', () => {});
  const rows = Array.from({ length: 50 }, (_, i) => ({
    job: { name: `row ${i}` },
    outcomes: { wasm: { milliseconds: i + 1 }, lanefold: { milliseconds: 21 } },
  }));
  const goal = { text: 'level', isMet: (speed) => speed >= 1 };
  printRace(rows, ['wasm', 'lanefold'], [{ ...ratio('wasm', 'lanefold'), goal }]);
  const text = log.mock.calls.map((call) => call.arguments[0]).join('\n');
  assert.equal(text.match(/\| row \d+/g).length, 20);
  assert.match(text, /20 of 50 rows miss the goal: level/);
});

test('the command runs a section, and names a bad argument', async () => {
  const bench = (...args) => runNode(['scripts/bench.mjs', 'workloads', '--time', '1', ...args]);
  const { stdout } = await bench('--with', 'wasm', '--case', 'max:5x7x3:0,2');
  assert.match(stdout, /\| max:5x7x3:0,2( \| +[\d.]+ .s){2} \| +[\d.]+× \|/);
  await assert.rejects(bench('--case', 'sum:4:1'), /'sum:4:1' needs axes .*usage/s);
  await assert.rejects(bench('--with', 'jax'), /there is no contender 'jax', only .*jax-js/);
});
