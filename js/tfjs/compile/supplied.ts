import type { Optimizer, Tensor } from '@tensorflow/tfjs-core';

/** Makes a tensor of JavaScript values that may be others each time, but of one shape and type. */
export type Supply = () => Tensor;

/** Whoever is recording, if anyone is. */
export const supplies: { listener?: (supply: Supply, rateOf?: Optimizer) => Tensor } = {};

/**
 * What `supply` makes. A recording would take such a tensor for a constant, but a replay calls
 * `supply` again. `rateOf` is the optimizer whose learning rate it is, if it is one.
 */
export function supplied(supply: Supply, rateOf?: Optimizer): Tensor {
  return supplies.listener ? supplies.listener(supply, rateOf) : supply();
}
