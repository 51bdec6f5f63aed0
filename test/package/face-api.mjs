import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { before, describe, test } from 'node:test';
import * as esbuild from 'esbuild';
import { root, run } from '../../scripts/lib/process.mjs';
import { skipWithout } from '../support/browser.mjs';
import { runModule } from '../support/node.mjs';
import { serveDuring, useBrowser } from './pages.mjs';

export function testFaceApi(cwd) {
  test('lanefold/attach loads with no TF.js installed', async () => {
    assert.ok(!existsSync(path.join(cwd, 'node_modules/@tensorflow')));
    const source = "import { attach } from 'lanefold/attach'; console.log(typeof attach);";
    assert.equal((await runModule(source, { cwd })).stdout.trim(), 'function');
  });

  test("its types take face-api's tensors", async () => {
    const flags = ['--strict', '--noEmit', '--target', 'es2022', '--module', 'preserve'];
    const tsc = path.join(root, 'node_modules/.bin/tsc');
    await run(tsc, [...flags, '--skipLibCheck', 'faces-typed.ts'], { cwd, output: 'captured' });
  });

  describe('chromium', { skip: skipWithout('chromium') }, () => {
    const visit = useBrowser('chromium');
    const options = { bundle: true, format: 'esm', splitting: true, outdir: 'out' };
    before(() =>
      esbuild.build({
        ...options,
        absWorkingDir: cwd,
        entryPoints: ['faces-main.js', 'human-main.js'],
      }),
    );

    test("Human's models are replayed, to the same faces", async (t) => {
      const { url } = await serveDuring(t, cwd, { types: { '.jpg': 'image/jpeg' } });
      const { backend, asWritten, replayed, reasons } = (await visit(`${url}human.html`)).outcome;
      assert.ok(asWritten.length > 0);
      assert.deepEqual(replayed, asWritten);
      assert.deepEqual([backend, ...new Set(reasons)], ['lanefold', 'replayed']);
    });

    for (const page of ['scripts', 'bundled']) {
      test(`${page}: the faces are those that cpu finds, and nothing is logged`, async (t) => {
        const { url } = await serveDuring(t, cwd, { types: { '.jpg': 'image/jpeg' } });
        const { outcome, messages } = await visit(`${url}faces-${page}.html`);
        assert.deepEqual(messages, []);
        assert.equal(outcome.variance, 1);
        assert.ok(outcome.cpu.length > 0);
        assert.equal(outcome.lanefold.length, outcome.cpu.length);
        const theirs = outcome.cpu.flat();
        const gap = Math.max(...outcome.lanefold.flat().map((x, i) => Math.abs(x - theirs[i])));
        t.diagnostic(`${outcome.cpu.length} faces, ${gap} pixels apart at most`);
        assert.ok(gap < 0.01);
      });
    }
  });
}
