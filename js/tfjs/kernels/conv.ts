import type { TensorInfo } from '@tensorflow/tfjs-core';
import { show } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat, type Operand } from '../command-writer.js';
import {
  runConv,
  runConvFilterGradient,
  runConvInputGradient,
  runDepthwise,
  runDepthwiseFilterGradient,
  runDepthwiseInputGradient,
  runSlice,
  runTranspose,
} from '../commands.js';
import {
  type EpilogueAttrs,
  type EpilogueInputs,
  packedWeights,
  withEpilogue,
} from './epilogue.js';
import type { NativeKernel } from './kernel.js';
import { isPointwise, multiplyInIntegers, suitsIntegers } from './quantized.js';

import {
  checkGradientShape,
  type Geometry,
  geometryOf,
  outputShape,
  type WindowAttrs,
  windowFields,
} from './window.js';
import { tileSideFor, transformedFilter } from './winograd.js';

const spatialAxes = ({ axes }: Geometry, first: number): number[] => axes.map((_, i) => first + i);

function channelsLastTemporary(call: Call, { shape }: Operand): Operand {
  return call.temporary([shape[0], ...shape.slice(2), shape[1]], 'float32');
}

/** The values of `tensor` as the kernels take them: floats, with the channels last. */
function channelsLastInput(call: Call, geometry: Geometry, tensor: TensorInfo): Operand {
  const input = call.input(tensor, 'float32');
  if (!geometry.channelsFirst) return input;
  const output = channelsLastTemporary(call, input);
  runTranspose(call, { input, permutation: [0, ...spatialAxes(geometry, 2), 1], output });
  return output;
}

/** Fills `output` with what `write` puts into an operand that has the channels last. */
function writeChannelsLast(
  call: Call,
  geometry: Geometry,
  output: Operand,
  write: (channelsLast: Operand) => void,
): void {
  const input = geometry.channelsFirst ? channelsLastTemporary(call, output) : output;
  write(input);
  if (input === output) return;
  const permutation = [0, output.shape.length - 1, ...spatialAxes(geometry, 1)];
  runTranspose(call, { input, permutation, output });
}

/** Dense or depthwise. The two have commands with the same fields, but for those of speed. */
interface Family {
  rank: 2 | 3;
  outputChannels(filter: readonly number[], op: string): number;
  pack?: typeof packedWeights;
  tileSide?: typeof tileSideFor;
  forward: typeof runConv;
  inputGradient: typeof runConvInputGradient;
  filterGradient: typeof runConvFilterGradient;
}

/**
 * With one input channel, dense and depthwise are the same. The depthwise loops are then faster for
 * a small filter with one or two outputs, and the dense ones for any other.
 */
const orByFilter =
  (run: typeof runConv): typeof runConv =>
  (call, fields) => {
    const { shape, size } = fields.filter;
    if (shape[2] !== 1 || size === 0) return run(call, fields);
    return (shape[3] <= 2 && size <= 50 ? runDepthwise : runConv)(call, fields);
  };

const DENSE_2D: Family = {
  rank: 2,
  outputChannels: (filter) => filter[filter.length - 1],
  pack: packedWeights,
  tileSide: tileSideFor,
  forward: orByFilter(runConv),
  inputGradient: runConvInputGradient,
  filterGradient: runConvFilterGradient,
};

const DENSE_3D: Family = { ...DENSE_2D, rank: 3, forward: runConv };

const DEPTHWISE: Family = {
  rank: 2,
  outputChannels(filter, op) {
    if (filter[3] > 0) return filter[2] * filter[3];
    throw new RangeError(`${op}: a filter of shape ${show(filter)} has a multiplier of 0`);
  },
  forward: orByFilter(runDepthwise),
  inputGradient: runDepthwiseInputGradient,
  filterGradient: runDepthwiseFilterGradient,
};

/** Checks the filter against the input, and gives the shape of the forward op's output too. */
function convolutionOf(
  { op }: Call,
  { rank, outputChannels }: Family,
  input: readonly number[],
  filter: readonly number[],
  attrs: WindowAttrs,
): { geometry: Geometry; shape: number[] } {
  if (filter.length !== rank + 2) {
    throw new RangeError(`${op}: a filter of shape ${show(filter)} must have rank ${rank + 2}`);
  }
  const geometry = geometryOf(op, rank, input, filter, attrs);
  if (filter[rank] !== geometry.channels) {
    throw new RangeError(
      `${op}: a filter of shape ${show(filter)} takes ${filter[rank]} channels, but an input of ` +
        `shape ${show(input)} has ${geometry.channels}`,
    );
  }
  return { geometry, shape: outputShape(geometry, outputChannels(filter, op)) };
}

const forward = (
  name: string,
  family: Family,
): NativeKernel<
  { x: TensorInfo; filter: TensorInfo } & EpilogueInputs,
  WindowAttrs & EpilogueAttrs
> => ({
  name,
  run(call, inputs, attrs) {
    const { geometry, shape } = convolutionOf(
      call,
      family,
      inputs.x.shape,
      inputs.filter.shape,
      attrs,
    );
    const input = channelsLastInput(call, geometry, inputs.x);
    const filter = call.input(inputs.filter, 'float32');
    const result = call.output(shape, 'float32');
    if (family !== DEPTHWISE && isPointwise(geometry) && suitsIntegers(filter.shape, false)) {
      withEpilogue(call, inputs, attrs, result, geometry.channelsFirst, (epilogue) =>
        writeChannelsLast(call, geometry, result, (output) =>
          multiplyInIntegers(call, input, inputs.filter, false, epilogue, output),
        ),
      );
      return result.tensor;
    }
    const tileSide = family.tileSide?.(geometry, filter.shape, 'outputs') ?? 1;
    const packed =
      tileSide > 1
        ? transformedFilter(call, inputs.filter, filter, tileSide)
        : family.pack?.(call, inputs.filter, filter, input);
    const window = windowFields(geometry);
    withEpilogue(call, inputs, attrs, result, geometry.channelsFirst, (epilogue) =>
      writeChannelsLast(call, geometry, result, (output) =>
        family.forward(call, { input, filter, packed, window, epilogue, output, tileSide }),
      ),
    );
    return result.tensor;
  },
});

/** `tf.conv2dTranspose` takes a picture that is larger than `shape`, and ignores the excess. */
function gradientWithin(call: Call, geometry: Geometry, dy: TensorInfo, shape: number[]): Operand {
  const first = geometry.channelsFirst ? 2 : 1;
  const isSpatial = (axis: number) => axis >= first && axis < first + geometry.axes.length;
  const covers = (extent: number, axis: number) =>
    isSpatial(axis) ? extent >= shape[axis] : extent === shape[axis];
  if (dy.shape.length !== shape.length || !dy.shape.every(covers)) {
    checkGradientShape(call.op, dy.shape, shape);
  }
  const input = channelsLastInput(call, geometry, dy);
  if (dy.shape.every((n, axis) => n === shape[axis])) return input;
  const sizes = input.shape.map((n, axis) => geometry.axes[axis - 1]?.outputs ?? n);
  const output = call.temporary(sizes, 'float32');
  runSlice(call, {
    input,
    begin: sizes.map(() => 0),
    steps: sizes.map(() => 1),
    sizes,
    output: flat(output),
  });
  return output;
}

const inputGradient = (
  name: string,
  family: Family,
): NativeKernel<
  { dy: TensorInfo; filter: TensorInfo },
  WindowAttrs & { inputShape: number[] }
> => ({
  name,
  run(call, { dy, filter }, attrs) {
    const result = call.output(attrs.inputShape, 'float32');
    const { geometry, shape } = convolutionOf(call, family, result.shape, filter.shape, attrs);
    const outputGradient = gradientWithin(call, geometry, dy, shape);
    writeChannelsLast(call, geometry, result, (output) =>
      family.inputGradient(call, {
        outputGradient,
        filter: call.input(filter, 'float32'),
        window: windowFields(geometry),
        inputGradient: output,
        tileSide: family.tileSide?.(geometry, filter.shape, 'extent') ?? 1,
      }),
    );
    return result.tensor;
  },
});

const filterGradient = (
  name: string,
  family: Family,
): NativeKernel<{ x: TensorInfo; dy: TensorInfo }, WindowAttrs & { filterShape: number[] }> => ({
  name,
  run(call, { x, dy }, attrs) {
    const result = call.output(attrs.filterShape, 'float32');
    const { geometry, shape } = convolutionOf(call, family, x.shape, result.shape, attrs);
    checkGradientShape(call.op, dy.shape, shape);
    family.filterGradient(call, {
      input: channelsLastInput(call, geometry, x),
      outputGradient: channelsLastInput(call, geometry, dy),
      window: windowFields(geometry),
      filterGradient: result,
    });
    return result.tensor;
  },
});

export const convKernels: NativeKernel[] = [
  forward('Conv2D', DENSE_2D),
  forward('FusedConv2D', DENSE_2D),
  forward('Conv3D', DENSE_3D),
  inputGradient('Conv2DBackpropInput', DENSE_2D),
  inputGradient('Conv3DBackpropInputV2', DENSE_3D),
  filterGradient('Conv2DBackpropFilter', DENSE_2D),
  filterGradient('Conv3DBackpropFilterV2', DENSE_3D),
  forward('DepthwiseConv2dNative', DEPTHWISE),
  forward('FusedDepthwiseConv2D', DEPTHWISE),
  inputGradient('DepthwiseConv2dNativeBackpropInput', DEPTHWISE),
  filterGradient('DepthwiseConv2dNativeBackpropFilter', DEPTHWISE),
];
