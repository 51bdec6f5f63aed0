import assert from 'node:assert/strict';
import { before, test } from 'node:test';
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { init, reduce } from 'lanefold/core';
import { runModule } from '../support/node.mjs';
import { assertClose, reference, uniform } from './core-support.mjs';
import { REFERENCES } from './float64-reference.mjs';

before(() => init());

const matrix = { data: Float32Array.of(1, -2, 3, 4, 5, -6), shape: [2, 3] };
const values = (...args) => [...reduce(...args).data];

test('loads nothing of TF.js, and says so if init was forgotten', async () => {
  await runModule(`
    import assert from 'node:assert/strict';
    import { createRequire } from 'node:module';
    import { init, reduce } from 'lanefold/core';
    assert.throws(() => reduce('sum', new Float32Array(1)), /await init\\(\\)/);
    await assert.rejects(init({ wasmUrl: '/no/such/folder' }), /cannot read/);
    await Promise.all([init(), init()]);
    assert.equal(reduce('sum', Float32Array.of(1, 2)).data[0], 3);
    const loaded = Object.keys(createRequire(process.cwd() + '/').cache);
    assert.ok(loaded.some((file) => file.endsWith('core.js')));
    assert.deepEqual(loaded.filter((file) => file.includes('tensorflow')), []);
  `);
});

test('takes axes as a number, a list, none or all', () => {
  const result = (data, shape) => ({
    data: Float32Array.from(data),
    shape,
    dtype: 'float32',
    ...(data.length === 1 && { value: data[0] }),
  });
  assert.deepEqual(reduce('sum', matrix), result([5], []));
  assert.deepEqual(reduce('sum', matrix, { axes: -1 }), result([2, 3], [2]));
  assert.deepEqual(reduce('sum', matrix, { axes: BigInt64Array.of(1n) }), result([2, 3], [2]));
  assert.deepEqual(
    reduce('sum', matrix, { axes: [0], keepDims: true }),
    result([5, 3, -3], [1, 3]),
  );
  assert.deepEqual(reduce('sumAbs', matrix, { axes: [] }), result([1, 2, 3, 4, 5, 6], [2, 3]));
  assert.deepEqual(reduce('max', { data: Float32Array.of(7), shape: [] }), result([7], []));
  assert.deepEqual(
    reduce('prod', { data: Float32Array.of(), shape: [2, 0] }, { axes: 1 }),
    result([1, 1], [2]),
  );
});

const TYPES = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  uint8: Uint8Array,
};

test('every op of every type agrees with a float64 reference', () => {
  const shapes = fc.array(fc.integer({ min: 1, max: 7 }), { maxLength: 4 });
  for (const op of Object.keys(REFERENCES)) {
    const check = (dtype, shape, mask, seed) => {
      const size = shape.reduce((a, b) => a * b, 1);
      const data = uniform(TYPES[dtype], size, 0.5, op === 'prod' ? 1.5 : 9, seed);
      if (op.startsWith('nan') && dtype.startsWith('float')) data[seed % size] = Number.NaN;
      const axes = [...shape.keys()].filter((axis) => mask & (1 << axis));
      const result = reduce(op, { data, shape }, { axes });
      assertClose(
        result,
        reference(op, data, shape, axes),
        op === 'prod' ? size : 16,
        op.startsWith('log') ? 1 : 0,
      );
    };
    const dtypes = fc.constantFrom(...Object.keys(TYPES));
    fc.assert(fc.property(dtypes, shapes, fc.nat(15), fc.nat(1e6), check), {
      seed: 7,
      numRuns: 40,
    });
  }
});

test('inputs of many pieces agree with it too', () => {
  const layouts = [
    [[300_000], [0]],
    [
      [1, 3, 100_000],
      [0, 2],
    ],
    [[100, 3000], [0]],
    [[150, 5, 400], [1]],
    [
      [70, 1500, 3],
      [0, 2],
    ],
  ];
  const data = uniform(Float32Array, 315_000, 1000, 1001);
  for (const [shape, axes] of layouts) {
    const input = {
      data: data.subarray(
        0,
        shape.reduce((a, b) => a * b),
      ),
      shape,
    };
    for (const op of ['mean', 'variance', 'argmax', 'lastArgmin', 'logSumExp']) {
      assertClose(reduce(op, input, { axes }), reference(op, input.data, shape, axes), 8);
    }
  }
});

test('output types', () => {
  const typesOf = (input) =>
    ['sum', 'mean', 'max', 'any', 'argMax', 'norm'].map((op) => reduce(op, input).dtype).join(' ');
  assert.equal(typesOf(new Float32Array(2)), 'float32 float32 float32 bool int32 float32');
  assert.equal(typesOf(new Float64Array(2)), 'float64 float64 float64 bool int32 float64');
  assert.equal(typesOf(new Int32Array(2)), 'float64 float64 int32 bool int32 float64');
  assert.equal(typesOf(new Uint8Array(2)), 'float64 float64 uint8 bool int32 float64');
  const bools = { data: Uint8Array.of(0, 200, 1), shape: [3], dtype: 'bool' };
  assert.equal(typesOf(bools), 'float64 float64 bool bool int32 float64');
  assert.deepEqual(values('sum', bools), [2]);
});

test('nothing wraps, saturates or is rounded to float32 in an integer result', () => {
  const large = Int32Array.of(2e9, 2e9);
  assert.deepEqual(
    ['sum', 'nanSum', 'sumAbs', 'prod', 'sumSquare'].map((op) => reduce(op, large).value),
    [4e9, 4e9, 4e9, 4e18, 8e18],
  );
  assert.equal(reduce('maxAbs', Int32Array.of(-(2 ** 31))).value, 2 ** 31);
  assert.equal(reduce('mean', Int32Array.of(1700000001, 1700000003)).value, 1700000002);
  assert.equal(reduce('variance', Int32Array.of(1700000001, 1700000003)).value, 1);
  assert.equal(reduce('sum', new Int32Array(1e6).fill(2 ** 31 - 1)).value, 1e6 * (2 ** 31 - 1));
});

test('a norm of a small order loses neither its small elements nor its range', () => {
  for (const gap of [0, 100_000]) {
    const norm = (a, b, ord) =>
      reduce('norm', Float64Array.from([a, ...Array(gap).fill(0), b]), { ord });
    assertClose(norm(1e160, 1e-170, 0.01), [1e160 * (1 + 10 ** -3.3) ** 100], 1000);
    assertClose(norm(2 ** -1000, 2 ** -1000, 2 ** -10), [2 ** 24], 1000);
  }
});

test('a matrix norm of nothing takes no room', () => {
  const norm = (shape, ord) =>
    reduce('norm', { data: new Float32Array(), shape }, { ord, axes: [0, 1] }).value;
  assert.deepEqual(
    [norm([0, 2 ** 40], 1), norm([2 ** 40, 0], Infinity), norm([2 ** 40, 0], -Infinity)],
    [0, 0, 0],
  );
});

test('float64 sums keep to their bound', () => {
  const data = new Float64Array(3e6).fill(0.1);
  for (const [shape, axes] of [
    [[3e6], 0],
    [[1e6, 3], 0],
    [[3000, 1000], 0],
    [[3000, 1000], 1],
  ]) {
    const sums = reduce('sum', { data, shape }, { axes });
    assertClose(sums, Array(sums.data.length).fill(shape[axes] * 0.1), 8);
  }
});

test('several ops give what each does alone', () => {
  const ops = ['min', 'argMax', 'mean', 'std', 'count', 'norm', 'any'];
  for (const Type of [Float32Array, Int16Array]) {
    const x = { data: uniform(Type, 300_000, -99, 99), shape: [1000, 300] };
    for (const options of [
      {},
      { axes: 0 },
      { axes: 1, where: { data: uniform(Uint8Array, 300, 0, 2), shape: [1, 300] } },
    ]) {
      const alone = ops.map((op) => [op, reduce(op, x, options)]);
      assert.deepEqual(reduce(ops, x, options), Object.fromEntries(alone));
    }
  }
  assert.equal(reduce(['mean', 'variance'], [1, 3], { correction: 1 }).variance.value, 2);
  assert.throws(() => reduce(['mean', 'max'], [1], { weights: [1] }), /max takes no weights/);
  assert.throws(() => reduce(['mean', 'max'], [1], { ord: 1 }), /unknown option "ord"/);
});

test('threads change no bit', async () => {
  const run = (threads) =>
    runModule(`
      import { hold, init, reduce, softmax } from 'lanefold/core';
      await init({ threads: ${threads} });
      const x = { data: new Float32Array(2e6).map((_, i) => (i * 7919) % 1013 / 99), shape: [2000, 1000] };
      const held = hold(x);
      const answers = new Set();
      for (const end = Date.now() + (${threads} > 1 ? 400 : 0); answers.size === 0 || Date.now() < end; ) {
        for (const input of [x, held]) {
          const { std, logSumExp } = reduce(['std', 'logSumExp'], input, { axes: 0 });
          answers.add(String([std.data, logSumExp.data, reduce('sumSquare', softmax(input)).value]));
        }
        await new Promise(setImmediate);
      }
      console.log([...answers].join('|'));
    `);
  const [one, two] = await Promise.all([run(1), run(2)]);
  assert.ok(one.stdout.length > 10_000);
  assert.equal(two.stdout, one.stdout);
  await assert.rejects(init({ threads: 2 }), /has set threads to 1/);
});

test('a call that is cut short does not harm the next', () => {
  const ones = { data: Float32Array.of(1), shape: [2 ** 40], strides: [0] };
  for (let i = 0; i < 20; i++) {
    assert.throws(
      () => runInNewContext('run()', { run: () => reduce('std', ones) }, { timeout: 3 }),
      /timed out/,
    );
    assert.equal(reduce('sum', { ...ones, shape: [2 ** 18] }).value, 2 ** 18);
  }
});

test('image sums are exact and do not wrap', () => {
  const data = new Uint8ClampedArray(4200 * 4200).fill(255);
  assert.deepEqual(values('sum', data), [255 * 4200 * 4200]);
  const means = values('mean', { data, shape: [2100, 2100, 4] }, { axes: [0, 1] });
  assert.deepEqual(means, [255, 255, 255, 255]);
});

test('an input larger than the heap passes through in pieces', () => {
  // Pages of zeros that are only read take up no memory.
  const data = new Float64Array(2 ** 29 + 2 ** 20);
  data[data.length - 2] = 3;
  assert.deepEqual(values('argmax', { data, shape: [1, data.length / 2, 2] }, { axes: 1 }), [
    data.length / 2 - 1,
    0,
  ]);
});

test('variance takes a correction, and norm an order', () => {
  const x = Float64Array.of(3, -4);
  assert.deepEqual(values('variance', x), [12.25]);
  assert.deepEqual(values('nanVariance', x, { correction: 1 }), [24.5]);
  const norms = [undefined, 2, 1, Infinity, -Infinity].map((ord) => values('norm', x, { ord })[0]);
  assert.deepEqual(norms, [5, 5, 7, 4, 3]);
  assertClose(reduce('norm', x, { ord: 3 }), [Math.cbrt(91)], 8);
  assert.deepEqual(values('norm', Int32Array.of(2 ** 30, -(2 ** 31)), { ord: 1 }), [3 * 2 ** 30]);
  const ofMatrix = [1, Infinity, -Infinity].map(
    (ord) => values('norm', matrix, { ord, axes: [0, 1] })[0],
  );
  assert.deepEqual(ofMatrix, [9, 15, 6]);
});

test('reads any view, and returns data of its own', () => {
  const shared = new Float32Array(new SharedArrayBuffer(16));
  shared.set([1, 2, 3, 4]);
  const first = reduce('sum', shared.subarray(1, 3));
  assert.deepEqual(values('sum', Buffer.from([9, 250, 250]).subarray(1)), [500]);
  assert.deepEqual(values('sum', runInNewContext('Float64Array.of(1, 2)')), [3]);
  assert.deepEqual([...first.data], [5]);
  assert.equal(first.data.buffer.byteLength, 4);
});

test('a product of many pieces keeps its range, and the sign of a zero', () => {
  const data = new Float32Array(400_000).fill(0.5, 0, 200_000).fill(2, 200_000);
  assert.deepEqual(values('prod', data), [1]);
  data[7] = 0;
  data[100_000] = -0.5;
  assert.deepEqual(values('prod', data), [-0]);
  data[110_000] = Infinity;
  assert.deepEqual(values('prod', data), [Number.NaN]);
});

test('errors name the cause and the choices', () => {
  const { data } = matrix;
  const cases = [
    [['average', matrix], /unknown op "average"; the ops are sum, mean/],
    [
      ['sum', matrix, { axis: 0 }],
      /unknown option "axis"; the options are axes, keepDims, where, weights$/,
    ],
    [['sum', matrix, { ord: 1 }], /unknown option "ord"/],
    [['sum', matrix, [0]], /expected \{ axes, keepDims, where, weights \}, got an Array/],
    [['sum', matrix, { axes: [0n] }], /axis 0n is not/],
    [['sum', 'x'.repeat(1e6)], /got "x{40}\.\.\."$/],
    [['sum', matrix, { axes: 2 }], /axis 2 is out of range/],
    [['sum', matrix, { axes: [0, -2] }], /axis -2 is repeated/],
    [['sum', matrix, { keepDims: 1 }], /keepDims must be true or false, got 1/],
    [['std', matrix, { correction: -1 }], /correction .* got -1/],
    [['norm', matrix, { ord: 0 }], /ord must be .* got 0/],
    [['norm', matrix, { ord: 2, axes: [0, 1] }], /ord 2 is not for a matrix/],
    [['sum', { data, shape: [2, 2] }], /shape \[2, 2\] has 4 elements, but data has 6/],
    [['sum', { data, shape: [-2, -3] }], /whole numbers/],
    [['sum', { data, shape: [6, ...Array(32).fill(1)] }], /rank 33/],
    [['sum', { data }], /shape must be a list/],
    [['sum', { data: 'x', shape: [1] }], /data must be an array, got "x"/],
    [['sum', { ...matrix, dtype: 'int32' }], /"int32" does not match data in a Float32Array/],
    [['sum', { ...matrix, dtype: 'complex64' }], /dtype "complex64" is not supported/],
    [['sum', null], /got null/],
    [['argMax', new Float32Array(0)], /argMax: an empty axis/],
    [
      ['sum', { data: new Float32Array(0), shape: [0, 2 ** 50] }, { axes: 0 }],
      /no room for a result/,
    ],
  ];
  for (const [args, message] of cases) assert.throws(() => reduce(...args), message);
});
