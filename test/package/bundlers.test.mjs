// Each bundler gets its entry and its output folder, and otherwise its defaults.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import * as esbuild from 'esbuild';
import * as vite from 'vite';
import webpack from 'webpack';
import { BROWSERS, skipWithout } from '../support/browser.mjs';
import { ISOLATION } from '../support/server.mjs';
import { holdsBinary } from './contents.mjs';
import { installApp, pack } from './install.mjs';
import { expected, serveDuring, useBrowser } from './pages.mjs';

const PARTS = ['backend', 'accelerate', 'core', 'worker'];

function writePage(folder, attributes) {
  writeFileSync(path.join(folder, 'index.html'), `<!doctype html><script ${attributes}></script>`);
}

async function runEsbuild(options) {
  const { warnings } = await esbuild.build({ bundle: true, logLevel: 'silent', ...options });
  assert.deepEqual(
    warnings.filter(({ location }) => location.file.includes('lanefold/dist')),
    [],
  );
}

const BUILDS = {
  'vite-build': {
    build: (app, outDir) =>
      vite.build({ root: app, base: './', logLevel: 'error', build: { outDir } }),
  },
  webpack: {
    async build(app, out) {
      const config = {
        context: app,
        entry: './main.js',
        mode: 'production',
        output: { path: out },
      };
      const { errors, warnings } = (await promisify(webpack)(config)).toJson('errors-warnings');
      const notOfSize = warnings.filter(({ message }) => !/size limit|performance/.test(message));
      assert.deepEqual([...errors, ...notOfSize], []);
      writePage(out, 'src="main.js"');
    },
  },
  'esbuild-split': {
    async build(app, outdir) {
      const entryPoints = ['main.js', 'worker.js'];
      await runEsbuild({
        absWorkingDir: app,
        entryPoints,
        outdir,
        format: 'esm',
        splitting: true,
        minify: true,
      });
      writePage(outdir, 'type="module" src="main.js"');
    },
  },
  'esbuild-union': {
    parts: ['backend'],
    async build(app, outdir) {
      await runEsbuild({ absWorkingDir: app, entryPoints: ['union.js'], outdir });
      writePage(outdir, 'src="union.js"');
    },
  },
};

function testBundlers(app) {
  const built = {};
  for (const name of BROWSERS) {
    describe(name, { skip: skipWithout(name) }, () => {
      const visit = useBrowser(name);
      for (const [bundler, { build, parts = PARTS }] of Object.entries(BUILDS)) {
        for (const part of parts) {
          test(`${bundler}: ${part}`, async (t) => {
            built[bundler] ??= build(app, path.join(app, bundler));
            await built[bundler];
            await testBuilt(t, visit, app, bundler, part);
          });
        }
      }
      describe('vite dev server', () => testDevServer(visit, app));
    });
  }
}

async function testBuilt(t, visit, app, bundler, part) {
  // Minifiers break the stock backend's own threads, so accelerate() is isolated only by script tag.
  const isolated = part !== 'accelerate';
  const { url, requests } = await serveDuring(t, app, { headers: isolated ? ISOLATION : {} });
  const { outcome } = await visit(`${url}${bundler}/?check=${part}`, {
    nested: part === 'worker' && requests,
  });
  assert.deepEqual(outcome, expected(part === 'worker' ? 'backend' : part, isolated));

  const binaries = requests
    .map((request) => path.join(app, request))
    .filter((file) => file.endsWith('.js') && existsSync(file))
    .filter((file) => holdsBinary(readFileSync(file, 'utf8')));
  // The loops with fma may be a small chunk of their own, which only the backend loads.
  const sizes = [...new Set(binaries)].map((file) => statSync(file).size);
  const small = sizes.filter((size) => size < 100_000).length;
  assert.equal(sizes.length - small, 1, `the page loaded ${binaries}`);
  assert.ok(small <= (part === 'core' ? 0 : 1), `the page loaded ${binaries}`);
}

function testDevServer(visit, app) {
  let server;
  before(async () => {
    server = await vite.createServer({
      root: app,
      logLevel: 'error',
      server: { host: '127.0.0.1', port: 0 },
    });
    await server.listen();
  });
  after(() => server?.close());

  for (const part of PARTS) {
    test(`vite-dev: ${part}`, async () => {
      const { outcome } = await visit(`${server.resolvedUrls.local[0]}?check=${part}`);
      assert.deepEqual(outcome, expected(part === 'worker' ? 'backend' : part, false));
    });
  }
}

testBundlers(await installApp(await pack()));
