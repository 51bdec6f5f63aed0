// compile(): a function that reads pictures gets the new ones, replayed or not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { assertAsWritten, assertReplay, compiled, recorded, t } from './compile-support.mjs';
import { canvasOf, pixelData } from './picture-support.mjs';

const dot = (red) => pixelData(1, 1, red);
const redOf = (picture) => tf.browser.fromPixels(picture, 1).sum();
const paint = (canvas, red) => canvas.getContext('2d').putImageData(dot(red), 0, 0);

test('a picture that it closes over is read at each replay, at any size', () => {
  const frame = dot(1);
  const f = recorded(() => redOf(frame));
  for (const red of [1, 2, 3]) {
    frame.data[0] = red;
    assertReplay(f, [], red);
  }
  // The last two have as many pixels.
  for (const [width, height] of [
    [2, 3],
    [3, 2],
  ]) {
    Object.assign(frame, pixelData(width, height, 5));
    assert.equal(f().arraySync(), 30);
    assert.match(f.explain().reason, /sizes/);
    for (let i = 0; i < 2; i++) assert.equal(f().arraySync(), 30);
    assertReplay(f, [], 30);
  }
});

test('pictures may be arguments, new at each call and of several sizes', () => {
  for (const wrap of [(pixels) => pixels, canvasOf]) {
    const f = compiled((x, { frame }) => redOf(frame).mul(x));
    for (let red = 1; red < 7; red++) {
      for (const width of [1, 9]) {
        const args = [t(2), { frame: wrap(pixelData(width, 1, red)) }];
        if (red < 5) assert.deepEqual(f(...args).arraySync(), [2 * width * red]);
        else assertReplay(f, args, [2 * width * red]);
      }
    }
  }
});

test('the other fields of an argument count, and its pixels are never frozen', () => {
  const scaled = compiled((frame) => redOf(frame).mul(frame.gain));
  for (const gain of [2, 2, 2, 2, 3]) {
    assert.equal(scaled({ ...dot(5), gain }).arraySync(), 5 * gain);
  }
  const raw = compiled((frame) => tf.tensor(frame.data).gather(0));
  for (const red of [1, 2]) assertAsWritten(raw, [dot(red)], red, /uses the data/);
  const sized = compiled((frame) => tf.scalar(frame.width));
  assertAsWritten(sized, [dot(5)], 1, /does not give to fromPixels/);
});

test('what it learns from a picture by itself is not frozen by a still scene', () => {
  const shared = dot(1);
  const given = compiled((frame) => redOf(frame).mul(frame.data[0]));
  const first = compiled((frame) => (frame.data[0] > 1 ? redOf(frame).square() : redOf(frame)));
  const closed = compiled(() => redOf(shared).mul(shared.data[0]));
  const drawn = compiled((canvas) => {
    const [red] = canvas.getContext('2d').getImageData().data;
    return redOf(canvas).mul(red);
  });
  for (const red of [1, 1, 1, 1, 5]) {
    shared.data[0] = red;
    const frozen = Object.freeze(dot(red));
    const results = [given(dot(red)), first(frozen), closed(), drawn(canvasOf(dot(red)))];
    for (const result of results) assert.equal(result.arraySync(), red * red);
  }
  assert.match(given.explain().reason, /uses the data of a picture/);
  assert.deepEqual(
    Object.getOwnPropertyDescriptors(shared),
    Object.getOwnPropertyDescriptors(dot(5)),
  );
});

test('it may ask a picture for its size, test for a tensor, and call a compiled function', () => {
  const inner = compiled((x) => (x instanceof tf.Tensor ? x : redOf(x).mul(x.width)));
  const outer = compiled((frame) => inner(frame).neg());
  for (const red of [1, 2]) outer(pixelData(2, 1, red));
  assertReplay(outer, [pixelData(2, 1, 3)], -12);
});

test('the frame itself may be the result, and several may be read', () => {
  const [first, second] = [dot(1), dot(2)];
  const f = recorded(() => {
    const [a, b] = [first, second].map((frame) => tf.browser.fromPixels(frame, 1));
    return [a, b.sub(a)];
  });
  [first.data[0], second.data[0]] = [10, 30];
  assert.deepEqual(
    f().map((x) => x.dataSync()[0]),
    [10, 20],
  );
  assert.equal(f.explain().replayed, true);
});

test('a picture that takes the place of another is noticed', () => {
  let frame = dot(1);
  const f = recorded(() => redOf(frame));
  assertReplay(f, [], 1);
  for (const red of [2, 3, 4, 5]) {
    frame = dot(red);
    assert.equal(f().arraySync(), red);
  }
  assert.match(f.explain().reason, /pictures differ/);
});

test('what comes before the read is done once at each call', () => {
  const canvas = canvasOf(dot(0));
  let [red, isReady] = [0, true];
  const f = recorded(() => {
    if (!isReady) return tf.scalar(-1);
    paint(canvas, ++red);
    return redOf(canvas);
  });
  for (const expected of [3, 4]) assertReplay(f, [], expected);
  isReady = false;
  assert.equal(f().arraySync(), -1);
});

test('a read that fails throws its own error, and the recording stays', () => {
  const frame = dot(1);
  const f = recorded(() => redOf(frame));
  frame.width = 2;
  assert.throws(f, /should have 8 values/);
  frame.width = 1;
  assertReplay(f, [], 1);
});

test('a replay that fails does not repeat what comes before the read', () => {
  const [frame, table, queue] = [dot(0), t(10, 20), [0, 0, 9, 1]];
  const f = recorded(() => {
    frame.data[0] = queue.shift();
    return table.gather(redOf(frame));
  });
  assert.throws(f, /9/);
  assertReplay(f, [], 20);
});

test('a function may start and end a scope of its own', () => {
  const [frame, engine] = [dot(1), tf.engine()];
  const f = recorded(() => {
    engine.startScope();
    const red = redOf(frame);
    engine.endScope(red);
    return red;
  });
  const { activeScope } = engine.state;
  frame.data[0] = 7;
  assertReplay(f, [], 7);
  assert.equal(engine.state.activeScope, activeScope);
});

test('a finally runs once, after all that the function computes', () => {
  const [frame, gain, one] = [dot(3), tf.variable(tf.scalar(1)), tf.scalar(1)];
  const once = recorded(() => {
    try {
      return redOf(frame).mul(gain);
    } finally {
      gain.assign(one);
    }
  });
  gain.assign(tf.scalar(2));
  assertReplay(once, [], 6);

  const careless = compiled(() => {
    let red;
    frame.data[0]++;
    try {
      red = redOf(frame);
      return red.neg();
    } finally {
      red.dispose();
    }
  });
  for (let red = 4; red < 9; red++) assert.equal(careless().arraySync(), -red);
  assert.match(careless.explain().reason, /finally/);
});

test('a training step may read its picture', () => {
  const frame = dot(1);
  const [weight, optimizer] = [tf.variable(tf.scalar(0)), tf.train.sgd(1)];
  const step = recorded(() => optimizer.minimize(() => weight.mul(redOf(frame)), true));
  frame.data[0] = 10;
  assertReplay(step, [], -20);
  assert.equal(weight.arraySync(), -12);
  optimizer.dispose();
});

test('it runs as written where a replay would miss or repeat something', () => {
  const [frame, canvas, total] = [dot(1), canvasOf(dot(1)), tf.variable(t(0))];
  const one = t(1);
  const context = { getImageData: () => frame };
  const bare = { width: 1, height: 1, getContext: () => context };
  const cases = [
    [() => redOf(frame).mul(redOf(canvas)), /before its last fromPixels/],
    [() => total.assign(one) ?? redOf(frame), /before its last fromPixels/],
    [() => [redOf(canvas), paint(canvas, 1)][0], /changes a picture/],
    [() => redOf(bare).mul(context.getImageData().data[0]), /uses the getImageData/],
    [() => [redOf(frame), frame.data[1]++][0], /changes a picture/],
    [() => [redOf(frame), Object.assign(frame, dot(1))][0], /changes a picture/],
    [() => [redOf(frame), tf.browser.draw(tf.ones([1, 1]), canvasOf(dot(0)))][0], /calls draw/],
  ];
  for (const [fn, reason] of cases) assertAsWritten(compiled(fn), [], 1, reason);
});

test('a catch sees nothing of a replay, or in a function that is called, only the first', () => {
  const frame = dot(1);
  let caught = 0;
  const careful = () => {
    try {
      return redOf(frame);
    } catch {
      return tf.scalar(--caught);
    }
  };
  assertAsWritten(compiled(careful), [], 1, /catch/);
  assert.equal(caught, 0);

  const total = tf.variable(tf.scalar(0));
  const f = compiled(() => total.assign(total.add(careful())) ?? total.clone());
  for (let calls = 1; calls < 9; calls++) assert.equal(f().arraySync(), calls);
  assert.match(f.explain().reason, /catch/);
  assert.equal(caught, -1);
});

test("a picture is not frozen if the kernel has been removed, and TF.js's code reads it", (context) => {
  const kernel = tf.getKernel('FromPixels', 'lanefold');
  tf.unregisterKernel('FromPixels', 'lanefold');
  context.after(() => tf.registerKernel(kernel));
  const frame = dot(1);
  assertAsWritten(
    compiled(() => redOf(frame)),
    [],
    1,
    /not native/,
  );
});
