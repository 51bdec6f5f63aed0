// The kernels for images, coordinates, searching and counting. test/cpp has their definitions.
import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, describe, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';

tf.env().set('PROD', true);
before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

const valuesOf = (t) => Array.from(t.dataSync());
const plain = (t) => ({ shape: t.shape, dtype: t.dtype, values: valuesOf(t) });
const ints = (values, shape) => tf.tensor(values, shape, 'int32');
const floats = (shape, seed = 1, low = 0, high = 9) =>
  tf.randomUniform(shape, low, high, 'float32', seed);

/** Draws the arguments of an op, from `below(bound)`. */
function drawing(below) {
  const oneOf = (...choices) => choices[below(choices.length)];
  const size = () => [1 + below(31), 1 + below(9)];
  const seed = 1 + below(999);
  const dtype = oneOf('float32', 'int32');
  const imageShape = [1 + below(2), ...size(), 1 + below(4)];
  const shape = imageShape.slice(below(4)).map((extent) => 1 + (extent % 5));
  const extents = shape.slice(0, 1 + below(shape.length));
  const points = Array.from({ length: 1 + below(6) }, () => extents.map(below));
  return {
    ...{ below, oneOf, seed, dtype, imageShape, shape, points },
    size: size(),
    alignment: oneOf([false, false], [true, false], [false, true]),
    interpolation: oneOf('nearest', 'bilinear'),
    image: () => floats(imageShape, seed),
    tensor: () => floats(shape, seed).cast(dtype),
    updates: () => floats([points.length, ...shape.slice(extents.length)], seed + 1).cast(dtype),
  };
}

/** Each case makes its draws, and returns the op. */
const CASES = {
  resizeBilinear: (d) => () =>
    d
      .image()
      .cast(d.dtype)
      .resizeBilinear(d.size, ...d.alignment),
  resizeNearestNeighbor: (d) => () =>
    d
      .image()
      .cast(d.dtype)
      .resizeNearestNeighbor(d.size, ...d.alignment),
  cropAndResize: (d) => () => {
    const [boxes, images] = [floats([2, 4], d.seed, -0.2, 1.2), [d.imageShape[0] - 1, 0]];
    const image = d.image().cast(d.dtype);
    return tf.image.cropAndResize(image, boxes, images, d.size, d.interpolation, -1);
  },
  transform(d) {
    const mode = d.oneOf('constant', 'reflect', 'wrap', 'nearest');
    // The cpu backend transforms only the first image.
    return () => {
      const terms = floats([1, 8], d.seed, -2, 2).mul([1, 1, 3, 1, 1, 3, 0.01, 0.01]);
      return tf.image.transform(d.image().slice(0, 1), terms, d.interpolation, mode, 4, d.size);
    };
  },
  rotateWithOffset(d) {
    const args = [(d.below(24) * Math.PI) / 12, d.oneOf(7, [1, 2, 3]), d.oneOf(0.5, [0.25, 1])];
    return () => tf.image.rotateWithOffset(d.image(), ...args);
  },
  flipLeftRight: (d) => () => tf.image.flipLeftRight(d.image()),
  depthToSpace(d) {
    const side = 2 + d.below(2);
    return () => tf.depthToSpace(floats(d.imageShape.with(3, d.imageShape[3] * side ** 2)), side);
  },
  mirrorPad(d) {
    const edge = d.below(2);
    const paddings = d.shape.map((extent) => [d.below(extent + edge), d.below(extent + edge)]);
    return () => tf.mirrorPad(d.tensor(), paddings, edge ? 'symmetric' : 'reflect');
  },
  nonMaxSuppression(d) {
    const rule = [d.below(30), d.oneOf(0.1, 0.4), d.oneOf(undefined, 3)];
    return () => {
      const args = [floats([25, 4], d.seed), floats([25], d.seed + 1), ...rule];
      return [
        tf.image.nonMaxSuppression(...args),
        ...Object.values(tf.image.nonMaxSuppressionWithScore(...args, 0.5)),
        ...Object.values(tf.image.nonMaxSuppressionPadded(...args, d.seed % 2 === 0)),
      ];
    };
  },
  gatherND: (d) => () => tf.gatherND(d.tensor(), d.points),
  scatterND: (d) => () => tf.scatterND(d.points, d.updates(), d.shape),
  tensorScatterUpdate: (d) => () => tf.tensorScatterUpdate(d.tensor(), d.points, d.updates()),
  sparseToDense(d) {
    const points = d.points.map(() => d.shape.map(d.below));
    const shape = d.oneOf([], [points.length]);
    return () => tf.sparseToDense(points, floats(shape), d.shape, -1);
  },
  diag: (d) => () => tf.diag(floats(d.shape.slice(-2)).cast(d.dtype)),
  searchSorted: (d) => () => {
    const sorted = tf.topk(floats([2, d.size[0]], d.seed).cast(d.dtype), d.size[0]).values;
    const side = d.seed % 2 ? 'left' : 'right';
    return tf.searchSorted(sorted.reverse(1), floats([2, 7]).floor(), side);
  },
  bincounts: (d) => () => {
    const x = floats([2, 20], d.seed).toInt();
    const weights = floats(d.seed % 2 ? [2, 20] : [0]).cast(d.dtype);
    return [tf.bincount(x, weights, d.size[1]), tf.denseBincount(x, weights, 5, d.seed % 3 === 0)];
  },
  unique(d) {
    const axis = d.below(d.shape.length);
    return () => Object.values(tf.unique(d.tensor().greater(2).cast(d.dtype), axis));
  },
  'range and linspace'(d) {
    const [start, stop, step] = [d.below(20) - 9, d.below(20) - 9, d.oneOf(1, 3, -2)];
    return () => [tf.range(start, stop, step, d.dtype), tf.linspace(start, stop, d.size[1])];
  },
};

describe('agrees with the cpu backend', () => {
  for (const [name, draw] of Object.entries(CASES)) {
    test(name, async () => {
      const property = fc.asyncProperty(fc.gen(), async (generate) => {
        const op = draw(drawing((bound) => generate(fc.nat, bound - 1)));
        const run = () => tf.tidy(() => [op()].flat().map(plain));
        await tf.setBackend('cpu');
        const expected = run();
        await tf.setBackend('lanefold');
        const bytes = tf.memory().heapBytesInUse;
        const snapped = run().map((result, i) => ({
          ...result,
          values: result.values.map((value, j) =>
            Math.abs(value - expected[i].values[j]) < 1e-5 ? expected[i].values[j] : value,
          ),
        }));
        assert.deepEqual(snapped, expected);
        assert.equal(tf.memory().heapBytesInUse, bytes);
      });
      delegatedCalls.clear();
      await fc.assert(property, { seed: 1, numRuns: 40 });
      assert.deepEqual([...delegatedCalls.keys()], []);
    });
  }
});

describe('is right where the cpu backend is not', () => {
  test('resizes keep infinities and large integers', () => {
    const line = tf.tensor([Infinity, 1, 3], [1, 3, 1]);
    assert.deepEqual(valuesOf(line.resizeBilinear([1, 5], true)), [Infinity, Infinity, 1, 2, 3]);
    const large = ints([2 ** 31 - 1], [1, 1, 1]).resizeNearestNeighbor([1, 2]);
    assert.deepEqual(valuesOf(large), [2 ** 31 - 1, 2 ** 31 - 1]);
  });

  test("a crop's last sample is inside", () => {
    const image = tf.fill([1, 8, 8, 1], 5);
    const crop = tf.image.cropAndResize(image, [[0, 0, 1, 1]], [0], [26, 26], 'bilinear', -1);
    assert.deepEqual(valuesOf(crop.min()), [5]);
  });

  test("a resize's gradient is its transpose", () => {
    for (const resize of [tf.image.resizeBilinear, tf.image.resizeNearestNeighbor]) {
      for (const alignment of [[], [true], [false, true]]) {
        for (const [height, width, ...size] of [
          [2, 3, 5, 2],
          [1, 3, 4, 1],
        ]) {
          const shape = [2, height, width, 1];
          const dy = floats([2, ...size, 1]);
          const loss = (x) =>
            resize(x, size, ...alignment)
              .mul(dy)
              .sum();
          const units = tf.unstack(tf.eye(2 * height * width));
          const expected = tf.stack(units.map((unit) => loss(unit.reshape(shape))));
          tf.test_util.expectArraysClose(
            valuesOf(tf.grad(loss)(floats(shape))),
            valuesOf(expected),
          );
        }
      }
    }
  });

  test('transform takes every image of a batch', () => {
    const shifts = [1, -1].map((shift) => [1, 0, shift, 0, 1, 0, 0, 0]);
    const moved = tf.image.transform(tf.tensor([1, 2, 3, 4], [2, 1, 2, 1]), shifts);
    assert.deepEqual(valuesOf(moved), [2, 0, 0, 3]);
  });

  test('depthToSpace in NCHW is that of the transposed input', () => {
    const x = floats([2, 3, 4, 8]);
    const planar = tf.depthToSpace(x.transpose([0, 3, 1, 2]), 2, 'NCHW');
    assert.deepEqual(plain(planar.transpose([0, 2, 3, 1])), plain(tf.depthToSpace(x, 2)));
  });

  test('a box whose overlap equals the threshold is kept', () => {
    const boxes = tf.tensor([0, 0, 1, 2, 0, 0, 1, 1, 5, 5, 6, 6], [3, 4]);
    const kept = (threshold) =>
      valuesOf(tf.image.nonMaxSuppression(boxes, [3, 2, 1], 3, threshold));
    assert.deepEqual([0.5, 0.49, 0].map(kept), [
      [0, 1, 2],
      [0, 2],
      [0, 2],
    ]);
  });

  test('sequences do not drift, and end where they should', () => {
    assert.equal(valuesOf(tf.range(0, 1e4, 0.1)).at(-1), Math.fround(9999.9));
    assert.deepEqual(valuesOf(tf.range(3.5, 1)), [3.5, 2.5, 1.5]);
    assert.equal(tf.range(3, 1, 0.5).size, 0);
    assert.equal(valuesOf(tf.linspace(-0.7, 0, 1000)).at(-1), 0);
  });

  test('binaryOutput holds for a vector too', () => {
    assert.deepEqual(valuesOf(tf.denseBincount(ints([1, 1, 2]), [], 3, true)), [0, 1, 1]);
  });

  test('multinomial draws each row by itself, and anew unless seeded', () => {
    const draw = (seed) => tf.multinomial(tf.zeros([2, 9]), 40, seed).arraySync();
    assert.notDeepEqual(...draw(5));
    assert.deepEqual(draw(5), draw(5));
    assert.notDeepEqual(draw(), draw());
  });
});

test('an index outside any one axis is named, and nothing leaks', () => {
  const table = floats([3, 4]).add(1);
  const bytes = tf.memory().heapBytesInUse;
  const ops = [
    (at) => tf.gatherND(table, at),
    (at) => tf.scatterND(at, [1], [3, 4]),
    (at) => tf.tensorScatterUpdate(table, at, [1]),
    (at) => tf.sparseToDense(at, [1], [3, 4]),
  ];
  for (const op of ops) {
    assert.throws(() => op([[0, 5]]), /index value 5 is not in \[0, 3\] on axis 1/);
    assert.throws(() => op([[2, -1]]), /index value -1 is not in \[0, 3\] on axis 1/);
  }
  assert.equal(tf.memory().heapBytesInUse, bytes);
});

test('other bad arguments are named too', () => {
  const image = floats([1, 2, 2, 5]);
  const faults = [
    [() => tf.image.cropAndResize(image, [[0, 0, 1, 1]], [1], [2, 2]), /box index 1 is not in/],
    [() => image.resizeBilinear([2.5, 2]), /2\.5 in size \[2\.5, 2\]/],
    [() => tf.zeros([1, 0, 2, 1]).resizeBilinear([2, 2]), /2×2 pixels from 1 images of 0×2/],
    [() => tf.image.transform(image, tf.zeros([1, 8]), 'cubic'), /interpolation must be/],
    [() => tf.image.rotateWithOffset(image, 1, [0, 0, 0]), /no color for 5 channels/],
    [() => tf.bincount(ints([-4]), [], 2), /holds -4/],
    [() => tf.multinomial(tf.tensor([0, 0, 0, Number.NaN], [2, 2]), 1), /row 1 hold NaN/],
    [() => tf.range(0, Infinity), /from 0 to Infinity by 1/],
  ];
  for (const [op, message] of faults) assert.throws(op, message);
});

test('empty tensors pass through', () => {
  const none = tf.zeros([0, 4]);
  const image = floats([1, 2, 2, 3]);
  const results = [
    [tf.image.cropAndResize(image, none, ints([]), [2, 2]), [0, 2, 2, 3]],
    [image.resizeBilinear([0, 3]), [1, 0, 3, 3]],
    [tf.image.nonMaxSuppression(none, tf.zeros([0]), 5), [0]],
    [tf.gatherND(image, ints([], [0, 2])), [0, 2, 3]],
    [tf.gatherND(image, ints([], [2, 0])), [2, 1, 2, 2, 3]],
    [tf.scatterND(ints([], [0, 1]), none, [2, 4]), [2, 4]],
    [tf.unique(none).values, [0, 4]],
    [tf.diag(tf.zeros([0])), [0, 0]],
  ];
  for (const [result, shape] of results) assert.deepEqual(result.shape, shape);
});

test('non-max suppression takes boxes whose areas are outside float32', () => {
  // The second box overlaps the first by 2/3, and the third by 1/3.
  const corners = [-3, -3, 3, 3, -3, -3, 3, 1, -3, -3, 3, -1];
  for (const unit of [1, 1e19, 1e38, 1e-25, 1e-42]) {
    const boxes = tf.tensor2d(
      corners.map((corner) => corner * unit),
      [3, 4],
    );
    assert.deepEqual(valuesOf(tf.image.nonMaxSuppression(boxes, [3, 2, 1], 3, 0.5)), [0, 2]);
  }
});
