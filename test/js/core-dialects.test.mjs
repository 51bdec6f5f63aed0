// test/cpp/dialects_test.cc has each dialect's rules; here their ops run.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { before, test } from 'node:test';
import { canonicalRequest, init, reduce, runOp } from 'lanefold/core';
import { assertClose, fromHalf, toHalves } from './core-support.mjs';

before(() => init());

const floats = { data: Float32Array.of(1, 5, 5, -4, 2, -6), shape: [2, 3] };
const ints = { data: Int32Array.from(floats.data), shape: [2, 3] };

/** The result as "dtype [shape] values". */
function run(dialect, op, attrs, input = floats, opset = undefined) {
  const { data, shape, dtype } = runOp({ dialect, op, attrs, opset }, input);
  return `${dtype} [${shape}] ${data.join(' ')}`;
}

test('onnx', () => {
  assert.equal(run('onnx', 'ReduceSum'), 'float32 [1,1] 3');
  assert.equal(
    run('onnx', 'ReduceL1', { axes: BigInt64Array.of(-1n), keepdims: 0 }),
    'float32 [2] 11 12',
  );
  assert.equal(
    run('onnx', 'ReduceSumSquare', { noop_with_empty_axes: 1 }),
    'float32 [2,3] 1 25 25 16 4 36',
  );
  assert.equal(run('onnx', 'ArgMax', { axis: 1, select_last_index: 1 }), 'int64 [2,1] 2 1');
  assert.ok(runOp({ dialect: 'onnx', op: 'ArgMin' }, floats).data instanceof BigInt64Array);
  assert.equal(
    run('onnx', 'CumSum', { axis: 1, reverse: 1 }, ints),
    'int32 [2,3] 11 10 5 -8 -4 -6',
  );
  const zeros = { data: new Float64Array(8), shape: [2, 2, 2] };
  assert.match(run('onnx', 'Softmax', {}, zeros, 11), /^float64 \[2,2,2\]( 0.25){8}$/);
  assert.match(run('onnx', 'Softmax', {}, zeros, 13), /^float64 \[2,2,2\]( 0.5){8}$/);
});

test('an opset may be a BigInt, or null for the latest', () => {
  const zeros = { data: new Float32Array(4), shape: [1, 2, 2] };
  assert.match(run('onnx', 'Softmax', {}, zeros, 11n), /( 0.25){4}$/);
  assert.match(run('onnx', 'Softmax', {}, zeros, null), /( 0.5){4}$/);
});

test('integer means are exact, and truncate', () => {
  assert.equal(run('onnx', 'ReduceMean', { axes: [1] }, ints), 'int32 [2,1] 3 -2');
  const large = new Int32Array(100_003).fill(2 ** 31 - 1);
  assert.equal(run('mnn', 'MEAN', {}, large), 'int32 [] 2147483647');
});

test('webnn', () => {
  assert.equal(run('webnn', 'reduceProduct', { axes: [0], label: 'p' }), 'float32 [3] -4 10 -30');
  assert.equal(run('webnn', 'reduceL2', { axes: [] }), 'float32 [2,3] 1 5 5 4 2 6');
  assert.equal(run('webnn', 'argMax', { axis: 1 }), 'int32 [2] 1 1');
  assert.equal(run('webnn', 'argMin', { axis: 0, outputDataType: 'int64' }), 'int64 [3] 1 1 1');
  assert.equal(
    run('webnn', 'cumulativeSum', { axis: 0, exclusive: true }),
    'float32 [2,3] 0 0 0 1 5 5',
  );
  const softmax = runOp(
    { dialect: 'webnn', op: 'softmax', attrs: { axis: 0 } },
    Float32Array.of(0, 1),
  );
  assertClose(softmax, [1 / (1 + Math.E), 1 / (1 + 1 / Math.E)], 8);
  assert.throws(() => run('webnn', 'reduceSum', { axes: [-1] }), TypeError);
});

test('paddle', () => {
  assert.equal(run('paddle', 'reduce_sum'), 'float32 [3] -3 7 -1');
  assert.equal(
    run('paddle', 'reduce_max', { reduce_all: true, keep_dim: true }),
    'float32 [1,1] 5',
  );
  const rank5 = { ...ints, shape: [2, 1, 1, 3, 1] };
  assert.equal(run('paddle', 'reduce_prod', { dim: [0, 2, 4] }, rank5), 'int32 [1,3] -4 10 -30');
});

test('mnn', () => {
  assert.equal(run('mnn', 'ASUM', { dim: [0, 1] }), 'float32 [] 23');
  assert.equal(run('mnn', 2, { dim: [-1], keepDims: true }, ints), 'int32 [2,1] 51 56');
  const signs = { data: Int32Array.of(-1, -2, 0, 3), shape: [2, 2] };
  assert.equal(run('mnn', 'ANY', { dim: [1] }, signs), 'int32 [2] 0 1');
  assert.equal(run('mnn', 'ALL', { dim: [1] }, signs), 'int32 [2] 1 0');
  assert.equal(run('mnn', 'ALL', {}, new Int32Array()), 'int32 [] 1');
});

test('nnapi', () => {
  assert.equal(run('nnapi', 'MEAN', { axes: [1, 0, -1], keep_dims: 0 }), 'float32 [1] 0.5');
  assert.equal(run('nnapi', 78, { axes: Int32Array.of(1), keep_dims: true }), 'float32 [2,1] 1 -6');
});

test('paddle takes an op as it is exported', () => {
  const exported = {
    op_role: 0,
    op_role_var: [],
    op_device: '',
    op_callstack: ['File "a.py"', '  sum(x)'],
  };
  assert.equal(
    run('paddle', 'reduce_sum', { ...exported, in_dtype: 5, out_dtype: 5 }),
    'float32 [3] -3 7 -1',
  );
  assert.equal(run('paddle', 'reduce_sum', { out_dtype: 2 }, ints), 'int32 [3] -3 7 -1');
  assert.throws(() => run('paddle', 'reduce_sum', { in_dtype: 5, out_dtype: 2 }), /no cast/);
  assert.equal(run('paddle', 'reduce_any', {}, Float32Array.of(1, 2)), 'bool [] 1');
  assert.equal(run('paddle', 'reduce_all', {}, BigInt64Array.of(2n ** 40n, 0n)), 'bool [] 0');
});

test('mnn truncates a mean after each run of axes, and takes its own operation field', () => {
  const mean = (dim, shape, ...values) =>
    run('mnn', 'MEAN', { dim }, { data: Int32Array.from(values), shape });
  assert.equal(mean([0, 2], [2, 1, 2], 0, 1, 1, 2), 'int32 [1] 0');
  assert.equal(mean([2, 0], [2, 1, 2], 1, 0, 1, 2), 'int32 [1] 1');
  assert.equal(mean([0, 1], [2, 2, 1], 0, 1, 1, 2), 'int32 [1] 1');
  for (const operation of [4, 'MAXIMUM'])
    assert.equal(run('mnn', 'MAXIMUM', { operation }), 'float32 [] 5');
  assert.throws(() => run('mnn', 'MAXIMUM', { operation: 0 }), /operation names another op/);
});

test('integers keep their type, and wrap', () => {
  const webnn = (op, input, attrs) => run('webnn', op, attrs, input);
  assert.equal(webnn('reduceSum', Int32Array.of(2e9, 2e9)), `int32 [] ${4e9 | 0}`);
  assert.equal(webnn('reduceL1', Int32Array.of(-2e9, 2e9)), `int32 [] ${4e9 | 0}`);
  assert.equal(
    webnn('reduceSumSquare', Int32Array.of(2e9 + 1)),
    `int32 [] ${Math.imul(2e9 + 1, 2e9 + 1)}`,
  );
  assert.equal(webnn('reduceProduct', Uint32Array.of(4e9 + 1, 3)), `uint32 [] ${(12e9 + 3) >>> 0}`);
  assert.equal(
    webnn('reduceSum', BigInt64Array.of(2n ** 63n - 1n, 1n)),
    `int64 [] ${-(2n ** 63n)}`,
  );
  assert.equal(
    webnn('reduceProduct', BigInt64Array.of(-(3n ** 30n), 3n ** 30n)),
    `int64 [] ${BigInt.asIntN(64, -(3n ** 60n))}`,
  );
  assert.equal(webnn('reduceMin', Int8Array.of(3, -128)), 'int8 [] -128');
  assert.equal(
    webnn('argMax', BigUint64Array.of(2n ** 63n, 2n ** 63n + 1n), { axis: 0 }),
    'int32 [] 1',
  );
  assert.equal(
    webnn('cumulativeSum', Uint32Array.of(4e9, 4e9), { axis: 0 }),
    `uint32 [2] 4000000000 ${8e9 >>> 0}`,
  );
  assert.equal(
    run('onnx', 'ReduceMean', {}, BigInt64Array.of(-(2n ** 62n) - 3n, -(2n ** 62n))),
    `int64 [1] ${-(2n ** 62n) - 1n}`,
  );
});

test('float16 stays float16, and is summed in more', () => {
  const data = toHalves(Array(5000).fill(0.5));
  const sum = runOp(
    { dialect: 'webnn', op: 'reduceSum' },
    { data, shape: [5000], dtype: 'float16' },
  );
  assert.deepEqual(sum, { data: toHalves([2500]), shape: [], dtype: 'float16', value: 2500 });
});

test('nnapi rounds the mean of quantised codes to the nearest, and down on a tie', () => {
  const mean = (codes) => run('nnapi', 'MEAN', { axes: [0], keep_dims: 0 }, codes);
  assert.equal(mean(Uint8Array.of(10, 11)), 'uint8 [1] 10');
  assert.equal(mean(Uint8Array.of(10, 11, 11)), 'uint8 [1] 11');
  assert.equal(mean(Int8Array.of(-117, -118)), 'int8 [1] -118');
  assert.equal(mean(Int8Array.of(-117, -117, -118)), 'int8 [1] -117');
});

test('a scan passes through in pieces along either side of its axis', () => {
  const data = new Int32Array(3 * 400 * 500).fill(1);
  const sums = runOp(
    { dialect: 'onnx', op: 'CumSum', attrs: { axis: 1 } },
    { data, shape: [3, 400, 500] },
  );
  assert.ok(sums.data.every((x, i) => x === (Math.floor(i / 500) % 400) + 1));
});

test('the canonical request needs no data, and reduce can run it', () => {
  const op = { dialect: 'onnx', op: 'ReduceL2', attrs: { axes: [-1] } };
  const request = canonicalRequest(op, { shape: [2, 3] });
  assert.deepEqual(request, {
    op: 'euclideanNorm',
    axes: [1],
    keepDims: true,
    outputShape: [2, 1],
    outputDtype: 'float32',
  });
  assert.equal(canonicalRequest(op, new Float64Array(3)).outputDtype, 'float64');
  const { axes, keepDims } = request;
  assert.deepEqual(reduce(request.op, floats, { axes, keepDims }), runOp(op, floats));
  assert.deepEqual(
    canonicalRequest({ dialect: 'onnx', op: 'CumSum', attrs: { axis: 0, reverse: 1 } }, ints),
    {
      op: 'cumsum',
      axes: [0],
      keepDims: false,
      outputShape: [2, 3],
      outputDtype: 'int32',
      exclusive: false,
      reverse: true,
    },
  );
});

test('errors name the cause', () => {
  assert.throws(() => run('tflite', 'SUM'), /unknown dialect "tflite"; the dialects are onnx/);
  assert.throws(
    () => run('onnx', 'ReduceSum', { keepDims: 1 }),
    /"keepDims"; the attributes are axes, keepdims/,
  );
  assert.throws(() => run('onnx', 'ReduceSum', { axes: [[0]] }), /axes must be a number/);
  assert.throws(() => run('onnx', 'ReduceSum', { axes: new Int32Array(1e6) }), /length of 1000000/);
  assert.throws(
    () => run('onnx', 'ReduceSum', {}, floats, 2 ** 32 + 13),
    /opset must be an integer/,
  );
  assert.throws(
    () => runOp({ dialect: 'onnx', op: 'ReduceSum', axes: [0] }, floats),
    /unknown option "axes"/,
  );
  assert.throws(
    () => run('onnx', 'ReduceSum', {}, new Int16Array(2)),
    /dtype int16 is not supported/,
  );
  assert.throws(() => run('onnx', 'ReduceSum', {}, [1, null]), /missing values/);
});

const folder = process.env.LANEFOLD_VECTORS;
const skip = !folder && 'LANEFOLD_VECTORS does not name a folder with onnx.json and nnapi.json';
test('in CI, the published vectors are there', { skip: !process.env.CI }, () =>
  assert.ok(!skip, skip),
);
const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  bool: Uint8Array,
  uint8: Uint8Array,
  int8: Int8Array,
};

for (const [dialect, count] of [
  ['onnx', 146],
  ['nnapi', 69],
]) {
  test(`the ${count} published cases of ${dialect}`, { skip }, () => {
    const { cases, tolerance } = JSON.parse(
      readFileSync(path.join(folder, `${dialect}.json`), 'utf8'),
    );
    let passed = 0;
    for (const { name, op, opset, attrs, input, expected } of cases) {
      const values = input.data.map(Number);
      const given = input.dtype === 'float16' ? toHalves(values) : ARRAYS[input.dtype].from(values);
      const { data, shape, dtype } = runOp(
        { dialect, op, opset, attrs },
        { ...input, data: given },
      );
      assert.deepEqual(
        [dtype, shape, data.length],
        [expected.dtype, expected.shape, expected.data.length],
        name,
      );
      const { atol, rtol } = tolerance[dtype] ?? tolerance;
      expected.data.map(Number).forEach((x, i) => {
        const actual = dtype === 'float16' ? fromHalf(data[i]) : Number(data[i]);
        const close = Number.isFinite(x) && Math.abs(actual - x) <= atol + rtol * Math.abs(x);
        assert.ok(close || Object.is(actual, x), `${name}: output ${i} is ${actual}, not ${x}`);
      });
      passed++;
    }
    assert.equal(passed, count);
  });
}
