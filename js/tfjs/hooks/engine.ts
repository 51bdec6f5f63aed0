/** The parts of TF.js's engine that its type hides. */
import { engine, type NamedAttrMap, type NamedTensorMap, type Tensor } from '@tensorflow/tfjs-core';
import { LanefoldBackend } from '../backend/backend.js';
import { isAsAssumed } from './hook.js';

export type Slopes = Record<string, () => Tensor>;

export interface TapeNode {
  inputs: NamedTensorMap;
  outputs: Tensor[];
  /** Clones, which live until the outermost gradient has been taken. */
  saved: Tensor[];
}

/** A registered kernel has a name and attributes, and an op of `tf.customGrad` two functions. */
export interface Invocation {
  inputs: NamedTensorMap;
  kernelName?: string;
  attrs?: object;
  forwardFunc?: (backend: object, save: (tensors: Tensor[]) => void) => Tensor;
  backwardsFunc?: (dy: Tensor, saved: Tensor[]) => Slopes;
}

interface Methods {
  addTapeNode(
    name: string,
    inputs: NamedTensorMap,
    outputs: Tensor[],
    gradient: () => Slopes,
    saved: Tensor[],
  ): void;
  getTensorsForGradient(kernelName: string, inputs: NamedTensorMap, outputs: Tensor[]): Tensor[];
  gradients(f: () => Tensor, xs: Tensor[], ...more: unknown[]): { grads: (Tensor | undefined)[] };
  isTapeOn(): boolean;
  runKernel(name: string, inputs: NamedTensorMap, attrs?: NamedAttrMap): Tensor | Tensor[];
  shouldCheckForMemLeaks(): boolean;
  runKernelFunc(invocation: Invocation): Tensor | Tensor[];
}

interface Internals extends Methods {
  backendInstance?: object;
  state: {
    activeScope: { name: string } | null;
    activeTape: TapeNode[] | null;
    /** How many gradients are being recorded, one within another. */
    gradientDepth: number;
  };
}

export const internals = (): Internals => engine() as unknown as Internals;

/**
 * Whether a backend of ours is the active one, under any name. Reading `engine().backend` instead
 * would start a backend, or throw while one is starting.
 */
export const isOurBackendActive = (): boolean =>
  internals().backendInstance instanceof LanefoldBackend;

/** Within a gradient's function, this says that its result may be differentiated in turn. */
export const isTaped = (): boolean => engine().state.gradientDepth > 0;

/** Whether a gradient is being taken: in its forward pass, or in its backward one. */
export const isWithinGradient = (): boolean => Boolean(internals().state.activeTape);

/** Every copy of TF.js in the program shares the engine, and so gets the wrapper. */
export function wrapMethod<Name extends keyof Methods>(
  name: Name,
  wrap: (original: Methods[Name]) => Methods[Name],
): void {
  const self = internals();
  const prototype: Methods = Object.getPrototypeOf(self);
  const original = prototype[name];
  const wrapper = wrap(original.bind(self) as Methods[Name]);
  // A later check of what this method mentions must still see TF.js's own source.
  prototype[name] = Object.assign(wrapper, { toString: () => String(original) });
}

/** Whether a function's source names all of `properties`, which minifiers leave as they are. */
export function mentions(code: unknown, ...properties: string[]): boolean {
  const source = String(code);
  return properties.every((property) => source.includes(property));
}

export function canTellBackend(): boolean {
  const assumptions = {
    'the engine keeps the active backend in backendInstance': () =>
      mentions(engine().removeBackend, 'backendInstance'),
  };
  return isAsAssumed(assumptions, "gradients and Adam stay TF.js's");
}

export const runsCustomOps = {
  'runKernelFunc runs both kernels and the ops of customGrad': () =>
    mentions(internals().runKernelFunc, 'kernelName', 'forwardFunc', 'backwardsFunc', 'isTapeOn'),
};
