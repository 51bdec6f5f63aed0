import { checkOptions, describe, parseCorrection, unknownOp } from '../common/options.js';
import { reductionsWith } from '../common/reductions.js';
import { checkRank, show, sizeOf } from '../common/shapes.js';
import { refuseDates } from './dates.js';
import { newResult, withValue } from './dtypes.js';
import { engineFor } from './engine.js';
import { withEmptyExtremes } from './gaps.js';
import type { ByIds, ByKeys, GroupKey, GroupOp, GroupOptions } from './group-types.js';
import { checkOneARow, type Keys, numberKeys } from './keys.js';
import { parametersOf } from './op-table.js';
import { parseInPlace } from './plain.js';
import { isOrderOp, ORDER_OPS, parseQuantiles, type Quantiles } from './quantiles.js';
import type { InputFor, SummaryOp } from './reduce-types.js';
import { parseNumbers, parseTensor, withWhere } from './tensor.js';
import type { Countable, DType, Input, Result } from './types.js';
import type { Tensor } from './view.js';

const who = 'groupBy';
const OPS: readonly GroupOp[] = [...reductionsWith({ isSummary: true }), ...ORDER_OPS, 'count'];

/** As in src/core/stats/groups.h. */
const MAX_CELLS = 2 ** 27;

function parseGroups(groups: unknown): number {
  if (Number.isSafeInteger(groups) && (groups as number) >= 0) return groups as number;
  throw new RangeError(`${who}: groups must be a whole number from 0 up, got ${describe(groups)}`);
}

/** An input, and the group of each of its rows. */
interface Grouped {
  x: Tensor;
  ids: Tensor;
  groups: number;
}

function newCells<D extends DType>(
  { x, groups }: Grouped,
  dtype: D,
  leading: readonly number[] = [],
): Result<D> {
  const shape = [...leading, groups, ...x.shape.slice(1)];
  checkRank(who, shape.length);
  if (sizeOf(shape) <= MAX_CELLS) return newResult(who, dtype, shape);
  throw new RangeError(
    `${who}: a result of shape ${show(shape)} is above the limit of ${MAX_CELLS} elements`,
  );
}

function summarize(grouped: Grouped, op: SummaryOp | 'count', correction = 0): Result<DType> {
  const { x, ids, groups } = grouped;
  const engine = engineFor(who);
  const result = newCells(grouped, op === 'count' ? 'float64' : engine.resultType(op, x.dtype));
  const module = engine.begin();
  const id = op === 'count' ? -1 : module.ReduceOp[op].value;
  engine.end(
    who,
    module.groups(
      id,
      groups,
      correction,
      engine.input(x),
      engine.input(ids),
      engine.output(result),
    ),
  );
  return withEmptyExtremes(who, op, result, () => summarize(grouped, 'count') as Result<'float64'>);
}

function select(grouped: Grouped, { q, method, skipsNan, leading }: Quantiles): Result<DType> {
  const { x, ids, groups } = grouped;
  const engine = engineFor(who);
  const result = newCells(grouped, engine.resultType('mean', x.dtype), leading);
  const module = engine.begin();
  engine.end(
    who,
    module.groupQuantiles(
      engine.view(q),
      module.QuantileMethod[method].value,
      skipsNan,
      groups,
      engine.input(x),
      engine.input(ids),
      engine.output(result),
    ),
  );
  return result;
}

type Options = GroupOptions & { groups?: number };

/** Checks the op's own options, and returns what runs it. */
function prepare(op: GroupOp, x: Tensor, options: Options): (grouped: Grouped) => Result<DType> {
  refuseDates(who, x, op);
  if (isOrderOp(op)) {
    const quantiles = parseQuantiles(who, op, options);
    return (grouped) => select(grouped, quantiles);
  }
  const correction = parseCorrection(who, options.correction);
  return (grouped) => summarize(grouped, op, correction);
}

function parseValues(ops: readonly GroupOp[], input: Countable): Tensor {
  const onlyCounts = ops.every((op) => op === 'count');
  // Each op reads the values again, so several are better off with a copy.
  const inPlace = ops.length === 1 && Array.isArray(input) && parseInPlace(who, input);
  return inPlace || parseTensor(who, input as Input, onlyCounts);
}

function groupRows(x: Tensor, by: Keys, groups: unknown): Grouped & { keys?: unknown[] } {
  if (x.shape.length === 0) throw new RangeError(`${who}: an input of rank 0 has no rows to group`);
  const [rows] = x.shape;
  if (groups === undefined) {
    const { keys, ids } = numberKeys(who, by, rows);
    return { x, ids, groups: keys.length, keys };
  }
  const ids = parseNumbers(`${who}: ids`, by as Input);
  checkOneARow(who, 'ids', ids.shape, rows);
  return { x, ids, groups: parseGroups(groups) };
}

/** Reduces the rows of `input` that share an id, from 0 up to `groups`, into `[groups, ...]`. */
export function groupBy<Op extends GroupOp, const X extends InputFor<Op>>(
  op: Op,
  input: X,
  ids: Input,
  options: GroupOptions<Op> & { groups: number },
): ByIds<Op, X>;
/** Runs several ops on the rows that share an id. */
export function groupBy<Op extends GroupOp, const X extends InputFor<Op>>(
  ops: readonly Op[],
  input: X,
  ids: Input,
  options: GroupOptions<Op> & { groups: number },
): { [Name in Op]: ByIds<Name, X> };
/** Runs several ops on the rows that share a key, numbering the keys once. */
export function groupBy<
  Op extends GroupOp,
  const X extends InputFor<Op>,
  const K extends Keys,
  Where extends Input | undefined = undefined,
>(
  ops: readonly Op[],
  input: X,
  keys: K,
  options?: GroupOptions<Op, Where> & { groups?: undefined },
): { [Name in Op]: ByKeys<Name, X, Where> } & { keys: GroupKey<K>[] };
/**
 * Reduces the rows of `input` that share a key, in one column or in each of a list of columns. The
 * result's `keys` has each once, in order of first appearance.
 */
export function groupBy<
  Op extends GroupOp,
  const X extends InputFor<Op>,
  const K extends Keys,
  Where extends Input | undefined = undefined,
>(
  op: Op,
  input: X,
  keys: K,
  options?: GroupOptions<Op, Where> & { groups?: undefined },
): ByKeys<Op, X, Where> & { keys: GroupKey<K>[] };
export function groupBy(
  given: GroupOp | readonly GroupOp[],
  input: Countable,
  by: Keys,
  options: Options = {},
): unknown {
  engineFor(who);
  const ops: GroupOp[] = Array.isArray(given) ? [...new Set(given)] : [given];
  for (const op of ops) if (!OPS.includes(op)) throw unknownOp(who, op, OPS);
  checkOptions(who, options, ['groups', 'where', ...new Set(ops.flatMap(parametersOf))]);
  const x = withWhere(who, parseValues(ops, input), options.where, 1);
  const runs = ops.map((op) => prepare(op, x, options));
  const { keys, ...grouped } = groupRows(x, by, options.groups);
  const results = runs.map((run) => withValue(run(grouped)));
  const answer = Array.isArray(given)
    ? Object.fromEntries(ops.map((op, i) => [op, results[i]]))
    : results[0];
  return keys ? { ...answer, keys } : answer;
}
