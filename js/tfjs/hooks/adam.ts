/**
 * TF.js's Adam takes 14 ops and makes 6 scalars for each weight, which in a small model costs as much
 * as the forward pass. While our backend is the active one it takes one kernel, with the same bits,
 * and finds each variable's moments by name.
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
import { supplied } from '../compile/supplied.js';
import { type MomentLists, momentsOf } from './adam-moments.js';
import { isOurBackendActive, mentions } from './engine.js';
import { isAsAssumed } from './hook.js';

type Gradients = Parameters<AdamOptimizer['applyGradients']>[0];

/** The members of an `AdamOptimizer`, which its type hides. */
interface Adam extends MomentLists {
  learningRate: number;
  beta1: number;
  beta2: number;
  epsilon: number;
  accBeta1: Variable;
  accBeta2: Variable;
  incrementIterations(): void;
}

const SETTINGS = ['learningRate', 'beta1', 'beta2', 'epsilon'] as const;
const STATE = ['accBeta1', 'accBeta2', 'accumulatedFirstMoment', 'accumulatedSecondMoment'];

type Update = { gradient: Tensor } & Record<'weights' | 'first' | 'second', Variable>;

/** A frozen variable is listed too, without a tensor. */
function listOf(gradients: Gradients): { name: string; tensor: Tensor }[] {
  const list = Array.isArray(gradients)
    ? gradients
    : Object.entries(gradients).map(([name, tensor]) => ({ name, tensor }));
  return list.filter(({ name, tensor }) => {
    if (engine().registeredVariables[name]) return true;
    if (tensor == null) return false;
    throw new Error(`Adam: there is a gradient for '${name}', but no variable of that name`);
  });
}

function suitsKernel(update: Update): boolean {
  return Object.values(update).every(
    ({ dtype, shape }) => dtype === 'float32' && util.arraysEqual(shape, update.weights.shape),
  );
}

/** It stands apart so that a recording, which keeps the function, holds nothing but the optimizer. */
const rateSupplyOf = (adam: Adam) => (): Tensor => scalar(-adam.learningRate);

function apply(adam: Adam, updates: Update[]): void {
  const scalars = {
    beta1: scalar(adam.beta1),
    beta2: scalar(adam.beta2),
    share1: scalar(1 - adam.beta1),
    share2: scalar(1 - adam.beta2),
    correction1: sub(1, adam.accBeta1),
    correction2: sub(1, adam.accBeta2),
    epsilon: scalar(adam.epsilon),
    rate: supplied(rateSupplyOf(adam), adam as unknown as AdamOptimizer),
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

/** Each copy of TF.js has a class of its own. */
export function installAdam(adamClass: typeof AdamOptimizer = AdamOptimizer): void {
  const assumptions = {
    'AdamOptimizer has the members that it has in 4.22': () =>
      mentions(adamClass, ...SETTINGS, ...STATE) && 'incrementIterations' in adamClass.prototype,
    'each of its moments holds a variable': () => mentions(adamClass.prototype.dispose, 'variable'),
  };
  const loss = "Adam stays TF.js's, which is slower and finds its moments by position";
  if (!isAsAssumed(assumptions, loss)) return;

  const stock = adamClass.prototype.applyGradients;
  adamClass.prototype.applyGradients = function (gradients) {
    if (!isOurBackendActive()) return stock.call(this, gradients);
    const adam = this as unknown as Adam;
    const list = listOf(gradients);
    const variables = list.map(({ name }) => engine().registeredVariables[name]);
    const moments = momentsOf(adam, variables);
    const updates = moments
      .map(([first, second], i) => ({
        weights: variables[i],
        gradient: list[i].tensor,
        first: first.variable,
        second: second.variable,
      }))
      .filter(({ gradient }) => gradient != null);
    if (SETTINGS.every((name) => Number.isFinite(adam[name])) && updates.every(suitsKernel)) {
      tidy(() => apply(adam, updates));
      return adam.incrementIterations();
    }
    // TF.js's own step takes anything out of the ordinary, with the moments in the order it expects.
    const { accumulatedFirstMoment, accumulatedSecondMoment } = adam;
    adam.accumulatedFirstMoment = moments.map(([first]) => first);
    adam.accumulatedSecondMoment = moments.map(([, second]) => second);
    try {
      stock.call(this, list);
    } finally {
      Object.assign(adam, { accumulatedFirstMoment, accumulatedSecondMoment });
    }
  };
}
