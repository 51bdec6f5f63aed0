// The plan against TF.js's own, and the two flows against each other.
import assert from 'node:assert/strict';
import { afterEach, before, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import { configure, explain } from 'lanefold';
import { outputDtype, REDUCE_OPS } from '../support/internals.mjs';

let errorBeforeStart;
before(async () => {
  try {
    explain('sum', [2]);
  } catch (error) {
    errorBeforeStart = error;
  }
  await tf.setBackend('lanefold');
});
afterEach(() => configure({ flow: 'fused', maxMemoryBytes: Infinity }));

function* everyAxisSubset() {
  for (let rank = 0; rank <= 6; rank++) {
    const shape = [2, 3, 5, 1, 7, 4].slice(0, rank);
    for (let mask = 0; mask < 2 ** rank; mask++) {
      yield [shape, [...shape.keys()].filter((axis) => mask & (1 << axis))];
    }
  }
}

test("the steps are backend_util's, for every axis subset up to rank 6", () => {
  const util = tf.backend_util;
  for (const [shape, axes] of everyAxisSubset()) {
    const permutation = util.getAxesPermutation(axes, shape.length);
    const transposed = permutation?.map((axis) => shape[axis]) ?? shape;
    const innermost = util.getInnerMostAxes(axes.length, shape.length);
    const [kept, reduced] = util.computeOutAndReduceShapes(transposed, innermost);
    const [batch, inSize] = [kept, reduced].map(tf.util.sizeFromShape);
    for (const keepDims of [false, true]) {
      assert.deepEqual(explain('sum', shape, { axes, keepDims }).steps, [
        { step: 'transpose', permutation, shape: transposed },
        { step: 'reshape', shape: [batch, inSize] },
        { step: 'reduce', shape: [batch] },
        { step: 'reshape', shape: keepDims ? util.expandShapeToKeepDim(kept, axes) : kept },
      ]);
    }
  }
});

test('the batch of an empty axis is the product of the kept extents', () => {
  const { steps, loop } = explain('sum', [3, 0, 4], { axes: 1 });
  assert.deepEqual(steps[1].shape, [12, 0]);
  assert.equal(loop, 'none');
});

test('both flows agree, and leave nothing behind', () => {
  const held = () => [
    tf.memory().numTensors,
    tf.backend().numDataIds(),
    tf.memory().heapBytesInUse,
  ];
  for (const [shape, axes] of everyAxisSubset()) {
    // Small integers, whose sums are exact in any order.
    const x = tf.tidy(() => tf.randomUniform(shape, -9, 9, 'int32', 1).toFloat());
    const before = held();
    for (const op of ['sum', 'mean', 'max']) {
      const [fused, transposed] = ['fused', 'transposed'].map((flow) => {
        configure({ flow });
        return tf.tidy(() => tf[op](x, axes, true).arraySync());
      });
      assert.deepEqual(transposed, fused);
    }
    assert.deepEqual(held(), before);
    x.dispose();
  }
});

test('only the transposed flow copies its input, and only if the axes must move', () => {
  tf.tidy(() => {
    const x = tf.ones([512, 512], 'int32').toFloat();
    configure({ maxMemoryBytes: tf.memory().heapBytesInUse + 8192 });
    assert.equal(x.sum(0).size, 512);
    configure({ flow: 'transposed' });
    assert.equal(x.sum(1).size, 512);
    assert.throws(() => x.sum(0), /asked for 1048576 bytes/);
  });
});

test('it names the loop that runs', () => {
  const loopOf = (shape, axes) => explain('sum', shape, { axes }).loop;
  assert.equal(loopOf([100, 1000], [1]), 'long rows');
  assert.equal(loopOf([1000, 3], [1]), 'short rows');
  assert.equal(loopOf([100, 1000], [0]), 'wide columns');
  assert.equal(loopOf([1000, 3], [0]), 'narrow columns');
  assert.deepEqual(explain('sum', [8, 56, 1, 56, 64], { axes: [-2, 1] }).merged, {
    shape: [8, 3136, 64],
    axes: [1],
  });
  configure({ flow: 'transposed' });
  assert.equal(loopOf([1000, 3], [0]), 'long rows');
});

test("TypeScript's list of ops and output types is the planner's", () => {
  for (const op of REDUCE_OPS) {
    for (const dtype of ['float32', 'int32', 'bool']) {
      const plan = explain(op, [4], { dtype });
      assert.deepEqual([plan.op, plan.outputDtype], [op, outputDtype(op, dtype)]);
    }
  }
});

test('explain names what is wrong', () => {
  assert.match(errorBeforeStart.message, /await tf.setBackend\('lanefold'\) first/);
  assert.throws(() => explain('median', [2]), /unknown op "median"; the ops are sum, mean/);
  assert.throws(() => explain('sum', [2, -1]), /shape \[2, -1\]/);
  assert.throws(() => explain('sum', [65536, 65536]), /more than 2147483647 elements/);
  assert.throws(() => explain('sum', [2], { axes: [1] }), /axis 1 is out of range/);
  assert.throws(() => explain('sum', [2], { axis: 0 }), /unknown option "axis"/);
  assert.throws(() => explain('sum', [2, 3], 1), /expected \{ axes, keepDims, dtype \}, got 1/);
  assert.throws(() => explain('sum', [2], { axes: Int32Array.of(0) }), /axis Int32Array \[0\] is/);
  assert.throws(() => explain('sum', [2], { axes: { axis: 0 } }), /axis \{ axis \} is not/);
  assert.throws(() => explain('sum', [2], { dtype: 'string' }), /dtype "string"/);
});
