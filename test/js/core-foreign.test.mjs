// Other libraries' columns and arrays give what their values give in a plain array, or are refused by name.
import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import * as flechette from '@uwdata/flechette';
import * as arrow from 'apache-arrow';
import * as core from 'lanefold/core';
import * as npy from 'npyjs';
import * as np from 'numpy-ts';
import { runModule } from '../support/node.mjs';
import { columnsOf } from './arrow-support.mjs';
import { toHalves, uniform } from './core-support.mjs';

const { Accumulator, groupBy, init, reduce } = core;
before(() => init());

const values = (result) => [...result.data];
const numbers = (result) => Array.from(result.data, Number);

/** Each way in which an input can enter. `plain` has the same shape. */
const USES = {
  reduce: (x) => reduce('mean', x, { axes: 0 }),
  extreme: (x) => reduce('min', x),
  median: (x) => reduce('median', x),
  sort: (x) => core.sort(x),
  argSort: (x) => core.argSort(x, { descending: true }),
  topK: (x) => core.topK(x, 1).values,
  histogram: (x) => core.histogram(x, { bins: 4 }).counts,
  inner: (x, plain) => core.inner(x, plain),
  cosine: (x, plain) => core.cosine(plain, x),
  // A column is paired with another, and a table stands alone.
  covariance: (x, plain) =>
    core.sort(plain).shape.length === 2 ? core.covariance(x) : core.covariance(plain, x),
  scan: (x) => core.scan('sum', x),
  softmax: (x) => core.softmax(x),
  hold: (x) => core.scan('sum', core.hold(x)),
  groupBy: (x, plain) =>
    groupBy(
      'sum',
      x,
      plain.map((_, row) => row % 3),
    ),
  where: (x, plain) => reduce('sum', plain, { where: x }),
  weights: (x, plain) => reduce('sum', plain, { weights: x }),
  Accumulator: (x, plain) =>
    new Accumulator('max', { rowShape: core.sort(plain).shape.slice(1) }).add(x).result(),
};

function assertReadsAs(x, plain, label) {
  for (const [name, use] of Object.entries(USES)) {
    const [actual, expected] = [x, plain].map((input) => use(input, plain));
    assert.deepEqual(actual.shape, expected.shape, `${name} of ${label}`);
    const allowed = actual.dtype === 'float32' ? 1e-6 : 0;
    numbers(expected).forEach((y, i) => {
      const found = Number(actual.data[i]);
      assert.ok(
        Object.is(found, y) || Math.abs(found - y) <= allowed * Math.abs(y),
        `${name} of ${label}: element ${i} is ${found}, not ${y}`,
      );
    });
  }
}

function assertGroupsAs(column, keys, label) {
  const x = uniform(Int16Array, keys.length, 0, 100);
  assert.deepEqual(groupBy('sum', x, column), groupBy('sum', x, keys), label);
}

const SIGNED = Array.from(uniform(Int32Array, 40, -9, 10));
const withNulls = (items) => items.map((x, i) => (i > 12 && i % 4 === 0 ? null : x));

test('Arrow columns of every numeric type, from either library, as values and as keys', () => {
  const f = flechette;
  const unsigned = SIGNED.map(Math.abs);
  const quarters = SIGNED.map((x) => x / 4);
  const cases = [
    ...[f.int8(), f.int16(), f.int32()].map((type) => [type, SIGNED]),
    ...[f.uint8(), f.uint16(), f.uint32()].map((type) => [type, unsigned]),
    [f.int64(), SIGNED.map(BigInt)],
    [f.uint64(), unsigned.map(BigInt)],
    ...[f.float16(), f.float32(), f.float64()].map((type) => [type, quarters]),
    ...[32, 64, 128, 256].map((bits) => [f.decimal(9, 2, bits), quarters, (x) => BigInt(100 * x)]),
    [f.decimal(38, 18), quarters],
    [f.bool(), SIGNED.map((x) => x > 0)],
    [f.dictionary(f.int32(), f.uint8()), SIGNED],
    [f.dictionary(f.float64()), quarters],
  ];
  for (const [type, whole, stored = (x) => x] of cases) {
    for (const items of [whole, withNulls(whole)]) {
      const label = JSON.stringify(type);
      const columns = columnsOf(
        items.map((x) => (x === null ? x : stored(x))),
        type,
      );
      for (const column of columns) {
        assertReadsAs(column, items, label);
        assertGroupsAs(column, items, label);
      }
      assertReadsAs(columns[2].slice(14, 37), items.slice(14, 37), `a slice of ${label}`);
      assertGroupsAs(columns[2].slice(14, 37), items.slice(14, 37), `a slice of ${label}`);
    }
  }
  const column = f.columnFromArray([-5, 3, -1], f.int32());
  assert.equal(reduce('mean', column).value, -1);
  assert.deepEqual(values(core.runOp({ dialect: 'onnx', op: 'ReduceMin' }, column)), [-5]);
  for (const nulls of columnsOf([null, null], f.nullType()))
    assertReadsAs(nulls, [null, null], 'Null');
});

test('a decimal is the number that prints alike, or an error', () => {
  const decimals = (...wholes) => columnsOf(wholes, flechette.decimal(38, 20));
  for (const column of decimals(-(10n ** 19n), 1234567890123456n * 10n ** 4n, 1n))
    assert.deepEqual(values(core.sort(column)), [-0.1, 1e-20, 0.1234567890123456]);
  for (const column of decimals(10n ** 20n + 1n))
    assert.throws(() => reduce('sum', column), /Decimal 100000000000000000001e-20 has more digits/);
});

test('Arrow text is for keys, and other types are refused by name', () => {
  const f = flechette;
  const texts = withNulls(SIGNED.map((x) => 'é'.repeat(Math.abs(x))));
  for (const type of [f.utf8(), f.largeUtf8(), f.dictionary(f.utf8(), f.int16())]) {
    for (const column of columnsOf(texts, type)) {
      assertGroupsAs(column, texts);
      assert.throws(() => reduce('sum', column), /type (Large)?Utf8 is not numeric/);
    }
  }
  for (const column of columnsOf([[1], [2]], f.list(f.int32()))) {
    assert.throws(() => reduce('sum', column), /type List is not numeric/);
    assert.throws(() => groupBy('sum', [1, 2], column), /type List cannot be the keys/);
  }
  for (const column of columnsOf([0], f.duration()))
    assert.throws(() => reduce('sum', column), /type Duration is not numeric/);
  const lookalike = { type: { typeId: 2, bitWidth: 8 }, data: [], length: 0 };
  assert.throws(
    () => reduce('sum', lookalike),
    /not the signedness of apache-arrow's or Flechette's/,
  );
});

test('instants that differ are different keys', () => {
  const f = flechette;
  const nanoseconds = f.timestamp(f.TimeUnit.NANOSECOND);
  const start = 1_700_000_000_000_000_000n;
  const close = [start + 100n, start, null, start + 100n];
  for (const type of [nanoseconds, f.dictionary(nanoseconds), f.duration(f.TimeUnit.NANOSECOND)]) {
    const options = { useBigInt: true, useDate: true };
    const columns = type.dictionary
      ? [
          new arrow.Vector([
            arrow.makeData({
              type: new arrow.Dictionary(new arrow.TimestampNanosecond(), new arrow.Int32()),
              data: Int32Array.of(1, 0, 0, 1),
              nullBitmap: Uint8Array.of(0b1011),
              dictionary: columnsOf([start, start + 100n], nanoseconds)[2],
            }),
          ]),
        ]
      : columnsOf(close, type, options);
    for (const column of columns) assertGroupsAs(column, close);
  }
  const days = [864e5, 0, null, 864e5];
  for (const type of [
    f.dateDay(),
    f.dateMillisecond(),
    f.timestamp(f.TimeUnit.SECOND),
    nanoseconds,
  ]) {
    for (const column of columnsOf(days, type)) assertGroupsAs(column, days);
    const dates = days.map((time) => (time === null ? null : new Date(time)));
    assertGroupsAs(columnsOf(days, type, { useDate: true })[1], dates);
  }
});

test('dictionaries that grow or are replaced from batch to batch', () => {
  const texts = withNulls(SIGNED.map(String));
  const type = new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32(), 0);
  const build = arrow.builderThroughIterable({ type, nullValues: [null], highWaterMark: 5 });
  const grown = new arrow.Vector([...build(texts)].flatMap((vector) => vector.data));
  assert.ok(grown.data.at(-1).dictionary.data.length > 2);
  assertGroupsAs(grown, texts);
  const bytes = arrow.tableToIPC(new arrow.Table({ x: grown }));
  assertGroupsAs(flechette.tableFromIPC(bytes).getChild('x'), texts);
  const other = arrow.vectorFromArray(['z', '1'], type);
  assertGroupsAs(grown.slice(30).concat(other, grown), [...texts.slice(30), 'z', '1', ...texts]);
  other.data[0].values[1] = 2;
  assert.throws(() => groupBy('sum', [1, 2], other), /row 1 .* outside its dictionary/);
});

test('a dictionary that came in batches takes one table', async () => {
  const { stdout } = await runModule(`
    import * as arrow from 'apache-arrow';
    import { groupBy, init } from 'lanefold/core';
    await init();
    const type = new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32());
    const chunks = [];
    let dictionary;
    for (let first = 0; first < 200_000; first += 400) {
      const data = Int32Array.from({ length: 400 }, (_, i) => first + i);
      const texts = arrow.vectorFromArray(Array.from(data, String), new arrow.Utf8());
      dictionary = dictionary?.concat(texts) ?? texts;
      chunks.push(arrow.makeData({ type, data, dictionary }));
    }
    const before = process.resourceUsage().maxRSS;
    const { keys } = groupBy('sum', new Uint8Array(200_000), new arrow.Vector(chunks));
    console.log(keys.length, process.resourceUsage().maxRSS - before);
  `);
  const [keys, kibibytes] = stdout.split(' ').map(Number);
  assert.equal(keys, 200_000);
  // A table for each batch would take 200 MB.
  assert.ok(kibibytes < 80_000, `${kibibytes} KiB`);
});

test("a list that is no array, as Arquero's dictionary columns are", () => {
  const listOf = (items) => ({
    length: items.length,
    at: (row) => items[row],
    [Symbol.iterator]: () => items.values(),
  });
  assertReadsAs(listOf(withNulls(SIGNED)), withNulls(SIGNED), 'a list');
  assertGroupsAs(listOf(['a', null, 'b', 'a']), ['a', null, 'b', 'a']);
});

test("numpy-ts's arrays and views", () => {
  assert.equal(reduce('sum', np.array([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]).slice('7:')).value, 27);
  for (const dtype of ['float64', 'float32', 'float16', 'int8', 'uint16', 'int64', 'bool']) {
    const matrix = np.array(SIGNED.map(Math.abs), 'float64').astype(dtype).reshape(5, 8);
    const views = {
      whole: matrix,
      transposed: matrix.T,
      corner: matrix.slice('2:', '3:'),
      reversed: matrix.slice('::-1', '::-1'),
      strided: matrix.slice('1::2', '6:0:-3').T,
      row: matrix.row(3),
      column: matrix.col(2),
      broadcast: np.broadcast_to(matrix.slice('4:', ':'), [3, 8]),
    };
    for (const [name, view] of Object.entries(views))
      assertReadsAs(view, view.toArray(), `${dtype}, ${name}`);
  }
  const labels = np.array([9, 9, 1, 2, 1], 'int32').slice('2:');
  assertGroupsAs(labels, [1, 2, 1]);
  assert.deepEqual(values(groupBy('sum', [1, 2, 4], labels, { groups: 3 })), [0, 5, 2]);
  assert.throws(() => reduce('sum', np.array([1], 'complex128')), /dtype "complex128"/);
});

/** The bytes of a .npy file of shape [2, 3]. */
function npyFile(descr, data, isFortran = false) {
  const order = isFortran ? 'True' : 'False';
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (2, 3), }`;
  const start = Buffer.from(`\x93NUMPY\x01\0\x76\0${header.padEnd(117)}\n`, 'latin1');
  return Uint8Array.from([...start, ...new Uint8Array(data.buffer)]).buffer;
}

test('.npy files, in either order', () => {
  const flat = [1, 2, 0, 4, 5, 7];
  const arrays = {
    '<f2': toHalves(flat),
    '<f4': Float32Array.from(flat),
    '<f8': Float64Array.from(flat),
    '|i1': Int8Array.from(flat),
    '<u2': Uint16Array.from(flat),
    '<i4': Int32Array.from(flat),
    '<i8': BigInt64Array.from(flat, BigInt),
    '<u8': BigUint64Array.from(flat, BigInt),
    '|b1': Uint8Array.from(flat, Boolean),
  };
  for (const [descr, data] of Object.entries(arrays)) {
    const at = (i) => (descr === '|b1' ? data[i] : flat[i]);
    const rows = [[0, 1, 2].map(at), [3, 4, 5].map(at)];
    const columns = [[0, 2, 4].map(at), [1, 3, 5].map(at)];
    assertReadsAs(npy.parse(npyFile(descr, data)), rows, descr);
    assertReadsAs(npy.parse(npyFile(descr, data, true), { convertFloat16: false }), columns, descr);
  }
  const swapped = Int32Array.from(flat, (x) => x << 24);
  assertReadsAs(np.parseNpy(npyFile('>i4', swapped)), [flat.slice(0, 3), flat.slice(3)], '>i4');
  assert.throws(() => reduce('sum', { data: swapped, shape: [6], dtype: '>i4' }), /is big-endian/);
  assert.throws(() => reduce('sum', npy.parse(npyFile('<c8', new Float32Array(12)))), /dtype "c8"/);
  assert.equal(reduce('any', { data: [], shape: [0], dtype: 'b1' }).value, 0);
});

test('an object whose layout is in doubt is refused', () => {
  const data = Float64Array.of(1, 2, 3, 4, 5, 6);
  class Matrix {
    constructor(fields) {
      Object.assign(this, { data, shape: [2, 3] }, fields);
    }
  }
  class Lazy extends Matrix {
    get() {}
  }
  class Shifted extends Matrix {
    get byteOffset() {
      return 8;
    }
  }
  const refusals = [
    [new Matrix({ shape: [3], strides: [1] }), /view of part of its data, and has no offset/],
    [{ data, shape: [3], strides: [1], start: 3 }, /has no offset/],
    [new Shifted({ shape: [5], strides: [1] }), /it has byteOffset/],
    [new Lazy(), /through get\(\), and has no strides/],
    [new Matrix({ strides: [24, 8] }), /outside data of 6 elements/],
    [new Matrix({ fortranOrder: 'True' }), /fortranOrder must be true or false/],
    ...Object.entries({
      order: 'F',
      fortran_order: true,
      layout: 'column-major',
      isTransposed: true,
      _strides: [1, 2],
      rowMajor: false,
      littleEndian: false,
      byteOrder: '>',
    }).map(([name, value]) => [{ data, shape: [2, 3], [name]: value }, RegExp(`it has ${name},`)]),
    [new Map(), /expected an array or \{ data, shape \}, got a Map/],
  ];
  for (const [x, message] of refusals) assert.throws(() => reduce('sum', x), message);

  const firstColumn = (x) => reduce('sum', x, { axes: 0 }).data[0];
  const harmless = { name: 'x', order: 'C', layout: 'HW', littleEndian: true, byteOffset: 0 };
  assert.equal(firstColumn(new Matrix(harmless)), 5);
  assert.equal(firstColumn(new Lazy({ strides: [1, 2] })), 3);
  // This is how the ndarray package describes a view.
  assert.equal(firstColumn(new Lazy({ shape: [2], stride: [-2], offset: 5, order: [0] })), 10);
});
