import type { Random } from '../../bench/data.js';

export const between = (random: Random, low: number, high: number): number =>
  low + (high - low) * random();
