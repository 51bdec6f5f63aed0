import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { afterEach, beforeEach, describe, test } from 'node:test';
import { crc32, deflateSync } from 'node:zlib';
import fc from 'fast-check';
import * as tf from 'lanefold/node';
import { runModule } from '../support/node.mjs';

const { decodeBmp, decodeGif, decodeImage, decodeJpeg, decodePng, encodeJpeg, encodePng } = tf.node;

const FOLDER = new URL('fixtures/pictures/', import.meta.url);
const NAMES = readdirSync(FOLDER);
const read = (name) => readFileSync(new URL(name, FOLDER));

/** ImageMagick wrote each fixture from these 5 × 3 pixels. The grey ones have the red channel. */
const rgba = (x, y) => [
  200 - 30 * x,
  40 + 20 * y + 10 * x,
  60 + 30 * y,
  x === 0 ? 0 : 255 - 40 * y,
];
const picture = (pick) => [0, 1, 2].map((y) => [0, 1, 2, 3, 4].map((x) => pick(rgba(x, y))));
const RGB = picture((pixel) => pixel.slice(0, 3));

function chunk(name, data) {
  const bytes = Buffer.concat([Buffer.from(`....${name}`), Buffer.from(data), Buffer.alloc(4)]);
  bytes.writeUInt32BE(data.length);
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
  return bytes;
}

function assertPixels(tensor, expected, tolerance = 0) {
  assert.equal(tensor.dtype, 'int32');
  assert.deepEqual(tensor.shape, tf.tensor(expected).shape);
  const wanted = expected.flat(3);
  const gap = Math.max(...Array.from(tensor.dataSync(), (value, i) => Math.abs(value - wanted[i])));
  assert.ok(gap <= tolerance, `${gap} apart: ${tensor.dataSync()}`);
}

beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

describe('each kind of file, with each number of channels', () => {
  for (const name of NAMES.filter((name) => !name.endsWith('.gif'))) {
    test(name, () => {
      const [isGrey, hasAlpha] = [/grey/.test(name), /alpha|rgba/.test(name)];
      const colors = ([r, g, b]) => (isGrey ? [r, r, r] : [r, g, b]);
      const luma = ([r, g, b]) => Math.round(0.299 * r + 0.587 * g + 0.114 * b);
      const expected = {
        0: (pixel) => [...colors(pixel).slice(isGrey ? 2 : 0), ...pixel.slice(hasAlpha ? 3 : 4)],
        1: (pixel) => [luma(colors(pixel))],
        3: colors,
        4: (pixel) => [...colors(pixel), hasAlpha ? pixel[3] : 255],
      };
      const own = { jpg: decodeJpeg, png: decodePng, bmp: decodeBmp }[name.slice(-3)];
      for (const channels of [0, 1, 3, 4]) {
        for (const decode of [decodeImage, own]) {
          const tolerance = own === decodeJpeg ? 3 : 0;
          assertPixels(decode(read(name), channels), picture(expected[channels]), tolerance);
        }
      }
    });
  }
});

test('a BMP with 256 greys for a palette has one channel', () => {
  const file = read('run-length.bmp');
  for (let at = 54; at < 54 + 4 * 256; at += 4) file.fill(file[at + 2], at, at + 2);
  assertPixels(
    decodeBmp(file),
    picture(([red]) => [red]),
  );
});

test('a GIF gives its frames, each drawn over what the last has left', () => {
  const withDots = (dots) => RGB.map((row, y) => row.map((rgb, x) => (y === 1 && dots[x]) || rgb));
  const frames = [
    RGB,
    withDots({ 1: [255, 0, 0] }), // What it covers is restored.
    withDots({ 2: [0, 0, 255] }), // What it covers is cleared.
    withDots({ 2: [0, 0, 0], 3: [255, 255, 255] }),
  ];
  assertPixels(decodeGif(read('animated.gif')), frames);
  assertPixels(decodeImage(read('animated.gif'), 4), frames);
  assertPixels(decodeImage(read('animated.gif'), 0, 'int32', false), RGB);
  assertPixels(decodeGif(read('interlaced.gif')), [RGB]);
});

test('the bytes tell the format, wherever they lie and whatever follows them', () => {
  assertPixels(decodeJpeg(read('rgb.png')), RGB);
  assertPixels(decodeGif(read('rgb.png')), [RGB]);
  for (const name of NAMES) {
    const expected = decodeImage(read(name)).arraySync();
    const padded = Uint8Array.of(1, 2, 3, ...read(name), 4, 5, 6);
    assertPixels(decodeImage(padded.subarray(3)), expected);
    assertPixels(decodeImage(padded.buffer.slice(3)), expected);
    assert.deepEqual(Buffer.from(padded.subarray(3, -3)), read(name));
  }
});

test("a JPEG's thumbnail and stray bytes between its segments are passed by", () => {
  const [file, thumbnail] = [read('rgb.jpg'), read('grey.jpg')];
  const segment = Buffer.of(0xff, 0xe1, 0, thumbnail.length + 2, ...thumbnail, 1, 2, 3);
  const odd = Buffer.concat([file.subarray(0, 20), segment, file.subarray(20)]);
  assertPixels(decodeImage(odd), decodeImage(file).arraySync());
  assert.throws(() => decodeImage(odd.subarray(0, -10)), /cut short/);
});

test("flaws in a PNG's metadata are passed by", () => {
  const file = read('rgba.png');
  const flawed = [
    chunk('tEXt', Buffer.from('a\0b')).fill(0, 11), // Its checksum is wrong.
    chunk('iCCP', Buffer.from('profile\0\0not deflated')),
    chunk('pHYs', [1, 2]),
    chunk('tRNS', [0, 0, 0, 0, 0, 0]), // It is forbidden beside an alpha channel.
  ];
  for (const extra of flawed) {
    const odd = Buffer.concat([file.subarray(0, 33), extra, file.subarray(33)]);
    assertPixels(decodePng(odd), decodePng(file).arraySync());
  }
});

test('ratio divides the sides, rounding up', () => {
  const file = read('rgb.jpg');
  const means = tf.avgPool(decodeJpeg(file).toFloat(), 2, 2, 'same');
  assertPixels(decodeJpeg(file, 0, 2), means.arraySync(), 0.5);
  assert.deepEqual(decodeJpeg(file, 1, 8).shape, [1, 1, 1]);
});

test('a picture is one tensor, of any size and on any backend', async () => {
  const large = tf.randomUniform([150, 200, 3], 0, 256, 'int32', 1);
  const file = await encodePng(large);
  const before = tf.memory().numTensors;
  const decoded = decodePng(file);
  assert.equal(tf.memory().numTensors, before + 1);
  assert.deepEqual(decoded.dataSync(), large.dataSync());
  tf.env().set('PROD', true); // It keeps the cpu backend's banner away.
  await tf.setBackend('cpu');
  const onCpu = decodePng(file).dataSync();
  await tf.setBackend('lanefold');
  assert.deepEqual(onCpu, large.dataSync());
});

test('the codecs give back the memory of a large picture', async () => {
  const png = read('grey.png').fill(Buffer.of(0, 0, 0x17, 0), 16, 24);
  png[24] = 1; // The bits in a pixel.
  const large = Buffer.concat([
    png.subarray(0, 8),
    chunk('IHDR', png.subarray(16, 29)),
    chunk('IDAT', deflateSync(Buffer.alloc(0x1700 * (1 + 0x1700 / 8)))),
    chunk('IEND', []),
  ]);
  const jpeg = read('grey.jpg');
  const frame = jpeg.indexOf(Buffer.of(0xff, 0xc0));
  jpeg.fill(0x17, frame + 5, frame + 9);
  // The ratio keeps the tensors small, and so the backend's heap.
  const source = `import * as tf from 'lanefold/node';
    for (const file of ${JSON.stringify([large, jpeg].map((file) => file.toString('hex')))}) {
      tf.node.decodeJpeg(Buffer.from(file, 'hex'), 1, 8, true, true);
    }
    for (let i = 0; i < 3; i++) await new Promise((done) => setTimeout(done, 10, gc()));
    console.log(String(process.memoryUsage().external));`;
  const { stdout } = await runModule(source, { flags: ['--expose-gc'] });
  assert.ok(Number(stdout) < 2 ** 26, stdout);
});

describe('bad files', () => {
  test('an empty or foreign one, or no file at all', () => {
    assert.throws(() => decodeImage(Buffer.alloc(0)), /decodeImage: .* an empty file/);
    assert.throws(() => decodePng(Buffer.from('RIFF\0\0\0\0WEBPVP8')), /unsupported .*WEBP/);
    assert.throws(() => decodeImage('cat.jpg'), /expected the bytes of a file, got .cat\.jpg/);
  });

  test('one that is cut short, wherever', () => {
    for (const name of NAMES) {
      const file = read(name);
      // The last row of a BMP may do without its padding.
      for (let length = 9; length < file.length - (name.endsWith('.bmp') ? 3 : 0); length++) {
        const where = `${name} at ${length}`;
        assert.throws(() => decodeImage(file.subarray(0, length)), /short|past the end/, where);
      }
    }
  });

  test('tryRecoverTruncated gives the rows that are there', async () => {
    const file = await encodeJpeg(tf.randomUniform([64, 16, 1], 0, 255, 'float32', 1));
    const cut = file.subarray(0, file.length - 300);
    const recovered = decodeJpeg(cut, 0, 1, true, true);
    assert.deepEqual(recovered.shape, [64, 16, 1]);
    assertPixels(recovered.slice(0, 16), decodeJpeg(file).slice(0, 16).arraySync());
    assert.throws(() => decodeJpeg(Uint8Array.of(...cut, 0xff, 0xd9)), /premature end/);
  });

  test('a header that claims too many pixels is refused, and takes no memory', () => {
    const claims = {
      'rgb.png': (file) => file.fill(Buffer.of(0, 0, 0x40, 0), 16, 24),
      'rgb.jpg': (file, at = file.indexOf(Buffer.of(0xff, 0xc0))) =>
        file.fill(0x40, at + 5, at + 9),
      'rgb.bmp': (file) => file.fill(Buffer.of(0, 0x40, 0, 0), 18, 26),
      // One frame of this size would be allowed.
      'animated.gif': (file) => file.fill(0x20, 6, 10),
    };
    const before = process.memoryUsage().external;
    for (const [name, claim] of Object.entries(claims)) {
      assert.throws(() => decodeImage(claim(read(name))), /claims \d+ × .* from 1 to 134217728/);
    }
    assert.ok(process.memoryUsage().external < before + 2 ** 24);
  });

  test('a damaged one gives a picture or names its format, and harms no later call', () => {
    const expected = NAMES.map((name) => decodeImage(read(name)).arraySync());
    const damage = fc.tuple(fc.constantFrom(...NAMES), fc.nat(), fc.integer({ min: 0, max: 7 }));
    const check = ([name, at, bit]) => {
      const file = read(name);
      file[8 + (at % (file.length - 8))] ^= 1 << bit;
      try {
        decodeImage(file).dispose();
      } catch (error) {
        assert.match(error.message, /^decodeImage: cannot decode this \w+: ./);
      }
    };
    fc.assert(fc.property(damage, check), { seed: 1, numRuns: 600 });
    assert.deepEqual(
      NAMES.map((name) => decodeImage(read(name)).arraySync()),
      expected,
    );
    assert.equal(process.exitCode, undefined);
  });
});

test('bad arguments are named', async () => {
  const file = read('rgb.png');
  assert.throws(() => decodeImage(file, 2), /channels must be one of 0, 1, 3, 4, got 2/);
  assert.throws(() => decodeImage(file, 3, 'float32'), /dtype must be 'int32'/);
  assert.throws(() => decodePng(file, 3, 'uint8'), /dtype must be 'int32'/);
  assert.throws(() => decodeJpeg(file, 3, 3), /ratio must be/);
  const image = tf.zeros([2, 2, 3]);
  await assert.rejects(encodeJpeg(image, 'grayscale'), /width, 1\], got float32 \[2, 2, 3\]/);
  await assert.rejects(encodeJpeg(tf.zeros([2, 2, 4])), /1 or 3/);
  await assert.rejects(encodeJpeg(image, '', 0.9), /quality must be an integer/);
  await assert.rejects(encodePng(image, 10), /compression must be/);
  for (const bad of [image.expandDims(), tf.zeros([0, 2, 3]), file, undefined]) {
    await assert.rejects(encodePng(bad), /encodePng: expected a tensor/);
  }
});

describe('encoding', () => {
  test('a PNG keeps its values and its channels', async () => {
    for (const channels of [1, 2, 3, 4]) {
      const pixels = picture((pixel) => pixel.slice(0, channels));
      const file = await encodePng(tf.tensor(pixels));
      assert.ok(file instanceof Uint8Array);
      assertPixels(decodePng(file), pixels);
    }
    const flat = tf.zeros([64, 64, 3]);
    assert.ok((await encodePng(flat, 0)).length > 10 * (await encodePng(flat, -1)).length);
  });

  test('values lose their fractions, and stay within a byte', async () => {
    const file = await encodePng(tf.tensor([-3, 7.9, 255.5, 300], [1, 1, 4]));
    assertPixels(decodePng(file), [[[0, 7, 255, 255]]]);
  });

  test('a JPEG keeps its channels, and nearly its values', async () => {
    assertPixels(
      decodeJpeg(await encodeJpeg(tf.tensor(RGB), 'rgb', 100, false, false, false)),
      RGB,
      3,
    );
    assertPixels(decodeJpeg(await encodeJpeg(tf.tensor(RGB))), RGB, 30);
    const grey = picture(([red]) => [red]);
    assertPixels(decodeJpeg(await encodeJpeg(tf.tensor(grey), 'grayscale')), grey, 3);
  });

  test("a JPEG's options reach its headers", async () => {
    const noise = tf.randomUniform([32, 32, 3], 0, 255, 'float32', 1);
    const headersOf = async (...options) => {
      const file = Buffer.from(await encodeJpeg(noise, '', ...options));
      assert.deepEqual(decodeJpeg(file).shape, [32, 32, 3]);
      const [plain, progressive] = [0xc0, 0xc2].map((id) => file.indexOf(Buffer.of(0xff, id, 0)));
      return {
        progressive: progressive > 0,
        sampling: file[Math.max(plain, progressive) + 11],
        density: [file[13], file.readUInt16BE(14), file.readUInt16BE(16)],
        xmp: file.includes('xap/1.0/\0<é/>'),
      };
    };
    const usual = { progressive: false, sampling: 0x22, density: [1, 300, 300], xmp: false };
    assert.deepEqual(await headersOf(), usual);
    const odd = { progressive: true, sampling: 0x11, density: [2, 72, 96], xmp: true };
    assert.deepEqual(await headersOf(90, true, true, false, 'cm', 72, 96, '<é/>'), odd);
    const [low, high] = await Promise.all([0, 95].map((quality) => encodeJpeg(noise, '', quality)));
    assert.ok(2 * low.length < high.length);
  });
});
