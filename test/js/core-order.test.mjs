// Medians, quantiles, sorts and the quantile Accumulator.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { Accumulator, argSort, hold, init, reduce, sort, topK } from 'lanefold/core';
import { runModule } from '../support/node.mjs';
import { assertClose, METHODS, makeInput, masked, recipes, uniform } from './core-support.mjs';
import { linesOf, orderOf, quantileOf, sizeOf } from './float64-reference.mjs';

before(() => init());

const values = (result) => [...result.data];
const viaJson = (state) => JSON.parse(JSON.stringify(state));
const fractions = fc.oneof(
  fc.constantFrom(0, 0.25, 0.5, 1),
  fc.nat(1000).map((n) => n / 1000),
);

/** Each is within a few roundings of its larger neighbour. */
function assertQuantiles({ data, dtype }, lines, q, method, skipsNan) {
  lines.forEach((xs, line) => {
    const numbers = Float64Array.from(xs.filter((x) => x !== null && !Number.isNaN(x))).sort();
    const sorted = !skipsNan && xs.some(Number.isNaN) ? [] : numbers;
    q.forEach((each, i) => {
      const ends = ['lower', 'higher'].map((end) => Math.abs(quantileOf(sorted, each, end)));
      const scale = Math.max(1e-37, ...ends.filter(Number.isFinite));
      const actual = { data: [data[i * lines.length + line]], dtype };
      assertClose(actual, [quantileOf(sorted, each, method)], 4, scale);
    });
  });
}

test('quantiles: dtype × view × axes × missing values agrees with a sort', () => {
  const check = (recipe, op, q, method) => {
    const made = makeInput(recipe);
    const { where, xs } = masked(made, recipe.seed);
    const axes = [...made.shape.keys()].filter((axis) => recipe.layout[axis].isChosen);
    const result = reduce(op, made.input, { axes, where, q, method });
    assert.deepEqual(result.shape, [q.length, ...made.shape.filter((_, i) => !axes.includes(i))]);
    assert.equal(result.dtype, /float(16|32)/.test(recipe.dtype) ? 'float32' : 'float64');
    const lines = linesOf(made.shape, axes).map((line) => line.map((at) => xs[at]));
    assertQuantiles(result, lines, q, method, op === 'nanQuantile');
  };
  fc.assert(
    fc.property(
      recipes({ minRank: 0 }),
      fc.constantFrom('quantile', 'nanQuantile'),
      fc.oneof(
        fc.array(fractions, { maxLength: 3 }),
        fc.array(fractions, { minLength: 13, maxLength: 14 }),
      ),
      fc.constantFrom(...METHODS),
      check,
    ),
    { seed: 1, numRuns: 700 },
  );
});

const PATTERNS = {
  random: (u) => u,
  rising: (_, i) => i,
  falling: (_, i) => -i,
  'organ pipe': (_, i, n) => Math.min(i, n - i),
  equal: () => 7,
  'two values': (u) => Math.round(u),
  'long runs': (_, i) => Math.imul(i >> 10, 0x9e3779b1) >> 8,
  'many octaves': (u, i) => (i % 2 ? -1 : 1) * 2 ** (60 * u - 30),
};

test('long lines of any order and any ties', () => {
  for (const [Type, n] of [
    [Float32Array, 270_001],
    [Float64Array, 270_000],
    [Int32Array, 70_000],
  ]) {
    for (const [name, pattern] of Object.entries(PATTERNS)) {
      const x = Type.from(uniform(Float64Array, n, 0, 1), (u, i) => pattern(u, i, n));
      const sorted = x.slice().sort();
      assert.ok(
        sort(x).data.every((value, i) => value === sorted[i]),
        name,
      );
      const order = argSort(x).data;
      const isStable = (i) => i === 0 || sorted[i - 1] < sorted[i] || order[i - 1] < order[i];
      assert.ok(
        order.every((at, i) => x[at] === sorted[i] && isStable(i)),
        name,
      );
      assert.deepEqual(topK(x, 99).values.data, sorted.slice(-99).reverse(), name);
      assert.deepEqual(topK(x, 99, { largest: false }).indices.data, order.slice(0, 99), name);
      const q = [0, 1e-5, 0.3, 0.5, 0.999, 1];
      const expected = q.map((each) => quantileOf(sorted, each));
      assertClose(reduce('quantile', x, { q }), expected, 4, 2 ** -30);
      assertClose(reduce('median', x), [expected[3]], 4, 2 ** -30);
    }
  }
});

test('long lines that are mostly missing, or interleaved', () => {
  const n = 300_000;
  const data = uniform(Float32Array, 2 * n, -1, 1);
  data[12_346] = Number.NaN;
  const q = [0.01, 0.5];
  for (const [shape, axes] of [
    [[2, n], [1]],
    [[n, 2], [0]],
    [[2 * n], [0]],
  ]) {
    const where = { data: data.map((_, i) => i % 1009 < 3 || i === 12_346), shape };
    const lines = linesOf(shape, axes).map((line) =>
      line.filter((at) => where.data[at]).map((at) => data[at]),
    );
    for (const op of ['quantile', 'nanQuantile']) {
      const result = reduce(op, { data, shape }, { axes, where, q });
      assertQuantiles(result, lines, q, 'linear', op === 'nanQuantile');
    }
  }
});

test("NumPy's methods, and neighbours that are equal, infinite or huge", () => {
  const at = (q) => METHODS.map((method) => reduce('quantile', [4, 1, 8, 2], { q, method }).value);
  assert.deepEqual(at(0.5), [3, 2, 4, 4, 3]);
  assert.deepEqual(at(0.25), [1.75, 1, 2, 2, 1.5]);
  const { MAX_VALUE } = Number;
  const medians = [
    [[Infinity, Infinity], Infinity],
    [[-Infinity, 1], -Infinity],
    [[-Infinity, Infinity], 0],
    [[MAX_VALUE, MAX_VALUE / 2], 0.75 * MAX_VALUE],
    [Int32Array.of(2 ** 31 - 1, 2 ** 31 - 2), 2 ** 31 - 1.5],
    [[1, null, 3], 2],
    [[1, Number.NaN, 3], Number.NaN],
    [[], Number.NaN],
  ];
  for (const [x, median] of medians) assert.equal(reduce('median', x).value, median);
  assertClose(reduce('quantile', [-MAX_VALUE, MAX_VALUE], { q: 0.25 }), [-MAX_VALUE / 2], 4);
  assert.equal(reduce('nanMedian', [1, Number.NaN, 3]).value, 2);
});

test('quantiles go with other ops, keepDims, Arrow and hold', () => {
  const column = arrow.vectorFromArray([5, null, 1, 3], new arrow.Int16());
  const { median, mean, quantile } = reduce(['median', 'mean', 'quantile'], column, { q: [0, 1] });
  assert.deepEqual([median.value, mean.value, values(quantile)], [3, 3, [1, 5]]);
  const held = hold({ data: Float32Array.of(1, 2, 3, 4), shape: [2, 2] });
  assert.deepEqual(reduce('quantile', held, { axes: 0, keepDims: true, q: Float64Array.of(1) }), {
    data: Float32Array.of(3, 4),
    shape: [1, 1, 2],
    dtype: 'float32',
  });
  assert.deepEqual(values(sort(held, { descending: true })), [2, 1, 4, 3]);
  assert.deepEqual(values(reduce('max', held, { axes: [] })), [1, 2, 3, 4]);
  held.dispose();
});

test('sort, argSort and topK: dtype × view × axis × missing values agrees with a stable sort', () => {
  const check = (recipe, descending, share) => {
    const { input, shape, xs } = makeInput(recipe);
    const axis = recipe.seed % shape.length;
    const k = Math.round(share * shape[axis]);
    const sorted = sort(input, { axis, descending });
    const order = argSort(input, { axis: axis - shape.length, descending });
    const top = topK(input, k, { axis, largest: descending });
    const dtype = { float16: 'float32', plain: 'float64' }[recipe.dtype] ?? recipe.dtype;
    assert.deepEqual([sorted.dtype, top.values.dtype], [dtype, dtype]);
    assert.deepEqual([sorted.shape, top.indices.shape], [shape, shape.with(axis, k)]);
    const tops = linesOf(top.values.shape, [axis]);
    linesOf(shape, [axis]).forEach((line, i) => {
      const own = line.map((at) => xs[at] ?? Number.NaN);
      const places = orderOf(own, descending);
      const expected = places.map((place) => own[place]);
      const read = ({ data }, from) => from.map((at) => Number(data[at]));
      assert.deepEqual([read(sorted, line), read(order, line)], [expected, places]);
      assert.deepEqual(
        [read(top.values, tops[i]), read(top.indices, tops[i])],
        [expected.slice(0, k), places.slice(0, k)],
      );
    });
  };
  fc.assert(fc.property(recipes(), fc.boolean(), fractions, check), { seed: 2, numRuns: 700 });
});

test('sorts along a leading axis of many tiles, and the ends of the integers', () => {
  for (const shape of [
    [3, 200, 700],
    [2, 3, 40_000],
  ]) {
    const data = uniform(Float32Array, sizeOf(shape), -1, 1);
    const expected = new Float32Array(data.length);
    for (const line of linesOf(shape, [1])) {
      Float32Array.from(line, (at) => data[at])
        .sort()
        .forEach((x, i) => {
          expected[line[i]] = x;
        });
    }
    assert.deepEqual(sort({ data, shape }, { axis: 1 }).data, expected);
  }
  const ends = [
    BigInt64Array.of(2n ** 63n - 1n, -(2n ** 63n), 2n ** 63n - 2n, 0n),
    BigUint64Array.of(2n ** 64n - 1n, 0n, 2n ** 63n, 1n),
    Uint32Array.of(2 ** 32 - 1, 0, 2 ** 31, 1),
    Int32Array.of(2 ** 31 - 1, -(2 ** 31), 0, -1),
  ];
  for (const few of ends) {
    for (const x of [few, few.constructor.from({ length: 200 }, (_, i) => few[i % 4])]) {
      assert.deepEqual(sort(x).data, x.slice().sort());
      assert.deepEqual(sort(x, { descending: true }).data, x.slice().sort().reverse());
    }
  }
  assert.deepEqual(sort([2n, null, 1n]).data, Float64Array.of(1, 2, Number.NaN));
});

test('mistakes are named', () => {
  const mistakes = [
    [() => reduce('quantile', [1]), /quantile: q must be a number from 0 to 1, got undefined/],
    [() => reduce('quantile', [1], { q: [0.5, 99] }), /q\[1\] must be from 0 to 1, got 99/],
    [() => reduce('quantile', [1], { q: Number.NaN }), /q must be from 0 to 1, got NaN/],
    [() => reduce('quantile', [1], { q: 1, method: 'hazen' }), /method must be 'linear', /],
    [() => reduce('median', [1], { q: 1 }), /unknown option "q"/],
    [() => reduce(['mean', 'median'], [1], { weights: [1] }), /median takes no weights/],
    [() => sort([1], { axis: 1 }), /sort: axis 1 is out of range/],
    [() => sort([1], { axis: null }), /sort: axis null is not an integer/],
    [() => argSort([1], { descending: 1 }), /descending must be true or false/],
    [() => topK([1, 2], 3), /topK: k is 3, but axis -1 has only 2 elements/],
    [() => topK([1, 2]), /k must be a whole number from 0 up, got undefined/],
    [() => new Accumulator('quantile'), /Accumulator: q must be a number/],
    [() => new Accumulator('sum', { q: 1 }), /unknown option "q"/],
  ];
  for (const [run, message] of mistakes) assert.throws(run, message);
});

test('threads change no bit', async () => {
  const run = (threads) =>
    runModule(`import { createHash } from 'node:crypto';
      import * as core from 'lanefold/core';
      await core.init({ threads: ${threads} });
      const hash = createHash('sha256');
      for (const Type of [Float32Array, Float64Array]) {
        const data = new Type(6e5).map((_, i) => Math.imul(i, i + 0x9e3779b1) / 2 ** 31);
        for (const shape of [[2000, 300], [6e4, 10]]) {
          const x = { data, shape };
          const scores = core.cosine(x, { data: data.subarray(0, 8 * shape[1]), shape: [8, shape[1]] });
          for (const y of [core.reduce('median', x, { axes: 1 }), core.sort(x), core.argSort(x), scores])
            hash.update(y.data);
          const where = { data: data.map((value) => value > -0.8), shape };
          const some = { data: data.subarray(0, 32 * shape[1]), shape: [32, shape[1]] };
          for (const y of [core.covariance(x), core.correlation(x, { where }), core.inner(x, some)])
            hash.update(y.data);
        }
      }
      console.log(hash.digest('hex'));`);
  const [one, two] = await Promise.all([run(1), run(2)]);
  assert.match(one.stdout, /^\w{64}$/m);
  assert.equal(two.stdout, one.stdout);
});

test('a quantile Accumulator is within 1% at any magnitude, and exact at the ends', () => {
  const q = [0, 0.001, 0.25, 0.5, 0.99, 1];
  const u = uniform(Float64Array, 100_000, 0, 1);
  const streams = [
    u.map((x) => -Math.log(1 - x)),
    u.map((x, i) => (i % 3 ? 1 : -1) * 2 ** (2000 * x - 1000)),
    u.map((x) => x * 1e-310),
    u.map((x) => (x < 0.3 ? 0 : x > 0.95 ? Infinity : x * Number.MAX_VALUE)),
    Int16Array.from(u, (x) => 6e4 * x - 2e4),
    Float32Array.from(u),
  ];
  for (const x of streams) {
    const sorted = x.slice().sort();
    for (const method of ['linear', 'lower']) {
      const { data, shape } = new Accumulator('quantile', { q, method }).add(x).result();
      assert.deepEqual([shape, data[0], data[5]], [[6], sorted[0], sorted.at(-1)]);
      q.forEach((each, i) => {
        const exact = quantileOf(sorted, each, method);
        assert.ok(
          data[i] === exact || Math.abs(data[i] / exact - 1) <= 0.01,
          `${data[i]}, ${exact}`,
        );
      });
    }
  }
});

test('its state is the same however the rows are cut and merged, and stays small', () => {
  const data = uniform(Float32Array, 90_000, -50, 1000);
  data.set([Number.NaN, -0, 0], 3000);
  const create = (options) =>
    new Accumulator('nanQuantile', { q: [0.5, 0.9], rowShape: [3], ...options });
  const whole = create().add(data);
  const parts = [
    [0, 3],
    [3, 3],
    [3, 70_002],
    [70_002, 90_000],
  ].map(([from, to]) => viaJson(create({ q: 0 }).add(data.subarray(from, to)).state()));
  for (const order of [
    [0, 1, 2, 3],
    [3, 1, 0, 2],
  ]) {
    const merged = order.reduce((sum, i) => sum.merge(parts[i]), create());
    assert.deepEqual([merged.state(), merged.result()], [whole.state(), whole.result()]);
  }
  const exact = reduce('nanQuantile', { data, shape: [30_000, 3] }, { axes: 0, q: [0.5, 0.9] });
  assert.deepEqual(whole.result().shape, [2, 3]);
  assertClose(whole.result(), values(exact), 0.01 * 2 ** 24);
  const { length } = whole.state().columns;
  assert.equal(whole.add(data).add(data).state().columns.length, length);
});

test('it leaves out missing values, spreads NaN, and refuses a corrupt state unchanged', () => {
  const median = new Accumulator('median');
  assert.equal(median.result().value, Number.NaN);
  assert.equal(median.add([1, null, 3, 8]).result().value, 3);
  const state = viaJson(median.state());
  assert.deepEqual(state.columns, [1, 8, 3, 69_568, 1, 69_664, 1, 69_760, 1]);
  const corrupt = [
    ...[
      [0, 2],
      [1, 'NaN'],
      [2, 4],
      [2, 1e18],
      [3, 69_664],
      [3, 0.5],
      [4, 2],
      [4, -1],
      [7, 1e9],
    ].map(([at, x]) => state.columns.with(at, x)),
    [],
    [...state.columns, 0],
  ];
  for (const columns of corrupt) {
    assert.throws(() => median.merge({ ...state, columns }), /is corrupt|too many/);
  }
  assert.deepEqual(viaJson(median.state()), state);
  assert.equal(median.add([Number.NaN]).result().value, Number.NaN);
});
