// Makes one differentiable function of a compound op's kernel and its stand-in for other backends.
import * as tf from '@tensorflow/tfjs-core';
import { sizeOf } from '../../common/shapes.js';
import {
  type CompoundOp,
  type CompoundReduction,
  kernelNameOf,
  type ReductionAttrs,
} from '../compound.js';
import type { HeapDtype } from '../dtypes.js';
import { outputDtype } from '../reduce-ops.js';

type Tensor = tf.Tensor;

export function hasKernel(kernelName: string): boolean {
  tf.backend(); // Chooses one, if this is the program's first op.
  return tf.getKernel(kernelName, tf.getBackend()) !== undefined;
}

export function float(x: Tensor): Tensor {
  return x.dtype === 'float32' ? x : tf.cast(x, 'float32');
}

interface Definition<Attrs> {
  /** The same function, in TF.js ops. */
  compose(x: Tensor, attrs: Attrs): Tensor;
  /**
   * `x` is float32 and not empty. One that needs the result computes it again: on its own backends,
   * TF.js does not follow a saved output when it differentiates a gradient.
   */
  gradient(dy: Tensor, x: Tensor, attrs: Attrs): Tensor;
}

type Op<Attrs> = (x: Tensor, attrs: Attrs) => Tensor;

function gradientOf<Attrs>({ gradient }: Definition<Attrs>, dy: Tensor, x: Tensor, attrs: Attrs) {
  return x.size === 0 ? tf.zeros(x.shape) : gradient(dy, float(x), attrs);
}

/** The composition alone. Differentiated step by step, its guards would give NaNs. */
export function withGradient<Attrs>(definition: Definition<Attrs>): Op<Attrs> {
  return (x, attrs) =>
    tf.customGrad((_, save) => {
      (save as tf.GradSaveFunc)([x]);
      return {
        value: definition.compose(x, attrs),
        gradFunc: (dy, [saved]) => gradientOf(definition, dy, saved, attrs),
      };
    })(x);
}

/** The kernel where the backend has it, and else the composition. */
export function define<Attrs extends tf.NamedAttrMap>(
  op: CompoundOp,
  definition: Definition<Attrs>,
): Op<Attrs> {
  const kernelName = kernelNameOf(op);
  tf.registerGradient({
    kernelName,
    inputsToSave: ['x'],
    gradFunc: (dy, [x], attrs) => ({
      x: () => gradientOf(definition, dy as Tensor, x, attrs as Attrs),
    }),
  });
  const composed = withGradient(definition);
  return (x, attrs) =>
    hasKernel(kernelName)
      ? (tf.engine().runKernel(kernelName, { x }, attrs) as Tensor)
      : composed(x, attrs);
}

/** How many elements go into each output. */
export function countOf(x: Tensor, axes: readonly number[]): number {
  return sizeOf(axes.map((axis) => x.shape[axis]));
}

/** The shape of a result with `keepDims`, which broadcasts against `x`. */
export function keptShape(x: Tensor, axes: readonly number[]): number[] {
  return x.shape.map((extent, axis) => (axes.includes(axis) ? 1 : extent));
}

interface ReductionDefinition {
  /** The result over no elements, which may depend on the input's type. */
  empty: number | Record<HeapDtype, number>;
  /**
   * Reduces each row of a matrix that is not empty, keeping the axis. The matrix is float32 if the
   * result is, and else int32.
   */
  compose(rows: Tensor, parameter: number): Tensor;
  /**
   * For an op in which large integers cancel: float32 rows that have the same result as the int32
   * rows `high + low`, both parts of which are exact in float32. Without it, int32 is just rounded.
   */
  fromIntegers?(high: Tensor, low: Tensor): Tensor;
  /** As in `Definition`; `dy` and `attrs` are those of a call with `keepDims`. */
  gradient(dy: Tensor, x: Tensor, attrs: ReductionAttrs): Tensor;
}

export type Reduction = Op<ReductionAttrs>;

export function defineReduction(op: CompoundReduction, definition: ReductionDefinition): Reduction {
  return define<ReductionAttrs>(op, {
    compose: (x, attrs) => composeReduction(op, definition, x, attrs),
    gradient: (dy, x, attrs) =>
      definition.gradient(tf.reshape(dy, keptShape(x, attrs.axes)), x, {
        ...attrs,
        keepDims: true,
      }),
  });
}

/** The one place where integer rows become float32. */
function promote(rows: Tensor, fromIntegers: ReductionDefinition['fromIntegers']): Tensor {
  if (rows.dtype !== 'int32' || !fromIntegers) return float(rows);
  const low = tf.mod(rows, tf.scalar(2 ** 16, 'int32'));
  return fromIntegers(float(tf.sub(rows, low)), float(low));
}

/** Keeps the compositions to matrices with elements: stock wasm mishandles high ranks and none. */
export function composeReduction(
  op: CompoundReduction | 'mean',
  { empty, compose, fromIntegers }: Omit<ReductionDefinition, 'gradient'>,
  x: Tensor,
  { axes, keepDims, parameter }: ReductionAttrs,
): Tensor {
  const kept = [...x.shape.keys()].filter((axis) => !axes.includes(axis));
  const shape = keepDims ? keptShape(x, axes) : kept.map((axis) => x.shape[axis]);
  const dtype = outputDtype(op, x.dtype as HeapDtype);
  if (x.size === 0)
    return tf.fill(shape, typeof empty === 'number' ? empty : empty[x.dtype as HeapDtype], dtype);

  const isInOrder = kept.every((axis, i) => axis === i);
  const moved = isInOrder ? x : tf.transpose(x, [...kept, ...axes]);
  const rows = tf.reshape(moved, [sizeOf(shape), -1]);
  const working = dtype === 'float32' ? promote(rows, fromIntegers) : tf.cast(rows, 'int32');
  return tf.reshape(tf.cast(compose(working, parameter), dtype), shape);
}
