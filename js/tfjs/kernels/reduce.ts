import type { TensorInfo } from '@tensorflow/tfjs-core';
import { REDUCTIONS } from '../../common/reductions.js';
import { type Axes, axisMask, parseAxis, reducedShape, show } from '../../common/shapes.js';
import type { Call } from '../call.js';
import type { Operand } from '../command-writer.js';
import { runReduce } from '../commands.js';
import { settings } from '../config.js';
import { outputDtype, type ReduceOp, TFJS_KERNELS } from '../reduce-ops.js';
import type { NativeKernel } from './kernel.js';

/**
 * Reduces `x` over `axes`. `parameter` is a variance's correction or a norm's order; `center` is
 * an output that is to receive a variance's mean.
 */
export function reduce(
  call: Call,
  op: ReduceOp,
  x: TensorInfo,
  axes: Axes,
  keepDims: boolean,
  parameter = 0,
  center?: Operand,
): TensorInfo {
  const dtype = call.dtypeOf(x);
  const mask = axisMask(call.op, axes, x.shape.length);
  const input = call.input(x);
  const output = call.output(reducedShape(x.shape, mask, keepDims), outputDtype(op, dtype));
  const transposedFlow = settings.flow === 'transposed';
  runReduce(call, { op, input, axes: mask, parameter, transposedFlow, output, center });
  return output.tensor;
}

/** The mean and the variance, in the two passes that the variance alone takes. */
export function moments(
  call: Call,
  x: TensorInfo,
  axes: Axes,
  keepDims: boolean,
): [TensorInfo, TensorInfo] {
  const mask = axisMask(call.op, axes, x.shape.length);
  const mean = call.output(reducedShape(x.shape, mask, keepDims), 'float32');
  return [mean.tensor, reduce(call, 'variance', x, axes, keepDims, 0, mean)];
}

type Inputs = { x: TensorInfo };

function overAxes(
  name: string,
  op: ReduceOp,
): NativeKernel<Inputs, { axis: Axes; keepDims: boolean }> {
  return { name, run: (call, { x }, { axis, keepDims }) => reduce(call, op, x, axis, keepDims) };
}

const max: NativeKernel<Inputs, { reductionIndices: Axes; keepDims: boolean }> = {
  name: TFJS_KERNELS.max,
  run: (call, { x }, attrs) => reduce(call, 'max', x, attrs.reductionIndices, attrs.keepDims),
};

function indexAlongAxis(name: string, op: ReduceOp): NativeKernel<Inputs, { axis: Axes }> {
  return {
    name,
    run(call, { x }, attrs) {
      // TF.js lets through a list of one axis, and no axis at all for a vector.
      const given = attrs.axis ?? x.shape.map((_, axis) => axis);
      const axis = parseAxis(
        name,
        Array.isArray(given) && given.length === 1 ? given[0] : given,
        x.shape.length,
      );
      if (x.shape[axis] === 0) {
        throw new RangeError(
          `${name}: axis ${axis} of shape ${show(x.shape)} is empty, so it has no index`,
        );
      }
      return reduce(call, op, x, axis, false);
    },
  };
}

export const reduceKernels: NativeKernel[] = (
  Object.entries(TFJS_KERNELS) as [ReduceOp, string][]
).map(([op, name]) => {
  if (op === 'max') return max;
  return REDUCTIONS[op].result === 'index' ? indexAlongAxis(name, op) : overAxes(name, op);
});
