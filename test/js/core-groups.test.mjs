// groupBy's quantiles, lists of ops, lists of key columns, and counts of anything.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as f from '@uwdata/flechette';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { groupBy, hold, init, reduce } from 'lanefold/core';
import { columnsOf } from './arrow-support.mjs';
import { assertClose, METHODS, makeInput, masked, recipes, uniform } from './core-support.mjs';
import { quantileOf, sizeOf } from './float64-reference.mjs';

before(() => init());

const values = (result) => [...result.data];
const picks = (choices, length, seed) =>
  Array.from(uniform(Int32Array, length, 0, choices.length, seed), (i) => choices[i]);

/** The rows of each key, by first appearance. A key with a missing part is no key. */
function rowsByKey(columns) {
  const groups = new Map();
  columns[0].forEach((_, row) => {
    const key = columns.map((column) => column[row]);
    if (key.some((part) => part == null)) return;
    const name = key.map((part) => `${typeof part} ${part.valueOf()}`).join();
    if (!groups.has(name)) groups.set(name, { key, rows: [] });
    groups.get(name).rows.push(row);
  });
  return [...groups.values()];
}

test('quantiles by group: dtype × view × missing values agree with reduce on each group', () => {
  const check = (op, recipe, groups, method, q) => {
    const made = makeInput(recipe);
    const [rows, ...rowShape] = made.shape;
    const { where, xs } = masked(made, recipe.seed);
    const ids = picks([null, ...Array(groups).keys()], rows, recipe.seed + 3);
    const options = /median/i.test(op) ? {} : { q, method };
    const result = groupBy(op, made.input, ids, { groups, where, ...options });
    const leading = Array.isArray(options.q) ? [q.length] : [];
    assert.deepEqual(result.shape, [...leading, groups, ...rowShape]);
    const width = sizeOf(rowShape);
    for (let group = 0; group < groups; group++) {
      const data = xs.map((x, i) => x !== null && ids[Math.floor(i / width)] === group);
      const own = { axes: 0, where: { data, shape: made.shape }, ...options };
      const expected = reduce(op, made.input, own);
      assert.equal(result.dtype, expected.dtype);
      const found = values(result).filter((_, i) => Math.floor(i / width) % groups === group);
      assert.deepEqual(found, values(expected));
    }
  };
  const many = Array.from({ length: 15 }, (_, i) => i / 14);
  fc.assert(
    fc.property(
      fc.constantFrom('median', 'nanMedian', 'quantile', 'nanQuantile'),
      recipes(),
      fc.integer({ min: 1, max: 4 }),
      fc.constantFrom(...METHODS),
      fc.constantFrom(0, 0.3, 1, [0.9, 0.25], [], many),
      check,
    ),
    { seed: 5, numRuns: 500 },
  );
});

test('quantiles of few groups and of many, far from zero, agree with a sort', () => {
  const x = Array.from(uniform(Float64Array, 40_000, 1e12, 1e12 + 9), (x, i) =>
    i % 11 ? x : null,
  );
  for (const distinct of [2, 300, 30_000]) {
    const keys = Array.from(uniform(Int32Array, x.length, 0, distinct, 2), (day) => 864e5 * day);
    const groups = rowsByKey([keys]);
    const lines = groups.map(({ rows }) =>
      rows.flatMap((row) => x[row] ?? []).sort((a, b) => a - b),
    );
    const result = groupBy(['median', 'quantile'], x, keys, { q: 0.9 });
    assert.deepEqual(
      result.keys,
      groups.map(({ key }) => key[0]),
    );
    for (const [op, q] of [
      ['median', 0.5],
      ['quantile', 0.9],
    ])
      assertClose(
        result[op],
        lines.map((line) => (line.length > 0 ? quantileOf(line, q) : Number.NaN)),
        4,
      );
  }
});

test('a list of ops gives what each gives alone', () => {
  const x = { data: picks([1, 5, null, -3, 8], 60, 1), shape: [30, 2] };
  const text = picks(['a', 'b', null], 30, 2);
  const own = { std: { correction: 1 }, nanQuantile: { q: [0.1, 0.7] }, count: {}, min: {} };
  const options = { correction: 1, q: [0.1, 0.7] };
  for (const [by, groups] of [[text], [picks([0, 2], 30, 3), 3]]) {
    const { keys, ...results } = groupBy([...Object.keys(own), 'min'], x, by, {
      ...options,
      groups,
    });
    assert.deepEqual(Object.keys(results), Object.keys(own));
    for (const op in own) {
      const { keys: alone, ...expected } = groupBy(op, x, by, { ...own[op], groups });
      assert.deepEqual([results[op], keys], [expected, alone]);
    }
  }
});

test('a list of key columns of any kinds groups by all of them', () => {
  const kinds = [
    ['a', 'b', '', 'a,b', null],
    [0, -0, 1.5, Number.NaN, undefined],
    [new Date(0), new Date(0), new Date(5), null],
    [true, false],
    [1n, 2n ** 70n],
    [1, '1', new Date(1)],
  ];
  const check = (chosen, rows, seed) => {
    const columns = chosen.map((kind, i) => picks(kind, rows, seed + 1e6 * i));
    const x = uniform(Int16Array, rows, 0, 100);
    const groups = rowsByKey(columns);
    const result = groupBy('sum', x, columns);
    // A column shows a key as it first came there, which may be the other zero.
    const plain = (key) => key.map((part) => (part === 0 ? 0 : part));
    assert.deepEqual(
      result.keys.map(plain),
      groups.map(({ key }) => plain(key)),
    );
    assert.deepEqual(
      values(result),
      groups.map(({ rows }) => rows.reduce((sum, row) => sum + x[row], 0)),
    );
  };
  const chosen = fc.array(fc.constantFrom(...kinds), { minLength: 1, maxLength: 4 });
  fc.assert(fc.property(chosen, fc.constantFrom(0, 1, 2, 3, 200), fc.nat(1e6), check), {
    seed: 6,
    numRuns: 300,
  });
});

test('key columns come in every form', () => {
  const [text, years] = [picks(['x', 'y', null], 30, 1), picks([2020, 2021], 30, 2)];
  const x = uniform(Float32Array, 30, 0, 9);
  const backwards = {
    data: Int16Array.from(years).reverse(),
    shape: [30],
    strides: [-1],
    offset: 29,
  };
  for (const year of [
    Int16Array.from(years),
    backwards,
    hold(years),
    ...columnsOf(years, f.dictionary(f.int32())),
  ]) {
    for (const name of [...columnsOf(text, f.utf8()), ...columnsOf(text, f.dictionary(f.utf8()))])
      assert.deepEqual(groupBy('median', x, [year, name]), groupBy('median', x, [years, text]));
  }
  const words = BigUint64Array.of(2n ** 64n - 1n, 2n ** 64n - 2n, 2n ** 64n - 1n);
  assert.deepEqual(groupBy('count', words, words).keys, [...words.subarray(0, 2)]);
  const truths = { data: Uint8Array.of(2, 0, 1), shape: [3], dtype: 'bool' };
  assert.deepEqual(groupBy('count', truths, truths).keys, [true, false]);
});

test('very many keys, some of them missing, keep the order of their first rows', () => {
  for (const distinct of [2 ** 15 - 1, 2 ** 15 + 1, 200_000]) {
    const keys = Array.from({ length: 600_000 }, (_, row) =>
      row % 7 === 3 && row > 5000 ? null : (((row * 7919) % 1_000_003) % distinct) * 1000,
    );
    const counts = new Map();
    for (const key of keys) if (key !== null) counts.set(key, (counts.get(key) ?? 0) + 1);
    for (const column of [keys, arrow.vectorFromArray(keys, new arrow.Int32())]) {
      const result = groupBy('count', new Float32Array(keys.length), column);
      assert.deepEqual(result.keys, [...counts.keys()]);
      assert.deepEqual(values(result), [...counts.values()]);
    }
  }
});

test('count takes values of any kind', () => {
  const text = picks(['a', '', 'b', null], 30, 1);
  const keys = picks([1, 2, 3], 30, 2);
  const where = picks([true, false], 30, 3);
  const like = (make) => text.map((item) => (item === null ? null : make(item)));
  const numbers = like(() => 1);
  const nullEntry = arrow.makeData({
    type: new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32()),
    data: Int32Array.from(text, (item) => (item === null ? 1 : 0)),
    dictionary: arrow.vectorFromArray(['a', null], new arrow.Utf8()),
  });
  for (const x of [
    text,
    like((item) => ({ a: {}, b: Number.NaN })[item] ?? new Date(0)),
    { data: text.toReversed(), shape: [30], strides: [-1], offset: 29 },
    ...[f.utf8(), f.dictionary(f.utf8())].flatMap((type) => columnsOf(text, type)),
    ...columnsOf(
      like((item) => [item]),
      f.list(f.utf8()),
    ),
    f.columnFromArray(
      like((item) => `${item}!`),
      f.runEndEncoded(f.int32(), f.utf8()),
    ),
    arrow.vectorFromArray(['z', null, ...text]).slice(2),
    new arrow.Vector([nullEntry]),
  ]) {
    assert.deepEqual(
      groupBy('count', x, keys, { where }),
      groupBy('count', numbers, keys, { where }),
    );
    assert.deepEqual(reduce(['count'], x), reduce(['count'], numbers));
  }
  assert.deepEqual(
    values(
      reduce(
        'count',
        [
          ['a', null],
          ['b', 'c'],
        ],
        { axes: 0 },
      ),
    ),
    [2, 1],
  );
  assert.equal(reduce('count', { data: ['a', 'b'], dims: [2], type: 'string' }).value, 2);
});

test('groupBy names what is wrong', () => {
  const [x, text] = [
    [1, 2, 3],
    ['a', 'b', 'a'],
  ];
  for (const [run, message] of [
    [() => groupBy('count', arrow.tableFromArrays({ x }), text), /Give one of its columns/],
    [() => groupBy('quantile', x, text), /q must be a number from 0 to 1/],
    [() => groupBy(['mean', 'median'], x, text, { q: 0.5 }), /unknown option "q"/],
    [() => groupBy(['mean', 'mode'], x, text), /unknown op "mode"/],
    [() => groupBy(['count', 'mean'], text, text), /\[0\] must be a number, got "a"/],
    [() => groupBy('mean', x, [undefined, text]), /keys\[0\]: expected an array/],
    [() => groupBy('count', [null, [1, 2], [3, 4]], text), /ragged: \[1\] is a list/],
    [() => groupBy('mean', x, [text, ['a']]), /keys\[1\] must have shape \[3\]/],
    [() => groupBy('mean', x, [text, 'sex']), /keys\[1\]: expected an array/],
    [() => groupBy('mean', x, [text, [1, {}, 2]]), /keys\[1\]\[1\] must be text/],
    [
      () =>
        groupBy(
          'mean',
          x,
          text.map((key) => [key, 1]),
        ),
      /Give a list of columns/,
    ],
    [() => groupBy('median', x, [0, 1, 2], { groups: 2 }), /ids\[2\] must be .* below groups/],
    [() => groupBy('quantile', x, x, { groups: 2 ** 27, q: [0, 1] }), /above the limit/],
  ])
    assert.throws(run, message);
});

test('a long plain array, which is read in place, gives what its copy gives', () => {
  const whole = Array.from(uniform(Float64Array, 70_001, -9, 9));
  const gaps = whole.map((x, i) => (i % 9 > 1 ? Math.floor(x) : [null, undefined][i % 9]));
  const answers = (x) => [
    ...['median', 'std', 'count'].map((op) => groupBy(op, x, gaps)),
    groupBy('max', whole, x),
  ];
  for (const x of [whole, gaps])
    assert.deepEqual(answers(x), answers({ data: x, shape: [x.length] }));
  assert.throws(() => groupBy('sum', [...gaps, '7'], []), /\[70001\] must be a number, got "7"/);
});

test('text in a tensor or a view can be the keys', () => {
  const expected = groupBy('sum', [1, 2, 4], ['a', 'b', 'a']);
  for (const keys of [
    { data: ['a', 'b', 'a'], dims: [3], type: 'string' },
    { data: ['x', 'a', 'x', 'b', 'x', 'a'], shape: [3], strides: [2], offset: 1 },
  ])
    assert.deepEqual(groupBy('sum', [1, 2, 4], keys), expected);
});
