/**
 * Gradients of convolutions. These hand the forward op's attributes on whole, where TF.js's refuse
 * `dilations`, and drop `dimRoundingMode` or `dataFormat`.
 */
import type { Tensor } from '@tensorflow/tfjs-core';
import { isOurBackendActive } from '../hooks/engine.js';
import { type Gradient, runKernel } from './gradient.js';

type Pair = [Tensor, Tensor];

interface Geometry {
  dilations?: number | number[];
  strides?: number | number[];
  pad?: unknown;
  inputShape?: number[];
  filterShape?: number[];
}

/**
 * The backward kernels of TF.js's backends ignore `dilations`. In 3-D, they also turn 'same' padding
 * into a crop where a stride exceeds the filter.
 */
function needsOurKernels({ dilations = 1, strides = 1, pad }: Geometry, filter: number[]): boolean {
  const skips = (taps: number, axis: number) =>
    (typeof strides === 'number' ? strides : strides[axis]) > taps;
  const isCropped = filter.length === 5 && pad === 'same' && filter.slice(0, 3).some(skips);
  return isCropped || [dilations].flat().some((dilation) => dilation > 1);
}

function run(name: string, inputs: Record<string, Tensor>, attrs: Geometry): Tensor {
  if (!isOurBackendActive() && needsOurKernels(attrs, attrs.filterShape ?? inputs.filter.shape)) {
    throw new Error(
      `${name}: with these dilations or strides, the gradient needs Lanefold's backend`,
    );
  }
  return runKernel(name, inputs, attrs);
}

/**
 * A convolution and its two backward kernels are the three derivatives of one sum of x × filter ×
 * dy. So the gradients of each are the other two, to any order.
 */
function convolution(forward: string, toInput: string, toFilter: string): Gradient[] {
  const output = (x: Tensor, filter: Tensor, attrs: object) =>
    run(forward, { x, filter }, { dilations: 1, ...attrs });
  const inputLike = ({ shape }: Tensor, dy: Tensor, filter: Tensor, attrs: object) =>
    run(toInput, { dy, filter }, { ...attrs, inputShape: shape });
  const filterLike = ({ shape }: Tensor, x: Tensor, dy: Tensor, attrs: object) =>
    run(toFilter, { x, dy }, { ...attrs, filterShape: shape });
  return [
    {
      kernelName: forward,
      inputsToSave: ['x', 'filter'],
      gradFunc: (dy: Tensor, [x, filter]: Pair, attrs: object) => ({
        x: () => inputLike(x, dy, filter, attrs),
        filter: () => filterLike(filter, x, dy, attrs),
      }),
    },
    {
      kernelName: toInput,
      inputsToSave: ['dy', 'filter'],
      gradFunc: (x: Tensor, [dy, filter]: Pair, attrs: object) => ({
        dy: () => output(x, filter, attrs),
        filter: () => filterLike(filter, x, dy, attrs),
      }),
    },
    {
      kernelName: toFilter,
      inputsToSave: ['x', 'dy'],
      gradFunc: (filter: Tensor, [x, dy]: Pair, attrs: object) => ({
        x: () => inputLike(x, dy, filter, attrs),
        dy: () => output(x, filter, attrs),
      }),
    },
  ];
}

export const convolutionGradients: Gradient[] = [
  ...convolution('Conv2D', 'Conv2DBackpropInput', 'Conv2DBackpropFilter'),
  ...convolution('Conv3D', 'Conv3DBackpropInputV2', 'Conv3DBackpropFilterV2'),
  ...convolution(
    'DepthwiseConv2dNative',
    'DepthwiseConv2dNativeBackpropInput',
    'DepthwiseConv2dNativeBackpropFilter',
  ),
];
