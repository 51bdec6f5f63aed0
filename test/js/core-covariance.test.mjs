import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { correlation, covariance, hold, init, reduce } from 'lanefold/core';
import { assertClose, makeInput, masked, recipes, uniform } from './core-support.mjs';
import { REFERENCES } from './float64-reference.mjs';

before(() => init());

const values = (result) => [...result.data];
const UNITS = 16; // Of 2^-24 or 2^-53, as for a variance.

/** Distances from the mean. Subtracting one of the values first keeps the digits of BigInts too. */
function deviations(xs) {
  let ds = xs.map((x) => Number(x - xs[0]));
  for (let pass = 0; pass < 2; pass++) {
    const mean = REFERENCES.sum(ds) / ds.length;
    ds = ds.map((d) => d - mean);
  }
  return ds;
}

/** The definition, for two columns with null where a value is missing. */
function define(xs, ys, correction = 0) {
  const shared = (_, row) => xs[row] !== null && ys[row] !== null;
  const [us, vs] = [xs, ys].map((column) => deviations(column.filter(shared)));
  const dot = (a, b) => REFERENCES.sum(a.map((x, i) => x * b[i]));
  const divisor = Math.max(us.length - correction, 0);
  const lengths = Math.sqrt(dot(us, us)) * Math.sqrt(dot(vs, vs));
  return {
    covariance: dot(us, vs) / divisor,
    correlation: dot(us, vs) / lengths,
    scale: lengths / divisor,
  };
}

function assertPair(found, dtype, expected) {
  const assertOne = (actual, wanted, scale) => {
    const data = [actual];
    const isBeyond = dtype === 'float32' && !Number.isFinite(Math.fround(wanted));
    assertClose({ data, dtype }, [isBeyond ? Math.fround(wanted) : wanted], UNITS, scale);
  };
  // With a divisor of zero, the sign of a rounding error would decide the result.
  if (expected.scale === Infinity) assert.ok(!Number.isFinite(found.covariance));
  else assertOne(found.covariance, expected.covariance, expected.scale + 1e-37);
  assertOne(found.correlation, expected.correlation, 1);
  assert.ok(!(Math.abs(found.correlation) > 1));
}

/** Checks every `step`th pair of a table, whose elements are `xs`. */
function assertTable(table, xs, width, options = {}, step = 1) {
  const [covariances, correlations] = [covariance(table, options), correlation(table, options)];
  assert.deepEqual(covariances.shape, [width, width]);
  const columns = Array.from({ length: width }, (_, column) =>
    Array.from({ length: xs.length / width }, (_, row) => xs[row * width + column]),
  );
  for (let pair = 0; pair < width * width; pair++) {
    const [i, j] = [Math.floor(pair / width), pair % width];
    const found = { covariance: covariances.data[pair], correlation: correlations.data[pair] };
    assert.equal(found.covariance, covariances.data[j * width + i]);
    assert.equal(found.correlation, correlations.data[j * width + i]);
    if (i === j && !Number.isNaN(found.correlation)) assert.equal(found.correlation, 1);
    if (i < j || pair % step !== 0) continue;
    assertPair(found, covariances.dtype, define(columns[i], columns[j], options.correction));
  }
  return covariances;
}

const isSingle = (dtype) => /float(16|32)/.test(dtype);

test('tables: dtypes × views × missing values agree with the definition', () => {
  const check = (recipe) => {
    const made = makeInput(recipe);
    const { where, xs } = masked(made, recipe.seed);
    const options = { where, correction: recipe.seed % 3 };
    const width = made.shape[1];
    const { dtype } = assertTable(made.input, xs, width, options, width > 30 ? 37 : 1);
    assert.equal(dtype, isSingle(recipe.dtype) ? 'float32' : 'float64');
  };
  fc.assert(fc.property(recipes({ minRank: 2, maxRank: 2 }), check), { seed: 1, numRuns: 300 });
});

test('two columns: dtypes × views × missing values agree with the definition', () => {
  const check = (first, second) => {
    const x = makeInput(first);
    const y = makeInput({ ...second, layout: [{ ...second.layout[0], extent: x.shape[0] }] });
    const { where, xs } = masked(x, first.seed);
    const options = { where, correction: second.seed % 2 };
    const { value, shape, dtype } = covariance(x.input, y.input, options);
    assert.deepEqual(shape, []);
    assert.equal(dtype, isSingle(first.dtype) && isSingle(second.dtype) ? 'float32' : 'float64');
    const found = { covariance: value, correlation: correlation(x.input, y.input, options).value };
    assertPair(found, dtype, define(xs, y.xs, options.correction));
  };
  const columns = recipes({ maxRank: 1 });
  fc.assert(fc.property(columns, columns, check), { seed: 2, numRuns: 400 });
});

/** Each gives an element from a number in [0, 1) and its row, for a column about `far` from zero. */
const COLUMNS = [
  (u, _, far) => far + 9 * u,
  (u, row, far) => far + row / 100 + u,
  (u, _, far) => far + (u < 0.3 ? 1 : 0),
  (u, row, far) => (row % 3 === 0 ? -far : far + 9 * u),
  (u, row, far) => (row % 3 === 0 ? far * u : far / 3),
  (u, row, far) => (row === 0 ? far : 9 * u),
  (u, row, far) => (row % 1500 < 2 ? (row % 2 ? far : -far) : 9 * u),
];
/** Each says from the same whether an element is present. */
const GAPS = [
  () => true,
  (u) => u > 0.1,
  (_, row) => row % 3 !== 0,
  (u, row) => row > 1 && u < 0.3,
];

function awkwardTable(Type, far, rows, width, hasGaps) {
  const [us, vs] = [1, 2].map((seed) => uniform(Float64Array, rows * width, 0, 1, seed));
  const data = Type.from(us, (u, at) => {
    const element = (origin) => COLUMNS[(at % width) % COLUMNS.length](u, (at / width) | 0, origin);
    if (Type !== BigInt64Array) return element(far);
    return BigInt(Math.round(element(2 ** 20) / 2 ** 20)) * BigInt(far) + BigInt(element(0) | 0);
  });
  const present = Uint8Array.from(
    vs,
    (v, at) => !hasGaps || GAPS[(at % width) % GAPS.length](v, (at / width) | 0),
  );
  const shape = [rows, width];
  return {
    table: { data, shape },
    where: hasGaps ? { data: present, shape } : undefined,
    xs: Array.from(data, (x, at) => (present[at] ? x : null)),
  };
}

test("far from zero, and with a pair's rows far from their columns' means", () => {
  for (const [Type, far] of [
    [Float32Array, 3e6],
    [Float64Array, 1e15],
    [BigInt64Array, 2 ** 62],
  ]) {
    for (const hasGaps of [false, true]) {
      for (const [rows, width, step] of [
        [4100, 7, 1],
        [2500, 19, 3],
        [1100, 131, 211],
      ]) {
        const { table, where, xs } = awkwardTable(Type, far, rows, width, hasGaps);
        assertTable(table, xs, width, { where, correction: 1 }, step);
      }
    }
  }
});

test('a correlation does not depend on the scale, and a covariance follows it', () => {
  const [xs, ys] = [1, 2].map((seed) => uniform(Int16Array, 4500, -99, 99, seed));
  const where = uniform(Uint8Array, xs.length, 0, 5, 3);
  for (const [Type, exponents] of [
    [Float32Array, [-149, -70, 120]],
    [Float64Array, [-1074, -600, 1017]],
  ]) {
    const scaled = (column, exponent) => Type.from(column, (x) => x * 2 ** exponent);
    for (const options of [{}, { where }]) {
      const plain = [scaled(xs, 0), scaled(ys, 0), options];
      for (const exponent of exponents) {
        const [x, y] = [xs, ys].map((column) => scaled(column, exponent));
        assertClose(correlation(x, y, options), values(correlation(...plain)), 4, 1);
      }
      const opposed = [scaled(xs, exponents[2]), scaled(ys, -exponents[2]), options];
      assertClose(covariance(...opposed), values(covariance(...plain)), 4, 3000);
    }
  }
});

test('constants, NaN, and too few rows', () => {
  const ramp = Array.from({ length: 5000 }, (_, i) => i / 7);
  const constant = ramp.map(() => 0.1);
  assert.equal(correlation(constant, ramp).value, Number.NaN);
  assert.equal(covariance(constant, ramp).value, 0);
  assert.equal(correlation(ramp, ramp).value, 1);
  const [partly, gapped] = [ramp.map((x, i) => (i % 9 ? 0.1 : x)), [...ramp]];
  for (let i = 0; i < ramp.length; i += 9) gapped[i] = null;
  assert.equal(correlation(partly, gapped).value, Number.NaN);
  assert.equal(covariance(gapped, partly).value, 0);

  for (const odd of [Number.NaN, Infinity]) {
    assert.equal(covariance([1, 2, odd], [1, 3, 4]).value, Number.NaN);
    assert.equal(covariance([1, 2, odd], [1, 3, null]).value, 0.5);
  }
  assert.equal(covariance([], []).value, Number.NaN);
  assert.equal(covariance([1, null], [null, 1]).value, Number.NaN);
  assert.equal(covariance([1], [2]).value, 0);
  for (const correction of [1, 2, 3]) {
    const expected = reduce('variance', [1, 4], { correction }).value;
    assert.equal(covariance([1, 4], [1, 4], { correction }).value, expected);
  }
  assert.deepEqual(values(covariance({ data: [], shape: [0, 1] })), [Number.NaN]);
  assert.deepEqual(covariance([[], []]).shape, [0, 0]);
});

test('Arrow chunks, held inputs and dates give the bits of plain arrays', () => {
  const [xs, ys] = [1, 2].map((seed) =>
    Array.from(uniform(Int32Array, 5000, 0, 1e9, seed), (x) => (x % 11 ? x : null)),
  );
  const chunked = (column, cut) =>
    arrow
      .vectorFromArray(column.slice(0, cut), new arrow.Int32())
      .concat(arrow.vectorFromArray([0, ...column.slice(cut)], new arrow.Int32()).slice(1));
  const held = hold(xs);
  const dates = xs.map((x) => x && new Date(x));
  for (const x of [chunked(xs, 77), held, dates])
    assert.equal(covariance(x, chunked(ys, 3001)).value, covariance(xs, ys).value);
  held.dispose();
});

test('a view of columns is the table of their rows', () => {
  const columns = [
    [1, 5, null, 2],
    [3, 4, 9, 0],
    [7, 1, 2, 2],
  ];
  const rows = columns[0].map((_, row) => columns.map((column) => column[row]));
  assert.deepEqual(
    covariance({ data: columns, shape: [4, 3], fortranOrder: true }),
    covariance(rows),
  );
});

test('mistakes are named', () => {
  for (const [call, message] of [
    [() => correlation([1, 2]), /correlation: expected two columns .* got shape \[2\]/],
    [() => correlation([1, 2], new Set([1, 2])), /got shape \[2\] and then a Set/],
    [() => covariance(arrow.tableFromArrays({ a: [1], b: [2] })), /a table by its columns/],
    [() => covariance([arrow.vectorFromArray([1])]), /a table by its columns/],
    [() => correlation([1, 2], [1]), /got shapes \[2\] and \[1\]/],
    [() => covariance([[1]], [[1]]), /got shapes \[1, 1\] and \[1, 1\]/],
    [() => covariance([1], undefined, {}), /expected an array/],
    [() => covariance([[1]], { ddof: 1 }), /unknown option "ddof"/],
    [() => covariance([1], [1], { correction: -1 }), /correction must be a number from 0 up/],
    [() => covariance([[1], [2]], { where: [true, false] }), /Give it shape \[2, 1\]/],
    [() => correlation([1], ['a']), /must be a number, got "a"/],
  ])
    assert.throws(call, message);
});
