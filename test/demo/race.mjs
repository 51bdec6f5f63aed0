import assert from 'node:assert/strict';
import { it } from 'node:test';
import { eventually } from './page.mjs';

/** The relative error that a row states. */
function errorIn(note) {
  if (note.startsWith('Exact')) return 0;
  const [, amount, percent] =
    /^Off by ([\d.e-]+)(%?)/.exec(note.replace('−', '-')) ?? assert.fail(note);
  return percent ? amount / 100 : Number(amount);
}

export function testModelRace(open) {
  it('races a model, which compileModels() and compile() replay with the same bits', async () => {
    const demo = open();
    await demo.press('#race-presets', 'MobileNet');
    const [ours, models, compiled, ...stock] = await demo.endOfRace();
    const [top] = /^Class \d+/.exec(ours) ?? assert.fail(ours);
    assert.deepEqual([models, compiled], Array(2).fill(`${top}, the same bits`));
    assert.equal((await demo.texts('#race-chart .name'))[1], 'Lanefold with compileModels()');
    assert.equal(stock.length, 2);
    for (const note of stock) assert.match(note, new RegExp(`^${top}, within [\\d.]+e−[5-8]$`));
    assert.match(await demo.text('#race-status'), /With compileModels\(\), it is .* stock wasm/);
  });
}

/** For a page without threads: Chromium may never end a worker that has workers of its own. */
export function testRace(open) {
  it('times three backends, and draws the fastest with the longest bar', async () => {
    const demo = open();
    await demo.race('sum', '64 x 5 x 33', [0, 2]);
    const rows = await demo.page.$$eval('#race-chart li', (rows) =>
      rows.map((row) => ({
        time: row.querySelector('.main').textContent,
        speed: Number.parseFloat(row.querySelector('.aside').textContent),
        width: row.querySelector('.bar').getBoundingClientRect().width,
      })),
    );
    assert.equal(rows.length, 3);
    const widest = rows.reduce((a, b) => (b.width > a.width ? b : a));
    for (const { time, speed, width } of rows) {
      assert.match(time, /^[\d.]+ [µm]?s$/);
      // Speeds are shown to two digits.
      assert.ok(Math.abs(width / widest.width - speed / widest.speed) < 0.1);
    }
  });

  it('has exact answers that all three backends come close to, for every op', async () => {
    const demo = open();
    for (const op of await demo.texts('#race-op option')) {
      const notes = await demo.race(op, '3, 7, 5', op === 'argMax' ? [1] : [0, 2]);
      for (const note of notes) assert.ok(errorIn(note) < 1e-6, `${op}: ${note}`);
    }
  });

  it('races a call far shorter than its clock’s tick', async () => {
    const demo = open();
    for (const note of await demo.race('argMax', '4, 10', [1])) assert.equal(note, 'Exact');
    for (const time of await demo.texts('#race-chart .main')) {
      assert.ok(Number.parseFloat(time) > 0, time);
    }
  });

  it('shows where a backend is far off', async () => {
    const demo = open();
    const [ours, wasm] = await demo.race('sum', '1000000', [0], 'tenths');
    assert.ok(errorIn(ours) < 2 ** -21, ours);
    assert.equal(wasm, 'Off by 0.96%: gives 100960, not 100000');
  });

  it('refuses a shape over its limit, and returns to the field', async () => {
    const demo = open();
    await demo.enter('#race-shape', '8192 x 8192');
    await demo.page.click('#race-start');
    assert.match(await demo.text('#race-shape-problem'), /33,554,432/);
    assert.equal(await demo.focused(), 'race-shape');
    assert.ok(await demo.page.$('#race-cancel:disabled'));
  });

  it('cancels in the middle of a slow cpu kernel, and can race again', async () => {
    const demo = open();
    const { page } = demo;
    await demo.choose('race', 'sum', '2048, 4096', [0]);
    const { progress } = await demo.clickAndCatch(
      '#race-start',
      '#race-status',
      'Timing stock cpu…',
      (byId) => {
        byId('race-cancel').focus();
        byId('race-cancel').click();
        return { progress: byId('race-progress').value };
      },
    );
    assert.ok(progress > 0.6);
    // Patterned values would add up without rounding at this stride.
    assert.match(await demo.text('#race-chart [data-runner=wasm] .accuracy'), /^Off by/);
    assert.equal(await demo.text('#race-status'), 'Cancelled.');
    assert.equal(await demo.focused(), 'race-start');
    await eventually(
      () => page.workers().length === 0,
      () => 'a worker lives on',
    );
    assert.equal(await demo.text('#race-chart [data-runner=cpu] .accuracy'), 'Cancelled');

    await page.click('#race-presets button:last-child');
    await demo.waitFor('#race-status', /^Lanefold is/);
    assert.equal(await demo.text('#race-call'), 'tf.max(x, [1]) on [4, 10]');
  });

  it('leaves gaps out of a nanMean, and expects them to spread in a sum', async () => {
    const demo = open();
    for (const note of await demo.race('nanMean', '40, 300', [0], 'gaps')) {
      assert.ok(errorIn(note) > 0 && errorIn(note) < 1e-6, note);
    }
    for (const note of await demo.race('sum', '400, 3', [0], 'gaps')) {
      assert.equal(note, 'Exact: gives NaN');
    }
  });

  it('refuses a race whose outputs or temporaries would take gigabytes', async () => {
    const demo = open();
    for (const [op, shape, axes, message] of [
      ['variance', '33554432, 1', [1], /copies for variance.* 8,388,608 values/],
      ['nanMean', '33554432', [0], /copies for nanMean/],
      ['argMax', '33554432, 1', [1], /33,554,432 outputs; the limit here is 4,194,304/],
    ]) {
      await demo.choose('race', op, shape, axes);
      await demo.page.click('#race-start');
      assert.match(await demo.text('#race-shape-problem'), message);
      assert.equal(await demo.focused(), 'race-shape');
      assert.ok(await demo.page.$('#race-cancel:disabled'));
    }
    await demo.page.select('#race-op', 'variance');
    assert.match(await demo.text('#race-shape-hint'), / 8,388,608 values/);
    await demo.choose('race', 'sum', '33554432, 1', [0]);
    assert.match(await demo.text('#race-shape-hint'), / 33,554,432 values/);
    assert.equal(await demo.text('#race-shape-problem'), '');
  });
}

/** For a page where threads are a choice. */
export function testOutdatedRace(open) {
  it('marks a finished race as outdated while any setting differs', async () => {
    const demo = open();
    const { page } = demo;
    await demo.race('min', '4, 10', [1]);
    const verdict = await demo.text('#race-status');
    const flip = (selector) => [() => page.click(selector), () => page.click(selector)];
    const pick = (selector, ...values) => values.map((value) => () => page.select(selector, value));
    for (const [change, restore] of [
      pick('#race-values', 'grey', 'uniform'),
      pick('#race-op', 'max', 'min'),
      flip('#race-threads'),
      flip('#race-axes input'),
      ['4, 11', '4x10'].map((shape) => () => demo.enter('#race-shape', shape)),
      ['model', 'reduction'].map((task) => () => page.click(`#race-of-${task}`)),
    ]) {
      await change();
      assert.match(await demo.text('#race-status'), /for other settings/);
      assert.ok(await page.$('#race-chart.stale'));
      await restore();
      assert.equal(await demo.text('#race-status'), verdict);
      assert.equal(await page.$('#race-chart.stale'), null);
    }
  });
}
