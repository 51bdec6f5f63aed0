// A call of each kernel, on a feature map of any shape.
import * as tf from '@tensorflow/tfjs';
import { random, type Tensors } from '../../contenders/tfjs.js';

type Map4D = tf.Tensor4D;
/** The call, and what makes its second input outside the timing. */
type Case = [call: (x: Map4D, other: tf.Tensor) => Tensors, other?: (x: Map4D) => tf.Tensor];

export type Families = Record<string, Record<string, Case>>;

const { image, sparse, string } = tf;
export const run = (kernel: string, inputs: tf.NamedTensorMap, attrs: object = {}) =>
  tf.engine().runKernel<tf.Tensor>(kernel, inputs, attrs as tf.NamedAttrMap);
const each = (names: string, caseOf: (kernel: string) => Case, suffix = '') =>
  Object.fromEntries(names.split(/\s+/).map((kernel) => [kernel + suffix, caseOf(kernel)]));

export const integers = (shape: number[], bound: number) => random(shape, 2, 0, bound).toInt();
const alike = (x: Map4D) => random(x.shape, 2, 0.5, 2);
const perChannel = (x: Map4D) => random([x.shape[3]], 2, 0.5, 2);
const scalar = () => tf.scalar(3);
const mask = (x: Map4D) => x.greater(1);
const fractions = (x: Map4D) => random(x.shape, 2, -1, 1);
const column = (x: Map4D) => integers([x.size], 4096) as tf.Tensor1D;
const rowIndices = (x: Map4D) => integers([x.shape[1]], x.shape[1]);
const rows = (x: tf.Tensor) => x.reshape<tf.Tensor2D>([-1, x.shape[3] ?? 1]);
const someRows = (x: Map4D) => integers([64, 1], x.size / x.shape[3]);
const rowCount = (x: Map4D) => x.size / x.shape[3];
const segments = (x: Map4D) => tf.range(0, rowCount(x), 1, 'int32').floorDiv(tf.scalar(3, 'int32'));
/** The places of a sparse matrix with one value in every other row. */
const places = (x: Map4D) =>
  tf.stack([tf.range(0, 2 * rowCount(x), 2, 'int32'), integers([rowCount(x)], 8)], 1);
const list = (...values: number[]) => tf.tensor1d(values, 'int32');
const text = (x: Map4D) =>
  tf.tensor1d(Array.from({ length: x.size / 16 }, (_, i) => `word ${i} and more`));
const boxes = (x: Map4D) =>
  random([x.size / 4, 2], 2)
    .tile([1, 2])
    .add([0, 0, 0.1, 0.1]);
const filter = (outputs: number) => (x: Map4D) => random([3, 3, x.shape[3], outputs], 2, -1, 1);
const complex = (x: Map4D) => tf.complex(x, alike(x));
const valuesOf = (result: object) => Object.values(result) as tf.Tensor[];
const unary =
  (input?: Case[1]) =>
  (kernel: string): Case => [(_, x) => run(kernel, { x }), input];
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
  filterSize: x.shape.slice(1, 3).map((side) => Math.min(3, side)),
  pad: 'valid',
});
/** Stock's gradients skip their work if a filter is larger than the volume. */
const cubeSides = (x: Map4D) => x.shape.slice(0, 3).map((side) => Math.min(2, side));
const innerCube = (x: Map4D) => ({ ...innerWindow(x), filterSize: cubeSides(x) });
const cube = (x: Map4D) => random([...cubeSides(x), x.shape[3], 4], 2, -1, 1);
const plane = (x: Map4D) => random([3, 3, x.shape[3]], 2);
const LRN = { depthRadius: 2, bias: 2, alpha: 0.1, beta: 0.75 };
const TURN = [[0.91, -0.33, 4.3, 0.33, 0.91, -3.7, 0, 0]];

/** The kernels of three dimensions take the batch for their first. */
const inputOf = (kernel: string, x: Map4D) => (kernel.includes('3D') ? x.expandDims(0) : x);

/** A kernel and its gradient, with inputs under every name that such kernels use. */
function withGradient(
  kernel: string,
  attrsOf: (x: Map4D) => object,
  suffix = '',
): Record<string, Case> {
  const forward = (x: Map4D) => run(kernel, { x: inputOf(kernel, x), images: x }, attrsOf(x));
  const backward = (x: Map4D, y: tf.Tensor) =>
    run(
      `${kernel}Grad`,
      { x, input: inputOf(kernel, x), images: x, y, output: y, dy: y },
      attrsOf(x),
    );
  return { [kernel + suffix]: [forward], [`${kernel}Grad${suffix}`]: [backward, forward] };
}

/** A kernel that slides a filter, or one of the gradients of `forward`. */
function sliding(
  kernel: string,
  filterOf: (x: Map4D) => tf.Tensor,
  forward = kernel,
): Record<string, Case> {
  let dy: tf.Tensor;
  const call = (name: string, map: Map4D, filter: tf.Tensor, gradient = {}) => {
    const x = inputOf(name, map);
    const sizes = {
      inputShape: x.shape,
      filterShape: filter.shape,
      dataFormat: x.rank > 4 ? 'NDHWC' : 'NHWC',
    };
    return run(name, { x, filter, ...gradient }, { ...WINDOW, ...sizes });
  };
  const prepareBoth = (x: Map4D) => {
    const filter = filterOf(x);
    dy = call(forward, x, filter);
    return filter;
  };
  return {
    [kernel]: [
      (x, filter) => call(kernel, x, filter, kernel === forward ? {} : { dy }),
      prepareBoth,
    ],
  };
}

const suppression = (
  call: (
    boxes: tf.Tensor2D,
    scores: tf.Tensor1D,
    most: number,
    overlap: number,
    least: number,
  ) => Tensors,
): Case => [(x, y) => call(y as tf.Tensor2D, x.flatten().slice(0, x.size / 4), 20, 0.3, 1), boxes];

const resizes = (kernel: string) => ({
  ...withGradient(kernel, (x) => ({ size: scaled(x, 2), alignCorners: true }), ', up'),
  ...withGradient(kernel, (x) => ({ size: scaled(x, 0.4), alignCorners: true }), ', down'),
});

// biome-ignore format: one kernel a line
export const FAMILIES: Families = {
  Elementwise: {
    ...each(`Abs Neg Square Sqrt Rsqrt Reciprocal Exp Expm1 Log Log1p Erf Sin Cos Tan Sinh Cosh Tanh Atan Asinh
      Sigmoid Softplus Relu Relu6 Elu Selu Floor Ceil Round Sign IsNan IsInf IsFinite ZerosLike OnesLike`, unary()),
    ...each('Asin Acos Atanh', unary(fractions)),
    ...each('Acosh', unary((x) => x.add(1))),
    ...each('LogicalNot', unary(mask)),
    ...each(`Add Sub Multiply RealDiv Maximum Minimum SquaredDifference Pow FloorDiv Mod Atan2 Equal NotEqual
      Less LessEqual Greater GreaterEqual`, binary(alike)),
    ...each('Add RealDiv', binary(perChannel), ', per channel'),
    ...each('Add RealDiv', binary(scalar), ', scalar'),
    ...each('LogicalAnd LogicalOr LogicalXor', (kernel) => [(_, m) => run(kernel, { a: m, b: m }), mask]),
    BitwiseAnd: [(_, bits) => tf.bitwiseAnd(bits, bits), column],
    Cast: [(x) => x.toInt()],
    ClipByValue: [(x) => x.clipByValue(1, 1.5)],
    LeakyRelu: [(_, x) => x.leakyRelu(0.1), fractions],
    Step: [(_, x) => x.step(0.1), fractions],
    EluGrad: [(dy, y) => run('EluGrad', { dy, y }), fractions],
    Prelu: [(x, alpha) => x.prelu(alpha), perChannel],
    AddN: [(x, y) => tf.addN([x, y, x]), alike],
    Select: [(x, m) => tf.where(m, x, x), mask],
    FusedBatchNorm: [(x, c) => tf.batchNorm(x, c, c, c, c), perChannel],
  },
  'Along the channels': {
    ...each('Sum Mean Prod Min ArgMin ArgMax Cumsum Cumprod', (kernel) => [(x) => run(kernel, { x }, { axis: 3 })]),
    ...each('All Any', (kernel) => [(_, x) => run(kernel, { x }, { axis: 3 }), mask]),
    Max: [(x) => x.max(3)],
    Softmax: [(x) => tf.softmax(x)],
    LogSoftmax: [(x) => tf.logSoftmax(x)],
    TopK: [(x) => tf.topk(x, Math.min(3, x.shape[3])).values],
    ...withGradient('LRN', () => LRN),
  },
  Movement: {
    Identity: [(x) => x.clone()],
    Reshape: [rows],
    ExpandDims: [(x) => x.expandDims(1)],
    Fill: [(x) => tf.fill(x.shape, 2)],
    Transpose: [(x) => x.transpose([0, 3, 1, 2])],
    Tile: [(x) => x.tile([1, 1, 2, 1])],
    Slice: [(x) => x.slice([0, 1, 0, Math.min(1, x.shape[3] - 1)])],
    StridedSlice: [(x) => tf.stridedSlice(x, [0, 0, 0, 0], x.shape, [1, 2, 2, 1])],
    Reverse: [(x) => x.reverse(1)],
    'Concat, channels': [(x) => tf.concat([x, x], 3)],
    Pack: [(x) => tf.stack([x, x])],
    Unpack: [(x) => tf.unstack(x, 3)],
    SplitV: [(x) => tf.split(x, 2, 1)],
    PadV2: [(x) => x.pad([[0, 0], [1, 1], [1, 1], [0, 0]])],
    MirrorPad: [(x) => x.mirrorPad([[0, 0], [2, 2], [1, 1], [0, 0]], 'symmetric')],
    SpaceToBatchND: [(x) => x.spaceToBatchND([2, 1], [[2, 2], [0, 0]])],
    BatchToSpaceND: [(_, y) => y.batchToSpaceND([2, 1], [[1, 1], [0, 0]]), (x) => x.tile([2, 1, 1, 1])],
    DepthToSpace: [(_, y) => tf.depthToSpace(y as Map4D, 2), (x) => x.tile([1, 1, 1, 4])],
    Diag: [(_, y) => tf.diag(y), (x) => random([Math.round(Math.sqrt(x.size))], 2)],
  },
  Indexing: {
    GatherV2: [(x, ids) => x.gather(ids, 1), rowIndices],
    GatherNd: [(x, ids) => tf.gatherND(rows(x), ids), someRows],
    ScatterNd: [(x, ids) => tf.scatterND(ids, tf.ones([ids.size, x.shape[3]]), rows(x).shape), someRows],
    TensorScatterUpdate: [(x, ids) => tf.tensorScatterUpdate(rows(x), ids, tf.ones([ids.size, x.shape[3]])), someRows],
    OneHot: [(x, ids) => tf.oneHot(ids, x.size / ids.size), rowIndices],
    SearchSorted: [(x, sorted) => tf.searchSorted(sorted, x.flatten()), () => tf.range(0, 2, 2 ** -8)],
    Bincount: [(x, bins) => tf.bincount(bins as tf.Tensor1D, x.flatten(), 4096), column],
    DenseBincount: [(x, bins) => tf.denseBincount(bins as tf.Tensor2D, rows(x), 8), (x) => integers(rows(x).shape, 8)],
    Unique: [(_, ids) => tf.unique(ids).indices, column],
    Range: [(x) => tf.range(0, x.size)],
    LinSpace: [(x) => tf.linspace(0, 1, x.size)],
    // The draws differ between backends, so only their shape is compared.
    Multinomial: [(x) => tf.multinomial(x.reshape<tf.Tensor2D>([x.shape[0], -1]), 4, 1).zerosLike()],
    BroadcastArgs: [(_, shape) => tf.broadcastArgs(shape, shape), (x) => list(...x.shape)],
  },
  'Sparse tensors and text': {
    ...each('SparseSegmentSum SparseSegmentMean', (kernel) => [(x, ids) => run(kernel, { data: rows(x), indices: ids, segmentIds: ids }), segments]),
    SparseToDense: [(x, at) => tf.sparseToDense(at, 1, [2 * rowCount(x), 8]), places],
    SparseFillEmptyRows: [(x, at) => valuesOf(sparse.sparseFillEmptyRows(at as tf.Tensor2D, tf.ones([rowCount(x)]), list(2 * rowCount(x), 8), 0)), places],
    SparseReshape: [(x, at) => valuesOf(sparse.sparseReshape(at as tf.Tensor2D, list(2 * rowCount(x), 8), list(-1, 4))), places],
    StringNGrams: [(_, words) => string.stringNGrams(words as tf.Tensor1D, list(0, words.size), ' ', [2], '', '', 0, false).nGramsSplits, text],
    StringSplit: [(_, words) => string.stringSplit(words as tf.Tensor1D, ' ').indices, text],
    StringToHashBucketFast: [(_, words) => string.stringToHashBucketFast(words, 1000), text],
  },
  Pooling: {
    ...withGradient('MaxPool', innerWindow),
    ...withGradient('AvgPool', innerWindow),
    ...withGradient('MaxPool3D', innerCube),
    ...withGradient('AvgPool3D', innerCube),
    MaxPoolWithArgmax: [(x) => tf.maxPoolWithArgmax(x, 2, 2, 'same').result],
    ...sliding('Dilation2D', plane),
    ...sliding('Dilation2DBackpropInput', plane, 'Dilation2D'),
    ...sliding('Dilation2DBackpropFilter', plane, 'Dilation2D'),
  },
  Convolutions: {
    ...sliding('Conv2D', filter(8)),
    ...sliding('Conv2DBackpropInput', filter(8), 'Conv2D'),
    ...sliding('DepthwiseConv2dNative', filter(1)),
    ...sliding('Conv3D', cube),
    ...sliding('Conv3DBackpropInputV2', cube, 'Conv3D'),
    ...sliding('Conv3DBackpropFilterV2', cube, 'Conv3D'),
    FusedConv2D: [(x, f) => tf.fused.conv2d({ x, filter: f as Map4D, strides: 1, pad: 'same', activation: 'relu' }), filter(8)],
    FusedDepthwiseConv2D: [(x, f) => tf.fused.depthwiseConv2d({ x, filter: f as Map4D, strides: 1, pad: 'same', activation: 'relu' }), filter(1)],
    BatchMatMul: [(x, b) => rows(x).matMul(b), (x) => random([x.shape[3], 8], 2)],
    _FusedMatMul: [(x, b) => tf.fused.matMul({ a: rows(x), b, activation: 'relu' }), (x) => random([x.shape[3], 8], 2)],
  },
  Images: {
    ...resizes('ResizeBilinear'),
    ...resizes('ResizeNearestNeighbor'),
    CropAndResize: [(x) => image.cropAndResize(x, [[0.1, 0.2, 0.8, 0.7]], [0], [x.shape[1], x.shape[2]])],
    RotateWithOffset: [(x) => image.rotateWithOffset(x, 0.4)],
    Transform: [(x, turns) => image.transform(x, turns as tf.Tensor2D, 'bilinear'), (x) => tf.tile(TURN, [x.shape[0], 1])],
    FlipLeftRight: [(x) => image.flipLeftRight(x)],
    NonMaxSuppressionV3: suppression((...args) => image.nonMaxSuppression(...args)),
    NonMaxSuppressionV4: suppression((...args) => image.nonMaxSuppressionPadded(...args).selectedIndices),
    NonMaxSuppressionV5: suppression((...args) => image.nonMaxSuppressionWithScore(...args, 0.5).selectedScores),
  },
};

/** The kernels that stock wasm lacks. */
// biome-ignore format: one kernel a line
export const CPU_FAMILIES: Families = {
  'Complex numbers': {
    Complex: [(x) => tf.complex(x, x)],
    ...each('Real Imag', (kernel) => [(_, input) => run(kernel, { input }), complex]),
    ...each('ComplexAbs', unary(complex)),
    ...each('FFT IFFT', (kernel) => [(_, input) => run(kernel, { input }), (x) => complex(x).reshape([-1, 64])]),
  },
  Gradients: {
    ...sliding('Conv2DBackpropFilter', filter(8), 'Conv2D'),
    ...sliding('DepthwiseConv2dNativeBackpropInput', filter(1), 'DepthwiseConv2dNative'),
    ...sliding('DepthwiseConv2dNativeBackpropFilter', filter(1), 'DepthwiseConv2dNative'),
    UnsortedSegmentSum: [(x, ids) => tf.unsortedSegmentSum(rows(x), ids as tf.Tensor1D, 8), (x) => integers([rowCount(x)], 8)],
    Einsum: [(x, y) => tf.einsum('bhwc,bhwc->bc', x, y), alike],
  },
  'Ragged tensors and text': {
    RaggedGather: [(x, ids) => tf.raggedGather([tf.range(0, x.size + 1, x.shape[3], 'int32')], x.flatten(), ids, 1).outputDenseValues, segments],
    RaggedRange: [(_, ends) => tf.raggedRange(tf.zerosLike(ends), ends, tf.onesLike(ends)).rtDenseValues, (x) => integers([rowCount(x)], 8)],
    RaggedTensorToTensor: [(x, ids) => tf.raggedTensorToTensor(list(-1, 4), tf.ones([ids.size]), 0, [tf.scalar(rowCount(x), 'int32'), ids], ['FIRST_DIM_SIZE', 'VALUE_ROWIDS']), segments],
    StaticRegexReplace: [(_, words) => tf.fill([string.staticRegexReplace(words, 'o+', '0').size], 0), text],
  },
};

/** Makes the inputs of a case, and gives its call. */
export function prepare([call, other]: Case, shape: number[]): () => Tensors {
  // The values are positive, since stock's maxima start from zero.
  const x = random(shape, 1, 0.5, 2) as Map4D;
  const y = other?.(x) ?? x;
  return () => call(x, y);
}
