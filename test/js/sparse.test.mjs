// The bookkeeping of sparse tensors, against the cpu backend's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import 'lanefold';

const RUNS = { seed: 5, numRuns: 100 };
const { sparseFillEmptyRows, sparseReshape } = tf.sparse;
const ints = (values, shape) => tf.tensor(values, shape, 'int32');
const indicesOf = (entries, rank) => ints(entries.flat(), [entries.length, rank]);
const plain = (t) => ({ shape: t.shape, dtype: t.dtype, values: Array.from(t.dataSync()) });

async function on(backend, op) {
  await tf.setBackend(backend);
  return tf.tidy(() => Object.values(op()).map(plain));
}

const assertAsOnCpu = async (op) => assert.deepEqual(await on('lanefold', op), await on('cpu', op));

/** A dense shape, and entries within it in any order. */
const sparseTensors = (maxExtent) =>
  fc
    .array(fc.integer({ min: 1, max: maxExtent }), { minLength: 1, maxLength: 3 })
    .chain((shape) =>
      fc.tuple(fc.constant(shape), fc.array(fc.tuple(...shape.map((n) => fc.nat(n - 1))))),
    );

test('sparseFillEmptyRows sorts by row, and fills the rows that are empty', () =>
  fc.assert(
    fc.asyncProperty(
      sparseTensors(9),
      fc.constantFrom('float32', 'int32', 'bool'),
      ([shape, entries], dtype) =>
        assertAsOnCpu(() => {
          const values = tf.tensor1d(
            entries.map((_, i) => i % 5),
            dtype,
          );
          const indices = indicesOf(entries, shape.length);
          return sparseFillEmptyRows(indices, values, ints(shape), tf.scalar(1, dtype));
        }),
    ),
    RUNS,
  ));

test('sparseReshape keeps positions, beyond 2^32 too', () =>
  fc.assert(
    fc.asyncProperty(fc.oneof(sparseTensors(9), sparseTensors(40_000)), ([shape, entries]) =>
      assertAsOnCpu(() => {
        const wanted = [...shape.slice(1).reverse(), 1, -1];
        return sparseReshape(indicesOf(entries, shape.length), ints(shape), ints(wanted));
      }),
    ),
    RUNS,
  ));

test('bad sparse tensors are errors that name the fault, and leak nothing', async () => {
  await tf.setBackend('lanefold');
  const before = tf.memory().numDataBuffers;
  for (const [op, message] of [
    [() => sparseFillEmptyRows([[3, 0]], [1], [3, 1], 0), /indices\(0, 0\) is invalid: 3 >= 3/],
    [() => sparseFillEmptyRows([[-1, 0]], [1], [3, 1], 0), /invalid: -1 < 0/],
    [() => sparseFillEmptyRows([[0, 0]], [1, 2], [3, 1], 0), /values of shape \[2\]/],
    [() => sparseFillEmptyRows([[0, 0]], [1], [-3, 1], 0), /\[-3\]/],
    [() => sparseReshape([[0, 4]], [3, 4], [12]), /4 is not in \[0, 3\] on axis 1/],
    [() => sparseReshape([[0]], [3, 4], [12]), /are not of rank 2/],
    [() => sparseReshape([[0, 0]], [3, 4], [5, -1]), /requires a multiple of 5/],
    [() => sparseReshape([[0, 0]], [2 ** 20, 2 ** 20], [-1]), /too large/],
    [() => sparseReshape([[0, 0]], [0, 4], [0]), /cannot have entries/],
  ]) {
    assert.throws(() => tf.tidy(op), message);
  }
  assert.equal(tf.memory().numDataBuffers, before);
});
