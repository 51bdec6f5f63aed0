import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { before, test } from 'node:test';
import { root, run } from '../../scripts/lib/process.mjs';
import { runModule, runNode } from '../support/node.mjs';

const NAME = '@tensorflow/tfjs-node';
const LIBRARIES = {
  'face-api': '@vladmandic/face-api@1.7.15',
  human: '@vladmandic/human@3.3.6',
  upscaler: 'upscaler@1.0.0',
};

/** Follows the recipe of docs/libraries.md, in an application that has the package and TF.js. */
export function testTfjsNode(cwd) {
  before(async () => {
    const page = readFileSync(path.join(root, 'docs/libraries.md'), 'utf8');
    const [recipe] = page.match(/^cp -r [^`]*/m);
    const older = { name: 'older', version: '1.0.0', dependencies: { [NAME]: '^3.0.0' } };
    mkdirSync(path.join(cwd, 'older'));
    writeFileSync(path.join(cwd, 'older/package.json'), JSON.stringify(older));
    writeFileSync(path.join(cwd, 'older/index.js'), `module.exports = require('${NAME}');`);
    const packages = [...Object.values(LIBRARIES), '$(npm pack --silent ./older)'];
    const install = `npm install --ignore-scripts ${packages.join(' ')}`;
    const quickly = 'export npm_config_prefer_offline=1 npm_config_audit=0';
    await run('sh', ['-ec', [quickly, recipe, install].join('\n')], { cwd, output: 'captured' });
  });

  test('import finds its names, and so does a library that depends on another version', async () => {
    const source = `import { node, tensor } from '${NAME}';
      import older from 'older';
      import * as tf from 'lanefold/node';
      console.log(node === tf.node && older.node === tf.node && tensor === tf.tensor);`;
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
