import assert from 'node:assert/strict';
import { it } from 'node:test';

const SQUARE = ['200,40 203,150', '198,42 330,38 333,148 200,152'];
const CIRCLE = '200,100 170,108 150,135 152,170 180,195 220,192 246,165 245,128 222,104 190,98';

/** Model-labelled strokes, in pixels from the pad's corner. They come from neither generator. */
const DRAWINGS = [
  ['triangle', '30,110 130,105 75,20 32,100'],
  ['square', ...SQUARE],
  ['square', ...SQUARE, '30,250'],
  ['square', '20,20 22,21', ...SQUARE, '420,260 432,268'],
  ['cross', '100,130 200,126', '152,80 148,180'],
  [
    'cross',
    '150,40 200,42 198,100 260,98 262,150 200,148 202,210 148,208 150,150 90,152 92,100 152,102 150,48',
  ],
  ['circle', CIRCLE],
  ['circle', `${CIRCLE} 150,80 120,70`],
  ['star', '200,30 224,104 300,100 238,148 262,225 198,180 135,222 160,146 100,102 178,100 198,36'],
  ['star', '130,220 200,40 262,224 104,108 296,104 138,214'],
  ['other', '200,100'],
  ['other', '200,100 204,101 203,105 199,104 200,100'],
  ['other', '100,100 300,104'],
  ['other', '100,220 260,60'],
  ['other', '60,200 100,80 140,200 180,80 220,200 260,80'],
  // Z, A, E, S and a heart.
  ['other', '120,60 262,56 124,204 270,200'],
  ['other', '130,220 198,50 262,222', '156,156 240,152'],
  ['other', '250,50 140,54 144,210 256,206', '142,130 232,128'],
  ['other', '245,70 205,50 160,66 158,104 200,128 242,152 244,192 200,212 152,194'],
  ['other', '200,105 178,68 142,62 120,94 134,142 200,216 264,144 280,96 258,62 222,68 200,105'],
];

const guessOf = (label) =>
  label === 'other' ? /^Not sure/ : new RegExp(`^It looks like a ${label}\\.$`);

async function clear(demo) {
  await demo.page.$eval('#train-clear', (button) => button.click());
  await demo.waitFor('#train-guess', /^The pad is empty/);
}

async function draw(demo, strokes) {
  const { mouse } = demo.page;
  await clear(demo);
  const { x, y } = await demo.reveal('#train-pad');
  for (const stroke of strokes) {
    for (const [i, point] of stroke.split(' ').entries()) {
      const [across, down] = point.split(',').map(Number);
      await mouse.move(Math.round(x + across), Math.round(y + down));
      if (i === 0) await mouse.down();
    }
    await mouse.up();
  }
}

export function testTrain(open, browserName) {
  it('learns, and says that it has only once it has been timed too', async () => {
    const demo = open();
    const { page } = demo;
    assert.match(await demo.text('#train-guess'), /^Train the network/);
    const said = await demo.clickAndCatch('#train-start', '#train-status', 'Training…', (byId) => {
      window.statuses = new Set();
      const note = () => window.statuses.add(byId('train-status').textContent);
      new MutationObserver(note).observe(byId('train-status'), { childList: true });
      byId('race-presets').lastChild.click();
      const { textContent } = byId('race-status');
      byId('race-cancel').click();
      return textContent;
    });
    assert.equal(said, 'Waiting for the training to end…');

    await demo.waitFor('#train-status', /timing|failed/);
    await demo.waitFor('#train-start', /again/);
    await demo.waitFor('#train-guess', guessOf('star'));
    const statuses = await page.evaluate('[...statuses]');
    const status = statuses.pop();
    assert.ok(/^Trained in .* gets (\d+) of 600 test/.exec(status)?.[1] > 570, status);
    assert.deepEqual(
      statuses.map((text) => /^It gets .* right\. Now timing (.*)…$/.exec(text)?.[1]),
      ['Lanefold', 'Lanefold with compileModels()', 'stock cpu'],
    );
    const curve = await page.$eval('#train-curve', (plot) => plot.ariaLabel);
    const [, first, last] = /from ([\d.]+) to ([\d.]+) in 1200 steps/.exec(curve);
    assert.ok(first > 1.4 && last < 0.7, curve);
    const speeds = await demo.texts('#train-chart .main');
    assert.match(speeds.join(';'), /^([\d.,]+ steps\/s;?){3}$/);
    const notes = await demo.texts('#train-chart .accuracy');
    const losses = notes.map((note) => Number(note.replace('First loss', '')));
    assert.ok(Math.max(...losses) - Math.min(...losses) < 1e-3, notes.join());
  });

  it('names what is drawn with a pointer, or says that it is not sure', async () => {
    const demo = open();
    for (const [label, ...strokes] of DRAWINGS) {
      await draw(demo, strokes);
      await demo.waitFor('#train-guess', guessOf(label));
    }
  });

  it('names a shape that is picked by keyboard', async () => {
    const demo = open();
    for (const shape of await demo.texts('#train-shapes button')) {
      await demo.press('#train-shapes', shape);
      await demo.waitFor('#train-guess', guessOf(shape));
    }
  });

  it('shows the pad with its answer on a low screen, and leaves room to scroll by', async () => {
    const demo = open();
    for (const [width, height] of [
      [720, 340],
      [568, 280],
      [932, 380],
      [360, 560],
    ]) {
      await demo.sized(width, height, '100%', async () => {
        await demo.reveal('#train-clear', 'start');
        const [pad, guess] = [await demo.box('#train-pad'), await demo.box('#train-guess')];
        assert.ok(pad.height < 0.6 * height && guess.bottom < height, `${width} × ${height}`);
      });
    }
  });

  // Only Chromium flings, and only there can a test say when each touch happened.
  if (browserName === 'chromium') {
    it('takes a tap on Clear just after a quick stroke by touch', async () => {
      const demo = open();
      const session = await demo.page.createCDPSession();
      const [pad, button] = [await demo.reveal('#train-pad'), await demo.box('#train-clear')];
      const at = ({ x, y }, along = 0) => [{ x: x + 20 + along, y: y + 20 + along / 2 }];
      const touches = [
        ['touchStart', at(pad)],
        ...[60, 120, 180, 240, 300].map((along) => ['touchMove', at(pad, along)]),
        ['touchEnd', []],
        ['touchStart', at(button)],
        ['touchEnd', []],
      ];
      const start = Date.now() / 1000;
      for (const [i, [type, touchPoints]] of touches.entries()) {
        const timestamp = start + 0.016 * i;
        await session.send('Input.dispatchTouchEvent', { type, touchPoints, timestamp });
      }
      await demo.waitFor('#train-guess', /^The pad is empty/);
    });
  }

  it('stops when told to, and then has neither the old curve nor the old network', async () => {
    const demo = open();
    await demo.press('#train-shapes', 'star');
    await demo.page.$eval('#train-start', (button) => {
      button.click();
      button.click();
    });
    await demo.waitFor('#train-start', /again/);
    assert.equal(await demo.text('#train-status'), 'Stopped after 0 steps.');
    assert.ok(await demo.page.$('#train-losses[d=""]'));
    assert.match(await demo.text('#train-guess'), /^Train the network/);
  });
}
