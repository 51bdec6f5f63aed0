// fromPixels and draw, on what stands for pictures in Node. test/package has a browser's own.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { configure } from 'lanefold';
import './compile-support.mjs';
import { canvasOf, pixelData } from './picture-support.mjs';

const { fromPixels, fromPixelsAsync, draw } = tf.browser;

/** Checks that `run` gives or throws the same on the cpu backend and on ours, and gives that. */
async function agreed(run) {
  const outcomes = [];
  for (const backend of ['cpu', 'lanefold']) {
    await tf.setBackend(backend);
    outcomes.push(await (async () => run())().catch(String));
  }
  assert.deepEqual(outcomes[1], outcomes[0]);
  return outcomes[0];
}

const contentsOf = (tensor) => [tensor.shape, tensor.dtype, tensor.dataSync()];

function drawn(picture, options) {
  const canvas = canvasOf(pixelData(1, 1));
  draw(picture, canvas, options);
  return [canvas.width, canvas.height, canvas.pixels.data, canvas.attributes];
}

test('fromPixels reads arrays and canvases as TF.js does', async () => {
  const frame = pixelData(131, 67);
  const sources = [
    frame,
    { ...frame, data: Buffer.concat([Buffer.alloc(3), frame.data]).subarray(3) },
    pixelData(0, 5),
    canvasOf(frame),
    Object.assign(canvasOf(frame), { data: new Uint8ClampedArray(1), videoWidth: 3 }),
    canvasOf({ ...frame, data: [...frame.data] }),
  ];
  for (const source of sources) {
    for (const channels of [undefined, 0, 1, 2, 3, 4]) {
      const [shape] = await agreed(() => contentsOf(fromPixels(source, channels)));
      assert.deepEqual(shape, [source.height, source.width, channels ?? 3]);
    }
    await agreed(async () => contentsOf(await fromPixelsAsync(source)));
  }
  await agreed(() => contentsOf(fromPixels({ ...frame, height: 60 })));
});

test('fromPixels names pixels that do not fit their size', () => {
  const frame = pixelData(2, 2);
  assert.throws(() => fromPixels({ ...frame, height: 3 }), /2×3 RGBA .* 24 values but have 16/);
  assert.throws(() => fromPixels({ ...frame, height: 1 }, 4), /8 values but have 16/);
  for (const width of [-1, 0.5, undefined]) {
    assert.throws(() => fromPixels({ ...frame, width }), /FromPixels: shape/);
  }
  for (const channels of [-1, 1.5]) {
    assert.throws(() => fromPixels(frame, channels), /FromPixels: shape/);
  }
});

test('draw paints what TF.js does', async () => {
  const contextOptions = { contextType: '2d', contextAttributes: { alpha: false } };
  const alphas = [0, 0.3, 0.5].map((alpha) => ({ imageOptions: { alpha } }));
  for (const shape of [[67, 131], ...[0, 1, 3, 4].map((depth) => [67, 131, depth])]) {
    const ints = Array.from({ length: tf.util.sizeFromShape(shape) }, (_, i) => (i * 37) % 256);
    const floats = ints.map((_, i) => (i % 512 === 511 ? NaN : (i % 512) / 510));
    for (const options of [undefined, { contextOptions }, ...alphas]) {
      await agreed(() => drawn(tf.tensor(ints, shape, 'int32'), options));
      const [width] = await agreed(() => drawn(tf.tensor(floats, shape), options));
      assert.equal(width, 131);
    }
  }
});

test('a look-alike may keep the pixels of each draw', () => {
  const canvas = canvasOf(pixelData(1, 1));
  const kept = [0, 1].map((grey) => draw(tf.fill([1, 1], grey), canvas) ?? canvas.pixels);
  assert.deepEqual([kept[0].data[0], kept[1].data[0]], [0, 255]);
});

test('draw refuses what TF.js does, and leaves the canvas alone', async () => {
  const canvas = canvasOf(pixelData(1, 1));
  const calls = [
    () => draw(tf.tensor([[NaN, 0, 1.1, -3]]), canvas),
    () => draw(tf.tensor([[1, -1e-30]]), canvas),
    () => draw(tf.tensor([[255, 256]], undefined, 'int32'), canvas),
    () => draw(tf.ones([2, 2]), canvas, { contextOptions: { contextType: 'webgl' } }),
    () => draw(tf.ones([2, 2]), { getContext: () => null }),
  ];
  for (const call of calls) assert.match(await agreed(call), /^Error: /);
  assert.deepEqual([canvas.width, canvas.pixels], [1, pixelData(1, 1)]);
});

test('a full heap is an error, and nothing is left behind', (t) => {
  const picture = tf.fill([10, 10, 3], 0.5);
  t.after(() => configure({ maxMemoryBytes: Infinity }));
  const allow = (bytes) => configure({ maxMemoryBytes: tf.memory().heapBytesInUse + bytes });
  allow(1300);
  assert.throws(() => fromPixels(pixelData(10, 10)), /out of memory/);
  allow(100);
  assert.throws(() => drawn(picture), /out of memory/);
});

test('draw names an alpha that is no number', () => {
  const options = { imageOptions: { alpha: 'half' } };
  const run = () => draw(tf.ones([1, 1]), canvasOf(pixelData(1, 1)), options);
  assert.throws(() => tf.tidy(run), /alpha must be a number/);
});

test('neither is in the way of a gradient, a profile or debug mode', async (t) => {
  const x = tf.fill([1, 2, 3], 0.5);
  // Tensors are taped by their ids.
  const frame = { ...pixelData(2, 1), id: x.id };
  const loss = (given) => {
    drawn(given);
    return given.mul(fromPixels(frame)).sum();
  };
  assert.deepEqual(tf.grad(loss)(x).arraySync(), fromPixels(frame).arraySync());

  const { kernelNames, newTensors } = await tf.profile(() => void drawn(fromPixels(frame)));
  assert.deepEqual([kernelNames, newTensors], [['FromPixels', 'Draw'], 1]);

  const log = t.mock.method(console, 'log', () => {});
  t.mock.method(console, 'warn', () => {});
  tf.env().set('DEBUG', true);
  t.after(() => tf.env().set('DEBUG', false));
  drawn(fromPixels(frame));
  await new Promise(setImmediate);
  assert.match(log.mock.calls[0].arguments[0], /FromPixels/);
});
