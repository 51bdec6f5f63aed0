// The edges of the number types: integers that float64 would round, outputs over nothing, and far scales.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import fc from 'fast-check';
import {
  Accumulator,
  argSort,
  groupBy,
  histogram,
  hold,
  init,
  logSoftmax,
  reduce,
  runOp,
  scan,
  softmax,
  sort,
  topK,
} from 'lanefold/core';
import { assertClose, toHalves, uniform } from './core-support.mjs';
import { REFERENCES } from './float64-reference.mjs';

before(() => init());

const values = (result) => [...result.data];
const NAN = Number.NaN;
const T = 1_700_000_000_000_000_000n;

test('64-bit integers with missing values are ordered exactly', () => {
  assert.deepEqual(values(argSort([T + 3n, null, T + 1n])), [2, 0, 1]);
  const item = fc.constantFrom(
    null,
    T,
    T + 1n,
    -T,
    0n,
    2n ** 63n - 1n,
    2n ** 63n - 2n,
    -(2n ** 63n),
  );
  const check = (line, descending, k) => {
    const compare = (a, b) =>
      a === null || b === null ? (a === null) - (b === null) : Number(descending ? b - a : a - b);
    const order = [...line.keys()].sort((i, j) => compare(line[i], line[j]));
    const columns = line.map((x) => [x, x]);
    assert.deepEqual(
      values(argSort(columns, { axis: 0, descending })),
      order.flatMap((i) => [i, i]),
    );
    const first = order.slice(0, Math.min(k, line.filter((x) => x !== null).length));
    const top = topK(columns, first.length, { axis: 0, largest: descending });
    assert.deepEqual(
      values(top.indices),
      first.flatMap((i) => [i, i]),
    );
    assert.deepEqual(
      values(top.values).map(BigInt),
      first.flatMap((i) => [line[i], line[i]]),
    );
  };
  const lines = fc.array(item, { minLength: 1, maxLength: 300, size: 'max' });
  fc.assert(fc.property(lines, fc.boolean(), fc.nat(200), check), { seed: 8, numRuns: 150 });

  const long = Array.from({ length: 140_000 }, (_, i) => (i % 3 ? T + BigInt(i) : null));
  assert.deepEqual(topK(long, 2).values.data, BigInt64Array.of(T + 139_999n, T + 139_997n));
  const small = long.slice(0, 200).map((x) => x && x - T);
  assert.deepEqual(values(sort(small)), values(sort(small.map((x) => x && Number(x)))));
});

test('a result that needs NaN never rounds an integer', () => {
  assert.deepEqual(sort([T, null, 1n]).data, Float64Array.of(1, Number(T), NAN));
  const rounds = { name: 'RangeError', message: /would round the int64 1700000000000000001\./ };
  assert.throws(() => sort([T + 1n, null]), rounds);
  assert.throws(() => topK([T + 1n, null], 2), rounds);
  assert.throws(() => scan('sum', [T, 1n, null]), rounds);
  assert.throws(() => reduce('max', [[T + 1n], [null]], { axes: 1 }), rounds);
  assert.throws(() => groupBy('min', [T + 1n, null], ['a', 'b']), rounds);
  assert.deepEqual(values(scan('sum', [T, 1n, null], { exclusive: true })), [0n, T, T + 1n]);
  assert.deepEqual(values(scan('prod', [T, T, null, 3n], { reverse: true })), [NAN, NAN, NAN, 3]);
  assert.deepEqual(
    values(
      scan(
        'sum',
        [
          [1n, 2n],
          [null, 3n],
          [4n, 5n],
        ],
        { axis: 0 },
      ),
    ),
    [1, 2, NAN, 5, NAN, 10],
  );
});

test('spreads and softmaxes of 64-bit integers do not depend on their distance from 0', () => {
  for (const [Type, origin] of [
    [BigInt64Array, T],
    [BigInt64Array, -(2n ** 63n)],
    [BigUint64Array, 2n ** 64n - 100n],
  ]) {
    for (const rows of [2, 50_000]) {
      const near = { data: uniform(Int32Array, rows * 2, 0, 99), shape: [rows, 2] };
      const far = { ...near, data: Type.from(near.data, (x) => origin + BigInt(x)) };
      const where = { data: uniform(Uint8Array, rows, 0, 9, 5).fill(1, 0, 2), shape: [rows, 1] };
      const ids = uniform(Uint8Array, rows, 0, 2);
      for (const run of [
        (x) => reduce('std', x),
        (x) => reduce('nanVariance', x, { axes: 0, where, correction: 1 }),
        (x) => reduce('variance', x, { axes: 0, weights: where }),
        (x) => groupBy('variance', x, ids, { groups: 3, where }),
        (x) =>
          new Accumulator('std', { rowShape: [2] })
            .merge(new Accumulator('std', { rowShape: [2] }).add(x).state())
            .add(x)
            .result(),
        (x) => softmax(x, { axis: 0 }),
      ])
        assertClose(run(far), values(run(near)), 256);
    }
  }
  assertClose(logSoftmax([T + 1n, T + 3n]), values(logSoftmax([1, 3])), 16);
  assert.deepEqual(values(softmax([T + 1n, null])), [NAN, NAN]);
});

test('64-bit integers fall into the bins that hold them', () => {
  const bins = [T - 256n, T, T + 256n];
  const x = [T - 257n, T - 256n, T - 1n, T, T + 255n, T + 256n, T + 257n, null];
  assert.deepEqual(values(histogram(x, { bins }).counts), [2, 3]);
  const negated = (list) => list.map((item) => item && -item).reverse();
  assert.deepEqual(values(histogram(negated(x), { bins: negated(bins) }).counts), [2, 3]);
  for (const all of [
    x.slice(0, -1),
    [T - 1n, T + 10n ** 9n + 1n],
    BigUint64Array.of(2n ** 64n - 1n),
  ])
    assert.equal(REFERENCES.sum(histogram(all).counts.data), all.length);
  assert.throws(
    () => histogram(x, { bins: [T, T + 1n] }),
    /would round the edge 1700000000000000001/,
  );
  assert.throws(() => histogram(x, { range: [0, T] }), /list of two numbers or Dates, got 17/);
});

test('an integer extreme over nothing is NaN', () => {
  const types = [Int8Array, Uint8Array, Int16Array, Uint16Array, Int32Array, Uint32Array];
  const inputs = [
    ...types.map((Type) => ({ data: Type.of(1, 0) })),
    ...[BigInt64Array, BigUint64Array].map((Type) => ({ data: Type.of(1n, 0n) })),
    { data: Uint8Array.of(1, 0), dtype: 'bool' },
  ];
  for (const input of inputs) {
    const x = { ...input, shape: [2] };
    const { dtype } = reduce('max', x);
    for (const op of ['min', 'max', 'nanMin', 'nanMax']) {
      const gapped = { data: Float64Array.of(1, NAN), shape: [2], dtype: 'float64' };
      const where = [true, false];
      assert.deepEqual(reduce(op, x, { axes: [], where }), gapped);
      assert.deepEqual(groupBy(op, x, ['a', 'b'], { where }), { ...gapped, keys: ['a', 'b'] });
      assert.deepEqual(groupBy(op, x, [0, null], { groups: 2 }), gapped);
      assert.equal(reduce([op, 'sum'], x, { where: [false] })[op].value, NAN);
      assert.equal(reduce(op, { ...x, shape: [0], offset: 0 }).value, NAN);
      assert.equal(new Accumulator(op, { dtype }).add([null]).result().value, NAN);
      // The end of a type's range is data like any other.
      assert.equal(reduce(op, x, { axes: [], where: [true] }).dtype, dtype);
      assert.equal(groupBy(op, x, ['a', 'b']).dtype, dtype);
    }
  }
  assert.deepEqual(values(reduce('minAbs', hold([[-2n], [null]]), { axes: 1 })), [2, NAN]);
  // ONNX defines this result.
  assert.deepEqual(values(runOp({ dialect: 'onnx', op: 'ReduceMax' }, new Int32Array())), [
    -(2 ** 31),
  ]);
});

test('weighted results follow any scale of the values and of the weights', () => {
  const exponent = fc.constantFrom(-1000, -565, -300, 0, 300, 531, 1019);
  const check = (a, b, rows, seed) => {
    const [x, weights] = [seed, seed + 1].map((s) => uniform(Float64Array, 2 * rows, 1, 9, s));
    const run = (op, up, heavier) =>
      reduce(
        op,
        { data: x.map((v) => v * 2 ** up), shape: [rows, 2] },
        {
          axes: 0,
          weights: { data: weights.map((w) => w * 2 ** heavier), shape: [rows, 2] },
        },
      );
    const scalings = {
      mean: [a],
      std: [a],
      variance: [a, a],
      sum: [(a + b) >> 1, (a + b + 1) >> 1],
    };
    for (const [op, powers] of Object.entries(scalings)) {
      const expected = values(run(op, 0, 0)).map((y) => powers.reduce((v, p) => v * 2 ** p, y));
      assertClose(run(op, a, b), expected, 16, 2 ** -1022);
    }
  };
  fc.assert(fc.property(exponent, exponent, fc.constantFrom(2, 7, 9000), fc.nat(1e6), check), {
    seed: 9,
    numRuns: 150,
  });

  const std = (x, weights) => reduce('std', x, { weights });
  assertClose(std([1e160, 3e160], [1, 1]), [1e160], 4);
  assertClose(std([1e-170, 3e-170], [1, 1]), [1e-170], 4);
  assertClose(std([-1.5e308, 1.5e308], [1e308, 1e308]), [1.5e308], 4);
  assertClose(std([1e300, 1e-200, 3e-200, null], [0, 5e-324, 5e-324, 1]), [1e-200], 4);
  assertClose(std([0, 1e300], [1e300, 1e-300]), [1], 8);
  assertClose(std([0.1, 1.1], [3, 3e-80]), [1e-40], 8);
  assert.equal(std([1e300, Infinity], [1, 1]).value, NAN);
  assert.equal(std([1e300, 1], [0, 0]).value, NAN);
  assert.equal(reduce('sum', [1e200, -1e200, 3], { weights: [1e200, 1e200, 2] }).value, 6);
});

test("equal bins have edges of the data's type, which are all different", () => {
  const tenths = Array.from({ length: 11 }, (_, i) => i / 10);
  const halves = { data: toHalves(tenths), shape: [11], dtype: 'float16' };
  for (const x of [Float32Array.from(tenths), halves]) {
    for (const range of [undefined, [0, 1]])
      assert.deepEqual(values(histogram(x, { range }).counts), [1, 1, 1, 1, 1, 1, 1, 1, 1, 2]);
  }
  assert.deepEqual(
    values(histogram(Float32Array.of(0.7, 1.1), { bins: 1, range: [0.7, 1.1] }).counts),
    [2],
  );
  assert.deepEqual(values(histogram([4e16, 4e16], { bins: 3 }).counts), [0, 2, 0]);
  const crowded = [
    [4e16],
    [-Number.MAX_VALUE],
    [Number.MAX_VALUE],
    [1, 1 + 2 ** -52],
    [0, 5e-324],
    [0, 5e-322],
    Float32Array.of(3e38),
    Float32Array.of(1e9, 1e9 + 64),
    halves,
  ];
  for (const x of crowded) {
    for (const bins of [1, 3, 60, 5000]) {
      const { counts, edges } = histogram(x, { bins });
      assert.ok(
        edges.data.every((edge, i) => Number.isFinite(edge) && !(edge <= edges.data[i - 1])),
        `${x}, ${bins}`,
      );
      assert.equal(REFERENCES.sum(counts.data), reduce('count', x).value);
    }
  }
  assert.throws(() => histogram([1], { range: [1, 1 + 2 ** -50] }), /too narrow .* into 10 bins/);
});
