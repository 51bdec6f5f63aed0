import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as esbuild from 'esbuild';
import { skipWithout } from '../support/browser.mjs';
import { runModule } from '../support/node.mjs';
import { serveDuring, useBrowser } from './pages.mjs';

export function testDanfo(cwd) {
  test('convolution, training, the ops and compile() agree with cpu', async () => {
    const source = `import * as tf from '@tensorflow/tfjs';
      import { compile } from 'lanefold';
      import * as ops from 'lanefold/ops';
      import workout from './workout.cjs';
      console.log(tf.version_core, await workout(tf, { compile, ...ops }));`;
    assert.equal((await runModule(source, { cwd })).stdout.trim(), '3.21.0 lanefold');
  });

  test('compileModels replays its models', async () => {
    const source = `import * as tf from '@tensorflow/tfjs';
      import { compileModels } from 'lanefold';
      import { checkModels } from './models.js';
      await tf.setBackend('lanefold');
      await checkModels(tf, compileModels);`;
    assert.equal((await runModule(source, { cwd })).stderr, '');
  });

  test('a compiled function reads each new frame', async () => {
    const source = `import * as tf from '@tensorflow/tfjs';
      import { compile } from 'lanefold';
      await tf.setBackend('lanefold');
      const frame = { data: new Uint8Array(4), width: 1, height: 1 };
      const total = compile(() => tf.browser.fromPixels(frame).sum());
      const totals = [1, 1, 2, 3].map((level) => frame.data.fill(level) && total().arraySync());
      console.log(totals.join(), total.explain().replayed);`;
    assert.equal((await runModule(source, { cwd })).stdout.trim(), '3,3,6,9 true');
  });

  test("a DataFrame's arithmetic runs on the backend", async () => {
    const source = `import { DataFrame, MinMaxScaler, tensorflow as tf } from 'danfojs';
      import 'lanefold';
      await tf.setBackend('lanefold');
      const { values } = new MinMaxScaler().fitTransform(new DataFrame({ a: [2, 4, 10] }));
      console.log(values.join(), tf.memory().heapBytesInUse > 0);`;
    assert.equal((await runModule(source, { cwd })).stdout.trim(), '0,0.25,1 true');
  });

  describe('chromium', { skip: skipWithout('chromium') }, () => {
    const visit = useBrowser('chromium');
    test('attach serves the TF.js inside its browser build', async (t) => {
      const { url } = await serveDuring(t, cwd);
      assert.equal((await visit(`${url}danfo.html`)).outcome, '0,0.25,1 true');
    });
  });

  test('the browser build imports nothing that 3.21 lacks', async () => {
    const entries = ['', '/ops', '/accelerate'].map((name) => `export * from 'lanefold${name}';`);
    const { warnings } = await esbuild.build({
      stdin: { contents: entries.join(''), resolveDir: cwd },
      bundle: true,
      write: false,
      logLevel: 'silent',
      logOverride: { 'import-is-undefined': 'error' },
    });
    assert.deepEqual(warnings, []);
  });
}
