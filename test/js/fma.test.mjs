import assert from 'node:assert/strict';
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { describe, test } from 'node:test';
import { runModule } from '../support/node.mjs';

/** Later versions of Node have relaxed SIMD always. */
const needsFlag = Number.parseInt(process.versions.node, 10) < 21;
const RELAXED = needsFlag ? ['--experimental-wasm-relaxed-simd'] : [];
const BINARY = new URL('../../dist/wasm/lanefold-fma.wasm', import.meta.url);

/** Runs `body` on a started backend, and gives what it prints, as JSON. */
async function run(options, flags, body, warnings = /^$/) {
  const { stdout, stderr } = await runModule(
    `import assert from 'node:assert/strict';
     import threads from 'node:worker_threads';
     import * as tf from '@tensorflow/tfjs-core';
     import { compile, configure } from 'lanefold';
     import { watchWorkers } from './test/package/app/watch-workers.js';
     const workers = watchWorkers(threads);
     configure(${JSON.stringify(options)});
     assert.ok(await tf.setBackend('lanefold'));
     const print = (value) => console.log(JSON.stringify(value));
     ${body}`,
    { flags },
  );
  assert.match(stderr, warnings);
  return JSON.parse(stdout);
}

// Each output is c × 1 + a × a, which is 2^-24 if the last product is not rounded, and else 0.
const EXTREMES = `
  const [a, c] = [1 + 2 ** -12, -1 - 2 ** -11];
  const pairs = (pair, shape, repeats) => tf.tile(tf.tensor(pair, shape), repeats);
  const rest = (x, axis) => tf.pad(x, x.shape.map((_, i) => [0, i === axis ? 30 : 0]));
  const extremes = () => tf.tidy(() => {
    const rows = rest(pairs([c, a], [1, 2], [4096, 1]), 1);
    const weights = rest(pairs([1, a], [2, 1], [1, 64]), 0);
    const image = pairs([c, a], [1, 1, 2, 1], [1, 128, 128, 32]);
    return [
      tf.matMul(rows, weights),
      tf.matMul(tf.slice(rows, 0, 1), weights),
      tf.matMul(tf.slice(rows, [0, 0], [2, 2]), tf.slice(weights, 0, 2)),
      tf.matMul(pairs([c, 0, 0, 0, a, 0, 0, 0], [1, 8], [9, 1]), tf.tensor([1, 0, 0, 0, a, 0, 0, 0], [8, 1])),
      tf.conv2d(pairs([c, a], [1, 1, 1, 2], [1, 1, 1, 1]), tf.pad(pairs([1, a], [1, 1, 2, 1], [1, 1, 1, 16]), [[1, 1], [1, 1], [0, 0], [0, 0]]), 1, 'same'),
      tf.conv2d(tf.reshape(rows, [1, 64, 64, 32]), tf.reshape(weights, [1, 1, 32, 64]), 1, 'same'),
      tf.depthwiseConv2d(image, pairs([1, a], [1, 2, 1, 1], [1, 1, 32, 1]), [1, 2], 'valid'),
    ].flatMap((y) => [tf.min(y).arraySync(), tf.max(y).arraySync()]);
  });
  extremes();
  if (workers.count() > 0) await workers.untilOneWorks(extremes);
  print([...new Set(Array.from({ length: 10 }, extremes).flat())]);`;

describe('fma', { concurrency: 2 }, () => {
  for (const threads of [1, 2]) {
    test(`is used by default for every product of matmul and the convolutions, with threads: ${threads}`, async () =>
      assert.deepEqual(await run({ threads }, RELAXED, EXTREMES), [2 ** -24]));
  }

  test('can be turned off', async () =>
    assert.deepEqual(await run({ fma: false }, RELAXED, EXTREMES), [0]));

  test('changes nothing where the engine lacks it', { skip: !needsFlag }, async () =>
    assert.deepEqual(await run({ fma: true }, [], EXTREMES), [0]),
  );

  test('nor where the engine rounds twice', { skip: process.arch !== 'x64' }, async () =>
    assert.deepEqual(await run({ fma: true }, [...RELAXED, '--no-enable-fma3'], EXTREMES), [0]),
  );

  for (const wasmUrl of ['dist/wasm/lanefold.wasm', 'dist/wasm/lanefold-guest.wasm']) {
    test(`takes its binary from beside ${wasmUrl}`, async () =>
      assert.deepEqual(await run({ threads: 1, wasmUrl }, RELAXED, EXTREMES), [2 ** -24]));
  }

  test('costs only speed, and one warning, if wasmUrl lacks its binary', async (t) => {
    const wasmUrl = mkdtempSync(path.join(tmpdir(), 'lanefold-'));
    t.after(() => rmSync(wasmUrl, { recursive: true }));
    copyFileSync(new URL('lanefold.wasm', BINARY), path.join(wasmUrl, 'lanefold.wasm'));
    const startAgain = `
      const create = tf.findBackendFactory('lanefold');
      tf.removeBackend('lanefold');
      await null;
      tf.registerBackend('lanefold', create);
      assert.ok(await tf.setBackend('lanefold'));`;
    const warning = /^lanefold: [^\n]* without fma: cannot read \S*lanefold-fma\.wasm [^\n]*\n$/;
    assert.deepEqual(await run({ wasmUrl }, RELAXED, EXTREMES + startAgain, warning), [0]);
    assert.deepEqual(await run({ wasmUrl, fma: false }, RELAXED, EXTREMES), [0]);
  });

  test('agrees with the plain loops within the error bound, and leaves reductions alone', async () => {
    const body = `
      let seed = 0;
      const random = (...shape) => tf.randomUniform(shape, 0, 1, 'float32', ++seed);
      const x = random(2, 9, 11, 19);
      print([
        tf.sum(x, [1, 2]),
        tf.matMul(random(37, 300), random(300, 21)),
        tf.conv2d(x, random(3, 3, 19, 2), 2, 'same'),
        tf.fused.conv2d({ x, filter: random(3, 3, 19, 7), strides: 1, pad: 'same', bias: random(7), activation: 'relu' }),
        tf.depthwiseConv2d(x, random(5, 5, 19, 1), 1, 'same'),
        tf.engine().runKernel(
          'DepthwiseConv2dNativeBackpropFilter',
          { x, dy: random(...x.shape) },
          { strides: 1, pad: 'same', filterShape: [3, 3, 19, 1] },
        ),
      ].map((y) => [...y.dataSync()]));`;
    const [[sums, ...plain], [fmaSums, ...withFma]] = await Promise.all(
      [false, true].map((fma) => run({ fma }, RELAXED, body)),
    );
    assert.deepEqual(fmaSums, sums);
    for (const [i, values] of plain.entries()) {
      assert.notDeepEqual(withFma[i], values, `result ${i}`);
      // No term is negative, so each value is the sum of its products' magnitudes.
      assert.ok(values.every((y, j) => Math.abs(withFma[i][j] - y) <= 320 * 2 ** -24 * y));
    }
  });

  test('gives the same bits once weights are packed, or a padding is folded', async () => {
    const body = `
      const random = (...shape) => tf.randomNormal(shape, 0, 1, 'float32', 1);
      const [weights, filter] = [random(256, 128), random(5, 5, 8, 32)];
      const f = compile((rows, image) => [
        tf.matMul(rows, weights),
        tf.conv2d(tf.pad(image, [[0, 0], [1, 1], [1, 1], [0, 0]]), filter, 1, 'valid'),
      ]);
      const rows = random(4, 256);
      const unpacked = tf.matMul(rows, weights);
      const calls = [1, 2, 3].map(() => f(rows, random(1, 3, 3, 8)));
      assert.ok(f.explain().replayed);
      const kinds = (results) => new Set(results.map((y) => y.dataSync().join())).size;
      print([kinds([unpacked, ...calls.map(([y]) => y)]), kinds(calls.map(([, y]) => y))]);`;
    assert.deepEqual(await run({ fma: true }, RELAXED, body), [1, 1]);
  });

  test('gives the same bits once a large matrix is packed, as floats or as halves', async () => {
    const body = `
      const random = (...shape) => tf.randomNormal(shape, 0, 1, 'float32', 1);
      const kinds = [];
      for (const rows of [random(1, 520), tf.mul(random(1, 520), 1e-42), random(13, 520)]) {
        for (const transposed of [false, true]) {
          const floats = transposed ? random(261, 520) : random(520, 261);
          for (const weights of [floats, tf.div(tf.round(tf.mul(floats, 300)), 2 ** 22)]) {
            const bits = () => new Int32Array(tf.matMul(rows, weights, false, transposed).dataSync().buffer);
            kinds.push(new Set([1, 2, 3].map(() => bits().join())).size);
          }
        }
      }
      print(kinds);`;
    assert.deepEqual(await run({ fma: true }, RELAXED, body), Array(12).fill(1));
  });

  test('gives a sum that underflows the same sign, whatever is skipped or packed', async () => {
    // Every sum is of zeros and of one product that underflows from below, first or last.
    const body = `
      const signs = new Set();
      for (const at of [0, 255]) {
        const weights = tf.fill([256, 128], -1e-30);
        const mixed = tf.tile(tf.tensor([-1e-30, 1e-30], [2, 1]), [128, 128]);
        const row = tf.mul(tf.oneHot([at], 256), 1e-30);
        const bias = tf.fill([128], -0);
        for (const b of [weights, mixed]) {
          for (const count of [4, 65]) {
            const sparse = tf.tile(row, [count, 1]);
            const amongDense = tf.concat([row, tf.ones([count - 1, 256])]);
            for (const a of [sparse, sparse, sparse, amongDense]) {
              for (const y of [tf.matMul(a, b), tf.fused.matMul({ a, b, bias })]) {
                signs.add(String(1 / y.dataSync()[0]));
              }
            }
          }
        }
      }
      const [x, filter] = [tf.fill([1, 9, 9, 16], 1e-30), tf.fill([3, 3, 16, 1], -1e-30)];
      for (const activation of ['linear', 'relu']) {
        const y = tf.fused.depthwiseConv2d({ x, filter, strides: 1, pad: 'same', activation });
        for (const value of y.dataSync()) signs.add(String(1 / value));
      }
      print([...signs]);`;
    assert.deepEqual(await run({}, RELAXED, body), ['Infinity']);
  });

  test('must be a flag, and set before the start', async () => {
    const body = `assert.throws(() => configure({ fma: 1 }), /fma must be true or false/);
                  assert.throws(() => configure({ fma: false }), /fma must be set before/);
                  print(0);`;
    await run({}, [], body);
  });

  test('its binary has no data for the loader to place', () => {
    const bytes = readFileSync(BINARY);
    // The first subsection of dylink.0: its type, its size, and then the bytes of data.
    assert.equal(bytes[bytes.indexOf('dylink.0') + 'dylink.0'.length + 2], 0);
  });
});
