import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { declareMemory, loadModule } from '../support/internals.mjs';
import { runModule } from '../support/node.mjs';
import { serve } from '../support/server.mjs';

const folder = fileURLToPath(new URL('../../dist/wasm', import.meta.url));
const file = path.join(folder, 'lanefold.wasm');
const scratch = mkdtempSync(path.join(tmpdir(), 'lanefold-'));
after(() => rmSync(scratch, { recursive: true }));

function write(name, bytes) {
  writeFileSync(path.join(scratch, name), bytes);
  return path.join(scratch, name);
}

test('memory is shared only when there are threads to share it', async () => {
  const isShared = async (threads) =>
    (await loadModule({ threads })).memory.buffer instanceof SharedArrayBuffer;
  assert.equal(await isShared(1), false);
  assert.equal(await isShared(2), availableParallelism() > 1);
});

test('the memory import is found behind imports of every other kind', () => {
  const field = (name, ...description) => [1, 109, 1, name.charCodeAt(0), ...description];
  const imports = [
    ...field('f', 0, 0),
    ...field('t', 1, 0x70, 1, 1, 0x80, 1),
    ...field('g', 3, 0x7f, 0),
    ...field('m', 2, 3, 2, 0x80, 0x80, 4),
  ];
  const header = [0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0];
  const bytes = new Uint8Array([...header, 2, imports.length + 1, 4, ...imports]);
  for (const shared of [false, true]) {
    const limits = declareMemory(bytes, shared);
    assert.deepEqual(limits, { initial: 2, maximum: 65536, shared });
    const t = new WebAssembly.Table({ element: 'anyfunc', initial: 1, maximum: 128 });
    const link = (m) =>
      new WebAssembly.Instance(new WebAssembly.Module(bytes), { m: { f() {}, t, g: 0, m } });
    link(new WebAssembly.Memory(limits));
    assert.throws(
      () => link(new WebAssembly.Memory({ ...limits, shared: !shared })),
      WebAssembly.LinkError,
    );
  }
});

test('wasmUrl takes a folder or a file, as a path or a URL', async (t) => {
  const server = await serve(folder, { base: '/assets/', types: { '.wasm': 'text/plain' } });
  t.after(() => server.close());
  for (const wasmUrl of [
    folder,
    `${folder}/`,
    path.relative('.', folder),
    file,
    write('renamed-4f2a.wasm', readFileSync(file)),
    pathToFileURL(folder),
    pathToFileURL(file).href,
    server.url,
    new URL(`${server.url}lanefold.wasm?v=1`),
    `${server.url.slice(0, -1)}?v=1`,
    `data:application/wasm;base64,${readFileSync(file, 'base64')}`,
  ]) {
    const module = await loadModule({ wasmUrl, threads: 1 });
    assert.ok(module.allocate(16) > 0);
  }
  assert.deepEqual(server.requests, Array(3).fill('/assets/lanefold.wasm'));
});

test("one binary's file leads to its neighbours", async () => {
  const module = await loadModule({ wasmUrl: path.join(folder, 'lanefold-core.wasm'), threads: 1 });
  assert.ok(module.allocate(16) > 0);
});

test('a missing file is named, with the mend', async () => {
  await assert.rejects(
    loadModule({ wasmUrl: path.join(scratch, 'absent'), threads: 1 }),
    /cannot read .*absent\/lanefold\.wasm \(ENOENT.*Copy lanefold\/dist\/wasm\/lanefold\.wasm there/,
  );
});

test('a wrong file is refused, even one that would compile', async () => {
  const flipped = readFileSync(file);
  flipped[flipped.length - 1] ^= 1;
  const another = readFileSync(path.join(folder, 'lanefold-fma.wasm'));
  for (const bytes of ['', '<!doctype html>', flipped, another]) {
    await assert.rejects(
      loadModule({ wasmUrl: write('wrong.wasm', bytes), threads: 1 }),
      /wrong\.wasm is corrupt, or is not this version's file\. Copy/,
    );
  }
});

test('wasmModule takes the shipped file, on one thread', async () => {
  const wasmModule = new WebAssembly.Module(readFileSync(file));
  const module = await loadModule({ wasmModule, wasmUrl: 'absent', threads: 2 });
  assert.equal(module.threads, 1);
  assert.ok(module.allocate(16) > 0);
});

test("a wasmModule of another build, or of another file's, is refused", async () => {
  const stale = readFileSync(file);
  stale[stale.length - 1] ^= 1; // A digit of the stamp.
  for (const bytes of [stale, readFileSync(path.join(folder, 'lanefold-core.wasm'))]) {
    await assert.rejects(
      loadModule({ wasmModule: new WebAssembly.Module(bytes) }),
      /wasmModule is not this version's lanefold\.wasm\. Compile it from/,
    );
  }
});

/** Starts the backend in a process of its own, where it must fail once and yield to cpu. */
async function assertFallsBack(setUp, flags, pattern) {
  const { stdout, stderr } = await runModule(
    `import * as tf from '@tensorflow/tfjs-core';
     import { configure } from 'lanefold';
     ${setUp};
     console.log(await tf.setBackend('lanefold'), tf.sum([1, 2]).arraySync(), tf.getBackend());`,
    { flags },
  );
  assert.equal(stdout.trim(), 'false 3 cpu');
  assert.equal(stderr.match(/lanefold: /g).length, 1, stderr);
  assert.match(stderr, pattern);
}

test('after a missing file, TF.js carries on with another backend', () =>
  assertFallsBack("configure({ wasmUrl: 'absent' })", [], /cannot read absent\/lanefold\.wasm/));

test('and after an engine without WebAssembly', () =>
  assertFallsBack('delete globalThis.WebAssembly', [], /no WebAssembly SIMD/));

test('and after one without SIMD', { skip: process.arch !== 'x64' && 'an x64 flag' }, () =>
  assertFallsBack('', ['--no-enable-sse4-1', '--no-enable-ssse3'], /no WebAssembly SIMD/),
);
