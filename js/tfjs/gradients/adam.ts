/**
 * TF.js's Adam takes 14 ops and makes 6 scalars for each weight, which in a small model costs as much
 * as the forward pass. While our backend is the active one it takes one kernel, with the same bits.
 */
import {
  AdamOptimizer,
  engine,
  mul,
  type NamedTensorMap,
  scalar,
  sub,
  type Tensor,
  tidy,
  util,
  type Variable,
} from '@tensorflow/tfjs-core';
import { isOurBackendActive } from '../hooks/active-backend.js';

type Gradients = Parameters<AdamOptimizer['applyGradients']>[0];

/** The members of an `AdamOptimizer`, which its type hides. */
interface Adam {
  learningRate: number;
  beta1: number;
  beta2: number;
  epsilon: number;
  accBeta1: Variable;
  accBeta2: Variable;
  accumulatedFirstMoment: ({ variable: Variable } | undefined)[];
  accumulatedSecondMoment: ({ variable: Variable } | undefined)[];
  incrementIterations(): void;
}

type Update = { gradient: Tensor } & Record<'weights' | 'first' | 'second', Variable>;

/** Nothing at a first step, which makes the moments, or if anything is out of the ordinary. */
function updatesOf(adam: Adam, gradients: Gradients): Update[] | undefined {
  if (![adam.learningRate, adam.beta1, adam.beta2, adam.epsilon].every(Number.isFinite)) return;
  const named = Array.isArray(gradients)
    ? gradients.map(({ name, tensor }) => [name, tensor] as const)
    : Object.entries(gradients);
  const updates: Update[] = [];
  for (const [i, [name, gradient]] of named.entries()) {
    const weights = engine().registeredVariables[name];
    const first = adam.accumulatedFirstMoment[i]?.variable;
    const second = adam.accumulatedSecondMoment[i]?.variable;
    if (!weights || !first || !second) return;
    if (gradient == null) continue;
    const fits = ({ dtype, shape }: Tensor) =>
      dtype === 'float32' && util.arraysEqual(shape, weights.shape);
    if (![weights, gradient, first, second].every(fits)) return;
    updates.push({ weights, gradient, first, second });
  }
  return updates;
}

function apply(adam: Adam, updates: Update[]): void {
  const scalars = {
    beta1: scalar(adam.beta1),
    beta2: scalar(adam.beta2),
    share1: scalar(1 - adam.beta1),
    share2: scalar(1 - adam.beta2),
    correction1: sub(1, adam.accBeta1),
    correction2: sub(1, adam.accBeta2),
    epsilon: scalar(adam.epsilon),
    rate: scalar(-adam.learningRate),
  };
  for (const update of updates) {
    const inputs: NamedTensorMap = Object.assign({}, update, scalars);
    const [weights, first, second] = engine().runKernel<Tensor[]>('AdamStep', inputs);
    update.first.assign(first);
    update.second.assign(second);
    update.weights.assign(weights);
  }
  adam.accBeta1.assign(mul(adam.accBeta1, scalars.beta1));
  adam.accBeta2.assign(mul(adam.accBeta2, scalars.beta2));
}

export function installAdam(): void {
  const stock = AdamOptimizer.prototype.applyGradients;
  AdamOptimizer.prototype.applyGradients = function (gradients) {
    const adam = this as unknown as Adam;
    const updates = isOurBackendActive() && updatesOf(adam, gradients);
    if (!updates) return stock.call(this, gradients);
    tidy(() => apply(adam, updates));
    adam.incrementIterations();
  };
}
