import assert from 'node:assert/strict';
import { afterEach, before, beforeEach, test } from 'node:test';
import * as tf from '@tensorflow/tfjs';
import 'lanefold';
import { delegatedCalls } from '../support/internals.mjs';

before(() => tf.setBackend('lanefold'));
beforeEach(() => tf.engine().startScope());
afterEach(() => tf.engine().endScope());

/** Small whole numbers, on which any order of additions is exact. */
const whole = (shape, seed) => tf.floor(tf.randomUniform(shape, -6, 7, 'float32', seed));
const ramp = (...shape) => tf.reshape(tf.range(1, tf.util.sizeFromShape(shape) + 1), shape);
const values = (tensor) => Array.from(tensor.dataSync(), (value) => value + 0);
const kernel = (name, inputs, attrs) => tf.engine().runKernel(name, inputs, attrs);
const heapBytes = () => tf.memory().heapBytesInUse;

/** The output and both gradients, channels last, each from the other two tensors. */
function byDefinition(x, filter, dy, { strides, dilations, paddings }) {
  const [xs, ws, ys] = [x, filter, dy].map((tensor) => tensor.bufferSync());
  const [dx, dw, y] = [x, filter, dy].map(({ shape }) => tf.buffer(shape));
  for (let i = 0; i < y.size; i++) {
    const [image, ...output] = y.indexToLoc(i);
    const channel = output.pop();
    for (let w = channel; w < dw.size; w += filter.shape.at(-1)) {
      const tap = dw.indexToLoc(w);
      const at = output.map(
        (o, axis) => o * strides[axis] + tap[axis] * dilations[axis] - paddings[axis],
      );
      if (at.some((position, axis) => position < 0 || position >= x.shape[axis + 1])) continue;
      const j = dx.locToIndex([image, ...at, tap.at(-2)]);
      y.values[i] += xs.values[j] * ws.values[w];
      dx.values[j] += ys.values[i] * ws.values[w];
      dw.values[w] += xs.values[j] * ys.values[i];
    }
  }
  return [y, dx, dw].map((buffer) => buffer.toTensor());
}

const KERNELS = {
  2: ['Conv2D', 'Conv2DBackpropInput', 'Conv2DBackpropFilter'],
  3: ['Conv3D', 'Conv3DBackpropInputV2', 'Conv3DBackpropFilterV2'],
};

// The paddings before each axis, and the output's extents, are worked out by hand.
const CASES = [
  { input: [7, 8], taps: [3, 3], pad: 'same', strides: [2, 2], paddings: [1, 0], outputs: [4, 4] },
  { input: [6, 6], taps: [1, 1], pad: 'same', strides: [2, 3], paddings: [0, 0], outputs: [3, 2] },
  {
    input: [7, 8],
    taps: [2, 3],
    pad: 'valid',
    dilations: [3, 2],
    paddings: [0, 0],
    outputs: [4, 4],
  },
  {
    input: [5, 6],
    taps: [2, 3],
    pad: 'same',
    dilations: [3, 2],
    paddings: [1, 2],
    outputs: [5, 6],
  },
  { input: [5, 9], taps: [1, 4], pad: 1, strides: [1, 2], paddings: [1, 1], outputs: [7, 4] },
  {
    input: [6, 7],
    taps: [3, 3],
    pad: 1,
    strides: [2, 4],
    dimRoundingMode: 'ceil',
    paddings: [1, 1],
    outputs: [4, 3],
  },
  {
    input: [6, 6],
    taps: [3, 3],
    pad: 1,
    strides: [2, 4],
    dimRoundingMode: 'round',
    paddings: [1, 1],
    outputs: [4, 2],
  },
  {
    input: [4, 5],
    taps: [3, 2],
    pad: [
      [0, 0],
      [3, 0],
      [1, 2],
      [0, 0],
    ],
    paddings: [3, 1],
    outputs: [5, 7],
  },
  {
    input: [3, 4, 5],
    taps: [2, 3, 2],
    pad: 'same',
    strides: [1, 2, 3],
    paddings: [0, 0, 0],
    outputs: [3, 2, 2],
  },
  {
    input: [4, 3, 5],
    taps: [2, 1, 3],
    pad: 'valid',
    dilations: [2, 1, 2],
    paddings: [0, 0, 0],
    outputs: [2, 3, 1],
  },
];

test('convolutions and their gradients are those of the definition, in both layouts', () => {
  delegatedCalls.clear();
  for (const { input, taps, outputs, paddings, ...given } of CASES) {
    const rank = input.length;
    const ones = input.map(() => 1);
    const attrs = { strides: ones, dilations: ones, ...given };
    const [x, filter, dy] = [
      whole([2, ...input, 3], 1),
      whole([...taps, 3, 5], 2),
      whole([2, ...outputs, 5], 3),
    ];
    const [y, dx, dw] = byDefinition(x, filter, dy, { ...attrs, paddings });
    const [forward, backToInput, backToFilter] = KERNELS[rank];
    const check = (layout, own) => {
      for (const [actual, expected] of [
        [kernel(forward, { x: layout(x), filter }, own), layout(y)],
        [
          kernel(backToInput, { dy: layout(dy), filter }, { ...own, inputShape: layout(x).shape }),
          layout(dx),
        ],
        [
          kernel(
            backToFilter,
            { x: layout(x), dy: layout(dy) },
            { ...own, filterShape: filter.shape },
          ),
          dw,
        ],
      ]) {
        assert.deepEqual(
          [actual.shape, values(actual)],
          [expected.shape, values(expected)],
          JSON.stringify(own),
        );
      }
    };
    check((tensor) => tensor, attrs);
    const order = [0, rank + 1, ...input.map((_, axis) => axis + 1)];
    check((tensor) => tf.transpose(tensor, order), {
      ...attrs,
      dataFormat: rank === 2 ? 'NCHW' : 'NCDHW',
      pad: Array.isArray(attrs.pad) ? order.map((axis) => attrs.pad[axis]) : attrs.pad,
    });
  }
  assert.deepEqual(
    [...delegatedCalls.keys()].filter((name) => /Conv/.test(name)),
    [],
  );
});

test('a numeric padding does not take the filter to be square', () => {
  const y = tf.conv2d(ramp(1, 2, 4, 1), ramp(1, 3, 1, 1), 1, 0);
  assert.deepEqual(
    [y.shape, values(y)],
    [
      [1, 2, 2, 1],
      [14, 20, 38, 44],
    ],
  );
});

test('the fused kernel gives the bits of the separate ops, in both layouts', () => {
  const x = tf.randomNormal([2, 5, 5, 5], 0, 1, 'float32', 1);
  const filter = tf.randomNormal([3, 3, 5, 5], 0, 1, 'float32', 2);
  const vector = whole([5], 3);
  for (const dataFormat of ['NHWC', 'NCHW']) {
    const aligned = (t) => (t.rank === 1 && dataFormat === 'NCHW' ? tf.reshape(t, [5, 1, 1]) : t);
    for (const [activation, apply, preluActivationWeights] of [
      ['linear', tf.clone],
      ['relu', tf.relu],
      ['relu6', tf.relu6],
      ['elu', tf.elu],
      ['sigmoid', tf.sigmoid],
      ['leakyrelu', (y) => tf.leakyRelu(y, 0.3)],
      ['prelu', tf.prelu, vector],
      ['prelu', tf.prelu, whole([5, 1, 1], 4)],
      ['prelu', tf.prelu, whole([5, 5, 5], 5)],
    ]) {
      for (const bias of [undefined, tf.scalar(2), vector]) {
        const attrs = { strides: 1, pad: 'same', dataFormat, activation, leakyreluAlpha: 0.3 };
        const fused = kernel('FusedConv2D', { x, filter, bias, preluActivationWeights }, attrs);
        const sums = tf.conv2d(x, filter, 1, 'same', dataFormat);
        const slopes = preluActivationWeights && aligned(preluActivationWeights);
        const separate = apply(bias ? tf.add(sums, aligned(bias)) : sums, slopes);
        assert.deepEqual(fused.dataSync(), separate.dataSync(), `${dataFormat} ${activation}`);
      }
    }
  }
});

test('weights are packed when used again, counted, never stale, and freed with their tensor', () => {
  const x = whole([1, 4, 4, 64], 1);
  const products = [
    (weights) => tf.conv2d(x, weights, 1, 'same'),
    (weights) => tf.matMul(tf.reshape(x, [16, 64]), tf.reshape(weights, [64, 257])),
  ];
  for (const product of products) {
    const start = heapBytes();
    const weights = tf.tidy(() => tf.variable(whole([1, 1, 64, 257], 2)));
    const run = () => tf.tidy(() => values(product(weights)));
    const bytes = 4 * weights.size;
    const first = run();
    assert.equal(heapBytes(), start + bytes);
    assert.deepEqual([run(), run()], [first, first]);
    assert.equal(heapBytes(), start + 2 * bytes);

    tf.tidy(() => weights.assign(tf.mul(weights, 2)));
    assert.equal(heapBytes(), start + bytes);
    const doubled = first.map((value) => 2 * value);
    assert.deepEqual([run(), run()], [doubled, doubled]);
    weights.dispose();
    assert.equal(heapBytes(), start);
  }
});

test('bad geometry is an error that names the sizes, and leaks nothing', () => {
  const [x, filter] = [whole([1, 4, 6, 2], 1), whole([5, 3, 2, 3], 2)];
  const convolve = (attrs, inputs) =>
    kernel('Conv2D', { x, filter, ...inputs }, { strides: 1, pad: 'same', ...attrs });
  const cases = [
    [
      () => tf.conv2d(x, filter, 1, 'valid'),
      /spans 5 positions, but axis 1 .* \[1, 4, 6, 2\] has only 4/,
    ],
    [() => tf.conv2d(x, filter, 1, 1, 'NHWC', [1, 4]), /spans 9 positions, but axis 2 .* only 8/],
    [() => convolve({ strides: [1, 1.5] }), /strides \[1, 1.5\] must be a positive integer/],
    [() => convolve({ dilations: 0 }), /dilations 0 must be/],
    [() => convolve({ dilations: 2 ** 30 }), /reach beyond 2147483647 positions/],
    [() => convolve({ pad: -1 }), /pad -1 must be/],
    [() => convolve({ pad: 'full' }), /pad "full" must be/],
    [() => convolve({ pad: 40000 }), /more than 2147483647 elements/],
    [() => convolve({ dataFormat: 'HWCN' }), /dataFormat "HWCN" is unknown/],
    [() => convolve({ dataFormat: 'NCHW' }), /takes 2 channels, but .* has 4/],
    [
      () => convolve({}, { filter: tf.reshape(filter, [15, 2, 3]) }),
      /\[15, 2, 3\] must have rank 4/,
    ],
    [
      () => tf.conv2dTranspose(x, tf.reshape(filter, [5, 3, 3, 2]), [1, 9, 9, 3], 2, 'same'),
      /shape \[1, 4, 6, 2\], where this window gives \[1, 5, 5, 2\]/,
    ],
  ];
  const bytes = heapBytes();
  for (const [run, message] of cases) assert.throws(() => tf.tidy(run), message);
  assert.equal(heapBytes(), bytes);
});

test("'same' padding in 3-D is never negative", () => {
  const x = tf.reshape([1, 2, 3, 4], [1, 1, 1, 4, 1]);
  assert.deepEqual(values(tf.conv3d(x, tf.ones([1, 1, 1, 1, 1]), 2, 'same')), [1, 3]);
});

test("an infinite weight reaches only its own positions of the input's gradient", () => {
  for (const [side, taps, channels] of [
    [2, 2, 1],
    [20, 2, 32],
    [24, 3, 32],
    [30, 9, 16],
  ]) {
    const extent = side + taps - 1;
    const shape = [2, extent, extent, channels];
    const dy = tf.ones([2, side, side, channels]);
    const corner = tf.pad(
      tf.fill([1, 1, 1, 1], Infinity),
      [
        [0, taps - 1],
        [0, taps - 1],
        [0, 0],
        [0, 0],
      ],
      1,
    );
    const attrs = { strides: 1, pad: 'valid', dilations: 1, inputShape: shape };
    for (const dx of [
      tf.conv2dTranspose(dy, corner.tile([1, 1, channels, channels]), shape, 1, 'valid'),
      kernel(
        'DepthwiseConv2dNativeBackpropInput',
        { dy, filter: corner.tile([1, 1, channels, 1]) },
        attrs,
      ),
    ]) {
      assert.deepEqual(values(dx.isInf().sum()), [dy.size]);
      assert.deepEqual(values(dx.isNaN().sum()), [0]);
    }
  }
});

test('an infinite weight keeps to its positions however many channels are summed', () => {
  const channels = 40000;
  const filter = tf.ones([2, 2, 3, channels]).bufferSync();
  filter.set(Infinity, 0, 0, 0, channels - 1);
  const dy = tf.ones([1, 6, 6, channels]);
  const dx = tf.conv2dTranspose(dy, filter.toTensor(), [1, 7, 7, 3], 1, 'valid').arraySync();
  assert.deepEqual(dx[0][0][0], [Infinity, channels, channels]);
  assert.deepEqual(dx[0][6][3], [2 * channels, 2 * channels, 2 * channels]);
});
