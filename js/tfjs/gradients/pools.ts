/**
 * Gradients of pools and resizes, and of the kernels that give those. Each such kernel is linear in
 * its `dy`, and so its gradient is the forward op again, with any choice of a maximum held fixed.
 */
import {
  type AvgPoolAttrs,
  add,
  argMax,
  cast,
  concat,
  customGrad,
  type Dilation2DAttrs,
  div,
  eye,
  fill,
  gather,
  neg,
  range,
  reshape,
  reverse,
  type Tensor,
  topk,
  transpose,
} from '@tensorflow/tfjs-core';
import { isOurBackendActive } from '../hooks/engine.js';
import { flatIn, type Gradient, portablePadding, runKernel } from './gradient.js';

/** The result of `compute`, through which no gradient passes. */
const fixed = (compute: () => Tensor): Tensor =>
  customGrad(() => ({ value: compute(), gradFunc: () => [] }))();

/** Places pass through the forward kernel as float32, which counts only so far. */
function countable(places: number): number {
  if (places <= 2 ** 24) return places;
  throw new RangeError(`a second derivative of a maximum takes at most 2^24 pixels, got ${places}`);
}

/** From channels last to [batch, channel, place], and back. */
const planesOf = (x: Tensor): Tensor =>
  transpose(reshape(x, [x.shape[0], -1, x.shape.at(-1) as number]), [0, 2, 1]);
const fromPlanes = (planes: Tensor, shape: number[]): Tensor =>
  reshape(transpose(planes, [0, 2, 1]), shape);

/** As a convolution with ones, since the `AvgPoolGrad` of TF.js's backends counts the padding. */
function spreadEvenly(dy: Tensor, { shape }: Tensor, attrs: AvgPoolAttrs): Tensor {
  const { filterSize } = attrs;
  const taps = typeof filterSize === 'number' ? [filterSize, filterSize] : filterSize;
  const filter = fill([...taps, shape[3] as number, 1], 1);
  const window = { ...portablePadding(attrs), dilations: 1, inputShape: shape };
  const counts = runKernel('DepthwiseConv2dNative', { x: fill(shape, 1), filter }, window);
  return runKernel('DepthwiseConv2dNativeBackpropInput', { dy: div(dy, counts), filter }, window);
}

/** Unlike TF.js's, this hands on `dimRoundingMode`. */
const avgPool: Gradient = {
  kernelName: 'AvgPool',
  inputsToSave: ['x'],
  gradFunc: (dy: Tensor, [input]: [Tensor], attrs: AvgPoolAttrs) => ({
    x: () =>
      isOurBackendActive()
        ? runKernel('AvgPoolGrad', { dy, input }, attrs)
        : spreadEvenly(dy, input, attrs),
  }),
};

const maxPool = (kernelName: string): Gradient => ({
  kernelName,
  inputsToSave: ['x'],
  outputsToSave: [true],
  gradFunc: (dys: Tensor | Tensor[], [input, output]: Tensor[], attrs: object) => ({
    x: () =>
      runKernel(
        'MaxPoolGrad',
        { dy: [dys].flat()[0] as Tensor, input, output },
        portablePadding(attrs),
      ),
  }),
});

/** Of the gradient of a linear op. `shaping` is its input that only gives a shape. */
const ofLinear = (forward: string, input: string, shaping: string): Gradient => ({
  kernelName: `${forward}Grad`,
  gradFunc: (given: Tensor, _: [], attrs: object) => ({
    dy: () => runKernel(forward, { [input]: given }, attrs),
    [shaping]: flatIn(given),
  }),
});

/** Pools the ranks of a plane's values, which never tie, to learn where each maximum lies. */
function placesOfMaxima(forward: string, x: Tensor, attrs: object, tie: 'first' | 'last'): Tensor {
  const planes = planesOf(x);
  const count = countable(planes.shape[2] as number);
  const order =
    tie === 'first' ? topk(planes, count).indices : reverse(topk(neg(planes), count).indices, 2);
  const ranks = cast(topk(neg(order), count).indices, 'float32');
  const best = neg(runKernel(forward, { x: fromPlanes(neg(ranks), x.shape) }, attrs));
  return gather(order, cast(planesOf(best), 'int32'), 2, 2);
}

const ofMaxPool = (forward: string, tie: 'first' | 'last'): Gradient => ({
  kernelName: `${forward}Grad`,
  inputsToSave: ['input', 'dy'],
  gradFunc: (given: Tensor, [x, dy]: Tensor[], attrs: object) => ({
    dy() {
      if (dy.size === 0) return fill(dy.shape, 0);
      const places = fixed(() => placesOfMaxima(forward, x, attrs, tie));
      return fromPlanes(gather(planesOf(given), places, 2, 2), dy.shape);
    },
    input: flatIn(x),
    output: flatIn(dy),
  }),
});

/** Each window of `x`, as [batch, window, tap, channel], with `outside` in the padding. */
function windowsOf(x: Tensor, filter: Tensor, attrs: Dilation2DAttrs, outside: number): Tensor {
  const [batch, height, width, channels] = x.shape;
  const taps = filter.size / channels;
  const picker = reshape(eye(taps), [...filter.shape.slice(0, 2), 1, taps]);
  const numbers = reshape(range(1, countable(height * width) + 1), [1, height, width, 1]);
  const places = runKernel(
    'Conv2D',
    { x: numbers, filter: picker },
    { ...attrs, dataFormat: 'NHWC' },
  );
  const pixels = concat(
    [fill([batch, 1, channels], outside), reshape(x, [batch, -1, channels])],
    1,
  );
  return gather(pixels, cast(reshape(places, [-1, taps]), 'int32'), 1);
}

const ofDilation = (to: 'Input' | 'Filter'): Gradient => ({
  kernelName: `Dilation2DBackprop${to}`,
  inputsToSave: ['x', 'filter', 'dy'],
  gradFunc: (given: Tensor, [x, filter, dy]: Tensor[], attrs: Dilation2DAttrs) => ({
    dy() {
      if (dy.size === 0) return fill(dy.shape, 0);
      const byTap = (taps: Tensor) => reshape(taps, [-1, dy.shape[3] as number]);
      const best = fixed(() =>
        argMax(add(windowsOf(x, filter, attrs, -Infinity), byTap(filter)), 2),
      );
      const windows = windowsOf(to === 'Input' ? given : fill(x.shape, 0), filter, attrs, 0);
      const slopes = to === 'Input' ? windows : add(windows, byTap(given));
      return reshape(gather(transpose(slopes, [0, 1, 3, 2]), best, 3, 3), dy.shape);
    },
    x: flatIn(x),
    filter: flatIn(filter),
  }),
});

export const poolGradients: Gradient[] = [
  avgPool,
  maxPool('MaxPool'),
  maxPool('MaxPoolWithArgmax'),
  ofLinear('AvgPool', 'x', 'input'),
  ofLinear('AvgPool3D', 'x', 'input'),
  ofLinear('ResizeBilinear', 'images', 'images'),
  ofLinear('ResizeNearestNeighbor', 'images', 'images'),
  ofMaxPool('MaxPool', 'first'),
  ofMaxPool('MaxPool3D', 'last'),
  ofDilation('Input'),
  ofDilation('Filter'),
];
