import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';

before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

const plain = (t) => ({ shape: t.shape, dtype: t.dtype, values: Array.from(t.dataSync()) });
const heapBytes = () => tf.memory().heapBytesInUse;

/** Distinct values, as far as the type allows. */
function numbered(shape, dtype = 'float32', first = 1) {
  const length = tf.util.sizeFromShape(shape);
  const valueAt = (_, i) => (dtype === 'bool' ? (i * i + first) % 7 < 3 : i + first);
  return tf.tensor(Array.from({ length }, valueAt), shape, dtype);
}

/** Each case draws the arguments for a tensor of `shape`, and returns the op. */
const CASES = {
  transpose(shape, below) {
    const perm = [];
    for (const axis of shape.keys()) perm.splice(below(axis + 1), 0, axis);
    return (x) => tf.transpose(x, perm);
  },
  slice(shape, below) {
    const begin = shape.map((extent) => below(extent));
    const size = shape.map((extent, axis) => below(extent - begin[axis] + 2) - 1);
    return (x) => tf.slice(x, begin, size);
  },
  stridedSlice(shape, below) {
    const [begin, end] = [0, 1].map(() =>
      shape.map((extent) => below(2 * extent + 3) - extent - 1),
    );
    const strides = shape.map(() => [1, 2, -1, -3][below(4)]);
    const masks = [0, 1].map(() => below(16) | below(16));
    return (x) => tf.stridedSlice(x, begin, end, strides, ...masks);
  },
  reverse(shape, below) {
    const axes = [...shape.keys()].filter(() => below(2));
    return (x) => tf.reverse(x, axes);
  },
  tile(shape, below) {
    const reps = shape.map(() => 1 + below(3));
    return (x) => tf.tile(x, reps);
  },
  concat(shape, below) {
    const axis = below(shape.length);
    const other = shape.with(axis, below(4));
    return (x) => tf.concat([x, numbered(other, x.dtype, 500), x], axis - shape.length);
  },
  stack(shape, below) {
    const axis = below(shape.length + 1);
    return (x) => tf.stack([x, numbered(shape, x.dtype, 500)], axis);
  },
  split(shape, below) {
    const axis = below(shape.length);
    const first = below(shape[axis] + 1);
    return (x) => tf.split(x, [first, -1], axis);
  },
  unstack(shape, below) {
    const axis = below(shape.length);
    return (x) => tf.unstack(x, axis);
  },
  gather(shape, below) {
    const axis = below(shape.length);
    const batchDims = below(axis + 1);
    const picked = [...shape.slice(0, batchDims), 1 + below(3), 2];
    const indices = Array.from({ length: tf.util.sizeFromShape(picked) }, () => below(shape[axis]));
    return (x) => tf.gather(x, tf.tensor(indices, picked, 'int32'), axis, batchDims);
  },
  pad(shape, below) {
    const paddings = shape.map(() => [below(3), below(3)]);
    return (x) => tf.pad(x, paddings, x.dtype === 'bool' ? 1 : -2.5);
  },
  'spaceToBatchND and batchToSpaceND'(shape, below) {
    const spatial = shape.slice(0, 1 + below(shape.length));
    const block = spatial.map(() => 1 + below(3));
    const paddings = spatial.map((extent, i) => {
      const front = below(4);
      return [front, (block[i] - ((extent + front) % block[i])) % block[i]];
    });
    const crops = paddings.map(([front]) => [below(front + 1), below(2)]);
    return (x) => {
      const batch = tf.spaceToBatchND(tf.stack([x, tf.reverse(x)]), block, paddings);
      return [batch, tf.batchToSpaceND(batch, block, crops)];
    };
  },
};

describe('agrees with the cpu backend', () => {
  const shapes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 4 });
  const dtypes = fc.constantFrom('float32', 'int32', 'bool');
  for (const [name, draw] of Object.entries(CASES)) {
    test(name, async () => {
      const property = fc.asyncProperty(
        shapes,
        dtypes,
        fc.gen(),
        async (shape, dtype, generate) => {
          const op = draw(shape, (bound) => generate(fc.nat, bound - 1));
          const run = () => tf.tidy(() => [op(numbered(shape, dtype))].flat().map(plain));
          await tf.setBackend('cpu');
          const expected = run();
          await tf.setBackend('lanefold');
          const bytes = heapBytes();
          assert.deepEqual(run(), expected);
          assert.equal(heapBytes(), bytes);
        },
      );
      delegatedCalls.clear();
      await fc.assert(property, { seed: 1, numRuns: 100 });
      assert.deepEqual([...delegatedCalls.keys()], []);
    });
  }
});

test('a call that moves nothing copies nothing', () => {
  const x = numbered([1, 3, 1, 4]);
  const results = [
    tf.transpose(x, [2, 1, 3, 0]),
    tf.slice(x, 0),
    tf.reverse(x, [0, 2]),
    tf.tile(x, [1, 1, 1, 1]),
    tf.pad(x, new Array(4).fill([0, 0])),
    tf.concat([tf.zeros([1, 0, 1, 4]), x], 1),
    tf.unstack(x, 2)[0],
    tf.expandDims(x, -1),
  ];
  for (const result of results) assert.equal(result.dataId, x.dataId);
});

test('empty tensors keep their shapes', () => {
  const empty = tf.zeros([2, 0, 3]);
  assert.deepEqual(tf.transpose(empty).shape, [3, 0, 2]);
  assert.deepEqual(tf.tile(numbered([2, 3]), [0, 2]).shape, [0, 6]);
  assert.deepEqual(tf.concat([empty, empty], 2).shape, [2, 0, 6]);
  assert.deepEqual(
    tf.split(empty, 3, 2).map((t) => t.shape),
    new Array(3).fill([2, 0, 1]),
  );
  assert.deepEqual(tf.unstack(empty, 1), []);
  assert.deepEqual(tf.gather(empty, [1, 1, 0]).shape, [3, 0, 3]);
  assert.deepEqual(
    tf
      .pad(
        tf.zeros([1, 0]),
        [
          [0, 1],
          [1, 0],
        ],
        7,
      )
      .arraySync(),
    [[7], [7]],
  );
});

test('stridedSlice shrinks and adds axes beside a stride', () => {
  const sliced = tf.stridedSlice(numbered([2, 5]), [1, 0, 4], [2, 0, 0], [1, 1, -2], 0, 4, 0, 2, 1);
  assert.deepEqual(sliced.arraySync(), [[10, 8, 6]]);
});

test('concat converts to the first dtype, and takes more inputs than the staging area holds', () => {
  const parts = Array.from({ length: 300 }, (_, i) =>
    tf.tensor([i], [1], i % 2 ? 'int32' : 'float32'),
  );
  assert.deepEqual(plain(tf.concat(parts)), plain(numbered([300], 'float32', 0)));
});

test('split leaves its list of sizes alone', () => {
  const sizes = [-1, 2];
  assert.deepEqual(
    tf.split(numbered([5]), sizes).map((t) => t.size),
    [3, 2],
  );
  assert.deepEqual(sizes, [-1, 2]);
});

test('bad arguments are named, and leak nothing', () => {
  const x = tf.neg(numbered([2, 4]));
  const bytes = heapBytes();
  const cases = [
    [() => tf.transpose(x, [1, 1]), /Transpose: axis 1 is repeated in \[1, 1\]/],
    [() => tf.transpose(x, [0, 0.5]), /Transpose: 0.5 in perm/],
    [() => tf.engine().runKernel('Transpose', { x }, { perm: [0, 2] }), /axis 2 is out of range/],
    [() => tf.slice(x, [0, -2], [1, 1]), /Slice: -2 in begin/],
    [() => tf.slice(x, [0, 5]), /Slice: -1 in size/],
    [() => tf.slice(x, [0, 3], [1, 2]), /would overflow/],
    [() => tf.stridedSlice(x, [0, 0], [2, 4], [1, 1.5]), /StridedSlice: .*1.5/],
    [() => tf.reverse(x, 2), /Reverse: axis 2 is out of range/],
    [() => tf.tile(x, [1, -1]), /Tile: -1 in reps/],
    [() => tf.tile(x, [2 ** 16, 2 ** 16]), /Tile: shape \[131072, 262144\] has more than/],
    [() => tf.split(x, [5, -1], 1), /SplitV: the sizes \[5, -1\]/],
    [() => tf.split(x, [-1, -1], 1), /SplitV: -1 in sizes/],
    [() => tf.split(x, 3, 1), /SplitV: the number of splits, 3/],
    [() => tf.stack([x, tf.reshape(x, [4, 2])]), /Pack: .*\[2, 4\].*\[4, 2\]/],
    [() => tf.gather(x, [1, 4], 1), /GatherV2: the index value 4 is not in \[0, 3\]/],
    [() => tf.gather(x, [-1]), /GatherV2: the index value -1/],
    [
      () =>
        tf.pad(x, [
          [0, 0],
          [-1, 0],
        ]),
      /PadV2: -1 in paddings/,
    ],
    [() => tf.pad(x, [[1, 1]]), /PadV2: paddings \[\[1, 1\]\] do not fit/],
    [() => tf.spaceToBatchND(x, [-2], [[0, 0]]), /SpaceToBatchND: -2 in blockShape/],
    [() => tf.batchToSpaceND(x, [2], [[5, 4]]), /BatchToSpaceND: axis 1 .*\[5, 4\]/],
  ];
  for (const [run, message] of cases) assert.throws(() => tf.tidy(run), message);
  assert.equal(heapBytes(), bytes);
});

test('concat names shapes that do not fit', () => {
  const x = tf.zeros([2, 3]);
  assert.throws(
    () => tf.concat([x, x, tf.zeros([2, 4])]),
    /Shape of tensors\[2\] \(2,4\) does not match/,
  );
  assert.throws(() => tf.concat([x, tf.zeros([2])], 1), /rank of tensors\[1\] must be the same/);
});

test('concat onto an empty tensor keeps the dtype of what is added, as on the stock backends', () => {
  const ids = tf.tensor([2 ** 24 + 1], [1], 'int32');
  assert.deepEqual(tf.concat([tf.tensor([]), ids]).dataSync(), Int32Array.of(2 ** 24 + 1));
});

test('reshape and fill take a shape that was read from a tensor', () => {
  const shape = tf.tensor([2, 1], [2], 'int32').dataSync();
  assert.deepEqual(tf.add(tf.reshape([1, 2], shape), tf.fill(shape, 5)).arraySync(), [[6], [7]]);
});
