// fromPixels and draw on a browser's own pictures, beside what TF.js makes of them on its cpu backend.
import { expect } from './checks.js';

const isPage = Boolean(globalThis.document);

const newCanvas = (width, height) =>
  isPage
    ? Object.assign(document.createElement('canvas'), { width, height })
    : new OffscreenCanvas(width, height);

/** Every pixel differs from its neighbours, and most are partly transparent. */
function speckled(canvas) {
  const pixels = new ImageData(canvas.width, canvas.height);
  pixels.data.set(pixels.data.map((_, i) => (i * 37) % 256));
  canvas.getContext('2d').putImageData(pixels, 0, 0);
  return canvas;
}

function fill(canvas, red) {
  const context = canvas.getContext('2d');
  context.fillStyle = `rgb(${red}, 90, 30)`;
  context.fillRect(0, 0, canvas.width, canvas.height);
}

async function loadImage(src) {
  const image = Object.assign(new Image(), { src });
  await image.decode();
  return image;
}

/** Its result, or the error that it throws. */
async function outcomeOn(tf, backend, run) {
  await tf.setBackend(backend);
  try {
    return await run();
  } catch (error) {
    return `${error.name}: ${error.message}`;
  }
}

/** Gives what both backends agree on. */
async function compare(tf, what, run) {
  const expected = await outcomeOn(tf, 'cpu', run);
  expect(what, await outcomeOn(tf, 'lanefold', run), expected);
  return expected;
}

async function checkSource(tf, name, source) {
  for (const channels of [undefined, 1, 2, 4]) {
    for (const read of [tf.browser.fromPixels, tf.browser.fromPixelsAsync]) {
      const rows = await compare(tf, name, async () => (await read(source, channels)).arraySync());
      expect(`${name} is read`, Array.isArray(rows), true);
    }
  }
}

async function checkSources(tf) {
  const canvas = speckled(newCanvas(37, 11));
  const imageData = canvas.getContext('2d').getImageData(0, 0, 37, 11);
  const sources = {
    canvas,
    imageData,
    pixelData: { data: new Uint8Array(imageData.data), width: 37, height: 11 },
    offscreen: speckled(new OffscreenCanvas(5, 3)),
    bitmap: await createImageBitmap(canvas),
    // It is as large as the one before, and must not show that through.
    clearBitmap: await createImageBitmap(new ImageData(37, 11)),
  };
  if (isPage) {
    sources.image = await loadImage(canvas.toDataURL());
    sources.scaledImage = Object.assign(await loadImage('picture.svg'), { width: 20, height: 7 });
    sources.emptyImage = new Image(20, 7);
  }
  for (const [name, source] of Object.entries(sources)) await checkSource(tf, name, source);

  sources.bitmap.close();
  const unready = [sources.bitmap, newCanvas(0, 0)];
  if (isPage) unready.push(new Image(), document.createElement('video'));
  for (const source of unready) {
    const error = await compare(tf, `${source}`, () => tf.browser.fromPixels(source));
    expect(`${source} is refused`, typeof error, 'string');
  }

  // TF.js itself fails on a canvas that has another kind of context.
  const shown = newCanvas(4, 4);
  const opaque = newCanvas(4, 4);
  fill(opaque, 7);
  shown.getContext('bitmaprenderer').transferFromImageBitmap(await createImageBitmap(opaque));
  expect('bitmaprenderer', tf.browser.fromPixels(shown).arraySync()[3][3], [7, 90, 30]);
}

async function checkForeign(tf, url) {
  const [image, own] = [await loadImage(url), await loadImage('picture.svg')];
  const expected = await outcomeOn(tf, 'cpu', () => tf.browser.fromPixels(own).arraySync());
  const canvas = newCanvas(4, 4);
  canvas.getContext('2d').drawImage(image, 0, 0);
  for (const source of [canvas, image]) {
    const error = await compare(tf, 'a foreign picture', () => tf.browser.fromPixels(source));
    expect('its error', error.split(':')[0], 'SecurityError');
  }
  expect('the next picture', tf.browser.fromPixels(own).arraySync(), expected);
}

async function checkDraw(tf) {
  const contextOptions = { contextAttributes: { alpha: false } };
  const drawn = (make, options) => () => {
    const canvas = newCanvas(3, 50);
    tf.browser.draw(make(), canvas, options);
    const context = canvas.getContext('2d');
    const { data, width, height } = context.getImageData(0, 0, canvas.width, canvas.height);
    return [width, height, context.getContextAttributes?.().alpha, ...data];
  };
  for (const shape of [[7, 9], ...[1, 3, 4].map((depth) => [7, 9, depth])]) {
    const values = Array.from({ length: 63 * (shape[2] ?? 1) }, (_, i) => (i * 37) % 256);
    const fractions = values.map((value) => value / 256);
    for (const options of [undefined, { imageOptions: { alpha: 0.5 } }, { contextOptions }]) {
      for (const make of [
        () => tf.tensor(values, shape, 'int32'),
        () => tf.tensor(fractions, shape),
      ]) {
        const [width] = await compare(tf, `draw of ${shape}`, drawn(make, options));
        expect('the width', width, 9);
      }
    }
  }
  await compare(tf, 'draws in turn', () => {
    const canvas = newCanvas(1, 1);
    return [2, 2, 3].map((width, i) => {
      tf.browser.draw(tf.fill([6 / width, width], i / 4), canvas);
      return [...canvas.getContext('2d').getImageData(0, 0, 3, 3).data];
    });
  });
  const taken = newCanvas(1, 1);
  taken.getContext('bitmaprenderer');
  await compare(tf, 'a taken canvas', () => tf.browser.draw(tf.ones([1, 1]), taken));
  await compare(
    tf,
    'an empty picture',
    drawn(() => tf.ones([0, 1])),
  );
}

/** `show(red, width)` resolves once `source` shows that. */
async function checkReplays(tf, compile, source, show) {
  const reds = (picture) => tf.browser.fromPixels(picture, 1).toFloat().mean(0);
  const [closing, taking] = [compile(() => reds(source)), compile(reds)];
  for (const width of [16, 32]) {
    for (const red of [40, 40, 40, 120, 200]) {
      await show(red, width);
      const expected = reds(source).arraySync();
      expect('a closed-over frame', closing().arraySync(), expected);
      expect('a given frame', taking(source).arraySync(), expected);
    }
    expect('replays', [closing.explain().replayed, taking.explain().replayed], [true, true]);
  }
}

async function checkVideo(tf, compile) {
  const canvas = newCanvas(16, 16);
  fill(canvas, 0);
  const srcObject = canvas.captureStream();
  // The frames' size counts, not the element's.
  const video = Object.assign(document.createElement('video'), {
    srcObject,
    muted: true,
    width: 5,
  });
  video.play();
  const probe = newCanvas(1, 1).getContext('2d');
  const shows = (red, width) => {
    if (video.readyState < 2 || video.videoWidth !== width) return false;
    probe.drawImage(video, 0, 0);
    return Math.abs(probe.getImageData(0, 0, 1, 1).data[0] - red) < 30;
  };
  const show = async (red, width) => {
    while (!shows(red, width)) {
      canvas.width = width;
      fill(canvas, red);
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  };
  await show(200, 16);
  await checkSource(tf, 'video', video);
  await checkReplays(tf, compile, video, show);
}

/** A function that keeps the last frame on a canvas, and sees a still scene at first. */
function checkPaintingAfterwards(tf, compile) {
  const last = newCanvas(2, 2);
  let red = 10;
  fill(last, red);
  const previous = compile(() => {
    const frame = tf.browser.fromPixels(last, 1);
    fill(last, red);
    return frame.max();
  });
  for (const next of [10, 10, 10, 20, 30, 40]) {
    const before = red;
    red = next;
    expect('the frame before', previous().arraySync(), before);
  }
  expect('why', previous.explain().reason, 'it changes a picture after reading it');
}

/** A mirror that is not taken back would be undone by the next call's. */
function checkMirror(tf, compile) {
  const [source, canvas] = [speckled(newCanvas(4, 1)), newCanvas(4, 1)];
  const context = canvas.getContext('2d');
  const read = () => {
    context.save();
    context.scale(-1, 1);
    context.clearRect(-4, 0, 4, 1);
    context.drawImage(source, -4, 0);
    const frame = tf.browser.fromPixels(canvas);
    context.restore();
    return frame.toFloat();
  };
  const [expected, mirrored] = [read().arraySync(), compile(read)];
  for (let i = 0; i < 5; i++) expect('a mirrored frame', mirrored().arraySync(), expected);
}

function checkImageData(tf, compile) {
  const redOf = (image) => tf.browser.fromPixels(image, 1).sum();
  const [plain, peeking] = [compile(redOf), compile((image) => redOf(image).add(image.data[0]))];
  for (const red of [1, 1, 1, 5]) {
    const image = new ImageData(Uint8ClampedArray.of(red, 0, 0, 255), 1);
    expect('an ImageData', [plain(image).arraySync(), peeking(image).arraySync()], [red, 2 * red]);
  }
  expect('its replay', plain.explain().replayed, true);
}

export async function checkCamera(tf, { compile }, foreignUrl) {
  await checkSources(tf);
  await checkDraw(tf);
  const canvas = newCanvas(16, 16);
  await checkReplays(tf, compile, canvas, (red, width) =>
    fill(Object.assign(canvas, { width }), red),
  );
  checkPaintingAfterwards(tf, compile);
  checkMirror(tf, compile);
  checkImageData(tf, compile);
  if (isPage) await checkVideo(tf, compile);
  if (foreignUrl) await checkForeign(tf, foreignUrl);
  return { backend: tf.getBackend() };
}
