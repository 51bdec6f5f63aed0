/**
 * Gradients of convolutions. These hand the forward op's attributes on whole, where TF.js's refuse
 * `dilations`, and drop `dimRoundingMode` or `dataFormat`.
 */
import type { Tensor } from '@tensorflow/tfjs-core';
import { isOurBackendActive } from '../hooks/engine.js';
import { type Gradient, portablePadding, runKernel } from './gradient.js';

type Pair = [Tensor, Tensor];

interface Geometry {
  dilations?: number | number[];
  strides?: number | number[];
  pad?: unknown;
  dataFormat?: string;
  inputShape?: number[];
  filterShape?: number[];
}

/**
 * The backward kernels of TF.js's backends ignore `dilations`, and the depthwise ones `dataFormat`.
 * In 3-D, they turn 'same' padding into a crop where the last window ends short of the input.
 */
function needsOurKernels(name: string, attrs: Geometry, x: number[], filter: number[]): boolean {
  const { dilations = 1, strides = 1, pad } = attrs;
  const endsShort = (axis: number) =>
    (x[axis + 1] - 1) % (typeof strides === 'number' ? strides : strides[axis]) >= filter[axis];
  const isCropped = x.length === 5 && pad === 'same' && [0, 1, 2].some(endsShort);
  const isMisread = name.startsWith('Depthwise') && attrs.dataFormat === 'NCHW';
  return isCropped || isMisread || [dilations].flat().some((dilation) => dilation > 1);
}

function run(name: string, inputs: Record<string, Tensor>, attrs: Geometry): Tensor {
  if (isOurBackendActive()) return runKernel(name, inputs, attrs);
  const x = inputs.x?.shape ?? (attrs.inputShape as number[]);
  if (needsOurKernels(name, attrs, x, attrs.filterShape ?? inputs.filter.shape)) {
    throw new Error(
      `${name}: with these dilations, strides or channels, the gradient needs Lanefold's backend`,
    );
  }
  return runKernel(name, inputs, x.length === 4 ? portablePadding(attrs) : attrs);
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
