import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { compile } from 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';

tf.env().set('PROD', true); // Silences the cpu backend's advice.
before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

const OPS = { ...tf };
const RUNS = { seed: 5, numRuns: 25 };
const ints = (values, shape) => tf.tensor(values, shape, 'int32');
const bytes = (...values) => tf.tensor(Uint8Array.from(values), undefined, 'bool');
const valuesOf = (tensor) => Array.from(tensor.dataSync());
const words = (text) => text.trim().split(/\s+/);

const ELEMENTS = {
  float32: fc.oneof(
    { weight: 12, arbitrary: fc.integer({ min: -80, max: 80 }).map((n) => n / 8) },
    fc.constantFrom(NaN, Infinity, -Infinity),
  ),
  int32: fc.integer({ min: -9, max: 9 }),
  bool: fc.integer({ min: 0, max: 1 }),
};

const tensorOf = (shape, dtype) => {
  const size = tf.util.sizeFromShape(shape);
  return fc
    .array(ELEMENTS[dtype], { minLength: size, maxLength: size })
    .map((values) => ({ values, shape, dtype }));
};

/** Tensors of the given types, whose shapes broadcast together. */
const operands = (dtypes) =>
  fc.array(fc.constantFrom(0, 1, 2, 2, 3, 3, 5), { maxLength: 4 }).chain((full) => {
    const shapes = fc.tuple(fc.nat(15), fc.nat(2)).map(([ones, dropped]) => {
      return full.map((extent, axis) => (ones & (1 << axis) ? 1 : extent)).slice(dropped);
    });
    return fc.tuple(...dtypes.map((dtype) => shapes.chain((shape) => tensorOf(shape, dtype))));
  });

function resultsOn(backend, op, samples) {
  tf.setBackend(backend);
  return samples.map((inputs) => {
    const result = op(...inputs.map(({ values, shape, dtype }) => tf.tensor(values, shape, dtype)));
    const values = valuesOf(result).map((x) => (result.dtype === 'bool' ? Number(x !== 0) : x));
    return { shape: result.shape, dtype: result.dtype, values };
  });
}

/** Each list of types is tried in turn. Signs of zero are left to the C++ tests. */
function agreesWithCpu(name, op, ...dtypeLists) {
  test(name, () => {
    const samples = dtypeLists.flatMap((dtypes) => fc.sample(operands(dtypes), RUNS));
    const expected = resultsOn('cpu', op, samples);
    delegatedCalls.clear();
    resultsOn('lanefold', op, samples).forEach((actual, sample) => {
      const wanted = expected[sample];
      const isClose = (x, y) => Math.abs(x - y) <= 1e-6 * (1 + Math.abs(y)) && Number.isFinite(y);
      const values = actual.values.map((x, i) => {
        const y = wanted.values[i];
        return actual.dtype === 'float32' && isClose(x, y) ? y : x;
      });
      const inputs = samples[sample];
      assert.deepEqual({ inputs, ...actual, values }, { inputs, ...wanted });
    });
    assert.deepEqual([...delegatedCalls.keys()], []);
  });
}

describe('results, shapes and types agree with the cpu backend', () => {
  const [F, I, B] = ['float32', 'int32', 'bool'];
  for (const name of words('sqrt rsqrt log tanh sigmoid elu floor ceil expm1 softplus')) {
    agreesWithCpu(name, OPS[name], [F]);
  }
  for (const name of words(`abs neg square relu relu6 round reciprocal exp log1p erf sign
    isNaN isInf isFinite zerosLike onesLike`)) {
    agreesWithCpu(name, OPS[name], [F], [I]);
  }
  for (const name of words(`add sub mul maximum minimum squaredDifference prelu
    equal notEqual less lessEqual greater greaterEqual`)) {
    agreesWithCpu(name, OPS[name], [F, F], [I, I], [B, B], [I, F]);
  }
  for (const name of words('logicalAnd logicalOr logicalXor'))
    agreesWithCpu(name, OPS[name], [B, B]);
  for (const to of [F, I, B]) agreesWithCpu(`cast to ${to}`, (x) => x.cast(to), [F], [I], [B]);
  for (const dtype of [F, I, B]) {
    agreesWithCpu(`oneHot as ${dtype}`, (x) => tf.oneHot(x, 5, 3, 0, dtype), [I]);
    agreesWithCpu(`fill as ${dtype}`, (x) => tf.fill(x.shape, -2.5, dtype), [B]);
  }
  agreesWithCpu('floorDiv', tf.floorDiv, [I, I], [B, B], [B, I]);
  agreesWithCpu('div', tf.div, [F, F], [I, I], [B, I], [I, F]);
  // The cpu backend is wrong on a base of ±1, which is tested below.
  agreesWithCpu('pow', (a, b) => tf.pow(a.add(1 / 16), b), [F, F]);
  agreesWithCpu('pow of integers', tf.pow, [I, I]);
  agreesWithCpu('mod', (a, b) => tf.mod(a, b.clipByValue(-8, 8)), [F, F], [I, I]);
  agreesWithCpu('logicalNot', tf.logicalNot, [B]);
  agreesWithCpu('leakyRelu', (x) => tf.leakyRelu(x, 0.3), [F], [I]);
  agreesWithCpu('step', (x) => tf.step(x, -2.5), [F], [I]);
  agreesWithCpu('clipByValue', (x) => tf.clipByValue(x, -2.5, 4), [F], [I]);
  agreesWithCpu('addN', (x) => tf.addN([x, x.square(), tf.addN([x])]), [F], [I], [B]);
  const where = (condition, a, b) =>
    a.size && b.size && condition.size ? tf.where(condition, a, b) : a;
  agreesWithCpu('where', where, [B, F, F], [B, I, F], [B, B, B]);
});

describe('where the stock backends are wrong', () => {
  test('a cast to bool gives 1 for whatever is not zero', () => {
    assert.deepEqual(valuesOf(tf.cast([0, 0.5, 2, 256], 'bool')), [0, 1, 1, 1]);
    assert.deepEqual(valuesOf(ints([0, 256, -1]).cast('bool')), [0, 1, 1]);
    assert.deepEqual(valuesOf(tf.fill([2], 256, 'bool')), [1, 1]);
  });

  test('a bool byte above 1 is true', () => {
    const x = bytes(0, 2, 255);
    assert.deepEqual(valuesOf(x.cast('float32')), [0, 1, 1]);
    assert.deepEqual(valuesOf(x.equal(bytes(1))), [0, 1, 1]);
    assert.deepEqual(valuesOf(x.logicalAnd(bytes(4))), [0, 1, 1]);
    assert.deepEqual(valuesOf(tf.where(x, [1, 2, 3], [7, 8, 9])), [7, 2, 3]);
  });

  test('a power of ±1 is that of IEEE 754', () => {
    const exponents = [NaN, Infinity, -Infinity, 3, 0.5];
    assert.deepEqual(valuesOf(tf.pow(1, exponents)), [1, 1, 1, 1, 1]);
    assert.deepEqual(valuesOf(tf.pow(-1, exponents)), [NaN, 1, 1, -1, NaN]);
    assert.deepEqual(valuesOf(tf.pow([1, -1, 3], NaN)), [1, NaN, NaN]);
    assert.deepEqual(valuesOf(tf.pow([1, -1, 3], -Infinity)), [1, 1, 0]);
  });

  test('floorDiv gives float32 if either operand is', () => {
    const quotient = tf.floorDiv([7, -7, 1e10, 1, -1, 0, NaN], [2, 2, 1, 0, 0, 0, 1]);
    assert.equal(quotient.dtype, 'float32');
    assert.deepEqual(valuesOf(quotient), [3, -4, 1e10, Infinity, -Infinity, NaN, NaN]);
    for (const [a, b] of [
      [ints([2 ** 30]), tf.scalar(0.25)],
      [tf.scalar(2 ** 32), bytes(1)],
    ]) {
      const mixed = tf.engine().runKernel('FloorDiv', { a, b });
      assert.deepEqual([mixed.dtype, valuesOf(mixed)], ['float32', [2 ** 32]]);
      assert.deepEqual(valuesOf(tf.floorDiv(a, b)), [2 ** 32]);
    }
  });

  test('floorDiv and mod of floats give back the dividend', () => {
    // The float32 nearest to 0.1 is above it, so it goes into 1 only nine times.
    const [a, b] = [tf.tensor([1, -1, 5.5, 1e6]), tf.tensor([0.1, 0.1, -2, 0.3])];
    assert.deepEqual(valuesOf(tf.floorDiv(a, b)), [9, -10, -3, 3333333]);
    tf.test_util.expectArraysClose(
      valuesOf(tf.floorDiv(a, b).mul(b).add(tf.mod(a, b)).div(a)),
      [1, 1, 1, 1],
      1e-6,
    );
  });

  test('floorDiv stays float32 in a compiled chain', () => {
    const step = compile((x) => tf.floorDiv(x.mul(2), 0.5).add(0.5));
    for (let call = 1; call <= 4; call++) {
      assert.deepEqual(valuesOf(step(tf.tensor([call, 2 ** 40]))), [4 * call + 0.5, 2 ** 42]);
    }
    step.dispose();
  });

  test('expm1 of int32 and bool gives float32, as exp does', () => {
    for (const x of [ints([-1, 0, 1, 30]), bytes(0, 1)]) {
      const result = tf.expm1(x);
      assert.equal(result.dtype, 'float32');
      assert.deepEqual(valuesOf(result), valuesOf(tf.expm1(x.cast('float32'))));
    }
  });

  test('int32 keeps its low bits', () => {
    assert.deepEqual(valuesOf(ints([2 ** 31 - 1]).mul(ints([2 ** 31 - 1]))), [1]);
    assert.deepEqual(valuesOf(ints([46341]).square()), [Math.imul(46341, 46341)]);
    assert.deepEqual(valuesOf(ints([-16777217]).abs()), [16777217]);
    assert.deepEqual(valuesOf(ints([3]).pow(ints([40]))), [Number(BigInt.asIntN(32, 3n ** 40n))]);
    assert.deepEqual(valuesOf(tf.oneHot(ints([1]), 2, 16777217)), [0, 16777217]);
  });

  test('batchNorm broadcasts along any axis, and keeps data that is far from zero', () => {
    const x = tf.tensor([
      [1e6, 1e6 + 1, 1e6 + 2],
      [5, 7, 9],
    ]);
    const [mean, variance] = [tf.tensor([[1e6 + 1], [7]]), tf.tensor([[1], [4]])];
    assert.deepEqual(
      valuesOf(tf.batchNorm(x, mean, variance, null, null, 0)),
      [-1, 0, 1, -1, 0, 1],
    );
    const scaled = tf.batchNorm(x, mean, variance, [[10, 20, 30]], [[1, 2, 3]], 0);
    assert.deepEqual(valuesOf(scaled), [9, 20, 33, 9, 20, 33]);
  });
});

test('arithmetic on bools is that of numbers, cast back', () => {
  const [a, b] = [bytes(0, 0, 1, 1), bytes(0, 1, 0, 1)];
  assert.deepEqual(valuesOf(a.add(b)), [0, 1, 1, 1]);
  assert.deepEqual(valuesOf(a.div(b)), [1, 0, 1, 1]);
});

test('a vector of conditions picks rows in the Select kernel', () => {
  const inputs = { condition: bytes(0, 1), t: tf.ones([2, 2]), e: tf.zeros([2, 2]) };
  assert.deepEqual(valuesOf(tf.engine().runKernel('Select', inputs)), [0, 0, 1, 1]);
});

test('strings and complex numbers are left to the cpu kernels', () => {
  assert.deepEqual(valuesOf(tf.equal(['a', 'b'], 'b')), [0, 1]);
  assert.deepEqual(valuesOf(tf.complex([1], [2]).mul(2)), [2, 4]);
  assert.deepEqual(valuesOf(tf.fill([2], 'x')), ['x', 'x']);
});

test('bad input gets an error that names it, and leaks nothing', () => {
  const held = (tensor) => tensor.add(tensor);
  const [matrix, pair, indices] = [tf.ones([2, 3]), tf.ones([2]), ints([1])].map(held);
  const [column, row] = [tf.ones([70000, 1]), tf.ones([70000])].map(held);
  const deep = held(tf.ones([1])).reshape(Array(33).fill(1));
  const cases = [
    [() => matrix.add(pair), /Add: .* shapes 2,3 and 2\./],
    [() => column.mul(row), /out of memory|more than 2147483647 elements/],
    [() => deep.sub(pair), /Sub: rank 33 is above the limit of 32/],
    [() => tf.batchNorm(matrix, pair, pair), /mean of shape \[2\] does not broadcast/],
    [() => tf.oneHot(indices, 2.5), /OneHot: depth 2.5/],
    [() => tf.engine().runKernel('AddN', [matrix, pair]), /AddN: shapes \[2, 3\] and \[2\]/],
  ];
  for (const [call, message] of cases) {
    const bytesBefore = tf.memory().heapBytesInUse;
    assert.throws(call, message);
    assert.equal(tf.memory().heapBytesInUse, bytesBefore);
  }
});
