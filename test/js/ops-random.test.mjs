// The native draws of lanefold/ops.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { compile } from 'lanefold';
import { dropout, randomNormal, randomUniform } from 'lanefold/ops';
import { seeded } from './model-support.mjs';

before(() => tf.setBackend('lanefold'));

const COUNT = 200_003;
const drawn = (draw) => seeded(5, () => tf.tidy(() => draw().dataSync()));
const mean = (values, f = (x) => x) =>
  values.reduce((sum, x, i) => sum + f(x, i), 0) / values.length;
/** Within five standard errors, for terms of spread `spread`. */
const assertNear = (actual, expected, spread) =>
  assert.ok(
    Math.abs(actual - expected) < (5 * spread) / Math.sqrt(COUNT),
    `${actual} for ${expected}`,
  );

test('uniform draws fill their range evenly, and follow neither neighbours nor the draw before', async () => {
  const both = await drawn(() => tf.stack([0, 1].map(() => randomUniform([COUNT], -1, 1))));
  const values = both.subarray(0, COUNT);
  assert.ok(values.every((x) => x >= -1 && x < 1));
  for (const edge of [-0.999, -0.5, 0, 0.3, 0.99]) {
    const share = (edge + 1) / 2;
    assertNear(
      mean(values, (x) => x < edge),
      share,
      Math.sqrt(share * (1 - share)),
    );
  }
  for (const lag of [1, 2, 4, 4096, COUNT])
    assertNear(
      mean(values, (x, i) => x * both[i + lag]),
      0,
      1 / 3,
    );
});

test('a uniform draw stays below its end, in any range', async () => {
  const narrow = await drawn(() => randomUniform([1000], 1, 1 + 2 ** -22));
  assert.deepEqual([...new Set(narrow)].sort(), [1, 1 + 2 ** -23]);
  assert.ok((await drawn(() => randomUniform([1000], -3e38, 3e38))).every(Number.isFinite));
  const dice = await drawn(() => randomUniform([1000], 1, 7, 'int32'));
  assert.deepEqual(
    [dice.constructor, ...[...new Set(dice)].sort()],
    [Int32Array, 1, 2, 3, 4, 5, 6],
  );
});

test('normal draws have the moments and the tails of their distribution', async () => {
  const values = (await drawn(() => randomNormal([COUNT], 3, 2))).map((x) => (x - 3) / 2);
  assertNear(mean(values), 0, 1);
  assertNear(
    mean(values, (x) => x ** 2),
    1,
    Math.SQRT2,
  );
  assertNear(
    mean(values, (x) => x ** 4),
    3,
    Math.sqrt(96),
  );
  assertNear(
    mean(values, (x) => x > 3),
    0.00135,
    Math.sqrt(0.00135),
  );
});

test('dropout zeroes its share, scales the rest, and has that for its gradient', async () => {
  const values = await drawn(() => dropout(tf.fill([COUNT], 3), 0.25));
  assert.deepEqual([...new Set(values)].sort(), [0, 4]);
  assertNear(
    mean(values, (x) => x === 0),
    0.25,
    0.44,
  );
  const gradient = await drawn(() => tf.grad((x) => dropout(x, 0.25).mul(3))(tf.ones([COUNT])));
  assert.deepEqual(gradient, values);
  const rows = dropout(tf.ones([50, 3]), 0.5, [null, 1]).arraySync();
  assert.deepEqual([...new Set(rows.map(String))].sort(), ['0,0,0', '2,2,2']);
});

test("a seed, another backend or a bad argument gets TF.js's own", async () => {
  const x = tf.ones([20]);
  const calls = (ops, seed) => [
    ops.randomUniform([9], 0, 1, 'float32', seed).arraySync(),
    ops.randomNormal([9], 0, 1, 'float32', seed).arraySync(),
    ops.dropout(x, 0.5, null, seed).arraySync(),
  ];
  const ours = { randomUniform, randomNormal, dropout };
  assert.deepEqual(calls(ours, 3), calls(tf, 3));
  assert.throws(() => dropout(x, 1), /rate must be/);
  assert.throws(() => dropout(x.toInt(), 0.5), /floating point/);
  assert.throws(() => randomUniform([-1]), /shape \[-1\]/);
  await tf.setBackend('cpu');
  assert.deepEqual(await seeded(1, () => calls(ours)), await seeded(1, () => calls(tf)));
  await tf.setBackend('lanefold');
});

test('a replay draws anew, and just what the function would have', async () => {
  const fn = () => randomUniform([3]).add(randomNormal([3]));
  const six = (f) => seeded(2, () => Array.from({ length: 6 }, () => f().arraySync()));
  const f = compile(fn);
  const draws = await six(f);
  assert.equal(f.explain().replayed, true);
  assert.equal(new Set(draws.flat()).size, 18);
  assert.deepEqual(draws, await six(fn));
});
