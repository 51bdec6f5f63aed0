/** The products in 16-bit integers that `precision: 'medium'` allows. */
import type { TensorInfo } from '@tensorflow/tfjs-core';
import type { Call } from '../call.js';
import { type Operand, reshaped } from '../command-writer.js';
import { type EpilogueFields, runQuantizedProduct, runQuantizeWeights } from '../commands.js';
import { settings } from '../config.js';
import { isWithinGradient } from '../hooks/engine.js';
import type { Geometry } from './window.js';

/** Below these sizes, rounding the rows and scaling the sums cost what the integers save. */
const LEAST_DEPTH = 64;
const LEAST_COLUMNS = 64;
const LEAST_WEIGHTS = 16384;

/** The depth and the columns of the matrix that is the last two axes of `shape`. */
function sidesOf(shape: readonly number[], transposed: boolean): [number, number] {
  const [outer, inner] = shape.slice(-2);
  return transposed ? [inner, outer] : [outer, inner];
}

/** Whether a product with weights of this shape, which are one matrix, is taken in integers. */
export function suitsIntegers(shape: readonly number[], transposed: boolean): boolean {
  if (settings.precision !== 'medium' || isWithinGradient()) return false;
  const [depth, columns] = sidesOf(shape, transposed);
  return depth >= LEAST_DEPTH && columns >= LEAST_COLUMNS && depth * columns >= LEAST_WEIGHTS;
}

/** Whether each window is the pixel of its own output, which makes a convolution a product. */
export const isPointwise = ({ axes }: Geometry): boolean =>
  axes.every((axis) => axis.taps === 1 && axis.stride === 1 && axis.outputs === axis.extent);

/** Multiplies the last axis of `input` by the matrix that is the last two axes of `tensor`. */
export function multiplyInIntegers(
  call: Call,
  input: Operand,
  tensor: TensorInfo,
  transposed: boolean,
  epilogue: EpilogueFields,
  output: Operand,
): void {
  const weights = reshaped(call.input(tensor, 'float32'), tensor.shape.slice(-2));
  const [depth, columns] = sidesOf(tensor.shape, transposed);
  // The size that QuantizeWeightsCommand asks for.
  const shape = [16 * Math.ceil(columns / 16), 4 * Math.ceil(depth / 8) + Math.ceil(depth / 512)];
  const quantized = call.derived(tensor, `quantized ${transposed}`, shape, (to) =>
    runQuantizeWeights(call, { weights, transposed, output: to }),
  );
  runQuantizedProduct(call, { input, weights, quantized, transposed, epilogue, output });
}
