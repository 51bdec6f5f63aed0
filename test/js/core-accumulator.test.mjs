import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Readable } from 'node:stream';
import { before, test } from 'node:test';
import { Accumulator, init, reduce } from 'lanefold/core';
import { runModule, runNode } from '../support/node.mjs';
import { ARRAYS, assertClose, reference, uniform } from './core-support.mjs';

before(() => init());

const PLAIN_OPS = ['sum', 'mean', 'min', 'max', 'variance', 'std'];
const OPS = [...PLAIN_OPS, ...PLAIN_OPS.map((op) => `nan${op[0].toUpperCase()}${op.slice(1)}`)];
const ROWS = 30_000;
const table = uniform(Float32Array, ROWS * 7, 1000, 1001);
const viaJson = (state) => JSON.parse(JSON.stringify(state));

function* chunksOf(array, length) {
  for (let at = 0; at < array.length; at += length) yield array.subarray(at, at + length);
}

test('is as accurate as one call, with the same bits however the stream is cut', () => {
  const data = table.slice();
  data[12_345] = Number.NaN;
  for (const op of OPS) {
    const [first, ...others] = [data.length, 100_003, 101].map((length) => {
      const accumulator = new Accumulator(op, { rowShape: [7] });
      for (const chunk of chunksOf(data, length)) accumulator.add(chunk);
      assert.equal(accumulator.rows, ROWS);
      return accumulator.result();
    });
    assertClose(first, reference(op, data, [ROWS, 7], [0]), 8);
    for (const other of others) assert.deepEqual(other, first);
  }
});

test('reads Node and web streams whose chunks are unaligned and split values', async () => {
  const bytes = Buffer.concat([Buffer.alloc(1), Buffer.from(table.buffer)]).subarray(1);
  const expected = new Accumulator('std', { rowShape: [7] }).add(table).result();
  const sources = [
    Readable.from(chunksOf(bytes, 4099)),
    Readable.toWeb(Readable.from(chunksOf(bytes, 65_537))),
    [...chunksOf(bytes, 50_001)].map((chunk) => new Uint8Array(chunk).buffer),
  ];
  for (const stream of sources) {
    const accumulator = new Accumulator('std', { rowShape: [7], dtype: 'float32' });
    for await (const chunk of stream) accumulator.add(chunk);
    assert.deepEqual(accumulator.result(), expected);
  }
});

test('never guesses what bytes stand for', () => {
  const bytes = Uint8Array.of(0, 0, 128, 63);
  const sum = (dtype, chunk) => new Accumulator('sum', { dtype }).add(chunk).result().data[0];
  assert.throws(() => sum(undefined, bytes), /dtype: 'float32' .* dtype: 'uint8'/);
  assert.equal(sum('float32', bytes), 1);
  assert.equal(sum('uint8', bytes), 191);
  assert.equal(sum(undefined, { data: bytes, shape: [4] }), 191);
  assert.equal(sum(undefined, Uint8ClampedArray.from(bytes)), 191);
  for (const values of [
    { data: bytes, shape: [4] },
    Uint8ClampedArray.from(bytes),
    Float64Array.of(1),
  ]) {
    assert.throws(() => sum('float32', values), /but this accumulator has "float32"/);
  }
  const split = new Accumulator('sum', { dtype: 'float32' }).add(bytes.subarray(0, 3));
  assert.throws(() => split.add(Float32Array.of(1)), /middle of a value/);
});

test('an unfinished row is an error unless it is left out by name', () => {
  const accumulator = new Accumulator('sum', { rowShape: [1, 2] }).add(Int32Array.of(1, 2, 3));
  assert.equal(accumulator.pendingBytes, 4);
  assert.throws(() => accumulator.result(), /4 bytes into a row of shape \[1, 2\]/);
  assert.throws(() => accumulator.state(), /wholeRows/);
  const row = { data: Int32Array.of(10, 20), shape: [1, 2] };
  assert.throws(() => accumulator.add(row), /unfinished/);
  assert.deepEqual([...accumulator.result({ wholeRows: true }).data], [1, 2]);
  assert.equal(accumulator.state({ wholeRows: true }).rows, 1);
  accumulator
    .add(Int32Array.of(4))
    .add(row)
    .add({ ...row, shape: [1, 1, 2] });
  assert.deepEqual(accumulator.result(), {
    data: Float64Array.of(24, 46),
    shape: [1, 2],
    dtype: 'float64',
  });
  assert.throws(
    () => accumulator.add({ ...row, shape: [2, 1] }),
    /\[2, 1\] is not of rows of shape \[1, 2\]/,
  );
});

test('states survive JSON and structuredClone, whatever values they hold', () => {
  const specials = [Number.NaN, Infinity, -Infinity, -0, 1e308, 1e-300];
  const data = Float64Array.from([...specials, ...specials, 1, 1, 1, -0, -1e308, 3e-300]);
  for (const op of OPS) {
    const part = (from, to) => new Accumulator(op, { rowShape: [6] }).add(data.subarray(from, to));
    const total = new Accumulator(op, { rowShape: [6] });
    total.merge(viaJson(total.state()));
    total.merge(viaJson(part(0, 12).state())).merge(structuredClone(part(12).state()));
    const expected = [...reduce(op, { data, shape: [3, 6] }, { axes: 0 }).data];
    assertClose(total.result(), expected, 4);
    assert.ok(Object.is(total.result().data[3], expected[3]), op);
  }
});

test('counts past 2^32 rows', () => {
  const accumulator = new Accumulator('variance').add(Float64Array.of(1, 3));
  for (let i = 0; i < 40; i++) accumulator.merge(accumulator.state());
  accumulator.add(Float64Array.of(2));
  assert.equal(accumulator.rows, 2 ** 41 + 1);
  assert.equal(accumulator.result().data[0], 2 ** 41 / (2 ** 41 + 1));
});

// Stored states must keep opening: never edit these.
const VERSION_1 = [
  ['sum', 'float32', [1, 5, 5, 'NaN'], [6, 0, 0, 'NaN', 0, 0], [6, Number.NaN]],
  ['sum', 'int32', [1, -5, 2, -5], [3, -10], [3, -10]],
  ['mean', 'float64', [2 ** 1023, 1, 2 ** 1023, 2], [1, 0, 1024, 3, 0, 0], [2 ** 1023, 1.5]],
  ['min', 'float32', ['-0', 1, 0, '-Infinity'], ['-0', '-Infinity'], [-0, -Infinity]],
  ['nanMean', 'float32', [1, 2, 'NaN', 4], [1, 0, 0, 1, 6, 0, 0, 2], [1, 3]],
  ['std', 'uint8', [1, 2, 5, 2], [3, 0, 0, 8, 0, 0, 2, 0, 0, 0, 0, 0], [2, 0]],
  ['nanVariance', 'float64', [1, 'NaN', 5, 7], [3, 0, 0, 8, 0, 0, 2, 7, 0, 0, 0, 0, 0, 1], [4, 0]],
];

test('opens the states of version 1, and lays out its own alike', () => {
  const types = {
    float32: Float32Array,
    float64: Float64Array,
    int32: Int32Array,
    uint8: Uint8Array,
  };
  for (const [op, dtype, rows, columns, result] of VERSION_1) {
    const state = { version: 1, op, dtype, rowShape: [2], rows: 2, columns };
    const create = () => new Accumulator(op, { rowShape: [2], dtype });
    assert.deepEqual([...create().merge(state).result().data], result);
    assert.deepEqual(create().add(types[dtype].from(rows, Number)).state(), {
      ...state,
      version: 2,
      columns: dtype === 'int32' ? columns.flatMap((sum) => [sum, 0, 0]) : columns,
    });
  }
});

test('merges every kind of state that release 0.1.0 wrote', async () => {
  // The first line has the three rows behind the states of each dtype. Never edit the file.
  const text = await readFile(new URL('fixtures/states-v1.jsonl', import.meta.url), 'utf8');
  const [rows, ...states] = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.equal(states.length, 61);
  for (const state of states) {
    const { op, dtype } = state;
    const Type =
      { float32: Float32Array, float64: Float64Array, int32: Int32Array }[dtype ?? 'float32'] ??
      Uint8Array;
    const data = Type.from(rows[dtype] ?? [], Number);
    const x = { data, shape: [state.rows, 2], dtype: dtype ?? 'float32' };
    const merged = new Accumulator(op, { rowShape: [2] }).merge(state).add(x).merge(state);
    const thrice = { ...x, shape: [3, ...x.shape], strides: [0, 2, 1] };
    const expected = reduce(op, thrice, { axes: [0, 1] });
    assert.equal(merged.result().dtype, expected.dtype);
    // The spreads of int32 and bool were float32's.
    assertClose(merged.result(), [...expected.data], dtype === 'bool' ? 2 ** 32 : 16);
  }
});

test('opens every kind of state that release 0.2.0 wrote', async () => {
  // The first line has the three rows behind the states of each dtype, and each other line a state
  // with the result that the release gave. Never edit the file.
  const text = await readFile(new URL('fixtures/states-v2.jsonl', import.meta.url), 'utf8');
  const [rows, ...cases] = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  assert.equal(cases.length, 192);
  for (const { state, result } of cases) {
    const { op, dtype } = state;
    const create = () =>
      new Accumulator(op, { rowShape: [2], q: /uantile/.test(op) ? 0.25 : undefined });
    const opened = create().merge(state);
    assert.deepEqual(opened.state(), state);
    assert.deepEqual(Array.from(opened.result().data, String), result);

    const data = ARRAYS[dtype]([]).constructor.from(
      rows[dtype],
      /int64/.test(dtype) ? BigInt : Number,
    );
    const x = { data, shape: [3, 2], dtype };
    assertClose(opened.add(x).result(), [...create().add(x).add(x).result().data], 16);
  }
});

test('a chunk without values changes nothing', () => {
  const empties = [
    [],
    [null],
    new Int8Array(),
    new Uint8Array(),
    new ArrayBuffer(0),
    { data: [], shape: [0] },
  ];
  for (const op of ['sum', 'max', 'median']) {
    const accumulator = new Accumulator(op);
    for (const values of [[], [1n, 2n]]) {
      const state = accumulator.add(values).state();
      for (const empty of empties) assert.deepEqual(accumulator.add(empty).state(), state);
    }
    assert.deepEqual([accumulator.rows, accumulator.state().dtype], [2, 'int64']);
  }
  const wide = new Accumulator('nanMean', { rowShape: [2] }).add([]).add(Float32Array.of(1));
  wide
    .add([])
    .add({ data: [], shape: [0, 2] })
    .add(Float32Array.of(2))
    .add([[null, null]]);
  assert.deepEqual(wide.result().data, Float32Array.of(1, 2));
  assert.throws(() => wide.add({ data: [], shape: [0, 3] }), /not of rows of shape/);
});

test('sums of integers do not wrap, and those of int64 stay exact through a state', () => {
  assert.equal(new Accumulator('sum').add(Int32Array.of(2e9, 2e9)).result().value, 4e9);
  assert.equal(
    new Accumulator('mean').add(Int32Array.of(1700000001, 1700000003)).result().value,
    1700000002,
  );
  const big = new Accumulator('sum').add(BigInt64Array.of(2n ** 62n + 1n, 2n ** 62n));
  assert.throws(() => big.result(), /does not fit int64/);
  const total = new Accumulator('sum').add(BigInt64Array.of(-3n)).merge(viaJson(big.state()));
  assert.equal(total.result().value, 2n ** 63n - 2n);
});

test('takes views and plain arrays, and leaves missing values out', () => {
  const mean = new Accumulator('mean').add([1, null, 3]).add([]).add([undefined, 8]);
  assert.deepEqual([mean.rows, mean.result().value], [3, 4]);
  const transposed = { data: table, shape: [ROWS, 7], strides: [1, ROWS] };
  const maxima = new Accumulator('max', { rowShape: [7] }).add(transposed);
  assert.deepEqual(maxima.result(), reduce('max', transposed, { axes: 0 }));
  const gappy = (op) =>
    new Accumulator(op, { rowShape: [2] })
      .add([
        [1, null],
        [3, 5],
      ])
      .add([null, 7]);
  assert.deepEqual([...gappy('nanMean').result().data], [2, 6]);
  assert.throws(() => gappy('mean'), /missing values.* nanSum to nanStd/);
});

test('refuses a detached chunk, a row too many, and at once a state too large', () => {
  const bytes = new Uint8Array(8);
  const chunks = [bytes, bytes.buffer, new DataView(bytes.buffer), new Float32Array(bytes.buffer)];
  structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
  const accumulator = new Accumulator('sum', { dtype: 'float32' });
  for (const chunk of chunks) assert.throws(() => accumulator.add(chunk), /is detached/);

  accumulator.merge({ ...accumulator.state(), rows: 2 ** 53 - 2 });
  assert.throws(() => accumulator.add(Float32Array.of(1, 2)), /below 2\^53/);
  const full = accumulator.add(Float32Array.of(5)).state();
  assert.equal(new Accumulator('sum').merge(full).result().value, 5);

  assert.throws(() => new Accumulator('mean', { rowShape: [25e6] }).state(), /limit of 67108864/);
});

test('merge refuses a foreign or damaged state, and changes nothing', () => {
  const accumulator = new Accumulator('mean', { rowShape: [2] }).add(Float32Array.of(1, 2));
  const good = accumulator.state();
  const cases = [
    [{ version: 3 }, /version 3, but this release opens 1 and 2/],
    [{ op: 'sum' }, /op "sum", but this accumulator has "mean"/],
    [{ rowShape: [1, 2] }, /rowShape \[1, 2\], but this accumulator has \[2\]/],
    [{ dtype: 'float64' }, /dtype "float64"/],
    [{ dtype: null }, /dtype null/],
    [{ rows: -1 }, /rows must be/],
    [{ rows: 2 ** 53 - 1 }, /below 2\^53/],
    [{ columns: good.columns.slice(1) }, /6 numbers, got 5/],
    [{ columns: good.columns.with(3, null) }, /columns\[3\] must be a number, got null/],
    [{ columns: good.columns.with(5, 0.5) }, /column 1 is corrupt/],
  ];
  for (const [change, message] of cases)
    assert.throws(() => accumulator.merge({ ...good, ...change }), message);
  assert.throws(() => accumulator.merge(accumulator), /expected what state\(\) returns/);
  assert.deepEqual(accumulator.state(), good);
});

test('refuses bad options, rows too wide for the heap, and use after dispose', () => {
  assert.throws(() => new Accumulator('prod'), /unknown op "prod"; the ops are sum/);
  assert.throws(() => new Accumulator('sum', { shape: [2] }), /unknown option "shape"/);
  assert.throws(() => new Accumulator('sum', { rowShape: [0] }), /from 1 to/);
  assert.throws(() => new Accumulator('std', { rowShape: [2 ** 30] }), /out of memory/);
  const accumulator = new Accumulator('sum');
  const state = accumulator.state();
  accumulator.dispose();
  accumulator[Symbol.dispose]();
  for (const method of ['add', 'merge', 'result', 'state']) {
    assert.throws(() => accumulator[method](state), /has been disposed of/);
  }
});

test('accumulators that are dropped give their memory back, even within one loop', async () => {
  const { stdout } = await runModule(`
    import { Accumulator, init } from 'lanefold/core';
    await init();
    const rows = new Float32Array(64 * 768);
    for (let i = 0; i < 5000; i++) new Accumulator('variance', { rowShape: [768] }).add(rows);
    console.log(process.resourceUsage().maxRSS);
  `);
  assert.ok(Number(stdout) < 200_000, `${stdout} KiB`);
});

test('the example splits a file over workers', async (t) => {
  const folder = await mkdtemp(path.join(tmpdir(), 'lanefold-'));
  t.after(() => rm(folder, { recursive: true }));
  const file = path.join(folder, 'table.f32');
  await writeFile(file, table);
  const options = ['--columns', '7', '--workers', '3'];
  const { stdout } = await runNode(['examples/column-stats.mjs', file, ...options]);
  assert.match(stdout, /^30000 rows/);
  const printed = stdout
    .trim()
    .split('\n')
    .slice(-7)
    .map((line) => line.trim().split(/\s+/).map(Number));
  ['mean', 'std', 'min', 'max'].forEach((op, i) => {
    const data = printed.map((row) => row[i + 1]);
    assertClose({ data, dtype: 'float32' }, reference(op, table, [ROWS, 7], [0]), 16);
  });
});

test('the example keeps its cells apart, however long', async (t) => {
  const folder = await mkdtemp(path.join(tmpdir(), 'lanefold-'));
  t.after(() => rm(folder, { recursive: true }));
  const file = path.join(folder, 'table.f32');
  await writeFile(file, Float32Array.of(-0.0000037, -0.0000012));
  const { stdout } = await runNode(['examples/column-stats.mjs', file, '--columns', '1']);
  assert.match(stdout, /\n +0( +-?0\.0{5}\d{8}){4}\n/);
});

test('the example refuses what is not raw rows', async (t) => {
  const folder = await mkdtemp(path.join(tmpdir(), 'lanefold-'));
  t.after(() => rm(folder, { recursive: true }));
  const file = path.join(folder, 'table');
  const cases = [
    [Buffer.from('\x93NUMPY'.padEnd(256), 'latin1'), /is \.npy/],
    [Buffer.alloc(0), /is empty/],
    [Buffer.alloc(100), /100 bytes are not rows of 32 floats/],
  ];
  for (const [bytes, message] of cases) {
    await writeFile(file, bytes);
    await assert.rejects(runNode(['examples/column-stats.mjs', file]), message);
  }
});
