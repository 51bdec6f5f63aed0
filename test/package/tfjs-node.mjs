import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { before, test } from 'node:test';
import { root, run } from '../../scripts/lib/process.mjs';
import { runModule, runNode } from '../support/node.mjs';

const LIBRARIES = {
  'face-api': '@vladmandic/face-api@1.7.15',
  human: '@vladmandic/human@3.3.6',
  upscaler: 'upscaler@1.0.0',
};

/** Follows the recipe of docs/node.md, in an application that has the package and TF.js. */
export function testTfjsNode(cwd) {
  before(async () => {
    const page = readFileSync(path.join(root, 'docs/node.md'), 'utf8');
    const [recipe] = page.match(/^cp -r [^`]*/m);
    const install = `npm install ${Object.values(LIBRARIES).join(' ')}`;
    const quickly = 'export npm_config_prefer_offline=1 npm_config_audit=0';
    await run('sh', ['-ec', [quickly, recipe, install].join('\n')], { cwd, output: 'captured' });
  });

  test('import finds the names', async () => {
    const source = `import { node, tensor } from '@tensorflow/tfjs-node';
      import * as tf from 'lanefold/node';
      console.log(node === tf.node && tensor === tf.tensor);`;
    assert.equal((await runModule(source, { cwd })).stdout.trim(), 'true');
  });

  for (const library of Object.keys(LIBRARIES)) {
    test(`${library} runs on our backend, silently, and finds what it does on cpu`, async () => {
      const { stdout, stderr } = await runNode(['tfjs-node.cjs', library], { cwd });
      assert.equal(stderr, '');
      const { isOurs, ours, cpu } = JSON.parse(stdout);
      assert.ok(isOurs);
      assert.ok(cpu.length > 0);
      assert.equal(ours.length, cpu.length);
      const theirs = cpu.flat();
      assert.ok(ours.flat().every((x, i) => Math.abs(x - theirs[i]) < 0.005));
    });
  }
}
