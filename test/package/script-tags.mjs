import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';
import { BROWSERS, skipWithout } from '../support/browser.mjs';
import { ISOLATION } from '../support/server.mjs';
import { expected, serveDuring, useBrowser } from './pages.mjs';

const PLAIN_FILES = '/node_modules/lanefold/dist/wasm/';

export function testScriptTags(app) {
  const binary = readFileSync(path.join(app, PLAIN_FILES, 'lanefold.wasm'));
  mkdirSync(path.join(app, 'truncated'));
  writeFileSync(path.join(app, 'truncated/lanefold.wasm'), binary.subarray(0, -1));

  for (const name of BROWSERS) {
    describe(name, { skip: skipWithout(name) }, () => {
      const visit = useBrowser(name);
      const open = async (t, query, serverOptions) => {
        const { url, requests } = await serveDuring(t, app, serverOptions);
        const page = `${url}scripts.html?${new URLSearchParams(query)}`;
        const nested = query.worker && serverOptions.headers === ISOLATION && requests;
        return { ...(await visit(page, { nested })), requests };
      };
      testPlaces(open);
      testCamera(open, app);
      testBothScripts(open);
      testPolicy(open);
      testWasmUrl(open);
      testFailures(open);
      test('a script tag that comes before TF.js says so', async (t) => {
        const { url } = await serveDuring(t, app);
        const { outcome, messages } = await visit(`${url}wrong-order.html`);
        assert.deepEqual(outcome, ['attach']);
        assert.ok(messages.includes('lanefold: put the script tag for TensorFlow.js first'));
      });
    });
  }
}

function testPlaces(open) {
  for (const check of ['backend', 'accelerate', 'core']) {
    for (const isolated of [false, true]) {
      for (const worker of ['', 'yes']) {
        const title = `${check} in a${isolated ? 'n isolated' : ''} ${worker ? 'worker' : 'page'}`;
        test(title, async (t) => {
          const { outcome } = await open(
            t,
            { check, worker },
            { headers: isolated ? ISOLATION : {} },
          );
          assert.deepEqual(outcome, expected(check, isolated));
        });
      }
    }
  }
}

function testCamera(open, app) {
  const check = async (t, query, headers) => {
    const { outcome } = await open(t, { check: 'camera', ...query }, { headers });
    assert.deepEqual(outcome, { backend: 'lanefold' });
  };
  test('pictures in a page, also from another origin', async (t) => {
    const { url } = await serveDuring(t, app);
    await check(t, { foreign: `${url}picture.svg` }, {});
  });
  test('pictures in an isolated page, whose heap is shared', (t) => check(t, {}, ISOLATION));
  test('pictures in a worker', (t) => check(t, { worker: 'yes' }, {}));
}

function testBothScripts(open) {
  for (const reversed of ['', 'yes']) {
    test(`two scripts share one heap and its settings, ${reversed ? "accelerate's" : "the backend's"} first`, async (t) => {
      const { outcome } = await open(t, { check: 'both', reversed }, {});
      const each = { replays: true, holds: true, isLimited: true };
      assert.deepEqual(outcome, { wasm: each, lanefold: each });
    });
  }
}

function testPolicy(open) {
  const strict = "default-src 'self' 'wasm-unsafe-eval'";
  const withPolicy = (policy) => ({ headers: { ...ISOLATION, 'Content-Security-Policy': policy } });

  for (const check of ['backend', 'core']) {
    test(`${check} under a strict policy, which refuses our workers`, async (t) => {
      const { outcome } = await open(t, { check, parts: 1, refusesWorkers: 1 }, withPolicy(strict));
      assert.deepEqual(outcome, expected(check, false));
    });
  }

  test('accelerate under a strict policy, and with no cpu backend', async (t) => {
    const headers = { 'Content-Security-Policy': strict };
    const { outcome } = await open(t, { check: 'accelerate', parts: 1 }, { headers });
    assert.deepEqual(outcome, expected('accelerate', false));
  });

  test('threads under a policy that allows blob: workers', async (t) => {
    const options = withPolicy(`${strict}; worker-src blob:`);
    const { outcome } = await open(t, { check: 'backend', parts: 1 }, options);
    assert.deepEqual(outcome, expected('backend', true));
  });

  test('a policy that forbids WebAssembly is named', async (t) => {
    const result = await open(t, { check: 'backend', parts: 1 }, withPolicy("default-src 'self'"));
    assertFellBack(result, /cannot compile lanefold\.wasm.*add 'wasm-unsafe-eval'/s);
  });
}

function testWasmUrl(open) {
  for (const [check, file] of [
    ['backend', 'lanefold.wasm'],
    ['core', 'lanefold-core.wasm'],
  ]) {
    test(`${check} from wasmUrl, served with the wrong MIME type`, async (t) => {
      const options = { headers: ISOLATION, types: { '.wasm': 'text/html' } };
      const { outcome, requests } = await open(t, { check, wasmUrl: PLAIN_FILES }, options);
      assert.deepEqual(outcome, expected(check, true));
      // The backend also asks for its loops with fma, where the engine can use them.
      const optional = check === 'backend' && `${PLAIN_FILES}lanefold-fma.wasm`;
      assert.deepEqual(
        requests.filter((url) => url.endsWith('.wasm') && url !== optional),
        [PLAIN_FILES + file],
      );
    });
  }
}

function testFailures(open) {
  for (const [title, query, message] of [
    [
      'a missing file',
      { wasmUrl: '/nowhere' },
      /\/nowhere\/lanefold\.wasm \(HTTP status 404\)\. Copy/,
    ],
    ['a corrupt file', { wasmUrl: '/truncated' }, /\/truncated\/lanefold\.wasm is corrupt.* Copy/],
    ['an engine without SIMD', { noSimd: 1 }, /no WebAssembly SIMD\. Use/],
  ]) {
    test(`${title} gives one message, and another backend`, async (t) => {
      assertFellBack(await open(t, { check: 'backend', parts: 1, ...query }), message);
    });
  }
}

function assertFellBack({ outcome, messages }, pattern) {
  assert.deepEqual(outcome, { sum: 3, backend: 'cpu' });
  const ours = messages.filter((message) => message.includes('lanefold: '));
  assert.equal(ours.length, 1, messages.join('\n'));
  assert.match(ours[0], pattern);
}
