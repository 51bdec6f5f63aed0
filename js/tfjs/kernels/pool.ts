/** Max and average pooling, and morphological dilation, which is max pooling with weights. */
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { show } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat, type Operand } from '../command-writer.js';
import {
  type PoolOp,
  runCast,
  runMeanPoolGradient,
  runPool,
  runWinners,
  runWinnersFilterGradient,
  runWinnersInputGradient,
  type Tie,
  type WindowFields,
} from '../commands.js';
import type { HeapDtype } from '../dtypes.js';
import type { NativeKernel } from './kernel.js';
import { poolInStages } from './pool-stages.js';
import { reduce } from './reduce.js';
import {
  checkGradientShape,
  geometryOf,
  outputShape,
  type PerAxis,
  type WindowAttrs,
  type WindowAxis,
  windowFields,
} from './window.js';

type Rank = 2 | 3;
type PoolAttrs = WindowAttrs & { filterSize: PerAxis };

interface Pooling {
  /** The shape of the forward op's output. */
  shape: number[];
  taps: number[];
  window: WindowFields;
  axes: WindowAxis[];
}

/** Whether the axis has one window, which covers it. */
const covers = ({ extent, taps, dilation, padding, outputs }: WindowAxis): boolean =>
  outputs === 1 && extent > 0 && dilation === 1 && taps - padding >= extent;

function poolingOf(
  { op }: Call,
  rank: Rank,
  x: TensorInfo,
  taps: PerAxis,
  attrs: WindowAttrs,
): Pooling {
  // TF.js specifies an empty result for a window that does not fit a volume.
  const geometry = geometryOf(op, rank, x.shape, taps, attrs, rank === 3);
  if (geometry.channelsFirst) {
    throw new RangeError(`${op}: dataFormat ${show(attrs.dataFormat)} must have the channels last`);
  }
  // It also specifies that a 1×1 window which keeps a picture's shape keeps the picture.
  if (
    rank === 2 &&
    geometry.axes.every((axis) => axis.taps === 1 && axis.outputs === axis.extent)
  ) {
    for (const axis of geometry.axes) Object.assign(axis, { stride: 1, padding: 0 });
  }
  return {
    shape: outputShape(geometry, geometry.channels),
    taps: geometry.axes.map((axis) => axis.taps),
    window: windowFields(geometry),
    axes: geometry.axes,
  };
}

/** The gradient of an output of `shape`. */
function outputGradientOf(call: Call, dy: TensorInfo, shape: number[]): Operand {
  checkGradientShape(call.op, dy.shape, shape);
  return call.input(dy, 'float32');
}

/** The type that values are pooled as. */
const workingType = (call: Call, x: TensorInfo): HeapDtype =>
  call.dtypeOf(x) === 'float32' ? 'float32' : 'int32';

/** A tensor of the type of `x`, from what `write` puts into an operand of type `working`. */
function resultLike(
  call: Call,
  x: TensorInfo,
  shape: number[],
  working: HeapDtype,
  write: (output: Operand) => void,
): TensorInfo {
  const result = call.output(shape, call.dtypeOf(x));
  const output = result.dtype === working ? result : call.temporary(shape, working);
  write(output);
  if (output !== result) runCast(call, { input: flat(output), output: flat(result) });
  return result.tensor;
}

const pool = (
  name: string,
  rank: Rank,
  op: PoolOp,
): NativeKernel<{ x: TensorInfo }, PoolAttrs> => ({
  name,
  run(call, { x }, attrs) {
    const { shape, taps, window, axes } = poolingOf(call, rank, x, attrs.filterSize, attrs);
    if (axes.every(covers) && x.dtype === 'float32') {
      return reduce(call, op, x, rank === 2 ? [1, 2] : [1, 2, 3], true);
    }
    const input = call.input(x, workingType(call, x));
    const isPicture = rank === 2 && input.dtype === 'float32';
    return resultLike(call, x, shape, input.dtype, (output) => {
      if (isPicture && poolInStages(call, op, input, axes, output)) return;
      runPool(call, { op, input, taps, window, output });
    });
  },
});

type GradientKernel = NativeKernel<{ dy: TensorInfo; input: TensorInfo }, PoolAttrs>;

const meanGradient = (name: string, rank: Rank): GradientKernel => ({
  name,
  run(call, { dy, input }, attrs) {
    const { shape, taps, window } = poolingOf(call, rank, input, attrs.filterSize, attrs);
    const outputGradient = outputGradientOf(call, dy, shape);
    const inputGradient = call.output(input.shape, 'float32');
    runMeanPoolGradient(call, { taps, window, outputGradient, inputGradient });
    return inputGradient.tensor;
  },
});

const maxGradient = (name: string, rank: Rank, tie: Tie): GradientKernel => ({
  name,
  run(call, inputs, attrs) {
    const { shape, taps, window } = poolingOf(call, rank, inputs.input, attrs.filterSize, attrs);
    const input = call.input(inputs.input, 'float32');
    const outputGradient = outputGradientOf(call, inputs.dy, shape);
    const inputGradient = call.output(inputs.input.shape, 'float32');
    runWinnersInputGradient(call, { taps, window, input, outputGradient, tie, inputGradient });
    return inputGradient.tensor;
  },
});

const withArgmax: NativeKernel<{ x: TensorInfo }, PoolAttrs & { includeBatchInIndex: boolean }> = {
  name: 'MaxPoolWithArgmax',
  run(call, { x }, attrs) {
    const { shape, taps, window } = poolingOf(call, 2, x, attrs.filterSize, attrs);
    const input = call.input(x, workingType(call, x));
    const indices = call.output(shape, 'int32');
    const origin = attrs.includeBatchInIndex ? 'batch' : 'picture';
    const maxima = resultLike(call, x, shape, input.dtype, (output) =>
      runWinners(call, { taps, window, input, output, indices, origin }),
    );
    return [maxima, indices.tensor];
  },
};

interface DilationInputs {
  x: TensorInfo;
  filter: TensorInfo;
}

function dilationOf(call: Call, { x, filter }: DilationInputs, attrs: WindowAttrs, as: HeapDtype) {
  if (filter.shape.length !== 3 || filter.shape[2] !== x.shape[3]) {
    throw new RangeError(
      `${call.op}: a filter of shape ${show(filter.shape)} must have a height, a width and the ` +
        `channels of an input of shape ${show(x.shape)}`,
    );
  }
  const { shape, taps, window } = poolingOf(call, 2, x, filter.shape, attrs);
  return { shape, taps, window, input: call.input(x, as), filter: call.input(filter, as) };
}

const dilation: NativeKernel<DilationInputs, WindowAttrs> = {
  name: 'Dilation2D',
  run(call, inputs, attrs) {
    const working = inputs.filter.dtype === 'float32' ? 'float32' : workingType(call, inputs.x);
    const { shape, taps, window, input, filter } = dilationOf(call, inputs, attrs, working);
    return resultLike(call, inputs.x, shape, working, (output) =>
      runWinners(call, { taps, window, input, filter, output, origin: 'batch' }),
    );
  },
};

type DilationGradientKernel = NativeKernel<DilationInputs & { dy: TensorInfo }, WindowAttrs>;

const dilationInputGradient: DilationGradientKernel = {
  name: 'Dilation2DBackpropInput',
  run(call, inputs, attrs) {
    const { shape, taps, window, input, filter } = dilationOf(call, inputs, attrs, 'float32');
    const outputGradient = outputGradientOf(call, inputs.dy, shape);
    const inputGradient = call.output(inputs.x.shape, 'float32');
    runWinnersInputGradient(call, {
      taps,
      window,
      input,
      filter,
      outputGradient,
      tie: 'first',
      inputGradient,
    });
    return inputGradient.tensor;
  },
};

const dilationFilterGradient: DilationGradientKernel = {
  name: 'Dilation2DBackpropFilter',
  run(call, inputs, attrs) {
    const { shape, taps, window, input, filter } = dilationOf(call, inputs, attrs, 'float32');
    const outputGradient = outputGradientOf(call, inputs.dy, shape);
    const filterGradient = call.output(inputs.filter.shape, 'float32');
    runWinnersFilterGradient(call, { taps, window, input, filter, outputGradient, filterGradient });
    return filterGradient.tensor;
  },
};

export const poolKernels: NativeKernel[] = [
  pool('MaxPool', 2, 'max'),
  pool('MaxPool3D', 3, 'max'),
  pool('AvgPool', 2, 'mean'),
  pool('AvgPool3D', 3, 'mean'),
  // In TF.js a tie goes to the first maximum in 2-D and to the last in 3-D, and its specs test both.
  maxGradient('MaxPoolGrad', 2, 'first'),
  maxGradient('MaxPool3DGrad', 3, 'last'),
  meanGradient('AvgPoolGrad', 2),
  meanGradient('AvgPool3DGrad', 3),
  withArgmax,
  dilation,
  dilationInputGradient,
  dilationFilterGradient,
];
