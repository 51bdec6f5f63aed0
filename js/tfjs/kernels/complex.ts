/**
 * The kernels of complex64 tensors. Each tensor is a pair of float32 ones, so most of these run a
 * real kernel on both. They accept only calls that have something complex about them.
 */
import type { CastAttrs, FillAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import type { Parts } from '../backend/complex.js';
import type { Call } from '../call.js';
import { flat, reshaped } from '../command-writer.js';
import { runBinary, runComplexProduct, runFft } from '../commands.js';
import { cast } from './cast.js';
import { broadcastShape } from './elementwise.js';
import { filled } from './fill.js';
import type { NativeKernel } from './kernel.js';

type Inputs = Record<string, TensorInfo>;

const isComplex = ({ dtype }: Partial<TensorInfo>): boolean => dtype === 'complex64';
const anyComplex = (inputs: Inputs): boolean => Object.values(inputs).some(isComplex);

function partsOf(call: Call, tensor: TensorInfo): Parts {
  if (isComplex(tensor)) return call.complex.parts(tensor);
  throw new TypeError(`${call.op}: dtype ${tensor.dtype} is not complex64`);
}

/** Another reference to `x`, or a converted copy. */
const asFloats = (call: Call, x: TensorInfo): TensorInfo =>
  cast.run(call, { x }, { dtype: 'float32' }) as TensorInfo;

const operandsOf = (call: Call, tensor: TensorInfo) => {
  const [real, imag] = partsOf(call, tensor).map((part) => call.input(part));
  return { real, imag };
};

const complex: NativeKernel<Inputs> = {
  name: 'Complex',
  run(call, { real, imag }) {
    // A copy can fail, and a reference that had been taken by then would be lost.
    const isLater = real.dtype === 'float32';
    const first = asFloats(call, isLater ? imag : real);
    const second = asFloats(call, isLater ? real : imag);
    return call.complex.join(isLater ? [second, first] : [first, second]);
  },
};

const part = (name: string, index: 0 | 1): NativeKernel<Inputs> => ({
  name,
  run: (call, { input }) => call.alias(partsOf(call, input)[index], input.shape),
});

const complexAbs: NativeKernel<Inputs> = {
  name: 'ComplexAbs',
  run(call, { x }) {
    const { real, imag } = operandsOf(call, x);
    const output = call.output(x.shape, 'float32');
    runBinary(call, { op: 'hypot', a: flat(real), b: flat(imag), output: flat(output) });
    return output.tensor;
  },
};

const transform = (name: string, inverse: boolean): NativeKernel<Inputs> => ({
  name,
  run(call, { input }) {
    const length = input.shape.at(-1);
    if (length === undefined) throw new RangeError(`${name}: shape [] has no axis to transform`);
    const matrix = [sizeOf(input.shape) / (length || 1), length];
    const from = operandsOf(call, { ...input, shape: matrix });
    const [real, imag] = [0, 1].map(() => call.output(input.shape, 'float32'));
    const output = { real: reshaped(real, matrix), imag: reshaped(imag, matrix) };
    runFft(call, { input: from, inverse, output });
    return call.complex.join([real.tensor, imag.tensor]);
  },
});

const product = (name: string, divides: boolean): NativeKernel<Inputs> => ({
  name,
  accepts: anyComplex,
  run(call, inputs) {
    const [a, b] = [inputs.a, inputs.b].map((operand) => operandsOf(call, operand));
    const shape = broadcastShape(name, inputs.a.shape, inputs.b.shape);
    const [real, imag] = [0, 1].map(() => call.output(shape, 'float32'));
    runComplexProduct(call, { a, b, divides, output: { real, imag } });
    return call.complex.join([real.tensor, imag.tensor]);
  },
});

/** A complex tensor with no imaginary part. */
function fromReal(call: Call, shape: number[], makeReal: () => TensorInfo): TensorInfo {
  const imag = filled(call, shape, 'float32', 0);
  return call.complex.join([makeReal(), imag]);
}

const complexCast: NativeKernel<Inputs, CastAttrs> = {
  name: 'Cast',
  accepts: ({ x }, attrs) => isComplex(x) || isComplex(attrs),
  run(call, { x }, attrs) {
    if (!isComplex(x)) return fromReal(call, x.shape, () => asFloats(call, x));
    if (isComplex(attrs)) return call.alias(x, x.shape);
    return cast.run(call, { x: partsOf(call, x)[0] }, { dtype: call.dtypeOf(attrs) });
  },
};

const complexFill: NativeKernel<Inputs, FillAttrs> = {
  name: 'Fill',
  accepts: (_, attrs) => isComplex(attrs),
  run: (call, _, { shape, value }) =>
    fromReal(call, shape, () => filled(call, shape, 'float32', value)),
};

const onesLike: NativeKernel<Inputs> = {
  name: 'OnesLike',
  accepts: anyComplex,
  run: (call, { x }) => fromReal(call, x.shape, () => filled(call, x.shape, 'float32', 1)),
};

/** The real kernels that act on the two parts alike and apart. */
const PARTWISE = new Set([
  ...['Add', 'AddN', 'Sub', 'Neg', 'ZerosLike'],
  ...['Transpose', 'Slice', 'StridedSlice', 'Reverse', 'Tile', 'GatherV2', 'Select'],
  ...['Concat', 'Pack', 'SplitV', 'Unpack', 'PadV2', 'SpaceToBatchND', 'BatchToSpaceND'],
]);
const NEVER_COMPLEX = ['indices', 'condition'];

function partwise(kernel: NativeKernel): NativeKernel<Inputs, object> {
  function runOn(call: Call, inputs: Inputs, attrs: object, index: 0 | 1): TensorInfo[] {
    const parts = Array.isArray(inputs) ? [] : {};
    for (const [key, input] of Object.entries(inputs)) {
      (parts as Inputs)[key] = NEVER_COMPLEX.includes(key) ? input : partsOf(call, input)[index];
    }
    return [kernel.run(call, parts as never, attrs as never)].flat();
  }
  return {
    name: kernel.name,
    accepts: anyComplex,
    run(call, inputs, attrs) {
      const reals = runOn(call, inputs, attrs, 0);
      // A pad's constant is real.
      const imags = runOn(call, inputs, { ...attrs, constantValue: 0 }, 1);
      const results = reals.map((real, i) => call.complex.join([real, imags[i]]));
      return ['SplitV', 'Unpack'].includes(kernel.name) ? results : results[0];
    },
  };
}

/** These only rename their input, whatever it holds. */
const RENAMING = new Set(['Identity', 'Reshape', 'ExpandDims']);

export function complexKernels(realKernels: readonly NativeKernel[]): NativeKernel[] {
  return [
    complex,
    part('Real', 0),
    part('Imag', 1),
    complexAbs,
    transform('FFT', false),
    transform('IFFT', true),
    product('Multiply', false),
    product('RealDiv', true),
    complexCast,
    complexFill,
    onesLike,
    ...realKernels.filter(({ name }) => PARTWISE.has(name)).map(partwise),
    ...realKernels
      .filter(({ name }) => RENAMING.has(name))
      .map((kernel) => ({ ...kernel, accepts: anyComplex })),
  ];
}
