// Data as people hold it gives what the same values give in a plain dense array.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { hold, init, logSoftmax, reduce, scan, softmax } from 'lanefold/core';
import { ARRAYS, assertClose, numberIn, positionsOf, toHalves, uniform } from './core-support.mjs';
import { REFERENCES, sizeOf } from './float64-reference.mjs';

before(() => init());

const values = (result) => [...result.data];

test('dtype × view × axes × missing values agrees with a reference, held or not', () => {
  const axis = fc.record({
    extent: fc.integer({ min: 1, max: 6 }),
    stride: fc.constantFrom(0, 1, 1, -1, 2, 6, -7, 36, 900),
    isReduced: fc.boolean(),
    isMasked: fc.boolean(),
  });
  const ops = [
    ...Object.keys(REFERENCES).filter((op) => op !== 'prod' && op !== 'logSum'),
    'count',
  ];
  const check = (op, dtype, layout, seed) => {
    const [shape, strides] = ['extent', 'stride'].map((name) => layout.map((axis) => axis[name]));
    const positions = positionsOf(shape, strides);
    const offset = -Math.min(...positions);
    const data = ARRAYS[dtype](
      uniform(Float64Array, offset + Math.max(...positions) + 1, 0, 9, seed),
    );
    const maskShape = layout.map(({ extent, isMasked }) => (isMasked ? extent : 1));
    const where =
      sizeOf(maskShape) > 1
        ? { data: uniform(Int16Array, sizeOf(maskShape), 0, 4, seed), shape: maskShape }
        : undefined;
    const walk = (has) =>
      positionsOf(
        shape,
        shape.map((_, i) =>
          has(layout[i]) ? sizeOf(shape.filter((_, j) => j > i && has(layout[j]))) : 0,
        ),
      );
    const [outputs, indices, masks] = [
      (a) => !a.isReduced,
      (a) => a.isReduced,
      (a) => a.isMasked,
    ].map(walk);

    const input = { data, shape, strides, offset, dtype };
    const options = { axes: [...shape.keys()].filter((i) => layout[i].isReduced), where };
    const result = reduce(op, input, options);
    result.data.forEach((actual, output) => {
      const kept = [...positions.keys()].filter(
        (i) => outputs[i] === output && where?.data[masks[i]] !== 0,
      );
      const xs = kept.map((i) => numberIn(dtype, data[offset + positions[i]]));
      if (xs.length === 0 && op !== 'count') return;
      const expected = op === 'count' ? xs.length : REFERENCES[op](xs);
      const scale = /sum|mean|log/i.test(op) ? Math.max(1, ...xs.map(Math.abs)) : 0;
      assertClose(
        { data: [Number(actual)], dtype: result.dtype },
        [/arg/i.test(op) ? indices[kept[expected]] : expected],
        16,
        scale,
      );
    });
    const held = hold(input);
    assert.deepEqual(reduce(op, held, options), result);
    held.dispose();
  };
  const dtypes = fc.constantFrom(...Object.keys(ARRAYS));
  fc.assert(
    fc.property(
      fc.constantFrom(...ops),
      dtypes,
      fc.array(axis, { maxLength: 3 }),
      fc.nat(1e6),
      check,
    ),
    { seed: 17, numRuns: 1200 },
  );
});

test('large views have the bits of their dense copies', () => {
  const data = uniform(Float32Array, 600 * 500, -1, 1);
  const layouts = [
    { shape: [500, 600], strides: Int32Array.of(1, 500) },
    { shape: [400, 300], strides: [500, 1], offset: 1234 },
    { shape: [600, 500], stride: [-500, -1], offset: data.length - 1 },
    { shape: [75_000, 3], strides: [4, 1] },
    { shape: [600], strides: [500], offset: 7 },
  ];
  for (const layout of layouts) {
    const { shape, offset = 0 } = layout;
    const dense = Float32Array.from(
      positionsOf(shape, layout.strides ?? layout.stride),
      (at) => data[offset + at],
    );
    for (const run of [
      (x) => reduce('std', x),
      (x) => reduce('sum', x, { axes: 0 }),
      (x) => scan('sum', x, { axis: 0 }),
    ]) {
      assert.deepEqual(run({ data, ...layout }), run({ data: dense, shape }));
    }
  }
  assert.deepEqual(
    values(
      reduce('sum', { data: [1, 2, 3, 4, 5, 6], shape: [2, 3], fortranOrder: true }, { axes: 1 }),
    ),
    [9, 12],
  );
});

test('a view is refused exactly if it reaches outside its array', () => {
  const axes = fc.array(fc.tuple(fc.nat(4), fc.integer({ min: -9, max: 9 })), { maxLength: 3 });
  const data = new Int32Array(20).fill(1);
  const check = (layout, offset) => {
    const [shape, strides] = [0, 1].map((i) => layout.map((axis) => axis[i]));
    const sum = () => reduce('sum', { data, shape, strides, offset }).value;
    if (positionsOf(shape, strides).every((at) => offset + at in data))
      assert.equal(sum(), sizeOf(shape));
    else assert.throws(sum, /outside data of 20 elements/);
  };
  fc.assert(fc.property(axes, fc.integer({ min: -2, max: 22 }), check), { seed: 3, numRuns: 500 });
  for (const layout of [{ strides: [1, 1] }, { strides: [0.5] }, { offset: Number.NaN }]) {
    assert.throws(() => reduce('sum', { data, shape: [2], ...layout }), /must be an integer/);
  }
});

test('an array that has lost its bytes is an error', () => {
  const moved = new Float32Array(4);
  structuredClone(moved.buffer, { transfer: [moved.buffer] });
  const shrunk = new Float32Array(new ArrayBuffer(16, { maxByteLength: 16 }), 0, 4);
  shrunk.buffer.resize(8);
  for (const data of [moved, shrunk]) {
    for (const input of [data, { data, shape: [4] }, [data]])
      assert.throws(() => reduce('sum', input), /is detached/);
  }
});

test('plain arrays: nulls are left out, NaN is not, and mistakes are located', () => {
  const column = [3750, null, 3250, undefined, 2700];
  assert.deepEqual(
    ['min', 'count', 'argMin'].map((op) => reduce(op, column).value),
    [2700, 3, 4],
  );
  assert.equal(reduce('mean', [1, null, Number.NaN]).value, Number.NaN);
  assert.equal(reduce('nanMean', [1, null, Number.NaN]).value, 1);
  assert.deepEqual(
    ['sum', 'mean', 'max', 'argMax'].map((op) => reduce(op, [null]).value),
    [0, Number.NaN, -Infinity, -1],
  );
  assert.deepEqual(
    values(
      reduce(
        'mean',
        [
          [1, null],
          [3, 4],
        ],
        { axes: 0 },
      ),
    ),
    [2, 4],
  );
  assert.deepEqual(
    reduce('sum', [Float32Array.of(1, 2), Float32Array.of(3, 4)], { axes: 0 }).data,
    Float32Array.of(4, 6),
  );
  assert.equal(reduce('all', [true, null, true]).value, 1);
  assert.equal(reduce('sum', [2n ** 60n, null, 1n]).value, 2n ** 60n + 1n);
  const cycle = [];
  cycle.push(cycle);
  const mistakes = [
    [[[1, 2], [3]], /ragged: \[1\] has length 1, but \[0\] has length 2/],
    [[[1], null], /ragged: \[1\] is null/],
    [[1, [2]], /ragged: \[1\] must be a number, got an Array/],
    [
      [
        [1, 2],
        [3, '4'],
      ],
      /\[1\]\[1\] must be a number, got "4"/,
    ],
    [[1, true], /\[1\] must be a number, got true/],
    [[2n ** 63n], /fits int64/],
    [cycle, /rank 33/],
  ];
  for (const [input, message] of mistakes) assert.throws(() => reduce('sum', input), message);
});

test('Arrow vectors: chunks, slices and nulls', () => {
  const numbers = Array.from(uniform(Int32Array, 20_000, 0, 100), (x, i) =>
    i > 999 && x % 7 === 0 ? null : x,
  );
  const types = [
    [arrow.Float64, Number],
    [arrow.Float16, Number],
    [arrow.Int16, Number],
    [arrow.Uint64, BigInt],
    [arrow.Bool, (x) => x > 50],
  ];
  for (const [Type, convert] of types) {
    const items = numbers.map((x) => (x === null ? x : convert(x)));
    const chunk = (from, to) => arrow.vectorFromArray(items.slice(from, to), new Type());
    const vector = chunk(0, 999).concat(chunk(999, 999), chunk(999, 1010), chunk(1010));
    for (const [from, to] of [
      [0, 20_000],
      [3, 900],
      [1003, 19_995],
      [5, 5],
    ]) {
      for (const op of ['count', 'sum', ...(from < to ? ['argMax', 'min'] : [])]) {
        const expected = reduce(op, items.slice(from, to)).value;
        assert.equal(
          Number(reduce(op, vector.slice(from, to)).value),
          Number(expected),
          `${op} of ${vector.type}`,
        );
      }
    }
  }
  assert.throws(
    () => reduce('sum', arrow.vectorFromArray(['a'], new arrow.Utf8())),
    /type Utf8 is not numeric/,
  );
});

test("ONNX Runtime's tensors, and ndarray's", () => {
  assert.deepEqual(
    values(
      reduce(
        'argMax',
        { data: toHalves([1, 2, 4, -3]), dims: [2, 2], type: 'float16' },
        { axes: 1 },
      ),
    ),
    [1, 0],
  );
  assert.throws(() => reduce('sum', { data: ['a'], dims: [1], type: 'string' }), /dtype "string"/);
  assert.equal(
    reduce('sum', { data: [1, 2, 3], shape: [2], stride: [2], offset: 0, dtype: 'array' }).value,
    4,
  );
});

test('64-bit integers are exact, or an error', () => {
  const x = BigInt64Array.of(2n ** 62n + 1n, 2n ** 62n, -(2n ** 62n), -(2n ** 62n));
  assert.deepEqual(
    ['sum', 'max', 'mean', 'argMax'].map((op) => reduce(op, x).value),
    [1n, 2n ** 62n + 1n, 0.25, 0],
  );
  for (const op of ['sumAbs', 'sumSquare', 'prod'])
    assert.throws(() => reduce(op, x), { name: 'RangeError', message: /does not fit int64/ });
  assert.equal(reduce('prod', BigInt64Array.of(...x, 0n)).value, 0n);
  assert.equal(reduce('prod', BigInt64Array.of(2n ** 62n, 2n, -1n)).value, -(2n ** 63n));
  assert.equal(reduce('sum', BigUint64Array.of(2n ** 63n, 2n ** 63n - 1n)).value, 2n ** 64n - 1n);
  assert.throws(
    () => reduce('sum', BigUint64Array.of(2n ** 63n, 2n ** 63n)),
    /does not fit uint64/,
  );
  assert.throws(() => scan('sum', x), /does not fit int64/);
  assert.deepEqual(values(scan('sum', x.subarray(0, 2), { exclusive: true })), [0n, x[0]]);
});

test('where and weights', () => {
  const x = { data: Float32Array.of(1, 2, 3, 4, 8, 9), shape: [3, 2] };
  const weights = [[1], [3], [null]];
  assert.deepEqual(reduce('mean', x, { axes: 0, weights }).data, Float32Array.of(2.5, 3.5));
  assert.deepEqual(values(reduce('variance', x, { axes: 0, weights, correction: 1 })), [1, 1]);
  assert.equal(reduce('sum', x, { weights, where: [[0, 0.5]] }).value, 14);
  assert.equal(reduce('count', x, { where: [[true], [null], [false]] }).value, 2);
  assert.throws(() => reduce('std', [1, 2], { weights: [1, -1] }), /must not be negative/);
  assert.throws(
    () => reduce('sum', x, { where: [1, 0, 1] }),
    /where has shape \[3\].* Give it shape \[3, 1\]/,
  );
  assert.throws(
    () =>
      reduce(
        'sum',
        [
          [1, 2],
          [3, 4],
        ],
        { axes: 1, weights: [1, 2] },
      ),
    /Give it shape \[1, 2\]/,
  );
});

test('hold takes a copy, missing values and all, until it is disposed of', () => {
  const column = [1, null, 5];
  const held = hold(column);
  column[0] = 99;
  assert.deepEqual([held.shape, held.dtype, reduce('mean', held).value], [[3], 'float64', 3]);
  held.dispose();
  held[Symbol.dispose]();
  assert.throws(() => reduce('mean', held), /has been disposed of/);
  assert.throws(() => hold({ data: [1], shape: [2 ** 30], strides: [0] }), /out of memory/);
});

test('scan and softmax', () => {
  const x = { data: Int32Array.of(2e9, 1, 2e9, 3), shape: [2, 2] };
  assert.deepEqual(scan('sum', x, { axis: 0 }), {
    data: Float64Array.of(2e9, 1, 4e9, 4),
    shape: [2, 2],
    dtype: 'float64',
  });
  assert.deepEqual(values(scan('prod', x, { reverse: true, exclusive: true })), [6e9, 6e9, 3, 1]);
  assert.deepEqual(values(scan('sum', [1n, null, 2n])), [1, Number.NaN, Number.NaN]);
  assert.deepEqual(
    values(
      softmax([
        [7, 7],
        [0, null],
      ]),
    ),
    [0.5, 0.5, Number.NaN, Number.NaN],
  );
  assertClose(logSoftmax(Float32Array.of(0, 1000), { axis: 0 }), [-1000, 0], 8);
  assert.throws(() => scan('mean', x), /the ops are sum, prod, max, min/);
});

test('an index never names a missing element, even where the rest are NaN', () => {
  const long = Array.from({ length: 200000 }, (_, i) => (i < 150000 ? null : NaN));
  for (const op of ['argMax', 'argMin', 'lastArgmax', 'lastArgmin']) {
    assert.equal(reduce(op, [null, NaN, NaN]).value, 1);
    assert.equal(reduce(op, long).value, 150000);
    const table = [
      [null, null, NaN],
      [null, null, null],
      [NaN, null, 2],
    ];
    assert.deepEqual([...reduce(op, table, { axes: 0 }).data], [2, -1, 2]);
  }
});
