import type { TensorInfo } from '@tensorflow/tfjs-core';
import { flat } from '../command-writer.js';
import { runUnary, type UnaryOp } from '../commands.js';
import { produce, TYPINGS, type Typing } from './elementwise.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

const { arithmetic, floatArithmetic, toFloat, floatPredicate, logic } = TYPINGS;

/** A kernel's name, its op, its typing, and the attributes that are its op's parameters. */
type Row = readonly [name: string, op: UnaryOp, typing: Typing, first?: string, second?: string];

const OPS: readonly Row[] = [
  ['Abs', 'abs', arithmetic],
  ['Neg', 'neg', arithmetic],
  ['Square', 'square', arithmetic],
  ['Relu', 'relu', arithmetic],
  ['Relu6', 'relu6', arithmetic],
  ['ClipByValue', 'clip', arithmetic, 'clipValueMin', 'clipValueMax'],
  ['Round', 'round', arithmetic],
  ['Sqrt', 'sqrt', floatArithmetic],
  ['Rsqrt', 'rsqrt', floatArithmetic],
  ['Reciprocal', 'reciprocal', floatArithmetic],
  ['Exp', 'exp', toFloat],
  ['Expm1', 'expm1', toFloat],
  ['Log', 'log', floatArithmetic],
  ['Log1p', 'log1p', floatArithmetic],
  ['Tanh', 'tanh', floatArithmetic],
  ['Sigmoid', 'sigmoid', floatArithmetic],
  ['Softplus', 'softplus', floatArithmetic],
  ['Erf', 'erf', floatArithmetic],
  ['Elu', 'elu', floatArithmetic],
  ['LeakyRelu', 'leakyRelu', toFloat, 'alpha'],
  ['Step', 'step', floatArithmetic, 'alpha'],
  ['Sign', 'sign', floatArithmetic],
  ['Floor', 'floor', floatArithmetic],
  ['Ceil', 'ceil', floatArithmetic],
  ['Selu', 'selu', floatArithmetic],
  ['Sin', 'sin', floatArithmetic],
  ['Cos', 'cos', floatArithmetic],
  ['Tan', 'tan', floatArithmetic],
  ['Asin', 'asin', floatArithmetic],
  ['Acos', 'acos', floatArithmetic],
  ['Atan', 'atan', floatArithmetic],
  ['Sinh', 'sinh', floatArithmetic],
  ['Cosh', 'cosh', floatArithmetic],
  ['Asinh', 'asinh', floatArithmetic],
  ['Acosh', 'acosh', floatArithmetic],
  ['Atanh', 'atanh', floatArithmetic],
  ['IsNan', 'isNan', floatPredicate],
  ['IsInf', 'isInf', floatPredicate],
  ['IsFinite', 'isFinite', floatPredicate],
  ['LogicalNot', 'logicalNot', logic],
];

export const unaryKernels = OPS.map(
  ([name, op, typing, firstAttr, secondAttr]): NativeKernel<
    { x: TensorInfo },
    Record<string, unknown>
  > => ({
    name,
    accepts: onlyHeapDtypes,
    run(call, { x }, attrs) {
      const first = firstAttr ? Number(attrs[firstAttr]) : 0;
      const second = secondAttr ? Number(attrs[secondAttr]) : 0;
      const dtype = call.dtypeOf(x);
      const input = flat(call.input(x, typing.reads(dtype)));
      return produce(call, typing, dtype, x.shape, (output) =>
        runUnary(call, { op, input, first, second, output: flat(output) }),
      );
    },
  }),
);
