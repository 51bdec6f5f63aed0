import type { Random } from '../../bench/data.js';

export const between = (random: Random, low: number, high: number): number =>
  low + (high - low) * random();

/** Weights for a layer with `fanIn` inputs to a unit, at the scale that a ReLU after it keeps. */
export function initialWeights(random: Random, count: number, fanIn: number): Float32Array {
  const bound = Math.sqrt(6 / fanIn);
  return Float32Array.from({ length: count }, () => between(random, -bound, bound));
}
