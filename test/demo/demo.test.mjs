// The demo's static files, served under a sub-path and driven in real browsers.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import path from 'node:path';
import { after, before, describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';
import { buildDemo } from '../../scripts/lib/demo-site.mjs';
import { root } from '../../scripts/lib/process.mjs';
import { BROWSERS, launchBrowser, skipWithout } from '../support/browser.mjs';
import { runModule } from '../support/node.mjs';
import { ISOLATION, serve } from '../support/server.mjs';
import { testExplore } from './explore.mjs';
import { testImage } from './image.mjs';
import { DemoPage, eventually } from './page.mjs';
import { testModelRace, testOutdatedRace, testRace } from './race.mjs';
import { testTrain } from './train.mjs';

const site = path.join(root, 'build', 'demo-test');
await buildDemo(site);

/**
 * Runs first in each job's worker. Its long timers, which limit a backend's start, then go off when
 * a test says so, and never because the machine is busy.
 */
function holdLongTimers() {
  const { setTimeout } = globalThis;
  globalThis.setTimeout = (callback, milliseconds, ...args) => {
    if (!(milliseconds >= 10_000)) return setTimeout(callback, milliseconds, ...args);
    new BroadcastChannel('time is up').onmessage = () => callback(...args);
  };
}

/** For the workers too. Dropout and shuffling are then the same in every run. */
function seedRandom() {
  let state = 1;
  Math.random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
}

/** No test depends on how long a call takes, so the workers' timings may as well end sooner. */
function hastenClock() {
  const now = performance.now.bind(performance);
  if (!crossOriginIsolated) performance.now = () => 8 * now();
}

/** For the page, whose only long timer says that a download has stalled. */
function shortenLongTimers() {
  const { setTimeout } = globalThis;
  globalThis.setTimeout = (callback, milliseconds, ...args) =>
    setTimeout(callback, Math.min(milliseconds, 3000), ...args);
}

function runFirst(script, ...functions) {
  const file = path.join(site, script);
  writeFileSync(
    file,
    functions.map((code) => `(${code})();`).join('') + readFileSync(file, 'utf8'),
  );
}
runFirst('worker.js', holdLongTimers, seedRandom, hastenClock);
runFirst('main.js', shortenLongTimers);

/** Gives a host like `serve`, which answers requests that match `held` only after `release()`. */
const stalling = (held) => async (folder, options) => {
  const origin = await serve(folder, options);
  const gate = new EventEmitter();
  const released = once(gate, 'open');
  const front = createServer(async ({ url }, response) => {
    if (held.test(url)) await released;
    get(new URL(url, origin.url), (answer) => {
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    }).on('error', () => response.destroy()); // The origin may close with a request under way.
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  return {
    url: Object.assign(new URL(origin.url), { port: front.address().port }).href,
    release: () => gate.emit('open'),
    close() {
      front.close().closeAllConnections();
      return origin.close();
    },
  };
};

/**
 * Launches a browser for the enclosing suite. The function returned opens the page for the suite
 * that it is called in, whose tests get it from the function that this returns in turn.
 */
function launch(browserName) {
  let browser;
  before(async () => {
    browser = await launchBrowser(browserName);
  });
  after(() => browser?.close());

  return function visit({ folder = site, headers, host = serve, hash = '', ready } = {}) {
    let server;
    let demo;
    before(async () => {
      server = await host(folder, { base: '/some/where/', headers });
      demo = await Object.assign(await DemoPage.open(browser, server.url + hash, ready), {
        server,
      });
    });
    after(() => Promise.all([demo?.page.close(), server?.close()]));
    return () => demo;
  };
}

function testOpening(open, { threads }) {
  it('measures its headline and its first picture unasked', async () => {
    const demo = open();
    await demo.waitFor('#image-timing', /Timed|failed/);
    await demo.waitFor('#headline-verdict', /[^…]$/);
    assert.match(await demo.text('#headline-verdict'), /(× \w+ than|as fast as) stock wasm$/);
    assert.deepEqual(await demo.texts('#headline-chart .accuracy'), [
      'Exact: gives 200',
      'Off by 2.7%: gives 194.59, not 200',
    ]);
    assert.match(await demo.text('#image-status'), /1,280 × 720\. Measured/);
    assert.match(await demo.text('#image-brightest'), /^x 8[67]\d, y (29|30)\d$/, 'the sun');
    assert.equal(await demo.page.$eval('#race-threads', (box) => !box.disabled), threads);
    assert.deepEqual(demo.errors, []);
  });
}

function testWholePage(open, browserName) {
  it('fits a phone with large text, results and all', async () => {
    const demo = open();
    await demo.sized(320, 640, '175%', async () => {
      assert.deepEqual(await demo.overflowing(), []);
      assert.deepEqual(await demo.wrappedNumbers(), []);
    });
  });

  it('links to a manual and to licences that a browser shows', async () => {
    const { page } = open();
    const links = await page.$$eval('nav a:last-child, footer a', (all) => all.map((a) => a.href));
    const [manual, licences] = await Promise.all(links.map((link) => fetch(link)));
    assert.match(await manual.text(), /<h1 id="lanefold">.*npm pack/s);
    assert.match(licences.headers.get('Content-Type'), /^text\/plain/);
  });

  // The rest does not depend on the browser, or cannot be asked of Firefox.
  if (browserName !== 'chromium') return;

  it('has snippets that run as they are, with only what it says to install', async () => {
    const demo = open();
    await demo.choose('explore', 'std', '3, 8', [0]);
    const installed = (await demo.text('#install')).replace(/\S+\/(\w+)-\S+\.tgz/, '$1').split(' ');
    for (const [id, printed] of [
      ['#setup', /^Tensor\s+3\nlanefold\n$/],
      ['#explore-code', /^lanefold\n$/],
    ]) {
      const source = await demo.text(id);
      for (const [, name] of source.matchAll(/^import .*'((@[\w-]+\/)?[\w-]+).*';$/gm)) {
        assert.ok(installed.includes(name), name);
      }
      assert.match((await runModule(`${source}\nconsole.log(tf.getBackend());`)).stdout, printed);
    }
  });

  it('is light or dark as the system is', async () => {
    const { page } = open();
    const lightness = async (value) => {
      await page.emulateMediaFeatures([{ name: 'prefers-color-scheme', value }]);
      const colour = await page.$eval('body', (body) => getComputedStyle(body).backgroundColor);
      return Number(/\d+/.exec(colour));
    };
    assert.ok((await lightness('light')) > 200);
    assert.ok((await lightness('dark')) < 50);
  });

  it('names every control and figure for screen readers', async () => {
    const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
    const nodes = flatten(await open().page.accessibility.snapshot());
    const roles = ['button', 'textbox', 'combobox', 'checkbox', 'radio', 'link', 'image'];
    const controls = nodes.filter(({ role }) => roles.includes(role));
    assert.ok(controls.length > 30);
    assert.deepEqual(
      controls.filter(({ name }) => !name),
      [],
    );
  });
}

function testTidiness(open) {
  it('has logged no error, and asked for nothing outside its own folder', () => {
    const { errors, requests, page } = open();
    assert.deepEqual(errors, []);
    const outside = requests.filter(
      (url) => !url.startsWith(page.url()) && !/^(blob|data):/.test(url),
    );
    assert.deepEqual(outside, []);
  });
}

it('has a manual whose links and pictures all lead somewhere', () => {
  const pages = readdirSync(site, { recursive: true }).filter((file) => file.endsWith('.html'));
  assert.ok(pages.some((file) => file.startsWith('manual/docs/')));
  for (const file of pages) {
    const page = pathToFileURL(path.join(site, file));
    for (const [, link] of readFileSync(page, 'utf8').matchAll(/ (?:href|src)="([^":]*)"/g)) {
      const target = new URL(link, page);
      const id = target.hash && ` id="${decodeURIComponent(target.hash.slice(1))}"`;
      assert.ok(readFileSync(target, 'utf8').includes(id), `${link} in ${file}`);
    }
  }
});

function testIn(browserName) {
  const visit = launch(browserName);

  // A remote-controlled Firefox can hang as the stock backend starts its threads.
  if (browserName === 'chromium') {
    describe('isolated', () => {
      const open = visit({ headers: ISOLATION });
      testOpening(open, { threads: true });
      testModelRace(open);
      testOutdatedRace(open);
      testTidiness(open);
    });
  }

  describe('on a plain host', () => {
    const open = visit();
    testOpening(open, { threads: false });
    if (browserName === 'firefox') testModelRace(open);
    describe('Race', () => testRace(open));
    describe('Train', () => testTrain(open, browserName));
    describe('Explore', () => testExplore(open));
    describe('Image', () => testImage(open, browserName));
    testWholePage(open, browserName);
    testTidiness(open);
  });

  describe("on a host that holds up Lanefold's own code", () => {
    const open = visit({ host: stalling(/lanefold-.*\.js$/), hash: '#image', ready: /Starting/ });

    it('says so after a while', async () => {
      const { page } = open();
      const isShown = (note) => {
        for (const animation of note.getAnimations()) animation.finish();
        return getComputedStyle(note).visibility === 'visible' && note.textContent;
      };
      assert.match(await page.$eval('#explore-status .late', isShown), /Check the connection/);
      await open().waitFor('#headline-verdict', /^Still loading/);
    });

    it('starts when it comes, and stays at the section that the link named', async () => {
      const demo = open();
      const assertAtTop = async () => {
        const { top } = await demo.box('#image');
        assert.ok(Math.abs(top) < 40, `Image is at ${top}`);
      };
      await assertAtTop();
      // Not every browser holds its place as the page grows.
      await demo.page.addStyleTag({ content: '* { overflow-anchor: none }' });
      demo.server.release();
      await demo.waitFor('#explore-status', /^8 outputs/);
      await demo.waitFor('#headline-verdict', /stock wasm$/);
      await assertAtTop();
      await demo.sized(1280, 1400, '100%', () => demo.reveal('#image', 'start').then(assertAtTop));
    });
  });

  describe("on a host that lost stock's binary", () => {
    const folder = `${site}-incomplete`;
    rmSync(folder, { recursive: true, force: true });
    cpSync(site, folder, { recursive: true, filter: (file) => !file.endsWith('.wasm') });
    const open = visit({ folder });

    it('says so, and races the others', async () => {
      assert.equal(await open().waitFor('#headline-verdict', /[^…]$/), 'No comparison');
      const notes = await open().race('max', '4, 10', [1]);
      assert.match(notes.join('\n'), /^Exact.*\nFailed: stock wasm did not start.*\nExact/);
    });
  });

  describe('on a host that stalls', () => {
    const open = visit({ host: stalling(/\.wasm$/) });

    it('lets other jobs pass a download, and in the end goes on without it', async () => {
      const demo = open();
      await demo.waitFor('#image-status', /Measured/);
      assert.match(await demo.text('#headline-verdict'), /loading/i);
      // Once the headline and the picture both wait for it, Lanefold has started in each.
      await eventually(
        () => demo.requests.filter((url) => url.endsWith('.wasm')).length >= 2,
        () => `the page asked for ${demo.requests}`,
      );
      await demo.page.evaluate(() => {
        const channel = new BroadcastChannel('time is up');
        window.ticking = setInterval(() => channel.postMessage(null), 50);
      });
      await demo.waitFor('#headline-chart', /Exact.*stock wasm did not load within 15 s/);
      await demo.page.evaluate(() => clearInterval(window.ticking));
    });

    it('cancels a race by keyboard while it loads', async () => {
      const demo = open();
      await demo.press('#race-presets', 'Tiny tensor');
      await demo.page.focus('#race-cancel');
      await demo.page.keyboard.press('Enter');
      assert.equal(await demo.text('#race-status'), 'Cancelled.');
      assert.equal(await demo.focused(), 'race-start');
    });
  });
}

for (const name of BROWSERS) describe(name, { skip: skipWithout(name) }, () => testIn(name));
