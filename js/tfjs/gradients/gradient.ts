/**
 * What the gradients share. Each must be differentiable in its turn, and may run on another backend:
 * a program can copy it from the registry, or change backends before the backward pass.
 */
import {
  backend_util,
  engine,
  fill,
  type GradConfig,
  type NamedAttrMap,
  reshape,
  scalar,
  sum,
  type Tensor,
  where,
} from '@tensorflow/tfjs-core';
import { isOurBackendActive, isTaped } from '../hooks/engine.js';

/** A `GradConfig` whose function may name the types of its arguments. */
export interface Gradient extends Omit<GradConfig, 'gradFunc'> {
  /** Gives a function for each input. Only those of inputs that lead to a variable are called. */
  gradFunc(dy: never, saved: never, attrs: never): Record<string, () => Tensor>;
}

/** Runs a kernel for which TF.js has no op, or one that drops some of the attributes. */
export const runKernel = (name: string, inputs: Record<string, Tensor>, attrs: object): Tensor =>
  engine().runKernel(name, inputs, attrs as NamedAttrMap);

/** `tf.where` copies its operands out to one shape, which our kernel does not need. Its gradient does. */
export function select(condition: Tensor, ifSo: Tensor | number, ifNot: Tensor | number): Tensor {
  if (!isOurBackendActive() || isTaped()) return where(condition, ifSo, ifNot);
  const [t, e] = [ifSo, ifNot].map((one) => (typeof one === 'number' ? scalar(one) : one));
  return runKernel('Select', { condition, t, e }, {});
}

/** The attributes of a 2-D window. Given a number to pad by, TF.js's backends take it for square. */
export function portablePadding(attrs: { pad?: unknown; dataFormat?: string }): object {
  if (isOurBackendActive() || typeof attrs.pad !== 'number') return attrs;
  const none = [0, 0];
  const some = [attrs.pad, attrs.pad];
  const pad = attrs.dataFormat === 'NCHW' ? [none, none, some, some] : [none, some, some, none];
  return { ...attrs, pad };
}

/** The slope in an input that has no effect, whatever its type. */
export const flatIn =
  ({ shape }: Tensor) =>
  (): Tensor =>
    fill(shape, 0, 'float32');

/** The gradient of broadcasting `x` to the shape of `dy`. */
export function sumToShapeOf(x: { shape: number[] }, dy: Tensor): Tensor {
  const axes = backend_util.getReductionAxes(x.shape, dy.shape);
  // A new tensor even so, as the engine disposes of each gradient that it adds to.
  if (axes.length === 0) return reshape(dy, x.shape);
  const total = sum(dy, axes, x.shape.length === dy.rank);
  return total.rank === x.shape.length ? total : reshape(total, x.shape);
}
