import { checkOptions, describe, parseCorrection, unknownOp } from '../common/options.js';
import { reductionsWith } from '../common/reductions.js';
import { show, sizeOf } from '../common/shapes.js';
import { refuseDates } from './dates.js';
import { newResult, withValue } from './dtypes.js';
import { engineFor } from './engine.js';
import { withEmptyExtremes } from './gaps.js';
import { checkOneARow, type Key, type Keys, numberKeys } from './keys.js';
import { parametersOf } from './reduce.js';
import type { For, Gaps, ReducedType, SpreadOp, SummaryOp } from './reduce-types.js';
import { parseNumbers, parseTensor, withWhere } from './tensor.js';
import type { BigDType, DType, DTypeOf, Input, Result } from './types.js';

export type GroupOp = SummaryOp | 'count';

const OPS: readonly GroupOp[] = [...reductionsWith({ isSummary: true }), 'count'];

export interface GroupOptions<Op extends GroupOp = GroupOp, Where = Input> {
  /** Leaves out the elements where it is false or zero. Of the input's rank, with 1 where it repeats. */
  where?: Where;
  /** The divisor is n - correction. Default: 0. */
  correction?: For<Op, SpreadOp, number>;
}

/** A literal key stands for others of its kind, and a bool's is a boolean. */
// biome-ignore format: one case a line.
type KindOf<K> =
  K extends string ? string
  : K extends number ? number
  : K extends bigint ? bigint
  : K extends boolean ? boolean
  : Extract<K, Date>;
type KeyOfDType<D> = D extends BigDType ? bigint : D extends 'bool' ? boolean : number;
// biome-ignore format: one case a line.
type KeyOf<K> =
  K extends ArrayBufferView ? KeyOfDType<DTypeOf<K>>
  : K extends Iterable<infer Item> ? (unknown extends Item ? Key : KindOf<Item>)
  : K extends { length: number } ? Key
  : KeyOfDType<DTypeOf<K>>;

/** As in src/core/stats/groups.h. */
const MAX_CELLS = 2 ** 27;

function parseGroups(who: string, groups: unknown): number {
  if (Number.isSafeInteger(groups) && (groups as number) >= 0) return groups as number;
  throw new RangeError(`${who}: groups must be a whole number from 0 up, got ${describe(groups)}`);
}

/** Reduces the rows of `input` that share an id, from 0 up to `groups`, into `[groups, ...]`. */
export function groupBy<Op extends GroupOp, const X extends Input>(
  op: Op,
  input: X,
  ids: Input,
  options: GroupOptions<Op> & { groups: number },
): Result<ReducedType<Op, DTypeOf<X>, undefined, true>>;
/** Reduces the rows of `input` that share a key. `keys` has each once, in order of first appearance. */
export function groupBy<
  Op extends GroupOp,
  const X extends Input,
  K extends Keys,
  Where extends Input | undefined = undefined,
>(
  op: Op,
  input: X,
  keys: K,
  options?: GroupOptions<Op, Where> & { groups?: undefined },
): Result<ReducedType<Op, DTypeOf<X>, undefined, Gaps<X, Where>>> & { keys: KeyOf<K>[] };
export function groupBy(
  op: GroupOp,
  input: Input,
  by: Keys,
  options: GroupOptions & { groups?: number } = {},
): Result<DType> & { keys?: unknown[] } {
  const who = 'groupBy';
  const engine = engineFor(who);
  if (!OPS.includes(op)) throw unknownOp(who, op, OPS);
  checkOptions(who, options, ['groups', 'where', ...parametersOf(op)]);
  const correction = parseCorrection(who, options.correction);
  const x = withWhere(who, parseTensor(who, input), options.where, 1);
  refuseDates(who, x, op);
  if (x.shape.length === 0) throw new RangeError(`${who}: an input of rank 0 has no rows to group`);

  const [rows, ...rowShape] = x.shape;
  const { keys, ids } =
    options.groups === undefined
      ? numberKeys(who, by, rows)
      : { keys: undefined, ids: parseNumbers(`${who}: ids`, by as Input) };
  checkOneARow(who, 'ids', ids.shape, rows);
  const shape = [keys?.length ?? parseGroups(who, options.groups), ...rowShape];
  if (sizeOf(shape) > MAX_CELLS) {
    throw new RangeError(
      `${who}: a result of shape ${show(shape)} is above the limit of ${MAX_CELLS} elements`,
    );
  }
  const run = <D extends DType>(op: GroupOp, dtype: D): Result<D> => {
    const result = newResult(who, dtype, shape);
    const module = engine.begin();
    const id = op === 'count' ? -1 : module.ReduceOp[op].value;
    engine.end(
      who,
      module.groups(
        id,
        shape[0],
        correction,
        engine.input(x),
        engine.input(ids),
        engine.output(result),
      ),
    );
    return result;
  };
  const found = run(op, op === 'count' ? 'float64' : engine.resultType(op, x.dtype));
  const result = withEmptyExtremes(who, op, found, () => run('count', 'float64'));
  return keys ? { ...withValue(result), keys } : withValue(result);
}
