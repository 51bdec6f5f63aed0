// Every differentiable op, in geometry drawn from a seed. A case gives its inputs' shapes and the op.
import * as tf from '@tensorflow/tfjs';
import * as ops from 'lanefold/ops';
import { CASES as COMPOUND } from './ops-cases.mjs';

/** Draws the geometry of one case. */
export function dice(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const uniform = () => {
    state = (Math.imul(state, 1664525) + 1013904223) | 0;
    return ((state ^ (state >>> 15)) >>> 0) / 2 ** 32;
  };
  const int = (low, high) => low + Math.floor(uniform() * (high - low + 1));
  const ints = (count, low, high) => Array.from({ length: count }, () => int(low, high));
  const pick = (...options) => options[int(0, options.length - 1)];
  const shuffled = (items) =>
    items
      .map((item) => [uniform(), item])
      .sort(([a], [b]) => a - b)
      .map(([, item]) => item);
  return {
    uniform,
    int,
    ints,
    pick,
    shuffled,
    flag: () => pick(false, true),
    shape: (minRank = 1, maxRank = 4) => ints(int(minRank, maxRank), 1, 4),
    axis: ({ length }) => int(-length, length - 1),
    /** A shape that broadcasts to `shape`. */
    partOf: (shape) => shape.slice(int(0, shape.length)).map((extent) => pick(1, extent, extent)),
    indices: (shape, extent) =>
      tf.tensor(ints(tf.util.sizeFromShape(shape), 0, extent - 1), shape, 'int32'),
  };
}

const each = (names, make) =>
  names.split(' ').map((name) => [name, (d) => make(d, tf[name], name)]);
/** `op`, with the arguments after the tensors fixed. */
const on = (shapes, op, ...more) => [shapes, (...tensors) => op(...tensors, ...more)];
/** Inputs lie within ±2, and these bring them into an op's domain. */
const positive = (x) => x.add(3.5);
const small = (x) => x.mul(0.3);

const ELEMENTWISE = [
  ...each(
    'abs neg square exp expm1 sin cos atan sinh cosh tanh asinh sigmoid logSigmoid softplus erf ' +
      'relu relu6 elu selu leakyRelu clone',
    (d, op) => on([d.shape(0)], op),
  ),
  ...each('sqrt rsqrt reciprocal log log1p acosh', (d, op) => [
    [d.shape()],
    (x) => op(positive(x)),
  ]),
  ...each('tan asin acos atanh', (d, op) => [[d.shape()], (x) => op(small(x))]),
  ...each('add sub mul maximum minimum squaredDifference prelu', (d, op) => {
    const shape = d.shape();
    return on([d.partOf(shape), d.partOf(shape)], op);
  }),
  ...each('div pow atan2 mod', (d, op, name) => {
    const shape = d.shape();
    const first = name === 'mod' ? (a) => a.add(6) : positive;
    const second = name === 'mod' ? (b) => small(b).sub(10) : positive;
    return [[d.partOf(shape), d.partOf(shape)], (a, b) => op(first(a), second(b))];
  }),
  ['clipByValue', (d) => on([d.shape()], tf.clipByValue, 0, 3)],
  ...each('floor ceil round sign step zerosLike onesLike', (d, op) => [
    [d.shape()],
    (x) => x.mul(op(x.mul(0.2))),
  ]),
  ['argMax', (d) => [[d.shape(1, 1)], (x) => x.gather(x.argMax().reshape([1]))]],
  ['addN', (d) => [Array(3).fill(d.shape()), (...terms) => tf.addN(terms)]],
  [
    'where',
    (d) => {
      const shape = d.shape();
      const condition = d.indices(d.partOf(shape), 2).cast('bool');
      return [[shape, d.partOf(shape)], (a, b) => tf.where(condition, a, b)];
    },
  ],
  [
    'batchNorm',
    (d) => {
      const shape = d.shape(2);
      const statistics = d.ints(4, 0, 1).map((i) => (i ? d.partOf(shape) : shape.slice(-1)));
      const rank = Math.max(...statistics.map(({ length }) => length), 1);
      const padded = statistics.map((part) => [...Array(rank - part.length).fill(1), ...part]);
      return [
        [shape, ...padded],
        (x, mean, variance, ...more) => tf.batchNorm(x, mean, positive(variance), ...more),
      ];
    },
  ],
  [
    'batchNorm without a scale or an offset',
    (d) => {
      const shape = d.shape(2);
      const channels = shape.slice(-1);
      // One tape holds all three, and each must remember its own inputs.
      const chained = (x, mean, variance, offset, scale) => {
        const norm = (from, ...more) => tf.batchNorm(from, mean, positive(variance), ...more);
        return norm(norm(norm(x), offset), null, scale);
      };
      return [[shape, ...Array(4).fill(channels)], chained];
    },
  ],
  ...each('equal notEqual less lessEqual greater greaterEqual', (d, compare) => {
    const shape = d.shape();
    return [[shape, d.partOf(shape)], (a, b) => tf.where(compare(a, b), a.square(), b)];
  }),
  ['logicalOr', (d) => [[d.shape()], (x) => x.mul(x.less(0).logicalOr(x.less(3).logicalNot()))]],
  ...each('any all', (d, op) => [[d.shape()], (x) => x.mul(op(x.greater(0), -1, true))]),
  ['divNoNan', (d) => [Array(2).fill(d.shape()), (a, b) => tf.divNoNan(a, positive(b))]],
];

const REDUCTIONS = [
  ...each('sum mean prod min max logSumExp', (d, op) => {
    const shape = d.ints(d.int(0, 3), 1, 3);
    const some = d.shuffled([...shape.keys()]).slice(d.int(0, Math.max(0, shape.length - 1)));
    const axes = some.map((axis) => axis - d.pick(0, shape.length));
    return on([shape], op, d.pick(null, axes, axes), d.flag());
  }),
  ...each('cumsum cumprod', (d, op) => {
    const shape = d.shape();
    return on([shape], op, d.axis(shape), d.flag(), d.flag());
  }),
  ...each('softmax logSoftmax', (d, op) => on([d.shape()], op)),
  ['norm', (d) => on([d.shape(2)], tf.norm, d.pick(1, 2, Infinity), d.int(-2, 1))],
  ['moments', (d) => [[d.shape(2)], (x) => tf.moments(x, 1).variance]],
  [
    'topk',
    (d) => {
      const shape = d.shape();
      const k = d.int(1, shape.at(-1));
      return [[shape], (x) => tf.topk(x, k).values];
    },
  ],
  [
    'unsortedSegmentSum',
    (d) =>
      on([[5, ...d.shape(0, 2)]], tf.unsortedSegmentSum, tf.tensor1d(d.ints(5, -2, 4), 'int32'), 3),
  ],
];

const PRODUCTS = [
  [
    'matMul',
    (d) => {
      const [batch, [m, k, n], flipA, flipB] = [d.shape(0, 3), d.ints(3, 1, 4), d.flag(), d.flag()];
      const a = [...d.partOf(batch), ...(flipA ? [k, m] : [m, k])];
      const b = [...d.partOf(batch), ...(flipB ? [n, k] : [k, n])];
      return on([a, b], tf.matMul, flipA, flipB);
    },
  ],
  [
    'fused.matMul',
    (d) => {
      const [batch, [m, k, n], transposeB] = [d.shape(0, 2), d.ints(3, 1, 4), d.flag()];
      const right = [...d.pick([], batch), ...(transposeB ? [n, k] : [k, n])];
      return [
        [[...batch, m, k], right, ...d.pick([], [d.partOf([m, n])])],
        (a, b, bias) => tf.fused.matMul({ a, b, bias, transposeB }),
      ];
    },
  ],
  ...each('dot outerProduct', (d, op) => on(Array(2).fill(d.shape(1, 1)), op)),
  ...Array.from({ length: 4 }, (_, operands) => [
    `einsum of ${operands + 1}`,
    (d) => {
      const { equation, shapes } = anyEinsum(d, operands + 1);
      return [shapes, (...tensors) => tf.einsum(equation, ...tensors)];
    },
  ]),
];

/** With repeated labels, `...`, axes of 1 that broadcast, and perhaps no arrow. */
export function anyEinsum(d, operands) {
  const extents = Object.fromEntries([...'abCde'].map((label) => [label, d.int(1, 4)]));
  const batch = d.pick([], d.shape(1, 2));
  const terms = Array.from({ length: operands }, () => {
    const labels = d.ints(d.int(0, 3), 0, 4).map((i) => 'abCde'[i]);
    const unit = d.pick(...'abCde-----');
    const parts = labels.map((label) => [label, label === unit ? 1 : extents[label]]);
    if (batch.length > 0) parts.splice(d.int(0, parts.length), 0, ['...', d.partOf(batch)]);
    return parts;
  });
  const labels = d.shuffled([...new Set(terms.flat().map(([label]) => label))]);
  const output = labels.filter((label) => label === '...' || d.flag()).join('');
  const left = terms.map((parts) => parts.map(([label]) => label).join('')).join();
  return {
    equation: d.pick(left, `${left}->${output}`, `${left} -> ${output}`),
    shapes: terms.map((parts) => parts.flatMap(([, extent]) => extent)),
  };
}

const MOVES = [
  ['reshape', (d) => on([d.shape()], tf.reshape, [-1])],
  ...each('expandDims reverse', (d, op) => on([d.shape(2)], op, d.int(-2, 1))),
  ['transpose', (d) => on([d.ints(4, 1, 4)], tf.transpose, d.shuffled([0, 1, 2, 3]))],
  ['tile', (d) => on([d.ints(5, 1, 2)], tf.tile, d.ints(5, 1, 2))],
  [
    'broadcastTo',
    (d) => {
      const shape = d.ints(d.int(1, 6), 1, 3);
      return on([d.partOf(shape)], tf.broadcastTo, shape);
    },
  ],
  ['slice', (d) => on([d.ints(3, 3, 5)], tf.slice, d.ints(3, 0, 1), [2, -1, 1])],
  [
    'stridedSlice',
    (d) => {
      const bounds = [
        [d.int(0, 1), -1, 0],
        [4, 0, 3],
        [d.int(1, 2), -d.int(1, 2), 1],
      ];
      return on([d.ints(3, 3, 5)], tf.stridedSlice, ...bounds, d.int(0, 3), 0, 0, 0, d.pick(0, 4));
    },
  ],
  ['pad', (d) => on([d.ints(2, 1, 4)], tf.pad, [d.ints(2, 0, 2), d.ints(2, 0, 2)], 7)],
  [
    'mirrorPad',
    (d) => {
      const paddings = [d.ints(2, 0, 2), d.ints(2, 0, 2)];
      return on([d.ints(2, 3, 5)], tf.mirrorPad, paddings, d.pick('reflect', 'symmetric'));
    },
  ],
  ...each('concat stack', (d, op, name) => {
    const shape = d.shape();
    const axis = name === 'stack' ? d.int(0, shape.length) : d.axis(shape);
    return [Array(d.int(1, 3)).fill(shape), (...tensors) => op(tensors, axis)];
  }),
  ...each('split unstack', (d, op, name) => {
    const shape = d.shape();
    const axis = d.axis(shape);
    const more = name === 'split' ? [shape.at(axis), axis] : [axis];
    return [[shape], (x) => op(x, ...more).at(-1)];
  }),
  [
    'gather',
    (d) => {
      const shape = d.shape();
      const axis = d.int(0, shape.length - 1);
      const batchDims = d.int(0, axis);
      const indices = d.indices([...shape.slice(0, batchDims), ...d.shape(1, 2)], shape[axis]);
      return on([shape], tf.gather, indices, axis - d.pick(0, shape.length), batchDims);
    },
  ],
  [
    'gatherND',
    (d) => on([d.ints(3, 2, 4)], tf.gatherND, d.indices([...d.shape(0, 2), d.int(1, 3)], 2)),
  ],
  [
    'scatterND',
    (d) => {
      const [indices, slice] = [d.indices([5, 2], 2), d.shape(0, 2)];
      return [[[5, ...slice]], (updates) => tf.scatterND(indices, updates, [2, 3, ...slice])];
    },
  ],
  [
    'tensorScatterUpdate',
    (d) => {
      const rows = d.indices([3, 1], 4);
      const slice = d.shape(0, 2);
      return [
        [
          [4, ...slice],
          [3, ...slice],
        ],
        (x, updates) => tf.tensorScatterUpdate(x, rows, updates),
      ];
    },
  ],
  [
    'spaceToBatchND',
    (d) =>
      on(
        [[d.int(1, 2), 3, 4, 2]],
        tf.spaceToBatchND,
        [2, 3],
        [
          [1, 0],
          [1, 1],
        ],
      ),
  ],
  [
    'batchToSpaceND',
    (d) =>
      on(
        [[6, ...d.ints(3, 2, 3)]],
        tf.batchToSpaceND,
        [2, 3],
        [
          [1, 0],
          [1, 1],
        ],
      ),
  ],
  ['diag', (d) => on([d.shape(1, 2)], tf.diag)],
  ['depthToSpace', (d) => on([[...d.ints(3, 1, 3), 8]], tf.depthToSpace, 2)],
  ['flipLeftRight', (d) => on([d.ints(4, 1, 3)], tf.image.flipLeftRight)],
];

/** A window that fits its input, with strides or dilations but not both. */
function anyWindow(d, rank) {
  const taps = d.ints(rank, 1, 3);
  const ones = Array(rank).fill(1);
  const [strides, dilations] = d.shuffled([ones, d.ints(rank, 1, rank === 2 ? 3 : 2)]);
  const pad = d.pick('same', 'valid', Math.min(...taps, 2) - 1);
  const space = taps.map((tap, i) => (tap - 1) * dilations[i] + d.int(1, 6 - rank));
  const rounding = typeof pad === 'number' ? d.pick('floor', 'round', 'ceil') : undefined;
  return { taps, strides, dilations, pad, rounding, space };
}

const WINDOWS = [
  ...each('conv2d depthwiseConv2d', (d, op) => {
    const { taps, strides, dilations, pad, rounding, space } = anyWindow(d, 2);
    const [[batch, from, to], format] = [d.ints(3, 1, 3), d.pick('NHWC', 'NCHW')];
    const x = format === 'NHWC' ? [batch, ...space, from] : [batch, from, ...space];
    return on([x, [...taps, from, to]], op, strides, pad, format, dilations, rounding);
  }),
  ...['conv2d', 'depthwiseConv2d'].map((name) => [
    `fused.${name}`,
    (d) => {
      const { taps, strides, dilations, pad, rounding, space } = anyWindow(d, 2);
      const dataFormat = name === 'conv2d' ? d.pick('NHWC', 'NCHW') : 'NHWC';
      const attrs = { strides, dilations, pad, dataFormat, dimRoundingMode: rounding };
      const image = dataFormat === 'NHWC' ? [...space, 2] : [2, ...space];
      const biases = d.pick([], [[]], [[name === 'conv2d' ? 3 : 6]]);
      return [
        [[...d.pick([], [2]), ...image], [...taps, 2, 3], ...biases],
        (x, filter, bias) => tf.fused[name]({ x, filter, bias, ...attrs }),
      ];
    },
  ]),
  [
    'conv1d',
    (d) => {
      const { taps, strides, dilations, space } = anyWindow(d, 1);
      const pad = d.pick('same', 'valid');
      return on(
        [
          [2, ...space, 3],
          [...taps, 3, 2],
        ],
        tf.conv1d,
        strides[0],
        pad,
        'NWC',
        dilations[0],
      );
    },
  ],
  [
    'conv3d',
    (d) => {
      const { taps, strides, dilations, space } = anyWindow(d, 3);
      const shapes = [
        [2, ...space, 2],
        [...taps, 2, 3],
      ];
      return on(shapes, tf.conv3d, strides, d.pick('same', 'valid'), 'NDHWC', dilations);
    },
  ],
  ...each('conv2dTranspose conv3dTranspose', (d, op, name) => {
    const { taps, strides, space } = anyWindow(d, name === 'conv2dTranspose' ? 2 : 3);
    const x = space.map((extent, i) => Math.ceil(extent / strides[i]));
    return on(
      [
        [2, ...x, 3],
        [...taps, 2, 3],
      ],
      op,
      [2, ...space, 2],
      strides,
      'same',
    );
  }),
  ...each('avgPool maxPool avgPool3d maxPool3d', (d, op, name) => {
    const { taps, strides, pad, rounding, space } = anyWindow(d, name.endsWith('3d') ? 3 : 2);
    const steps = strides.map((stride, i) => (rounding ? Math.min(stride, taps[i] - pad) : stride));
    return on([[d.int(1, 2), ...space, d.int(1, 2)]], op, taps, steps, pad, rounding);
  }),
  [
    'maxPoolWithArgmax',
    (d) => {
      const { taps, strides, space } = anyWindow(d, 2);
      return [[[2, ...space, 2]], (x) => tf.maxPoolWithArgmax(x, taps, strides, 'same').result];
    },
  ],
  [
    'dilation2d',
    (d) => {
      const { taps, strides, dilations, space } = anyWindow(d, 2);
      // Sums of the two could tie, so the filter is kept below the spacing of the inputs.
      const op = (x, w) => tf.dilation2d(x, w.mul(1e-3), strides, 'same', dilations);
      return [
        [
          [2, ...space, 2],
          [...taps, 2],
        ],
        op,
      ];
    },
  ],
  [
    'lrn',
    (d) => on([[2, 2, 2, d.int(1, 7)]], tf.localResponseNormalization, d.int(0, 3), 2, 0.7, 0.75),
  ],
  ...['resizeBilinear', 'resizeNearestNeighbor'].map((name) => [
    name,
    (d) => {
      const modes = d.pick([false, false], [true, false], [false, true]);
      return on(
        [[d.int(1, 2), ...d.ints(2, 1, 6), d.int(1, 3)]],
        tf.image[name],
        d.ints(2, 1, 9),
        ...modes,
      );
    },
  ]),
];

/** An exponential whose gradient reads what `pick` makes of its input and its value. */
const customExp = (pick, slope) =>
  tf.customGrad((x, save) => {
    const value = tf.exp(x);
    save(pick(x, value));
    return { value, gradFunc: (dy, [saved]) => dy.mul(slope(saved)) };
  });

const CUSTOM = [
  ...Object.entries({
    'its input': customExp((x) => [x], tf.exp),
    'its value': customExp((_, value) => [value], tf.clone),
    'an intermediate': customExp((x) => [tf.exp(x.div(2))], tf.square),
    "another's result": customExp((x) => [tf.logSigmoid(x).sub(tf.logSigmoid(x.neg()))], tf.exp),
  }).map(([what, op]) => [
    `a custom op that saves ${what}`,
    (d) => [[d.shape()], (x) => op(small(x))],
  ]),
  ['logSigmoid of an intermediate', (d) => [[d.shape()], (x) => tf.logSigmoid(x.mul(2))]],
  ...Object.entries(COMPOUND).map(([name, { run }]) => [
    `lanefold/ops: ${name}`,
    (d) => {
      const keepDims = d.flag();
      // A root is too steep near zero for differences.
      const place = name === 'norm 0.5' ? positive : tf.clone;
      return [[[d.int(1, 3), d.int(3, 4)]], (x) => run(ops, place(x), [1], keepDims)];
    },
  ]),
];

const ofLabelsAndLogits = (name, loss) => [
  name,
  (d) => [Array(2).fill(d.ints(2, 2, 3)), (labels, logits) => loss(tf.softmax(labels), logits)],
];

/** A layer with fixed weights, in training. */
function ofLayer(name, shape, config = {}) {
  return [
    `layers.${name} ${config.activation ?? ''}`.trim(),
    () => {
      const seeded = tf.initializers.randomNormal({ stddev: 0.5, seed: 1 });
      const initializers = { kernelInitializer: seeded, recurrentInitializer: seeded };
      const layer = tf.layers[name]({ ...initializers, ...config });
      return [[shape], (x) => layer.apply(x, { training: true })];
    },
  ];
}

const ACTIVATIONS =
  'elu gelu gelu_new hardSigmoid logSoftmax mish relu relu6 selu sigmoid softmax softplus softsign swish tanh';

const LAYERS = [
  ...['softmaxCrossEntropy', 'sigmoidCrossEntropy', 'meanSquaredError'].map((name) =>
    ofLabelsAndLogits(`losses.${name}`, tf.losses[name]),
  ),
  ...['absoluteDifference', 'huberLoss', 'hingeLoss'].map((name) =>
    ofLabelsAndLogits(`losses.${name}`, (labels, x) =>
      tf.losses[name](labels, x.mul(0.1).sub(0.3)),
    ),
  ),
  ofLabelsAndLogits('losses.logLoss', (labels, x) => tf.losses.logLoss(labels, tf.sigmoid(x))),
  ofLabelsAndLogits('losses.cosineDistance', (labels, x) => tf.losses.cosineDistance(labels, x, 1)),
  ...['binaryCrossentropy', 'categoricalCrossentropy', 'cosineProximity'].map((name) =>
    ofLabelsAndLogits(`metrics.${name}`, (labels, x) => tf.metrics[name](labels, tf.softmax(x))),
  ),
  ...ACTIVATIONS.split(' ').map((activation) => ofLayer('activation', [2, 3], { activation })),
  ofLayer('dense', [2, 3], { units: 2, activation: 'tanh' }),
  ofLayer('conv2d', [1, 3, 3, 2], { filters: 2, kernelSize: 2, activation: 'sigmoid' }),
  ofLayer('batchNormalization', [4, 2]),
  ofLayer('layerNormalization', [2, 4]),
  ...['simpleRNN', 'gru', 'lstm'].map((name) =>
    ofLayer(name, [1, 2, 2], { units: 2, recurrentActivation: 'sigmoid' }),
  ),
];

export const CASES = [ELEMENTWISE, REDUCTIONS, PRODUCTS, MOVES, WINDOWS, CUSTOM, LAYERS].flat();
