import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { root, run } from '../../scripts/lib/process.mjs';

/** The most that a page may download for each binary, gzipped. */
const BUDGETS = { lanefold: 320_000, fma: 50_000, core: 300_000 };

const tool = (name, args, cwd) =>
  run(path.join(root, 'node_modules/.bin', name), args, { cwd, output: 'captured' });

/** Whether a script holds one of our binaries: gzip's header, in base64, starts a string. */
export const holdsBinary = (text) => /["'`]H4sIAAAA/.test(text);

export function testContents(app, tarball) {
  const dist = path.join(app, 'node_modules/lanefold/dist');

  test('publint is clean', () => tool('publint', ['run', '--strict', tarball], app));

  test('the types resolve in every mode', () => tool('attw', [tarball], app));

  test('a TypeScript application compiles, as ESM, as CommonJS and for a bundler', async () => {
    copyFileSync(path.join(app, 'typed.ts'), path.join(app, 'typed-too.cts'));
    const common = ['--strict', '--noEmit', '--skipLibCheck', '--target', 'es2022'];
    await tool(
      'tsc',
      [...common, '--module', 'nodenext', 'typed.ts', 'typed-too.cts', 'typed-node.ts'],
      app,
    );
    await tool('tsc', [...common, '--module', 'preserve', 'typed.ts', 'typed-node.ts'], app);
  });

  test('each binary is a chunk of its own, within the budget', (t) => {
    const chunks = readdirSync(path.join(dist, 'browser'))
      .map((file) => [file, readFileSync(path.join(dist, 'browser', file), 'utf8')])
      .filter(([, text]) => holdsBinary(text));
    assert.equal(chunks.length, Object.keys(BUDGETS).length);
    for (const [file, text] of chunks) {
      const size = gzipSync(text).length;
      t.diagnostic(`${file}: ${size} bytes gzipped`);
      assert.ok(size <= BUDGETS[file.split('-')[0]], `${file} is ${size} bytes gzipped`);
    }
  });

  test('only lanefold/node reaches the picture libraries and the whole of TF.js', () => {
    const scripts = readdirSync(dist, { recursive: true }).filter((file) => file.endsWith('.js'));
    const reaches = (file) =>
      /codecs\.js|mozjpeg|["']@tensorflow\/tfjs["']/.test(
        readFileSync(path.join(dist, file), 'utf8'),
      );
    assert.deepEqual(scripts.filter(reaches), ['node/codecs.js', 'node/node.js']);
  });

  test('no file holds a path of the machine that built it', () => {
    for (const file of readdirSync(dist, { recursive: true }).filter((name) =>
      /\.\w+$/.test(name),
    )) {
      assert.ok(!readFileSync(path.join(dist, file), 'latin1').includes(root), file);
    }
  });
}
