import type { BatchMatMulAttrs, TensorInfo } from '@tensorflow/tfjs-core';
import type { Call } from '../call.js';
import { type Operand, reshaped } from '../command-writer.js';
import { runIntegerMatMul, runTranspose } from '../commands.js';
import { binaryKernels } from './binary.js';
import { produce, TYPINGS } from './elementwise.js';
import {
  activationOf,
  DEFAULT_SLOPE,
  type EpilogueAttrs,
  type EpilogueInputs,
} from './epilogue.js';
import type { NativeKernel } from './kernel.js';
import { productShapes } from './matmul.js';
import { unaryKernels } from './unary.js';

type Operands = { a: TensorInfo; b: TensorInfo };

const isWhole = ({ dtype }: TensorInfo): boolean => dtype === 'int32' || dtype === 'bool';
const areWhole = ({ a, b }: Operands): boolean => isWhole(a) && isWhole(b);

function transposed(call: Call, input: Operand): Operand {
  const permutation = [...input.shape.keys()];
  permutation.push(...permutation.splice(-2, 1));
  const output = call.temporary(
    permutation.map((axis) => input.shape[axis]),
    input.dtype,
  );
  runTranspose(call, { input, permutation, output });
  return output;
}

const plain: NativeKernel<Operands, BatchMatMulAttrs> = {
  name: 'BatchMatMul',
  accepts: areWhole,
  run(call, inputs, attrs) {
    const shapes = productShapes(call.op, inputs, attrs);
    const a = reshaped(call.input(inputs.a, 'int32'), shapes.a);
    const stored = reshaped(call.input(inputs.b, 'int32'), shapes.b);
    const b = attrs.transposeB ? transposed(call, stored) : stored;
    return produce(call, TYPINGS.arithmetic, call.dtypeOf(inputs.a), shapes.shape, (output) =>
      runIntegerMatMul(call, { a, b, transposeA: attrs.transposeA, output }),
    );
  },
};

const kernelNamed = (name: string): NativeKernel =>
  [...unaryKernels, ...binaryKernels].find(
    (kernel) => kernel.name.toLowerCase() === name.toLowerCase(),
  ) as NativeKernel;

/** Runs the separate kernels in turn, because each has its own rule for the result's type. */
const withBiasAndActivation: NativeKernel<
  Operands & EpilogueInputs,
  BatchMatMulAttrs & EpilogueAttrs
> = {
  name: '_FusedMatMul',
  accepts: areWhole,
  run(call, inputs, attrs) {
    const activation = activationOf(call, inputs, attrs);
    const earlier: TensorInfo[] = [];
    let result = plain.run(call, inputs, attrs) as TensorInfo;
    function then(name: string, operands: object): void {
      earlier.push(result);
      const alpha = attrs.leakyreluAlpha ?? DEFAULT_SLOPE;
      result = kernelNamed(name).run(call, operands as never, { alpha } as never) as TensorInfo;
    }
    if (inputs.bias) then('Add', { a: result, b: inputs.bias });
    if (activation !== 'linear')
      then(activation, { x: result, alpha: inputs.preluActivationWeights });
    for (const tensor of earlier) call.discard(tensor);
    return result;
  },
};

export const integerMatMulKernels: NativeKernel[] = [plain, withBiasAndActivation];
