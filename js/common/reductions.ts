// The names of the reductions, as lists and as types. The build writes their table from src/kernels/reduce/op.h.
import { REDUCTIONS } from '../../build/wasm/reductions.js';

export { REDUCTIONS };

export type ReductionName = keyof typeof REDUCTIONS;

interface Traits {
  /** How the type of the result follows from the input's, as `ResultRule` says. */
  result: 'total' | 'real' | 'element' | 'truth' | 'index';
  /** It is another op with NaN left out. */
  isNanForm: boolean;
  /** It has a NaN form or is one. These are the ops of streams and groups. */
  isSummary: boolean;
  takesCorrection: boolean;
  takesWeights: boolean;
  /** The TF.js backend has it, and its row's `tfjsTypes` has its output type for each input type. */
  inTfjs: boolean;
}

/** The names of the reductions that have all of the `Wanted` traits. */
export type ReductionWith<Wanted extends Partial<Traits>> = {
  [Name in ReductionName]: (typeof REDUCTIONS)[Name] extends Wanted ? Name : never;
}[ReductionName];

/** The same as a list, in the table's order. */
export function reductionsWith<const Wanted extends Partial<Traits>>(
  wanted: Wanted,
): ReductionWith<Wanted>[] {
  const traits = Object.keys(wanted) as (keyof Traits)[];
  return Object.entries(REDUCTIONS)
    .filter(([, row]) => traits.every((trait) => row[trait] === wanted[trait]))
    .map(([name]) => name as ReductionWith<Wanted>);
}
