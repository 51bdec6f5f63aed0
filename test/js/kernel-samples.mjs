// One valid call of every native kernel, for the tests that hold all of them to a rule.
import * as tf from '@tensorflow/tfjs-core';
import { nativeKernels } from '../support/internals.mjs';

const floats = (...shape) => ({ shape, dtype: 'float32' });
const complexes = (...shape) => ({ shape, dtype: 'complex64' });
const bools = (...shape) => ({ shape, dtype: 'bool' });
/** Values that rise from 0 to 1, so that they serve as indices and as sorted ids. */
const indices = (...shape) => ({ shape, dtype: 'int32' });
const list = (...values) => ({ shape: [values.length], dtype: 'int32', values });

const x = floats(4, 6, 18);
const images = floats(2, 5, 6, 4);
const halves = [
  [1, 1],
  [0, 2],
];
const product = { a: floats(2, 5, 18), b: floats(2, 18, 7) };
const picture = { x: floats(2, 5, 6, 3), filter: floats(3, 2, 3, 7), dy: floats(2, 3, 3, 7) };
const volume = {
  x: floats(1, 3, 5, 6, 3),
  filter: floats(2, 3, 2, 3, 7),
  dy: floats(1, 2, 3, 3, 7),
};
const depthwise = { ...picture, dy: floats(2, 3, 3, 21) };
const pooled = { ...picture, filter: floats(3, 2, 3), dy: floats(2, 3, 3, 3) };
const pooling = { filterSize: 3, strides: 2, pad: 'same' };
const normalizing = { depthRadius: 1, bias: 1, alpha: 0.5, beta: 0.75 };
const sliding = ({ x, filter }) => ({
  strides: 2,
  pad: 'same',
  inputShape: x.shape,
  filterShape: filter.shape,
});
const adamScalars = Object.fromEntries(
  'beta1 beta2 share1 share2 correction1 correction2 epsilon rate'
    .split(' ')
    .map((name) => [name, floats()]),
);
const sparse = { data: x, indices: indices(5), segmentIds: indices(5) };

/** Names, inputs, attributes. */
const ROWS = [
  ['Identity ZerosLike OnesLike Abs Neg Square Relu Relu6 Round Sqrt Rsqrt Reciprocal', { x }],
  ['Exp Expm1 Log Log1p Tanh Sigmoid Softplus Erf Elu Sign Floor Ceil IsNan IsInf IsFinite', { x }],
  ['Selu Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh', { x }],
  ['Atan2', { a: x, b: floats(18) }],
  ['ReluGrad', { dy: x, x }],
  ['AdamStep', { weights: x, gradient: x, first: x, second: x, ...adamScalars }],
  ['EluGrad', { dy: x, y: x }],
  ['BitwiseAnd', { a: indices(5), b: indices(5) }],
  ['Complex', { real: x, imag: x }],
  ['Real Imag FFT IFFT', { input: complexes(3, 67) }],
  ['ComplexAbs', { x: complexes(3, 67) }],
  ['Einsum', [x, floats(18, 6), floats(5, 5)], { equation: 'ijk,kj,ll->li' }],
  ['LogicalNot', { x: bools(4, 6) }],
  ['LeakyRelu Step', { x }, { alpha: 0.2 }],
  ['ClipByValue', { x }, { clipValueMin: 0, clipValueMax: 1 }],
  [
    'Add Sub Multiply Mod Maximum Minimum SquaredDifference Pow FloorDiv RealDiv',
    { a: x, b: floats(6, 1) },
  ],
  ['Equal NotEqual Less LessEqual Greater GreaterEqual', { a: x, b: floats(18) }],
  ['LogicalAnd LogicalOr LogicalXor', { a: bools(4, 6), b: bools(6) }],
  ['Prelu', { x, alpha: floats(18) }],
  ['Select', { condition: bools(4, 6, 18), t: x, e: x }],
  [
    'FusedBatchNorm',
    { x, mean: floats(18), variance: floats(18), scale: floats(18), offset: floats(18) },
    { varianceEpsilon: 3 },
  ],
  ['Fill', {}, { shape: [4, 6], value: 2, dtype: 'float32' }],
  ['OneHot', { indices: indices(5) }, { depth: 3, onValue: 1, offValue: 0, dtype: 'int32' }],
  ['Cast', { x }, { dtype: 'int32' }],
  ['Reshape', { x }, { shape: [24, -1] }],
  ['ExpandDims', { input: x }, { dim: 1 }],
  ['Sum Mean Prod Min', { x }, { axis: [0, 2], keepDims: false }],
  ['Max', { x }, { reductionIndices: [1], keepDims: true }],
  ['All Any', { x: bools(4, 6, 18) }, { axis: 1, keepDims: false }],
  ['ArgMin ArgMax', { x }, { axis: 1 }],
  ['Cumsum Cumprod', { x }, { axis: 1, exclusive: false, reverse: true }],
  ['Softmax', { logits: x }, { dim: -1 }],
  ['LogSoftmax', { logits: x }, { axis: 1 }],
  ['TopK', { x }, { k: 3, sorted: true }],
  ['UnsortedSegmentSum', { x, segmentIds: indices(4) }, { numSegments: 3 }],
  ['SparseSegmentSum SparseSegmentMean', sparse],
  [
    'SparseFillEmptyRows',
    { indices: indices(3, 2), values: floats(3), denseShape: list(4, 2), defaultValue: floats() },
  ],
  [
    'SparseReshape',
    { inputIndices: indices(3, 2), inputShape: list(4, 3), newShape: list(2, -1, 2) },
  ],
  ['Conv2D', { x: picture.x, filter: picture.filter }, sliding(picture)],
  [
    'FusedConv2D',
    { x: picture.x, filter: picture.filter, bias: floats(7) },
    { ...sliding(picture), activation: 'relu' },
  ],
  ['Conv2DBackpropInput', { dy: picture.dy, filter: picture.filter }, sliding(picture)],
  ['Conv2DBackpropFilter', { x: picture.x, dy: picture.dy }, sliding(picture)],
  ['Conv3D', { x: volume.x, filter: volume.filter }, sliding(volume)],
  ['Conv3DBackpropInputV2', { dy: volume.dy, filter: volume.filter }, sliding(volume)],
  ['Conv3DBackpropFilterV2', { x: volume.x, dy: volume.dy }, sliding(volume)],
  ['DepthwiseConv2dNative', { x: depthwise.x, filter: depthwise.filter }, sliding(depthwise)],
  [
    'FusedDepthwiseConv2D',
    { x: depthwise.x, filter: depthwise.filter, bias: floats(21) },
    { ...sliding(depthwise), activation: 'relu6' },
  ],
  [
    'DepthwiseConv2dNativeBackpropInput',
    { dy: depthwise.dy, filter: depthwise.filter },
    sliding(depthwise),
  ],
  ['DepthwiseConv2dNativeBackpropFilter', { x: depthwise.x, dy: depthwise.dy }, sliding(depthwise)],
  ['MaxPool AvgPool MaxPoolWithArgmax', { x: pooled.x }, pooling],
  ['MaxPoolGrad AvgPoolGrad', { input: pooled.x, dy: pooled.dy }, pooling],
  ['MaxPool3D AvgPool3D', { x: volume.x }, pooling],
  ['MaxPool3DGrad AvgPool3DGrad', { input: volume.x, dy: floats(1, 2, 3, 3, 3) }, pooling],
  ['Dilation2D', { x: pooled.x, filter: pooled.filter }, pooling],
  ['Dilation2DBackpropInput Dilation2DBackpropFilter', pooled, pooling],
  ['LRN', { x: picture.x }, normalizing],
  ['LRNGrad', { x: picture.x, y: picture.x, dy: picture.x }, normalizing],
  ['Transpose', { x }, { perm: [2, 0, 1] }],
  ['Slice', { x }, { begin: [1, 0, 2], size: [2, -1, 9] }],
  [
    'StridedSlice',
    { x },
    {
      begin: [0, 5, 1],
      end: [4, 0, 17],
      strides: [1, -2, 3],
      beginMask: 0,
      endMask: 0,
      ellipsisMask: 0,
      newAxisMask: 0,
      shrinkAxisMask: 0,
    },
  ],
  ['Reverse', { x }, { dims: [0, 2] }],
  ['Tile', { x }, { reps: [2, 1, 3] }],
  ['AddN', [x, x, x]],
  ['Concat Pack', [x, x, x], { axis: 1 }],
  ['SplitV', { x }, { numOrSizeSplits: [1, 2, 3], axis: 1 }],
  ['Unpack', { value: x }, { axis: 1 }],
  ['GatherV2', { x, indices: indices(5) }, { axis: 1, batchDims: 0 }],
  ['PadV2', { x }, { paddings: [[0, 1], ...halves], constantValue: 7 }],
  ['SpaceToBatchND', { x }, { blockShape: [2, 2], paddings: halves }],
  ['BatchToSpaceND', { x }, { blockShape: [2, 2], crops: halves }],
  ['ResizeBilinear ResizeNearestNeighbor', { images }, { size: [7, 4] }],
  ['ResizeBilinearGrad ResizeNearestNeighborGrad', { images, dy: floats(2, 7, 4, 4) }],
  [
    'CropAndResize',
    { image: images, boxes: floats(3, 4), boxInd: indices(3) },
    { cropSize: [9, 8], method: 'bilinear', extrapolationValue: 2 },
  ],
  [
    'Transform',
    { image: images, transforms: floats(1, 8) },
    { interpolation: 'bilinear', fillMode: 'reflect', fillValue: 0 },
  ],
  ['RotateWithOffset FlipLeftRight', { image: images }, { radians: 1, fillValue: 0, center: 0.5 }],
  ['DepthToSpace', { x: images }, { blockSize: 2, dataFormat: 'NHWC' }],
  ['MirrorPad', { x }, { paddings: [[0, 1], ...halves], mode: 'reflect' }],
  [
    'NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5',
    { boxes: floats(9, 4), scores: floats(9) },
    { maxOutputSize: 5, iouThreshold: 0.5, scoreThreshold: 0 },
  ],
  ['GatherNd', { params: x, indices: indices(3, 2) }],
  [
    'ScatterNd TensorScatterUpdate',
    { tensor: x, indices: indices(3, 2), updates: floats(3, 18) },
    { shape: x.shape },
  ],
  [
    'SparseToDense',
    { sparseIndices: indices(3, 2), sparseValues: floats(3), defaultValue: floats() },
    { outputShape: [4, 6] },
  ],
  ['Diag', { x: floats(2, 3) }],
  ['Unique', { x }, { axis: 1 }],
  ['SearchSorted', { sortedSequence: indices(2, 6), values: floats(2, 3) }, { side: 'left' }],
  ['Bincount DenseBincount', { x: indices(2, 5), weights: floats(2, 5) }, { size: 3 }],
  ['Range LinSpace', {}, { start: 1, stop: 9, step: 2, num: 5, dtype: 'float32' }],
  [
    'LanefoldRandom',
    { seed: indices(2) },
    { shape: [2, 5], distribution: 'normal', first: 0, second: 1 },
  ],
  ['Multinomial', { logits: floats(2, 5) }, { numSamples: 4, seed: 1, normalized: false }],
  ['BatchMatMul', product, { transposeA: false, transposeB: false }],
  [
    '_FusedMatMul',
    { ...product, bias: floats(7) },
    { transposeA: false, transposeB: false, activation: 'relu' },
  ],
  ['LanefoldQuantile', { x }, { axes: [0, 2], keepDims: false, rank: 1, fraction: 0.25 }],
  ['LanefoldSoftmax LanefoldLogSoftmax', { x }, { axis: 1 }],
];

function sampleOf(name) {
  const row = ROWS.find(([names]) => names.split(' ').includes(name));
  if (row) return { name, inputs: row[1], attrs: row[2] ?? {} };
  if (!name.startsWith('Lanefold')) throw new Error(`${name} needs a row in kernel-samples.mjs`);
  return { name, inputs: { x }, attrs: { axes: [0, 2], keepDims: false, parameter: 1.5 } };
}

/** These take a picture or a canvas, and pixels.test.mjs holds them to the rules. */
export const PIXEL_KERNELS = ['FromPixels', 'Draw'];

export const SAMPLES = [...new Set(nativeKernels.map(({ name }) => name))]
  .filter((name) => !PIXEL_KERNELS.includes(name))
  .map(sampleOf);

function tensorOf({ shape, dtype, values }) {
  if (values) return tf.tensor(values, shape, dtype);
  const size = tf.util.sizeFromShape(shape);
  if (dtype === 'string') return tf.tensor(new Array(size).fill('a'), shape, dtype);
  if (dtype === 'complex64') return tf.cast(tensorOf(floats(...shape)), dtype);
  const at = (i) =>
    dtype === 'float32' ? ((i * 37) % 101) / 25 - 1.5 : Math.floor((2 * i) / size);
  return tf.tensor(
    Array.from({ length: size }, (_, i) => at(i)),
    shape,
    dtype,
  );
}

/**
 * Runs a sample on new tensors, and disposes of them. Returns the outputs' shapes and values.
 * `afterwards` is given the inputs before the outputs are read.
 */
export function runSample({ name, inputs, attrs }, afterwards) {
  let results;
  tf.tidy(() => {
    const tensors = Array.isArray(inputs) ? [] : {};
    for (const [key, input] of Object.entries(inputs)) tensors[key] = tensorOf(input);
    const outputs = [tf.engine().runKernel(name, tensors, attrs)].flat();
    afterwards?.(Object.values(tensors));
    results = outputs.map((output) => ({
      shape: output.shape,
      dtype: output.dtype,
      values: output.dataSync(),
    }));
  });
  return results;
}
