import assert from 'node:assert/strict';
import { copyFileSync, cpSync, readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { describe, test } from 'node:test';
import * as esbuild from 'esbuild';
import { findToolchain } from '../../scripts/lib/toolchain.mjs';
import { runModule, runNode } from '../support/node.mjs';
import { install, temporaryFolder } from './install.mjs';

const { prefix } = await findToolchain();
const NODES = { [process.version]: process.execPath, current: prefix && `${prefix}/bin/node` };

const lastJson = ({ stdout }) => JSON.parse(stdout.trim().split('\n').at(-1));

export function testNode(app, tarball) {
  for (const [name, node] of Object.entries(NODES)) {
    const skip =
      !node && "the current Node is that of conda-forge's toolchain, which is not in use";
    describe(name, { skip }, () => testOneNode({ node, cwd: app }));
  }

  test('lanefold/core works with nothing else installed', async () => {
    const cwd = await install(tarball);
    const installed = readdirSync(path.join(cwd, 'node_modules')).filter((name) => name[0] !== '.');
    assert.deepEqual(installed, ['lanefold']);
    for (const file of ['checks.js', 'models.js', 'watch-workers.js']) {
      copyFileSync(path.join(app, file), path.join(cwd, file));
    }
    const source = `import * as core from 'lanefold/core';
      import { checkCore } from './checks.js';
      console.log(JSON.stringify(await checkCore(core)));`;
    for (const node of Object.values(NODES).filter(Boolean)) {
      assert.deepEqual(lastJson(await runModule(source, { node, cwd })), { mean: [2, 3.5] });
    }
  });

  test('accelerate() works where no cpu backend can be found', async () => {
    const cwd = temporaryFolder();
    const packages = ['lanefold', '@tensorflow/tfjs-core', '@tensorflow/tfjs-backend-wasm'];
    for (const name of [...packages, 'long', 'seedrandom']) {
      const [from, to] = [app, cwd].map((folder) => path.join(folder, 'node_modules', name));
      cpSync(from, to, { recursive: true, dereference: true });
    }
    const source = `import * as tf from '@tensorflow/tfjs-core';
      import '@tensorflow/tfjs-backend-wasm';
      import { accelerate } from 'lanefold/accelerate';
      await accelerate();
      console.log(JSON.stringify(tf.cumsum([[1, 2, 4]], -1).arraySync()));`;
    assert.deepEqual(lastJson(await runModule(source, { cwd })), [[1, 3, 7]]);
  });

  test('bundled for a server, it runs with no node_modules', async () => {
    const cwd = temporaryFolder();
    const contents = `const tf = require('@tensorflow/tfjs-core');
      require('lanefold');
      tf.setBackend('lanefold').then((ok) => console.log(ok, tf.sum([1, 2]).arraySync()));`;
    const outfile = path.join(cwd, 'server.cjs');
    const stdin = { contents, resolveDir: app };
    await esbuild.build({ stdin, outfile, bundle: true, platform: 'node' });
    assert.equal((await runNode([outfile], { cwd })).stdout.trim(), 'true 3');
  });

  test('so does lanefold/node, with its pictures', async () => {
    const cwd = temporaryFolder();
    const contents = `const { node, fill } = require('lanefold/node');
      Promise.all([node.encodeJpeg, node.encodePng].map((encode) => encode(fill([1, 1, 1], 128))))
        .then((files) => console.log(files.map((file) => node.decodeImage(file).dataSync()).join()));`;
    const outfile = path.join(cwd, 'server.cjs');
    const stdin = { contents, resolveDir: app };
    await esbuild.build({ stdin, outfile, bundle: true, platform: 'node' });
    assert.equal((await runNode([outfile], { cwd })).stdout.trim(), '128,128');
  });
}

function testOneNode(options) {
  const expected = {
    backend: { backend: 'lanefold', threads: availableParallelism() > 1 },
    accelerate: { backend: 'wasm', shared: false },
  };
  for (const args of [
    ['backend', 'import', '@tensorflow/tfjs'],
    ['backend', 'require', '@tensorflow/tfjs'],
    ['backend', 'import', '@tensorflow/tfjs-core'],
    ['backend', 'require', '@tensorflow/tfjs-core'],
    ['backend', 'import', '@tensorflow/tfjs', 'worker'],
    ['accelerate', 'import', '@tensorflow/tfjs'],
    ['accelerate', 'require', '@tensorflow/tfjs-core', 'worker'],
  ]) {
    test(args.join(' '), async () => {
      assert.deepEqual(lastJson(await runNode(['node.cjs', ...args], options)), expected[args[0]]);
    });
  }

  test('lanefold/node runs ops at once, and silently', async () => {
    const source = `import { getBackend, sum } from 'lanefold/node';
      console.log(sum([1, 2]).arraySync(), getBackend());`;
    assert.deepEqual(await runModule(source, options), { stdout: '3 lanefold\n', stderr: '' });
  });

  test('import and require reach one instance, and only the main entry registers', async () => {
    const source = `import { createRequire } from 'node:module';
      import * as tf from '@tensorflow/tfjs-core';
      import 'lanefold/accelerate';
      import 'lanefold/attach';
      import 'lanefold/core';
      import 'lanefold/ops';
      const before = Boolean(tf.findBackendFactory('lanefold'));
      const { configure } = await import('lanefold');
      const same = configure === createRequire(process.cwd() + '/')('lanefold').configure;
      console.log(JSON.stringify([before, same, Boolean(tf.findBackendFactory('lanefold'))]));`;
    assert.deepEqual(lastJson(await runModule(source, options)), [false, true, true]);
  });

  test('importing loads nothing; using adds no global or handler, and needs no eval', async () => {
    const source = `import assert from 'node:assert/strict';
      import * as tf from '@tensorflow/tfjs-core';
      import '@tensorflow/tfjs-backend-cpu';
      const state = () => ({
        globals: Object.getOwnPropertyNames(globalThis),
        handlers: process.eventNames().map((name) => [name, process.listenerCount(name)]),
      });
      const before = state();
      let compiled = 0;
      WebAssembly.Module = new Proxy(WebAssembly.Module, {
        // The probes for features are smaller, and the loops for fma too.
        construct: (Module, [bytes]) => ((compiled += bytes.length > 300_000), new Module(bytes)),
      });

      for (const entry of ['', '/accelerate', '/ops']) await import('lanefold' + entry);
      const core = await import('lanefold/core');
      await new Promise((resolve) => setTimeout(resolve, 100));
      assert.equal(compiled, 0);

      assert.ok(await tf.setBackend('lanefold'));
      tf.sum(tf.ones([2048, 2048]));
      await core.init();
      assert.equal(compiled, 2);
      assert.deepEqual(state(), before);`;
    await runModule(source, { ...options, flags: ['--disallow-code-generation-from-strings'] });
  });
}
