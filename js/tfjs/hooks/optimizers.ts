// What a recording has to know of TF.js's optimizers, whose state is partly in JavaScript.
import { Optimizer, SGDOptimizer, type Tensor } from '@tensorflow/tfjs-core';
import type { Assumptions } from './hook.js';

/** The members of an optimizer that its type hides. */
interface Hidden {
  learningRate?: number;
  /** Minus the rate, in SGD and in momentum. */
  c?: Tensor;
  incrementIterations(): void;
}

const hidden = (optimizer: Optimizer): Hidden => optimizer as unknown as Hidden;

/** `Optimizer.prototype` in each copy of TF.js that we have been shown. */
export const optimizerPrototypes = new Set<object>([Optimizer.prototype]);

export const OPTIMIZER_ASSUMPTIONS: Assumptions = {
  'an optimizer counts its steps with incrementIterations': () =>
    hidden(Optimizer.prototype).incrementIterations,
  "an optimizer's iterations is a getter": () =>
    Object.getOwnPropertyDescriptor(Optimizer.prototype, 'iterations')?.get,
  'SGD has setLearningRate': () => SGDOptimizer.prototype.setLearningRate,
};

export const rateOf = (optimizer: Optimizer): number | undefined => hidden(optimizer).learningRate;

/** The tensor that SGD and momentum keep their rate in. A subclass may mean anything by the name. */
export function rateTensorOf(optimizer: Optimizer): Tensor | undefined {
  return 'setLearningRate' in optimizer ? hidden(optimizer).c : undefined;
}

export function countStep(optimizer: Optimizer): void {
  hidden(optimizer).incrementIterations();
}

/** An optimizer's numbers and the lists of its variables, but never its count of steps. */
export function settingsOf(optimizer: Optimizer, withRate: boolean): unknown[] {
  const settings: unknown[] = [];
  for (const key of Object.keys(optimizer)) {
    const isLeftOut =
      key === 'iterations_' || (!withRate && (key === 'learningRate' || key === 'c'));
    if (!isLeftOut) settings.push(Reflect.get(optimizer, key));
  }
  return settings;
}
