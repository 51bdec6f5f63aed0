import { type TensorInfo, util } from '@tensorflow/tfjs-core';
import { show } from '../../common/shapes.js';
import { flat, reshaped } from '../command-writer.js';
import { type BinaryOp, runBinary, runSelect } from '../commands.js';
import { broadcastShape, commonDtype, produce, TYPINGS, type Typing } from './elementwise.js';
import { type NativeKernel, onlyHeapDtypes } from './kernel.js';

const { arithmetic, floatArithmetic, toFloat, toNumber, comparison, logic } = TYPINGS;

/** A kernel's name, its op, its typing, and the names of its inputs if they are not `a` and `b`. */
type Row = readonly [name: string, op: BinaryOp, typing: Typing, a?: string, b?: string];

const OPS: readonly Row[] = [
  ['Add', 'add', arithmetic],
  ['Sub', 'subtract', arithmetic],
  ['Multiply', 'multiply', arithmetic],
  ['Mod', 'mod', arithmetic],
  ['Maximum', 'maximum', arithmetic],
  ['Minimum', 'minimum', arithmetic],
  ['SquaredDifference', 'squaredDifference', arithmetic],
  ['Pow', 'pow', arithmetic],
  ['FloorDiv', 'floorDivide', toNumber],
  ['RealDiv', 'divide', floatArithmetic],
  ['Prelu', 'prelu', toFloat, 'x', 'alpha'],
  ['Atan2', 'atan2', floatArithmetic],
  ['ReluGrad', 'reluGrad', toFloat, 'dy', 'x'],
  ['EluGrad', 'eluGrad', toFloat, 'dy', 'y'],
  ['BitwiseAnd', 'bitwiseAnd', { reads: () => 'int32' }],
  ['Equal', 'equal', comparison],
  ['NotEqual', 'notEqual', comparison],
  ['Less', 'less', comparison],
  ['LessEqual', 'lessEqual', comparison],
  ['Greater', 'greater', comparison],
  ['GreaterEqual', 'greaterEqual', comparison],
  ['LogicalAnd', 'logicalAnd', logic],
  ['LogicalOr', 'logicalOr', logic],
  ['LogicalXor', 'logicalXor', logic],
];

const twoInputKernels = OPS.map(
  ([name, op, typing, aName = 'a', bName = 'b']): NativeKernel<Record<string, TensorInfo>> => ({
    name,
    accepts: onlyHeapDtypes,
    run(call, inputs) {
      const a = inputs[aName] as TensorInfo;
      const b = inputs[bName] as TensorInfo;
      const dtype = commonDtype(call.dtypeOf(a), call.dtypeOf(b));
      const read = typing.reads(dtype);
      return produce(call, typing, dtype, broadcastShape(name, a.shape, b.shape), (output) =>
        runBinary(call, { op, a: call.input(a, read), b: call.input(b, read), output }),
      );
    },
  }),
);

const addN: NativeKernel<[TensorInfo, ...TensorInfo[]]> = {
  name: 'AddN',
  accepts: onlyHeapDtypes,
  run(call, [first, ...others]) {
    const { shape } = first;
    if (others.length === 0) return call.alias(first, shape);
    const dtype = call.dtypeOf(first);
    const read = arithmetic.reads(dtype);
    return produce(call, arithmetic, dtype, shape, (whole) => {
      const output = flat(whole);
      let sum = flat(call.input(first, read));
      for (const term of others) {
        if (!util.arraysEqual(term.shape, shape)) {
          throw new RangeError(`AddN: shapes ${show(shape)} and ${show(term.shape)} differ`);
        }
        runBinary(call, { op: 'add', a: sum, b: flat(call.input(term, read)), output });
        sum = output;
      }
    });
  },
};

const select: NativeKernel<Record<'condition' | 't' | 'e', TensorInfo>> = {
  name: 'Select',
  accepts: onlyHeapDtypes,
  run(call, { condition, t, e }) {
    const dtype = commonDtype(call.dtypeOf(t), call.dtypeOf(e));
    const values = broadcastShape('Select', t.shape, e.shape);
    // As in TensorFlow's kernel, a vector of conditions picks along the first axis.
    const picksRows = condition.shape.length === 1 && values.length > 1;
    const conditions = picksRows
      ? values.map((_, axis) => condition.shape[axis] ?? 1)
      : condition.shape;
    const output = call.output(broadcastShape('Select', conditions, values), dtype);
    runSelect(call, {
      condition: reshaped(call.input(condition, 'bool'), conditions),
      ifTrue: call.input(t, dtype),
      ifFalse: call.input(e, dtype),
      output,
    });
    return output.tensor;
  },
};

export const binaryKernels: NativeKernel[] = [...twoInputKernels, addN, select];
