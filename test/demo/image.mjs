import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, it } from 'node:test';
import { BMP, encodePicture, GIF, png, svg, svgOf, WIDE_GAMUT } from './pictures.mjs';

/** Drops a 4 × 2 PNG: red on the left, black on the right but for one white pixel. */
async function dropPicture(name) {
  const context = new OffscreenCanvas(4, 2).getContext('2d');
  for (const [colour, ...box] of [
    ['black', 0, 0, 4, 2],
    ['rgb(200, 0, 0)', 0, 0, 2, 2],
    ['white', 3, 1, 1, 1],
  ]) {
    context.fillStyle = colour;
    context.fillRect(...box);
  }
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([await context.canvas.convertToBlob()], name));
  document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
}

export function testImage(open, browserName) {
  const folder = mkdtempSync(path.join(tmpdir(), 'lanefold-demo-'));
  after(() => rmSync(folder, { recursive: true }));

  async function choose({ page }, name, contents, size) {
    const file = path.join(folder, name);
    writeFileSync(file, contents);
    if (size) truncateSync(file, size);
    await (await page.$('#image-file')).uploadFile(file);
  }

  it('measures a dropped picture, and shows its name as text', async () => {
    const demo = open();
    const name = '<i>holiday</i> & "co".png';
    await demo.page.evaluate(dropPicture, name);
    const status = await demo.waitFor('#image-status', /holiday.*Measured/);
    assert.equal(status, `${name}, 4 × 2. Measured.`);
    const channels = await demo.texts('#image-channels .figure');
    assert.deepEqual(channels, ['131.9 ± 103.6', '31.9 ± 84.3', '31.9 ± 84.3']);
    assert.equal(await demo.text('#image-brightest'), 'x 3, y 1');
    assert.deepEqual(await demo.page.$$eval('#image svg', (all) => all.map((a) => a.ariaLabel)), [
      'Mean of each row: from 33.3 to 97.1, highest at row 1',
      'Mean of each column: from 0.0 to 127.5, highest at column 3',
    ]);
    await demo.waitFor('#image-timing', /the whole picture/);
    for (const time of await demo.texts('#image td')) assert.match(time, /^[\d.]+ [µm]?s$/);
  });

  it('measures the values that a file stores, whatever its colour tags', async () => {
    const demo = open();
    await choose(
      demo,
      'tagged.png',
      png(8, 8, () => [10, 200, 77], WIDE_GAMUT),
    );
    await demo.waitFor('#image-status', /tagged.*Measured/);
    const channels = await demo.texts('#image-channels .figure');
    assert.deepEqual(channels, ['10.0 ± 0.0', '200.0 ± 0.0', '77.0 ± 0.0']);
  });

  it('marks the mean of pure white within its track', async () => {
    const demo = open();
    await choose(
      demo,
      'white.png',
      png(2, 2, () => [255, 255, 255]),
    );
    await demo.waitFor('#image-status', /white.*Measured/);
    const [band, track] = [await demo.box('#image .band'), await demo.box('#image .track')];
    assert.ok(band.width > 1 && Math.abs(band.right - track.right) < 0.5, `${band.right}`);
  });

  it('measures every pixel of a large picture, and times a smaller copy', async () => {
    const demo = open();
    // A chequerboard, which scaling would blur, and two white pixels in different tiles.
    const [dark, light, white] = [80, 120, 255].map((level) => [level, level, level]);
    const colourAt = (x, y) =>
      (x === 4150 && y === 900) || (x === 7 && y === 901) ? white : (x + y) % 2 ? dark : light;
    await choose(demo, 'large.png', png(4200, 1000, colourAt));
    assert.match(await demo.waitFor('#image-status', /large.*Measured/), /4,200 × 1,000/);
    assert.equal(await demo.text('#image-channels .figure'), '100.0 ± 20.0');
    assert.equal(await demo.text('#image-brightest'), 'x 4150, y 900');
    assert.ok(await demo.page.$('#image-transparent[hidden]'));

    await choose(demo, 'strip.svg', svg(30000, 40));
    assert.match(await demo.waitFor('#image-status', /strip.*Measured/), /30,000 × 40/);
    assert.equal(await demo.text('#image-channels .figure'), '10.0 ± 0.0');
    await demo.waitFor('#image-timing', /scaled down to 8,192 × 10/);
  });

  it('measures an SVG that leaves its size open, or holds HTML', async () => {
    const demo = open();
    const html = `<foreignObject width="40" height="40">
      <div xmlns="http://www.w3.org/1999/xhtml" style="height: 40px; background: #0a141e"/>
    </foreignObject>`;
    for (const [name, contents] of Object.entries({
      box: svgOf('viewBox="0 0 32 32"'),
      shares: svgOf('width="100%" height="100%" viewBox="0 0 2 1"'),
      wide: svgOf('width="64" viewBox="0 0 2 1"'),
      bare: svgOf(''),
      html: svgOf('width="40" height="40"', html),
    })) {
      await choose(demo, `${name}.svg`, contents);
      await demo.waitFor('#image-status', new RegExp(`${name}.svg.*Measured`));
      const channels = await demo.texts('#image-channels .figure');
      assert.deepEqual(channels, ['10.0 ± 0.0', '20.0 ± 0.0', '30.0 ± 0.0'], name);
    }
    await choose(demo, 'icon.svg', readFileSync(new URL('../../demo/icon.svg', import.meta.url)));
    assert.match(await demo.waitFor('#image-status', /icon.*Measured/), /, (\d+) × \1\./);
  });

  it('says when a picture has transparent parts, which count as black', async () => {
    const demo = open();
    const isSaid = () => demo.page.$eval('#image-transparent', (note) => note.checkVisibility());
    for (const [name, body, red, isTransparent] of [
      ['logo', '<rect width="4" height="4"/>', '0.0 ± 0.0', true],
      ['veil', '<rect width="8" height="8" fill="red" opacity="0.2"/>', '51.0 ± 0.0', true],
      ['black', '<rect width="8" height="8"/>', '0.0 ± 0.0', false],
    ]) {
      await choose(demo, `${name}.svg`, svgOf('width="8" height="8"', body));
      await demo.waitFor('#image-status', new RegExp(`${name}.*Measured`));
      assert.equal(await demo.text('#image-channels .figure'), red);
      assert.equal(await isSaid(), isTransparent, name);
    }
  });

  it('says that it is reading a file, until it can show it', async () => {
    const demo = open();
    await demo.page.evaluate(() => {
      const decode = createImageBitmap;
      const held = new Promise((resolve) => Object.assign(window, { release: resolve }));
      window.createImageBitmap = (...args) => held.then(() => decode(...args));
    });
    await choose(demo, '<b>slow.gif', GIF);
    await demo.waitFor('#image-reading', /^Reading “<b>slow.gif”…$/);
    await demo.page.evaluate('release()');
    await demo.waitFor('#image-status', /slow.gif/);
    assert.equal(await demo.text('#image-reading'), '');
  });

  it('refuses part of a file in each format, and takes the whole', async () => {
    const demo = open();
    const files = { gif: GIF, bmp: BMP };
    for (const format of ['png', 'jpeg', 'webp']) {
      files[format] = Buffer.from(await demo.page.evaluate(encodePicture, `image/${format}`));
    }
    for (const [format, bytes] of Object.entries(files)) {
      for (const length of [bytes.length >> 1, bytes.length - 4]) {
        await choose(demo, `${length}.${format}`, bytes.subarray(0, length));
        await demo.waitFor('#image-file-problem', new RegExp(`${length}.${format}”: it is cut`));
      }
      // Cameras append data of their own.
      await choose(demo, `whole.${format}`, Buffer.concat([bytes, Buffer.from('more')]));
      await demo.waitFor('#image-status', new RegExp(`whole.${format}`));
    }
    await demo.waitFor('#image-timing', /^Timed/);
  });

  it('says why it cannot use a file, and keeps the last picture', async () => {
    const demo = open();
    const before = await demo.text('#image-status');
    await choose(demo, 'notes.png', 'not a picture');
    await demo.waitFor('#image-file-problem', /“notes.png”: it is not a picture/);
    await choose(demo, 'vast.svg', svg(20000, 20000));
    await demo.waitFor('#image-file-problem', /20,000 × 20,000 it is over the limit of 120 mega/);
    await choose(demo, 'empty.png', '');
    await demo.waitFor('#image-file-problem', /“empty.png”: .* empty\.$/);
    // Only Chromium can be made to drop what is on the disk.
    if (browserName === 'chromium') {
      const session = await demo.page.createCDPSession();
      const data = { items: [], files: [folder], dragOperationsMask: 1 };
      for (const type of ['dragEnter', 'dragOver', 'drop']) {
        await session.send('Input.dispatchDragEvent', { type, x: 9, y: 9, data });
      }
      await demo.waitFor('#image-file-problem', /“lanefold-demo-\w+”: it is a folder/);
    }
    await choose(demo, 'long.png', '', 100e6 + 1);
    await demo.waitFor('#image-file-problem', /over the limit of 100 MB/);
    assert.equal(await demo.text('#image-status'), before);
    assert.equal(await demo.text('#image-reading'), '');
  });
}
