// The names that `reduce` knows, and the options of each.
import { unknownOp } from '../common/options.js';
import { REDUCTIONS, type ReductionName, reductionsWith } from '../common/reductions.js';
import { ORDER_OPS, type OrderOp, takesQ } from './quantiles.js';

export interface OpRow {
  op: ReductionName | 'count' | 'norm' | OrderOp;
  options: readonly string[];
}

export const COMMON_OPTIONS = ['axes', 'keepDims', 'where'];
export const TAKES_WEIGHTS: readonly string[] = reductionsWith({ takesWeights: true });
export const GIVES_INDEX: readonly string[] = reductionsWith({ result: 'index' });
const TAKES_CORRECTION: readonly string[] = reductionsWith({ takesCorrection: true });

/** The options that are part of an op's definition, whichever function runs it. */
export function parametersOf(op: string): string[] {
  if (TAKES_CORRECTION.includes(op)) return ['correction'];
  if (takesQ(op)) return ['q', 'method'];
  return op === 'norm' ? ['ord'] : [];
}

const ALIASES: Record<string, string> = { argMin: 'argmin', argMax: 'argmax' };

/** The module's reductions go by their own names, except that `norm` stands for `powerNorm`. */
const ROWS = new Map<unknown, OpRow>(
  [
    ...Object.keys(REDUCTIONS).filter((name) => name !== 'powerNorm'),
    ...Object.keys(ALIASES),
    'norm',
    'count',
    ...ORDER_OPS,
  ].map((name) => {
    const weights = TAKES_WEIGHTS.includes(name) ? ['weights'] : [];
    const options = [...COMMON_OPTIONS, ...weights, ...parametersOf(name)];
    return [name, { op: (ALIASES[name] ?? name) as OpRow['op'], options }];
  }),
);

export function rowOf(name: unknown): OpRow {
  const row = ROWS.get(name);
  if (row) return row;
  throw unknownOp('reduce', name, [...ROWS.keys()] as string[]);
}
