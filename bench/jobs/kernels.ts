// A call of each kernel that stock wasm has, on feature maps of several shapes. One kernel stands
// for those that share its loop. Convolutions and matrix products are in layers.ts.
import * as tf from '@tensorflow/tfjs';
import { random, type Tensors, tensorTrial } from '../contenders/tfjs.js';
import type { Job } from '../harness/job.js';

const SHAPES = {
  tiny: [1, 4, 4, 4],
  small: [1, 16, 16, 64],
  large: [1, 64, 64, 128],
  odd: [3, 26, 34, 17],
  picture: [1, 256, 256, 3],
  sequence: [8, 512, 1, 16],
};

type Map4D = tf.Tensor4D;
/** The call, and what makes its second input outside the timing. */
type Case = [call: (x: Map4D, other: tf.Tensor) => Tensors, other?: (x: Map4D) => tf.Tensor];

const { image } = tf;
const run = (kernel: string, inputs: tf.NamedTensorMap, attrs: object = {}) =>
  tf.engine().runKernel<tf.Tensor>(kernel, inputs, attrs as tf.NamedAttrMap);
const each = (names: string, caseOf: (kernel: string) => Case, suffix = '') =>
  Object.fromEntries(names.split(/\s+/).map((kernel) => [kernel + suffix, caseOf(kernel)]));

const integers = (shape: number[], bound: number) => random(shape, 2, 0, bound).toInt();
const alike = (x: Map4D) => random(x.shape, 2, 0.5, 2);
const perChannel = (x: Map4D) => random([x.shape[3]], 2, 0.5, 2);
const scalar = () => tf.scalar(3);
const mask = (x: Map4D) => x.greater(1);
const rowIndices = (x: Map4D) => integers([x.shape[1]], x.shape[1]);
const rows = (x: tf.Tensor) => x.reshape<tf.Tensor2D>([-1, x.shape[3] ?? 1]);
const someRows = (x: Map4D) => integers([64, 1], x.size / x.shape[3]);
const binary =
  (other: Case[1]) =>
  (kernel: string): Case => [(a, b) => run(kernel, { a, b }), other];
/** A sequence stays one pixel wide. */
const scaled = (x: Map4D, by: number) =>
  x.shape.slice(1, 3).map((side) => (side > 1 ? Math.ceil(side * by) : 1));

const WINDOW = { filterSize: 3, strides: 2, dilations: 1, pad: 'same' };
/** It has no padding, where the stock backends' gradient of an average is wrong. */
const innerWindow = (x: Map4D) => ({
  ...WINDOW,
  filterSize: [3, Math.min(3, x.shape[2])],
  pad: 'valid',
});
const LRN = { depthRadius: 2, bias: 2, alpha: 0.1, beta: 0.75 };
const TURN = [[0.91, -0.33, 4.3, 0.33, 0.91, -3.7, 0, 0]];

/** A kernel and its gradient, with inputs under every name that such kernels use. */
function withGradient(
  kernel: string,
  attrsOf: (x: Map4D) => object,
  suffix = '',
): Record<string, Case> {
  const forward = (x: Map4D) => run(kernel, { x, images: x }, attrsOf(x));
  const backward = (x: Map4D, y: tf.Tensor) =>
    run(`${kernel}Grad`, { x, input: x, images: x, y, output: y, dy: y }, attrsOf(x));
  return { [kernel + suffix]: [forward], [`${kernel}Grad${suffix}`]: [backward, forward] };
}

const resizes = (kernel: string) => ({
  ...withGradient(kernel, (x) => ({ size: scaled(x, 2), alignCorners: true }), ', up'),
  ...withGradient(kernel, (x) => ({ size: scaled(x, 0.4), alignCorners: true }), ', down'),
});

// biome-ignore format: one kernel a line
const FAMILIES: Record<string, Record<string, Case>> = {
  Elementwise: {
    ...each(`Abs Neg Square Sqrt Rsqrt Reciprocal Exp Log Erf Sin Tanh Sigmoid Softplus Relu Relu6 Elu
      Floor Round Sign IsNan ZerosLike`, (kernel) => [(x) => run(kernel, { x })]),
    ...each('Add Multiply RealDiv Maximum SquaredDifference Pow FloorDiv Mod Less', binary(alike)),
    ...each('Add RealDiv', binary(perChannel), ', per channel'),
    ...each('Add RealDiv', binary(scalar), ', scalar'),
    'Sigmoid, far below zero': [(_, logits) => logits.sigmoid(), (x) => random(x.shape, 2, -110, -10)],
    Cast: [(x) => x.toInt()],
    ClipByValue: [(x) => x.clipByValue(1, 1.5)],
    LeakyRelu: [(x) => x.leakyRelu(0.1)],
    Prelu: [(x, alpha) => x.prelu(alpha), perChannel],
    AddN: [(x, y) => tf.addN([x, y, x]), alike],
    LogicalAnd: [(_, m) => m.logicalAnd(m), mask],
    Select: [(x, m) => tf.where(m, x, x), mask],
    FusedBatchNorm: [(x, c) => tf.batchNorm(x, c, c, c, c), perChannel],
  },
  'Along the channels': {
    ...each('Sum Mean ArgMax Cumsum', (kernel) => [(x) => run(kernel, { x }, { axis: 3 })]),
    Max: [(x) => x.max(3)],
    Softmax: [(x) => tf.softmax(x)],
    TopK: [(x) => tf.topk(x, 3).values],
    ...withGradient('LRN', () => LRN),
  },
  Movement: {
    Reshape: [rows],
    Fill: [(x) => tf.fill(x.shape, 2)],
    Transpose: [(x) => x.transpose([0, 3, 1, 2])],
    Tile: [(x) => x.tile([1, 1, 2, 1])],
    Slice: [(x) => x.slice([0, 1, 0, 1])],
    StridedSlice: [(x) => tf.stridedSlice(x, [0, 0, 0, 0], x.shape, [1, 2, 2, 1])],
    Reverse: [(x) => x.reverse(1)],
    'Concat, channels': [(x) => tf.concat([x, x], 3)],
    Pack: [(x) => tf.stack([x, x])],
    Unpack: [(x) => tf.unstack(x, 3)],
    SplitV: [(x) => tf.split(x, 2, 1)],
    PadV2: [(x) => x.pad([[0, 0], [1, 1], [1, 1], [0, 0]])],
    MirrorPad: [(x) => x.mirrorPad([[0, 0], [2, 2], [1, 1], [0, 0]], 'symmetric')],
    SpaceToBatchND: [(x) => x.spaceToBatchND([2, 1], [[2, 2], [0, 0]])],
    DepthToSpace: [(_, y) => tf.depthToSpace(y as Map4D, 2), (x) => x.tile([1, 1, 1, 4])],
  },
  Indexing: {
    GatherV2: [(x, ids) => x.gather(ids, 1), rowIndices],
    GatherNd: [(x, ids) => tf.gatherND(rows(x), ids), someRows],
    ScatterNd: [(x, ids) => tf.scatterND(ids, tf.ones([ids.size, x.shape[3]]), rows(x).shape), someRows],
    OneHot: [(x, ids) => tf.oneHot(ids, x.size / ids.size), rowIndices],
    SearchSorted: [(x, sorted) => tf.searchSorted(sorted, x.flatten()), () => tf.range(0, 2, 2 ** -8)],
    Bincount: [(x, bins) => tf.bincount(bins as tf.Tensor1D, x.flatten(), 4096), (x) => integers([x.size], 4096)],
    Range: [(x) => tf.range(0, x.size)],
  },
  Pooling: {
    ...withGradient('MaxPool', innerWindow),
    ...withGradient('AvgPool', innerWindow),
    ...each('MaxPool3D AvgPool3D', (kernel) => [(x) => run(kernel, { x: x.expandDims(0) }, WINDOW)]),
    Dilation2D: [(x, filter) => run('Dilation2D', { x, filter }, WINDOW), (x) => random([3, 3, x.shape[3]], 2)],
  },
  Images: {
    ...resizes('ResizeBilinear'),
    ...resizes('ResizeNearestNeighbor'),
    CropAndResize: [(x) => image.cropAndResize(x, [[0.1, 0.2, 0.8, 0.7]], [0], [x.shape[1], x.shape[2]])],
    RotateWithOffset: [(x) => image.rotateWithOffset(x, 0.4)],
    Transform: [(x, turns) => image.transform(x, turns as tf.Tensor2D, 'bilinear'), (x) => tf.tile(TURN, [x.shape[0], 1])],
    FlipLeftRight: [(x) => image.flipLeftRight(x)],
    NonMaxSuppression: [
      (x, boxes) => image.nonMaxSuppression(boxes as tf.Tensor2D, x.flatten().slice(0, x.size / 4), 20, 0.3, 1),
      (x) => random([x.size / 4, 2], 2).tile([1, 2]).add([0, 0, 0.1, 0.1]),
    ],
  },
};

export const jobs = Object.entries(FAMILIES).flatMap(([group, cases]) =>
  Object.entries(cases).flatMap(([kernel, [call, other]]) =>
    Object.entries(SHAPES).map(
      ([size, shape]): Job => ({
        name: `${kernel}, ${size} [${shape}]`,
        group,
        setUp() {
          // The values are positive, since stock's maxima start from zero.
          const x = random(shape, 1, 0.5, 2) as Map4D;
          const y = other?.(x) ?? x;
          return tensorTrial(() => tf.tidy(() => call(x, y)));
        },
      }),
    ),
  ),
);
