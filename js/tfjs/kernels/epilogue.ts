/** What the kernels of `tf.fused` share: their bias and activation, and their packed weights. */
import type { TensorInfo } from '@tensorflow/tfjs-core';
import { show, sizeOf } from '../../common/shapes.js';
import type { Call } from '../call.js';
import { flat, type Operand, reshaped } from '../command-writer.js';
import {
  type Activation,
  type BinaryOp,
  type EpilogueFields,
  runBinary,
  runPackWeights,
  runUnary,
} from '../commands.js';
import { broadcastShape } from './elementwise.js';

export interface EpilogueInputs {
  bias?: TensorInfo;
  preluActivationWeights?: TensorInfo;
}

export interface EpilogueAttrs {
  activation?: string;
  leakyreluAlpha?: number;
}

export const NO_EPILOGUE: EpilogueFields = { activation: 'linear', slope: 0 };

const ACTIVATIONS = new Map<string, Activation>([
  ['linear', 'linear'],
  ['relu', 'relu'],
  ['relu6', 'relu6'],
  ['elu', 'elu'],
  ['leakyrelu', 'leakyRelu'],
  ['sigmoid', 'sigmoid'],
  ['prelu', 'prelu'],
]);

/** The slope of `leakyrelu` if none is given. */
export const DEFAULT_SLOPE = 0.2;

export function activationOf(
  { op }: Call,
  inputs: EpilogueInputs,
  attrs: EpilogueAttrs,
): Activation {
  const activation = ACTIVATIONS.get(attrs.activation ?? 'linear');
  if (activation === undefined) {
    throw new RangeError(`${op}: activation ${show(attrs.activation)} is unknown`);
  }
  if (activation === 'prelu' && !inputs.preluActivationWeights) {
    throw new TypeError(`${op}: activation "prelu" needs preluActivationWeights`);
  }
  return activation;
}

/** Whether `operand`, if there is one, has a value for each place on the last axis of `output`. */
function isPerChannel(operand: Operand | undefined, { shape }: Operand): boolean {
  const channels = shape[shape.length - 1];
  return !operand || (operand.size === channels && (operand.shape.at(-1) ?? 1) === channels);
}

/** Replaces `output` with `op` of it and `operand`, which must not enlarge it. */
function combineInPlace(call: Call, op: BinaryOp, output: Operand, operand: Operand): void {
  const joint = broadcastShape(call.op, output.shape, operand.shape);
  if (sizeOf(joint) !== output.size) {
    throw new RangeError(
      `${call.op}: shape ${show(operand.shape)} does not broadcast to the product's ${show(output.shape)}`,
    );
  }
  runBinary(call, { op, a: output, b: operand, output: reshaped(output, joint) });
}

/**
 * Has `write` fill `output`, and applies the bias and the activation: as the epilogue that
 * `write` is given if they go by the last axis, and otherwise afterwards.
 */
export function withEpilogue(
  call: Call,
  inputs: EpilogueInputs,
  attrs: EpilogueAttrs,
  output: Operand,
  channelsFirst: boolean,
  write: (epilogue: EpilogueFields) => void,
): void {
  const activation = activationOf(call, inputs, attrs);
  const slope = attrs.leakyreluAlpha ?? DEFAULT_SLOPE;
  const floats = (tensor?: TensorInfo) => (tensor ? call.input(tensor, 'float32') : undefined);
  const bias = floats(inputs.bias);
  const slopes = activation === 'prelu' ? floats(inputs.preluActivationWeights) : undefined;
  if (!channelsFirst && isPerChannel(bias, output) && isPerChannel(slopes, output)) {
    write({ bias, activation, slope, slopes });
    return;
  }

  write(NO_EPILOGUE);
  // A vector has a value for each channel, whichever axis holds the channels.
  const aligned = (operand: Operand): Operand =>
    channelsFirst && operand.shape.length === 1 ? reshaped(operand, [operand.size, 1, 1]) : operand;
  if (bias) combineInPlace(call, 'add', output, aligned(bias));
  if (slopes) combineInPlace(call, 'prelu', output, aligned(slopes));
  if (activation === 'linear' || activation === 'prelu') return;
  const values = flat(output);
  runUnary(call, { op: activation, input: values, first: slope, second: 0, output: values });
}

/** Fewer weights than this are packed anew in less time than it takes to look them up. */
const LEAST_PACKED = 16384;

/** The packed form of `weights`, if packing pays for this `input` and the backend keeps one. */
export function packedWeights(
  call: Call,
  tensor: TensorInfo,
  weights: Operand,
  input: Operand,
): Operand | undefined {
  const columns = weights.shape[weights.shape.length - 1];
  // A single panel is packed as it is, and a single row reads the weights where they lie.
  if (weights.size < LEAST_PACKED || columns <= 16 || input.size * columns === weights.size) {
    return undefined;
  }
  return call.derived(tensor, 'packed', weights.shape, (to) =>
    runPackWeights(call, { weights, output: to }),
  );
}
